//! A debugging entry, read in place: nothing is parsed until an attribute is asked for.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{AttributeValue as Raw, DwAt, DwTag};

use super::unit::{Unit, Value};
use super::{EntryId, Slice, slice};
use crate::inspect::text;

/// How many references in a row are followed. A damaged file can make them circular.
pub(crate) const MAX_HOPS: usize = 32;

type Cursor<'a> = gimli::EntriesRaw<'a, Slice<'a>>;

#[derive(Clone, Copy)]
pub(crate) struct Die<'a> {
    pub unit: Unit<'a>,
    /// From the start of the unit.
    pub offset: usize,
    attributes_offset: usize,
    abbreviation: &'a gimli::Abbreviation,
}

impl<'a> Unit<'a> {
    #[inline]
    fn cursor(self, offset: usize) -> Cursor<'a> {
        let rest = self.bytes.get(offset..).unwrap_or_default();
        Cursor::new(slice(rest), self.data.encoding, &self.data.abbreviations, gimli::UnitOffset(offset))
    }

    #[inline]
    pub fn die(self, offset: usize) -> Option<Die<'a>> {
        if offset < self.data.root || offset >= self.bytes.len() {
            return None;
        }
        let mut cursor = self.cursor(offset);
        let abbreviation = cursor.read_abbreviation().ok()??;
        Some(Die { unit: self, offset, attributes_offset: cursor.next_offset().0, abbreviation })
    }
}

impl<'a> Die<'a> {
    pub fn id(self) -> EntryId {
        EntryId { unit: self.unit.id(), offset: self.offset }
    }

    /// The offset that other tools print.
    pub fn section_offset(self) -> u64 {
        (self.unit.slot.range.start + self.offset) as u64
    }

    #[inline]
    pub fn tag(self) -> DwTag {
        self.abbreviation.tag()
    }

    pub fn has_children(self) -> bool {
        self.abbreviation.has_children()
    }

    #[inline]
    pub fn has(self, name: DwAt) -> bool {
        self.specifications().iter().any(|specification| specification.name() == name)
    }

