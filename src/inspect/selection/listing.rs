//! Everything about one function that the panes show side by side.

use std::ops::Range;

use super::Program;
use crate::inspect::dwarf::FunctionDetails;
use crate::inspect::range_map::RangeMap;
use crate::inspect::roots::Safepoint;
use crate::inspect::{Cfg, Instruction, Position, Symbol, Syntax, Variable};

pub struct Listing {
    pub symbol: Symbol,
    pub name: String,
    pub syntax: Syntax,
    /// In address order.
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
    pub cfg: Cfg,
    /// For each instruction, its block. Padding has none.
    pub block_of: Vec<Option<usize>>,
    pub details: Option<FunctionDetails>,
    pub variables: Vec<Variable>,
    /// In address order.
    pub safepoints: Vec<Safepoint>,
}

/// Where an instruction came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub position: Option<Position>,
    /// The innermost inlined call that it is part of, as an index into [`FunctionDetails::inlined`].
    pub inlined: Option<usize>,
    /// For inlined code, the call in the function itself that led to it.
    pub call_site: Option<Position>,
}

impl Origin {
    /// Its line in `file`: its own, or else that of the call.
    pub fn line_in(&self, file: &str) -> Option<u32> {
        self.position.iter().chain(&self.call_site).find(|position| *position.file == *file).map(|it| it.line)
    }
}

impl Listing {
    pub(super) fn new(program: &Program, symbol: &Symbol, syntax: Syntax) -> Self {
        let binary = &program.binary;
        let mut instructions = binary.disassemble(symbol, syntax);
        instructions.sort_by_key(|instruction| instruction.address);
        let mut details = binary.function_details(symbol);
        if let Some(details) = &mut details {
            let call_sites = details.inlined.iter_mut().map(|call| &mut call.call_site);
            call_sites
                .chain([&mut details.declared])
                .for_each(|it| *it = it.take().map(|it| program.named(it)));
        }
        let spans = binary.function_ranges(symbol).into_iter().flat_map(|range| binary.lines_in(range));
        let known = spans.filter(|span| span.position.line != 0);
        let positions: RangeMap<Position> =
            known.map(|span| (span.range, program.named(span.position))).collect();
        let calls = details.as_ref().map_or(&[][..], |details| &details.inlined);
        let inlined: RangeMap<usize> = calls
            .iter()
            .enumerate()
            .flat_map(|(index, call)| call.ranges.iter().map(move |range| (range.clone(), index)))
            .collect();
        let origin = |instruction: &Instruction| {
            let active = || inlined.at(instruction.address).map(|&(_, index)| index);
            Origin {
                position: positions.at(instruction.address).next().map(|(_, position)| position.clone()),
                inlined: active().max(),
                call_site: active().min().and_then(|outermost| calls[outermost].call_site.clone()),
            }
        };
        let mut listing = Self {
            block_of: vec![None; instructions.len()],
            symbol: symbol.clone(),
            name: symbol.name().into_owned(),
            syntax,
            origins: instructions.iter().map(origin).collect(),
            instructions,
            cfg: binary.cfg(symbol),
            variables: binary.variables(symbol),
            safepoints: binary.safepoints(symbol),
            details,
        };
        for (index, block) in listing.cfg.blocks.iter().enumerate() {
            let own = listing.indices_in(&block.range());
            listing.block_of[own].fill(Some(index));
        }
        listing
    }

    /// The index of the instruction that includes `address`.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        self.indices_in(&(address..address.saturating_add(1))).next()
    }

    /// The indices of the instructions that lie at least partly in `range`.
    pub fn indices_in(&self, range: &Range<u64>) -> Range<usize> {
        let first = self.instructions.partition_point(|instruction| instruction.range().end <= range.start);
        first..self.instructions.partition_point(|instruction| instruction.address < range.end).max(first)
    }

    /// The safepoint that an instruction is, if it is a call at which the collector may run.
    pub fn safepoint_of(&self, instruction: usize) -> Option<&Safepoint> {
        let end = self.instructions[instruction].range().end;
        self.safepoints.get(self.safepoints.binary_search_by_key(&end, |it| it.return_address).ok()?)
    }

    /// Where the function is written.
    pub fn declared(&self) -> Option<&Position> {
        let declared = self.details.as_ref().and_then(|details| details.declared.as_ref());
        declared.or_else(|| self.origins.iter().find_map(|origin| origin.position.as_ref()))
    }

    /// The line that an instruction shares its colour with. Inlined code has the colour of its call.
    pub fn line_of(&self, instruction: usize) -> Option<u32> {
        let origin = &self.origins[instruction];
        origin.call_site.as_ref().or(origin.position.as_ref()).map(|position| position.line)
    }
}
