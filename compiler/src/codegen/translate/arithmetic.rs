//! Arithmetic, comparisons and conversions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;

use super::{Known, Translator, clif_type};
use crate::flow::{Binary, Comparison, Conversion, Type, Unary, Value};

impl Translator<'_> {
    pub(super) fn unary(&mut self, op: Unary, value: Value) -> ir::Value {
        let operand = self.value(value);
        let ins = self.cursor.ins();
        match op {
            Unary::Negate if self.function.values[value].is_float() => ins.fneg(operand),
            Unary::Negate => ins.ineg(operand),
            Unary::Not => ins.bnot(operand),
            Unary::Sqrt => ins.sqrt(operand),
            Unary::LeadingZeros => ins.clz(operand),
            Unary::TrailingZeros => ins.ctz(operand),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value) -> ir::Value {
        let ty = self.function.values[left];
        let (a, b) = (self.value(left), self.value(right));
        let may_be_minus_one = !matches!(self.known[right], Known::Constant(bits) if ty.signed(bits) != -1);
        let ins = self.cursor.ins();
        match op {
            Binary::Add if ty.is_float() => ins.fadd(a, b),
            Binary::Subtract if ty.is_float() => ins.fsub(a, b),
            Binary::Multiply if ty.is_float() => ins.fmul(a, b),
            Binary::Divide if ty.is_float() => ins.fdiv(a, b),
            Binary::Remainder if ty.is_float() => {
                let fmod = if ty == Type::F32 { self.target.imports.fmodf } else { self.target.imports.fmod };
                self.call_helper(CallConv::SystemV, fmod, &[a, b], &[ty])[0]
            }
            Binary::Add => ins.iadd(a, b),
            Binary::Subtract => ins.isub(a, b),
            Binary::Multiply => ins.imul(a, b),
            Binary::Divide if may_be_minus_one => self.wrapping_divide(ty, a, b),
            Binary::Divide => ins.sdiv(a, b),
            Binary::Remainder => ins.srem(a, b),
            Binary::UnsignedDivide => ins.udiv(a, b),
            Binary::UnsignedRemainder => ins.urem(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::ShiftLeft => ins.ishl(a, b),
            Binary::ShiftRight => ins.sshr(a, b),
            Binary::UnsignedShiftRight => ins.ushr(a, b),
        }
    }

    /// The processor faults on `MIN / -1`, so `a / -1` is computed as `-a / 1`.
    fn wrapping_divide(&mut self, ty: Type, a: ir::Value, b: ir::Value) -> ir::Value {
        let is_minus_one = self.cursor.ins().icmp_imm_s(IntCC::Equal, b, -1);
        let (negated, one) = (self.cursor.ins().ineg(a), self.cursor.ins().iconst(clif_type(ty), 1));
        let a = self.cursor.ins().select(is_minus_one, negated, a);
        let b = self.cursor.ins().select(is_minus_one, one, b);
        self.cursor.ins().sdiv(a, b)
    }

    pub(super) fn compare(&mut self, op: Comparison, left: Value, right: Value) -> ir::Value {
        let (integer, float) = match op {
            Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
            Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::UnsignedLess => (IntCC::UnsignedLessThan, FloatCC::LessThan),
            Comparison::UnsignedLessOrEqual => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        };
        let (a, b) = (self.value(left), self.value(right));
        let ins = self.cursor.ins();
        if self.function.values[left].is_float() { ins.fcmp(float, a, b) } else { ins.icmp(integer, a, b) }
    }

    pub(super) fn convert(&mut self, op: Conversion, value: Value, to: Type) -> ir::Value {
        let (from, operand) = (self.function.values[value], self.value(value));
        let (signed, result) = (op == Conversion::Signed, clif_type(to));
        match (from.is_float(), to.is_float()) {
            _ if clif_type(from) == result => operand,
            _ if op == Conversion::Bits => self.cursor.ins().bitcast(result, MemFlagsData::new(), operand),
            (false, false) => self.resize(signed, operand, from, to),
            (false, true) if !signed && from == Type::I64 => {
                self.cursor.ins().fcvt_from_uint(result, operand)
            }
            (false, true) => {
                let wide = self.resize(signed, operand, from, Type::I64);
                self.cursor.ins().fcvt_from_sint(result, wide)
            }
            (true, false) => self.saturate(signed, operand, to),
            (true, true) if to == Type::F64 => self.cursor.ins().fpromote(result, operand),
            (true, true) => self.cursor.ins().fdemote(result, operand),
        }
    }

    fn resize(&mut self, signed: bool, operand: ir::Value, from: Type, to: Type) -> ir::Value {
        let ins = self.cursor.ins();
        match to.size().cmp(&from.size()) {
            std::cmp::Ordering::Equal => operand,
            std::cmp::Ordering::Less => ins.ireduce(clif_type(to), operand),
            std::cmp::Ordering::Greater if signed => ins.sextend(clif_type(to), operand),
            std::cmp::Ordering::Greater => ins.uextend(clif_type(to), operand),
        }
    }

    fn saturate(&mut self, signed: bool, operand: ir::Value, to: Type) -> ir::Value {
        if !signed && to == Type::I64 {
            return self.cursor.ins().fcvt_to_uint_sat(types::I64, operand);
        }
        let wide = self.cursor.ins().fcvt_to_sint_sat(types::I64, operand);
        if to == Type::I64 {
            return wide;
        }
        let greatest = (to.wrap(u64::MAX) >> u32::from(signed)) as i64;
        let (least, greatest) = (self.int(if signed { !greatest } else { 0 }), self.int(greatest));
        let raised = self.cursor.ins().smax(wide, least);
        let clamped = self.cursor.ins().smin(raised, greatest);
        self.cursor.ins().ireduce(clif_type(to), clamped)
    }
}
