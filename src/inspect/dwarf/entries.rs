//! Debugging entries as plain data, for browsing.

use std::ops::Range;

use gimli::AttributeValue as Raw;
use rayon::prelude::*;

use super::die::Die;
use super::search::Reach;
use super::unit::{Unit, Value};
use super::{EntryId, FileId, location, type_name};
use crate::inspect::{Binary, text};

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: EntryId,
    /// In `.debug_info`, or in `.debug_types` for a DWARF 4 type unit.
    pub offset: u64,
    /// The archive member, `.dwo`, `.dwp` or dwz file that the offset is in, if not the main one.
    pub file: Option<String>,
    pub tag: String,
    /// Its own name, or that of the entry which it completes.
    pub name: Option<String>,
    pub attributes: Vec<Attribute>,
    /// The code that it describes.
    pub ranges: Vec<Range<u64>>,
    pub has_children: bool,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    /// The value in words. A list has a line for each element.
    pub text: String,
    /// The value, if it is a plain number.
    pub number: Option<i128>,
    pub entry: Option<EntryId>,
    pub address: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct UnitSummary {
    pub root: EntryId,
    pub offset: u64,
    pub name: Option<String>,
    pub folder: Option<String>,
    pub producer: Option<String>,
    pub language: Option<String>,
    pub version: u16,
    /// In an archive, the member that has it.
    pub member: Option<String>,
    pub code_size: u64,
}

impl Binary {
    /// The compilation units, in the file's order.
    pub fn units(&self) -> Vec<UnitSummary> {
        let summary = |linked: Unit<'_>| {
            let (outer, root) = (linked.root()?, linked.with_entries().root()?);
            let text = |name| root.text(name).or_else(|| outer.text(name)).map(String::from);
            matches!(root.tag(), gimli::DW_TAG_compile_unit | gimli::DW_TAG_skeleton_unit).then(|| {
                UnitSummary {
                    root: root.id(),
                    offset: outer.section_offset(),
                    name: text(gimli::DW_AT_name),
                    folder: text(gimli::DW_AT_comp_dir),
                    producer: text(gimli::DW_AT_producer),
                    language: language_name(root.unit),
                    version: linked.data.encoding.version,
                    member: linked.file.elf.member.clone(),
                    code_size: outer
                        .ranges()
                        .iter()
                        .fold(0, |sum: u64, range| sum.saturating_add(range.end - range.start)),
                }
            })
        };
        self.debug().own_units().filter_map(summary).collect()
    }

    pub fn entry(&self, id: EntryId) -> Option<Entry> {
        let die = self.debug().die(id)?;
        let file = die.unit.file;
        let is_main = matches!(file.id, FileId::Own(_));
        Some(Entry {
            id,
            offset: die.section_offset(),
            file: if is_main { file.elf.member.clone() } else { Some(file.elf.label()) },
            tag: die.tag().to_string(),
            name: die.name().map(String::from),
            attributes: die
                .attributes()
                .map(|attribute| describe(die, attribute.name(), attribute.value()))
                .collect(),
            ranges: die.ranges(),
            has_children: die.has_children(),
        })
    }

    pub fn entry_children(&self, id: EntryId) -> Vec<EntryId> {
        self.debug().die(id).into_iter().flat_map(Die::children).map(Die::id).collect()
    }

    pub fn entry_parent(&self, id: EntryId) -> Option<EntryId> {
        self.debug().die(id)?.parent().map(Die::id)
    }

    /// An entry and all under it, parents first, each with its depth.
    pub fn entry_subtree(&self, id: EntryId) -> Vec<(usize, EntryId)> {
        let Some(mut walk) = self.debug().die(id).map(Die::walk) else { return Vec::new() };
        std::iter::from_fn(|| walk.next().map(|die| (walk.depth(), die.id()))).collect()
    }

    /// The function, inlined calls and blocks that include `address`, outermost first.
    pub fn entries_at_address(&self, address: u64) -> Vec<EntryId> {
        self.scopes_at(address).into_iter().map(Die::id).collect()
    }

    /// The entries with this name, symbol or qualified name, and the entry of the function so called.
    pub fn entries_named(&self, name: &str) -> Vec<EntryId> {
        let search = || self.debug().find_named(name, Reach::Everywhere, |_| true);
        // A method's definition has no name of its own, only a link to its declaration.
        let definition = || self.function_die(self.function_called(name)?);
        let (named, definition) = rayon::join(search, definition);
        let mut found: Vec<EntryId> = named.into_iter().map(Die::id).collect();
        if let Some(definition) = definition.map(Die::id) {
            found.retain(|&entry| entry != definition);
            found.insert(0, definition);
        }
        found
    }

    /// The entry at an offset, or the root of the unit whose header is there. Each archive member and each
    /// `.dwo` counts offsets from 0, so there may be several.
    pub fn entries_at_offset(&self, offset: u64) -> Vec<EntryId> {
        let debug = self.debug();
        let entry = |id: super::UnitId| {
            let range = &debug.file(id.file)?.slots()[id.index as usize].range;
            let within = range.contains(&(offset as usize)).then(|| offset as usize - range.start)?;
            let found = debug.unit(id)?.walk().find(|die| die.offset >= within)?;
            (found.offset == within || within == 0).then(|| found.id())
        };
        debug.unit_ids().into_iter().filter_map(entry).collect()
    }
}

