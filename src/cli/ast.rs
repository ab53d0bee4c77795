//! `tatin ast`: the syntax trees that a binary stores.

use tatin_formats::tree::Tree;

use super::input::{Input, about};
use super::output::{self, FAINT, HEADING, NAME, PLAIN, Page, TYPE};
use super::{No, Outcome};
use crate::inspect::Binary;
use crate::inspect::names::nearest_name;
use crate::inspect::text::printable;
use crate::inspect::tree::{PARSED, StoredModule, describe, with_depths, write_json};

/// Print the stored syntax trees
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin ast shapes geo.Point --stage rewritten")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A module's name, or the end of it; every module if absent
    module: Option<String>,
    /// The stage of the compiler; all but `parsed` need `tartc --stages`
    #[arg(long, value_name = "S", default_value = PARSED)]
    stage: String,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        binary.why_no_trees().map_or(Ok(()), |why| Err(about(binary, &why)))?;
        let modules = chosen(binary, args.module.as_deref())?;
        let trees: Vec<_> = modules
            .iter()
            .filter_map(|&module| Some((module, binary.tree_at(module, &args.stage)?)))
            .collect();
        if trees.is_empty() {
            let stages: Vec<&str> =
                binary.tree_stages(modules[0]).into_iter().map(|(name, _)| name).collect();
            let advice = if stages.len() == 1 { "; build with `tartc --stages` for the others" } else { "" };
            return Err(about(
                binary,
                &format!("there is no tree at stage `{}`, only at {}{advice}", args.stage, stages.join(", ")),
            ));
        }
        for (index, (module, tree)) in trees.into_iter().enumerate() {
            if args.input.json {
                let mut json = if index == 0 { b"[\n" } else { b",\n" }.to_vec();
                write_json(&mut json, module, tree)?;
                output::print(json)?;
            } else {
                outline(module, tree).print()?;
            }
        }
        output::print(if args.input.json { "\n]\n" } else { "" })
    })
}

fn chosen<'a>(binary: &'a Binary, query: Option<&str>) -> anyhow::Result<Vec<&'a StoredModule>> {
    use rayon::prelude::*;
    let all = || binary.modules().iter().filter(|module| module.tree.is_some());
    let Some(query) = query else { return Ok(all().collect()) };
    let mut found: Vec<_> = all().filter(|module| module.info.name == query).collect();
    if found.is_empty() {
        found.extend(all().filter(|module| {
            module.info.name.strip_suffix(query).is_some_and(|start| start.ends_with(['.', '/']))
        }));
    }
    let names: Vec<&str> = found.iter().map(|module| module.info.name.as_str()).collect();
    if names.is_empty() {
        let near = nearest_name(query, binary.modules().par_iter().map(|module| module.info.name.clone()));
        return Err(No(format!(
            "no module matches `{query}`{}",
            near.map_or(String::new(), |it| format!("; did you mean `{it}`?"))
        ))
        .into());
    }
    anyhow::ensure!(
        names.iter().all(|name| *name == names[0]),
        "`{query}` is ambiguous:\n  {}",
        names.join("\n  ")
    );
    Ok(found)
}

fn outline(module: &StoredModule, tree: &Tree<'_>) -> Page {
    let mut page = Page::default();
    page.styled(HEADING, printable(module.info.name.as_bytes()));
    page.styled(FAINT, format_args!(" ({})", printable(module.info.language.as_bytes()))).end_line();
    for (depth, role, node) in with_depths(tree.root()) {
        let (description, span) = (describe(node), node.span());
        page.indent(depth + 1);
        if !role.is_empty() {
            page.styled(FAINT, format_args!("{}: ", printable(role.as_bytes())));
        }
        page.styled(TYPE, &description.kind);
        if let Some(name) = &description.name {
            page.plain(" ").styled(NAME, name);
        }
        for (key, value) in &description.fields {
            page.styled(FAINT, format_args!(" {key}{}", if value.is_some() { "=" } else { "" }));
            page.styled(PLAIN, value.as_deref().unwrap_or_default());
        }
        if span.line != 0 {
            page.styled(FAINT, format_args!("  {}:{}", span.line, span.column));
        }
        page.end_line();
    }
    page
}
