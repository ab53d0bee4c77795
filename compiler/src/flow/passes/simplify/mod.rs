//! Folds constants, reuses what has been computed, checked or loaded, and removes dead branches.
//!
//! Devirtualisation falls out of this: the header of a known allocation is its descriptor, a load
//! from a descriptor is a constant, and a call to a constant address is a direct call.

mod places;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::edit::Aliases;
use super::loads::Available;
use super::scoped::Scoped;
use super::{Constants, fold};
use crate::flow::graph::{self, Dominators, Predecessors};
use crate::flow::{
    Base, Binary, Block, Callee, Comparison, Conversion, Function, Instruction, Op, Place, Terminator, Type,
    Value, abi,
};
use places::displaced;

pub fn simplify(function: &mut Function, data: &Constants<'_>) -> bool {
    let predecessors = graph::predecessors(function);
    let mut simplifier = Simplifier {
        dominators: Dominators::new(function, &predecessors),
        predecessors,
        function,
        data,
        block: Block::ENTRY,
        aliases: Aliases::default(),
        constants: IndexMap::default(),
        definitions: SecondaryMap::new(),
        computed: Scoped::new(),
        is_nonzero: Scoped::new(),
        available: Available::default(),
        available_after: SecondaryMap::new(),
        changed: false,
    };
    simplifier.function.blocks.keys().for_each(|block| simplifier.block(block));
    let Simplifier { aliases, constants, changed, .. } = simplifier;
    function.define_constants(constants);
    aliases.apply(function);
    graph::sort(function);
    changed
}

struct Simplifier<'a> {
    function: &'a mut Function,
    data: &'a Constants<'a>,
    predecessors: Predecessors,
    dominators: Dominators,
    block: Block,
    aliases: Aliases,
    constants: IndexMap<(Type, u64), Value, FxBuildHasher>,
    /// Calls are left out.
    definitions: SecondaryMap<Value, Option<Op>>,
    computed: Scoped<(Op, Type), Value>,
    /// What branches and null checks have found.
    is_nonzero: Scoped<Value, bool>,
    available: Available,
    available_after: SecondaryMap<Block, Available>,
    changed: bool,
}

