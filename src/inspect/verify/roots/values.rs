//! Follows every word through the registers and the frame of one function. Each value gets a number where
//! it is made; values that meet in a place that is then used are of one type, and share a class.

use std::borrow::Cow;
use std::collections::BTreeSet;

use iced_x86::{Mnemonic, OpKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::Placed;
use crate::inspect::code::flow::{Flow as Transfer, fixed_address};
use crate::inspect::roots::{DeoptValue, Place, RootFormat, Safepoint};
use crate::inspect::trace::{Cell, Effect, Effects, Trace};
use crate::inspect::{Binary, Register};

pub(super) const ALLOCATE: &[u8] = b"tart_allocate";
/// The helpers of our runtime that leave every register as it was.
const PRESERVING: [&[u8]; 2] = [ALLOCATE, b"tart_remember"];
/// What our code calls to give a large variable its value.
const FILLING: [&[u8]; 2] = [b"memset", b"memmove"];
/// rdi, rsi, rdx, rcx, r8 and r9.
const ARGUMENTS: [Register; 6] =
    [Register(5), Register(4), Register(1), Register(2), Register(8), Register(9)];

/// The most blocks, or safepoints, times cells that are followed.
const MAX_STATE: usize = 40_000_000;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// In this cell on entry.
    Entry(u32),
    /// Made by a step, in a cell.
    Step(u32, u32),
    /// One of several that reach a block in a cell.
    Join(u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    source: Source,
    /// The step of the first safepoint that did not list it, the cell that it was in, and what it was there.
    missed: Option<(u32, u32, Source)>,
    /// Copied since then, which shows that the code means to use it.
    is_fetched: bool,
    /// On every path a constant, which no collector moves.
    is_constant: bool,
    /// On some path.
    is_written: bool,
}

/// A use of a value that a safepoint did not list.
pub(super) struct StaleUse {
    pub source: Source,
    pub safepoint: usize,
    pub held_in: Cell,
    pub step: usize,
    pub kind: UseKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UseKind {
    Dereferenced,
    Read,
    /// In this cell, as the callee sees it.
    Passed(Cell),
    Returned,
    Listed,
}

#[derive(Default)]
pub(super) struct Flow {
    pub cells: Vec<Cell>,
    /// Each value that a safepoint lists, with the step and the place.
    pub listed: Vec<(Source, usize, Place)>,
    /// The values that are used, so that what they join is of one type.
    pub used: FxHashSet<Source>,
    pub joins: FxHashMap<Source, Vec<Source>>,
    /// A value made by adding to another.
    pub derived: Vec<(Source, Source)>,
    /// The values that may be arguments at each direct call, by callee.
    pub passed: Vec<(u64, Cell, Source)>,
    pub returned: Vec<Source>,
    pub stale_uses: Vec<StaleUse>,
    pub unwritten: Vec<(usize, Place)>,
}

struct Follower<'a> {
    binary: &'a Binary,
    trace: &'a Trace,
    placed: &'a Placed<'a>,
    effects: Vec<Effect>,
    index_of: FxHashMap<Cell, u32>,
    /// The lowest slot whose address is taken. Any slot from there up may be written unseen.
    lowest_escape: i64,
    /// Facts are gathered on a last pass, once the states have settled.
    is_recording: bool,
    flow: Flow,
}

/// `None` if the function is too large.
pub(super) fn follow(binary: &Binary, trace: &Trace, placed: &Placed<'_>) -> Option<Flow> {
    let mut factory = Effects::default();
    let effects: Vec<Effect> = trace.steps.iter().map(|step| factory.of(step)).collect();
    let touched = effects.iter().flat_map(|effect| {
        effect.writes.iter().copied().chain(effect.copies.iter().flat_map(|&(to, from)| [to, from]))
    });
    let listed = placed.iter().flat_map(|(&index, safepoint)| {
        safepoint.roots.iter().filter_map(move |root| trace.steps[index].cell_of(root.place))
    });
    let general = (0..16).map(|number| Cell::Register(Register(number)));
    let cells: Vec<Cell> =
        general.chain(touched).chain(listed).collect::<BTreeSet<_>>().into_iter().collect();
    if cells.len().saturating_mul(trace.blocks.len().max(placed.len())) > MAX_STATE {
        return None;
    }
    let mut follower = Follower {
        binary,
        trace,
        placed,
        index_of: cells.iter().copied().zip(0..).collect(),
        lowest_escape: effects.iter().filter_map(|effect| effect.escapes).min().unwrap_or(i64::MAX),
        effects,
        is_recording: false,
        flow: Flow { cells, ..Flow::default() },
    };
    follower.run();
    Some(follower.flow)
}

impl Content {
    fn new(source: Source) -> Content {
        Content { source, missed: None, is_fetched: false, is_constant: false, is_written: true }
    }

    fn joined(self, other: Content, join: Source) -> Content {
        Content {
            source: if self.source == other.source { self.source } else { join },
            missed: if other.is_fetched && !self.is_fetched {
                other.missed
            } else {
                self.missed.or(other.missed)
            },
            is_fetched: self.is_fetched || other.is_fetched,
            is_constant: self.is_constant && other.is_constant,
            is_written: self.is_written || other.is_written,
        }
    }
}

impl Follower<'_> {
    fn run(&mut self) {
        let mut on_entry: Vec<Option<Vec<Content>>> = vec![None; self.trace.blocks.len()];
        let initial = self.flow.cells.iter().zip(0..).map(|(cell, index)| Content {
            is_written: !matches!(cell, Cell::Stack(..-8)),
            ..Content::new(Source::Entry(index))
        });
        let Some(first) = on_entry.first_mut() else { return };
        *first = Some(initial.collect());
        let mut pending = BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let Some(leaving) = on_entry[block].clone().map(|state| self.run_block(block, state)) else {
                continue;
            };
            for &next in &self.trace.successors[block] {
                let leaving = self.arriving(block, next, &leaving);
                let merged = on_entry[next].as_ref().map_or_else(
                    || leaving.to_vec(),
                    |known| {
                        known
                            .iter()
                            .zip(leaving.iter())
                            .zip(0..)
                            .map(|((old, new), cell)| old.joined(*new, Source::Join(next as u32, cell)))
                            .collect()
                    },
                );
                if on_entry[next].as_ref() != Some(&merged) {
                    on_entry[next] = Some(merged);
                    pending.insert(next);
                }
            }
        }
        self.is_recording = true;
        for (block, state) in on_entry.iter().enumerate() {
            let Some(leaving) = state.clone().map(|state| self.run_block(block, state)) else { continue };
            for &next in &self.trace.successors[block] {
                let Some(known) = &on_entry[next] else { continue };
                let leaving = self.arriving(block, next, &leaving);
                // Null is of every type.
                for (join, part) in known
                    .iter()
                    .zip(leaving.iter())
                    .filter(|(join, part)| join.source != part.source && !part.is_constant && part.is_written)
                {
                    self.flow.joins.entry(join.source).or_default().push(part.source);
                }
            }
        }
    }

    /// A handler finds the exception where the call would have left its result.
    fn arriving<'s>(&self, from: usize, to: usize, leaving: &'s [Content]) -> Cow<'s, [Content]> {
        let mut state = Cow::Borrowed(leaving);
        if self.trace.is_unwind_edge(from, to) {
            for (cell, content) in
                (0..16).zip(state.to_mut()).filter(|(cell, _)| !Register(*cell).is_callee_saved())
            {
                *content = Content::new(Source::Join(to as u32, cell.into()));
            }
        }
        state
    }

    fn run_block(&mut self, block: usize, mut state: Vec<Content>) -> Vec<Content> {
        for index in self.trace.blocks[block].clone() {
            if self.is_recording {
                self.record(index, &state);
            }
            if let Some(safepoint) = self.placed.get(&index) {
                self.collect(index, safepoint, &mut state);
            }
            self.execute(index, &mut state);
        }
        state
    }

    fn cell(&self, cell: Cell) -> Option<usize> {
        self.index_of.get(&cell).map(|&index| index as usize)
    }

    fn callee(&self, index: usize) -> Option<u64> {
        match self.binary.flow_of(&self.trace.steps[index].instruction) {
            Transfer::Call(callee) => callee,
            _ => None,
        }
    }

    fn execute(&self, index: usize, state: &mut [Content]) {
        let (effect, step) = (&self.effects[index], &self.trace.steps[index]);
        let callee = step.is_call().then(|| self.binary.symbol_at(self.callee(index)?)).flatten();
        if callee.is_some_and(|callee| PRESERVING.contains(&callee.raw_name())) {
            return;
        }
        let imported = step.is_call().then(|| self.binary.import_at(self.callee(index)?)).flatten();
        if imported.or(callee).is_some_and(|callee| FILLING.contains(&callee.unversioned())) {
            // The address may have been spilled, so any slot that it could lead to starts afresh.
            let reachable =
                |cell: &Cell| matches!(*cell, Cell::Stack(offset) if offset >= self.lowest_escape);
            for (cell, content) in self.flow.cells.iter().zip(&mut *state) {
                content.missed = content.missed.filter(|_| !reachable(cell));
            }
        }
        // Pushes and pops also save registers and align the stack, with whatever is at hand.
        let is_deliberate = !matches!(step.instruction.mnemonic(), Mnemonic::Push | Mnemonic::Pop);
        let copied: smallvec::SmallVec<[_; 2]> = effect
            .copies
            .iter()
            .filter_map(|&(to, from)| Some((self.cell(to)?, state[self.cell(from)?])))
            .collect();
        let is_constant = self.makes_constant(index) || self.cancels_a_copy(index, state);
        for cell in effect.writes.iter().filter_map(|&cell| self.cell(cell)) {
            state[cell] = Content { is_constant, ..Content::new(Source::Step(index as u32, cell as u32)) };
        }
        for (to, content) in copied {
            state[to] = Content {
                is_fetched: content.missed.is_some() && is_deliberate,
                is_written: true,
                ..content
            };
        }
    }

    /// Cranelift may zero a register as `mov rsi, rax; xor rsi, rax`, whatever `rax` holds.
    fn cancels_a_copy(&self, index: usize, state: &[Content]) -> bool {
        let instruction = &self.trace.steps[index].instruction;
        let source =
            |register| Some(state[self.cell(Cell::Register(Register::containing(register)?))?].source);
        instruction.mnemonic() == Mnemonic::Xor
            && source(instruction.op0_register())
                .is_some_and(|it| source(instruction.op1_register()) == Some(it))
    }

    fn makes_constant(&self, index: usize) -> bool {
        let instruction = &self.trace.steps[index].instruction;
        let fixed = fixed_address(instruction);
        match instruction.mnemonic() {
            Mnemonic::Xor | Mnemonic::Xorps | Mnemonic::Pxor => {
                instruction.op1_kind() == OpKind::Register
                    && instruction.op0_register() == instruction.op1_register()
            }
            Mnemonic::Lea => fixed.is_some() || self.effects[index].escapes.is_some(),
            Mnemonic::Mov => {
                instruction.try_immediate(1).is_ok()
                    || fixed.is_some_and(|slot| self.binary.got_entry(slot).is_some())
            }
            _ => false,
        }
    }

    /// The collector may move every object here, and updates only the places that are listed.
    fn collect(&mut self, index: usize, safepoint: &Safepoint, state: &mut [Content]) {
        let step = &self.trace.steps[index];
        let mut is_listed = vec![false; state.len()];
        for root in &safepoint.roots {
            let Some((cell, at)) = step.cell_of(root.place).and_then(|cell| Some((cell, self.cell(cell)?)))
            else {
                continue;
            };
            is_listed[at] = true;
            if self.is_recording {
                self.flow.listed.push((state[at].source, index, root.place));
                self.note_use(index, state[at], UseKind::Listed);
                let is_in_frame = |offset| {
                    step.frame_offset(Register::RSP)
                        .is_some_and(|top| (top..self.lowest_escape).contains(&offset))
                };
                if !state[at].is_written && matches!(cell, Cell::Stack(offset) if is_in_frame(offset)) {
                    self.flow.unwritten.push((index, root.place));
                }
            }
            (state[at].missed, state[at].is_fetched) = (None, false);
        }
        let deopt = safepoint
            .deopt
            .iter()
            .filter_map(|value| if let DeoptValue::In(place) = value { step.cell_of(*place) } else { None });
        let deopt: Vec<usize> = deopt.filter_map(|cell| self.cell(cell)).collect();
        for (at, content) in state.iter_mut().enumerate() {
            let may_be_rewritten = matches!(self.flow.cells[at], Cell::Stack(offset) if offset == self.lowest_escape && safepoint.format == RootFormat::Llvm);
            if !is_listed[at]
                && content.is_written
                && !content.is_constant
                && !may_be_rewritten
                && !deopt.contains(&at)
            {
                content.missed.get_or_insert((index as u32, at as u32, content.source));
                content.is_fetched = false;
            }
        }
    }

    fn record(&mut self, index: usize, state: &[Content]) {
        let (trace, content_of) =
            (self.trace, |follower: &Self, cell: Cell| follower.cell(cell).map(|at| state[at]));
        let (instruction, dereferenced) = (&trace.steps[index].instruction, self.effects[index].dereferenced);
        let is_stack_upkeep = matches!(
            instruction.mnemonic(),
            Mnemonic::Push | Mnemonic::Pop | Mnemonic::Ret | Mnemonic::Leave
        );
        let uses_values = !is_stack_upkeep && !self.cancels_a_copy(index, state);
        for cell in self.effects[index].reads.clone().into_iter().filter(|_| uses_values) {
            let kind = if dereferenced.map(Cell::Register) == Some(cell) {
                UseKind::Dereferenced
            } else {
                UseKind::Read
            };
            content_of(self, cell).into_iter().for_each(|content| self.note_use(index, content, kind));
        }
        let base = match instruction.mnemonic() {
            Mnemonic::Lea => Register::containing(instruction.memory_base()),
            Mnemonic::Add if instruction.try_immediate(1).is_ok() => {
                Register::containing(instruction.op0_register())
            }
            _ => None,
        };
        if let Some((base, result)) = base.zip(Register::containing(instruction.op0_register())) {
            self.flow
                .derived
                .push((Source::Step(index as u32, result.0.into()), state[usize::from(base.0)].source));
        }
        let transfer = self.binary.flow_of(instruction);
        if transfer == Transfer::Return {
            let result = state[usize::from(Register::RAX.0)];
            self.flow.returned.push(result.source);
            self.note_implicit_use(index, result, UseKind::Returned);
        }
        let is_tail_call = matches!(transfer, Transfer::Jump(_) | Transfer::IndirectJump)
            && trace.successors[trace.steps[index].block].is_empty();
        if matches!(transfer, Transfer::Call(_)) || is_tail_call {
            // What is at the top of the stack may be an argument too.
            const MOST_ON_STACK: usize = 16;
            let top = trace.steps[index].frame_offset(Register::RSP).into_iter();
            let on_stack = top
                .flat_map(|top| (top..0).step_by(8).map(move |at| (Cell::Stack(at - top), Cell::Stack(at))));
            let in_registers = ARGUMENTS.map(|register| (Cell::Register(register), Cell::Register(register)));
            let callee = self.callee(index);
            for (parameter, argument) in in_registers.into_iter().chain(on_stack.take(MOST_ON_STACK)) {
                let Some(content) = content_of(self, argument) else { break };
                self.flow.passed.extend(callee.map(|callee| (callee, parameter, content.source)));
                self.note_implicit_use(index, content, UseKind::Passed(parameter));
            }
        }
    }

    /// No instruction says which registers are arguments or results; a value counts if it was just fetched.
    /// What it may have been joined with since is perhaps only a leftover, so that join counts for nothing.
    fn note_implicit_use(&mut self, step: usize, content: Content, kind: UseKind) {
        if content.is_fetched {
            self.note_if_stale(step, content, kind);
        }
    }

    fn note_use(&mut self, step: usize, content: Content, kind: UseKind) {
        self.flow.used.insert(content.source);
        self.note_if_stale(step, content, kind);
    }

    fn note_if_stale(&mut self, step: usize, content: Content, kind: UseKind) {
        if let Some((safepoint, cell, source)) = content.missed {
            let held_in = self.flow.cells[cell as usize];
            self.flow.used.insert(source);
            self.flow.stale_uses.push(StaleUse {
                source,
                safepoint: safepoint as usize,
                held_in,
                step,
                kind,
            });
        }
    }
}
