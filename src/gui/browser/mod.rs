//! The window's state, and how a frame is put together from it.

mod actions;
mod menu_bar;
mod status_bar;
mod welcome;

use std::path::PathBuf;

use egui::{CentralPanel, Context, Frame, Id, Modal, Panel, ThemePreference, Ui, ViewportCommand};

pub use actions::Action;

use super::document::{Build, Document};
use super::history::History;
use super::jobs::{Derived, Jobs, Task, aside};
use super::navigator::Navigator;
use super::panes::{Diagnostics, Pane, Panes, Scene};
use super::prompt::{Answer, Prompt, Purpose};
use super::settings::Settings;
use super::theme::Palette;
use super::{Request, keys, theme};
use crate::inspect::selection::{Selection, Subject, Target};
use crate::inspect::sync::{SourceStatus, State, is_system};

/// Each watched file costs a `stat` a second.
const MOST_WATCHED: usize = 2000;

pub struct Browser {
    context: Context,
    jobs: Jobs,
    settings: Settings,
    /// Where the settings are kept, and what was last written there.
    store: Option<(PathBuf, Settings)>,
    document: Option<Document>,
    /// A second file, for the diff pane.
    other: Option<Document>,
    history: History,
    sync: Derived<(Build, u64), Vec<SourceStatus>>,
    navigator: Navigator,
    panes: Panes,
    /// The compiler's errors, while there has been no good build to put panes around.
    first_errors: Diagnostics,
    /// `None` is the navigator.
    focus: Option<Pane>,
    prompt: Option<Prompt>,
    export: Option<Task<anyhow::Result<String>>>,
    shows_shortcuts: bool,
    /// What to select once the file is read, and the pane that the command line asked for.
    first_target: Option<Target>,
    first_view: Option<Pane>,
    /// The last thing worth telling the user, and whether it is good news.
    message: Option<Result<String, String>>,
    actions: Vec<Action>,
}

impl Browser {
    /// A browser with the default layout, which remembers nothing.
    pub fn new(context: &Context, request: Request) -> Self {
        Self::with_settings(context, request, Settings::default(), None)
    }

    pub(super) fn with_settings(
        context: &Context,
        request: Request,
        mut settings: Settings,
        store: Option<PathBuf>,
    ) -> Self {
        theme::install(context);
        context.set_zoom_factor(settings.zoom.clamp(0.2, 5.0));
        settings.dark = request.dark.or(settings.dark);
        match (request.view, &store) {
            (Some(pane), None) => settings.dock.feature(pane),
            (Some(pane), Some(_)) => settings.dock.show(pane, None),
            (None, _) => {}
        }
        let jobs = Jobs::new(context.clone());
        let mut browser = Self {
            context: context.clone(),
            store: store.map(|path| (path, settings.clone())),
            settings,
            document: None,
            other: request.against.map(|path| Document::open(path, None, &jobs, context.clone())),
            jobs,
            history: History::default(),
            sync: Derived::default(),
            navigator: Navigator::default(),
            panes: Panes::default(),
            first_errors: Diagnostics::default(),
            focus: request.view,
            prompt: None,
            export: None,
            shows_shortcuts: false,
            first_target: None,
            first_view: request.view,
            message: None,
            actions: Vec::new(),
        };
        browser.apply_theme();
        if let Some(path) = request.file {
            browser.open(path, request.source_root);
            browser.first_target = request.goto.map(Target::Query).or(browser.first_target.take());
        }
        browser
    }

    pub fn is_busy(&self) -> bool {
        !self.jobs.awaited().is_empty()
    }

    /// Whether any work has started since this was last asked.
    pub fn take_activity(&self) -> bool {
        self.jobs.take_activity()
    }

    /// Whether the navigator shows what its category and filter ask for.
    pub fn is_navigator_current(&self) -> bool {
        self.navigator.is_current()
    }

    pub fn selection(&self) -> Option<&Selection> {
        self.history.current.as_ref().map(|current| &*current.selection)
    }

