//! `tatin sections`: the section table.

use serde_json::{Value, json};

use super::Outcome;
use super::input::Input;
use super::output::{self, Address, Column, FAINT, NAME, PLAIN, Table, or_blank};
use crate::inspect::Section;

/// List sections
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin sections libm.a")]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn run(Args { input }: &Args) -> Outcome {
    let address = |section: &Section| section.is_loaded().then_some(Address(section.address));
    input.with_binary(|binary| {
        if input.json {
            let sections = binary.sections().map(|section| {
                json!({
                    "name": section.name,
                    "kind": section.role(),
                    "address": address(section),
                    "offset": section.offset,
                    "size": section.size,
                    "alignment": section.alignment,
                    "flags": flags(section),
                    "compressed": section.is_compressed(),
                    "member": binary.member_of(section),
                })
            });
            return output::print_json(&sections.collect::<Value>());
        }
        let columns = [
            Column::text("Member", FAINT),
            Column::address("Address"),
            Column::number("Size"),
            Column::text("Flags", PLAIN),
            Column::text("Kind", PLAIN),
            Column::text("Name", NAME),
        ];
        let rows = binary.sections().map(|section| {
            let kind =
                format!("{}{}", section.role(), if section.is_compressed() { ", compressed" } else { "" });
            [
                or_blank(binary.member_of(section)),
                or_blank(address(section)),
                section.size.to_string(),
                flags(section),
                kind,
                section.name.clone(),
            ]
        });
        Table::new(columns, rows).print()
    })
}

fn flags(section: &Section) -> String {
    let flags = [(section.is_loaded(), 'r'), (section.is_writable(), 'w'), (section.is_code(), 'x')];
    flags.into_iter().map(|(is_set, letter)| if is_set { letter } else { '-' }).collect()
}
