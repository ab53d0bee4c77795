//! Where a linked program's libraries were, which anchors the relative paths in their source records.

use crate::Error;
use crate::record::{Format, Record};

/// The framing of [`Origins`].
pub const FORMAT: Format = Format { magic: *b"TORG", version: 1 };

/// The note that a linking compiler adds to [`AST_SECTION`](crate::AST_SECTION).
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Origins {
    /// The libraries and objects that gave modules to the program.
    pub libraries: Vec<Library>,
}

/// A library or object that was linked in.
#[derive(Clone, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Library {
    /// Its absolute path, or `None` for one that travels inside the compiler.
    pub path: Option<String>,
    /// The modules whose source paths are relative to its folder.
    pub modules: Vec<String>,
}

impl Origins {
    /// The bytes of the record.
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        FORMAT.write_archive(self)
    }

    /// Reads a record of [`FORMAT`].
    pub fn read(record: &Record<'_>) -> Result<Self, Error> {
        record.read_archive(FORMAT)
    }
}
