//! `is`, `isa` and `in`, which no function overloads.

use super::{Defaults, Operator};
use crate::analysis::{Analyzer, Comparison, Expr, Symbol, Ty};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    /// `a is b`.
    pub(super) fn identity(&mut self, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        let is_scalar = |ty: Ty<'_>| ty.is_number() || ty == Ty::BOOL || ty.is_address();
        let equality = Operator::named("infixEqual").filter(|_| is_scalar(left.ty) && is_scalar(right.ty));
        if left.ty.has_error() || right.ty.has_error() {
            self.poison()
        } else if left.ty.is_pointer() && right.ty.is_pointer() {
            self.compare(Comparison::Equal, left, right)
        } else if left.ty == Ty::NULL || right.ty == Ty::NULL {
            let (null, other) = if left.ty == Ty::NULL { (left, right) } else { (right, left) };
            let other = self.settle(other, Defaults::Variable);
            let test = self.is_null(other);
            self.after(null, test)
        } else if [left, right].iter().any(|it| it.ty.optional_of().is_some_and(is_scalar)) {
            self.optional_identity(left, right)
        } else if let Some(result) =
            equality.and_then(|operator| self.builtin_operator(operator, left, right))
        {
            result
        } else {
            self.error(format!("`is` does not apply to `{}` and `{}`", left.ty, right.ty))
        }
    }

    /// Nothing records protocols at run time, so the declared type must settle it.
    fn protocol_test(&mut self, held: Expr<'a>, protocol: Ty<'a>) -> Expr<'a> {
        let is_satisfied = self.is_subtype(held.ty, protocol);
        if held.ty.has_error() || !(held.ty.is_pointer() || held.ty.union().is_some()) {
            self.boolean(is_satisfied)
        } else if is_satisfied {
            let is_null = self.is_null(held);
            self.negation(is_null)
        } else {
            self.error(format!("protocol `{protocol}` cannot be tested for at run time; an interface can"))
        }
    }

    pub(super) fn test(&mut self, test: ast::Test<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let result = match test {
            ast::Test::Is(_) => {
                let (left, right) = (self.operand(test.left()), self.operand(test.right()));
                self.identity(left, right)
            }
            ast::Test::Isa(_) => {
                let value = self.expression(test.left(), None);
                let value = self.settle(value, Defaults::Variable);
                let (held, ty) = (self.temporary(value, &mut steps), self.resolve_type(test.right()));
                match ty.composite() {
                    Some(def) if def.is_protocol() => self.protocol_test(held, ty),
                    _ => self.type_test(held, ty).0,
                }
            }
            ast::Test::In(_) => {
                let item = self.expression(test.left(), None);
                let container = self.expression(test.right(), None);
                let item = self.evaluated_first(item, container, &mut steps);
                self.call_method(container, "contains", &[item])
            }
        };
        let result = self.settle(result, Defaults::Variable);
        self.sequence(steps, result)
    }

    /// The left side of `in`, which is evaluated before the container though it is passed to it.
    fn evaluated_first(
        &mut self,
        mut item: Expr<'a>,
        container: Expr<'a>,
        steps: &mut Vec<Expr<'a>>,
    ) -> Expr<'a> {
        if self.is_open(item) && item.may_have_effects() && container.may_have_effects() {
            // It needs its type before it can be held, and the method says what that is.
            let class = self.likely_type(container).members().into_iter().find_map(Ty::composite);
            let methods = class.map(|class| self.member_symbols(class, "contains")).unwrap_or_default();
            if let [Symbol::Def(only)] = methods[..]
                && !only.is_template()
                && let [parameter] = self.signature(only).parameters
            {
                item = self.convert(item, parameter.ty);
            }
        }
        if self.is_open(item) { item } else { self.temporary(item, steps) }
    }

    /// `a is b` where one or both are optional numbers: both are null, or neither is and they are equal.
    fn optional_identity(&mut self, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let [left, right] = [left, right].map(|operand| self.temporary(operand, &mut steps));
        let [no_left, no_right] = [left, right].map(|operand| self.is_null(operand));
        let [left, right] = [left, right].map(|operand| self.unwrap_optional(operand));
        let (equal, has_right) = (self.identity(left, right), self.negation(no_right));
        let present = self.both(has_right, equal);
        self.sequence(steps, self.choose(no_left, no_right, present))
    }
}
