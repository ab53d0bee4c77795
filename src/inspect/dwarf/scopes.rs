//! Functions and the calls inlined into them.

use std::ops::Range;

use super::die::{Die, is_named_scope};
use super::unit::Unit;
use super::{EntryId, Position, type_name};
use crate::inspect::range_map::RangeMap;
use crate::inspect::{Binary, Symbol, demangle, text};

/// One level of the source-level call stack at an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: Option<String>,
    /// The position in that function: of the instruction, or of the call that was inlined.
    pub position: Option<Position>,
    pub entry: Option<EntryId>,
}

/// What DWARF says of a function.
#[derive(Clone, Debug)]
pub struct FunctionDetails {
    pub entry: EntryId,
    pub signature: String,
    pub declared: Option<Position>,
    /// The last line of the declaring file that has code in the function itself.
    pub last_line: Option<u32>,
    pub ranges: Vec<Range<u64>>,
    /// Callers before the calls inlined into them.
    pub inlined: Vec<InlinedCall>,
}

#[derive(Clone, Debug)]
pub struct InlinedCall {
    pub entry: EntryId,
    pub function: String,
    pub call_site: Option<Position>,
    pub ranges: Vec<Range<u64>>,
    /// 0 for a call made by the function itself.
    pub depth: usize,
}

impl<'a> Unit<'a> {
    fn functions(self) -> &'a RangeMap<usize> {
        self.slot.caches.functions.get_or_init(|| {
            let functions = self.walk().filter(|die| die.tag() == gimli::DW_TAG_subprogram);
            functions.flat_map(|die| die.ranges().into_iter().map(move |range| (range, die.offset))).collect()
        })
    }

    /// Whether the unit declares that the function with this symbol does not return.
    pub fn declares_never_returning(self, symbol: &[u8]) -> bool {
        let symbols = self.slot.caches.never_returning.get_or_init(|| {
            let mut symbols = Vec::new();
            let mut walk = self.walk();
            while let Some(die) = walk.next() {
                if die.flag(gimli::DW_AT_noreturn) {
                    symbols.extend(
                        die.linkage_name().or_else(|| die.string(gimli::DW_AT_name)).map(<[u8]>::to_vec),
                    );
                }
                if walk.depth() > 0 && !is_named_scope(die.tag()) {
                    walk.skip_children(die);
                }
            }
            symbols
        });
        symbols.iter().any(|known| known == symbol)
    }
}

impl Die<'_> {
    /// A function's name, spelled as [`Symbol::name`] would spell it.
    pub fn function_name(self) -> Option<String> {
        let demangled = self.linkage_name().and_then(|symbol| demangle(&text::printable(symbol)));
        demangled.or_else(|| self.qualified_name())
    }

    pub fn covers(self, address: u64) -> bool {
        self.ranges().iter().any(|range| range.contains(&address))
    }
}

