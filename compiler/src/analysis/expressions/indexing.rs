//! `a[b]`: array types, template instances, elements and indexers.

use super::selection::Access;
use super::{Defaults, Meaning, PropertyUse};
use crate::analysis::calls::Call;
use crate::analysis::declarations::TemplateArgument;
use crate::analysis::{Analyzer, Binary, Constant, Expr, ExprKind, Symbol, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn index(&mut self, base: Meaning<'a>, index: ast::Index<'a>) -> Meaning<'a> {
        let written = |this: &mut Self| -> Vec<TemplateArgument<'a>> {
            index.arguments().map(|argument| this.template_argument(argument)).collect()
        };
        Meaning::Type(match base {
            Meaning::Type(ty) if ty.has_error() => ty,
            Meaning::Type(ty) | Meaning::Pack(ty) if index.arguments().is_empty() => match self.stored(ty) {
                ty if ty.has_error() => ty,
                ty => self.array_type(ty),
            },
            Meaning::Type(ty) => match (ty.composite().filter(|def| def.instance.is_some()), index.base()) {
                // Within a template, its bare name is the current instance until brackets follow.
                (Some(instance), ast::Expr::Name(name)) if name.name() == instance.name => {
                    let (templates, written) = (self.members(instance.owner()), written(self));
                    self.apply_templates(templates.named(instance.name), &written)
                }
                _ if written(self)
                    .iter()
                    .any(|it| !matches!(it.ty.kind(), TyKind::Value(_) | TyKind::Error)) =>
                {
                    self.error(format!("`{ty}` is not a template")).ty
                }
                _ => {
                    let error = self.diagnostic("allocating an array by `T[n]` is not supported");
                    self.report(error.help(format!("write `{ty}[](n)`"))).ty
                }
            },
            Meaning::Templates(templates) => {
                let written = written(self);
                self.apply_templates(templates, &written)
            }
            Meaning::BuiltinTemplate(builtin) => {
                let types: Vec<_> = written(self).iter().map(|argument| argument.ty).collect();
                self.apply_builtin(builtin, &types)
            }
            Meaning::Functions(overloads) => {
                let written = written(self);
                return Meaning::Functions(
                    self.alloc(Call { type_arguments: self.slice(&written), ..*overloads }),
                );
            }
            Meaning::Super => {
                let receiver = self.super_receiver().unwrap_or_else(|| self.poison());
                let arguments: Vec<_> =
                    index.arguments().map(|argument| self.expression(argument, None)).collect();
                return self.indexer(Access::Super(receiver), receiver.ty, &arguments);
            }
            _ => {
                let value = self.at(index.base(), |this| this.as_value(base));
                if value.ty.has_error() {
                    return Meaning::Value(value);
                }
                let arguments: Vec<_> =
                    index.arguments().map(|argument| self.expression(argument, None)).collect();
                return self.element(value, &arguments);
            }
        })
    }

    fn element(&mut self, base: Expr<'a>, arguments: &[Expr<'a>]) -> Meaning<'a> {
        let base = self.settle(base, Defaults::Variable);
        let base = self.unwrap_optional(base);
        Meaning::Value(match (base.ty.kind(), arguments) {
            _ if base.ty.has_error() => base,
            (TyKind::Composite(_), &[index]) if base.ty.array_element().is_some() => {
                let index = self.as_index(index);
                self.array_element(base, index, true)
            }
            (TyKind::Composite(_), _) => return self.indexer(Access::Value(base), base.ty, arguments),
            (TyKind::NativeArray(element, _) | TyKind::FlexibleArray(element), &[index]) => {
                let index = self.as_index(index);
                self.make(ExprKind::Element { array: base, index, checked: false }, element)
            }
            (TyKind::Address(target), &[index]) => {
                let index = self.as_index(index);
                let address = self.make(ExprKind::Binary(Binary::Add, base, index), base.ty);
                self.make(ExprKind::Dereference(address), target)
            }
            (TyKind::Tuple(elements), &[index]) => {
                let index = self.as_index(index);
                match self.constant(index) {
                    Some(Constant::Integer(at)) if (0..elements.len() as i128).contains(&at) => {
                        self.make(ExprKind::TupleElement(base, at as usize), elements[at as usize])
                    }
                    _ if index.ty.has_error() => index,
                    _ => self.error(format!(
                        "the index of a `{}` must be a constant below {}",
                        base.ty,
                        elements.len()
                    )),
                }
            }
            _ => self.error(format!("{} cannot be indexed like this", base.ty.with_article())),
        })
    }

    /// An index or an offset of any integer type, as an `int`.
    pub(super) fn as_index(&mut self, index: Expr<'a>) -> Expr<'a> {
        if index.ty.integer().is_some() {
            self.cast_number(index, Ty::INT64)
        } else {
            self.convert(index, Ty::INT64)
        }
    }

    pub(in crate::analysis) fn array_element(
        &mut self,
        array: Expr<'a>,
        index: Expr<'a>,
        checked: bool,
    ) -> Expr<'a> {
        let ty = array.ty.array_element().unwrap_or(Ty::ERROR);
        let array = self.elements_of(array);
        self.make(ExprKind::Element { array, index, checked }, ty)
    }

    fn indexer(&mut self, access: Access<'a>, ty: Ty<'a>, values: &[Expr<'a>]) -> Meaning<'a> {
        let symbols = ty.composite().map(|def| self.member_symbols(def, "[]")).unwrap_or_default();
        let indexers: Vec<_> = symbols
            .iter()
            .filter_map(|it| if let Symbol::Def(def) = it { Some(*def) } else { None })
            .collect();
        if indexers.is_empty() {
            return Meaning::Value(if ty.has_error() {
                self.poison()
            } else {
                self.error(format!("`{ty}` has no indexer"))
            });
        }
        let call = Call { arguments: self.positional(values), ..self.overloads(indexers, access) };
        let Some(choice) = self.choose_or_report(&call, None) else { return Meaning::Value(self.poison()) };
        let arguments = self.parameter_values(&call, &choice);
        let (property, arguments) = (choice.function, self.slice(&arguments));
        Meaning::Property(self.alloc(PropertyUse {
            property,
            receiver: call.receiver,
            arguments,
            dispatch: call.dispatch,
        }))
    }
}
