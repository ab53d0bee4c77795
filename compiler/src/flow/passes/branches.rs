//! Tidies the shape of the graph.

use cranelift_entity::SecondaryMap;

use super::edit::Aliases;
use crate::flow::{Block, Edge, Function, Instruction, Op, Terminator, Value, graph};

/// A branch that would take more selects than this stays a branch.
const MOST_SELECTS: usize = 2;

/// Skips empty blocks, drops parameters that always get one value, and joins blocks that run in a row.
pub fn straighten(function: &mut Function) -> bool {
    let skipped = skip_empty_blocks(function);
    if skipped {
        graph::sort(function);
    }
    let dropped = drop_settled_parameters(function);
    let joined = join_blocks(function);
    if joined {
        graph::sort(function);
    }
    skipped || dropped || joined
}

fn skip_empty_blocks(function: &mut Function) -> bool {
    let mut uses = SecondaryMap::<Value, usize>::with_capacity(function.values.len());
    function.blocks.values().for_each(|block| block.operands(|&value| uses[value] += 1));
    let mut is_skippable = SecondaryMap::<Block, bool>::new();
    for (block, data) in function.blocks.iter() {
        let Terminator::Jump(onward) = &data.terminator else { continue };
        let is_only_passed_on =
            |value: &Value| uses[*value] == onward.arguments.iter().filter(|it| *it == value).count();
        is_skippable[block] = data.instructions.is_empty()
            && (!data.cold || function.blocks[onward.block].cold)
            && data.parameters.iter().all(is_only_passed_on);
    }

    // Later blocks first, so that a chain of empty blocks has been shortened when its start is reached.
    let mut changed = false;
    for block in function.blocks.keys().rev() {
        let mut terminator =
            std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
        for edge in
            terminator.edges_mut().iter_mut().filter(|edge| edge.block > block && is_skippable[edge.block])
        {
            let empty = &function.blocks[edge.block];
            let Terminator::Jump(onward) = &empty.terminator else { continue };
            if onward.block != edge.block {
                let passed = |&value| {
                    empty.parameters.iter().position(|&it| it == value).map_or(value, |it| edge.arguments[it])
                };
                *edge =
                    Edge { block: onward.block, arguments: onward.arguments.iter().map(passed).collect() };
                changed = true;
            }
        }
        if let Terminator::Branch(_, [then, otherwise]) = &terminator
            && then == otherwise
        {
            terminator = Terminator::Jump(then.clone());
            changed = true;
        }
        function.blocks[block].terminator = terminator;
    }
    changed
}

fn drop_settled_parameters(function: &mut Function) -> bool {
    let mut incoming = SecondaryMap::<Block, Vec<&Edge>>::new();
    let edges = function.blocks.values().flat_map(|block| block.terminator.edges());
    edges.filter(|edge| !edge.arguments.is_empty()).for_each(|edge| incoming[edge.block].push(edge));
    let mut aliases = Aliases::default();
    let mut progressed = true;
    while std::mem::take(&mut progressed) {
        for (block, edges) in incoming.iter() {
            for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
                let mut values =
                    edges.iter().map(|it| aliases.resolve(it.arguments[index])).filter(|&it| it != parameter);
                if aliases.resolve(parameter) == parameter
                    && let Some(first) = values.next()
                    && values.all(|other| other == first)
                {
                    aliases.set(parameter, first);
                    progressed = true;
                }
            }
        }
    }
    aliases.apply(function);
    !aliases.is_empty() && function.retain_parameters(|parameter| aliases.resolve(parameter) == parameter)
}

/// A block with one predecessor has lost its parameters by now.
fn join_blocks(function: &mut Function) -> bool {
    let predecessors = graph::predecessors(function);
    let mut changed = false;
    for block in function.blocks.keys() {
        while let Terminator::Jump(Edge { block: next, .. }) = function.blocks[block].terminator
            && predecessors[next].len() == 1
            && [block, next].iter().all(|&it| function.blocks[it].handler.is_none())
        {
            let next = function.blocks[next].take();
            let data = &mut function.blocks[block];
            data.instructions.extend(next.instructions);
            (data.terminator, data.position) = (next.terminator, next.position);
            data.cold |= next.cold && block != Block::ENTRY;
            changed = true;
        }
    }
    changed
}

/// Turns a branch that only chooses values into selects. This hides constants from the other
/// passes, so it comes last.
pub fn make_selects(function: &mut Function) -> bool {
    let mut changed = false;
    for data in function.blocks.values_mut() {
        let Terminator::Branch(condition, [then, otherwise]) = &data.terminator else { continue };
        let pairs = || then.arguments.iter().copied().zip(otherwise.arguments.iter().copied());
        let differing = || pairs().filter(|(first, second)| first != second);
        // The processor has no conditional move for floats.
        if then.block != otherwise.block
            || differing().count() > MOST_SELECTS
            || differing().any(|(value, _)| function.values[value].is_float())
        {
            continue;
        }
        let choose = |(first, second): (Value, Value)| {
            if first == second {
                return first;
            }
            let chosen = function.values.push(function.values[first]);
            data.instructions.push(Instruction::new(
                Op::Select(*condition, first, second),
                Some(chosen),
                data.position,
            ));
            chosen
        };
        data.terminator =
            Terminator::Jump(Edge { block: then.block, arguments: pairs().map(choose).collect() });
        changed = true;
    }
    if changed {
        straighten(function);
    }
    changed
}
