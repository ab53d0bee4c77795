//! Removes the instructions and parameters whose values nothing needs.

use cranelift_entity::SecondaryMap;

use crate::flow::{Binary, Block, Edge, Function, Op, Terminator, Value, Values};

#[derive(Clone, Copy, Default)]
enum Definition<'a> {
    #[default]
    None,
    Result(&'a Op),
    Parameter(Block, usize),
}

pub fn remove_dead_values(function: &mut Function) -> bool {
    let constants = function.constants();
    let types = function.values.clone();
    // An allocation stays, since a program can see it in the collector's statistics.
    let has_effect = |op: &Op| match *op {
        Op::Binary(
            Binary::Divide | Binary::Remainder | Binary::UnsignedDivide | Binary::UnsignedRemainder,
            _,
            by,
        ) => !types[by].is_float() && constants[by].is_none_or(|divisor| divisor == 0),
        _ => !op.only_computes(),
    };

    let live = live_values(function, has_effect);
    let mut changed = function.retain_parameters(|parameter| live[parameter]);
    for block in function.blocks.values_mut() {
        let before = block.instructions.len();
        block.instructions.retain(|it| has_effect(&it.op) || it.results.iter().any(|&result| live[result]));
        changed |= block.instructions.len() != before;
    }
    function.promoted.retain(|promoted| live[promoted.value]);
    changed
}

fn live_values(function: &Function, has_effect: impl Fn(&Op) -> bool) -> SecondaryMap<Value, bool> {
    let mut definitions = SecondaryMap::<Value, Definition<'_>>::with_capacity(function.values.len());
    let mut incoming = SecondaryMap::<Block, Vec<&Edge>>::new();
    let mut pending = Values::new();
    for (block, data) in function.blocks.iter() {
        for (index, &parameter) in data.parameters.iter().enumerate() {
            definitions[parameter] = Definition::Parameter(block, index);
        }
        for instruction in &data.instructions {
            if has_effect(&instruction.op) {
                instruction.op.operands(|&value| pending.push(value));
            } else {
                definitions[instruction.results[0]] = Definition::Result(&instruction.op);
            }
        }
        data.terminator
            .edges()
            .filter(|edge| !edge.arguments.is_empty())
            .for_each(|it| incoming[it.block].push(it));
        match &data.terminator {
            Terminator::Branch(value, _) | Terminator::Switch { value, .. } | Terminator::Throw(value) => {
                pending.push(*value);
            }
            Terminator::Return(values) => pending.extend_from_slice(values),
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
    }
    let mut live = SecondaryMap::with_capacity(function.values.len());
    while let Some(value) = pending.pop() {
        match definitions[value] {
            _ if std::mem::replace(&mut live[value], true) => {}
            Definition::None => {}
            Definition::Result(op) => op.operands(|&operand| pending.push(operand)),
            Definition::Parameter(block, index) => {
                pending.extend(incoming[block].iter().map(|it| it.arguments[index]))
            }
        }
    }
    live
}
