//! Which thread-local variable an instruction uses. Code reaches one at an offset from the thread pointer, from its
//! module's block, or through the GOT, and the offset may travel in a register.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpKind};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use super::flow::{self, written_registers};
use super::{Decoded, Register};
use crate::inspect::names::containing;
use crate::inspect::{Binary, Symbol, SymbolKind};

pub(crate) struct Layout {
    variables: Vec<Symbol>,
    /// Where the thread pointer and the module's block are, among the addresses that the variables go by.
    thread_pointer: u64,
    block: u64,
    /// The variable that each GOT slot stands for. `None` is the block as a whole.
    slots: FxHashMap<u64, Option<u64>>,
}

/// Sees a run of instructions in order.
pub(super) struct ThreadLocals<'a> {
    binary: &'a Binary,
    layout: &'a Layout,
    held: Vec<(Register, Held)>,
    factory: InstructionInfoFactory,
}

#[derive(Clone, Copy, PartialEq)]
enum Held {
    /// The thread pointer or the block, which offsets are added to.
    Base(u64),
    /// From the thread pointer.
    Offset(u64),
    /// What makes `__tls_get_addr` return the block.
    Module,
}

pub(super) struct Use<'a> {
    pub variable: &'a Symbol,
    /// The operand that is the variable's memory. With none, only its address is worked out.
    pub operand: Option<u32>,
}

impl Layout {
    fn of(binary: &Binary) -> Option<Self> {
        let sections = || binary.sections().filter(|section| section.is_thread_local());
        let (start, end) = (sections().next()?.address, sections().map(|it| it.range().end).max()?);
        let alignment = sections().map(|section| section.alignment).max()?.max(1);
        // An object's offsets are relocated to the variables' own addresses.
        let (block, thread_pointer) = if binary.kind().is_linked() {
            (start, end.checked_next_multiple_of(alignment)?)
        } else {
            (0, 0)
        };
        let variables =
            binary.globals().iter().filter(|it| it.kind == SymbolKind::ThreadLocal).cloned().collect();
        Some(Self { variables, thread_pointer, block, slots: dynamic_slots(binary, block) })
    }

    fn variable_at(&self, address: u64) -> Option<&Symbol> {
        containing(&self.variables, address, 0)
    }
}

impl<'a> ThreadLocals<'a> {
    /// `None` if the file has no such variables.
    pub fn of(binary: &'a Binary) -> Option<Self> {
        let layout = binary.thread_locals.get_or_init(|| Layout::of(binary)).as_ref()?;
        Some(Self { binary, layout, held: Vec::new(), factory: InstructionInfoFactory::new() })
    }

