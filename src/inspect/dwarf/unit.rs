//! One unit: its bases, and the strings, addresses and lists that its attributes refer to.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue as Raw, SectionId, UnitType};

use super::die::{Die, Nesting, Walk};
use super::file::{DebugFile, Header, UnitSlot};
use super::lines::LineCache;
use super::{DebugInfo, FileId, Slice, UnitId, slice};
use crate::inspect::elf::Elf;
use crate::inspect::range_map::RangeMap;
use crate::inspect::text;

pub(crate) type Value<'a> = Raw<Slice<'a>>;

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub debug: &'a DebugInfo,
    pub file: &'a DebugFile,
    pub slot: &'a UnitSlot,
    pub data: &'a UnitData,
    /// From the start of the header.
    pub bytes: &'a [u8],
}

pub(crate) struct UnitData {
    id: UnitId,
    pub encoding: gimli::Encoding,
    pub abbreviations: Arc<gimli::Abbreviations>,
    pub root: usize,
    /// In a type unit, the offset of its type.
    pub type_offset: Option<usize>,
    split_id: Option<u64>,
    string_offsets_base: usize,
    addresses_base: usize,
    locations_base: usize,
    ranges_base: usize,
    /// What a DWARF 4 skeleton adds to its split unit's range offsets.
    split_ranges_base: usize,
}

#[derive(Default)]
pub(super) struct UnitCaches {
    pub lines: OnceLock<Arc<LineCache>>,
    pub functions: OnceLock<RangeMap<usize>>,
    pub nesting: OnceLock<Nesting>,
    pub never_returning: OnceLock<Vec<Vec<u8>>>,
    entry_offsets: OnceLock<Vec<u32>>,
    base_address: OnceLock<u64>,
    language: OnceLock<Option<gimli::DwLang>>,
    split_file: OnceLock<Option<Box<DebugFile>>>,
    skeleton: OnceLock<UnitId>,
}

impl UnitData {
    fn read(file: &DebugFile, index: usize, header: &Header<'_>) -> gimli::Result<UnitData> {
        let package = file.slots()[index].package;
        let encoding = header.encoding();
        // A split unit has no base attributes: its tables start after their headers.
        let after_header = |fields: usize| match encoding.version {
            5.. if file.is_split => usize::from(encoding.format.initial_length_size()) + fields,
            _ => 0,
        };
        let mut data = UnitData {
            id: UnitId { file: file.id, index: index as u32 },
            encoding,
            abbreviations: file
                .abbreviations(header.debug_abbrev_offset().0.wrapping_add(package.abbreviations))?,
            root: header.root_offset().0,
            type_offset: None,
            split_id: None,
            string_offsets_base: package.string_offsets + after_header(4),
            addresses_base: 0,
            locations_base: package.locations + after_header(8),
            ranges_base: package.ranges + after_header(8),
            split_ranges_base: 0,
        };
        match header.type_() {
            UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => data.split_id = Some(id.0),
            UnitType::Type { type_offset, .. } | UnitType::SplitType { type_offset, .. } => {
                data.type_offset = Some(type_offset.0);
            }
            UnitType::Compilation | UnitType::Partial => {}
        }
        for attribute in header.entry(&data.abbreviations, header.root_offset())?.attrs {
            match attribute.value() {
                Raw::DebugStrOffsetsBase(base) => data.string_offsets_base = base.0,
                Raw::DebugAddrBase(base) => data.addresses_base = base.0,
                Raw::DebugLocListsBase(base) => data.locations_base = base.0,
                Raw::DebugRngListsBase(base) if encoding.version < 5 => data.split_ranges_base = base.0,
                Raw::DebugRngListsBase(base) => data.ranges_base = base.0,
                Raw::DwoId(id) => data.split_id = Some(id.0),
                _ => {}
            }
        }
        Ok(data)
    }
}

