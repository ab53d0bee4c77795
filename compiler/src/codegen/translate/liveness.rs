//! Which values depend on where an object is, and where each is still needed.
//!
//! Those are the movable references, and the numbers that are computed from them: a comparison, an
//! address, a distance. Cranelift would delay such a computation until its use, even past a
//! collection, so the result waits out a safepoint in the frame, though not as a root.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;

use crate::flow::graph::Predecessors;
use crate::flow::{Block, Function, Op, Type, Value};

pub struct Liveness {
    /// The block that defines each tracked value.
    homes: SecondaryMap<Value, Option<Block>>,
    /// The tracked values that a block needs from before it, in order. Its parameters are not among them.
    pub live_in: SecondaryMap<Block, Vec<Value>>,
    /// The numbers of the instructions at which a value is defined and last live.
    spans: SecondaryMap<Value, (u32, u32)>,
    /// The number of each value's last use in the current block, or `u32::MAX` if it outlives it.
    last_uses: SecondaryMap<Value, u32>,
}

impl Liveness {
    /// Walks up from each use to the definition, so the cost is the size of the answer.
    pub fn new(function: &Function, predecessors: &Predecessors) -> Self {
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
        let mut spans = SecondaryMap::<Value, (u32, u32)>::with_capacity(function.values.len());
        let mut ends = SecondaryMap::<Block, u32>::new();
        let mut distant_uses = Vec::new();
        let mut number = 0;
        for (block, data) in function.blocks.iter() {
            let is_reference = |value: Value| function.values[value] == Type::Ref;
            for &value in data.parameters.iter().filter(|&&value| is_reference(value)) {
                (homes[value], spans[value]) = (Some(block), (number, number));
            }
            for index in 0..=data.instructions.len() {
                let mut uses_tracked = false;
                let note_use = |&value: &Value| {
                    let Some(home) = homes[value] else { return };
                    (uses_tracked, spans[value].1) = (true, number + index as u32);
                    distant_uses.extend((home != block).then_some((value, block)));
                };
                let Some(instruction) = data.instructions.get(index) else {
                    data.terminator.operands(note_use);
                    break;
                };
                instruction.op.operands(note_use);
                for &value in &instruction.results {
                    let is_tracked = match instruction.op {
                        Op::Constant(_) | Op::Address(_) => uses_tracked,
                        Op::Load { .. } | Op::Call { .. } | Op::CompareAndSwap { .. } => is_reference(value),
                        _ => uses_tracked || is_reference(value),
                    };
                    if is_tracked {
                        (homes[value], spans[value]) =
                            (Some(block), (number + index as u32, number + index as u32));
                    }
                }
            }
            number += data.instructions.len() as u32;
            ends[block] = number;
            number += 1;
        }

        distant_uses.sort_unstable();
        let mut live_in = SecondaryMap::<Block, Vec<Value>>::new();
        let mut pending = Vec::new();
        for (value, block) in distant_uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                if homes[value] != Some(block) && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    for &from in &predecessors[block] {
                        spans[value].1 = spans[value].1.max(ends[from]);
                        pending.push(from);
                    }
                }
            }
        }
        Self { homes, live_in, spans, last_uses: SecondaryMap::new() }
    }

    pub fn is_tracked(&self, value: Value) -> bool {
        self.homes[value].is_some()
    }

    pub fn span(&self, value: Value) -> RangeInclusive<u32> {
        self.spans[value].0..=self.spans[value].1
    }

    /// Prepares [`Self::is_needed_after`] for a block whose first instruction has this number.
    pub fn enter(&mut self, function: &Function, block: Block, first: usize) {
        let data = &function.blocks[block];
        self.live_in[block].iter().for_each(|&value| self.last_uses[value] = 0);
        for (instruction, number) in data.instructions.iter().zip(first as u32..) {
            instruction.op.operands(|&value| self.last_uses[value] = number);
        }
        data.terminator.operands(|&value| self.last_uses[value] = (first + data.instructions.len()) as u32);
        for next in data.successors() {
            self.live_in[next].iter().for_each(|&value| self.last_uses[value] = u32::MAX);
        }
    }

    pub fn is_needed_after(&self, value: Value, number: usize) -> bool {
        self.last_uses[value] as usize > number
    }
}
