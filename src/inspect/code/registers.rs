//! Registers as DWARF numbers them, and places in memory relative to one.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u16);

impl Register {
    pub const RAX: Register = Register(0);
    pub const RBP: Register = Register(6);
    pub const RSP: Register = Register(7);
    /// The column of the unwind rules that holds the return address.
    pub const RETURN_ADDRESS: Register = Register(16);

    /// The general register that `register` is all or part of.
    pub(crate) fn containing(register: iced_x86::Register) -> Option<Register> {
        const IN_ENCODING_ORDER: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
        register.is_gpr().then(|| Register(IN_ENCODING_ORDER[register.full_register().number()]))
    }

    /// Whether a System V function must leave it as it was.
    pub(crate) fn is_callee_saved(self) -> bool {
        matches!(self.0, 3 | 6 | 7 | 12..=15)
    }
}

impl Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match gimli::X86_64::register_name(gimli::Register(self.0)) {
            _ if *self == Register::RETURN_ADDRESS => out.write_str("rip"),
            Some(name) => out.write_str(name),
            None => write!(out, "register {}", self.0),
        }
    }
}

/// A register plus an offset, such as `rbp-24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    pub register: Register,
    pub offset: i64,
}

impl Slot {
    pub fn plus(self, amount: i64) -> Slot {
        Slot { offset: self.offset.wrapping_add(amount), ..self }
    }

    /// The memory operand of an instruction, if it is a register plus a constant.
    pub(crate) fn of(instruction: &super::Decoded) -> Option<Slot> {
        let register = Register::containing(instruction.memory_base())?;
        let is_plain =
            instruction.memory_index() == iced_x86::Register::None && !instruction.has_segment_prefix();
        is_plain.then(|| Slot { register, offset: instruction.memory_displacement64() as i64 })
    }
}

impl Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => self.register.fmt(out),
            offset => write!(out, "{}{offset:+}", self.register),
        }
    }
}
