//! The disassembly of a function, with branch arrows and the life of the selected variable.

use std::ops::Range;

use egui::{Shape, Stroke, Ui, pos2, vec2};

use super::{SAFEPOINT_SIGN, Scene, instruction_line, short_position};
use crate::gui::browser::Action;
use crate::gui::jobs::{Derived, Same};
use crate::gui::theme::{Palette, ROW_HEIGHT, Tone};
use crate::gui::widgets::{Line, List, ListView, Row, counted, titled};
use crate::inspect::selection::{Listing, Selection, Target};
use crate::inspect::{EntryId, Location, Syntax, Variable};

const OPERAND_COLUMN: usize = 7;
const LANES: usize = 6;
const LANE_WIDTH: f32 = 6.0;
const WIDEST_LOCATION: usize = 22;

#[derive(Default)]
pub struct CodePane {
    list: List,
    seen: u64,
    /// The address of the function that the list is scrolled within.
    function: Option<u64>,
    arrows: Derived<Same<Listing>, (Same<Listing>, Vec<Arrow>)>,
    life: Derived<(Same<Listing>, EntryId), Life>,
}

/// A branch, between the indices of two instructions.
struct Arrow {
    from: usize,
    to: usize,
    lane: usize,
}

impl Arrow {
    fn rows(&self) -> Range<usize> {
        self.from.min(self.to)..self.from.max(self.to) + 1
    }
}

/// Where a variable is at each instruction: `None` out of its scope, and empty where it is optimised out.
struct Life {
    places: Vec<Option<String>>,
    width: usize,
}

impl CodePane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(listing) = scene.listing(ui) else { return };
        let selection = scene.selection;
        let life = selection.variable.as_ref().and_then(|variable| {
            let (build, listing, variable) = (scene.build.clone(), listing.clone(), variable.clone());
            let key = (Same(listing.clone()), variable.entry);
            let life = self.life.update(scene.jobs, "Following the variable", key, || {
                move || Life::new(&build.binary, &listing, &variable)
            });
            life.filter(|_| self.life.is_current())
        });
        let variable =
            selection.variable.as_ref().map_or(String::new(), |it| format!("   ·   where `{}` is", it.name));
        titled(
            ui,
            &format!(
                "{}   ·   {}{variable}",
                listing.name,
                counted(listing.instructions.len(), "instruction")
            ),
            |ui| {
                let syntax = ui.button(if listing.syntax == Syntax::Intel { "Intel" } else { "AT&T" });
                scene.actions.extend(
                    syntax.on_hover_text("Change the syntax").clicked().then_some(Action::ToggleSyntax),
                );
            },
        );
        if scene.is_new(&mut self.seen) {
            self.list.marks = selection.code.iter().flat_map(|range| listing.indices_in(range)).collect();
            if self.function.replace(listing.symbol.address) != self.function {
                self.list.rewind();
            }
            if let Some(address) = selection.address.filter(|_| !scene.is_own()) {
                self.list.reveal(listing.index_at(address));
            }
        }
        self.list.gutter = (LANES + 1) as f32 * LANE_WIDTH;
        let view = scene.list(ui, &mut self.list, listing.instructions.len(), |index| {
            row(&listing, selection, life.as_deref(), index)
        });
        self.paint_block_starts(ui, &view, &listing);
        let own = Same(listing);
        let arrows = self.arrows.update(scene.jobs, "Drawing branches", own.clone(), || {
            let own = own.clone();
            move || (own.clone(), arrows(&own))
        });
        if let Some(arrows) = arrows.filter(|arrows| arrows.0 == own) {
            self.paint_arrows(ui, &view, &arrows.1);
        }
    }

    fn paint_block_starts(&self, ui: &Ui, view: &ListView, listing: &Listing) {
        let painter = ui.painter_at(view.rect);
        let block_of = |index: usize| listing.block_of[index];
        for index in view.visible.clone().filter(|&index| index > 0 && block_of(index) != block_of(index - 1))
        {
            let y = self.list.y_of(view, index) - ROW_HEIGHT / 2.0;
            painter.hline(
                view.rect.left() + self.list.gutter..=view.rect.right(),
                y + 0.5,
                Palette::of(ui).line(),
            );
        }
    }

    fn paint_arrows(&self, ui: &Ui, view: &ListView, arrows: &[Arrow]) {
        let (painter, palette) = (ui.painter_at(view.rect), Palette::of(ui));
        let is_chosen = |arrow: &&Arrow| [Some(arrow.from), Some(arrow.to)].contains(&self.list.cursor);
        // A branch that only passes by says nothing about these rows.
        let near = arrows
            .iter()
            .filter(|it| view.visible.contains(&it.from) || view.visible.contains(&it.to) || is_chosen(it));
        let (chosen, others): (Vec<_>, Vec<_>) = near.partition(is_chosen);
        for arrow in others.into_iter().chain(chosen) {
            let tone = if arrow.to <= arrow.from { Tone::Name } else { Tone::Dim };
            let stroke = if is_chosen(&arrow) {
                Stroke::new(1.5, palette.accent)
            } else {
                Stroke::new(1.0, palette.tone(tone))
            };
            let right = (view.rect.left() + self.list.gutter + 5.0).round() + 0.5;
            let x = right - (arrow.lane as f32 + 1.5) * LANE_WIDTH;
            let y = |row: usize| {
                self.list.y_of(view, row).clamp(view.rect.top() - 8.0, view.rect.bottom() + 8.0).round() + 0.5
            };
            let (start, tip) = (pos2(right, y(arrow.from) + 2.0), pos2(right, y(arrow.to) - 1.0));
            painter.line(vec![start, pos2(x, start.y), pos2(x, tip.y), tip - vec2(3.0, 0.0)], stroke);
            painter.add(Shape::convex_polygon(
                vec![tip, tip + vec2(-5.0, 3.0), tip + vec2(-5.0, -3.0)],
                stroke.color,
                Stroke::NONE,
            ));
        }
    }
}

