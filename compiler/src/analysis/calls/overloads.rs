//! Choosing among overloads, and saying why each lost when none can be called.

use crate::analysis::calls::Call;
use crate::analysis::expressions::Rank;
use crate::analysis::{Analyzer, Arity, Def, Expr, Naming, Signature, Ty};

/// How many candidates an error lists.
const SHOWN_CANDIDATES: usize = 8;

/// A candidate that can take the call.
#[derive(Clone)]
pub(in crate::analysis) struct Choice<'a> {
    /// With any template arguments filled in.
    pub function: Def<'a>,
    /// With its template parameters standing for themselves.
    pub(super) pattern: Def<'a>,
    pub result: Ty<'a>,
    /// The parameter that each argument goes to.
    pub(super) slots: Vec<usize>,
    pub(super) ranks: Vec<Rank>,
    /// Whether an expected type could change the result's.
    pub is_open: bool,
}

pub(super) enum Rejection<'a> {
    /// The argument at that position does not convert to that type.
    Mismatch(usize, Ty<'a>),
    /// A template parameter that the result's type mentions has nothing to go by.
    Unbound(String),
    Other(String),
}

pub(in crate::analysis) struct Failure<'a> {
    rejected: Vec<(Def<'a>, Rejection<'a>)>,
    tied: Vec<Def<'a>>,
    /// Whether an expected type could mend it.
    pub(super) is_open: bool,
}

impl Failure<'_> {
    pub(in crate::analysis) fn is_ambiguity(&self) -> bool {
        !self.tied.is_empty()
    }
}

