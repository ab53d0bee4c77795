//! A tree of a language that declares no kinds. Its schema is made from the shapes that its nodes have.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use tatin_formats::module::{Declaration, Module, ModuleInfo};
use tatin_formats::tree::{
    Field, FieldSchema, FieldType, KindSchema, MAX_DEPTH, NodeId, Schema, Span, TreeBuilder,
};

use super::SourceList;
use crate::files::shown;
use crate::inspect::tree::JSON_SUFFIX;

/// One element of what `tatin ast --json` prints.
#[derive(Deserialize)]
pub(super) struct OpenModule {
    pub language: String,
    pub module: String,
    pub root: OpenNode,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenNode {
    pub kind: String,
    pub span: Option<[u32; 4]>,
    /// If absent, its parent's.
    pub file: Option<String>,
    pub role: Option<String>,
    pub name: Option<String>,
    pub symbol: Option<String>,
    #[serde(default)]
    pub fields: Map<String, Value>,
    #[serde(default)]
    pub children: Vec<OpenNode>,
}

impl OpenModule {
    /// Takes one module, bare or as the only element of an array.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Into::into);
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .with_context(|| format!("cannot read the tree in {}", shown(path)))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        ensure!(nesting(json) <= 2 * usize::from(MAX_DEPTH) + 8, "it is nested more than {MAX_DEPTH} deep");
        let mut reader = serde_json::Deserializer::from_slice(json);
        reader.disable_recursion_limit();
        let is_array = json.trim_ascii_start().starts_with(b"[");
        let mut modules =
            if is_array { Vec::deserialize(&mut reader)? } else { vec![Self::deserialize(&mut reader)?] };
        reader.end()?;
        modules.pop().filter(|_| modules.is_empty()).context("it must hold exactly one module")
    }

    /// The files that its nodes name.
    pub fn files(&self) -> Vec<&str> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.root
            .descendants()
            .filter_map(|node| node.file.as_deref())
            .filter(|file| seen.insert(*file))
            .collect()
    }

    pub fn into_module(self, mut sources: SourceList) -> Result<Module<'static>> {
        let mut kinds = FxHashMap::default();
        for node in self.root.descendants() {
            let next = kinds.len() as u16;
            kinds.entry(node.shape()).or_insert(next);
            ensure!(
                kinds.len() <= Schema::MAX_KINDS,
                "the tree has more than {} shapes of node",
                Schema::MAX_KINDS
            );
        }
        let mut shapes: Vec<_> = kinds.iter().collect();
        shapes.sort_by_key(|&(_, number)| number);
        let schema = Schema::new(shapes.into_iter().map(|(shape, _)| shape.clone()).collect(), Vec::new());
        let file_indices = self.files().into_iter().map(|file| (file, sources.index_of(file))).collect();
        let mut building = Building {
            tree: TreeBuilder::new(Arc::new(schema)),
            kinds,
            file_indices,
            declarations: Vec::new(),
        };
        let root = building.add(&self.root, 0, 0);
        let tree = building.tree.finish(root)?;
        // Parents were added after their children, and an index lists them before.
        let mut declarations = building.declarations;
        declarations.sort_by_key(|it| (tree.node(it.node).span().line, std::cmp::Reverse(it.node)));
        let info = ModuleInfo {
            language: self.language,
            name: self.module,
            sources: sources.records,
            declarations,
            build: None,
        };
        Ok(Module { info, tree: Some(tree) })
    }
}

/// How deep the brackets of a JSON text go.
fn nesting(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl OpenNode {
    fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children.iter().rev())))
    }

    /// Its children in runs of one role, each of which becomes a list.
    fn runs(&self) -> impl Iterator<Item = &[Self]> {
        self.children.chunk_by(|a, b| a.role == b.role)
    }

    fn shape(&self) -> KindSchema {
        let field = |name: String, holds: FieldType| FieldSchema { name, holds, optional: false };
        let name = self.name.iter().map(|_| field("name".into(), FieldType::Text));
        let values = self.fields.iter().map(|(key, value)| match native(key, value) {
            Some((holds, _)) => field(key.clone(), holds),
            None => field(format!("{key}{JSON_SUFFIX}"), FieldType::Text),
        });
        let lists = self
            .runs()
            .map(|run| field(run[0].role.clone().unwrap_or_default(), FieldType::List(String::new())));
        KindSchema { name: self.kind.clone(), fields: name.chain(values).chain(lists).collect() }
    }
}

/// The field that holds `value` as it is, if there is one that prints it back the same.
fn native<'a>(key: &str, value: &'a Value) -> Option<(FieldType, Field<'a>)> {
    match value {
        _ if key == "name" || key.ends_with(JSON_SUFFIX) => None,
        Value::String(text) => Some((FieldType::Text, Field::Text(text))),
        Value::Bool(true) => Some((FieldType::Flag, Field::Flag(true))),
        _ => Some((FieldType::Number, Field::Number(value.as_u64()?.try_into().ok()?))),
    }
}

struct Building<'a> {
    tree: TreeBuilder,
    kinds: FxHashMap<KindSchema, u16>,
    file_indices: FxHashMap<&'a str, u32>,
    declarations: Vec<Declaration>,
}

impl Building<'_> {
    fn add(&mut self, node: &OpenNode, parents_file: u32, depth: usize) -> NodeId {
        let file = node.file.as_deref().map_or(parents_file, |file| self.file_indices[file]);
        let mut add_run =
            |run: &[OpenNode]| run.iter().map(|child| self.add(child, file, depth + 1)).collect();
        let lists: Vec<Vec<NodeId>> = node.runs().map(&mut add_run).collect();
        let spelled = |(key, value): (&String, &Value)| {
            native(key, value).map_or_else(|| value.to_string(), |_| String::new())
        };
        let spellings: Vec<String> = node.fields.iter().map(spelled).collect();
        let values = node.fields.iter().zip(&spellings);
        let values = values
            .map(|((key, value), json)| native(key, value).map_or(Field::Text(json), |(_, field)| field));
        let name = node.name.as_deref().map(Field::Text);
        let fields: Vec<Field<'_>> =
            name.into_iter().chain(values).chain(lists.iter().map(|list| Field::List(list))).collect();

        let [line, column, end_line, end_column] = node.span.unwrap_or_default();
        let id = self.tree.add(
            self.kinds[&node.shape()],
            Span { file, line, column, end_line, end_column },
            &fields,
        );
        if let Some(name) =
            node.name.as_ref().or(node.symbol.as_ref()).filter(|_| depth == 1 || node.symbol.is_some())
        {
            self.declarations.push(Declaration { name: name.clone(), node: id, symbol: node.symbol.clone() });
        }
        id
    }
}
