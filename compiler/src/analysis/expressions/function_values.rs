//! Functions and methods used as values.

use super::Rank;
use crate::analysis::calls::{Argument, Call, Choice};
use crate::analysis::{Analyzer, Expr, ExprKind, Known, Parameter, Signature, Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// The function that a call with values of these types would reach with no coercion.
    pub(in crate::analysis) fn overload_taking(
        &mut self,
        overloads: &Call<'a>,
        types: &[Ty<'a>],
        result: Option<Ty<'a>>,
    ) -> Option<Choice<'a>> {
        let values: Vec<_> = types.iter().map(|&ty| self.default_value(ty)).collect();
        let call = Call { arguments: self.positional(&values), worst: Rank::Weak, ..*overloads };
        let choice = self.choose_overload(&call, result).ok().filter(|choice| !choice.function.is_macro())?;
        self.report_signature_faults(choice.function);
        Some(choice)
    }

    /// The result and parameter types that a function's name takes on as a value.
    fn value_signature(
        &mut self,
        overloads: &Call<'a>,
        expected: Option<Ty<'a>>,
    ) -> Option<(Ty<'a>, Vec<Ty<'a>>)> {
        let wanted = expected.and_then(|ty| match ty.kind() {
            TyKind::StaticFn(result, parameters) => Some((result, parameters.to_vec())),
            _ => ty.as_function(),
        });
        wanted.or_else(|| {
            let &[mut only] = overloads.candidates else { return None };
            if only.is_template() {
                let given = self.place_arguments(only, overloads.type_arguments).ok()?;
                only = self.complete_instance(only, &given).ok()?;
            }
            self.report_signature_faults(only);
            let signature = self.signature(only);
            Some((signature.result, signature.parameters.iter().map(|it| self.parameter_type(it)).collect()))
        })
    }

    pub(super) fn function_value_type(
        &mut self,
        overloads: &Call<'a>,
        expected: Option<Ty<'a>>,
    ) -> Option<Ty<'a>> {
        let (result, parameters) = self.value_signature(overloads, expected)?;
        let choice = self.overload_taking(overloads, &parameters, Some(result))?;
        if let Some(ty) = expected.filter(|ty| ty.is_address()) {
            let declared = self.signature(choice.function).parameters.iter().map(|parameter| parameter.ty);
            let is_plain =
                !choice.function.needs_self() && !self.has_attribute(choice.function, Known::Intrinsic);
            return (is_plain && choice.result == result && declared.eq(parameters)).then_some(ty);
        }
        self.rank_type(choice.result, result, Rank::Weak)?;
        Some(self.function_type(result, &parameters))
    }

    /// A function's name as a value: its address, or a closure that calls it.
    pub(super) fn function_value(&mut self, overloads: &Call<'a>, expected: Option<Ty<'a>>) -> Expr<'a> {
        let name = overloads.name;
        let (Some(ty), Some((result, types))) =
            (self.function_value_type(overloads, expected), self.value_signature(overloads, expected))
        else {
            return self.error(match expected {
                _ if overloads.candidates.iter().all(|it| it.is_macro()) => {
                    format!("the macro `{name}` is not a value")
                }
                Some(ty) => format!("expected `{ty}`, found the function `{name}`"),
                None => format!(
                    "nothing says which `{name}` is meant; call it, or give the variable a function type"
                ),
            });
        };
        if ty.is_address() {
            let Some(choice) = self.overload_taking(overloads, &types, Some(result)) else {
                return self.poison();
            };
            self.check_callable(choice.function);
            self.note_use(choice.function);
            return self.make(ExprKind::FunctionAddress(choice.function), ty);
        }
        let mut steps = Vec::new();
        let receiver = overloads.receiver.map(|receiver| self.temporary(receiver, &mut steps));
        let call = |this: &mut Self, arguments| {
            this.resolve_call(Call { receiver, arguments, ..*overloads }, Some(result))
        };
        let closure = self.forwarding_closure(result, &types, call);
        self.sequence(steps, closure)
    }

    /// A closure that returns what `call` makes of its arguments.
    pub(in crate::analysis) fn forwarding_closure(
        &mut self,
        result: Ty<'a>,
        types: &[Ty<'a>],
        call: impl FnOnce(&mut Self, &'a [Argument<'a>]) -> Expr<'a>,
    ) -> Expr<'a> {
        let parameters: Vec<_> =
            types.iter().map(|&ty| Parameter::plain(None, ty, self.context.site.node)).collect();
        self.make_closure(&Signature { parameters: self.slice(&parameters), result }, |this, locals| {
            let values: Vec<_> = locals.iter().map(|&local| this.read(local)).collect();
            let value = call(this, this.positional(&values));
            this.return_value(value)
        })
    }
}
