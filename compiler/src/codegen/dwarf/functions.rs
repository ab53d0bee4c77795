//! A function's entry, its line rows, its scopes and its variables.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use gimli::write::{AttributeValue, Expression, Location, LocationList, UnitEntryId};

use super::{Writer, address};
use crate::codegen::function::{Compiled, Saved};
use crate::flow::{Function, Inlined, Position, Scope, Slot, Storage, Symbol, Variable};

/// Each declaration opens a scope. Past this depth they share an entry, to spare recursive readers.
const DEEPEST_BLOCK: u32 = 200;
/// The frame base is the call frame address, which lies above the return address and `rbp`.
const RBP_FROM_FRAME_BASE: i32 = -16;

/// The scopes that get an entry, and the code that each covers.
struct Blocks {
    /// For each scope, itself if it gets an entry, or else the nearest around it that does.
    shown: SecondaryMap<Scope, Scope>,
    ranges: SecondaryMap<Scope, Vec<Range<u32>>>,
}

impl Blocks {
    fn new(compiled: &Compiled) -> Self {
        let function = &compiled.function;
        let mut has_local = SecondaryMap::<Scope, bool>::new();
        for slot in function.slots.values() {
            has_local[slot.scope] |= slot.variable.as_ref().is_some_and(|variable| !variable.is_parameter);
        }
        let mut shown = SecondaryMap::with_default(Scope::ROOT);
        let mut depths = SecondaryMap::<Scope, u32>::new();
        for (scope, data) in function.scopes.iter().skip(1) {
            let outer = shown[data.parent];
            let is_inlined = data.inlined.as_ref().is_some_and(|inlined| inlined.declared.line != 0);
            shown[scope] =
                if is_inlined || has_local[scope] && depths[outer] < DEEPEST_BLOCK { scope } else { outer };
            depths[scope] = depths[outer] + 1;
        }

        // A scope comes after its parent, so the later of two is never around the earlier.
        let mut ranges = SecondaryMap::<Scope, Vec<Range<u32>>>::new();
        let end = (compiled.code.len() as u32, Scope::ROOT);
        let mut current = Scope::ROOT;
        for (offset, next) in
            compiled.positions.iter().map(|&(offset, at)| (offset, shown[at.scope])).chain([end])
        {
            let (mut left, mut entered) = (current, next);
            while left != entered {
                if left > entered {
                    ranges[left].last_mut().into_iter().for_each(|range| range.end = offset);
                    left = shown[function.scopes[left].parent];
                } else {
                    ranges[entered].push(offset..offset);
                    entered = shown[function.scopes[entered].parent];
                }
            }
            current = next;
        }
        Self { shown, ranges }
    }
}

