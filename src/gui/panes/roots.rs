//! A function's safepoints: which slots are roots at each, and the stack frame at the selected one.

use egui::{Align2, Rect, Role, Sense, StrokeKind, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::{SAFEPOINT_SIGN, Scene, short_position};
use crate::gui::jobs::{Derived, Same};
use crate::gui::theme::{Palette, ROW_HEIGHT, Tone, code_font};
use crate::gui::widgets::{Keys, Line, List, Overflow, Row, counted, notice, titled};
use crate::inspect::roots::{Place, Root, Safepoint, SlotUse};
use crate::inspect::selection::{Listing, Target};
use crate::inspect::{Binary, Role as PieceRole};

/// The part of the chart that the names of its rows take.
const CHART_LABELS: f32 = 210.0;
const WIDEST_COLUMN: f32 = 28.0;
const SLOT_LABELS: f32 = 84.0;

#[derive(Default)]
pub struct RootsPane {
    chart: Derived<Same<Listing>, Chart>,
    frame: Derived<(Same<Listing>, usize), Vec<FrameRow>>,
    chosen: usize,
    seen: u64,
    safepoints: List,
    slots: List,
    frame_list: List,
}

struct Chart {
    listing: Same<Listing>,
    has_tables: bool,
    safepoints: Vec<Row>,
    /// Each place and variable, with the safepoints at which it is a root.
    lives: Vec<((Place, String), Vec<usize>)>,
}

struct FrameRow {
    place: String,
    line: Line,
    /// The colour of its box. A row without one is a remark.
    tone: Option<Tone>,
}

impl RootsPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(listing) = scene.listing(ui).map(Same) else { return };
        let (build, own) = (scene.build.clone(), listing.clone());
        let chart = self.chart.update(scene.jobs, "Reading the roots", listing.clone(), || {
            move || Chart::new(&build.binary, own)
        });
        let Some(chart) = chart.filter(|chart| chart.listing == listing) else {
            return self.chart.explain(ui);
        };
        if !chart.has_tables {
            return notice(
                ui,
                "This file has no root tables",
                "Tatin reads those of Tart, Go, OCaml and LLVM's statepoints.",
            );
        }
        if listing.safepoints.is_empty() {
            return notice(
                ui,
                "This function has no safepoints",
                "The navigator's Roots list has the functions that do.",
            );
        }
        if scene.is_new(&mut self.seen) {
            let is_selected =
                |it: &Safepoint| scene.selection.touches(&(it.call_address()..it.return_address));
            let address = scene.selection.address.filter(|&address| listing.index_at(address).is_some());
            let next = || {
                address.map_or(self.chosen, |address| {
                    listing.safepoints.partition_point(|it| it.return_address <= address)
                })
            };
            self.chosen = listing
                .safepoints
                .iter()
                .position(is_selected)
                .unwrap_or_else(next)
                .min(listing.safepoints.len() - 1);
            self.safepoints.reveal(Some(self.chosen));
        }
        let format = listing.safepoints[0].format.name();
        titled(
            ui,
            &format!(
                "{}   ·   {}   ·   {format} tables",
                listing.name,
                counted(listing.safepoints.len(), "safepoint")
            ),
            |_| {},
        );

        let whole = ui.available_rect_before_wrap();
        let chart_height = ((chart.lives.len() + 2) as f32 * ROW_HEIGHT).min(whole.height() * 0.45);
        let (top, bottom) = whole.split_top_bottom_at_y((whole.bottom() - chart_height).round());
        let (left, right) = top.split_left_right_at_fraction(0.45);
        let part = |ui: &mut Ui, name: &str, rect: Rect| {
            ui.new_child(UiBuilder::new().scope_id(ui.scope_id().with(name)).max_rect(rect))
        };
        let chosen = self.chosen;
        let row = |index: usize| Row { is_related: index == chosen, ..chart.safepoints[index].clone() };
        scene.list(&mut part(ui, "safepoints", left), &mut self.safepoints, chart.safepoints.len(), row);
        self.frame_ui(&mut part(ui, "frame", right), scene, &listing);
        self.chart_ui(&mut part(ui, "chart", bottom), scene, &chart);
        ui.painter().vline(right.left(), top.y_range(), Palette::of(ui).line());
        ui.painter().hline(whole.x_range(), bottom.top(), Palette::of(ui).line());
    }

    fn frame_ui(&mut self, ui: &mut Ui, scene: &Scene<'_>, listing: &Same<Listing>) {
        let (build, own, chosen) = (scene.build.clone(), listing.clone(), self.chosen);
        let draw = || move || frame_rows(&build.binary, &own.safepoints[chosen]);
        let Some(rows) = self.frame.update(scene.jobs, "Drawing the frame", (listing.clone(), chosen), draw)
        else {
            return;
        };
        ui.add_space(6.0);
        self.frame_list.gutter = SLOT_LABELS;
        let row = |index: usize| Row { overflow: Overflow::CutEnd, ..rows[index].line.clone().into() };
        let view = self.frame_list.ui(ui, Keys::None, rows.len(), row);
        let (painter, palette) = (ui.painter_at(view.rect), Palette::of(ui));
        for index in view.visible.clone() {
            let (row, y) = (&rows[index], self.frame_list.y_of(&view, index));
            painter.text(
                pos2(view.rect.left() + SLOT_LABELS - 6.0, y),
                Align2::RIGHT_CENTER,
                &row.place,
                code_font(),
                palette.tone(Tone::Dim),
            );
            let cell = Rect::from_x_y_ranges(
                view.rect.left() + SLOT_LABELS..=view.rect.right() - 12.0,
                y - ROW_HEIGHT / 2.0..=y + ROW_HEIGHT / 2.0 - 1.0,
            );
            if let Some(colour) = row.tone.map(|tone| palette.tone(tone)) {
                painter.rect(
                    cell,
                    2.0,
                    palette.washed(colour),
                    (1.0, colour.gamma_multiply(0.55)),
                    StrokeKind::Inside,
                );
            }
        }
    }

    /// Slots down the side and safepoints across, with a bar for each root's life.
    fn chart_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, chart: &Chart) {
        let whole = ui.available_rect_before_wrap();
        let (count, palette) = (chart.safepoints.len(), Palette::of(ui));
        let plot = whole.with_min_x(whole.left() + CHART_LABELS.min(whole.width() / 2.0));
        let step = ((plot.width() - 14.0) / count as f32).min(WIDEST_COLUMN);
        let column =
            |index: usize| plot.left() + index as f32 * step..=plot.left() + (index + 1) as f32 * step;
        let painter = ui.painter_at(whole);
        painter.text(
            whole.min + vec2(8.0, 4.0),
            Align2::LEFT_TOP,
            "roots at safepoint",
            code_font(),
            palette.tone(Tone::Dim),
        );
        for index in (0..count).step_by((WIDEST_COLUMN * 0.8 / step).ceil().max(1.0) as usize) {
            painter.text(
                pos2(column(index).start() + step / 2.0, whole.top() + 4.0),
                Align2::CENTER_TOP,
                index + 1,
                code_font(),
                palette.tone(Tone::Dim),
            );
        }
        ui.add_space(ROW_HEIGHT + 4.0);
        let view = self.slots.ui(ui, Keys::None, chart.lives.len(), |row| {
            let (place, name) = &chart.lives[row].0;
            Line::new(Tone::Register, place.to_string()).tab(11).with(Tone::Plain, name).clipped(26).into()
        });
        painter.rect_filled(
            Rect::from_x_y_ranges(column(self.chosen), whole.y_range()).expand2(vec2(0.5, 0.0)),
            0.0,
            palette.related(),
        );
        for row in view.visible.clone() {
            let y = self.slots.y_of(&view, row);
            let painter = painter.with_clip_rect(view.rect);
            painter.hline(plot.left()..=*column(count - 1).end(), y, palette.line());
            for run in chart.lives[row].1.chunk_by(|a, b| a + 1 == *b) {
                let bar = Rect::from_x_y_ranges(
                    *column(run[0]).start()..=*column(run[run.len() - 1]).end(),
                    y - 4.5..=y + 4.5,
                );
                painter.rect_filled(
                    bar.shrink2(vec2((step / 8.0).min(2.0), 0.0)),
                    4.0,
                    palette.hue(row as u32),
                );
            }
        }
        let response =
            ui.interact(plot.with_max_x(*column(count - 1).end()), ui.scope_id().with("plot"), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Chart of roots"));
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.clicked()) {
            let index = (((pointer.x - plot.left()) / step) as usize).min(count - 1);
            scene.pick(Target::instruction(chart.listing.safepoints[index].call_address()));
        }
    }
}

