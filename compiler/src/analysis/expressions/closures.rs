//! Closures, and functions and methods used as values.

use tatin_formats::tree::View;

use super::{Open, Rank};
use crate::analysis::calls::{Argument, Call};
use crate::analysis::context::Context;
use crate::analysis::{Analyzer, Expr, ExprKind, Known, Local, Parameter, Signature, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(super) fn closure(&mut self, closure: ast::Closure<'a>) -> Expr<'a> {
        let written = closure.signature();
        let mut parameters = Vec::new();
        for parameter in written.parameters() {
            let ty = parameter.ty().map_or(Ty::OPEN, |ty| self.variable_type_of(ty));
            let ty = if parameter.variadic() && ty != Ty::OPEN { self.array_type(ty) } else { ty };
            let (name, node) = (parameter.name(), parameter.node());
            parameters.push(Parameter::plain(name, ty, node));
        }
        let result = written.result().map_or(Ty::OPEN, |ty| self.resolve_type(ty));
        let signature = self.alloc(Signature { parameters: self.slice(&parameters), result });
        if result != Ty::OPEN && parameters.iter().all(|parameter| parameter.ty != Ty::OPEN) {
            return self.make_closure(signature, |this, _| this.block_statement(closure.body()));
        }
        self.suspended.push(self.context.clone());
        self.make(ExprKind::Open(Open::Closure(closure, signature, self.suspended.len() - 1)), Ty::OPEN)
    }

    /// The signature of a closure, with what it leaves out taken from the `expected` type.
    pub(super) fn closure_signature(
        &mut self,
        written: &Signature<'a>,
        expected: Option<Ty<'a>>,
    ) -> Option<&'a Signature<'a>> {
        let expected =
            expected.and_then(Ty::as_function).filter(|(_, types)| types.len() == written.parameters.len());
        let (result, types) = expected.unwrap_or((Ty::VOID, Vec::new()));
        let parameters = written.parameters.iter().enumerate().map(|(index, parameter)| {
            let ty = if parameter.ty == Ty::OPEN { *types.get(index)? } else { parameter.ty };
            Some(Parameter { ty, ..*parameter })
        });
        let parameters = self.slice(&parameters.collect::<Option<Vec<_>>>()?);
        Some(self.alloc(Signature {
            parameters,
            result: if written.result == Ty::OPEN { result } else { written.result },
        }))
    }

    pub(super) fn close_closure(
        &mut self,
        closure: ast::Closure<'a>,
        written: &Signature<'a>,
        context: usize,
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let Some(signature) = self.closure_signature(written, expected) else {
            return self.error("nothing says what types this closure's parameters have");
        };
        let context = self.suspended[context].clone();
        self.in_context(context, |this| {
            this.make_closure(signature, |this, _| this.block_statement(closure.body()))
        })
    }

    pub(in crate::analysis) fn make_closure(
        &mut self,
        signature: &Signature<'a>,
        code: impl FnOnce(&mut Self, &[Local<'a>]) -> Expr<'a>,
    ) -> Expr<'a> {
        let inner = Context { innermost_loop: None, caught: None, bare_enum: None, ..self.context.clone() };
        let body = self.in_context(inner, |this| this.function_body(signature, None, code));
        let ty = self.type_of_signature(signature);
        self.make(ExprKind::Closure(body), ty)
    }

    pub(super) fn type_of_signature(&mut self, signature: &Signature<'a>) -> Ty<'a> {
        let types: Vec<_> =
            signature.parameters.iter().map(|parameter| self.parameter_type(parameter)).collect();
        self.function_type(signature.result, &types)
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
        let values: Vec<_> = parameters.iter().map(|&ty| self.default_value(ty)).collect();
        let call = Call { arguments: self.positional(&values), worst: Rank::Weak, ..*overloads };
        let choice =
            self.choose_overload(&call, Some(result)).ok().filter(|choice| !choice.function.is_macro())?;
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
            let values: Vec<_> = types.iter().map(|&ty| self.default_value(ty)).collect();
            let call = Call { arguments: self.positional(&values), ..*overloads };
            let Some(choice) = self.choose_or_report(&call, Some(result)) else { return self.poison() };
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
