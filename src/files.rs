//! Naming files, and writing one without ever leaving half of it.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Context;

/// Writes `bytes` beside `path` and then renames them over it.
pub fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

/// As [`replace`], with `write` filling the new file. A link is followed, and permissions are kept.
pub fn replace_with(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> anyhow::Result<()> {
    let attempt = || {
        let old = path.metadata().ok();
        // Renaming over `/dev/stdout` or a pipe would destroy it.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return write(&mut File::options().write(true).open(path)?);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let new = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
        // The whole error would name the temporary file, of which the user knows nothing.
        let mut new = new.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        })?;
        write(new.as_file_mut())?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    attempt().with_context(|| format!("cannot write {}", shown(path)))
}

/// A path as text that is safe to show.
pub fn shown(path: &Path) -> String {
    crate::inspect::text::printable(path.as_os_str().as_encoded_bytes()).into_owned()
}

/// One spelling for all the paths of a file, whether or not it exists.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| without_dots(path))
}

/// Resolves `.` and `..` as text.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && plain.file_name().is_some() {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
