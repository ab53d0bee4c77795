//! Runs one path to an indirect jump on symbolic values, to see how its target is computed.

use iced_x86::{ConditionCode, InstructionInfoFactory, Mnemonic, OpKind};

use super::super::body::{Body, Step};
use super::super::machine::Draft;
use super::constants::Known;
use crate::inspect::Binary;
use crate::inspect::code::flow::{Flow, written_registers};
use crate::inspect::code::{Decoded, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dispatch {
    Label(u64),
    Table(Table),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Table {
    pub address: u64,
    pub width: u64,
    pub is_signed: bool,
    /// What is added to an entry to give the target.
    pub base: u64,
    /// How many entries the code lets the index reach, if it checks.
    pub count: Option<u64>,
    pub first_case: i64,
}

impl Dispatch {
    pub fn table(&self) -> Option<&Table> {
        match self {
            Dispatch::Table(table) => Some(table),
            Dispatch::Label(_) => None,
        }
    }
}

impl Table {
    pub fn target(&self, binary: &Binary, index: u64) -> Option<u64> {
        let place = self.address.wrapping_add(index * self.width);
        let entry = match (self.width, self.is_signed) {
            (8, _) => binary.pointer_at(place)?,
            (4, _) => i64::from(i32::from_le_bytes(binary.read_array(place)?)) as u64,
            (2, true) => i64::from(i16::from_le_bytes(binary.read_array(place)?)) as u64,
            (2, false) => u16::from_le_bytes(binary.read_array(place)?).into(),
            _ => return None,
        };
        Some(self.base.wrapping_add(entry))
    }
}

/// `constant + term`. Widths are ignored: a compiler extends an index before it uses it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Value {
    constant: u64,
    term: Term,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    None,
    /// An index into `Machine::unknowns`, times a factor.
    Scaled(usize, u64),
    /// An entry of a table, which is also an unknown in its own right.
    Entry {
        table: u64,
        index: usize,
        width: u64,
        is_signed: bool,
        unknown: usize,
    },
}

#[derive(Clone, Copy, Default)]
struct Unknown {
    largest: Option<u64>,
    /// What was added to the switched value to get this one.
    bias: i64,
}

/// A memory operand: base, index, scale and displacement.
type Place = (Value, Value, u32, u64);

struct Machine<'a> {
    binary: &'a Binary,
    registers: [Value; 16],
    memory: Vec<(Place, Value)>,
    unknowns: Vec<Unknown>,
    /// The unknown and the constant that the flags compare.
    comparison: Option<(usize, u64)>,
    factory: InstructionInfoFactory,
}

/// Memory is searched linearly, so only this many of the latest accesses are remembered.
const MAX_ACCESSES: usize = 200;

/// `path` lists blocks from the jump backwards.
pub(super) fn run(body: &Body<'_>, draft: &Draft, path: &[usize], known: &Known) -> Option<Dispatch> {
    let mut machine = Machine {
        binary: body.binary,
        registers: [Value::of(0); 16],
        memory: Vec::new(),
        unknowns: Vec::new(),
        comparison: None,
        factory: InstructionInfoFactory::new(),
    };
    machine.registers = std::array::from_fn(|_| machine.fresh());
    for &(place, address) in known {
        let register = &mut machine.registers[usize::from(place.register().0)];
        match place.offset() {
            None => *register = Value::of(address),
            Some(offset) => {
                machine.memory.push(((*register, Value::of(0), 1, offset as u64), Value::of(address)))
            }
        }
    }
    let mut steps =
        path.iter().rev().flat_map(|&block| &body.steps[draft.blocks[block].steps.clone()]).peekable();
    while let Some(step) = steps.next() {
        match steps.peek() {
            Some(next) => machine.execute(step, next.instruction.ip()),
            None => return machine.dispatch(&step.instruction),
        }
    }
    None
}

impl Value {
    fn of(constant: u64) -> Value {
        Value { constant, term: Term::None }
    }

    fn unknown(self) -> Option<usize> {
        match self {
            Value { constant: 0, term: Term::Scaled(unknown, 1) | Term::Entry { unknown, .. } } => {
                Some(unknown)
            }
            _ => None,
        }
    }

    fn plus(self, other: Value) -> Option<Value> {
        let term = match (self.term, other.term) {
            (Term::None, term) | (term, Term::None) => term,
            (Term::Scaled(a, m), Term::Scaled(b, n)) if a == b => Term::Scaled(a, m.wrapping_add(n)),
            _ => return None,
        };
        Some(Value { constant: self.constant.wrapping_add(other.constant), term })
    }

    fn times(self, factor: u64) -> Value {
        let term = match self.term {
            Term::Scaled(unknown, scale) => Term::Scaled(unknown, scale.wrapping_mul(factor)),
            Term::Entry { unknown, .. } if factor != 1 => Term::Scaled(unknown, factor),
            term => term,
        };
        Value { constant: self.constant.wrapping_mul(factor), term }
    }
}

