//! What must hold of every layout, and how the common shapes look.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::super::diagram::{Edge, EdgeKind};
use super::{Layout, Point, Rect, Size};

fn edges(pairs: &[(usize, usize)]) -> Vec<Edge> {
    pairs.iter().map(|&(from, to)| Edge { from, to, kind: EdgeKind::Jump, label: None }).collect()
}

fn uniform(count: usize, pairs: &[(usize, usize)]) -> Layout {
    Layout::new(&vec![Size { width: 120.0, height: 40.0 }; count], &edges(pairs))
}

fn overlap(a: &Rect, b: &Rect) -> bool {
    a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom()
}

fn bounds(a: Point, b: Point) -> Rect {
    Rect { x: a.x.min(b.x), y: a.y.min(b.y), width: (a.x - b.x).abs(), height: (a.y - b.y).abs() }
}

fn crossings(layout: &Layout) -> usize {
    let segments =
        layout.routes.iter().flat_map(|route| route.points.windows(2)).map(|ends| bounds(ends[0], ends[1]));
    let (level, upright): (Vec<_>, Vec<_>) = segments.partition(|segment| segment.height == 0.0);
    level.iter().map(|a| upright.iter().filter(|b| overlap(a, b)).count()).sum()
}

fn graphs() -> impl Strategy<Value = (Vec<Size>, Vec<(usize, usize)>)> {
    let size = (60u16..1500, 20u16..300)
        .prop_map(|(width, height)| Size { width: width.into(), height: height.into() });
    prop::collection::vec(size, 1..40).prop_flat_map(|sizes| {
        let count = sizes.len();
        (Just(sizes), prop::collection::vec((0..count, 0..count), 0..3 * count))
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_graph_is_drawn_cleanly((sizes, pairs) in graphs()) {
        let layout = Layout::new(&sizes, &edges(&pairs));
        let inside = |x: f32, y: f32| (0.0..=layout.size.width).contains(&x) && (0.0..=layout.size.height).contains(&y);
        for (index, block) in layout.blocks.iter().enumerate() {
            prop_assert!(inside(block.x, block.y) && inside(block.right(), block.bottom()));
            prop_assert!(index == 0 || block.y > layout.blocks[0].bottom(), "the entry is on top");
            prop_assert!(layout.blocks[..index].iter().all(|other| !overlap(block, other)));
        }
        for (&(from, to), route) in pairs.iter().zip(&layout.routes) {
            let (source, target) = (layout.blocks[from], layout.blocks[to]);
            let (start, end) = (route.points[0], route.points[route.points.len() - 1]);
            prop_assert!(start.y == source.bottom() && (source.x..source.right()).contains(&start.x));
            prop_assert!(end.y == target.y && (target.x..target.right()).contains(&end.x));
            prop_assert_eq!(route.closes_loop, target.y <= source.y);
            for ends in route.points.windows(2) {
                let segment = bounds(ends[0], ends[1]);
                prop_assert!(inside(ends[1].x, ends[1].y));
                prop_assert!(segment.width == 0.0 || segment.height == 0.0, "edges run at right angles");
                prop_assert!(layout.blocks.iter().all(|block| !overlap(&segment, block)), "no edge crosses a block");
            }
        }
    }
}

#[test]
fn a_diamond_is_symmetric() {
    let layout = uniform(4, &[(0, 1), (0, 2), (1, 3), (2, 3)]);
    let x: Vec<f32> = layout.blocks.iter().map(Rect::centre_x).collect();
    assert_eq!((x[3], x[0] - x[1]), (x[0], x[2] - x[0]));
    assert!(x[1] < x[2]);
}

#[test]
fn structured_code_has_no_crossings() {
    let nested_loops = [(0, 1), (1, 2), (1, 5), (2, 3), (2, 4), (3, 2), (4, 1)];
    let nested_ifs = [(0, 1), (0, 5), (1, 2), (1, 4), (2, 3), (3, 4), (4, 5)];
    let loop_with_break = [(0, 1), (1, 2), (1, 5), (2, 3), (2, 5), (3, 4), (4, 1)];
    for pairs in [nested_loops, nested_ifs, loop_with_break] {
        assert_eq!(crossings(&uniform(6, &pairs)), 0, "{pairs:?}");
    }
}

#[test]
fn a_long_chain_of_early_exits_stays_narrow() {
    let last = 50_000;
    let pairs: Vec<_> = (0..last).flat_map(|block| [(block, block + 1), (block, last)]).collect();
    assert!(uniform(last + 1, &pairs).size.width < 300.0);
}
