//! `tatin globals`: global variables, with their types and initial values.

use serde_json::json;

use super::Outcome;
use super::functions::{SymbolJson, matching, require_match};
use super::input::Input;
use super::output::{self, NAME, PLAIN, TYPE};
use crate::inspect::SymbolKind;

/// List global variables: address, size, name, type and initial value
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin globals a.out table")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Only those whose name or symbol contains this
    pattern: Option<String>,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        let (globals, pattern) = (binary.globals(), args.pattern.as_deref());
        binary.index_globals();
        let width = output::address_width(globals.last().map(|global| global.address));
        let found = if args.input.json {
            output::print_json_array(globals, |run, page| {
                for (global, name) in matching(run, pattern) {
                    let details = binary.global_details(global);
                    let thread_local = global.kind == SymbolKind::ThreadLocal;
                    let more = json!({"type": details.type_name, "value": details.value, "thread_local": thread_local});
                    page.element(&SymbolJson::new(binary, global, &name, more));
                }
            })
        } else {
            output::print_each(globals, |run, page| {
                for (global, name) in matching(run, pattern) {
                    let details = binary.global_details(global);
                    page.address(global.address, width).styled(PLAIN, format_args!(" {:7}  ", global.size)).styled(NAME, name);
                    page.plain(if global.kind == SymbolKind::ThreadLocal { " (thread-local)" } else { "" });
                    if let Some(type_name) = details.type_name {
                        page.plain(": ").styled(TYPE, type_name);
                    }
                    if let Some(value) = details.value {
                        page.plain(" = ").plain(&value);
                    }
                    page.end_line();
                }
            })
        };
        require_match(found?, "global", pattern, globals)
    })
}
