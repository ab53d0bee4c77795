//! Checks the entries of one unit: references, strings, ranges, locations and members.

use std::ops::Range;

use gimli::{AttributeValue as Raw, DwAt};

use super::boundaries::Boundaries;
use crate::inspect::dwarf::die::{Die, is_aggregate};
use crate::inspect::dwarf::unit::{Unit, Value};
use crate::inspect::verify::{Check, Finding, Severity};

struct Checker<'a> {
    unit: Unit<'a>,
    boundaries: &'a Boundaries<'a>,
    file_count: usize,
    findings: Vec<Finding>,
    /// The entries around the current one, outermost first.
    open: Vec<Open<'a>>,
    /// References within the unit, checked once every entry has been seen: from, by which attribute, to.
    references: Vec<(usize, DwAt, usize)>,
}

struct Open<'a> {
    die: Die<'a>,
    /// Sorted and merged. Empty if it has no code.
    ranges: Vec<Range<u64>>,
}

pub(super) fn check<'a>(unit: Unit<'a>, boundaries: &'a Boundaries<'a>) -> Vec<Finding> {
    let mut checker = Checker {
        unit,
        boundaries,
        file_count: unit.files().len(),
        findings: Vec::new(),
        open: Vec::new(),
        references: Vec::new(),
    };
    let mut tags = vec![0u8; unit.bytes.len()];
    let mut walk = unit.walk();
    while let Some(die) = walk.next() {
        tags[die.offset] = if is_type(die.tag()) { TYPE } else { OTHER };
        checker.open.truncate(walk.depth());
        checker.check_entry(die);
    }
    for (from, name, to) in std::mem::take(&mut checker.references) {
        let found = tags.get(to).copied().unwrap_or(0);
        if let Some(die) =
            unit.die(from).filter(|_| found == 0 || (found != TYPE && name == gimli::DW_AT_type))
        {
            checker.broken_reference(die, name, unit.slot.range.start.wrapping_add(to), found != 0);
        }
    }
    checker.findings
}

const OTHER: u8 = 1;
const TYPE: u8 = 2;

fn is_type(tag: gimli::DwTag) -> bool {
    let is_surely_not = matches!(
        tag,
        gimli::DW_TAG_compile_unit
            | gimli::DW_TAG_subprogram
            | gimli::DW_TAG_inlined_subroutine
            | gimli::DW_TAG_lexical_block
            | gimli::DW_TAG_variable
            | gimli::DW_TAG_formal_parameter
            | gimli::DW_TAG_member
            | gimli::DW_TAG_enumerator
            | gimli::DW_TAG_namespace
    );
    !is_surely_not
}

impl<'a> Checker<'a> {
    fn report(&mut self, severity: Severity, die: Die<'a>, address: Option<u64>, fault: String) {
        let name = die.name().map_or_else(String::new, |name| format!(" `{name}`"));
        let message = format!("{}{name} at offset {:#x}: {fault}", die.tag(), die.section_offset());
        let function = self
            .open
            .iter()
            .rev()
            .map(|open| open.die)
            .chain([die])
            .find(|outer| outer.tag() == gimli::DW_TAG_subprogram);
        let address = address
            .or_else(|| self.open.iter().skip(1).rev().find_map(|open| Some(open.ranges.first()?.start)));
        let function = function.and_then(Die::function_name);
        self.findings.push(Finding {
            entry: Some(die.id()),
            function,
            ..Check::Dwarf.finding(severity, address, message)
        });
    }

    fn broken_reference(&mut self, die: Die<'a>, name: DwAt, target: usize, is_entry: bool) {
        let fault = if is_entry { "which is not a type" } else { "where no entry starts" };
        // The scopes that were open at the entry are gone by now.
        self.open.clear();
        self.open.extend(
            std::iter::successors(die.parent(), |outer| outer.parent())
                .take(64)
                .map(|die| Open { die, ranges: die.ranges() }),
        );
        self.open.reverse();
        self.report(
            Severity::Error,
            die,
            None,
            format!("its {name} refers to offset {target:#x}, {fault}; a debugger will misread it"),
        );
    }

