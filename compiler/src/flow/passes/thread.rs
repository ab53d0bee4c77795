//! Sends an edge straight to the far side of a branch that its arguments decide.
//!
//! This is what is left of `and`, `or`, and of testing the union that an inlined `next` returns.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{fold, promote};
use crate::flow::{
    Block, BlockData, Edge, Function, Instruction, Op, Position, Slot, Terminator, Value, Values, graph,
};

/// A block with more instructions than this is not worth copying.
const MOST_COPIED: usize = 6;

type Renaming = FxHashMap<Value, Value>;

pub fn thread_jumps(function: &mut Function) -> bool {
    let predecessors = graph::predecessors(function);
    let constants = function.constants();
    // Each copy, with its original and what it calls the original's values.
    let mut copies: Vec<(Block, Block, Renaming)> = Vec::new();
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].terminator.edges().len() {
            let edge = &function.blocks[block].terminator.edges().as_slice()[index];
            // Passing a loop's header would give the loop a second entry.
            let is_merge = || matches!(predecessors[edge.block][..], [_, .., last] if last < edge.block);
            if !edge.arguments.iter().any(|&value| constants[value].is_some()) || !is_merge() {
                continue;
            }
            let Some(onward) = decide(function, edge, &constants).cloned() else { continue };
            let (original, edge) = (edge.block, edge.clone());
            let (copy, renaming) = copy_block(function, &edge, onward);
            function.blocks[block].terminator.edges_mut()[index] = copy.into();
            copies.push((copy, original, renaming));
        }
    }
    if copies.is_empty() {
        return false;
    }
    reconnect(function, &copies);
    graph::sort(function);
    promote::promote_slots(function);
    true
}

/// The edge by which control leaves the block that `edge` enters, if that is known.
fn decide<'a>(
    function: &'a Function,
    edge: &Edge,
    constants: &SecondaryMap<Value, Option<u64>>,
) -> Option<&'a Edge> {
    let data = &function.blocks[edge.block];
    if data.instructions.len() > MOST_COPIED || data.instructions.iter().any(|it| it.op.is_safepoint()) {
        return None;
    }
    let arguments = data.parameters.iter().zip(&edge.arguments);
    let mut known: FxHashMap<_, _> =
        arguments.filter_map(|(&name, &value)| Some((name, constants[value]?))).collect();
    for instruction in &data.instructions {
        let [result] = instruction.results[..] else { continue };
        let constant = |value| known.get(&value).copied().or(constants[value]);
        known.extend(
            fold::evaluate(function, &instruction.op, function.values[result], constant)
                .map(|it| (result, it)),
        );
    }
    fold::taken_edge(&data.terminator, |value| known.get(&value).copied())
}

fn copy_block(function: &mut Function, edge: &Edge, onward: Edge) -> (Block, Renaming) {
    let original = &function.blocks[edge.block];
    let mut renaming: Renaming =
        original.parameters.iter().copied().zip(edge.arguments.iter().copied()).collect();
    let mut copy =
        BlockData { parameters: Values::new(), terminator: Terminator::Jump(onward), ..original.clone() };
    for result in copy.instructions.iter_mut().flat_map(|instruction| &mut instruction.results) {
        let renamed = function.values.push(function.values[*result]);
        renaming.insert(std::mem::replace(result, renamed), renamed);
    }
    copy.operands_mut(|value| *value = renaming.get(value).copied().unwrap_or(*value));
    (function.blocks.push(copy), renaming)
}

/// A value of a copied block now has several definitions. They meet in a slot, for promotion to
/// make parameters of.
fn reconnect(function: &mut Function, copies: &[(Block, Block, Renaming)]) {
    let mut slots = FxHashMap::<Value, (Slot, Block)>::default();
    for (copy, original, renaming) in copies {
        for value in function.blocks[*original].definitions().collect::<Vec<_>>() {
            let is_new = !slots.contains_key(&value);
            let (slot, _) = *slots.entry(value).or_insert_with(|| (function.scratch_slot(8), *original));
            let definitions =
                [(*copy, renaming[&value])].into_iter().chain(is_new.then_some((*original, value)));
            for (block, value) in definitions {
                let store = Instruction::new(Op::Store { to: slot.into(), value }, None, Position::NONE);
                function.blocks[block].instructions.push(store);
            }
        }
    }
    for (block, data) in function.blocks.iter_mut() {
        // At the start of the block, since a copy goes on to store the values of its original.
        let mut loads = Vec::new();
        data.operands_mut(|value| {
            if let Some(&(slot, _)) = slots.get(value).filter(|&&(_, home)| home != block) {
                *value = function.values.push(function.values[*value]);
                loads.push(Instruction::new(
                    Op::Load { from: slot.into(), immutable: false },
                    Some(*value),
                    Position::NONE,
                ));
            }
        });
        data.instructions.splice(..0, loads);
    }
}
