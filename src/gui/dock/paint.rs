//! Draws the dock, and lets the user resize splits and drag tabs.

use egui::{
    Align2, CursorIcon, DragAndDrop, Id, Rect, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo,
    pos2, vec2,
};

use super::{Dock, Side, Tile};
use crate::gui::panes::Pane;
use crate::gui::theme::{Palette, Tone, label_font};

const TAB_HEIGHT: f32 = 27.0;
const TAB_PADDING: f32 = 11.0;

enum Change {
    Place(Pane, Side, Pane),
    Close(Pane),
    Maximise(Pane),
}

struct Painting<'a> {
    focus: &'a mut Option<Pane>,
    change: Option<Change>,
}

impl Dock {
    /// A click in a pane gives it the `focus`.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        focus: &mut Option<Pane>,
        mut contents: impl FnMut(&mut Ui, Pane, bool),
    ) {
        let mut painting = Painting { focus, change: None };
        let rect = ui.available_rect_before_wrap();
        match self.maximised.and_then(|pane| self.root.group_of(pane)) {
            Some(group) => painting.tile(ui, group, rect, Id::unique("dock"), &mut contents),
            None => painting.tile(ui, &mut self.root, rect, Id::unique("dock"), &mut contents),
        }
        match painting.change {
            Some(Change::Place(pane, side, anchor)) => self.place(pane, side, anchor),
            Some(Change::Close(pane)) => self.close(pane),
            Some(Change::Maximise(pane)) => self.toggle_maximised(pane),
            None => {}
        }
    }
}

