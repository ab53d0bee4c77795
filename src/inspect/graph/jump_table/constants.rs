//! Which registers hold a constant when a block starts. A loop may load its table's address long before.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpKind};

use super::super::body::Body;
use super::super::machine::Draft;
use crate::inspect::code::flow::{Flow, written_registers};
use crate::inspect::code::{Decoded, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// No path that we know of gives it a value that the compiler would use.
    Unset,
    Constant(u64),
    Varying,
}

pub(super) type Known = [Content; 16];

pub(super) fn on_entry(body: &Body<'_>, draft: &Draft) -> Vec<Known> {
    let mut factory = InstructionInfoFactory::new();
    let effects: Vec<[Option<Content>; 16]> = (draft.blocks.iter())
        .map(|block| {
            let mut effect = [None; 16];
            for step in &body.steps[block.steps.clone()] {
                let content = constant_loaded(&step.instruction).map_or(Content::Varying, Content::Constant);
                for register in written_registers(&mut factory, &step.instruction) {
                    effect[usize::from(register.0)] = Some(content);
                }
                // The compiler may know that a callee spares some registers, so only the result is lost.
                if let Flow::Call(_) = step.flow {
                    effect[usize::from(Register::RAX.0)] = Some(Content::Varying);
                }
            }
            effect
        })
        .collect();
    let mut known = vec![[Content::Unset; 16]; draft.blocks.len()];
    let entry = body.index_of(body.ranges[0].start);
    let mut pending: Vec<usize> =
        draft.blocks.iter().position(|block| Some(block.steps.start) == entry).into_iter().collect();
    pending.iter().for_each(|&entry| known[entry] = [Content::Varying; 16]);
    while let Some(block) = pending.pop() {
        let leaving: Known =
            std::array::from_fn(|register| effects[block][register].unwrap_or(known[block][register]));
        for &(next, ..) in &draft.blocks[block].edges {
            let merged = std::array::from_fn(|register| match (known[next][register], leaving[register]) {
                (Content::Unset, other) => other,
                (old, new) if old == new => old,
                _ => Content::Varying,
            });
            if std::mem::replace(&mut known[next], merged) != merged {
                pending.push(next);
            }
        }
    }
    known
}

fn constant_loaded(instruction: &Decoded) -> Option<u64> {
    match instruction.mnemonic() {
        Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => Some(instruction.memory_displacement64()),
        Mnemonic::Mov
            if instruction.op0_kind() == OpKind::Register && instruction.op0_register().size() >= 4 =>
        {
            instruction.try_immediate(1).ok()
        }
        _ => None,
    }
}
