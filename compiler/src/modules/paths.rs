//! Paths of modules, and writing files whole.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

pub const EXTENSION: &str = "tart";

/// `path` from the root of the file system. Links are followed in its folder, if that exists, so that one
/// file has one name; a link to a source keeps its own name, which is its module's.
pub fn absolute(path: &Path) -> PathBuf {
    let resolved = match path.file_name().filter(|_| !path.is_dir()) {
        Some(name) => folder_of(path).canonicalize().map(|folder| folder.join(name)),
        None => path.canonicalize(),
    };
    resolved.or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The way from `folder` to `path`, both absolute.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}

/// An absolute path as a message shows it: from the current folder, if it lies there.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(path)
        .display()
        .to_string()
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

/// The name of the module in `file`, if that lies in a package under `root`.
pub fn module_name(file: &Path, root: &Path) -> Option<String> {
    let is_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let folders = file.parent()?.strip_prefix(root).ok()?.iter();
    let mut parts = folders
        .map(|part| part.to_str().filter(|part| is_identifier(part)).map(String::from))
        .collect::<Option<Vec<_>>>()?;
    // Nothing can import a file with another kind of name, but it can still be a program.
    parts.push(
        file.file_stem()?
            .to_string_lossy()
            .replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_"),
    );
    Some(parts.join("."))
}

/// The path of a module's source under a search root.
pub fn source_path(name: &str) -> PathBuf {
    Path::new(&name.replace('.', "/")).with_extension(EXTENSION)
}

/// Every source under `folder`, in order. Hidden folders and links to folders are passed over.
pub fn sources_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            sources.extend(sources_under(&entry.path())?);
        } else if is_source(&entry.path()) {
            sources.push(entry.path());
        }
    }
    sources.sort();
    Ok(sources)
}

/// Writes `parts` to a temporary file and renames it, so that `path` is never seen half written.
pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let permissions = std::fs::Permissions::from_mode(0o666);
    let mut file =
        tempfile::Builder::new().prefix(".tartc").permissions(permissions).tempfile_in(folder_of(path))?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
