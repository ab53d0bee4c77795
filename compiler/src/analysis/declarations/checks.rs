//! The rules about a declaration itself, which no use of it would test.

use super::{Form, Known};
use crate::analysis::{Analyzer, Arity, Def, DefKind, Modifiers, Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// Checks the imports and the members of a module, a namespace, a type or an enum, but not what they
    /// in turn hold, nor their bodies.
    pub fn check_members(&mut self, owner: Def<'a>) {
        let members = self.members(owner);
        for &import in &members.imports {
            self.imported(owner, import);
        }
        for &member in &members.all {
            self.within(member, |this| {
                this.check_distinct(member, members.named(member.name));
                this.check_modifiers(member);
                this.check_placement(member);
                if member.is_template() {
                    this.check_template_parameters(member);
                } else {
                    this.check_declaration(member);
                }
            });
        }
    }

    fn check_declaration(&mut self, def: Def<'a>) {
        self.check_attributes(def);
        match def.kind {
            DefKind::Function(_) => self.check_function(def),
            DefKind::Property(_) => {
                self.signature(def);
                let accessors = self.callables(&[def]);
                if accessors.is_empty() {
                    self.error(format!("`{def}` needs a getter or a setter"));
                }
                for accessor in accessors {
                    self.check_attributes(accessor);
                    self.within(accessor, |this| this.check_function(accessor));
                }
            }
            DefKind::Variable(..) => self.check_variable(def),
            DefKind::Alias(_) | DefKind::Enum(_) => _ = self.type_of(def),
            DefKind::EnumConstant(..) => _ = self.enum_value(def),
            DefKind::Type(_) => _ = self.bases(def),
            DefKind::Module(_) | DefKind::Namespace(_) | DefKind::Accessor(..) | DefKind::Synthesized(_) => {}
        }
    }

    /// One name may stand for several functions, macros, indexers or templates, but never for a mixture.
    fn check_distinct(&mut self, def: Def<'a>, named: &[Def<'a>]) {
        for &earlier in named.iter().take_while(|&&other| other != def) {
            let overloads = |it: Def<'_>| it.is_function() || (it.is_property() && it.name == "[]");
            let clashes = if def.is_type() && earlier.is_type() {
                !def.is_template() || !earlier.is_template()
            } else if overloads(def) && overloads(earlier) && def.is_macro() == earlier.is_macro() {
                self.is_redefinition(def, earlier)
            } else {
                true
            };
            if clashes {
                let error = self.diagnostic(format!("`{def}` is declared twice"));
                self.report(
                    earlier
                        .site()
                        .label(error, format!("first declared here, as {} `{earlier}`", earlier.noun())),
                );
                return;
            }
        }
    }

    fn is_redefinition(&mut self, def: Def<'a>, earlier: Def<'a>) -> bool {
        if def.is_template()
            || earlier.is_template()
            || def.needs_self() != earlier.needs_self()
            || def.owner().is_in_instance()
        {
            return false;
        }
        let (one, other) = (self.signature(def), self.signature(earlier));
        let alike = one.parameters.iter().zip(other.parameters).all(|(one, other)| {
            one.ty.qualifier == other.ty.qualifier
                && one.keyword_only == other.keyword_only
                && (!one.keyword_only || one.name == other.name)
        });
        alike && one.takes_the_same_as(other) && one.result == other.result && !one.has_error()
    }

    fn check_modifiers(&mut self, def: Def<'a>) {
        let is_method = (def.is_function() || def.is_property()) && def.needs_self();
        if def.has(Modifiers::READONLY) || def.has(Modifiers::IMMUTABLE) {
            if def.is_let() {
                self.warn("`readonly` and `immutable` add nothing to `let`");
            } else if !(def.is_type() || is_method && def.has(Modifiers::READONLY)) {
                self.error(format!("{} `{def}` cannot be `readonly` or `immutable`", def.noun()));
            }
        }
        if def.has(Modifiers::MUTABLE) && !(def.is_variable() && def.needs_self()) {
            self.error("only an instance field can be `mutable`");
        }
        if def.has(Modifiers::OVERRIDE) && def.is_template() {
            self.warn(
                "a template is never virtual, so this hides the base's method and does not override it",
            );
        }
        if def.has(Modifiers::OVERRIDE) && !def.owner().is_type() {
            self.error(format!("`{def}` is marked `override`, but overrides nothing"));
        }
    }

    pub(super) fn check_placement(&mut self, def: Def<'a>) {
        let owner = def.owner();
        if !owner.is_interface() && !owner.is_protocol() {
            return;
        }
        if def.is_variable() && def.needs_self() {
            self.error(format!("{} `{owner}` cannot have fields", owner.noun()));
        } else if def.needs_self() && def.has(Modifiers::PRIVATE) {
            self.error(format!("the members of {} `{owner}` are public", owner.noun()));
        } else if def.is_constructor() {
            self.error(format!("{} `{owner}` cannot have a constructor", owner.noun()));
        } else if def.needs_self() && def.is_template() && !def.is_macro() && owner.is_interface() {
            self.error("a method of an interface cannot be a template, since templates are not virtual");
        }
    }

    fn check_template_parameters(&mut self, template: Def<'a>) {
        let count = template.template_parameters().len();
        for (index, (form, parameter)) in template.forms().zip(template.template_parameters()).enumerate() {
            match form {
                Form::Pack if index + 1 < count => {
                    self.at(parameter, |this| this.error("only the last template parameter can be variadic"));
                }
                Form::Exactly(ty) => _ = self.template_argument(ty),
                _ => {}
            }
        }
    }

    fn check_function(&mut self, function: Def<'a>) {
        if function.is_macro() {
            return;
        }
        let signature = self.signature(function);
        let owner = function.owner();
        let is_extern = self.has_attribute(function, Known::Extern);
        let is_supplied = is_extern || self.has_attribute(function, Known::Intrinsic);
        let bodiless =
            is_supplied || function.is_abstract() || function.has(Modifiers::UNDEF) || owner.is_protocol();
        if bodiless && function.block().is_some() {
            self.error(format!("{} `{function}` cannot have a body", function.noun()));
        } else if !bodiless && function.block().is_none() {
            self.error(format!("{} `{function}` needs a body", function.noun()));
        }
        let holds_abstract = owner.has(Modifiers::ABSTRACT) || owner.is_interface() || owner.is_protocol();
        if function.has(Modifiers::ABSTRACT) && !(holds_abstract && function.needs_self()) {
            self.error(format!(
                "`{function}` is abstract, so it must be an instance member of an abstract class"
            ));
        }
        if function.is_constructor() && signature.result != Ty::VOID {
            self.error("a constructor declares no result");
        }
        if is_extern || self.has_attribute(function, Known::LinkageName) {
            self.check_c_signature(function, is_extern);
        }
        if self.has_attribute(function, Known::TraceMethod) && !signature.has_error() {
            let takes_an_action = matches!(signature.parameters, [only] if only.arity == Arity::One && only.ty.as_library("tart.gc.TraceAction").is_some());
            if !(takes_an_action
                && signature.result == Ty::VOID
                && function.needs_self()
                && owner.is_class()
                && !bodiless)
            {
                self.error("a `@TraceMethod` is a method of a class, takes a `TraceAction`, and has a body and no result");
            }
        }
        let positional = signature.parameters.iter().filter(|parameter| !parameter.keyword_only);
        if positional.rev().skip(1).any(|parameter| parameter.arity == Arity::Variadic) {
            self.error("only the last positional parameter can be variadic");
        }
        for parameter in signature.parameters.iter().filter(|_| !owner.is_in_instance()) {
            self.default_argument(function, parameter);
        }
    }

    pub(in crate::analysis) fn check_c_signature(&mut self, function: Def<'a>, is_extern: bool) {
        let Some(ty) = self.type_unknown_to_c(function) else { return };
        if is_extern {
            let error = self.diagnostic(format!("{} cannot be passed to or from C", ty.with_article()));
            self.report(error.help(
                "numbers, `bool`, enums, addresses, `static fn` values and references can; pass its address",
            ));
        } else {
            self.warn(format!(
                "C cannot call `{function}`, since {} cannot be passed to or from C",
                ty.with_article()
            ));
        }
    }

    fn check_variable(&mut self, def: Def<'a>) {
        let ty = self.variable_type(def);
        if matches!(ty.kind(), TyKind::FlexibleArray(_)) && self.fields(def.owner()).last() != Some(&def) {
            self.error("a `FlexibleArray` can only be the last field of a type");
        }
        if !def.owner().is_in_instance() {
            self.static_value(def);
        }
    }
}
