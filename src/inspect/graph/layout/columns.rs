//! Gives every block and lane its x coordinate, keeping the order of each row.

use super::order::Order;
use super::rows::Rows;
use super::{COMFORTABLE_WIDTH, EDGE_SPACING, Graph, MARGIN};

/// The clear space on each side of a block.
const BLOCK_MARGIN: f32 = 10.0;

/// How much wider than its tightest packing a drawing may be, while it is within two screens.
const SLACK: f32 = 1.25;
/// A subtree this many rows shorter than a sibling is a side branch.
const DEAD_END: usize = 2;

pub(super) struct Columns {
    /// The centre of each item.
    pub x: Vec<f32>,
    pub width: f32,
}

pub(super) fn place(graph: &Graph<'_>, rows: &Rows, order: &Order) -> Columns {
    let half_width = |item: usize| {
        graph.sizes.get(item).map_or(EDGE_SPACING / 2.0, |size| size.width / 2.0 + BLOCK_MARGIN)
    };
    let halves: Vec<f32> = (0..order.spans.len()).map(half_width).collect();
    let offsets = pack_subtrees(graph, order, &halves);
    let wishes = centre_joins(graph, rows, order, &offsets);
    let fence = Fence::new(graph, rows, order, &halves);
    let mut x = fence.fit(wishes);
    straighten(graph, order, &fence, &mut x);
    draw_in(graph, order, &fence, &mut x);

    let (left, right) = extent(&x, &halves);
    x.iter_mut().for_each(|x| *x = (*x - left + MARGIN).round());
    Columns { x, width: (right - left + 2.0 * MARGIN).ceil() }
}

fn extent(x: &[f32], halves: &[f32]) -> (f32, f32) {
    let widen =
        |(left, right): (f32, f32), (x, half): (&f32, &f32)| (left.min(x - half), right.max(x + half));
    x.iter().zip(halves).fold((f32::MAX, f32::MIN), widen)
}

/// The left and right edge of a subtree in each of its rows, lowest row first.
#[derive(Default)]
struct Outline {
    rows: Vec<(f32, f32)>,
    /// Added to every edge, so that moving an outline costs nothing.
    shift: f32,
}

impl Outline {
    /// Packs `next` against the right side, top rows level. Returns how far it had to move.
    fn append(&mut self, mut next: Outline) -> f32 {
        let overlaps = self.rows.iter().rev().zip(next.rows.iter().rev());
        let needed =
            overlaps.map(|(ours, theirs)| ours.1 + self.shift - theirs.0 - next.shift).reduce(f32::max);
        let distance = needed.unwrap_or(0.0);
        next.shift += distance;
        if next.rows.len() > self.rows.len() {
            std::mem::swap(self, &mut next);
        }
        let rebase = next.shift - self.shift;
        for (ours, theirs) in self.rows.iter_mut().rev().zip(next.rows.iter().rev()) {
            *ours = (ours.0.min(theirs.0 + rebase), ours.1.max(theirs.1 + rebase));
        }
        distance
    }
}

