//! The framing of the debug sections: a run of self-delimiting, versioned, checksummed records, which
//! still reads after a linker has concatenated and padded them.

use rkyv::api::high::{HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::BoxedError;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::Error;

/// The bytes before a payload: magic, version, two spare bytes, length and checksum.
pub const HEADER_SIZE: usize = 32;
/// Records are padded to a multiple of this, which should also be the section's alignment.
pub const ALIGNMENT: usize = 8;
const LARGEST_PAYLOAD: usize = i32::MAX as usize;

/// A sort of record, and the newest version of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Opens each record. The first byte is never zero, which marks padding.
    pub magic: [u8; 4],
    /// The version that is written, and the newest that is read.
    pub version: u16,
}

impl Format {
    /// Frames `payload` as one record.
    pub fn write(self, payload: &[u8]) -> Result<Vec<u8>, Error> {
        if payload.len() > LARGEST_PAYLOAD {
            return Err(Error::TooLarge);
        }
        let mut bytes = Vec::with_capacity(HEADER_SIZE + payload.len() + ALIGNMENT);
        bytes.extend(self.magic);
        bytes.extend(self.version.to_le_bytes());
        bytes.extend([0; 2]);
        bytes.extend((payload.len() as u64).to_le_bytes());
        bytes.extend(checksum(payload));
        bytes.extend_from_slice(payload);
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        Ok(bytes)
    }

    /// Frames the rkyv archive of `value` as one record.
    pub fn write_archive<T>(self, value: &T) -> Result<Vec<u8>, Error>
    where
        T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, BoxedError>>,
    {
        self.write(&rkyv::to_bytes(value).map_err(|_: BoxedError| Error::TooLarge)?)
    }
}

fn checksum(payload: &[u8]) -> [u8; 16] {
    let mut sum = [0; 16];
    sum.copy_from_slice(&blake3::hash(payload).as_bytes()[..16]);
    sum
}

/// One record, with its payload not yet checked.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where it starts in its section.
    pub offset: usize,
    /// What it says it is.
    pub format: Format,
    checksum: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Record<'a> {
    /// Whether this is a record of that sort, in any version.
    pub fn is(&self, format: Format) -> bool {
        self.format.magic == format.magic
    }

    /// The offset in the section just past the payload.
    pub fn end(&self) -> usize {
        self.offset + HEADER_SIZE + self.payload.len()
    }

    /// The payload, once its version and checksum have passed.
    pub fn payload(&self, format: Format) -> Result<&'a [u8], Error> {
        let offset = self.offset;
        if !self.is(format) {
            Err(Error::NotARecord { offset })
        } else if self.format.version > format.version {
            Err(Error::NewerVersion { offset, found: self.format.version, known: format.version })
        } else if self.checksum != checksum(self.payload) {
            Err(Error::Checksum { offset })
        } else {
            Ok(self.payload)
        }
    }

    /// Validates the payload as the archive of a `T`, and copies the value out.
    pub fn read_archive<T>(&self, format: Format) -> Result<T, Error>
    where
        T: rkyv::Archive,
        T::Archived: for<'v> CheckBytes<HighValidator<'v, BoxedError>>
            + rkyv::Deserialize<T, rkyv::api::high::HighDeserializer<BoxedError>>,
    {
        let payload = self.payload(format)?;
        let copy = aligned_copy(payload);
        rkyv::from_bytes(copy.as_deref().unwrap_or(payload)).map_err(|cause| self.malformed(cause))
    }

    /// The error for a payload that breaks a rule of its format.
    pub fn malformed(&self, cause: impl std::fmt::Display) -> Error {
        // rkyv lists its context on further lines.
        let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
        Error::Malformed { offset: self.offset, cause }
    }
}

/// A copy of `payload` if rkyv cannot read it where it lies, as happens in members of an `ar` file.
pub(crate) fn aligned_copy(payload: &[u8]) -> Option<AlignedVec> {
    (!payload.as_ptr().addr().is_multiple_of(ALIGNMENT)).then(|| {
        let mut copy = AlignedVec::with_capacity(payload.len());
        copy.extend_from_slice(payload);
        copy
    })
}

/// The records of a section. After a broken header nothing more can be found, so that error is the last item.
pub fn records(section: &[u8]) -> impl Iterator<Item = Result<Record<'_>, Error>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        offset += section[offset..].iter().position(|&byte| byte != 0)?;
        let record = record_at(section, offset);
        offset = record.as_ref().map_or(section.len(), Record::end);
        Some(record)
    })
}

fn record_at(section: &[u8], offset: usize) -> Result<Record<'_>, Error> {
    if section[offset] != b'T' {
        return Err(Error::NotARecord { offset });
    }
    let whole = || {
        let (&magic, rest) = section[offset..].split_first_chunk::<4>()?;
        let (&[low, high, _, _], rest) = rest.split_first_chunk::<4>()?;
        let (&length, rest) = rest.split_first_chunk::<8>()?;
        let (checksum, rest) = rest.split_at_checked(16)?;
        let payload = rest.get(..usize::try_from(u64::from_le_bytes(length)).ok()?)?;
        Some(Record {
            offset,
            format: Format { magic, version: u16::from_le_bytes([low, high]) },
            checksum,
            payload,
        })
    };
    whole().ok_or(Error::Truncated { offset })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format { magic: *b"TEST", version: 2 };

    fn payloads(section: &[u8]) -> Vec<Result<&[u8], Error>> {
        records(section).map(|record| record?.payload(FORMAT)).collect()
    }

    #[test]
    fn concatenated_and_padded_records_read_back() {
        let section = [FORMAT.write(b"one").unwrap(), vec![0; 13], FORMAT.write(b"").unwrap()].concat();
        assert_eq!(payloads(&section), [Ok(&b"one"[..]), Ok(&b""[..])]);
    }

    #[test]
    fn a_damaged_payload_does_not_hide_the_next_record() {
        let mut section = [FORMAT.write(b"one").unwrap(), FORMAT.write(b"two").unwrap()].concat();
        section[HEADER_SIZE] ^= 1;
        assert_eq!(payloads(&section), [Err(Error::Checksum { offset: 0 }), Ok(&b"two"[..])]);
    }

    #[test]
    fn short_and_newer_records_are_named() {
        let record = FORMAT.write(b"12345678").unwrap();
        assert_eq!(payloads(&record[..record.len() - 1]), [Err(Error::Truncated { offset: 0 })]);
        let newer = Format { version: 3, ..FORMAT }.write(b"x").unwrap();
        assert_eq!(payloads(&newer), [Err(Error::NewerVersion { offset: 0, found: 3, known: 2 })]);
    }
}
