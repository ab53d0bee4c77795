//! `tatin info`: a file at a glance.

use std::path::Path;

use serde_json::json;

use super::Outcome;
use super::input::Input;
use super::output::{self, Address, HEADING, Page, counted};
use crate::files::shown;
use crate::inspect::Binary;
use crate::inspect::summary::Summary;
use crate::inspect::sync::{self, SourceStatus, Sources};

/// Summarise a file: what it is, what made it, which tables it has, and whether it is in sync
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin info /usr/bin/ls")]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn run(Args { input }: &Args) -> Outcome {
    input.with_binary(|binary| {
        let (summary, sources) = (binary.summary(), Sources::new(binary, None).check_all(binary));
        if input.json {
            print_json(binary, &summary, &sources)
        } else {
            print_text(binary, &summary, &sources)
        }
    })
}

/// What `tatin info FILE` prints.
pub fn print(file: &Path) -> Outcome {
    run(&Args { input: Input { file: file.to_owned(), json: false } })
}

fn print_json(binary: &Binary, summary: &Summary, sources: &[SourceStatus]) -> Outcome {
    let in_sync =
        sync::is_anything_recorded(sources).then(|| !sources.iter().any(|source| source.state.is_stale()));
    output::print_json(&json!({
        "path": shown(binary.path()),
        "kind": summary.kind.name(),
        "architecture": "x86-64",
        "size": binary.file_size(),
        "entry": binary.entry_point().map(Address),
        "build_id": summary.build_id,
        "producers": summary.producers,
        "languages": summary.languages,
        "libraries": summary.libraries,
        "counts": {
            "functions": binary.functions().len(),
            "globals": binary.globals().len(),
            "imports": binary.imports().len(),
            "sections": binary.sections().count(),
            "units": summary.units,
            "modules": binary.modules().len(),
            "members": binary.members().len(),
        },
        "tables": summary.tables,
        "dwarf_versions": summary.dwarf_versions,
        "debug_file": binary.debug_file_path().map(shown),
        "missing": binary.why_no_dwarf(),
        "root_formats": summary.root_formats.iter().map(|format| format.name()).collect::<Vec<_>>(),
        "in_sync": in_sync,
        "sync": sync::summary(sources),
    }))
}

fn print_text(binary: &Binary, summary: &Summary, sources: &[SourceStatus]) -> Outcome {
    const MOST_PRODUCERS: usize = 6;
    let counts = [
        (binary.members().len(), "member"),
        (binary.modules().len(), "module"),
        (binary.functions().len(), "function"),
        (binary.globals().len(), "global"),
        (binary.imports().len(), "import"),
        (binary.sections().count(), "section"),
    ];
    let counts: Vec<_> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, noun))
        .collect();
    let versions: Vec<_> = summary.dwarf_versions.iter().map(u16::to_string).collect();
    let described = format!("DWARF {}, {}", versions.join(" and "), counted(summary.units, "unit"));
    let formats: Vec<_> = summary.root_formats.iter().map(|format| format.name()).collect();
    let mut facts = vec![
        ("File", shown(binary.path())),
        ("Kind", format!("x86-64 {}, {}", summary.kind.name(), counted(binary.file_size(), "byte"))),
        ("Build id", output::or_blank(summary.build_id.as_ref())),
    ];
    let producers = summary.producers.iter().take(MOST_PRODUCERS).enumerate();
    facts.extend(
        producers.map(|(index, producer)| (if index == 0 { "Made by" } else { "" }, producer.clone())),
    );
    facts.extend([
        ("Languages", summary.languages.join(", ")),
        ("Needs", summary.libraries.join(", ")),
        ("Holds", counts.join(", ")),
        ("Tables", summary.tables.join(", ")),
        ("Debug", binary.why_no_dwarf().unwrap_or(described)),
        ("Debug file", output::or_blank(binary.debug_file_path().map(shown))),
        ("GC roots", formats.join(", ")),
        ("Sources", sync::summary(sources)),
    ]);
    let mut page = Page::default();
    for (label, value) in facts.into_iter().filter(|(_, value)| !value.is_empty()) {
        page.styled(HEADING, format_args!("{label:12}")).plain(&value).end_line();
    }
    page.print()
}
