//! Checks a function whose blocks are sorted.
//!
//! It checks that each value is defined once, before its uses; that operands, edges and results
//! have the right types; that a handler is entered only by exceptions; and
//! that a slot is accessed within its bounds. It does not check that a slot is stored before it is
//! a root, nor that a raw address is dead at each safepoint: the collector's stress mode finds those.

use cranelift_entity::SecondaryMap;

use super::graph::{self, Dominators};
use super::{
    Base, Binary, Block, BlockData, Comparison, Convention, Conversion, Function, Instruction, MAX_RESULTS,
    Op, Place, Terminator, Type, Unary, Unit, Value,
};

/// On failure, describes each fault and then prints the function.
pub fn verify(unit: &Unit, function: &Function) -> Result<(), String> {
    let predecessors = graph::predecessors(function);
    let dominators = Dominators::new(function, &predecessors);
    let mut verifier = Verifier {
        function,
        dominators,
        definitions: SecondaryMap::new(),
        at: (Block::ENTRY, 0),
        faults: Vec::new(),
    };
    verifier.require(predecessors[Block::ENTRY].is_empty(), "an edge leads to the entry");
    verifier.require(function.results.len() <= MAX_RESULTS, "the function has too many results");
    for (block, data) in function.blocks.iter() {
        verifier.block(block, data);
        if let Some(handler) = data.reachable_handler() {
            let catches = function.types_of(&function.blocks[handler].parameters)[..] == [Type::Ref];
            verifier.require(catches, "the handler does not take one reference");
            let jumps =
                |&from: &Block| function.blocks[from].terminator.edges().any(|edge| edge.block == handler);
            let is_first = predecessors[handler][0] == block;
            verifier.require(
                !is_first || !predecessors[handler].iter().any(jumps),
                "a jump leads to the handler",
            );
        }
    }
    if verifier.faults.is_empty() {
        return Ok(());
    }
    let listing = function.listing(unit, "flow");
    let describe = |&((block, index), fault): &((Block, usize), &str)| {
        let (text, position) = &listing.lines[listing.blocks[block.as_u32() as usize].lines.start + index];
        format!("{block}: `{}` (line {}): {fault}\n", &listing.text[text.clone()], position.line)
    };
    Err(verifier.faults.iter().map(describe).chain([listing.to_string()]).collect())
}

struct Verifier<'a> {
    function: &'a Function,
    dominators: Dominators,
    definitions: SecondaryMap<Value, Option<Block>>,
    at: (Block, usize),
    faults: Vec<((Block, usize), &'static str)>,
}

fn is_integer(ty: Type) -> bool {
    !ty.is_float() && ty != Type::Ref
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, fault: &'static str) {
        if !holds {
            self.faults.push((self.at, fault));
        }
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            let earlier = self.definitions[value].replace(self.at.0);
            self.require(earlier.is_none(), "a value is defined twice");
        }
    }

    fn use_value(&mut self, value: Value) {
        let is_defined =
            self.definitions[value].is_some_and(|block| self.dominators.dominates(block, self.at.0));
        self.require(is_defined, "an operand is not defined on every path to here");
    }

    fn block(&mut self, block: Block, data: &BlockData) {
        let function = self.function;
        self.at = (block, 0);
        self.define(&data.parameters);
        for instruction in &data.instructions {
            instruction.op.operands(|&value| self.use_value(value));
            self.instruction(instruction);
            self.define(&instruction.results);
            self.at.1 += 1;
        }
        data.terminator.operands(|&value| self.use_value(value));
        for edge in data.terminator.edges() {
            let fits = function.types_of(&edge.arguments)
                == function.types_of(&function.blocks[edge.block].parameters);
            self.require(fits, "an edge's arguments do not fit its block");
        }
        let is_typed = match &data.terminator {
            Terminator::Jump(_) | Terminator::Unreachable => true,
            Terminator::Branch(value, _) => is_integer(function.values[*value]),
            Terminator::Switch { value, keys, edges } => {
                is_integer(function.values[*value]) && edges.len() == keys.len() + 1
            }
            Terminator::Return(values) => function.types_of(values)[..] == function.results,
            Terminator::Throw(value) => function.values[*value] == Type::Ref,
        };
        self.require(is_typed, "the operands have the wrong types");
    }

    fn place(&mut self, place: Place, size: u32) {
        let ty = |value| self.function.values[value];
        let is_sound = match place.base {
            Base::Slot(slot) => u32::try_from(place.offset)
                .is_ok_and(|offset| offset + size <= self.function.slots[slot].size),
            Base::Symbol(_) => true,
            Base::Raw(address) => ty(address) == Type::I64,
            Base::Object(object) => ty(object) == Type::Ref,
            Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                (ty(object), ty(bytes)) == (Type::Ref, Type::I64)
            }
        };
        self.require(is_sound, "a place has the wrong types or lies outside its slot");
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let function = self.function;
        let ty = |value| function.values[value];
        let result = instruction.results.first().map_or(Type::I64, |&value| ty(value));
        let mut size = 0;
        let is_typed = match instruction.op {
            Op::Constant(bits) => bits == result.wrap(bits) && (result != Type::Ref || bits == 0),
            Op::Unary(op, value) => {
                ty(value) == result
                    && match op {
                        Unary::Negate => result != Type::Ref,
                        Unary::Sqrt => result.is_float(),
                        Unary::Not | Unary::LeadingZeros | Unary::TrailingZeros => is_integer(result),
                    }
            }
            Op::Binary(Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight, left, right) => {
                ty(left) == result && is_integer(result) && is_integer(ty(right))
            }
            Op::Binary(op, left, right) => {
                let takes_floats = op as u8 <= Binary::Remainder as u8;
                [ty(left), ty(right)] == [result; 2]
                    && (is_integer(result) || result.is_float() && takes_floats)
            }
            Op::Compare(op, left, right) => {
                ty(left) == ty(right)
                    && match op {
                        Comparison::Equal | Comparison::NotEqual => true,
                        Comparison::Less | Comparison::LessOrEqual => ty(left) != Type::Ref,
                        Comparison::UnsignedLess | Comparison::UnsignedLessOrEqual => is_integer(ty(left)),
                    }
            }
            Op::Convert(Conversion::Bits, value) => ty(value).size() == result.size(),
            Op::Convert(_, value) => ty(value) != Type::Ref && result != Type::Ref,
            Op::Select(condition, then, otherwise) => {
                is_integer(ty(condition)) && [ty(then), ty(otherwise)] == [result; 2]
            }
            Op::Address(place) => result == Type::I64 || matches!(place.base, Base::Symbol(_)),
            Op::Load { .. } => {
                size = result.size();
                true
            }
            Op::Store { value, .. } => {
                size = ty(value).size();
                true
            }
            Op::Copy { count, ref element, .. } => {
                size = if count.is_none() { element.size } else { 0 };
                count.is_none_or(|count| ty(count) == Type::I64)
            }
            Op::Zero { size: zeroed, .. } => {
                size = zeroed;
                true
            }
            Op::CompareAndSwap { expected, new, .. } => ty(expected) == ty(new) && !ty(new).is_float(),
            Op::CheckNull(value) => matches!(ty(value), Type::Ref | Type::I64),
            Op::Allocate { flexible, .. } => flexible.is_none_or(|flexible| ty(flexible.count) == Type::I64),
            Op::Call { convention, .. } => {
                instruction.results.len() <= if convention == Convention::Tart { MAX_RESULTS } else { 2 }
            }
        };
        self.require(is_typed, "the operands have the wrong types");
        instruction.op.places().into_iter().for_each(|&place| self.place(place, size));
    }
}
