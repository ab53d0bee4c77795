//! Lays out the object file.
//!
//! Each function and each piece of data has a section of its own, so that `--gc-sections` can drop
//! it. Its root table has one too, which only an `R_X86_64_NONE` from that section keeps alive.

use cranelift_entity::SecondaryMap;
use gimli::write::{EndianVec, RelocateWriter, RelocationTarget};
use object::write::{Comdat, Object, Relocation, SectionId, Symbol as ElfSymbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags,
    SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use tatin_formats::roots::{self, FRAMES_SECTION, STATICS_SECTION, Statics};
use tatin_formats::{flow, record};

use super::function::Compiled;
use super::{Error, Section};
use crate::flow::{Data, Linkage, Symbol, Unit};

const FUNCTION_ALIGNMENT: u64 = 16;

/// A section that gimli writes. Its relocations name a [`Symbol`] by number.
#[derive(Clone)]
pub struct Relocatable {
    bytes: EndianVec<gimli::LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl Default for Relocatable {
    fn default() -> Self {
        Self { bytes: EndianVec::new(gimli::LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Relocatable {
    type Writer = EndianVec<gimli::LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

pub fn write(
    unit: &Unit,
    functions: &[Compiled],
    dwarf: Vec<(gimli::SectionId, Relocatable)>,
    sections: &[Section<'_>],
) -> Result<Vec<u8>, Error> {
    let mut file = File::new();
    file.object.add_file_symbol(unit.module.clone().into_bytes());
    // An importer finds the tree without reading the headers of every function's sections.
    sections.iter().for_each(|section| file.retained(section));
    let mut writer = Writer { unit, file, symbols: SecondaryMap::new(), sections: SecondaryMap::new() };
    for compiled in functions {
        let section = writer.file.section(".text", SectionKind::Text, &compiled.code, FUNCTION_ALIGNMENT);
        let table = writer.file.root_table(FRAMES_SECTION, compiled.frames_record.clone(), section)?;
        writer.define(compiled.function.symbol, SymbolKind::Text, compiled.code.len(), section, Some(table));
    }
    unit.data.iter().try_for_each(|data| writer.data(data))?;

    for compiled in functions {
        for it in &compiled.relocations {
            writer.relocate(compiled.function.symbol, it.offset, it.kind, it.target, it.addend)?;
        }
    }
    for data in &unit.data {
        for it in &data.contents.pointers {
            writer.relocate(data.symbol, it.offset, elf::R_X86_64_64, it.target, it.addend.into())?;
        }
    }
    writer.dwarf(&dwarf)?;

    let records: Vec<_> = functions.iter().map(|compiled| &compiled.flow_record[..]).collect();
    let records = records.concat();
    let mut file = writer.file;
    file.retained(&Section { name: flow::SECTION, bytes: &records });
    Ok(file.object.write()?)
}

/// An object with no code, which defines a symbol where it falls in each of the two root tables.
pub fn marker_object(frames: &str, statics: &str, sections: &[Section<'_>]) -> Result<Vec<u8>, Error> {
    let mut file = File::new();
    for (table, name) in [(FRAMES_SECTION, frames), (STATICS_SECTION, statics)] {
        let section = file.section(table, SectionKind::ReadOnlyData, &[], roots::ALIGNMENT as u64);
        file.object.add_symbol(ElfSymbol { section: SymbolSection::Section(section), ..undefined(name) });
    }
    sections.iter().for_each(|section| file.retained(section));
    Ok(file.object.write()?)
}

fn undefined(name: &str) -> ElfSymbol {
    ElfSymbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Data,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}

struct File<'a> {
    object: Object<'a>,
}

impl<'a> File<'a> {
    fn new() -> Self {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        // GNU ld honours `SHF_GNU_RETAIN` only under this ABI.
        object.flags =
            FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: elf::FileFlags(0) };
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        Self { object }
    }

    fn section(&mut self, name: &str, kind: SectionKind, bytes: &'a [u8], align: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        if kind == SectionKind::UninitializedData {
            self.object.append_section_bss(section, bytes.len() as u64, align);
        } else {
            self.object.set_section_data(section, bytes, align);
        }
        section
    }

    fn retained(&mut self, section: &Section<'a>) {
        if !section.bytes.is_empty() {
            let id = self.section(section.name, SectionKind::Debug, section.bytes, record::ALIGNMENT as u64);
            self.object.section_mut(id).flags =
                SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags: elf::SHF_GNU_RETAIN };
        }
    }

    fn root_table(&mut self, name: &str, record: Vec<u8>, subject: SectionId) -> Result<SectionId, Error> {
        let table = self.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        self.object.set_section_data(table, record, roots::ALIGNMENT as u64);
        // The section and not the symbol, which a definition elsewhere may override.
        let (start, keeper) = (self.object.section_symbol(subject), self.object.section_symbol(table));
        self.relocate(table, roots::ADDRESS_OFFSET as u64, elf::R_X86_64_PC32, start, 0)?;
        self.relocate(subject, 0, elf::R_X86_64_NONE, keeper, 0)?;
        Ok(table)
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        r_type: elf::RelocationType,
        symbol: SymbolId,
        addend: i64,
    ) -> Result<(), Error> {
        let flags = RelocationFlags::Elf { r_type };
        Ok(self.object.add_relocation(section, Relocation { offset, symbol, addend, flags })?)
    }
}

struct Writer<'a> {
    unit: &'a Unit,
    file: File<'a>,
    symbols: SecondaryMap<Symbol, Option<SymbolId>>,
    sections: SecondaryMap<Symbol, Option<SectionId>>,
}

impl<'a> Writer<'a> {
    fn define(
        &mut self,
        symbol: Symbol,
        kind: SymbolKind,
        size: usize,
        section: SectionId,
        table: Option<SectionId>,
    ) {
        let data = &self.unit.symbols[symbol];
        let id = self.file.object.add_symbol(ElfSymbol {
            size: size as u64,
            kind,
            scope: if data.linkage == Linkage::Local {
                SymbolScope::Compilation
            } else {
                SymbolScope::Dynamic
            },
            weak: data.linkage == Linkage::Weak,
            section: SymbolSection::Section(section),
            ..undefined(&data.name)
        });
        if data.linkage == Linkage::Comdat {
            let sections: Vec<_> = [section].into_iter().chain(table).collect();
            for &member in &sections {
                if let SectionFlags::Elf { sh_flags, .. } = self.file.object.section_flags_mut(member) {
                    *sh_flags |= elf::SHF_GROUP;
                }
            }
            self.file.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol: id, sections });
        }
        (self.symbols[symbol], self.sections[symbol]) = (Some(id), Some(section));
    }

    fn data(&mut self, data: &'a Data) -> Result<(), Error> {
        let contents = &data.contents;
        let is_blank = || data.references.is_empty() && contents.bytes.iter().all(|&byte| byte == 0);
        let (name, kind) = match (data.writable, contents.pointers.is_empty()) {
            (true, true) if is_blank() => (".bss", SectionKind::UninitializedData),
            (true, _) => (".data", SectionKind::Data),
            (false, true) => (".rodata", SectionKind::ReadOnlyData),
            (false, false) => (".data.rel.ro", SectionKind::ReadOnlyDataWithRel),
        };
        let section = self.file.section(name, kind, &contents.bytes, data.align.max(1).into());
        let size = contents.bytes.len();
        let table = (!data.references.is_empty()).then(|| {
            let record = Statics { size: size as u32, references: data.references.clone() }.write();
            self.file.root_table(STATICS_SECTION, record, section)
        });
        self.define(data.symbol, SymbolKind::Data, size, section, table.transpose()?);
        Ok(())
    }

    fn relocate(
        &mut self,
        within: Symbol,
        offset: u32,
        kind: elf::RelocationType,
        target: Symbol,
        addend: i64,
    ) -> Result<(), Error> {
        let import = || self.file.object.add_symbol(undefined(&self.unit.symbols[target].name));
        let target = *self.symbols[target].get_or_insert_with(import);
        self.sections[within]
            .map_or(Ok(()), |section| self.file.relocate(section, offset.into(), kind, target, addend))
    }

    fn dwarf(&mut self, dwarf: &'a [(gimli::SectionId, Relocatable)]) -> Result<(), Error> {
        let mut written = Vec::new();
        for (id, section) in dwarf.iter().filter(|(_, section)| !section.bytes.slice().is_empty()) {
            let (kind, align) = match id {
                gimli::SectionId::EhFrame => (SectionKind::ReadOnlyData, 8),
                _ => (SectionKind::Debug, 1),
            };
            written.push((*id, self.file.section(id.name(), kind, section.bytes.slice(), align), section));
        }
        for &(_, within, section) in &written {
            for relocation in &section.relocations {
                let target = match relocation.target {
                    RelocationTarget::Symbol(number) => self.sections[Symbol::from_u32(number as u32)],
                    RelocationTarget::Section(id) => written.iter().find(|it| it.0 == id).map(|it| it.1),
                };
                let target =
                    self.file.object.section_symbol(target.ok_or(gimli::write::Error::InvalidReference)?);
                let kind = match (relocation.eh_pe, relocation.size) {
                    (Some(_), _) => elf::R_X86_64_PC32,
                    (None, 4) => elf::R_X86_64_32,
                    (None, _) => elf::R_X86_64_64,
                };
                self.file.relocate(within, relocation.offset as u64, kind, target, relocation.addend)?;
            }
        }
        Ok(())
    }
}
