//! Ctrl+F within a pane. The search goes on a little each frame, so a long list never stalls the window.

use std::ops::Range;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, TextEdit, Ui};

const TIME_PER_FRAME: Duration = Duration::from_millis(4);

#[derive(Default)]
pub struct Find {
    is_open: bool,
    query: String,
    search: Option<Search>,
    failed: bool,
}

struct Search {
    from: usize,
    backwards: bool,
    steps_taken: usize,
}

impl Find {
    /// Shows the bar if it is open, and searches on from item `current`. Returns an item when it finds one.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        has_focus: bool,
        current: usize,
        count: usize,
        text: impl Fn(usize) -> String,
    ) -> Option<usize> {
        let opened = has_focus && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F));
        self.is_open |= opened;
        if !self.is_open {
            return None;
        }
        super::toolbar(ui, |ui| self.bar(ui, opened, has_focus, current));
        let search = self.search.as_mut()?;
        let deadline = Instant::now() + TIME_PER_FRAME;
        while search.steps_taken <= count && count > 0 {
            let steps = search.steps_taken % count;
            let item = (search.from + if search.backwards { count - steps } else { steps }) % count;
            search.steps_taken += 1;
            if !matches(&self.query, &text(item)).is_empty() {
                (self.search, self.failed) = (None, false);
                return Some(item);
            }
            if Instant::now() > deadline {
                ui.request_repaint();
                return None;
            }
        }
        (self.search, self.failed) = (None, true);
        ui.request_repaint();
        None
    }

    fn bar(&mut self, ui: &mut Ui, opened: bool, has_focus: bool, current: usize) {
        let field = ui.add(TextEdit::singleline(&mut self.query).hint_text("Find").desired_width(200.0));
        let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        let again = entered || has_focus && ui.input(|input| input.key_pressed(Key::F3));
        if opened || entered {
            field.request_focus();
        }
        let previous = ui.button("↑").on_hover_text("Previous (Shift+Enter)").clicked();
        let next = ui.button("↓").on_hover_text("Next (Enter)").clicked();
        if field.changed() || again || previous || next {
            let backwards = previous || again && ui.input(|input| input.modifiers.shift);
            let search = Search { from: current, backwards, steps_taken: usize::from(!field.changed()) };
            (self.search, self.failed) = ((!self.query.is_empty()).then_some(search), false);
        }
        if ui.button("Close").clicked() || has_focus && ui.input(|input| input.key_pressed(Key::Escape)) {
            (self.is_open, self.search) = (false, None);
        }
        if self.search.is_some() || self.failed {
            ui.weak(if self.failed { "No match" } else { "Searching…" });
        }
    }

    /// Where the query occurs in `text`, while the bar is open.
    pub fn matches(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_open { matches(&self.query, text) } else { Vec::new() }
    }
}

fn matches(query: &str, text: &str) -> Vec<Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    let (query, text) = (query.to_ascii_lowercase(), text.to_ascii_lowercase());
    text.match_indices(&query).map(|(start, found)| start..start + found.len()).collect()
}
