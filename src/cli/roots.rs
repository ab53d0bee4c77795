//! `tatin roots`: what the garbage collector sees at each safepoint, and in globals.

use serde_json::{Value, json};

use super::Outcome;
use super::input::{self, Input};
use super::output::{self, Address, Column, FAINT, HEADING, NAME, PLAIN, Page, TYPE, Table, or_blank};
use crate::inspect::roots::{Root, RootName, Safepoint, SlotUse, StaticRoot};
use crate::inspect::{Binary, Symbol};

/// Show the garbage collector's roots, from the tables of tartc, LLVM, Go or OCaml
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tatin roots a.out\n  tatin roots a.out trees.Node.count --frames")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Only the safepoints of this function: a symbol, a demangled name, the tail of one, or an address
    function: Option<String>,
    /// Draw the whole stack frame at each safepoint
    #[arg(long, conflicts_with = "json")]
    frames: bool,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        if binary.root_formats().is_empty() {
            let why = "it has no root tables of tartc, LLVM, Go or OCaml (--gc-sections drops LLVM's)";
            return Err(input::about(binary, why));
        }
        let function = args.function.as_deref().map(|name| binary.find_function(name)).transpose()?;
        let safepoints =
            function.map_or_else(|| binary.all_safepoints(), |function| binary.safepoints(function));
        let statics = if function.is_none() || args.input.json { binary.static_roots() } else { Vec::new() };
        let by_function: Vec<&[Safepoint]> = safepoints
            .chunk_by(|a, b| owner(binary, a).map(|it| it.address) == owner(binary, b).map(|it| it.address))
            .collect();
        if args.input.json {
            output::print("{\"safepoints\": ")?;
            output::print_json_array(&by_function, |run, page| {
                run.iter().for_each(|group| function_json(binary, group, page))
            })?;
            return output::print(format!(
                ", \"statics\": {}}}\n",
                statics.iter().map(static_json).collect::<Value>()
            ));
        }
        output::print_each(&by_function, |run, page| {
            run.iter().for_each(|group| function_text(binary, group, args.frames, page))
        })?;
        match function {
            Some(function) if safepoints.is_empty() => {
                output::print(format!("{} has no safepoints\n", function.name()))
            }
            _ => statics_text(&statics).print(),
        }
    })
}

fn owner<'a>(binary: &'a Binary, safepoint: &Safepoint) -> Option<&'a Symbol> {
    binary.function_at(safepoint.owner())
}

fn function_json(binary: &Binary, safepoints: &[Safepoint], page: &mut Page) {
    let function = owner(binary, &safepoints[0]).map(Symbol::name);
    for safepoint in safepoints {
        let objects = safepoint.stack_objects.iter().map(|object| {
            let variable = object.name.as_ref().map(|name| &name.variable);
            json!({"register": object.slot.register.to_string(), "offset": object.slot.offset, "size": object.size, "variable": variable})
        });
        page.element(&json!({
            "function": function,
            "return_address": Address(safepoint.return_address),
            "format": safepoint.format.name(),
            "frame_size": safepoint.frame_size,
            "roots": safepoint.roots.iter().map(root_json).collect::<Value>(),
            "deopt": safepoint.deopt.iter().map(ToString::to_string).collect::<Value>(),
            "stack_objects": objects.collect::<Value>(),
        }));
    }
}

fn root_json(root: &Root) -> Value {
    let name = root.name.as_ref();
    json!({
        "register": root.place.register().to_string(),
        "offset": root.place.offset(),
        "variable": name.map(|name| &name.variable),
        "type": name.and_then(|name| name.type_name.as_ref()),
        "field": name.and_then(|name| name.field.as_ref()),
        "named_by": name.map(|name| name.source.name()),
        "base": root.base.map(|base| json!({"register": base.register().to_string(), "offset": base.offset()})),
    })
}

fn static_json(root: &StaticRoot) -> Value {
    let references = root.references.iter().map(|(offset, field)| json!({"offset": offset, "field": field}));
    json!({"name": root.name, "address": Address(root.address), "format": root.format.name(), "references": references.collect::<Value>()})
}

