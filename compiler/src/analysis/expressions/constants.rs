//! Constant expressions. Operators fold as they are analysed, so a constant is one node, or a name for one.

use super::Defaults;
use crate::analysis::{Analyzer, Binary, Comparison, Constant, Expr, ExprKind, Ty, Unary};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub fn constant(&mut self, value: Expr<'a>) -> Option<Constant<'a>> {
        match value.kind {
            ExprKind::Constant(constant) => Some(constant),
            ExprKind::Local(local) => local.constant,
            ExprKind::Global(global) => self.global_constant(global),
            _ => None,
        }
    }

    pub(in crate::analysis) fn integer_constant(&mut self, value: Expr<'a>) -> Option<i128> {
        match self.constant(value) {
            Some(Constant::Integer(number)) if value.ty.is_integral() => Some(number),
            _ => None,
        }
    }

    pub(in crate::analysis) fn truth(&mut self, test: Expr<'a>) -> Option<bool> {
        self.constant(test).map(|constant| constant != Constant::Integer(0))
    }

    pub(in crate::analysis) fn constant_of_type(
        &mut self,
        node: ast::Expr<'a>,
        ty: Ty<'a>,
    ) -> Option<Constant<'a>> {
        let value = self.converted(node, ty);
        let constant = self.constant(value);
        if constant.is_none() && !value.ty.has_error() {
            self.at(node, |this| this.error("this must be a constant"));
        }
        constant
    }

    pub(in crate::analysis) fn constant_suits(&self, constant: Constant<'a>, ty: Ty<'a>) -> bool {
        match constant {
            Constant::Integer(number) if ty == Ty::BOOL => number == 0 || number == 1,
            Constant::Integer(number) => ty.integer().is_some_and(|integer| integer.holds(number)),
            Constant::Float(_) => ty.is_float(),
            Constant::String(_) => ty.is_string(),
        }
    }

    fn float(&self, value: f64, ty: Ty<'a>) -> Expr<'a> {
        let rounded = if ty == Ty::FLOAT { f64::from(value as f32) } else { value };
        self.make(ExprKind::Constant(Constant::Float(rounded.to_bits())), ty)
    }

    /// `T(value)` between numbers, `bool` and enums.
    pub(in crate::analysis) fn cast_number(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        match (self.constant(value), to.integer()) {
            (Some(Constant::Integer(number)), _) if to == Ty::BOOL => self.boolean(number != 0),
            (Some(Constant::Float(bits)), _) if to == Ty::BOOL => self.boolean(f64::from_bits(bits) != 0.0),
            (Some(Constant::Integer(number)), Some(integer)) => self.integer(integer.wrap(number), to),
            (Some(Constant::Integer(number)), None) if to == Ty::FLOAT => {
                self.float((number as f32).into(), to)
            }
            (Some(Constant::Integer(number)), None) => self.float(number as f64, to),
            (Some(Constant::Float(bits)), Some(integer)) => {
                self.integer((f64::from_bits(bits) as i128).clamp(integer.min(), integer.max()), to)
            }
            (Some(Constant::Float(bits)), None) => self.float(f64::from_bits(bits), to),
            _ if value.ty == to => value,
            _ if to == Ty::BOOL => self.compare(Comparison::NotEqual, value, self.default_value(value.ty)),
            _ => self.make(ExprKind::Convert(value), to),
        }
    }

    /// A built-in operator on two operands of one number type.
    pub(in crate::analysis) fn arithmetic(
        &mut self,
        op: Binary,
        left: Expr<'a>,
        right: Expr<'a>,
    ) -> Expr<'a> {
        let ty = left.ty;
        match (self.constant(left), self.constant(right)) {
            (_, Some(Constant::Integer(0))) if matches!(op, Binary::Divide | Binary::Remainder) => {
                // A zero that a template or a macro was given may be one that its code tests for.
                let here = self.context.def;
                if ty != Ty::UNSIZED && (here.is_macro() || here.is_in_instance()) {
                    self.make(ExprKind::Binary(op, left, right), ty)
                } else {
                    self.error("this divides by zero")
                }
            }
            (Some(Constant::Integer(one)), Some(Constant::Integer(other))) => match ty.integer() {
                Some(integer) => {
                    let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
                    let other = if is_shift { other.rem_euclid(integer.bits.into()) } else { other };
                    self.integer(integer.wrap(exactly(op, one, other).unwrap_or(one.wrapping_mul(other))), ty)
                }
                None => match exactly(op, one, other) {
                    Some(number) => self.integer(number, ty),
                    None if other < 0 && matches!(op, Binary::ShiftLeft | Binary::ShiftRight) => {
                        self.error("this shifts by a negative count")
                    }
                    None => self.error("this constant needs more than 128 bits"),
                },
            },
            (Some(Constant::Float(one)), Some(Constant::Float(other))) => {
                let (one, other) = (f64::from_bits(one), f64::from_bits(other));
                let value = match op {
                    Binary::Add => one + other,
                    Binary::Subtract => one - other,
                    Binary::Multiply => one * other,
                    Binary::Divide => one / other,
                    _ => one % other,
                };
                self.float(value, ty)
            }
            _ => self.make(ExprKind::Binary(op, left, right), ty),
        }
    }

    /// A built-in comparison of two operands of one type.
    pub(in crate::analysis) fn comparison(
        &mut self,
        op: Comparison,
        left: Expr<'a>,
        right: Expr<'a>,
    ) -> Expr<'a> {
        let order = match (self.constant(left), self.constant(right)) {
            (Some(Constant::Integer(one)), Some(Constant::Integer(other))) => one.partial_cmp(&other),
            (Some(Constant::Float(one)), Some(Constant::Float(other))) => {
                f64::from_bits(one).partial_cmp(&f64::from_bits(other))
            }
            _ => return self.compare(op, left, right),
        };
        self.boolean(order.map_or(op == Comparison::NotEqual, |order| match op {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterEqual => order.is_ge(),
        }))
    }

    /// Applies `-` or `~` to a number.
    pub(super) fn negate(&mut self, op: Unary, operand: Expr<'a>) -> Expr<'a> {
        let ty = operand.ty;
        match self.constant(operand) {
            Some(Constant::Integer(number)) => {
                let number = if op == Unary::Negate { number.wrapping_neg() } else { !number };
                self.integer(ty.integer().map_or(number, |integer| integer.wrap(number)), ty)
            }
            Some(Constant::Float(bits)) => self.float(-f64::from_bits(bits), ty),
            _ => self.make(ExprKind::Unary(op, operand), ty),
        }
    }

    /// The type that unsized constants take when nothing asks for one.
    pub(in crate::analysis) fn default_integer(&mut self, values: &[Expr<'a>], defaults: Defaults) -> Ty<'a> {
        let numbers: Vec<_> = values.iter().filter_map(|value| self.integer_constant(value)).collect();
        let types =
            [Ty::INT32, Ty::INT64, Ty::UINT64].into_iter().skip(usize::from(defaults != Defaults::Template));
        let mut fitting =
            types.filter(|ty| ty.integer().is_some_and(|it| numbers.iter().all(|&number| it.holds(number))));
        fitting.next().unwrap_or(Ty::INT64)
    }
}

fn exactly(op: Binary, one: i128, other: i128) -> Option<i128> {
    match op {
        Binary::Add => one.checked_add(other),
        Binary::Subtract => one.checked_sub(other),
        Binary::Multiply => one.checked_mul(other),
        Binary::Divide => one.checked_div(other),
        Binary::Remainder => one.checked_rem(other),
        Binary::And => Some(one & other),
        Binary::Or => Some(one | other),
        Binary::Xor => Some(one ^ other),
        Binary::ShiftLeft => {
            one.checked_shl(other.try_into().ok()?).filter(|shifted| shifted >> other == one)
        }
        Binary::ShiftRight => (other >= 0).then(|| one >> other.min(127)),
    }
}
