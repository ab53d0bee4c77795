//! The parts of the standard library that the language itself relies on.

use super::calls::Call;
use super::declarations::TemplateArgument;
use super::expressions::Defaults;
use super::{Analyzer, Def, Expr, ExprKind, Ty};

impl<'a> Analyzer<'a> {
    /// The main definitions of a module of the standard library.
    fn library_defs(&mut self, module: &str) -> Vec<Def<'a>> {
        let defs = self.module(module).map(|module| self.members(module).named(module.name).to_vec());
        let defs = defs.unwrap_or_default();
        if defs.is_empty() {
            self.error(format!("the standard library lacks `{module}`"));
        }
        defs
    }

    pub(super) fn library_def(&mut self, module: &str) -> Option<Def<'a>> {
        self.library_defs(module).first().copied()
    }

    pub(super) fn library_type(&mut self, module: &str) -> Ty<'a> {
        self.library_def(module).map_or(Ty::ERROR, |def| self.type_of(def))
    }

    pub(super) fn library_instance(&mut self, module: &str, arguments: &[Ty<'a>]) -> Ty<'a> {
        let instance = self.library_def(module).and_then(|template| self.instantiate(template, arguments));
        instance.map_or(Ty::ERROR, |def| self.type_of(def))
    }

    pub fn object_type(&mut self) -> Ty<'a> {
        self.library_type("tart.core.Object")
    }

    pub fn string_type(&mut self) -> Ty<'a> {
        self.library_type("tart.core.String")
    }

    pub(super) fn throwable_type(&mut self) -> Ty<'a> {
        self.library_type("tart.core.Throwable")
    }

    pub fn array_type(&mut self, element: Ty<'a>) -> Ty<'a> {
        self.library_instance("tart.core.Array", &[element])
    }

    pub(super) fn function_type(&mut self, result: Ty<'a>, parameters: &[Ty<'a>]) -> Ty<'a> {
        let parameters = self.tuple_type(parameters.iter().copied());
        self.library_instance("tart.core.Function", &[result, parameters])
    }

    /// The functions called `name` in a namespace or class of the standard library.
    pub fn library_functions(&mut self, module: &str, name: &str) -> Vec<Def<'a>> {
        let Some(owner) = self.library_def(module) else { return Vec::new() };
        let functions = self.members(owner).named(name).to_vec();
        if functions.is_empty() {
            self.error(format!("the standard library lacks `{module}.{name}`"));
        }
        functions
    }

    pub(super) fn call_library(
        &mut self,
        (module, name): (&str, &'a str),
        type_arguments: &[Ty<'a>],
        values: &[Expr<'a>],
    ) -> Expr<'a> {
        let candidates = self.library_functions(module, name);
        let call = self.call_of(name, &candidates, values);
        let written: Vec<_> =
            type_arguments.iter().map(|&ty| TemplateArgument { ty, is_pack: false }).collect();
        let result = self.resolve_call(Call { type_arguments: self.slice(&written), ..call }, None);
        self.settle(result, Defaults::Variable)
    }

    /// Calls a function of `tart.core.Builtins`.
    pub(super) fn call_builtin(&mut self, name: &'a str, values: &[Expr<'a>]) -> Expr<'a> {
        self.call_library(("tart.core.Builtins", name), &[], values)
    }

    /// Calls a function of `tart.core.Builtins` that always throws.
    pub(super) fn raise(&mut self, name: &'a str, values: &[Expr<'a>]) -> Expr<'a> {
        let call = self.call_builtin(name, values);
        self.make(ExprKind::Block(self.slice(&[call])), Ty::NEVER)
    }

    /// The flexible array that holds the elements of `array`, an `Array[T]`.
    pub(super) fn elements_of(&mut self, array: Expr<'a>) -> Expr<'a> {
        match array.ty.composite().and_then(|class| self.fields(class).last().copied()) {
            Some(field) => {
                let ty = self.variable_type(field);
                self.make(ExprKind::Field(array, field), ty)
            }
            None => self.poison(),
        }
    }
}

impl<'a> Ty<'a> {
    /// The template arguments, if this is the main definition of that module of the standard library.
    pub fn as_library(self, module: &str) -> Option<&'a [Self]> {
        self.composite().filter(|def| def.library_name() == Some(module)).map(Def::arguments)
    }

    /// The `T` of a `T[]`.
    pub fn array_element(self) -> Option<Self> {
        self.as_library("tart.core.Array")?.first().copied()
    }

    /// The result and the parameters of a function type.
    pub(super) fn as_function(self) -> Option<(Self, Vec<Self>)> {
        match self.as_library("tart.core.Function")? {
            [result, parameters] => Some((*result, parameters.parts())),
            _ => None,
        }
    }

    pub fn is_object(self) -> bool {
        self.as_library("tart.core.Object").is_some()
    }

    pub fn is_string(self) -> bool {
        self.as_library("tart.core.String").is_some()
    }
}
