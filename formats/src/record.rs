//! The framing of the debug sections: a run of self-delimiting, versioned, checksummed records, which
//! still reads after a linker has concatenated and padded them.

use std::io::{Read, Write};

use rkyv::api::high::{HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::BoxedError;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::Error;

/// The bytes before a payload: magic, version, flags, length and checksum.
pub const HEADER_SIZE: usize = 32;
/// Records are padded to a multiple of this, which should also be the section's alignment.
pub const ALIGNMENT: usize = 8;
const LARGEST_PAYLOAD: usize = i32::MAX as usize;
/// The flag of a payload that is compressed.
const DEFLATED: u8 = 1;
/// The most that a payload may shrink by, so that a small file cannot ask for much memory.
const MOST_SHRINKAGE: usize = 50;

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
        self.frame(payload, 0)
    }

    fn frame(self, payload: &[u8], flags: u8) -> Result<Vec<u8>, Error> {
        if payload.len() > LARGEST_PAYLOAD {
            return Err(Error::TooLarge);
        }
        let mut bytes = Vec::with_capacity(HEADER_SIZE + payload.len() + ALIGNMENT);
        bytes.extend(self.magic);
        bytes.extend(self.version.to_le_bytes());
        bytes.extend([flags, 0]);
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
        self.write_deflating(value, usize::MAX)
    }

    /// The same, compressed if the archive has more than `threshold` bytes.
    pub(crate) fn write_deflating<T>(self, value: &T, threshold: usize) -> Result<Vec<u8>, Error>
    where
        T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, BoxedError>>,
    {
        let archive = rkyv::to_bytes(value).map_err(|_: BoxedError| Error::TooLarge)?;
        let deflate = || {
            let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&archive).and_then(|()| encoder.finish()).ok()
        };
        match (threshold..=LARGEST_PAYLOAD).contains(&archive.len()).then(deflate).flatten() {
            Some(small) if small.len() * MOST_SHRINKAGE >= archive.len() => self.frame(&small, DEFLATED),
            _ => self.write(&archive),
        }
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
    is_deflated: bool,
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
        let copy = self.unpacked()?;
        rkyv::from_bytes(copy.as_deref().unwrap_or(payload)).map_err(|cause| self.malformed(cause))
    }

    /// A copy of the payload if rkyv cannot read it where it lies: if it is compressed, or misaligned, as
    /// happens in members of an `ar` file.
    pub(crate) fn unpacked(&self) -> Result<Option<AlignedVec>, Error> {
        let mut copy = AlignedVec::new();
        if self.is_deflated {
            let most = self.payload.len().saturating_mul(MOST_SHRINKAGE).min(LARGEST_PAYLOAD);
            let mut decoder = flate2::read::DeflateDecoder::new(self.payload).take(most as u64);
            copy.extend_from_reader(&mut decoder).map_err(|cause| self.malformed(cause))?;
        } else if self.payload.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            return Ok(None);
        } else {
            copy.extend_from_slice(self.payload);
        }
        Ok(Some(copy))
    }

    /// The error for a payload that breaks a rule of its format.
    pub fn malformed(&self, cause: impl std::fmt::Display) -> Error {
        // rkyv lists its context on further lines.
        let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
        Error::Malformed { offset: self.offset, cause }
    }
}

/// How many bytes the record that `header` opens takes, if it is of that sort.
pub fn length_of(format: Format, header: &[u8; HEADER_SIZE]) -> Option<u64> {
    let length = u64::from_le_bytes(*header[8..].first_chunk()?);
    header.starts_with(&format.magic).then(|| length.saturating_add(HEADER_SIZE as u64))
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
        let (&[low, high, flags, _], rest) = rest.split_first_chunk::<4>()?;
        let (&length, rest) = rest.split_first_chunk::<8>()?;
        let (checksum, rest) = rest.split_at_checked(16)?;
        let payload = rest.get(..usize::try_from(u64::from_le_bytes(length)).ok()?)?;
        Some(Record {
            offset,
            format: Format { magic, version: u16::from_le_bytes([low, high]) },
            is_deflated: flags & DEFLATED != 0,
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
