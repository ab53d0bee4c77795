//! Finds the files that hold a binary's debug information: by build id, by debuglink, and dwz's shared file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::storage::Storage;
use super::{Access, Elf};
use crate::inspect::text;

const SYSTEM_DEBUG_ROOT: &str = "/usr/lib/debug";
/// More folders that are laid out like the system's, separated by colons.
const ROOTS_VARIABLE: &str = "TATIN_DEBUG_DIRS";

/// The separate debug file of `binary`. One that belongs to another build is passed over with a note.
pub(crate) fn find_debug_file(binary: &Elf, access: Access) -> Option<Elf> {
    let build_id = binary.build_id();
    let link = binary.joined(".gnu_debuglink");
    let name = Path::new(OsStr::from_bytes(text::until_nul(&link)));
    let mut candidates = build_id.map(paths_by_build_id).unwrap_or_default();
    if !link.is_empty() {
        let folder = real_folder(&binary.path);
        candidates.extend([
            binary.path.with_file_name(name),
            folder.join(name),
            folder.join(".debug").join(name),
        ]);
        let relative = folder.strip_prefix("/").unwrap_or(&folder);
        candidates.extend(debug_roots().map(|root| root.join(relative).join(name)));
    }
    candidates.iter().find_map(|path| {
        let candidate = Elf::open(path, access, &binary.damage).ok()?;
        if !candidate.has_section(".debug_info") && !candidate.has_section(".symtab") {
            return None;
        }
        let matches = match build_id {
            Some(_) => candidate.build_id() == build_id,
            None => checksum(path, access).map(u32::to_le_bytes).as_ref() == link.last_chunk(),
        };
        if !matches {
            binary
                .damage
                .note_absence(format!("{}: ignored, because it belongs to another build", candidate.label()));
        }
        matches.then_some(candidate)
    })
}

/// The file name that `.gnu_debuglink` gives.
pub(crate) fn debug_link_name(binary: &Elf) -> Option<String> {
    let link = binary.joined(".gnu_debuglink");
    (!link.is_empty()).then(|| text::printable(text::until_nul(&link)).into_owned())
}

/// The file into which dwz moved what several debug files share.
pub(crate) fn find_shared_file(debug_file: &Elf, access: Access) -> Option<Elf> {
    let (link, standard_link) = (debug_file.joined(".gnu_debugaltlink"), debug_file.joined(".debug_sup"));
    // `.debug_sup` starts with a version and a flag that is set in the shared file itself.
    let name = text::until_nul(if let [_, _, 0, name @ ..] = &standard_link[..] { name } else { &link });
    if name.is_empty() {
        return None;
    }
    let build_id = link.get(name.len() + 1..);
    let name = Path::new(OsStr::from_bytes(name));
    let folder = real_folder(&debug_file.path);
    let mut candidates = vec![folder.join(name), folder.join(name.file_name().unwrap_or_default())];
    candidates.extend(build_id.map(paths_by_build_id).unwrap_or_default());
    let mut opened = candidates.iter().filter_map(|path| Elf::open(path, access, &debug_file.damage).ok());
    let found = opened.find(|candidate| build_id.is_none() || candidate.build_id() == build_id);
    if found.is_none() {
        let (file, name) = (debug_file.label(), name.display());
        debug_file.damage.note_absence(format!(
            "{file}: its shared debug file {name} is missing, and with it names and types"
        ));
    }
    found
}

fn debug_roots() -> impl Iterator<Item = PathBuf> {
    let extra =
        std::env::var_os(ROOTS_VARIABLE).map(|roots| std::env::split_paths(&roots).collect::<Vec<_>>());
    extra.into_iter().flatten().chain([PathBuf::from(SYSTEM_DEBUG_ROOT)])
}

fn paths_by_build_id(build_id: &[u8]) -> Vec<PathBuf> {
    let hex = text::hex(build_id);
    let Some((folder, rest)) = hex.split_at_checked(2) else { return Vec::new() };
    debug_roots().map(|root| root.join(format!(".build-id/{folder}/{rest}.debug"))).collect()
}

fn real_folder(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned()).with_file_name("")
}

fn checksum(path: &Path, access: Access) -> Option<u32> {
    let storage = Storage::open(path, access).ok()?;
    let mut crc = flate2::Crc::new();
    crc.update(&storage.read(0, storage.length()).ok()?);
    Some(crc.sum())
}
