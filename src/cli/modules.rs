//! `tatin modules`: what a file was put together from.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Outcome;
use super::input::{self, Input};
use super::output::{self, Column, FAINT, NAME, PLAIN, Table, or_blank};
use crate::inspect::{Binary, text};

/// List stored modules, or else compilation units, or else the members of an archive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin modules libgeo.a")]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    kind: &'static str,
    language: Option<String>,
    producer: Option<String>,
    member: Option<String>,
    sources: Vec<String>,
    imports: Vec<String>,
    declarations: Option<usize>,
    optimized: Option<bool>,
    cpu: Option<String>,
}

pub fn run(Args { input }: &Args) -> Outcome {
    input.with_binary(|binary| {
        let rows = rows(binary);
        if rows.is_empty() {
            input::require_dwarf(binary)?;
        }
        if input.json {
            return output::print_json(&rows);
        }
        let columns = [
            Column::text("Name", NAME),
            Column::text("Language", PLAIN),
            Column::number("Declarations"),
            Column::text("Built for", PLAIN),
            Column::text("Member", FAINT),
            Column::text("Source", PLAIN),
        ];
        let cells = rows.into_iter().map(|row| {
            let target =
                row.cpu.map(|cpu| if row.optimized == Some(true) { cpu + ", optimised" } else { cpu });
            let source = row.sources.first().filter(|&source| *source != row.name).cloned();
            [
                row.name,
                or_blank(row.language),
                or_blank(row.declarations),
                or_blank(target),
                or_blank(row.member),
                or_blank(source),
            ]
        });
        Table::new(columns, cells).print()
    })
}

fn rows(binary: &Binary) -> Vec<Row> {
    let printable = |name: &str| text::printable(name.as_bytes()).into_owned();
    let stored = binary.modules().iter().map(|module| {
        let (info, build) = (&module.info, module.info.build.as_ref());
        let imports =
            build.iter().flat_map(|build| &build.imports).filter(|import| import.interface.is_some());
        Row {
            name: printable(&info.name),
            kind: "module",
            language: Some(printable(&info.language)),
            producer: None,
            member: module.member.clone(),
            sources: info.sources.iter().map(|source| printable(&source.path)).collect(),
            imports: imports.map(|import| printable(&import.module)).collect(),
            declarations: Some(info.declarations.len()),
            optimized: build.map(|build| build.optimized),
            cpu: build.map(|build| printable(&build.cpu)),
        }
    });
    let mut rows: Vec<Row> = stored.collect();
    if rows.is_empty() {
        rows.extend(binary.units().into_iter().map(|unit| Row {
            name: unit.name.unwrap_or_else(|| format!("the unit at {:#x}", unit.offset)),
            kind: "unit",
            language: unit.language,
            producer: unit.producer,
            member: unit.member,
            ..Row::default()
        }));
    }
    let described: FxHashSet<String> = rows.iter().filter_map(|row| row.member.clone()).collect();
    let others = binary.members().into_iter().filter(|&member| !described.contains(member));
    rows.extend(others.map(|member| Row { name: member.to_owned(), kind: "member", ..Row::default() }));
    rows
}
