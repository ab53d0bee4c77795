//! Functions, their blocks, slots and scopes.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::{
    Convention, DebugType, Instruction, Name, Position, Symbol, Terminator, Type, Value, Values, Variable,
    entity,
};

/// The most scalars that a function in Tart's convention can return.
pub const MAX_RESULTS: usize = 8;

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    pub name: Name,
    /// Of the declaration. A function with no line is left out of backtraces.
    pub position: Position,
    pub convention: Convention,
    pub results: Vec<Type>,
    /// What a debugger is told of the result.
    pub result_type: Option<DebugType>,
    pub never_inline: bool,
    /// The parameters of [`Block::ENTRY`] are the function's. No edge leads to it.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Type>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// A scope comes after its parent.
    pub scopes: PrimaryMap<Scope, ScopeData>,
    /// The part of a slot that a value stands for, once the optimiser has promoted the slot.
    pub promoted: Vec<Promoted>,
}

impl Function {
    pub fn parameters(&self) -> &[Value] {
        &self.blocks[Block::ENTRY].parameters
    }

    pub fn types_of(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|&value| self.values[value]).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Promoted {
    pub value: Value,
    pub slot: Slot,
    pub offset: u32,
}

entity!(
    /// A basic block.
    Block,
    "b"
);

impl Block {
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub parameters: Values,
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub position: Position,
    /// Receives, as its one parameter, whatever a call or throw in this block throws. It uses no
    /// value that is defined in this block, and only exceptions lead to it.
    pub handler: Option<Block>,
    /// Rarely run, and so placed out of the way.
    pub cold: bool,
}

impl BlockData {
    pub fn new(parameters: Values, position: Position) -> Self {
        let terminator = Terminator::Unreachable;
        Self { parameters, instructions: Vec::new(), terminator, position, handler: None, cold: false }
    }

    /// The handler, if anything here can throw.
    pub fn reachable_handler(&self) -> Option<Block> {
        self.handler.filter(|_| {
            matches!(self.terminator, Terminator::Throw(_))
                || self.instructions.iter().any(|instruction| instruction.op.can_throw())
        })
    }

    /// Where control can go from here, the handler last.
    pub fn successors(&self) -> SmallVec<[Block; 4]> {
        self.terminator.edges().map(|edge| edge.block).chain(self.reachable_handler()).collect()
    }
}

entity!(
    /// Stack memory for a variable or a temporary.
    Slot,
    "slot"
);

#[derive(Clone, Debug)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    /// Offsets of the references in it. Each must be stored before the first safepoint in `scope`.
    pub references: Vec<u32>,
    pub scope: Scope,
    pub variable: Option<Variable>,
}

entity!(
    /// A lexical scope.
    Scope,
    "scope"
);

impl Scope {
    /// The whole function.
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Debug)]
pub struct ScopeData {
    /// The root is its own parent.
    pub parent: Scope,
    pub inlined: Option<Box<Inlined>>,
}

/// Marks a scope as the body of an inlined function or an expanded macro.
#[derive(Clone, Debug)]
pub struct Inlined {
    pub name: Name,
    pub declared: Position,
    pub call: Position,
}
