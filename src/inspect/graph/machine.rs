//! The control-flow graph of a function's machine code.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::diagram::{self, Diagram, DiagramBlock, EdgeKind};
use super::jump_table::{self, Case};
use super::loops::Structure;
use crate::inspect::code::flow::{Flow, is_padding};
use crate::inspect::{Binary, Disassembler, Symbol, Syntax};

#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// The entry first, then the rest of the function's own code, then its cold parts. Padding is left out.
    pub blocks: Vec<Block>,
    /// In the order of the blocks that they leave.
    pub edges: Vec<CfgEdge>,
    /// The function's own code, then its cold parts.
    pub ranges: Vec<Range<u64>>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub address: u64,
    pub size: u64,
    /// How control may leave the function here, or stop. A conditional tail call has an edge as well.
    pub exit: Option<Exit>,
    /// In a part that the compiler moved away from the function.
    pub is_cold: bool,
    pub is_reachable: bool,
    /// The immediate dominator. The entry and unreachable blocks have none.
    pub dominator: Option<usize>,
    /// The header of the innermost loop that the block is in, which may be the block itself.
    pub loop_header: Option<usize>,
    pub loop_depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    TailCall(u64),
    /// A call that does not return, with its target if that is fixed.
    NoReturn(Option<u64>),
    Trap,
    /// An indirect jump whose targets are unknown: a tail call through a pointer, or a table that we cannot read.
    Unresolved,
    /// The code ends and control runs on past it.
    RunsOff,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CfgEdge {
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
    /// The values that select it, in order.
    pub cases: Vec<i64>,
    /// Whether it returns to the header of a loop.
    pub is_back: bool,
}

impl Block {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl Exit {
    pub fn name(self) -> &'static str {
        match self {
            Exit::Return => "return",
            Exit::TailCall(_) => "tail call",
            Exit::NoReturn(_) => "does not return",
            Exit::Trap => "trap",
            Exit::Unresolved => "unresolved jump",
            Exit::RunsOff => "runs off the end",
        }
    }
}

impl CfgEdge {
    /// The case values as in `1, 4..7`.
    pub fn label(&self) -> Option<String> {
        let run = |run: &[i64]| match run {
            [first, _, .., last] => format!("{first}..{last}"),
            _ => run.iter().map(i64::to_string).collect::<Vec<_>>().join(", "),
        };
        let runs: Vec<String> = self.cases.chunk_by(|a, b| a.wrapping_add(1) == *b).map(run).collect();
        (!runs.is_empty()).then(|| runs.join(", "))
    }
}

impl Cfg {
    pub fn edges_from(&self, block: usize) -> &[CfgEdge] {
        let rest = &self.edges[self.edges.partition_point(|edge| edge.from < block)..];
        &rest[..rest.partition_point(|edge| edge.from == block)]
    }

    pub fn block_at(&self, address: u64) -> Option<usize> {
        self.blocks.iter().position(|block| block.range().contains(&address))
    }

    /// The address of a block, and what is special about it.
    pub fn block_title(&self, index: usize) -> String {
        let block = &self.blocks[index];
        let notes = [
            (index == 0).then_some("entry"),
            (block.loop_header == Some(index)).then_some("loop"),
            block.is_cold.then_some("cold"),
            (!block.is_reachable).then_some("no known way in"),
            block.exit.map(Exit::name),
        ];
        let notes: Vec<&str> = notes.into_iter().flatten().collect();
        format!("{:#x}  {}", block.address, notes.join(", ")).trim_end().to_owned()
    }

    /// The edges as a layout takes them.
    pub fn diagram_edges(&self) -> Vec<diagram::Edge> {
        self.edges
            .iter()
            .map(|edge| diagram::Edge { from: edge.from, to: edge.to, kind: edge.kind, label: edge.label() })
            .collect()
    }
}

/// How many times newly found targets may reveal further tables.
const MAX_ROUNDS: usize = 32;

