//! A graph that is ready to paint: its blocks as coloured rows, and its layout.

use std::collections::BTreeSet;
use std::ops::Range;

use egui::{Rect, Vec2, pos2, vec2};
use rustc_hash::FxHashMap;

use super::super::instruction_line;
use crate::gui::theme::Tone;
use crate::gui::widgets::Line;
use crate::inspect::Position;
use crate::inspect::graph::diagram::{
    Diagram, DiagramBlock, LINE_HEIGHT, MAX_COLUMNS, PADDING, TITLE_HEIGHT,
};
use crate::inspect::graph::layout::{self, Layout};
use crate::inspect::graph::stages::{MACHINE_STAGE, Stage, StageLine};
use crate::inspect::selection::{Listing, Program, Selection, Target};

pub struct Drawing {
    pub stage: String,
    /// Every stage of the function, in order.
    pub stages: Vec<String>,
    /// How many lines this stage added to the one before it, and how many it removed.
    pub change: Option<(usize, usize)>,
    pub blocks: Vec<Block>,
    pub diagram: Diagram,
    pub layout: Layout,
    /// The box around each edge.
    pub edge_bounds: Vec<Rect>,
}

pub struct Block {
    pub title: String,
    pub rows: Vec<BlockRow>,
    pub loop_depth: u32,
    pub is_collapsed: bool,
    /// Whether it differs from the build that the diff pane compares with.
    pub is_changed: bool,
}

pub struct BlockRow {
    pub line: Line,
    pub code: Vec<Range<u64>>,
    pub position: Option<Position>,
    pub hue: Option<u32>,
    pub is_safepoint: bool,
    /// Whether the stage before lacked it.
    pub is_new: bool,
}

impl BlockRow {
    pub fn is_selected(&self, selection: &Selection) -> bool {
        if !self.code.is_empty() {
            return self.code.iter().any(|range| selection.touches(range));
        }
        // A stage with no machine code of its own keeps the selection by source line.
        let is_on_line = |(own, chosen): (&Position, &Position)| {
            own.file == chosen.file && selection.lines.contains(&own.line)
        };
        self.position.as_ref().zip(selection.position.as_ref()).is_some_and(is_on_line)
    }

    pub fn target(&self) -> Option<Target> {
        let code = (!self.code.is_empty()).then(|| Target::Code(self.code.clone()));
        code.or_else(|| Some(Target::Place(self.position.clone()?, None)))
    }
}

impl Block {
    pub fn target(&self) -> Option<Target> {
        let code: Vec<_> = self.rows.iter().flat_map(|row| row.code.clone()).collect();
        if code.is_empty() { self.rows.iter().find_map(BlockRow::target) } else { Some(Target::Code(code)) }
    }
}

impl Drawing {
    /// `changed` are the addresses of the instructions that differ from another build.
    pub fn new(
        program: &Program,
        listing: &Listing,
        stage: &str,
        collapsed: &BTreeSet<usize>,
        changed: &[u64],
    ) -> Self {
        let stages = program.binary.stages(&listing.symbol);
        let place = stages.iter().position(|other| other.name == stage);
        let (mut blocks, edges) = match place {
            Some(place) => (stage_blocks(program, listing, &stages[place]), stages[place].edges.clone()),
            None => (machine_blocks(listing, changed), listing.cfg.diagram_edges()),
        };
        let change = place.and_then(|place| {
            Some(mark_changes(&mut blocks, &stages[place], &stages[place.checked_sub(1)?]))
        });
        let mut diagram = Diagram { title: listing.name.clone(), blocks: Vec::new(), edges };
        for (index, block) in blocks.iter_mut().enumerate() {
            block.is_collapsed = collapsed.contains(&index);
            let lines =
                block.rows.iter().filter(|_| !block.is_collapsed).map(|row| row.line.text().to_owned());
            // The title leaves room for the handle that collapses the block.
            diagram.blocks.push(DiagramBlock { title: format!("{}  ", block.title), lines: lines.collect() });
        }
        let layout = diagram.layout();
        let bounds = |route: &layout::Route| {
            Rect::from_points(&route.points.iter().map(|it| pos2(it.x, it.y)).collect::<Vec<_>>())
        };
        Self {
            stage: place.map_or(MACHINE_STAGE, |_| stage).to_owned(),
            stages: stages.into_iter().map(|stage| stage.name).chain([MACHINE_STAGE.into()]).collect(),
            change,
            blocks,
            edge_bounds: layout
                .routes
                .iter()
                .map(|route| bounds(route).union(rect(route.label)).expand(8.0))
                .collect(),
            diagram,
            layout,
        }
    }

    pub fn size(&self) -> Vec2 {
        vec2(self.layout.size.width, self.layout.size.height)
    }

    pub fn block_rect(&self, block: usize) -> Rect {
        rect(self.layout.blocks[block])
    }

