//! The panes, and what each is given to paint.

mod ast;
mod bytes;
mod code;
mod details;
mod diagnostics;
mod diff;
mod dwarf;
mod findings;
mod graph;
mod highlight;
mod layout;
mod roots;
mod source;
mod sync;

use std::sync::Arc;

use egui::{Key, Ui};

pub use crate::pane::Pane;
pub use diagnostics::Diagnostics;
pub use graph::Export;
pub use sync::look_of_state;

use super::browser::Action;
use super::document::{Build, Document};
use super::history::Current;
use super::jobs::Jobs;
use super::theme::Tone;
use super::widgets::{Keys, Line, List, ListEvent, ListView, Row, notice};
use crate::inspect::selection::{Listing, Selection, Target};
use crate::inspect::sync::SourceStatus;
use crate::inspect::{Instruction, Position, Role};

impl Pane {
    pub const ALL: [Self; 12] = {
        use Pane::*;
        [Source, Ast, Cfg, Code, Dwarf, Type, Roots, Sync, Findings, Bytes, Details, Diff]
    };

    pub fn title(self) -> &'static str {
        self.name_and_key().0
    }

    /// With Alt, it shows the pane.
    pub(super) fn key(self) -> Key {
        self.name_and_key().1
    }

    fn name_and_key(self) -> (&'static str, Key) {
        match self {
            Self::Source => ("Source", Key::S),
            Self::Ast => ("Tree", Key::A),
            Self::Cfg => ("Graph", Key::G),
            Self::Code => ("Disassembly", Key::C),
            Self::Dwarf => ("DWARF", Key::W),
            Self::Type => ("Type", Key::T),
            Self::Roots => ("GC roots", Key::R),
            Self::Sync => ("Sync", Key::Y),
            Self::Findings => ("Findings", Key::F),
            Self::Bytes => ("Bytes", Key::B),
            Self::Details => ("Details", Key::I),
            Self::Diff => ("Diff", Key::D),
        }
    }
}

/// What a pane is to show, and where it reports.
pub struct Scene<'a> {
    pub pane: Pane,
    pub build: &'a Build,
    pub selection: &'a Arc<Selection>,
    pub current: &'a Current,
    pub document: &'a Document,
    pub other: Option<&'a Document>,
    pub sync: Option<Arc<Vec<SourceStatus>>>,
    pub jobs: &'a Jobs,
    pub has_focus: bool,
    pub actions: &'a mut Vec<Action>,
}

impl Scene<'_> {
    fn pick(&mut self, target: Target) {
        self.actions.push(Action::Pick(target, self.pane));
    }

    fn jump(&mut self, target: Target) {
        self.actions.push(Action::Jump(target));
    }

    /// True once for each selection. `seen` is the pane's own note of the last.
    fn is_new(&self, seen: &mut u64) -> bool {
        std::mem::replace(seen, self.current.serial) != self.current.serial
    }

    /// Whether the selection was made in this pane, which then should not scroll.
    fn is_own(&self) -> bool {
        self.current.origin == Some(self.pane)
    }

    /// Shows a list whose links are followed, and whose rows select their targets.
    fn list(&mut self, ui: &mut Ui, list: &mut List, count: usize, row: impl Fn(usize) -> Row) -> ListView {
        let view = list.ui(ui, if self.has_focus { Keys::All } else { Keys::None }, count, &row);
        match &view.event {
            Some(ListEvent::Follow(target)) => self.jump(target.clone()),
            Some(ListEvent::Pick { row: index, .. } | ListEvent::Activate { row: index, .. }) => {
                row(*index).target.into_iter().for_each(|target| self.pick(target));
            }
            Some(ListEvent::Toggle(_)) | None => {}
        }
        view
    }

    /// The function on show. If there is none, the pane says so.
    fn listing(&self, ui: &mut Ui) -> Option<Arc<Listing>> {
        if self.selection.listing.is_none() {
            notice(ui, "No function is selected", "Choose one in the navigator, or press Ctrl+P.");
        }
        self.selection.listing.clone()
    }

    /// Whether a key was pressed in this pane, and not in a text field.
    fn pressed(&self, ui: &Ui, key: Key) -> bool {
        self.has_focus
            && !ui.text_edit_focused()
            && ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, key))
    }

    /// Buttons, a menu and the bracket keys that step through the stages of a compiler.
    fn stage_chooser(&self, ui: &mut Ui, names: &[String], chosen: &str) -> Option<String> {
        let place = names.iter().position(|name| name == chosen).filter(|_| names.len() > 1)?;
        let mut wanted = place;
        let step = |ui: &mut Ui, sign: &str, name: &str, key: Key, is_possible: bool| {
            let button = ui
                .add_enabled(is_possible, egui::Button::new(sign))
                .accessible_name(name)
                .on_hover_text(name);
            usize::from(is_possible && (button.clicked() || self.pressed(ui, key)))
        };
        wanted += step(ui, "▸", "Next stage", Key::CloseBracket, place + 1 < names.len());
        ui.menu_button(format!("{chosen}  {}/{}", place + 1, names.len()), |ui| {
            names
                .iter()
                .enumerate()
                .for_each(|(index, name)| drop(ui.selectable_value(&mut wanted, index, name)));
        });
        wanted -= step(ui, "◂", "Previous stage", Key::OpenBracket, place > 0);
        (wanted != place).then(|| names[wanted].clone())
    }
}

