//! Reads the source files that a binary names.

use std::io::Read;
use std::path::Path;

use super::Unreadable;
use super::elf::storage::open_regular;

/// No compiler is given a larger source file.
pub const MAX_SOURCE_SIZE: u64 = 256 << 20;

/// The bytes of a source file. A path from a binary may name a pipe or a device; those are refused.
pub fn read_source(path: &Path) -> Result<Vec<u8>, Unreadable> {
    let file = open_regular(path)?;
    let size = file.metadata()?.len();
    if size > MAX_SOURCE_SIZE {
        return Err(std::io::Error::from(std::io::ErrorKind::FileTooLarge).into());
    }
    // Some of the kernel's files claim to be regular and empty, and then block or never end.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
