//! A graph of text blocks, as every painter sees it: machine code and compiler stages alike.

use serde::Serialize;

use super::layout::{Layout, Size};

/// Blocks are set in a monospace font of this size, so their size follows from their text.
pub const FONT_SIZE: f32 = 12.0;
pub const CHAR_WIDTH: f32 = 7.25;
pub const LINE_HEIGHT: f32 = 16.0;
pub const TITLE_HEIGHT: f32 = 20.0;
pub const PADDING: f32 = 8.0;
/// Longer lines are cut, so that one C++ name does not make its block a screen wide.
pub const MAX_COLUMNS: usize = 72;

#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub title: String,
    /// The first block is the entry.
    pub blocks: Vec<DiagramBlock>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Default)]
pub struct DiagramBlock {
    pub title: String,
    pub lines: Vec<String>,
}

/// An edge between two blocks, given by their indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
    /// The case values of a switch.
    pub label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    /// Control runs on into the next block.
    Next,
    Jump,
    Taken,
    NotTaken,
    Case,
    /// An exception leaves a call for its handler.
    Unwind,
}

impl EdgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Next => "next",
            Self::Jump => "jump",
            Self::Taken => "taken",
            Self::NotTaken => "not taken",
            Self::Case => "case",
            Self::Unwind => "unwind",
        }
    }

    /// A colour that reads on both light and dark backgrounds.
    pub fn rgb(self) -> [u8; 3] {
        match self {
            Self::Next | Self::Jump => [0x5b, 0x8d, 0xd6],
            Self::Taken => [0x3f, 0xa6, 0x5c],
            Self::NotTaken => [0xd9, 0x5f, 0x5f],
            Self::Case => [0xa5, 0x76, 0xd9],
            Self::Unwind => [0xc9, 0x8d, 0x2e],
        }
    }

    /// Dashes tell the two arms of a branch apart without colour.
    pub fn is_dashed(self) -> bool {
        matches!(self, Self::NotTaken | Self::Unwind)
    }

    pub(super) fn hex_colour(self) -> String {
        let [red, green, blue] = self.rgb();
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}

impl Diagram {
    pub fn layout(&self) -> Layout {
        let sizes: Vec<Size> = self.blocks.iter().map(DiagramBlock::size).collect();
        Layout::new(&sizes, &self.edges)
    }
}

impl DiagramBlock {
    pub fn size(&self) -> Size {
        let columns = self.lines.iter().chain([&self.title]).map(|line| line.chars().count()).max();
        block_size(columns.unwrap_or(0), self.lines.len())
    }
}

/// The size of a block with a title and so many lines of text.
pub fn block_size(columns: usize, lines: usize) -> Size {
    let body = if lines == 0 { 0.0 } else { lines as f32 * LINE_HEIGHT + PADDING };
    Size {
        width: (columns.clamp(8, MAX_COLUMNS) as f32 * CHAR_WIDTH + 2.0 * PADDING).ceil(),
        height: TITLE_HEIGHT + body,
    }
}

/// `text` in at most `columns` characters, none of them a control character.
pub fn clipped(text: &str, columns: usize) -> String {
    let printable =
        text.chars().map(|c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '?' } else { c });
    if text.chars().count() <= columns {
        printable.collect()
    } else {
        printable.take(columns.saturating_sub(1)).chain(['…']).collect()
    }
}