/// The parameter that each argument of `call` goes to.
pub(super) fn map_arguments<'a>(
    signature: &Signature<'a>,
    call: &Call<'a>,
) -> Result<Vec<usize>, Rejection<'a>> {
    let parameters = signature.parameters;
    let takes_many = |index: usize| matches!(parameters[index].arity, Arity::Variadic | Arity::Pack);
    let mut slots: Vec<usize> = Vec::with_capacity(call.arguments.len());
    let mut next = 0;
    let mut seen_keyword = false;
    for argument in call.arguments {
        let slot = match argument.keyword {
            Some(keyword) => match parameters.iter().position(|parameter| parameter.name == Some(keyword)) {
                Some(slot) if slots.contains(&slot) => {
                    return Err(Rejection::Other(format!("`{keyword}` is given twice")));
                }
                Some(slot) => slot,
                None => return Err(Rejection::Other(format!("it has no parameter `{keyword}`"))),
            },
            None if seen_keyword => {
                return Err(Rejection::Other("a positional argument follows a keyword".into()));
            }
            None if parameters.get(next).is_none_or(|parameter| parameter.keyword_only) => {
                let (given, plural) = (
                    call.arguments.iter().filter(|it| it.keyword.is_none()).count(),
                    if next == 1 { "" } else { "s" },
                );
                return Err(Rejection::Other(format!(
                    "it takes {next} positional argument{plural}, not {given}"
                )));
            }
            None => next,
        };
        seen_keyword |= argument.keyword.is_some();
        next += usize::from(!seen_keyword && !takes_many(slot));
        slots.push(slot);
    }
    match (0..parameters.len())
        .find(|index| !takes_many(*index) && parameters[*index].default.is_none() && !slots.contains(index))
    {
        Some(index) => Err(Rejection::Other(match parameters[index].name {
            Some(name) if parameters[index].arity == Arity::One => {
                format!("no argument is given for `{name}`")
            }
            _ => format!("no argument is given for parameter {}", index + 1),
        })),
        None => Ok(slots),
    }
}

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn choose_overload(
        &mut self,
        call: &Call<'a>,
        expected: Option<Ty<'a>>,
    ) -> Result<Choice<'a>, Failure<'a>> {
        let mut viable = Vec::new();
        let mut rejected = Vec::new();
        for &candidate in call.candidates {
            let is_generic = candidate.is_template() || candidate.owner().is_pattern();
            let outcome = match self.try_candidate(call, candidate, expected) {
                Err(first) if is_generic && expected.is_some() => {
                    match self.try_candidate(call, candidate, None) {
                        Err(Rejection::Unbound(_)) => Err(first),
                        retried => retried,
                    }
                }
                outcome => outcome,
            };
            match outcome {
                Ok(choice) => viable.push(choice),
                Err(rejection) => rejected.push((candidate, rejection)),
            }
        }
        if viable.len() > 1 {
            self.keep_the_best(call, &mut viable, expected);
        }
        if viable.len() == 1
            && let Some(only) = viable.pop()
        {
            return Ok(only);
        }
        let is_open = viable.iter().any(|choice| choice.result != viable[0].result)
            || (viable.is_empty()
                && rejected.iter().any(|(_, rejection)| matches!(rejection, Rejection::Unbound(_))));
        Err(Failure { rejected, tied: viable.iter().map(|choice| choice.function).collect(), is_open })
    }

    fn try_candidate(
        &mut self,
        call: &Call<'a>,
        candidate: Def<'a>,
        expected: Option<Ty<'a>>,
    ) -> Result<Choice<'a>, Rejection<'a>> {
        if call.checks_access && !self.is_accessible(candidate) {
            return Err(Rejection::Other(format!("it is {}", candidate.restriction())));
        }
        let (function, pattern, is_open) = if candidate.is_template() || candidate.owner().is_pattern() {
            self.infer(call, candidate, expected)?
        } else if call.type_arguments.is_empty() {
            (candidate, candidate, false)
        } else {
            return Err(Rejection::Other("it is not a template".into()));
        };
        let signature = self.signature(function);
        let slots = map_arguments(signature, call)?;
        let mut ranks = Vec::with_capacity(slots.len());
        for (index, (argument, &slot)) in call.arguments.iter().zip(&slots).enumerate() {
            let ty = signature.parameters[slot].ty;
            ranks
                .push(self.rank_up_to(argument.value, ty, call.worst).ok_or(Rejection::Mismatch(index, ty))?);
        }
        Ok(Choice { function, pattern, result: self.result_of(call, function), slots, ranks, is_open })
    }

    pub(super) fn result_of(&mut self, call: &Call<'a>, function: Def<'a>) -> Ty<'a> {
        if function.is_constructor() && call.receiver.is_none() {
            self.type_of(function.owner())
        } else {
            self.signature(function).result
        }
    }

    pub(in crate::analysis) fn choose_or_report(
        &mut self,
        call: &Call<'a>,
        expected: Option<Ty<'a>>,
    ) -> Option<Choice<'a>> {
        let outcome = self.choose_overload(call, expected);
        outcome.map_err(|failure| self.report_failure(call, failure)).ok()
    }

    pub(in crate::analysis) fn report_failure(&mut self, call: &Call<'a>, failure: Failure<'a>) -> Expr<'a> {
        let name = match call.candidates.first() {
            Some(first) if first.is_constructor() => first.owner().name.to_owned(),
            Some(first) if call.name.is_empty() => self.type_of(first.owner()).to_string(),
            _ => call.name.to_owned(),
        };
        for &(candidate, _) in &failure.rejected {
            let declared = if candidate.is_template() { self.pattern_of(candidate) } else { candidate };
            self.report_signature_faults(declared);
        }
        if failure.is_ambiguity() {
            let error = self.diagnostic(format!("this call of `{name}` is ambiguous"));
            return self.report(
                failure
                    .tied
                    .iter()
                    .fold(error, |error, it| it.site().label(error, "this takes it as well as any other")),
            );
        }
        if let &[(candidate, Rejection::Mismatch(index, ty))] = &failure.rejected[..] {
            let before = self.diagnostics.len();
            self.convert(call.arguments[index].value, ty);
            if let Some(error) = self.diagnostics.get_mut(before) {
                *error = candidate
                    .site()
                    .label(error.clone(), format!("argument {} of this {}", index + 1, candidate.noun()));
                return self.poison();
            }
        }
        let described = call.arguments.iter().map(|argument| {
            let keyword = argument.keyword.map(|keyword| format!("{keyword} = ")).unwrap_or_default();
            keyword + &self.likely_type(argument.value).name(Naming::Short)
        });
        let arguments = described.collect::<Vec<_>>().join(", ");
        let mut error = self.diagnostic(format!("`{name}` cannot be called with `({arguments})`"));
        let hidden = failure.rejected.len().saturating_sub(SHOWN_CANDIDATES);
        for (candidate, rejection) in failure.rejected.into_iter().take(SHOWN_CANDIDATES) {
            let reason = match rejection {
                Rejection::Mismatch(index, ty) => format!(
                    "argument {}: {}",
                    index + 1,
                    self.describe_mismatch(call.arguments[index].value, ty)
                ),
                Rejection::Unbound(reason) | Rejection::Other(reason) => reason,
            };
            error = candidate.site().label(error, reason);
        }
        self.report(if hidden > 0 {
            error.help(format!("{hidden} more overloads do not take it either"))
        } else {
            error
        })
    }
}
