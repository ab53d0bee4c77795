//! DWARF 2 to 5. `file`, `unit` and `die` read entries wherever they were packaged; the other modules
//! turn entries into answers.

pub(crate) mod die;
mod entries;
mod file;
mod globals;
mod layout;
pub(crate) mod lines;
pub(crate) mod location;
mod scopes;
mod search;
mod type_name;
mod types;
pub(crate) mod unit;
mod value;
mod variables;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use entries::{Attribute, Entry, UnitSummary};
pub use globals::GlobalDetails;
pub use layout::{Bits, Hole, Member, TypeKind, TypeLayout, Variant};
pub use lines::{LineSpan, Position, SourceFile};
pub use location::Location;
pub use scopes::{Frame, FunctionDetails, InlinedCall};
pub use types::TypeSummary;
pub use variables::{LocationRange, Variable};

use super::elf::{Access, Elf, debug_link};
use super::error::DamageLog;
use super::range_map::RangeMap;
use super::{Binary, Section};
use die::Die;
use file::DebugFile;
use unit::Unit;

pub(crate) type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

pub(crate) fn slice(bytes: &[u8]) -> Slice<'_> {
    Slice::new(bytes, gimli::LittleEndian)
}

/// Names a debugging entry for as long as its binary is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryId {
    unit: UnitId,
    /// From the start of the unit.
    offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct UnitId {
    file: FileId,
    index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum FileId {
    /// The binary, its debug file, or a member of an archive.
    Own(u32),
    /// The `.dwo` that a skeleton unit of an own file names.
    Split { file: u32, skeleton: u32 },
    /// The `.dwp`.
    Package,
    /// dwz's shared file.
    Shared,
}

pub(crate) struct DebugInfo {
    own: Vec<DebugFile>,
    package: OnceLock<Option<DebugFile>>,
    shared: OnceLock<Option<DebugFile>>,
    path: PathBuf,
    access: Access,
    damage: DamageLog,
    code: RangeMap<()>,
    listed_ranges: OnceLock<RangeMap<UnitId>>,
    unlisted_ranges: OnceLock<RangeMap<UnitId>>,
    variables_by_address: OnceLock<FxHashMap<u64, EntryId>>,
    common_language: OnceLock<Option<gimli::DwLang>>,
    all_definitions: OnceLock<FxHashMap<String, EntryId>>,
    definitions: Mutex<FxHashMap<String, Option<EntryId>>>,
}

impl Binary {
    pub(crate) fn debug(&self) -> &DebugInfo {
        self.debug_info.get_or_init(|| {
            let files = self.debug_file().map_or(&self.objects[..], std::slice::from_ref).iter().enumerate();
            let code = self.sections().filter(|section| section.is_code()).map(Section::range);
            DebugInfo {
                own: files
                    .map(|(index, elf)| DebugFile::new(FileId::Own(index as u32), elf.clone()))
                    .collect(),
                package: OnceLock::new(),
                shared: OnceLock::new(),
                path: self.path().to_owned(),
                access: self.access,
                damage: self.damage.clone(),
                code: code.map(|range| (range, ())).collect(),
                listed_ranges: OnceLock::new(),
                unlisted_ranges: OnceLock::new(),
                variables_by_address: OnceLock::new(),
                common_language: OnceLock::new(),
                all_definitions: OnceLock::new(),
                definitions: Mutex::default(),
            }
        })
    }

    pub fn has_dwarf(&self) -> bool {
        self.debug().own.iter().any(DebugFile::has_entries)
    }

    /// Why there is no DWARF and what would bring it, if there is none.
    pub fn why_no_dwarf(&self) -> Option<String> {
        if self.has_dwarf() {
            return None;
        }
        Some(match self.objects.first().and_then(|object| debug_link::debug_link_name(object)) {
            Some(name) => format!("its debug information is in {name}, which was not found"),
            None => "it has no debug information: it was built without -g, or stripped".to_owned(),
        })
    }
}

impl DebugInfo {
    fn file(&self, id: FileId) -> Option<&DebugFile> {
        let open = |elf: Elf| DebugFile::new(id, elf.into());
        match id {
            FileId::Own(index) => self.own.get(index as usize),
            FileId::Split { file, skeleton } => {
                self.unit(UnitId { file: FileId::Own(file), index: skeleton })?.split_file()
            }
            FileId::Package => {
                let find =
                    || Elf::open(&self.path.with_added_extension("dwp"), self.access, &self.damage).ok();
                self.package.get_or_init(|| find().map(open)).as_ref()
            }
            FileId::Shared => {
                let find = || {
                    // `strip` leaves the link behind.
                    let own = self.own.first().filter(|own| own.has_entries())?;
                    debug_link::find_shared_file(&own.elf, self.access)
                };
                self.shared.get_or_init(|| find().map(open)).as_ref()
            }
        }
    }

    fn unit(&self, id: UnitId) -> Option<Unit<'_>> {
        Unit::load(self, self.file(id.file)?, id.index as usize)
    }

    pub fn die(&self, id: EntryId) -> Option<Die<'_>> {
        self.unit(id.unit)?.die(id.offset)
    }

    /// The definitions found so far for types that a unit only declares.
    fn definitions(&self) -> MutexGuard<'_, FxHashMap<String, Option<EntryId>>> {
        self.definitions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn common_language(&self) -> Option<gimli::DwLang> {
        *self.common_language.get_or_init(|| {
            let languages = self.own_unit_ids().into_iter().filter_map(|id| self.unit(id)?.own_language());
            let mut languages = languages.filter(|&language| language != gimli::DW_LANG_Mips_Assembler);
            languages.next().filter(|&first| languages.all(|other| other == first))
        })
    }

    pub fn has_shared_file(&self) -> bool {
        self.file(FileId::Shared).is_some()
    }

    /// Decompresses side by side the sections that a pass over every unit will need.
    pub fn load_sections(&self) {
        use gimli::SectionId as Id;
        let needed = [
            Id::DebugInfo,
            Id::DebugStr,
            Id::DebugLine,
            Id::DebugLoc,
            Id::DebugLocLists,
            Id::DebugRanges,
            Id::DebugRngLists,
            Id::DebugAbbrev,
        ];
        if let [only] = &self.own[..] {
            needed.into_par_iter().with_max_len(1).for_each(|section| _ = only.bytes(section));
        }
    }

    fn own_unit_ids(&self) -> Vec<UnitId> {
        self.own.iter().flat_map(DebugFile::unit_ids).collect()
    }

    /// The units of the binary itself, skeletons as they are.
    pub fn own_units(&self) -> impl ParallelIterator<Item = Unit<'_>> {
        self.own_unit_ids().into_par_iter().filter_map(|id| self.unit(id))
    }

    /// Every unit that holds entries, in whichever file.
    fn unit_ids(&self) -> Vec<UnitId> {
        let mut files: Vec<&DebugFile> = self.own.iter().collect();
        // Only a unit with an address table can be a skeleton, which spares most files a look at each unit.
        if self.own.iter().any(|file| file.elf.has_section(".debug_addr")) {
            let ids = self.own_unit_ids().into_par_iter().filter(|&id| self.may_be_skeleton(id));
            files.par_extend(ids.filter_map(|id| Some(self.unit(id)?.split()?.file)));
        }
        files.extend(self.file(FileId::Shared));
        let mut seen = FxHashSet::default();
        files.into_iter().filter(|file| seen.insert(file.id)).flat_map(DebugFile::unit_ids).collect()
    }

    fn may_be_skeleton(&self, id: UnitId) -> bool {
        let header = self.file(id.file).and_then(|file| file.header(id.index as usize));
        header.is_some_and(|header| {
            header.version() < 5 || matches!(header.type_(), gimli::UnitType::Skeleton(_))
        })
    }

    pub fn units(&self) -> impl ParallelIterator<Item = Unit<'_>> {
        self.unit_ids().into_par_iter().filter_map(|id| self.unit(id))
    }

    /// Linkers leave the entries of discarded functions behind, pointing at 0, 1 or -1.
    pub fn is_live_code(&self, address: u64) -> bool {
        self.code.at(address).next().is_some()
    }

    /// The own units with code in `range`. `.debug_aranges` answers without reading any unit, but not
    /// every compiler writes it.
    pub fn units_covering(&self, range: Range<u64>) -> Vec<Unit<'_>> {
        let search =
            |map: &RangeMap<UnitId>| map.overlapping(range.clone()).map(|entry| entry.1).collect::<Vec<_>>();
        let mut ids = search(self.listed_ranges());
        if ids.is_empty() {
            ids = search(self.unlisted_ranges());
        }
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.unit(id)).collect()
    }

    fn listed_ranges(&self) -> &RangeMap<UnitId> {
        self.listed_ranges.get_or_init(|| {
            let ranges = self.own.iter().flat_map(DebugFile::listed_ranges);
            ranges.filter(|(range, _)| self.is_live_code(range.start)).collect()
        })
    }

    fn unlisted_ranges(&self) -> &RangeMap<UnitId> {
        once_in_parallel(&self.unlisted_ranges, || {
            let listed: FxHashSet<UnitId> =
                self.listed_ranges().entries().iter().map(|entry| entry.1).collect();
            let unlisted = self.own_unit_ids().into_par_iter().filter(|id| !listed.contains(id));
            let ranges = unlisted
                .filter_map(|id| self.unit(id))
                .flat_map_iter(|unit| unit.code_ranges().into_iter().map(move |range| (range, unit.id())));
            ranges.collect::<Vec<_>>().into_iter().collect()
        })
    }
}

/// `get_or_init` for a value that is computed with rayon. A worker that waits for its subtasks runs other
/// tasks meanwhile; if one of them wanted the same cell, holding the cell would deadlock.
pub(crate) fn once_in_parallel<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}
