//! The bodies of functions, written or synthesized.

use super::Known;
use crate::analysis::expressions::Meaning;
use crate::analysis::{
    Analyzer, Arity, Body, Def, DefKind, Expr, ExprKind, Local, Modifiers, Parameter, Qualifier, Signature,
    Site, Synthesized, Ty,
};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    /// Whether `function` has code of its own to compile. In an instance, one that lacks the body that it
    /// needs counts too, so that reaching it is an error.
    pub fn has_body(&mut self, function: Def<'a>) -> bool {
        function.block().is_some()
            || (function.is_in_instance()
                && !function.is_abstract()
                && ![Known::Extern, Known::Intrinsic].iter().any(|&it| self.has_attribute(function, it)))
            || function.has(Modifiers::UNDEF)
            || matches!(function.kind, DefKind::Synthesized(_))
    }

    pub fn body(&mut self, function: Def<'a>) -> &'a Body<'a> {
        let signature = self.signature(function);
        self.report_signature_faults(function);
        self.within(function, |this| {
            let receiver = function.needs_self().then(|| this.receiver_of(function.owner()));
            this.context.receiver = receiver.map(|receiver| {
                let qualifier =
                    if this.is_readonly_method(function) { Qualifier::Readonly } else { Qualifier::Plain };
                this.make(ExprKind::Local(receiver), receiver.ty.qualified(qualifier))
            });
            this.function_body(signature, receiver, |this, parameters| this.code(function, parameters))
        })
    }

    /// Whether `self` is `readonly` in `method`.
    pub(in crate::analysis) fn is_readonly_method(&self, method: Def<'a>) -> bool {
        let marked = |def: Def<'_>| def.has(Modifiers::READONLY) || def.has(Modifiers::IMMUTABLE);
        !method.is_constructor() && (marked(method) || marked(method.owner()))
    }

    /// Declares the parameters of a function or closure, and has `code` make what it runs.
    pub(in crate::analysis) fn function_body(
        &mut self,
        signature: &Signature<'a>,
        receiver: Option<Local<'a>>,
        code: impl FnOnce(&mut Self, &[Local<'a>]) -> Expr<'a>,
    ) -> &'a Body<'a> {
        let label = self.label();
        self.context.returns = Some((label, signature.result));
        self.in_scope(|this| {
            let mut parameters = Vec::new();
            for parameter in signature.parameters {
                let ty = this.parameter_type(parameter);
                let site = Site { node: parameter.node, ..this.context.site };
                let local =
                    this.at_site(site, |this| this.local(parameter.name.unwrap_or_default(), ty, true));
                if let Some(name) = parameter.name.filter(|_| parameter.arity != Arity::PackElement) {
                    this.at_site(site, |this| this.bind(name, Meaning::Local(local)));
                }
                parameters.push(local);
            }
            let values: Vec<_> = parameters.iter().map(|&local| this.read(local)).collect();
            this.bind_pack(signature, &values);
            let code = code(this, &parameters);
            let code = this.finish_body(code);
            this.used_labels.remove(&label);
            this.alloc(Body {
                receiver,
                parameters: this.slice(&parameters),
                result: signature.result,
                label,
                code,
            })
        })
    }

    /// Gives the name of a parameter `args:*Ts` the tuple of the `values` that it was expanded to.
    pub(in crate::analysis) fn bind_pack(&mut self, signature: &Signature<'a>, values: &[Expr<'a>]) {
        let expanded =
            signature.parameters.iter().zip(values).filter(|(it, _)| it.arity == Arity::PackElement);
        let (parameters, elements): (Vec<&Parameter<'a>>, Vec<Expr<'a>>) =
            expanded.map(|(it, &value)| (it, value)).unzip();
        if let Some(name) = parameters.first().and_then(|parameter| parameter.name) {
            let tuple = self.tuple(&elements);
            self.bind(name, Meaning::Value(tuple));
        }
    }

    /// Deals with control that reaches the end of a function or macro with a result.
    pub(in crate::analysis) fn finish_body(&mut self, code: Expr<'a>) -> Expr<'a> {
        let Some((label, result)) = self.context.returns else { return code };
        if code.ty == Ty::NEVER || result == Ty::VOID || result.has_error() {
            return code;
        }
        if !result.has_member(Ty::VOID) {
            if !self.finishes_on_declared_values(code) {
                let failure = self.raise("throwNoCase", &[]);
                return self.statements(&[code, failure]);
            }
            return self.error(format!("this can reach its end without returning {}", result.with_article()));
        }
        let exit = self.exit(label, self.default_value(result));
        self.statements(&[code, exit])
    }

    pub(in crate::analysis) fn written_body(&mut self, block: ast::Block<'a>) -> Expr<'a> {
        match self.rewritten(block) {
            Some(block) => self.block_statement(block),
            None => self.poison(),
        }
    }

    fn code(&mut self, function: Def<'a>, parameters: &[Local<'a>]) -> Expr<'a> {
        let owner = function.owner();
        let result = match (function.kind, function.block()) {
            _ if function.has(Modifiers::UNDEF) => return self.raise("throwUndefined", &[]),
            (_, block) if function.is_constructor() => return self.constructor_code(owner, block),
            (_, Some(block)) => return self.written_body(block),
            (DefKind::Synthesized(Synthesized::EnumToString), _) => {
                self.enum_text(owner, self.read(parameters[0]))
            }
            (DefKind::Synthesized(Synthesized::Main), _) => self.call_entry_point(owner),
            (DefKind::Synthesized(Synthesized::Describe), _) => {
                return self.describe(owner, self.read(parameters[0]));
            }
            (DefKind::Synthesized(Synthesized::Initializer), _) => {
                let globals = self.globals_in(owner);
                let steps = self.initializations(&globals, None);
                return self.statements(&steps);
            }
            _ => return self.error(format!("{} `{function}` needs a body", function.noun())),
        };
        self.return_value(result)
    }

    fn constructor_code(&mut self, owner: Def<'a>, block: Option<ast::Block<'a>>) -> Expr<'a> {
        let written = block.map(|block| self.written_body(block));
        let construction = self.context.construction;
        let mut steps = Vec::new();
        if !construction.delegates {
            let receiver = self.receiver_of(owner);
            if !construction.calls_base && owner.is_class() {
                steps.push(self.construct_base(owner, self.read(receiver), &[]));
            }
            let fields = self.fields(owner);
            steps.extend(self.initializations(&fields, Some(receiver)));
        }
        steps.extend(written);
        self.statements(&steps)
    }

    fn call_entry_point(&mut self, function: Def<'a>) -> Expr<'a> {
        let signature = self.signature(function);
        let strings = self.string_type();
        let strings = self.array_type(strings);
        let arguments = match signature.parameters {
            [] => Some(Vec::new()),
            [only] if self.parameter_type(only) == strings => Some(vec![self.call_builtin("arguments", &[])]),
            _ => None,
        };
        let result = signature.result;
        let suits = !function.needs_self() && [Ty::VOID, Ty::INT32, Ty::INT64].contains(&result);
        let Some(arguments) = arguments.filter(|_| suits && !self.has_attribute(function, Known::Intrinsic))
        else {
            return self.error("an entry point is static, takes `(args:String[])` or nothing, and returns `int32`, `int` or nothing");
        };
        let call =
            ExprKind::Call { function, receiver: None, arguments: self.slice(&arguments), dispatch: false };
        let call = self.make(call, result);
        if result == Ty::VOID {
            self.sequence(vec![call], self.integer(0, Ty::INT32))
        } else {
            self.make(ExprKind::Convert(call), Ty::INT32)
        }
    }
}
