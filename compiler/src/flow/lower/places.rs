//! Values and the places that hold them.

use super::function::FunctionLowering;
use super::layout::{WORD, scalar_type};
use crate::analysis::{Expr, ExprKind, Local, Ty, TyKind};
use crate::flow::abi::{COUNT_SIZE, HEADER_SIZE};
use crate::flow::{Base, Binary, Comparison, Place, Slot, Type, Value, Values};

/// The value of an expression. Nothing that happens later changes it.
#[derive(Clone)]
pub(super) enum Val {
    Scalars(Values),
    /// A temporary on the stack, which lasts to the end of the current scope.
    Memory(Place),
    /// A large default value, which needs no temporary.
    Zero,
}

impl Val {
    pub fn none() -> Self {
        Self::Scalars(Values::new())
    }

    pub fn one(value: Value) -> Self {
        Self::Scalars(Values::from_slice(&[value]))
    }

    pub fn scalars(&self) -> &[Value] {
        if let Self::Scalars(values) = self { values } else { &[] }
    }
}

/// Where a variable is.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Slot(Slot),
    /// In the object that the slot refers to.
    Cell(Slot),
    /// At the reference and the offset that the slot holds.
    Interior(Slot),
}

impl<'a> FunctionLowering<'_, '_, 'a> {
    pub fn home_place(&mut self, home: Home) -> Place {
        match home {
            Home::Slot(slot) => slot.into(),
            Home::Cell(slot) => {
                Place::from(Base::Object(self.builder.load(Type::Ref, slot))).plus(HEADER_SIZE)
            }
            Home::Interior(slot) => {
                let object = self.builder.load(Type::Ref, slot);
                Base::Interior(object, self.builder.load(Type::I64, Place::from(slot).plus(WORD))).into()
            }
        }
    }

    pub fn local_place(&mut self, local: Local<'a>) -> Place {
        match self.homes.get(&local) {
            Some(&home) => self.home_place(home),
            None => {
                self.unit
                    .analyzer
                    .diagnostics
                    .push(local.site.error(format!("`{}` is used where it has no value", local.name)));
                self.temporary(local.ty)
            }
        }
    }

    /// Where `expr` is. A value that is nowhere is put in a temporary.
    pub fn place(&mut self, expr: Expr<'a>) -> Place {
        match expr.kind {
            ExprKind::Local(local) => self.local_place(local),
            ExprKind::Global(global) => {
                if let Some(initializer) = self.unit.initializer_of(global) {
                    self.builder.call(initializer, &[], &[]);
                }
                self.unit.global(global).into()
            }
            ExprKind::Field(base, field) if base.ty.is_pointer() => {
                let object = self.at(expr.site, |this| this.non_null(base));
                Place::from(Base::Object(object)).plus(self.unit.field_offset(field))
            }
            ExprKind::Field(base, field) => self.place(base).plus(self.unit.field_offset(field)),
            ExprKind::TupleElement(base, index) => {
                self.place(base).plus(self.unit.layout(base.ty).offsets[index])
            }
            ExprKind::Unwrap(base) if base.is_place() => {
                self.place(base).plus(self.member(base.ty, expr.ty).1)
            }
            ExprKind::Present { optional, failure } => self.present(optional, failure),
            ExprKind::Element { array, index, checked } => {
                self.at(expr.site, |this| this.element(array, index, checked, expr.ty))
            }
            ExprKind::Dereference(address) => Base::Raw(self.scalar(address)).into(),
            _ => match self.value(expr) {
                Val::Memory(place) => place,
                value => self.spill(expr.ty, &value),
            },
        }
    }

    /// A reference that is about to be followed.
    pub fn non_null(&mut self, reference: Expr<'a>) -> Value {
        let value = self.scalar(reference);
        let is_known = match reference.kind {
            ExprKind::Local(local) => {
                local.name == "self" && !local.assignable && self.body.receiver == Some(local)
            }
            kind => matches!(kind, ExprKind::Construct(..) | ExprKind::Constant(_) | ExprKind::Closure(_)),
        };
        if !is_known {
            self.builder.check_null(value);
        }
        value
    }

