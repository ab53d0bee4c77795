//! Names the declarations that an edit touched.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tatin_formats::source::line_hashes;

use super::{LineMap, Mention, Sources};
use crate::inspect::range_map::RangeMap;
use crate::inspect::{Binary, text};

/// A file's declarations by the lines that they had when it was recorded.
pub(super) struct Declarations(RangeMap<String>);

/// The innermost declarations in which `text` differs from the `stale` records, in the order of the file.
pub(super) fn changed(
    sources: &Sources,
    binary: &Binary,
    file: &Arc<str>,
    stale: &[Mention],
    text: &[u8],
) -> Vec<String> {
    let mut versions = FxHashSet::default();
    let mut names = Vec::new();
    // A header is recorded by every module that includes it.
    for &mention in stale.iter().filter(|mention| versions.insert(mention.record(binary).hash)) {
        let declarations = Declarations::of(sources, binary, file, mention);
        let map = declarations.map_lines(binary, mention, text).unwrap_or_default();
        names.extend(map.edits.iter().flat_map(|edit| declarations.innermost(&edit.old)).map(str::to_owned));
    }
    let mut seen = FxHashSet::default();
    names.retain(|name| seen.insert(name.clone()));
    names
}

impl Declarations {
    /// From the module's index, or for a module with no tree from DWARF, which knows only of functions.
    pub(super) fn of(sources: &Sources, binary: &Binary, file: &Arc<str>, mention: Mention) -> Self {
        let entry = |lines: RangeInclusive<u32>, name: &str| {
            (
                u64::from(*lines.start())..u64::from(*lines.end()) + 1,
                text::printable(name.as_bytes()).into_owned(),
            )
        };
        let module = &binary.modules()[mention.module];
        if let Some(tree) = &module.tree {
            let spans = module.info.declarations.iter().map(|it| (tree.node(it.node).span(), &it.name));
            let own = spans.filter(|(span, _)| span.file == mention.file && span.line != 0);
            return Self(own.map(|(span, name)| entry(span.line..=span.end_line, name)).collect());
        }
        let mut seen = FxHashSet::default();
        let code = sources.code_of(binary, file);
        let functions = code.iter().filter_map(|span| binary.function_at(span.range.start));
        let described = functions.filter(|function| seen.insert(function.address)).filter_map(|function| {
            let details = binary.function_details(function)?;
            let declared =
                details.declared.filter(|it| sources.name_of(&it.file) == sources.name_of(file))?;
            Some(entry(declared.line..=details.last_line?, &function.name()))
        });
        Self(described.collect())
    }

    /// `None` if the record has no line hashes, as those of system headers have not.
    pub(super) fn map_lines(&self, binary: &Binary, mention: Mention, text: &[u8]) -> Option<LineMap> {
        let recorded = &mention.record(binary).lines;
        (!recorded.is_empty())
            .then(|| LineMap::new(recorded, &line_hashes(text), |lines| self.touched(lines).count()))
    }

    /// Those that have any of the `lines`, or for an insertion the lines on both sides of it.
    fn touched(&self, lines: &Range<u32>) -> impl Iterator<Item = &(Range<u64>, String)> {
        let (start, end) = (u64::from(lines.start), u64::from(lines.end));
        self.0.overlapping(start..end.max(start + 1)).filter(move |(own, _)| start < end || own.start < start)
    }

    fn innermost(&self, lines: &Range<u32>) -> Vec<&str> {
        let length = |(own, _): &&(Range<u64>, String)| own.end - own.start;
        let each_line =
            lines.clone().map(|line| line..line + 1).chain(lines.is_empty().then(|| lines.clone()));
        let smallest = each_line.flat_map(|line| {
            let least = self.touched(&line).map(|entry| length(&entry)).min();
            self.touched(&line).filter(|entry| Some(length(entry)) == least).collect::<Vec<_>>()
        });
        smallest.map(|(_, name)| name.as_str()).collect()
    }
}