impl Simplifier<'_> {
    fn constant(&self, value: Value) -> Option<u64> {
        if let Some(Op::Constant(bits)) = self.definitions[value] { Some(bits) } else { None }
    }

    fn intern(&mut self, ty: Type, bits: u64) -> Value {
        let value = *self.constants.entry((ty, bits)).or_insert_with(|| self.function.values.push(ty));
        self.definitions[value] = Some(Op::Constant(bits));
        value
    }

    fn truth(&self, value: Value) -> Option<bool> {
        match self.definitions[value] {
            Some(Op::Constant(bits)) => Some(bits != 0),
            Some(Op::Allocate { .. } | Op::Address(Place { base: Base::Slot(_) | Base::Symbol(_), .. })) => {
                Some(true)
            }
            _ => self.is_nonzero.at(&self.dominators, self.block, &value).next(),
        }
    }

    fn block(&mut self, block: Block) {
        self.block = block;
        self.available = self.available_before(block);
        let mut data = self.function.blocks[block].take();
        data.instructions.retain_mut(|instruction| self.instruction(instruction));
        data.terminator.operands_mut(|value| *value = self.aliases.resolve(*value));
        self.terminator(&mut data.terminator);
        self.function.blocks[block] = data;
        self.available_after[block] = std::mem::take(&mut self.available);
    }

    fn available_before(&self, block: Block) -> Available {
        let mut earlier = self.predecessors[block].iter().filter(|&&from| from < block);
        let mut available =
            earlier.next().map(|&from| self.available_after[from].clone()).unwrap_or_default();
        earlier.for_each(|&from| available.intersect(&self.available_after[from]));
        if !available.is_empty() {
            for inside in graph::loop_body(block, &self.predecessors) {
                self.function.blocks[inside]
                    .instructions
                    .iter()
                    .for_each(|it| available.clobber(self.function, &it.op));
            }
        }
        available
    }

    fn terminator(&mut self, terminator: &mut Terminator) {
        if let Terminator::Branch(condition, edges) = terminator {
            // A test of a `bool` against zero is a branch on the `bool`.
            while let Some((tested, if_nonzero)) = self.zero_test(*condition)
                && self.function.values[tested] == Type::I8
            {
                edges.swap(0, usize::from(!if_nonzero));
                (*condition, self.changed) = (tested, true);
            }
            for (edge, holds) in edges.iter().zip([true, false]) {
                if self.predecessors[edge.block].len() == 1 {
                    self.is_nonzero.insert(edge.block, *condition, holds);
                    if let Some((tested, if_nonzero)) = self.zero_test(*condition) {
                        self.is_nonzero.insert(edge.block, tested, holds == if_nonzero);
                    }
                }
            }
        }
        let is_branch = matches!(terminator, Terminator::Branch(..));
        let known = |value| if is_branch { self.truth(value).map(u64::from) } else { self.constant(value) };
        if let Some(edge) = fold::taken_edge(terminator, known) {
            (*terminator, self.changed) = (Terminator::Jump(edge.clone()), true);
        }
    }

    /// If `condition` compares a value with zero: that value, and the result when it is not zero.
    fn zero_test(&self, condition: Value) -> Option<(Value, bool)> {
        self.definitions[condition].as_ref().and_then(|op| self.tested_by(op))
    }

    fn tested_by(&self, op: &Op) -> Option<(Value, bool)> {
        match *op {
            Op::Compare(op @ (Comparison::Equal | Comparison::NotEqual), value, zero)
                if self.constant(zero) == Some(0) && !self.function.values[value].is_float() =>
            {
                Some((value, op == Comparison::NotEqual))
            }
            Op::Binary(Binary::Xor, value, one)
                if self.constant(one) == Some(1) && self.is_comparison(value) =>
            {
                Some((value, false))
            }
            _ => None,
        }
    }

    fn is_comparison(&self, value: Value) -> bool {
        matches!(self.definitions[value], Some(Op::Compare(..)))
    }

    /// Returns whether the instruction stays.
    fn instruction(&mut self, instruction: &mut Instruction) -> bool {
        let op = &mut instruction.op;
        op.operands_mut(|value| *value = self.aliases.resolve(*value));
        for place in op.places_mut() {
            while let Some(plainer) = self.plainer_place(*place) {
                (*place, self.changed) = (plainer, true);
            }
        }
        self.available.clobber(self.function, op);
        match op {
            Op::CheckNull(value) if self.truth(*value) == Some(true) => {
                self.changed = true;
                return false;
            }
            Op::CheckNull(value) => self.is_nonzero.insert(self.block, *value, true),
            Op::Store { to, value } => self.available.insert(*to, self.function.values[*value], *value),
            Op::Call { callee, .. } => {
                if let Callee::Indirect(address) = *callee
                    && let Some(Op::Address(Place { base: Base::Symbol(symbol), offset: 0 })) =
                        self.definitions[address]
                {
                    (*callee, self.changed) = (Callee::Direct(symbol), true);
                }
            }
            Op::Allocate { .. } => self.definitions[instruction.results[0]] = Some(op.clone()),
            _ if !op.only_computes() => {}
            _ => {
                let (result, was_constant) = (instruction.results[0], matches!(op, Op::Constant(_)));
                if let Some(known) = self.known_result(op, result) {
                    self.aliases.set(result, known);
                    self.changed |= !was_constant;
                    return false;
                }
                self.definitions[result] = Some(op.clone());
            }
        }
        true
    }

    /// The value that `op` is known to give. Failing that, it may still rewrite `op`.
    fn known_result(&mut self, op: &mut Op, result: Value) -> Option<Value> {
        let ty = self.function.values[result];
        if let Op::Load { from, .. } = *op {
            if let Some(fixed) = self.fixed_contents(from, ty) {
                (*op, self.changed) = (fixed, true);
            } else if let Base::Object(object) = from.base {
                self.is_nonzero.insert(self.block, object, true);
            }
        }
        if let Some(bits) = fold::evaluate(self.function, op, ty, |value| self.constant(value)) {
            return Some(self.intern(ty, bits));
        }
        self.put_constant_last(op, ty);
        if let Some(same) = self.identity(op, ty) {
            return Some(same);
        }
        match *op {
            Op::Load { from, immutable: false } => {
                let known = self.available.get(from, ty);
                if known.is_none() {
                    self.available.insert(from, ty, result);
                }
                known
            }
            // An object's address changes at any safepoint.
            Op::Address(Place { base: Base::Object(_) | Base::Element(..) | Base::Interior(..), .. }) => None,
            Op::Convert(_, value) if ty == Type::Ref || self.function.values[value] == Type::Ref => None,
            _ => {
                let key = (op.clone(), ty);
                let known = self.computed.at(&self.dominators, self.block, &key).next();
                if known.is_none() {
                    self.computed.insert(self.block, key, result);
                }
                known
            }
        }
    }

    fn put_constant_last(&self, op: &mut Op, ty: Type) {
        if let Op::Binary(
            Binary::Add | Binary::Multiply | Binary::And | Binary::Or | Binary::Xor,
            left,
            right,
        )
        | Op::Compare(Comparison::Equal | Comparison::NotEqual, left, right) = op
            && self.constant(*left).is_some()
            && !ty.is_float()
        {
            std::mem::swap(left, right);
        }
    }

    /// A value that the operation leaves as it is, or that the facts here decide.
    fn identity(&mut self, op: &mut Op, ty: Type) -> Option<Value> {
        if let Some((tested, if_nonzero)) = self.tested_by(op)
            && let Some(is_nonzero) = self.truth(tested)
        {
            return Some(self.intern(ty, (is_nonzero == if_nonzero).into()));
        }
        match *op {
            Op::Binary(operator, left, right) if !ty.is_float() => {
                use Binary::{
                    Add, And, Divide, Multiply, Or, ShiftLeft, ShiftRight, Subtract, UnsignedShiftRight, Xor,
                };
                match (operator, self.constant(right)?, &self.definitions[left]) {
                    (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | UnsignedShiftRight, 0, _)
                    | (Multiply | Divide, 1, _) => Some(left),
                    (Multiply | And, 0, _) => Some(right),
                    (
                        Add,
                        bytes,
                        &Some(Op::Address(place @ Place { base: Base::Slot(_) | Base::Symbol(_), .. })),
                    ) => {
                        (*op, self.changed) = (Op::Address(displaced(place, place.base, bytes)?), true);
                        None
                    }
                    _ => None,
                }
            }
            Op::Compare(comparison, left, right)
                if left == right && !self.function.values[left].is_float() =>
            {
                let fails =
                    matches!(comparison, Comparison::NotEqual | Comparison::Less | Comparison::UnsignedLess);
                Some(self.intern(ty, (!fails).into()))
            }
            // Two descriptors, as in a test of a known object's class.
            Op::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual), left, right) => {
                let [first, second] = [left, right].map(|value| match self.definitions[value] {
                    Some(Op::Address(Place { base: Base::Symbol(symbol), offset: 0 })) => Some(symbol),
                    _ => None,
                });
                let is_known = |symbol| self.data.0[symbol].is_some();
                let is_same = (first? == second?, is_known(first?) && is_known(second?));
                is_same.1.then(|| self.intern(ty, (is_same.0 == (comparison == Comparison::Equal)).into()))
            }
            Op::Select(condition, then, otherwise) => {
                Some(if self.truth(condition)? { then } else { otherwise })
            }
            // Narrowing undoes widening, and one change of the bits' type undoes another.
            Op::Convert(outer, value) => match self.definitions[value] {
                Some(Op::Convert(inner, original))
                    if self.function.values[original] == ty && ty != Type::Ref =>
                {
                    let between = self.function.values[value];
                    let is_exact = match (outer == Conversion::Bits, inner == Conversion::Bits) {
                        (true, true) => between != Type::Ref,
                        (false, false) => {
                            !ty.is_float() && !between.is_float() && between.size() >= ty.size()
                        }
                        _ => false,
                    };
                    is_exact.then_some(original)
                }
                _ => None,
            },
            Op::Load { from: Place { base: Base::Object(object), offset }, .. } => match self.definitions
                [object]
            {
                Some(Op::Allocate { size, flexible: Some(flexible), .. }) => {
                    (offset == (size - abi::COUNT_SIZE) as i32 && ty == Type::I64).then_some(flexible.count)
                }
                _ => None,
            },
            _ => None,
        }
    }
}
