//! The page that is shown while no file is open.

use egui::{Button, RichText, Ui};

use super::{Action, Browser};
use crate::files::shown;
use crate::gui::prompt::Purpose;
use crate::gui::theme::{Palette, Tone};
use crate::gui::widgets::notice;

impl Browser {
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
