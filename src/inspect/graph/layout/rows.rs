//! Finds the edges that close loops, and gives each block a row below its other predecessors.

use super::Graph;

pub(super) struct Rows {
    pub of_block: Vec<usize>,
    pub count: usize,
    /// By edge.
    pub goes_back: Vec<bool>,
}

impl Rows {
    /// The rows that an edge has to get past.
    pub fn passed_by(&self, graph: &Graph<'_>, edge: usize) -> std::ops::Range<usize> {
        let (from, to) = (self.of_block[graph.edges[edge].from], self.of_block[graph.edges[edge].to]);
        if self.goes_back[edge] { to..from + 1 } else { from + 1..to }
    }
}

pub(super) fn assign(graph: &Graph<'_>) -> Rows {
    let (postorder, goes_back) = search(graph);
    let forward = |block: usize| {
        graph.outgoing[block].iter().filter(|&&edge| !goes_back[edge]).map(|&edge| graph.edges[edge].to)
    };
    // The top row is the entry's alone.
    let mut of_block = vec![1; graph.block_count()];
    of_block[0] = 0;
    for &block in postorder.iter().rev() {
        for next in forward(block) {
            of_block[next] = of_block[next].max(of_block[block] + 1);
        }
    }
    // A block that nothing reaches belongs by the code that it joins, not at the top.
    for block in (1..graph.block_count()).filter(|&block| graph.incoming[block].is_empty()) {
        if let Some(highest) = forward(block).map(|next| of_block[next]).min() {
            of_block[block] = highest - 1;
        }
    }
    let count = of_block.iter().max().map_or(0, |last| last + 1);
    Rows { of_block, count, goes_back }
}

/// A depth-first search of the whole graph: the blocks in postorder, and which edges go back.
fn search(graph: &Graph<'_>) -> (Vec<usize>, Vec<bool>) {
    let count = graph.block_count();
    let (mut seen, mut open) = (vec![false; count], vec![false; count]);
    let mut goes_back = vec![false; graph.edges.len()];
    let mut postorder = Vec::with_capacity(count);
    let unreached = (1..count).filter(|&block| graph.incoming[block].is_empty());
    for root in std::iter::once(0).chain(unreached).chain(1..count) {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        open[root] = true;
        let mut stack = vec![(root, graph.outgoing[root].iter())];
        while let Some((block, edges)) = stack.last_mut() {
            let Some(&edge) = edges.next() else {
                open[*block] = false;
                postorder.push(*block);
                stack.pop();
                continue;
            };
            let next = graph.edges[edge].to;
            goes_back[edge] = open[next] || next == 0;
            if !std::mem::replace(&mut seen[next], true) {
                open[next] = true;
                stack.push((next, graph.outgoing[next].iter()));
            }
        }
    }
    (postorder, goes_back)
}
