//! Why a record could not be read.

/// A fault in a section. Offsets count from the section's start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("no record starts at offset {offset:#x}")]
    NotARecord { offset: usize },
    #[error("the record at offset {offset:#x} is cut short")]
    Truncated { offset: usize },
    #[error(
        "the record at offset {offset:#x} has format version {found}, and this release reads up to {known}"
    )]
    NewerVersion { offset: usize, found: u16, known: u16 },
    #[error("the record at offset {offset:#x} is damaged: its checksum does not match")]
    Checksum { offset: usize },
    #[error("the record at offset {offset:#x} is malformed: {cause}")]
    Malformed { offset: usize, cause: String },
    #[error("a record may hold at most 2 GiB")]
    TooLarge,
}
