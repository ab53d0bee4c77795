//! Operators: their built-in meanings, and the functions that overload them.

use super::{Defaults, Meaning, Rank};
use crate::analysis::calls::Call;
use crate::analysis::{Analyzer, Binary, Comparison, Def, Expr, ExprKind, Ty, TyKind, Unary};
use crate::syntax::kinds as ast;

#[derive(Clone, Copy)]
pub(in crate::analysis) struct Operator {
    symbol: &'static str,
    function: &'static str,
    builtin: Builtin,
}

#[derive(Clone, Copy)]
enum Builtin {
    Arithmetic(Binary),
    Comparison(Comparison),
    None,
}

macro_rules! operators {
    ($($kind:ident $symbol:literal $function:literal $builtin:ident $(($op:expr))?;)*) => {
        impl Operator {
            const ALL: &[Self] = &[$(Self { symbol: $symbol, function: $function, builtin: Builtin::$builtin $(($op))? }),*];

            pub(super) fn of(binary: ast::Binary<'_>) -> Self {
                match binary {
                    $(ast::Binary::$kind(_) => Self { symbol: $symbol, function: $function, builtin: Builtin::$builtin $(($op))? },)*
                }
            }
        }
    };
}

operators! {
    Add "+" "infixAdd" Arithmetic(Binary::Add);
    Subtract "-" "infixSubtract" Arithmetic(Binary::Subtract);
    Multiply "*" "infixMultiply" Arithmetic(Binary::Multiply);
    Divide "/" "infixDivide" Arithmetic(Binary::Divide);
    Remainder "%" "infixModulus" Arithmetic(Binary::Remainder);
    BitAnd "&" "infixBitAnd" Arithmetic(Binary::And);
    BitOr "|" "infixBitOr" Arithmetic(Binary::Or);
    BitXor "^" "infixBitXor" Arithmetic(Binary::Xor);
    ShiftLeft "<<" "infixLShift" Arithmetic(Binary::ShiftLeft);
    ShiftRight ">>" "infixRShift" Arithmetic(Binary::ShiftRight);
    Equal "==" "infixEqual" Comparison(Comparison::Equal);
    NotEqual "!=" "infixNotEqual" Comparison(Comparison::NotEqual);
    Less "<" "infixLT" Comparison(Comparison::Less);
    Greater ">" "infixGT" Comparison(Comparison::Greater);
    LessEqual "<=" "infixLE" Comparison(Comparison::LessEqual);
    GreaterEqual ">=" "infixGE" Comparison(Comparison::GreaterEqual);
    PossiblyLess "<?" "infixPossiblyLT" None;
    PossiblyGreater ">?" "infixPossiblyGT" None;
    PossiblyLessEqual "<=?" "infixPossiblyLE" None;
    PossiblyGreaterEqual ">=?" "infixPossiblyGE" None;
}

