//! A tree as JSON, in the form that `tatin embed` reads back.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tatin_formats::tree::{Node, NodeId, Span, Tree, Value};

use super::{StoredModule, with_depths};

/// Ends the name of a text field that holds a JSON value for which trees have no type of their own.
pub const JSON_SUFFIX: &str = ":json";

/// Writes `{language, module, root}`. `tree` is the module's own, or one of its later stages.
pub fn write_json(out: &mut impl Write, module: &StoredModule, tree: &Tree<'_>) -> io::Result<()> {
    // The index names nodes of the parsed tree only.
    let is_indexed = module.tree.as_ref().is_some_and(|parsed| std::ptr::addr_eq(parsed, tree));
    let declarations = module.info.declarations.iter().filter(|_| is_indexed);
    let symbols: FxHashMap<NodeId, &str> =
        declarations.filter_map(|it| Some((it.node, it.symbol.as_deref()?))).collect();

    write_pair(out, "{", "language", &module.info.language)?;
    write_pair(out, ",", "module", &module.info.name)?;
    out.write_all(b",\"root\":")?;
    // The file of each node whose list of children is open.
    let mut open: Vec<u32> = Vec::new();
    let mut separator = "";
    for (depth, role, node) in with_depths(tree.root()) {
        while open.len() > depth {
            open.pop();
            out.write_all(b"]}")?;
        }
        let Span { file, line, column, end_line, end_column } = node.span();
        out.write_all(separator.as_bytes())?;
        write_pair(out, "{", "kind", &node.kind().name)?;
        match line {
            0 => out.write_all(b",\"span\":null")?,
            _ => write!(out, ",\"span\":[{line},{column},{end_line},{end_column}]")?,
        }
        let path = module.info.sources.get(file as usize).filter(|_| open.last() != Some(&file));
        let optional = [
            ("file", path.map(|source| source.path.as_str())),
            ("role", Some(role).filter(|role| !role.is_empty())),
            ("name", node.text_field("name")),
            ("symbol", symbols.get(&node.id()).copied()),
        ];
        for (key, value) in optional {
            value.map_or(Ok(()), |value| write_pair(out, ",", key, value))?;
        }
        write_fields(out, node)?;
        if node.children().next().is_some() {
            out.write_all(b",\"children\":[")?;
            open.push(file);
            separator = "";
        } else {
            out.write_all(b"}")?;
            separator = ",";
        }
    }
    open.iter().try_for_each(|_| out.write_all(b"]}"))?;
    out.write_all(b"}")
}

fn write_fields(out: &mut impl Write, node: Node<'_>) -> io::Result<()> {
    let mut before = ",\"fields\":{";
    for (field, value) in node.fields() {
        match (value, field.name.strip_suffix(JSON_SUFFIX)) {
            (Value::Text(_), _) if field.name == "name" => continue,
            (Value::Text(json), Some(name)) => {
                write_pair(
                    out,
                    before,
                    name,
                    &serde_json::from_str(json).unwrap_or(serde_json::Value::Null),
                )?;
            }
            (Value::Text(text), None) => write_pair(out, before, &field.name, text)?,
            (Value::Number(number), _) => write_pair(out, before, &field.name, &number)?,
            (Value::Flag(true), _) => write_pair(out, before, &field.name, &true)?,
            (Value::Flag(false) | Value::Absent | Value::Node(_) | Value::List(_), _) => continue,
        }
        before = ",";
    }
    out.write_all(if before == "," { b"}" } else { b"" })
}

fn write_pair(
    out: &mut impl Write,
    before: &str,
    key: &str,
    value: &(impl serde::Serialize + ?Sized),
) -> io::Result<()> {
    out.write_all(before.as_bytes())?;
    serde_json::to_writer(&mut *out, key)?;
    out.write_all(b":")?;
    Ok(serde_json::to_writer(out, value)?)
}
