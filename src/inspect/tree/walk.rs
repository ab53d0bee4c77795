//! Finding nodes and putting them into words. Trees can be very deep, so nothing here recurses.

use std::borrow::Cow;

use tatin_formats::tree::{Node, NodeId, Span, Value};

use super::JSON_SUFFIX;
use crate::inspect::text;

/// Longer field values are cut in a listing.
const MOST_SHOWN: usize = 80;

/// What a listing says of a node, safe to print.
pub struct Description<'t> {
    pub kind: Cow<'t, str>,
    pub name: Option<Cow<'t, str>>,
    /// A flag that is set has no value.
    pub fields: Vec<(Cow<'t, str>, Option<String>)>,
}

pub fn describe(node: Node<'_>) -> Description<'_> {
    let fields = node.fields().filter_map(|(field, value)| {
        let value = match value {
            Value::Text(_) if field.name == "name" => return None,
            Value::Text(value) => {
                let shown = &value[..value.floor_char_boundary(MOST_SHOWN)];
                Some(format!(
                    "{}{}",
                    text::printable(shown.as_bytes()),
                    if shown == value { "" } else { "…" }
                ))
            }
            Value::Number(number) => Some(number.to_string()),
            Value::Flag(true) => None,
            Value::Flag(false) | Value::Absent | Value::Node(_) | Value::List(_) => return None,
        };
        Some((text::printable(field.name.trim_end_matches(JSON_SUFFIX).as_bytes()), value))
    });
    Description {
        kind: text::printable(node.kind().name.as_bytes()),
        name: node.text_field("name").map(|name| text::printable(name.as_bytes())),
        fields: fields.collect(),
    }
}

/// `root` and all below it, parents first, each with its depth and its role in its parent.
pub fn with_depths(root: Node<'_>) -> impl Iterator<Item = (usize, &str, Node<'_>)> {
    let mut pending = vec![(0, "", root)];
    std::iter::from_fn(move || {
        let (depth, role, node) = pending.pop()?;
        pending.extend(node.children_with_roles().rev().map(|(role, child)| (depth + 1, role, child)));
        Some((depth, role, node))
    })
}

/// The nodes from `root` down to `id`. Empty if it is not there.
pub fn path_to(root: Node<'_>, id: NodeId) -> Vec<NodeId> {
    let mut path = Vec::new();
    for (depth, _, node) in with_depths(root) {
        path.truncate(depth);
        path.push(node.id());
        if node.id() == id {
            return path;
        }
    }
    Vec::new()
}

/// The nodes from `root` down to the smallest one at a place. With no column, that is the largest node
/// that starts on the line, or else the smallest that runs through it.
pub fn path_to_place(root: Node<'_>, file: u32, line: u32, column: u32) -> Vec<NodeId> {
    let holds = |span: Span| match column {
        0 => (span.line..=span.end_line).contains(&line),
        _ => span.contains(line, column),
    };
    // A child need not lie within its parent: some compilers give inner nodes no place at all.
    let candidates = with_depths(root).skip(1).map(|(depth, _, node)| (depth, node, node.span()));
    let candidates = candidates.filter(|&(_, _, span)| span.file == file && holds(span));
    let best = candidates.min_by_key(|&(depth, _, span)| {
        let extent = (span.end_line.saturating_sub(span.line), span.end_column.wrapping_sub(span.column));
        match column {
            0 if span.line == line => (0, (0, span.column), depth),
            _ => (1, extent, usize::MAX - depth),
        }
    });
    match best {
        Some((_, node, _)) => path_to(root, node.id()),
        None if column != 0 => path_to_place(root, file, line, 0),
        None => Vec::new(),
    }
}

/// The nodes from `root` down to the smallest one that covers `span`; of several with one extent, the outermost.
pub fn path_to_span(root: Node<'_>, span: Span) -> Vec<NodeId> {
    let ends = |it: Span| (std::cmp::Reverse((it.line, it.column)), (it.end_line, it.end_column));
    let covers = |own: Span| {
        own.file == span.file && own.line != 0 && ends(own).0 >= ends(span).0 && ends(own).1 >= ends(span).1
    };
    let best = root.descendants().filter(|node| covers(node.span())).min_by_key(|node| ends(node.span()));
    path_to(root, best.unwrap_or(root).id())
}
