//! Shows a diagnostic with its marked source lines.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{
    AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet, normalize_untrusted_str,
};

use super::{Diagnostic, Label, Severity};

impl Diagnostic {
    /// The text for a terminal, without a final line end. `styled` adds colour.
    pub fn render(&self, styled: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let mut is_first = true;
        for labels in self.labels.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file)) {
            group = group.elements(excerpt(labels, std::mem::take(&mut is_first)));
        }
        let group =
            group.elements(self.help.iter().map(|help| Level::HELP.message(normalize_untrusted_str(help))));
        if styled { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

/// The lines that some labels of one file mark, or only their places if the text is absent.
fn excerpt(labels: &[Label], has_primary: bool) -> Vec<Element<'_>> {
    let file = &labels[0].file;
    let path = normalize_untrusted_str(&file.path);
    let Some(text) = &file.text else {
        return labels.iter().flat_map(|label| place(label, &path)).collect();
    };
    let annotations = labels.iter().enumerate().map(|(index, label)| {
        let kind = if has_primary && index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        kind.span(byte_range(text, label))
            .label(Some(label.message.as_str()).filter(|message| !message.is_empty()))
    });
    vec![Snippet::source(text).path(path).annotations(annotations).into()]
}

fn place<'a>(label: &Label, path: &str) -> impl Iterator<Item = Element<'a>> {
    let origin =
        Origin::path(path.to_owned()).line(label.span.line as usize).char_column(label.span.column as usize);
    let note = (!label.message.is_empty())
        .then(|| Level::NOTE.message(normalize_untrusted_str(&label.message)).into());
    std::iter::once(origin.into()).chain(note)
}

/// Whatever the span says, the range lies in the text and splits no character.
fn byte_range(text: &str, label: &Label) -> Range<usize> {
    let offset = |line: u32, column: u32| {
        let line_start: usize =
            text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum();
        text.floor_char_boundary(line_start + column.saturating_sub(1) as usize)
    };
    let start = offset(label.span.line, label.span.column);
    start..offset(label.span.end_line, label.span.end_column).max(start)
}

#[cfg(test)]
mod tests {
    use tatin_formats::tree::Span;

    use super::super::SourceFile;
    use super::*;

    #[test]
    fn a_file_without_text_still_gives_its_place_and_escapes_stay_text() {
        let file = Arc::new(SourceFile { path: "geo/\u{1b}[2JPoint.tart".into(), text: None });
        let shown = Diagnostic::error("no").label(&file, Span::new(3, 7, 3, 9), "declared here").to_string();
        assert!(
            shown.contains("Point.tart:3:7") && shown.contains("declared here") && !shown.contains('\u{1b}'),
            "{shown}"
        );
    }
}
