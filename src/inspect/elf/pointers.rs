//! Pointers in data. In a position-independent file the word may be zero, with the value in a relocation.

use object::{LittleEndian as LE, elf};

use super::relocate::{IMPORT_SPACING, relocations_of};
use super::{Elf, RawSymbol};
use crate::inspect::{Binary, Kind};

/// Where a linked file's imports are taken to be: an address that x86-64 cannot map.
const IMPORTS: u64 = 0x8000_0000_0000_0000;

pub(crate) fn import_address(dynamic_symbol: usize) -> u64 {
    IMPORTS + dynamic_symbol as u64 * IMPORT_SPACING
}

impl Binary {
    /// The word at `address` once the file is loaded at its own addresses. A pointer to an import gives
    /// the made-up address of that import's symbol.
    pub fn pointer_at(&self, address: u64) -> Option<u64> {
        self.relocated_pointer(address).or_else(|| self.read_array(address).map(u64::from_le_bytes))
    }

    /// The target of the relocation that fills the word at `address`, if one does.
    pub(crate) fn relocated_pointer(&self, address: u64) -> Option<u64> {
        if let Some(target) = self.made_up_got_entry(address) {
            return Some(target);
        }
        let pointers = self.relocated_pointers();
        pointers.binary_search_by_key(&address, |&(place, _)| place).ok().map(|index| pointers[index].1)
    }

    /// Each word that a relocation makes a pointer, with its target, in address order.
    pub(crate) fn relocated_pointers(&self) -> &[(u64, u64)] {
        self.pointers.get_or_init(|| {
            let mut pointers = Vec::new();
            for object in &self.objects {
                match object.placement {
                    Some(_) => self.collect_static(object, &mut pointers),
                    None => self.collect_dynamic(object, &mut pointers),
                }
            }
            pointers.sort_by_key(|&(place, _)| place);
            pointers
        })
    }

    /// What the GOT slot at `address` points to, if it is one.
    pub fn got_entry(&self, address: u64) -> Option<u64> {
        match self.section_at(address) {
            Some(section) if section.name.starts_with(".got") => self.pointer_at(address),
            Some(_) => None,
            None => self.made_up_got_entry(address),
        }
    }

    /// Whether a number in the code or data can be an address, with no relocation to say so.
    pub(crate) fn has_fixed_addresses(&self) -> bool {
        self.kind() == Kind::Executable
    }

    /// In an object, whether a relocation within `code` puts the absolute address `target` there.
    pub(crate) fn has_absolute_relocation(&self, code: std::ops::Range<u64>, target: u64) -> bool {
        let Some(section) = self.section_at(code.start) else { return false };
        let relocations = relocations_of(&self.objects[section.object], section);
        let place = |relocation: &elf::Rela64<LE>| section.address.wrapping_add(relocation.r_offset.get(LE));
        let rest = &relocations[relocations.partition_point(|relocation| place(relocation) < code.start)..];
        rest.iter().take_while(|relocation| place(relocation) < code.end).any(|relocation| {
            matches!(relocation.r_type(LE, false), elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_64)
                && self.read_array(place(relocation)).map(u32::from_le_bytes) == Some(target as u32)
        })
    }

    fn made_up_got_entry(&self, address: u64) -> Option<u64> {
        let starts_before =
            |object: &std::sync::Arc<Elf>| object.placement.as_ref().is_some_and(|p| p.got <= address);
        let object = &self.objects[self.objects.partition_point(starts_before).checked_sub(1)?];
        let placement = object.placement.as_ref()?;
        placement.symbols.get(((address - placement.got) / 8) as usize).copied()
    }

    fn collect_static(&self, object: &Elf, pointers: &mut Vec<(u64, u64)>) {
        for section in object.sections.iter().filter(|section| section.is_loaded()) {
            for relocation in relocations_of(object, section) {
                if relocation.r_type(LE, false) == elf::R_X86_64_64 {
                    let place = section.address.wrapping_add(relocation.r_offset.get(LE));
                    pointers.extend(self.read_array(place).map(|word| (place, u64::from_le_bytes(word))));
                }
            }
        }
    }

    fn collect_dynamic(&self, object: &Elf, pointers: &mut Vec<(u64, u64)>) {
        for section in object.sections.iter().filter(|it| it.is_loaded() && it.kind == elf::SHT_RELR) {
            let places = object::read::elf::RelrIterator::<super::Header>::new(LE, object.table(section));
            let word = |place| Some((place, u64::from_le_bytes(self.read_array(place)?)));
            pointers.extend(places.filter_map(word));
        }
        for (relocation, symbol) in object.dynamic_relocations() {
            let base = match (relocation.r_type(LE, false), symbol) {
                (elf::R_X86_64_RELATIVE | elf::R_X86_64_IRELATIVE, _) => 0,
                (elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT, Some(symbol)) => {
                    let is_import = symbol.st_shndx.get(LE) == elf::SHN_UNDEF;
                    let index = relocation.r_sym(LE, false) as usize;
                    if is_import { import_address(index) } else { symbol.st_value.get(LE) }
                }
                _ => continue,
            };
            pointers
                .push((relocation.r_offset.get(LE), base.wrapping_add_signed(relocation.r_addend.get(LE))));
        }
    }
}

impl Elf {
    /// The relocations that the loader applies, each with its symbol.
    pub fn dynamic_relocations(&self) -> impl Iterator<Item = (&elf::Rela64<LE>, Option<&RawSymbol>)> {
        let tables = self.sections.iter().filter(|it| it.is_loaded() && it.kind == elf::SHT_RELA);
        tables.flat_map(|section| {
            let symbols: &[RawSymbol] = self.linked(section).map_or(&[], |table| self.table(table));
            let relocations = self.table::<elf::Rela64<LE>>(section).iter();
            relocations.map(move |relocation| (relocation, symbols.get(relocation.r_sym(LE, false) as usize)))
        })
    }
}
