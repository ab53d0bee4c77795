//! What the user can ask for, and the one place where that changes the window's state.

use std::path::PathBuf;

use egui::ViewportCommand;

use super::Browser;
use crate::gui::document::Document;
use crate::gui::panes::Pane;
use crate::gui::prompt::{Prompt, Purpose};
use crate::inspect::Syntax;
use crate::inspect::selection::Target;
use crate::watch::Stamp;

/// What the user wants.
#[derive(Clone, PartialEq)]
pub enum Action {
    /// Select something that is in view in a pane.
    Pick(Target, Pane),
    /// Go somewhere else.
    Jump(Target),
    Step(isize),
    Show(Pane),
    CycleFocus(isize),
    Maximise,
    ClosePane,
    ResetLayout,
    FocusNavigator,
    ToggleNavigator,
    ToggleTheme,
    ToggleSyntax,
    ToggleShortcuts,
    GoToAnything,
    /// Ask for a path with the desktop's dialog.
    Choose(Purpose),
    /// Ask for it with the path box.
    Prompt(Purpose),
    UsePath(Purpose, PathBuf),
    Watch(Stamp),
    Reload,
    Quit,
}

impl Browser {
    pub(super) fn act(&mut self, action: Action) {
        // Targets name things in the build that is on show, which may be about to be replaced.
        let latest = self.document.as_ref().and_then(|document| document.build.clone());
        let build = latest.filter(|latest| !self.history.is_moving_to(latest));
        let file_folder =
            self.document.as_ref().and_then(|document| document.path.parent()).map(PathBuf::from);
        let folder = || file_folder.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let dock = &mut self.settings.dock;
        match action {
            Action::Pick(target, pane) => {
                build.iter().for_each(|it| self.history.pick(&self.jobs, it, target.clone(), pane))
            }
            Action::Jump(target) => {
                build.iter().for_each(|it| self.history.jump(&self.jobs, it, target.clone()))
            }
            Action::Step(step) => build.iter().for_each(|it| self.history.step(&self.jobs, it, step)),
            Action::Show(pane) => {
                dock.show(pane, self.focus);
                self.set_focus(Some(pane));
            }
            Action::CycleFocus(step) => {
                let navigator = self.settings.shows_navigator.then_some(None);
                let order: Vec<_> =
                    navigator.into_iter().chain(dock.visible().into_iter().map(Some)).collect();
                let place = order.iter().position(|focus| *focus == self.focus).unwrap_or(0);
                self.set_focus(order[(place + order.len()).saturating_add_signed(step) % order.len()]);
            }
            Action::Maximise => self.focus.into_iter().for_each(|pane| dock.toggle_maximised(pane)),
            Action::ClosePane => self.focus.take().into_iter().for_each(|pane| dock.close(pane)),
            Action::ResetLayout => (*dock, self.settings.shows_navigator) = (Default::default(), true),
            Action::FocusNavigator => {
                (self.focus, self.settings.shows_navigator) = (None, true);
                self.navigator.focus_filter();
            }
            Action::ToggleNavigator => self.settings.shows_navigator ^= true,
            Action::ToggleTheme => {
                self.settings.dark = Some(self.context.theme() == egui::Theme::Light);
                self.apply_theme();
            }
            Action::ToggleSyntax => {
                self.history.syntax =
                    if self.history.syntax == Syntax::Intel { Syntax::Att } else { Syntax::Intel };
                build.iter().for_each(|it| self.history.refresh(&self.jobs, it));
            }
            Action::ToggleShortcuts => self.shows_shortcuts ^= true,
            Action::GoToAnything => build.iter().for_each(|_| self.navigator.open_go_to()),
            Action::Choose(purpose) => self.prompt = Some(Prompt::dialog(purpose, &folder(), &self.jobs)),
            Action::Prompt(purpose) => self.prompt = Some(Prompt::path_box(purpose, &folder())),
            Action::UsePath(purpose, path) => self.use_path(purpose, path),
            Action::Watch(file) => {
                self.document.iter().for_each(|document| document.watch_sources(vec![file.clone()]))
            }
            Action::Reload => self.document.iter_mut().for_each(|document| document.reload(&self.jobs)),
            Action::Quit => self.context.send_viewport_cmd(ViewportCommand::Close),
        }
    }

    fn set_focus(&mut self, focus: Option<Pane>) {
        self.focus = focus;
        self.context.memory_mut(egui::Memory::stop_text_input);
    }

    fn use_path(&mut self, purpose: Purpose, path: PathBuf) {
        self.prompt = None;
        match (purpose, &mut self.document) {
            (Purpose::Open, _) => {
                self.other = None;
                self.open(path, None);
            }
            (Purpose::Compare, _) => {
                self.other = Some(Document::open(path, None, &self.jobs, self.context.clone()));
                self.actions.push(Action::Show(Pane::Diff));
            }
            (Purpose::SourceRoot, Some(document)) => {
                document.source_root = Some(path);
                document.reload(&self.jobs);
            }
            (Purpose::SourceRoot, None) => {}
            (Purpose::Export(export), _) => {
                self.export = Some(self.jobs.start("Saving the graph", move || export.save(&path)))
            }
        }
    }
}