impl Binary {
    pub fn cfg(&self, function: &Symbol) -> Cfg {
        let mut body = Body::of(self, function);
        let mut tables: FxHashMap<u64, Vec<Case>> = FxHashMap::default();
        let mut draft = Draft::of(&body, &tables);
        for _ in 0..MAX_ROUNDS {
            let found = jump_table::resolve(&body, &draft);
            if found.is_empty() {
                break;
            }
            body.include(found.iter().flat_map(|(_, cases)| cases).map(|case| case.target).collect());
            tables.extend(found);
            draft = Draft::of(&body, &tables);
        }
        draft.finish(&body)
    }

    /// The function's own code, then the cold parts that it jumps to.
    pub fn function_ranges(&self, function: &Symbol) -> Vec<Range<u64>> {
        Body::of(self, function).ranges
    }

    /// The graph with each block's instructions, ready to draw.
    pub fn cfg_diagram(&self, function: &Symbol, cfg: &Cfg, syntax: Syntax) -> Diagram {
        let mut disassembler = Disassembler::new(self, syntax);
        disassembler.name_slots_of(Some(function));
        let blocks = cfg.blocks.iter().enumerate().map(|(index, block)| {
            let mut lines = Vec::new();
            disassembler.for_each(block.range(), |instruction| lines.push(instruction.text.clone()));
            DiagramBlock { title: cfg.block_title(index), lines }
        });
        Diagram { title: function.name().into_owned(), blocks: blocks.collect(), edges: cfg.diagram_edges() }
    }
}

/// The graph as far as the jump tables are known. Blocks are in address order.
pub(super) struct Draft {
    pub blocks: Vec<DraftBlock>,
    pub predecessors: Vec<Vec<usize>>,
}

pub(super) struct DraftBlock {
    /// Indices into [`Body::steps`].
    pub steps: Range<usize>,
    pub exit: Option<Exit>,
    pub edges: Vec<(usize, EdgeKind, Vec<i64>)>,
}

impl Draft {
    fn of(body: &Body<'_>, tables: &FxHashMap<u64, Vec<Case>>) -> Draft {
        let starts = block_starts(body, tables);
        let block_of = |address: u64| starts.binary_search(&body.index_of(address)?).ok();
        let ends = starts.iter().skip(1).copied().chain([body.steps.len()]);
        let block = |(&start, end): (&usize, usize)| {
            let last = &body.steps[end - 1];
            let mut block = DraftBlock { steps: start..end, exit: None, edges: Vec::new() };
            let mut go_to = |address: u64, kind: EdgeKind, otherwise: Exit| match block_of(address) {
                Some(target) => block.edges.push((target, kind, Vec::new())),
                None => block.exit = Some(otherwise),
            };
            let next = last.instruction.next_ip();
            let tail_call = |target| Exit::TailCall(body.binary.stub_target(target).unwrap_or(target));
            match last.flow {
                Flow::Call(target) if last.never_returns => block.exit = Some(Exit::NoReturn(target)),
                Flow::Next | Flow::Call(_) => go_to(next, EdgeKind::Next, Exit::RunsOff),
                Flow::Jump(target) => go_to(target, EdgeKind::Jump, tail_call(target)),
                Flow::Branch(target) => {
                    go_to(next, EdgeKind::NotTaken, Exit::RunsOff);
                    go_to(target, EdgeKind::Taken, tail_call(target));
                }
                Flow::Return => block.exit = Some(Exit::Return),
                Flow::Trap => block.exit = Some(Exit::Trap),
                Flow::IndirectJump => match tables.get(&last.instruction.ip()) {
                    Some(cases) => block.edges = case_edges(cases, block_of),
                    None => block.exit = Some(Exit::Unresolved),
                },
            }
            block
                .edges
                .extend(last.handler.and_then(block_of).map(|pad| (pad, EdgeKind::Unwind, Vec::new())));
            block
        };
        let blocks: Vec<DraftBlock> = starts.iter().zip(ends).map(block).collect();
        let mut draft = Draft { predecessors: vec![Vec::new(); blocks.len()], blocks };
        for index in 0..draft.blocks.len() {
            draft.blocks[index].edges.iter().for_each(|(target, ..)| draft.predecessors[*target].push(index));
        }
        draft.detach_padding(body);
        draft
    }

    /// Padding that nothing leads to is not a way into the block after it.
    fn detach_padding(&mut self, body: &Body<'_>) {
        for index in 0..self.blocks.len() {
            if self.is_padding(index, body) {
                for (target, ..) in std::mem::take(&mut self.blocks[index].edges) {
                    self.predecessors[target].retain(|&from| from != index);
                }
            }
        }
    }

