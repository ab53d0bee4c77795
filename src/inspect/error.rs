//! Why a question about a binary has no answer, and the log of damage met on the way.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A file that cannot be opened at all.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", super::text::printable(path.as_os_str().as_encoded_bytes()))]
pub struct OpenError {
    pub path: PathBuf,
    pub cause: Unreadable,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("not a regular file")]
    NotRegular,
    #[error("the file is empty")]
    Empty,
    #[error("not an ELF file or an archive of them")]
    NotElf,
    #[error("this is {0}; Tatin reads x86-64 ELF files")]
    Unsupported(String),
    #[error("the file is truncated: it has {length} bytes, and its contents need {needed}")]
    Truncated { length: u64, needed: u64 },
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("the file changed while it was being read")]
    Changed,
}

/// Parts of a file that could not be read. Damage is local: it is noted here and the rest still shows.
#[derive(Clone, Default)]
pub(crate) struct DamageLog(Arc<Mutex<BTreeSet<Note>>>);

/// A message, and whether it tells of a file that is absent rather than of one that is broken.
type Note = (String, bool);

impl DamageLog {
    /// More notes than this would tell the reader nothing new.
    const LIMIT: usize = 200;

    pub fn note(&self, message: String) {
        self.add(&message, false);
    }

    pub fn note_absence(&self, message: String) {
        self.add(&message, true);
    }

    fn add(&self, message: &str, is_absence: bool) {
        let mut notes = self.lock();
        if notes.len() < Self::LIMIT {
            notes.insert((super::text::printable(message.as_bytes()).into_owned(), is_absence));
        }
    }

    pub fn entries(&self) -> Vec<Note> {
        self.lock().iter().cloned().collect()
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<Note>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
