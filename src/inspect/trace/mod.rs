//! A function's instructions with the stack pointer followed through them, so that a stack slot has one
//! name however it is addressed. The ground for following values and for checking unwind rules.

mod effects;

use std::ops::Range;

use iced_x86::{InstructionInfoFactory, Mnemonic, OpKind};

pub(crate) use effects::{Effect, Effects};

use super::code::flow::{is_padding, written_registers};
use super::code::unwind::row_at;
use super::code::{Decoded, UnwindRow};
use super::graph::diagram::EdgeKind;
use super::graph::loops::reverse_postorder;
use super::roots::Place;
use super::{Binary, Cfg, Register, Slot, Symbol};

/// A place that holds a word: a general register, or the stack at an offset from the canonical frame address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Cell {
    Register(Register),
    Stack(i64),
}

/// For each general register that points into the frame, its offset from the canonical frame address.
type Pointers = [Option<i32>; 16];

pub(crate) struct Step {
    pub instruction: Decoded,
    pub block: usize,
    /// Before the instruction runs.
    pointers: Pointers,
}

pub(crate) struct Trace {
    pub cfg: Cfg,
    /// Block after block, so step 0 is the entry.
    pub steps: Vec<Step>,
    /// The steps of each block.
    pub blocks: Vec<Range<usize>>,
    /// The edges of the graph, without those after a call that the unwind rules show not to return.
    pub successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// In address order.
    pub rows: Vec<UnwindRow>,
    by_address: Vec<usize>,
    is_followed: Vec<bool>,
}

impl Step {
    /// Where `register` points, as an offset from the canonical frame address.
    pub fn frame_offset(&self, register: Register) -> Option<i64> {
        self.pointers.get(usize::from(register.0)).copied().flatten().map(i64::from)
    }

    pub fn cell_of(&self, place: Place) -> Option<Cell> {
        match place {
            Place::Register(register) => Some(Cell::Register(register)),
            Place::Memory(slot) => {
                Some(Cell::Stack(self.frame_offset(slot.register)?.wrapping_add(slot.offset)))
            }
        }
    }

    /// Spells a cell from `base` if that points into the frame, as the code would.
    pub fn spell(&self, cell: Cell, base: Register) -> String {
        let from = |register, offset: i64| {
            Some(
                Place::Memory(Slot { register, offset: offset.wrapping_sub(self.frame_offset(register)?) })
                    .to_string(),
            )
        };
        match cell {
            Cell::Register(register) => register.to_string(),
            Cell::Stack(offset) => from(base, offset)
                .or_else(|| from(Register::RBP, offset))
                .unwrap_or_else(|| format!("[cfa{offset:+}]")),
        }
    }

    pub fn is_call(&self) -> bool {
        self.instruction.mnemonic() == Mnemonic::Call
    }
}

impl Trace {
    pub fn of(binary: &Binary, function: &Symbol) -> Trace {
        let cfg = binary.cfg(function);
        let (mut steps, mut blocks) = (Vec::new(), Vec::new());
        for (index, block) in cfg.blocks.iter().enumerate() {
            let first = steps.len();
            steps.extend(binary.decode(block.range()).map(|instruction| Step {
                instruction,
                block: index,
                pointers: [None; 16],
            }));
            blocks.push(first..steps.len());
        }
        let mut rows: Vec<UnwindRow> =
            cfg.ranges.iter().flat_map(|range| binary.unwind_rows(range.clone())).collect();
        rows.sort_by_key(|row| row.range.start);
        let mut by_address: Vec<usize> = (0..steps.len()).collect();
        by_address.sort_by_key(|&index| steps[index].instruction.ip());
        let edges = vec![Vec::new(); blocks.len()];
        let mut trace = Trace {
            cfg,
            steps,
            blocks,
            successors: edges.clone(),
            predecessors: edges,
            rows,
            by_address,
            is_followed: Vec::new(),
        };
        // Tart's functions pop their own stack arguments.
        let callees_pop = binary.frame_records(function.range()).next().is_some();
        trace.connect(callees_pop);
        trace.is_followed = vec![false; trace.blocks.len()];
        reverse_postorder(&trace.successors).into_iter().for_each(|block| trace.is_followed[block] = true);
        trace.follow_pointers(callees_pop);
        trace
    }

