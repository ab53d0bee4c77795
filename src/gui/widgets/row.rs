//! One row of a list, as a pane describes it.

use std::ops::Range;

use super::line::Line;
use crate::inspect::selection::Target;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub line: Line,
    /// Shown at the right edge, over the end of a long line.
    pub trailer: Option<Line>,
    /// Whether it corresponds to the selection.
    pub is_related: bool,
    /// Rows with the same number share a colour.
    pub hue: Option<u32>,
    /// What picking the row selects.
    pub target: Option<Target>,
    /// Bytes of the line to put a box around.
    pub boxed: Option<Range<usize>>,
    pub overflow: Overflow,
    pub depth: usize,
    /// Whether a node with children is open.
    pub open: Option<bool>,
}

/// What becomes of a line that is too long for its row. It is still found and copied whole.
#[derive(Clone, Debug, Default)]
pub enum Overflow {
    #[default]
    Scroll,
    CutEnd,
    /// These bytes are a name, and lose their middle: qualified names differ most at their ends.
    CutMiddle(Range<usize>),
}

impl From<Line> for Row {
    fn from(line: Line) -> Self {
        Self { line, ..Self::default() }
    }
}

impl Row {
    /// The line as it is painted in `columns` characters, if that is not all of it.
    pub(super) fn shortened(&self, columns: usize) -> Option<Line> {
        let text = self.line.text();
        match &self.overflow {
            Overflow::Scroll => None,
            _ if text.chars().count() <= columns => None,
            Overflow::CutEnd => Some(self.line.clone().clipped(columns)),
            Overflow::CutMiddle(name) => {
                let starts: Vec<usize> =
                    text[name.clone()].char_indices().map(|(at, _)| name.start + at).collect();
                let room = columns.saturating_sub(text[..name.start].chars().count()).max(4);
                let (head, tail) = (room / 4, room - room / 4 - 1);
                let is_too_long = starts.len() > room;
                is_too_long.then(|| self.line.without(starts[head]..starts[starts.len() - tail]))
            }
        }
    }

    pub(super) fn text(&self) -> String {
        let trailer = self.trailer.as_ref().map_or(String::new(), |trailer| format!("  {}", trailer.text()));
        format!("{}{trailer}", self.line.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gui::theme::Tone;

    #[test]
    fn a_long_name_keeps_its_end_and_a_short_one_all_of_it() {
        let name = "tart.collections.Liste[é].append";
        let line = Line::new(Tone::Plain, name).with(Tone::Dim, "(int)");
        let row = Row { overflow: Overflow::CutMiddle(0..name.len()), ..line.into() };
        assert_eq!(row.shortened(16).unwrap().text(), "tart…e[é].append(int)");
        assert!(row.shortened(32).is_none());
        assert_eq!(row.shortened(0).unwrap().text(), "t…nd(int)");
    }
}
