//! DWARF 5 for a unit.
//!
//! The language is given as C++, which has what Tart needs of a debugger: namespaces, base classes
//! and `->`. A function has no linkage name, since gdb would show that in place of its name.

mod functions;
mod types;

use cranelift_entity::SecondaryMap;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, Expression, FileId, LineProgram, LineString, Range, RangeList,
    Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, Format, LineEncoding, SectionId};
use rustc_hash::FxHashMap;

use super::elf::Relocatable;
use super::function::Compiled;
use super::{Error, Options};
use crate::flow::{Data, DebugType, File, Linkage, Name, Position, Symbol, Unit};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

pub fn write(
    unit: &Unit,
    functions: &[Compiled],
    options: &Options,
) -> Result<Vec<(SectionId, Relocatable)>, Error> {
    let Some(main_file) = unit.files.values().next() else { return Ok(Vec::new()) };
    let mut dwarf = DwarfUnit::new(ENCODING);
    let directory = if unit.directory.is_empty() { "." } else { &unit.directory };
    let mut line_string = |text: &str| LineString::new(text, ENCODING, &mut dwarf.line_strings);
    let (start, name) = (line_string(directory), line_string(&main_file.path));
    dwarf.unit.line_program = LineProgram::new(ENCODING, LineEncoding::default(), start, None, name, None);
    let mut writer = Writer {
        unit,
        dwarf,
        files: SecondaryMap::new(),
        namespaces: FxHashMap::default(),
        types: SecondaryMap::new(),
        pending_types: Vec::new(),
        count_type: None,
        header_type: None,
        origins: FxHashMap::default(),
    };

    let root = writer.dwarf.unit.root();
    let producer =
        concat!("tartc ", env!("CARGO_PKG_VERSION")).to_owned() + if options.optimize { " -O" } else { "" };
    writer.set_text(root, gimli::DW_AT_producer, &producer);
    writer.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C_plus_plus));
    writer.set_text(root, gimli::DW_AT_name, &main_file.path);
    writer.set_text(root, gimli::DW_AT_comp_dir, directory);
    let described: Vec<_> =
        functions.iter().filter(|compiled| compiled.function.position.line != 0).collect();
    if !described.is_empty() {
        writer.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        writer.set_ranges(root, described.iter().map(|it| (it.function.symbol, 0..it.code.len() as u32)));
    }
    described.into_iter().for_each(|compiled| writer.function(compiled));
    unit.data.iter().for_each(|data| writer.global(data));
    writer.finish_types();

    let mut sections = Sections::new(Relocatable::default());
    writer.dwarf.write(&mut sections)?;
    let mut written = Vec::new();
    sections.for_each_mut(|id, section| {
        written.push((id, std::mem::take(section)));
        Ok::<_, Error>(())
    })?;
    Ok(written)
}

fn address(symbol: Symbol, offset: u32) -> Address {
    Address::Symbol { symbol: symbol.as_u32() as usize, addend: offset.into() }
}

struct Writer<'a> {
    unit: &'a Unit,
    dwarf: DwarfUnit,
    files: SecondaryMap<File, Option<FileId>>,
    namespaces: FxHashMap<&'a [String], UnitEntryId>,
    types: SecondaryMap<DebugType, Option<UnitEntryId>>,
    /// Types that have an entry, but not yet its contents.
    pending_types: Vec<(DebugType, UnitEntryId)>,
    count_type: Option<UnitEntryId>,
    header_type: Option<UnitEntryId>,
    /// The abstract entry of each inlined function.
    origins: FxHashMap<(&'a Name, Position), UnitEntryId>,
}

impl<'a> Writer<'a> {
    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn set_number(&mut self, entry: UnitEntryId, name: DwAt, value: impl Into<u64>) {
        self.set(entry, name, AttributeValue::Udata(value.into()));
    }

    /// Text is stored in place, which spares the linker a relocation and a merge for each name.
    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &str) {
        self.set(entry, name, AttributeValue::String(text.into()));
    }

    /// Both ends of a range are relocated, so that it is empty once the linker has dropped its function.
    fn set_ranges(
        &mut self,
        entry: UnitEntryId,
        ranges: impl Iterator<Item = (Symbol, std::ops::Range<u32>)>,
    ) {
        let ranges = ranges.map(|(symbol, it)| Range::StartEnd {
            begin: address(symbol, it.start),
            end: address(symbol, it.end),
        });
        let list = self.dwarf.unit.ranges.add(RangeList(ranges.collect()));
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn set_position(&mut self, entry: UnitEntryId, [file, line]: [DwAt; 2], position: Position) {
        if position.line != 0 {
            let id = self.file(position.file);
            self.set(entry, file, AttributeValue::FileIndex(Some(id)));
            self.set_number(entry, line, position.line);
        }
    }

    fn set_declared(&mut self, entry: UnitEntryId, position: Position) {
        self.set_position(entry, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line], position);
    }

    fn file(&mut self, file: File) -> FileId {
        *self.files[file].get_or_insert_with(|| {
            let path = LineString::new(&*self.unit.files[file].path, ENCODING, &mut self.dwarf.line_strings);
            let lines = &mut self.dwarf.unit.line_program;
            lines.add_file(path, lines.default_directory(), None)
        })
    }

    fn child(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, gimli::DW_AT_name, name);
        entry
    }

    fn namespace(&mut self, path: &'a [String]) -> UnitEntryId {
        let Some((name, outer)) = path.split_last() else { return self.dwarf.unit.root() };
        if let Some(&entry) = self.namespaces.get(path) {
            return entry;
        }
        let parent = self.namespace(outer);
        let entry = self.child(parent, gimli::DW_TAG_namespace, name);
        self.namespaces.insert(path, entry);
        entry
    }

    /// An entry within the namespaces of its name.
    fn declare(&mut self, tag: DwTag, name: &'a Name) -> UnitEntryId {
        let parent = self.namespace(&name.within);
        self.child(parent, tag, &name.name)
    }

    fn set_external(&mut self, entry: UnitEntryId, symbol: Symbol) {
        if self.unit.symbols[symbol].linkage != Linkage::Local {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
    }

    fn global(&mut self, data: &'a Data) {
        let Some(global) = &data.global else { return };
        let entry = self.declare(gimli::DW_TAG_variable, &global.name);
        self.set_type(entry, global.ty);
        self.set_declared(entry, global.position);
        self.set_external(entry, data.symbol);
        let mut location = Expression::new();
        location.op_addr(address(data.symbol, 0));
        self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location));
    }
}
