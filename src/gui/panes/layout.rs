//! A type's layout, drawn to scale, with its holes hatched.

use egui::{Painter, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::{Scene, about_the_file, position_link};
use crate::gui::jobs::Same;
use crate::gui::theme::{Palette, ROW_HEIGHT, Tone};
use crate::gui::widgets::{Line, List, Row, counted, notice, titled};
use crate::inspect::TypeLayout;
use crate::inspect::dwarf::{Bits, Hole, Member};
use crate::inspect::selection::Target;

/// Each row shows which of the eight bytes of a word its member takes.
const WORD_BITS: u64 = 64;
const WORD_WIDTH: f32 = 96.0;
const CACHE_LINE_BITS: u64 = 512;
const MOST_TICKS: u64 = 32;
const NAME_COLUMN: usize = 16;

#[derive(Default)]
pub struct LayoutPane {
    shown: Option<Same<TypeLayout>>,
    parts: Vec<Part>,
    list: List,
}

struct Part {
    row: Row,
    bits: Option<Bits>,
    is_hole: bool,
}

impl LayoutPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(layout) = &scene.selection.layout else {
            let why = scene.build.binary.why_no_dwarf().map(|why| about_the_file(&why));
            return notice(
                ui,
                "No type is selected",
                &why.unwrap_or("Pick a variable or a global, or a type in the navigator.".into()),
            );
        };
        if self.shown.replace(Same(layout.clone())) != self.shown {
            self.parts = parts(layout);
            self.list.rewind();
        }
        let size = layout.size.map_or("of unknown size".into(), |size| counted(size as usize, "byte"));
        let unused: u64 = layout.holes.iter().map(|hole| hole.bits.size).sum();
        let holes = if unused == 0 { String::new() } else { format!(", {} unused", amount(unused)) };
        titled(
            ui,
            format!("{} {}   ·   {size}{holes}", layout.kind.keyword(), layout.name).trim_start(),
            |_| {},
        );
        if let Some(size) =
            layout.size.filter(|&size| size > 0 && !layout.members.is_empty() && layout.variants.is_empty())
        {
            self.overview(ui, size.saturating_mul(8));
        }
        self.list.gutter =
            if layout.members.is_empty() && layout.variants.is_empty() { 0.0 } else { WORD_WIDTH + 12.0 };
        let view = scene.list(ui, &mut self.list, self.parts.len(), |row| self.parts[row].row.clone());
        let painter = ui.painter_at(view.rect);
        for (index, bits) in view.visible.clone().filter_map(|index| Some((index, self.parts[index].bits?))) {
            let word = Rect::from_center_size(
                pos2(view.rect.left() + 10.0 + WORD_WIDTH / 2.0, self.list.y_of(&view, index)),
                vec2(WORD_WIDTH, ROW_HEIGHT - 5.0),
            );
            painter.rect_filled(word, 0.0, Palette::of(ui).chrome);
            let within = Bits { offset: bits.offset % WORD_BITS, ..bits };
            self.paint_part(ui, &painter, index, stretch(word, within, WORD_BITS));
            for byte in 1..8 {
                painter.vline(
                    word.left() + byte as f32 * WORD_WIDTH / 8.0,
                    word.y_range(),
                    (1.0, Palette::of(ui).paper),
                );
            }
        }
    }

    /// The whole type as one bar, with a tick at each cache line.
    fn overview(&mut self, ui: &mut Ui, total: u64) {
        let (area, response) = ui.allocate_exact_size(vec2(ui.available_width(), 44.0), Sense::CLICK);
        let (bar, painter, palette) = (area.shrink2(vec2(10.0, 9.0)), ui.painter_at(area), Palette::of(ui));
        for (index, part) in self.parts.iter().enumerate() {
            let Some(rect) = part.bits.map(|bits| stretch(bar, bits, total)) else { continue };
            self.paint_part(
                ui,
                &painter,
                index,
                rect.with_max_x((rect.right() - 1.0).max(rect.left() + 0.5)),
            );
            if response.hover_pos().is_some_and(|pointer| rect.contains(pointer)) {
                response.clone().on_hover_text_at_pointer(part.row.line.text().trim_start());
                self.list.reveal(response.clicked().then_some(index).or(self.list.cursor));
            }
        }
        if total / CACHE_LINE_BITS < MOST_TICKS {
            for offset in (CACHE_LINE_BITS..total).step_by(CACHE_LINE_BITS as usize) {
                painter.vline(
                    stretch(bar, Bits { offset, size: 0 }, total).left(),
                    bar.y_range().expand(5.0),
                    (1.0, palette.tone(Tone::Plain)),
                );
            }
        }
    }

    fn paint_part(&self, ui: &Ui, painter: &Painter, index: usize, rect: Rect) {
        let palette = Palette::of(ui);
        if self.parts[index].is_hole {
            let (painter, stroke) = (painter.with_clip_rect(rect), Stroke::new(1.0, palette.tone(Tone::Bad)));
            for step in 0..=((rect.width() + rect.height()) / 5.0) as usize {
                let top = rect.left_top() + vec2(step as f32 * 5.0, 0.0);
                painter.line_segment([top, top + vec2(-rect.height(), rect.height())], stroke);
            }
        } else {
            let strength = if self.list.cursor == Some(index) { 1.0 } else { 0.6 };
            painter.rect_filled(rect, 1.0, palette.hue(index as u32).gamma_multiply(strength));
        }
    }
}

