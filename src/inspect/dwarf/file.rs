//! The DWARF sections of one ELF file, and where its units start.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{IndexSectionId, SectionId, UnitType};
use rustc_hash::FxHashMap;

use super::lines::LineCache;
use super::unit::{UnitCaches, UnitData};
use super::{FileId, Slice, UnitId, slice};
use crate::inspect::elf::{Bytes, Elf};

pub(crate) type Header<'a> = gimli::UnitHeader<Slice<'a>>;

/// A line program's offset, and whether its unit gives a folder.
type LineKey = (Option<usize>, bool);

/// More than `SectionId` has variants.
const SECTION_KINDS: usize = 32;

pub(crate) struct DebugFile {
    pub(super) id: FileId,
    pub elf: Arc<Elf>,
    /// A `.dwo` or `.dwp`, whose sections have other names and no relocations.
    pub is_split: bool,
    sections: [OnceLock<Bytes>; SECTION_KINDS],
    slots: OnceLock<Vec<UnitSlot>>,
    by_signature: OnceLock<FxHashMap<u64, usize>>,
    /// Units may share a table; all of dwz's do.
    abbreviations: Mutex<FxHashMap<usize, Arc<gimli::Abbreviations>>>,
    /// Type units and partial units share the line table of a compilation unit.
    pub(super) line_programs: Mutex<FxHashMap<LineKey, Arc<LineCache>>>,
}

pub(crate) struct UnitSlot {
    /// `.debug_info`, or DWARF 4's `.debug_types`.
    pub section: SectionId,
    pub range: Range<usize>,
    pub(super) package: Contribution,
    pub(super) data: OnceLock<Option<UnitData>>,
    pub(super) caches: UnitCaches,
}

/// Where a unit's share of each section starts in a `.dwp`. Zero elsewhere.
#[derive(Clone, Copy, Default)]
pub(super) struct Contribution {
    pub id: Option<u64>,
    pub abbreviations: usize,
    pub lines: usize,
    pub locations: usize,
    pub ranges: usize,
    pub string_offsets: usize,
}

impl DebugFile {
    pub(super) fn new(id: FileId, elf: Arc<Elf>) -> DebugFile {
        let is_companion = matches!(id, FileId::Split { .. } | FileId::Package);
        DebugFile {
            id,
            is_split: is_companion || (!elf.has_section(".debug_info") && elf.has_section(".debug_info.dwo")),
            elf,
            sections: Default::default(),
            slots: OnceLock::new(),
            by_signature: OnceLock::new(),
            abbreviations: Mutex::default(),
            line_programs: Mutex::default(),
        }
    }

    pub fn has_entries(&self) -> bool {
        self.is_split || self.elf.has_section(".debug_info")
    }

    #[inline]
    pub fn bytes(&self, id: SectionId) -> &[u8] {
        self.sections[id as usize].get_or_init(|| {
            let name = if self.is_split { id.dwo_name() } else { Some(id.name()) };
            name.map(|name| self.elf.joined(name)).unwrap_or_default()
        })
    }

    pub fn section<'a, S: gimli::Section<Slice<'a>>>(&'a self) -> S {
        S::from(slice(self.bytes(S::id())))
    }

    pub fn note(&self, message: std::fmt::Arguments<'_>) {
        self.elf.damage.note(format!("{}: {message}", self.elf.label()));
    }

    pub fn slots(&self) -> &[UnitSlot] {
        self.slots.get_or_init(|| {
            let mut slots = Vec::new();
            let contributions = self.contributions();
            for section in [SectionId::DebugInfo, SectionId::DebugTypes] {
                let mut start = 0;
                while start < self.bytes(section).len() {
                    let Some(end) = unit_end(self.bytes(section), start) else {
                        self.note(format_args!(
                            "the unit at {start:#x} runs past the end of {}",
                            section.name()
                        ));
                        break;
                    };
                    let package = contributions.get(&(section, start)).copied().unwrap_or_default();
                    let (data, caches) = Default::default();
                    slots.push(UnitSlot { section, range: start..end, package, data, caches });
                    start = end;
                }
            }
            slots
        })
    }

    pub(super) fn unit_ids(&self) -> impl Iterator<Item = UnitId> {
        (0..self.slots().len() as u32).map(|index| UnitId { file: self.id, index })
    }

    pub fn unit_bytes(&self, slot: &UnitSlot) -> &[u8] {
        &self.bytes(slot.section)[slot.range.clone()]
    }

