//! Hangs blocks and lanes in one tree, whose left-to-right order is that of every row.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::rows::Rows;
use super::{COMFORTABLE_WIDTH, Graph};

/// Items are numbered with the blocks first and the lanes after them.
pub(super) struct Order {
    /// The rows that each item passes through.
    pub spans: Vec<Range<usize>>,
    /// By item. Each child starts in the row below its parent.
    pub children: Vec<Vec<usize>>,
    /// The entry, between the lanes that loop back to it.
    pub top: Vec<usize>,
    /// Every item, after all that lie to its left.
    pub left_to_right: Vec<usize>,
    /// By edge: the top piece of its lane. None for an edge to the very next row.
    pub lane_of: Vec<Option<usize>>,
}

impl Order {
    /// The pieces of an edge's lane that pass through `rows`, in the edge's own direction.
    pub fn pieces(&self, rows: &Rows, graph: &Graph<'_>, edge: usize) -> Vec<usize> {
        let passed = rows.passed_by(graph, edge);
        let all = std::iter::successors(self.lane_of[edge], |&piece| self.children[piece].first().copied());
        let mut pieces: Vec<usize> = all
            .filter(|&it| self.spans[it].start < passed.end && passed.start < self.spans[it].end)
            .collect();
        if rows.goes_back[edge] {
            pieces.reverse();
        }
        pieces
    }
}

/// Where a lane hangs: beside a block, under that block's parent, or else alone under a block.
#[derive(Clone, Copy)]
enum Hook {
    LeftOf(usize),
    RightOf(usize),
    Under(usize),
}

pub(super) fn arrange(graph: &Graph<'_>, rows: &Rows) -> Order {
    let tree = BlockTree::new(graph, rows);
    let mut spans: Vec<_> = rows.of_block.iter().map(|&row| row..row + 1).collect();
    let (lane_of, longest_edges) = open_lanes(graph, rows, &mut spans);

    let count = graph.block_count();
    let mut lanes: Vec<_> = (count..).zip(longest_edges).collect();
    // Short lanes go nearest to their block, so that they nest inside long ones.
    lanes.sort_by_key(|&(lane, _)| spans[lane].len());
    let mut left = vec![Vec::new(); count];
    let (mut right, mut children) = (left.clone(), left.clone());
    for (lane, edge) in lanes {
        let (from, to) = (graph.edges[edge].from, graph.edges[edge].to);
        match if rows.goes_back[edge] { tree.hook_back(from, to) } else { tree.hook_forward(from, to) } {
            Hook::LeftOf(block) => left[block].push(lane),
            Hook::RightOf(block) => right[block].push(lane),
            Hook::Under(block) => children[block].push(lane),
        }
    }
    let flanked = |block: usize| left[block].iter().rev().copied().chain([block]).chain(right[block].clone());
    for (items, blocks) in children.iter_mut().zip(&tree.children) {
        items.extend(blocks.iter().flat_map(|&block| flanked(block)));
    }
    let top: Vec<_> = flanked(0).collect();
    children.resize(spans.len(), Vec::new());
    cut_lanes(graph, rows, &mut spans, &mut children);
    let left_to_right = preorder(&top, &children);
    Order { spans, children, top, left_to_right, lane_of }
}

/// Adds the lanes to `spans`. Returns each edge's lane, and each lane's longest edge.
fn open_lanes(
    graph: &Graph<'_>,
    rows: &Rows,
    spans: &mut Vec<Range<usize>>,
) -> (Vec<Option<usize>>, Vec<usize>) {
    let mut lane_of = vec![None; graph.edges.len()];
    let mut longest_edges = Vec::new();
    let mut shared = FxHashMap::default();
    for (index, edge) in graph.edges.iter().enumerate() {
        let span = rows.passed_by(graph, index);
        if span.is_empty() {
            continue;
        }
        let key = (edge.to, edge.kind, rows.goes_back[index]);
        let lane = if graph.merges(index) { *shared.entry(key).or_insert(spans.len()) } else { spans.len() };
        if lane == spans.len() {
            spans.push(span);
            longest_edges.push(index);
        } else if span.len() > spans[lane].len() {
            spans[lane] = span;
            longest_edges[lane - graph.block_count()] = index;
        }
        lane_of[index] = Some(lane);
    }
    (lane_of, longest_edges)
}