    pub fn specifications(self) -> &'a [gimli::AttributeSpecification] {
        self.abbreviation.attributes()
    }

    pub fn attributes(self) -> impl Iterator<Item = gimli::Attribute<Slice<'a>>> {
        let mut cursor = self.unit.cursor(self.attributes_offset);
        self.specifications()
            .iter()
            .map_while(move |&specification| cursor.read_attribute(specification).ok())
    }

    #[inline]
    pub fn attribute(self, name: DwAt) -> Option<Value<'a>> {
        let specifications = self.specifications();
        let index = specifications.iter().position(|specification| specification.name() == name)?;
        let mut cursor = self.unit.cursor(self.attributes_offset);
        cursor.skip_attributes(&specifications[..index]).ok()?;
        Some(cursor.read_attribute(specifications[index]).ok()?.value())
    }

    pub fn number(self, name: DwAt) -> Option<u64> {
        match self.attribute(name)? {
            Raw::FileIndex(index) => Some(index),
            Raw::Sdata(signed) => Some(signed as u64),
            other => other.udata_value(),
        }
    }

    pub fn flag(self, name: DwAt) -> bool {
        matches!(self.attribute(name), Some(Raw::Flag(true)))
    }

    pub fn string(self, name: DwAt) -> Option<&'a [u8]> {
        self.unit.string(self.attribute(name)?)
    }

    pub fn text(self, name: DwAt) -> Option<Cow<'a, str>> {
        self.string(name).map(text::printable)
    }

    pub fn reference(self, name: DwAt) -> Option<Die<'a>> {
        self.unit.reference(self.attribute(name)?)
    }

    /// This entry, then those that it completes: an inlined copy's original, a definition's declaration.
    pub fn origins(self) -> impl Iterator<Item = Die<'a>> {
        let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification, gimli::DW_AT_signature];
        let mut last: Option<Die<'a>> = None;
        let next = move || {
            last = Some(match last {
                None => self,
                Some(die) => links.into_iter().find_map(|link| die.reference(link))?,
            });
            last
        };
        std::iter::from_fn(next).take(MAX_HOPS)
    }

    /// The first of [`Die::origins`] that has the attribute.
    pub fn holder_of(self, name: DwAt) -> Option<Die<'a>> {
        self.origins().find(|die| die.has(name))
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        self.holder_of(gimli::DW_AT_name)?.text(gimli::DW_AT_name)
    }

    pub fn linkage_name(self) -> Option<&'a [u8]> {
        let spellings = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name];
        self.origins().find_map(|die| spellings.into_iter().find_map(|name| die.string(name)))
    }

    /// The type of a variable, member or function, or what a pointer or alias refers to.
    pub fn type_of(self) -> Option<Die<'a>> {
        let found = self.holder_of(gimli::DW_AT_type)?.reference(gimli::DW_AT_type)?;
        Some(found.reference(gimli::DW_AT_signature).unwrap_or(found))
    }

    /// The code that the entry describes, without what the linker discarded.
    pub fn ranges(self) -> Vec<Range<u64>> {
        let mut ranges = self.recorded_ranges().unwrap_or_default();
        ranges.retain(|range| !range.is_empty() && self.unit.debug.is_live_code(range.start));
        ranges
    }

    /// `None` if they cannot be read.
    pub fn recorded_ranges(self) -> Option<Vec<Range<u64>>> {
        if let Some(list) = self.attribute(gimli::DW_AT_ranges) {
            return self.unit.range_list(list);
        }
        let Some(high) = self.attribute(gimli::DW_AT_high_pc) else { return Some(Vec::new()) };
        let start = self.unit.address(self.attribute(gimli::DW_AT_low_pc)?)?;
        let end = self.unit.address(high).or_else(|| Some(start.saturating_add(high.udata_value()?)))?;
        Some(std::iter::once(start..end).collect())
    }

    /// This entry and everything under it, parents before children.
    pub fn walk(self) -> Walk<'a> {
        Walk::starting_at(self.unit, self.offset)
    }

    pub fn children(self) -> impl Iterator<Item = Die<'a>> {
        let mut walk = self.walk();
        walk.next();
        std::iter::from_fn(move || {
            let child = walk.next()?;
            walk.skip_children(child);
            Some(child)
        })
    }

    pub fn parent(self) -> Option<Die<'a>> {
        let nesting = self.unit.slot.caches.nesting.get_or_init(|| Nesting::of(self.unit));
        let mut index = nesting.0.partition_point(|scope| scope.range.start < self.offset).checked_sub(1)?;
        while nesting.0[index].range.end <= self.offset {
            index = nesting.0[index].parent?;
        }
        self.unit.die(nesting.0[index].range.start)
    }

    /// The name with its namespaces and classes, as in `std::vector<int>::size`.
    pub fn qualified_name(self) -> Option<String> {
        let mut named = self.holder_of(gimli::DW_AT_name)?;
        let mut name = named.text(gimli::DW_AT_name)?.into_owned();
        let separator = if named.unit.is_tart() { "." } else { "::" };
        for _ in 0..MAX_HOPS {
            let declared = named.origins().last().unwrap_or(named);
            if declared.unit.is_c() || declared.unit.language() == Some(gimli::DW_LANG_Go) {
                break;
            }
            let Some(scope) = declared.parent().filter(|parent| is_named_scope(parent.tag())) else { break };
            let is_namespace = scope.tag() == gimli::DW_TAG_namespace;
            let unnamed = if is_namespace { "(anonymous namespace)" } else { "{...}" };
            name = [&scope.name().unwrap_or(unnamed.into()), separator, &name].concat();
            named = scope;
        }
        Some(name)
    }
}

