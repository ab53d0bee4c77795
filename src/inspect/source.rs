//! Reads the source files that a binary names.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::elf::storage::open_regular;
use super::{Binary, Unreadable, text};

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

/// The lines of a source file as printable text, with tabs expanded and no byte-order mark.
pub fn source_lines(bytes: &[u8]) -> Vec<String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let line = |line: &[u8]| {
        let parts = line.trim_ascii_end().split(|&byte| byte == b'\t').map(text::printable);
        parts.collect::<Vec<_>>().join("    ")
    };
    bytes.split_inclusive(|&byte| byte == b'\n').map(line).collect()
}

impl Binary {
    /// Where the file recorded as `path` is now: under one of `roots`, dropping as few leading folders as
    /// possible, or where it was, or for a relative path beside the binary.
    pub fn locate_source(&self, path: &str, roots: &[PathBuf]) -> Option<PathBuf> {
        let path = Path::new(path);
        let parts: Vec<_> = path.strip_prefix("/").unwrap_or(path).iter().collect();
        let tails = (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
        let rooted = tails.flat_map(|tail| roots.iter().map(move |root| root.join(&tail)));
        let in_place = [path.to_owned(), self.path().with_file_name("").join(path)];
        rooted.chain(in_place).find(|candidate| candidate.is_file())
    }
}
