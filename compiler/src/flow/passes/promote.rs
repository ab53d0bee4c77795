//! Turns slots into SSA values, where only loads and stores touch them.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::edit::Aliases;
use crate::flow::graph::{self, Dominators, Predecessors};
use crate::flow::{
    Base, Block, Conversion, Function, Instruction, Op, Place, Promoted, Scope, Slot, Type, Value,
};

/// A slot with more pieces than this is better off in memory.
const MOST_PIECES: usize = 32;

/// Each declaration opens a scope. A variable behind more than this many stays in memory, since the
/// work on registers grows with the number of live values times the length of the function.
const DEEPEST_SCOPE: u32 = 200;

/// The scalars through which some memory is accessed, by offset.
#[derive(Clone, Default)]
pub struct Pieces(SmallVec<[(u32, Type); 4]>);

impl Pieces {
    /// Returns false if the access overlaps another that is not of the same size.
    pub fn add(&mut self, offset: i32, ty: Type) -> bool {
        let Ok(offset) = u32::try_from(offset) else { return false };
        match self
            .0
            .iter()
            .find(|&&(start, other)| start < offset + ty.size() && offset < start + other.size())
        {
            Some(&(start, other)) => {
                (start, other.size()) == (offset, ty.size()) && (other == Type::Ref) == (ty == Type::Ref)
            }
            None => {
                self.0.push((offset, ty));
                self.0.len() <= MOST_PIECES
            }
        }
    }

    /// Whether a range of bytes takes in only whole pieces.
    pub fn respects(&self, from: i32, size: u32) -> bool {
        let splits =
            |bound: u32| self.0.iter().any(|&(start, ty)| start < bound && bound < start + ty.size());
        u32::try_from(from).is_ok_and(|from| !splits(from) && !splits(from + size))
    }
}

/// A piece of a slot.
struct Variable {
    slot: Slot,
    offset: u32,
    ty: Type,
}

struct Variables {
    all: Vec<Variable>,
    /// `None` for a slot that stays in memory.
    by_slot: SecondaryMap<Slot, Option<Range<usize>>>,
}

impl Variables {
    fn find(function: &Function) -> Self {
        let mut pieces = SecondaryMap::<Slot, Option<Pieces>>::new();
        let mut escapes = SecondaryMap::<Slot, bool>::new();
        let mut depths = SecondaryMap::<Scope, u32>::new();
        function.scopes.iter().skip(1).for_each(|(scope, data)| depths[scope] = depths[data.parent] + 1);
        function.slots.iter().for_each(|(slot, data)| escapes[slot] = depths[data.scope] > DEEPEST_SCOPE);
        let mut zeroed = Vec::new();
        for instruction in function.instructions() {
            for place in instruction.op.places() {
                let Base::Slot(slot) = place.base else { continue };
                let pieces = pieces[slot].get_or_insert_default();
                escapes[slot] |= !match instruction.op {
                    Op::Load { .. } => pieces.add(place.offset, function.values[instruction.results[0]]),
                    Op::Store { value, .. } => pieces.add(place.offset, function.values[value]),
                    Op::Zero { size, .. } => {
                        zeroed.push((slot, place.offset, size));
                        true
                    }
                    _ => false,
                };
            }
        }
        for (slot, offset, size) in zeroed {
            escapes[slot] |= pieces[slot].as_ref().is_some_and(|pieces| !pieces.respects(offset, size));
        }
        let mut variables = Self { all: Vec::new(), by_slot: SecondaryMap::new() };
        for (slot, pieces) in pieces.iter().filter(|&(slot, _)| !escapes[slot]) {
            let (Some(pieces), first) = (pieces, variables.all.len()) else { continue };
            variables.all.extend(pieces.0.iter().map(|&(offset, ty)| Variable { slot, offset, ty }));
            variables.by_slot[slot] = Some(first..variables.all.len());
        }
        variables
    }

    /// The variables that start within `size` bytes of a place, if its slot is promoted.
    fn at(&self, place: Place, size: u32) -> Option<impl Iterator<Item = usize>> {
        let Base::Slot(slot) = place.base else { return None };
        let bytes = place.offset as u32..place.offset as u32 + size;
        Some(self.by_slot[slot].clone()?.filter(move |&index| bytes.contains(&self.all[index].offset)))
    }

    fn written_by(&self, op: &Op) -> Option<impl Iterator<Item = usize>> {
        match *op {
            Op::Store { to, .. } => self.at(to, 1),
            Op::Zero { to, size } => self.at(to, size),
            _ => None,
        }
    }
}

pub fn promote_slots(function: &mut Function) -> bool {
    let variables = Variables::find(function);
    if variables.by_slot.is_empty() {
        return false;
    }
    let predecessors = graph::predecessors(function);
    let dominators = Dominators::new(function, &predecessors);
    let merges = place_parameters(function, &variables, &predecessors, &dominators);
    let mut renamer = Renamer {
        variables: &variables,
        current: vec![None; variables.all.len()],
        undo: Vec::new(),
        zeros: IndexMap::default(),
        aliases: Aliases::default(),
    };
    let mut open: Vec<(Block, usize)> = Vec::new();
    for block in dominators.preorder() {
        while let Some((_, mark)) = open.pop_if(|(outer, _)| !dominators.dominates(*outer, block)) {
            renamer.undo.drain(mark..).rev().for_each(|(variable, value)| renamer.current[variable] = value);
        }
        open.push((block, renamer.undo.len()));
        renamer.block(function, block, &merges);
    }
    function.define_constants(renamer.zeros);
    renamer.aliases.apply(function);
    // Most of the new parameters carry a variable that is out of scope.
    super::dead::remove_dead_values(function);
    true
}

