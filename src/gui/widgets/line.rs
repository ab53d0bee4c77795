//! A line of coloured text, parts of which are links.

use std::ops::Range;
use std::sync::Arc;

use egui::text::{CCursor, LayoutJob};
use egui::{FontId, Galley, Pos2, Rect, TextFormat, Ui, vec2};

use crate::gui::theme::{Palette, Tone};
use crate::inspect::selection::Target;

/// No screen shows more of one line, and laying out a megabyte of it would stall the window.
const MOST_SHOWN: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Line {
    text: String,
    /// Where each run of one tone ends.
    runs: Vec<(usize, Tone)>,
    links: Vec<(Range<usize>, Target)>,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn first_link(&self) -> Option<&Target> {
        self.links.first().map(|(_, target)| target)
    }

    pub fn push(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.text.push_str(text.as_ref());
        match self.runs.last_mut() {
            Some((end, last)) if *last == tone => *end = self.text.len(),
            _ => self.runs.push((self.text.len(), tone)),
        }
    }

    pub fn push_link(&mut self, tone: Tone, text: impl AsRef<str>, target: impl Into<Option<Target>>) {
        let start = self.text.len();
        self.push(tone, text);
        self.links.extend(target.into().map(|target| (start..self.text.len(), target)));
    }

    #[must_use]
    pub fn with(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.push(tone, text);
        self
    }

    #[must_use]
    pub fn with_link(mut self, tone: Tone, text: impl AsRef<str>, target: impl Into<Option<Target>>) -> Self {
        self.push_link(tone, text, target);
        self
    }

    /// Pads with spaces up to `column`, and by one space at least.
    #[must_use]
    pub fn tab(self, column: usize) -> Self {
        let missing = column.saturating_sub(self.text.chars().count()).max(1);
        self.with(Tone::Plain, " ".repeat(missing))
    }

    #[must_use]
    pub fn followed_by(mut self, other: &Line) -> Self {
        let shift = self.text.len();
        self.text.push_str(&other.text);
        self.runs.extend(other.runs.iter().map(|&(end, tone)| (end + shift, tone)));
        self.links.extend(
            other
                .links
                .iter()
                .map(|(range, target)| (range.start + shift..range.end + shift, target.clone())),
        );
        self
    }

    #[must_use]
    pub fn without_links(self) -> Self {
        Self { links: Vec::new(), ..self }
    }

    /// Cut to `columns` characters, of which the last is then an ellipsis.
    #[must_use]
    pub fn clipped(mut self, columns: usize) -> Self {
        let mut starts = self.text.char_indices().map(|(start, _)| start).skip(columns.saturating_sub(1));
        if let (Some(end), Some(_)) = (starts.next(), starts.next()) {
            self.text.truncate(end);
            self.runs.iter_mut().for_each(|run| run.0 = run.0.min(end));
            self.push(Tone::Dim, "…");
        }
        self
    }

    /// A copy with an ellipsis in place of these bytes, and with no links.
    pub fn without(&self, cut: Range<usize>) -> Self {
        let (mut line, mut start) = (Self::default(), 0);
        for &(end, tone) in &self.runs {
            line.push(tone, &self.text[start.min(cut.start)..end.min(cut.start)]);
            if (start..end).contains(&cut.start) {
                line.push(Tone::Dim, "…");
            }
            line.push(tone, &self.text[start.max(cut.end)..end.max(cut.end)]);
            start = end;
        }
        line
    }

    /// Lays the line out with its top left corner at `corner`.
    pub fn set(&self, ui: &Ui, font: &FontId, corner: Pos2) -> SetLine<'_> {
        let palette = Palette::of(ui);
        let limit = self.text.floor_char_boundary(MOST_SHOWN);
        let mut job = LayoutJob { break_on_newline: false, ..LayoutJob::default() };
        for &(end, tone) in &self.runs {
            if job.text.len() < end.min(limit) {
                let text = &self.text[job.text.len()..end.min(limit)];
                job.append(text, 0.0, TextFormat::simple(font.clone(), palette.tone(tone)));
            }
        }
        SetLine { line: self, galley: ui.painter().layout_job(job), corner }
    }
}

/// A line that has its place on the screen.
pub struct SetLine<'a> {
    line: &'a Line,
    galley: Arc<Galley>,
    pub corner: Pos2,
}

impl SetLine<'_> {
    pub fn width(&self) -> f32 {
        self.galley.size().x
    }

    pub fn paint(&self, painter: &egui::Painter) {
        painter.galley(self.corner.round(), self.galley.clone(), egui::Color32::PLACEHOLDER);
    }

    /// The box around a range of bytes.
    pub fn rect_of(&self, range: Range<usize>) -> Rect {
        let text = &self.line.text;
        let x = |offset: usize| {
            let characters = text[..text.floor_char_boundary(offset)].chars().count();
            self.corner.x + self.galley.pos_from_cursor(CCursor::new(characters)).left()
        };
        Rect::from_x_y_ranges(
            x(range.start)..=x(range.end),
            self.corner.y..=self.corner.y + self.galley.size().y,
        )
    }

    /// The index of the character under `x`, unless that is beyond the text.
    pub fn character_at(&self, x: f32) -> Option<usize> {
        let within = x - self.corner.x;
        // A cursor goes to the nearest boundary, and we want the character itself.
        let cursor = self.galley.cursor_from_pos(vec2(within - self.galley.size().y / 4.0, 0.0));
        (0.0..self.width()).contains(&within).then_some(cursor.index.into())
    }

    /// The link under the pointer, which it underlines.
    pub fn hover(&self, ui: &Ui, painter: &egui::Painter, x: f32) -> Option<Target> {
        let (offset, _) = self.line.text.char_indices().nth(self.character_at(x)?)?;
        let (range, target) = self.line.links.iter().find(|(range, _)| range.contains(&offset))?;
        let rect = self.rect_of(range.clone());
        painter.hline(rect.x_range(), rect.bottom(), (1.0, Palette::of(ui).tone(Tone::Name)));
        ui.set_cursor_icon(egui::CursorIcon::PointingHand);
        Some(target.clone())
    }
}
