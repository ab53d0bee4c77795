//! Reads clang's JSON dump as it is printed, keeping only the nodes from the project's own files.
//!
//! The dump leaves out a file or line that equals the one printed last, in any node. So every location is
//! followed, those of dropped nodes too.

use std::fmt;
use std::io::{BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use tatin_formats::tree::MAX_DEPTH;

use super::super::open_tree::OpenNode;
use crate::inspect::Binary;

/// The scalar keys that are worth keeping. Of the boolean ones, the true ones are listed under `flags`.
const KEPT: [&str; 7] = ["opcode", "value", "castKind", "storageClass", "tagUsed", "access", "init"];

pub(super) fn dump(
    mut compiler: Command,
    binary: &Binary,
    is_ours: &dyn Fn(&Path) -> bool,
) -> Result<OpenNode> {
    let mut child = compiler.args(["-Xclang", "-ast-dump=json"]).stdout(Stdio::piped()).spawn()?;
    let root = read(child.stdout.take().context("clang has no output")?, is_ours);
    let status = child.wait()?;
    let mut root = root.context("clang's dump cannot be read")?;
    ensure!(status.success(), "clang failed to dump its tree");
    let defined: rustc_hash::FxHashSet<_> =
        binary.functions().iter().chain(binary.globals()).filter_map(|it| it.symbol()).collect();
    link_symbols(&mut root, &|symbol| defined.contains(symbol));
    Ok(root)
}

pub fn read(json: impl Read, is_ours: &dyn Fn(&Path) -> bool) -> Result<OpenNode> {
    let mut reader = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, json));
    reader.disable_recursion_limit();
    let mut state = State { is_ours, verdicts: FxHashMap::default(), file: "".into(), line: 0, depth: 0 };
    Any(&mut state).deserialize(&mut reader)?.into_nodes().pop().context("it has no root")
}

/// Keeps the symbols that the object defines. clang names a constructor's complete variant, and often emits
/// only the base one.
fn link_symbols(node: &mut OpenNode, is_defined: &dyn Fn(&str) -> bool) {
    let is_prototype =
        node.kind == "FunctionDecl" && !node.children.iter().any(|child| child.kind.ends_with("Stmt"));
    let variants =
        |symbol: String| [symbol.clone(), symbol.replacen("C1E", "C2E", 1), symbol.replacen("D1E", "D2E", 1)];
    node.symbol =
        node.symbol.take().into_iter().flat_map(variants).find(|symbol| !is_prototype && is_defined(symbol));
    node.children.iter_mut().for_each(|child| link_symbols(child, is_defined));
}

struct State<'a> {
    is_ours: &'a dyn Fn(&Path) -> bool,
    verdicts: FxHashMap<Rc<str>, bool>,
    file: Rc<str>,
    line: u32,
    depth: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    file: Option<String>,
    line: Option<u32>,
    col: Option<u32>,
    #[serde(default)]
    tok_len: u32,
    spelling_loc: Option<Box<Location>>,
    expansion_loc: Option<Box<Location>>,
    #[serde(default)]
    is_macro_arg_expansion: bool,
}

#[derive(Deserialize)]
struct Extent {
    begin: Location,
    end: Location,
}

#[derive(Clone)]
struct Token {
    file: Rc<str>,
    line: u32,
    column: u32,
    length: u32,
}

impl State<'_> {
    /// Inside a macro this is where the macro was used, or where its argument was written, as in DWARF.
    fn follow(&mut self, location: Location) -> Option<Token> {
        if let (Some(spelling), Some(expansion)) = (location.spelling_loc, location.expansion_loc) {
            let is_argument = expansion.is_macro_arg_expansion;
            let (written, used) = (self.follow(*spelling), self.follow(*expansion)?);
            let follows_use =
                |it: &Token| it.file == used.file && (it.line, it.column) > (used.line, used.column);
            return written.filter(|it| is_argument && follows_use(it)).or(Some(used));
        }
        self.file = location.file.map_or(self.file.clone(), Rc::from);
        self.line = location.line.unwrap_or(self.line);
        Some(Token {
            file: self.file.clone(),
            line: self.line,
            column: location.col?,
            length: location.tok_len,
        })
    }

    fn keeps(&mut self, file: &Rc<str>) -> bool {
        *self.verdicts.entry(file.clone()).or_insert_with(|| (self.is_ours)(Path::new(&**file)))
    }
}

/// What a JSON value of the dump comes to.
enum Item {
    Scalar(Value),
    Nodes(Vec<OpenNode>),
}

impl Item {
    fn into_nodes(self) -> Vec<OpenNode> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Nodes(nodes) => nodes,
        }
    }
}

