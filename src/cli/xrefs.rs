//! `tatin xrefs`: who refers to a function or a global.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::input::Input;
use super::output::{self, Address, Column, FAINT, NAME, PLAIN, Table, or_blank};
use super::{No, Outcome};

/// List the calls, jumps, reads, writes and pointers that refer to a function or a global
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin xrefs a.out malloc")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A symbol, a demangled name, the tail of one, or an address
    name: String,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        let symbol = binary.find_symbol(&args.name)?;
        let references = binary.references_to(symbol);
        let positions: Vec<_> = references
            .par_iter()
            .map(|reference| {
                binary.is_code(reference.address).then(|| binary.position_at(reference.address)).flatten()
            })
            .collect();
        let located = references.iter().zip(positions);
        if args.input.json {
            let references = located.map(|(reference, position)| {
                json!({
                    "address": Address(reference.address),
                    "function": binary.function_at(reference.address).map(|function| function.name()),
                    "kind": reference.kind.name(),
                    "global": binary.global_at(reference.address).map(|global| global.name()),
                    "file": position.as_ref().map(|position| &*position.file),
                    "line": position.as_ref().map(|position| position.line),
                })
            });
            output::print_json(&references.collect::<Value>())?;
        } else {
            let columns = [
                Column::address("Address"),
                Column::text("Kind", PLAIN),
                Column::text("In", NAME),
                Column::text("Source", FAINT),
            ];
            let rows = located.map(|(reference, position)| {
                let section = || binary.section_at(reference.address).map(|section| section.name.clone());
                let place = binary.describe_address(reference.address).or_else(section);
                [
                    Address(reference.address).to_string(),
                    reference.kind.name().to_owned(),
                    or_blank(place),
                    or_blank(position),
                ]
            });
            Table::new(columns, rows).print()?;
        }
        if references.is_empty() {
            Err(No(format!("nothing refers to {}", symbol.name())).into())
        } else {
            Ok(())
        }
    })
}