/// Tart has no code of its own in DWARF, and borrows that of C++ so that debuggers can print it.
fn language_name(unit: Unit<'_>) -> Option<String> {
    Some(match unit.own_language()? {
        _ if unit.is_tart() => "Tart".to_owned(),
        gimli::DW_LANG_Mips_Assembler => "assembly".to_owned(),
        language => language.to_string().replace("DW_LANG_", "").replace("_plus_plus", "++").replace('_', ""),
    })
}

fn describe<'a>(die: Die<'a>, name: gimli::DwAt, value: Value<'a>) -> Attribute {
    let unit = die.unit;
    let mut attribute =
        Attribute { name: name.to_string(), text: String::new(), number: None, entry: None, address: None };
    let span = |range: &Range<u64>| format!("{:#x}..{:#x}", range.start, range.end);
    let words = |expression: &[u8]| location::evaluate(unit, expression, None);
    let described = match value {
        Raw::Addr(_) | Raw::DebugAddrIndex(_) => {
            attribute.address = unit.address(value);
            attribute.address.map(|address| format!("{address:#x}"))
        }
        Raw::UnitRef(_) | Raw::DebugInfoRef(_) | Raw::DebugInfoRefSup(_) | Raw::DebugTypesRef(_) => {
            unit.reference(value).map(|target| {
                attribute.entry = Some(target.id());
                let label = match name {
                    gimli::DW_AT_type => Some(type_name::of(target)),
                    gimli::DW_AT_sibling => None,
                    _ => target.name().map(String::from),
                };
                format!("{:#x} {}", target.section_offset(), label.unwrap_or_default()).trim_end().to_owned()
            })
        }
        Raw::Exprloc(expression) => Some(match words(&expression.0) {
            location::Location::Frame(0) if name == gimli::DW_AT_frame_base => "cfa".to_owned(),
            location @ location::Location::Static(address) if name == gimli::DW_AT_location => {
                attribute.address = Some(address);
                location.to_string()
            }
            _ if name == gimli::DW_AT_data_member_location => {
                attribute.number = die.field_offset().map(i128::from);
                attribute
                    .number
                    .map_or_else(|| "computed at run time".to_owned(), |offset| offset.to_string())
            }
            // These compute a value, not a place.
            location if name != gimli::DW_AT_location => {
                let text = location.to_string();
                text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(&text).to_owned()
            }
            location => location.to_string(),
        }),
        Raw::LocationListsRef(_) | Raw::DebugLocListsIndex(_) => unit.location_list(value).map(|list| {
            let lines =
                list.iter().map(|(range, expression)| format!("{}: {}", span(range), words(expression)));
            lines.collect::<Vec<_>>().join("\n")
        }),
        Raw::RangeListsRef(_) | Raw::DebugRngListsIndex(_) => unit.range_list(value).map(|ranges| {
            attribute.address = ranges.first().map(|range| range.start);
            ranges.iter().map(span).collect::<Vec<_>>().join("\n")
        }),
        Raw::FileIndex(index) => {
            let file = unit.files().get(index as usize).and_then(Option::as_ref);
            Some(file.map_or_else(|| format!("file {index}"), |file| file.path.to_string()))
        }
        _ => {
            attribute.number = if let Raw::Sdata(signed) = value {
                Some(signed.into())
            } else {
                value.udata_value().map(i128::from)
            };
            let string = || unit.string(value).map(|string| text::printable(string).into_owned());
            attribute.number.map(|number| number.to_string()).or_else(string).or_else(|| plain(value))
        }
    };
    attribute.text = described.unwrap_or_else(|| "(unreadable)".to_owned());
    attribute
}

/// A value that refers to nothing that we follow.
fn plain(value: Value<'_>) -> Option<String> {
    let hex = |number: usize| format!("{number:#x}");
    Some(match value {
        Raw::Flag(flag) => flag.to_string(),
        Raw::Block(bytes) => location::literal(&bytes),
        Raw::Data16(number) => format!("{number:#x}"),
        Raw::DwoId(id) => format!("{:#x}", id.0),
        Raw::SecOffset(offset) => hex(offset),
        Raw::DebugLineRef(offset) => hex(offset.0),
        Raw::DebugMacinfoRef(offset) => hex(offset.0),
        Raw::DebugMacroRef(offset) => hex(offset.0),
        Raw::DebugAddrBase(base) => hex(base.0),
        Raw::DebugLocListsBase(base) => hex(base.0),
        Raw::DebugRngListsBase(base) => hex(base.0),
        Raw::DebugStrOffsetsBase(base) => hex(base.0),
        Raw::Encoding(word) => word.to_string(),
        Raw::DecimalSign(word) => word.to_string(),
        Raw::Endianity(word) => word.to_string(),
        Raw::Accessibility(word) => word.to_string(),
        Raw::Visibility(word) => word.to_string(),
        Raw::Virtuality(word) => word.to_string(),
        Raw::Language(word) => word.to_string(),
        Raw::AddressClass(word) => word.to_string(),
        Raw::IdentifierCase(word) => word.to_string(),
        Raw::CallingConvention(word) => word.to_string(),
        Raw::Inline(word) => word.to_string(),
        Raw::Ordering(word) => word.to_string(),
        _ => return None,
    })
}
