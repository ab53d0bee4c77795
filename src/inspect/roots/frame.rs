//! The stack frame at a safepoint: the return address, saved registers, locals and roots.

use super::{Place, RootName, Safepoint};
use crate::inspect::{Binary, Location, Register, Slot};

#[derive(Clone, Debug)]
pub struct FrameSlot {
    /// From the canonical frame address, so the return address is at -8.
    pub offset: i64,
    /// As the code addresses it.
    pub slot: Slot,
    pub size: u64,
    pub holds: SlotUse,
}

#[derive(Clone, Debug)]
pub enum SlotUse {
    ReturnAddress,
    Saved(Register),
    Root(Option<RootName>),
    Variable { name: String, type_name: Option<String> },
}

impl Binary {
    /// What is known of the frame, from the highest address down. Empty if nothing says where the frame is.
    pub fn stack_frame(&self, safepoint: &Safepoint) -> Vec<FrameSlot> {
        let call = safepoint.call_address();
        let row = self.unwind_row_at(call);
        let by_size = safepoint.frame_size.map(|size| Slot { register: Register::RSP, offset: size as i64 });
        let by_rule = row.as_ref().and_then(|row| row.frame_address);
        // OCaml's tables are right where its unwind rules are not; LLVM's sizes leave out pushed arguments.
        let bases =
            if safepoint.format == super::RootFormat::Llvm { [by_rule, by_size] } else { [by_size, by_rule] };
        let offset_of = |slot: Slot| {
            bases
                .iter()
                .flatten()
                .find(|base| base.register == slot.register)
                .map(|base| slot.offset.wrapping_sub(base.offset))
        };
        let preferred = safepoint
            .roots
            .first()
            .and_then(|root| bases.into_iter().flatten().find(|base| base.register == root.place.register()));
        let Some(base) = preferred.or(by_rule).or(by_size) else { return Vec::new() };
        let mut slots = Vec::new();
        let mut add = |offset: i64, size: u64, holds: SlotUse| {
            slots.push(FrameSlot { offset, slot: base.plus(offset), size, holds })
        };
        add(-8, 8, SlotUse::ReturnAddress);
        for root in &safepoint.roots {
            if let Place::Memory(slot) = root.place {
                offset_of(slot)
                    .into_iter()
                    .for_each(|offset| add(offset, 8, SlotUse::Root(root.name.clone())));
            }
        }
        for &(register, offset) in row.iter().flat_map(|row| &row.saved) {
            add(offset, 8, SlotUse::Saved(register));
        }
        for (variable, _) in self.variables_at(call) {
            for (part, _, size) in variable.location_at(call).parts() {
                let offset = match part {
                    Location::Frame(offset) => Some(*offset),
                    Location::Memory(slot) => offset_of(*slot),
                    _ => None,
                };
                let holds =
                    SlotUse::Variable { name: variable.name.clone(), type_name: variable.type_name.clone() };
                offset
                    .into_iter()
                    .for_each(|offset| add(offset, size.or(variable.size).unwrap_or(8), holds.clone()));
            }
        }
        slots.sort_by_key(|slot| std::cmp::Reverse(slot.offset));
        slots.dedup_by(|later, first| later.offset == first.offset && later.size <= first.size);
        slots
    }
}