impl<'a> Writer<'a> {
    pub(super) fn function(&mut self, compiled: &'a Compiled) {
        let function = &compiled.function;
        let entry = self.declare(gimli::DW_TAG_subprogram, &function.name);
        self.set_declared(entry, function.position);
        self.set_external(entry, function.symbol);
        function.result_type.into_iter().for_each(|ty| self.set_type(entry, ty));
        self.set_code(entry, function.symbol, std::slice::from_ref(&(0..compiled.code.len() as u32)));
        let mut frame_base = Expression::new();
        frame_base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(frame_base));
        self.lines(compiled);
        self.scopes(compiled, entry);
    }

    fn set_code(&mut self, entry: UnitEntryId, symbol: Symbol, ranges: &[Range<u32>]) {
        if let [only] = ranges {
            self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(address(symbol, only.start)));
            self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Address(address(symbol, only.end)));
        } else {
            self.set_ranges(entry, ranges.iter().map(|range| (symbol, range.clone())));
        }
    }

    /// One row for each change of line, and one where the body starts.
    fn lines(&mut self, compiled: &Compiled) {
        let function = &compiled.function;
        self.dwarf.unit.line_program.begin_sequence(Some(address(function.symbol, 0)));
        let body =
            compiled.positions.iter().filter(|&&(offset, at)| at.line != 0 && offset >= compiled.body_start);
        let mut last = None;
        for (index, &(offset, at)) in [(0, function.position)].iter().chain(body).enumerate() {
            if last.replace((at.file, at.line)) != Some((at.file, at.line)) || index == 1 {
                let file = self.file(at.file);
                let row = self.dwarf.unit.line_program.row();
                (row.address_offset, row.file, row.prologue_end) = (offset.into(), file, index == 1);
                (row.line, row.column) = (at.line.into(), at.column.into());
                self.dwarf.unit.line_program.generate_row();
            }
        }
        self.dwarf.unit.line_program.end_sequence(compiled.code.len() as u64);
    }

    fn scopes(&mut self, compiled: &'a Compiled, subprogram: UnitEntryId) {
        let function = &compiled.function;
        let blocks = Blocks::new(compiled);
        let mut variables = SecondaryMap::<Scope, Vec<Slot>>::new();
        for (slot, data) in function.slots.iter() {
            let Some(variable) = &data.variable else { continue };
            let scope = if variable.is_parameter { frame_of(function, data.scope) } else { data.scope };
            // The parameters of inlined code with no source have no entry to belong to.
            if !variable.is_parameter || blocks.shown[scope] == scope {
                variables[blocks.shown[scope]].push(slot);
            }
        }
        let mut saved = SecondaryMap::<Slot, Vec<&Saved>>::new();
        compiled.saved.iter().for_each(|it| saved[it.slot].push(it));

        let mut entries = SecondaryMap::with_default(subprogram);
        for (scope, data) in function.scopes.iter() {
            if scope != Scope::ROOT {
                if blocks.ranges[scope].is_empty() {
                    continue;
                }
                let parent = entries[blocks.shown[data.parent]];
                entries[scope] = match &data.inlined {
                    Some(inlined) => self.inlined(parent, inlined),
                    None => self.dwarf.unit.add(parent, gimli::DW_TAG_lexical_block),
                };
                self.set_code(entries[scope], function.symbol, &blocks.ranges[scope]);
            }
            for &slot in &variables[scope] {
                if let Some(variable) = &function.slots[slot].variable {
                    let entry = self.variable(entries[scope], variable);
                    self.locate(entry, compiled, slot, variable.storage, &saved[slot]);
                }
            }
        }
    }

    fn inlined(&mut self, parent: UnitEntryId, inlined: &'a Inlined) -> UnitEntryId {
        let key = (&inlined.name, Position { scope: Scope::ROOT, ..inlined.declared });
        let origin = self.origins.get(&key).copied().unwrap_or_else(|| {
            let origin = self.declare(gimli::DW_TAG_subprogram, &inlined.name);
            self.set_declared(origin, inlined.declared);
            self.set(origin, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            origin
        });
        self.origins.insert(key, origin);
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.set_position(entry, [gimli::DW_AT_call_file, gimli::DW_AT_call_line], inlined.call);
        entry
    }

    fn variable(&mut self, parent: UnitEntryId, variable: &Variable) -> UnitEntryId {
        let tag = if variable.is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable };
        let entry = self.child(parent, tag, &variable.name);
        self.set_type(entry, variable.ty);
        self.set_declared(entry, variable.position);
        entry
    }

    /// A promoted variable has a location only during the calls across which it is a root.
    fn locate(
        &mut self,
        entry: UnitEntryId,
        compiled: &Compiled,
        slot: Slot,
        storage: Storage,
        saved: &[&Saved],
    ) {
        if let Some(offset) = compiled.slot_offsets[slot] {
            self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location(offset, storage)));
        } else if !saved.is_empty() && compiled.function.slots[slot].size == 8 {
            let during = |it: &&Saved| Location::OffsetPair {
                begin: it.code.start.into(),
                end: it.code.end.into(),
                data: location(it.offset, storage),
            };
            let base = Location::BaseAddress { address: address(compiled.function.symbol, 0) };
            let list = LocationList([base].into_iter().chain(saved.iter().map(during)).collect());
            let list = self.dwarf.unit.locations.add(list);
            self.set(entry, gimli::DW_AT_location, AttributeValue::LocationListRef(list));
        }
    }
}

/// The innermost inlined scope around `scope`, or the root.
fn frame_of(function: &Function, mut scope: Scope) -> Scope {
    while scope != Scope::ROOT && function.scopes[scope].inlined.is_none() {
        scope = function.scopes[scope].parent;
    }
    scope
}

fn location(from_rbp: i32, storage: Storage) -> Expression {
    let slot = i64::from(from_rbp + RBP_FROM_FRAME_BASE);
    let mut expression = Expression::new();
    expression.op_fbreg(slot);
    match storage {
        Storage::Direct => {}
        Storage::Behind(offset) => {
            expression.op_deref();
            expression.op_plus_uconst(offset.into());
        }
        Storage::Interior => {
            expression.op_deref();
            expression.op_fbreg(slot + 8);
            expression.op_deref();
            expression.op(gimli::DW_OP_plus);
        }
    }
    expression
}
