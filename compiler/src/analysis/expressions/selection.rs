//! `a.b`: members of values, types, namespaces and packages.

use super::{Defaults, Meaning, PropertyUse};
use crate::analysis::calls::Call;
use crate::analysis::report::suggest;
use crate::analysis::{Analyzer, Builtin, Def, DefKind, Expr, ExprKind, Symbol, Ty, TyKind};

/// What stands before a member's name.
#[derive(Clone, Copy)]
pub(in crate::analysis) enum Access<'a> {
    Bare,
    /// A type, a namespace or a package.
    Static,
    Value(Expr<'a>),
    Super(Expr<'a>),
}

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn select(&mut self, base: Meaning<'a>, name: &'a str) -> Meaning<'a> {
        match base {
            Meaning::Unknown(path) => self.module_or_package(self.text(&format!("{path}.{name}"))),
            Meaning::Namespace(owner) => self.member(owner, name, Access::Static),
            Meaning::Type(ty) | Meaning::Pack(ty) => self.select_on_type(ty, name),
            Meaning::Templates(templates) => {
                let mut functions = Vec::new();
                for &template in templates {
                    let pattern = self.pattern_of(template);
                    functions.extend(
                        self.members(pattern)
                            .named(name)
                            .iter()
                            .filter(|it| it.is_function())
                            .map(|&it| Symbol::Def(it)),
                    );
                }
                if functions.is_empty() {
                    let error = self.diagnostic(format!(
                        "`{}` needs its template arguments before `.{name}`",
                        templates[0]
                    ));
                    return Meaning::Value(self.report(error));
                }
                self.meaning_of(&functions, Access::Static)
            }
            Meaning::Super => match self.super_receiver() {
                Some(receiver) => match receiver.ty.composite() {
                    Some(base) => self.member(base, name, Access::Super(receiver)),
                    None => Meaning::Value(self.poison()),
                },
                None => Meaning::Value(self.poison()),
            },
            _ => {
                let value = self.as_value(base);
                self.select_on_value(value, name)
            }
        }
    }

    /// `self`, as a value of the base class.
    pub(in crate::analysis) fn super_receiver(&mut self) -> Option<Expr<'a>> {
        let receiver = self.own_receiver();
        let class = self.context.def.outward().find(|def| def.is_type());
        let (Some(receiver), Some(base)) = (receiver, class.and_then(|class| self.superclass(class))) else {
            self.error("`super` belongs in an instance member of a class that has a base");
            return None;
        };
        let ty = self.type_of(base).qualified(receiver.ty.qualifier);
        Some(self.reinterpret(receiver, ty))
    }

    fn select_on_type(&mut self, ty: Ty<'a>, name: &'a str) -> Meaning<'a> {
        let bounds = match ty.kind() {
            TyKind::Composite(def) => return self.member(def, name, Access::Static),
            TyKind::Error | TyKind::Variable(..) => return Meaning::Type(Ty::ERROR),
            TyKind::Enum(def, _)
                if matches!(name, "minVal" | "maxVal")
                    && self.members(def).named(name).is_empty()
                    && !self.is_flags(ty) =>
            {
                let values = self.enum_constants(def).into_iter().map(|(_, value)| value);
                values.clone().min().zip(values.max())
            }
            TyKind::Enum(def, _) => return self.member(def, name, Access::Static),
            TyKind::Bool => Some((0, 1)),
            _ => ty.integer().map(|integer| (integer.min(), integer.max())),
        };
        Meaning::Value(match (name, bounds) {
            ("minVal", Some((least, _))) => self.integer(least, ty),
            ("maxVal", Some((_, greatest))) => self.integer(greatest, ty),
            ("parse", _) if ty.is_number() || ty == Ty::BOOL => {
                return Meaning::BuiltinMethod(ty, None, name);
            }
            _ => self.report(suggest(
                self.diagnostic(format!("the type `{ty}` has no member `{name}`")),
                name,
                ["minVal", "maxVal", "parse"],
            )),
        })
    }

    pub(in crate::analysis) fn select_on_value(&mut self, value: Expr<'a>, name: &'a str) -> Meaning<'a> {
        let value = self.settle(value, Defaults::Variable);
        let value = self.unwrap_optional(value);
        let ty = value.ty;
        Meaning::Value(match ty.kind() {
            _ if ty.has_error() => self.poison(),
            TyKind::Composite(def) => return self.member(def, name, Access::Value(value)),
            TyKind::Address(target) => {
                return self.select_on_value(self.make(ExprKind::Dereference(value), target), name);
            }
            TyKind::FlexibleArray(_) if name == "__length" => self.make(ExprKind::Length(value), Ty::INT64),
            TyKind::Union(members) if ty.is_pointer() => {
                let values: Vec<_> =
                    members.iter().filter(|&&it| it != Ty::NULL).map(|&it| self.default_value(it)).collect();
                let shared = self.common_type(&values).unwrap_or(Ty::ERROR);
                let value = self.convert(value, shared);
                return self.select_on_value(value, name);
            }
            _ if self.builtin_method_signature(ty, name).is_some() => {
                return Meaning::BuiltinMethod(ty, Some(value), name);
            }
            TyKind::Union(_) => {
                let error = self.diagnostic(format!("{} has no member `{name}`", ty.with_article()));
                self.report(error.help("take the value out of the union with `match` or `typecast`"))
            }
            _ => self.report(suggest(
                self.diagnostic(format!("{} has no member `{name}`", ty.with_article())),
                name,
                ["toString"],
            )),
        })
    }

    /// The `T` of a `T?`, which throws if it is null, and any other value itself.
    pub(in crate::analysis) fn unwrap_optional(&mut self, value: Expr<'a>) -> Expr<'a> {
        match value.ty.optional_of() {
            Some(only) => {
                let present = only.qualified(value.ty.qualifier);
                let has_parts = only.is_struct() || matches!(only.kind(), TyKind::NativeArray(..));
                if has_parts && value.is_place() {
                    let failure = self.raise("throwNullUnwrap", &[]);
                    return self.make(ExprKind::Present { optional: value, failure }, present);
                }
                self.convert(value, present)
            }
            _ => value,
        }
    }

    pub(in crate::analysis) fn member(
        &mut self,
        owner: Def<'a>,
        name: &'a str,
        access: Access<'a>,
    ) -> Meaning<'a> {
        let symbols = self.member_symbols(owner, name);
        if !symbols.is_empty() {
            return self.meaning_of(&symbols, access);
        }
        let error = self.diagnostic(format!("{} `{owner}` has no member `{name}`", owner.noun()));
        let names = self.member_names(owner);
        let means_size = matches!(name, "length" | "len" | "count") && names.contains(&"size");
        Meaning::Value(self.report(if means_size {
            error.help("did you mean `size`?")
        } else {
            suggest(error, name, names)
        }))
    }

    /// What a name that was found means where it is used.
    pub(in crate::analysis) fn meaning_of(
        &mut self,
        symbols: &[Symbol<'a>],
        access: Access<'a>,
    ) -> Meaning<'a> {
        let def = match symbols[0] {
            Symbol::Builtin(Builtin::Null) => return Meaning::Type(Ty::NULL),
            Symbol::Builtin(builtin) => return Meaning::BuiltinTemplate(builtin),
            Symbol::Def(def) => def,
        };
        let alike = symbols.iter().filter_map(|symbol| match symbol {
            Symbol::Def(other)
                if other.is_function() == def.is_function() && other.is_template() | def.is_function() =>
            {
                Some(*other)
            }
            _ => None,
        });
        if def.is_function() {
            return Meaning::Functions(self.alloc(self.overloads(alike.collect(), access)));
        }
        self.check_access(def);
        let dispatch = !matches!(access, Access::Super(_));
        let receiver = match access {
            _ if !def.needs_self() => None,
            Access::Value(value) | Access::Super(value) => Some(value),
            Access::Bare | Access::Static => Some(self.implicit_receiver(def)),
        };
        // What stands before a static member is evaluated all the same.
        let unused = match access {
            Access::Value(value) if !def.needs_self() && value.may_have_effects() => Some(value),
            _ => None,
        };
        match def.kind {
            DefKind::Type(_) if def.is_template() => {
                Meaning::Templates(self.slice(&alike.collect::<Vec<_>>()))
            }
            DefKind::Type(_) | DefKind::Enum(_) | DefKind::Alias(_) => Meaning::Type(self.type_of(def)),
            DefKind::EnumConstant(..) => {
                let (value, ty) = (self.enum_value(def), self.type_of(def.owner()));
                Meaning::Value(self.integer(value, ty))
            }
            DefKind::Variable(..) => {
                let ty = self.variable_type(def);
                let place =
                    self.make(receiver.map_or(ExprKind::Global(def), |it| ExprKind::Field(it, def)), ty);
                Meaning::Value(match unused {
                    None => place,
                    Some(unused) if def.is_let() => self.after(unused, place),
                    // Through its address, so that it can still be assigned.
                    Some(unused) => {
                        let address = self.address_type(ty);
                        let address = self.after(unused, self.make(ExprKind::AddressOf(place), address));
                        self.make(ExprKind::Dereference(address), ty)
                    }
                })
            }
            DefKind::Property(_) => Meaning::Property(self.alloc(PropertyUse {
                property: def,
                receiver: receiver.or(unused),
                arguments: &[],
                dispatch,
            })),
            DefKind::Module(_)
            | DefKind::Namespace(_)
            | DefKind::Function(_)
            | DefKind::Accessor(..)
            | DefKind::Synthesized(_) => Meaning::Namespace(def),
        }
    }

    /// Of a name's static and instance overloads, a value keeps the second and a type the first.
    pub(in crate::analysis) fn overloads(
        &self,
        mut candidates: Vec<Def<'a>>,
        access: Access<'a>,
    ) -> Call<'a> {
        let (receiver, wants_self) = match access {
            Access::Value(value) | Access::Super(value) => (Some(value), Some(true)),
            Access::Static => (None, Some(false)),
            Access::Bare => (None, self.context.receiver.is_none().then_some(false)),
        };
        if let Some(wanted) =
            wants_self.filter(|&wanted| candidates.iter().any(|it| it.needs_self() == wanted))
        {
            candidates.retain(|candidate| candidate.needs_self() == wanted);
        }
        let call = self.call_of(candidates[0].name, &candidates, &[]);
        Call { receiver, dispatch: !matches!(access, Access::Super(_)), checks_access: true, ..call }
    }

    /// The `self` on which an instance member is used by its name alone.
    pub(in crate::analysis) fn implicit_receiver(&mut self, member: Def<'a>) -> Expr<'a> {
        let owner = self.type_of(member.owner());
        match self.own_receiver() {
            Some(receiver) if self.derives(receiver.ty, owner) => receiver,
            _ => self.error_about(
                member,
                format!("{} `{member}` belongs to each `{owner}`, and none is given here", member.noun()),
            ),
        }
    }

    /// Reads a property, or assigns it the value.
    pub(in crate::analysis) fn call_accessor(
        &mut self,
        used: &PropertyUse<'a>,
        assigned: Option<Expr<'a>>,
    ) -> Expr<'a> {
        let property = used.property;
        let signature = self.signature(property);
        // An override may declare one accessor and inherit the other.
        let mut declarations = vec![property];
        let owner = used.receiver.and_then(|receiver| receiver.ty.composite()).unwrap_or(property.owner());
        for &ancestor in
            self.ancestors(owner).iter().filter(|it| **it != property.owner() && !it.is_protocol())
        {
            declarations
                .extend(self.members(ancestor).named(property.name).iter().filter(|it| it.is_property()));
        }
        let accessor = declarations.into_iter().find_map(|declared| {
            let other = self.signature(declared);
            self.accessors(declared)[usize::from(assigned.is_some())]
                .filter(|_| other.takes_the_same_as(signature) && other.result == signature.result)
        });
        let Some(function) = accessor else {
            let lacking = if assigned.is_some() { "setter" } else { "getter" };
            return self.error_about(property, format!("{} `{property}` has no {lacking}", property.noun()));
        };
        if !used.dispatch && function.is_abstract() {
            return self
                .error_about(function, format!("`{function}` is abstract, so `super` has nothing to call"));
        }
        self.check_callable(function);
        self.note_use(function);
        let arguments = self.slice(&[used.arguments, assigned.as_slice()].concat());
        let receiver = used.receiver.filter(|_| function.needs_self());
        let call = ExprKind::Call { function, receiver, arguments, dispatch: used.dispatch };
        let call = self.make(call, if assigned.is_some() { Ty::VOID } else { signature.result });
        used.receiver.filter(|_| receiver.is_none()).map_or(call, |unused| self.after(unused, call))
    }
}