    /// Why the file could not be read, when there is nothing else to show.
    pub fn open_error(&self) -> Option<&str> {
        let failures = self
            .document
            .iter()
            .chain(&self.other)
            .filter(|it| it.build.is_none())
            .filter_map(|it| it.failure.as_ref());
        failures
            .filter(|failure| failure.diagnostics.is_empty())
            .map(|failure| failure.message.as_str())
            .next()
    }

    /// What last went wrong.
    pub fn complaint(&self) -> Option<&str> {
        let failure = self.document.as_ref().and_then(|document| document.failure.as_ref());
        failure
            .map(|failure| failure.message.as_str())
            .or_else(|| Some(self.message.as_ref()?.as_ref().err()?))
    }

    fn open(&mut self, path: PathBuf, source_root: Option<PathBuf>) {
        let path = std::path::absolute(&path).unwrap_or(path);
        let name = crate::files::shown(path.file_name().unwrap_or_default().as_ref());
        self.context.send_viewport_cmd(ViewportCommand::Title(format!("{name} - Tatin")));
        self.document = Some(Document::open(path, source_root, &self.jobs, self.context.clone()));
        (self.history, self.panes, self.navigator, self.sync) = Default::default();
        (self.first_target, self.message) = (Some(Target::Start), None);
    }

    /// Takes in what background work has finished. It runs even while the window is hidden.
    pub fn poll(&mut self) {
        if let Some(outcome) = Task::finished(&mut self.export) {
            self.message =
                Some(outcome.map_err(anyhow::Error::from).flatten().map_err(|error| format!("{error:#}")));
        }
        if let Some(other) = &mut self.other {
            other.poll(&self.jobs);
        }
        let Some(document) = &mut self.document else { return };
        let is_new = document.poll(&self.jobs);
        let Some(build) = document.build.clone() else { return };
        if is_new {
            self.settings.remember(&document.path);
            match self.first_target.take() {
                Some(target) => self.history.jump(&self.jobs, &build, target),
                None => self.history.refresh(&self.jobs, &build),
            }
        }
        if let Some(outcome) = self.history.poll() {
            self.message = outcome.err().map(Err);
            self.bring_forward();
        }
        // The first selection goes ahead of the check, which reads every line table.
        let Some(document) = self.document.as_mut().filter(|_| self.history.current.is_some()) else {
            return;
        };
        let key = (build.clone(), document.source_edits);
        let statuses = self.sync.update(&self.jobs, "Checking the sources", key, || {
            move || aside(|| build.sources.check_all(&build.binary))
        });
        if let Some(statuses) = statuses.filter(|_| self.sync.take_new()) {
            if statuses.iter().any(|status| status.state == State::Changed) {
                document.catch_up(&self.jobs);
            }
            let own = statuses.iter().filter(|status| status.evidence.is_some() && !is_system(&status.path));
            document.watch_sources(own.take(MOST_WATCHED).map(|status| status.stamp.clone()).collect());
        }
    }

    /// After a jump to something that only one pane shows, shows that pane.
    fn bring_forward(&mut self) {
        let Some(current) = self.history.current.as_ref().filter(|current| current.is_jump) else { return };
        let visible = self.settings.dock.visible();
        let pane = match current.selection.subject {
            _ if self.first_view.take().is_some() => return,
            Subject::Type => Pane::Type,
            Subject::Entry => Pane::Dwarf,
            Subject::Bytes => Pane::Bytes,
            Subject::Module => Pane::Ast,
            Subject::Global => Pane::Details,
            Subject::Function | Subject::Code
                if visible.contains(&Pane::Bytes) && self.focus != Some(Pane::Bytes) =>
            {
                Pane::Code
            }
            _ => return,
        };
        // A reference that is followed within DWARF stays there.
        if self.focus != Some(Pane::Dwarf) {
            self.settings.dock.show(pane, self.focus);
            if self.focus.is_some_and(|focus| {
                visible.contains(&focus) && !self.settings.dock.visible().contains(&focus)
            }) {
                self.focus = Some(pane);
            }
        }
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        self.poll();
        self.actions.extend(keys::pressed(ui));
        let dropped = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        self.actions.extend(dropped.map(|path| Action::UsePath(Purpose::Open, path)));
        let has_dialog = self.dialogs(ui);
        Panel::top("menus").show(ui, |ui| self.menu_bar(ui));
        Panel::bottom("status").show(ui, |ui| self.status_bar(ui));
        self.workspace(ui, has_dialog);
        for action in std::mem::take(&mut self.actions) {
            self.act(action);
            ui.request_repaint();
        }
        self.save_settings(ui);
    }

