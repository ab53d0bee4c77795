//! Names the roots that a table leaves unnamed: from DWARF, or by following the value back through the code.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::{NameSource, Place, RootFormat, RootName, Safepoint};
use crate::inspect::code::slot_names::SlotNames;
use crate::inspect::trace::{Effects, Trace};
use crate::inspect::{Binary, Symbol, Variable};

pub(super) fn name_roots(binary: &Binary, function: &Symbol, safepoints: &mut [Safepoint]) {
    let needs_names = |safepoint: &Safepoint| {
        safepoint.format != RootFormat::Tatin
            && !(safepoint.roots.is_empty() && safepoint.stack_objects.is_empty())
    };
    if !safepoints.iter().any(needs_names) || !binary.has_dwarf() {
        return;
    }
    let slots = SlotNames::of(binary, function);
    if slots.variables.is_empty() {
        return;
    }
    let trace = LazyCell::new(|| Trace::of(binary, function));
    for safepoint in safepoints.iter_mut().filter(|safepoint| needs_names(safepoint)) {
        let call = safepoint.call_address();
        let recorded = |place: Place| match place {
            Place::Register(register) => slots.variable_in_register(register, call),
            Place::Memory(slot) => slots.variable_in(slot, call),
        };
        for root in &mut safepoint.roots {
            root.name = recorded(root.place).map(|found| name(binary, found, NameSource::Dwarf));
            // Go puts variables in their slots in DWARF; a slot that it leaves out is a temporary.
            if root.name.is_none() && safepoint.format == RootFormat::Llvm {
                root.name = origin(&trace, &slots, root.place, call)
                    .map(|found| name(binary, found, NameSource::DataFlow));
            }
        }
        for object in &mut safepoint.stack_objects {
            object.name = recorded(Place::Memory(object.slot))
                .map(|found| RootName { field: None, ..name(binary, found, NameSource::Dwarf) });
        }
    }
}

fn name(binary: &Binary, (variable, offset): (&Variable, u64), source: NameSource) -> RootName {
    let kind = variable.type_entry.and_then(|entry| binary.debug().die(entry));
    RootName {
        variable: variable.name.clone(),
        field: kind.and_then(|kind| kind.path_to(offset)),
        type_name: variable.type_name.clone(),
        source,
    }
}

/// How many instructions are searched for one root.
const MAX_STEPS: usize = 20_000;

/// The variable whose value is in `place` at the call, if every path back through copies meets the same one.
fn origin<'a>(trace: &Trace, slots: &'a SlotNames, place: Place, call: u64) -> Option<(&'a Variable, u64)> {
    let start = trace.step_containing(call)?;
    let mut pending = vec![(start, trace.steps[start].cell_of(place)?)];
    let (mut seen, mut found) = (FxHashSet::default(), None::<(&Variable, u64)>);
    let mut effects = Effects::default();
    while let Some((index, cell)) = pending.pop() {
        if !seen.insert((index, cell)) {
            continue;
        }
        let step = trace.steps.get(index).filter(|_| seen.len() < MAX_STEPS)?;
        let here = slots.variable_in_cell(step, cell);
        if let Some(here) = here {
            let first = *found.get_or_insert(here);
            if (first.0.entry, first.1) != (here.0.entry, here.1) {
                return None;
            }
            continue;
        }
        if index == 0 {
            return None;
        }
        for earlier in trace.predecessors(index) {
            pending.push((earlier, effects.of(&trace.steps[earlier]).source_of(cell)?));
        }
    }
    found
}