    pub fn step_containing(&self, address: u64) -> Option<usize> {
        let after = self.by_address.partition_point(|&index| self.steps[index].instruction.ip() <= address);
        Some(self.by_address[after.checked_sub(1)?])
            .filter(|&index| address < self.steps[index].instruction.next_ip())
    }

    /// The steps that can run just before this one.
    pub fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> {
        let block = self.steps[index].block;
        let is_first = self.blocks[block].start == index;
        let outside = self.predecessors[block]
            .iter()
            .filter(move |_| is_first)
            .filter_map(|&from| self.blocks[from].clone().next_back());
        outside.chain((!is_first).then(|| index - 1))
    }

    /// Whether a path from the entry reaches the block, so that what is known of it does not rest on a guess.
    pub fn is_followed(&self, block: usize) -> bool {
        self.is_followed[block]
    }

    /// How many steps come before the frame's rule holds: gcc starts a cold part with a `nop` if a landing pad is first.
    pub fn leading_padding(&self) -> usize {
        self.steps.iter().take_while(|step| is_padding(&step.instruction)).count()
    }

    pub fn is_unwind_edge(&self, from: usize, to: usize) -> bool {
        self.cfg.edges_from(from).last().is_some_and(|edge| edge.to == to && edge.kind == EdgeKind::Unwind)
    }

    fn rule_at(&self, address: u64) -> Option<Slot> {
        row_at(&self.rows, address)?.frame_address
    }

    fn connect(&mut self, callees_pop: bool) {
        for edge in &self.cfg.edges {
            let mut steps = self.steps[self.blocks[edge.from].clone()].iter();
            let call = steps.rfind(|step| !is_padding(&step.instruction)).filter(|last| last.is_call());
            let frame_changes = |call: &Step| {
                self.rule_at(call.instruction.ip()) != self.rule_at(self.cfg.blocks[edge.to].address)
            };
            if edge.kind != EdgeKind::Next || callees_pop || !call.is_some_and(frame_changes) {
                self.successors[edge.from].push(edge.to);
                self.predecessors[edge.to].push(edge.from);
            }
        }
    }

    /// Where code is entered from outside, only the unwind rules can say how the frame stands.
    fn assumed(&self, block: usize) -> Pointers {
        let on_call = (block == 0).then_some(Slot { register: Register::RSP, offset: 8 });
        let mut pointers = [None; 16];
        let entry = (block == 0).then(|| self.steps.get(self.leading_padding())).flatten();
        let start = entry.map_or(self.cfg.blocks[block].address, |step| step.instruction.ip());
        let rule = row_at(&self.rows, start).map_or(on_call, |row| row.frame_address);
        if let Some(rule) = rule.filter(|rule| rule.register.0 < 16) {
            pointers[usize::from(rule.register.0)] = i32::try_from(rule.offset.wrapping_neg()).ok();
        }
        pointers
    }

