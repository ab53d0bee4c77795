//! Joins global symbols to their DWARF entries.

use gimli::AttributeValue as Raw;
use rayon::prelude::*;

use super::die::{Die, is_aggregate};
use super::{EntryId, Location, Position, location, once_in_parallel, type_name, value};
use crate::inspect::{Binary, Symbol};

#[derive(Clone, Debug, Default)]
pub struct GlobalDetails {
    pub entry: Option<EntryId>,
    pub type_name: Option<String>,
    pub type_entry: Option<EntryId>,
    /// The initial value, decoded through the type. Long values end in `...`.
    pub value: Option<String>,
}

impl Binary {
    /// The first call reads every unit, to find which of them describes each address.
    pub fn global_details(&self, global: &Symbol) -> GlobalDetails {
        let die = self.global_die(global);
        let kind = die.and_then(Die::type_of);
        GlobalDetails {
            entry: die.map(Die::id),
            type_name: kind.map(type_name::of),
            type_entry: kind.map(Die::id),
            value: value::initial_value(self, global, kind),
        }
    }

    /// Where any entry was declared.
    pub fn declaration_of(&self, entry: EntryId) -> Option<Position> {
        self.debug().die(entry)?.declared()
    }

    pub(crate) fn global_die(&self, global: &Symbol) -> Option<Die<'_>> {
        self.debug().die(*self.variables_by_address().get(&global.address)?)
    }

    /// Builds the index that [`Binary::global_details`] needs, before that is called from several threads.
    pub fn index_globals(&self) {
        self.variables_by_address();
    }

    fn variables_by_address(&self) -> &rustc_hash::FxHashMap<u64, EntryId> {
        once_in_parallel(&self.debug().variables_by_address, || {
            let block = self.sections().find(|section| section.is_thread_local() && self.kind().is_linked());
            let thread_locals = block.map_or(0, |section| section.address);
            let found = self.debug().units().flat_map_iter(|unit| {
                let (mut walk, mut found) = (unit.walk(), Vec::new());
                while let Some(die) = walk.next() {
                    if die.tag() == gimli::DW_TAG_variable {
                        found.extend(static_address(die, thread_locals).map(|address| (address, die.id())));
                    } else if is_aggregate(die.tag()) && unit.is_c() {
                        walk.skip_children(die);
                    }
                }
                found
            });
            // The first unit that describes an address wins.
            found.collect::<Vec<_>>().into_iter().rev().collect()
        })
    }
}

fn static_address(variable: Die<'_>, thread_locals: u64) -> Option<u64> {
    let Raw::Exprloc(expression) = variable.attribute(gimli::DW_AT_location)? else { return None };
    let first = gimli::DwOp(*expression.0.first()?);
    if (gimli::DW_OP_lit0.0..=gimli::DW_OP_bregx.0).contains(&first.0) {
        return None;
    }
    match location::evaluate(variable.unit, &expression.0, None) {
        Location::Static(address) => Some(address),
        Location::ThreadLocal(offset) => Some(thread_locals.wrapping_add(offset)),
        _ => None,
    }
}
