//! The source file, with each line in the colour of its instructions.

use std::ops::Range;
use std::sync::Arc;

use egui::{RichText, Ui};
use rustc_hash::FxHashMap;

use super::highlight::{Language, offset_of_column, shown_offset};
use super::{Diagnostics, SAFEPOINT_SIGN, Scene, about_the_file, look_of_state};
use crate::files::shown;
use crate::gui::browser::Action;
use crate::gui::document::Build;
use crate::gui::jobs::Derived;
use crate::gui::prompt::Purpose;
use crate::gui::theme::{Palette, Tone};
use crate::gui::widgets::{Line, List, ListEvent, Row, notice, titled};
use crate::inspect::selection::{Selection, Subject, Target};
use crate::inspect::sync::{SourceText, State, variable_name_at, word_at};
use crate::inspect::{LineSpan, Position};
use crate::standard_source::open_source;

/// A minified file may be one huge line, of which only the start can be shown.
const LONGEST_LINE: usize = 2000;

#[derive(Default)]
pub struct SourcePane {
    file: Option<Arc<str>>,
    page: Derived<(Build, Arc<str>, u64), Page>,
    list: List,
    seen: u64,
    /// The recorded lines of the function on show, each with its hue and whether it has a safepoint.
    own_lines: FxHashMap<u32, (Option<u32>, bool)>,
    diagnostics: Diagnostics,
}

struct Page {
    text: SourceText,
    language: Language,
    in_comment: Vec<bool>,
    code: Arc<[LineSpan]>,
}

impl SourcePane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        if let Some(failure) =
            scene.document.failure.as_ref().filter(|failure| !failure.diagnostics.is_empty())
        {
            return self.diagnostics.ui(ui, failure, scene.has_focus);
        }
        let selection = scene.selection;
        match &selection.position {
            Some(position) => self.file = Some(position.file.clone()),
            None if selection.subject == Subject::Function => self.file = None,
            None => {}
        }
        let Some(file) = self.file.clone() else {
            let why = scene.build.binary.why_no_dwarf().map(|why| about_the_file(&why));
            return notice(
                ui,
                "No source is known for this",
                &why.unwrap_or("No line table covers it. Build its file with -g.".into()),
            );
        };
        let (build, key) =
            (scene.build.clone(), (scene.build.clone(), file.clone(), scene.document.source_edits));
        let page =
            self.page.update(scene.jobs, "Reading the source", key, || move || Page::new(&build, &file));
        let Some(page) = page else { return self.page.explain(ui) };
        let is_new_page = self.page.take_new();
        if is_new_page {
            scene.actions.push(Action::Watch(page.text.status.stamp.clone()));
        }
        header(ui, &page.text);
        let Some(lines) = &page.text.lines else { return explain_absence(ui, scene, &page.text) };
        if self.page.is_current() && (scene.is_new(&mut self.seen) | is_new_page) {
            self.follow(scene, &page);
        }
        let mut list = std::mem::take(&mut self.list);
        let view = scene.list(ui, &mut list, lines.len(), |index| self.row(&page, lines, selection, index));
        self.list = list;
        match view.event {
            Some(ListEvent::Pick { row, offset }) => {
                page.target(lines, row, offset).into_iter().for_each(|it| scene.pick(it))
            }
            Some(ListEvent::Activate { row, offset }) => {
                let text = &lines[row];
                let word = byte_at(lines, row, offset)
                    .map(|offset| &text[word_at(text, offset)])
                    .filter(|word| !word.is_empty());
                let variable = selection.variable.as_ref().map(|variable| Target::Entry(variable.entry));
                variable
                    .or(word.map(|word| Target::Query(word.into())))
                    .into_iter()
                    .for_each(|target| scene.jump(target));
            }
            _ => {}
        }
    }

    fn follow(&mut self, scene: &Scene<'_>, page: &Page) {
        let (selection, file) = (scene.selection, &page.text.status.file);
        self.own_lines.clear();
        if let Some(listing) = &selection.listing {
            for (index, origin) in listing.origins.iter().enumerate() {
                for position in origin.position.iter().chain(&origin.call_site).filter(|it| it.file == *file)
                {
                    let own = self.own_lines.entry(position.line).or_insert((listing.line_of(index), false));
                    own.1 |= listing.safepoint_of(index).is_some();
                }
            }
        }
        let row = |line: u32| {
            page.text.map.as_ref().map_or(line, |map| map.nearest_present(line)).saturating_sub(1) as usize
        };
        self.list.marks = selection.lines.iter().filter(|&&line| line != 0).map(|&line| row(line)).collect();
        if let Some(position) = selection.position.as_ref().filter(|_| !scene.is_own()) {
            let row = Some(row(position.line));
            if selection.subject == Subject::Function {
                self.list.reveal_near_top(row)
            } else {
                self.list.reveal(row)
            }
        }
    }

    fn row(&self, page: &Page, lines: &[String], selection: &Selection, index: usize) -> Row {
        let (text, present) =
            (&lines[index][..lines[index].floor_char_boundary(LONGEST_LINE)], index as u32 + 1);
        let recorded = page.recorded(present);
        let own = recorded.and_then(|line| self.own_lines.get(&line));
        let has_code = recorded
            .is_some_and(|line| page.code.binary_search_by_key(&line, |span| span.position.line).is_ok());
        let (tone, sign) = match (recorded, own) {
            (None, _) => (Tone::Warning, "~"),
            _ if page.text.map.as_ref().is_some_and(|map| map.follows_removal(present)) => (Tone::Bad, "^"),
            (_, Some((_, true))) => (Tone::Register, SAFEPOINT_SIGN),
            _ => (Tone::Dim, if has_code { "·" } else { " " }),
        };
        let number = format!("{present:>width$} ", width = margin(lines) - 3);
        let mut line = Line::new(if own.is_some() { Tone::Plain } else { Tone::Dim }, number)
            .with(tone, sign)
            .with(tone, " ");
        let start = line.text().len();
        page.language.append(&mut line, text, page.in_comment[index]);

        let is_here =
            selection.position.as_ref().is_some_and(|position| position.file == page.text.status.file);
        let selected = recorded.filter(|line| is_here && selection.lines.binary_search(line).is_ok());
        let shown = |offset: usize| start + shown_offset(text, offset);
        let boxed = selected
            .and_then(|line| exact_part(selection, line, text))
            .map(|part| shown(part.start)..shown(part.end));
        let trailer = selected.filter(|_| {
            selection.subject == Subject::Line && selection.code.is_empty() && selection.lines.len() == 1
        });
        let trailer = trailer
            .map(|_| Line::new(Tone::Dim, if has_code { "no instruction of its own" } else { "no code" }));
        Row {
            hue: own.and_then(|&(hue, _)| hue),
            is_related: selected.is_some(),
            boxed,
            trailer,
            ..line.into()
        }
    }
}

