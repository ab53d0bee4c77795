//! Computes operations on constants, exactly as the machine code would.

use crate::flow::{Binary, Comparison, Conversion, Edge, Function, Op, Terminator, Type, Unary, Value};

/// The bits of the result, if `constant` knows the operands and the operation cannot trap.
pub fn evaluate(
    function: &Function,
    op: &Op,
    result: Type,
    constant: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    let ty = |value: Value| function.values[value];
    let bits = match *op {
        Op::Constant(bits) => bits,
        Op::Unary(op, value) => unary(op, result, constant(value)?),
        Op::Binary(op, left, right) => binary(op, result, constant(left)?, constant(right)?)?,
        Op::Compare(op, left, right) => compare(op, ty(left), constant(left)?, constant(right)?).into(),
        // The only constant reference is null.
        Op::Convert(op, value) => Some(convert(op, ty(value), result, constant(value)?))
            .filter(|&it| result != Type::Ref || it == 0)?,
        Op::Select(condition, then, otherwise) => {
            constant(if constant(condition)? != 0 { then } else { otherwise })?
        }
        _ => return None,
    };
    Some(result.wrap(bits))
}

/// The edge that a branch or a switch takes, if `constant` knows its operand.
pub fn taken_edge(terminator: &Terminator, constant: impl Fn(Value) -> Option<u64>) -> Option<&Edge> {
    match terminator {
        Terminator::Branch(condition, edges) => Some(&edges[usize::from(constant(*condition)? == 0)]),
        Terminator::Switch { value, keys, edges } => {
            let value = constant(*value)?;
            edges.get(keys.iter().position(|&key| key == value).unwrap_or(keys.len()))
        }
        Terminator::Jump(_) | Terminator::Return(_) | Terminator::Throw(_) | Terminator::Unreachable => None,
    }
}

/// An `F32` operation that is done in `f64` and rounded again gives the same result.
fn to_float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn from_float(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn unary(op: Unary, ty: Type, bits: u64) -> u64 {
    match op {
        Unary::Negate if ty.is_float() => bits ^ 1 << (ty.bits() - 1),
        Unary::Negate => bits.wrapping_neg(),
        Unary::Not => !bits,
        Unary::Sqrt => from_float(ty, to_float(ty, bits).sqrt()),
        Unary::LeadingZeros => (bits.leading_zeros() - (64 - ty.bits())).into(),
        Unary::TrailingZeros => bits.trailing_zeros().min(ty.bits()).into(),
    }
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    if ty.is_float() {
        let (a, b) = (to_float(ty, a), to_float(ty, b));
        let result = match op {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            _ => a % b,
        };
        return Some(from_float(ty, result));
    }
    let count = b as u32 % ty.bits();
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => (b != 0).then(|| ty.signed(a).wrapping_div(ty.signed(b)))? as u64,
        Binary::Remainder => (b != 0).then(|| ty.signed(a).wrapping_rem(ty.signed(b)))? as u64,
        Binary::UnsignedDivide => a.checked_div(b)?,
        Binary::UnsignedRemainder => a.checked_rem(b)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => (ty.signed(a) >> count) as u64,
        Binary::UnsignedShiftRight => a >> count,
    })
}

fn compare(op: Comparison, ty: Type, a: u64, b: u64) -> bool {
    use std::cmp::Ordering::{Equal, Less};
    let order = match op {
        _ if ty.is_float() => to_float(ty, a).partial_cmp(&to_float(ty, b)),
        Comparison::UnsignedLess | Comparison::UnsignedLessOrEqual => Some(a.cmp(&b)),
        _ => Some(ty.signed(a).cmp(&ty.signed(b))),
    };
    match op {
        Comparison::Equal => order == Some(Equal),
        Comparison::NotEqual => order != Some(Equal),
        Comparison::Less | Comparison::UnsignedLess => order == Some(Less),
        Comparison::LessOrEqual | Comparison::UnsignedLessOrEqual => matches!(order, Some(Less | Equal)),
    }
}

fn convert(op: Conversion, from: Type, to: Type, bits: u64) -> u64 {
    let signed = op == Conversion::Signed;
    let integer = if signed { i128::from(from.signed(bits)) } else { i128::from(bits) };
    match (from.is_float(), to.is_float()) {
        _ if op == Conversion::Bits => bits,
        (false, false) => integer as u64,
        // Straight to `f32`, since rounding an integer twice can differ.
        (false, true) if to == Type::F32 => (integer as f32).to_bits().into(),
        (false, true) => (integer as f64).to_bits(),
        (true, true) => from_float(to, to_float(from, bits)),
        (true, false) => {
            let greatest = i128::from(to.wrap(u64::MAX) >> u32::from(signed));
            (to_float(from, bits) as i128).clamp(if signed { !greatest } else { 0 }, greatest) as u64
        }
    }
}
