//! Edits that several passes make.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::flow::{
    Block, BlockData, Function, Instruction, Op, Position, Scope, Slot, SlotData, Terminator, Type, Value,
    Values,
};

/// Values that stand for other values.
#[derive(Default)]
pub struct Aliases {
    targets: SecondaryMap<Value, PackedOption<Value>>,
    any: bool,
}

impl Aliases {
    pub fn set(&mut self, alias: Value, target: Value) {
        self.targets[alias] = self.resolve(target).into();
        self.any = true;
    }

    pub fn is_empty(&self) -> bool {
        !self.any
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(target) = self.targets[value].expand() {
            value = target;
        }
        value
    }

    /// Rewrites every use of an alias.
    pub fn apply(&self, function: &mut Function) {
        if self.any {
            for block in function.blocks.values_mut() {
                block.operands_mut(|value| *value = self.resolve(*value));
            }
            function.promoted.iter_mut().for_each(|it| it.value = self.resolve(it.value));
        }
    }
}

impl BlockData {
    pub(super) fn operands(&self, mut visit: impl FnMut(&Value)) {
        self.instructions.iter().for_each(|instruction| instruction.op.operands(&mut visit));
        self.terminator.operands(visit);
    }

    pub(super) fn operands_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.instructions.iter_mut().for_each(|instruction| instruction.op.operands_mut(&mut visit));
        self.terminator.operands_mut(visit);
    }

    /// Its parameters and its instructions' results.
    pub(super) fn definitions(&self) -> impl Iterator<Item = Value> {
        self.parameters.iter().chain(self.instructions.iter().flat_map(|it| &it.results)).copied()
    }

    /// Moves out the contents, and leaves a block that leads nowhere.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(Values::new(), self.position))
    }

    /// A block with no instructions.
    pub(super) fn ending_in(terminator: Terminator, position: Position) -> Self {
        Self { terminator, ..Self::new(Values::new(), position) }
    }
}

impl Instruction {
    pub(super) fn new(op: Op, result: Option<Value>, position: Position) -> Self {
        Self { op, results: result.into_iter().collect(), position }
    }
}

impl Function {
    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.values().flat_map(|block| &block.instructions)
    }

    /// The value of each constant.
    pub(super) fn constants(&self) -> SecondaryMap<Value, Option<u64>> {
        let mut constants = SecondaryMap::new();
        for instruction in self.instructions() {
            if let Op::Constant(bits) = instruction.op {
                constants[instruction.results[0]] = Some(bits);
            }
        }
        constants
    }

    /// A slot that promotion is sure to remove before any code is made.
    pub(super) fn scratch_slot(&mut self, size: u32) -> Slot {
        self.slots.push(SlotData {
            size,
            align: 8,
            references: Vec::new(),
            scope: Scope::ROOT,
            variable: None,
        })
    }

    /// Defines constants at the entry, where they are good for every use.
    pub(super) fn define_constants(&mut self, constants: impl IntoIterator<Item = ((Type, u64), Value)>) {
        let position = Position::NONE;
        let define = |((_, bits), value)| Instruction::new(Op::Constant(bits), Some(value), position);
        self.blocks[Block::ENTRY].instructions.splice(..0, constants.into_iter().map(define));
    }

    /// Removes the parameters that fail `keep`, and their arguments. The entry's and handlers' stay.
    pub(super) fn retain_parameters(&mut self, keep: impl Fn(Value) -> bool) -> bool {
        let mut masks = SecondaryMap::<Block, Vec<bool>>::new();
        for edge in self.blocks.values().flat_map(|block| block.terminator.edges()) {
            let parameters = &self.blocks[edge.block].parameters;
            if masks[edge.block].is_empty() && !parameters.iter().all(|&value| keep(value)) {
                masks[edge.block] = parameters.iter().map(|&value| keep(value)).collect();
            }
        }
        let retain = |values: &mut Values, block: Block| {
            let mut mask = masks[block].iter();
            values.retain(|_| mask.next() != Some(&false));
        };
        for (block, data) in self.blocks.iter_mut() {
            retain(&mut data.parameters, block);
            data.terminator.edges_mut().iter_mut().for_each(|edge| retain(&mut edge.arguments, edge.block));
        }
        !masks.is_empty()
    }
}
