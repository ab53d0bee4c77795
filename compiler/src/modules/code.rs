//! An object file in memory.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Code {
    bytes: Vec<u8>,
    /// The cache's entry that it was read from, which ends in this hash of it.
    entry: Option<(PathBuf, blake3::Hash)>,
}

impl Code {
    pub(super) fn of_entry(bytes: Vec<u8>, path: &Path, hash: blake3::Hash) -> Self {
        Self { bytes, entry: Some((path.to_owned(), hash)) }
    }

    pub fn hash(&self) -> blake3::Hash {
        self.entry.as_ref().map_or_else(|| blake3::hash(&self.bytes), |&(_, hash)| hash)
    }

    /// Makes a new file for the linker, which ignores a hash after the object.
    pub fn place_at(&self, path: &Path) -> io::Result<()> {
        if let Some((entry, hash)) = &self.entry
            && fs::hard_link(entry, path).is_ok()
        {
            // Another build may have replaced the entry since it was read.
            let mut stored = [0; blake3::OUT_LEN];
            if File::open(path)?.read_exact_at(&mut stored, self.bytes.len() as u64).is_ok()
                && *hash == stored
            {
                return Ok(());
            }
            fs::remove_file(path)?;
        }
        fs::write(path, &self.bytes)
    }
}

impl From<Vec<u8>> for Code {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, entry: None }
    }
}

impl std::ops::Deref for Code {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}
