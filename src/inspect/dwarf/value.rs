//! The initial value of a global, decoded through its type.

use std::fmt::Write;

use gimli::AttributeValue as Raw;

use super::die::{Die, MAX_HOPS, is_aggregate};
use crate::inspect::{Binary, Section, Symbol, SymbolKind, text};

/// A value is cut short once its text is this long.
const MAX_LENGTH: usize = 400;

pub(super) fn initial_value(binary: &Binary, global: &Symbol, kind: Option<Die<'_>>) -> Option<String> {
    let home = binary.section_at(global.address);
    let is_zeroed = match global.kind {
        SymbolKind::ThreadLocal => !home.is_some_and(|home| home.is_thread_local() && home.has_contents()),
        _ => !home.is_some_and(Section::has_contents),
    };
    // A debug file has no contents anywhere, and a copy of an import gets its value from a library.
    let is_left_out =
        global.kind == SymbolKind::Global && home.is_some_and(|home| !home.name.contains("bss"));
    if is_zeroed && (is_left_out || global.raw_name().contains(&b'@')) {
        return None;
    }
    let mut printer = Printer { binary, is_zeroed, out: String::new() };
    match kind {
        Some(kind) => printer.value(kind, global.address, 0),
        None => printer.untyped(global),
    }?;
    Some(printer.out)
}

struct Printer<'a> {
    binary: &'a Binary,
    is_zeroed: bool,
    out: String,
}

