//! The values of expressions.

use super::function::FunctionLowering;
use super::layout::scalar_type;
use super::places::Val;
use crate::analysis::{self as typed, Constant, Expr, ExprKind, Intrinsic, Modifiers, Ty, TyKind};
use crate::flow::{Base, Binary, Comparison, Conversion, Flexible, Place, Type, Unary, Value};

/// The most expressions in a function and its closures.
const LARGEST_FUNCTION: u32 = 3_000_000;

impl<'a> FunctionLowering<'_, '_, 'a> {
    pub fn value(&mut self, expr: Expr<'a>) -> Val {
        self.family.size += 1;
        if self.family.size < LARGEST_FUNCTION {
            return self.at(expr.site, |this| this.value_here(expr));
        }
        if self.family.size == LARGEST_FUNCTION {
            let def = self.family.def;
            self.unit.analyzer.error_in(
                def,
                format!("`{def}` is too large, once its macros and `finally` blocks are copied"),
            );
        }
        self.zero(expr.ty)
    }

    pub fn scalar(&mut self, expr: Expr<'a>) -> Value {
        // Only code that control does not reach has no value.
        self.value(expr)
            .scalars()
            .first()
            .copied()
            .unwrap_or_else(|| self.builder.constant(scalar_type(expr.ty).unwrap_or(Type::I8), 0))
    }

    /// Runs `expr` for its effects, and ends its temporaries.
    pub fn discard(&mut self, expr: Expr<'a>) {
        if !matches!(expr.kind, ExprKind::Default | ExprKind::Constant(_) | ExprKind::Local(_)) {
            self.scoped(|this| this.value(expr));
        }
    }