impl Machine<'_> {
    fn fresh(&mut self) -> Value {
        self.described(Unknown::default())
    }

    fn described(&mut self, unknown: Unknown) -> Value {
        self.unknowns.push(unknown);
        Value { constant: 0, term: Term::Scaled(self.unknowns.len() - 1, 1) }
    }

    fn dispatch(&mut self, jump: &Decoded) -> Option<Dispatch> {
        // A jump that the kernel routes through a thunk names its register only in the thunk's name.
        let target = Some(jump).filter(|jump| jump.is_jmp_near_indirect()).map(|jump| self.read(jump, 0))?;
        match target.term {
            Term::None => Some(Dispatch::Label(target.constant)),
            Term::Entry { table, index, width, is_signed, .. } => {
                let Unknown { largest, bias } = self.unknowns[index];
                let count = largest.and_then(|largest| largest.checked_add(1));
                Some(Dispatch::Table(Table {
                    address: table,
                    width,
                    is_signed,
                    base: target.constant,
                    count,
                    first_case: bias.wrapping_neg(),
                }))
            }
            Term::Scaled(..) => None,
        }
    }

    fn execute(&mut self, step: &Step, next: u64) {
        let instruction = &step.instruction;
        if let Flow::Branch(target) = step.flow {
            return self.learn_bound(instruction.condition_code(), target == next);
        }
        if instruction.rflags_modified() != 0 {
            self.comparison = None;
        }
        let result = match instruction.mnemonic() {
            Mnemonic::Cdqe | Mnemonic::Cwde | Mnemonic::Nop => return,
            Mnemonic::Cmp => return self.compare(instruction),
            Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd => {
                Some(self.read(instruction, 1))
            }
            Mnemonic::Cmovb => self.clamp(instruction),
            Mnemonic::Lea => self.load_address(instruction),
            Mnemonic::Add => self.add(instruction, 1),
            Mnemonic::Sub => {
                self.compare(instruction);
                instruction.try_immediate(1).ok().and_then(|_| self.add(instruction, -1))
            }
            Mnemonic::Inc | Mnemonic::Dec => {
                let value = self.read(instruction, 0);
                self.offset(value, if instruction.mnemonic() == Mnemonic::Inc { 1 } else { -1 })
            }
            Mnemonic::Shl => instruction
                .try_immediate(1)
                .ok()
                .map(|count| self.read(instruction, 0).times(1 << (count & 63))),
            Mnemonic::And => instruction
                .try_immediate(1)
                .ok()
                .map(|mask| self.described(Unknown { largest: Some(mask), bias: 0 })),
            _ => None,
        };
        match result {
            Some(value) => self.write(instruction, value),
            None => self.forget_results(step),
        }
    }

    fn forget_results(&mut self, step: &Step) {
        let instruction = &step.instruction;
        let mut lost: Vec<Register> = written_registers(&mut self.factory, instruction).collect();
        if let Flow::Call(_) = step.flow {
            lost = vec![Register::RAX];
            let frame =
                [Register::RSP, Register::RBP].map(|register| self.registers[usize::from(register.0)]);
            self.memory.retain(|((base, ..), _)| frame.contains(base));
        } else if instruction.op0_kind() == OpKind::Memory && instruction.mnemonic() != Mnemonic::Test {
            let value = self.fresh();
            self.write(instruction, value);
        }
        for register in lost {
            self.registers[usize::from(register.0)] = self.fresh();
        }
    }

    fn compare(&mut self, instruction: &Decoded) {
        let (left, right) = (self.read(instruction, 0), self.read(instruction, 1));
        let limit = right.constant & (u64::MAX >> (64 - 8 * operand_size(instruction)));
        self.comparison = left.unknown().filter(|_| right.term == Term::None).map(|unknown| (unknown, limit));
    }

    /// Cranelift sends every value past the last case to one further entry.
    fn clamp(&mut self, instruction: &Decoded) -> Option<Value> {
        let (unknown, limit) = self.comparison?;
        let is_clamp = self.read(instruction, 0) == Value::of(limit)
            && self.read(instruction, 1).unknown() == Some(unknown);
        is_clamp.then(|| self.described(Unknown { largest: Some(limit), ..self.unknowns[unknown] }))
    }

    fn learn_bound(&mut self, condition: ConditionCode, is_taken: bool) {
        let Some((unknown, limit)) = self.comparison else { return };
        let largest = match (condition, is_taken) {
            (ConditionCode::a, false) | (ConditionCode::be, true) => limit,
            (ConditionCode::ae, false) | (ConditionCode::b, true) => limit.wrapping_sub(1),
            _ => return,
        };
        let known = &mut self.unknowns[unknown].largest;
        *known = Some(known.map_or(largest, |known| known.min(largest)));
    }

    fn add(&mut self, instruction: &Decoded, sign: i64) -> Option<Value> {
        let left = self.read(instruction, 0);
        let Ok(immediate) = instruction.try_immediate(1) else { return left.plus(self.read(instruction, 1)) };
        let unused = 64 - 8 * operand_size(instruction);
        let signed = (immediate << unused) as i64 >> unused;
        // A byte that is subtracted is a character code, not a negative number.
        let amount = if sign < 0 && unused == 56 { immediate as u8 as i64 } else { signed };
        self.offset(left, amount.wrapping_mul(sign))
    }

    /// An index with its first case subtracted is a new unknown, since the bound applies to the difference.
    fn offset(&mut self, value: Value, amount: i64) -> Option<Value> {
        let is_address = self.binary.has_fixed_addresses() && self.binary.section_at(amount as u64).is_some();
        match value.unknown().filter(|_| !is_address) {
            Some(unknown) => Some(self.described(Unknown {
                largest: None,
                bias: self.unknowns[unknown].bias.wrapping_add(amount),
            })),
            None => value.plus(Value::of(amount as u64)),
        }
    }

    fn load_address(&mut self, instruction: &Decoded) -> Option<Value> {
        let place @ (base, index, _, displacement) = self.place(instruction);
        if index == Value::of(0) && base.term != Term::None {
            self.offset(base, displacement as i32 as i64)
        } else {
            address(place)
        }
    }

    fn register(&mut self, register: iced_x86::Register) -> Value {
        match Register::containing(register) {
            Some(general) if !is_high_byte(register) => self.registers[usize::from(general.0)],
            _ if matches!(register, iced_x86::Register::None | iced_x86::Register::RIP) => Value::of(0),
            _ => self.fresh(),
        }
    }

    fn place(&mut self, instruction: &Decoded) -> Place {
        let (base, index) =
            (self.register(instruction.memory_base()), self.register(instruction.memory_index()));
        (base, index, instruction.memory_index_scale(), instruction.memory_displacement64())
    }

    fn read(&mut self, instruction: &Decoded, operand: u32) -> Value {
        match instruction.op_kind(operand) {
            OpKind::Register => self.register(instruction.op_register(operand)),
            OpKind::Memory => self.load(instruction),
            _ => instruction.try_immediate(operand).map_or_else(|_| self.fresh(), Value::of),
        }
    }

    fn load(&mut self, instruction: &Decoded) -> Value {
        let place = self.place(instruction);
        if let Some((_, value)) =
            self.memory.iter().rev().take(MAX_ACCESSES).find(|(other, _)| *other == place)
        {
            return *value;
        }
        let (mut value, width) = (self.fresh(), instruction.memory_size().size() as u64);
        match address(place) {
            Some(Value { constant: table, term: Term::Scaled(index, scale) })
                if scale == width && width > 1 && self.binary.section_at(table).is_some() =>
            {
                let (is_signed, unknown) =
                    (instruction.mnemonic() != Mnemonic::Movzx, self.unknowns.len() - 1);
                value.term = Term::Entry { table, index, width, is_signed, unknown };
            }
            // A table of labels may be global, and its address in the GOT; or its index may be constant.
            Some(Value { constant, term: Term::None }) if width == 8 => {
                let is_fixed = self
                    .binary
                    .section_at(constant)
                    .is_some_and(|section| !section.is_writable() || section.name.contains(".rel.ro"));
                let fixed = self
                    .binary
                    .got_entry(constant)
                    .or_else(|| self.binary.pointer_at(constant).filter(|_| is_fixed));
                value = fixed.map_or(value, Value::of);
            }
            _ => {}
        }
        self.memory.push((place, value));
        value
    }

    fn write(&mut self, instruction: &Decoded, value: Value) {
        if instruction.op0_kind() == OpKind::Memory {
            let place = self.place(instruction);
            self.memory.push((place, value));
        } else if let Some(general) = Register::containing(instruction.op0_register()) {
            self.registers[usize::from(general.0)] =
                if is_high_byte(instruction.op0_register()) { self.fresh() } else { value };
        }
    }
}

fn address((base, index, scale, displacement): Place) -> Option<Value> {
    base.plus(index.times(scale.into()))?.plus(Value::of(displacement))
}

fn operand_size(instruction: &Decoded) -> u32 {
    let size = if instruction.op0_kind() == OpKind::Register {
        instruction.op0_register().size()
    } else {
        instruction.memory_size().size()
    };
    size.clamp(1, 8) as u32
}

fn is_high_byte(register: iced_x86::Register) -> bool {
    use iced_x86::Register::{AH, BH, CH, DH};
    matches!(register, AH | BH | CH | DH)
}
