//! The members of an `ar` archive, thin or not.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::archive::ArchiveFile;

use super::storage::Storage;
use super::{Access, Elf};
use crate::inspect::error::DamageLog;
use crate::inspect::{Unreadable, text};

pub(crate) fn is_archive(storage: &Storage) -> bool {
    storage.read(0, 8).is_ok_and(|magic| matches!(&magic[..], b"!<arch>\n" | b"!<thin>\n"))
}

/// The members that are objects. One that cannot be read is noted, unless none can.
pub(crate) fn read_members(
    storage: &Storage,
    path: &Path,
    access: Access,
    damage: &DamageLog,
) -> Result<Vec<Elf>, Unreadable> {
    let bytes = storage.read(0, storage.length())?;
    let damaged = |error: object::Error| Unreadable::Damaged(error.to_string());
    let archive = ArchiveFile::parse(&bytes[..]).map_err(damaged)?;
    let (mut objects, mut first_failure) = (Vec::new(), None);
    for member in archive.members() {
        let member = member.map_err(damaged)?;
        let name = member.decoded_name_bytes();
        let contents = if archive.is_thin() {
            Storage::open(&path.with_file_name("").join(OsStr::from_bytes(&name)), access)
        } else {
            let (offset, size) = member.file_range();
            storage.check_range(offset, size)?;
            Ok(Storage::Whole(bytes.slice(offset as usize, size as usize)))
        };
        let name = text::printable(&name).into_owned();
        match contents.and_then(|contents| Elf::parse(contents, path, Some(name.clone()), damage)) {
            Ok(object) if object.is_relocatable() => objects.push(object),
            Ok(_) => damage.note(format!("{}({name}): a linked file; extract it to read it", path.display())),
            // Libraries carry metadata beside their objects.
            Err(cause @ Unreadable::NotElf) => first_failure = first_failure.or(Some(cause)),
            Err(cause) => {
                damage.note(format!("{}({name}): {cause}", path.display()));
                first_failure = Some(cause);
            }
        }
    }
    match first_failure {
        Some(cause) if objects.is_empty() => Err(cause),
        _ => Ok(objects),
    }
}