fn function_text(binary: &Binary, safepoints: &[Safepoint], with_frames: bool, page: &mut Page) {
    let function = owner(binary, &safepoints[0]);
    page.styled(HEADING, function.map_or("(outside any function)".into(), Symbol::name)).end_line();
    let callees = function.map(|function| binary.callees(function)).unwrap_or_default();
    for safepoint in safepoints {
        page.indent(1).address(safepoint.return_address, 1).plain("  after the call");
        page.plain(&or_blank(
            callees
                .get(&safepoint.return_address)
                .and_then(|&callee| binary.describe_address(callee))
                .map(|name| format!(" to {name}")),
        ));
        page.styled(
            FAINT,
            or_blank(binary.position_at(safepoint.call_address()).map(|position| format!("  {position}"))),
        );
        page.plain(if safepoint.roots.is_empty() { "  no roots" } else { "" }).end_line();
        let rows = if with_frames { frame_rows(binary, safepoint) } else { root_rows(safepoint) };
        Table::new(
            [
                Column::text("", PLAIN),
                Column::text("", NAME),
                Column::text("", TYPE),
                Column::text("", FAINT),
            ],
            rows,
        )
        .render(3, page);
    }
    page.end_line();
}

fn row(place: impl ToString, name: Option<&RootName>, remark: Option<String>) -> [String; 4] {
    let remarks: Vec<String> =
        remark.into_iter().chain(name.map(|name| format!("named by {}", name.source.name()))).collect();
    let type_name = name.and_then(|name| name.type_name.as_ref());
    [
        place.to_string(),
        name.map_or_else(|| "(unnamed)".to_owned(), ToString::to_string),
        or_blank(type_name),
        remarks.join(", "),
    ]
}

fn root_rows(safepoint: &Safepoint) -> Vec<[String; 4]> {
    let roots = safepoint.roots.iter().map(|root| {
        row(root.place, root.name.as_ref(), root.base.map(|base| format!("derived from {base}")))
    });
    let objects = safepoint.stack_objects.iter().map(|object| {
        row(
            format!("[{}]", object.slot),
            object.name.as_ref(),
            Some(format!("stack object of {} bytes", object.size)),
        )
    });
    let deopt = safepoint
        .deopt
        .iter()
        .map(|value| [value.to_string(), String::new(), String::new(), "deopt value, not a root".to_owned()]);
    roots.chain(objects).chain(deopt).collect()
}

fn frame_rows(binary: &Binary, safepoint: &Safepoint) -> Vec<[String; 4]> {
    let in_registers = safepoint.roots.iter().filter(|root| root.place.offset().is_none());
    let mut rows: Vec<_> =
        in_registers.map(|root| row(root.place, root.name.as_ref(), Some("root".into()))).collect();
    rows.extend(binary.stack_frame(safepoint).into_iter().map(|slot| {
        let place = format!("[{}]", slot.slot);
        match slot.holds {
            SlotUse::Root(name) => row(place, name.as_ref(), Some("root".into())),
            SlotUse::Variable { name, type_name } => [place, name, or_blank(type_name), String::new()],
            SlotUse::ReturnAddress => [place, "return address".into(), String::new(), String::new()],
            SlotUse::Saved(register) => [place, format!("saved {register}"), String::new(), String::new()],
        }
    }));
    rows
}

fn statics_text(statics: &[StaticRoot]) -> Page {
    const SHOWN: usize = 8;
    let mut page = Page::default();
    let rows = statics.iter().map(|root| {
        let path =
            |(offset, field): &(u64, Option<String>)| field.clone().unwrap_or_else(|| format!("+{offset}"));
        let mut fields: Vec<String> = root.references.iter().take(SHOWN).map(path).collect();
        fields.extend(
            (root.references.len() > SHOWN).then(|| format!("and {} more", root.references.len() - SHOWN)),
        );
        [
            Address(root.address).to_string(),
            root.name.clone().unwrap_or_else(|| "(unnamed)".into()),
            fields.join(" "),
        ]
    });
    Table::new(
        [Column::address("Address"), Column::text("Static root", NAME), Column::text("References", PLAIN)],
        rows,
    )
    .render(0, &mut page);
    page
}
