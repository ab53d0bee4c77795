//! Calls: of functions, methods, constructors, macros and whatever else is callable.

mod builtin_methods;
mod construction;
mod inference;
mod intrinsics;
mod macros;
mod overloads;
mod specificity;

use std::rc::Rc;

pub(super) use overloads::Choice;
use tatin_formats::tree::{List, View};

use super::context::Context;
use super::declarations::TemplateArgument;
use super::expressions::{Access, Defaults, Meaning, Open, Operator, Rank};
use super::{Analyzer, Arity, Def, Expr, ExprData, ExprKind, Known, Parameter, Ty, TyKind};
use crate::syntax::kinds as ast;

/// A call whose function is yet to be chosen.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub candidates: &'a [Def<'a>],
    /// Without one, a method is called on `self`, and a constructor makes a new value.
    pub receiver: Option<Expr<'a>>,
    pub(super) type_arguments: &'a [TemplateArgument<'a>],
    pub arguments: &'a [Argument<'a>],
    pub dispatch: bool,
    /// Off for the calls that the compiler makes up.
    pub checks_access: bool,
    /// The worst conversion that an argument may need.
    pub(super) worst: Rank,
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub keyword: Option<&'a str>,
    pub value: Expr<'a>,
    /// What `value` was read from, which a macro may assign.
    pub meaning: Meaning<'a>,
    pub text: &'a str,
}

