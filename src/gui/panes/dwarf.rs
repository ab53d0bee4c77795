//! The DWARF entries of one unit, as a tree whose references are links.

use egui::Ui;

use super::{Scene, about_the_file};
use crate::gui::document::Build;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, ListEvent, Outline, Row, notice, titled};
use crate::inspect::dwarf::Attribute;
use crate::inspect::selection::Target;
use crate::inspect::text::parse_address;
use crate::inspect::{Binary, EntryId};

const VALUE_COLUMN: usize = 22;

#[derive(Default)]
pub struct DwarfPane {
    unit: Option<(Build, EntryId)>,
    title: String,
    outline: Outline<Key>,
    list: List,
    seen: u64,
}

enum Key {
    Entry(EntryId),
    /// A line of an attribute.
    Line(Box<Line>),
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Entry(a), Self::Entry(b)) if a == b)
    }
}

impl DwarfPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (binary, path) = (&scene.build.binary, &scene.selection.entries);
        let earlier = self.unit.as_ref().filter(|(build, _)| build == scene.build).map(|(_, root)| *root);
        let Some(root) = path.first().copied().or(earlier) else {
            let why = binary.why_no_dwarf().map(|why| about_the_file(&why));
            return notice(
                ui,
                "No DWARF entry",
                &why.unwrap_or("No unit describes this. The navigator lists the units.".into()),
            );
        };
        if self.unit.replace((scene.build.clone(), root)) != self.unit {
            self.outline = Outline::new(vec![(Key::Entry(root), true)]);
            self.title = binary
                .entry(root)
                .map(|unit| [unit.name, unit.file].into_iter().flatten().collect::<Vec<_>>().join(" in "))
                .unwrap_or_default();
        }
        titled(ui, &self.title, |_| {});
        if scene.is_new(&mut self.seen) && !scene.is_own() {
            let keys: Vec<Key> = path.iter().copied().map(Key::Entry).collect();
            let found = self.outline.open_path(&keys, |key| children(binary, key));
            self.list.reveal_near_top(found);
        }
        let rows = &self.outline.rows;
        let view = scene.list(ui, &mut self.list, rows.len(), |index| {
            let row = match &rows[index].key {
                Key::Entry(id) => Row { is_related: path.last() == Some(id), ..entry_row(binary, *id) },
                Key::Line(line) => Line::clone(line).into(),
            };
            Row { depth: rows[index].depth, open: rows[index].open, ..row }
        });
        if let Some(ListEvent::Toggle(row)) = view.event {
            self.outline.toggle(row, |key| children(binary, key));
        }
    }
}

fn children(binary: &Binary, parent: &Key) -> Vec<(Key, bool)> {
    let Key::Entry(id) = *parent else { return Vec::new() };
    let attributes = binary.entry(id).into_iter().flat_map(|entry| entry.attributes);
    let lines = attributes
        .flat_map(|attribute| attribute_lines(&attribute))
        .map(|line| (Key::Line(line.into()), false));
    lines.chain(binary.entry_children(id).into_iter().map(|child| (Key::Entry(child), true))).collect()
}

fn entry_row(binary: &Binary, id: EntryId) -> Row {
    let Some(entry) = binary.entry(id) else { return Line::new(Tone::Bad, "unreadable").into() };
    let mut line = Line::new(Tone::Keyword, entry.tag.trim_start_matches("DW_TAG_"));
    entry.name.iter().for_each(|name| line.push(Tone::Plain, format!(" {name}")));
    let ty = entry.attributes.iter().find(|attribute| attribute.name == "DW_AT_type");
    if let Some((_, name)) = ty.and_then(|ty| ty.text.split_once(' ')) {
        line = line.with(Tone::Dim, ": ").with_link(
            Tone::Type,
            name,
            ty.and_then(|ty| ty.entry).map(Target::Entry),
        );
    }
    Row {
        trailer: Some(Line::new(Tone::Dim, format!("{:#x}", entry.offset))),
        target: Some(Target::Entry(id)),
        ..line.into()
    }
}

fn attribute_lines(attribute: &Attribute) -> Vec<Line> {
    let line = |(index, text): (usize, &str)| {
        let name = if index == 0 { attribute.name.trim_start_matches("DW_AT_") } else { "" };
        let line = Line::new(Tone::Dim, name).tab(VALUE_COLUMN);
        let (range, rest) = text.split_at(text.find(':').unwrap_or(text.len()));
        let bounds =
            range.split_once("..").and_then(|(start, end)| Some(parse_address(start)?..parse_address(end)?));
        match (bounds, attribute.entry.map(Target::Entry).or(attribute.address.map(Target::Address))) {
            (Some(bounds), _) => {
                line.with_link(Tone::Name, range, Target::Code(vec![bounds])).with(Tone::Register, rest)
            }
            (None, Some(target)) => line.with_link(Tone::Name, text, target),
            (None, None) => {
                line.with(if attribute.number.is_some() { Tone::Number } else { Tone::Plain }, text)
            }
        }
    };
    attribute.text.split('\n').enumerate().map(line).collect()
}
