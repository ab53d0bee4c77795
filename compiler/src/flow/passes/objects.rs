//! Dissolves an object into its fields, if the function only loads and stores them.
//!
//! This is what becomes of an iterator or a closure whose methods have been inlined.

use rustc_hash::FxHashMap;

use super::Constants;
use super::promote::{self, Pieces};
use crate::flow::{Base, Function, Instruction, Op, Place, Value};

struct Candidate {
    size: u32,
    pieces: Pieces,
    /// An object that is never read is garbage on purpose, as a test of the collector makes it.
    is_read: bool,
}

pub fn dissolve_objects(function: &mut Function, data: &Constants<'_>) -> bool {
    let mut candidates: Vec<(Value, u32)> = candidates(function, data)
        .into_iter()
        .filter(|(_, it)| it.is_read)
        .map(|(object, it)| (object, it.size))
        .collect();
    if candidates.is_empty() {
        return false;
    }
    candidates.sort_unstable();
    let slots: FxHashMap<_, _> =
        candidates.into_iter().map(|(object, size)| (object, function.scratch_slot(size))).collect();
    for instruction in function.blocks.values_mut().flat_map(|block| &mut block.instructions) {
        if let Op::Allocate { size, .. } = instruction.op
            && let Some(&slot) = slots.get(&instruction.results[0])
        {
            *instruction = Instruction::new(Op::Zero { to: slot.into(), size }, None, instruction.position);
        }
        for place in instruction.op.places_mut() {
            if let Base::Object(object) = place.base
                && let Some(&slot) = slots.get(&object)
            {
                place.base = Base::Slot(slot);
            }
        }
    }
    promote::promote_slots(function);
    true
}

fn candidates(function: &Function, data: &Constants<'_>) -> FxHashMap<Value, Candidate> {
    let mut candidates = FxHashMap::<Value, Candidate>::default();
    for block in function.blocks.values() {
        for instruction in &block.instructions {
            match instruction.op {
                Op::Allocate { descriptor, size, flexible: None }
                    if !data.may_hide_references(descriptor) =>
                {
                    candidates.insert(
                        instruction.results[0],
                        Candidate { size, pieces: Pieces::default(), is_read: false },
                    );
                }
                // The header is at offset 0, and a slot would not have it.
                Op::Load { from: Place { base: Base::Object(object), offset: offset @ 1.. }, .. }
                | Op::Store { to: Place { base: Base::Object(object), offset: offset @ 1.. }, .. } => {
                    let stored =
                        if let Op::Store { value, .. } = instruction.op { Some(value) } else { None };
                    let ty = function.values[stored.unwrap_or_else(|| instruction.results[0])];
                    let fits = candidates.get_mut(&object).is_some_and(|candidate| {
                        candidate.is_read |= stored.is_none();
                        offset as u32 + ty.size() <= candidate.size && candidate.pieces.add(offset, ty)
                    });
                    stored
                        .into_iter()
                        .chain((!fits).then_some(object))
                        .for_each(|value| _ = candidates.remove(&value));
                }
                ref other => other.operands(|value| _ = candidates.remove(value)),
            }
        }
        block.terminator.operands(|value| _ = candidates.remove(value));
    }
    candidates
}