impl<'a> Analyzer<'a> {
    pub(super) fn call(&mut self, call: ast::Call<'a>, expected: Option<Ty<'a>>) -> Meaning<'a> {
        let callee = match call.callee() {
            ast::Expr::Index(index) => {
                let base = self.meaning(index.base(), None);
                if let Meaning::Templates(templates) = base
                    && templates.iter().all(|it| it.needs_more_than(index.arguments().len()))
                {
                    let written: Vec<_> = index.arguments().map(|it| self.template_argument(it)).collect();
                    let (written, arguments) = (self.slice(&written), self.arguments(call.arguments()));
                    return Meaning::Value(self.construct_inferred(templates, written, arguments, expected));
                }
                self.at(index, |this| this.index(base, index))
            }
            other => self.meaning(other, None),
        };
        if let (Meaning::Qualifier, Some(only)) = (callee, call.arguments().next()) {
            return Meaning::Type(self.resolve_type(only.value()));
        }
        let arguments = self.arguments(call.arguments());
        let bare_name = match call.callee() {
            ast::Expr::Name(name) => Some(name.name()),
            ast::Expr::Index(index) => {
                if let ast::Expr::Name(name) = index.base() {
                    Some(name.name())
                } else {
                    None
                }
            }
            _ => None,
        };
        Meaning::Value(match (callee, bare_name) {
            (Meaning::Functions(_) | Meaning::Unknown(_), Some(name)) => {
                self.call_by_name(callee, name, arguments, expected)
            }
            _ => self.call_meaning(callee, arguments, expected),
        })
    }

    /// A call through a bare name, which also considers what is declared beside the arguments' types.
    fn call_by_name(
        &mut self,
        callee: Meaning<'a>,
        name: &'a str,
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        if let ([left, right], Some(operator)) = (arguments, Operator::named(name))
            && !matches!(callee, Meaning::Functions(it) if it.candidates[0].needs_self() || !it.type_arguments.is_empty())
        {
            return self.apply_operator(operator, left.value, right.value);
        }
        let overloads = if let Meaning::Functions(overloads) = callee {
            *overloads
        } else {
            self.call_of(name, &[], &[])
        };
        if overloads.candidates.first().is_some_and(|first| first.is_constructor()) {
            return self.call_meaning(callee, arguments, expected);
        }
        let mut candidates = overloads.candidates.to_vec();
        for argument in arguments {
            let ty = self.likely_type(argument.value);
            self.associated_functions(ty, name, &mut candidates);
        }
        if candidates.is_empty() {
            return self.at_callee(|this| this.misused(callee, "a function"));
        }
        self.resolve_call(Call { candidates: self.slice(&candidates), arguments, ..overloads }, expected)
    }

    /// Does `work` at the part of the current call before its parentheses.
    fn at_callee<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        match ast::Call::cast(self.context.site.node) {
            Some(call) => self.at(call.callee(), work),
            None => work(self),
        }
    }

    fn call_meaning(
        &mut self,
        callee: Meaning<'a>,
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        match callee {
            Meaning::Functions(overloads) if overloads.candidates[0].is_constructor() => {
                self.delegate(overloads, arguments)
            }
            Meaning::Functions(overloads) => self.resolve_call(Call { arguments, ..*overloads }, expected),
            Meaning::BuiltinMethod(ty, receiver, name) => {
                self.call_builtin_method(ty, receiver, name, arguments)
            }
            Meaning::Type(ty) | Meaning::Pack(ty) => self.construct(ty, arguments, expected),
            Meaning::Templates(templates) => self.construct_inferred(templates, &[], arguments, expected),
            Meaning::Super => self.call_super(arguments, expected),
            Meaning::BuiltinTemplate(_)
            | Meaning::Qualifier
            | Meaning::Namespace(_)
            | Meaning::Unknown(_) => self.at_callee(|this| this.misused(callee, "a function")),
            Meaning::Value(_) | Meaning::Local(_) | Meaning::Argument(..) | Meaning::Property(_) => {
                let value = self.as_value(callee);
                let is_property = matches!(callee, Meaning::Property(used) if used.arguments.is_empty());
                self.call_value(value, is_property, arguments, expected)
            }
        }
    }

    fn call_value(
        &mut self,
        value: Expr<'a>,
        is_property: bool,
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let value = self.settle(value, Defaults::Variable);
        let value = self.unwrap_optional(value);
        match value.ty.kind() {
            _ if value.ty.has_error() => self.poison(),
            TyKind::StaticFn(result, types) if types.len() == arguments.len() => {
                let values: Vec<_> = arguments
                    .iter()
                    .zip(types)
                    .map(|(argument, &ty)| self.convert(argument.value, ty))
                    .collect();
                self.make(ExprKind::CallAddress(value, self.slice(&values)), result)
            }
            TyKind::StaticFn(_, types) => {
                self.error(format!("this takes {} arguments, not {}", types.len(), arguments.len()))
            }
            TyKind::Composite(def) if !self.member_symbols(def, "").is_empty() => {
                let operator = self.member(def, "", Access::Value(value));
                self.call_meaning(operator, arguments, expected)
            }
            _ => self.at_callee(|this| {
                let error = this.diagnostic(format!("{} cannot be called", value.ty.with_article()));
                this.report(if is_property {
                    error.help("a property is read without parentheses")
                } else {
                    error
                })
            }),
        }
    }

    pub(super) fn arguments(&mut self, written: List<'a, ast::Argument<'a>>) -> &'a [Argument<'a>] {
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            let meaning = self.meaning(argument.value(), None);
            let value = self.at(argument.value(), |this| this.as_value(meaning));
            let keyword = argument.keyword();
            arguments.push(match meaning {
                Meaning::Argument(outer, _) => Argument { keyword, value, ..*outer },
                _ => Argument { keyword, value, meaning, text: argument.text() },
            });
        }
        self.slice(&arguments)
    }

    pub(super) fn positional(&self, values: &[Expr<'a>]) -> &'a [Argument<'a>] {
        let argument = |&value| Argument { keyword: None, value, meaning: Meaning::Value(value), text: "" };
        self.arenas.bump.alloc_slice_fill_iter(values.iter().map(argument))
    }

    pub(super) fn call_of(&self, name: &'a str, candidates: &[Def<'a>], values: &[Expr<'a>]) -> Call<'a> {
        Call {
            name,
            candidates: self.slice(candidates),
            receiver: None,
            type_arguments: &[],
            arguments: self.positional(values),
            dispatch: true,
            checks_access: false,
            worst: Rank::Coerced,
        }
    }

    /// Calls a method that the language relies on, whatever its visibility.
    pub(super) fn call_method(&mut self, receiver: Expr<'a>, name: &'a str, values: &[Expr<'a>]) -> Expr<'a> {
        let method = match self.select_on_value(receiver, name) {
            Meaning::Functions(overloads) => {
                Meaning::Functions(self.alloc(Call { checks_access: false, ..*overloads }))
            }
            other => other,
        };
        self.call_meaning(method, self.positional(values), None)
    }

    /// Calls the method `name` of a library interface, if `receiver` has that among its ancestors. Its own type
    /// may hide the method behind another overload.
    pub(super) fn call_interface(
        &mut self,
        receiver: Expr<'a>,
        (module, name): (&str, &'a str),
    ) -> Option<Expr<'a>> {
        let interface = self.library_ancestor(receiver.ty, module)?;
        let required = *self.members(interface).named(name).first()?;
        let method = self.implementation(receiver.ty.composite()?, required).unwrap_or(required);
        let call = Call { receiver: Some(receiver), ..self.call_of(name, &[method], &[]) };
        Some(self.resolve_call(call, None))
    }

    /// Chooses the function and makes the call, or leaves it open if an expected type could change the choice.
    pub(super) fn resolve_call(&mut self, call: Call<'a>, expected: Option<Ty<'a>>) -> Expr<'a> {
        if call.candidates.is_empty()
            || call.arguments.iter().any(|argument| argument.value.ty.has_error())
            || call.type_arguments.iter().any(|argument| argument.ty.has_error())
        {
            return self.poison();
        }
        let outcome = self.choose_overload(&call, expected);
        let is_open = outcome.as_ref().map_or_else(|failure| failure.is_open, |choice| choice.is_open);
        if is_open && expected.is_none() {
            let call = self.alloc(call);
            self.open_calls.insert((call, None), outcome.ok().map(Rc::new));
            return self.make(ExprKind::Open(Open::Call(call)), Ty::OPEN);
        }
        match outcome {
            Ok(choice) => self.finish_call(&call, &choice),
            Err(failure) => self.report_failure(&call, failure),
        }
    }

    /// The choice that an open call would make, remembered so that nested ones are not tried over and over.
    pub(super) fn open_choice(
        &mut self,
        call: &'a Call<'a>,
        expected: Option<Ty<'a>>,
    ) -> Option<Rc<Choice<'a>>> {
        let key = (std::ptr::from_ref(call), expected);
        if let Some(known) = self.open_calls.get(&key) {
            return known.clone();
        }
        let choice = self.choose_overload(call, expected).ok().map(Rc::new);
        self.open_calls.insert(key, choice.clone());
        choice
    }

    pub(super) fn close_call(&mut self, call: &'a Call<'a>, expected: Option<Ty<'a>>) -> Expr<'a> {
        match self.open_choice(call, expected).or_else(|| self.choose_or_report(call, expected).map(Rc::new))
        {
            Some(choice) => self.finish_call(call, &choice),
            None => self.poison(),
        }
    }

    pub(super) fn finish_call(&mut self, call: &Call<'a>, choice: &Choice<'a>) -> Expr<'a> {
        let function = choice.function;
        let makes_a_value = function.is_constructor() && call.receiver.is_none();
        let mut steps = Vec::new();
        let mut receiver = match call.receiver {
            Some(unused) if !function.needs_self() => {
                steps.push(unused);
                None
            }
            None if function.needs_self() && !makes_a_value => Some(self.implicit_receiver(function)),
            given => given,
        };
        if let Some(receiver) = receiver {
            self.check_receiver(receiver, function, call.dispatch);
        }
        self.check_callable(function);
        if function.is_macro() {
            receiver = receiver.map(|receiver| self.hold_receiver(receiver, &mut steps));
            let expansion = self.expand_macro(call, choice, receiver);
            return self.sequence(steps, expansion);
        }
        if self.has_attribute(function, Known::Intrinsic) {
            return self.intrinsic(call, choice);
        }
        // Arguments are evaluated as written, so keywords that change their order need temporaries.
        let mut call = *call;
        if !choice.slots.is_sorted() {
            receiver = receiver.map(|receiver| self.hold_receiver(receiver, &mut steps));
            let parameters = self.signature(function).parameters;
            let mut held = call.arguments.to_vec();
            for (argument, &slot) in held.iter_mut().zip(&choice.slots) {
                let value = self.convert(argument.value, parameters[slot].ty);
                argument.value = self.temporary(value, &mut steps);
            }
            call.arguments = self.slice(&held);
        }
        let arguments = self.parameter_values(&call, choice);
        let arguments = self.slice(&arguments);
        self.note_use(function);
        let kind = match makes_a_value {
            true => self.construction(function, arguments),
            false => ExprKind::Call { function, receiver, arguments, dispatch: call.dispatch },
        };
        self.sequence(steps, self.make(kind, choice.result))
    }

    /// Evaluates a receiver now. A struct stays where it is, so that its methods can change it.
    fn hold_receiver(&self, receiver: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        if receiver.ty.is_struct() {
            self.stable_receiver(receiver, steps)
        } else {
            self.temporary(receiver, steps)
        }
    }

    /// Reports a function that can be named, but has no code that a call could reach.
    pub(super) fn check_callable(&mut self, function: Def<'a>) {
        self.report_signature_faults(function);
        let owner = function.owner();
        if owner.is_protocol() && !function.is_macro() {
            self.error_about(
                function,
                format!("protocol `{owner}` only requires `{}`, and has none to call", function.name),
            );
        } else if function.is_in_instance() && self.has_attribute(function, Known::Extern) {
            self.check_c_signature(function, true);
        }
    }

    fn check_receiver(&mut self, receiver: Expr<'a>, method: Def<'a>, dispatch: bool) {
        if !dispatch && method.is_abstract() {
            self.error_about(method, format!("`{method}` is abstract, so `super` has nothing to call"));
        }
        // An override may leave `readonly` out, and still makes the promise of what it overrides.
        if receiver.ty.is_readonly()
            && !method.is_macro()
            && !self.is_readonly_method(method)
            && !self.overridden(method).into_iter().any(|inherited| self.is_readonly_method(inherited))
            && !method.name.is_empty()
        {
            self.error_about(
                method,
                format!(
                    "`{method}` is not `readonly`, so it cannot be called on {}",
                    receiver.ty.with_article()
                ),
            );
        }
    }

    /// A value for each parameter of the chosen function, of the parameter's type.
    pub(super) fn parameter_values(&mut self, call: &Call<'a>, choice: &Choice<'a>) -> Vec<Expr<'a>> {
        let mut values = Vec::new();
        for (index, parameter) in self.signature(choice.function).parameters.iter().enumerate() {
            let given = call.arguments.iter().zip(&choice.slots).filter(|&(_, &slot)| slot == index);
            let given: Vec<_> =
                given.map(|(argument, _)| self.convert(argument.value, parameter.ty)).collect();
            values.push(match given[..] {
                _ if parameter.arity == Arity::Variadic => self.array_of(parameter.ty, &given),
                [value] => value,
                _ => self.default_argument(choice.function, parameter).unwrap_or_else(|| self.poison()),
            });
        }
        values
    }

    pub(super) fn default_argument(
        &mut self,
        function: Def<'a>,
        parameter: &Parameter<'a>,
    ) -> Option<Expr<'a>> {
        let written = parameter.default.filter(|_| parameter.arity == Arity::One)?;
        let origin = self.origin_here(function);
        if origin.depth > 1
            && std::iter::successors(origin.outer, |it| it.outer)
                .any(|it| it.def == function && it.site.node.span() == origin.site.node.span())
        {
            return Some(self.error(format!("a default argument of `{function}` needs itself")));
        }
        let site = self.context.site;
        let value = self.in_context(Context::of(function, Some(origin)), |this| {
            this.initial_value(written, Some(parameter.ty))
        });
        // A debugger stays on the line of the call.
        Some(self.alloc(ExprData { site, ..*value }))
    }
}
