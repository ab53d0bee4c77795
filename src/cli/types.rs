//! `tatin types`: the list of types, or the layout of one.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::Outcome;
use super::input::{self, Input};
use super::output::{
    self, Column, FAINT, HEADING, NAME, NOTABLE, PLAIN, Page, TYPE, Table, counted, or_blank,
};
use crate::inspect::dwarf::{Bits, Hole, Member};
use crate::inspect::names::nearest_name;
use crate::inspect::{Binary, LookupError, TypeLayout};

/// List types, or show one's layout with its holes, bit fields, bases and variants
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tatin types a.out\n  tatin types vmlinux task_struct")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A type or typedef, or the tail of a qualified name
    name: Option<String>,
}

/// How deep anonymous structs and unions are opened.
const MAX_NESTING: usize = 4;

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        input::require_dwarf(binary)?;
        let Some(name) = &args.name else { return list(binary, args.input.json) };
        let layouts = binary.types_named(name);
        if args.input.json {
            output::print_json(&layouts.iter().map(|layout| layout_json(binary, layout)).collect::<Value>())?;
        } else {
            let pages: Vec<String> = layouts.iter().map(|layout| layout_text(binary, layout).0).collect();
            output::print(pages.join("\n"))?;
        }
        if layouts.is_empty() {
            let suggestion = nearest_name(name, binary.types().into_par_iter().map(|summary| summary.name));
            return Err(LookupError::NotFound { what: "type", query: name.clone(), suggestion }.into());
        }
        Ok(())
    })
}

fn list(binary: &Binary, json: bool) -> Outcome {
    let types = binary.types();
    if json {
        let printed = output::print_json_array(&types, |run, page| {
            let layouts = run.iter().filter_map(|summary| binary.type_layout(summary.entry));
            layouts.for_each(|layout| page.element(&layout_json(binary, &layout)));
        });
        return printed.map(drop);
    }
    let rows = types
        .into_iter()
        .map(|summary| [or_blank(summary.size), summary.kind.keyword().to_owned(), summary.name]);
    Table::new([Column::number("Size"), Column::text("Kind", PLAIN), Column::text("Name", TYPE)], rows)
        .print()
}

fn layout_json(binary: &Binary, layout: &TypeLayout) -> Value {
    let variants = layout.variants.iter().map(|variant| {
        json!({
            "name": variant.name,
            "discriminant": variant.discriminant,
            "members": members_json(binary, &variant.members, 0),
            "holes": holes_json(&variant.holes),
        })
    });
    let number = |value: i128| i64::try_from(value).map_or_else(|_| json!(value as u64), Value::from);
    json!({
        "name": layout.name,
        "kind": layout.kind.keyword(),
        "size": layout.size,
        "file": layout.declared.as_ref().map(|declared| &*declared.file),
        "line": layout.declared.as_ref().map(|declared| declared.line),
        "members": members_json(binary, &layout.members, 0),
        "holes": holes_json(&layout.holes),
        "variants": variants.collect::<Value>(),
        "enumerators": layout.enumerators.iter().map(|(name, value)| json!({"name": name, "value": number(*value)})).collect::<Value>(),
    })
}

fn members_json(binary: &Binary, members: &[Member], depth: usize) -> Value {
    let member = |member: &Member| {
        let mut object = json!({"name": member.name, "type": member.type_name, "offset": member.offset, "size": member.size});
        if let Some(bits) = member.bits {
            (object["bit_offset"], object["bit_size"]) = (bits.offset.into(), bits.size.into());
        }
        if member.is_base {
            object["base"] = true.into();
        }
        if let Some(inner) = binary.anonymous_layout(member).filter(|_| depth < MAX_NESTING) {
            object["members"] = members_json(binary, &inner.members, depth + 1);
        }
        object
    };
    members.iter().map(member).collect()
}

fn holes_json(holes: &[Hole]) -> Value {
    holes.iter().map(|hole| json!({"bit_offset": hole.bits.offset, "bit_size": hole.bits.size, "padding": hole.is_padding})).collect()
}

fn layout_text(binary: &Binary, layout: &TypeLayout) -> Page {
    let mut page = Page::default();
    page.styled(HEADING, format_args!("{} {}", layout.kind.keyword(), layout.name)).plain(": ");
    page.plain(
        &layout
            .size
            .map_or_else(|| "declared, but not defined here".to_owned(), |size| counted(size, "byte")),
    );
    let unused: u64 = layout.holes.iter().fold(0, |sum, hole| sum.saturating_add(hole.bits.size));
    page.styled(NOTABLE, or_blank((unused > 0).then(|| format!(", {} unused", amount(unused)))));
    page.styled(FAINT, or_blank(layout.declared.as_ref().map(|declared| format!("  {declared}")))).end_line();
    let mut rows = Vec::new();
    member_rows(binary, &layout.members, &layout.holes, 0, &mut rows);
    for variant in &layout.variants {
        let selector =
            variant.discriminant.map_or_else(|| "any other value".to_owned(), |value| value.to_string());
        let selector = if layout.members.is_empty() { String::new() } else { format!(" = {selector}") };
        rows.push([String::new(), String::new(), format!("{}{selector}:", variant.name), String::new()]);
        member_rows(binary, &variant.members, &variant.holes, 1, &mut rows);
    }
    let columns = [
        Column::number("Offset"),
        Column::number("Size"),
        Column::text("Member", NAME),
        Column::text("Type", TYPE),
    ];
    Table::new(columns, rows).render(1, &mut page);
    let enumerators = layout.enumerators.iter().map(|(name, value)| [value.to_string(), name.clone()]);
    Table::new([Column::number(""), Column::text("", NAME)], enumerators).render(1, &mut page);
    page
}

fn member_rows(
    binary: &Binary,
    members: &[Member],
    holes: &[Hole],
    depth: usize,
    rows: &mut Vec<[String; 4]>,
) {
    let indented = |text: &str| "  ".repeat(depth) + text;
    let hole_row = |hole: &Hole| {
        let [offset, size] = place(hole.bits);
        [offset, size, indented(if hole.is_padding { "(padding)" } else { "(hole)" }), String::new()]
    };
    let mut holes = holes.iter().peekable();
    for member in members {
        let start = member.extent().map_or(0, |extent| extent.offset);
        rows.extend(std::iter::from_fn(|| holes.next_if(|hole| hole.bits.offset < start)).map(hole_row));
        let [offset, size] = member.bits.map_or_else(
            || [member.offset.map_or_else(|| "virtual".into(), |at| at.to_string()), or_blank(member.size)],
            place,
        );
        let name = if member.is_base { "(base)" } else { member.name.as_deref().unwrap_or("(anonymous)") };
        rows.push([offset, size, indented(name), member.type_name.clone()]);
        if let Some(inner) = binary.anonymous_layout(member).filter(|_| depth < MAX_NESTING) {
            member_rows(binary, &inner.members, &inner.holes, depth + 1, rows);
        }
    }
    rows.extend(holes.map(hole_row));
}

/// The offset and size of a run of bits. `4:3` is bit 3 of byte 4.
fn place(Bits { offset, size }: Bits) -> [String; 2] {
    if offset % 8 == 0 && size % 8 == 0 {
        return [offset / 8, size / 8].map(|bytes| bytes.to_string());
    }
    [format!("{}:{}", offset / 8, offset % 8), counted(size, "bit")]
}

fn amount(bits: u64) -> String {
    if bits.is_multiple_of(8) { counted(bits / 8, "byte") } else { counted(bits, "bit") }
}
