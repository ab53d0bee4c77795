//! A module's syntax tree.

use egui::Ui;
use tatin_formats::tree::{NodeId, Tree};

use super::{Scene, about_the_file};
use crate::gui::document::Build;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, ListEvent, Outline, Row, notice, titled};
use crate::inspect::selection::{Subject, Target};
use crate::inspect::text::printable;
use crate::inspect::tree::describe;

/// How many rows open by themselves under a selected node.
const OPENED_BELOW: usize = 60;

#[derive(Default)]
pub struct AstPane {
    module: Option<(Build, usize)>,
    outline: Outline<Child>,
    list: List,
    seen: u64,
}

/// A node, and the field of its parent that holds it.
struct Child {
    id: NodeId,
    role: String,
}

impl PartialEq for Child {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl AstPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (binary, selection) = (&scene.build.binary, scene.selection);
        let earlier = self
            .module
            .as_ref()
            .filter(|(build, _)| build == scene.build && selection.subject != Subject::Function);
        let index = selection.node.as_ref().map(|(module, _)| *module).or(earlier.map(|(_, module)| *module));
        let Some((index, tree)) =
            index.and_then(|index| Some((index, binary.modules()[index].tree.as_ref()?)))
        else {
            let why = binary.why_no_trees().map(|why| about_the_file(&why));
            return notice(
                ui,
                "No syntax tree",
                &why.unwrap_or("None of the stored modules has this code. The navigator lists them.".into()),
            );
        };
        if self.module.replace((scene.build.clone(), index)) != self.module {
            self.outline = Outline::new(vec![(Child { id: tree.root().id(), role: String::new() }, true)]);
        }
        let info = &binary.modules()[index].info;
        titled(ui, &printable(format!("{}   ·   {}", info.name, info.language).as_bytes()), |_| {});
        let path = selection.node.as_ref().map_or(&[][..], |(_, path)| path);
        if scene.is_new(&mut self.seen) && !scene.is_own() {
            let path: Vec<Child> = path.iter().map(|&id| Child { id, role: String::new() }).collect();
            let found = self.outline.open_path(&path, |parent| children(tree, parent));
            if let Some(row) = found.filter(|&row| row > 0) {
                self.outline.open_below(row, OPENED_BELOW, |parent| children(tree, parent));
            }
            self.list.reveal(found);
        }
        let rows = &self.outline.rows;
        let view = scene.list(ui, &mut self.list, rows.len(), |row| {
            let (Child { id, role }, depth, open) = (&rows[row].key, rows[row].depth, rows[row].open);
            Row {
                depth,
                open,
                is_related: path.last() == Some(id),
                target: Some(Target::Node(index, *id)),
                ..node_row(tree, *id, role)
            }
        });
        if let Some(ListEvent::Toggle(row)) = view.event {
            self.outline.toggle(row, |parent| children(tree, parent));
        }
    }
}

fn children(tree: &Tree<'_>, parent: &Child) -> Vec<(Child, bool)> {
    let children = tree.node(parent.id).children_with_roles();
    children
        .map(|(role, node)| {
            (
                Child { id: node.id(), role: printable(role.as_bytes()).into() },
                node.children().next().is_some(),
            )
        })
        .collect()
}

fn node_row(tree: &Tree<'_>, id: NodeId, role: &str) -> Row {
    let (description, span) = (describe(tree.node(id)), tree.node(id).span());
    let role = if role.is_empty() { String::new() } else { format!("{role}: ") };
    let mut line = Line::new(Tone::Dim, role).with(Tone::Keyword, &description.kind);
    description.name.iter().for_each(|name| line.push(Tone::Name, format!(" {name}")));
    for (key, value) in &description.fields {
        line.push(Tone::Dim, format!(" {key}{}", if value.is_some() { "=" } else { "" }));
        line.push(Tone::Text, value.as_deref().unwrap_or_default());
    }
    let trailer = (span.line != 0).then(|| Line::new(Tone::Dim, format!("{}:{}", span.line, span.column)));
    Row { trailer, ..line.into() }
}