    fn check_entry(&mut self, die: Die<'a>) {
        let mut has_code = false;
        for attribute in die.attributes() {
            let name = attribute.name();
            match attribute.raw_value() {
                // The last child's sibling is the end of the list.
                Raw::UnitRef(_) if name == gimli::DW_AT_sibling => {}
                Raw::UnitRef(target) => self.references.push((die.offset, name, target.0)),
                value @ (Raw::DebugInfoRef(_) | Raw::DebugInfoRefSup(_) | Raw::DebugTypesRef(_)) => {
                    self.check_far_reference(die, name, value)
                }
                value @ (Raw::DebugStrRef(_) | Raw::DebugLineStrRef(_) | Raw::DebugStrOffsetsIndex(_))
                    if self.unit.string_start(value).is_none_or(<[u8]>::is_empty) =>
                {
                    self.report(
                        Severity::Error,
                        die,
                        None,
                        format!("its {name} points outside the string table"),
                    );
                }
                _ => match name {
                    gimli::DW_AT_high_pc | gimli::DW_AT_ranges => has_code = true,
                    gimli::DW_AT_location => self.check_locations(die, attribute.value()),
                    gimli::DW_AT_decl_file | gimli::DW_AT_call_file => {
                        self.check_file(die, name, attribute.udata_value())
                    }
                    _ => {}
                },
            }
        }
        if die.tag() == gimli::DW_TAG_member {
            self.check_member(die);
        }
        let ranges = if has_code { self.check_ranges(die) } else { Vec::new() };
        if die.has_children() {
            self.open.push(Open { die, ranges });
        }
    }

    fn check_far_reference(&mut self, die: Die<'a>, name: DwAt, value: Value<'a>) {
        let target = self.unit.reference(value);
        let is_entry = target.is_some_and(|target| target.unit.has_entry_at(target.offset));
        if is_entry && (name != gimli::DW_AT_type || target.is_some_and(|target| is_type(target.tag()))) {
            return;
        }
        match value {
            // A missing shared file is reported once, not at each use.
            Raw::DebugInfoRefSup(_) if !self.unit.debug.has_shared_file() => {}
            Raw::DebugInfoRef(offset) | Raw::DebugInfoRefSup(offset) => {
                let open = std::mem::take(&mut self.open);
                self.broken_reference(die, name, offset.0, is_entry);
                self.open = open;
            }
            _ => self.report(
                Severity::Error,
                die,
                None,
                format!("its {name} names a type unit that the file does not have"),
            ),
        }
    }

    fn check_file(&mut self, die: Die<'a>, name: DwAt, index: Option<u64>) {
        let count = self.file_count;
        if let Some(index) = index.filter(|&index| count > 0 && index >= count as u64) {
            self.report(
                Severity::Error,
                die,
                None,
                format!("its {name} is {index}, past the end of the unit's list of files"),
            );
        }
    }

    fn check_locations(&mut self, die: Die<'a>, value: Value<'a>) {
        let is_in_live_function = self.open.iter().skip(1).any(|open| !open.ranges.is_empty());
        if !matches!(value, Raw::LocationListsRef(_) | Raw::DebugLocListsIndex(_)) || !is_in_live_function {
            return;
        }
        let Some(list) = self.unit.location_list(value) else {
            return self.report(
                Severity::Error,
                die,
                None,
                "its list of locations cannot be read; a debugger will not find the variable".into(),
            );
        };
        let mut ends = list.iter().flat_map(|(range, _)| [range.start, range.end]);
        if let Some((end, start)) =
            ends.find_map(|end| Some((end, self.boundaries.instruction_around_location(end)?)))
        {
            let fault = format!(
                "its location changes at {end:#x}, inside the instruction at {start:#x}; the ranges do not match the code, so a debugger will print wrong values"
            );
            // Go's compiler places the changes only roughly in the wrappers that it generates.
            let is_go = self.unit.language() == Some(gimli::DW_LANG_Go);
            self.report(
                if is_go { Severity::Warning } else { self.boundaries.severity_at(end) },
                die,
                Some(end),
                fault,
            );
        }
    }

