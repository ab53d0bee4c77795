//! The types and initialisers of globals and fields.

use tatin_formats::tree::View;

use crate::analysis::expressions::Defaults;
use crate::analysis::{Analyzer, Constant, Def, DefKind, Expr, ExprKind, Local, Ty, TyKind};
use crate::syntax::kinds as ast;

#[derive(Clone, Copy)]
pub(in crate::analysis) struct Variable<'a> {
    ty: Ty<'a>,
    value: Initial<'a>,
}

#[derive(Clone, Copy)]
enum Initial<'a> {
    Default,
    Value(Expr<'a>),
    /// An element of this tuple, which the binders of one declaration share.
    Unpacked(Expr<'a>),
}

impl<'a> Analyzer<'a> {
    pub fn variable_type(&mut self, def: Def<'a>) -> Ty<'a> {
        match ast::Binder::cast(def.node).and_then(ast::Binder::ty) {
            Some(written) => {
                let resolve = |this: &mut Self| this.within(def, |this| this.variable_type_of(written));
                self.memoized(|this| &mut this.declared_types, def, resolve)
            }
            None => self.variable(def).map(|variable| variable.ty),
        }
        .unwrap_or_else(|| {
            self.error_in(def, format!("the type of `{def}` depends on itself"));
            Ty::ERROR
        })
    }

    fn variable(&mut self, def: Def<'a>) -> Option<Variable<'a>> {
        self.memoized(
            |this| &mut this.variables,
            def,
            |this| this.within(def, |this| this.resolve_variable(def)),
        )
    }

    fn resolve_variable(&mut self, def: Def<'a>) -> Variable<'a> {
        let DefKind::Variable(declaration, index) = def.kind else {
            return Variable { ty: Ty::ERROR, value: Initial::Default };
        };
        let has_type = declaration.binders().get(index).and_then(ast::Binder::ty).is_some();
        let declared = has_type.then(|| self.variable_type(def));
        if def.needs_self() {
            let receiver = self.receiver_of(def.owner());
            self.context.receiver = Some(self.read(receiver));
        }
        let count = declaration.binders().len();
        let written = match declaration.value() {
            None => {
                let ty = declared
                    .unwrap_or_else(|| self.error(format!("`{}` needs a type or a value", def.name)).ty);
                return Variable { ty, value: Initial::Default };
            }
            Some(value) if count == 1 => Some(value),
            Some(ast::Expr::Tuple(tuple)) if tuple.elements().len() == count => tuple.elements().get(index),
            Some(_) => None,
        };
        if let Some(written) = written {
            let value = self.initial_value(written, declared);
            return Variable { ty: declared.unwrap_or(value.ty), value: Initial::Value(value) };
        }
        let tuple = declaration.value().map(|value| self.expression(value, None));
        let tuple = self.settle(tuple.unwrap_or_else(|| self.poison()), Defaults::Variable);
        let element = self.unpacked(tuple, count)[index];
        Variable { ty: declared.unwrap_or(element.ty), value: Initial::Unpacked(tuple) }
    }

    /// The value that a variable or parameter of the `declared` type, or of none, starts with.
    pub(in crate::analysis) fn initial_value(
        &mut self,
        written: ast::Expr<'a>,
        declared: Option<Ty<'a>>,
    ) -> Expr<'a> {
        let value = self.with_bare_enum(declared, |this| this.expression(written, declared));
        self.as_initial_value(value, declared)
    }

    pub(in crate::analysis) fn as_initial_value(
        &mut self,
        value: Expr<'a>,
        declared: Option<Ty<'a>>,
    ) -> Expr<'a> {
        if let Some(ty) = declared {
            return self.convert(value, ty);
        }
        let value = self.settle(value, Defaults::Variable);
        if value.ty == Ty::VOID {
            return self.report(value.site.error("this has no value, and no variable can be of type `void`"));
        }
        value
    }

    /// The value of a global `let`, if it is a constant.
    pub fn global_constant(&mut self, def: Def<'a>) -> Option<Constant<'a>> {
        let ty = def.is_let().then(|| self.variable_type(def))?;
        if !(ty.is_number() || ty == Ty::BOOL || ty.is_string()) {
            return None;
        }
        match self.variable(def)?.value {
            // Names that lead back to themselves are no constants.
            Initial::Value(value) => {
                self.memoized(|this| &mut this.constants, def, |this| this.constant(value)).flatten()
            }
            Initial::Default | Initial::Unpacked(_) => None,
        }
    }

    /// The value of a global that is part of the program's image, and needs no code to set it.
    pub fn static_value(&mut self, def: Def<'a>) -> Option<Expr<'a>> {
        let variable = self.variable(def)?;
        match variable.value {
            Initial::Default => Some(self.default_value(variable.ty)),
            Initial::Value(value) => Some(value).filter(|value| self.is_static(value)),
            Initial::Unpacked(_) => None,
        }
    }

    fn is_static(&mut self, value: Expr<'a>) -> bool {
        match (value.kind, value.ty.kind()) {
            (ExprKind::Default, _) => true,
            (ExprKind::Aggregate(parts), TyKind::Tuple(_) | TyKind::NativeArray(..)) => {
                parts.iter().all(|part| self.is_static(part))
            }
            _ => self.constant(value).is_some(),
        }
    }

    /// The code that gives `variables`, which are all globals or all fields of `receiver`, their first values.
    pub(super) fn initializations(
        &mut self,
        variables: &[Def<'a>],
        receiver: Option<Local<'a>>,
    ) -> Vec<Expr<'a>> {
        let mut steps = Vec::new();
        let mut elements = Vec::new();
        for &def in variables {
            let (DefKind::Variable(declaration, index), Some(variable)) = (def.kind, self.variable(def))
            else {
                continue;
            };
            self.within(def, |this| {
                let value = match variable.value {
                    Initial::Default => return,
                    Initial::Value(_) if receiver.is_none() && this.static_value(def).is_some() => return,
                    Initial::Value(value) => value,
                    Initial::Unpacked(tuple) => {
                        if index == 0 {
                            let tuple = this.temporary(tuple, &mut steps);
                            elements = this.unpacked(tuple, declaration.binders().len());
                        }
                        this.convert(elements[index], variable.ty)
                    }
                };
                let place = receiver.map_or(ExprKind::Global(def), |it| ExprKind::Field(this.read(it), def));
                steps.push(this.store(this.make(place, variable.ty), value));
            });
        }
        steps
    }

    /// The globals of a module or an instance, those of its namespaces and types included, in source order.
    pub fn globals_in(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        let mut globals = Vec::new();
        for member in self.declared_in(owner) {
            match member.kind {
                DefKind::Variable(..) if !member.needs_self() => globals.push(member),
                DefKind::Namespace(_) | DefKind::Type(_) if !member.is_template() => {
                    globals.extend(self.globals_in(member))
                }
                _ => {}
            }
        }
        globals
    }

    /// The `self` that all methods and field initialisers of a type share.
    pub(super) fn receiver_of(&mut self, owner: Def<'a>) -> Local<'a> {
        if let Some(&known) = self.receivers.get(&owner) {
            return known;
        }
        let ty = self.type_of(owner);
        let receiver = self.at_site(owner.site(), |this| this.local("self", ty, owner.is_struct()));
        self.receivers.insert(owner, receiver);
        receiver
    }
}
