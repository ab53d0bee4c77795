//! Gives the horizontal parts of edges separate tracks in the gaps between rows, and assembles the layout.
//!
//! Gap `n` lies above row `n`.

use rustc_hash::FxHashMap;

use super::columns::Columns;
use super::order::Order;
use super::ports::Ports;
use super::rows::Rows;
use super::{EDGE_SPACING, Graph, Layout, MARGIN, Point, Rect, Route, Size};

/// The straight stretch below a block, and the one above a block that holds the arrowhead.
const STUB: f32 = 10.0;
const ARROW_ROOM: f32 = 14.0;
/// A gap with more tracks than this sets them closer.
const FEW_TRACKS: usize = 6;
const CROWDED_SPACING: f32 = 5.0;
const LABEL_HEIGHT: f32 = 16.0;

/// A horizontal line in a gap. Edges that fork or merge there share one.
struct Run {
    left: f32,
    right: f32,
    course: Course,
    track: usize,
}

/// In the order of their tracks, from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Course {
    TurnsUp,
    Forks,
    Leftward,
    Rightward,
    TurnsDown,
}

/// What the edges that share a run have in common.
#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Source(usize),
    Lane(usize),
    /// A block, and the bits of the port's x.
    Entry(usize, u32),
}

/// One sideways step of an edge.
#[derive(Clone, Copy)]
struct Step {
    gap: usize,
    run: usize,
    from: f32,
    to: f32,
}

struct Gaps {
    runs: Vec<Vec<Run>>,
    shared: FxHashMap<(usize, Shared), usize>,
}

impl Gaps {
    fn step(
        &mut self,
        gap: usize,
        (from, to): (f32, f32),
        turn: Option<Course>,
        shared: Shared,
    ) -> Option<Step> {
        if from == to {
            return None;
        }
        let runs = &mut self.runs[gap];
        let across = if to < from { Course::Leftward } else { Course::Rightward };
        let course = if matches!(shared, Shared::Source(_)) { Course::Forks } else { turn.unwrap_or(across) };
        let run = *self.shared.entry((gap, shared)).or_insert(runs.len());
        if run == runs.len() {
            runs.push(Run { left: from, right: from, course, track: 0 });
        }
        runs[run].left = runs[run].left.min(from).min(to);
        runs[run].right = runs[run].right.max(from).max(to);
        Some(Step { gap, run, from, to })
    }
}

pub(super) fn route(
    graph: &Graph<'_>,
    rows: &Rows,
    order: &Order,
    columns: &Columns,
    ports: &Ports,
) -> Layout {
    let mut gaps =
        Gaps { runs: (0..=rows.count).map(|_| Vec::new()).collect(), shared: FxHashMap::default() };
    let mut label_heights = vec![0.0; rows.count + 1];
    let mut steps = Vec::with_capacity(graph.edges.len());
    for (index, edge) in graph.edges.iter().enumerate() {
        let (below, above) = (rows.of_block[edge.from] + 1, rows.of_block[edge.to]);
        let (exit, entry) = (ports.exit[index], ports.entry[index]);
        let fork = graph.fans_out(edge.from).then_some(Shared::Source(edge.from));
        let arrival = Shared::Entry(edge.to, entry.to_bits());
        let (pieces, back) = (order.pieces(rows, graph, index), rows.goes_back[index]);
        let mut own = Vec::new();
        if let Some((&first, &last)) = pieces.first().zip(pieces.last()) {
            let x = &columns.x;
            own.extend(gaps.step(
                below,
                (exit, x[first]),
                back.then_some(Course::TurnsUp),
                fork.unwrap_or(Shared::Lane(first)),
            ));
            for pair in pieces.windows(2) {
                let cut = order.spans[pair[usize::from(!back)]].start;
                // Seen from above, whichever way the edge runs.
                let course =
                    if (x[pair[0]] < x[pair[1]]) == back { Course::Leftward } else { Course::Rightward };
                own.extend(gaps.step(cut, (x[pair[0]], x[pair[1]]), Some(course), Shared::Lane(pair[1])));
            }
            own.extend(gaps.step(above, (x[last], entry), back.then_some(Course::TurnsDown), arrival));
        } else {
            own.extend(gaps.step(below, (exit, entry), None, fork.unwrap_or(arrival)));
        }
        steps.push(own);
        if edge.label.is_some() {
            label_heights[above] = LABEL_HEIGHT / 2.0;
        }
    }

    let mut row_heights = vec![0.0f32; rows.count + 1];
    for (size, &row) in graph.sizes.iter().zip(&rows.of_block) {
        row_heights[row] = row_heights[row].max(size.height);
    }
    let (mut first_tracks, mut row_tops) = (Vec::new(), Vec::new());
    let mut y = 0.0;
    for (gap, runs) in gaps.runs.iter_mut().enumerate() {
        let count = assign_tracks(runs);
        let spacing = if count > FEW_TRACKS { CROWDED_SPACING } else { EDGE_SPACING };
        first_tracks.push((y + STUB, spacing));
        y += STUB + count.saturating_sub(1) as f32 * spacing + ARROW_ROOM + label_heights[gap];
        row_tops.push(y);
        y += row_heights[gap];
    }

    let place = |(block, size): (usize, &Size)| Rect {
        x: columns.x[block] - (size.width / 2.0).round(),
        y: row_tops[rows.of_block[block]],
        width: size.width,
        height: size.height,
    };
    let blocks: Vec<Rect> = graph.sizes.iter().enumerate().map(place).collect();
    let routes = graph.edges.iter().zip(steps).enumerate().map(|(index, (edge, steps))| {
        let end = Point { x: ports.entry[index], y: blocks[edge.to].y };
        let mut points = vec![Point { x: ports.exit[index], y: blocks[edge.from].bottom() }];
        for step in steps {
            let (first, spacing) = first_tracks[step.gap];
            let y = first + gaps.runs[step.gap][step.run].track as f32 * spacing;
            points.extend([Point { x: step.from, y }, Point { x: step.to, y }]);
        }
        points.push(end);
        let width = (ports.room[index] - EDGE_SPACING).max(0.0);
        let label = Rect { x: end.x + 6.0, y: end.y - LABEL_HEIGHT, width, height: LABEL_HEIGHT };
        Route { points, closes_loop: rows.goes_back[index], label }
    });
    let routes = routes.collect();
    Layout { size: Size { width: columns.width, height: y.max(MARGIN) }, blocks, routes }
}

/// Stacks the runs of one gap so that those going the same way do not cross. Returns the number of tracks.
fn assign_tracks(runs: &mut [Run]) -> usize {
    let rank = |run: &Run| match run.course {
        Course::TurnsUp | Course::Forks => run.right - run.left,
        Course::Leftward => run.right,
        Course::Rightward => -run.left,
        Course::TurnsDown => run.left - run.right,
    };
    let mut runs: Vec<&mut Run> = runs.iter_mut().collect();
    runs.sort_by(|a, b| a.course.cmp(&b.course).then(rank(a).total_cmp(&rank(b))));
    for index in 0..runs.len() {
        let (left, right) = (runs[index].left - EDGE_SPACING, runs[index].right + EDGE_SPACING);
        let overlapping = runs[..index].iter().filter(|other| other.left < right && left < other.right);
        runs[index].track = overlapping.map(|other| other.track + 1).max().unwrap_or(0);
    }
    runs.iter().map(|run| run.track + 1).max().unwrap_or(0)
}