/// For each block, the variables that it takes as further parameters.
type Merges = SecondaryMap<Block, Vec<usize>>;

/// A variable merges on the iterated dominance frontier of its stores.
fn place_parameters(
    function: &Function,
    variables: &Variables,
    predecessors: &Predecessors,
    dominators: &Dominators,
) -> Merges {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    let mut stores = vec![SmallVec::<[Block; 2]>::new(); variables.all.len()];
    for (block, data) in function.blocks.iter() {
        for &(mut from) in &predecessors[block] {
            while from != dominators.parent(block) && frontiers[from].last() != Some(&block) {
                frontiers[from].push(block);
                from = dominators.parent(from);
            }
        }
        let written =
            data.instructions.iter().filter_map(|instruction| variables.written_by(&instruction.op));
        written.flatten().for_each(|variable| stores[variable].push(block));
    }

    // A variable that one block stores, and that no other reads, needs no merge; nor does one that
    // is stored once, before every load.
    let mut needs_merges = vec![false; variables.all.len()];
    let mut is_stored = needs_merges.clone();
    for (block, data) in function.blocks.iter() {
        for instruction in &data.instructions {
            variables.written_by(&instruction.op).into_iter().flatten().for_each(|it| is_stored[it] = true);
            let Op::Load { from, .. } = instruction.op else { continue };
            for variable in variables.at(from, 1).into_iter().flatten() {
                let is_settled = match stores[variable][..] {
                    [] => true,
                    [first, .., last] => first == block && last == block && is_stored[variable],
                    [only] => dominators.dominates(only, block) && is_stored[variable],
                };
                needs_merges[variable] |= !is_settled;
            }
        }
    }

    let mut merges = Merges::new();
    for (variable, mut pending) in
        stores.into_iter().enumerate().filter(|&(variable, _)| needs_merges[variable])
    {
        while let Some(block) = pending.pop() {
            for &frontier in &frontiers[block] {
                if merges[frontier].last() != Some(&variable) {
                    merges[frontier].push(variable);
                    pending.push(frontier);
                }
            }
        }
    }
    merges
}

struct Renamer<'a> {
    variables: &'a Variables,
    /// `None` stands for zero.
    current: Vec<Option<Value>>,
    undo: Vec<(usize, Option<Value>)>,
    zeros: IndexMap<(Type, u64), Value, FxBuildHasher>,
    aliases: Aliases,
}

impl Renamer<'_> {
    fn get(&mut self, function: &mut Function, variable: usize) -> Value {
        let ty = self.variables.all[variable].ty;
        self.current[variable]
            .unwrap_or_else(|| *self.zeros.entry((ty, 0)).or_insert_with(|| function.values.push(ty)))
    }

    fn set(&mut self, function: &mut Function, variable: usize, value: Option<Value>) {
        self.undo.push((variable, std::mem::replace(&mut self.current[variable], value)));
        let Variable { slot, offset, ty } = self.variables.all[variable];
        if let (Some(value), Type::Ref, Some(_)) = (value, ty, &function.slots[slot].variable) {
            function.promoted.push(Promoted { value, slot, offset });
        }
    }

    fn block(&mut self, function: &mut Function, block: Block, merges: &Merges) {
        let (variables, mut data) = (self.variables, function.blocks[block].take());
        for &variable in &merges[block] {
            let parameter = function.values.push(variables.all[variable].ty);
            data.parameters.push(parameter);
            self.set(function, variable, Some(parameter));
        }
        data.instructions.retain_mut(|instruction| self.instruction(function, instruction));
        for edge in data.terminator.edges_mut() {
            edge.arguments.extend(merges[edge.block].iter().map(|&variable| self.get(function, variable)));
        }
        function.blocks[block] = data;
    }

    /// Returns whether the instruction stays. An access as another type stays as a conversion.
    fn instruction(&mut self, function: &mut Function, instruction: &mut Instruction) -> bool {
        let variables = self.variables;
        match instruction.op {
            Op::Load { from, .. } => {
                let Some(variable) = variables.at(from, 1).and_then(|mut it| it.next()) else { return true };
                let (value, result) = (self.get(function, variable), instruction.results[0]);
                if function.values[value] == function.values[result] {
                    self.aliases.set(result, value);
                    return false;
                }
                instruction.op = Op::Convert(Conversion::Bits, value);
                true
            }
            Op::Store { to, value } => {
                let Some(variable) = variables.at(to, 1).and_then(|mut it| it.next()) else { return true };
                let ty = variables.all[variable].ty;
                let converted = (function.values[value] != ty).then(|| function.values.push(ty));
                *instruction =
                    Instruction::new(Op::Convert(Conversion::Bits, value), converted, instruction.position);
                self.set(function, variable, converted.or(Some(value)));
                converted.is_some()
            }
            Op::Zero { to, size } => {
                let Some(zeroed) = variables.at(to, size) else { return true };
                zeroed.for_each(|variable| self.set(function, variable, None));
                false
            }
            _ => true,
        }
    }
}
