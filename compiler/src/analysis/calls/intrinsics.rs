//! The `@Intrinsic` functions of the standard library, which the compiler supplies.

use super::{Call, Choice};
use crate::analysis::expressions::Meaning;
use crate::analysis::{Analyzer, Binary, Expr, ExprKind, Intrinsic, Ty, TyKind, Unary};

impl<'a> Analyzer<'a> {
    pub(super) fn intrinsic(&mut self, call: &Call<'a>, choice: &Choice<'a>) -> Expr<'a> {
        let (function, result) = (choice.function, choice.result);
        // These look at an argument as it was written, and neither convert nor evaluate it.
        match (function.name, call.arguments) {
            ("typecast", [only]) => return self.typecast(only.value, result),
            ("stringify", [only]) => return self.string(only.text),
            ("locationOf", [only]) => {
                let site =
                    if let Meaning::Value(written) = only.meaning { written.site } else { only.value.site };
                return self.string(format!("{}:{}:", site.module.source.path, site.node.span().line));
            }
            _ => {}
        }
        let values = self.parameter_values(call, choice);
        let subject = function.arguments().first().copied().unwrap_or(Ty::ERROR);
        let kind = match (function.name, &values[..]) {
            _ if !function.module.is_standard => {
                return self.error_about(function, format!("the compiler does not supply `{function}`"));
            }
            ("addressOf", &[place]) if place.is_place() => ExprKind::AddressOf(place),
            ("addressOf", _) => return self.error("only a variable, a field or an element has an address"),
            ("deref", &[address]) => ExprKind::Dereference(address),
            ("objectAddress" | "objectReference" | "reinterpretPtr" | "ptrToInt" | "bitCast", &[value]) => {
                ExprKind::Reinterpret(value)
            }
            ("nullObject", []) => ExprKind::Default,
            ("sizeOf", []) => ExprKind::Intrinsic(Intrinsic::SizeOf(subject), &[]),
            ("__flexAlloc", &[count]) => {
                let count = self.cast_number(count, Ty::INT64);
                ExprKind::Intrinsic(Intrinsic::AllocateFlexible, self.slice(&[count]))
            }
            ("ptrDiff", &[first, last]) => return self.distance(first, last, subject),
            ("arrayCopy" | "arrayMove", &[to, from, count]) => {
                let [to, from] = [to, from].map(|address| self.make(ExprKind::Dereference(address), subject));
                let count = self.cast_number(count, Ty::INT64);
                ExprKind::Intrinsic(Intrinsic::Copy, self.slice(&[to, from, count]))
            }
            ("copyElements", &[to, to_index, from, from_index, count]) => {
                let (to, from) =
                    (self.array_element(to, to_index, false), self.array_element(from, from_index, false));
                ExprKind::Intrinsic(Intrinsic::Copy, self.slice(&[to, from, count]))
            }
            ("compareAndSwap", [place, ..]) if place.is_place() => {
                ExprKind::Intrinsic(Intrinsic::CompareAndSwap, self.slice(&values))
            }
            ("visitReferences", &[value, action]) => return self.visit_references(value, action),
            ("sqrt", &[value]) => ExprKind::Unary(Unary::Sqrt, value),
            ("leadingZeroes", &[value]) => ExprKind::Unary(Unary::LeadingZeros, value),
            ("trailingZeroes", &[value]) => ExprKind::Unary(Unary::TrailingZeros, value),
            ("descriptorOf", []) => return self.descriptor(subject),
            ("thisModule" | "thisPackage", []) => {
                let module = self.calling_module();
                let name =
                    self.string(if function.name == "thisModule" { &module.name } else { module.package() });
                return self.call_library((&function.module.name, "named"), &[], &[name]);
            }
            _ => return self.error_about(function, format!("`{function}` cannot be used like this")),
        };
        self.make(kind, result)
    }

    /// How many elements lie from `first` to `last`.
    fn distance(&mut self, first: Expr<'a>, last: Expr<'a>, element: Ty<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let first = self.temporary(self.reinterpret(first, Ty::INT64), &mut steps);
        let bytes = self.arithmetic(Binary::Subtract, self.reinterpret(last, Ty::INT64), first);
        let size = self.make(ExprKind::Intrinsic(Intrinsic::SizeOf(element), &[]), Ty::INT64);
        let count = self.arithmetic(Binary::Divide, bytes, size);
        self.sequence(steps, count)
    }

    /// Calls `action.tracePointer` with the address of each reference that `value` holds at present.
    fn visit_references(&mut self, value: Expr<'a>, action: Expr<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let place = if value.is_place() {
            self.stable_place(value, &mut steps)
        } else {
            self.held_in_variable(value, &mut steps)
        };
        let action = self.temporary(action, &mut steps);
        self.visit_place(place, action, &mut steps);
        self.statements(&steps)
    }

    fn held_in_variable(&mut self, value: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        let local = self.local("", value.ty, true);
        steps.push(self.make(ExprKind::Let(local, value), Ty::VOID));
        self.read(local)
    }

    fn visit_place(&mut self, place: Expr<'a>, action: Expr<'a>, steps: &mut Vec<Expr<'a>>) {
        let parts = match place.ty.kind() {
            TyKind::Null => Vec::new(),
            _ if place.ty.is_pointer() => {
                let object = self.object_type();
                let address = self.address_type(object);
                return steps.push(self.call_method(
                    action,
                    "tracePointer",
                    &[self.make(ExprKind::AddressOf(place), address)],
                ));
            }
            TyKind::Union(members) => {
                for &member in members {
                    let mut inner = Vec::new();
                    self.visit_place(self.held_member(place, member), action, &mut inner);
                    steps.push(self.choose(
                        self.make(ExprKind::Holds(place, member), Ty::BOOL),
                        self.statements(&inner),
                        self.nothing(),
                    ));
                }
                Vec::new()
            }
            TyKind::Tuple(_) => self.tuple_parts(place),
            TyKind::Composite(def) => {
                let fields = self
                    .fields(def)
                    .into_iter()
                    .map(|field| (field, self.variable_type(field)))
                    .collect::<Vec<_>>();
                fields.into_iter().map(|(field, ty)| self.make(ExprKind::Field(place, field), ty)).collect()
            }
            TyKind::NativeArray(element, count) if !element.is_number() => {
                let at = |index| ExprKind::Element {
                    array: place,
                    index: self.integer(index, Ty::INT64),
                    checked: false,
                };
                (0..count.count()).map(|index| self.make(at(index), element)).collect()
            }
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| self.visit_place(part, action, steps));
    }
}