impl<'a> Unit<'a> {
    pub(super) fn load(debug: &'a DebugInfo, file: &'a DebugFile, index: usize) -> Option<Unit<'a>> {
        let slot = file.slots().get(index)?;
        let data = slot.data.get_or_init(|| {
            let data = UnitData::read(file, index, &file.header(index)?);
            data.inspect_err(|error| file.note(format_args!("the unit at {:#x}: {error}", slot.range.start)))
                .ok()
        });
        Some(Unit { debug, file, slot, data: data.as_ref()?, bytes: file.unit_bytes(slot) })
    }

    pub fn id(self) -> UnitId {
        self.data.id
    }

    pub fn root(self) -> Option<Die<'a>> {
        self.die(self.data.root)
    }

    /// Every entry, parents before children.
    pub fn walk(self) -> Walk<'a> {
        Walk::starting_at(self, self.data.root)
    }

    pub fn has_entry_at(self, offset: usize) -> bool {
        let offsets =
            self.slot.caches.entry_offsets.get_or_init(|| self.walk().map(|die| die.offset as u32).collect());
        offsets.binary_search(&(offset as u32)).is_ok()
    }

    /// dwz's partial units name none, so they take the language of the whole program if it has just one.
    pub fn language(self) -> Option<gimli::DwLang> {
        *self
            .slot
            .caches
            .language
            .get_or_init(|| self.own_language().or_else(|| self.debug.common_language()))
    }

    pub(super) fn own_language(self) -> Option<gimli::DwLang> {
        match self.root()?.attribute(gimli::DW_AT_language)? {
            Raw::Language(
                gimli::DW_LANG_C89 | gimli::DW_LANG_C99 | gimli::DW_LANG_C11 | gimli::DW_LANG_C17,
            ) => Some(gimli::DW_LANG_C),
            Raw::Language(language) => Some(language),
            _ => None,
        }
    }

    pub fn is_c(self) -> bool {
        self.language() == Some(gimli::DW_LANG_C)
    }

    pub fn is_skeleton(self) -> bool {
        self.data.split_id.is_some() && !self.file.is_split
    }

    /// The unit that holds a skeleton's entries.
    pub(super) fn split(self) -> Option<Unit<'a>> {
        let wanted = self.data.split_id.filter(|_| self.is_skeleton())?;
        let packaged = self
            .debug
            .file(FileId::Package)
            .and_then(|package| Unit::load(self.debug, package, package.unit_with_signature(wanted)?));
        let split = packaged.or_else(|| {
            let file = self.split_file()?;
            let mut units = (0..file.slots().len()).filter_map(|index| Unit::load(self.debug, file, index));
            let found = units.find(|unit| unit.data.split_id == Some(wanted));
            if found.is_none() {
                self.debug.damage.note_absence(format!(
                    "{}: ignored, because it belongs to another build",
                    file.elf.label()
                ));
            }
            found
        })?;
        split.slot.caches.skeleton.get_or_init(|| self.id());
        Some(split)
    }

    /// The split unit of a skeleton, and any other unit itself.
    pub fn with_entries(self) -> Unit<'a> {
        self.split().unwrap_or(self)
    }

    /// The skeleton of a split unit, and any other unit itself. It has the addresses and the line table.
    pub fn linked(self) -> Unit<'a> {
        self.slot.caches.skeleton.get().and_then(|&id| self.debug.unit(id)).unwrap_or(self)
    }

    pub(super) fn split_file(self) -> Option<&'a DebugFile> {
        let open = || {
            let FileId::Own(file) = self.file.id else { return None };
            let root = self.root()?;
            let path_in = |name| Some(Path::new(OsStr::from_bytes(root.string(name)?)));
            let name = path_in(gimli::DW_AT_dwo_name).or_else(|| path_in(gimli::DW_AT_GNU_dwo_name))?;
            let recorded = path_in(gimli::DW_AT_comp_dir).unwrap_or(Path::new("")).join(name);
            let beside = self.debug.path.with_file_name("");
            let candidates = [recorded.clone(), beside.join(name), beside.join(name.file_name()?)];
            let elf = candidates
                .iter()
                .find_map(|path| Elf::open(path, self.debug.access, &self.debug.damage).ok());
            if elf.is_none() {
                let path = recorded.display();
                self.debug
                    .damage
                    .note_absence(format!("{path} is missing, and with it that unit's variables and types"));
            }
            Some(Box::new(DebugFile::new(FileId::Split { file, skeleton: self.id().index }, elf?.into())))
        };
        self.slot.caches.split_file.get_or_init(open).as_deref()
    }

    #[inline]
    pub fn string(self, value: Value<'a>) -> Option<&'a [u8]> {
        self.string_start(value).map(text::until_nul)
    }

    /// The bytes from where a string starts, which may run past its end.
    #[inline]
    pub fn string_start(self, value: Value<'a>) -> Option<&'a [u8]> {
        let (file, section, offset) = match value {
            Raw::String(inline) => return Some(inline.slice()),
            Raw::DebugStrRef(offset) => (self.file, SectionId::DebugStr, offset.0),
            Raw::DebugLineStrRef(offset) => (self.file, SectionId::DebugLineStr, offset.0),
            Raw::DebugStrRefSup(offset) => (self.debug.file(FileId::Shared)?, SectionId::DebugStr, offset.0),
            Raw::DebugStrOffsetsIndex(index) => {
                let offsets: gimli::DebugStrOffsets<_> = self.file.section();
                let base = gimli::DebugStrOffsetsBase(self.data.string_offsets_base);
                let index = Some(index).filter(|index| index.0 < MAX_INDEX)?;
                (
                    self.file,
                    SectionId::DebugStr,
                    offsets.get_str_offset(self.data.encoding.format, base, index).ok()?.0,
                )
            }
            _ => return None,
        };
        file.bytes(section).get(offset..)
    }

    pub fn address(self, value: Value<'a>) -> Option<u64> {
        match value {
            Raw::Addr(address) => Some(address),
            Raw::DebugAddrIndex(index) if index.0 < MAX_INDEX => {
                let (addresses, base) = self.address_table();
                addresses.get_address(self.data.encoding.address_size, base, index).ok()
            }
            _ => None,
        }
    }

    fn address_table(self) -> (gimli::DebugAddr<Slice<'a>>, gimli::DebugAddrBase) {
        let linked = self.linked();
        (linked.file.section(), gimli::DebugAddrBase(linked.data.addresses_base))
    }

    fn base_address(self) -> u64 {
        let linked = self.linked();
        let read = || linked.address(linked.root()?.attribute(gimli::DW_AT_low_pc)?);
        *linked.slot.caches.base_address.get_or_init(|| read().unwrap_or(0))
    }

    /// The entry that a reference attribute names.
    pub fn reference(self, value: Value<'a>) -> Option<Die<'a>> {
        let in_file = |file: &'a DebugFile, offset: usize| {
            let unit = Unit::load(self.debug, file, file.unit_containing(offset)?)?;
            unit.die(offset - unit.slot.range.start)
        };
        match value {
            Raw::UnitRef(offset) => self.die(offset.0),
            Raw::DebugInfoRef(offset) => in_file(self.file, offset.0),
            Raw::DebugInfoRefSup(offset) => in_file(self.debug.file(FileId::Shared)?, offset.0),
            Raw::DebugTypesRef(signature) => {
                let unit = Unit::load(self.debug, self.file, self.file.unit_with_signature(signature.0)?)?;
                unit.die(unit.data.type_offset?)
            }
            _ => None,
        }
    }

    pub fn range_list(self, value: Value<'a>) -> Option<Vec<Range<u64>>> {
        let (encoding, linked) = (self.data.encoding, self.linked());
        let lists = match encoding.version {
            5.. => gimli::RangeLists::new(slice(&[]).into(), self.file.section()),
            _ => gimli::RangeLists::new(linked.file.section(), slice(&[]).into()),
        };
        let offset = match value {
            Raw::RangeListsRef(offset) if self.file.is_split => {
                offset.0.checked_add(linked.data.split_ranges_base + self.slot.package.ranges)?
            }
            Raw::RangeListsRef(offset) => offset.0,
            Raw::DebugRngListsIndex(index) if index.0 < MAX_INDEX => {
                lists.get_offset(encoding, gimli::DebugRngListsBase(self.data.ranges_base), index).ok()?.0
            }
            _ => return None,
        };
        let (addresses, base) = self.address_table();
        let list =
            lists.ranges(gimli::RangeListsOffset(offset), encoding, self.base_address(), &addresses, base);
        list.ok()?.map(|range| range.ok().map(|range| range.begin..range.end)).collect()
    }

    pub fn location_list(self, value: Value<'a>) -> Option<Vec<(Range<u64>, &'a [u8])>> {
        let encoding = self.data.encoding;
        let lists = match encoding.version {
            5.. => gimli::LocationLists::new(slice(&[]).into(), self.file.section()),
            _ => gimli::LocationLists::new(self.file.section(), slice(&[]).into()),
        };
        let offset = match value {
            Raw::LocationListsRef(offset) => {
                gimli::LocationListsOffset(offset.0.checked_add(self.slot.package.locations)?)
            }
            Raw::DebugLocListsIndex(index) if index.0 < MAX_INDEX => {
                lists.get_offset(encoding, gimli::DebugLocListsBase(self.data.locations_base), index).ok()?
            }
            _ => return None,
        };
        let (addresses, base) = self.address_table();
        let list = if self.file.is_split {
            lists.locations_dwo(offset, encoding, self.base_address(), &addresses, base)
        } else {
            lists.locations(offset, encoding, self.base_address(), &addresses, base)
        };
        list.ok()?
            .map(|entry| entry.ok().map(|entry| (entry.range.begin..entry.range.end, entry.data.0.slice())))
            .collect()
    }

    /// The code that the unit describes. Some assemblers give only a line table.
    pub(super) fn code_ranges(self) -> Vec<Range<u64>> {
        let Some(root) = self.root().filter(|_| self.data.type_offset.is_none()) else { return Vec::new() };
        if root.has(gimli::DW_AT_ranges)
            || root.has(gimli::DW_AT_high_pc)
            || root.tag() == gimli::DW_TAG_partial_unit
        {
            return root.ranges();
        }
        self.lines().sequence_ranges().collect()
    }
}

/// No table is this long, and gimli multiplies indices without checking.
const MAX_INDEX: usize = 1 << 40;
