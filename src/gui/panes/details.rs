//! The facts about the selection, each a link to more.

use std::sync::Arc;

use egui::Ui;

use super::roots::callee_of;
use super::{SAFEPOINT_SIGN, Scene, position_link, short_position};
use crate::gui::document::Build;
use crate::gui::jobs::{Derived, Same, aside};
use crate::gui::theme::Tone;
use crate::gui::widgets::{Line, List, Row, counted};
use crate::inspect::roots::Safepoint;
use crate::inspect::selection::{Listing, Selection, Subject, Target};
use crate::inspect::text::printable;
use crate::inspect::{Binary, Location, Position, ReferenceKind, Symbol, Variable};

const VALUE_COLUMN: usize = 12;
/// Finding the source line of a reference may read another unit, so only the first few get one.
const MOST_PLACED: usize = 300;
/// A longer name or location pushes the rest of its own row along, and not every row.
const WIDEST_CELL: usize = 28;

#[derive(Default)]
pub struct DetailsPane {
    /// What is described. Picking one of its rows leaves it up, so that the next row is at hand.
    described: Option<Arc<Selection>>,
    facts: Derived<Same<Selection>, Vec<Row>>,
    /// Apart from the facts, since the search reads all the code.
    references: Derived<(Build, u64), Vec<Row>>,
    list: List,
}

impl DetailsPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let kept = self.described.take().filter(|_| scene.is_own());
        let described = self.described.insert(kept.unwrap_or_else(|| scene.selection.clone())).clone();
        let (build, selection) = (scene.build.clone(), described.clone());
        let facts =
            self.facts.update(scene.jobs, "Describing the selection", Same(selection.clone()), || {
                move || Facts { binary: &build.binary, rows: Vec::new() }.describe(&selection)
            });
        let Some(facts) = facts else { return self.facts.explain(ui) };
        if self.facts.take_new() {
            self.list.rewind();
        }
        let symbol = described
            .symbol
            .clone()
            .filter(|_| matches!(described.subject, Subject::Function | Subject::Global));
        let references = symbol.map_or_else(Arc::default, |symbol| {
            let (build, key) = (scene.build.clone(), (scene.build.clone(), symbol.address));
            let found = self
                .references
                .update(scene.jobs, "Finding references", key, || move || references(&build.binary, &symbol));
            found.filter(|_| self.references.is_current()).unwrap_or_default()
        });
        ui.add_space(6.0);
        let picked = scene.selection.address.filter(|_| scene.is_own()).map(Target::instruction);
        let row = |index: usize| {
            let row = facts.get(index).unwrap_or_else(|| &references[index - facts.len()]).clone();
            Row { is_related: picked.is_some() && row.target == picked, ..row }
        };
        scene.list(ui, &mut self.list, facts.len() + references.len(), row);
    }
}

struct Facts<'a> {
    binary: &'a Binary,
    rows: Vec<Row>,
}