impl Printer<'_> {
    fn put(&mut self, text: impl std::fmt::Display) -> Option<()> {
        write!(self.out, "{text}").ok()
    }

    fn unsigned(&self, address: u64, size: u64) -> Option<u128> {
        let mut word = [0; 16];
        let field = word.get_mut(..size as usize)?;
        if !self.is_zeroed {
            field.copy_from_slice(self.binary.bytes_from(address).get(..size as usize)?);
        }
        Some(u128::from_le_bytes(word))
    }

    fn pointer(&self, address: u64) -> Option<u64> {
        if self.is_zeroed { Some(0) } else { self.binary.pointer_at(address) }
    }

    /// With no type, only what cannot be misread.
    fn untyped(&mut self, global: &Symbol) -> Option<()> {
        if global.size == 8 && self.binary.relocated_pointer(global.address).is_some() {
            return self.address(global.address, false);
        }
        let string =
            self.binary.string_at(global.address).filter(|string| string.len() as u64 + 1 == global.size);
        match (string, global.size) {
            (Some(string), 5..) => self.put(text::quoted(string, MAX_LENGTH)),
            (_, 1 | 2 | 4 | 8) => {
                self.put(format_args!("{:#x}", self.unsigned(global.address, global.size)?))
            }
            _ => None,
        }
    }

    fn value(&mut self, kind: Die<'_>, address: u64, depth: usize) -> Option<()> {
        let kind = kind.unaliased().filter(|_| depth < MAX_HOPS)?;
        match kind.tag() {
            _ if kind.is_pointer() => self.address(address, kind.type_of().is_some_and(is_character)),
            gimli::DW_TAG_array_type => {
                self.array(kind.type_of()?, &kind.dimensions().collect::<Vec<_>>(), address, depth)
            }
            tag if is_aggregate(tag) => self.aggregate(kind, address, depth),
            _ => {
                let size = kind.byte_size()?;
                self.scalar(kind, self.unsigned(address, size)?, size * 8)
            }
        }
    }

    fn scalar(&mut self, kind: Die<'_>, raw: u128, bits: u64) -> Option<()> {
        let unused = 128u32.checked_sub(bits as u32).filter(|&unused| unused < 128)?;
        let signed = (raw << unused) as i128 >> unused;
        if let Some((name, _)) =
            kind.enumerators().find(|&(_, value)| value == signed || value == raw as i128)
        {
            return self.put(name);
        }
        let Some(Raw::Encoding(encoding)) = kind.attribute(gimli::DW_AT_encoding) else {
            return self.put(raw);
        };
        match (encoding, bits) {
            (gimli::DW_ATE_boolean, _) if raw <= 1 => self.put(raw == 1),
            (gimli::DW_ATE_float, 32) => self.put(format_args!("{:?}", f32::from_bits(raw as u32))),
            (gimli::DW_ATE_float, 64) => self.put(format_args!("{:?}", f64::from_bits(raw as u64))),
            (gimli::DW_ATE_float | gimli::DW_ATE_complex_float, _) => self.put(format_args!("{raw:#x}")),
            (gimli::DW_ATE_signed_char | gimli::DW_ATE_UTF, _) if (0x20..0x7f).contains(&raw) => {
                self.put(format_args!("{:?}", char::from(raw as u8)))
            }
            (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, _) => self.put(signed),
            _ => self.put(raw),
        }
    }

    fn address(&mut self, place: u64, is_string: bool) -> Option<()> {
        let target = self.pointer(place)?;
        let is_address = self.binary.relocated_pointer(place).is_some()
            || (target != 0 && self.binary.has_fixed_addresses());
        if !is_address {
            return if target == 0 { self.put("null") } else { self.put(format_args!("{target:#x}")) };
        }
        let string = self.binary.bytes_from(target);
        if is_string && !string.is_empty() {
            return self
                .put(text::quoted(text::until_nul(&string[..string.len().min(MAX_LENGTH)]), MAX_LENGTH / 4));
        }
        match self.binary.describe_address(target) {
            Some(name) => self.put(format_args!("&{name}")),
            None => self.put(format_args!("{target:#x}")),
        }
    }

    fn array(
        &mut self,
        element: Die<'_>,
        dimensions: &[Option<u64>],
        address: u64,
        depth: usize,
    ) -> Option<()> {
        let Some((count, inner)) = dimensions.split_first() else {
            return self.value(element, address, depth + 1);
        };
        let count = count.unwrap_or(0);
        if inner.is_empty() && is_character(element) {
            let bytes = if self.is_zeroed {
                &[]
            } else {
                self.binary.bytes_in(address..address.saturating_add(count))
            };
            let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            return self.put(text::quoted(&bytes[..used], MAX_LENGTH));
        }
        let stride = inner
            .iter()
            .try_fold(element.byte_size()?, |size, count| size.checked_mul(count.unwrap_or(0)))?;
        self.list((0..count).take(MAX_LENGTH), |printer, index| {
            printer
                .array(element, inner, address.wrapping_add(index.wrapping_mul(stride)), depth + 1)
                .filter(|()| depth < MAX_HOPS)
        })
    }

    fn aggregate(&mut self, kind: Die<'_>, address: u64, depth: usize) -> Option<()> {
        if let Some(part) = kind.variant_part() {
            return self.variant(part, address, depth);
        }
        if matches!(kind.string(gimli::DW_AT_name), Some(b"&str" | b"string")) && kind.byte_size() == Some(16)
        {
            let (start, length) = (self.pointer(address)?, self.unsigned(address.wrapping_add(8), 8)? as u64);
            return self.put(text::quoted(
                self.binary.bytes_in(start..start.saturating_add(length)),
                MAX_LENGTH / 4,
            ));
        }
        if kind.has(gimli::DW_AT_declaration) {
            return None;
        }
        self.list(kind.fields(), |printer, field| {
            if let Some(name) = field.name() {
                printer.put(format_args!("{name} = "))?;
            }
            let Some(bits) = field.field_bits() else {
                return printer.value(
                    field.type_of()?,
                    address.wrapping_add(field.field_offset()?),
                    depth + 1,
                );
            };
            let (shift, size) = (bits.offset % 8, Some(bits.size).filter(|&size| size <= 64)?);
            let stored =
                printer.unsigned(address.wrapping_add(bits.offset / 8), (shift + size).div_ceil(8))?;
            printer.scalar(field.type_of()?.unaliased()?, (stored >> shift) & ((1 << size) - 1), size)
        })
    }

    fn variant(&mut self, part: Die<'_>, address: u64, depth: usize) -> Option<()> {
        let stored = part.reference(gimli::DW_AT_discr).and_then(|tag| {
            let place = address.wrapping_add(tag.field_offset()?);
            let relocated = self.binary.relocated_pointer(place);
            relocated.or_else(|| Some(self.unsigned(place, tag.type_of()?.byte_size()?)? as u64))
        });
        let selected_by =
            |value| part.variants().find(|variant| variant.number(gimli::DW_AT_discr_value) == value);
        let holder = selected_by(stored).or_else(|| selected_by(None))?.fields().next()?;
        self.put(holder.name()?)?;
        let payload = holder.type_of()?;
        if payload.fields().next().is_none() {
            return Some(());
        }
        self.put(' ')?;
        self.value(payload, address.wrapping_add(holder.field_offset()?), depth + 1)
    }

    fn list<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> Option<()>,
    ) -> Option<()> {
        self.put('{')?;
        for (index, item) in items.enumerate() {
            self.put(if index == 0 { "" } else { ", " })?;
            if self.out.len() > MAX_LENGTH {
                self.put("...")?;
                break;
            }
            print(self, item).or_else(|| self.put('?'))?;
        }
        self.put('}')
    }
}

fn is_character(kind: Die<'_>) -> bool {
    kind.unaliased()
        .is_some_and(|kind| kind.string(gimli::DW_AT_name) == Some(b"char") && kind.byte_size() == Some(1))
}