    fn value_here(&mut self, expr: Expr<'a>) -> Val {
        let ty = expr.ty;
        Val::one(match expr.kind {
            ExprKind::Error | ExprKind::Open(_) | ExprKind::Default => return self.zero(ty),
            ExprKind::Constant(constant) => self.constant(constant, ty),
            ExprKind::Global(global) if let Some(constant) = self.unit.analyzer.global_constant(global) => {
                self.constant(constant, ty)
            }
            ExprKind::Field(base, field) if !expr.is_place() => {
                let offset = self.unit.field_offset(field);
                return self.part_of(base, offset, ty);
            }
            ExprKind::TupleElement(base, index) if !expr.is_place() => {
                let offset = self.unit.layout(base.ty).offsets[index];
                return self.part_of(base, offset, ty);
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Field(..)
            | ExprKind::TupleElement(..)
            | ExprKind::Present { .. }
            | ExprKind::Element { .. }
            | ExprKind::Dereference(_) => {
                let place = self.place(expr);
                return self.load(place, ty);
            }
            ExprKind::Length(array) => {
                let count = self.place(array);
                self.builder.load_immutable(Type::I64, count)
            }
            ExprKind::AddressOf(place) => {
                let place = self.place(place);
                self.builder.address(place)
            }
            ExprKind::FunctionAddress(function) if ty.is_c_function() => {
                self.builder.address(self.unit.c_address(function))
            }
            ExprKind::FunctionAddress(function) => self.builder.address(self.unit.function(function)),
            ExprKind::Descriptor(ty) => self.builder.address(self.unit.descriptor(ty)),
            ExprKind::Unary(op, operand) => self.unary(op, operand),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::Compare(op, left, right) => self.compare(op, left, right),
            ExprKind::Convert(operand) => {
                let integer = operand.ty.integer().or(ty.integer().filter(|_| operand.ty.is_float()));
                let is_signed = integer.map_or(operand.ty != Ty::BOOL, |integer| integer.signed);
                let value = self.scalar(operand);
                self.builder.convert(
                    if is_signed { Conversion::Signed } else { Conversion::Unsigned },
                    scalar_type(ty).unwrap_or(Type::I64),
                    value,
                )
            }
            ExprKind::Reinterpret(operand) => return self.reinterpret(operand, ty),
            ExprKind::InstanceOf(reference, of) => self.instance_of(reference, of),
            ExprKind::Wrap(member) => return self.wrap(member, ty),
            ExprKind::Holds(union, member) => self.holds(union, member),
            ExprKind::Unwrap(union) => return self.unwrap(union, ty),
            ExprKind::Aggregate(parts) => return self.aggregate(parts, ty),
            ExprKind::Construct(constructor, arguments) => return self.construct(constructor, arguments, ty),
            ExprKind::Closure(body) => self.closure(body, expr),
            ExprKind::Call { function, receiver, arguments, dispatch } => {
                return self.call(function, receiver, arguments, dispatch);
            }
            ExprKind::CallAddress(callee, arguments) => return self.call_address(callee, arguments, ty),
            ExprKind::Intrinsic(intrinsic, arguments) => return self.intrinsic(intrinsic, arguments, expr),
            ExprKind::Let(local, value) => {
                let outer = self.builder.scope();
                let value = self.value(value);
                if !matches!(value, Val::Memory(_)) {
                    self.builder.set_scope(outer);
                }
                self.declare(local, value, false);
                return Val::none();
            }
            ExprKind::Assign(target, value) => {
                let (place, value) = (self.place(target), self.value(value));
                self.store(place, target.ty, &value);
                return Val::none();
            }
            ExprKind::Block(steps) => return self.block(steps, ty),
            ExprKind::If(test, then, otherwise) => return self.if_else(test, then, otherwise, ty),
            ExprKind::Switch { value, cases, default } => return self.switch(value, cases, default, ty),
            ExprKind::Loop(body) => return self.endless(body),
            ExprKind::Labeled { label, body, expansion_of } => {
                return self.labeled(label, body, expansion_of, ty);
            }
            ExprKind::Exit(label, value) => return self.exit(label, value),
            ExprKind::Throw(throwable) => {
                let throwable = self.non_null(throwable);
                self.builder.throw(throwable);
                return Val::none();
            }
            ExprKind::Try { body, caught, handler, otherwise } => {
                return self.try_catch(body, caught, handler, otherwise);
            }
            ExprKind::Finally { body, cleanup } => return self.finally(body, cleanup),
        })
    }

    fn constant(&mut self, constant: Constant<'a>, ty: Ty<'a>) -> Value {
        let scalar = scalar_type(ty).unwrap_or(Type::I64);
        match constant {
            Constant::Integer(number) => self.builder.constant(scalar, number as u64),
            Constant::Float(bits) => self.builder.float(scalar, f64::from_bits(bits)),
            Constant::String(bytes) => self.builder.static_object(self.unit.string(bytes)),
        }
    }

    fn unary(&mut self, op: typed::Unary, operand: Expr<'a>) -> Value {
        let value = self.scalar(operand);
        let op = match op {
            typed::Unary::Not => {
                let one = self.builder.constant(Type::I8, 1);
                return self.builder.binary(Binary::Xor, value, one);
            }
            typed::Unary::Negate => Unary::Negate,
            typed::Unary::Complement => Unary::Not,
            typed::Unary::Sqrt => Unary::Sqrt,
            typed::Unary::LeadingZeros => Unary::LeadingZeros,
            typed::Unary::TrailingZeros => Unary::TrailingZeros,
        };
        self.builder.unary(op, value)
    }

    fn binary(&mut self, op: typed::Binary, left: Expr<'a>, right: Expr<'a>) -> Value {
        let (one, mut other) = (self.scalar(left), self.scalar(right));
        if let TyKind::Address(target) = left.ty.kind() {
            other = self.scaled(other, target);
        }
        let by_sign = |signed, unsigned| if is_unsigned(left.ty) { unsigned } else { signed };
        let op = match op {
            typed::Binary::Add => Binary::Add,
            typed::Binary::Subtract => Binary::Subtract,
            typed::Binary::Multiply => Binary::Multiply,
            typed::Binary::Divide => by_sign(Binary::Divide, Binary::UnsignedDivide),
            typed::Binary::Remainder => by_sign(Binary::Remainder, Binary::UnsignedRemainder),
            typed::Binary::And => Binary::And,
            typed::Binary::Or => Binary::Or,
            typed::Binary::Xor => Binary::Xor,
            typed::Binary::ShiftLeft => Binary::ShiftLeft,
            typed::Binary::ShiftRight => by_sign(Binary::ShiftRight, Binary::UnsignedShiftRight),
        };
        self.builder.binary(op, one, other)
    }

    fn compare(&mut self, op: typed::Comparison, left: Expr<'a>, right: Expr<'a>) -> Value {
        let (one, other) = (self.scalar(left), self.scalar(right));
        let (less, at_most) = match is_unsigned(left.ty) {
            true => (Comparison::UnsignedLess, Comparison::UnsignedLessOrEqual),
            false => (Comparison::Less, Comparison::LessOrEqual),
        };
        match op {
            typed::Comparison::Equal => self.builder.compare(Comparison::Equal, one, other),
            typed::Comparison::NotEqual => self.builder.compare(Comparison::NotEqual, one, other),
            typed::Comparison::Less => self.builder.compare(less, one, other),
            typed::Comparison::LessEqual => self.builder.compare(at_most, one, other),
            typed::Comparison::Greater => self.builder.compare(less, other, one),
            typed::Comparison::GreaterEqual => self.builder.compare(at_most, other, one),
        }
    }

    fn reinterpret(&mut self, operand: Expr<'a>, to: Ty<'a>) -> Val {
        if operand.ty == to {
            return self.value(operand);
        }
        let sizes = [operand.ty, to].map(|ty| self.unit.layout(ty).size);
        if sizes[0] != sizes[1] {
            let fault = format!(
                "`{}` takes {} bytes and `{to}` takes {}, so one cannot be read as the other",
                operand.ty, sizes[0], sizes[1]
            );
            self.unit.analyzer.diagnostics.push(operand.site.error(fault));
            return self.zero(to);
        }
        if let (Some(_), Some(scalar)) = (scalar_type(operand.ty), scalar_type(to)) {
            let value = self.scalar(operand);
            return Val::one(self.builder.convert(Conversion::Bits, scalar, value));
        }
        let place = self.place(operand);
        let place = Base::Raw(self.builder.address(place)).into();
        self.load(place, to)
    }

    fn aggregate(&mut self, parts: &[Expr<'a>], ty: Ty<'a>) -> Val {
        if let Some(element) = ty.array_element() {
            let count = self.builder.int(parts.len() as i64);
            let array = self.allocate(ty, Some(count));
            let (start, size) = (
                ty.composite().map_or(0, |class| self.unit.object_layout(class).size),
                self.unit.layout(element).size,
            );
            for (index, part) in parts.iter().enumerate() {
                self.scoped(|this| {
                    let value = this.value(part);
                    let bytes = this.builder.int(i64::from(size) * index as i64);
                    this.store(Place::from(Base::Element(array, bytes)).plus(start), element, &value);
                });
            }
            return Val::one(array);
        }
        let layout = self.unit.layout(ty);
        if layout.scalars.is_some() {
            return Val::Scalars(parts.iter().flat_map(|part| self.value(part).scalars().to_vec()).collect());
        }
        let whole = self.temporary(ty);
        for (index, part) in parts.iter().enumerate() {
            let offset = layout
                .offsets
                .get(index)
                .copied()
                .unwrap_or_else(|| self.unit.layout(part.ty).size * index as u32);
            self.scoped(|this| {
                let value = this.value(part);
                this.store(whole.plus(offset), part.ty, &value);
            });
        }
        Val::Memory(whole)
    }

    /// A zeroed object of the class `ty`, with `count` elements if it ends in a flexible array.
    pub fn allocate(&mut self, ty: Ty<'a>, count: Option<Value>) -> Value {
        let Some(layout) = ty.composite().map(|class| self.unit.object_layout(class)) else {
            return self.builder.null();
        };
        let flexible = layout.flexible.as_ref().map(|element| Flexible {
            count: count.unwrap_or_else(|| self.builder.int(0)),
            element_size: element.size,
        });
        let descriptor = self.unit.allocated_descriptor(ty);
        self.builder.allocate(descriptor, layout.size, flexible)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic<'a>, arguments: &[Expr<'a>], expr: Expr<'a>) -> Val {
        match (intrinsic, arguments) {
            (Intrinsic::SizeOf(ty), _) => Val::one(self.builder.int(self.unit.layout(ty).size.into())),
            (Intrinsic::AllocateFlexible, &[count])
                if expr.ty.composite().is_some_and(|def| def.is_class() && !def.has(Modifiers::ABSTRACT)) =>
            {
                let count = self.scalar(count);
                Val::one(self.allocate(expr.ty, Some(count)))
            }
            (Intrinsic::Copy, &[to, from, count]) => {
                let (target, source, count) = (self.place(to), self.place(from), self.scalar(count));
                self.builder.copy(target, source, Some(count), self.unit.layout(to.ty).element());
                Val::none()
            }
            (Intrinsic::CompareAndSwap, &[place, expected, new])
                if scalar_type(place.ty).is_some_and(|ty| !ty.is_float()) =>
            {
                let (place, expected, new) = (self.place(place), self.scalar(expected), self.scalar(new));
                Val::one(self.builder.compare_and_swap(place, expected, new))
            }
            (Intrinsic::AllocateFlexible | Intrinsic::Copy | Intrinsic::CompareAndSwap, _) => {
                self.unit
                    .analyzer
                    .diagnostics
                    .push(expr.site.error("this intrinsic does not apply to these types"));
                self.zero(expr.ty)
            }
        }
    }
}

fn is_unsigned(ty: Ty<'_>) -> bool {
    ty.is_address() || ty.integer().is_some_and(|integer| !integer.signed)
}