/// Each item's offset from its parent, when parents are centred over their child blocks. A short side
/// branch does not count, so that a run of checks goes straight down and not down a staircase.
fn pack_subtrees(graph: &Graph<'_>, order: &Order, halves: &[f32]) -> Vec<f32> {
    let goes_straight_on = |edges: &Vec<usize>| edges.iter().any(|&edge| order.lane_of[edge].is_none());
    let rejoins: Vec<bool> = graph
        .outgoing
        .iter()
        .zip(&order.children)
        .map(|(edges, own)| own.is_empty() && goes_straight_on(edges))
        .collect();
    let block_count = graph.block_count();
    let mut depths = vec![0; halves.len()];
    for &block in order.left_to_right.iter().rev().filter(|&&item| item < block_count) {
        depths[block] = 1 + order.children[block].iter().map(|&child| depths[child]).max().unwrap_or(0);
    }
    let mut offsets = vec![0.0; halves.len()];
    let mut outlines: Vec<Outline> = halves.iter().map(|_| Outline::default()).collect();
    let mut pack = |siblings: &[usize], outlines: &mut [Outline]| {
        let blocks = || siblings.iter().copied().filter(|&item| item < block_count);
        let deepest = blocks().map(|block| depths[block]).max().unwrap_or(0);
        let is_dead_end = |&block: &usize| depths[block] + DEAD_END < deepest && !rejoins[block];
        let main_lines: Vec<usize> = blocks().filter(|block| !is_dead_end(block)).collect();
        let mut outline = Outline::default();
        for &item in siblings {
            offsets[item] = outline.append(std::mem::take(&mut outlines[item]));
        }
        let centre = main_lines
            .first()
            .zip(main_lines.last())
            .map_or(0.0, |(&first, &last)| offsets[first].midpoint(offsets[last]));
        siblings.iter().for_each(|&item| offsets[item] -= centre);
        outline.shift -= centre;
        outline
    };
    for &item in order.left_to_right.iter().rev() {
        let mut outline = pack(&order.children[item], &mut outlines);
        let own = (-halves[item] - outline.shift, halves[item] - outline.shift);
        outline.rows.extend(order.spans[item].clone().map(|_| own));
        outlines[item] = outline;
    }
    pack(&order.top, &mut outlines);
    offsets
}

/// Turns offsets into positions, moving the block that closes a diamond under the middle of its arms.
fn centre_joins(graph: &Graph<'_>, rows: &Rows, order: &Order, offsets: &[f32]) -> Vec<f32> {
    let mut x = offsets.to_vec();
    let mut items = order.left_to_right.clone();
    items.sort_by_key(|&item| order.spans[item].start);
    let mut population = vec![0; rows.count];
    rows.of_block.iter().for_each(|&row| population[row] += 1);
    for block in items {
        // With other blocks in the row, the move would push them out of line.
        if rows.of_block.get(block).is_some_and(|&row| population[row] == 1) {
            let arms = graph.incoming[block].iter().filter(|&&edge| order.lane_of[edge].is_none());
            let arms = arms.map(|&edge| x[graph.edges[edge].from]);
            if let Some((left, right)) = arms.clone().reduce(f32::min).zip(arms.reduce(f32::max)) {
                x[block] = left.midpoint(right);
            }
        }
        for &child in &order.children[block] {
            x[child] = x[block] + offsets[child];
        }
    }
    x
}

/// Moves each item in line with its parent, where it is the only child block and there is room.
fn straighten(graph: &Graph<'_>, order: &Order, fence: &Fence<'_>, x: &mut [f32]) {
    for &parent in order.left_to_right.iter().filter(|&&item| item < graph.block_count()) {
        let mut blocks = order.children[parent].iter().filter(|&&item| item < graph.block_count());
        if let (Some(&child), None) = (blocks.next(), blocks.next())
            && graph.incoming[child].iter().filter(|&&edge| order.lane_of[edge].is_none()).count() == 1
        {
            x[child] = x[parent].max(fence.least(child, x)).min(fence.most(child, x));
        }
    }
}

/// Moves each lane as near as it can get to the block that it leaves, and each block that
/// ends a side branch towards its parent.
fn draw_in(graph: &Graph<'_>, order: &Order, fence: &Fence<'_>, x: &mut [f32]) {
    let mut wishes = vec![None; x.len()];
    for (edge, lane) in graph.edges.iter().zip(&order.lane_of) {
        for piece in std::iter::successors(*lane, |&piece| order.children[piece].first().copied()) {
            wishes[piece] = Some(x[edge.from]);
        }
    }
    for (parent, children) in order.children[..graph.block_count()].iter().enumerate() {
        let is_leaf = |&&item: &&usize| {
            item < graph.block_count()
                && graph.incoming[item].len() == 1
                && graph.outgoing[item].iter().all(|&edge| order.lane_of[edge].is_some())
        };
        children
            .iter()
            .filter(is_leaf)
            .for_each(|&leaf| wishes[leaf] = Some(x[parent]).filter(|_| !graph.fans_out(parent)));
    }
    for &item in order.left_to_right.iter().chain(order.left_to_right.iter().rev()) {
        if let Some(wish) = wishes[item] {
            x[item] = wish.max(fence.least(item, x)).min(fence.most(item, x));
        }
    }
}