/// Lets lanes step aside where a wide part of the graph widens or narrows. Were they straight throughout,
/// they would hold each wide part clear of the others, and the widths would add up.
fn cut_lanes(graph: &Graph<'_>, rows: &Rows, spans: &mut Vec<Range<usize>>, children: &mut Vec<Vec<usize>>) {
    let mut widths = vec![0.0f32; rows.count];
    graph.sizes.iter().zip(&rows.of_block).for_each(|(size, &row)| widths[row] += size.width);
    let is_cut = |&row: &usize| {
        let (narrow, wide) = (widths[row - 1].min(widths[row]), widths[row - 1].max(widths[row]));
        wide > COMFORTABLE_WIDTH.max(1.3 * narrow)
    };
    let cuts: Vec<usize> = (1..rows.count).filter(is_cut).collect();
    let mut lane = graph.block_count();
    while let Some(Range { start, end }) = spans.get(lane).cloned() {
        if let Some(&cut) = cuts.get(cuts.partition_point(|&cut| cut <= start)).filter(|&&cut| cut < end) {
            (spans[lane].end, children[lane]) = (cut, vec![spans.len()]);
            spans.push(cut..end);
            children.push(Vec::new());
        }
        lane += 1;
    }
}

fn preorder(roots: &[usize], children: &[Vec<usize>]) -> Vec<usize> {
    let mut visited = Vec::with_capacity(children.len());
    let mut stack: Vec<usize> = roots.iter().rev().copied().collect();
    while let Some(item) = stack.pop() {
        visited.push(item);
        stack.extend(children[item].iter().rev());
    }
    visited
}

struct BlockTree<'a> {
    rows: &'a Rows,
    children: Vec<Vec<usize>>,
    /// The preorder numbers of each block's subtree, which starts with the block.
    subtree: Vec<Range<usize>>,
}

impl<'a> BlockTree<'a> {
    fn new(graph: &Graph<'_>, rows: &'a Rows) -> Self {
        let children = choose_parents(graph, rows);
        let mut subtree = vec![0..0; children.len()];
        for (number, &block) in preorder(&[0], &children).iter().enumerate().rev() {
            subtree[block] = number..children[block].last().map_or(number + 1, |&last| subtree[last].end);
        }
        Self { rows, children, subtree }
    }

    fn hook_back(&self, latch: usize, header: usize) -> Hook {
        if self.lean(latch, header).is_le() { Hook::LeftOf(header) } else { Hook::RightOf(header) }
    }

    fn hook_forward(&self, from: usize, to: usize) -> Hook {
        let children = &self.children[from];
        let passed = children.partition_point(|&child| self.subtree[child].end <= self.subtree[to].start);
        match children.get(passed).or(children.last()) {
            Some(&child) if self.lean(to, child).is_lt() => Hook::LeftOf(child),
            Some(&child) => Hook::RightOf(child),
            None => Hook::Under(from),
        }
    }

    /// Whether fewer blocks of `root`'s subtree lie to the left of `block` than to its right.
    fn lean(&self, block: usize, root: usize) -> std::cmp::Ordering {
        let (inner, outer) = (&self.subtree[block], &self.subtree[root]);
        if !outer.contains(&inner.start) {
            return inner.start.cmp(&outer.start);
        }
        let ancestors = self.rows.of_block[block] - self.rows.of_block[root];
        (inner.start - outer.start - ancestors).cmp(&(outer.end - inner.end))
    }
}

/// Hangs each block under its middle predecessor in the row above. Returns each block's children.
fn choose_parents(graph: &Graph<'_>, rows: &Rows) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); rows.count];
    for (block, &row) in rows.of_block.iter().enumerate() {
        members[row].push(block);
    }
    let mut children = vec![Vec::new(); graph.block_count()];
    let mut place_in_row = vec![0; graph.block_count()];
    let mut above = vec![0];
    for (row, blocks) in members.iter().enumerate().skip(1) {
        let mut keyed: Vec<_> = blocks
            .iter()
            .map(|&block| {
                let mut parents: Vec<_> = graph.incoming[block]
                    .iter()
                    .map(|&edge| (graph.edges[edge].from, edge))
                    .filter(|&(from, _)| rows.of_block[from] + 1 == row)
                    .map(|(from, edge)| (place_in_row[from], edge))
                    .collect();
                parents.sort_unstable();
                let middle = parents.get(parents.len().saturating_sub(1) / 2);
                let (parent, edge) = middle.copied().unwrap_or((above.len() - 1, usize::MAX));
                // Among siblings, one that a neighbour also leads to goes on that neighbour's side.
                let pull: isize = parents.iter().map(|&(other, _)| other.cmp(&parent) as isize).sum();
                (parent, pull, edge, block)
            })
            .collect();
        keyed.sort_unstable();
        for (place, &(parent, .., block)) in keyed.iter().enumerate() {
            children[above[parent]].push(block);
            place_in_row[block] = place;
        }
        above = keyed.into_iter().map(|(.., block)| block).collect();
    }
    children
}
