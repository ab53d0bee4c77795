//! Removes the bounds checks that a loop's own test implies.
//!
//! A check is `index <u size`. It holds where a branch has found `index < size`, and `index` cannot
//! be negative.

use cranelift_entity::SecondaryMap;

use super::scoped::Scoped;
use crate::flow::graph::{self, Dominators};
use crate::flow::{Binary, Block, Comparison, Conversion, Function, Op, Terminator, Value};

/// How far the proof of a sign follows definitions.
const DEEPEST_PROOF: usize = 5;
/// A parameter with more incoming values than this is not looked into.
const MOST_ARGUMENTS: usize = 4;

#[derive(Clone, Default)]
enum Definition<'a> {
    #[default]
    Unknown,
    Result(Block, &'a Op),
    Parameter(Vec<Value>),
}

struct Prover<'a> {
    function: &'a Function,
    dominators: Dominators,
    definitions: SecondaryMap<Value, Definition<'a>>,
    /// What a value is less than, as a signed number.
    bounds: Scoped<Value, Value>,
}

pub fn remove_bounds_checks(function: &mut Function) -> bool {
    let prover = Prover::new(function);
    let mut decided = Vec::new();
    for (block, data) in function.blocks.iter() {
        for (number, instruction) in data.instructions.iter().enumerate() {
            let (index, size, outcome) = match instruction.op {
                Op::Compare(Comparison::UnsignedLess, index, size) => (index, size, 1),
                Op::Compare(Comparison::UnsignedLessOrEqual, size, index) => (index, size, 0),
                _ => continue,
            };
            if prover.is_below(block, index, size) && prover.is_natural(index, &mut Vec::new()) {
                decided.push((block, number, outcome));
            }
        }
    }
    for &(block, number, outcome) in &decided {
        function.blocks[block].instructions[number].op = Op::Constant(outcome);
    }
    !decided.is_empty()
}

impl<'a> Prover<'a> {
    fn new(function: &'a Function) -> Self {
        let predecessors = graph::predecessors(function);
        let (mut definitions, mut bounds) = (SecondaryMap::<Value, Definition<'_>>::new(), Scoped::new());
        for (block, data) in function.blocks.iter() {
            for instruction in &data.instructions {
                instruction
                    .results
                    .iter()
                    .for_each(|&result| definitions[result] = Definition::Result(block, &instruction.op));
            }
            for edge in data.terminator.edges() {
                for (&parameter, &argument) in
                    function.blocks[edge.block].parameters.iter().zip(&edge.arguments)
                {
                    match &mut definitions[parameter] {
                        Definition::Parameter(arguments) => arguments.push(argument),
                        other => *other = Definition::Parameter(vec![argument]),
                    }
                }
            }
            let Terminator::Branch(condition, [then, otherwise]) = &data.terminator else { continue };
            let (edge, less, greater) = match definitions[*condition] {
                Definition::Result(_, &Op::Compare(Comparison::Less, a, b)) => (then, a, b),
                Definition::Result(_, &Op::Compare(Comparison::LessOrEqual, a, b)) => (otherwise, b, a),
                _ => continue,
            };
            if predecessors[edge.block].len() == 1 {
                bounds.insert(edge.block, less, greater);
            }
        }
        Self { function, dominators: Dominators::new(function, &predecessors), definitions, bounds }
    }

    fn constant(&self, value: Value) -> Option<i64> {
        match self.definitions[value] {
            Definition::Result(_, &Op::Constant(bits)) => Some(self.function.values[value].signed(bits)),
            _ => None,
        }
    }

    fn is_below(&self, block: Block, index: Value, size: Value) -> bool {
        let is_within =
            |bound| self.constant(bound).zip(self.constant(size)).is_some_and(|(bound, size)| bound <= size);
        self.bounds.at(&self.dominators, block, &index).any(|bound| bound == size || is_within(bound))
    }

    /// Whether `value` is never negative, given that those in `assumed` are not.
    fn is_natural(&self, value: Value, assumed: &mut Vec<Value>) -> bool {
        if assumed.contains(&value) || self.constant(value).is_some_and(|number| number >= 0) {
            return true;
        }
        if assumed.len() == DEEPEST_PROOF {
            return false;
        }
        assumed.push(value);
        let holds = match self.definitions[value] {
            Definition::Parameter(ref arguments) => {
                arguments.len() <= MOST_ARGUMENTS && arguments.iter().all(|&it| self.is_natural(it, assumed))
            }
            // What is less than something can go up by one without wrapping.
            Definition::Result(block, &Op::Binary(Binary::Add, start, step)) => {
                self.constant(step) == Some(1)
                    && self.bounds.at(&self.dominators, block, &start).next().is_some()
                    && self.is_natural(start, assumed)
            }
            Definition::Result(_, &Op::Binary(Binary::And, a, b)) => {
                self.is_natural(a, assumed) || self.is_natural(b, assumed)
            }
            Definition::Result(_, &Op::Convert(Conversion::Unsigned, narrow)) => {
                let from = self.function.values[narrow];
                !from.is_float() && from.size() < self.function.values[value].size()
            }
            _ => false,
        };
        assumed.pop();
        holds
    }
}
