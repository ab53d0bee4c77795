//! Reads the little-endian fields of a table that is loaded at an address.

use super::Binary;

/// Each read is `None` past the end of the section.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    binary: &'a Binary,
    pub address: u64,
    rest: &'a [u8],
}

impl Binary {
    pub(crate) fn cursor(&self, address: u64) -> Cursor<'_> {
        Cursor { binary: self, address, rest: self.bytes_from(address) }
    }
}

impl<'a> Cursor<'a> {
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.rest.split_off(..count)?;
        self.address = self.address.wrapping_add(count as u64);
        Some(taken)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    pub fn align(&mut self, alignment: u64) -> Option<()> {
        self.bytes((self.address.wrapping_neg() % alignment) as usize).map(drop)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A word that a relocation may fill.
    pub fn pointer(&mut self) -> Option<u64> {
        let relocated = self.binary.relocated_pointer(self.address);
        self.u64().map(|stored| relocated.unwrap_or(stored))
    }

    pub fn varint(&mut self) -> Option<u64> {
        let mut input = super::dwarf::slice(self.rest);
        let value = gimli::Reader::read_uleb128(&mut input).ok()?;
        self.bytes(self.rest.len() - input.len()).map(|_| value)
    }
}
