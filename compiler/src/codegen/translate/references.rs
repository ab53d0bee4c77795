//! Keeps references where the collector can update them.
//!
//! At any point a live reference is in a register (a Cranelift value), in its home in the frame, or
//! both. A safepoint saves those that are not yet at home and spoils the registers; the next use
//! fetches the value again. Where edges meet they agree on a state, and each edge makes up the
//! difference. Cold edges have no say, so that they bear the cost.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self, InstBuilder, SourceLoc, types};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{ClifValues, Translator, clif_type};
use crate::flow::{Block, Edge, Type, Value, graph};

#[derive(Clone, Copy)]
struct Location {
    register: Option<ir::Value>,
    at_home: bool,
}

const AT_HOME: Location = Location { register: None, at_home: true };

/// Where the references are. Some may be dead since the last safepoint.
#[derive(Clone, Default)]
pub struct State {
    locations: IndexMap<Value, Location, FxBuildHasher>,
    /// An object that is surely in the nursery, so that a store into it needs no barrier.
    pub young: Option<Value>,
}

impl State {
    pub fn define(&mut self, value: Value, register: ir::Value) {
        self.locations.insert(value, Location { register: Some(register), at_home: false });
    }

    /// The part that a block with these live references needs.
    fn narrowed(&self, live: &[Value]) -> Self {
        let locations = live.iter().map(|&value| (value, self.locations[&value])).collect();
        Self { locations, young: self.young }
    }
}

/// An edge whose last block is still open.
#[derive(Clone)]
pub struct Arrival {
    block: ir::Block,
    state: State,
    arguments: ClifValues,
    origin: SourceLoc,
}

/// Frame slots for references. Values whose lives do not overlap share one.
#[derive(Default)]
pub struct Homes {
    assigned: FxHashMap<Value, ir::StackSlot>,
    /// Each slot, with the number of the last instruction at which it is taken. Numbers and references
    /// have slots apart, so that a slot that is ever a root holds nothing else.
    pools: [Vec<(ir::StackSlot, u32)>; 2],
}

