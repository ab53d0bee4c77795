//! The control-flow graph of a function, at any stage of its compiler.

mod drawing;
mod export;
mod input;
mod paint;

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Key, Pos2, Rect, Sense, Ui, Vec2, pos2, vec2};

pub use export::Export;

use super::Scene;
use crate::gui::browser::Action;
use crate::gui::jobs::{Derived, Same};
use crate::gui::prompt::Purpose;
use crate::gui::widgets::{Canvas, Find, counted, notice, titled};
use crate::inspect::graph::diagram::TITLE_HEIGHT;
use crate::inspect::graph::stages::MACHINE_STAGE;
use crate::inspect::selection::Listing;
use drawing::Drawing;
use export::Format;
use input::edge_near;
use paint::Painting;

/// A function opens no smaller than this, so that its text can be read.
const READABLE: f32 = 0.84;

#[derive(Default)]
pub struct GraphPane {
    drawing: Derived<(Same<Listing>, View), Drawing>,
    view: View,
    /// The name of the function and of the stage that the canvas is placed for.
    placed: Option<(String, String)>,
    canvas: Canvas,
    find: Find,
    seen: u64,
    /// By block.
    is_selected: Vec<bool>,
    /// The block and row that the keys act on.
    cursor: (usize, usize),
    /// A block that is to stay where it is on the screen while the layout changes around it.
    pinned: Option<(usize, Vec2)>,
}

#[derive(Clone, Default, PartialEq)]
struct View {
    stage: String,
    collapsed: BTreeSet<usize>,
    changed: Arc<Vec<u64>>,
}

