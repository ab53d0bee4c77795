//! What the keys and the pointer do in the graph.

use egui::{Key, Pos2, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2};

use super::GraphPane;
use super::drawing::Drawing;
use super::paint::{LEAST_FOR_TEXT, Painting};
use crate::gui::panes::Scene;
use crate::inspect::graph::diagram::TITLE_HEIGHT;

impl GraphPane {
    fn toggle(&mut self, drawing: &Drawing, block: usize, view: Rect) {
        if !self.view.collapsed.remove(&block) {
            self.view.collapsed.insert(block);
        }
        self.pinned =
            Some((block, self.canvas.visible(view).center() - drawing.block_rect(block).right_top()));
    }

    /// Returns whether the block is to be copied.
    pub(super) fn answer_keys(
        &mut self,
        ui: &Ui,
        scene: &mut Scene<'_>,
        drawing: &Drawing,
        view: Rect,
    ) -> bool {
        let (block, row) = self.cursor;
        let pressed = |key: Key| scene.pressed(ui, key);
        let last_row = |block: usize| drawing.blocks[block].rows.len().saturating_sub(1);
        let x = |block: &usize| drawing.block_rect(*block).center().x as i64;
        let successors =
            || drawing.diagram.edges.iter().filter(|edge| edge.from == block).map(|edge| edge.to);
        let next = if pressed(Key::ArrowDown) {
            (row < last_row(block)).then_some((block, row + 1)).or(successors().next().map(|to| (to, 0)))
        } else if pressed(Key::ArrowUp) {
            let predecessor = drawing
                .diagram
                .edges
                .iter()
                .find(|edge| edge.to == block)
                .map(|edge| (edge.from, last_row(edge.from)));
            row.checked_sub(1).map(|row| (block, row)).or(predecessor)
        } else if pressed(Key::ArrowLeft) {
            successors().min_by_key(x).map(|to| (to, 0))
        } else if pressed(Key::ArrowRight) {
            successors().max_by_key(x).map(|to| (to, 0))
        } else {
            pressed(Key::Home).then_some((0, 0))
        };
        let (toggles, follows) = (pressed(Key::Space), pressed(Key::Enter));
        let row_at = |(block, row): (usize, usize)| drawing.blocks[block].rows.get(row);
        if let Some(next) = next {
            self.cursor = next;
            self.reveal_cursor(drawing, view);
            row_at(next).and_then(|row| row.target()).into_iter().for_each(|target| scene.pick(target));
        } else if toggles {
            self.toggle(drawing, block, view);
        } else if let Some(target) =
            row_at(self.cursor).and_then(|row| row.line.first_link()).filter(|_| follows)
        {
            scene.jump(target.clone());
        }
        scene.has_focus
            && !ui.text_edit_focused()
            && ui.input(|input| input.events.contains(&egui::Event::Copy))
    }

    pub(super) fn answer_pointer(
        &mut self,
        scene: &mut Scene<'_>,
        painting: &Painting<'_>,
        response: &Response,
    ) {
        let Painting { ui, drawing, transform, .. } = *painting;
        let is_readable = transform.scaling >= LEAST_FOR_TEXT;
        // Only hovering is sensed, so the canvas beneath still drags. This gives each block its accessible name.
        for block in painting.visible_blocks().filter(|_| is_readable) {
            let place = (transform * drawing.block_rect(block)).intersect(response.rect);
            let label = format!("Block {}", drawing.blocks[block].title);
            let info = || WidgetInfo::selected(Role::Button, true, painting.is_selected[block], &label);
            ui.interact(place, response.id.with(block), Sense::hover()).widget_info(info);
        }
        let Some(screen) = response.hover_pos().or(response.interact_pointer_pos()) else { return };
        let pointer = transform.inverse() * screen;
        let Some(index) =
            painting.visible_blocks().find(|&block| drawing.block_rect(block).contains(pointer))
        else {
            return painting
                .hovered_edge
                .into_iter()
                .for_each(|edge| answer_edge(scene, drawing, edge, pointer, response));
        };
        let (block, whole) = (&drawing.blocks[index], drawing.block_rect(index));
        let row =
            drawing.rows_between(index, (pointer.y..=pointer.y + 0.01).into()).next().filter(|_| is_readable);
        let link = row.and_then(|row| {
            block.rows[row].line.set(ui, &painting.font(), painting.text_corner(index, row)).hover(
                ui,
                &painting.painter,
                screen.x,
            )
        });
        if !response.clicked() {
            return;
        }
        self.cursor = (index, row.unwrap_or(0));
        match (link, row) {
            (Some(target), _) => scene.jump(target),
            (None, Some(row)) => block.rows[row].target().into_iter().for_each(|target| scene.pick(target)),
            (None, None) if !is_readable && response.double_clicked() => self.canvas.look_at(pointer, 1.0),
            (None, None)
                if is_readable && (pointer.x > whole.right() - TITLE_HEIGHT || response.double_clicked()) =>
            {
                self.toggle(drawing, index, response.rect);
            }
            (None, None) => block.target().into_iter().for_each(|target| scene.pick(target)),
        }
    }
}

/// An edge says what it joins, and a click goes to its far end.
fn answer_edge(scene: &mut Scene<'_>, drawing: &Drawing, index: usize, pointer: Pos2, response: &Response) {
    let edge = &drawing.diagram.edges[index];
    let (from, to) = (&drawing.blocks[edge.from].title, &drawing.blocks[edge.to].title);
    response.clone().on_hover_text_at_pointer(format!(
        "{} {}\n{from} → {to}",
        edge.kind.name(),
        edge.label.as_deref().unwrap_or_default()
    ));
    let far = [edge.from, edge.to]
        .into_iter()
        .max_by_key(|&block| drawing.block_rect(block).distance_to_pos(pointer) as u64);
    far.filter(|_| response.clicked())
        .and_then(|block| drawing.blocks[block].target())
        .into_iter()
        .for_each(|target| scene.jump(target));
}

pub(super) fn edge_near(drawing: &Drawing, pointer: Pos2, reach: f32) -> Option<usize> {
    let passes = |ends: &[crate::inspect::graph::layout::Point]| {
        Rect::from_two_pos(pos2(ends[0].x, ends[0].y), pos2(ends[1].x, ends[1].y))
            .expand(reach)
            .contains(pointer)
    };
    let mut routes = drawing.layout.routes.iter().zip(&drawing.edge_bounds);
    routes.position(|(route, bounds)| bounds.contains(pointer) && route.points.windows(2).any(passes))
}
