//! Gives relocatable objects addresses and applies their relocations, so that everything else can treat
//! an object, or a whole archive, as a linked file.

use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use super::{Bytes, Elf, RawSymbol, Section};
use crate::inspect::text;

/// The distance between the addresses made up for undefined symbols. Relocations add small offsets to them.
pub(crate) const IMPORT_SPACING: u64 = 0x100;

pub(crate) struct Placement {
    /// The address of each entry of the symbol table.
    pub symbols: Vec<u64>,
    /// A made-up GOT, with a slot for each entry of the symbol table.
    pub got: u64,
    /// For each section, the section that holds its relocations.
    relocations: FxHashMap<usize, usize>,
}

/// Lays the objects out one after another, code first, from address 0.
pub(crate) fn place(objects: &mut [Elf]) {
    let mut next = 0u64;
    for code in [true, false] {
        let sections = objects.iter_mut().flat_map(|object| &mut object.sections);
        for section in sections.filter(|section| section.is_loaded() && section.is_code() == code) {
            section.address = next.next_multiple_of(section.alignment.clamp(1, 4096));
            next = section.address + section.size.min(u32::MAX.into());
        }
    }
    for object in objects.iter_mut() {
        place_unloaded(object);
    }
    next = next.next_multiple_of(0x1000) + 0x1000;
    let mut addresses: Vec<Vec<u64>> =
        objects.iter().map(|object| defined_addresses(object, &mut next)).collect();
    resolve_undefined(objects, &mut addresses, &mut next);
    for (object, symbols) in objects.iter_mut().zip(addresses) {
        let tables = object.sections.iter().filter(|section| section.kind == elf::SHT_RELA);
        let relocations = tables.map(|table| (table.info as usize, table.index)).collect();
        let got = next;
        next += 8 * symbols.len() as u64;
        object.placement = Some(Placement { symbols, got, relocations });
    }
}

/// Debug sections of one name are read joined, so each starts where the one before it ends.
fn place_unloaded(object: &mut Elf) {
    let mut previous: FxHashMap<String, usize> = FxHashMap::default();
    for index in 0..object.sections.len() {
        let section = &object.sections[index];
        if section.role() != "debug" {
            continue;
        }
        let before = previous.insert(section.name.replacen(".z", ".", 1), index);
        object.sections[index].address = before.map_or(0, |before| {
            let before = &object.sections[before];
            before.address + object.load(before).map_or(0, |data| data.len() as u64)
        });
    }
}

fn symbol_table(object: &Elf) -> (&[RawSymbol], &[u8]) {
    let Some(table) = object.section_of_type(elf::SHT_SYMTAB) else { return (&[], &[]) };
    (object.table(table), object.linked(table).map_or(&[], |names| object.data(names)))
}

fn defined_addresses(object: &Elf, next: &mut u64) -> Vec<u64> {
    let wide_indices: &[object::U32<LE>] =
        object.section_of_type(elf::SHT_SYMTAB_SHNDX).map_or(&[], |section| object.table(section));
    let symbols = symbol_table(object).0.iter().enumerate();
    let addresses = symbols.map(|(index, symbol)| {
        let section = match symbol.st_shndx.get(LE) {
            elf::SHN_COMMON => {
                let address = *next;
                *next += symbol.st_size.get(LE).clamp(1, u32::MAX.into()).next_multiple_of(16);
                return address;
            }
            elf::SHN_XINDEX => wide_indices.get(index).map_or(0, |index| index.get(LE) as usize),
            elf::SHN_ABS => 0,
            section => section.0.into(),
        };
        object
            .sections
            .get(section)
            .map_or(0, |section| section.address)
            .wrapping_add(symbol.st_value.get(LE))
    });
    addresses.collect()
}

/// Binds each undefined symbol to another member's definition, or to an address of its own.
fn resolve_undefined(objects: &[Elf], addresses: &mut [Vec<u64>], next: &mut u64) {
    let mut by_name: FxHashMap<&[u8], u64> = FxHashMap::default();
    for undefined in [false, true] {
        for (object, addresses) in objects.iter().zip(&mut *addresses) {
            let (symbols, names) = symbol_table(object);
            for (symbol, address) in symbols.iter().zip(addresses) {
                if symbol.st_bind() == elf::STB_LOCAL
                    || (symbol.st_shndx.get(LE) == elf::SHN_UNDEF) != undefined
                {
                    continue;
                }
                let name = text::until_nul(names.get(symbol.st_name.get(LE) as usize..).unwrap_or_default());
                if undefined {
                    *address = *by_name.entry(name).or_insert_with(|| {
                        *next += IMPORT_SPACING;
                        *next - IMPORT_SPACING
                    });
                } else {
                    by_name.entry(name).or_insert(*address);
                }
            }
        }
    }
}

/// The relocations of a section of an object. Those that `--emit-relocs` leaves in a linked file have
/// been applied already, so it has none.
pub(crate) fn relocations_of<'a>(object: &'a Elf, section: &Section) -> &'a [elf::Rela64<LE>] {
    let table = object.placement.as_ref().and_then(|placement| placement.relocations.get(&section.index));
    let is_plain = section.kind != elf::SHT_RELA && section.kind != elf::SHT_SYMTAB;
    table.filter(|_| is_plain).map_or(&[], |&table| object.table(&object.sections[table]))
}

pub(super) fn apply(object: &Elf, section: &Section, data: Bytes) -> Bytes {
    let relocations = relocations_of(object, section);
    let Some(placement) = object.placement.as_ref().filter(|_| !relocations.is_empty()) else { return data };
    let mut data = data.to_vec();
    for relocation in relocations {
        let (offset, index) = (relocation.r_offset.get(LE), relocation.r_sym(LE, false));
        let Some(&symbol) = placement.symbols.get(index as usize) else { continue };
        let addend = relocation.r_addend.get(LE);
        let from_here = |target: u64| target.wrapping_sub(section.address.wrapping_add(offset));
        let (value, width) = match relocation.r_type(LE, false) {
            elf::R_X86_64_64 | elf::R_X86_64_DTPOFF64 => (symbol, 8),
            elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_DTPOFF32 | elf::R_X86_64_TPOFF32 => {
                (symbol, 4)
            }
            elf::R_X86_64_PC64 => (from_here(symbol), 8),
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (from_here(symbol), 4),
            elf::R_X86_64_GOTPCREL
            | elf::R_X86_64_GOTPCRELX
            | elf::R_X86_64_REX_GOTPCRELX
            | elf::R_X86_64_GOTTPOFF
            | elf::R_X86_64_TLSGD
            | elf::R_X86_64_TLSLD => (from_here(placement.got + 8 * u64::from(index)), 4),
            _ => continue,
        };
        if let Some(field) = data.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..width)) {
            field.copy_from_slice(&value.wrapping_add_signed(addend).to_le_bytes()[..width]);
        }
    }
    data.into()
}
