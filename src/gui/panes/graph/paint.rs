//! Paints the part of a drawing that is in view, with less detail the farther out it is.

use egui::emath::TSTransform;
use egui::{Align2, Color32, FontId, Mesh, Painter, Pos2, Rect, Stroke, StrokeKind, Ui, pos2, vec2};

use super::super::SAFEPOINT_SIGN;
use super::drawing::{Drawing, rect};
use crate::gui::theme::{Palette, Tone};
use crate::inspect::graph::diagram::{CHAR_WIDTH, FONT_SIZE, MAX_COLUMNS, PADDING, TITLE_HEIGHT, clipped};
use crate::inspect::selection::Selection;

/// Text is unreadable below this zoom, and rows are invisible below the next.
pub const LEAST_FOR_TEXT: f32 = 0.4;
const LEAST_FOR_ROWS: f32 = 0.12;
const DASH: f32 = 9.0;

pub struct Painting<'a> {
    pub ui: &'a Ui,
    pub painter: Painter,
    pub drawing: &'a Drawing,
    pub selection: &'a Selection,
    /// By block.
    pub is_selected: &'a [bool],
    pub transform: TSTransform,
    pub hovered_edge: Option<usize>,
}

impl Painting<'_> {
    pub fn font(&self) -> FontId {
        FontId::monospace(FONT_SIZE * self.transform.scaling)
    }

    fn visible(&self) -> Rect {
        self.transform.inverse() * self.painter.clip_rect()
    }

    pub fn visible_blocks(&self) -> impl Iterator<Item = usize> {
        let visible = self.visible();
        (0..self.drawing.blocks.len())
            .filter(move |&block| visible.intersects(self.drawing.block_rect(block)))
    }

    /// Where a row's text starts on the screen.
    pub fn text_corner(&self, block: usize, row: usize) -> Pos2 {
        self.transform * (self.drawing.row_rect(block, row).min + vec2(PADDING, 1.0))
    }

    pub fn paint(&self) {
        let (visible, edges) = (self.visible(), &self.drawing.diagram.edges);
        let is_chosen = |&edge: &usize| {
            self.hovered_edge == Some(edge)
                || self.is_selected.get(edges[edge].from) == Some(&true)
                || self.is_selected.get(edges[edge].to) == Some(&true)
        };
        let shown = (0..edges.len()).filter(|&edge| visible.intersects(self.drawing.edge_bounds[edge]));
        let (chosen, others): (Vec<_>, Vec<_>) = shown.partition(is_chosen);
        // Straight, unblended rectangles are both the sharpest and the cheapest thing to draw by the thousand.
        let mut mesh = Mesh::default();
        others.into_iter().for_each(|edge| self.edge(&mut mesh, edge, false));
        chosen.into_iter().for_each(|edge| self.edge(&mut mesh, edge, true));
        if self.transform.scaling < LEAST_FOR_TEXT {
            self.visible_blocks().for_each(|block| self.distant_block(&mut mesh, block));
            self.painter.add(mesh);
        } else {
            self.painter.add(mesh);
            self.visible_blocks().for_each(|block| self.block(block));
        }
    }

    fn edge(&self, mesh: &mut Mesh, index: usize, is_chosen: bool) {
        let (edge, route, zoom) =
            (&self.drawing.diagram.edges[index], &self.drawing.layout.routes[index], self.transform.scaling);
        let [red, green, blue] = edge.kind.rgb();
        let strength = if is_chosen { 1.0 } else { (0.35 + zoom).min(0.85) };
        let colour = Color32::from_rgb(red, green, blue).gamma_multiply(strength);
        let width =
            ((1.0 + f32::from(route.closes_loop) * 1.5 + f32::from(is_chosen)) * zoom).round().max(1.0);
        let on_screen = |point: &crate::inspect::graph::layout::Point| {
            (self.transform * pos2(point.x, point.y) - vec2(width, width) / 2.0).round()
        };
        let clip = self.painter.clip_rect();
        for ends in route.points.windows(2) {
            let mut line = Rect::from_two_pos(on_screen(&ends[0]), on_screen(&ends[1]));
            line.max += vec2(width, width);
            let shown = line.intersect(clip);
            if !shown.is_positive() {
                continue;
            }
            if !edge.kind.is_dashed() || zoom < LEAST_FOR_TEXT {
                mesh.add_colored_rect(shown, colour);
                continue;
            }
            let (axis, period) = (usize::from(line.height() > line.width()), (DASH * zoom).round());
            let mut dash = shown;
            dash.min[axis] -= (shown.min[axis] - line.min[axis]) % period;
            while dash.min[axis] < shown.max[axis] {
                dash.max[axis] = (dash.min[axis] + (period * 0.7).round()).min(line.max[axis]);
                mesh.add_colored_rect(dash, colour);
                dash.min[axis] += period;
            }
        }
        let Some(tip) = route
            .points
            .last()
            .map(|end| on_screen(end) + vec2(width, width) / 2.0)
            .filter(|tip| clip.expand(200.0).contains(*tip))
        else {
            return;
        };
        if zoom >= LEAST_FOR_TEXT {
            let corners = vec![
                tip,
                tip + vec2(-4.0 - width / 2.0, -8.0) * zoom,
                tip + vec2(4.0 + width / 2.0, -8.0) * zoom,
            ];
            self.painter.add(egui::Shape::convex_polygon(corners, colour.to_opaque(), Stroke::NONE));
            if let Some(label) = &edge.label {
                let text = clipped(label, (route.label.width / CHAR_WIDTH) as usize);
                self.painter.text(
                    self.transform * rect(route.label).left_center(),
                    Align2::LEFT_CENTER,
                    text,
                    self.font(),
                    colour.to_opaque(),
                );
            }
        }
    }

    fn row_fill(&self, block: usize, row: usize) -> Option<Color32> {
        let (row, palette) = (&self.drawing.blocks[block].rows[row], Palette::of(self.ui));
        row.is_selected(self.selection)
            .then(|| palette.related())
            .or(row.hue.map(|hue| palette.washed(palette.hue(hue))))
    }

    fn distant_block(&self, mesh: &mut Mesh, block: usize) {
        let (palette, mut whole) = (Palette::of(self.ui), self.transform * self.drawing.block_rect(block));
        whole.max = whole.max.max(whole.min + vec2(1.5, 1.5));
        let (is_selected, is_changed) =
            (self.is_selected.get(block) == Some(&true), self.drawing.blocks[block].is_changed);
        let mark = is_selected.then_some(palette.accent).or(is_changed.then(|| palette.tone(Tone::Good)));
        if self.transform.scaling < LEAST_FOR_ROWS {
            return mesh.add_colored_rect(whole, mark.unwrap_or(palette.tone(Tone::Dim).gamma_multiply(0.7)));
        }
        mesh.add_colored_rect(whole.expand(1.0), mark.unwrap_or(palette.border));
        mesh.add_colored_rect(whole, palette.raised);
        for row in self.drawing.rows_between(block, self.visible().y_range()) {
            let fill = self.row_fill(block, row).unwrap_or(palette.chrome);
            mesh.add_colored_rect(self.transform * self.drawing.row_rect(block, row), fill + fill);
        }
    }

    fn block(&self, index: usize) {
        let (block, palette, zoom) =
            (&self.drawing.blocks[index], Palette::of(self.ui), self.transform.scaling);
        let whole = self.transform * self.drawing.block_rect(index);
        let title = whole.with_max_y(whole.top() + TITLE_HEIGHT * zoom);
        self.painter.rect_filled(whole, 4.0 * zoom, palette.chrome);
        let depth = palette.tone(Tone::Name).gamma_multiply(0.13 * block.loop_depth.min(3) as f32);
        self.painter.rect_filled(title, 4.0 * zoom, palette.raised.blend(depth));
        let words = clipped(&block.title, MAX_COLUMNS - 2);
        self.painter.text(
            title.left_center() + vec2(PADDING * zoom, 0.0),
            Align2::LEFT_CENTER,
            words,
            self.font(),
            palette.tone(Tone::Plain),
        );
        let handle = if block.is_collapsed { "▸" } else { "▾" };
        self.painter.text(
            title.right_center() - vec2(6.0 * zoom, 0.0),
            Align2::RIGHT_CENTER,
            handle,
            self.font(),
            palette.tone(Tone::Dim),
        );
        for number in self.drawing.rows_between(index, self.visible().y_range()) {
            let (row, place) = (&block.rows[number], self.transform * self.drawing.row_rect(index, number));
            if let Some(fill) = self.row_fill(index, number) {
                self.painter.rect_filled(place, 0.0, fill);
            }
            if row.is_selected(self.selection) {
                self.painter.rect_filled(place.with_max_x(place.left() + 4.0 * zoom), 0.0, palette.accent);
            }
            row.line.set(self.ui, &self.font(), self.text_corner(index, number)).paint(&self.painter);
            let signs = [
                (
                    row.is_safepoint,
                    SAFEPOINT_SIGN,
                    Tone::Register,
                    place.right_center() + vec2(7.0 * zoom, 0.0),
                ),
                (row.is_new, "+", Tone::Good, place.left_center() - vec2(6.0 * zoom, 0.0)),
            ];
            for (_, sign, tone, centre) in signs.into_iter().filter(|sign| sign.0) {
                self.painter.text(centre, Align2::CENTER_CENTER, sign, self.font(), palette.tone(tone));
            }
        }
        let stroke = match (self.is_selected.get(index), block.is_changed) {
            (Some(true), _) => Stroke::new(1.5, palette.accent),
            (_, true) => Stroke::new(1.5, palette.tone(Tone::Good)),
            _ => palette.line(),
        };
        self.painter.rect_stroke(whole, 4.0 * zoom, stroke, StrokeKind::Outside);
    }
}
