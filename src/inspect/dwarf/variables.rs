//! Parameters and local variables, and where each is along the code.

use std::ops::Range;

use gimli::AttributeValue as Raw;

use super::die::Die;
use super::location::{self, Location};
use super::scopes::{is_code_scope, is_function};
use super::{EntryId, Position, type_name};
use crate::inspect::{Binary, Symbol};

#[derive(Clone, Debug)]
pub struct Variable {
    pub entry: EntryId,
    pub name: String,
    pub type_name: Option<String>,
    pub type_entry: Option<EntryId>,
    pub size: Option<u64>,
    pub is_parameter: bool,
    /// The inlined function that it belongs to, if not to the function itself.
    pub inlined_from: Option<String>,
    pub declared: Option<Position>,
    /// The code in which it is in scope.
    pub scope: Vec<Range<u64>>,
    /// In address order. Wherever its scope has none, it is optimised out.
    pub locations: Vec<LocationRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocationRange {
    pub range: Range<u64>,
    /// As recorded. [`Binary::location_in`] spells it as the code does.
    pub location: Location,
}

impl Variable {
    pub fn location_at(&self, address: u64) -> &Location {
        let found = self.locations.iter().find(|entry| entry.range.contains(&address));
        found.map_or(&Location::OptimisedOut, |entry| &entry.location)
    }
}

/// What the variables directly inside one scope share.
struct Scope {
    ranges: Vec<Range<u64>>,
    inlined_from: Option<String>,
}

impl Scope {
    fn of(die: Die<'_>, outer: Option<&Scope>) -> Scope {
        let has_own_code = is_function(die) || die.has(gimli::DW_AT_ranges) || die.has(gimli::DW_AT_high_pc);
        let is_inlined = die.tag() == gimli::DW_TAG_inlined_subroutine;
        Scope {
            ranges: outer
                .filter(|_| !has_own_code)
                .map_or_else(|| die.ranges(), |outer| outer.ranges.clone()),
            inlined_from: if is_inlined {
                die.function_name()
            } else {
                outer.and_then(|outer| outer.inlined_from.clone())
            },
        }
    }
}

impl Binary {
    /// Every parameter and local of a function, those of inlined calls included.
    pub fn variables(&self, function: &Symbol) -> Vec<Variable> {
        let Some(function) = self.function_die(function) else { return Vec::new() };
        let frame_base = FrameBase::of(function);
        let (mut variables, mut scopes) = (Vec::new(), Vec::new());
        let mut walk = function.walk();
        while let Some(die) = walk.next() {
            scopes.truncate(walk.depth());
            if walk.depth() == 0 || is_code_scope(die) {
                scopes.push(Scope::of(die, scopes.last()));
            } else {
                variables.extend(scopes.last().and_then(|scope| variable(die, scope, &frame_base)));
                walk.skip_children(die);
            }
        }
        variables
    }

    /// The variables in scope at `address`, innermost scope first, each with where it is there.
    pub fn variables_at(&self, address: u64) -> Vec<(Variable, Location)> {
        let dies = self.scopes_at(address);
        let Some(frame_base) = dies.first().map(|&function| FrameBase::of(function)) else {
            return Vec::new();
        };
        let mut scopes = Vec::new();
        for &die in &dies {
            scopes.push(Scope::of(die, scopes.last()));
        }
        let mut variables = Vec::new();
        for (die, scope) in dies.iter().zip(&scopes).rev() {
            variables.extend(die.children().filter_map(|child| variable(child, scope, &frame_base)));
        }
        let located = variables.into_iter().map(|variable| {
            let location =
                self.location_in(variable.location_at(address), address..address.saturating_add(1));
            (variable, location)
        });
        located.collect()
    }

    /// Spells a location as most of the code in `range` would: `[rbp-24]` rather than `[cfa-40]`.
    pub fn location_in(&self, location: &Location, range: Range<u64>) -> Location {
        let needs_frame = location.parts().iter().any(|(part, ..)| matches!(part, Location::Frame(_)));
        location.resolved(needs_frame.then(|| self.usual_frame_address(range)).flatten())
    }
}

/// What `DW_OP_fbreg` counts from. DWARF 2 gives it as a list.
struct FrameBase(Vec<LocationRange>);

impl FrameBase {
    fn of(function: Die<'_>) -> FrameBase {
        FrameBase(locations(
            function,
            gimli::DW_AT_frame_base,
            std::slice::from_ref(&(0..u64::MAX)),
            &FrameBase(Vec::new()),
        ))
    }
}

fn variable(die: Die<'_>, scope: &Scope, frame_base: &FrameBase) -> Option<Variable> {
    let is_parameter = die.tag() == gimli::DW_TAG_formal_parameter;
    if !(is_parameter || die.tag() == gimli::DW_TAG_variable) || die.flag(gimli::DW_AT_declaration) {
        return None;
    }
    let (name, kind) = (die.name()?.into_owned(), die.type_of());
    let everywhere = |location: Location| {
        scope
            .ranges
            .iter()
            .map(|range| LocationRange { range: range.clone(), location: location.clone() })
            .collect()
    };
    let mut locations = match (die.holder_of(gimli::DW_AT_location), constant(die)) {
        (Some(holder), _) => locations(holder, gimli::DW_AT_location, &scope.ranges, frame_base),
        (None, Some(value)) => everywhere(Location::Value(value)),
        (None, None) => Vec::new(),
    };
    locations.sort_by_key(|entry| entry.range.start);
    locations.dedup_by(|next, kept| {
        let continues = kept.range.end == next.range.start && kept.location == next.location;
        kept.range.end = if continues { next.range.end } else { kept.range.end };
        continues
    });
    Some(Variable {
        entry: die.id(),
        name,
        type_name: kind.map(type_name::of),
        type_entry: kind.map(Die::id),
        size: kind.and_then(Die::byte_size),
        is_parameter,
        inlined_from: scope.inlined_from.clone(),
        declared: die.declared(),
        scope: scope.ranges.clone(),
        locations,
    })
}

fn constant(die: Die<'_>) -> Option<String> {
    let holder = die.holder_of(gimli::DW_AT_const_value)?;
    Some(match holder.attribute(gimli::DW_AT_const_value)? {
        Raw::Sdata(signed) => signed.to_string(),
        Raw::Block(bytes) => location::literal(&bytes),
        other => match holder.unit.string(other) {
            Some(string) => crate::inspect::text::quoted(string, 60),
            None => other.udata_value()?.to_string(),
        },
    })
}

fn locations(
    die: Die<'_>,
    name: gimli::DwAt,
    scope: &[Range<u64>],
    frame_base: &FrameBase,
) -> Vec<LocationRange> {
    let entries = match die.attribute(name) {
        Some(Raw::Exprloc(expression)) => {
            scope.iter().map(|range| (range.clone(), expression.0.slice())).collect()
        }
        Some(list) => die.unit.location_list(list).unwrap_or_default(),
        None => Vec::new(),
    };
    let mut found = Vec::new();
    for (range, expression) in entries {
        let mut push = |range: Range<u64>, base| {
            let location = location::evaluate(die.unit, expression, base);
            if !range.is_empty() && location != Location::OptimisedOut {
                found.push(LocationRange { range, location });
            }
        };
        if frame_base.0.is_empty() {
            push(range.clone(), None);
        }
        for base in &frame_base.0 {
            push(range.start.max(base.range.start)..range.end.min(base.range.end), Some(&base.location));
        }
    }
    found
}