impl Facts<'_> {
    fn describe(mut self, selection: &Selection) -> Vec<Row> {
        match (selection.subject, &selection.symbol, &selection.listing) {
            (Subject::Function, _, Some(listing)) => self.function(listing),
            (Subject::Global, Some(symbol), _) => self.global(symbol),
            (Subject::Variable, ..) => selection.variable.iter().for_each(|variable| self.variable(variable)),
            (Subject::Module, ..) => selection.module.into_iter().for_each(|module| self.module(module)),
            (Subject::Nothing, ..) => self.heading("file", &crate::files::shown(self.binary.path())),
            _ => self.place(selection),
        }
        self.rows
    }

    fn heading(&mut self, noun: &str, name: &str) {
        if !self.rows.is_empty() {
            self.rows.push(Row::default());
        }
        self.rows.push(Line::new(Tone::Keyword, noun).with(Tone::Plain, format!(" {name}")).into());
    }

    fn fact(&mut self, label: &str, value: Line) {
        self.rows.push(Line::new(Tone::Dim, label).tab(VALUE_COLUMN).followed_by(&value).into());
    }

    fn text(&mut self, label: &str, value: impl AsRef<str>) {
        self.fact(label, Line::new(Tone::Plain, printable(value.as_ref().as_bytes())));
    }

    fn position(&mut self, label: &str, position: Option<&Position>) {
        position
            .into_iter()
            .filter(|it| it.line != 0)
            .for_each(|position| self.fact(label, position_link(position)));
    }

    fn symbol(&mut self, symbol: &Symbol) {
        symbol
            .symbol()
            .into_iter()
            .filter(|spelling| *spelling != symbol.name())
            .for_each(|spelling| self.text("symbol", spelling));
        let section = self.binary.section_at(symbol.address);
        let section = section.map_or(String::new(), |it| {
            format!(
                " in {}{}",
                it.name,
                self.binary.member_of(it).map_or(String::new(), |it| format!(" of {it}"))
            )
        });
        let extent = format!(", {}{section}", counted(symbol.size as usize, "byte"));
        self.fact(
            "address",
            Line::new(Tone::Number, format!("{:#x}", symbol.address)).with(Tone::Plain, extent),
        );
    }

    fn function(&mut self, listing: &Listing) {
        self.heading(
            "function",
            listing.details.as_ref().map_or(&listing.name, |details| &details.signature),
        );
        self.symbol(&listing.symbol);
        self.position("declared", listing.declared());
        let loops = listing
            .cfg
            .blocks
            .iter()
            .enumerate()
            .filter(|(index, block)| block.loop_header == Some(*index))
            .count();
        let inlined = listing.details.as_ref().map_or(0, |details| details.inlined.len());
        let counts = [
            (listing.cfg.blocks.len(), "block"),
            (loops, "loop"),
            (inlined, "inlined call"),
            (listing.safepoints.len(), "safepoint"),
        ];
        self.text(
            "shape",
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, noun)| counted(*count, noun))
                .collect::<Vec<_>>()
                .join(", "),
        );
        let own = listing.variables.iter().filter(|variable| variable.inlined_from.is_none());
        self.variables("", &own.map(|variable| (variable, None)).collect::<Vec<_>>());
    }

    fn variables(&mut self, remark: &str, variables: &[(&Variable, Option<&Location>)]) {
        let spell = |location: Option<&Location>| location.map_or(String::new(), Location::to_string);
        let width = |cell: &str| cell.chars().count().min(WIDEST_CELL) + 2;
        let Some(names) = variables.iter().map(|(variable, _)| width(&variable.name)).max() else { return };
        let places = variables.iter().map(|&(_, location)| width(&spell(location))).max().unwrap_or(0);
        let names = names.max(VALUE_COLUMN);
        self.heading("variables", remark);
        for &(variable, location) in variables {
            let mut line = Line::default()
                .with_link(Tone::Name, &variable.name, Target::Entry(variable.entry))
                .tab(names);
            if location.is_some() {
                let tone = if location == Some(&Location::OptimisedOut) { Tone::Dim } else { Tone::Register };
                line = line.with(tone, spell(location)).tab(names + places);
            }
            self.rows.push(line.followed_by(&type_link(variable)).into());
        }
    }

    /// What the collector sees at each call in the selected code.
    fn roots(&mut self, selection: &Selection, listing: &Listing) {
        let is_selected = |it: &&Safepoint| selection.touches(&(it.call_address()..it.return_address));
        for (index, safepoint) in listing.safepoints.iter().filter(is_selected).enumerate() {
            if index == 0 {
                self.heading("GC roots", "");
            }
            let named = safepoint.roots.iter().filter_map(|root| root.name.as_ref());
            let mut names: Vec<String> = named.map(ToString::to_string).collect();
            let unnamed = safepoint.roots.len() - names.len();
            names.extend((unnamed > 0).then(|| format!("{unnamed} unnamed")));
            let line = Line::new(Tone::Register, SAFEPOINT_SIGN)
                .with(
                    Tone::Plain,
                    format!(" {}", if names.is_empty() { "none".into() } else { names.join(", ") }),
                )
                .with(Tone::Dim, format!("  at {}", callee_of(listing, safepoint)));
            self.rows
                .push(Row { target: Some(Target::instruction(safepoint.call_address())), ..line.into() });
        }
    }

    fn global(&mut self, symbol: &Symbol) {
        let details = self.binary.global_details(symbol);
        let is_import = symbol.kind == crate::inspect::SymbolKind::Import;
        self.heading(if is_import { "import" } else { "global" }, &symbol.name());
        if !is_import {
            self.symbol(symbol);
        }
        if let Some(name) = &details.type_name {
            self.fact(
                "type",
                Line::default().with_link(Tone::Type, name, details.type_entry.map(Target::Entry)),
            );
        }
        details.value.iter().for_each(|value| self.fact("value", Line::new(Tone::Text, value)));
        self.position("declared", details.entry.and_then(|entry| self.binary.declaration_of(entry)).as_ref());
        for root in self.binary.static_roots().into_iter().filter(|root| root.address == symbol.address) {
            let spell = |(offset, path): (u64, Option<String>)| {
                path.filter(|it| !it.is_empty())
                    .unwrap_or_else(|| format!("the reference at offset {offset}"))
            };
            self.text("GC root", root.references.into_iter().map(spell).collect::<Vec<_>>().join(", "));
        }
    }

    fn variable(&mut self, variable: &Variable) {
        self.heading(if variable.is_parameter { "parameter" } else { "variable" }, &variable.name);
        self.fact("type", type_link(variable));
        self.position("declared", variable.declared.as_ref());
        variable.inlined_from.iter().for_each(|function| self.text("inlined", function));
        self.heading(
            "locations",
            if variable.locations.is_empty() { "none: it is optimised out" } else { "" },
        );
        for part in &variable.locations {
            let range = format!("{:x}..{:x}", part.range.start, part.range.end);
            let place = self.binary.location_in(&part.location, part.range.clone());
            let line = Line::default().with_link(Tone::Name, range, Target::Code(vec![part.range.clone()]));
            self.rows.push(line.with(Tone::Register, format!("  {place}")).into());
        }
    }

    fn module(&mut self, index: usize) {
        let module = &self.binary.modules()[index];
        self.heading("module", &printable(module.info.name.as_bytes()));
        self.text("language", &module.info.language);
        module.member.iter().for_each(|member| self.text("member", member));
        if let Some(build) = &module.info.build {
            self.text(
                "built",
                format!("for {}{}", build.cpu, if build.optimized { ", optimised" } else { "" }),
            );
            for import in build.imports.iter().filter(|import| import.interface.is_some()) {
                let target = self
                    .binary
                    .modules()
                    .iter()
                    .position(|other| other.info.name == import.module)
                    .map(Target::Module);
                self.fact(
                    "imports",
                    Line::default().with_link(Tone::Name, printable(import.module.as_bytes()), target),
                );
            }
        }
        module.info.sources.iter().for_each(|source| self.text("source", &source.path));
    }

    /// Any selection that is a place in the code or the source.
    fn place(&mut self, selection: &Selection) {
        if let Some(layout) = selection.layout.as_ref().filter(|_| selection.subject == Subject::Type) {
            self.heading("type", &layout.name);
        }
        self.position("source", selection.position.as_ref());
        let code = selection
            .listing
            .iter()
            .flat_map(|listing| selection.code.iter().map(|range| listing.indices_in(range).len()));
        match (code.sum(), selection.address) {
            (0, Some(address)) => self.fact("address", address_link(self.binary, address)),
            (0, None) if matches!(selection.subject, Subject::Line | Subject::Node) => {
                self.text("code", "none came from here")
            }
            (count, Some(address)) => {
                let pieces = if selection.code.len() > 1 {
                    format!(" in {} runs", selection.code.len())
                } else {
                    String::new()
                };
                let start =
                    Line::new(Tone::Plain, format!("{}{pieces}, from ", counted(count, "instruction")));
                self.fact("code", start.followed_by(&address_link(self.binary, address)));
            }
            (_, None) => {}
        }
        for (index, &address) in selection.elsewhere.iter().enumerate() {
            self.fact(if index == 0 { "also in" } else { "" }, address_link(self.binary, address));
        }
        let Some(address) = selection.address.filter(|&address| self.binary.is_code(address)) else { return };
        for pair in self.binary.frames_at(address).windows(2) {
            let name = Line::default().with_link(
                Tone::Name,
                pair[0].function.as_deref().unwrap_or("?"),
                pair[0].entry.map(Target::Entry),
            );
            self.fact(
                "inlined",
                name.with(Tone::Dim, " at ")
                    .followed_by(&pair[1].position.as_ref().map(position_link).unwrap_or_default()),
            );
        }
        let variables = self.binary.variables_at(address);
        let located: Vec<_> =
            variables.iter().map(|(variable, location)| (variable, Some(location))).collect();
        self.variables(&format!("at {address:#x}"), &located);
        selection.listing.iter().for_each(|listing| self.roots(selection, listing));
    }
}

