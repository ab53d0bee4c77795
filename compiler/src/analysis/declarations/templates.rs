//! Template parameters, their bounds and defaults, and the making of instances.

use crate::analysis::expressions::Meaning;
use crate::analysis::{Analyzer, Def, DefData, ExprKind, Instance, Ty, TyKind};
use crate::syntax::kinds as ast;

/// The most types that an instance's arguments may be made of.
const LARGEST_INSTANCE: u32 = 1_000;
/// The longest chain of instantiations and macro expansions.
const DEEPEST_INSTANCE: u32 = 300;

/// What a template parameter takes.
#[derive(Clone, Copy)]
pub(in crate::analysis) enum Form<'a> {
    Type,
    Below(ast::Expr<'a>),
    Above(ast::Expr<'a>),
    /// A constant of that type.
    Value(ast::Expr<'a>),
    Pack,
    Qualifier,
    /// That type alone.
    Exactly(ast::Expr<'a>),
}

/// An argument in square brackets.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct TemplateArgument<'a> {
    pub ty: Ty<'a>,
    /// Whether it names a variadic parameter, and so stands for all of that one's types.
    pub is_pack: bool,
}

impl<'a> Def<'a> {
    fn type_variable(self, index: usize) -> Result<ast::TypeVariable<'a>, Option<ast::Expr<'a>>> {
        match self.template_parameters().nth(index).map(ast::TemplateParameter::pattern) {
            Some(ast::Expr::TypeForm(ast::TypeForm::TypeVariable(variable))) => Ok(variable),
            other => Err(other),
        }
    }

    pub(in crate::analysis) fn parameter_name(self, index: usize) -> Option<&'a str> {
        self.type_variable(index).ok().map(ast::TypeVariable::name)
    }

    pub(in crate::analysis) fn form(self, index: usize) -> Form<'a> {
        let variable = match self.type_variable(index) {
            Ok(variable) => variable,
            Err(pattern) => return pattern.map_or(Form::Type, Form::Exactly),
        };
        match (variable.relation(), variable.bound()) {
            _ if variable.variadic() => Form::Pack,
            (Some("<:"), Some(bound)) => Form::Below(bound),
            (Some(">:"), Some(bound)) => Form::Above(bound),
            (Some(_), Some(ty)) => Form::Value(ty),
            (Some(_), None) => Form::Qualifier,
            (None, _) => Form::Type,
        }
    }

    pub(in crate::analysis) fn forms(self) -> impl Iterator<Item = Form<'a>> {
        (0..self.template_parameters().len()).map(move |index| self.form(index))
    }

    /// Whether `count` arguments leave a parameter that only inference can fill.
    pub(in crate::analysis) fn needs_more_than(self, count: usize) -> bool {
        let parameters =
            self.forms().zip(self.template_parameters()).filter(|(form, _)| !matches!(form, Form::Qualifier));
        count > 0
            && parameters
                .skip(count)
                .any(|(form, it)| it.default().is_none() && !matches!(form, Form::Pack | Form::Exactly(_)))
    }

    /// Whether it is the instance in which each parameter stands for itself.
    pub(in crate::analysis) fn is_pattern(self) -> bool {
        self.instance.is_some_and(|instance| {
            let is_own = |ty: &Ty<'a>| matches!(ty.kind(), TyKind::Variable(template, _) if template == instance.template);
            instance.arguments.iter().any(is_own)
        })
    }
}

/// Keeps the items that pass `test`, unless none does.
fn prefer<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.iter().any(&test) {
        items.retain(test);
    }
}

impl<'a> Analyzer<'a> {
    /// The instance of `template` with these arguments, bounds unchecked. A short list serves to resolve
    /// the default of the next parameter.
    pub(in crate::analysis) fn instantiate(
        &mut self,
        template: Def<'a>,
        arguments: &[Ty<'a>],
    ) -> Option<Def<'a>> {
        let arguments = self.type_list(arguments.iter().copied());
        if let Some(&known) = self.instances.get(&(template, arguments)) {
            return Some(known);
        }
        let size = arguments.iter().fold(0, |size, argument| argument.size().saturating_add(size));
        if size > LARGEST_INSTANCE || self.is_too_deep() {
            self.report_runaway();
            return None;
        }
        let instance =
            Def(self.alloc(DefData { instance: Some(Instance { template, arguments }), ..*template }));
        self.instances.insert((template, arguments), instance);
        if template.is_type() && !arguments.iter().any(|argument| argument.has_variables()) {
            self.note_use(instance);
        }
        Some(instance)
    }

