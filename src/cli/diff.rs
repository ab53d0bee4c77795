//! `tatin diff`: what differs between two builds.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::input::{self, SyntaxChoice};
use super::output::{self, Address, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, counted};
use super::{No, Outcome};
use crate::inspect::diff::{AlignedRow, Change, Difference, Item, align, compare, counterpart};
use crate::inspect::graph::diagram::clipped;
use crate::inspect::{Access, Binary, Instruction, LookupError};

/// Longer instructions on the left are cut.
const LEFT_WIDTH: usize = 64;

/// List the functions, globals and types that differ between two builds
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tatin diff before/app after/app\n  tatin diff before/app after/app parse\n\n\
    What has only moved does not differ. Exit status: 1 if anything does."
)]
pub struct Args {
    /// The earlier build
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Show this function's instructions side by side
    function: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    syntax: SyntaxChoice,
}

pub fn run(args: &Args) -> Outcome {
    let (old, new) = (input::open(&args.old, Access::Map)?, input::open(&args.new, Access::Map)?);
    let (differences, rows) = match &args.function {
        Some(query) => {
            one_function(args, &old, &new, query).map(|(difference, rows)| (difference, Some(rows)))?
        }
        None => (compare(&old, &new), None),
    };
    match &rows {
        _ if args.json => output::print_json(&document(&differences, rows.as_deref()))?,
        Some(rows) => side_by_side(rows).print()?,
        None => listing(&differences).print()?,
    }
    [old, new].iter().for_each(input::report_damage);
    if differences.is_empty() { Ok(()) } else { Err(No(String::new()).into()) }
}

fn one_function(
    args: &Args,
    old: &Binary,
    new: &Binary,
    query: &str,
) -> anyhow::Result<(Vec<Difference>, Vec<AlignedRow>)> {
    let (before, after) = match new.find_function(query) {
        Ok(function) => (counterpart(function, new, old), Some(function)),
        Err(error @ LookupError::NotFound { .. }) => {
            let function = old.find_function(query).map_err(|_| error)?;
            (Some(function), counterpart(function, old, new))
        }
        Err(error) => return Err(error.into()),
    };
    let rows = align([(old, before), (new, after)], args.syntax.chosen());
    let name = after.or(before).map(|function| function.name().into_owned()).unwrap_or_default();
    let difference = Difference {
        name,
        old: before.cloned().map(Item::Function),
        new: after.cloned().map(Item::Function),
    };
    Ok((rows.iter().any(|row| row.differs).then_some(difference).into_iter().collect(), rows))
}

fn document(differences: &[Difference], rows: Option<&[AlignedRow]>) -> Value {
    let names = |change: Change| {
        differences.iter().filter(|it| it.change() == change).map(|it| &it.name).collect::<Vec<_>>()
    };
    let size = |item: &Option<Item>| item.as_ref().and_then(Item::size);
    let details = differences.iter().map(|it| {
        json!({"name": it.name, "kind": it.noun(), "change": it.change(), "old_size": size(&it.old), "new_size": size(&it.new)})
    });
    let mut document = json!({
        "changed": names(Change::Changed),
        "added": names(Change::Added),
        "removed": names(Change::Removed),
        "details": details.collect::<Vec<_>>(),
    });
    if let Some(rows) = rows {
        let side = |it: &Option<Instruction>| {
            it.as_ref().map(|it| json!({"address": Address(it.address), "text": it.text}))
        };
        document["instructions"] = rows
            .iter()
            .map(|row| json!({"old": side(&row.old), "new": side(&row.new), "differs": row.differs}))
            .collect();
    }
    document
}

fn style_of(change: Change) -> anstyle::Style {
    match change {
        Change::Changed => NOTABLE,
        Change::Added => GOOD,
        Change::Removed => BAD,
    }
}

fn listing(differences: &[Difference]) -> Page {
    let mut page = Page::default();
    for difference in differences {
        let change = difference.change();
        page.styled(style_of(change), format_args!("{} {:<9}", change.sign(), difference.noun()))
            .plain(&difference.name);
        let sizes = difference.sizes();
        page.styled(FAINT, if sizes.is_empty() { sizes } else { format!("  ({sizes} bytes)") }).end_line();
    }
    let count = |change: Change| differences.iter().filter(|it| it.change() == change).count();
    let totals = format!(
        "{} changed, {} added, {} removed",
        count(Change::Changed),
        count(Change::Added),
        count(Change::Removed)
    );
    page.plain(if differences.is_empty() { "no differences" } else { &totals }).end_line();
    page
}

fn side_by_side(rows: &[AlignedRow]) -> Page {
    let spell = |it: &Option<Instruction>| {
        it.as_ref().map_or(String::new(), |it| format!("{:x}  {}", it.address, it.text))
    };
    let width = rows.iter().map(|row| spell(&row.old).chars().count()).max().unwrap_or(0).min(LEFT_WIDTH);
    let mut page = Page::default();
    for row in rows {
        let (style, sign) = row.change().map_or((PLAIN, ' '), |change| (style_of(change), change.sign()));
        page.styled(
            style,
            format_args!("{:<width$} {sign} {}", clipped(&spell(&row.old), width), spell(&row.new)),
        )
        .end_line();
    }
    let differing = rows.iter().filter(|row| row.differs).count();
    page.plain(&format!("{differing} of {} differ", counted(rows.len(), "instruction"))).end_line();
    page
}
