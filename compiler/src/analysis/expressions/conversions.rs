//! Implicit conversions: whether there is one, how good it is, and its code.

use super::Open;
use crate::analysis::calls::Call;
use crate::analysis::{Analyzer, Constant, Def, Expr, ExprData, ExprKind, Modifiers, Qualifier, Ty, TyKind};

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(in crate::analysis) enum Rank {
    Identical,
    Exact,
    Weak,
    Coerced,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Keep,
    /// Control does not get here, so any value will do.
    Diverge,
    Number,
    Reinterpret,
    /// `null`, or another value that is all in its type.
    Default,
    /// From `T?` to this `T`, and on from there.
    Unwrap(Ty<'a>),
    /// To this member, and then into the union.
    Wrap(Ty<'a>),
    EachMember,
    EachElement,
    Coerce,
    Close,
}

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn rank(&mut self, value: Expr<'a>, to: Ty<'a>) -> Option<Rank> {
        self.rank_up_to(value, to, Rank::Coerced)
    }

    /// The rank of a conversion, if it is no worse than `worst`.
    pub(in crate::analysis) fn rank_up_to(
        &mut self,
        value: Expr<'a>,
        to: Ty<'a>,
        worst: Rank,
    ) -> Option<Rank> {
        self.plan(value, to, worst).map(|(rank, _)| rank).filter(|&rank| rank <= worst)
    }

    /// The rank at which any value of one type converts to another.
    pub(in crate::analysis) fn rank_type(&mut self, from: Ty<'a>, to: Ty<'a>, worst: Rank) -> Option<Rank> {
        self.rank_up_to(self.default_value(from), to, worst)
    }

    pub(super) fn worst_rank(
        &mut self,
        pairs: impl IntoIterator<Item = (Expr<'a>, Ty<'a>)>,
        worst: Rank,
    ) -> Option<Rank> {
        pairs.into_iter().try_fold(Rank::Identical, |so_far, (value, to)| {
            Some(so_far.max(self.rank_up_to(value, to, worst)?))
        })
    }

    fn plan(&mut self, value: Expr<'a>, to: Ty<'a>, worst: Rank) -> Option<(Rank, Step<'a>)> {
        let from = value.ty;
        if from.has_error() || to.has_error() {
            return Some((Rank::Identical, Step::Keep));
        }
        if from == Ty::OPEN {
            let takes_a_member = to.union().is_some()
                && matches!(value.kind, ExprKind::Open(open) if !matches!(open, Open::Call(_)));
            return if takes_a_member {
                self.plan_wrap(value, to, worst)
            } else {
                self.rank_open(value, to, worst).map(|it| (it, Step::Close))
            };
        }
        if matches!(
            (from.qualifier, to.qualifier),
            (Qualifier::Readonly | Qualifier::Immutable, Qualifier::Mutable)
                | (Qualifier::Readonly | Qualifier::Mutable, Qualifier::Immutable)
        ) {
            return None;
        }
        if from == to {
            return Some((
                if from.qualifier == to.qualifier { Rank::Identical } else { Rank::Exact },
                Step::Keep,
            ));
        }
        let direct = match (from.kind(), to.kind()) {
            (TyKind::Never, _) => Some((Rank::Identical, Step::Diverge)),
            _ if from.is_number() && to.is_number() => {
                return self.rank_number(value, to).map(|rank| (rank, Step::Number));
            }
            (TyKind::Null, TyKind::Address(_) | TyKind::StaticFn(..)) => Some((Rank::Exact, Step::Default)),
            (TyKind::Union(members), _) => self.plan_from_union(from, members, to, worst),
            (_, TyKind::Union(_)) => self.plan_wrap(value, to, worst),
            (TyKind::Tuple(elements), TyKind::Tuple(targets)) if elements.len() == targets.len() => {
                let elements = self.tuple_parts(value);
                self.worst_rank(elements.into_iter().zip(targets.iter().copied()), worst)
                    .map(|rank| (rank, Step::EachElement))
            }
            _ if from.is_reference() && to.is_reference() && self.derives(from, to) => {
                Some((Rank::Exact, Step::Reinterpret))
            }
            _ => None,
        };
        direct.or_else(|| {
            (worst == Rank::Coerced && self.can_coerce(value, to)).then_some((Rank::Coerced, Step::Coerce))
        })
    }

    fn rank_number(&mut self, value: Expr<'a>, to: Ty<'a>) -> Option<Rank> {
        let from = value.ty;
        let by_type = match (from.kind(), to.kind()) {
            (TyKind::Enum(_, base), _) => {
                self.rank_type(base.ty(), to, Rank::Weak).map(|rank| rank.max(Rank::Exact))
            }
            (TyKind::Integer(narrow), TyKind::Integer(wide)) => wide
                .holds_all_of(narrow)
                .then_some(if narrow.signed == wide.signed { Rank::Exact } else { Rank::Weak }),
            (TyKind::Integer(_), TyKind::Char) | (TyKind::Char, TyKind::Integer(_)) => to
                .integer()
                .zip(from.integer())
                .filter(|(wide, narrow)| wide.holds_all_of(*narrow))
                .map(|_| Rank::Weak),
            (TyKind::Float, TyKind::Double) => Some(Rank::Exact),
            _ => None,
        };
        by_type.or_else(|| match (self.constant(value)?, to.kind()) {
            (Constant::Float(_), TyKind::Float) => Some(Rank::Exact),
            (Constant::Integer(0), TyKind::Enum(..)) if from.def().is_none() => {
                self.is_flags(to).then_some(Rank::Weak)
            }
            (Constant::Integer(number), TyKind::Float) => {
                (number as f32 as i128 == number).then_some(Rank::Weak)
            }
            (Constant::Integer(number), TyKind::Double) => {
                (number as f64 as i128 == number).then_some(Rank::Weak)
            }
            (Constant::Integer(number), TyKind::Integer(_) | TyKind::Char) => {
                let integer = to.integer().filter(|integer| integer.holds(number))?;
                Some(match (from == Ty::UNSIZED, integer.signed) {
                    (true, true) => Rank::Identical,
                    (true, false) => Rank::Exact,
                    (false, _) => Rank::Weak,
                })
            }
            _ => None,
        })
    }

    fn plan_from_union(
        &mut self,
        from: Ty<'a>,
        members: &[Ty<'a>],
        to: Ty<'a>,
        worst: Rank,
    ) -> Option<(Rank, Step<'a>)> {
        let is_pointer = from.is_pointer() && to.is_pointer();
        if to.union().is_some() || is_pointer {
            let each = |this: &mut Self, worst| {
                let pairs: Vec<_> = members.iter().map(|&member| (this.default_value(member), to)).collect();
                this.worst_rank(pairs, worst).map(|rank| rank.max(Rank::Exact))
            };
            match each(self, Rank::Weak) {
                Some(rank) => {
                    return Some((rank, if is_pointer { Step::Reinterpret } else { Step::EachMember }));
                }
                None if to.union().is_some() && each(self, worst).is_some() => {
                    return Some((Rank::Coerced, Step::EachMember));
                }
                None => {}
            }
        }
        let is_optional = from.has_member(Ty::NULL) && (members.len() == 2 || from.is_pointer());
        if !is_optional || to.has_member(Ty::NULL) {
            return None;
        }
        let present = self.without_member(from, Ty::NULL);
        Some((self.rank_type(present, to, worst)?.max(Rank::Exact), Step::Unwrap(present)))
    }

    /// The member with the best rank, and then the narrowest.
    fn plan_wrap(&mut self, value: Expr<'a>, to: Ty<'a>, worst: Rank) -> Option<(Rank, Step<'a>)> {
        let members = to.members().into_iter().map(|member| member.qualified(to.qualifier));
        let mut ranked: Vec<_> =
            members.filter_map(|it| Some((self.rank_up_to(value, it, worst)?, it))).collect();
        let best = ranked.iter().map(|&(rank, _)| rank).min()?;
        ranked.retain(|&(rank, _)| rank == best);
        let mut is_as_narrow = |one: Ty<'a>, other: Ty<'a>| {
            self.is_subtype(one, other)
                || one.integer().zip(other.integer()).is_some_and(|(one, other)| one.bits < other.bits)
        };
        let narrowest =
            ranked.iter().find(|&&(_, one)| ranked.iter().all(|&(_, other)| is_as_narrow(one, other)));
        narrowest.map(|&(_, member)| (best, Step::Wrap(member)))
    }

    fn coercion(&mut self, value: Expr<'a>, to: Ty<'a>) -> Option<Call<'a>> {
        let members = self.members(to.composite()?);
        let mut candidates = members.named("coerce").to_vec();
        candidates.retain(|candidate| {
            candidate.is_function() && !candidate.needs_self() && self.is_accessible(*candidate)
        });
        let has_a_value = value.ty != Ty::VOID && value.ty != Ty::NULL;
        (has_a_value && !candidates.is_empty())
            .then(|| Call { worst: Rank::Weak, ..self.call_of("coerce", &candidates, &[value]) })
    }

    pub(super) fn can_coerce(&mut self, value: Expr<'a>, to: Ty<'a>) -> bool {
        let is_public = |it: &Def<'_>| it.modifiers.is_for_other_packages() && !it.has(Modifiers::PROTECTED);
        let goes_by_type = !self.is_open(value)
            && self.constant(value).is_none()
            && to.composite().is_some_and(|def| self.members(def).named("coerce").iter().all(is_public));
        if let Some(&known) = self.coercions.get(&(value.ty, to)).filter(|_| goes_by_type) {
            return known;
        }
        let can = self.coercion(value, to).is_some_and(|call| self.choose_overload(&call, None).is_ok());
        if goes_by_type {
            self.coercions.insert((value.ty, to), can);
        }
        can
    }

    pub(super) fn coerce(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let coerced = self.coercion(value, to).map(|call| self.resolve_call(call, Some(to)));
        let coerced = coerced.unwrap_or_else(|| self.poison());
        match self.rank_up_to(coerced, to, Rank::Weak) {
            Some(_) => self.convert(coerced, to),
            None => self.error(format!("`{to}.coerce` must return {}", to.with_article())),
        }
    }

    pub(in crate::analysis) fn convert(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        if value.ty == to && value.ty.qualifier == to.qualifier {
            return value;
        }
        self.at_site(value.site, |this| match this.plan(value, to, Rank::Coerced) {
            Some((_, step)) => this.apply(step, value, to),
            // An open expression, or a tuple, knows best which of its parts is at fault.
            None if value.ty == Ty::OPEN => this.close(value, to),
            None if is_tuple_literal_for(value, to) => this.apply(Step::EachElement, value, to),
            None => this.mismatch(value, to),
        })
    }

    fn apply(&mut self, step: Step<'a>, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        match step {
            Step::Keep if value.ty.has_error() || to.has_error() => self.poison(),
            Step::Keep => self.alloc(ExprData { ty: to, ..*value }),
            Step::Diverge | Step::Default => self.after(value, self.default_value(to)),
            Step::Number => self.cast_number(value, to),
            Step::Reinterpret => self.reinterpret(value, to),
            Step::Unwrap(present) => {
                let mut steps = Vec::new();
                let held = self.temporary(value, &mut steps);
                let (is_null, failure) = (self.is_null(held), self.raise("throwNullUnwrap", &[]));
                steps.push(self.choose(is_null, failure, self.nothing()));
                let unwrapped = self.sequence(steps, self.held_member(held, present));
                self.convert(unwrapped, to)
            }
            Step::Wrap(member) => {
                let member = self.convert(value, member);
                match member.kind {
                    ExprKind::Default if to.is_pointer() || to.members().first() == Some(&member.ty) => {
                        self.default_value(to)
                    }
                    _ if to.is_pointer() => self.reinterpret(member, to),
                    _ => self.make(ExprKind::Wrap(member), to),
                }
            }
            Step::EachMember => {
                let mut steps = Vec::new();
                let held = self.temporary(value, &mut steps);
                let converted = self.convert_members(held, &value.ty.members(), to);
                self.sequence(steps, converted)
            }
            Step::EachElement => {
                let mut steps = Vec::new();
                let is_literal = matches!(value.kind, ExprKind::Aggregate(_));
                let held = if is_literal { value } else { self.temporary(value, &mut steps) };
                let pairs = self.tuple_parts(held).into_iter().zip(to.parts());
                let elements: Vec<_> = pairs.map(|(element, ty)| self.convert(element, ty)).collect();
                self.sequence(steps, self.make(ExprKind::Aggregate(self.slice(&elements)), to))
            }
            Step::Coerce => self.coerce(value, to),
            Step::Close => self.close(value, to),
        }
    }

    /// `result`, once `value` has had its effects.
    pub(in crate::analysis) fn after(&self, value: Expr<'a>, result: Expr<'a>) -> Expr<'a> {
        match value.kind {
            ExprKind::Default | ExprKind::Constant(_) | ExprKind::Local(_) => result,
            _ => self.sequence(vec![value], result),
        }
    }

    /// The elements of a tuple: those written, or else reads of each.
    pub(in crate::analysis) fn tuple_parts(&self, tuple: Expr<'a>) -> Vec<Expr<'a>> {
        match tuple.kind {
            ExprKind::Aggregate(elements) => elements.to_vec(),
            _ => tuple
                .ty
                .parts()
                .into_iter()
                .enumerate()
                .map(|(index, ty)| self.make(ExprKind::TupleElement(tuple, index), ty))
                .collect(),
        }
    }

    /// In words, what is wrong with `value` as a `to`.
    pub(in crate::analysis) fn describe_mismatch(&mut self, value: Expr<'a>, to: Ty<'a>) -> String {
        let found = match (value.kind, self.integer_constant(value)) {
            (_, Some(number)) if value.ty == Ty::UNSIZED => format!("the constant {number}"),
            (ExprKind::Open(Open::Array(_)), _) => "an array literal that does not suit it".into(),
            (ExprKind::Open(Open::Closure(..)), _) => "a closure of another signature".into(),
            (ExprKind::Open(Open::Function(call)), _) => format!("the function `{}`", call.name),
            _ if value.ty == Ty::OPEN => "a value that does not convert to it".into(),
            _ if value.ty == Ty::NULL => "`null`".into(),
            _ if value.ty == Ty::VOID => "no value".into(),
            _ => format!("`{}`", value.ty),
        };
        format!("expected `{to}`, found {found}")
    }

    pub(super) fn mismatch(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let message = self.describe_mismatch(value, to);
        let error = self.diagnostic(message);
        let from = value.ty;
        let fitting = to
            .union()
            .unwrap_or_default()
            .iter()
            .filter(|&&member| self.rank(value, member).is_some())
            .count();
        let is_downcast = from != to && (from.has_member(to) || self.derives(to, from));
        self.report(match from {
            _ if fitting > 1 => {
                error.help("it suits several members of the union equally well; convert it to one")
            }
            _ if from.is_number() && to.is_number() => {
                error.help(format!("convert it explicitly: `{to}(...)`"))
            }
            _ if from == Ty::NULL && to.is_reference() => {
                error.help(format!("only an optional can be null: `{to}?`"))
            }
            _ if from.as_function().is_some_and(|(result, _)| result == to) => {
                error.help("call it, with `(...)`")
            }
            _ if is_downcast => {
                error.help(format!("test it with `match`, or cast it: `typecast[{to}](...)`"))
            }
            _ => error,
        })
    }
}

fn is_tuple_literal_for(value: Expr<'_>, to: Ty<'_>) -> bool {
    matches!(
        (value.kind, value.ty.kind(), to.kind()),
        (ExprKind::Aggregate(_), TyKind::Tuple(elements), TyKind::Tuple(targets)) if elements.len() == targets.len()
    )
}
