//! Tests of a value's type at run time, and the casts that rest on them.

use super::{Defaults, Rank};
use crate::analysis::{Analyzer, Expr, ExprKind, Naming, Ty};

impl<'a> Analyzer<'a> {
    /// The `member` that `held`, a union or a reference, is known to hold.
    pub(in crate::analysis) fn held_member(&self, held: Expr<'a>, member: Ty<'a>) -> Expr<'a> {
        match held.ty {
            ty if ty == member => held,
            ty if ty.is_pointer() => self.reinterpret(held, member),
            _ => self.make(ExprKind::Unwrap(held), member),
        }
    }

    fn holds(&mut self, held: Expr<'a>, member: Ty<'a>) -> Expr<'a> {
        match held.ty {
            ty if ty.union().is_none() => self.boolean(true),
            ty if !ty.is_pointer() => self.make(ExprKind::Holds(held, member), Ty::BOOL),
            _ if member == Ty::NULL => self.is_null(held),
            _ => self.make(ExprKind::InstanceOf(held, member), Ty::BOOL),
        }
    }

    /// Converts to `to` whichever of `members` the union `held` holds. It is known to hold one.
    pub(in crate::analysis) fn convert_members(
        &mut self,
        held: Expr<'a>,
        members: &[Ty<'a>],
        to: Ty<'a>,
    ) -> Expr<'a> {
        let mut result = None;
        for &member in members.iter().rev() {
            let value = self.convert(self.held_member(held, member), to);
            result = Some(match result {
                Some(rest) => {
                    let test = self.holds(held, member);
                    self.choose(test, value, rest)
                }
                None => value,
            });
        }
        result.unwrap_or_else(|| self.default_value(to))
    }

    /// Whether `held`, which is cheap to read again, is a `ty`; and its value as one, given that it is.
    pub(in crate::analysis) fn type_test(&mut self, held: Expr<'a>, ty: Ty<'a>) -> (Expr<'a>, Expr<'a>) {
        if held.ty.has_error() || ty.has_error() {
            return (self.poison(), self.poison());
        }
        let mut cases = Vec::new();
        for wanted in ty.members() {
            if held.ty.is_pointer() {
                if wanted.is_reference()
                    || (wanted == Ty::NULL && held.ty.union().is_some())
                    || held.ty == wanted
                {
                    cases.push((self.reference_test(held, wanted), self.reinterpret(held, wanted)));
                }
                continue;
            }
            for member in held.ty.members() {
                let (holds, value) = (self.holds(held, member), self.held_member(held, member));
                if member.is_reference() && wanted.is_reference() && member != wanted {
                    let is_instance = self.reference_test(value, wanted);
                    cases.push((self.both(holds, is_instance), self.reinterpret(value, wanted)));
                } else if member == wanted {
                    cases.push((holds, value));
                }
            }
        }
        let mut result = (self.boolean(false), self.default_value(ty));
        for (index, (test, value)) in cases.into_iter().rev().enumerate() {
            let value = self.convert(value, ty);
            result = if index == 0 {
                (test, value)
            } else {
                (self.either(test, result.0), self.choose(test, value, result.1))
            };
        }
        result
    }

    fn reference_test(&mut self, reference: Expr<'a>, wanted: Ty<'a>) -> Expr<'a> {
        let is_null = self.is_null(reference);
        if wanted == Ty::NULL {
            is_null
        } else if reference
            .ty
            .members()
            .into_iter()
            .all(|member| member == Ty::NULL || self.derives(member, wanted))
        {
            self.negation(is_null)
        } else {
            self.make(ExprKind::InstanceOf(reference, wanted.plain()), Ty::BOOL)
        }
    }

    /// `typecast[to](value)`.
    pub(in crate::analysis) fn typecast(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let value = self.settle(value, Defaults::Unsized);
        let from = value.ty;
        let is_scalar = |ty: Ty<'_>| ty.is_number() || ty == Ty::BOOL;
        let value = if from == to { self.reinterpret(value, to) } else { value };
        if from == to || from.has_error() || to.has_error() {
            return self.convert(value, to);
        }
        if is_scalar(from) && is_scalar(to) {
            return self.cast_number(value, to);
        }
        let boxes = to.is_object() && !from.is_pointer() && from.union().is_none();
        if (from.union().is_none()
            && to.union().is_some()
            && self.rank_up_to(value, to, Rank::Weak).is_some())
            || boxes
        {
            return self.convert(value, to);
        }
        if from.is_pointer() && !to.is_pointer() && to.union().is_none() {
            return self.unbox(value, to);
        }
        let value = self.settle(value, Defaults::Variable);
        let mut steps = Vec::new();
        let held = self.temporary(value, &mut steps);
        let (mut test, narrowed) = self.type_test(held, to);
        if from.is_pointer() && to.has_member(Ty::NULL) {
            let is_null = self.is_null(held);
            test = self.either(test, is_null);
        }
        let (found, wanted) = (self.dynamic_type_name(held), self.string(to.name(Naming::Reflected)));
        let mut otherwise = self.raise("throwTypecast", &[found, wanted]);
        if from.is_pointer() && !to.is_pointer() {
            otherwise = self.unbox_into_union(held, to, otherwise);
        }
        self.sequence(steps, self.choose(test, narrowed, otherwise))
    }

    fn unbox(&mut self, boxed: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let object = self.object_type();
        let boxed = self.convert(boxed, object);
        self.call_library(("tart.core.Refs", "valueOf"), &[to], &[boxed])
    }

    /// The box may hold the union or one of its members. Any other number goes to the only member that is one.
    fn unbox_into_union(&mut self, held: Expr<'a>, union: Ty<'a>, mut failure: Expr<'a>) -> Expr<'a> {
        let mut boxable = union.members();
        boxable.retain(|&member| !member.is_pointer() && member != Ty::VOID);
        if let &[&number] = &boxable.iter().filter(|member| member.is_number()).collect::<Vec<_>>()[..] {
            let value = self.unbox(held, number);
            failure = self.convert(value, union);
        }
        boxable.into_iter().chain([union]).fold(failure, |rest, ty| {
            let (class, value) = (self.library_instance("tart.core.Ref", &[ty]), self.unbox(held, ty));
            let value = self.convert(value, union);
            self.choose(self.make(ExprKind::InstanceOf(held, class), Ty::BOOL), value, rest)
        })
    }

    fn dynamic_type_name(&mut self, held: Expr<'a>) -> Expr<'a> {
        if held.ty.is_pointer() {
            let object = self.object_type();
            let name = self.select_on_value(self.reinterpret(held, object), "__typeName");
            let (name, is_null, null) = (self.as_value(name), self.is_null(held), self.string("null"));
            return self.choose(is_null, null, name);
        }
        let mut name = self.string(held.ty.name(Naming::Reflected));
        for &member in held.ty.union().unwrap_or_default() {
            let (test, text) = (self.holds(held, member), self.string(member.name(Naming::Reflected)));
            name = self.choose(test, text, name);
        }
        name
    }
}