fn name_of(root: &Root) -> String {
    root.name.as_ref().map_or("(unnamed)".into(), ToString::to_string)
}

impl Chart {
    fn new(binary: &Binary, listing: Same<Listing>) -> Self {
        let mut lives = indexmap::IndexMap::<_, Vec<usize>>::new();
        for (index, safepoint) in listing.safepoints.iter().enumerate() {
            safepoint
                .roots
                .iter()
                .for_each(|root| lives.entry((root.place, name_of(root))).or_default().push(index));
        }
        let safepoints = listing
            .safepoints
            .iter()
            .enumerate()
            .map(|(index, it)| safepoint_row(&listing, index, it))
            .collect();
        Self {
            has_tables: !binary.root_formats().is_empty(),
            safepoints,
            lives: lives.into_iter().collect(),
            listing,
        }
    }
}

/// The function that a safepoint calls, or the instruction if it names none.
pub(super) fn callee_of<'l>(listing: &'l Listing, safepoint: &Safepoint) -> &'l str {
    let Some(call) = listing.index_at(safepoint.call_address()).map(|at| &listing.instructions[at]) else {
        return "?";
    };
    let name = call.pieces.iter().find(|piece| piece.role == PieceRole::Symbol);
    name.map_or(call.text.as_str(), |piece| call.piece_text(piece))
}

