//! The line at the bottom: the selection or the latest news, and the work that is going on.

use std::time::Duration;

use egui::{Align, Layout, RichText, Ui};

use super::Browser;
use crate::gui::panes::short_position;
use crate::gui::theme::{Palette, Tone};

/// A job that ends sooner than this is not worth a flicker in the status bar.
const NOTICEABLE: Duration = Duration::from_millis(200);

impl Browser {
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
                        position.map(short_position),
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
}
