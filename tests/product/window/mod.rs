//! Drives the window as a user does, with no display.

mod habits;
mod links;
mod live;
mod monkey;
mod tart;

use std::time::{Duration, Instant};

use egui::accesskit::{Role, Toggled};
use egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use tatin::gui::{Browser, Request};
use tatin::inspect::selection::Selection;

use crate::support::Workshop;

const PATIENCE: Duration = Duration::from_secs(60);

struct Window(Harness<'static, Option<Browser>>);

/// `shapes`, built through the launcher with these flags.
fn shapes(flags: &str) -> Workshop {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh(&format!("$TATIN cc --ast cc -g {flags} shapes.c -o shapes"));
    workshop
}

/// Runs of spaces count as one, so that a test need not know a pane's columns.
fn label_of(node: &Node<'_>) -> String {
    let node = node.accesskit_node();
    node.label().or(node.value()).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Window {
    fn open(workshop: &Workshop, file: &str, goto: &str) -> Self {
        Self::of(Request { file: Some(workshop.path(file)), goto: Some(goto.into()), ..Request::default() })
    }

    fn of(request: Request) -> Self {
        // The first frame only makes the browser, whose fonts arrive with the next.
        let frame = move |ui: &mut egui::Ui, browser: &mut Option<Browser>| match browser {
            Some(browser) => browser.ui(ui),
            None => *browser = Some(Browser::new(ui, request.clone())),
        };
        let builder = Harness::builder().with_size([1800.0, 1300.0]).with_step_dt(0.25).with_max_steps(1000);
        let mut window = Self(builder.build_ui_state(frame, None));
        window.settle();
        window
    }

    fn browser(&self) -> &Browser {
        self.0.state().as_ref().expect("a browser")
    }

    fn selection(&self) -> &Selection {
        self.browser().selection().expect("a selection")
    }

    fn symbol(&self) -> String {
        self.selection().symbol.as_ref().expect("a symbol").name().into_owned()
    }

    fn line(&self) -> u32 {
        self.selection().position.as_ref().expect("a position").line
    }

    fn settle(&mut self) {
        let mut quiet = 0;
        while quiet < 3 {
            self.0.step();
            quiet = if self.browser().take_activity() || self.browser().is_busy() { 0 } else { quiet + 1 };
            while self.browser().is_busy() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    /// For what happens by itself, such as a reload.
    fn wait_for(&mut self, text: &str) {
        let start = Instant::now();
        while !self.shows(text) {
            assert!(start.elapsed() < PATIENCE, "no `{text}` in {:#?}", self.labels());
            std::thread::sleep(Duration::from_millis(30));
            self.settle();
        }
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.0.query_all_by(|node| node.role() != Role::TextRun)
    }

    fn labels(&self) -> Vec<String> {
        self.nodes().map(|node| label_of(&node)).filter(|label| !label.is_empty()).collect()
    }

    fn shows(&self, text: &str) -> bool {
        self.labels().iter().any(|label| label.contains(text))
    }

    #[track_caller]
    fn expect(&self, text: &str) {
        assert!(self.shows(text), "no `{text}` in {:#?}", self.labels());
    }

    /// Some row or block with this text is marked as corresponding to the selection.
    #[track_caller]
    fn expect_marked(&self, text: &str) {
        let marked = self.nodes().filter(|node| node.accesskit_node().toggled() == Some(Toggled::True));
        let marked: Vec<String> = marked.map(|node| label_of(&node)).collect();
        assert!(marked.iter().any(|label| label.contains(text)), "no `{text}` in {marked:#?}");
    }

    #[track_caller]
    fn find(&self, text: &str) -> Node<'_> {
        let exact = self.nodes().find(|node| label_of(node) == text);
        let found = exact.or_else(|| self.nodes().find(|node| label_of(node).contains(text)));
        found.unwrap_or_else(|| panic!("no `{text}` in {:#?}", self.labels()))
    }

    fn click_at(&mut self, place: egui::Pos2) {
        self.0.hover_at(place);
        for pressed in [true, false] {
            let button = egui::PointerButton::Primary;
            self.0.event(egui::Event::PointerButton {
                pos: place,
                button,
                pressed,
                modifiers: Modifiers::NONE,
            });
        }
        self.settle();
    }

    /// Clicks a button, or a row away from its links.
    #[track_caller]
    fn click(&mut self, text: &str) {
        let node = self.find(text);
        let is_row = node.accesskit_node().role() == Role::ListItem;
        self.click_at(if is_row {
            node.rect().right_center() - egui::vec2(20.0, 0.0)
        } else {
            node.rect().center()
        });
    }

    /// Clicks on a word of a row that is not indented and has no gutter.
    #[track_caller]
    fn click_word(&mut self, row: &str, word: &str) {
        let node = self.find(row);
        let label = node.accesskit_node().label().expect("a label");
        let column = label[..label.find(word).expect(word)].chars().count() as f32 + word.len() as f32 / 2.0;
        self.click_at(node.rect().left_center() + egui::vec2(8.0 + 7.53 * column, 0.0));
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.settle();
    }

    fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    fn type_text(&mut self, text: &str) {
        self.0.event(egui::Event::Text(text.into()));
        self.settle();
    }

    fn go_to(&mut self, query: &str) {
        self.press(Modifiers::COMMAND, Key::P);
        self.type_text(query);
        self.key(Key::Enter);
    }
}