#[derive(Default)]
pub struct Panes {
    source: source::SourcePane,
    ast: ast::AstPane,
    graph: graph::GraphPane,
    code: code::CodePane,
    dwarf: dwarf::DwarfPane,
    layout: layout::LayoutPane,
    roots: roots::RootsPane,
    sync: sync::SyncPane,
    findings: findings::FindingsPane,
    bytes: bytes::BytesPane,
    details: details::DetailsPane,
    diff: diff::DiffPane,
}

impl Panes {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        match scene.pane {
            Pane::Source => self.source.ui(ui, scene),
            Pane::Ast => self.ast.ui(ui, scene),
            Pane::Cfg => self.graph.ui(ui, scene, self.diff.changed(scene)),
            Pane::Code => self.code.ui(ui, scene),
            Pane::Dwarf => self.dwarf.ui(ui, scene),
            Pane::Type => self.layout.ui(ui, scene),
            Pane::Roots => self.roots.ui(ui, scene),
            Pane::Sync => self.sync.ui(ui, scene),
            Pane::Findings => self.findings.ui(ui, scene),
            Pane::Bytes => self.bytes.ui(ui, scene),
            Pane::Details => self.details.ui(ui, scene),
            Pane::Diff => self.diff.ui(ui, scene),
        }
    }
}

/// `Main.tart:12`, with no folders.
pub fn short_position(position: &Position) -> String {
    format!("{}:{}", position.file.rsplit('/').next().unwrap_or_default(), position.line)
}

fn position_link(position: &Position) -> Line {
    Line::default().with_link(Tone::Name, short_position(position), Target::Place(position.clone(), None))
}

/// Operands start in `column`, or after one space.
fn instruction_line(instruction: &Instruction, column: usize) -> Line {
    let mut line = Line::default();
    for piece in &instruction.pieces {
        let (tone, target) = match piece.role {
            Role::Plain => (Tone::Plain, None),
            Role::Mnemonic => (Tone::Keyword, None),
            Role::Register => (Tone::Register, None),
            Role::Number => (Tone::Number, piece.link.map(Target::Address)),
            Role::Label => (Tone::Name, piece.link.map(Target::instruction)),
            Role::Symbol => (Tone::Name, piece.link.map(Target::Address)),
            Role::String => (Tone::Text, piece.link.map(Target::Address)),
            Role::Variable => (Tone::Type, instruction.variable.map(Target::Entry)),
            Role::Comment => (Tone::Dim, None),
        };
        let text = instruction.piece_text(piece);
        if text.starts_with(' ') && piece.range.start < column && line.text().len() == piece.range.start {
            line.push(Tone::Plain, " ".repeat(column - piece.range.start - 1));
        }
        line.push_link(tone, text, target);
    }
    line
}

/// Marks a safepoint in the source, the disassembly and the graph.
const SAFEPOINT_SIGN: &str = "◆";

/// Starts a sentence with what `inspect` words as a clause about "it".
fn about_the_file(clause: &str) -> String {
    let clause = clause.strip_prefix("it ").map_or(clause.to_owned(), |rest| format!("this file {rest}"));
    let mut characters = clause.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}
