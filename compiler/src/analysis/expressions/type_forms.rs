//! Expressions that name types.

use super::Meaning;
use crate::analysis::context::Context;
use crate::analysis::{Analyzer, Arity, Builtin, Constant, Def, Qualifier, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn resolve_type(&mut self, node: ast::Expr<'a>) -> Ty<'a> {
        let meaning = match node {
            ast::Expr::Name(name) => self.at(node, |this| this.look_up_type(name.name())),
            _ => self.meaning(node, None),
        };
        self.at(node, |this| this.as_type(meaning))
    }

    /// A local, a field or a property may be named like its type, as in `let Color:Color`, and does not hide it.
    fn look_up_type(&mut self, name: &'a str) -> Meaning<'a> {
        let here = self.context.def;
        let mut has_data =
            |owner| self.members(owner).named(name).iter().any(|it| it.is_variable() || it.is_property());
        let def = here
            .outward()
            .find(|def| def.is_type())
            .filter(|&owner| has_data(owner))
            .map_or(here, Def::owner);
        let context = Context { def, scope: None, bare_enum: None, ..self.context.clone() };
        self.in_context(context, |this| this.look_up(name))
    }

    pub(in crate::analysis) fn as_type(&mut self, meaning: Meaning<'a>) -> Ty<'a> {
        match meaning {
            Meaning::Type(ty) | Meaning::Pack(ty) => ty,
            // A template whose parameters all have defaults needs no brackets.
            Meaning::Templates(templates @ [only])
                if only.template_parameters().all(|it| it.default().is_some()) =>
            {
                self.apply_templates(templates, &[])
            }
            _ => self.misused(meaning, "a type").ty,
        }
    }

    /// The type of a variable, parameter or property, which must have values.
    pub(in crate::analysis) fn variable_type_of(&mut self, node: ast::Expr<'a>) -> Ty<'a> {
        let ty = self.resolve_type(node);
        if ty == Ty::VOID {
            return self.at(node, |this| this.error("no variable can be of type `void`")).ty;
        }
        if matches!(ty.kind(), TyKind::FlexibleArray(_)) && !self.context.def.is_variable() {
            return self
                .at(node, |this| this.error("a `FlexibleArray` can only be the last field of a type"))
                .ty;
        }
        self.at(node, |this| this.stored(ty))
    }

    /// `ty`, unless its values would have to hold one of a protocol.
    pub(super) fn stored(&mut self, ty: Ty<'a>) -> Ty<'a> {
        match protocol_in(ty).filter(|_| !self.context.def.owner().is_protocol()) {
            Some(protocol) => {
                let error = self.diagnostic(format!("protocol `{protocol}` has no values"));
                self.report(
                    error.help(format!("use it as the bound of a template parameter: `[%T <: {protocol}]`")),
                )
                .ty
            }
            None => ty,
        }
    }

    pub(super) fn type_form(&mut self, form: ast::TypeForm<'a>) -> Ty<'a> {
        match form {
            ast::TypeForm::Primitive(primitive) => Ty::primitive(primitive.name()),
            ast::TypeForm::AddressOf(address) => {
                let target = self.resolve_type(address.target());
                self.address_type(target)
            }
            ast::TypeForm::FunctionType(function) => {
                let signature = function.signature();
                let parameters = self.parameters(signature.parameters());
                let result = signature.result().map_or(Ty::VOID, |result| self.resolve_type(result));
                if let [only] = parameters[..]
                    && only.arity == Arity::Pack
                {
                    return self.library_instance("tart.core.Function", &[result, only.ty]);
                }
                let types: Vec<_> =
                    parameters.iter().map(|parameter| self.parameter_type(parameter)).collect();
                if function.is_static() {
                    self.intern(TyKind::StaticFn(result.plain(), self.type_list(types)))
                } else {
                    self.function_type(result, &types)
                }
            }
            ast::TypeForm::Qualified(qualified) => {
                self.resolve_type(qualified.ty()).qualified(match qualified.qualifier() {
                    "readonly" => Qualifier::Readonly,
                    "immutable" => Qualifier::Immutable,
                    "mutable" => Qualifier::Mutable,
                    _ => Qualifier::Plain,
                })
            }
            ast::TypeForm::TypeVariable(variable) => {
                let error = self.diagnostic("a nested template pattern is not supported");
                self.report(error.help(format!(
                    "declare `%{0}` in the square brackets, and write `{0}` here",
                    variable.name()
                )))
                .ty
            }
        }
    }

    pub(super) fn apply_builtin(&mut self, builtin: Builtin, arguments: &[Ty<'a>]) -> Ty<'a> {
        let is_count = |ty: Ty<'_>| match ty.kind() {
            TyKind::Value(Constant::Integer(count)) => (0..=i128::from(u32::MAX)).contains(&count),
            kind => matches!(kind, TyKind::Variable(..)),
        };
        if arguments.iter().any(|argument| argument.has_error()) {
            return Ty::ERROR;
        }
        let kind = match (builtin, arguments) {
            (_, [first, ..]) if matches!(first.kind(), TyKind::Value(_)) => {
                return self.error("expected a type, found a value").ty;
            }
            (Builtin::Address, [target]) => TyKind::Address(target.plain()),
            (Builtin::FlexibleArray, [element]) => TyKind::FlexibleArray(element.plain()),
            (Builtin::TypeLiteral, [ty]) => TyKind::TypeLiteral(ty.plain()),
            (Builtin::NativeArray, &[element, count]) if is_count(count) => {
                TyKind::NativeArray(element.plain(), count)
            }
            (Builtin::NativeArray, _) => {
                return self.error("`NativeArray` takes a type and a constant count").ty;
            }
            _ => return self.error("this takes one template argument").ty,
        };
        self.intern(kind)
    }
}

fn protocol_in(ty: Ty<'_>) -> Option<Ty<'_>> {
    match ty.kind() {
        TyKind::Composite(def) => def.is_protocol().then_some(ty),
        TyKind::Tuple(_) | TyKind::Union(_) | TyKind::NativeArray(..) | TyKind::FlexibleArray(_) => {
            ty.parts().into_iter().find_map(protocol_in)
        }
        _ => None,
    }
}
