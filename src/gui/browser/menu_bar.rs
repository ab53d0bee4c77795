//! The menus, the way back and forward, and the file's name and state.

use egui::{Align, Button, Layout, MenuBar, RichText, Ui};

use super::{Action, Browser};
use crate::files::shown;
use crate::gui::keys::menu_item;
use crate::gui::panes::{Pane, look_of_state};
use crate::gui::prompt::Purpose;
use crate::gui::theme::Palette;
use crate::inspect::sync::{State, is_anything_recorded, summary};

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
                .truncate()
                .min_size([(ui.available_width() / 2.0).min(380.0), 22.0].into());
            let is_open = self.document.as_ref().is_some_and(|document| document.build.is_some());
            self.actions.extend(ui.add_enabled(is_open, search).clicked().then_some(Action::GoToAnything));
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
}
