//! Lays out a control-flow graph in rows, with the entry on top and edges at right angles.
//!
//! 1. `rows` sets aside the edges that close loops and puts each block below its predecessors.
//! 2. `order` hangs each block under a predecessor. An edge that passes rows gets a *lane*: a straight
//!    vertical strip, hung in the same tree. Reading the tree from left to right orders every row.
//! 3. `columns` packs subtrees by their outlines, and squeezes a drawing that came out wide.
//! 4. `ports` and `tracks` join blocks and lanes in the gaps between rows, where no block lies.
//!
//! No step searches, so a small change to the graph moves little.

mod columns;
mod order;
mod ports;
mod rows;
#[cfg(test)]
mod tests;
mod tracks;

use super::diagram::Edge;

const MARGIN: f32 = 16.0;
/// About a screen. What is narrower is left as it falls.
const COMFORTABLE_WIDTH: f32 = 2400.0;
/// The distance between parallel edges.
const EDGE_SPACING: f32 = 9.0;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub size: Size,
    /// One for each block, in the order given.
    pub blocks: Vec<Rect>,
    /// One for each edge, in the order given.
    pub routes: Vec<Route>,
}

#[derive(Clone, Debug)]
pub struct Route {
    /// From the bottom of the source to the top of the target.
    pub points: Vec<Point>,
    pub closes_loop: bool,
    /// The room for a label, beside the arrowhead.
    pub label: Rect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub width: f32,
    pub height: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn right(&self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(&self) -> f32 {
        self.y + self.height
    }

    pub fn centre_x(&self) -> f32 {
        self.x + self.width / 2.0
    }
}

impl Layout {
    /// Block 0 is the entry. Every edge must join two of the blocks.
    pub fn new(sizes: &[Size], edges: &[Edge]) -> Self {
        if sizes.is_empty() {
            return Self::default();
        }
        let graph = Graph::new(sizes, edges);
        let rows = rows::assign(&graph);
        let order = order::arrange(&graph, &rows);
        let columns = columns::place(&graph, &rows, &order);
        let ports = ports::place(&graph, &rows, &order, &columns);
        tracks::route(&graph, &rows, &order, &columns, &ports)
    }
}

struct Graph<'a> {
    sizes: &'a [Size],
    edges: &'a [Edge],
    /// Edge indices, by block.
    outgoing: Vec<Vec<usize>>,
    incoming: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(sizes: &'a [Size], edges: &'a [Edge]) -> Self {
        let mut outgoing = vec![Vec::new(); sizes.len()];
        let mut incoming = outgoing.clone();
        for (index, edge) in edges.iter().enumerate() {
            outgoing[edge.from].push(index);
            incoming[edge.to].push(index);
        }
        Self { sizes, edges, outgoing, incoming }
    }

    fn block_count(&self) -> usize {
        self.sizes.len()
    }

    /// Whether the block's edges leave as one line that forks, as a big switch's do.
    fn fans_out(&self, block: usize) -> bool {
        self.outgoing[block].len() > 4
    }

    /// Whether the edge merges with others of its kind on the way to a much-used target.
    fn merges(&self, edge: usize) -> bool {
        let Edge { from, to, label, .. } = &self.edges[edge];
        self.incoming[*to].len() > 4 && label.is_none() && !self.fans_out(*from)
    }
}
