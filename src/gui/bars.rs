//! The parts around the panes: the menu bar, the status bar, and the page shown when no file is open.

use std::time::Duration;

use egui::{Align, Button, Layout, MenuBar, RichText, Ui};

use super::browser::{Action, Browser};
use super::keys::menu_item;
use super::panes::{Pane, look_of_state};
use super::prompt::Purpose;
use super::theme::{Palette, Tone};
use super::widgets::notice;
use crate::files::shown;
use crate::inspect::sync::{State, is_anything_recorded, summary};

/// A job that ends sooner than this is not worth a flicker in the status bar.
const NOTICEABLE: Duration = Duration::from_millis(200);

impl Browser {
    pub(super) fn menu_bar(&mut self, ui: &mut Ui) {
        ui.add_space(3.0);
        MenuBar::new().ui(ui, |ui| {
            ui.label(RichText::new("Tatin").size(16.0).color(Palette::of(ui).accent));
            ui.add_space(6.0);
            self.menus(ui);
            ui.separator();
            for (arrow, name, step) in [("←", "Back", -1), ("→", "Forward", 1)] {
                let button =
                    ui.add_enabled(self.history.can_step(step), Button::new(arrow)).accessible_name(name);
                self.actions.extend(button.on_hover_text(name).clicked().then_some(Action::Step(step)));
            }
            let search = Button::new(RichText::new("Go to a name, address or file:line").weak())
                .shortcut_text("Ctrl+P");
            let search = search
                .fill(Palette::of(ui).paper)
                .stroke(Palette::of(ui).line())
                .min_size([380.0, 22.0].into());
            self.actions.extend(ui.add(search).clicked().then_some(Action::GoToAnything));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.file_state(ui));
        });
        ui.add_space(3.0);
    }

    fn menus(&mut self, ui: &mut Ui) {
        let actions = &mut self.actions;
        let plain_item = |ui: &mut Ui, label: &str, action: Action, actions: &mut Vec<Action>| {
            actions.extend(ui.button(label).clicked().then_some(action));
        };
        ui.menu_button("File", |ui| {
            menu_item(ui, Action::Choose(Purpose::Open), actions);
            menu_item(ui, Action::Prompt(Purpose::Open), actions);
            ui.add_enabled_ui(!self.settings.recent.is_empty(), |ui| {
                ui.menu_button("Recent", |ui| {
                    for path in &self.settings.recent {
                        plain_item(ui, &shown(path), Action::UsePath(Purpose::Open, path.clone()), actions);
                    }
                });
            });
            ui.separator();
            menu_item(ui, Action::Reload, actions);
            plain_item(ui, "Compare with…", Action::Choose(Purpose::Compare), actions);
            plain_item(ui, "Source folder…", Action::Choose(Purpose::SourceRoot), actions);
            ui.separator();
            menu_item(ui, Action::Quit, actions);
        });
        ui.menu_button("View", |ui| {
            Pane::ALL.into_iter().for_each(|pane| menu_item(ui, Action::Show(pane), actions));
            ui.separator();
            for action in [Action::ToggleNavigator, Action::Maximise, Action::ClosePane, Action::ToggleTheme]
            {
                menu_item(ui, action, actions);
            }
            plain_item(ui, "Reset the layout", Action::ResetLayout, actions);
        });
        ui.menu_button("Help", |ui| menu_item(ui, Action::ToggleShortcuts, actions));
    }

    fn file_state(&mut self, ui: &mut Ui) {
        let Some(document) = &self.document else { return };
        if let Some(statuses) = self.sync.value() {
            let (state, words) =
                match statuses.first().map(|status| status.state).filter(|_| is_anything_recorded(&statuses))
                {
                    Some(state @ (State::Changed | State::Missing)) => (state, "Out of sync"),
                    Some(State::Current) => (State::Current, "In sync"),
                    _ => (State::Unrecorded, "Sync unknown"),
                };
            let (tone, sign) = look_of_state(state);
            let chip = ui.button(RichText::new(format!("{sign} {words}")).color(Palette::of(ui).tone(tone)));
            self.actions
                .extend(chip.on_hover_text(summary(&statuses)).clicked().then_some(Action::Show(Pane::Sync)));
        }
        let name = shown(document.path.file_name().unwrap_or_default().as_ref());
        ui.add(egui::Label::new(name).truncate()).on_hover_text(shown(&document.path));
    }

    pub(super) fn status_bar(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.progress(ui);
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| self.status(ui));
            });
        });
    }

    fn progress(&self, ui: &mut Ui) {
        let jobs = self.jobs.awaited();
        match jobs.first() {
            Some(job) if job.started.elapsed() > NOTICEABLE => {
                if ui.small_button("Cancel").clicked() {
                    job.cancel();
                    ui.request_repaint();
                }
                let others =
                    if jobs.len() > 1 { format!(", and {} more", jobs.len() - 1) } else { String::new() };
                ui.weak(format!("{}… {:.1} s{others}", job.label, job.started.elapsed().as_secs_f32()));
            }
            _ => drop(ui.weak("F1 for shortcuts")),
        }
        // A spinner would draw at the full rate, and take a core from the work that it announces.
        if !jobs.is_empty() {
            ui.request_repaint_after(NOTICEABLE);
        }
    }

    fn status(&self, ui: &mut Ui) {
        let document = self.document.as_ref().filter(|document| document.build.is_some());
        let (tone, text) =
            match (document.and_then(|it| it.failure.as_ref()), &self.message, self.selection()) {
                (_, Some(Err(complaint)), _) => (Tone::Bad, complaint.clone()),
                (Some(failure), ..) => {
                    (Tone::Warning, format!("Showing the last good build. {}", failure.message))
                }
                (_, Some(Ok(news)), _) => (Tone::Good, news.clone()),
                (.., Some(selection)) => {
                    let position = selection.position.as_ref().filter(|position| position.line != 0);
                    let parts = [
                        selection.symbol.as_ref().map(|symbol| symbol.name().into_owned()),
                        selection.address.map(|address| format!("{address:#x}")),
                        position.map(super::panes::short_position),
                        selection.variable.as_ref().map(|variable| variable.name.clone()),
                    ];
                    (Tone::Dim, parts.into_iter().flatten().collect::<Vec<_>>().join("   ·   "))
                }
                _ => (Tone::Dim, String::new()),
            };
        ui.add(
            egui::Label::new(RichText::new(text.replace('\n', " ")).color(Palette::of(ui).tone(tone)))
                .truncate(),
        );
    }

    pub(super) fn welcome(&mut self, ui: &mut Ui) {
        let failure = self.document.as_ref().and_then(|document| document.failure.clone());
        match (&self.document, &failure) {
            (_, Some(failure)) if !failure.diagnostics.is_empty() => {
                return self.first_errors.ui(ui, failure, true);
            }
            (Some(document), None) if document.is_loading() => {
                return notice(ui, &format!("Opening {}…", shown(&document.path)), "");
            }
            _ => {}
        }
        ui.add_space(ui.available_height() * 0.24);
        ui.vertical_centered(|ui| {
            ui.label(RichText::new("Tatin").size(44.0).color(Palette::of(ui).accent));
            ui.label(
                RichText::new("A compiler's output, from the source line down to the instruction").size(16.0),
            );
            ui.add_space(20.0);
            if let Some(failure) = failure {
                ui.colored_label(Palette::of(ui).tone(Tone::Bad), &failure.message);
                ui.add_space(12.0);
            }
            for (label, action) in [
                ("Open a file…", Action::Choose(Purpose::Open)),
                ("Type a path…", Action::Prompt(Purpose::Open)),
            ] {
                self.actions
                    .extend(ui.add_sized([220.0, 30.0], Button::new(label)).clicked().then_some(action));
            }
            ui.weak("or drop an ELF file, an archive or a .tart file here");
            ui.add_space(20.0);
            for path in &self.settings.recent {
                self.actions.extend(
                    ui.link(shown(path)).clicked().then(|| Action::UsePath(Purpose::Open, path.clone())),
                );
            }
        });
    }
}
