//! What differs from another file, or from the build before the last reload, and a function side by side.

use std::sync::Arc;

use egui::{Ui, UiBuilder};

use super::{Scene, instruction_line};
use crate::gui::browser::Action;
use crate::gui::document::Build;
use crate::gui::jobs::{Derived, Same, aside};
use crate::gui::prompt::Purpose;
use crate::gui::theme::{CODE_WIDTH, Palette, ROW_HEIGHT, Tone};
use crate::gui::widgets::{Keys, Line, List, ListEvent, Row, counted, notice, titled};
use crate::inspect::Instruction;
use crate::inspect::diff::{AlignedRow, Change, Difference, Item, align, compare, counterpart};
use crate::inspect::selection::{Listing, Selection, Target};

#[derive(Default)]
pub struct DiffPane {
    differences: Derived<(Build, Build), Vec<Difference>>,
    aligned: Derived<(Build, Same<Listing>), Aligned>,
    difference_list: List,
    list: List,
    seen: u64,
}

struct Aligned {
    rows: Vec<AlignedRow>,
    /// The addresses of the new instructions that differ, or that follow removed ones.
    changed: Arc<Vec<u64>>,
}

/// The build to compare with, and what to call it.
fn other_build(scene: &Scene<'_>) -> Option<(Build, String)> {
    match scene.other {
        Some(other) => Some((other.build.clone()?, crate::files::shown(&other.path))),
        None => Some((
            scene.document.earlier_build.clone().filter(|it| it != scene.build)?,
            "the previous build".into(),
        )),
    }
}

impl DiffPane {
    /// The instructions of the function on show that differ, for the graph to mark.
    pub fn changed(&mut self, scene: &Scene<'_>) -> Arc<Vec<u64>> {
        self.aligned(scene).map(|aligned| aligned.changed.clone()).unwrap_or_default()
    }

    fn aligned(&mut self, scene: &Scene<'_>) -> Option<Arc<Aligned>> {
        let ((old, _), new, listing) =
            (other_build(scene)?, scene.build.clone(), scene.selection.listing.clone()?);
        let aligned = self.aligned.update(
            scene.jobs,
            "Aligning the instructions",
            (old.clone(), Same(listing.clone())),
            || {
                move || {
                    let before = counterpart(&listing.symbol, &new.binary, &old.binary);
                    let rows =
                        align([(&old.binary, before), (&new.binary, Some(&listing.symbol))], listing.syntax);
                    let is_marked =
                        |index: usize| rows[index].differs || index > 0 && rows[index - 1].new.is_none();
                    let changed = (0..rows.len())
                        .filter(|&index| is_marked(index))
                        .filter_map(|index| Some(rows[index].new.as_ref()?.address));
                    Aligned { changed: Arc::new(changed.collect()), rows }
                }
            },
        );
        aligned.filter(|_| self.aligned.is_current())
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let other = other_build(scene);
        let differences = other.clone().and_then(|(old, _)| {
            let new = scene.build.clone();
            self.differences.update(scene.jobs, "Comparing", (old.clone(), new.clone()), || {
                move || aside(|| compare(&old.binary, &new.binary))
            })
        });
        let title = other
            .as_ref()
            .zip(differences.as_ref())
            .map(|((_, name), it)| format!("{} from {name}", counted(it.len(), "difference")));
        titled(ui, &title.unwrap_or_default(), |ui| {
            scene
                .actions
                .extend(ui.button("Compare with…").clicked().then_some(Action::Choose(Purpose::Compare)));
        });
        if other.is_none() {
            let failure =
                scene.other.and_then(|other| other.failure.as_ref()).map(|failure| failure.message.as_str());
            return notice(
                ui,
                "Nothing to compare with",
                failure.unwrap_or("Rebuild the file and its changes show here, or choose another file."),
            );
        }
        let Some(differences) = differences else { return self.differences.explain(ui) };
        let whole = ui.available_rect_before_wrap();
        let height = ((differences.len() as f32 + 0.5) * ROW_HEIGHT).min(whole.height() * 0.3).ceil();
        let (top, bottom) = whole.split_top_bottom_at_y(whole.top() + height);
        let mut part =
            ui.new_child(UiBuilder::new().scope_id(ui.scope_id().with("differences")).max_rect(top));
        let row = |index: usize| difference_row(&differences[index], scene.selection);
        if let Some(ListEvent::Pick { row: index, .. }) =
            self.difference_list.ui(&mut part, Keys::None, differences.len(), row).event
        {
            row(index).target.into_iter().for_each(|target| scene.jump(target));
        }
        ui.painter().hline(whole.x_range(), top.bottom(), Palette::of(ui).line());
        self.side_by_side(
            &mut ui.new_child(UiBuilder::new().max_rect(bottom.with_min_y(bottom.top() + 2.0))),
            scene,
        );
    }

