//! The code that tells `tart.reflect` the members of a reflected type or module. It runs on first use.

use super::Known;
use crate::analysis::{Analyzer, Def, DefKind, Expr, ExprKind, Modifiers, Parameter, Signature, Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// Whether `@Reflect` applies to `def`, directly or from a base or something around it.
    fn carries_reflect(&mut self, def: Def<'a>) -> bool {
        // It does not reach into a nested template, whose methods must compile only if they are used.
        let instance = def.outward().position(|outer| outer.instance.is_some());
        def.outward().take(instance.map_or(usize::MAX, |depth| depth + 1)).any(|outer| {
            let sources = if outer.is_type() && !outer.is_template() {
                self.ancestors(outer)
            } else {
                self.slice(&[outer])
            };
            sources.iter().any(|&source| self.has_attribute(source, Known::Reflect))
        })
    }

    fn is_reflected(&mut self, def: Def<'a>) -> bool {
        !def.is_template()
            && !def.is_macro()
            && (self.carries_reflect(def) || !self.retained_attributes(def).is_empty())
    }

    /// The members of a module or type that reflection lists.
    fn reflected_members(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        let all = owner.is_type() && self.is_reflected(owner);
        let mut members = self.declared_in(owner);
        members.retain(|&member| {
            !member.is_template() && !member.is_macro() && (all || self.is_reflected(member))
        });
        members
    }

    /// Whether a module or type has anything to describe.
    pub fn has_description(&mut self, owner: Def<'a>) -> bool {
        (owner.is_type() && self.is_reflected(owner)) || !self.reflected_members(owner).is_empty()
    }

    /// Calls the methods of `table`, a `tart.reflect.Members`, once for each thing to be listed.
    pub(super) fn describe(&mut self, owner: Def<'a>, table: Expr<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        if owner.is_type() {
            let attributes = self.attribute_objects(owner);
            steps.push(self.call_method(table, "setAttributes", &[attributes]));
        }
        let mut members = self.reflected_members(owner);
        members.retain(|member| !owner.is_protocol() || !member.needs_self());
        let implicit =
            self.constructors(owner).into_iter().filter(|it| matches!(it.kind, DefKind::Synthesized(_)));
        members.extend(implicit.filter(|_| owner.is_class()));
        for member in members {
            steps.extend(self.at_site(member.site(), |this| this.describe_member(member, table)));
        }
        steps.extend(self.describe_defaulted_constructor(owner, table));
        self.statements(&steps)
    }

    /// A constructor that needs no arguments stands in for one that takes none.
    fn describe_defaulted_constructor(&mut self, owner: Def<'a>, table: Expr<'a>) -> Option<Expr<'a>> {
        if !owner.is_class() || owner.has(Modifiers::ABSTRACT) || !self.is_reflected(owner) {
            return None;
        }
        let mut constructors = self.constructors(owner);
        constructors.retain(|it| !it.is_template());
        let call = self.call_of("construct", &constructors, &[]);
        let choice = self.choose_overload(&call, None).ok()?;
        if self.signature(choice.function).parameters.is_empty() {
            return None;
        }
        let invoker = self.invoker(choice.function, |this, _, _| this.finish_call(&call, &choice));
        Some(self.call_method(table, "setNoArgConstructor", &[invoker]))
    }

    fn describe_member(&mut self, member: Def<'a>, table: Expr<'a>) -> Option<Expr<'a>> {
        let (adder, details) = match member.kind {
            DefKind::Type(_) | DefKind::Enum(_) => {
                let ty = self.type_of(member);
                let descriptor = self.descriptor(ty);
                return Some(self.call_method(table, "addType", &[descriptor]));
            }
            DefKind::Function(_) | DefKind::Synthesized(_) => {
                let signature = self.signature(member);
                let types: Vec<_> = signature.parameters.iter().map(|it| self.parameter_type(it)).collect();
                let is_withdrawn = member.has(Modifiers::UNDEF) && member.is_constructor();
                if is_withdrawn
                    || self.has_attribute(member, Known::Intrinsic)
                    || !types.iter().chain([&signature.result]).all(|&ty| can_box(ty))
                {
                    return None;
                }
                let descriptors: Vec<_> = types.iter().map(|&ty| self.descriptor(ty)).collect();
                let result = self.descriptor(signature.result);
                let parameters = self.array_of(result.ty, &descriptors);
                let invoker = self
                    .invoker(member, |this, receiver, arguments| this.invoke(member, receiver, arguments));
                let is_implicit = self.boolean(matches!(member.kind, DefKind::Synthesized(_)));
                ("addMethod", vec![result, parameters, invoker, is_implicit])
            }
            DefKind::Variable(..) if member.owner().is_type() => ("addField", self.describe_field(member)?),
            DefKind::Property(_) if member.owner().is_type() && member.name != "[]" => {
                let ty = Some(self.signature(member).result).filter(|&ty| can_box(ty))?;
                let mut details = vec![self.descriptor(ty)];
                for accessor in self.accessors(member) {
                    details.push(match accessor {
                        Some(accessor) => self.invoker(member, |this, receiver, values| {
                            this.invoke(accessor, receiver, values)
                        }),
                        None => self.default_value(Ty::NULL),
                    });
                }
                ("addProperty", details)
            }
            _ => return None,
        };
        let visibility =
            if member.has(Modifiers::PRIVATE) { 2 } else { i32::from(member.has(Modifiers::PROTECTED)) };
        let mut values = vec![
            self.string(member.name),
            self.integer(visibility, Ty::INT32),
            self.boolean(member.needs_self()),
            self.attribute_objects(member),
        ];
        values.extend(details);
        Some(self.call_method(table, adder, &values))
    }

    fn describe_field(&mut self, field: Def<'a>) -> Option<Vec<Expr<'a>>> {
        let ty = Some(self.variable_type(field)).filter(|&ty| can_box(ty))?;
        let place = |this: &mut Self, receiver: Option<Expr<'a>>| {
            this.make(
                receiver.map_or(ExprKind::Global(field), |receiver| ExprKind::Field(receiver, field)),
                ty,
            )
        };
        let getter = self.invoker(field, |this, receiver, _| place(this, receiver));
        let setter = if field.is_let() {
            self.default_value(Ty::NULL)
        } else {
            self.invoker(field, |this, receiver, arguments| {
                let (place, value) = (place(this, receiver), this.unboxed_argument(arguments, 0, ty));
                this.store(place, value)
            })
        };
        Some(vec![self.descriptor(ty), getter, setter])
    }

    /// A closure `fn (obj:Object?, args:Object[]) -> Object` that boxes what `action` gives.
    fn invoker(
        &mut self,
        member: Def<'a>,
        action: impl FnOnce(&mut Self, Option<Expr<'a>>, Expr<'a>) -> Expr<'a>,
    ) -> Expr<'a> {
        let object = self.object_type();
        let types = [self.union_type([object, Ty::NULL]), self.array_type(object)];
        let node = self.context.site.node;
        let parameters = types.map(|ty| Parameter::plain(None, ty, node));
        let signature = Signature { parameters: self.slice(&parameters), result: object };
        self.make_closure(&signature, |this, locals| {
            let owner =
                (member.needs_self() && !member.is_constructor()).then(|| this.type_of(member.owner()));
            let receiver = owner.map(|owner| this.typecast(this.read(locals[0]), owner));
            let result = action(this, receiver, this.read(locals[1]));
            let boxed = match result.ty {
                ty if ty == Ty::VOID => this.sequence(vec![result], this.default_value(object)),
                ty if ty.is_pointer() => this.reinterpret(result, object),
                _ => this.convert(result, object),
            };
            this.return_value(boxed)
        })
    }

    fn invoke(&mut self, function: Def<'a>, receiver: Option<Expr<'a>>, boxed: Expr<'a>) -> Expr<'a> {
        let signature = self.signature(function);
        let mut arguments = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let ty = self.parameter_type(parameter);
            arguments.push(self.unboxed_argument(boxed, index, ty));
        }
        let arguments = self.slice(&arguments);
        let owner = function.owner();
        self.note_use(function);
        if !function.is_constructor() {
            self.make(ExprKind::Call { function, receiver, arguments, dispatch: true }, signature.result)
        } else if owner.has(Modifiers::ABSTRACT) {
            self.call_builtin("throwUndefined", &[])
        } else {
            let ty = self.type_of(owner);
            self.make(ExprKind::Construct(Some(function), arguments), ty)
        }
    }

    fn unboxed_argument(&mut self, boxed: Expr<'a>, index: usize, ty: Ty<'a>) -> Expr<'a> {
        let element = self.array_element(boxed, self.integer(index as u64, Ty::INT64), true);
        self.typecast(element, ty)
    }

    fn attribute_objects(&mut self, def: Def<'a>) -> Expr<'a> {
        let object = self.object_type();
        let mut objects = Vec::new();
        for attribute in self.retained_attributes(def) {
            let value = self.attribute_value(attribute);
            objects.push(self.convert(value, object));
        }
        self.array_of(object, &objects)
    }

    /// The address of the descriptor of `ty`, as the `Address[uint64]` that `tart.reflect` reads it through.
    pub(in crate::analysis) fn descriptor(&mut self, ty: Ty<'a>) -> Expr<'a> {
        let address = self.address_type(Ty::UINT64);
        self.make(ExprKind::Descriptor(ty.plain()), address)
    }
}

fn can_box(ty: Ty<'_>) -> bool {
    !ty.has_error()
        && !matches!(ty.kind(), TyKind::FlexibleArray(_) | TyKind::NativeArray(..) | TyKind::TypeLiteral(_))
}