/// The part of `whole`, which stands for `total` bits, that `bits` take.
fn stretch(whole: Rect, bits: Bits, total: u64) -> Rect {
    let x = |offset: u64| whole.left() + whole.width() * (offset.min(total) as f32 / total as f32);
    Rect::from_x_y_ranges(x(bits.offset)..=x(bits.offset.saturating_add(bits.size)), whole.y_range())
}

fn amount(bits: u64) -> String {
    let parts =
        [(bits as usize / 8, "byte"), (bits as usize % 8, "bit")].into_iter().filter(|&(count, _)| count > 0);
    parts.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(" and ")
}

fn parts(layout: &TypeLayout) -> Vec<Part> {
    let note = |line: Line| Part { row: line.into(), bits: None, is_hole: false };
    let mut parts = Vec::new();
    if !layout.members.is_empty() {
        parts.push(note(Line::new(Tone::Dim, " offset    size")));
    }
    parts.extend(in_order(&layout.members, &layout.holes));
    for variant in &layout.variants {
        let value = variant.discriminant.map_or("any other value".into(), |value| value.to_string());
        parts.push(note(Line::new(Tone::Keyword, &variant.name).with(Tone::Dim, format!(" = {value}"))));
        parts.extend(in_order(&variant.members, &variant.holes));
    }
    parts.extend(
        layout.enumerators.iter().map(|(name, value)| {
            note(Line::new(Tone::Number, format!("{value:>7}  ")).with(Tone::Plain, name))
        }),
    );
    parts.extend(
        layout
            .declared
            .iter()
            .map(|at| note(Line::new(Tone::Dim, "declared at ").followed_by(&position_link(at)))),
    );
    parts
}

fn in_order(members: &[Member], holes: &[Hole]) -> Vec<Part> {
    let numbers = |bits: Option<Bits>| {
        let spell = |bits: u64| {
            if bits.is_multiple_of(8) { (bits / 8).to_string() } else { format!("{}:{}", bits / 8, bits % 8) }
        };
        let (offset, size) =
            bits.map_or(("?".into(), "?".into()), |bits| (spell(bits.offset), spell(bits.size)));
        Line::new(Tone::Number, format!("{offset:>7} ")).with(Tone::Dim, format!("{size:>7}"))
    };
    let widest = members
        .iter()
        .filter_map(|member| member.name.as_ref().filter(|_| !member.is_base))
        .map(String::len)
        .max()
        .unwrap_or(0)
        .min(28);
    let fields = members.iter().map(|member| {
        let name = if member.is_base { "(base)" } else { member.name.as_deref().unwrap_or("(anonymous)") };
        let line = numbers(member.extent())
            .tab(NAME_COLUMN + 1)
            .with(Tone::Plain, name)
            .tab(NAME_COLUMN + widest + 3);
        let line = line.with_link(Tone::Type, &member.type_name, member.type_entry.map(Target::Entry));
        Part { row: line.into(), bits: member.extent(), is_hole: false }
    });
    let gaps = holes.iter().map(|hole| {
        let words =
            format!("{} of {}", if hole.is_padding { "padding" } else { "hole" }, amount(hole.bits.size));
        Part {
            row: numbers(Some(hole.bits)).tab(NAME_COLUMN + 1).with(Tone::Bad, words).into(),
            bits: Some(hole.bits),
            is_hole: true,
        }
    });
    let mut parts: Vec<Part> = fields.chain(gaps).collect();
    parts.sort_by_key(|part| part.bits.map_or(u64::MAX, |bits| bits.offset));
    parts
}
