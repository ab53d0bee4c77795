//! Which of several overloads that can all take a call is the best.

use std::cmp::Ordering;

use tatin_formats::tree::{Node, View};

use super::overloads::map_arguments;
use super::{Call, Choice};
use crate::analysis::declarations::Form;
use crate::analysis::expressions::Rank;
use crate::analysis::{Analyzer, Arity, Def, Ty, TyKind};
use crate::syntax::kinds as ast;

/// The parameter that takes one argument.
#[derive(Clone, Copy)]
struct Taker<'a> {
    function: Def<'a>,
    ty: Ty<'a>,
    /// The type as declared, which may mention template parameters.
    pattern: Ty<'a>,
    takes_many: bool,
}

/// Keeps the items that have the least key.
fn keep_least<T, K: Ord>(items: &mut Vec<T>, mut key: impl FnMut(&T) -> K) {
    let keys: Vec<K> = items.iter().map(&mut key).collect();
    let mut kept = keys.iter().map(|it| Some(it) == keys.iter().min());
    items.retain(|_| kept.next().unwrap_or(true));
}

/// The order of two lists by all their items at once, if no two items disagree.
fn by_all(orders: impl IntoIterator<Item = Option<Ordering>>) -> Option<Ordering> {
    orders.into_iter().try_fold(Ordering::Equal, |so_far, order| match (so_far, order?) {
        (Ordering::Equal, order) | (order, Ordering::Equal) => Some(order),
        (one, other) => (one == other).then_some(one),
    })
}

impl<'a> Analyzer<'a> {
    pub(super) fn keep_the_best(
        &mut self,
        call: &Call<'a>,
        viable: &mut Vec<Choice<'a>>,
        expected: Option<Ty<'a>>,
    ) {
        keep_least(viable, |choice| self.signature(choice.function).has_error());
        if let Some(expected) = expected {
            keep_least(viable, |choice| self.rank_type(choice.result, expected, Rank::Coerced).is_none());
        }
        keep_least(viable, |choice| choice.ranks.iter().copied().max());
        self.keep_unbeaten(viable, |this, one, other| match this.by_parameters(call, one, other) {
            Some(Ordering::Equal) => this.by_declaration(one, other).is_lt(),
            order => order == Some(Ordering::Less),
        });
        self.keep_unbeaten(viable, |_, one, other| {
            by_all(one.ranks.iter().zip(&other.ranks).map(|(one, other)| one.partial_cmp(other)))
                == Some(Ordering::Less)
        });
        keep_least(viable, |choice| {
            let parameters = self.signature(choice.function).parameters;
            call.arguments
                .iter()
                .zip(&choice.slots)
                .map(|(it, &slot)| self.element_rank(it.value, parameters[slot].ty))
                .max()
        });
        self.keep_unbeaten(viable, |this, one, other| {
            this.by_elements(call, one, other) == Some(Ordering::Less)
        });
        if let Some(expected) = expected {
            keep_least(viable, |choice| self.rank_type(choice.result, expected, Rank::Coerced));
        }
    }

    fn keep_unbeaten(
        &mut self,
        viable: &mut Vec<Choice<'a>>,
        beats: impl Fn(&mut Self, &Choice<'a>, &Choice<'a>) -> bool,
    ) {
        if viable.len() > 1 {
            let all = viable.clone();
            keep_least(viable, |choice| {
                all.iter().any(|other| other.function != choice.function && beats(self, other, choice))
            });
        }
    }