    /// The instances on the way have names too long to show, so only the two ends of the chain are.
    fn report_runaway(&mut self) {
        let origins = std::iter::successors(self.context.origin, |origin| origin.outer);
        let mut sites = [self.context.site]
            .into_iter()
            .chain(origins.map(|origin| origin.site))
            .filter(|site| !site.module.is_standard);
        let error = sites
            .next()
            .unwrap_or(self.context.site)
            .error("this instantiation does not end: each instance needs a larger one");
        let error = sites.last().into_iter().fold(error, |error, first| first.label(error, "it starts here"));
        if !std::mem::replace(&mut self.has_run_away, true) {
            self.diagnostics.push(error);
        }
    }

    pub(in crate::analysis) fn is_too_deep(&self) -> bool {
        self.context.origin.is_some_and(|origin| origin.depth > DEEPEST_INSTANCE)
    }

    /// The instance of `template` that inference matches against.
    pub(in crate::analysis) fn pattern_of(&mut self, template: Def<'a>) -> Def<'a> {
        let mut arguments = Vec::new();
        for (index, form) in template.forms().enumerate() {
            arguments.push(match form {
                Form::Exactly(ty) => self.within(template, |this| this.template_argument(ty).ty),
                _ => self.intern(TyKind::Variable(template, index)),
            });
        }
        // A pattern is made once, so it must not fail for the depth at which it is first needed.
        self.within(template.outward().last().unwrap_or(template), |this| {
            this.instantiate(template, &arguments)
        })
        .unwrap_or(template)
    }

    /// What `name` means if it is a parameter of `instance`.
    pub(in crate::analysis) fn template_parameter(
        &mut self,
        instance: Def<'a>,
        name: &str,
    ) -> Option<Meaning<'a>> {
        let index =
            (0..instance.arguments().len()).find(|&index| instance.parameter_name(index) == Some(name))?;
        let argument = instance.arguments()[index];
        Some(match (instance.form(index), argument.kind()) {
            (Form::Qualifier, _) => Meaning::Qualifier,
            (Form::Pack, _) => Meaning::Pack(argument),
            (Form::Value(ty), TyKind::Value(constant)) => {
                let ty = self.within(instance.owner(), |this| this.resolve_type(ty));
                Meaning::Value(self.make(ExprKind::Constant(constant), ty))
            }
            _ => Meaning::Type(argument),
        })
    }

