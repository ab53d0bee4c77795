//! The references in one global.

use super::{Fault, Located, Words};
use crate::Error;

const MAGIC: [u8; 4] = *b"TSTA";

/// A global that holds references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statics {
    /// The global's size in bytes.
    pub size: u32,
    /// Where its references are, in bytes from its start.
    pub references: Vec<u32>,
}

impl Statics {
    /// One record, still to be relocated at [`ADDRESS_OFFSET`](super::ADDRESS_OFFSET).
    pub fn write(&self) -> Vec<u8> {
        super::write(MAGIC, &[&[self.size, self.references.len() as u32], &self.references[..]].concat(), &[])
    }

    /// The records of a [`STATICS_SECTION`](super::STATICS_SECTION).
    pub fn read(section: &[u8]) -> impl Iterator<Item = Result<Located<Self>, Error>> {
        super::read(section, MAGIC, Self::parse)
    }

    fn parse(mut words: Words<'_>) -> Result<Self, Fault> {
        let [size, count] = words.take()?;
        let references = words.rows::<1>(count)?.into_flattened();
        if references.iter().any(|&offset| u64::from(offset) + 8 > size.into()) {
            return Err("a reference lies outside its global");
        }
        Ok(Self { size, references })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_relative_and_not_checksummed() {
        let table = Statics { size: 24, references: vec![0, 16] };
        let mut section = [vec![0; 4], table.write()].concat();
        section[20..24].copy_from_slice(&(-0x14i32).to_le_bytes());
        let read = Statics::read(&section).next().unwrap().unwrap();
        assert_eq!((read.address(0x1000), read.table), (0x1000, table));
    }

    #[test]
    fn a_reference_past_the_end_is_refused() {
        let section = Statics { size: 8, references: vec![4] }.write();
        assert!(matches!(Statics::read(&section).next(), Some(Err(Error::Malformed { .. }))));
    }
}