    /// Returns whether one is open, and so has the keyboard.
    fn dialogs(&mut self, ui: &Ui) -> bool {
        let was_open = self.prompt.is_some() || self.shows_shortcuts || self.navigator.is_going_to();
        match self.prompt.as_mut().map(|prompt| prompt.ui(ui, &self.jobs)) {
            Some(Answer::Path(purpose, path)) => self.actions.push(Action::UsePath(purpose, path)),
            Some(Answer::Cancelled) => self.prompt = None,
            Some(Answer::Pending) | None => {}
        }
        if self.shows_shortcuts {
            self.shows_shortcuts = !Modal::new(Id::unique("shortcuts")).show(ui, keys::list).should_close();
        }
        if let Some(build) = self.document.as_ref().and_then(|document| document.build.as_ref()) {
            self.actions.extend(self.navigator.go_to_ui(ui, &self.jobs, build).map(Action::Jump));
        }
        was_open
    }

    fn workspace(&mut self, ui: &mut Ui, has_dialog: bool) {
        let paper = Frame::NONE.fill(Palette::of(ui).paper);
        let Some(document) = self.document.as_ref().filter(|document| document.build.is_some()) else {
            CentralPanel::default().frame(paper).show(ui, |ui| self.welcome(ui));
            return;
        };
        if let Some(build) = document.build.as_ref().filter(|_| self.settings.shows_navigator) {
            let panel = Panel::left("navigator")
                .frame(paper)
                .default_size(
                    self.settings.navigator_width.unwrap_or((ui.available_width() / 4.0).min(300.0)),
                )
                .size_range(180.0..=900.0);
            let shown = panel.resizable(true).show(ui, |ui| {
                if ui.rect_contains_pointer(ui.max_rect()) && ui.input(|input| input.pointer.any_pressed()) {
                    self.focus = None;
                }
                let current = self.history.current.as_ref();
                self.navigator.ui(ui, &self.jobs, build, current, self.focus.is_none() && !has_dialog)
            });
            self.settings.navigator_width = Some(shown.response.rect.width().round());
            self.actions.extend(shown.inner.map(Action::Jump));
        }
        CentralPanel::default().frame(paper).show(ui, |ui| {
            let Some(current) = &self.history.current else { return };
            self.settings.dock.ui(ui, &mut self.focus, |ui, pane, has_focus| {
                let mut scene = Scene {
                    pane,
                    build: &current.build,
                    selection: &current.selection,
                    current,
                    document,
                    other: self.other.as_ref(),
                    sync: self.sync.value(),
                    jobs: &self.jobs,
                    has_focus: has_focus && !has_dialog,
                    actions: &mut self.actions,
                };
                self.panes.ui(ui, &mut scene);
            });
        });
    }

    fn apply_theme(&self) {
        self.context.set_theme(match self.settings.dark {
            Some(true) => ThemePreference::Dark,
            Some(false) => ThemePreference::Light,
            None => ThemePreference::System,
        });
    }

    /// Settings are written as they change, so that a killed window loses nothing.
    fn save_settings(&mut self, ui: &Ui) {
        let Some((path, saved)) = &mut self.store else { return };
        self.settings.zoom = ui.zoom_factor();
        self.settings.window_size = (ui.content_rect().size() * ui.zoom_factor()).round().into();
        if *saved != self.settings && !ui.input(|input| input.pointer.any_down()) {
            saved.clone_from(&self.settings);
            if let Err(error) = saved.save(path) {
                self.message = Some(Err(format!("the layout will not be remembered: {error:#}")));
                self.store = None;
            }
        }
    }
}
