//! All the instructions of one function, wherever the compiler put them.

use std::ops::Range;

use crate::inspect::code::flow::Flow;
use crate::inspect::code::returns::thunk_flow;
use crate::inspect::code::{Decoded, Register, Slot};
use crate::inspect::range_map::RangeMap;
use crate::inspect::{Binary, Symbol};

pub(super) struct Body<'a> {
    pub binary: &'a Binary,
    function: &'a Symbol,
    /// The function's own code, then its cold parts.
    pub ranges: Vec<Range<u64>>,
    /// In address order.
    pub steps: Vec<Step>,
}

pub(super) struct Step {
    pub instruction: Decoded,
    pub flow: Flow,
    pub never_returns: bool,
    /// For a call, where an exception lands.
    pub handler: Option<u64>,
}

/// Real functions have one or two; a damaged file could chain every function to the next.
const MAX_PARTS: usize = 256;
/// How often code that is found may lead to further code.
const MAX_ROUNDS: usize = 16;

impl<'a> Body<'a> {
    pub fn of(binary: &'a Binary, function: &'a Symbol) -> Body<'a> {
        let mut body = Body { binary, function, ranges: Vec::new(), steps: Vec::new() };
        let targets = body.add_range(function.range());
        body.include(targets);
        body
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.steps.binary_search_by_key(&address, |step| step.instruction.ip()).ok()
    }

    pub fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    /// Decodes whatever of this function the targets lead to that is not decoded yet.
    pub fn include(&mut self, mut targets: Vec<u64>) {
        for _ in 0..MAX_ROUNDS {
            let (mut found, mut overlapping) = (Vec::new(), Vec::new());
            targets.sort_unstable();
            targets.dedup();
            for target in targets {
                if !self.contains(target) {
                    let part = self.part_at(target).filter(|_| self.ranges.len() < MAX_PARTS);
                    found.extend(part.into_iter().flat_map(|part| self.add_range(part.range())));
                } else if self.index_of(target).is_none() {
                    overlapping.extend(self.decode_overlapping(target));
                }
            }
            if !overlapping.is_empty() {
                found.extend(self.add_steps(overlapping));
            }
            targets = found;
        }
    }

    /// The part of this function that a jump to `target`, outside the code known so far, leads into.
    pub fn part_at(&self, target: u64) -> Option<&'a Symbol> {
        let other = self.binary.function_at(target)?;
        if other.symbol().is_some() {
            let is_own = |parent: &[u8]| {
                self.binary
                    .functions_starting_at(self.function.address)
                    .iter()
                    .any(|alias| alias.unversioned() == parent)
            };
            // An empty cold part has the address of the next function's.
            let is_orphan = |parent: &[u8]| {
                self.function.split_from().is_none()
                    && !self.binary.functions().iter().any(|function| function.unversioned() == parent)
            };
            return other
                .split_from()
                .is_some_and(|parent| is_own(parent) || is_orphan(parent))
                .then_some(other);
        }
        // With no symbols, a part shows by being entered in the middle, or with a frame already set up.
        let on_entry = Slot { register: Register::RSP, offset: 8 };
        let has_frame =
            || self.binary.unwind_row_at(target).is_some_and(|row| row.frame_address != Some(on_entry));
        (other.address != target || has_frame()).then_some(other)
    }

    fn add_range(&mut self, range: Range<u64>) -> Vec<u64> {
        self.ranges.push(range.clone());
        let mut steps: Vec<Step> =
            self.binary.decode(range.clone()).map(|instruction| self.step(instruction)).collect();
        let mut handlers = None;
        for step in steps.iter_mut().filter(|step| matches!(step.flow, Flow::Call(_))) {
            let handlers: &RangeMap<u64> =
                handlers.get_or_insert_with(|| self.binary.landing_pads(&range).into_iter().collect());
            step.handler =
                handlers.at(step.instruction.next_ip().wrapping_sub(1)).next().map(|(_, pad)| *pad);
            step.never_returns |= step.instruction.next_ip() >= range.end;
        }
        self.add_steps(steps)
    }

    /// Returns where the new steps lead.
    fn add_steps(&mut self, steps: Vec<Step>) -> Vec<u64> {
        let target = |step: &Step| match step.flow {
            Flow::Jump(target) | Flow::Branch(target) => Some(target),
            _ => step.handler,
        };
        let targets = steps.iter().filter_map(target).collect();
        self.steps.extend(steps);
        self.steps.sort_by_key(|step| step.instruction.ip());
        self.steps.dedup_by_key(|step| step.instruction.ip());
        targets
    }

    /// Code may jump over an instruction's prefix, or over data. Either way the two runs soon meet again.
    fn decode_overlapping(&self, start: u64) -> Vec<Step> {
        const LONGEST_RUN: u64 = 256;
        let end = self.ranges.iter().find(|range| range.contains(&start)).map_or(start, |range| range.end);
        let fresh = self
            .binary
            .decode(start..end)
            .take_while(|next| self.index_of(next.ip()).is_none() && next.ip() - start < LONGEST_RUN);
        fresh.map(|instruction| self.step(instruction)).collect()
    }

    fn step(&self, instruction: Decoded) -> Step {
        let mut flow = self.binary.flow_of(&instruction);
        if let Flow::Jump(target) = flow
            && !self.contains(target)
        {
            flow = self.binary.symbol_at(target).and_then(thunk_flow).unwrap_or(flow);
        }
        let never_returns = matches!(flow, Flow::Call(Some(target)) if self.binary.never_returns(target) || self.is_declared_never_returning(target));
        Step { instruction, flow, never_returns, handler: None }
    }

    /// An import's code is not there to read, but the caller's DWARF may declare it.
    fn is_declared_never_returning(&self, target: u64) -> bool {
        self.binary.import_at(target).is_some_and(|import| {
            let units = self.binary.debug().units_covering(self.function.range());
            units
                .first()
                .is_some_and(|unit| unit.with_entries().declares_never_returning(import.unversioned()))
        })
    }
}
