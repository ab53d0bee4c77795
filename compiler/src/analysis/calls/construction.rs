//! `T(...)`, and the calls between constructors and up to a base class.

use super::{Argument, Call};
use crate::analysis::declarations::TemplateArgument;
use crate::analysis::expressions::{Access, Defaults, Meaning};
use crate::analysis::{Analyzer, Def, DefKind, Expr, ExprKind, Modifiers, Synthesized, Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// The constructors of a class or struct: those written, or else the implicit one.
    pub fn constructors(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        if !owner.is_class() && !owner.is_struct() {
            return Vec::new();
        }
        let mut written: Vec<_> =
            self.members(owner).named("construct").iter().copied().filter(|it| it.is_constructor()).collect();
        if written.is_empty() {
            return vec![self.synthesized(owner, Synthesized::Constructor)];
        }
        written.retain(|constructor| !constructor.has(Modifiers::UNDEF));
        written
    }

    /// What `T(...)` can call: the written constructors, else the `create` functions, else the implicit one.
    fn makers(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        let constructors = self.constructors(owner);
        let factories: Vec<_> = self
            .members(owner)
            .named("create")
            .iter()
            .copied()
            .filter(|it| it.is_function() && !it.needs_self())
            .collect();
        if factories.is_empty() || constructors.iter().any(|constructor| constructor.is_function()) {
            return constructors;
        }
        // Within a `create` function, a `T()` that no other one can take means the implicit constructor.
        let here = self.context.def;
        if !factories.iter().any(|factory| factory.node == here.node) {
            return factories;
        }
        let (mut empty, others): (Vec<_>, Vec<_>) = factories
            .into_iter()
            .partition(|&it| !it.is_template() && self.signature(it).parameters.is_empty());
        empty.retain(|factory| factory.node != here.node);
        [others, if empty.is_empty() { constructors } else { empty }].concat()
    }

    pub(in crate::analysis) fn construct(
        &mut self,
        ty: Ty<'a>,
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let is_scalar = |ty: Ty<'_>| ty.is_number() || ty == Ty::BOOL;
        match (ty.kind(), arguments) {
            _ if ty.has_error() => self.poison(),
            (TyKind::Composite(def), _) => self.construct_from(&[def], &[], arguments, expected.or(Some(ty))),
            (_, []) if !matches!(ty.kind(), TyKind::FlexibleArray(_)) => self.default_value(ty),
            (_, [only]) if is_scalar(ty) => {
                let value = match self.default_type(only.value, Defaults::Unsized) {
                    Some(_) => self.settle(only.value, Defaults::Unsized),
                    None => self.convert(only.value, ty),
                };
                match self.unwrap_optional(value) {
                    value if is_scalar(value.ty) => self.cast_number(value, ty),
                    value if value.ty.has_error() => value,
                    value => {
                        let error = self
                            .diagnostic(format!("{} does not convert to `{ty}`", value.ty.with_article()));
                        self.report(error.help(if value.ty.is_string() {
                            format!("use `{ty}.parse`")
                        } else {
                            "use `typecast`".into()
                        }))
                    }
                }
            }
            (_, [only]) => self.convert(only.value, ty),
            _ => self.error(format!("`{ty}(...)` converts one value")),
        }
    }

    /// `Box(7)`, where the type's arguments are inferred, but for those `written`.
    pub(super) fn construct_inferred(
        &mut self,
        templates: &[Def<'a>],
        written: &'a [TemplateArgument<'a>],
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let patterns: Vec<_> = templates.iter().map(|&template| self.pattern_of(template)).collect();
        self.construct_from(&patterns, written, arguments, expected)
    }

    fn construct_from(
        &mut self,
        types: &[Def<'a>],
        type_arguments: &'a [TemplateArgument<'a>],
        arguments: &'a [Argument<'a>],
        expected: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let candidates: Vec<_> = types.iter().flat_map(|&def| self.makers(def)).collect();
        let def = types[0];
        if candidates.is_empty() {
            return self.error_about(def, format!("{} `{def}` has no constructor", def.noun()));
        }
        if !arguments.is_empty()
            && arguments.iter().all(|it| it.keyword.is_some())
            && !candidates[0].is_function()
        {
            let error = self.diagnostic("a member-wise constructor is not supported");
            return self.report(error.help(format!("declare `def construct(...)` in `{def}`")));
        }
        self.resolve_call(
            Call {
                type_arguments,
                arguments,
                checks_access: true,
                ..self.call_of(def.name, &candidates, &[])
            },
            expected,
        )
    }

    pub(super) fn construction(&mut self, constructor: Def<'a>, arguments: &'a [Expr<'a>]) -> ExprKind<'a> {
        let owner = constructor.owner();
        if owner.has(Modifiers::ABSTRACT) {
            self.error_about(owner, format!("`{owner}` is abstract, so it has no instances of its own"));
        }
        ExprKind::Construct(Some(constructor).filter(|&it| !self.does_nothing(it)), arguments)
    }

    /// Whether a constructor leaves zeroed storage as it is, as can be told without reading its body.
    fn does_nothing(&mut self, constructor: Def<'a>) -> bool {
        let owner = constructor.owner();
        let has_value =
            |field: &Def<'_>| matches!(field.kind, DefKind::Variable(it, _) if it.value().is_some());
        owner.library_name() == Some("tart.core.Object")
            || (!constructor.is_function()
                && !self.fields(owner).iter().any(has_value)
                && self.superclass(owner).is_none_or(
                    |base| matches!(self.constructors(base)[..], [only] if self.does_nothing(only)),
                ))
    }

    /// Runs a constructor of the superclass of `class`, if it has one, on `receiver`.
    pub(in crate::analysis) fn construct_base(
        &mut self,
        class: Def<'a>,
        receiver: Expr<'a>,
        arguments: &'a [Argument<'a>],
    ) -> Expr<'a> {
        let Some(base) = self.superclass(class) else { return self.nothing() };
        let candidates = self.constructors(base);
        if arguments.is_empty() && matches!(candidates[..], [only] if self.does_nothing(only)) {
            return self.nothing();
        }
        let call = Call {
            receiver: Some(receiver),
            arguments,
            checks_access: true,
            ..self.call_of(base.name, &candidates, &[])
        };
        if arguments.is_empty() && self.choose_overload(&call, None).is_err() {
            let error = self
                .diagnostic(format!("`{base}` has no constructor that `{class}` can call without arguments"));
            return self.report(
                base.site().label(error, "declared here").help("call `super(...)` in a constructor"),
            );
        }
        self.resolve_call(call, Some(Ty::VOID))
    }

    pub(super) fn call_super(&mut self, arguments: &'a [Argument<'a>], expected: Option<Ty<'a>>) -> Expr<'a> {
        let method = self.context.def;
        let Some((receiver, base)) = self.super_receiver().and_then(|it| Some((it, it.ty.composite()?)))
        else {
            return self.poison();
        };
        if method.is_constructor() {
            self.context.construction.calls_base = true;
            return self.construct_base(method.owner(), receiver, arguments);
        }
        let inherited = self.member(base, method.name, Access::Super(receiver));
        match inherited {
            Meaning::Property(used) => {
                let ty = self.signature(used.property).result;
                let assigned = arguments
                    .last()
                    .filter(|_| method.is_setter())
                    .map(|argument| self.convert(argument.value, ty));
                self.call_accessor(used, assigned)
            }
            _ => self.call_meaning(inherited, arguments, expected),
        }
    }

    /// `construct(...)`, `self.construct(...)` or `super.construct(...)`.
    pub(super) fn delegate(&mut self, overloads: &Call<'a>, arguments: &'a [Argument<'a>]) -> Expr<'a> {
        let (here, owner) = (self.context.def, overloads.candidates[0].owner());
        if !here.is_constructor() {
            return self.error("only a constructor can call `construct`");
        }
        if owner == here.owner() {
            self.context.construction.delegates = true;
        } else {
            self.context.construction.calls_base = true;
        }
        let receiver = overloads.receiver.or(self.own_receiver());
        self.resolve_call(Call { receiver, arguments, ..*overloads }, Some(Ty::VOID))
    }
}