impl GraphPane {
    /// `changed` are the addresses of the instructions that differ from the other build, in order.
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, changed: Arc<Vec<u64>>) {
        let Some(listing) = scene.listing(ui) else { return };
        self.view.changed = changed;
        if self.placed.as_ref().is_some_and(|(name, _)| *name != listing.name) {
            self.view.collapsed.clear();
        }
        let (build, own, view) = (scene.build.clone(), listing.clone(), self.view.clone());
        let draw = || move || Drawing::new(&build, &own, &view.stage, &view.collapsed, &view.changed);
        let drawing =
            self.drawing.update(scene.jobs, "Laying out the graph", (Same(listing), self.view.clone()), draw);
        let Some(drawing) = drawing else { return self.drawing.explain(ui) };
        let fits = self.toolbar(ui, scene, &drawing);
        if drawing.blocks.is_empty() {
            return notice(
                ui,
                "This function has no code",
                "Its symbol has no size, or its section holds no bytes.",
            );
        }
        let text = |block: usize| {
            drawing.blocks[block]
                .rows
                .iter()
                .fold(drawing.blocks[block].title.clone(), |text, row| text + "\n" + row.line.text())
        };
        let found = self.find.ui(ui, scene.has_focus, self.cursor.0, drawing.blocks.len(), text);
        found
            .and_then(|block| drawing.blocks[block].target())
            .into_iter()
            .for_each(|target| scene.jump(target));

        let response = ui.allocate_rect(ui.available_rect_before_wrap(), Sense::CLICK | Sense::DRAG);
        let view = response.rect;
        if self.drawing.take_new() | (self.drawing.is_current() && scene.is_new(&mut self.seen)) {
            self.follow(scene, &drawing, view);
        }
        if fits {
            self.canvas.fit(view, drawing.size());
        }
        if self.answer_keys(ui, scene, &drawing, view) {
            ui.copy_text(text(self.cursor.0));
        }
        self.canvas.interact(ui, &response, scene.has_focus && !ui.text_edit_focused(), drawing.size());
        let transform = self.canvas.transform(view);
        let pointer = response.hover_pos().map(|pointer| transform.inverse() * pointer);
        let hovered_edge = pointer.and_then(|pointer| edge_near(&drawing, pointer, 4.0 / transform.scaling));
        let is_selected = std::mem::take(&mut self.is_selected);
        let painter = ui.painter_at(view);
        let painting = Painting {
            ui,
            painter,
            drawing: &drawing,
            selection: scene.selection,
            is_selected: &is_selected,
            transform,
            hovered_edge,
        };
        painting.paint();
        self.answer_pointer(scene, &painting, &response);
        let boxes = (0..drawing.blocks.len()).map(|block| (drawing.block_rect(block), is_selected[block]));
        self.canvas.minimap(ui, view, drawing.size(), boxes);
        self.is_selected = is_selected;
    }

    /// Returns whether the user asked to see the whole graph.
    fn toolbar(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, drawing: &Arc<Drawing>) -> bool {
        let change = drawing
            .change
            .map_or(String::new(), |(added, removed)| format!("   ·   +{added} -{removed} lines"));
        let title = format!(
            "{}   ·   {:.0}%{change}",
            counted(drawing.blocks.len(), "block"),
            self.canvas.zoom() * 100.0
        );
        let mut fits = scene.pressed(ui, Key::F);
        titled(ui, &title, |ui| {
            ui.menu_button("Export", |ui| {
                for (format, name) in [(Format::Svg, "SVG…"), (Format::Png, "PNG…"), (Format::Dot, "DOT…")]
                {
                    let export = Export { drawing: Same(drawing.clone()), format, theme: ui.theme() };
                    scene
                        .actions
                        .extend(ui.button(name).clicked().then_some(Action::Choose(Purpose::Export(export))));
                }
            });
            fits |= ui.button("Fit").clicked();
            let is_folded = self.view.collapsed.len() == drawing.blocks.len();
            if ui.button(if is_folded { "Expand" } else { "Collapse" }).clicked() {
                self.view.collapsed = (0..drawing.blocks.len()).filter(|_| !is_folded).collect();
                self.placed = self.placed.take().map(|(name, _)| (name, String::new()));
            }
            if let Some(stage) = scene.stage_chooser(ui, &drawing.stages, &drawing.stage) {
                self.view = View {
                    stage: if stage == MACHINE_STAGE { String::new() } else { stage },
                    ..View::default()
                };
            }
        });
        fits
    }

    /// Marks the selection, and brings it into view unless it was made here.
    fn follow(&mut self, scene: &Scene<'_>, drawing: &Drawing, view: Rect) {
        let selected_row =
            |block: &drawing::Block| block.rows.iter().position(|row| row.is_selected(scene.selection));
        let rows: Vec<Option<usize>> = drawing.blocks.iter().map(selected_row).collect();
        self.is_selected = rows.iter().map(Option::is_some).collect();
        if let Some((block, offset)) = self.pinned.take().filter(|(block, _)| *block < rows.len()) {
            return self.canvas.look_at(drawing.block_rect(block).right_top() + offset, self.canvas.zoom());
        }
        let is_other =
            self.placed.replace((drawing.diagram.title.clone(), drawing.stage.clone())) != self.placed;
        if scene.is_own() && !is_other && self.cursor.0 < rows.len() {
            return;
        }
        let holds_address = |block: &drawing::Block| {
            block
                .rows
                .iter()
                .flat_map(|row| &row.code)
                .any(|code| scene.selection.address.is_some_and(|it| code.contains(&it)))
        };
        let block = drawing
            .blocks
            .iter()
            .position(holds_address)
            .or(rows.iter().position(Option::is_some))
            .unwrap_or(0);
        self.cursor = (block, rows[block].unwrap_or(0));
        if is_other {
            self.canvas.fit(view, drawing.size());
        }
        if is_other && self.canvas.zoom() < READABLE {
            self.canvas.look_at(pos2(-1e9, -1e9), READABLE * 1.01);
        }
        self.reveal_cursor(drawing, view);
    }

    fn reveal_cursor(&mut self, drawing: &Drawing, view: Rect) {
        let row = drawing.row_rect(self.cursor.0, self.cursor.1).expand2(vec2(0.0, TITLE_HEIGHT + 8.0));
        let (visible, size) = (self.canvas.visible(view), drawing.size());
        if !visible.contains_rect(
            row.with_max_x(row.right().min(row.left() + visible.width() * 0.8))
                .intersect(Rect::from_min_size(Pos2::ZERO, size)),
        ) {
            // No more than a margin is left empty beyond the edges of the drawing.
            let half = (visible.size() / 2.0).min(size / 2.0);
            let centre = pos2(row.center().x.min(row.left() + visible.width() * 0.45), row.center().y);
            self.canvas.look_at(centre.clamp(half.to_pos2(), (size - half).to_pos2()), self.canvas.zoom());
        }
    }
}