    fn side_by_side(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(aligned) = self.aligned(scene) else { return };
        let (rows, selection) = (&aligned.rows, scene.selection);
        if (self.aligned.take_new() | scene.is_new(&mut self.seen)) && !scene.is_own() {
            self.list.marks = (0..rows.len()).filter(|&index| rows[index].differs).collect();
            let selected =
                rows.iter().position(|row| row.new.as_ref().is_some_and(|it| selection.touches(&it.range())));
            self.list.reveal(selected.or(self.list.marks.first().copied()).or(Some(0)));
        }
        let half = ((ui.available_width() / 2.0 - 16.0) / CODE_WIDTH).max(12.0) as usize;
        let view =
            scene.list(ui, &mut self.list, rows.len(), |index| aligned_row(&rows[index], selection, half));
        let painter = ui.painter_at(view.rect);
        for (index, change) in view.visible.clone().filter_map(|index| Some((index, rows[index].change()?))) {
            let y = self.list.y_of(&view, index);
            let place =
                egui::Rect::from_x_y_ranges(view.rect.x_range(), y - ROW_HEIGHT / 2.0..=y + ROW_HEIGHT / 2.0);
            painter.rect_filled(place, 0.0, Palette::of(ui).washed(Palette::of(ui).tone(tone_of(change))));
        }
    }
}

fn tone_of(change: Change) -> Tone {
    match change {
        Change::Changed => Tone::Warning,
        Change::Added => Tone::Good,
        Change::Removed => Tone::Bad,
    }
}

fn difference_row(difference: &Difference, selection: &Selection) -> Row {
    let change = difference.change();
    let target = difference.new.as_ref().map(|item| match item {
        Item::Function(symbol) | Item::Global(symbol) => Target::Address(symbol.address),
        Item::Type { entry, .. } => Target::Entry(*entry),
    });
    let line = Line::new(tone_of(change), format!("{} {}", change.sign(), difference.noun()))
        .tab(11)
        .with(Tone::Plain, &difference.name);
    let is_related =
        target.is_some() && target == selection.symbol.as_ref().map(|symbol| Target::Address(symbol.address));
    Row { target, is_related, trailer: Some(Line::new(Tone::Dim, difference.sizes())), ..line.into() }
}

/// The old side has no links, since its addresses are those of another file.
fn aligned_row(row: &AlignedRow, selection: &Selection, half: usize) -> Row {
    let spell = |instruction: &Instruction| instruction_line(instruction, 7);
    let old = row.old.as_ref().map(spell).unwrap_or_default().without_links().clipped(half - 1).tab(half);
    let (tone, sign) = row.change().map_or((Tone::Dim, '│'), |change| (tone_of(change), change.sign()));
    let line =
        old.with(tone, format!("{sign} ")).followed_by(&row.new.as_ref().map(spell).unwrap_or_default());
    let range = row.new.as_ref().map(Instruction::range);
    Row {
        is_related: range.as_ref().is_some_and(|it| selection.touches(it)),
        target: range.map(|it| Target::Code(vec![it])),
        ..line.into()
    }
}