    fn element(&mut self, array: Expr<'a>, index: Expr<'a>, checked: bool, ty: Ty<'a>) -> Place {
        let mut first = self.place(array);
        let index = self.scalar(index);
        let is_flexible = matches!(array.ty.kind(), TyKind::FlexibleArray(_));
        if checked {
            let length = self.builder.load_immutable(Type::I64, first);
            let within = self.builder.compare(Comparison::UnsignedLess, index, length);
            let (next, failure) = (self.builder.block(), self.builder.cold_block());
            self.builder.branch(within, next, failure);
            self.builder.switch_to(failure);
            self.call_builtin("throwIndexError", &[index, length]);
            self.builder.unreachable();
            self.builder.switch_to(next);
        }
        if is_flexible {
            first = first.plus(COUNT_SIZE);
        }
        let bytes = self.scaled(index, ty);
        let base = match first.base {
            Base::Slot(_) | Base::Symbol(_) | Base::Raw(_) => {
                let start = self.builder.address(first.base);
                Base::Raw(self.builder.binary(Binary::Add, start, bytes))
            }
            Base::Object(object) if is_flexible => Base::Element(object, bytes),
            Base::Object(object) => Base::Interior(object, bytes),
            Base::Element(object, outer) => {
                Base::Element(object, self.builder.binary(Binary::Add, outer, bytes))
            }
            Base::Interior(object, outer) => {
                Base::Interior(object, self.builder.binary(Binary::Add, outer, bytes))
            }
        };
        Place { base, ..first }
    }

    /// The bytes in `count` values of `ty`.
    pub fn scaled(&mut self, count: Value, ty: Ty<'a>) -> Value {
        let (op, operand) = match self.unit.layout(ty).size {
            // An address of `void` steps by bytes.
            _ if ty == Ty::VOID => return count,
            1 => return count,
            size if size.is_power_of_two() => (Binary::ShiftLeft, size.ilog2()),
            size => (Binary::Multiply, size),
        };
        let operand = self.builder.int(operand.into());
        self.builder.binary(op, count, operand)
    }

    /// A zeroed slot, which lasts to the end of the current scope.
    pub fn temporary(&mut self, ty: Ty<'a>) -> Place {
        let zero = self.zero(ty);
        self.spill(ty, &zero)
    }

    pub fn spill(&mut self, ty: Ty<'a>, value: &Val) -> Place {
        let layout = self.unit.layout(ty);
        let place = self.builder.declare(layout.size, layout.align, &layout.references, None).into();
        self.store(place, ty, value);
        place
    }

    pub fn zero(&mut self, ty: Ty<'a>) -> Val {
        match &self.unit.layout(ty).scalars {
            Some(scalars) => {
                Val::Scalars(scalars.iter().map(|&(_, ty)| self.builder.constant(ty, 0)).collect())
            }
            None => Val::Zero,
        }
    }

    pub fn load(&mut self, from: Place, ty: Ty<'a>) -> Val {
        if let Some(scalar) = scalar_type(ty) {
            return Val::one(self.builder.load(scalar, from));
        }
        match &self.unit.layout(ty).scalars {
            Some(scalars) => {
                Val::Scalars(scalars.iter().map(|&(at, ty)| self.builder.load(ty, from.plus(at))).collect())
            }
            None => Val::Memory(self.spill(ty, &Val::Memory(from))),
        }
    }

    pub fn store(&mut self, to: Place, ty: Ty<'a>, value: &Val) {
        match value {
            Val::Scalars(values) if values.len() == 1 && scalar_type(ty).is_some() => {
                self.builder.store(to, values[0])
            }
            Val::Scalars(values) => {
                for (&(at, _), &value) in self.unit.layout(ty).scalars.iter().flatten().zip(values) {
                    self.builder.store(to.plus(at), value);
                }
            }
            Val::Memory(from) => self.builder.copy(to, *from, None, self.unit.layout(ty).element()),
            Val::Zero => self.builder.zero(to, self.unit.layout(ty).size),
        }
    }

    /// The part of a struct or tuple that lies at `offset`, where the whole is no place.
    pub fn part_of(&mut self, whole: Expr<'a>, offset: u32, ty: Ty<'a>) -> Val {
        let (layout, size) = (self.unit.layout(whole.ty), self.unit.layout(ty).size);
        match self.value(whole) {
            Val::Scalars(values) => {
                let within = layout
                    .scalars
                    .iter()
                    .flatten()
                    .zip(values)
                    .filter(|((at, _), _)| (offset..offset + size).contains(at));
                Val::Scalars(within.map(|(_, value)| value).collect())
            }
            Val::Memory(place) => self.load(place.plus(offset), ty),
            Val::Zero => self.zero(ty),
        }
    }
}
