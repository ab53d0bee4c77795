//! Calls, dispatch, construction and the tests of an object's class.

use super::descriptors::{self, interface_hash};
use super::function::FunctionLowering;
use super::layout::WORD;
use super::places::Val;
use crate::analysis::{Def, Dispatch, Expr, Known, Modifiers, Ty};
use crate::flow::{Base, Binary, Callee, Comparison, Convention, Conversion, Edge, Place, Type, Value};

impl<'a> FunctionLowering<'_, '_, 'a> {
    pub fn call(
        &mut self,
        function: Def<'a>,
        receiver: Option<Expr<'a>>,
        arguments: &[Expr<'a>],
        dispatch: bool,
    ) -> Val {
        let result = self.unit.analyzer.signature(function).result;
        let mut values = Vec::new();
        let target = match receiver {
            Some(receiver) if receiver.ty.is_pointer() => {
                values.push(self.non_null(receiver));
                if dispatch {
                    self.unit.analyzer.dispatch(function, receiver.ty)
                } else {
                    Dispatch::Direct(function)
                }
            }
            Some(receiver) => {
                let place = self.place(receiver);
                values.extend(self.builder.interior(place));
                Dispatch::Direct(function)
            }
            None => Dispatch::Direct(function),
        };
        if !matches!(target, Dispatch::Direct(_)) {
            self.unit.note_dispatch(function);
        }
        let entry = match target {
            Dispatch::Direct(function) => return self.call_direct(function, values, arguments, result),
            Dispatch::Virtual(slot) => {
                self.push_arguments(arguments, &mut values);
                self.descriptor_of(values[0]).plus(descriptors::METHODS + slot as u32 * WORD)
            }
            Dispatch::Interface(slot) => {
                self.push_arguments(arguments, &mut values);
                let interface = self.unit.analyzer.type_of(function.owner());
                let row = self.interface_row(values[0], interface);
                self.follow(row.plus(WORD)).plus(slot as u32 * WORD)
            }
        };
        let address = self.builder.load_immutable(Type::I64, entry);
        self.invoke(Callee::Indirect(address), values, result)
    }

    /// `values` holds the receiver, if there is one.
    fn call_direct(
        &mut self,
        function: Def<'a>,
        mut values: Vec<Value>,
        arguments: &[Expr<'a>],
        result: Ty<'a>,
    ) -> Val {
        let Some(name) = self.unit.analyzer.attribute_symbol(function, Known::Extern) else {
            self.push_arguments(arguments, &mut values);
            let symbol = self.unit.function(function);
            return self.invoke(Callee::Direct(symbol), values, result);
        };
        let passed = self.c_arguments(arguments);
        if let [object, offset] = values[..] {
            values = vec![self.builder.address(Base::Interior(object, offset))];
        }
        values.extend(passed);
        let symbol = self.unit.out.unit.symbol(name);
        self.invoke_c(Callee::Direct(symbol), &values, result)
    }

    pub fn call_address(&mut self, callee: Expr<'a>, arguments: &[Expr<'a>], result: Ty<'a>) -> Val {
        let (address, mut values) = (self.scalar(callee), Vec::new());
        let as_reference = self.builder.convert(Conversion::Bits, Type::Ref, address);
        self.builder.check_null(as_reference);
        if callee.ty.is_c_function() {
            values = self.c_arguments(arguments);
            return self.invoke_c(Callee::Indirect(address), &values, result);
        }
        self.push_arguments(arguments, &mut values);
        self.invoke(Callee::Indirect(address), values, result)
    }

    fn c_arguments(&mut self, arguments: &[Expr<'a>]) -> Vec<Value> {
        let widen = |argument: &Expr<'a>| {
            let value = self.scalar(argument);
            let is_signed = argument.ty.integer().is_some_and(|integer| integer.signed);
            match self.builder.type_of(value) {
                Type::I8 | Type::I16 => self.builder.convert(
                    if is_signed { Conversion::Signed } else { Conversion::Unsigned },
                    Type::I32,
                    value,
                ),
                _ => value,
            }
        };
        arguments.iter().map(widen).collect()
    }

    fn invoke_c(&mut self, callee: Callee, values: &[Value], result: Ty<'a>) -> Val {
        let types = self.types_of(result);
        Val::Scalars(self.builder.call_with(Convention::C, callee, values, &types))
    }

    fn push_arguments(&mut self, arguments: &[Expr<'a>], values: &mut Vec<Value>) {
        for &argument in arguments {
            let place = match self.value(argument) {
                Val::Scalars(scalars) => {
                    values.extend(scalars);
                    continue;
                }
                Val::Memory(place) => place,
                Val::Zero => self.temporary(argument.ty),
            };
            values.push(self.builder.address(place));
        }
    }

    fn invoke(&mut self, callee: Callee, mut values: Vec<Value>, result: Ty<'a>) -> Val {
        let place = self.unit.layout(result).scalars.is_none().then(|| self.temporary(result));
        if let Some(place) = place {
            values.insert(0, self.builder.address(place));
        }
        let types = self.types_of(result);
        let scalars = self.builder.call_with(Convention::Tart, callee, &values, &types);
        place.map_or(Val::Scalars(scalars), Val::Memory)
    }

    /// Calls a function of `tart.core.Builtins` that has no result.
    pub fn call_builtin(&mut self, name: &str, values: &[Value]) {
        if let Some(&function) = self.unit.analyzer.library_functions("tart.core.Builtins", name).first() {
            let symbol = self.unit.function(function);
            self.builder.call(symbol, values, &[]);
        }
    }

    pub fn construct(&mut self, constructor: Option<Def<'a>>, arguments: &[Expr<'a>], ty: Ty<'a>) -> Val {
        let Some(constructor) = constructor else {
            return if ty.is_struct() { self.zero(ty) } else { Val::one(self.allocate(ty, None)) };
        };
        let mut values = Vec::new();
        self.push_arguments(arguments, &mut values);
        let symbol = self.unit.function(constructor);
        if !ty.is_struct() {
            let object = self.allocate(ty, None);
            self.builder.call(symbol, &[&[object], &values[..]].concat(), &[]);
            return Val::one(object);
        }
        let place = self.temporary(ty);
        let receiver = self.builder.interior(place);
        self.builder.call(symbol, &[&receiver, &values[..]].concat(), &[]);
        if self.unit.layout(ty).scalars.is_some() { self.load(place, ty) } else { Val::Memory(place) }
    }

    /// What the address at `place`, which never changes, points to.
    fn follow(&mut self, place: Place) -> Place {
        Base::Raw(self.builder.load_immutable(Type::I64, place)).into()
    }

    fn descriptor_of(&mut self, object: Value) -> Place {
        self.follow(Base::Object(object).into())
    }

    /// The one row of the object's interface table that can be for `interface`.
    fn interface_row(&mut self, object: Value, interface: Ty<'a>) -> Place {
        let descriptor = self.descriptor_of(object);
        let hash = self.builder.int(interface_hash(interface) as i64);
        let shift = self.builder.load_immutable(Type::I64, descriptor.plus(descriptors::INTERFACE_SHIFT));
        let mask = self.builder.load_immutable(Type::I64, descriptor.plus(descriptors::INTERFACE_MASK));
        let table = self.builder.load_immutable(Type::I64, descriptor.plus(descriptors::INTERFACES));
        let shifted = self.builder.binary(Binary::UnsignedShiftRight, hash, shift);
        let offset = self.builder.binary(Binary::And, shifted, mask);
        Base::Raw(self.builder.binary(Binary::Add, table, offset)).into()
    }

    pub fn instance_of(&mut self, reference: Expr<'a>, ty: Ty<'a>) -> Value {
        let object = self.scalar(reference);
        let (done, answer) = self.builder.block_with(&[Type::I8]);
        let (null, no) = (self.builder.null(), self.builder.constant(Type::I8, 0));
        let go_on_if = |this: &mut Self, test| {
            let next = this.builder.block();
            this.builder.branch(test, next, Edge::new(done, &[no]));
            this.builder.switch_to(next);
        };
        let is_object = self.builder.compare(Comparison::NotEqual, object, null);
        go_on_if(self, is_object);
        let found = match ty.composite() {
            Some(def) if def.is_interface() => self.interface_row(object, ty),
            Some(class) if !class.has(Modifiers::FINAL) => {
                let depth = self.unit.analyzer.class_chain(class).len() as u32 - 1;
                let descriptor = self.descriptor_of(object);
                let (wanted, own) = (
                    self.builder.int(depth.into()),
                    self.builder.load_immutable(Type::I64, descriptor.plus(descriptors::DEPTH)),
                );
                let is_deep_enough = self.builder.compare(Comparison::UnsignedLessOrEqual, wanted, own);
                go_on_if(self, is_deep_enough);
                self.follow(descriptor.plus(descriptors::ANCESTORS)).plus(depth * WORD)
            }
            _ => Base::Object(object).into(),
        };
        let (found, wanted) =
            (self.builder.load_immutable(Type::I64, found), self.builder.address(self.unit.descriptor(ty)));
        let is_instance = self.builder.compare(Comparison::Equal, found, wanted);
        self.builder.jump(done, &[is_instance]);
        self.builder.switch_to(done);
        answer[0]
    }
}