    pub(in crate::analysis) fn template_argument(&mut self, node: ast::Expr<'a>) -> TemplateArgument<'a> {
        let meaning = self.meaning(node, None);
        let ty = self.at(node, |this| match meaning {
            Meaning::Value(value) | Meaning::Argument(_, value) if !value.ty.has_error() => {
                match this.constant(value) {
                    Some(constant) => this.intern(TyKind::Value(constant)),
                    None => this.error("a template argument must be a type or a constant").ty,
                }
            }
            _ => this.as_type(meaning),
        });
        TemplateArgument { ty, is_pack: matches!(meaning, Meaning::Pack(_)) }
    }

    /// Places written arguments on the parameters of `template`. Those left over are `None`.
    pub(in crate::analysis) fn place_arguments(
        &mut self,
        template: Def<'a>,
        written: &[TemplateArgument<'a>],
    ) -> Result<Vec<Option<Ty<'a>>>, String> {
        let mut rest = written;
        let mut placed = Vec::new();
        for form in template.forms() {
            placed.push(match (form, rest) {
                (Form::Qualifier, _) => Some(Ty::VOID),
                (Form::Pack, [only]) if only.is_pack => rest.split_off_first().map(|it| it.ty),
                (Form::Pack, [_, ..]) => {
                    Some(self.tuple_type(std::mem::take(&mut rest).iter().map(|it| it.ty)))
                }
                _ => rest.split_off_first().map(|argument| argument.ty),
            });
        }
        match (rest.len(), placed.len()) {
            (0, _) => Ok(placed),
            (_, 0) => Err("it is not a template".into()),
            (_, 1) => Err(format!("it takes 1 template argument, not {}", written.len())),
            (_, count) => Err(format!("it takes {count} template arguments, not {}", written.len())),
        }
    }

    /// Fills the gaps with defaults, checks the bounds, and makes the instance. The error says why not.
    pub(in crate::analysis) fn complete_instance(
        &mut self,
        template: Def<'a>,
        given: &[Option<Ty<'a>>],
    ) -> Result<Def<'a>, String> {
        let too_large = || "it is too large".to_owned();
        let mut arguments = Vec::new();
        for (index, (parameter, given)) in template.template_parameters().zip(given).enumerate() {
            let argument = match (*given, parameter.default(), template.form(index)) {
                (Some(argument), ..) => argument,
                (None, Some(default), _) | (None, None, Form::Exactly(default)) => {
                    let so_far = self.instantiate(template, &arguments).ok_or_else(too_large)?;
                    self.within(so_far, |this| this.template_argument(default).ty)
                }
                (None, None, Form::Pack) => self.tuple_type([]),
                (None, None, Form::Qualifier) => Ty::VOID,
                (None, None, _) => {
                    return Err(format!(
                        "nothing says what `{}` is",
                        template.parameter_name(index).unwrap_or("_")
                    ));
                }
            };
            arguments.push(argument);
        }
        let instance = self.instantiate(template, &arguments).ok_or_else(too_large)?;
        if self.checking_bounds.contains(&instance) {
            return Ok(instance);
        }
        self.checking_bounds.push(instance);
        let checked = (0..arguments.len()).try_for_each(|index| self.check_argument(instance, index));
        self.checking_bounds.pop();
        checked.map(|()| instance)
    }

    fn check_argument(&mut self, instance: Def<'a>, index: usize) -> Result<(), String> {
        let argument = instance.arguments()[index];
        // In `class M : N[M]`, what `M` derives from is not yet known.
        let is_unfinished =
            argument.composite().is_some_and(|def| matches!(self.bases.get(&def), Some(None)));
        if argument.has_variables() || argument.has_error() || is_unfinished {
            return Ok(());
        }
        let name = instance.parameter_name(index).unwrap_or("_");
        let form = instance.form(index);
        let bound = match form {
            Form::Below(ty) | Form::Above(ty) | Form::Value(ty) | Form::Exactly(ty) => {
                self.within(instance, |this| this.template_argument(ty).ty)
            }
            Form::Type | Form::Pack | Form::Qualifier => Ty::VOID,
        };
        match (form, argument.kind()) {
            _ if bound.has_error() => Ok(()),
            (Form::Exactly(_), _) if argument == bound => Ok(()),
            (Form::Exactly(_), _) => Err(format!("it is only for `{bound}`, not `{argument}`")),
            (Form::Value(_), TyKind::Value(constant)) if self.constant_suits(constant, bound) => Ok(()),
            (Form::Value(_), _) => Err(format!("`{name}` must be a constant of type `{bound}`")),
            (_, TyKind::Value(_)) => Err(format!("`{name}` must be a type")),
            (Form::Below(_), _) if !self.is_subtype(argument, bound) => {
                let protocol = bound.composite().filter(|def| def.is_protocol());
                Err(match protocol.and_then(|protocol| self.unmet_requirement(argument, protocol)) {
                    Some(unmet) => format!("`{argument}` lacks `{unmet}`, which `{name}` must have"),
                    None => format!("`{name}` must be a subtype of `{bound}`, and `{argument}` is not"),
                })
            }
            (Form::Above(_), _) if !self.is_subtype(bound, argument) => {
                Err(format!("`{name}` must be a supertype of `{bound}`, and `{argument}` is not"))
            }
            _ => Ok(()),
        }
    }

    /// The instance of whichever of `templates` matches `written` most specifically.
    pub(in crate::analysis) fn apply_templates(
        &mut self,
        templates: &[Def<'a>],
        written: &[TemplateArgument<'a>],
    ) -> Ty<'a> {
        if written.iter().any(|argument| argument.ty.has_error()) {
            return Ty::ERROR;
        }
        let mut matches = Vec::new();
        let mut reasons = Vec::new();
        for &template in templates {
            let instance = self
                .place_arguments(template, written)
                .and_then(|given| self.complete_instance(template, &given));
            match instance {
                Ok(instance) => matches.push(instance),
                Err(reason) => reasons.push((template, reason)),
            }
        }
        let left_out = |instance: &Def<'a>| instance.forms().skip(written.len());
        prefer(&mut matches, |it| !left_out(it).any(|form| matches!(form, Form::Exactly(_))));
        let all = matches.clone();
        matches.retain(|&instance| !all.iter().any(|&other| self.is_narrower_template(other, instance)));
        prefer(&mut matches, |it| left_out(it).next().is_none());
        let in_pattern = written.iter().any(|argument| argument.ty.has_variables());
        match matches[..] {
            [only] => self.type_of(only),
            [first, ..] if in_pattern => self.type_of(first),
            [first, ..] => {
                let error = self.diagnostic(format!("`{first}` is ambiguous"));
                self.report(matches.iter().fold(error, |error, it| it.site().label(error, "this matches"))).ty
            }
            [] => {
                let error = self.diagnostic(format!("these are not arguments for `{}`", templates[0].name));
                self.report(reasons.into_iter().fold(error, |error, (it, why)| it.site().label(error, why)))
                    .ty
            }
        }
    }

    /// Whether another template of the same name is the one for the arguments of `instance`.
    pub(in crate::analysis) fn is_specialised(&mut self, instance: Def<'a>) -> bool {
        let given: Vec<_> = instance.arguments().iter().copied().map(Some).collect();
        self.members(instance.owner()).named(instance.name).iter().any(|&other| {
            other.node != instance.node
                && other.template_parameters().len() == given.len()
                && self
                    .complete_instance(other, &given)
                    .is_ok_and(|other| self.is_narrower_template(other, instance))
        })
    }

    /// Whether `one` asks at least as much of each argument as `other`, and more of some.
    pub(in crate::analysis) fn is_narrower_template(&mut self, one: Def<'a>, other: Def<'a>) -> bool {
        if one == other || self.checking_bounds.contains(&one) {
            return false;
        }
        self.checking_bounds.extend([one, other]);
        let in_pattern = one.arguments().iter().any(|argument| argument.has_variables());
        let (one, other) = if in_pattern { (other, one) } else { (one, other) };
        let count = one.arguments().len().min(other.arguments().len());
        let mut asks_as_much =
            |one, other| (0..count).all(|index| self.asks_as_much((one, index), (other, index)));
        let is_narrower = asks_as_much(one, other) && !asks_as_much(other, one);
        self.checking_bounds.truncate(self.checking_bounds.len() - 2);
        is_narrower
    }

    /// Whether every argument that one parameter of an instance accepts, another does too.
    pub(in crate::analysis) fn asks_as_much(
        &mut self,
        one: (Def<'a>, usize),
        other: (Def<'a>, usize),
    ) -> bool {
        let mut bound = |instance, ty| self.within(instance, |this| this.resolve_type(ty));
        match (one.0.form(one.1), other.0.form(other.1)) {
            (Form::Pack, other) => matches!(other, Form::Pack),
            (Form::Exactly(_), _) | (_, Form::Type | Form::Value(_) | Form::Pack | Form::Qualifier) => true,
            (Form::Below(narrow), Form::Below(wide)) => {
                let (narrow, wide) = (bound(one.0, narrow), bound(other.0, wide));
                self.is_subtype(narrow, wide)
            }
            (Form::Above(wide), Form::Above(narrow)) => {
                let (wide, narrow) = (bound(one.0, wide), bound(other.0, narrow));
                self.is_subtype(narrow, wide)
            }
            _ => false,
        }
    }
}