pub fn operator_symbol(binary: ast::Binary<'_>) -> &'static str {
    Operator::of(binary).symbol
}

impl Operator {
    /// The operator that a function of this name overloads.
    pub(in crate::analysis) fn named(function: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|operator| operator.function == function)
    }

    /// The method that overloads `op=`.
    pub(super) fn assigning_method(self) -> String {
        self.function.replacen("infix", "assign", 1)
    }

    /// What to do about operands that it does not apply to.
    fn advice(self, left: Ty<'_>, right: Ty<'_>) -> String {
        let is_builtin = !matches!(self.builtin, Builtin::None);
        let is_union = |ty: Ty<'_>| ty.members().iter().filter(|&&member| member != Ty::NULL).count() > 1;
        if is_builtin && left.is_number() && right.is_number() {
            "the operands need a type in common, and bitwise operators need integers; convert one, as in `double(n)`".into()
        } else if self.is_bitwise() && left == Ty::BOOL && right == Ty::BOOL {
            "conditions combine with `and`, `or` and `!=`".into()
        } else if is_union(left) || is_union(right) {
            "take the value out of the union with `match` or `typecast`".into()
        } else {
            let [left, right] = [left, right].map(|ty| if ty == Ty::UNSIZED { Ty::INT64 } else { ty });
            format!("declare `def {}(a:{left}, b:{right})` beside the type", self.function)
        }
    }

    pub(super) fn is_bitwise(self) -> bool {
        matches!(self.builtin, Builtin::Arithmetic(Binary::And | Binary::Or | Binary::Xor))
    }

    pub(super) fn is_shift(self) -> bool {
        matches!(self.builtin, Builtin::Arithmetic(Binary::ShiftLeft | Binary::ShiftRight))
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn binary(&mut self, binary: ast::Binary<'a>) -> Expr<'a> {
        let (left, right) = (self.expression(binary.left(), None), self.expression(binary.right(), None));
        self.apply_operator(Operator::of(binary), left, right)
    }

    pub(in crate::analysis) fn apply_operator(
        &mut self,
        operator: Operator,
        left: Expr<'a>,
        right: Expr<'a>,
    ) -> Expr<'a> {
        // An overload, like any function, can say what type an open operand is to have.
        let is_open = left.ty == Ty::OPEN || right.ty == Ty::OPEN;
        if is_open
            && [left, right].iter().all(|operand| operand.ty != Ty::NULL && !operand.ty.has_error())
            && [left, right].iter().any(|operand| !self.likely_type(operand).is_number())
            && let Some(result) = self.overloaded_operator(operator, left, right, Rank::Weak)
        {
            return result;
        }
        let left = self.beside(left, right);
        let right = self.beside(right, left);
        if left.ty.has_error() || right.ty.has_error() {
            return self.poison();
        }
        let is_equality =
            matches!(operator.builtin, Builtin::Comparison(Comparison::Equal | Comparison::NotEqual));
        let is_inequality = matches!(operator.builtin, Builtin::Comparison(Comparison::NotEqual));
        if is_equality && (left.ty == Ty::NULL || right.ty == Ty::NULL) {
            let same = self.identity(left, right);
            return if is_inequality { self.negation(same) } else { same };
        }
        let is_plain = |ty: Ty<'_>| ty.def().is_none() && ty.union().is_none();
        if is_plain(left.ty)
            && is_plain(right.ty)
            && let Some(result) = self.builtin_operator(operator, left, right)
        {
            return result;
        }
        // The built-in meaning, on enums and optionals, is better than any overload that needs a coercion.
        for worst in [Rank::Weak, Rank::Coerced] {
            if let Some(result) = self.overloaded_operator(operator, left, right, worst) {
                return result;
            }
            if worst == Rank::Weak
                && let Some(result) = self.builtin_operator(operator, left, right)
            {
                return result;
            }
        }
        let error = self
            .diagnostic(format!("`{}` does not apply to `{}` and `{}`", operator.symbol, left.ty, right.ty));
        self.report(error.help(operator.advice(left.ty, right.ty)))
    }

    fn overloaded_operator(
        &mut self,
        operator: Operator,
        left: Expr<'a>,
        right: Expr<'a>,
        worst: Rank,
    ) -> Option<Expr<'a>> {
        let result = self.overloaded(operator.function, &[left, right], worst);
        if result.is_some() || !matches!(operator.builtin, Builtin::Comparison(Comparison::NotEqual)) {
            return result;
        }
        let equal = self.overloaded("infixEqual", &[left, right], worst)?;
        let equal = self.as_condition(equal);
        Some(self.negation(equal))
    }

    /// Settles an open operand, at the type of the other where that is a number.
    fn beside(&mut self, value: Expr<'a>, other: Expr<'a>) -> Expr<'a> {
        if value.ty != Ty::OPEN {
            return value;
        }
        let wanted = other.ty.without_enum();
        if wanted.is_number() && wanted != Ty::UNSIZED && self.rank_up_to(value, wanted, Rank::Weak).is_some()
        {
            self.convert(value, wanted)
        } else if self.default_type(value, Defaults::Unsized).is_none() && other.ty != Ty::OPEN {
            let wanted = self.settle(other, Defaults::Variable).ty;
            self.convert(value, wanted)
        } else {
            self.settle(value, Defaults::Unsized)
        }
    }

    /// Calls the function that overloads an operator, if one takes these operands at no worse a rank.
    pub(super) fn overloaded(
        &mut self,
        function: &'a str,
        operands: &[Expr<'a>],
        worst: Rank,
    ) -> Option<Expr<'a>> {
        let mut candidates: Vec<Def<'a>> = match self.look_up_declared(function) {
            Some(Meaning::Functions(overloads)) => {
                overloads.candidates.iter().copied().filter(|it| !it.needs_self()).collect()
            }
            _ => Vec::new(),
        };
        for operand in operands {
            let ty = self.likely_type(operand);
            self.associated_functions(ty, function, &mut candidates);
        }
        let call = Call { worst, ..self.call_of(function, &candidates, operands) };
        match self.choose_overload(&call, None) {
            Ok(choice) if choice.is_open && operands.iter().any(|it| self.is_open(it)) => {
                Some(self.resolve_call(call, None))
            }
            Ok(choice) => Some(self.finish_call(&call, &choice)),
            Err(failure) if failure.is_ambiguity() => Some(self.report_failure(&call, failure)),
            Err(_) => None,
        }
    }

    pub(super) fn builtin_operator(
        &mut self,
        operator: Operator,
        left: Expr<'a>,
        right: Expr<'a>,
    ) -> Option<Expr<'a>> {
        let (left, right) = (self.unwrap_optional(left), self.unwrap_optional(right));
        match operator.builtin {
            Builtin::Arithmetic(op @ (Binary::Add | Binary::Subtract))
                if matches!(left.ty.kind(), TyKind::Address(_)) && right.ty.is_integral() =>
            {
                let count = self.as_index(right);
                Some(self.make(ExprKind::Binary(op, left, count), left.ty))
            }
            Builtin::Arithmetic(op) => {
                let (left, right) = self.arithmetic_operands(op, left, right)?;
                Some(self.arithmetic(op, left, right))
            }
            Builtin::Comparison(op) if left.ty.is_number() && right.ty.is_number() => {
                let ty = self.operand_type(left, right)?;
                let (left, right) = (self.as_operand(left, ty), self.as_operand(right, ty));
                Some(self.comparison(op, left, right))
            }
            Builtin::Comparison(op) => {
                let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
                let applies = (left.ty == Ty::BOOL && is_equality) || left.ty.is_address();
                (applies && left.ty == right.ty).then(|| self.comparison(op, left, right))
            }
            Builtin::None => None,
        }
    }

    fn arithmetic_operands(
        &mut self,
        op: Binary,
        left: Expr<'a>,
        right: Expr<'a>,
    ) -> Option<(Expr<'a>, Expr<'a>)> {
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
        let is_bitwise = matches!(op, Binary::And | Binary::Or | Binary::Xor);
        let suits = |ty: Ty<'_>| if is_shift || is_bitwise { ty.is_integral() } else { ty.is_number() };
        if !suits(left.ty) || !suits(right.ty) {
            return None;
        }
        if is_bitwise && left.ty == right.ty && self.is_flags(left.ty) {
            return Some((left, right));
        }
        // A constant never takes the type of its count, or `uint64(1) << n` would be signed.
        let shifted = if is_shift && left.ty != Ty::UNSIZED { self.default_value(left.ty) } else { left };
        let ty = match self.operand_type(shifted, right) {
            Some(ty) if ty == Ty::CHAR && !is_shift && !is_bitwise => Ty::UINT32,
            Some(ty) => ty,
            None if is_shift && left.ty != Ty::UNSIZED => left.ty.without_enum(),
            // A mask such as `~7` is a negative constant, and means its low bits.
            None if is_bitwise || is_shift => [left, right]
                .iter()
                .find(|it| it.ty != Ty::UNSIZED)
                .filter(|_| left.ty == Ty::UNSIZED || right.ty == Ty::UNSIZED)?
                .ty
                .without_enum(),
            None => return None,
        };
        Some((self.as_operand(left, ty), self.as_operand(right, ty)))
    }

    /// The type that an operator on two numbers works in.
    fn operand_type(&mut self, left: Expr<'a>, right: Expr<'a>) -> Option<Ty<'a>> {
        let mut narrows = |wide: Expr<'a>, narrow: Expr<'a>| {
            wide.ty == Ty::DOUBLE && narrow.ty == Ty::FLOAT && self.constant(wide).is_some()
        };
        if left.ty == right.ty {
            Some(left.ty.without_enum())
        } else if narrows(left, right) || narrows(right, left) {
            Some(Ty::FLOAT)
        } else if let Some(ty) = [(left, right), (right, left)].into_iter().find_map(|(one, other)| {
            let number = self.integer_constant(other).filter(|_| other.ty == Ty::UNSIZED)?;
            one.ty.integer()?.holds(number).then_some(one.ty)
        }) {
            Some(ty.without_enum())
        } else {
            self.common_type(&[left, right]).map(Ty::without_enum)
        }
    }

    fn as_operand(&mut self, value: Expr<'a>, ty: Ty<'a>) -> Expr<'a> {
        if value.ty == ty { value } else { self.at_site(value.site, |this| this.cast_number(value, ty)) }
    }

    pub(super) fn unary(&mut self, unary: ast::Unary<'a>) -> Expr<'a> {
        let (op, symbol) = match unary {
            ast::Unary::Not(_) => {
                let test = self.condition(unary.operand());
                return self.negation(test);
            }
            ast::Unary::Negate(_) => (Unary::Negate, "-"),
            ast::Unary::Complement(_) => (Unary::Complement, "~"),
        };
        let operand = self.operand(unary.operand());
        let operand = self.unwrap_optional(operand);
        let ty = operand.ty;
        if op == Unary::Negate
            && (ty.def().is_some() || !ty.is_number())
            && !ty.has_error()
            && let Some(result) = self.overloaded("unaryNegate", &[operand], Rank::Weak)
        {
            return result;
        }
        match op {
            _ if ty.has_error() => operand,
            Unary::Complement if self.is_flags(ty) => self.negate(op, operand),
            _ if ty.is_integral() || (op == Unary::Negate && ty.is_float()) => {
                let operand = self.as_operand(operand, ty.without_enum());
                self.negate(op, operand)
            }
            _ => self.error(format!("`{symbol}` does not apply to `{ty}`")),
        }
    }

    /// The next or the previous value, for `++` and `--`.
    pub(super) fn stepped(&mut self, value: Expr<'a>, upwards: bool) -> Expr<'a> {
        let (op, symbol, function) = if upwards {
            (Binary::Add, "++", "successorOf")
        } else {
            (Binary::Subtract, "--", "predeccessorOf")
        };
        let value = self.unwrap_optional(value);
        let ty = value.ty;
        let overloaded = if ty.def().is_some() || !(ty.is_number() || ty.is_address() || ty.has_error()) {
            self.overloaded(function, &[value], Rank::Weak)
        } else {
            None
        };
        overloaded.unwrap_or_else(|| match ty.kind() {
            TyKind::Error => value,
            TyKind::Address(_) => self.make(ExprKind::Binary(op, value, self.integer(1, Ty::INT64)), ty),
            _ if ty.is_number() => {
                let one = self.cast_number(self.integer(1, Ty::UNSIZED), ty);
                self.make(ExprKind::Binary(op, value, one), ty)
            }
            _ => self.report(
                self.diagnostic(format!("`{symbol}` does not apply to `{ty}`"))
                    .help(format!("declare `{function}` beside the type")),
            ),
        })
    }
}
