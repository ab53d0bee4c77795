//! Unqualified names, and who may use what they find.

use super::Meaning;
use super::selection::Access;
use crate::analysis::declarations::Form;
use crate::analysis::report::suggest;
use crate::analysis::{Analyzer, Builtin, Def, DefKind, Expr, ExprData, Modifiers, Symbol, Ty};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn look_up(&mut self, name: &'a str) -> Meaning<'a> {
        self.look_up_declared(name).unwrap_or_else(|| self.module_or_package(name))
    }

    /// What `name` means short of an implicit import.
    pub(in crate::analysis) fn look_up_declared(&mut self, name: &'a str) -> Option<Meaning<'a>> {
        if let Some(constant) =
            self.context.bare_enum.and_then(|def| self.members(def).named(name).first().copied())
        {
            return Some(self.meaning_of(&[Symbol::Def(constant)], Access::Bare));
        }
        let mut scopes =
            std::iter::successors(self.context.scope.as_deref(), |scope| scope.parent.as_deref());
        match scopes.find_map(|scope| scope.names.borrow().get(name).map(|&(meaning, _)| meaning)) {
            Some(Meaning::Local(local)) => return Some(Meaning::Value(self.read(local))),
            Some(meaning) => return Some(meaning),
            None if name == "self" && self.context.receiver.is_some() => {
                return self.own_receiver().map(Meaning::Value);
            }
            None => {}
        }
        for def in self.context.def.outward() {
            if let Some(parameter) = self.template_parameter(def, name) {
                return Some(parameter);
            }
            if def.is_function() || def.is_template() {
                continue;
            }
            let mut symbols = self.own_symbols(def, name);
            if symbols.is_empty() && def.is_type() {
                if def.name == name {
                    return Some(Meaning::Type(self.type_of(def)));
                }
                symbols = self.member_symbols(def, name);
            }
            if !symbols.is_empty() {
                return Some(self.meaning_of(&symbols, Access::Bare));
            }
        }
        Builtin::named(name).map(|builtin| self.meaning_of(&[Symbol::Builtin(builtin)], Access::Bare))
    }

    /// The functions and macros called `name` that argument-dependent lookup finds for `ty`.
    pub(in crate::analysis) fn associated_functions(
        &mut self,
        ty: Ty<'a>,
        name: &str,
        found: &mut Vec<Def<'a>>,
    ) {
        if let Some(members) = ty.union() {
            if let Some(only) = ty.optional_of() {
                self.associated_functions(only, name, found);
            } else if ty.is_pointer() {
                members.iter().for_each(|&member| self.associated_functions(member, name, found));
            }
            return;
        }
        let Some(def) = ty.def() else { return };
        for &ancestor in self.ancestors(def) {
            let members = self.members(ancestor.owner());
            for &function in members.named(name) {
                if function.is_function()
                    && !function.needs_self()
                    && !found.contains(&function)
                    && self.is_accessible(function)
                {
                    found.push(function);
                }
            }
        }
    }

    /// `self`, placed at the current site.
    pub(in crate::analysis) fn own_receiver(&self) -> Option<Expr<'a>> {
        self.context.receiver.map(|receiver| self.alloc(ExprData { site: self.context.site, ..*receiver }))
    }

    pub(super) fn module_or_package(&mut self, path: &'a str) -> Meaning<'a> {
        match self.implicit_import(path) {
            Some(symbols) => self.meaning_of(&symbols, Access::Static),
            None => Meaning::Unknown(path),
        }
    }

    pub(super) fn report_unknown(&mut self, path: &'a str) -> Expr<'a> {
        if self.lacks_a_module {
            return self.poison();
        }
        let first = path.split('.').next().unwrap_or(path);
        if first == "self" {
            return self.error("there is no `self` here: this is not an instance member");
        }
        if path == "byte" {
            return self
                .report(self.diagnostic("the type `byte` is not supported").help("write `ubyte` or `int8`"));
        }
        let near_modules = self.catalog.names_like(path);
        let is_package = near_modules
            .iter()
            .any(|name| name.strip_prefix(first).is_some_and(|rest| rest.starts_with('.')));
        if is_package && first != path {
            return self.report(suggest(
                self.diagnostic(format!("there is no module `{path}`")),
                path,
                near_modules,
            ));
        }
        let error = self.diagnostic(format!("cannot find `{first}` here"));
        if let Some(owner) = self.enum_declaring(first) {
            return self.report(error.help(format!("write `{owner}.{first}`")));
        }
        let modules = self.catalog.names_like(first);
        let own = &self.context.def.module.name;
        if let Some(module) = modules.iter().find(|it| it.rsplit('.').next() == Some(first) && *it != own) {
            let help = match module.contains('.') {
                true => format!("add `import {module};`"),
                false => {
                    format!("the module `{module}` exports nothing, since no declaration in it has that name")
                }
            };
            return self.report(error.help(help));
        }
        let scopes = std::iter::successors(self.context.scope.as_deref(), |scope| scope.parent.as_deref());
        let mut names: Vec<&str> =
            scopes.flat_map(|scope| scope.names.borrow().keys().copied().collect::<Vec<_>>()).collect();
        for def in self.context.def.outward() {
            names.extend(self.member_names(def));
        }
        names.extend(modules.iter().map(|name| name.strip_prefix("tart.core.").unwrap_or(name)));
        let is_specialised = |def: Def<'a>| {
            def.forms().any(|form| matches!(form, Form::Exactly(ast::Expr::Name(it)) if it.name() == first))
        };
        self.report(match usual_spelling(first) {
            _ if self.context.def.outward().any(is_specialised) => {
                error.help(format!("a template parameter is declared with a `%`: `[%{first}]`"))
            }
            Some(spelling) => error.help(format!("write `{spelling}`")),
            None => suggest(error, first, names),
        })
    }

    /// An enum that is in scope here, and has a constant called `name`.
    fn enum_declaring(&mut self, name: &str) -> Option<Def<'a>> {
        let scopes = self.context.def.outward().filter(|def| !def.is_function() && !def.is_template());
        let declared: Vec<_> = scopes.flat_map(|scope| self.declared_in(scope)).collect();
        let mut enums = declared.into_iter().filter(|def| matches!(def.kind, DefKind::Enum(_)));
        enums.find(|&def| !self.members(def).named(name).is_empty())
    }

    pub(in crate::analysis) fn is_accessible(&mut self, def: Def<'a>) -> bool {
        let here = self.context.def;
        // Instances of one template share its tree, and each other's secrets.
        let owner = def.owner().node;
        if def.has(Modifiers::PRIVATE) {
            here.outward().any(|outer| outer.node == owner)
        } else if def.has(Modifiers::PROTECTED) {
            here.outward().any(|outer| self.ancestors(outer).iter().any(|ancestor| ancestor.node == owner))
        } else {
            !def.has(Modifiers::INTERNAL) || here.module.package() == def.module.package()
        }
    }

    pub(in crate::analysis) fn check_access(&mut self, def: Def<'a>) {
        if !self.is_accessible(def) {
            self.error_about(def, format!("{} `{def}` is {}", def.noun(), def.restriction()));
        }
    }
}

/// What Tart calls the thing that other languages call `name`.
fn usual_spelling(name: &str) -> Option<&'static str> {
    Some(match name {
        "this" => "self",
        "nil" | "None" | "NULL" => "null",
        "True" => "true",
        "False" => "false",
        "boolean" => "bool",
        "long" => "int64",
        "short" => "int16",
        "print" | "println" => "tart.io.Console.cout.writeLn",
        _ => return None,
    })
}

impl Def<'_> {
    /// In words, why only some code may use it.
    pub(in crate::analysis) fn restriction(self) -> &'static str {
        match (self.has(Modifiers::PRIVATE), self.has(Modifiers::PROTECTED)) {
            (true, _) => "private",
            (_, true) => "protected",
            _ => "internal to its package",
        }
    }
}
