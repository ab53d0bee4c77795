//! The parameters and results of functions, accessors and properties.

use tatin_formats::tree::{List, View};

use super::Known;
use crate::analysis::expressions::Defaults;
use crate::analysis::{
    Analyzer, Arity, Def, DefKind, Naming, Parameter, Signature, Site, Synthesized, Ty, TyKind,
};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    /// A property's is that of its getter.
    pub fn signature(&mut self, def: Def<'a>) -> &'a Signature<'a> {
        let resolve = |this: &mut Self| {
            let before = this.diagnostics.len();
            let signature = this.within(def, |this| this.resolve_signature(def));
            if def.is_in_instance() && signature.has_error() {
                this.defer_faults(def, before);
            }
            signature
        };
        self.memoized(|this| &mut this.signatures, def, resolve).unwrap_or_else(|| {
            self.error_in(def, format!("the signature of `{def}` depends on itself"));
            self.alloc(Signature { parameters: &[], result: Ty::ERROR })
        })
    }

    /// Sets aside the diagnostics from `first` on that lie in `def`. Tables and overloading read the signature of
    /// every member of an instance, though one that the program never reaches need not be valid.
    fn defer_faults(&mut self, def: Def<'a>, first: usize) {
        let whole = Site { module: def.module, node: def.node };
        let faults = self.diagnostics.extract_if(first.., |fault| whole.holds(fault)).collect();
        self.signature_faults.insert(def, faults);
    }

    /// Reports what is wrong with the signature of `function`, which the program has reached.
    pub(in crate::analysis) fn report_signature_faults(&mut self, function: Def<'a>) {
        if !self.signature(function).has_error() {
            return;
        }
        if let DefKind::Accessor(_, property) = function.kind {
            self.report_signature_faults(property);
        }
        self.diagnostics.extend(self.signature_faults.get(&function).into_iter().flatten().cloned());
    }

    fn resolve_signature(&mut self, def: Def<'a>) -> &'a Signature<'a> {
        let plain = |name, ty, node| Parameter::plain(Some(name), ty, node);
        let (parameters, result) = match def.kind {
            DefKind::Function(function) => {
                let signature = function.signature();
                let result = signature.result().map_or(Ty::VOID, |result| self.resolve_type(result));
                (self.parameters(signature.parameters()), result)
            }
            DefKind::Property(property) => {
                (self.parameters(property.parameters()), self.variable_type_of(property.ty()))
            }
            DefKind::Accessor(ast::Accessor::Getter(_), property) => return self.signature(property),
            DefKind::Accessor(ast::Accessor::Setter(setter), property) => {
                let getter = self.signature(property);
                let written = setter.parameter();
                if let Some(ty) = written.and_then(ast::Parameter::ty)
                    && ![getter.result, Ty::ERROR].contains(&self.resolve_type(ty))
                {
                    self.at(ty, |this| {
                        this.error(format!(
                            "the setter of `{property}` must take {}",
                            getter.result.with_article()
                        ))
                    });
                }
                let name = written.and_then(ast::Parameter::name).unwrap_or("value");
                ([getter.parameters, &[plain(name, getter.result, def.site().node)]].concat(), Ty::VOID)
            }
            DefKind::Synthesized(Synthesized::EnumToString) => {
                (vec![plain("value", self.type_of(def.owner()), def.node)], self.string_type())
            }
            DefKind::Synthesized(Synthesized::Describe) => {
                (vec![plain("members", self.library_type("tart.reflect.Members"), def.node)], Ty::VOID)
            }
            DefKind::Synthesized(Synthesized::Main) => (Vec::new(), Ty::INT32),
            _ => (Vec::new(), Ty::VOID),
        };
        self.alloc(Signature { parameters: self.slice(&parameters), result })
    }

    pub(in crate::analysis) fn parameters(
        &mut self,
        written: List<'a, ast::Parameter<'a>>,
    ) -> Vec<Parameter<'a>> {
        let mut parameters = Vec::new();
        for declared in written {
            let ty = match (declared.ty(), declared.default()) {
                // A macro's parameter is no variable, and can stand for a call that has no result.
                (Some(ty), _)
                    if self.context.def.is_macro()
                        && self.context.returns.is_none()
                        && !declared.variadic() =>
                {
                    self.resolve_type(ty)
                }
                (Some(ty), _) => self.variable_type_of(ty),
                (None, Some(default)) => {
                    let value = self.expression(default, None);
                    self.settle(value, Defaults::Variable).ty
                }
                (None, None) => {
                    self.at(declared, |this| this.error("this parameter needs a type or a default")).ty
                }
            };
            let parameter = Parameter {
                name: declared.name(),
                ty,
                arity: if declared.variadic() { Arity::Variadic } else { Arity::One },
                default: declared.default(),
                keyword_only: declared.keyword_only(),
                node: declared.node(),
            };
            match ty.kind() {
                _ if !declared.expanded() || ty == Ty::ERROR => parameters.push(parameter),
                TyKind::Tuple(elements) => {
                    parameters.extend(elements.iter().map(|&ty| Parameter {
                        ty,
                        arity: Arity::PackElement,
                        ..parameter
                    }));
                }
                TyKind::Variable(..) => parameters.push(Parameter { arity: Arity::Pack, ..parameter }),
                _ => {
                    _ = self.at(declared, |this| {
                        this.error(format!("`*` expands a tuple type, and `{ty}` is none"))
                    })
                }
            }
        }
        parameters
    }

    /// The type that a parameter has in the body.
    pub fn parameter_type(&mut self, parameter: &Parameter<'a>) -> Ty<'a> {
        if parameter.arity == Arity::Variadic { self.array_type(parameter.ty) } else { parameter.ty }
    }

    /// A parameter's or the result's type that C has no counterpart of.
    pub fn type_unknown_to_c(&mut self, function: Def<'a>) -> Option<Ty<'a>> {
        let signature = self.signature(function);
        let types = signature.parameters.iter().map(|parameter| self.parameter_type(parameter));
        types.chain([signature.result]).find(|ty| !ty.passes_to_c() && !ty.has_error())
    }

    /// The link symbol of a function: its name, its parameters' types, and a number if those are not enough.
    pub fn function_symbol(&mut self, function: Def<'a>) -> String {
        // Any other function that has a `@LinkageName` leaves it to its entry for C.
        if self.has_attribute(function, Known::LinkageName)
            && !function.is_in_instance()
            && self.type_unknown_to_c(function).is_some()
            && let Some(name) = self.attribute_symbol(function, Known::LinkageName)
        {
            return name.to_owned();
        }
        let signature = self.signature(function);
        let mut symbol = function.qualified_name(Naming::Unique) + &signature.parameter_list(Naming::Unique);
        let declared = match function.kind {
            DefKind::Accessor(_, property) => property,
            _ => function.instance.map_or(function, |instance| instance.template),
        };
        let members = self.members(function.owner());
        let siblings = members.named(function.name).iter().take_while(|&&sibling| sibling != declared);
        let alike = siblings.filter(|&&sibling| match (declared.is_template(), sibling.is_template()) {
            (false, false) => {
                (sibling.is_function() || sibling.is_property())
                    && self.signature(sibling).takes_the_same_as(self.signature(declared))
            }
            (one, other) => one && other,
        });
        match (function.kind, alike.count()) {
            (DefKind::Function(_), 0) if function.name.is_empty() => symbol += "$",
            (DefKind::Function(_) | DefKind::Accessor(..), count @ 1..) => symbol += &format!("${count}"),
            (DefKind::Accessor(..), _)
                if !members.named(&function.path(Naming::Unique).pop().unwrap_or_default()).is_empty() =>
            {
                symbol += "$";
            }
            _ => {}
        }
        symbol
    }
}
