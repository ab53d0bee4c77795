//! A list of any length, of which only the rows in view are ever made.
//!
//! It brings what every pane should have: a keyboard cursor, links, Ctrl+F, copying, and a label on each row
//! for screen readers.

use std::ops::{Range, RangeInclusive};

use egui::{
    Align2, Key, Modifiers, Painter, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2,
    vec2,
};

use super::find::Find;
use super::row::Row;
use super::scroll::{BAR_WIDTH, Scroll};
use crate::gui::theme::{CODE_WIDTH, Palette, ROW_HEIGHT, Tone, code_font};
use crate::inspect::selection::Target;

const INDENT: f32 = 14.0;
/// Deeper rows of a tree are indented no further, or they would leave the pane.
const DEEPEST_INDENT: usize = 60;
const MARGIN: f32 = 8.0;
/// The text sits this far below the top of its row.
const TEXT_DROP: f32 = 1.5;
const MOST_SUGGESTED: usize = 20;
const MOST_COPIED: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub enum ListEvent {
    /// The cursor moved to a row. `offset` is the character of its line that was clicked.
    Pick {
        row: usize,
        offset: Option<usize>,
    },
    /// Enter or a double click, on a row with no link.
    Activate {
        row: usize,
        offset: Option<usize>,
    },
    Follow(Target),
    Toggle(usize),
}

/// Which keys a list answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keys {
    #[default]
    None,
    /// Up, down and Enter, while the user types in a field above it.
    Vertical,
    All,
}

#[derive(Default)]
pub struct List {
    scroll: Scroll,
    find: Find,
    pub cursor: Option<usize>,
    /// The other end of the rows to copy.
    anchor: Option<usize>,
    /// A row to scroll to, and how far down the list to put it.
    pending_reveal: Option<(usize, f32)>,
    /// Room at the left for the pane to draw in.
    pub gutter: f32,
    /// Rows to point out on the scroll bar.
    pub marks: Vec<usize>,
}

/// Where a list was drawn, and what the user did.
pub struct ListView {
    pub event: Option<ListEvent>,
    pub rect: Rect,
    pub visible: Range<usize>,
}

impl List {
    /// Moves the cursor to `row` and scrolls there.
    pub fn reveal(&mut self, row: Option<usize>) {
        (self.cursor, self.anchor, self.pending_reveal) = (row, None, row.map(|row| (row, 0.33)));
    }

    /// The same, for a row that heads those below it.
    pub fn reveal_near_top(&mut self, row: Option<usize>) {
        self.reveal(row);
        self.pending_reveal = row.map(|row| (row, 0.1));
    }

    pub fn rewind(&mut self) {
        self.scroll = Scroll::default();
        self.reveal(None);
    }

    /// The middle of a row on the screen.
    pub fn y_of(&self, view: &ListView, row: usize) -> f32 {
        view.rect.top() + self.scroll.offset_of(row) + ROW_HEIGHT / 2.0
    }

    pub fn ui(&mut self, ui: &mut Ui, keys: Keys, count: usize, row: impl Fn(usize) -> Row) -> ListView {
        self.cursor = self.cursor.filter(|&cursor| cursor < count);
        let mut event = None;
        if let Some(found) =
            self.find.ui(ui, keys == Keys::All, self.cursor.unwrap_or(0), count, |index| row(index).text())
        {
            self.reveal(Some(found));
            event = Some(ListEvent::Pick { row: found, offset: None });
        }
        let rect = ui.available_rect_before_wrap();
        ui.advance_cursor_after_rect(rect);
        if let Some((row, fraction)) = self.pending_reveal.take() {
            self.scroll.reveal(row, rect.height(), fraction);
        }
        let is_typing = ui.memory(|memory| memory.focused().is_some()) || ui.any_popup_open();
        if count > 0 && (keys == Keys::Vertical || keys == Keys::All && !is_typing) {
            event = self.answer_keys(ui, keys, rect, count, &row).or(event);
        }
        self.scroll.update(ui, rect, count);

        let visible = self.scroll.visible(rect.height(), count);
        for index in visible.clone() {
            let top = rect.top() + self.scroll.offset_of(index);
            let place = Rect::from_min_size(pos2(rect.left(), top), vec2(rect.width(), ROW_HEIGHT));
            let response =
                ui.interact(place.intersect(rect), ui.scope_id().with(("row", index)), Sense::CLICK);
            event = self.row_ui(ui, place, &response, index, &row(index)).or(event);
            response.context_menu(|ui| {
                if ui.button("Copy").clicked() {
                    copy(
                        ui,
                        self.chosen().filter(|chosen| chosen.contains(&index)).unwrap_or(index..=index),
                        &row,
                    );
                }
                if ui.button("Copy all").clicked() {
                    copy(ui, 0..=count - 1, &row);
                }
            });
        }
        self.scroll.bars(ui, rect, count, &self.marks);
        ListView { event, rect, visible }
    }

