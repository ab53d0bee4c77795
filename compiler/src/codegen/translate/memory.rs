//! Loads, stores, the write barrier and allocation.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use smallvec::{SmallVec, smallvec};

use super::{ClifValues, NULL_REFERENCE, Translator, clif_type};
use crate::flow::abi::{self, Mutator};
use crate::flow::{Base, Element, Flexible, Instruction, Op, Place, Symbol, Type, Value};

/// More bytes than this are copied or zeroed by the C library.
const LARGEST_INLINE_COPY: u32 = 64;
/// A load this close to null faults, since no process may map the first page.
const NULL_PAGE: i32 = 4096;

const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The offsets and types of the fewest scalars that make up `size` bytes.
fn pieces(size: u32) -> impl Iterator<Item = (u32, Type)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let ty =
            [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().find(|ty| next + ty.size() <= size)?;
        next += ty.size();
        Some((next - ty.size(), ty))
    })
}

impl Translator<'_> {
    pub(super) fn symbol_address(&mut self, symbol: Symbol) -> ir::Value {
        let global = self.globals.get(&symbol).copied().unwrap_or_else(|| {
            let name = self.external_name(symbol);
            let data = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
            self.cursor.func.create_global_value(data)
        });
        self.globals.insert(symbol, global);
        self.cursor.ins().symbol_value(types::I64, global)
    }

    fn base(&mut self, base: Base) -> ir::Value {
        match base {
            Base::Slot(slot) => {
                let data = &self.function.slots[slot];
                let stack =
                    self.out.slots[slot].expand().unwrap_or_else(|| self.stack_slot(data.size, data.align));
                self.out.slots[slot] = stack.into();
                self.cursor.ins().stack_addr(types::I64, stack, 0)
            }
            Base::Symbol(symbol) => self.symbol_address(symbol),
            Base::Raw(value) | Base::Object(value) => self.value(value),
            Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                let (object, bytes) = (self.value(object), self.value(bytes));
                self.cursor.ins().iadd(object, bytes)
            }
        }
    }

    fn plus(&mut self, address: ir::Value, offset: i32) -> ir::Value {
        if offset == 0 { address } else { self.cursor.ins().iadd_imm_s(address, i64::from(offset)) }
    }

    pub(super) fn address(&mut self, place: Place) -> ir::Value {
        let base = self.base(place.base);
        self.plus(base, place.offset)
    }

    pub(super) fn check_null(&mut self, value: Value, following: &[Instruction]) {
        let loads_from_it = |next: &Instruction| {
            matches!(next.op, Op::Load { from, .. }
                if from.base == Base::Object(value) && (0..NULL_PAGE).contains(&from.offset))
        };
        if following.iter().find(|next| !matches!(next.op, Op::Constant(_))).is_some_and(loads_from_it) {
            self.unchecked = Some(value);
        } else {
            let reference = self.value(value);
            self.cursor.ins().trapz(reference, NULL_REFERENCE);
        }
    }

    pub(super) fn load(&mut self, ty: Type, from: Place) -> ir::Value {
        let base = self.base(from.base);
        let flags = ACCESS.with_trap_code(self.unchecked.take().map(|_| NULL_REFERENCE));
        self.cursor.ins().load(clif_type(ty), flags, base, from.offset)
    }

    /// Whether a reference stored here could be one that a minor collection would not find.
    fn may_be_old(&self, place: Place) -> bool {
        match place.base {
            Base::Slot(_) | Base::Symbol(_) => false,
            Base::Raw(_) => true,
            Base::Object(object) | Base::Element(object, _) | Base::Interior(object, _) => {
                self.state.young != Some(object)
            }
        }
    }

    /// Comes before the store. The test is loose, and the runtime repeats it exactly.
    fn barrier(&mut self, base: ir::Value, offset: i32, reference: ir::Value) {
        let [holder, target] =
            [base, reference].map(|it| self.cursor.ins().ushr_imm_u(it, i64::from(abi::SPACE_SHIFT)));
        let distance = self.cursor.ins().isub(holder, target);
        let old_to_young =
            self.cursor.ins().icmp_imm_s(IntCC::Equal, distance, (abi::OLD_SPACE - abi::YOUNG_SPACE) as i64);
        let (next, remember) = (self.new_block(false), self.new_block(true));
        self.cursor.ins().brif(old_to_young, remember, &[], next, &[]);
        self.cursor.goto_bottom(remember);
        let address = self.plus(base, offset);
        self.call_helper(CallConv::PreserveAll, self.target.imports.remember, &[address], &[]);
        self.jump(next, &[]);
        self.cursor.goto_bottom(next);
    }

    /// The base of `to` and the value to be stored there, once the barrier has seen them.
    fn before_store(&mut self, to: Place, value: Value) -> (ir::Value, ir::Value) {
        let (base, stored) = (self.base(to.base), self.value(value));
        if self.function.values[value] == Type::Ref && self.liveness.is_tracked(value) && self.may_be_old(to)
        {
            self.barrier(base, to.offset, stored);
        }
        (base, stored)
    }

    pub(super) fn store(&mut self, to: Place, value: Value) {
        let (base, stored) = self.before_store(to, value);
        self.cursor.ins().store(ACCESS, stored, base, to.offset);
    }

    pub(super) fn compare_and_swap(&mut self, place: Place, expected: Value, new: Value) -> ir::Value {
        let (base, new) = self.before_store(place, new);
        let (address, expected) = (self.plus(base, place.offset), self.value(expected));
        let found = self.cursor.ins().atomic_cas(ACCESS, address, expected, new);
        self.cursor.ins().icmp(IntCC::Equal, found, expected)
    }

    pub(super) fn copy(&mut self, to: Place, from: Place, count: Option<Value>, element: &Element) {
        let references = if self.may_be_old(to) { &element.references[..] } else { &[] };
        if count.is_none() && element.size <= LARGEST_INLINE_COPY {
            let (target, source) = (self.base(to.base), self.base(from.base));
            let load =
                |(at, ty)| (at, self.cursor.ins().load(clif_type(ty), ACCESS, source, from.plus(at).offset));
            for (at, value) in pieces(element.size).map(load).collect::<SmallVec<[_; 8]>>() {
                if references.contains(&at) {
                    self.barrier(target, to.plus(at).offset, value);
                }
                self.cursor.ins().store(ACCESS, value, target, to.plus(at).offset);
            }
            return;
        }
        let (target, source, stride) = (self.address(to), self.address(from), self.int(element.size));
        let count = count.map(|count| self.value(count)).unwrap_or_else(|| self.int(1));
        let size = self.cursor.ins().imul(count, stride);
        self.call_helper(CallConv::SystemV, self.target.imports.memmove, &[target, source, size], &[]);

        // A native array has many references, evenly spaced, and one call serves for them all.
        let step = references.get(1).map(|second| second.wrapping_sub(references[0]));
        let runs = match step {
            Some(step)
                if u64::from(step) * references.len() as u64 == u64::from(element.size)
                    && references.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) =>
            {
                let total = self.cursor.ins().imul_imm_s(count, references.len() as i64);
                vec![(references[0], total, self.int(step))]
            }
            _ => references.iter().map(|&offset| (offset, count, stride)).collect(),
        };
        for (offset, count, stride) in runs {
            let first = self.plus(target, offset as i32);
            self.call_helper(
                CallConv::SystemV,
                self.target.imports.remember_range,
                &[first, count, stride],
                &[],
            );
        }
    }

    pub(super) fn zero(&mut self, to: Place, size: u32) {
        if size > LARGEST_INLINE_COPY {
            let arguments = [self.address(to), self.cursor.ins().iconst(types::I32, 0), self.int(size)];
            self.call_helper(CallConv::SystemV, self.target.imports.memset, &arguments, &[]);
            return;
        }
        let base = self.base(to.base);
        for (at, ty) in pieces(size) {
            let zero = self.cursor.ins().iconst(clif_type(ty), 0);
            self.cursor.ins().store(ACCESS, zero, base, to.plus(at).offset);
        }
    }

    /// Bumps the nursery's pointer, and calls the runtime only if that passes the limit.
    pub(super) fn allocate(
        &mut self,
        result: Value,
        descriptor: Symbol,
        size: u32,
        flexible: Option<Flexible>,
    ) {
        let count = flexible.map(|it| self.value(it.count)).unwrap_or_else(|| self.int(0));
        self.forget_dead_references();
        let (done, slow) = (self.new_block(false), self.new_block(true));
        let object = self.cursor.func.dfg.append_block_param(done, types::I64);
        let mut after = self.state.clone();
        self.pass_registers(&mut after, done);

        let mut bytes = self.int(size);
        if let Some(Flexible { element_size, .. }) = flexible {
            // This also keeps the size from overflowing.
            let most = abi::LARGE_OBJECT_SIZE.saturating_sub(size.into()) / u64::from(element_size.max(1));
            let is_small = self.cursor.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, count, most as i64);
            self.continue_if(is_small, slow);
            let elements = self.cursor.ins().imul_imm_s(count, i64::from(element_size));
            let padded = self.cursor.ins().iadd_imm_s(elements, i64::from(size) + 7);
            bytes = self.cursor.ins().band_imm_s(padded, -8);
        }
        let is_small = u64::from(size) <= abi::LARGE_OBJECT_SIZE;
        if is_small {
            let (top, limit) =
                (self.mutator(offset_of!(Mutator, top)), self.mutator(offset_of!(Mutator, limit)));
            let end = self.cursor.ins().iadd(top, bytes);
            let fits = self.cursor.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, limit);
            self.continue_if(fits, slow);
            self.set_mutator(offset_of!(Mutator, top), end);
            let header = self.symbol_address(descriptor);
            self.cursor.ins().store(ACCESS, header, top, 0);
            if flexible.is_some() {
                self.cursor.ins().store(ACCESS, count, top, (size - abi::COUNT_SIZE) as i32);
            }
            let arguments: ClifValues = [top].into_iter().chain(self.registers()).collect();
            self.jump(done, &arguments);
        } else {
            self.jump(slow, &[]);
        }

        self.cursor.goto_bottom(slow);
        self.safepoint();
        let descriptor = self.symbol_address(descriptor);
        self.call_helper(CallConv::PreserveAll, self.target.imports.allocate, &[descriptor, count], &[]);
        let allocated = self.mutator(offset_of!(Mutator, allocated));
        self.jump_into(done, &after, smallvec![allocated]);

        self.cursor.goto_bottom(done);
        self.state = after;
        self.state.define(result, object);
        self.state.young = (is_small && flexible.is_none()).then_some(result);
    }

    fn continue_if(&mut self, condition: ir::Value, otherwise: ir::Block) {
        let next = self.new_block(false);
        self.cursor.ins().brif(condition, next, &[], otherwise, &[]);
        self.cursor.goto_bottom(next);
    }
}
