//! Where each movable reference is still needed.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;

use crate::flow::graph::Predecessors;
use crate::flow::{Block, Function, Op, Type, Value};

pub struct Liveness {
    /// The references that a block needs from before it, in order. Its parameters are not among them.
    pub live_in: SecondaryMap<Block, Vec<Value>>,
    /// The numbers of the instructions at which a reference is defined and last live.
    spans: SecondaryMap<Value, (u32, u32)>,
    /// The number of each reference's last use in the current block, or `u32::MAX` if it outlives it.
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
            let mut note = |number: u32, value: Value, is_definition: bool| {
                if is_definition && function.values[value] == Type::Ref {
                    (homes[value], spans[value]) = (Some(block), (number, number));
                } else if let Some(home) = homes[value] {
                    spans[value].1 = number;
                    distant_uses.extend((home != block).then_some((value, block)));
                }
            };
            data.parameters.iter().for_each(|&value| note(number, value, true));
            for instruction in &data.instructions {
                instruction.op.operands(|&value| note(number, value, false));
                if !matches!(instruction.op, Op::Constant(_) | Op::Address(_)) {
                    instruction.results.iter().for_each(|&value| note(number, value, true));
                }
                number += 1;
            }
            data.terminator.operands(|&value| note(number, value, false));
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
        Self { live_in, spans, last_uses: SecondaryMap::new() }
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