    fn is_padding(&self, index: usize, body: &Body<'_>) -> bool {
        let steps = &body.steps[self.blocks[index].steps.clone()];
        let is_entry = steps[0].instruction.ip() == body.ranges[0].start;
        !is_entry
            && self.predecessors[index].is_empty()
            && steps.iter().all(|step| is_padding(&step.instruction))
    }

    fn finish(self, body: &Body<'_>) -> Cfg {
        let address = |index: usize| body.steps[self.blocks[index].steps.start].instruction.ip();
        let is_cold = |index: usize| !body.ranges[0].contains(&address(index));
        let mut order: Vec<usize> =
            (0..self.blocks.len()).filter(|&index| !self.is_padding(index, body)).collect();
        order.sort_by_key(|&index| is_cold(index));
        let mut position = vec![0; self.blocks.len()];
        order.iter().enumerate().for_each(|(new, &old)| position[old] = new);
        let successors: Vec<Vec<usize>> = order
            .iter()
            .map(|&old| self.blocks[old].edges.iter().map(|(to, ..)| position[*to]).collect())
            .collect();
        let structure = Structure::of(&successors);
        let mut cfg = Cfg { ranges: body.ranges.clone(), ..Cfg::default() };
        for (from, &old) in order.iter().enumerate() {
            let draft = &self.blocks[old];
            cfg.blocks.push(Block {
                address: address(old),
                size: body.steps[draft.steps.end - 1].instruction.next_ip().wrapping_sub(address(old)),
                exit: draft.exit,
                is_cold: is_cold(old),
                is_reachable: from == 0 || structure.dominators[from].is_some(),
                dominator: structure.dominators[from],
                loop_header: structure.loop_headers[from],
                loop_depth: structure.loop_depths[from],
            });
            cfg.edges.extend(draft.edges.iter().map(|(to, kind, cases)| {
                let to = position[*to];
                CfgEdge {
                    from,
                    to,
                    kind: *kind,
                    cases: cases.clone(),
                    is_back: structure.dominates(to, from),
                }
            }));
        }
        cfg
    }
}

/// The indices of the steps that start a block, in order.
fn block_starts(body: &Body<'_>, tables: &FxHashMap<u64, Vec<Case>>) -> Vec<usize> {
    let mut is_start = vec![false; body.steps.len()];
    let mut mark = |address: u64| body.index_of(address).into_iter().for_each(|index| is_start[index] = true);
    tables.values().flatten().for_each(|case| mark(case.target));
    body.ranges.iter().for_each(|range| mark(range.start));
    let (mut expected, mut is_after_end) = (None, false);
    for step in &body.steps {
        let (address, next) = (step.instruction.ip(), step.instruction.next_ip());
        if let Flow::Jump(target) | Flow::Branch(target) = step.flow {
            mark(target);
        }
        step.handler.into_iter().for_each(&mut mark);
        if expected != Some(address) {
            // Two runs of instructions overlap here, or one has ended.
            mark(address);
            expected.into_iter().for_each(&mut mark);
        }
        // Padding after the end of a block is a block of its own.
        if is_after_end && !is_padding(&step.instruction) {
            mark(address);
        }
        let is_end = step.never_returns || !matches!(step.flow, Flow::Next | Flow::Call(_) | Flow::Branch(_));
        is_after_end = is_end || (is_after_end && is_padding(&step.instruction));
        if is_end || step.handler.is_some() || matches!(step.flow, Flow::Branch(_)) {
            mark(next);
        }
        expected = Some(next);
    }
    (0..is_start.len()).filter(|&index| is_start[index]).collect()
}

fn case_edges(cases: &[Case], block_of: impl Fn(u64) -> Option<usize>) -> Vec<(usize, EdgeKind, Vec<i64>)> {
    let mut cases = cases.to_vec();
    cases.sort_unstable();
    cases.dedup();
    let edge = |same: &[Case]| {
        Some((block_of(same[0].target)?, EdgeKind::Case, same.iter().filter_map(|case| case.value).collect()))
    };
    cases.chunk_by(|a, b| a.target == b.target).filter_map(edge).collect()
}
