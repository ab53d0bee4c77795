//! The shape of a function: block order, predecessors, dominators and loops.
//!
//! All but [`sort`] need sorted blocks, in which an edge to the same or an earlier block closes a loop.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::{Block, BlockData, Function, Terminator, Values};

/// Drops the blocks that nothing reaches, and renumbers the others in reverse postorder.
pub fn sort(function: &mut Function) {
    let mut seen = vec![false; function.blocks.len()];
    let mut postorder = Vec::with_capacity(seen.len());
    let mut stack = vec![(Block::ENTRY, function.blocks[Block::ENTRY].successors())];
    while let Some((block, successors)) = stack.last_mut() {
        // Taking the last successor first leaves the first one next to its block.
        match successors.pop() {
            Some(next) if std::mem::replace(&mut seen[next.index()], true) => {}
            Some(next) => stack.push((next, function.blocks[next].successors())),
            None => {
                postorder.push(*block);
                stack.pop();
            }
        }
    }
    let mut numbers = vec![Block::ENTRY; seen.len()];
    for (number, block) in postorder.iter().rev().enumerate() {
        numbers[block.index()] = Block::new(number);
    }
    let mut sorted = PrimaryMap::with_capacity(postorder.len());
    for &block in postorder.iter().rev() {
        let empty = BlockData::new(Values::new(), function.position);
        let mut data = std::mem::replace(&mut function.blocks[block], empty);
        data.handler = data.reachable_handler().map(|handler| numbers[handler.index()]);
        data.terminator.edges_mut().iter_mut().for_each(|edge| edge.block = numbers[edge.block.index()]);
        sorted.push(data);
    }
    function.blocks = sorted;
}

/// For each block, one entry per edge that leads to it, in order.
pub type Predecessors = SecondaryMap<Block, SmallVec<[Block; 2]>>;

pub fn predecessors(function: &Function) -> Predecessors {
    let mut predecessors = Predecessors::with_capacity(function.blocks.len());
    for (block, data) in function.blocks.iter() {
        data.successors().into_iter().for_each(|next| predecessors[next].push(block));
    }
    predecessors
}

/// Also marks as cold each block that ends in failure, and each that only cold blocks lead to.
pub fn spread_cold(function: &mut Function, predecessors: &Predecessors) {
    for block in function.blocks.keys().skip(1) {
        let mut earlier = predecessors[block].iter().filter(|&&from| from < block);
        let follows_cold = earlier.all(|&from| function.blocks[from].cold);
        let data = &mut function.blocks[block];
        data.cold |=
            follows_cold || matches!(data.terminator, Terminator::Throw(_) | Terminator::Unreachable);
    }
}

/// The tree in which a block's ancestors lie on every path from the entry to it.
pub struct Dominators {
    parents: Vec<Block>,
    /// Each block's number in a preorder walk of the tree, and the size of its subtree.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// The iteration of Cooper, Harvey and Kennedy.
    pub fn new(function: &Function, predecessors: &Predecessors) -> Self {
        let mut parents = vec![Block::ENTRY; function.blocks.len()];
        let mut first_round = true;
        loop {
            let mut changed = first_round;
            for block in function.blocks.keys().skip(1) {
                let meet = |mut a: Block, mut b: Block| {
                    while a != b {
                        (a, b) = (parents[a.max(b).index()], a.min(b));
                    }
                    a
                };
                // Latest first, so that each meeting starts near the last one.
                let known =
                    predecessors[block].iter().rev().copied().filter(|&from| !first_round || from < block);
                let parent = known.reduce(meet).unwrap_or(Block::ENTRY);
                changed |= std::mem::replace(&mut parents[block.index()], parent) != parent;
            }
            first_round = false;
            if !changed {
                break;
            }
        }
        let mut spans = vec![(0, 1); parents.len()];
        for block in (1..parents.len()).rev() {
            spans[parents[block].index()].1 += spans[block].1;
        }
        let mut used = vec![1; parents.len()];
        for (block, parent) in parents.iter().map(|parent| parent.index()).enumerate().skip(1) {
            spans[block].0 = spans[parent].0 + used[parent];
            used[parent] += spans[block].1;
        }
        Self { parents, spans }
    }

    /// The entry is its own parent.
    pub fn parent(&self, block: Block) -> Block {
        self.parents[block.index()]
    }

    /// A block dominates itself.
    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        let (first, size) = self.spans[ancestor.index()];
        (first..first + size).contains(&self.spans[block.index()].0)
    }

    /// Every block, each one straight before those that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut order = vec![Block::ENTRY; self.spans.len()];
        for (block, &(number, _)) in self.spans.iter().enumerate() {
            order[number as usize] = Block::new(block);
        }
        order
    }
}

/// The blocks of the loop that `header` starts, in order; none if it starts no loop.
pub fn loop_body(header: Block, predecessors: &Predecessors) -> Vec<Block> {
    let inside = |block: Block| predecessors[block].iter().copied().filter(|&from| from >= header);
    let mut pending: Vec<Block> = inside(header).collect();
    let mut body = std::collections::BTreeSet::new();
    while let Some(block) = pending.pop() {
        if body.insert(block) {
            pending.extend(inside(block));
        }
    }
    body.into_iter().collect()
}

/// How many loops each block is in.
pub fn loop_depths(function: &Function, predecessors: &Predecessors) -> SecondaryMap<Block, u32> {
    let mut depths = SecondaryMap::new();
    function
        .blocks
        .keys()
        .flat_map(|header| loop_body(header, predecessors))
        .for_each(|block| depths[block] += 1);
    depths
}
