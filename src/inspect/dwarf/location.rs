//! DWARF location expressions, in words.

use std::fmt::{self, Display};

use gimli::{AttributeValue as Raw, Operation as Op};

use super::unit::Unit;
use super::{Slice, slice};
use crate::inspect::code::{Register, Slot};

/// Where a variable's value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    OptimisedOut,
    Register(Register),
    /// In memory at a register plus an offset.
    Memory(Slot),
    /// In memory at an offset from the canonical frame address: `rsp` before the call of this function.
    Frame(i64),
    Static(u64),
    /// In memory at an offset in the thread's own block.
    ThreadLocal(u64),
    /// Not stored anywhere, but known: a constant, or a formula such as `rdi+4`.
    Value(String),
    /// In memory at an address that takes a formula.
    Computed(String),
    /// Each part with its size in bits.
    Pieces(Vec<(Location, u64)>),
}

impl Location {
    /// Turns offsets from the canonical frame address into offsets from a register, given where that address is.
    pub fn resolved(&self, frame_address: Option<Slot>) -> Location {
        match (self, frame_address) {
            (Location::Frame(offset), Some(base)) => Location::Memory(base.plus(*offset)),
            (Location::Pieces(pieces), _) => Location::Pieces(
                pieces.iter().map(|(piece, bits)| (piece.resolved(frame_address), *bits)).collect(),
            ),
            _ => self.clone(),
        }
    }

    /// The whole or its pieces, each with its byte offset in the variable and, for a piece, its size.
    pub fn parts(&self) -> Vec<(&Location, u64, Option<u64>)> {
        let Location::Pieces(pieces) = self else { return vec![(self, 0, None)] };
        let mut position = 0u64;
        let parts = pieces.iter().map(|(piece, bits)| {
            let start = position;
            position = position.saturating_add(*bits);
            (piece, start / 8, Some(bits / 8))
        });
        parts.collect()
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::OptimisedOut => out.write_str("optimised out"),
            Location::Register(register) => register.fmt(out),
            Location::Memory(slot) => write!(out, "[{slot}]"),
            Location::Frame(offset) => write!(out, "[cfa{offset:+}]"),
            Location::Static(address) => write!(out, "[{address:#x}]"),
            Location::ThreadLocal(offset) => write!(out, "[tls+{offset}]"),
            Location::Value(value) => write!(out, "= {value}"),
            Location::Computed(address) => write!(out, "[{address}]"),
            Location::Pieces(pieces) => {
                let piece = |(location, bits): &(Location, u64)| match bits % 8 {
                    0 => format!("{location} ({} bytes)", bits / 8),
                    _ => format!("{location} ({bits} bits)"),
                };
                out.write_str(&pieces.iter().map(piece).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A value on the expression stack.
#[derive(Clone)]
enum Term {
    Number(i64),
    Address(u64),
    Relative(Slot),
    Frame(i64),
    ThreadLocal(u64),
    Formula(String),
}

impl Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Term::Number(number) => number.fmt(out),
            Term::Address(address) => write!(out, "{address:#x}"),
            Term::Relative(slot) => slot.fmt(out),
            Term::Frame(offset) => write!(out, "cfa{offset:+}"),
            Term::ThreadLocal(offset) => write!(out, "tls+{offset}"),
            Term::Formula(formula) => out.write_str(formula),
        }
    }
}

impl Term {
    fn plus(self, amount: i64) -> Term {
        match self {
            Term::Number(number) => Term::Number(number.wrapping_add(amount)),
            Term::Address(address) => Term::Address(address.wrapping_add_signed(amount)),
            Term::Relative(slot) => Term::Relative(slot.plus(amount)),
            Term::Frame(offset) => Term::Frame(offset.wrapping_add(amount)),
            Term::ThreadLocal(offset) => Term::ThreadLocal(offset.wrapping_add_signed(amount)),
            Term::Formula(_) if amount == 0 => self,
            Term::Formula(_) => Term::Formula(format!("{}{amount:+}", self.operand())),
        }
    }

    fn operand(&self) -> String {
        let text = self.to_string();
        let is_compound = text.contains([' ', '+']) || text.rfind('-').is_some_and(|at| at > 0);
        if is_compound { format!("({text})") } else { text }
    }

    fn in_memory(self) -> Location {
        match self {
            Term::Number(address) => Location::Static(address as u64),
            Term::Address(address) => Location::Static(address),
            Term::Relative(slot) => Location::Memory(slot),
            Term::Frame(offset) => Location::Frame(offset),
            Term::ThreadLocal(offset) => Location::ThreadLocal(offset),
            Term::Formula(formula) => Location::Computed(formula),
        }
    }
}

/// A formula longer than this helps no one, and `DW_OP_dup` can double one at each step.
const MAX_FORMULA: usize = 400;

/// Reads `expression` symbolically. `frame_base` is the location that `DW_AT_frame_base` gives.
pub(crate) fn evaluate(unit: Unit<'_>, expression: &[u8], frame_base: Option<&Location>) -> Location {
    let mut machine = Machine { unit, frame_base, stack: Vec::new(), finished: None, pieces: Vec::new() };
    let mut operations = gimli::Expression(slice(expression)).operations(unit.data.encoding);
    loop {
        match operations.next() {
            Ok(None) if machine.pieces.is_empty() => return machine.take_location(),
            Ok(None) => return Location::Pieces(machine.pieces),
            Ok(Some(operation)) if machine.run(operation).is_some() => {}
            _ => return Location::Value("(a DWARF program)".into()),
        }
    }
}

struct Machine<'a, 'b> {
    unit: Unit<'a>,
    frame_base: Option<&'b Location>,
    stack: Vec<Term>,
    /// A location that is not an address on the stack.
    finished: Option<Location>,
    pieces: Vec<(Location, u64)>,
}

impl Machine<'_, '_> {
    fn take_location(&mut self) -> Location {
        self.finished
            .take()
            .or_else(|| self.stack.pop().map(Term::in_memory))
            .unwrap_or(Location::OptimisedOut)
    }

