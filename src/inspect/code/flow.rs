//! What one instruction does to the flow of control, and which fixed addresses it mentions.

use iced_x86::{FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::Decoded;
use crate::inspect::Binary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// With its target, past any PLT stub or GOT slot, if that is fixed.
    Call(Option<u64>),
    Jump(u64),
    Branch(u64),
    IndirectJump,
    Return,
    Trap,
}

impl Binary {
    pub(crate) fn flow_of(&self, instruction: &Decoded) -> Flow {
        let direct = direct_target(instruction);
        let through_got = || self.got_entry(fixed_address(instruction)?);
        match (instruction.flow_control(), direct) {
            (FlowControl::Next, _)
                if instruction.mnemonic() == Mnemonic::Hlt && !self.resumes_after_halt() =>
            {
                Flow::Trap
            }
            (FlowControl::Call, Some(target)) => Flow::Call(Some(self.stub_target(target).unwrap_or(target))),
            (FlowControl::IndirectCall, _) => Flow::Call(through_got()),
            (FlowControl::UnconditionalBranch, Some(target)) => Flow::Jump(target),
            (FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend, Some(target)) => {
                Flow::Branch(target)
            }
            (FlowControl::IndirectBranch, _) => through_got().map_or(Flow::IndirectJump, Flow::Jump),
            (FlowControl::Return, _) => Flow::Return,
            (FlowControl::Exception, _) => Flow::Trap,
            (FlowControl::Interrupt, _) if instruction.mnemonic() == Mnemonic::Int3 => Flow::Trap,
            _ => Flow::Next,
        }
    }

    /// Only a kernel may halt; in a program it is a way to crash.
    fn resumes_after_halt(&self) -> bool {
        self.has_section("__ex_table") || self.has_section(".modinfo")
    }
}

pub(crate) fn direct_target(instruction: &Decoded) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64())
}

pub(crate) fn has_memory_operand(instruction: &Decoded) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The address of a memory operand that depends on no register.
pub(crate) fn fixed_address(instruction: &Decoded) -> Option<u64> {
    let is_fixed = instruction.memory_base() == Register::RIP
        || (instruction.memory_base() == Register::None
            && instruction.memory_index() == Register::None
            && instruction.segment_prefix() != Register::FS
            && has_memory_operand(instruction));
    is_fixed.then(|| instruction.memory_displacement64())
}

/// Whether it is one of the instructions that fill the room before an aligned address.
pub(crate) fn is_padding(instruction: &Decoded) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}

pub(crate) fn is_read(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

pub(crate) fn is_write(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

/// The general registers that an instruction may change.
pub(crate) fn written_registers<'a>(
    factory: &'a mut InstructionInfoFactory,
    instruction: &Decoded,
) -> impl Iterator<Item = super::Register> + use<'a> {
    let written = factory.info(instruction).used_registers().iter().filter(|used| is_write(used.access()));
    written.filter_map(|used| super::Register::containing(used.register()))
}

/// An address that an instruction mentions, other than a branch target.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub address: u64,
    /// The operand that has it, which is an immediate or in memory.
    pub operand: u32,
}

impl Binary {
    /// An immediate or a displacement counts only where code is not position-independent.
    pub(crate) fn mentions(&self, instruction: &Decoded) -> impl Iterator<Item = Mention> {
        (0..instruction.op_count()).filter_map(|operand| {
            let (address, is_certain) = match instruction.op_kind(operand) {
                OpKind::Memory if instruction.segment_prefix() == Register::FS => return None,
                OpKind::Memory => {
                    (instruction.memory_displacement64(), instruction.is_ip_rel_memory_operand())
                }
                OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => {
                    (instruction.immediate(operand), false)
                }
                _ => return None,
            };
            (is_certain || self.is_absolute_address(instruction, address))
                .then_some(Mention { address, operand })
        })
    }

    fn is_absolute_address(&self, instruction: &Decoded, number: u64) -> bool {
        if !self.kind().is_linked() {
            return self.has_absolute_relocation(instruction.ip()..instruction.next_ip(), number);
        }
        let is_arithmetic = matches!(
            instruction.mnemonic(),
            Mnemonic::And | Mnemonic::Or | Mnemonic::Xor | Mnemonic::Test | Mnemonic::Imul
        );
        // Nothing is mapped this low, though a kernel numbers its per-CPU variables from 0.
        const LOWEST_ADDRESS: u64 = 0x10000;
        let is_operand = number == instruction.memory_displacement64();
        self.has_fixed_addresses()
            && number >= LOWEST_ADDRESS
            && (is_operand || !is_arithmetic)
            && self.section_at(number).is_some()
    }
}