fn row(listing: &Listing, selection: &Selection, life: Option<&Life>, index: usize) -> Row {
    let instruction = &listing.instructions[index];
    let mut line = Line::new(Tone::Dim, format!("{:x} ", instruction.address));
    if let Some(life) = life {
        let is_repeat = index > 0 && life.places[index - 1] == life.places[index];
        let (tone, bar, words) = match life.places[index].as_deref() {
            None => (Tone::Dim, ' ', ""),
            Some("") => (Tone::Bad, '┊', "gone"),
            Some(place) => (Tone::Good, '┃', place),
        };
        let words = if is_repeat && !index.is_multiple_of(16) { "" } else { words };
        line.push(tone, format!("{bar}{words:<width$}", width = life.width));
    }
    let safepoint = listing.safepoint_of(index);
    line.push(Tone::Register, if safepoint.is_some() { SAFEPOINT_SIGN } else { " " });
    let line = line.with(Tone::Plain, " ").followed_by(&instruction_line(instruction, OPERAND_COLUMN));

    let origin = &listing.origins[index];
    let place = |index: usize| listing.origins[index].position.as_ref().map(|it| (&it.file, it.line));
    let trailer =
        origin.position.as_ref().filter(|_| index == 0 || place(index - 1) != place(index)).map(|position| {
            let is_own_file = listing.declared().is_some_and(|declared| declared.file == position.file);
            let words = if is_own_file { position.line.to_string() } else { short_position(position) };
            Line::new(Tone::Dim, if origin.inlined.is_some() { format!("↳{words}") } else { words })
        });
    let (hue, target) = (listing.line_of(index), Some(Target::Code(vec![instruction.range()])));
    Row { hue, is_related: selection.touches(&instruction.range()), target, trailer, ..line.into() }
}

/// Short branches take the inner lanes. When none is free, long ones share the outermost.
fn arrows(listing: &Listing) -> Vec<Arrow> {
    let branches = listing.instructions.iter().enumerate();
    let mut arrows: Vec<_> = branches
        .filter_map(|(from, it)| Some(Arrow { from, to: listing.index_at(it.branch?)?, lane: LANES - 1 }))
        .collect();
    arrows.sort_by_key(|arrow| arrow.rows().len());
    // For each lane and row, the target of the branch there. Branches to one place can share a line.
    let mut taken = vec![vec![None; listing.instructions.len()]; LANES - 1];
    for arrow in &mut arrows {
        let is_free = |lane: &Vec<Option<usize>>| {
            lane[arrow.rows()].iter().all(|to| to.is_none_or(|to| to == arrow.to))
        };
        if let Some(lane) = taken.iter().position(is_free) {
            taken[lane][arrow.rows()].fill(Some(arrow.to));
            arrow.lane = lane;
        }
    }
    arrows
}

impl Life {
    fn new(binary: &crate::inspect::Binary, listing: &Listing, variable: &Variable) -> Self {
        let mut places = vec![None; listing.instructions.len()];
        variable.scope.iter().for_each(|range| places[listing.indices_in(range)].fill(Some(String::new())));
        for part in variable.locations.iter().filter(|part| part.location != Location::OptimisedOut) {
            let words = binary.location_in(&part.location, part.range.clone()).to_string();
            let words = crate::inspect::graph::diagram::clipped(&words, WIDEST_LOCATION);
            places[listing.indices_in(&part.range)].fill(Some(words));
        }
        let width =
            places.iter().flatten().map(|words| words.chars().count()).fold("gone".len(), usize::max) + 1;
        Self { places, width }
    }
}