impl Translator<'_> {
    fn home(&mut self, value: Value) -> ir::StackSlot {
        if let Some(&home) = self.homes.assigned.get(&value) {
            return home;
        }
        let (span, pool) = (self.liveness.span(value), usize::from(self.function.values[value] == Type::Ref));
        let free = self.homes.pools[pool].iter().position(|(_, until)| until < span.start());
        let home = match free {
            Some(index) => self.homes.pools[pool].remove(index).0,
            None => self.stack_slot(8, 8),
        };
        self.homes.pools[pool].push((home, *span.end()));
        self.homes.assigned.insert(value, home);
        home
    }

    /// The register of a reference, loaded if need be.
    pub(super) fn fetch(&mut self, value: Value) -> ir::Value {
        self.state.locations[&value].register.unwrap_or_else(|| {
            let home = self.home(value);
            let register =
                self.cursor.ins().stack_load(types::I64, clif_type(self.function.values[value]), home, 0);
            self.state.locations[&value].register = Some(register);
            register
        })
    }

    fn save(&mut self, value: Value) -> ir::StackSlot {
        let home = self.home(value);
        let location = &mut self.state.locations[&value];
        if let (false, Some(register)) = (std::mem::replace(&mut location.at_home, true), location.register) {
            self.cursor.ins().stack_store(types::I64, register, home, 0);
        }
        home
    }

    pub(super) fn forget_dead_references(&mut self) {
        let number = self.number();
        self.state.locations.retain(|&value, _| self.liveness.is_needed_after(value, number));
    }

    /// Makes the current instruction a safepoint. Its operands have been fetched, and its call is next.
    pub(super) fn safepoint(&mut self) {
        self.forget_dead_references();
        let first = self.out.kept.len();
        for index in 0..self.state.locations.len() {
            let value = self.state.locations.keys()[index];
            let home = self.save(value);
            self.out.kept.extend((self.function.values[value] == Type::Ref).then_some((value, home)));
            self.state.locations[index] = AT_HOME;
        }
        self.state.young = None;
        self.out.safepoints.push((self.number(), first..self.out.kept.len()));
    }

    /// The registers of the current state, in order.
    pub(super) fn registers(&self) -> ClifValues {
        self.state.locations.values().filter_map(|location| location.register).collect()
    }

    /// Makes each register of `state` a further parameter of `block`.
    pub(super) fn pass_registers(&mut self, state: &mut State, block: ir::Block) {
        state.young = None;
        for (&value, location) in state.locations.iter_mut().filter(|(_, it)| it.register.is_some()) {
            let ty = clif_type(self.function.values[value]);
            location.register = Some(self.cursor.func.dfg.append_block_param(block, ty));
        }
    }

    /// Jumps to a block that starts in `goal`, and takes its registers after `arguments`.
    pub(super) fn jump_into(&mut self, block: ir::Block, goal: &State, mut arguments: ClifValues) {
        for (&value, location) in &goal.locations {
            if location.at_home {
                self.save(value);
            }
            if location.register.is_some() {
                arguments.push(self.fetch(value));
            }
        }
        self.jump(block, &arguments);
    }

    /// Whether an edge can lead straight to `block`, whatever the state.
    pub(super) fn takes_any_state(&mut self, block: Block) -> bool {
        let live = &self.liveness.live_in[block];
        if !live.is_empty() && self.predecessors[block].len() == 1 {
            self.entries[block] = Some(self.state.narrowed(live));
        }
        live.is_empty() || self.predecessors[block].len() == 1
    }

    /// Leaves the jump from `from` to be written once the target's state is settled.
    pub(super) fn arrive(&mut self, from: ir::Block, edge: &Edge, arguments: ClifValues) {
        let state = self.state.narrowed(&self.liveness.live_in[edge.block]);
        let origin = SourceLoc::new(self.number() as u32);
        self.arrivals[edge.block].push(Arrival { block: from, state, arguments, origin });
    }

    /// Writes the jumps that wait for `block`.
    pub(super) fn complete_arrivals(&mut self, block: Block) {
        let Some(goal) = self.entries[block].take() else { return };
        for arrival in std::mem::take(&mut self.arrivals[block]) {
            self.cursor.goto_bottom(arrival.block);
            self.cursor.set_srcloc(arrival.origin);
            self.state = arrival.state;
            self.jump_into(self.blocks[block.as_u32() as usize], &goal, arrival.arguments);
        }
        self.entries[block] = Some(goal);
    }

    /// Starts the translation of a block.
    pub(super) fn enter(&mut self, block: Block) {
        let clif = self.blocks[block.as_u32() as usize];
        self.state = if self.arrivals[block].is_empty() {
            // Only a handler has live references that no edge has spoken for, and a call left them at home.
            let at_home = self.liveness.live_in[block].iter().map(|&value| (value, AT_HOME));
            self.entries[block].take().unwrap_or_else(|| State { locations: at_home.collect(), young: None })
        } else {
            let mut state = self.settle(block);
            self.pass_registers(&mut state, clif);
            self.entries[block] = Some(state.clone());
            self.complete_arrivals(block);
            state
        };
        self.cursor.goto_bottom(clif);
        self.liveness.enter(self.function, block, self.out.positions.len());
        for (index, &parameter) in self.function.blocks[block].parameters.iter().enumerate() {
            self.define(parameter, self.cursor.func.dfg.block_params(clif)[index]);
        }
    }

    /// Chooses the state in which a block with several predecessors starts.
    fn settle(&self, block: Block) -> State {
        let body = graph::loop_body(block, &self.predecessors);
        let hot = body.iter().map(|&block| &self.function.blocks[block]).filter(|data| !data.cold);
        let (mut loop_calls, mut loop_uses) = (false, FxHashSet::default());
        for instruction in hot.flat_map(|data| &data.instructions) {
            loop_calls |= instruction.op.can_throw();
            instruction.op.operands(|&value| loop_uses.extend([value]));
        }
        let is_hot = |arrival: &&Arrival| !self.cursor.func.layout.is_cold(arrival.block);
        let any_hot = self.arrivals[block].iter().any(|arrival| is_hot(&arrival));
        let voters: Vec<_> =
            self.arrivals[block].iter().filter(|arrival| !any_hot || is_hot(arrival)).collect();

        let locate = |value: Value| {
            let all = |test: fn(Location) -> bool| voters.iter().all(|it| test(it.state.locations[&value]));
            let in_register = !loop_calls && (all(|it| it.register.is_some()) || loop_uses.contains(&value));
            // `pass_registers` replaces the stand-in.
            let register = in_register.then(|| ir::Value::from_u32(0));
            Location { register, at_home: !in_register || all(|it| it.at_home) }
        };
        State {
            locations: self.liveness.live_in[block].iter().map(|&it| (it, locate(it))).collect(),
            young: None,
        }
    }
}