struct Any<'s, 'a>(&'s mut State<'a>);

impl<'de> DeserializeSeed<'de> for Any<'_, '_> {
    type Value = Item;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Item, D::Error> {
        if self.0.depth >= 2 * MAX_DEPTH {
            return Err(de::Error::custom(format!("it is nested more than {MAX_DEPTH} deep")));
        }
        self.0.depth += 1;
        let item = deserializer.deserialize_any(Any(self.0));
        self.0.depth -= 1;
        item
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Item, E> {
            Ok(Item::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Any<'_, '_> {
    type Value = Item;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a part of clang's tree")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Item, E> {
        Ok(Item::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Item, A::Error> {
        let mut nodes = Vec::new();
        while let Some(item) = items.next_element_seed(Any(self.0))? {
            nodes.extend(item.into_nodes());
        }
        Ok(Item::Nodes(nodes))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Item, A::Error> {
        let Self(state) = self;
        let (mut node, mut flags) = (OpenNode::default(), Vec::new());
        let (mut place, mut first, mut last) = (None, None, None);
        while let Some(key) = entries.next_key::<String>()? {
            match key.as_str() {
                "loc" => place = state.follow(entries.next_value()?),
                "range" => {
                    let Extent { begin, end } = entries.next_value()?;
                    (first, last) = (state.follow(begin), state.follow(end));
                }
                "id" => drop(entries.next_value::<IgnoredAny>()?),
                _ => absorb(&mut node, &mut flags, key, entries.next_value_seed(Any(state))?),
            }
        }
        if let Some(spelling) = node.fields.remove("qualType") {
            return Ok(Item::Scalar(spelling));
        }
        let home = place.as_ref().or(first.as_ref());
        // Depth 3 is an element of the root's list, where a node with no place is one of clang's built-ins.
        if node.kind.is_empty() || home.map_or(state.depth == 3, |home| !state.keeps(&home.file)) {
            return Ok(Item::Nodes(Vec::new()));
        }
        if let Some((first, last)) =
            first.zip(last).filter(|(first, last)| first.file == last.file && state.keeps(&first.file))
        {
            let end = (last.line, last.column.saturating_add(last.length))
                .max((first.line, first.column.saturating_add(first.length)));
            (node.span, node.file) =
                (Some([first.line, first.column, end.0, end.1]), Some(first.file.to_string()));
        }
        node.fields.extend((!flags.is_empty()).then(|| ("flags".into(), flags.join(" ").into())));
        Ok(Item::Nodes(vec![node]))
    }
}

fn absorb(node: &mut OpenNode, flags: &mut Vec<String>, key: String, item: Item) {
    match (key.as_str(), item) {
        ("kind", Item::Scalar(Value::String(kind))) => node.kind = kind,
        ("name", Item::Scalar(Value::String(name))) => node.name = Some(name).filter(|name| !name.is_empty()),
        ("mangledName", Item::Scalar(Value::String(symbol))) => node.symbol = Some(symbol),
        ("inner" | "array_filler", Item::Nodes(children)) => node.children.extend(children),
        ("referencedDecl", Item::Nodes(mut referred)) => node.name = referred.pop().and_then(|it| it.name),
        (name, Item::Scalar(value)) if KEPT.contains(&name) || name == "type" || name == "qualType" => {
            node.fields.insert(key, value);
        }
        ("isUsed" | "isReferenced" | "canOverflow", _) => {}
        (_, Item::Scalar(Value::Bool(true))) => flags.push(key),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omitted_files_and_lines_come_from_dropped_nodes_too() {
        let json = r#"{"kind": "TranslationUnitDecl", "loc": {}, "inner": [
            {"kind": "TypedefDecl", "loc": {}, "name": "built_in"},
            {"kind": "VarDecl", "loc": {"file": "system.h", "line": 9, "col": 1}, "name": "dropped",
             "range": {"begin": {"col": 1}, "end": {"file": "a.c", "line": 2, "col": 1}}},
            {"kind": "VarDecl", "loc": {"col": 5}, "name": "kept", "type": {"qualType": "int"},
             "range": {"begin": {"col": 1, "tokLen": 3}, "end": {"line": 3, "col": 5, "tokLen": 4}}}]}"#;
        let root = read(json.as_bytes(), &|path| path == "a.c").unwrap();
        let [kept] = &root.children[..] else { panic!("{} children", root.children.len()) };
        assert_eq!(
            (kept.name.as_deref(), kept.span, &kept.fields["type"]),
            (Some("kept"), Some([2, 1, 3, 9]), &"int".into())
        );
    }
}