    /// A collapsed block's title stands for each of its rows.
    pub fn row_rect(&self, block: usize, row: usize) -> Rect {
        let whole = self.block_rect(block);
        let top = whole.top() + TITLE_HEIGHT + PADDING / 2.0 + row as f32 * LINE_HEIGHT;
        if self.blocks[block].is_collapsed {
            whole
        } else {
            Rect::from_x_y_ranges(whole.x_range(), top..=top + LINE_HEIGHT)
        }
    }

    /// The rows of a block that lie at least partly between two heights.
    pub fn rows_between(&self, block: usize, heights: egui::Rangef) -> Range<usize> {
        let count = if self.blocks[block].is_collapsed { 0 } else { self.blocks[block].rows.len() };
        let row = |y: f32| (y - self.row_rect(block, 0).top()) / LINE_HEIGHT;
        (row(heights.min).floor() as usize).min(count)..(row(heights.max).ceil() as usize).min(count)
    }
}

pub fn rect(rect: layout::Rect) -> Rect {
    Rect::from_min_size(pos2(rect.x, rect.y), vec2(rect.width, rect.height))
}

fn machine_blocks(listing: &Listing, changed: &[u64]) -> Vec<Block> {
    let row = |index: usize| {
        let (instruction, is_safepoint) =
            (&listing.instructions[index], listing.safepoint_of(index).is_some());
        BlockRow {
            line: instruction_line(instruction, 0).clipped(MAX_COLUMNS),
            code: vec![instruction.range()],
            position: listing.origins[index].position.clone(),
            hue: listing.line_of(index),
            is_safepoint,
            is_new: changed.binary_search(&instruction.address).is_ok(),
        }
    };
    let blocks = listing.cfg.blocks.iter().enumerate().map(|(index, block)| {
        let rows: Vec<BlockRow> = listing.indices_in(&block.range()).map(row).collect();
        let is_changed = rows.iter().any(|row| row.is_new);
        Block {
            title: listing.cfg.block_title(index),
            rows,
            loop_depth: block.loop_depth,
            is_collapsed: false,
            is_changed,
        }
    });
    blocks.collect()
}

fn stage_blocks(program: &Program, listing: &Listing, stage: &Stage) -> Vec<Block> {
    let row = |line: &StageLine| {
        let position = line.position.clone().map(|position| program.named(position));
        let own_line = position
            .as_ref()
            .filter(|it| listing.declared().is_some_and(|declared| declared.file == it.file));
        let mut instructions = line.code.iter().flat_map(|range| listing.indices_in(range));
        BlockRow {
            line: coloured(&line.text).clipped(MAX_COLUMNS),
            code: line.code.clone(),
            hue: own_line.map(|position| position.line),
            position,
            is_safepoint: instructions.any(|index| listing.safepoint_of(index).is_some()),
            is_new: false,
        }
    };
    let blocks = stage.blocks.iter().map(|block| Block {
        title: block.label.clone(),
        rows: block.lines.iter().map(row).collect(),
        loop_depth: 0,
        is_collapsed: false,
        is_changed: false,
    });
    blocks.collect()
}

/// Any compiler's IR reads as `result = operation operands`.
fn coloured(text: &str) -> Line {
    let result = text
        .split_once(" = ")
        .filter(|(result, _)| !result.contains(['(', '"']))
        .map_or(0, |(result, _)| result.len() + 3);
    let (result, rest) = text.split_at(result);
    let (operation, operands) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
    Line::new(Tone::Register, result).with(Tone::Keyword, operation).with(Tone::Plain, operands)
}

/// Marks the lines that `before` lacks, and counts them and those that are gone. Passes renumber values and
/// blocks, so lines are compared by their place in the source and their text without those numbers.
fn mark_changes(blocks: &mut [Block], stage: &Stage, before: &Stage) -> (usize, usize) {
    let key = |line: &StageLine| {
        let words = line.text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '%');
        let unnumbered = words.flat_map(|word| {
            word.chars().filter(|it| word.starts_with(|it: char| it.is_ascii_digit()) || !it.is_ascii_digit())
        });
        (line.position.clone(), unnumbered.collect::<String>())
    };
    let mut left: FxHashMap<_, usize> = FxHashMap::default();
    before
        .blocks
        .iter()
        .flat_map(|block| &block.lines)
        .for_each(|line| *left.entry(key(line)).or_default() += 1);
    let mut added = 0;
    for (row, line) in blocks
        .iter_mut()
        .flat_map(|block| &mut block.rows)
        .zip(stage.blocks.iter().flat_map(|block| &block.lines))
    {
        let count = left.entry(key(line)).or_default();
        row.is_new = *count == 0;
        *count = count.saturating_sub(1);
        added += usize::from(row.is_new);
    }
    (added, left.values().sum())
}