/// The characters before a line's text.
fn margin(lines: &[String]) -> usize {
    lines.len().max(100).ilog10() as usize + 4
}

/// The byte of a line's text that is shown as this character of its row.
fn byte_at(lines: &[String], row: usize, character: Option<usize>) -> Option<usize> {
    offset_of_column(&lines[row], character?.checked_sub(margin(lines))?)
}

/// The bytes of a selected line that the selection is about, if it is about less than the line.
fn exact_part(selection: &Selection, line: u32, text: &str) -> Option<Range<usize>> {
    let column = |column: u32| column.saturating_sub(1) as usize;
    let position =
        selection.position.as_ref().filter(|position| position.line == line && position.column != 0);
    let word = position.map(|position| word_at(text, column(position.column)));
    let node = selection.span.filter(|span| (span.line, span.end_line) == (line, line));
    let part = match selection.subject {
        Subject::Node | Subject::Code | Subject::Line => {
            node.map(|span| column(span.column)..column(span.end_column)).or(word)
        }
        _ => word,
    };
    part.filter(|part| !part.is_empty())
}

impl Page {
    fn new(build: &Build, file: &Arc<str>) -> Self {
        let (text, language) = (open_source(&build.sources, &build.binary, file), Language::of(file));
        let in_comment = language.comment_states(text.lines.as_deref().unwrap_or_default());
        let code = if text.lines.is_some() { build.code_of(file) } else { Arc::default() };
        Self { text, language, in_comment, code }
    }

    fn recorded(&self, present: u32) -> Option<u32> {
        self.text.map.as_ref().map_or(Some(present), |map| map.recorded(present))
    }

    /// What a click on a character of a row selects. A line that is new has no code to select.
    fn target(&self, lines: &[String], row: usize, offset: Option<usize>) -> Option<Target> {
        let text = &lines[row];
        let offset = byte_at(lines, row, offset);
        let word = offset.and_then(|offset| variable_name_at(text, offset));
        let column = offset
            .filter(|&offset| !text[offset..].starts_with(char::is_whitespace))
            .map_or(0, |offset| offset as u32 + 1);
        Some(Target::Place(
            Position { file: self.text.status.file.clone(), line: self.recorded(row as u32 + 1)?, column },
            word,
        ))
    }
}

fn header(ui: &mut Ui, text: &SourceText) {
    let status = &text.status;
    let (tone, sign) = look_of_state(status.state);
    let words = match (status.state, &text.map) {
        (State::Changed, Some(_)) => "changed since the build; ~ marks the lines",
        (State::Changed, None) => "changed since the build; lines may not match",
        (State::Unrecorded, _) => "no hash recorded",
        (state, _) => state.name(),
    };
    let path = shown(&status.path);
    let title = path.rsplit_once('/').map_or(path.clone(), |(folder, name)| format!("{name}   {folder}"));
    titled(ui, &title, |ui| {
        drop(ui.label(RichText::new(format!("{sign} {words}")).color(Palette::of(ui).tone(tone))))
    });
}

fn explain_absence(ui: &mut Ui, scene: &mut Scene<'_>, text: &SourceText) {
    let path = shown(&text.status.path);
    match (&text.status.unreadable, text.status.state) {
        (Some(cause), _) => notice(ui, &format!("{path} cannot be read"), cause),
        (None, State::Packaged) => notice(ui, "This comes from a library, without its source", &path),
        (None, _) => {
            notice(ui, "The source file is not here", &format!("It was {path} when this was built."))
        }
    }
    if ui.vertical_centered(|ui| ui.button("Choose the source folder…")).inner.clicked() {
        scene.actions.push(Action::Choose(Purpose::SourceRoot));
    }
}