impl Unit<'_> {
    pub fn is_tart(self) -> bool {
        let producer = self.root().and_then(|root| root.string(gimli::DW_AT_producer));
        producer.is_some_and(|producer| producer.starts_with(b"tartc"))
    }
}

pub(crate) fn is_aggregate(tag: DwTag) -> bool {
    matches!(tag, gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type)
}

pub(crate) fn is_named_scope(tag: DwTag) -> bool {
    is_aggregate(tag)
        || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_module | gimli::DW_TAG_enumeration_type)
}

/// Visits a subtree without recursion. It stops at damage, and notes it.
pub(crate) struct Walk<'a> {
    unit: Unit<'a>,
    cursor: Cursor<'a>,
    /// The depth of the next entry.
    pending_depth: usize,
    depth: usize,
    is_finished: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn starting_at(unit: Unit<'a>, offset: usize) -> Walk<'a> {
        Walk { unit, cursor: unit.cursor(offset), pending_depth: 0, depth: 0, is_finished: false }
    }

    /// The depth of the last entry returned; the first is at 0.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Passes over the children of `die`, which must be the last entry returned.
    #[inline]
    pub fn skip_children(&mut self, die: Die<'a>) {
        if !die.has_children() {
            return;
        }
        if let Some(Raw::UnitRef(sibling)) = die.attribute(gimli::DW_AT_sibling)
            && (self.cursor.next_offset().0..self.unit.bytes.len()).contains(&sibling.0)
        {
            self.cursor = self.unit.cursor(sibling.0);
            self.pending_depth = self.depth;
            self.is_finished = self.depth == 0;
            return;
        }
        while self.pending_depth > self.depth && !self.is_finished {
            self.step();
        }
    }

    /// Reads an entry, or the end of a list of children.
    #[inline]
    fn step(&mut self) -> Option<Die<'a>> {
        let offset = self.cursor.next_offset().0;
        let read = self.cursor.read_abbreviation().and_then(|abbreviation| {
            let Some(abbreviation) = abbreviation else { return Ok(None) };
            let attributes_offset = self.cursor.next_offset().0;
            self.cursor.skip_attributes(abbreviation.attributes())?;
            Ok(Some(Die { unit: self.unit, offset, attributes_offset, abbreviation }))
        });
        self.pending_depth = match read {
            Ok(Some(die)) => self.pending_depth + usize::from(die.has_children()),
            Ok(None) => self.pending_depth.saturating_sub(1),
            Err(error) => self.give_up(offset, error),
        };
        // Producers may leave out the last ends of lists.
        self.is_finished = self.pending_depth == 0 || self.cursor.is_empty();
        read.ok()?
    }

    #[cold]
    fn give_up(&self, offset: usize, error: gimli::Error) -> usize {
        let offset = self.unit.slot.range.start + offset;
        self.unit.file.note(format_args!("the DWARF entry at {offset:#x} and the rest of its unit: {error}"));
        0
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Die<'a>;

    #[inline]
    fn next(&mut self) -> Option<Die<'a>> {
        while !self.is_finished {
            self.depth = self.pending_depth;
            if let Some(die) = self.step() {
                return Some(die);
            }
        }
        None
    }
}

/// The entries of a unit that have children, in order, which is enough to find any entry's parent.
pub(super) struct Nesting(Vec<Scope>);

struct Scope {
    range: Range<usize>,
    parent: Option<usize>,
}

impl Nesting {
    fn of(unit: Unit<'_>) -> Nesting {
        let (mut scopes, mut open) = (Vec::<Scope>::new(), Vec::<usize>::new());
        let mut walk = unit.walk();
        while let Some(die) = walk.next() {
            for closed in open.drain(walk.depth().min(open.len())..) {
                scopes[closed].range.end = die.offset;
            }
            if die.has_children() {
                scopes.push(Scope { range: die.offset..usize::MAX, parent: open.last().copied() });
                open.push(scopes.len() - 1);
            }
        }
        Nesting(scopes)
    }
}
