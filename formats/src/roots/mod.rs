//! The two root tables, which a program loads and its collector reads in place.
//!
//! A record of either is a run of little-endian 32-bit words: magic, version, length in bytes,
//! checksum, and the distance from this fifth word to the function or global that it describes.
//! The linker fills in that distance, so the checksum covers only what follows it.

mod frames;
mod statics;

pub use frames::{Frames, Link, Place, Root, Site, SiteKind};
pub use statics::Statics;

use crate::Error;

/// Holds a [`Frames`] record for each function.
pub const FRAMES_SECTION: &str = ".tatin.frames";
/// Holds a [`Statics`] record for each global that has references.
pub const STATICS_SECTION: &str = ".tatin.statics";

/// Where in a record the writer must put an `R_X86_64_PC32` against its subject.
pub const ADDRESS_OFFSET: usize = 16;
/// The alignment of both sections.
pub const ALIGNMENT: usize = 4;

const VERSION: u16 = 1;
const HEADER_SIZE: usize = 20;

/// A table as it was found in a section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located<T> {
    /// Where the record starts in its section.
    pub offset: usize,
    /// From the word at `offset +` [`ADDRESS_OFFSET`] to the subject. In an object file that word
    /// has a relocation instead.
    pub distance: i32,
    /// The record's contents.
    pub table: T,
}

impl<T> Located<T> {
    /// The address of the function or global, in a linked file whose section starts at `section`.
    pub fn address(&self, section: u64) -> u64 {
        section.wrapping_add((self.offset + ADDRESS_OFFSET) as u64).wrapping_add_signed(self.distance.into())
    }
}

fn write(magic: [u8; 4], words: &[u32], text: &[u8]) -> Vec<u8> {
    let mut body: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    body.extend(text);
    body.resize(body.len().next_multiple_of(ALIGNMENT), 0);
    let length = (HEADER_SIZE + body.len()) as u32;
    let header = [u32::from_le_bytes(magic), VERSION.into(), length, short_hash(&body), 0];
    header.into_iter().flat_map(u32::to_le_bytes).chain(body).collect()
}

/// The first four bytes of the BLAKE3 hash of `bytes`.
pub fn short_hash(bytes: &[u8]) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(bytes).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

/// What is left of a record.
struct Words<'a>(&'a [u8]);

type Fault = &'static str;

impl Words<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u32; N], Fault> {
        let (taken, rest) = self.0.split_at_checked(N * 4).ok_or("a count runs past the record's end")?;
        self.0 = rest;
        let words = taken.as_chunks().0;
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    fn rows<const N: usize>(&mut self, count: u32) -> Result<Vec<[u32; N]>, Fault> {
        (0..count).map(|_| self.take()).collect()
    }
}

/// A damaged body costs one record. After a broken header nothing more can be found.
fn read<'a, T>(
    section: &'a [u8],
    magic: [u8; 4],
    parse: fn(Words<'a>) -> Result<T, Fault>,
) -> impl Iterator<Item = Result<Located<T>, Error>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next + section[next..].iter().position(|&byte| byte != 0)?;
        next = section.len();
        let mut record = || {
            let truncated = Error::Truncated { offset };
            let [found, version, length, checksum, distance] =
                Words(&section[offset..]).take().map_err(|_| truncated.clone())?;
            if found.to_le_bytes() != magic {
                return Err(Error::NotARecord { offset });
            }
            let body = section[offset..].get(HEADER_SIZE..length as usize).ok_or(truncated)?;
            next = offset + length as usize;
            if version as u16 > VERSION {
                return Err(Error::NewerVersion { offset, found: version as u16, known: VERSION });
            }
            if checksum != short_hash(body) {
                return Err(Error::Checksum { offset });
            }
            let table =
                parse(Words(body)).map_err(|cause| Error::Malformed { offset, cause: cause.into() })?;
            Ok(Located { offset, distance: distance as i32, table })
        };
        Some(record())
    })
}
