//! Asks for a path: with the desktop's dialog if there is one, and otherwise with a box that completes paths.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, TextEdit, Ui};

use super::jobs::{Derived, Jobs, Task};
use super::panes::Export;
use super::theme::{Palette, Tone};
use super::widgets::{Line, List, ListEvent, Row, search_box, set_box_width};
use crate::inspect::text::printable;

/// With no dialog installed the answer is the same as for Cancel, but it comes faster than a person could click.
const FASTEST_CANCEL: Duration = Duration::from_millis(300);

const WOULD_REPLACE: &str = "That file exists. Press Enter again to replace it.";

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Open,
    Compare,
    SourceRoot,
    Export(Export),
}

impl Purpose {
    fn title(&self) -> &'static str {
        match self {
            Self::Open => "Open a binary, an archive or a Tart source",
            Self::Compare => "Compare with",
            Self::SourceRoot => "The folder that holds the sources",
            Self::Export(_) => "Save the graph as",
        }
    }

    fn objection_to(&self, path: &Path) -> Option<&'static str> {
        match self {
            Self::SourceRoot => (!path.is_dir()).then_some("There is no such folder."),
            _ if path.is_dir() => Some("That is a folder. Choose a file in it."),
            Self::Open | Self::Compare => (!path.exists()).then_some("There is no such file."),
            Self::Export(_) => path.exists().then_some(WOULD_REPLACE),
        }
    }
}

pub struct Prompt {
    purpose: Purpose,
    dialog: Option<Task<Option<Option<PathBuf>>>>,
    text: String,
    entries: Derived<String, Vec<String>>,
    list: List,
    moves_caret: bool,
    /// The path that Enter was last pressed on, and why it was not taken.
    objection: Option<(PathBuf, &'static str)>,
}

pub enum Answer {
    Pending,
    Cancelled,
    Path(Purpose, PathBuf),
}

impl Prompt {
    pub fn path_box(purpose: Purpose, folder: &Path) -> Self {
        let name = if let Purpose::Export(export) = &purpose { export.file_name() } else { String::new() };
        let text = folder.join(name).to_string_lossy().into_owned();
        Self {
            purpose,
            dialog: None,
            text,
            entries: Derived::default(),
            list: List::default(),
            moves_caret: true,
            objection: None,
        }
    }

    pub fn dialog(purpose: Purpose, folder: &Path, jobs: &Jobs) -> Self {
        let (own, dialog) =
            (purpose.clone(), rfd::FileDialog::new().set_title(purpose.title()).set_directory(folder));
        let task = jobs.start("Waiting for the file dialog", move || {
            let started = Instant::now();
            let path = match own {
                Purpose::Open | Purpose::Compare => dialog.pick_file(),
                Purpose::SourceRoot => dialog.pick_folder(),
                Purpose::Export(export) => dialog.set_file_name(export.file_name()).save_file(),
            };
            (path.is_some() || started.elapsed() > FASTEST_CANCEL).then_some(path)
        });
        Self { dialog: Some(task), ..Self::path_box(purpose, folder) }
    }

    pub fn ui(&mut self, ui: &Ui, jobs: &Jobs) -> Answer {
        match Task::finished(&mut self.dialog) {
            Some(Ok(Some(Some(path)))) => return Answer::Path(self.purpose.clone(), path),
            Some(Ok(Some(None)) | Err(_)) => return Answer::Cancelled,
            None if self.dialog.is_some() => return Answer::Pending,
            Some(Ok(None)) | None => {}
        }
        let modal = search_box("prompt").show(ui, |ui| self.contents(ui, jobs));
        match modal.inner {
            Some(ref path) => Answer::Path(self.purpose.clone(), path.clone()),
            None if modal.should_close() => Answer::Cancelled,
            None => Answer::Pending,
        }
    }

    fn contents(&mut self, ui: &mut Ui, jobs: &Jobs) -> Option<PathBuf> {
        set_box_width(ui, 620.0);
        ui.label(self.purpose.title());
        let pressed = |key: Key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (completes, mut accepts) = (pressed(Key::Tab), self.list.cursor.is_none() && pressed(Key::Enter));
        let field =
            TextEdit::singleline(&mut self.text).hint_text("Path").code_editor().desired_width(f32::INFINITY);
        let mut field = field.return_key(None).show(ui);
        field.response.request_focus();
        if std::mem::take(&mut self.moves_caret) {
            let end = egui::text::CCursor::new(self.text.chars().count());
            field.state.cursor.set_char_range(Some(egui::text::CCursorRange::one(end)));
            field.state.store(ui, field.response.id);
        }
        let typed = self.text.clone();
        let entries =
            self.entries.update(jobs, "Listing the folder", typed.clone(), || move || completions(&typed));
        let entries = entries.unwrap_or_default();
        if self.entries.take_new() {
            self.list.rewind();
        }
        let row = |index: usize| {
            let tone = if entries[index].ends_with('/') { Tone::Name } else { Tone::Plain };
            Row::from(Line::new(tone, printable(entries[index].as_bytes())))
        };
        let view = self.list.suggestions(ui, entries.len(), row);
        let chosen = match view.event {
            Some(ListEvent::Activate { row, .. }) => Some(row),
            Some(ListEvent::Pick { row, .. }) if ui.input(|input| input.pointer.any_click()) => Some(row),
            _ => None,
        };
        if let Some(name) =
            chosen.or(completes.then_some(self.list.cursor.unwrap_or(0))).and_then(|row| entries.get(row))
        {
            self.text.replace_range(self.text.rfind('/').map_or(0, |slash| slash + 1).., name);
            (self.moves_caret, accepts) = (true, chosen.is_some() && !name.ends_with('/'));
        }
        self.conclude(ui, accepts)
    }

    /// Gives the typed path if it is accepted and will do. A slip must not cost the file that is open.
    fn conclude(&mut self, ui: &mut Ui, accepts: bool) -> Option<PathBuf> {
        let path = expanded(&self.text);
        let mut objection = self.objection.take().filter(|(old, _)| *old == path).map(|(_, why)| why);
        if accepts {
            objection = self.purpose.objection_to(&path).filter(|_| objection != Some(WOULD_REPLACE));
        }
        match objection {
            Some(why) => ui.colored_label(Palette::of(ui).tone(Tone::Warning), why),
            None => ui.weak("Tab completes, Enter accepts, Esc cancels"),
        };
        self.objection = objection.map(|why| (path.clone(), why));
        (accepts && objection.is_none()).then_some(path)
    }
}

fn expanded(text: &str) -> PathBuf {
    text.strip_prefix("~/")
        .zip(std::env::home_dir())
        .map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

/// The entries of the typed folder that start as typed. Folders end in a slash.
fn completions(typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = expanded(folder).join(".").read_dir().into_iter().flatten().flatten();
    let named = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    let wanted =
        named.filter(|(name, _)| name.starts_with(start) && (!name.starts_with('.') || !start.is_empty()));
    let mut names: Vec<String> =
        wanted.map(|(name, path)| if path.is_dir() { name + "/" } else { name }).collect();
    names.sort_unstable();
    names
}
