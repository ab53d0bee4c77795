//! The one pass that makes every later read of a tree safe: indices in range, children of the declared
//! kinds, no cycle, no sharing and a bounded depth.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{ABSENT, FieldType, NODE_HEADER, NodeId, Schema, Span, Tree, span};

/// The deepest nesting that a tree may have.
pub const MAX_DEPTH: u16 = 20_000;

/// Why nodes do not make a tree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Invalid {
    #[error("the tree is nested more than {MAX_DEPTH} deep")]
    TooDeep(Span),
    #[error("the schema has more than {} kinds or families", Schema::MAX_KINDS)]
    TooManyKinds,
    #[error("the table of texts is inconsistent")]
    Texts,
    #[error("node {0} is cut short or of no known kind")]
    Node(u32),
    #[error("field `{field}` of the {kind} at node {node} does not hold what the schema says")]
    Field { node: u32, kind: String, field: String },
}

/// For each kind and field, the row of `admitted` that says which kinds its children may have.
#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    rows: Vec<Vec<usize>>,
    admitted: Vec<Vec<bool>>,
}

/// The rules of a schema, worked out on first use.
#[derive(Clone, Debug, Default)]
pub(super) struct LazyRules(OnceLock<Rules>);

impl PartialEq for LazyRules {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for LazyRules {}

impl Rules {
    fn new(schema: &Schema) -> Self {
        let declared = schema
            .kinds
            .iter()
            .map(|kind| &kind.name)
            .chain(schema.families.iter().map(|family| &family.name));
        // Rows 0 and 1 admit nothing and anything, and so serve unknown and empty names.
        let mut admitted = vec![vec![false; schema.kinds.len()], vec![true; schema.kinds.len()]];
        let mut row_of: FxHashMap<&str, Option<usize>> = declared.map(|name| (name.as_str(), None)).collect();
        row_of.insert("", Some(1));
        let mut row = |holds: &FieldType| match holds {
            FieldType::Node(name) | FieldType::List(name) => row_of.get_mut(name.as_str()).map_or(0, |row| {
                *row.get_or_insert_with(|| {
                    admitted.push(schema.kinds_in(name));
                    admitted.len() - 1
                })
            }),
            FieldType::Text | FieldType::Number | FieldType::Flag => 0,
        };
        let rows = schema
            .kinds
            .iter()
            .map(|kind| kind.fields.iter().map(|field| row(&field.holds)).collect())
            .collect();
        Self { rows, admitted }
    }
}

/// In `heights`: no node starts at this word.
const NO_NODE: u16 = 0;
/// In `heights`: this node has its parent.
const ADOPTED: u16 = u16::MAX;

pub(super) fn validate(tree: &Tree<'_>, indexed: impl Iterator<Item = NodeId>) -> Result<(), Invalid> {
    let schema = &tree.schema;
    if schema.kinds.len().max(schema.families.len()) > Schema::MAX_KINDS {
        return Err(Invalid::TooManyKinds);
    }
    let bounds = tree.text_bounds.iter().map(|bound| bound.to_native() as usize);
    if !bounds.clone().is_sorted() || !bounds.clone().all(|bound| tree.text.is_char_boundary(bound)) {
        return Err(Invalid::Texts);
    }
    let text_count = tree.text_bounds.len().saturating_sub(1);
    let rules = schema.rules.0.get_or_init(|| Rules::new(schema));
    let words = &*tree.words;
    let mut heights = vec![NO_NODE; words.len()];
    let mut start = 0;
    while start < words.len() {
        let node = start as u32;
        let kind_index = usize::from(span::kind_of(words[start].to_native()));
        let kind = schema.kinds.get(kind_index).ok_or(Invalid::Node(node))?;
        let end = start + NODE_HEADER + kind.fields.len();
        let field_words = words.get(start + NODE_HEADER..end).ok_or(Invalid::Node(node))?;
        let mut height = 0;
        for ((field, word), &row) in kind.fields.iter().zip(field_words).zip(&rules.rows[kind_index]) {
            let mut adopt = |child: u32| match heights.get_mut(child as usize) {
                Some(below) if *below != NO_NODE && *below != ADOPTED => {
                    height = height.max(std::mem::replace(below, ADOPTED));
                    rules.admitted[row][usize::from(span::kind_of(words[child as usize].to_native()))]
                }
                _ => false,
            };
            let word = word.to_native();
            let sound = match field.holds {
                FieldType::Node(_) | FieldType::Text if word == ABSENT => field.optional,
                FieldType::Node(_) => adopt(word),
                FieldType::List(_) => {
                    tree.list(word).is_some_and(|list| list.iter().all(|id| adopt(id.to_native())))
                }
                FieldType::Text => (word as usize) < text_count,
                FieldType::Number | FieldType::Flag => true,
            };
            if !sound {
                return Err(Invalid::Field { node, kind: kind.name.clone(), field: field.name.clone() });
            }
        }
        if height >= MAX_DEPTH {
            return Err(Invalid::TooDeep(tree.node(NodeId(node)).span()));
        }
        heights[start] = height + 1;
        start = end;
    }
    let is_missing = |id: &NodeId| heights.get(id.0 as usize).is_none_or(|&height| height == NO_NODE);
    indexed.chain([tree.root]).find(is_missing).map_or(Ok(()), |id| Err(Invalid::Node(id.0)))
}
