//! Translates a flow graph to Cranelift's IR.
//!
//! Cranelift sees a reference as a plain integer. [`references`] decides when one goes to the frame
//! and comes back, which lets a value stay in its register past the slow path of an allocation.

mod arithmetic;
mod calls;
mod control;
mod liveness;
mod memory;
mod references;

use std::ops::Range;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, SourceLoc, TrapCode, types};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::function::Target;
use crate::flow::graph::{self, Predecessors};
use crate::flow::{Block, Convention, Function, Instruction, Op, Place, Position, Slot, Symbol, Type, Value};
use liveness::Liveness;
use references::{Arrival, Homes, State};

pub const NULL_REFERENCE: TrapCode = TrapCode::unwrap_user(1);
pub const UNREACHABLE: TrapCode = TrapCode::unwrap_user(2);

/// What ties the translated function to the flow graph.
///
/// Instructions and terminators are numbered in order, and a number is its code's `SourceLoc`.
#[derive(Default)]
pub struct Translation {
    pub positions: Vec<Position>,
    pub slots: SecondaryMap<Slot, PackedOption<ir::StackSlot>>,
    /// The number of each safepoint, in order, with its part of `kept`.
    safepoints: Vec<(usize, Range<usize>)>,
    kept: Vec<(Value, ir::StackSlot)>,
}

impl Translation {
    /// If the instruction is a safepoint, the values that are kept in the frame across it.
    pub fn safepoint(&self, number: usize) -> Option<&[(Value, ir::StackSlot)]> {
        let index = self.safepoints.binary_search_by_key(&number, |&(number, _)| number).ok()?;
        Some(&self.kept[self.safepoints[index].1.clone()])
    }
}

pub fn translate(target: &Target<'_>, function: &mut Function, clif: &mut ir::Function) -> Translation {
    let predecessors = graph::predecessors(function);
    graph::spread_cold(function, &predecessors);
    let function = &*function;
    let parameters = function.types_of(function.parameters());
    clif.signature = calls::signature(calls::convention(function.convention), &parameters, &function.results);
    // Locations are stored relative to the first, and the one just below it would read back as none.
    clif.params.ensure_base_srcloc(SourceLoc::new(0));

    let blocks = function.blocks.values().map(|data| {
        let block = clif.dfg.make_block();
        clif.layout.append_block(block);
        if data.cold {
            clif.layout.set_cold(block);
        }
        for &parameter in &data.parameters {
            clif.dfg.append_block_param(block, clif_type(function.values[parameter]));
        }
        block
    });
    let mut translator = Translator {
        target,
        function,
        blocks: blocks.collect(),
        cursor: FuncCursor::new(clif),
        liveness: Liveness::new(function, &predecessors),
        loop_depths: graph::loop_depths(function, &predecessors),
        predecessors,
        known: SecondaryMap::with_capacity(function.values.len()),
        state: State::default(),
        entries: SecondaryMap::new(),
        arrivals: SecondaryMap::new(),
        homes: Homes::default(),
        block: Block::ENTRY,
        entry_record: None,
        unchecked: None,
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        out: Translation::default(),
    };
    function.blocks.keys().for_each(|block| translator.block(block));
    translator.out
}