    fn takers(&mut self, call: &Call<'a>, choice: &Choice<'a>) -> Vec<Taker<'a>> {
        let (signature, pattern) = (self.signature(choice.function), self.signature(choice.pattern));
        let declared = map_arguments(pattern, call).unwrap_or_default();
        let taker = |(&slot, declared): (&usize, usize)| Taker {
            function: choice.function,
            ty: signature.parameters[slot].ty,
            pattern: pattern.parameters[declared].ty,
            takes_many: matches!(pattern.parameters[declared].arity, Arity::Variadic | Arity::Pack),
        };
        choice.slots.iter().zip(declared).map(taker).collect()
    }

    /// `Less` if `one` is the more specific.
    fn by_parameters(&mut self, call: &Call<'a>, one: &Choice<'a>, other: &Choice<'a>) -> Option<Ordering> {
        let pairs = self.takers(call, one).into_iter().zip(self.takers(call, other));
        by_all(pairs.zip(call.arguments).map(|((one, other), argument)| {
            // Of `T?` and `T`, only the first is sure to take an optional without throwing.
            let (one_takes_null, other_takes_null) =
                (one.ty.has_member(Ty::NULL), other.ty.has_member(Ty::NULL));
            if argument.value.ty.has_member(Ty::NULL)
                && one_takes_null != other_takes_null
                && self.without_member(one.ty, Ty::NULL) == self.without_member(other.ty, Ty::NULL)
            {
                return Some(other_takes_null.cmp(&one_takes_null));
            }
            match (self.is_as_specific(one, other), self.is_as_specific(other, one)) {
                (true, true) => Some(one.takes_many.cmp(&other.takes_many)),
                (true, false) => Some(Ordering::Less),
                (false, true) => Some(Ordering::Greater),
                (false, false) => None,
            }
        }))
    }

    /// `Less` if the two differ only in what array literals become, and `one` makes their elements narrower.
    fn by_elements(&mut self, call: &Call<'a>, one: &Choice<'a>, other: &Choice<'a>) -> Option<Ordering> {
        let pairs = self.takers(call, one).into_iter().zip(self.takers(call, other));
        by_all(pairs.map(|(one, other)| {
            if one.ty == other.ty {
                return Some(Ordering::Equal);
            }
            let (one, other) = one.ty.array_element().zip(other.ty.array_element())?;
            let mut widens = |from, to| self.rank_type(from, to, Rank::Weak).is_some();
            Some(widens(other, one).cmp(&widens(one, other))).filter(|order| order.is_ne())
        }))
    }

    fn is_as_specific(&mut self, one: Taker<'a>, other: Taker<'a>) -> bool {
        // The instance that binds a variable, and the variable's position in it.
        let variable = |taker: Taker<'a>| {
            let TyKind::Variable(template, index) = taker.pattern.kind() else { return None };
            Some((taker.function.outward().find(|def| def.node == template.node)?, index))
        };
        match (variable(one), variable(other)) {
            (Some(one), Some(other)) => self.asks_as_much(one, other),
            (Some(_), None) => false,
            (None, Some((instance, index))) => match instance.form(index) {
                Form::Below(bound) if !one.pattern.has_variables() => {
                    let bound = self.within(instance, |this| this.resolve_type(bound));
                    self.is_subtype(one.ty, bound)
                }
                _ => true,
            },
            (None, None) if one.ty != other.ty => self.is_subtype(one.ty, other.ty),
            (None, None) => self.pattern_covers(other.pattern, one.pattern),
        }
    }

    /// The order of two overloads whose parameters are equally specific.
    fn by_declaration(&mut self, one: &Choice<'a>, other: &Choice<'a>) -> Ordering {
        let mut key = |choice: &Choice<'a>| {
            let pattern = choice.pattern;
            let count = |wanted: fn(Form<'_>) -> bool| {
                std::cmp::Reverse(pattern.forms().filter(|&form| wanted(form)).count())
            };
            let specialised = count(|form| matches!(form, Form::Exactly(_)));
            let bounded = count(|form| matches!(form, Form::Below(_) | Form::Above(_)));
            let parameters = self.signature(pattern).parameters;
            // In `A[int]`, a method that takes `int` goes before one that takes `T`.
            let owner = choice.function.owner();
            let is_variable =
                |name| (0..owner.arguments().len()).any(|index| owner.parameter_name(index) == Some(name));
            let written = parameters
                .iter()
                .flat_map(|parameter| parameter.node.children().take(1))
                .flat_map(Node::descendants);
            let inherited = written.filter_map(ast::Name::cast).filter(|it| is_variable(it.name())).count();
            (parameters.len(), pattern.instance.is_some(), specialised, bounded, inherited)
        };
        key(one).cmp(&key(other)).then_with(|| {
            let instances =
                |choice: &Choice<'a>| choice.function.outward().find(|def| def.instance.is_some());
            match (instances(one), instances(other)) {
                (Some(one), Some(other)) if self.is_narrower_template(one, other) => Ordering::Less,
                (Some(one), Some(other)) if self.is_narrower_template(other, one) => Ordering::Greater,
                _ => Ordering::Equal,
            }
        })
    }
}