    fn finish(&mut self, location: Location) -> Option<()> {
        self.finished = Some(location);
        Some(())
    }

    fn run(&mut self, operation: Op<Slice<'_>>) -> Option<()> {
        let term = match operation {
            Op::Register { register } => return self.finish(Location::Register(Register(register.0))),
            Op::StackValue => {
                let value = self.stack.pop()?.to_string();
                return self.finish(Location::Value(value));
            }
            Op::ImplicitValue { data } => return self.finish(Location::Value(literal(&data))),
            Op::ImplicitPointer { value, .. } => {
                let name = self.unit.reference(Raw::DebugInfoRef(value)).and_then(|target| target.name());
                return self.finish(Location::Value(format!(
                    "&{}",
                    name.as_deref().unwrap_or("(a removed object)")
                )));
            }
            Op::Piece { size_in_bits, .. } => {
                let location = self.take_location();
                self.pieces.push((location, size_in_bits));
                return Some(());
            }
            Op::Nop | Op::Uninitialized | Op::Convert { .. } | Op::Reinterpret { .. } => return Some(()),
            Op::Drop => return self.stack.pop().map(drop),
            Op::Swap => return self.stack.last_chunk_mut::<2>().map(|top| top.reverse()),
            Op::Rot => return self.stack.last_chunk_mut::<3>().map(|top| top.rotate_right(1)),
            other => self.produce(other)?,
        };
        let is_too_long = matches!(&term, Term::Formula(formula) if formula.len() > MAX_FORMULA);
        self.stack.push(term);
        (!is_too_long).then_some(())
    }

    fn produce(&mut self, operation: Op<Slice<'_>>) -> Option<Term> {
        Some(match operation {
            Op::UnsignedConstant { value } => Term::Number(value as i64),
            Op::SignedConstant { value } => Term::Number(value),
            Op::Address { address } => Term::Address(address),
            Op::AddressIndex { index } | Op::ConstantIndex { index } => {
                Term::Address(self.unit.address(Raw::DebugAddrIndex(index))?)
            }
            Op::TypedLiteral { value, .. } => Term::Formula(literal(&value)),
            Op::RegisterOffset { register, offset, .. } => {
                Term::Relative(Slot { register: Register(register.0), offset })
            }
            Op::CallFrameCFA => Term::Frame(0),
            Op::FrameOffset { offset } => match self.frame_base {
                Some(Location::Register(register)) => Term::Relative(Slot { register: *register, offset }),
                Some(Location::Memory(slot)) => Term::Relative(slot.plus(offset)),
                Some(Location::Frame(base)) => Term::Frame(base.wrapping_add(offset)),
                _ => Term::Formula(format!("frame base{offset:+}")),
            },
            Op::TLS => match self.stack.pop()? {
                Term::Number(offset) => Term::ThreadLocal(offset as u64),
                Term::Address(offset) => Term::ThreadLocal(offset),
                _ => return None,
            },
            Op::EntryValue { expression } => {
                let register =
                    gimli::Expression(expression).operations(self.unit.data.encoding).next().ok()??;
                match register {
                    Op::Register { register } | Op::RegisterOffset { register, offset: 0, .. }
                        if expression.len() < 4 && !expression.ends_with(&[gimli::DW_OP_deref.0]) =>
                    {
                        Term::Formula(format!("{} on entry", Register(register.0)))
                    }
                    _ => return None,
                }
            }
            Op::ParameterRef { offset } => {
                Term::Formula(format!("{} as passed", self.unit.die(offset.0)?.name()?))
            }
            Op::PushObjectAddress => Term::Formula("object".into()),
            Op::Pick { index } => self.stack.iter().rev().nth(index.into())?.clone(),
            Op::PlusConstant { value } => self.stack.pop()?.plus(value as i64),
            Op::Deref { .. } => Term::Formula(format!("[{}]", self.stack.pop()?)),
            Op::Neg => Term::Formula(format!("-{}", self.stack.pop()?.operand())),
            Op::Not => Term::Formula(format!("~{}", self.stack.pop()?.operand())),
            Op::Abs => Term::Formula(format!("abs({})", self.stack.pop()?)),
            other => match (binary_operator(&other)?, self.stack.pop()?, self.stack.pop()?) {
                ("+", Term::Number(right), left) => left.plus(right),
                ("-", Term::Number(right), left) => left.plus(right.wrapping_neg()),
                (operator, right, left) => {
                    Term::Formula(format!("{} {operator} {}", left.operand(), right.operand()))
                }
            },
        })
    }
}

fn binary_operator(operation: &Op<Slice<'_>>) -> Option<&'static str> {
    Some(match operation {
        Op::Plus => "+",
        Op::Minus => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::Mod => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Shl => "<<",
        Op::Shr | Op::Shra => ">>",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        _ => return None,
    })
}

/// Little-endian bytes as one hexadecimal number.
pub(super) fn literal(bytes: &[u8]) -> String {
    const SHOWN: usize = 32;
    let digits: String = bytes.iter().take(SHOWN).rev().map(|byte| format!("{byte:02x}")).collect();
    format!("0x{}{digits}", if bytes.len() > SHOWN { "..." } else { "" })
}
