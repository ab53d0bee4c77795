//! Closures.

use tatin_formats::tree::View;

use super::Open;
use crate::analysis::context::Context;
use crate::analysis::{Analyzer, Expr, ExprKind, Local, Parameter, Signature, Ty};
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
}
