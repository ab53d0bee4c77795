//! Who refers to a function or a global.

use std::ops::Range;

use iced_x86::{FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind};
use rayon::prelude::*;

use super::flow::{self, Mention};
use super::thread_locals::ThreadLocals;
use super::{Decoded, Register};
use crate::inspect::cancellation::is_wanted;
use crate::inspect::{Binary, Symbol, SymbolKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Of the instruction, or of the pointer.
    pub address: u64,
    pub kind: ReferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    Call,
    Jump,
    Read,
    /// Also an instruction that reads and then writes.
    Write,
    /// An instruction takes its address.
    Address,
    /// A pointer in data.
    Pointer,
}

impl ReferenceKind {
    pub fn name(self) -> &'static str {
        match self {
            ReferenceKind::Call => "call",
            ReferenceKind::Jump => "jump",
            ReferenceKind::Read => "read",
            ReferenceKind::Write => "write",
            ReferenceKind::Address => "address",
            ReferenceKind::Pointer => "pointer",
        }
    }
}

impl Binary {
    /// Every reference to the start of a function, or to any part of a global, in address order.
    /// References through the PLT and the GOT count as references to what they lead to.
    pub fn references_to(&self, symbol: &Symbol) -> Vec<Reference> {
        if symbol.kind == SymbolKind::ThreadLocal {
            return self.references_to_thread_local(symbol);
        }
        let size = if matches!(symbol.kind, SymbolKind::Function | SymbolKind::Import) {
            1
        } else {
            symbol.size.max(1)
        };
        let target = symbol.address..symbol.address.saturating_add(size);
        // Loads what every thread is about to need.
        self.relocated_pointers();
        let search = Search {
            binary: self,
            target: &target,
            own_code: symbol.range(),
            stubs: self.stubs_for(&target),
            slots: self.slots_for(&target),
        };
        let chunks = self.code_chunks().into_par_iter().filter(|_| is_wanted()).filter(|chunk| {
            !self.section_at(chunk.start).is_some_and(|section| section.name.starts_with(".plt"))
        });
        let mut references: Vec<Reference> = chunks.flat_map_iter(|chunk| search.in_code(chunk)).collect();
        references.extend(
            self.pointers_to(&target)
                .into_iter()
                .map(|address| Reference { address, kind: ReferenceKind::Pointer }),
        );
        references.sort_by_key(|reference| reference.address);
        references.dedup();
        references
    }

    fn references_to_thread_local(&self, symbol: &Symbol) -> Vec<Reference> {
        let chunks = self.code_chunks().into_par_iter().filter(|_| is_wanted());
        let found = chunks.map_init(
            || ThreadLocals::of(self),
            |follower, chunk| {
                let references = self.decode(chunk).filter_map(|instruction| {
                    let used = follower
                        .as_mut()?
                        .step(&instruction)
                        .filter(|it| it.variable.address == symbol.address)?;
                    let kind =
                        used.operand.map_or(ReferenceKind::Address, |operand| access(&instruction, operand));
                    Some(Reference { address: instruction.ip(), kind })
                });
                references.collect::<Vec<_>>()
            },
        );
        found.flatten_iter().collect()
    }

    fn stubs_for(&self, target: &Range<u64>) -> Vec<u64> {
        let tables = self
            .sections()
            .filter(|section| section.is_code() && section.name.contains("plt") && section.has_contents());
        let stubs = tables.flat_map(|table| {
            (table.address..table.address + self.section_data(table).len() as u64).step_by(8)
        });
        stubs
            .filter(|&stub| self.stub_target(stub).is_some_and(|leads_to| target.contains(&leads_to)))
            .collect()
    }

    fn slots_for(&self, target: &Range<u64>) -> Vec<u64> {
        let tables = self.sections().filter(|section| section.name.starts_with(".got"));
        let real = tables.map(|table| (table.address, self.section_data(table).len() / 8));
        let made_up = self
            .objects
            .iter()
            .filter_map(|object| object.placement.as_ref())
            .map(|placed| (placed.got, placed.symbols.len()));
        let slots = real
            .chain(made_up)
            .flat_map(|(start, count)| (0..count as u64).map(move |index| start.wrapping_add(8 * index)));
        slots.filter(|&slot| self.got_entry(slot).is_some_and(|entry| target.contains(&entry))).collect()
    }

