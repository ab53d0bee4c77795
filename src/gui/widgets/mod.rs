//! The widgets that panes are made of.

mod canvas;
mod find;
mod line;
mod list;
mod outline;
mod row;
mod scroll;

use egui::{RichText, Ui};

pub use canvas::Canvas;
pub use find::Find;
pub use line::Line;
pub use list::{Keys, List, ListEvent, ListView};
pub use outline::Outline;
pub use row::{Overflow, Row};

use super::theme::Palette;

/// Fills an empty pane: why it is empty, and what would fill it.
pub fn notice(ui: &mut Ui, why: &str, remedy: &str) {
    ui.add_space((ui.available_height() * 0.5 - 44.0).max(8.0));
    egui::Frame::new().inner_margin(egui::Margin::symmetric(24, 0)).show(ui, |ui| {
        ui.vertical_centered(|ui| {
            ui.label(RichText::new(why).size(15.0));
            if !remedy.is_empty() {
                ui.weak(remedy);
            }
        });
    });
}

/// A box near the top of the window, which grows downwards with its suggestions.
pub fn search_box(name: &str) -> egui::Modal {
    let id = egui::Id::unique(name);
    egui::Modal::new(id)
        .area(egui::Modal::default_area(id).anchor(egui::Align2::CENTER_TOP, egui::vec2(0.0, 70.0)))
}

/// Makes a [`search_box`] this wide, or as wide as the window allows.
pub fn set_box_width(ui: &mut Ui, wanted: f32) {
    ui.set_width(wanted.min(ui.content_rect().width() - 48.0));
}

/// The strip at the top of a pane.
pub fn toolbar<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let (rect, _) = ui.allocate_exact_size(egui::vec2(ui.available_width(), 28.0), egui::Sense::hover());
    ui.add_space(-ui.spacing().item_spacing.y);
    ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, (1.0, Palette::of(ui).raised));
    let layout = egui::Layout::left_to_right(egui::Align::Center);
    let mut bar =
        ui.new_child(egui::UiBuilder::new().max_rect(rect.shrink2(egui::vec2(8.0, 0.0))).layout(layout));
    bar.spacing_mut().button_padding.y = 1.0;
    bar.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
    contents(&mut bar)
}

/// Controls at the right end of a toolbar, the rightmost first, and then `title` in the room that is left.
pub fn titled(ui: &mut Ui, title: &str, controls: impl FnOnce(&mut Ui)) {
    toolbar(ui, |ui| {
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            controls(ui);
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| ui.weak(title));
        });
    });
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 block`, `2,048 blocks`.
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { plural })
}
