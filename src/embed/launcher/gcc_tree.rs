//! Reads gcc's raw dump of each function's tree.
//!
//! The dump is a graph of numbered nodes, already folded. Declarations have a line and some C++ statements do;
//! nothing has a column. A function's own extent comes from the object's DWARF.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use tatin_formats::tree::MAX_DEPTH;

use super::super::open_tree::OpenNode;
use crate::inspect::Binary;

/// References that lead out of the function's body.
const OUTWARD: [&str; 6] = ["type", "scpe", "size", "argt", "chain", "vars"];
/// gcc shares subtrees, so a small graph can unfold into a huge tree.
const MOST_NODES_PER_FUNCTION: usize = 2_000_000;

pub(super) fn dump(mut compiler: Command, binary: &Binary, ours: &[&Path]) -> Result<OpenNode> {
    let output = compiler.arg("-fdump-tree-original-raw=stdout").output()?;
    ensure!(output.status.success(), "gcc failed to dump its tree");
    Ok(read(&String::from_utf8_lossy(&output.stdout), binary, ours))
}

pub fn read(text: &str, binary: &Binary, ours: &[&Path]) -> OpenNode {
    let functions =
        text.split("\n;; Function ").skip(1).filter_map(|function| read_function(function, binary, ours));
    OpenNode { kind: "translation_unit".into(), children: functions.collect(), ..OpenNode::default() }
}

/// `None` for a function that is not the project's own.
fn read_function(dump: &str, binary: &Binary, ours: &[&Path]) -> Option<OpenNode> {
    let (heading, body) = dump.split_once('\n')?;
    let name = heading.split('(').next()?.split_whitespace().last()?.trim_start_matches(['*', '&']);
    let graph = Graph::parse(body);
    let symbol = binary.function_called(name);
    let details = symbol.and_then(|symbol| binary.function_details(symbol));
    let declared = details.as_ref().and_then(|details| details.declared.as_ref());
    let own_name = name.rsplit("::").next();
    let is_own = |id: &&str| graph.kind(id) == "function_decl" && graph.name(id) == own_name;
    let dumped = graph.nodes.keys().copied().filter(is_own).filter_map(|id| graph.place(id)).min();
    let place = dumped.or(declared.map(|it| (it.file.rsplit('/').next().unwrap_or_default(), it.line)));
    let (file, line) = match place {
        Some((base_name, line)) => (ours.iter().find(|path| path.ends_with(base_name))?, line),
        None => (symbol.and(ours.first())?, 0),
    };
    let last_line = details.as_ref().and_then(|details| details.last_line).unwrap_or(line).max(line);
    let mut unfolding =
        Unfolding { graph: &graph, file, budget: MOST_NODES_PER_FUNCTION, open: Default::default() };
    Some(OpenNode {
        kind: "function_decl".into(),
        span: (line != 0).then_some([line, 1, last_line, END_OF_LINE]),
        file: Some(file.to_string_lossy().into_owned()),
        name: Some(name.into()),
        symbol: symbol.and_then(|symbol| symbol.symbol()).map(Into::into),
        children: unfolding.node("@1", "body").into_iter().collect(),
        ..OpenNode::default()
    })
}

/// Stands for the column that gcc does not give.
const END_OF_LINE: u32 = 2000;

type Pairs<'a> = Vec<(&'a str, &'a str)>;

/// Each node's kind and its `key: value` pairs, by its `@n`.
struct Graph<'a> {
    nodes: FxHashMap<&'a str, (&'a str, Pairs<'a>)>,
}

impl<'a> Graph<'a> {
    fn parse(dump: &'a str) -> Self {
        let mut nodes = FxHashMap::default();
        let mut rest = dump.find("\n@1 ").map_or("", |start| &dump[start + 1..]);
        // Strings are not quoted, so only the next number in sequence is believed to start a node.
        for number in 2.. {
            let end = rest.find(&format!("\n@{number} ")).map_or(rest.len(), |end| end + 1);
            let (id, text) = word(&rest[..end]);
            let (kind, text) = word(text);
            if id.is_empty() {
                break;
            }
            nodes.insert(id, (kind, pairs(text)));
            rest = &rest[end..];
        }
        Self { nodes }
    }

