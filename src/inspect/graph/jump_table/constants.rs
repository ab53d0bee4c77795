//! Where addresses are kept when a block starts. A loop may load its table's address long before the jump,
//! and move it between registers and the stack meanwhile.

use std::collections::BTreeSet;

use iced_x86::{InstructionInfoFactory, Mnemonic, OpKind};

use super::super::body::{Body, Step};
use super::super::machine::Draft;
use crate::inspect::code::flow::{Flow, written_registers};
use crate::inspect::code::{Decoded, Register, Slot};
use crate::inspect::roots::Place;

/// The places that hold the same address on every known path.
pub(super) type Known = Vec<(Place, u64)>;

/// Unoptimised code fills hundreds of slots with addresses that no jump needs.
const MAX_KNOWN: usize = 48;

pub(super) fn on_entry(body: &Body<'_>, draft: &Draft) -> Vec<Known> {
    let mut factory = InstructionInfoFactory::new();
    let written: Vec<u16> = body.steps.iter().map(|step| written_mask(&mut factory, step)).collect();
    let mut known: Vec<Option<Known>> = vec![None; draft.blocks.len()];
    let entry = body.index_of(body.ranges[0].start);
    let mut pending: BTreeSet<usize> =
        draft.blocks.iter().position(|block| Some(block.steps.start) == entry).into_iter().collect();
    while let Some(block) = pending.pop_first() {
        let mut state = known[block].get_or_insert_default().clone();
        for index in draft.blocks[block].steps.clone() {
            advance(body, &mut state, &body.steps[index].instruction, written[index]);
        }
        for &(next, ..) in &draft.blocks[block].edges {
            let count = known[next].as_ref().map(Vec::len);
            let merged = known[next].get_or_insert_with(|| state.clone());
            merged.retain(|fact| state.contains(fact));
            if count != Some(merged.len()) {
                pending.insert(next);
            }
        }
    }
    known.into_iter().map(Option::unwrap_or_default).collect()
}

/// A bit for each register that the step changes.
fn written_mask(factory: &mut InstructionInfoFactory, step: &Step) -> u16 {
    // The compiler may know that a callee spares some registers, so only the result is lost.
    if let Flow::Call(_) = step.flow {
        return 1 << Register::RAX.0;
    }
    written_registers(factory, &step.instruction).fold(0, |mask, register| mask | 1 << register.0)
}

fn advance(body: &Body<'_>, state: &mut Known, instruction: &Decoded, written: u16) {
    let held_in = |place: Place| state.iter().find(|(other, _)| *other == place).map(|(_, address)| *address);
    let address = match instruction.mnemonic() {
        Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => Some(instruction.memory_displacement64()),
        Mnemonic::Mov => match instruction.try_immediate(1) {
            Ok(number) => Some(number).filter(|&number| {
                body.binary.has_fixed_addresses() && body.binary.section_at(number).is_some()
            }),
            Err(_) => place_of(instruction, 1).and_then(held_in),
        },
        _ => None,
    };
    let is_store =
        !matches!(instruction.mnemonic(), Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push | Mnemonic::Jmp);
    let destination = place_of(instruction, 0).filter(|_| is_store);
    state.retain(|&(place, _)| written >> place.register().0 & 1 == 0 && Some(place) != destination);
    let has_room = state.len() < MAX_KNOWN;
    state.extend(destination.zip(address).filter(|(place, _)| place.offset().is_none() || has_room));
}

fn place_of(instruction: &Decoded, operand: u32) -> Option<Place> {
    match instruction.op_kind(operand) {
        OpKind::Register => Register::containing(instruction.op_register(operand)).map(Place::Register),
        OpKind::Memory => Slot::of(instruction)
            .filter(|slot| matches!(slot.register, Register::RSP | Register::RBP))
            .map(Place::Memory),
        _ => None,
    }
}