fn clif_type(ty: Type) -> ir::Type {
    match ty {
        Type::I8 => types::I8,
        Type::I16 => types::I16,
        Type::I32 => types::I32,
        Type::I64 | Type::Ref => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

type ClifValues = SmallVec<[ir::Value; 8]>;

/// How to get a value.
#[derive(Clone, Copy, Default)]
enum Known {
    /// It depends on where an object is, so [`State`] has it.
    #[default]
    Tracked,
    Plain(ir::Value),
    /// Made again at each use, as is `Static`.
    Constant(u64),
    Static(Place),
}

struct Translator<'a> {
    target: &'a Target<'a>,
    function: &'a Function,
    cursor: FuncCursor<'a>,
    blocks: Vec<ir::Block>,
    predecessors: Predecessors,
    loop_depths: SecondaryMap<Block, u32>,
    liveness: Liveness,
    known: SecondaryMap<Value, Known>,
    state: State,
    /// The state in which each block starts, once that is settled.
    entries: SecondaryMap<Block, Option<State>>,
    /// The edges that wait for that.
    arrivals: SecondaryMap<Block, Vec<Arrival>>,
    homes: Homes,
    block: Block,
    /// The [`abi::Entry`](crate::flow::abi::Entry) of a function that C calls.
    entry_record: Option<ir::StackSlot>,
    /// A reference whose null check is left to the load that follows.
    unchecked: Option<Value>,
    functions: FxHashMap<(Symbol, ir::Signature), ir::FuncRef>,
    globals: FxHashMap<Symbol, ir::GlobalValue>,
    out: Translation,
}

impl Translator<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        self.block = block;
        self.enter(block);
        if block == Block::ENTRY && self.function.convention == Convention::C {
            self.link_entry();
        }
        for (index, instruction) in data.instructions.iter().enumerate() {
            self.begin(instruction.position);
            self.instruction(instruction, &data.instructions[index + 1..]);
        }
        self.begin(data.position);
        self.terminator(&data.terminator);
    }

    fn begin(&mut self, position: Position) {
        self.out.positions.push(position);
        self.cursor.set_srcloc(SourceLoc::new(self.number() as u32));
    }

    /// Of the instruction in hand.
    fn number(&self) -> usize {
        self.out.positions.len().saturating_sub(1)
    }

    fn instruction(&mut self, instruction: &Instruction, following: &[Instruction]) {
        let results = &instruction.results[..];
        let ty = results.first().map_or(Type::I64, |&result| self.function.values[result]);
        let result = match instruction.op {
            Op::Constant(bits) => return self.known[results[0]] = Known::Constant(bits),
            Op::Address(place) if ty == Type::Ref => return self.known[results[0]] = Known::Static(place),
            Op::Unary(op, value) => self.unary(op, value),
            Op::Binary(op, left, right) => self.binary(op, left, right),
            Op::Compare(op, left, right) => self.compare(op, left, right),
            Op::Convert(op, value) => self.convert(op, value, ty),
            Op::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|it| self.value(it));
                self.cursor.ins().select(condition, then, otherwise)
            }
            Op::Address(place) => self.address(place),
            Op::Load { from, .. } => self.load(ty, from),
            Op::Store { to, value } => return self.store(to, value),
            Op::Copy { to, from, count, ref element } => return self.copy(to, from, count, element),
            Op::Zero { to, size } => return self.zero(to, size),
            Op::CompareAndSwap { place, expected, new } => self.compare_and_swap(place, expected, new),
            Op::CheckNull(value) => return self.check_null(value, following),
            Op::Allocate { descriptor, size, flexible } => {
                return self.allocate(results[0], descriptor, size, flexible);
            }
            Op::Call { convention, callee, ref arguments } => {
                return self.call(convention, callee, arguments, results);
            }
        };
        self.define(results[0], result);
    }

    fn define(&mut self, value: Value, clif: ir::Value) {
        if self.liveness.is_tracked(value) {
            self.state.define(value, clif);
        } else {
            self.known[value] = Known::Plain(clif);
        }
    }

    fn value(&mut self, value: Value) -> ir::Value {
        match (self.known[value], self.function.values[value]) {
            (Known::Plain(clif), _) => clif,
            (Known::Tracked, _) => self.fetch(value),
            (Known::Static(place), _) => self.address(place),
            (Known::Constant(bits), Type::F32) => self.cursor.ins().f32const(f32::from_bits(bits as u32)),
            (Known::Constant(bits), Type::F64) => self.cursor.ins().f64const(f64::from_bits(bits)),
            (Known::Constant(bits), ty) => self.cursor.ins().iconst(clif_type(ty), bits as i64),
        }
    }

    fn values(&mut self, values: &[Value]) -> ClifValues {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn int(&mut self, value: impl Into<i64>) -> ir::Value {
        self.cursor.ins().iconst(types::I64, value.into())
    }

    /// A block that the flow graph has no block for. It is cold if the current one is.
    fn new_block(&mut self, cold: bool) -> ir::Block {
        let func = &mut *self.cursor.func;
        let block = func.dfg.make_block();
        func.layout.insert_block_after(block, self.blocks[self.block.as_u32() as usize]);
        if cold || self.function.blocks[self.block].cold {
            func.layout.set_cold(block);
        }
        block
    }

    fn stack_slot(&mut self, size: u32, align: u32) -> ir::StackSlot {
        let data = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, size, align.max(1).ilog2() as u8);
        self.cursor.func.create_sized_stack_slot(data)
    }

    fn jump(&mut self, block: ir::Block, arguments: &[ir::Value]) {
        self.cursor.ins().jump(block, &block_arguments(arguments));
    }
}

fn block_arguments(values: &[ir::Value]) -> SmallVec<[ir::BlockArg; 8]> {
    values.iter().map(|&value| value.into()).collect()
}