    fn check_ranges(&mut self, die: Die<'a>) -> Vec<Range<u64>> {
        let Some(mut ranges) = die.recorded_ranges() else {
            self.report(Severity::Error, die, None, "its address ranges cannot be read".into());
            return Vec::new();
        };
        ranges.retain(|range| range.start != range.end && self.unit.debug.is_live_code(range.start));
        if let Some(range) = ranges.iter().find(|range| range.end < range.start) {
            self.report(
                Severity::Error,
                die,
                Some(range.start),
                format!("its range {:#x}..{:#x} ends before it starts", range.start, range.end),
            );
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        if !self.open.is_empty() {
            self.check_containment(die, &ranges);
        }
        ranges
    }

    fn check_containment(&mut self, die: Die<'a>, ranges: &[Range<u64>]) {
        let stray = |outer: &Open<'a>| {
            let is_inside = |range: &&Range<u64>| {
                outer
                    .ranges
                    .get(outer.ranges.partition_point(|around| around.end <= range.start))
                    .is_some_and(|around| around.start <= range.start && range.end <= around.end)
            };
            ranges
                .iter()
                .find(|range| !outer.ranges.is_empty() && !is_inside(range))
                .map(|range| (outer.die, range.clone()))
        };
        // A nested function's code is apart from the function around it.
        let is_function = die.tag() == gimli::DW_TAG_subprogram;
        let whole = if is_function {
            self.open.first()
        } else {
            self.open.iter().rfind(|open| open.die.tag() == gimli::DW_TAG_subprogram)
        };
        // What the linker leaves of a discarded function may land anywhere.
        let Some(whole) = whole.filter(|whole| !whole.ranges.is_empty()) else { return };
        let parent = self.open.iter().rfind(|open| !open.ranges.is_empty()).filter(|_| !is_function);
        let (severity, found) = match stray(whole) {
            // GNU as gives a unit only the code that has line rows.
            Some(found) => {
                (Severity::error_if(self.unit.language() != Some(gimli::DW_LANG_Mips_Assembler)), Some(found))
            }
            // Optimisers move instructions across the edges of blocks.
            None => (Severity::Warning, parent.and_then(stray)),
        };
        if let Some((outer, range)) = found {
            let fault = format!(
                "its range {:#x}..{:#x} is outside its parent, the {} at offset {:#x}; a debugger will not find it there",
                range.start,
                range.end,
                outer.tag(),
                outer.section_offset()
            );
            self.report(severity, die, Some(range.start), fault);
        } else if let Some((end, start)) = ranges
            .iter()
            .flat_map(|range| [range.start, range.end])
            .find_map(|end| Some((end, self.boundaries.instruction_around_location(end)?)))
        {
            self.report(
                self.boundaries.severity_at(end),
                die,
                Some(end),
                format!("its range has an end at {end:#x}, inside the instruction at {start:#x}"),
            );
        }
    }

    fn check_member(&mut self, member: Die<'a>) {
        let Some(outer) = self.open.last().map(|open| open.die).filter(|outer| is_aggregate(outer.tag()))
        else {
            return;
        };
        if member.has(gimli::DW_AT_declaration) || member.has(gimli::DW_AT_external) {
            return;
        }
        let Some((size, offset)) = outer.number(gimli::DW_AT_byte_size).zip(member.field_offset()) else {
            return;
        };
        let end = match member.field_bits() {
            Some(bits) => bits.offset.saturating_add(bits.size).div_ceil(8),
            None => offset.saturating_add(member.type_of().and_then(Die::byte_size).unwrap_or(0)),
        };
        // rustc describes the unsized tail of a struct by one element and a function of no size as a pointer, and
        // leaves variants that cannot exist with no room. An empty class takes a byte of its own but none as a member.
        let may_overhang = || {
            let is_last = outer.fields().last().is_some_and(|last| last.offset == member.offset);
            let is_empty = member
                .type_of()
                .and_then(Die::unaliased)
                .is_some_and(|kind| is_aggregate(kind.tag()) && kind.byte_size() == Some(1));
            let target = member.type_of().and_then(Die::type_of);
            let is_function = target.is_some_and(|kind| kind.tag() == gimli::DW_TAG_subroutine_type);
            offset <= size
                && (is_empty
                    || (self.unit.language() == Some(gimli::DW_LANG_Rust)
                        && (is_last || is_function || size == 0)))
        };
        if end > size && !may_overhang() {
            let fault = format!(
                "it takes bytes {offset}..{end} of `{}`, which has {size}; a debugger will read past the object",
                outer.name().unwrap_or_default()
            );
            self.report(Severity::Error, member, None, fault);
        }
    }
}
