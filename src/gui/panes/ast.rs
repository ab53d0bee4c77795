//! A module's syntax tree, at any stage of its compiler.

use egui::Ui;
use rustc_hash::FxHashSet;
use tatin_formats::tree::{NodeId, Tree};

use super::{Scene, about_the_file};
use crate::gui::document::Build;
use crate::gui::jobs::Derived;
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, ListEvent, Outline, Row, notice, titled};
use crate::inspect::selection::{Selection, Subject, Target};
use crate::inspect::text::printable;
use crate::inspect::tree::{PARSED, changes, describe, path_to_span};

/// How many rows open by themselves under a selected node.
const OPENED_BELOW: usize = 60;

#[derive(Default)]
pub struct AstPane {
    /// The stage that the user chose, which the module on show may lack.
    wanted: String,
    stage: Derived<(Build, usize, String), Stage>,
    outline: Outline<Child>,
    selected: Option<NodeId>,
    list: List,
    seen: u64,
}

/// One tree of a module.
struct Stage {
    build: Build,
    module: usize,
    names: Vec<String>,
    place: usize,
    /// The nodes that this stage made, and how many it removed.
    change: Option<(FxHashSet<NodeId>, usize)>,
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
        let (build, selection) = (scene.build.clone(), scene.selection);
        let earlier =
            self.stage.value().filter(|stage| stage.build == build && selection.subject != Subject::Function);
        let Some(module) =
            selection.node.as_ref().map(|(module, _)| *module).or(earlier.map(|stage| stage.module))
        else {
            let why = build.binary.why_no_trees().map(|why| about_the_file(&why));
            return notice(
                ui,
                "No syntax tree",
                &why.unwrap_or(
                    "No stored module has this code. The navigator lists those that there are.".into(),
                ),
            );
        };
        let (key, wanted) = ((build.clone(), module, self.wanted.clone()), self.wanted.clone());
        let stage = self
            .stage
            .update(scene.jobs, "Reading the tree", key, || move || Stage::new(build, module, &wanted));
        let Some((stage, tree)) = stage.as_ref().and_then(|stage| Some((stage, stage.tree()?))) else {
            return self.stage.explain(ui);
        };
        titled(ui, &stage.title(), |ui| {
            self.wanted = scene
                .stage_chooser(ui, &stage.names, &stage.names[stage.place])
                .unwrap_or(std::mem::take(&mut self.wanted));
        });
        let is_new = self.stage.take_new();
        if is_new {
            self.outline = Outline::new(vec![(Child { id: tree.root().id(), role: String::new() }, true)]);
        }
        if self.stage.is_current() && (scene.is_new(&mut self.seen) && !scene.is_own() || is_new) {
            self.follow(stage, tree, selection);
        }
        let (rows, selected) = (&self.outline.rows, self.selected);
        let view = scene.list(ui, &mut self.list, rows.len(), |index| {
            let (child, depth, open) = (&rows[index].key, rows[index].depth, rows[index].open);
            Row { depth, open, is_related: selected == Some(child.id), ..stage.row(tree, child) }
        });
        match view.event {
            Some(ListEvent::Toggle(row)) => self.outline.toggle(row, |parent| children(tree, parent)),
            Some(ListEvent::Pick { row, .. }) => self.selected = Some(rows[row].key.id),
            _ => {}
        }
    }

    /// In a later stage, the selection is kept by its place in the source.
    fn follow(&mut self, stage: &Stage, tree: &Tree<'_>, selection: &Selection) {
        let parsed = selection
            .node
            .as_ref()
            .filter(|(module, _)| *module == stage.module)
            .map_or(&[][..], |(_, path)| path);
        let parsed_span =
            || Some(stage.build.binary.modules()[stage.module].tree.as_ref()?.node(*parsed.last()?).span());
        let path = match selection.span.or_else(parsed_span).filter(|_| stage.place > 0) {
            Some(span) => path_to_span(tree.root(), span),
            None if stage.place > 0 || parsed.is_empty() => vec![tree.root().id()],
            None => parsed.to_vec(),
        };
        self.selected = path.last().copied();
        let path: Vec<Child> = path.into_iter().map(|id| Child { id, role: String::new() }).collect();
        let found = self.outline.open_path(&path, |parent| children(tree, parent));
        if let Some(row) = found.filter(|&row| row > 0) {
            self.outline.open_below(row, OPENED_BELOW, |parent| children(tree, parent));
        }
        self.list.reveal_near_top(found);
    }
}

impl Stage {
    fn new(build: Build, module: usize, wanted: &str) -> Self {
        let stages = build.binary.tree_stages(&build.binary.modules()[module]);
        let place = stages.iter().position(|(name, _)| *name == wanted).unwrap_or(0);
        let change = place.checked_sub(1).map(|before| changes(stages[before].1, stages[place].1));
        let names = stages.into_iter().map(|(name, _)| name.to_owned()).collect();
        Self { build, module, names, place, change }
    }

    fn tree(&self) -> Option<&Tree<'static>> {
        let binary = &self.build.binary;
        binary.tree_at(
            &binary.modules()[self.module],
            self.names.get(self.place).map_or(PARSED, String::as_str),
        )
    }

    fn title(&self) -> String {
        let info = &self.build.binary.modules()[self.module].info;
        let change =
            self.change.as_ref().map(|(added, removed)| format!("+{} -{removed} nodes", added.len()));
        printable(format!("{}   ·   {}", info.name, change.as_ref().unwrap_or(&info.language)).as_bytes())
            .into_owned()
    }

    fn row(&self, tree: &Tree<'_>, Child { id, role }: &Child) -> Row {
        let (description, span) = (describe(tree.node(*id)), tree.node(*id).span());
        let is_new = self.change.as_ref().is_some_and(|(added, _)| added.contains(id));
        let role = if role.is_empty() { String::new() } else { format!("{role}: ") };
        let mut line = Line::new(Tone::Dim, role)
            .with(if is_new { Tone::Good } else { Tone::Keyword }, &description.kind);
        description.name.iter().for_each(|name| line.push(Tone::Name, format!(" {name}")));
        for (key, value) in &description.fields {
            line.push(Tone::Dim, format!(" {key}{}", if value.is_some() { "=" } else { "" }));
            line.push(Tone::Text, value.as_deref().unwrap_or_default());
        }
        let place = if span.line == 0 { String::new() } else { format!("{}:{}", span.line, span.column) };
        let trailer = Some(Line::new(Tone::Good, if is_new { "+ " } else { "" }).with(Tone::Dim, place));
        let target = if self.place == 0 {
            Some(Target::Node(self.module, *id))
        } else {
            (span.line != 0).then_some(Target::Span(self.module, span))
        };
        Row { trailer, target, ..line.into() }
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