fn type_link(variable: &Variable) -> Line {
    Line::default().with_link(
        Tone::Type,
        variable.type_name.as_deref().unwrap_or("unknown"),
        variable.type_entry.map(Target::Entry),
    )
}

fn address_name(binary: &Binary, address: u64) -> String {
    binary.describe_address(address).unwrap_or_else(|| format!("{address:#x}"))
}

fn address_link(binary: &Binary, address: u64) -> Line {
    Line::default().with_link(Tone::Name, address_name(binary, address), Target::instruction(address))
}

/// Writers come first, since they are what someone who follows a global is after.
fn references(binary: &Binary, symbol: &Symbol) -> Vec<Row> {
    let mut found = aside(|| binary.references_to(symbol));
    found.sort_by_key(|reference| (reference.kind != ReferenceKind::Write, reference.kind as u8));
    let kinds = found.chunk_by(|a, b| a.kind == b.kind);
    let counts: Vec<_> = kinds.map(|same| counted(same.len(), same[0].kind.name())).collect();
    let count = if found.is_empty() { " none".into() } else { format!(" {}", counts.join(", ")) };
    let rows = found.iter().enumerate().map(|(index, reference)| {
        let tone = if reference.kind == ReferenceKind::Write { Tone::Warning } else { Tone::Dim };
        let line = Line::new(tone, reference.kind.name())
            .tab(VALUE_COLUMN)
            .with(Tone::Name, address_name(binary, reference.address));
        let position = (index < MOST_PLACED && reference.kind != ReferenceKind::Pointer)
            .then(|| binary.position_at(reference.address));
        let trailer = position.flatten().map(|it| Line::new(Tone::Dim, short_position(&it)));
        Row { trailer, target: Some(Target::instruction(reference.address)), ..line.into() }
    });
    [Row::default(), Line::new(Tone::Keyword, "references").with(Tone::Plain, count).into()]
        .into_iter()
        .chain(rows)
        .collect()
}
