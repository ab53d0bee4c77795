//! `tatin dwarf`: debugging entries by name or offset, and the frames and variables at an address.

use serde_json::{Map, Value, json};

use super::input::{self, Input};
use super::output::{self, Column, FAINT, HEADING, NAME, PLAIN, Page, TYPE, Table, or_blank};
use super::{No, Outcome};
use crate::inspect::{Binary, Entry, EntryId, LookupError, text};

/// Show DWARF entries, or the inline frames and variables at an address; with no option, each unit's root
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tatin dwarf a.out --name main\n  tatin dwarf a.out --offset 0x2d\n  tatin dwarf a.out --address 0x401136"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The entries with this name, qualified name or symbol
    #[arg(long, group = "question")]
    name: Option<String>,
    /// The entry at this offset in .debug_info: decimal, or hexadecimal with 0x
    #[arg(long, group = "question", value_parser = parse_offset)]
    offset: Option<u64>,
    /// The frames and variables at this hexadecimal address
    #[arg(long, group = "question", value_parser = parse_address)]
    address: Option<u64>,
}

fn parse_offset(argument: &str) -> Result<u64, std::num::ParseIntError> {
    text::parse_address(argument).map_or_else(|| argument.parse(), Ok)
}

fn parse_address(argument: &str) -> Result<u64, std::num::ParseIntError> {
    text::parse_address(argument).map_or_else(|| u64::from_str_radix(argument, 16), Ok)
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        input::require_dwarf(binary)?;
        if let Some(address) = args.address {
            return at_address(binary, address, args.input.json);
        }
        let (entries, is_deep) = match (&args.name, args.offset) {
            (Some(name), _) => (binary.entries_named(name), true),
            (_, Some(offset)) => (binary.entries_at_offset(offset), true),
            (None, None) => (binary.units().into_iter().map(|unit| unit.root).collect(), false),
        };
        let tree = |id: EntryId| {
            let ids = if is_deep { binary.entry_subtree(id) } else { vec![(0, id)] };
            ids.into_iter().filter_map(|(depth, id)| Some((depth, binary.entry(id)?)))
        };
        let found = if args.input.json {
            output::print_json_array(&entries, |run, page| {
                run.iter().for_each(|&id| tree_json(tree(id), page))
            })?
        } else {
            output::print_each(&entries, |run, page| run.iter().for_each(|&id| tree_text(tree(id), page)))?
        };
        match (&args.name, args.offset) {
            (Some(name), _) if !found => {
                Err(LookupError::not_found("DWARF entry", name, &[binary.functions(), binary.globals()])
                    .into())
            }
            (_, Some(offset)) if !found => {
                Err(No(format!("no DWARF entry starts at offset {offset:#x}")).into())
            }
            _ => Ok(()),
        }
    })
}

/// Written as it is walked, since entries may nest deeper than a stack.
fn tree_json(entries: impl Iterator<Item = (usize, Entry)>, page: &mut Page) {
    let mut open = 0;
    for (depth, entry) in entries {
        page.plain(&"]}".repeat(open - depth.min(open))).plain(if open == 0 {
            ",\n"
        } else if open > depth {
            ","
        } else {
            ""
        });
        let attributes = entry.attributes.into_iter().map(|attribute| {
            let number = attribute.number.and_then(serde_json::Number::from_i128);
            (attribute.name, number.map_or(Value::String(attribute.text), Value::Number))
        });
        let attributes: Map<String, Value> = attributes.collect();
        let object = json!({"offset": entry.offset, "tag": entry.tag, "name": entry.name, "file": entry.file, "attributes": attributes}).to_string();
        page.plain(&object[..object.len() - 1]).plain(",\"children\":[");
        open = depth.min(open) + 1;
    }
    page.plain(&"]}".repeat(open));
}

fn tree_text(entries: impl Iterator<Item = (usize, Entry)>, page: &mut Page) {
    const VALUE_COLUMN: usize = 24;
    for (depth, entry) in entries {
        page.indent(depth).address(entry.offset, 1).plain(" ").styled(HEADING, &entry.tag);
        page.plain(" ").styled(NAME, or_blank(entry.name));
        page.styled(FAINT, or_blank(entry.file.filter(|_| depth == 0).map(|file| format!("  in {file}"))))
            .end_line();
        for attribute in &entry.attributes {
            let mut label = &attribute.name[..];
            for line in attribute.text.split('\n') {
                page.indent(depth + 2)
                    .styled(FAINT, format_args!("{:VALUE_COLUMN$} ", std::mem::take(&mut label)))
                    .plain(line)
                    .end_line();
            }
        }
    }
    page.end_line();
}

fn at_address(binary: &Binary, address: u64, json: bool) -> Outcome {
    let (frames, variables) = (binary.frames_at(address), binary.variables_at(address));
    if json {
        let frames = frames.iter().map(|frame| {
            let position = frame.position.as_ref();
            json!({
                "function": frame.function,
                "file": position.map(|position| &*position.file),
                "line": position.map(|position| position.line),
                "column": position.map(|position| position.column),
            })
        });
        let variables = variables.iter().map(|(variable, location)| {
            json!({"name": variable.name, "type": variable.type_name, "location": location.to_string(), "inlined_from": variable.inlined_from})
        });
        output::print_json(
            &json!({"frames": frames.collect::<Value>(), "variables": variables.collect::<Value>()}),
        )?;
    } else {
        let mut page = Page::default();
        for (index, frame) in frames.iter().enumerate() {
            page.plain(if index == 0 { "" } else { "inlined into " })
                .styled(HEADING, frame.function.as_deref().unwrap_or("an unknown function"));
            page.plain(&or_blank(frame.position.as_ref().map(|position| format!(" at {position}"))))
                .end_line();
        }
        let columns = [
            Column::text("Variable", NAME),
            Column::text("Type", TYPE),
            Column::text("Location", PLAIN),
            Column::text("Inlined from", FAINT),
        ];
        let rows = variables.into_iter().map(|(variable, location)| {
            [
                variable.name,
                or_blank(variable.type_name),
                location.to_string(),
                or_blank(variable.inlined_from),
            ]
        });
        Table::new(columns, rows).render(1, &mut page);
        page.print()?;
    }
    if frames.is_empty() { Err(No(format!("no function or line is at {address:#x}")).into()) } else { Ok(()) }
}