impl Painting<'_> {
    fn tile(
        &mut self,
        ui: &mut Ui,
        tile: &mut Tile,
        rect: Rect,
        id: Id,
        contents: &mut impl FnMut(&mut Ui, Pane, bool),
    ) {
        match tile {
            Tile::Tabs { panes, active } => {
                let (strip, body) = rect.split_top_bottom_at_y(rect.top() + TAB_HEIGHT);
                if ui.rect_contains_pointer(rect) && ui.input(|input| input.pointer.any_pressed()) {
                    *self.focus = Some(*active);
                }
                self.tabs(ui, panes, active, strip);
                ui.painter().rect_filled(body, 0.0, Palette::of(ui).paper);
                let mut inner = ui.new_child(UiBuilder::new().scope_id(Id::unique(*active)).max_rect(body));
                inner.shrink_clip_rect(body);
                contents(&mut inner, *active, *self.focus == Some(*active));
                self.drop_zone(ui, rect, *active);
            }
            Tile::Split { side_by_side, share, halves } => {
                let axis = usize::from(!*side_by_side);
                let (mut first, mut second) = (rect, rect);
                first.max[axis] = (rect.min[axis] + rect.size()[axis] * share.clamp(0.08, 0.92)).round();
                second.min[axis] = first.max[axis] + 1.0;
                self.tile(ui, &mut halves[0], first, id.with(0), contents);
                self.tile(ui, &mut halves[1], second, id.with(1), contents);

                let mut divider = rect;
                (divider.min[axis], divider.max[axis]) = (first.max[axis], second.min[axis]);
                let cursor =
                    if *side_by_side { CursorIcon::ResizeHorizontal } else { CursorIcon::ResizeVertical };
                let handle =
                    ui.interact(divider.expand(2.0), id, Sense::DRAG).on_hover_and_drag_cursor(cursor);
                if let Some(pointer) = handle.interact_pointer_pos() {
                    *share = (pointer - rect.min)[axis] / rect.size()[axis].max(1.0);
                }
                let palette = Palette::of(ui);
                let colour =
                    if handle.hovered() || handle.dragged() { palette.accent } else { palette.border };
                ui.painter().rect_filled(divider, 0.0, colour);
            }
        }
    }

    fn tabs(&mut self, ui: &Ui, panes: &[Pane], active: &mut Pane, strip: Rect) {
        let palette = Palette::of(ui);
        ui.painter().rect_filled(strip, 0.0, palette.chrome);
        let title = |pane: &Pane| {
            ui.painter().layout_no_wrap(pane.title().into(), label_font(), egui::Color32::PLACEHOLDER)
        };
        let titles: Vec<_> = panes.iter().map(title).collect();
        // In a narrow group the padding gives way first, and then the titles.
        let (text, sides) =
            (titles.iter().map(|title| title.size().x).sum::<f32>(), 2.0 * titles.len() as f32);
        let padding = ((strip.width() - text) / sides).clamp(3.0, TAB_PADDING);
        let squeeze = (strip.width() / (text + sides * padding)).min(1.0);
        let mut left = strip.left();
        for (&pane, title) in panes.iter().zip(titles) {
            let width = ((title.size().x + 2.0 * padding) * squeeze).floor();
            let rect = Rect::from_min_size(pos2(left, strip.top()), vec2(width, TAB_HEIGHT));
            left += width;
            let response = ui.interact(rect, Id::unique(("tab", pane)), Sense::CLICK | Sense::DRAG);
            response.widget_info(|| WidgetInfo::labeled(Role::Tab, true, pane.title()));
            response.dnd_set_drag_payload(pane);
            if response.clicked() {
                (*active, *self.focus) = (pane, Some(pane));
            }
            if response.double_clicked() {
                self.change = Some(Change::Maximise(pane));
            } else if response.middle_clicked() {
                self.change = Some(Change::Close(pane));
            }
            response.context_menu(|ui| self.tab_menu(ui, pane));

            let painter = ui.painter_at(rect);
            if pane == *active {
                painter.rect_filled(rect, 0.0, palette.paper);
                let colour = if *self.focus == Some(pane) { palette.accent } else { palette.border };
                painter.rect_filled(rect.with_max_y(rect.top() + 2.0), 0.0, colour);
            }
            let tone = if pane == *active || response.hovered() { Tone::Plain } else { Tone::Dim };
            let corner = Align2::CENTER_CENTER.anchor_size(rect.center(), title.size()).min;
            painter.galley(corner.max(rect.min + vec2(3.0, 0.0)).round(), title, palette.tone(tone));
        }
    }

    fn tab_menu(&mut self, ui: &mut Ui, pane: Pane) {
        for (label, change) in [
            ("Maximise or restore", Change::Maximise(pane)),
            ("Split to the right", Change::Place(pane, Side::Right, pane)),
            ("Split below", Change::Place(pane, Side::Below, pane)),
            ("Close", Change::Close(pane)),
        ] {
            if ui.button(label).clicked() {
                self.change = Some(change);
            }
        }
    }

    /// While a tab is dragged over a group, shows where it would go.
    fn drop_zone(&mut self, ui: &Ui, rect: Rect, anchor: Pane) {
        let Some(pane) = DragAndDrop::payload::<Pane>(ui) else { return };
        let Some(pointer) = ui.pointer_interact_pos().filter(|&pointer| rect.contains(pointer)) else {
            return;
        };
        let within = (pointer - rect.min) / rect.size();
        let ((left, right), (top, bottom)) =
            (rect.split_left_right_at_fraction(0.5), rect.split_top_bottom_at_fraction(0.5));
        let (side, preview) = match (within.x, within.y) {
            _ if pointer.y < rect.top() + TAB_HEIGHT => (Side::Among, rect),
            (..0.25, _) => (Side::Left, left),
            (0.75.., _) => (Side::Right, right),
            (_, ..0.3) => (Side::Above, top),
            (_, 0.7..) => (Side::Below, bottom),
            _ => (Side::Among, rect),
        };
        let palette = Palette::of(ui);
        ui.painter().rect(
            preview,
            0.0,
            palette.related(),
            Stroke::new(1.5, palette.accent),
            StrokeKind::Inside,
        );
        if ui.input(|input| input.pointer.any_released()) {
            self.change = Some(Change::Place(*pane, side, anchor));
        }
    }
}