    pub fn step(&mut self, instruction: &Decoded) -> Option<Use<'a>> {
        let used = self.address_used(instruction);
        let used = used.and_then(|(address, operand)| {
            Some(Use { variable: self.layout.variable_at(address)?, operand })
        });
        let loaded = self.loaded_by(instruction);
        if !self.held.is_empty() {
            let written: Vec<Register> = written_registers(&mut self.factory, instruction).collect();
            self.held.retain(|(register, _)| match instruction.mnemonic() {
                Mnemonic::Call => register.is_callee_saved(),
                Mnemonic::Ret | Mnemonic::Jmp => false,
                _ => !written.contains(register),
            });
        }
        self.held.extend(loaded);
        used
    }

    fn held_in(&self, register: iced_x86::Register) -> Option<Held> {
        let register = Register::containing(register)?;
        self.held.iter().find(|(other, _)| *other == register).map(|&(_, held)| held)
    }

    fn address_used(&self, instruction: &Decoded) -> Option<(u64, Option<u32>)> {
        let destination =
            self.held_in(instruction.op0_register()).filter(|_| instruction.mnemonic() == Mnemonic::Add);
        match (destination, wide_constant(instruction)) {
            (Some(Held::Base(base)), Some(offset)) => return Some((base.wrapping_add(offset), None)),
            (Some(Held::Offset(offset)), _) if reads_thread_pointer(instruction) => {
                return Some((self.layout.thread_pointer.wrapping_add(offset), None));
            }
            _ => {}
        }
        let operand = instruction.op_kinds().position(|kind| kind == OpKind::Memory)? as u32;
        if instruction.is_ip_rel_memory_operand() {
            return Some((self.slot(instruction)??, None));
        }
        let base = match (instruction.segment_prefix(), self.held_in(instruction.memory_base())) {
            (iced_x86::Register::FS, _) if reads_thread_pointer(instruction) => return None,
            (iced_x86::Register::FS, Some(Held::Offset(offset))) => {
                self.layout.thread_pointer.wrapping_add(offset)
            }
            (iced_x86::Register::FS, _) => self.layout.thread_pointer,
            (_, Some(Held::Base(base))) => base,
            _ => return None,
        };
        Some((base.wrapping_add(instruction.memory_displacement64()), Some(operand)))
    }

    fn slot(&self, instruction: &Decoded) -> Option<Option<u64>> {
        let slot = flow::fixed_address(instruction)?;
        let in_object = || self.binary.got_entry(slot).filter(|_| !self.binary.kind().is_linked());
        self.layout.slots.get(&slot).copied().or_else(|| in_object().map(Some))
    }

    fn loaded_by(&self, instruction: &Decoded) -> Option<(Register, Held)> {
        let held = match instruction.mnemonic() {
            Mnemonic::Call if self.held_in(iced_x86::Register::RDI) == Some(Held::Module) => {
                return Some((Register::RAX, Held::Base(self.layout.block)));
            }
            Mnemonic::Lea if self.slot(instruction) == Some(None) => Held::Module,
            Mnemonic::Mov if reads_thread_pointer(instruction) => Held::Base(self.layout.thread_pointer),
            Mnemonic::Mov if instruction.op1_kind() == OpKind::Register => {
                self.held_in(instruction.op1_register())?
            }
            Mnemonic::Mov => {
                let pointer = self.layout.thread_pointer;
                let loaded = || Some(self.slot(instruction)??.wrapping_sub(pointer));
                let offset = wide_constant(instruction).or_else(loaded)?;
                self.layout.variable_at(pointer.wrapping_add(offset)).map(|_| Held::Offset(offset))?
            }
            _ => return None,
        };
        Some((Register::containing(instruction.op0_register())?, held))
    }
}

/// The thread pointer is the first word of what it points to.
fn reads_thread_pointer(instruction: &Decoded) -> bool {
    instruction.segment_prefix() == iced_x86::Register::FS
        && instruction.memory_base() == iced_x86::Register::None
        && instruction.memory_displacement64() == 0
}

/// The constant of an instruction that has room for a relocated offset.
fn wide_constant(instruction: &Decoded) -> Option<u64> {
    (instruction.op1_kind() == OpKind::Immediate32to64).then(|| instruction.immediate(1))
}

fn dynamic_slots(binary: &Binary, block: u64) -> FxHashMap<u64, Option<u64>> {
    let mut slots = FxHashMap::default();
    let Some(object) = binary.objects.first().filter(|_| binary.kind().is_linked()) else { return slots };
    for (relocation, symbol) in object.dynamic_relocations() {
        let slot = relocation.r_offset.get(LE);
        let symbol = symbol.filter(|_| relocation.r_sym(LE, false) != 0);
        let offset = match (relocation.r_type(LE, false), symbol) {
            (_, Some(symbol)) if symbol.st_shndx.get(LE) == elf::SHN_UNDEF => continue,
            (elf::R_X86_64_DTPMOD64 | elf::R_X86_64_TPOFF64 | elf::R_X86_64_TLSDESC, Some(symbol)) => {
                Some(symbol.st_value.get(LE))
            }
            (elf::R_X86_64_TPOFF64 | elf::R_X86_64_TLSDESC, None) => Some(relocation.r_addend.get(LE) as u64),
            // The next word has the offset of a variable of the module's own, or 0 for its whole block.
            (elf::R_X86_64_DTPMOD64, None) => binary.pointer_at(slot.wrapping_add(8)).filter(|&at| at != 0),
            _ => continue,
        };
        slots.insert(slot, offset.map(|offset| block.wrapping_add(offset)));
    }
    slots
}
