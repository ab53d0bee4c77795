//! Pan and zoom over a large drawing, with a minimap.
//!
//! Text is drawn at its zoomed size rather than stretched, so it stays sharp. Zoom moves in steps, since
//! every new size of font costs room in the glyph atlas.

use egui::emath::TSTransform;
use egui::{Key, Modifiers, Pos2, Rect, Response, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};

use crate::gui::theme::Palette;

const STEPS_PER_DOUBLING: f32 = 8.0;
/// At egui's own speed, two notches of a wheel take text from readable to gone.
const ZOOM_SPEED: f32 = 0.5;
const LEVELS: std::ops::RangeInclusive<f32> = -96.0..=16.0;
const MINIMAP_SIZE: Vec2 = vec2(150.0, 130.0);

#[derive(Default)]
pub struct Canvas {
    /// The point of the drawing in the middle of the view.
    centre: Pos2,
    /// The zoom, in steps from life size. It is rounded when used.
    level: f32,
}

impl Canvas {
    pub fn zoom(&self) -> f32 {
        (self.level.round() / STEPS_PER_DOUBLING).exp2()
    }

    /// From the drawing to the screen.
    pub fn transform(&self, view: Rect) -> TSTransform {
        TSTransform::new((view.center().to_vec2() - self.centre.to_vec2() * self.zoom()).round(), self.zoom())
    }

    /// The part of the drawing that is in view.
    pub fn visible(&self, view: Rect) -> Rect {
        self.transform(view).inverse() * view
    }

    pub fn look_at(&mut self, centre: Pos2, zoom: f32) {
        self.centre = centre;
        self.level = (zoom.log2() * STEPS_PER_DOUBLING).floor().clamp(*LEVELS.start(), *LEVELS.end());
    }

    pub fn fit(&mut self, view: Rect, size: Vec2) {
        self.look_at(
            (size / 2.0).to_pos2(),
            (view.size() / size.max(Vec2::splat(1.0))).min_elem().clamp(1e-6, 1.0),
        );
    }

    /// Drag or wheel pans, and Ctrl with the wheel zooms about the pointer.
    pub fn interact(&mut self, ui: &Ui, response: &Response, has_keys: bool, size: Vec2) {
        let view = response.rect;
        let mut pan = response.drag_delta();
        let (mut steps, mut pivot) = (0.0, view.center());
        if let Some(pointer) = ui.pointer_hover_pos().filter(|_| ui.rect_contains_pointer(view)) {
            pan += ui.input(|input| input.smooth_scroll_delta());
            (steps, pivot) =
                (ui.input(|input| input.zoom_delta()).log2() * STEPS_PER_DOUBLING * ZOOM_SPEED, pointer);
        }
        if has_keys {
            let presses =
                |key: Key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as f32;
            pan.y += view.height() * 0.8 * (presses(Key::PageUp) - presses(Key::PageDown));
            steps += 2.0 * (presses(Key::Plus) + presses(Key::Equals) - presses(Key::Minus));
            if presses(Key::Num0) > 0.0 {
                steps = -self.level;
            }
        }
        let fixed = self.transform(view).inverse() * pivot;
        if steps != 0.0 {
            self.level = (self.level + steps).clamp(*LEVELS.start(), *LEVELS.end());
            self.centre = fixed - (pivot - view.center()) / self.zoom();
        }
        self.centre = (self.centre - pan / self.zoom()).clamp(Pos2::ZERO, size.to_pos2());
    }

    /// An overview in the corner, if the drawing does not fit. `boxes` says which are selected.
    pub fn minimap(&mut self, ui: &Ui, view: Rect, size: Vec2, boxes: impl Iterator<Item = (Rect, bool)>) {
        let visible = self.visible(view);
        if visible.expand(24.0).contains_rect(Rect::from_min_size(Pos2::ZERO, size)) {
            return;
        }
        // A very long drawing is stretched, or it would be a hairline.
        let extent = (size * (MINIMAP_SIZE / size).min_elem()).max(Vec2::splat(44.0));
        let map = Rect::from_min_size(view.right_bottom() - extent - Vec2::splat(14.0), extent);
        let shrink = |rect: Rect| {
            Rect::from_min_size(
                map.min + rect.min.to_vec2() * extent / size,
                (rect.size() * extent / size).max(Vec2::splat(1.0)),
            )
        };
        let palette = Palette::of(ui);
        let painter = ui.painter_at(map.expand(5.0));
        painter.rect(map.expand(4.0), 4.0, palette.chrome, palette.line(), StrokeKind::Inside);
        let mut mesh = egui::Mesh::default();
        let dim = palette.tone(crate::gui::theme::Tone::Dim).gamma_multiply(0.6);
        for (rect, is_selected) in boxes {
            let (grown, colour) = if is_selected { (0.5, palette.accent) } else { (0.0, dim) };
            mesh.add_colored_rect(shrink(rect).expand(grown), colour);
        }
        painter.add(mesh);
        painter.rect_stroke(
            shrink(visible).intersect(map.expand(2.0)),
            1.0,
            Stroke::new(1.0, palette.accent),
            StrokeKind::Outside,
        );
        let response = ui.interact(map, ui.scope_id().with("minimap"), Sense::CLICK | Sense::DRAG);
        if let Some(pointer) = response.interact_pointer_pos() {
            self.centre = ((pointer - map.min) / extent * size).to_pos2();
        }
    }
}