fn safepoint_row(listing: &Listing, index: usize, safepoint: &Safepoint) -> Row {
    let (at, callee) = (listing.index_at(safepoint.call_address()), callee_of(listing, safepoint));
    let position = at.and_then(|at| listing.origins[at].position.as_ref());
    let place = listing
        .line_of(at.unwrap_or(0))
        .map(|line| format!("line {line}"))
        .or(position.map(short_position))
        .unwrap_or_default();
    let line = Line::new(Tone::Dim, format!("{:>2} {place}", index + 1)).tab(12).with(Tone::Name, callee);
    let trailer = Some(Line::new(Tone::Register, format!("{}{SAFEPOINT_SIGN}", safepoint.roots.len())));
    let overflow = Overflow::CutMiddle(line.text().len() - callee.len()..line.text().len());
    Row { trailer, overflow, target: Some(Target::instruction(safepoint.call_address())), ..line.into() }
}

/// The frame from its highest address down, and then whatever is not in it.
fn frame_rows(binary: &Binary, safepoint: &Safepoint) -> Vec<FrameRow> {
    let typed = |line: Line, type_name: Option<&String>| {
        line.with(Tone::Type, type_name.map_or(String::new(), |name| format!("  {name}")))
    };
    let root_row = |root: &Root| {
        let line = Line::new(Tone::Register, format!("{SAFEPOINT_SIGN} ")).with(Tone::Plain, name_of(root));
        let line = typed(line, root.name.as_ref().and_then(|name| name.type_name.as_ref()));
        let base = root.base.map_or(String::new(), |base| format!("  inside {base}"));
        let source = root.name.as_ref().map_or(String::new(), |name| format!("  ({})", name.source.name()));
        FrameRow {
            place: root.place.to_string(),
            line: line.with(Tone::Dim, base + &source),
            tone: Some(Tone::Register),
        }
    };
    let remark =
        |place: String, words: String| FrameRow { place, line: Line::new(Tone::Dim, words), tone: None };
    let mut outside: Vec<&Root> = safepoint.roots.iter().collect();
    let (mut rows, mut floor) = (Vec::new(), 0i64);
    for slot in binary.stack_frame(safepoint) {
        let gap = floor.saturating_sub(slot.offset).saturating_sub_unsigned(slot.size);
        rows.extend((gap > 0).then(|| remark(String::new(), format!("… {}", counted(gap as usize, "byte")))));
        floor = floor.min(slot.offset);
        let (tone, line) = match &slot.holds {
            SlotUse::ReturnAddress => (Tone::Keyword, Line::new(Tone::Plain, "return address")),
            SlotUse::Saved(register) => (Tone::Name, Line::new(Tone::Plain, format!("saved {register}"))),
            SlotUse::Variable { name, type_name } => {
                (Tone::Dim, typed(Line::new(Tone::Plain, name), type_name.as_ref()))
            }
            SlotUse::Root(name) => {
                let own = outside.iter().position(|root| root.place == Place::Memory(slot.slot));
                let own = own.or_else(|| {
                    outside.iter().position(|root| root.place.offset().is_some() && root.name == *name)
                });
                rows.extend(own.map(|own| root_row(outside.remove(own))));
                continue;
            }
        };
        rows.push(FrameRow { place: Place::Memory(slot.slot).to_string(), line, tone: Some(tone) });
    }
    rows.extend(outside.into_iter().map(root_row));
    rows.extend(safepoint.roots.is_empty().then(|| remark(String::new(), "no roots at this call".into())));
    rows.extend(safepoint.deopt.iter().map(|value| remark("deopt".into(), value.to_string())));
    rows
}
