//! Chooses where each edge leaves and enters its blocks: in the order of the far ends, straight if it can be.

use super::columns::Columns;
use super::order::Order;
use super::rows::Rows;
use super::{EDGE_SPACING, Graph};

const PORT_SPACING: f32 = 14.0;

/// By edge.
pub(super) struct Ports {
    pub exit: Vec<f32>,
    pub entry: Vec<f32>,
    /// How far it is from the entry port to the next one, or to the end of the block.
    pub room: Vec<f32>,
}

/// One point on a block's border, and the edges that share it.
struct Port {
    edges: Vec<usize>,
    /// Ports are ordered by this.
    rank: (i8, f32),
    x: f32,
}

pub(super) fn place(graph: &Graph<'_>, rows: &Rows, order: &Order, columns: &Columns) -> Ports {
    let x = &columns.x;
    let reach = |block: usize| {
        let half = (graph.sizes[block].width / 2.0 - PORT_SPACING).max(0.0).floor();
        (x[block] - half, x[block] + half)
    };
    // A lane that goes back passes beside the block, so its port is outermost, and far lanes wrap near ones.
    let rank = |block: usize, edge: usize, far: f32| {
        if rows.goes_back[edge] { (far.total_cmp(&x[block]) as i8, -far) } else { (0, far) }
    };
    let count = graph.edges.len();
    let mut ports = Ports { exit: vec![0.0; count], entry: vec![0.0; count], room: vec![0.0; count] };

    for (block, edges) in graph.outgoing.iter().enumerate() {
        let mut exits = Vec::new();
        if graph.fans_out(block) {
            exits.push(Port { edges: edges.clone(), rank: (0, 0.0), x: x[block] });
        } else {
            exits.extend(edges.iter().map(|&edge| {
                let far = x[*order.pieces(rows, graph, edge).first().unwrap_or(&graph.edges[edge].to)];
                Port { edges: vec![edge], rank: rank(block, edge, far), x: far }
            }));
        }
        for port in spread(exits, reach(block)) {
            port.edges.iter().for_each(|&edge| ports.exit[edge] = port.x);
        }
    }

    for (block, edges) in graph.incoming.iter().enumerate() {
        let (left, right) = reach(block);
        let mut entries: Vec<Port> = Vec::new();
        let mut merged = Vec::new();
        for &edge in edges {
            let far = order.pieces(rows, graph, edge).last().map_or(ports.exit[edge], |&lane| x[lane]);
            let rank = rank(block, edge, far);
            if graph.merges(edge) {
                let key = (graph.edges[edge].kind, rank.0);
                if let Some(&(_, port)) = merged.iter().find(|(other, _)| *other == key) {
                    let port: &mut Port = &mut entries[port];
                    port.edges.push(edge);
                    continue;
                }
                merged.push((key, entries.len()));
            }
            // An edge that has to bend anyway enters off the grid of exits, so that it shares no line with one.
            let bent =
                far.clamp(left.midpoint(x[block]), right.midpoint(x[block])).round() + EDGE_SPACING / 2.0;
            let wish = if graph.edges[edge].label.is_some() {
                left
            } else if (left..=right).contains(&far) {
                far
            } else {
                bent.round()
            };
            entries.push(Port { edges: vec![edge], rank, x: wish });
        }
        let entries = spread(entries, (left, right));
        for (index, port) in entries.iter().enumerate() {
            let end = entries.get(index + 1).map_or(right + PORT_SPACING, |next| next.x);
            for &edge in &port.edges {
                (ports.entry[edge], ports.room[edge]) = (port.x, end - port.x);
            }
        }
    }
    ports
}

/// Orders the ports, and moves them as little as it takes to keep them apart and within reach.
fn spread(mut ports: Vec<Port>, (left, right): (f32, f32)) -> Vec<Port> {
    ports.sort_by(|a, b| a.rank.0.cmp(&b.rank.0).then(a.rank.1.total_cmp(&b.rank.1)));
    let spacing = PORT_SPACING.min((right - left) / ports.len().max(1) as f32);
    let mut least = left;
    for port in &mut ports {
        port.x = port.x.max(least);
        least = port.x + spacing;
    }
    let mut most = right;
    for port in ports.iter_mut().rev() {
        port.x = port.x.min(most);
        most = port.x - spacing;
    }
    ports
}
