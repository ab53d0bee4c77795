//! Expanding a macro into its caller.

use super::{Call, Choice};
use crate::analysis::context::Context;
use crate::analysis::expressions::Meaning;
use crate::analysis::{Analyzer, Arity, Expr, ExprKind, Ty};

/// How many expansions one call of a macro may lead to.
const MOST_NESTED_EXPANSIONS: u32 = 100_000;

impl<'a> Analyzer<'a> {
    /// The body is analysed in the macro's own scope, with each parameter standing for the caller's
    /// analysed argument. That is what makes the expansion hygienic.
    pub(super) fn expand_macro(
        &mut self,
        call: &Call<'a>,
        choice: &Choice<'a>,
        receiver: Option<Expr<'a>>,
    ) -> Expr<'a> {
        let def = choice.function;
        let mut expansions = std::iter::successors(self.context.origin, |origin| origin.outer)
            .take_while(|it| it.def.is_macro());
        if expansions.any(|origin| origin.def == def) || self.is_too_deep() {
            return self.error_about(def, format!("the macro `{def}` expands to itself"));
        }
        let is_nested = self.context.def.is_macro();
        self.nested_expansions = if is_nested { self.nested_expansions + 1 } else { 0 };
        match self.nested_expansions {
            MOST_NESTED_EXPANSIONS => return self.error("the expansion of this macro is too large"),
            count if count > MOST_NESTED_EXPANSIONS => return self.poison(),
            _ => {}
        }
        let Some(block) = def.block() else { return self.poison() };
        let signature = self.signature(def);
        let values = self.parameter_values(call, choice);
        let label = self.label();
        let context = Context {
            receiver,
            returns: Some((label, signature.result)),
            ..Context::of(def, Some(self.origin_here(def)))
        };
        let body = self.in_context(context, |this| {
            this.in_scope(|this| {
                for (index, (parameter, &value)) in signature.parameters.iter().zip(&values).enumerate() {
                    let argument =
                        choice.slots.iter().position(|&slot| slot == index).map(|at| &call.arguments[at]);
                    let meaning = match argument.filter(|_| parameter.arity == Arity::One) {
                        Some(argument) => Meaning::Argument(argument, value),
                        None => Meaning::Value(value),
                    };
                    if let Some(name) = parameter.name.filter(|_| parameter.arity != Arity::PackElement) {
                        this.bind(name, meaning);
                    }
                }
                this.bind_pack(signature, &values);
                let body = this.written_body(block);
                this.finish_body(body)
            })
        });
        let finishes = self.used_labels.remove(&label) || body.ty != Ty::NEVER;
        let ty = if finishes || signature.result != Ty::VOID { signature.result } else { Ty::NEVER };
        self.make(ExprKind::Labeled { label, body, expansion_of: Some(def) }, ty)
    }
}