/// Which items stand next to which, and so must keep their distance.
struct Fence<'a> {
    left_to_right: &'a [usize],
    halves: &'a [f32],
    on_left: Vec<Vec<usize>>,
    on_right: Vec<Vec<usize>>,
}

impl<'a> Fence<'a> {
    fn new(graph: &Graph<'_>, rows: &Rows, order: &'a Order, halves: &'a [f32]) -> Self {
        let mut on_left = vec![Vec::new(); halves.len()];
        let mut on_right = on_left.clone();
        // Levels alternate between gaps and rows. A lane also takes the gaps at its two ends, unless it is cut there.
        let mut is_cut_above = vec![false; halves.len()];
        order.children[graph.block_count()..].iter().flatten().for_each(|&piece| is_cut_above[piece] = true);
        let mut last_at_level = vec![None; 2 * rows.count + 1];
        for &item in &order.left_to_right {
            let (first, end) = (2 * order.spans[item].start, 2 * order.spans[item].end);
            let is_lane = item >= graph.block_count();
            let levels = first + usize::from(!is_lane || is_cut_above[item])
                ..end + usize::from(is_lane && order.children[item].is_empty());
            for last in &mut last_at_level[levels] {
                if let Some(neighbour) = last.replace(item)
                    && on_right[neighbour].last() != Some(&item)
                {
                    on_left[item].push(neighbour);
                    on_right[neighbour].push(item);
                }
            }
        }
        Self { left_to_right: &order.left_to_right, halves, on_left, on_right }
    }

    fn least(&self, item: usize, x: &[f32]) -> f32 {
        let edges = self.on_left[item].iter().map(|&other| x[other] + self.halves[other]);
        edges.fold(f32::MIN, f32::max) + self.halves[item]
    }

    fn most(&self, item: usize, x: &[f32]) -> f32 {
        let edges = self.on_right[item].iter().map(|&other| x[other] - self.halves[other]);
        edges.fold(f32::MAX, f32::min) - self.halves[item]
    }

    fn pushed_right(&self, mut x: Vec<f32>) -> Vec<f32> {
        self.left_to_right.iter().for_each(|&item| x[item] = x[item].max(self.least(item, &x)));
        x
    }

    fn pushed_left(&self, mut x: Vec<f32>) -> Vec<f32> {
        self.left_to_right.iter().rev().for_each(|&item| x[item] = x[item].min(self.most(item, &x)));
        x
    }

    /// Positions near `wishes` that keep every distance. Both pushes keep them, so their mean does too.
    fn spaced(&self, wishes: Vec<f32>) -> Vec<f32> {
        let other = self.pushed_left(wishes.clone());
        self.pushed_right(wishes).into_iter().zip(other).map(|(a, b)| a.midpoint(b)).collect()
    }

    /// The same, squeezed into the least width if they are far apart.
    fn fit(&self, wishes: Vec<f32>) -> Vec<f32> {
        let leftmost = self.pushed_right(self.halves.to_vec());
        let (left, right) = extent(&wishes, self.halves);
        let least = extent(&leftmost, self.halves).1;
        let width = (least * SLACK).clamp(COMFORTABLE_WIDTH, 2.0 * COMFORTABLE_WIDTH).max(least);
        if right - left <= width {
            return self.spaced(wishes);
        }
        let rightmost = self.pushed_left(self.halves.iter().map(|half| width - half).collect());
        let squeezed = |(item, x): (usize, &f32)| {
            ((x - left) * width / (right - left)).max(leftmost[item]).min(rightmost[item])
        };
        self.spaced(wishes.iter().enumerate().map(squeezed).collect())
    }
}
