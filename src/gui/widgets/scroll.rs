//! The scroll position of a list, and its bars.
//!
//! The position is a whole row and a remainder. A single `f32` of pixels, as egui keeps, stops moving
//! smoothly near a million rows.

use std::ops::Range;

use egui::{Rect, Sense, Ui};

use crate::gui::theme::{Palette, ROW_HEIGHT, Tone};

pub const BAR_WIDTH: f32 = 11.0;
const LEAST_THUMB: f32 = 24.0;

#[derive(Default)]
pub struct Scroll {
    top: usize,
    /// How many pixels of the top row are hidden.
    remainder: f32,
    pub left: f32,
    /// The width of the widest row seen since the list was last at its left edge.
    pub widest: f32,
}

impl Scroll {
    fn position(&self) -> f64 {
        self.top as f64 + f64::from(self.remainder / ROW_HEIGHT)
    }

    fn move_to(&mut self, row: f64) {
        let row = row.max(0.0);
        (self.top, self.remainder) = (row as usize, row.fract() as f32 * ROW_HEIGHT);
    }

    /// The rows that lie at least partly in `height`.
    pub fn visible(&self, height: f32, count: usize) -> Range<usize> {
        self.top.min(count)..(self.top + ((height + self.remainder) / ROW_HEIGHT).ceil() as usize).min(count)
    }

    /// How far below the top of the list a row starts. Rows far out of view are only roughly placed.
    pub fn offset_of(&self, row: usize) -> f32 {
        ((row as f64 - self.top as f64).clamp(-1000.0, 1000.0) as f32 * ROW_HEIGHT - self.remainder).round()
    }

    /// Scrolls just enough to show `row`.
    pub fn follow(&mut self, row: usize, height: f32) {
        let least = row as f64 + 1.0 - f64::from(height / ROW_HEIGHT);
        self.move_to(self.position().max(least).min(row as f64));
    }

    /// Puts `row` a `fraction` of the way down, unless it is well in view already.
    pub fn reveal(&mut self, row: usize, height: f32, fraction: f32) {
        if !(0.0..height * (0.5 + fraction)).contains(&self.offset_of(row)) {
            self.move_to(row as f64 - f64::from(height / ROW_HEIGHT * fraction).floor());
        }
    }

    /// Applies the wheel, and keeps the position within the list.
    pub fn update(&mut self, ui: &Ui, rect: Rect, count: usize) {
        let mut row = self.position();
        if ui.rect_contains_pointer(rect) {
            let wheel = ui.input(|input| input.smooth_scroll_delta());
            row -= f64::from(wheel.y / ROW_HEIGHT);
            self.left -= wheel.x;
        }
        self.move_to(row.min(last_position(rect, count)));
        self.left = self.left.min(self.widest - rect.width()).max(0.0);
        if self.left == 0.0 {
            self.widest = 0.0;
        }
    }

    /// `marks` are rows to point out along the bar.
    pub fn bars(&mut self, ui: &Ui, rect: Rect, count: usize, marks: &[usize]) {
        let last = last_position(rect, count);
        if last > 0.0 {
            let track = rect.with_min_x(rect.right() - BAR_WIDTH);
            let shown = rect.height() / ROW_HEIGHT / count as f32;
            if let Some(fraction) = bar(ui, track, 1, shown, (self.position() / last) as f32) {
                self.move_to(f64::from(fraction) * last);
            }
            let mut heights: Vec<f32> =
                marks.iter().map(|&row| (row as f32 / count as f32 * track.height()).round()).collect();
            heights.dedup();
            for height in heights {
                ui.painter().hline(
                    track.x_range().shrink(2.0),
                    track.top() + height + 1.0,
                    (2.0, Palette::of(ui).accent),
                );
            }
        }
        let excess = self.widest - rect.width();
        if excess > 0.0 && ui.rect_contains_pointer(rect) || self.left > 0.0 {
            let track = rect.with_min_y(rect.bottom() - BAR_WIDTH).with_max_x(rect.right() - BAR_WIDTH);
            if let Some(fraction) = bar(ui, track, 0, rect.width() / self.widest, self.left / excess.max(1.0))
            {
                self.left = fraction * excess;
            }
        }
    }
}

fn last_position(rect: Rect, count: usize) -> f64 {
    (count as f64 + 0.5 - f64::from(rect.height() / ROW_HEIGHT)).max(0.0)
}

/// A bar along `axis` whose thumb covers `shown` of it. Returns the fraction that the user moved it to.
fn bar(ui: &Ui, track: Rect, axis: usize, shown: f32, fraction: f32) -> Option<f32> {
    let length = (track.size()[axis] * shown).max(LEAST_THUMB);
    let travel = (track.size()[axis] - length).max(1.0);
    let mut thumb = track;
    thumb.min[axis] += travel * fraction;
    thumb.max[axis] = thumb.min[axis] + length;
    let response = ui.interact(track, ui.scope_id().with(("bar", axis)), Sense::DRAG);
    let strength = if response.hovered() || response.dragged() { 0.7 } else { 0.3 };
    ui.painter().rect_filled(
        thumb.shrink(2.5),
        3.0,
        Palette::of(ui).tone(Tone::Dim).gamma_multiply(strength),
    );

    let pointer = response.interact_pointer_pos()?;
    if response.drag_started() {
        let grip = if thumb.contains(pointer) { (pointer - thumb.min)[axis] } else { length / 2.0 };
        ui.data_mut(|data| data.insert_temp(response.id, grip));
    }
    let grip: f32 = ui.data(|data| data.get_temp(response.id))?;
    Some((((pointer - track.min)[axis] - grip) / travel).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pixel_still_counts_after_a_billion_rows() {
        let mut scroll = Scroll::default();
        scroll.move_to(1e9);
        scroll.move_to(scroll.position() + 1.0 / f64::from(ROW_HEIGHT));
        assert_eq!(scroll.offset_of(1_000_000_000), -1.0);
    }
}
