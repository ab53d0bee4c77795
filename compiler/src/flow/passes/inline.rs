//! Replaces calls with the bodies of their callees. Each body keeps its positions, in a scope that
//! says where it was inlined.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::edit::Aliases;
use super::handlers;
use crate::flow::{
    Base, Block, BlockData, Callee, Convention, Edge, Function, Inlined, Instruction, Linkage, Op, Position,
    Promoted, Scope, ScopeData, Slot, SlotData, Symbol, Terminator, Unit, Value, graph,
};

/// The largest callee that is inlined at a call in a cold block, at any other, and at one that is in
/// a loop or is given a new object.
const COLD_LIMIT: usize = 4;
const USUAL_LIMIT: usize = 40;
const HOT_LIMIT: usize = 120;
/// A function of this size takes in only callees up to [`COLD_LIMIT`].
const LARGE_FUNCTION: usize = 3000;
const DEEPEST_INLINING: usize = 12;
const DEEPEST_UNROLLING: usize = 2;

/// Copies of the functions that may be inlined, each with its size.
#[derive(Default)]
pub struct Bodies(FxHashMap<Symbol, (Function, usize)>);

impl Bodies {
    pub fn offer(&mut self, unit: &Unit, function: &Function) {
        let is_fixed = unit.symbols[function.symbol].linkage != Linkage::Weak;
        let size = size_of(function);
        if is_fixed && function.convention == Convention::Tart && !function.never_inline && size <= HOT_LIMIT
        {
            self.0.insert(function.symbol, (function.clone(), size));
        } else {
            self.0.remove(&function.symbol);
        }
    }
}

/// Roughly in instructions. Those on the way to a failure count for half.
fn size_of(function: &Function) -> usize {
    let block = |data: &BlockData| {
        let weight = |instruction: &Instruction| match instruction.op {
            Op::Constant(_) | Op::Address(_) | Op::CheckNull(_) => 0,
            Op::Call { .. } => 3,
            Op::Allocate { .. } => 6,
            _ => 1,
        };
        let size = data.instructions.iter().map(weight).sum::<usize>() + data.terminator.edges().len() / 2;
        if data.cold || matches!(data.terminator, Terminator::Throw(_) | Terminator::Unreachable) {
            size / 2
        } else {
            size
        }
    };
    function.blocks.values().map(block).sum()
}

pub fn inline_calls(function: &mut Function, bodies: &Bodies) -> bool {
    let predecessors = graph::predecessors(function);
    graph::spread_cold(function, &predecessors);
    let loop_depths = graph::loop_depths(function, &predecessors);
    let mut is_new_object = SecondaryMap::<Value, bool>::new();
    for instruction in
        function.instructions().filter(|it| matches!(it.op, Op::Allocate { flexible: None, .. }))
    {
        is_new_object[instruction.results[0]] = true;
    }

    let (mut size, mut aliases, mut changed) = (size_of(function), Aliases::default(), false);
    for block in function.blocks.keys() {
        let mut current = block;
        for instruction in std::mem::take(&mut function.blocks[block].instructions) {
            let limit = |arguments: &[Value]| match () {
                () if function.blocks[current].cold || size > LARGE_FUNCTION => COLD_LIMIT,
                () if loop_depths[block] > 0 || arguments.iter().any(|&value| is_new_object[value]) => {
                    HOT_LIMIT
                }
                () => USUAL_LIMIT,
            };
            if let Op::Call { convention: Convention::Tart, callee: Callee::Direct(symbol), arguments } =
                &instruction.op
                && let Some((callee, callee_size)) =
                    bodies.0.get(symbol).filter(|(_, size)| *size <= limit(arguments))
                && callee.types_of(callee.parameters()) == function.types_of(arguments)
                && callee.results[..] == function.types_of(&instruction.results)[..]
                && may_nest(function, size, instruction.position.scope, callee)
            {
                current = splice(function, current, &instruction, arguments, callee, &mut aliases);
                (size, changed) = (size + callee_size, true);
            } else {
                function.blocks[current].instructions.push(instruction);
            }
        }
    }
    if changed {
        aliases.apply(function);
        graph::sort(function);
        handlers::isolate(function);
    }
    changed
}

