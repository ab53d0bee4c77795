//! Inferring template arguments from a call's arguments and its expected type.

use super::Call;
use super::overloads::{Rejection, map_arguments};
use crate::analysis::expressions::{Defaults, Open, Rank};
use crate::analysis::{Analyzer, Arity, Def, DefKind, Expr, ExprKind, Ty, TyKind};

/// What is known so far of each template variable.
#[derive(Clone, Default)]
struct Bindings<'a> {
    exact: Vec<(Ty<'a>, Ty<'a>)>,
    /// How many of the exact ones the call spells out.
    written: usize,
    lower: Vec<(Ty<'a>, Expr<'a>)>,
    upper: Option<(Ty<'a>, Ty<'a>)>,
}

impl<'a> Bindings<'a> {
    fn exact(&self, variable: Ty<'a>) -> Option<Ty<'a>> {
        self.exact.iter().find(|(other, _)| *other == variable).map(|&(_, ty)| ty)
    }

    fn lower(&self, variable: Ty<'a>) -> Vec<Expr<'a>> {
        self.lower.iter().filter(|(other, _)| *other == variable).map(|&(_, value)| value).collect()
    }

    /// Whether every variable in `pattern` has something firmer than unsized constants to go by.
    fn determine(&self, pattern: Ty<'a>) -> bool {
        match pattern.kind() {
            _ if !pattern.has_variables() => true,
            TyKind::Variable(..) => {
                self.exact(pattern).is_some() || self.lower(pattern).iter().any(|it| it.ty != Ty::UNSIZED)
            }
            _ => pattern.parts().into_iter().all(|part| self.determine(part)),
        }
    }
}

fn is_variable(ty: Ty<'_>) -> bool {
    matches!(ty.kind(), TyKind::Variable(..))
}

impl<'a> Analyzer<'a> {
    /// The instance of `candidate` that the call needs, its pattern, and whether an expected type could
    /// change it. The candidate is a template, a member of a type's pattern, or both.
    pub(super) fn infer(
        &mut self,
        call: &Call<'a>,
        candidate: Def<'a>,
        expected: Option<Ty<'a>>,
    ) -> Result<(Def<'a>, Def<'a>, bool), Rejection<'a>> {
        let pattern = if candidate.is_template() { self.pattern_of(candidate) } else { candidate };
        let signature = self.signature(pattern);
        let slots = map_arguments(signature, call)?;
        // What is written in brackets is for the function, or else for its type: `Pair[int8](1, "a")`.
        let owner = candidate.owner();
        let receiver = if candidate.is_template() { pattern } else { owner };
        let given = self.place_arguments(receiver, call.type_arguments).map_err(Rejection::Other)?;
        let mut bindings = Bindings::default();
        let pairs = receiver.arguments().iter().zip(&given);
        bindings.exact.extend(pairs.filter_map(|(&variable, &ty)| Some((variable, ty?))));
        bindings.written = bindings.exact.len();
        let explicit = bindings.clone();

        let mut open = Vec::new();
        let mut pack: Option<(Ty<'a>, Vec<Expr<'a>>)> = None;
        for (argument, &slot) in call.arguments.iter().zip(&slots) {
            let parameter = signature.parameters[slot];
            match parameter.arity {
                _ if explicit.determine(parameter.ty) => {}
                _ if argument.value.ty == Ty::VOID && is_variable(parameter.ty) && !candidate.is_macro() => {
                    return Err(Rejection::Other(format!(
                        "`{}` must be the type of a value, and the argument has none",
                        parameter.ty
                    )));
                }
                Arity::Pack => pack.get_or_insert((parameter.ty, Vec::new())).1.push(argument.value),
                _ => self.match_argument(parameter.ty, argument.value, &mut bindings, &mut open)?,
            }
        }
        if let Some((variable, values)) = pack {
            let types: Option<Vec<_>> =
                values.iter().map(|it| self.default_type(it, Defaults::Template)).collect();
            let types = types.ok_or_else(|| {
                Rejection::Other(format!("an argument for `{variable}` has no type of its own"))
            })?;
            bindings.exact.push((variable, self.tuple_type(types)));
        }
        let result = self.result_of(call, pattern);
        let is_open = !bindings.determine(result);
        if let Some(expected) = expected.filter(|_| !explicit.determine(result)) {
            self.match_result(result, expected, &mut bindings);
        }
        // An overloaded name goes by what all the others say.
        open.sort_by_cached_key(|&(_, value)| {
            matches!(value.kind, ExprKind::Open(Open::Function(_)))
                && self.default_type(value, Defaults::Template).is_none()
        });
        for (pattern, value) in open {
            self.match_open(pattern, value, &mut bindings)?;
        }

        let mut function = candidate;
        if let Some(instance) = owner.instance.filter(|_| owner.is_pattern()) {
            let owner = self.solve(instance.template, owner, &bindings)?;
            if self.is_specialised(owner) {
                return Err(Rejection::Other(format!("a more specific template declares `{owner}`")));
            }
            function = match candidate.kind {
                DefKind::Synthesized(kind) => self.synthesized(owner, kind),
                _ => self
                    .members(owner)
                    .named(candidate.name)
                    .iter()
                    .copied()
                    .find(|it| it.node == candidate.node)
                    .unwrap_or(candidate),
            };
        }
        if function.is_template() {
            function = self.solve(function, pattern, &bindings)?;
        }
        Ok((function, pattern, is_open))
    }

    /// The instance of `template` whose arguments are what `bindings` say of the variables of `pattern`.
    fn solve(
        &mut self,
        template: Def<'a>,
        pattern: Def<'a>,
        bindings: &Bindings<'a>,
    ) -> Result<Def<'a>, Rejection<'a>> {
        let mut solved = Vec::new();
        for &variable in pattern.arguments() {
            if let Some(&(_, ty)) = bindings.exact[..bindings.written].iter().find(|(it, _)| *it == variable)
            {
                solved.push(Some(ty));
                continue;
            }
            let lower = bindings.lower(variable);
            let upper = bindings.upper.filter(|&(other, _)| other == variable).map(|(_, ty)| ty);
            let is_flexible = |value: &Expr<'a>| {
                value.ty == Ty::UNSIZED
                    || matches!(value.kind, ExprKind::Constant(_) if value.ty == Ty::DOUBLE)
            };
            let only_constants = lower.iter().all(is_flexible);
            let number = upper.filter(|ty| ty.is_number() && ty.def().is_none());
            let found = match bindings.exact(variable) {
                Some(ty) => Some(ty),
                None if lower.is_empty() => upper,
                None if only_constants && number.is_some() => number,
                None => Some(self.common_type_with(&lower, Defaults::Template).ok_or_else(|| {
                    let types: Vec<_> = lower.iter().map(|value| format!("`{}`", value.ty)).collect();
                    Rejection::Other(format!(
                        "`{variable}` must hold {}, which have no type in common",
                        types.join(" and ")
                    ))
                })?),
            };
            // A result that could not be used is worth less than one that the constants may yet convert to.
            let is_useless = found
                .zip(number)
                .is_some_and(|(ty, wanted)| self.rank_type(ty, wanted, Rank::Weak).is_none());
            solved.push(if is_useless { number } else { found });
        }
        let reject = if solved.contains(&None) { Rejection::Unbound } else { Rejection::Other };
        self.complete_instance(template, &solved).map_err(reject)
    }