    fn kind(&self, id: &str) -> &'a str {
        self.nodes.get(id).map_or("", |(kind, _)| kind)
    }

    fn value(&self, id: &str, key: &str) -> Option<&'a str> {
        self.nodes.get(id)?.1.iter().find(|(other, _)| *other == key).map(|(_, value)| *value)
    }

    /// A type's name is that of its declaration.
    fn name(&self, id: &str) -> Option<&'a str> {
        let name = self.value(id, "name")?;
        self.value(self.value(name, "name").unwrap_or(name), "strg").map(str::trim)
    }

    fn place(&self, id: &str) -> Option<(&'a str, u32)> {
        let (file, line) = self.value(id, "srcp")?.rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    }
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

fn pairs(mut text: &str) -> Pairs<'_> {
    let mut pairs = Vec::new();
    while let Some((key, rest)) = text.split_once(": ") {
        let key = key.trim();
        let (value, rest) = match rest.rfind("lngt: ").filter(|_| key == "strg") {
            Some(end) => (rest[..end].trim_end(), &rest[end..]),
            None => word(rest),
        };
        pairs.push((key, value));
        text = rest;
    }
    pairs
}

struct Unfolding<'a> {
    graph: &'a Graph<'a>,
    file: &'a Path,
    budget: usize,
    /// The nodes from the body down to here.
    open: rustc_hash::FxHashSet<&'a str>,
}

impl<'a> Unfolding<'a> {
    fn node(&mut self, id: &'a str, role: &str) -> Option<OpenNode> {
        let graph = self.graph;
        let (kind, pairs) = graph.nodes.get(id).filter(|(kind, _)| *kind != "debug_begin_stmt")?;
        self.budget = self.budget.checked_sub(1)?;
        let own_line =
            graph.place(id).filter(|(file, _)| self.file.ends_with(file) && *kind != "function_decl");
        let line =
            graph.value(id, "line").and_then(|line| line.parse().ok()).or(own_line.map(|(_, line)| line));
        let mut node = OpenNode {
            kind: (*kind).into(),
            span: line.map(|line| [line, 1, line, END_OF_LINE]),
            role: Some(role.into()).filter(|_| role.parse::<u32>().is_err()),
            name: graph.name(id).map(Into::into),
            ..OpenNode::default()
        };
        let type_name = graph.value(id, "type").and_then(|ty| graph.name(ty));
        let value = ["int", "valu", "strg"]
            .iter()
            .find_map(|key| graph.value(id, key))
            .filter(|_| kind.ends_with("_cst"));
        let fields = [("type", type_name), ("value", value)];
        node.fields.extend(fields.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))));
        let is_leaf = kind.ends_with("_decl") || kind.ends_with("_cst") || kind.ends_with("_type");
        if !is_leaf && self.open.len() + 8 < usize::from(MAX_DEPTH) && self.open.insert(id) {
            let inward = pairs.iter().filter(|(key, _)| !OUTWARD.contains(key));
            node.children = inward.filter_map(|&(key, value)| self.node(value, key)).collect();
            self.open.remove(id);
        }
        Some(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_may_look_like_anything() {
        let graph = Graph::parse(
            "\n@1  call_expr  op 0: @2  0   : @2\n@2  string_cst  type: @3  strg: a: @1\n@9 b lngt: 11\n@3  void_type\n",
        );
        assert_eq!(graph.nodes["@1"].1, [("op 0", "@2"), ("0", "@2")]);
        assert_eq!((graph.value("@2", "strg"), graph.nodes.len()), (Some("a: @1\n@9 b"), 3));
    }
}