    /// The header of a unit. Its offset is not meaningful.
    pub fn header(&self, index: usize) -> Option<Header<'_>> {
        let slot = self.slots().get(index)?;
        let bytes = slice(self.unit_bytes(slot));
        let header = match slot.section {
            SectionId::DebugTypes => gimli::DebugTypes::from(bytes).units().next(),
            _ => gimli::DebugInfo::from(bytes).units().next(),
        };
        let start = slot.range.start;
        header.inspect_err(|error| self.note(format_args!("the unit at {start:#x}: {error}"))).ok()?
    }

    /// The index of the unit that includes an offset in `.debug_info`.
    pub fn unit_containing(&self, offset: usize) -> Option<usize> {
        let slots = self.slots();
        let index =
            slots.partition_point(|slot| slot.section == SectionId::DebugInfo && slot.range.end <= offset);
        (slots.get(index)?.section == SectionId::DebugInfo).then_some(index)
    }

    /// The index of the type unit with this signature, or of the split unit with this id.
    pub(super) fn unit_with_signature(&self, signature: u64) -> Option<usize> {
        let signature_of = |index: usize| match self.header(index)?.type_() {
            UnitType::Type { type_signature, .. } | UnitType::SplitType { type_signature, .. } => {
                Some(type_signature.0)
            }
            UnitType::SplitCompilation(id) => Some(id.0),
            _ => self.slots()[index].package.id,
        };
        let build =
            || (0..self.slots().len()).filter_map(|index| Some((signature_of(index)?, index))).collect();
        self.by_signature.get_or_init(build).get(&signature).copied()
    }

    pub(super) fn abbreviations(&self, offset: usize) -> gimli::Result<Arc<gimli::Abbreviations>> {
        let cache = || self.abbreviations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().get(&offset) {
            return Ok(known.clone());
        }
        let section: gimli::DebugAbbrev<_> = self.section();
        let parsed = Arc::new(section.abbreviations(gimli::DebugAbbrevOffset(offset))?);
        cache().insert(offset, parsed.clone());
        Ok(parsed)
    }

    /// What `.debug_aranges` says.
    pub(super) fn listed_ranges(&self) -> Vec<(Range<u64>, UnitId)> {
        let mut ranges = Vec::new();
        let mut headers = self.section::<gimli::DebugAranges<_>>().headers();
        while let Ok(Some(header)) = headers.next() {
            let Some(index) = self.unit_containing(header.debug_info_offset().0) else { continue };
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                ranges.push((
                    entry.range().begin..entry.range().end,
                    UnitId { file: self.id, index: index as u32 },
                ));
            }
        }
        ranges
    }

    fn contributions(&self) -> FxHashMap<(SectionId, usize), Contribution> {
        let mut by_unit = FxHashMap::default();
        for id in [SectionId::DebugCuIndex, SectionId::DebugTuIndex] {
            let bytes = self.bytes(id);
            let Ok(index) = gimli::DebugCuIndex::from(slice(bytes)).index() else { continue };
            // gimli looks ids up but does not list them. They follow the index's 16-byte header.
            let ids = bytes
                .get(16..)
                .unwrap_or_default()
                .as_chunks::<8>()
                .0
                .iter()
                .take(index.slot_count() as usize);
            for id in ids.map(|id| u64::from_le_bytes(*id)).filter(|&id| id != 0) {
                let mut contribution = Contribution { id: Some(id), ..Contribution::default() };
                let mut unit = None;
                for part in index.find(id).and_then(|row| index.sections(row).ok()).into_iter().flatten() {
                    let offset = part.offset as usize;
                    match part.section {
                        IndexSectionId::DebugInfo | IndexSectionId::DebugTypes if part.size > 0 => {
                            unit = Some((part.section.section_id(), offset));
                        }
                        IndexSectionId::DebugAbbrev => contribution.abbreviations = offset,
                        IndexSectionId::DebugLine => contribution.lines = offset,
                        IndexSectionId::DebugLoc | IndexSectionId::DebugLocLists => {
                            contribution.locations = offset
                        }
                        IndexSectionId::DebugRngLists => contribution.ranges = offset,
                        IndexSectionId::DebugStrOffsets => contribution.string_offsets = offset,
                        _ => {}
                    }
                }
                by_unit.extend(unit.map(|unit| (unit, contribution)));
            }
        }
        by_unit
    }
}

fn unit_end(section: &[u8], start: usize) -> Option<usize> {
    let mut rest = slice(section.get(start..)?);
    let (length, _) = gimli::Reader::read_initial_length(&mut rest).ok()?;
    (length > 0 && length <= rest.len()).then(|| section.len() - rest.len() + length)
}