    fn follow_pointers(&mut self, callees_pop: bool) {
        let mut factory = InstructionInfoFactory::new();
        let mut on_entry: Vec<Option<Pointers>> = vec![None; self.blocks.len()];
        for seed in 0..self.blocks.len() {
            if on_entry[seed].is_some() || (seed != 0 && !self.predecessors[seed].is_empty()) {
                continue;
            }
            on_entry[seed] = Some(self.assumed(seed));
            let mut pending = std::collections::BTreeSet::from([seed]);
            while let Some(block) = pending.pop_first() {
                let Some(mut pointers) = on_entry[block] else { continue };
                for index in self.blocks[block].clone() {
                    self.steps[index].pointers = pointers;
                    let popped = self
                        .steps
                        .get(index + 1)
                        .filter(|_| callees_pop)
                        .map_or(0, |next| room_made(&next.instruction));
                    advance(&mut pointers, &self.steps[index].instruction, popped, &mut factory);
                }
                for &next in &self.successors[block] {
                    let arriving = if self.is_unwind_edge(block, next) {
                        self.after_unwinding(next, pointers, block)
                    } else {
                        pointers
                    };
                    let merged = on_entry[next].map_or(arriving, |known| {
                        std::array::from_fn(|at| known[at].filter(|_| known[at] == arriving[at]))
                    });
                    // Code with no known way in must not cast doubt on what the entry established.
                    let may_change = seed == 0 || !self.is_followed[next] || on_entry[next].is_none();
                    if may_change && on_entry[next].replace(merged) != Some(merged) {
                        pending.insert(next);
                    }
                }
            }
        }
    }

    /// The unwinder drops the arguments that were pushed for the call.
    fn after_unwinding(&self, pad: usize, after_call: Pointers, from: usize) -> Pointers {
        let mut pointers = after_call;
        let rsp = usize::from(Register::RSP.0);
        let has_pushed = self.steps[self.blocks[from].clone()]
            .iter()
            .any(|step| step.instruction.mnemonic() == Mnemonic::Push);
        let at_call = self.blocks[from].clone().next_back().and_then(|last| self.steps[last].pointers[rsp]);
        pointers[rsp] = self.assumed(pad)[rsp].or(at_call.filter(|_| !has_pushed || from == 0));
        pointers
    }
}

/// The bytes that `sub rsp, N` takes.
fn room_made(instruction: &Decoded) -> i32 {
    let is_on_stack =
        instruction.mnemonic() == Mnemonic::Sub && instruction.op0_register() == iced_x86::Register::RSP;
    instruction.try_immediate(1).ok().filter(|_| is_on_stack).map_or(0, |bytes| bytes as i32)
}

/// `popped` is what the callee takes off the stack, if this is a call.
fn advance(
    pointers: &mut Pointers,
    instruction: &Decoded,
    popped: i32,
    factory: &mut InstructionInfoFactory,
) {
    let (rsp, rbp) = (usize::from(Register::RSP.0), usize::from(Register::RBP.0));
    let before = *pointers;
    let of = |register: iced_x86::Register| {
        before[usize::from(Register::containing(register).filter(|_| register.is_gpr64())?.0)]
    };
    let immediate = || instruction.try_immediate(1).ok().map(|number| number as i32);
    let result = match instruction.mnemonic() {
        Mnemonic::Call => {
            let is_kept = |at: usize| Register(at as u16).is_callee_saved();
            *pointers = std::array::from_fn(|at| before[at].filter(|_| is_kept(at)));
            pointers[rsp] = before[rsp].and_then(|offset| offset.checked_add(popped));
            return;
        }
        Mnemonic::Leave => {
            (pointers[rsp], pointers[rbp]) = (before[rbp].and_then(|offset| offset.checked_add(8)), None);
            return;
        }
        Mnemonic::Mov if instruction.op1_kind() == OpKind::Register => of(instruction.op1_register()),
        Mnemonic::Lea => Slot::of(instruction)
            .and_then(|slot| of(instruction.memory_base())?.checked_add(slot.offset as i32)),
        Mnemonic::Add => of(instruction.op0_register()).and_then(|offset| offset.checked_add(immediate()?)),
        Mnemonic::Sub => of(instruction.op0_register()).and_then(|offset| offset.checked_sub(immediate()?)),
        _ => None,
    };
    for register in written_registers(factory, instruction) {
        pointers[usize::from(register.0)] = result.filter(|_| instruction.op0_register().is_gpr64());
    }
    let moved = instruction.stack_pointer_increment();
    if moved != 0
        && !(instruction.mnemonic() == Mnemonic::Pop && instruction.op0_register() == iced_x86::Register::RSP)
    {
        pointers[rsp] = before[rsp].and_then(|offset| offset.checked_add(moved));
    }
}
