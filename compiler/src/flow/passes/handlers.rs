//! Gives each call that has a handler a block and a handler of its own.
//!
//! An exception leaves a block from its middle. Once the call is alone there, and its handler has
//! no other predecessor, the other passes can treat that edge like any other.

use cranelift_entity::SecondaryMap;

use crate::flow::{Block, BlockData, Edge, Function, Terminator, Type, graph};

pub fn isolate(function: &mut Function) -> bool {
    let mut throwers = SecondaryMap::<Block, usize>::new();
    for data in function.blocks.values() {
        if let Some(handler) = data.handler {
            let throws = matches!(data.terminator, Terminator::Throw(_));
            let is_alone = data.instructions.len() == 1 && matches!(data.terminator, Terminator::Jump(_));
            throwers[handler] += if is_alone && !throws { 1 } else { 2 };
        }
    }
    let mut changed = false;
    for block in function.blocks.keys() {
        if let Some(handler) = function.blocks[block].handler.filter(|&handler| throwers[handler] > 1) {
            split(function, block, handler);
            changed = true;
        }
    }
    graph::sort(function);
    changed
}

/// Afterwards only jumps lead from here to `handler`.
fn split(function: &mut Function, block: Block, handler: Block) {
    let BlockData { parameters, instructions, terminator, position, cold, .. } =
        function.blocks[block].take();
    let blank = |position| BlockData { cold, ..BlockData::ending_in(Terminator::Unreachable, position) };
    function.blocks[block] = BlockData { parameters, ..blank(position) };
    let mut current = block;
    for instruction in instructions {
        if !instruction.op.can_throw() {
            function.blocks[current].instructions.push(instruction);
            continue;
        }
        let (at, caught) = (instruction.position, function.values.push(Type::Ref));
        let landing = function.blocks.push(BlockData {
            parameters: [caught][..].into(),
            cold: true,
            ..BlockData::ending_in(Terminator::Jump(Edge::new(handler, &[caught])), at)
        });
        let next = function.blocks.push(blank(position));
        let call = function.blocks.push(BlockData {
            instructions: vec![instruction],
            terminator: Terminator::Jump(next.into()),
            handler: Some(landing),
            ..blank(at)
        });
        (function.blocks[current].terminator, function.blocks[current].position) =
            (Terminator::Jump(call.into()), at);
        current = next;
    }
    function.blocks[current].terminator = match terminator {
        Terminator::Throw(thrown) => Terminator::Jump(Edge::new(handler, &[thrown])),
        other => other,
    };
}