    /// As tall as its rows need, under a field that keeps the keyboard.
    pub fn suggestions(&mut self, ui: &mut Ui, count: usize, row: impl Fn(usize) -> Row) -> ListView {
        let size = vec2(ui.available_width(), (count.min(MOST_SUGGESTED) as f32 + 0.5) * ROW_HEIGHT);
        let place = egui::UiBuilder::new().max_rect(Rect::from_min_size(ui.cursor().min, size));
        ui.scope_builder(place, |ui| self.ui(ui, Keys::Vertical, count, row)).inner
    }

    fn chosen(&self) -> Option<RangeInclusive<usize>> {
        let (cursor, anchor) = (self.cursor?, self.anchor.or(self.cursor)?);
        Some(cursor.min(anchor)..=cursor.max(anchor))
    }

    fn move_cursor(&mut self, ui: &Ui, row: usize, offset: Option<usize>) -> Option<ListEvent> {
        let extends = ui.input(|input| input.modifiers.shift);
        self.anchor = if extends { self.anchor.or(self.cursor) } else { None };
        self.cursor = Some(row);
        (!extends).then_some(ListEvent::Pick { row, offset })
    }

    fn answer_keys(
        &mut self,
        ui: &Ui,
        keys: Keys,
        rect: Rect,
        count: usize,
        row: &impl Fn(usize) -> Row,
    ) -> Option<ListEvent> {
        let presses =
            |key: Key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize;
        let page = (rect.height() / ROW_HEIGHT) as isize - 1;
        let mut step = presses(Key::ArrowDown) - presses(Key::ArrowUp)
            + page * (presses(Key::PageDown) - presses(Key::PageUp));
        if keys == Keys::All {
            step += count as isize * (presses(Key::End) - presses(Key::Home));
            if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::A)) {
                (self.anchor, self.cursor) = (Some(0), Some(count - 1));
            }
            if let Some(chosen) =
                self.chosen().filter(|_| ui.input(|input| input.events.contains(&egui::Event::Copy)))
            {
                copy(ui, *chosen.start()..=(count - 1).min(*chosen.end()), row);
            }
        }
        if step != 0 {
            let next =
                self.cursor.map_or(step - 1, |cursor| cursor as isize + step).clamp(0, count as isize - 1)
                    as usize;
            self.scroll.follow(next, rect.height());
            return self.move_cursor(ui, next, None);
        }
        let cursor = self.cursor.unwrap_or(0);
        if presses(Key::Enter) > 0 {
            self.cursor = Some(cursor);
            return Some(
                row(cursor)
                    .line
                    .first_link()
                    .cloned()
                    .map_or(ListEvent::Activate { row: cursor, offset: None }, ListEvent::Follow),
            );
        }
        let sideways = if keys == Keys::All { presses(Key::ArrowRight) - presses(Key::ArrowLeft) } else { 0 };
        if sideways != 0 && row(cursor).open == Some(sideways < 0) {
            return Some(ListEvent::Toggle(cursor));
        }
        self.scroll.left += sideways as f32 * 60.0;
        None
    }

    fn row_ui(
        &mut self,
        ui: &Ui,
        place: Rect,
        response: &Response,
        index: usize,
        row: &Row,
    ) -> Option<ListEvent> {
        let palette = Palette::of(ui);
        response.widget_info(|| WidgetInfo::selected(Role::ListItem, true, row.is_related, row.text()));
        let painter = ui.painter_at(response.rect);
        self.paint_background(&painter, palette, place, index, row, response.hovered());

        let mut room = place.with_min_x(place.left() + self.gutter);
        let mut link = None;
        let pointer = response.hover_pos().or(response.interact_pointer_pos());
        if let Some(trailer) = &row.trailer {
            let mut set =
                trailer.set(ui, &code_font(), place.right_top() + vec2(-BAR_WIDTH - 2.0, TEXT_DROP));
            set.corner.x -= set.width();
            set.paint(&painter);
            room.max.x = set.corner.x - MARGIN;
            link = pointer.and_then(|pointer| set.hover(ui, &painter, pointer.x));
        }
        let painter = painter.with_clip_rect(room);
        let is_tree = row.open.is_some() || row.depth > 0;
        let indent = MARGIN + (row.depth.min(DEEPEST_INDENT) + usize::from(is_tree)) as f32 * INDENT;
        let margins = indent + if row.trailer.is_some() { 0.0 } else { BAR_WIDTH + MARGIN / 2.0 };
        let shortened = row.shortened(((room.width() - margins) / CODE_WIDTH) as usize);
        let line = shortened.as_ref().unwrap_or(&row.line);
        let set = line.set(ui, &code_font(), room.min + vec2(indent - self.scroll.left, TEXT_DROP));
        self.scroll.widest =
            self.scroll.widest.max(place.width() - room.width() + indent + set.width() + BAR_WIDTH);
        for found in self.find.matches(line.text()) {
            painter.rect_filled(set.rect_of(found), 2.0, palette.tone(Tone::Warning).gamma_multiply(0.35));
        }
        if let Some(range) = row.boxed.clone() {
            let outline = set.rect_of(range).expand2(vec2(1.5, 0.5));
            painter.rect(
                outline,
                3.0,
                palette.related(),
                Stroke::new(1.0, palette.accent),
                StrokeKind::Inside,
            );
        }
        set.paint(&painter);
        if let Some(open) = row.open {
            let centre = pos2(set.corner.x - INDENT / 2.0, place.center().y);
            painter.text(
                centre,
                Align2::CENTER_CENTER,
                if open { "▾" } else { "▸" },
                code_font(),
                palette.tone(Tone::Dim),
            );
        }

        link = link.or_else(|| set.hover(ui, &painter, pointer.filter(|it| room.contains(*it))?.x));
        // A screen reader clicks with no pointer, and means the row as a whole.
        let pointer = pointer.unwrap_or(place.right_center());
        let is_cut =
            shortened.is_some() || set.corner.x + set.width() > room.right() && row.trailer.is_some();
        if response.hovered() && is_cut {
            response.clone().on_hover_text(egui::RichText::new(row.line.text()).monospace());
        }
        match link {
            _ if !response.clicked() => None,
            Some(target) => Some(ListEvent::Follow(target)),
            None if row.open.is_some() && (pointer.x < set.corner.x || response.double_clicked()) => {
                Some(ListEvent::Toggle(index))
            }
            None if response.double_clicked() => {
                Some(ListEvent::Activate { row: index, offset: set.character_at(pointer.x) })
            }
            None => self.move_cursor(ui, index, set.character_at(pointer.x)),
        }
    }

    fn paint_background(
        &self,
        painter: &Painter,
        palette: &Palette,
        place: Rect,
        index: usize,
        row: &Row,
        is_hovered: bool,
    ) {
        if let Some(fill) =
            row.is_related.then(|| palette.related()).or(row.hue.map(|hue| palette.washed(palette.hue(hue))))
        {
            painter.rect_filled(place, 0.0, fill);
        }
        // The bar says without colour which rows correspond to the selection.
        if row.is_related {
            painter.rect_filled(place.with_max_x(place.left() + 3.0), 0.0, palette.accent);
        }
        if self.chosen().is_some_and(|chosen| chosen.contains(&index)) {
            painter.rect_filled(place, 0.0, palette.hover().gamma_multiply(1.6));
        } else if is_hovered {
            painter.rect_filled(place, 0.0, palette.hover());
        }
    }
}

fn copy(ui: &Ui, rows: RangeInclusive<usize>, row: &impl Fn(usize) -> Row) {
    let total = rows.clone().count();
    let indented = |row: Row| format!("{}{}", "  ".repeat(row.depth.min(DEEPEST_INDENT)), row.text());
    let mut lines: Vec<String> = rows.take(MOST_COPIED).map(row).map(indented).collect();
    if total > MOST_COPIED {
        lines.push(format!("… and {} more", total - MOST_COPIED));
    }
    ui.copy_text(lines.join("\n"));
}
