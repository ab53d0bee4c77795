//! The compiler's errors, each under its line of source.

use std::sync::Arc;

use egui::Ui;
use tatin_compiler::diagnostic::{Diagnostic, Label};

use super::highlight::{Language, shown_offset};
use crate::gui::document::Failure;
use crate::gui::jobs::Same;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Keys, Line, List, Row, counted, titled};
use crate::inspect::sync::SourceText;
use crate::inspect::text::printable;

/// How many lines are shown on each side of the one at fault.
const CONTEXT: usize = 3;

#[derive(Default)]
pub struct Diagnostics {
    shown: Option<Same<Failure>>,
    rows: Vec<Row>,
    list: List,
}

impl Diagnostics {
    pub fn ui(&mut self, ui: &mut Ui, failure: &Arc<Failure>, has_focus: bool) {
        if self.shown.replace(Same(failure.clone())) != self.shown {
            self.rows = failure.diagnostics.iter().flat_map(rows_of).collect();
            self.list.rewind();
        }
        let errors = failure.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        titled(ui, &format!("{}. Saving the file builds it again.", counted(errors, "error")), |_| {});
        self.list.ui(ui, if has_focus { Keys::All } else { Keys::None }, self.rows.len(), |row| {
            self.rows[row].clone()
        });
    }
}

fn rows_of(diagnostic: &Diagnostic) -> Vec<Row> {
    let tone = if diagnostic.is_error() { Tone::Bad } else { Tone::Warning };
    let severity = format!("{:?}: ", diagnostic.severity).to_lowercase();
    let mut rows =
        vec![Line::new(tone, severity).with(Tone::Plain, printable(diagnostic.message.as_bytes())).into()];
    rows.extend(diagnostic.labels.iter().flat_map(|label| excerpt(label, tone)));
    rows.extend(
        diagnostic
            .help
            .iter()
            .map(|help| Line::new(Tone::Good, "help: ").with(Tone::Plain, printable(help.as_bytes())).into()),
    );
    rows.push(Row::default());
    rows
}

fn excerpt(label: &Label, tone: Tone) -> Vec<Row> {
    let (span, language) = (label.span, Language::of(&label.file.path));
    let place = format!("{}:{}:{}", printable(label.file.path.as_bytes()), span.line, span.column);
    let lines = label.file.text.as_ref().map_or(Vec::new(), |text| SourceText::split(text.as_bytes()));
    let numbered =
        (1..).zip(&lines).skip((span.line as usize).saturating_sub(CONTEXT + 1)).take(2 * CONTEXT + 1);
    let rows = numbered.map(|(number, text)| {
        let mut line = Line::new(Tone::Dim, format!("{number:>5}  "));
        let start = line.text().len();
        language.append(&mut line, text, false);
        if number != span.line {
            return line.into();
        }
        let shown = |column: u32| start + shown_offset(text, column.saturating_sub(1) as usize);
        let boxed = Some(
            shown(span.column)..shown(if span.end_line == span.line { span.end_column } else { u32::MAX }),
        );
        Row {
            is_related: true,
            boxed,
            ..line.with(tone, format!("   {}", printable(label.message.as_bytes()))).into()
        }
    });
    std::iter::once(Line::new(Tone::Dim, place).into()).chain(rows).collect()
}
