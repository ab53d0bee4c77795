//! Finds entries by name with no index. A byte search for the name, or for the offset of its string,
//! rules out most units and tells where to stop in the others.

use gimli::SectionId;
use memchr::memmem::{self, Finder};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::die::{Die, is_named_scope};
use super::file::DebugFile;
use super::{DebugInfo, FileId, UnitId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Everywhere,
    /// Only at the top level and in namespaces and classes, which is much faster.
    OutsideFunctions,
}

/// The ways in which one file's units can spell a name.
struct Spellings {
    /// The name itself, and each offset of a string that equals it.
    patterns: Vec<Finder<'static>>,
    /// Whether some unit refers to it by index, which leaves no trace to search for.
    is_indexed: bool,
}

/// Past this many copies of a string, searching for each costs more than reading the entries.
const MAX_PATTERNS: usize = 8;

impl Spellings {
    fn of(debug: &DebugInfo, file: &DebugFile, name: &[u8]) -> Spellings {
        let inline = [name, b"\0"].concat();
        let own = [SectionId::DebugStr, SectionId::DebugLineStr].map(|section| file.bytes(section));
        let shared = debug.file(FileId::Shared).map(|shared| shared.bytes(SectionId::DebugStr));
        // A linker may store a string as the tail of a longer one, so every occurrence counts.
        let offsets = own.into_iter().chain(shared).flat_map(|strings| memmem::find_iter(strings, &inline));
        let offsets: Vec<[u8; 4]> = offsets.map(|offset| (offset as u32).to_le_bytes()).collect();
        let indexed = file.bytes(SectionId::DebugStrOffsets).as_chunks::<4>().0;
        let is_indexed = offsets.len() > MAX_PATTERNS || indexed.iter().any(|entry| offsets.contains(entry));
        let patterns = offsets.iter().map(|offset| &offset[..]).chain([&inline[..]]);
        Spellings {
            patterns: patterns
                .take(MAX_PATTERNS + 1)
                .map(|pattern| Finder::new(pattern).into_owned())
                .collect(),
            is_indexed,
        }
    }

    /// The offset past which no entry of the unit has the name.
    fn last_mention(&self, unit: &[u8]) -> Option<usize> {
        if self.is_indexed {
            return Some(unit.len());
        }
        self.patterns.iter().filter_map(|pattern| pattern.find_iter(unit).last()).max()
    }
}

impl DebugInfo {
    /// The entries that `wanted` accepts whose name or symbol is `query`, or whose qualified name ends with it.
    pub(super) fn find_named<'a>(
        &'a self,
        query: &str,
        reach: Reach,
        wanted: impl Fn(Die<'a>) -> bool + Sync,
    ) -> Vec<Die<'a>> {
        let mut found: Vec<Die<'a>> = self.entries_called(query, reach).filter(|die| wanted(*die)).collect();
        let own_name = last_component(query);
        if found.is_empty() && own_name != query {
            let has_tail = |die: &Die<'a>| {
                let name = die.qualified_name().unwrap_or_default();
                name.strip_suffix(query).is_some_and(|head| head.is_empty() || head.ends_with([':', '.']))
            };
            found =
                self.entries_called(own_name, reach).filter(|die| wanted(*die)).filter(has_tail).collect();
        }
        found
    }

    pub(super) fn find_first<'a>(
        &'a self,
        name: &str,
        wanted: impl Fn(Die<'a>) -> bool + Sync,
    ) -> Option<Die<'a>> {
        self.entries_called(name, Reach::OutsideFunctions).find_first(|die| wanted(*die))
    }

    fn entries_called<'a>(&'a self, name: &str, reach: Reach) -> impl ParallelIterator<Item = Die<'a>> {
        let (ids, name) = (self.unit_ids(), name.as_bytes());
        let files: Vec<FileId> = ids.chunk_by(|a, b| a.file == b.file).map(|units| units[0].file).collect();
        let spell = |id: FileId| Some((id, Spellings::of(self, self.file(id)?, name)));
        let spellings: FxHashMap<FileId, Spellings> = files.into_par_iter().filter_map(spell).collect();
        let search = move |id: UnitId| {
            let file = self.file(id.file)?;
            let last =
                spellings.get(&id.file)?.last_mention(file.unit_bytes(&file.slots()[id.index as usize]))?;
            let (unit, mut found) = (self.unit(id)?, Vec::new());
            let mut walk = unit.walk();
            while let Some(die) = walk.next().filter(|die| die.offset <= last) {
                let spellings =
                    [gimli::DW_AT_name, gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name];
                if spellings.into_iter().any(|attribute| die.string(attribute) == Some(name)) {
                    found.push(die);
                }
                let may_hold_types = is_named_scope(die.tag()) && !unit.is_c();
                if reach == Reach::OutsideFunctions && walk.depth() > 0 && !may_hold_types {
                    walk.skip_children(die);
                }
            }
            Some(found)
        };
        ids.into_par_iter().filter_map(search).flatten_iter()
    }
}

/// `size` in `std::vector<std::string>::size`, and `Point` in `geo.Point`.
pub(super) fn last_component(name: &str) -> &str {
    let mut depth = 0;
    let separator = name.bytes().rposition(|byte| {
        depth +=
            i32::from(matches!(byte, b'>' | b']' | b')')) - i32::from(matches!(byte, b'<' | b'[' | b'('));
        depth == 0 && matches!(byte, b':' | b'.')
    });
    separator.map_or(name, |at| &name[at + 1..])
}
