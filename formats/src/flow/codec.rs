//! The encoding of flow records: fields in order, numbers as LEB128, lists and text after their length.
//!
//! Every build writes a record for every instruction, and most numbers fit a byte, so this is half
//! the size of an archive with fixed-width fields.

use std::borrow::Cow;
use std::ops::Range;

use super::{Block, Code, File, Function, Instruction, Origin, RootName, Stage};

pub(super) struct Reader<'a>(pub &'a [u8]);

pub(super) trait Codec<'a>: Sized {
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(reader: &mut Reader<'a>) -> Option<Self>;
}

impl Codec<'_> for u32 {
    fn encode(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        let length = reader.0.iter().take(5).position(|&byte| byte < 0x80)? + 1;
        let bytes = reader.0.split_off(..length)?;
        bytes.iter().rev().fold(0u64, |value, byte| value << 7 | u64::from(byte & 0x7f)).try_into().ok()
    }
}

impl Codec<'_> for Option<u32> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.map_or(0, |value| value.wrapping_add(1)).encode(out);
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        Some(u32::decode(reader)?.checked_sub(1))
    }
}

impl Codec<'_> for Range<u32> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.start.encode(out);
        self.end.saturating_sub(self.start).encode(out);
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        let start = u32::decode(reader)?;
        Some(start..start.checked_add(u32::decode(reader)?)?)
    }
}

impl<'a> Codec<'a> for &'a str {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u32).encode(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn decode(reader: &mut Reader<'a>) -> Option<Self> {
        let length = u32::decode(reader)? as usize;
        str::from_utf8(reader.0.split_off(..length)?).ok()
    }
}

impl<'a> Codec<'a> for Cow<'a, str> {
    fn encode(&self, out: &mut Vec<u8>) {
        (&**self).encode(out);
    }

    fn decode(reader: &mut Reader<'a>) -> Option<Self> {
        Codec::decode(reader).map(Cow::Borrowed)
    }
}

impl<'a, T: Codec<'a>> Codec<'a> for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u32).encode(out);
        self.iter().for_each(|item| item.encode(out));
    }

    fn decode(reader: &mut Reader<'a>) -> Option<Self> {
        (0..u32::decode(reader)?).map(|_| T::decode(reader)).collect()
    }
}

macro_rules! fields_in_order {
    ($($name:ty { $($field:ident),* })*) => {$(
        impl<'a> Codec<'a> for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$field.encode(out);)*
            }

            fn decode(reader: &mut Reader<'a>) -> Option<Self> {
                Some(Self { $($field: Codec::decode(reader)?),* })
            }
        }
    )*};
}

fields_in_order! {
    Function<'a> { symbol, code_hash, files, roots, stages }
    File<'a> { path, module }
    RootName<'a> { variable, type_name }
    Stage<'a> { name, blocks, code }
    Block<'a> { label, instructions, successors, handler }
    Instruction<'a> { text, origin }
    Origin { file, line, column, node }
    Code { range, block, instruction }
}