/// Only a function's calls to itself are unrolled, and only while it stays small.
fn may_nest(function: &Function, size: usize, scope: Scope, callee: &Function) -> bool {
    let scopes =
        std::iter::successors(Some(scope), |&it| (it != Scope::ROOT).then(|| function.scopes[it].parent));
    let frames = || scopes.clone().filter_map(|scope| function.scopes[scope].inlined.as_ref());
    let copies = frames().filter(|it| (it.declared, &it.name) == (callee.position, &callee.name)).count();
    let may_repeat = callee.symbol == function.symbol && copies < DEEPEST_UNROLLING && size <= HOT_LIMIT;
    frames().count() < DEEPEST_INLINING && (may_repeat || copies == 0 && callee.symbol != function.symbol)
}

/// Ends `block` with a jump into a copy of `callee`, and returns the block to which that returns.
fn splice(
    function: &mut Function,
    block: Block,
    call: &Instruction,
    arguments: &[Value],
    callee: &Function,
    aliases: &mut Aliases,
) -> Block {
    let first_scope = function.scopes.len() as u32;
    let scope = |scope: Scope| Scope::from_u32(first_scope + scope.as_u32());
    let position = |position: Position| Position { scope: scope(position.scope), ..position };
    let inlined = Inlined { name: callee.name.clone(), declared: callee.position, call: call.position };
    function.scopes.push(ScopeData { parent: call.position.scope, inlined: Some(Box::new(inlined)) });
    for data in callee.scopes.values().skip(1) {
        let inlined =
            data.inlined.as_deref().map(|it| Box::new(Inlined { call: position(it.call), ..it.clone() }));
        function.scopes.push(ScopeData { parent: scope(data.parent), inlined });
    }

    // Only the values and slots that are still in use are copied.
    let mut values = FxHashMap::<Value, Value>::default();
    for value in callee.blocks.values().flat_map(BlockData::definitions) {
        values.insert(value, function.values.push(callee.values[value]));
    }
    callee
        .parameters()
        .iter()
        .zip(arguments)
        .for_each(|(parameter, &argument)| aliases.set(values[parameter], argument));
    let mut slots = FxHashMap::<Slot, Slot>::default();
    let mut slot = |slot: Slot| {
        let data = &callee.slots[slot];
        *slots
            .entry(slot)
            .or_insert_with(|| function.slots.push(SlotData { scope: scope(data.scope), ..data.clone() }))
    };
    let promoted = |it: &Promoted| {
        Some(Promoted { value: *values.get(&it.value)?, slot: slot(it.slot), offset: it.offset })
    };
    function.promoted.extend(callee.promoted.iter().filter_map(promoted));

    let first_block = function.blocks.len() as u32;
    let renumber = |block: Block| Block::from_u32(first_block + block.as_u32());
    let after = Block::from_u32(first_block + callee.blocks.len() as u32);
    let caller = &mut function.blocks[block];
    let (handler, cold) = (caller.handler.take(), caller.cold);
    let terminator =
        std::mem::replace(&mut caller.terminator, Terminator::Jump(renumber(Block::ENTRY).into()));
    let end = std::mem::replace(&mut caller.position, call.position);
    for (number, original) in callee.blocks.iter() {
        let mut copy = original.clone();
        copy.parameters.retain(|_| number != Block::ENTRY);
        copy.operands_mut(|value| *value = values[value]);
        copy.parameters.iter_mut().for_each(|value| *value = values[value]);
        for instruction in &mut copy.instructions {
            instruction.results.iter_mut().for_each(|value| *value = values[value]);
            instruction.position = position(instruction.position);
            for place in instruction.op.places_mut() {
                if let Base::Slot(original) = &mut place.base {
                    *original = slot(*original);
                }
            }
        }
        copy.terminator.edges_mut().iter_mut().for_each(|edge| edge.block = renumber(edge.block));
        if let Terminator::Return(results) = &copy.terminator {
            copy.terminator = Terminator::Jump(Edge::new(after, results));
        }
        (copy.position, copy.handler) = (position(copy.position), copy.handler.map(renumber).or(handler));
        copy.cold |= cold;
        function.blocks.push(copy);
    }
    function.blocks.push(BlockData {
        parameters: call.results.clone(),
        cold,
        ..BlockData::ending_in(terminator, end)
    })
}
