//! `tatin functions`: the list of functions, and with `--details` what DWARF says of each.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};

use super::input::{self, Input};
use super::output::{self, Address, Column, FAINT, HEADING, NAME, PLAIN, Page, TYPE, Table, or_blank};
use super::{No, Outcome};
use crate::inspect::{Binary, LookupError, Symbol, Variable};

/// List functions: address, size and demangled name
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tatin functions a.out\n  tatin functions a.out parse --details")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Only those whose name or symbol contains this
    pattern: Option<String>,
    /// Add each one's signature, source range, inlined calls, and where its variables are
    #[arg(long, short)]
    details: bool,
}

/// What functions and globals have in common in JSON.
#[derive(Serialize)]
pub struct SymbolJson<'a, More> {
    name: &'a str,
    symbol: Option<Cow<'a, str>>,
    address: Address,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    member: Option<&'a str>,
    #[serde(flatten)]
    more: More,
}

impl<'a, More> SymbolJson<'a, More> {
    pub fn new(binary: &'a Binary, symbol: &'a Symbol, name: &'a str, more: More) -> Self {
        let Symbol { address, size, .. } = *symbol;
        SymbolJson {
            name,
            symbol: symbol.symbol(),
            address: Address(address),
            size,
            member: binary.member_at(address),
            more,
        }
    }
}

/// The symbols that `pattern` selects, each with its name.
pub fn matching<'a>(
    symbols: &'a [Symbol],
    pattern: Option<&str>,
) -> impl Iterator<Item = (&'a Symbol, Cow<'a, str>)> {
    symbols.iter().map(|symbol| (symbol, symbol.name())).filter(move |(symbol, name)| {
        pattern.is_none_or(|pattern| {
            name.contains(pattern) || symbol.symbol().is_some_and(|spelled| spelled.contains(pattern))
        })
    })
}

/// The answer to a pattern that selected nothing.
pub fn require_match(found: bool, what: &'static str, pattern: Option<&str>, among: &[Symbol]) -> Outcome {
    match pattern {
        Some(pattern) if !found => {
            Err(No(LookupError::not_found(what, pattern, &[among]).to_string()).into())
        }
        _ => Ok(()),
    }
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        if args.details {
            input::require_dwarf(binary)?;
        }
        let (functions, pattern) = (binary.functions(), args.pattern.as_deref());
        let width = output::address_width(functions.last().map(|function| function.address));
        let found = if args.input.json {
            output::print_json_array(functions, |run, page| {
                for (function, name) in matching(run, pattern) {
                    page.element(&SymbolJson::new(
                        binary,
                        function,
                        &name,
                        args.details.then(|| details_json(binary, function)),
                    ));
                }
            })
        } else {
            output::print_each(functions, |run, page| {
                for (function, name) in matching(run, pattern) {
                    page.address(function.address, width)
                        .styled(PLAIN, format_args!(" {:7}  ", function.size));
                    page.styled(if args.details { HEADING } else { PLAIN }, name);
                    if let Some(member) = binary.member_at(function.address) {
                        page.styled(FAINT, format_args!("  ({member})"));
                    }
                    page.end_line();
                    if args.details {
                        details_text(binary, function, page);
                    }
                }
            })
        };
        require_match(found?, "function", pattern, functions)
    })
}

fn range_json(range: &Range<u64>) -> Value {
    json!({"start": Address(range.start), "end": Address(range.end)})
}

fn details_json(binary: &Binary, function: &Symbol) -> Value {
    let Some(details) = binary.function_details(function) else { return json!({"signature": null}) };
    let inlined = details.inlined.iter().map(|call| {
        json!({
            "function": call.function,
            "file": call.call_site.as_ref().map(|site| &*site.file),
            "line": call.call_site.as_ref().map(|site| site.line),
            "depth": call.depth,
            "ranges": call.ranges.iter().map(range_json).collect::<Value>(),
        })
    });
    let variables = binary.variables(function).into_iter().map(|variable| {
        let locations = variable.locations.iter().map(|entry| {
            let mut located = range_json(&entry.range);
            located["location"] = binary.location_in(&entry.location, entry.range.clone()).to_string().into();
            located
        });
        json!({
            "name": variable.name,
            "type": variable.type_name,
            "parameter": variable.is_parameter,
            "inlined_from": variable.inlined_from,
            "locations": locations.collect::<Value>(),
        })
    });
    json!({
        "signature": details.signature,
        "file": details.declared.as_ref().map(|declared| &*declared.file),
        "line": details.declared.as_ref().map(|declared| declared.line),
        "last_line": details.last_line,
        "inlined": inlined.collect::<Value>(),
        "variables": variables.collect::<Value>(),
    })
}

fn details_text(binary: &Binary, function: &Symbol, page: &mut Page) {
    let Some(details) = binary.function_details(function) else {
        page.indent(1).styled(FAINT, "no debug information").end_line().end_line();
        return;
    };
    page.indent(1).styled(TYPE, &details.signature).end_line();
    if let Some(declared) = &details.declared {
        let last = details.last_line.filter(|&last| last > declared.line).map(|last| format!("-{last}"));
        page.indent(1).plain(&format!("{declared}{}", or_blank(last))).end_line();
    }
    for call in &details.inlined {
        page.indent(1 + call.depth).plain("inlines ").styled(NAME, &call.function);
        page.styled(FAINT, or_blank(call.call_site.as_ref().map(|site| format!(" at {site}")))).end_line();
    }
    let rows = binary.variables(function).into_iter().flat_map(|variable| variable_rows(binary, &variable));
    let columns = [
        Column::text("", NAME),
        Column::text("", TYPE),
        Column::text("", output::ADDRESS),
        Column::text("", PLAIN),
    ];
    Table::new(columns, rows).render(1, page);
    page.end_line();
}

fn variable_rows(binary: &Binary, variable: &Variable) -> Vec<[String; 4]> {
    let located = variable.locations.iter().map(|entry| {
        let location = binary.location_in(&entry.location, entry.range.clone());
        [
            String::new(),
            String::new(),
            format!("{:#x}..{:#x}", entry.range.start, entry.range.end),
            location.to_string(),
        ]
    });
    let mut rows: Vec<[String; 4]> = located.collect();
    if rows.is_empty() {
        rows.push(["", "", "", "optimised out"].map(String::from));
    }
    let owner = variable.inlined_from.as_ref().map(|function| format!(" (in {function})"));
    (rows[0][0], rows[0][1]) =
        (format!("{}{}", variable.name, or_blank(owner)), or_blank(variable.type_name.as_ref()));
    rows
}