    /// Learns from one argument. Open ones, but for unsized constants, are set aside until the rest are in.
    fn match_argument(
        &mut self,
        pattern: Ty<'a>,
        value: Expr<'a>,
        bindings: &mut Bindings<'a>,
        open: &mut Vec<(Ty<'a>, Expr<'a>)>,
    ) -> Result<(), Rejection<'a>> {
        let actual = value.ty;
        let matched = match (pattern.kind(), actual.kind()) {
            _ if !pattern.has_variables() || actual == Ty::NEVER => true,
            (TyKind::Tuple(patterns), TyKind::Tuple(elements)) if patterns.len() == elements.len() => {
                let mut pairs = patterns.iter().zip(self.tuple_parts(value));
                return pairs.try_for_each(|(&pattern, element)| {
                    self.match_argument(pattern, element, bindings, open)
                });
            }
            _ if self.is_open(value) && actual != Ty::UNSIZED => {
                self.match_written_types(pattern, value, bindings);
                open.push((pattern, value));
                true
            }
            (TyKind::Variable(..), _) => {
                bindings.lower.push((pattern, value));
                true
            }
            (TyKind::Union(members), _) if actual.union().is_none() => {
                let mut generic = members.iter().filter(|member| member.has_variables());
                return match generic.next() {
                    Some(&member) if !members.contains(&actual) => {
                        self.match_argument(member, value, bindings, open)
                    }
                    _ => Ok(()),
                };
            }
            (TyKind::Union(members), TyKind::Union(_))
                if let Some(&member) =
                    members.iter().find(|it| it.has_variables()).filter(|it| it.composite().is_some())
                    && let [only] = actual
                        .members()
                        .into_iter()
                        .filter(|it| !members.contains(it))
                        .collect::<Vec<_>>()[..] =>
            {
                return self.match_argument(member, self.default_value(only), bindings, open);
            }
            (TyKind::Composite(wanted), _) => {
                let present =
                    if actual.has_member(Ty::NULL) { self.without_member(actual, Ty::NULL) } else { actual };
                let ancestors = present.composite().map(|def| self.ancestors(def)).unwrap_or_default();
                let alike: Vec<_> = ancestors
                    .iter()
                    .filter(|it| it.node == wanted.node)
                    .map(|&it| self.type_of(it))
                    .collect();
                // With no such ancestor nothing is learnt, and a coercion may still apply.
                let is_hopeless = alike.is_empty() && self.members(wanted).named("coerce").is_empty();
                !is_hopeless
                    && (alike.is_empty()
                        || alike.into_iter().any(|ancestor| self.try_match(pattern, ancestor, bindings)))
            }
            (_, TyKind::Null) => true,
            _ => self.try_match(pattern, actual, bindings),
        };
        if matched {
            Ok(())
        } else {
            Err(Rejection::Other(format!(
                "{} does not match `{pattern}`{}",
                actual.with_article(),
                known(bindings)
            )))
        }
    }

    /// The types that an open closure does write are as firm as those of any argument.
    fn match_written_types(&mut self, pattern: Ty<'a>, value: Expr<'a>, bindings: &mut Bindings<'a>) {
        let callable = pattern.members().into_iter().find_map(Ty::as_function);
        if let (ExprKind::Open(Open::Closure(_, written, _)), Some((result, parameters))) =
            (value.kind, callable)
        {
            let pairs = parameters.into_iter().zip(written.parameters.iter().map(|parameter| parameter.ty));
            for (pattern, ty) in pairs.chain([(result, written.result)]).filter(|&(_, ty)| ty != Ty::OPEN) {
                self.try_match(pattern, ty, bindings);
            }
        }
    }

    fn match_open(
        &mut self,
        pattern: Ty<'a>,
        value: Expr<'a>,
        bindings: &mut Bindings<'a>,
    ) -> Result<(), Rejection<'a>> {
        if bindings.determine(pattern) {
            // It must convert to what the others agree on, or else widen that.
            if is_variable(pattern) {
                bindings.lower.push((pattern, value));
            }
            return Ok(());
        }
        if let Some(upper) = bindings.upper.filter(|&(variable, _)| variable == pattern) {
            bindings.exact.push(upper);
            return Ok(());
        }
        let callable = pattern.members().into_iter().find_map(Ty::as_function);
        match (value.kind, callable) {
            (ExprKind::Open(Open::Closure(_, written, _)), Some((result, _))) => {
                let is_bounded =
                    !bindings.lower(result).is_empty() || bindings.upper.is_some_and(|(it, _)| it == result);
                if written.result == Ty::OPEN && !bindings.determine(result) && !is_bounded {
                    self.try_match(result, Ty::VOID, bindings);
                }
                Ok(())
            }
            (ExprKind::Open(Open::Function(overloads)), Some((result, parameters)))
                if self.default_type(value, Defaults::Template).is_none() =>
            {
                let types: Option<Vec<_>> =
                    parameters.into_iter().map(|it| self.substitute(it, bindings)).collect();
                if let Some(choice) = types.and_then(|types| self.overload_taking(overloads, &types, None))
                    && !bindings.determine(result)
                {
                    self.try_match(result, choice.result, bindings);
                }
                Ok(())
            }
            _ if is_variable(pattern) => {
                bindings.lower.push((pattern, value));
                Ok(())
            }
            _ => match self.default_type(value, Defaults::Template) {
                Some(mut ty) => {
                    if let (TyKind::StaticFn(..), Some((result, parameters))) =
                        (pattern.kind(), ty.as_function())
                    {
                        ty = self.intern(TyKind::StaticFn(result, self.type_list(parameters)));
                    }
                    self.match_argument(pattern, self.default_value(ty), bindings, &mut Vec::new())
                }
                None => Ok(()),
            },
        }
    }

    /// What `pattern` is by the bindings so far, if they say.
    fn substitute(&mut self, pattern: Ty<'a>, bindings: &Bindings<'a>) -> Option<Ty<'a>> {
        if !pattern.has_variables() {
            return Some(pattern);
        }
        if is_variable(pattern) {
            return bindings
                .exact(pattern)
                .or_else(|| self.common_type_with(&bindings.lower(pattern), Defaults::Template));
        }
        let parts: Vec<_> =
            pattern.parts().into_iter().map(|it| self.substitute(it, bindings)).collect::<Option<_>>()?;
        Some(match pattern.kind() {
            TyKind::Tuple(_) => self.tuple_type(parts),
            TyKind::Union(_) => self.union_type(parts),
            TyKind::Address(_) => self.address_type(parts[0]),
            TyKind::Composite(def) if def.arguments().len() == parts.len() => {
                let instance = self.instantiate(def.instance?.template, &parts)?;
                self.type_of(instance)
            }
            _ => return None,
        })
    }

    fn match_result(&mut self, result: Ty<'a>, expected: Ty<'a>, bindings: &mut Bindings<'a>) {
        if is_variable(result) {
            bindings.upper = Some((result, expected));
        } else if !self.try_match(result, expected, bindings) {
            let ancestors = result.composite().map(|def| self.ancestors(def)).unwrap_or_default();
            let patterns: Vec<_> =
                ancestors.iter().map(|&ancestor| self.type_of(ancestor)).chain(result.members()).collect();
            let mut pairs = patterns
                .iter()
                .filter(|it| it.has_variables())
                .flat_map(|&pattern| expected.members().into_iter().map(move |member| (pattern, member)));
            pairs.any(|(pattern, member)| member != Ty::NULL && self.try_match(pattern, member, bindings));
        }
    }

    /// Whether every type that `narrow` matches, `wide` does too.
    pub(super) fn pattern_covers(&mut self, wide: Ty<'a>, narrow: Ty<'a>) -> bool {
        !narrow.has_variables() || self.try_match(wide, narrow, &mut Bindings::default())
    }

    /// Binds the variables of `pattern` so that it is `actual`, or else leaves them as they were.
    fn try_match(&mut self, pattern: Ty<'a>, actual: Ty<'a>, bindings: &mut Bindings<'a>) -> bool {
        let before = bindings.exact.len();
        let matched = self.match_exactly(pattern, actual, bindings);
        if !matched {
            bindings.exact.truncate(before);
        }
        matched
    }

    fn match_exactly(&mut self, pattern: Ty<'a>, actual: Ty<'a>, bindings: &mut Bindings<'a>) -> bool {
        match (pattern.kind(), actual.kind()) {
            (TyKind::Error, _) => true,
            _ if !pattern.has_variables() => pattern == actual,
            (TyKind::Variable(..), _) => match bindings.exact(pattern) {
                Some(bound) => bound == actual,
                None => {
                    bindings.exact.push((pattern, actual.plain()));
                    true
                }
            },
            (TyKind::Union(members), TyKind::Union(_)) => self.match_union(members, actual, bindings),
            (one, other) => {
                let same_shape = std::mem::discriminant(&one) == std::mem::discriminant(&other)
                    && pattern.def().map(|def| def.node) == actual.def().map(|def| def.node);
                let (patterns, parts) = (pattern.parts(), actual.parts());
                same_shape
                    && patterns.len() == parts.len()
                    && patterns
                        .into_iter()
                        .zip(parts)
                        .all(|(one, other)| self.match_exactly(one, other, bindings))
            }
        }
    }

    /// Each member that says what it is takes its like, and the last bare variable takes all that is left.
    fn match_union(&mut self, members: &[Ty<'a>], actual: Ty<'a>, bindings: &mut Bindings<'a>) -> bool {
        let mut left = actual.members();
        let mut unbound = Vec::new();
        for &member in members {
            match (is_variable(member), bindings.exact(member)) {
                (true, Some(bound)) => left.retain(|ty| !bound.members().contains(ty)),
                (true, None) => unbound.push(member),
                (false, _) => {
                    if let Some(index) = left.iter().position(|&ty| self.try_match(member, ty, bindings)) {
                        left.remove(index);
                    }
                }
            }
        }
        let Some(last) = unbound.pop() else { return left.is_empty() };
        if left.len() <= unbound.len() {
            return false;
        }
        let rest = self.union_type(left.split_off(unbound.len()));
        bindings.exact.extend(unbound.into_iter().zip(left).chain([(last, rest)]));
        true
    }
}

/// In words, what is already known of the variables.
fn known(bindings: &Bindings<'_>) -> String {
    let bound = bindings.exact.iter().filter(|(variable, _)| is_variable(*variable));
    let parts: Vec<_> = bound.map(|(variable, ty)| format!("`{variable}` is `{ty}`")).collect();
    if parts.is_empty() { String::new() } else { format!(", where {}", parts.join(" and ")) }
}