impl Binary {
    /// The entries of the functions at `address`: several if the linker folded equal functions.
    fn function_dies_at(&self, address: u64) -> impl Iterator<Item = Die<'_>> {
        let units = self.debug().units_covering(address..address.saturating_add(1)).into_iter();
        units.map(Unit::with_entries).flat_map(move |unit| {
            unit.functions().at(address).filter_map(move |&(_, offset)| unit.die(offset))
        })
    }

    pub(crate) fn function_die(&self, function: &Symbol) -> Option<Die<'_>> {
        let is_it = |die: &Die<'_>| {
            let name =
                die.linkage_name().or_else(|| die.holder_of(gimli::DW_AT_name)?.string(gimli::DW_AT_name));
            name == Some(function.unversioned())
        };
        let candidates = || self.function_dies_at(function.address);
        // Asking every unit that kept a copy of an inline function is slow, and pointless with no alias.
        let is_folded = self.functions_starting_at(function.address).len() > 1;
        is_folded.then(|| candidates().take(64).find(is_it)).flatten().or_else(|| candidates().next())
    }

    /// The function at `address` and the scopes inside it that include the address, outermost first.
    pub(crate) fn scopes_at(&self, address: u64) -> Vec<Die<'_>> {
        let Some(function) = self.function_dies_at(address).next() else { return Vec::new() };
        let mut scopes = vec![function];
        let mut walk = function.walk();
        walk.next();
        while let Some(die) = walk.next().filter(|_| walk.depth() >= scopes.len()) {
            let has_own_code = die.has(gimli::DW_AT_ranges) || die.has(gimli::DW_AT_high_pc);
            if has_own_code && is_code_scope(die) && die.covers(address) {
                scopes.push(die);
            } else {
                walk.skip_children(die);
            }
        }
        scopes
    }

    /// The functions active at `address`, innermost first. With no DWARF, the symbol alone.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let scopes = self.scopes_at(address);
        let in_own_unit = scopes.first().and_then(|function| function.unit.lines().position_at(address));
        let mut position = in_own_unit.or_else(|| self.position_at(address));
        let mut frames = Vec::new();
        for die in scopes.into_iter().rev().filter(|die| is_function(*die)) {
            let position = std::mem::replace(&mut position, die.call_site());
            frames.push(Frame { function: die.function_name(), position, entry: Some(die.id()) });
        }
        if frames.is_empty() {
            let function = self.function_at(address).map(|function| function.name().into_owned());
            if function.is_some() || position.is_some() {
                frames.push(Frame { function, position, entry: None });
            }
        }
        frames
    }

    pub fn function_details(&self, function: &Symbol) -> Option<FunctionDetails> {
        let die = self.function_die(function)?;
        let (mut inlined, mut open_depths) = (Vec::new(), Vec::new());
        let mut walk = die.walk();
        while let Some(inner) = walk.next() {
            open_depths.retain(|&depth| depth < walk.depth());
            if inner.tag() == gimli::DW_TAG_inlined_subroutine {
                inlined.push(InlinedCall {
                    entry: inner.id(),
                    function: inner.function_name().unwrap_or_else(|| "(unnamed)".into()),
                    call_site: inner.call_site(),
                    ranges: inner.ranges(),
                    depth: open_depths.len(),
                });
                open_depths.push(walk.depth());
            }
        }
        // Go gives a function's file but not its line.
        let declared = die
            .declared()
            .filter(|declared| declared.line != 0)
            .or_else(|| self.position_at(function.address));
        let ranges = die.ranges();
        let last_line = declared.as_ref().and_then(|declared| self.last_line(declared, &ranges, &inlined));
        Some(FunctionDetails {
            entry: die.id(),
            signature: type_name::signature(die),
            declared,
            last_line,
            ranges,
            inlined,
        })
    }

    fn last_line(&self, declared: &Position, ranges: &[Range<u64>], inlined: &[InlinedCall]) -> Option<u32> {
        let direct_calls = || inlined.iter().filter(|call| call.depth == 0);
        let foreign: RangeMap<()> =
            direct_calls().flat_map(|call| &call.ranges).map(|range| (range.clone(), ())).collect();
        let spans = ranges.iter().flat_map(|range| self.lines_in(range.clone()));
        let own =
            spans.filter(|span| foreign.at(span.range.start).next().is_none()).map(|span| span.position);
        let positions = own.chain(direct_calls().filter_map(|call| call.call_site.clone()));
        positions
            .filter(|position| position.file == declared.file)
            .map(|position| position.line.max(declared.line))
            .max()
    }
}

pub(crate) fn is_function(die: Die<'_>) -> bool {
    matches!(die.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine)
}

pub(crate) fn is_code_scope(die: Die<'_>) -> bool {
    matches!(
        die.tag(),
        gimli::DW_TAG_inlined_subroutine
            | gimli::DW_TAG_lexical_block
            | gimli::DW_TAG_try_block
            | gimli::DW_TAG_catch_block
    )
}