    fn pointers_to(&self, target: &Range<u64>) -> Vec<u64> {
        let relocated = self.relocated_pointers().iter().filter(|(_, to)| target.contains(to));
        let mut places: Vec<u64> = relocated.map(|&(place, _)| place).collect();
        if self.has_fixed_addresses() {
            for section in self.sections().filter(|section| matches!(section.role(), "data" | "constants")) {
                let (skipped, data) = (section.address.wrapping_neg() % 8, self.section_data(section));
                let words =
                    data.get(skipped as usize..).unwrap_or_default().as_chunks::<8>().0.iter().enumerate();
                let found = words.filter(|(_, word)| target.contains(&u64::from_le_bytes(**word)));
                places
                    .extend(found.map(|(index, _)| section.address.wrapping_add(skipped + 8 * index as u64)));
            }
        }
        let is_bookkeeping = |name: &str| name.starts_with(".got") || name.starts_with(".eh_frame");
        places.retain(|&place| self.section_at(place).is_some_and(|section| !is_bookkeeping(&section.name)));
        places
    }
}

struct Search<'a> {
    binary: &'a Binary,
    target: &'a Range<u64>,
    own_code: Range<u64>,
    stubs: Vec<u64>,
    slots: Vec<u64>,
}

impl Search<'_> {
    fn in_code(&self, chunk: Range<u64>) -> Vec<Reference> {
        let (mut references, mut factory) = (Vec::new(), InstructionInfoFactory::new());
        // Position-independent code loads an address into a register, then uses that.
        let mut holders: Vec<Register> = Vec::new();
        for instruction in self.binary.decode(chunk) {
            let kind = self.kind_of(&instruction);
            let used = holders.iter().find_map(|&register| use_through(&instruction, register));
            references.extend(kind.or(used).map(|kind| Reference { address: instruction.ip(), kind }));
            if !holders.is_empty() {
                let written: Vec<Register> = flow::written_registers(&mut factory, &instruction).collect();
                holders.retain(|register| {
                    !written.contains(register) && instruction.flow_control() == FlowControl::Next
                });
            }
            if kind == Some(ReferenceKind::Address)
                && matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Lea)
            {
                holders.extend(Register::containing(instruction.op0_register()));
            }
        }
        references
    }

    fn kind_of(&self, instruction: &Decoded) -> Option<ReferenceKind> {
        let transfer = match instruction.mnemonic() {
            Mnemonic::Call => ReferenceKind::Call,
            _ => ReferenceKind::Jump,
        };
        let leads_to_target = |address: u64| self.target.contains(&address) || self.stubs.contains(&address);
        if let Some(to) = flow::direct_target(instruction) {
            let is_loop = transfer == ReferenceKind::Jump && self.own_code.contains(&instruction.ip());
            return (leads_to_target(to) && !is_loop).then_some(transfer);
        }
        if flow::fixed_address(instruction).is_some_and(|slot| self.slots.contains(&slot)) {
            let is_transfer = matches!(instruction.mnemonic(), Mnemonic::Call | Mnemonic::Jmp);
            return Some(if is_transfer { transfer } else { ReferenceKind::Address });
        }
        let Mention { operand, .. } =
            self.binary.mentions(instruction).find(|mention| leads_to_target(mention.address))?;
        Some(if instruction.op_kind(operand) == OpKind::Memory {
            access(instruction, operand)
        } else {
            ReferenceKind::Address
        })
    }
}

fn use_through(instruction: &Decoded, register: Register) -> Option<ReferenceKind> {
    if instruction.mnemonic() == Mnemonic::Call
        && Register::containing(instruction.op0_register()) == Some(register)
    {
        return Some(ReferenceKind::Call);
    }
    let operand = instruction
        .op_kinds()
        .position(|kind| kind == OpKind::Memory)
        .filter(|_| Register::containing(instruction.memory_base()) == Some(register))?;
    Some(access(instruction, operand as u32)).filter(|&kind| kind != ReferenceKind::Address)
}

fn access(instruction: &Decoded, operand: u32) -> ReferenceKind {
    match InstructionInfoFactory::new().info(instruction).op_access(operand) {
        OpAccess::Read | OpAccess::CondRead => ReferenceKind::Read,
        OpAccess::None | OpAccess::NoMemAccess => ReferenceKind::Address,
        _ => ReferenceKind::Write,
    }
}
