//! Two builds side by side.

use std::sync::Arc;

use egui::Ui;

use super::Scene;
use crate::gui::widgets::notice;

#[derive(Default)]
pub struct DiffPane {}

impl DiffPane {
    pub fn ui(&mut self, ui: &mut Ui, _: &mut Scene<'_>) {
        notice(ui, "Nothing to compare with", "");
    }

    pub fn changed(&mut self, _: &Scene<'_>) -> Arc<Vec<u64>> {
        Arc::default()
    }
}
