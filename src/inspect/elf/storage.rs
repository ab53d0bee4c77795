//! Where a file's bytes come from: a mapping, or reads.

use std::fs::{File, Metadata};
use std::ops::{Deref, Range};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use crate::inspect::Unreadable;

/// Files up to this size are read at once, which makes them immune to later changes.
const READ_WHOLE_LIMIT: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// For a command that ends at once. Truncating a mapped file kills its reader.
    Map,
    /// For a process that outlives rebuilds. Large files are read a section at a time.
    Read,
}

/// A shared slice of a file, or of a buffer derived from one.
#[derive(Clone)]
pub struct Bytes {
    backing: Arc<Backing>,
    range: Range<usize>,
}

enum Backing {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Bytes {
    /// The part from `start` on, at most `length` bytes of it.
    pub(crate) fn slice(&self, start: usize, length: usize) -> Bytes {
        let start = self.range.start.saturating_add(start).min(self.range.end);
        Bytes {
            backing: self.backing.clone(),
            range: start..start.saturating_add(length).min(self.range.end),
        }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(buffer: Vec<u8>) -> Self {
        Bytes { range: 0..buffer.len(), backing: Arc::new(Backing::Owned(buffer)) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.backing {
            Backing::Mapped(mapping) => &mapping[self.range.clone()],
            Backing::Owned(buffer) => &buffer[self.range.clone()],
        }
    }
}

pub(crate) enum Storage {
    Whole(Bytes),
    OnDemand { file: File, opened: Metadata },
}

/// Opens a path that a binary may have named. Opening a pipe would block, and a device might never end.
pub(crate) fn open_regular(path: &Path) -> Result<File, Unreadable> {
    if !std::fs::metadata(path)?.is_file() {
        return Err(Unreadable::NotRegular);
    }
    Ok(File::open(path)?)
}

impl Storage {
    pub fn open(path: &Path, access: Access) -> Result<Storage, Unreadable> {
        let file = open_regular(path)?;
        let opened = file.metadata()?;
        let length = opened.len();
        if length == 0 {
            return Err(Unreadable::Empty);
        }
        if access == Access::Map {
            return Ok(Storage::Whole(map(&file)?));
        }
        let storage = Storage::OnDemand { file, opened };
        Ok(if length <= READ_WHOLE_LIMIT { Storage::Whole(storage.read(0, length)?) } else { storage })
    }

    pub fn length(&self) -> u64 {
        match self {
            Storage::Whole(bytes) => bytes.len() as u64,
            Storage::OnDemand { opened, .. } => opened.len(),
        }
    }

    pub fn check_range(&self, offset: u64, size: u64) -> Result<(), Unreadable> {
        let (length, needed) = (self.length(), offset.saturating_add(size));
        if needed > length { Err(Unreadable::Truncated { length, needed }) } else { Ok(()) }
    }

    pub fn read(&self, offset: u64, size: u64) -> Result<Bytes, Unreadable> {
        self.check_range(offset, size)?;
        match self {
            Storage::Whole(bytes) => Ok(bytes.slice(offset as usize, size as usize)),
            Storage::OnDemand { file, opened } => {
                let mut buffer = vec![0; size as usize];
                let outcome = file.read_exact_at(&mut buffer, offset);
                let stamp = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
                if stamp(&file.metadata()?) != stamp(opened) {
                    return Err(Unreadable::Changed);
                }
                outcome?;
                Ok(buffer.into())
            }
        }
    }
}

#[allow(unsafe_code)]
fn map(file: &File) -> std::io::Result<Bytes> {
    // SAFETY: the mapping is sound while no one rewrites the file. Only commands that end at once ask
    // for it (`Access::Map`), taking the same risk as every linker and debugger.
    let mapping = unsafe { memmap2::Mmap::map(file)? };
    Ok(Bytes { range: 0..mapping.len(), backing: Arc::new(Backing::Mapped(mapping)) })
}
