//! The methods of primitive types and enums.

use super::{Argument, Call};
use crate::analysis::declarations::TemplateArgument;
use crate::analysis::{Analyzer, Binary, Comparison, Expr, ExprKind, Synthesized, Ty, TyKind};

impl<'a> Analyzer<'a> {
    /// The parameters and the result of a built-in instance method, if `ty` has one of that name.
    pub(in crate::analysis) fn builtin_method_signature(
        &mut self,
        ty: Ty<'a>,
        name: &str,
    ) -> Option<(Vec<Ty<'a>>, Ty<'a>)> {
        match name {
            _ if !ty.is_number() && ty != Ty::BOOL => None,
            "toString" => Some((Vec::new(), self.string_type())),
            "computeHash" => Some((Vec::new(), Ty::UINT64)),
            "contains" if self.is_flags(ty) => Some((vec![ty], Ty::BOOL)),
            _ => None,
        }
    }

    /// A closure that calls a built-in method. That of `parse` takes no radix.
    pub(in crate::analysis) fn builtin_method_value(
        &mut self,
        ty: Ty<'a>,
        receiver: Option<Expr<'a>>,
        name: &'a str,
    ) -> Expr<'a> {
        let (types, result) =
            self.builtin_method_signature(ty, name).unwrap_or_else(|| (vec![self.string_type()], ty));
        let mut steps = Vec::new();
        let receiver = receiver.map(|receiver| self.temporary(receiver, &mut steps));
        let closure = self.forwarding_closure(result, &types, |this, arguments| {
            this.call_builtin_method(ty, receiver, name, arguments)
        });
        self.sequence(steps, closure)
    }

    pub(super) fn call_builtin_method(
        &mut self,
        ty: Ty<'a>,
        receiver: Option<Expr<'a>>,
        name: &'a str,
        arguments: &'a [Argument<'a>],
    ) -> Expr<'a> {
        let Some(receiver) = receiver else {
            let candidates = self.library_functions("tart.core.Strings", name);
            let type_arguments = self.slice(&[TemplateArgument { ty, is_pack: false }]);
            return self.resolve_call(
                Call { type_arguments, arguments, ..self.call_of(name, &candidates, &[]) },
                Some(ty),
            );
        };
        match (name, arguments, ty.kind()) {
            ("toString", [], TyKind::Enum(def, _)) => {
                let function = self.synthesized(def, Synthesized::EnumToString);
                let result = self.string_type();
                self.make(
                    ExprKind::Call {
                        function,
                        receiver: None,
                        arguments: self.slice(&[receiver]),
                        dispatch: false,
                    },
                    result,
                )
            }
            ("toString", [], kind) => {
                let widest = match kind {
                    TyKind::Integer(integer) if integer.signed => Ty::INT64,
                    TyKind::Integer(_) => Ty::UINT64,
                    TyKind::Float => Ty::DOUBLE,
                    _ => ty,
                };
                let value = self.cast_number(receiver, widest);
                self.call_builtin(name, &[value])
            }
            ("computeHash", [], _) => {
                let bits = if ty.is_float() {
                    // Adding zero makes -0.0 hash like 0.0, which it equals.
                    let value = self.cast_number(receiver, Ty::DOUBLE);
                    self.reinterpret(
                        self.make(
                            ExprKind::Binary(Binary::Add, value, self.default_value(Ty::DOUBLE)),
                            Ty::DOUBLE,
                        ),
                        Ty::UINT64,
                    )
                } else {
                    self.cast_number(receiver, Ty::UINT64)
                };
                self.call_builtin(name, &[bits])
            }
            ("contains", [flag], _) => {
                let flag = self.convert(flag.value, ty);
                let shared = self.arithmetic(Binary::And, receiver, flag);
                self.comparison(Comparison::NotEqual, shared, self.integer(0, ty))
            }
            _ => self.error(format!(
                "`{name}` takes {} here",
                if name == "contains" { "one argument" } else { "no arguments" }
            )),
        }
    }
}
