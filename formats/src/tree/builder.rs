//! Building a tree from the leaves up.

use std::sync::Arc;

use rkyv::rend::u32_le;
use rustc_hash::FxHashMap;

use super::{ABSENT, Invalid, Node, NodeId, Schema, Span, Tree, Value, span, validate};

/// What a new node's field is to hold.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Field<'i> {
    Absent,
    Node(NodeId),
    List(&'i [NodeId]),
    Text(&'i str),
    Number(u32),
    Flag(bool),
}

/// Collects nodes, children first. Each node may be given to one parent.
pub struct TreeBuilder {
    schema: Arc<Schema>,
    words: Vec<u32_le>,
    lists: Vec<u32_le>,
    wide_spans: Vec<u32_le>,
    text_bounds: Vec<u32_le>,
    text: String,
    interned: FxHashMap<Box<str>, u32>,
}

/// A state that a builder can go back to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    words: usize,
    lists: usize,
    wide_spans: usize,
}

impl TreeBuilder {
    /// A builder with no nodes yet.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            schema,
            words: Vec::new(),
            lists: vec![0.into()],
            wide_spans: Vec::new(),
            text_bounds: vec![0.into()],
            text: String::new(),
            interned: FxHashMap::default(),
        }
    }

    /// Adds a node of the schema's kind number `kind`. The `build` function of a typed view is the same
    /// with its fields spelled out.
    #[inline]
    pub fn add(&mut self, kind: u16, span: Span, fields: &[Field<'_>]) -> NodeId {
        let id = NodeId(self.words.len() as u32);
        self.words.extend(span.pack(kind, &mut self.wide_spans).map(u32_le::from_native));
        for &field in fields {
            let word = match field {
                Field::Absent => ABSENT,
                Field::Node(child) => child.0,
                Field::List(children) => self.add_list(children),
                Field::Text(text) => self.intern(text),
                Field::Number(number) => number,
                Field::Flag(flag) => flag.into(),
            };
            self.words.push(word.into());
        }
        id
    }

    /// Adds a node like `original`, from a tree of the same language, with `replace` making each child.
    /// This is the step of a rewriting pass that leaves a kind alone.
    pub fn add_like<'t>(
        &mut self,
        original: Node<'t>,
        mut replace: impl FnMut(&mut Self, Node<'t>) -> NodeId,
    ) -> NodeId {
        let children: Vec<NodeId> = original.children().map(|child| replace(self, child)).collect();
        let mut rest = children.as_slice();
        let mut take = |count: usize| rest.split_off(..count).unwrap_or_default();
        let fields: Vec<Field<'_>> = original
            .fields()
            .map(|(_, value)| match value {
                Value::Absent => Field::Absent,
                Value::Node(_) => Field::Node(take(1)[0]),
                Value::List(list) => Field::List(take(list.len())),
                Value::Text(text) => Field::Text(text),
                Value::Number(number) => Field::Number(number),
                Value::Flag(flag) => Field::Flag(flag),
            })
            .collect();
        self.add(original.kind_index(), original.span(), &fields)
    }

    fn add_list(&mut self, children: &[NodeId]) -> u32 {
        if children.is_empty() {
            return 0;
        }
        let start = self.lists.len() as u32;
        self.lists.push((children.len() as u32).into());
        self.lists.extend(children.iter().map(|child| u32_le::from_native(child.0)));
        start
    }

    fn intern(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.interned.get(text) {
            return id;
        }
        let id = self.interned.len() as u32;
        self.text.push_str(text);
        self.text_bounds.push((self.text.len() as u32).into());
        self.interned.insert(text.into(), id);
        id
    }

    /// The span of a node that was added.
    pub fn span(&self, id: NodeId) -> Span {
        let words = [0, 1].map(|index| self.words[id.0 as usize + index].to_native());
        Span::unpack(words, &self.wide_spans).unwrap_or_default()
    }

    /// The kind number of a node that was added.
    pub fn kind_index(&self, id: NodeId) -> u16 {
        span::kind_of(self.words[id.0 as usize].to_native())
    }

    /// Marks the present state, for a parser that may back up.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { words: self.words.len(), lists: self.lists.len(), wide_spans: self.wide_spans.len() }
    }

    /// Forgets the nodes that were added since `checkpoint`.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.words.truncate(checkpoint.words);
        self.lists.truncate(checkpoint.lists);
        self.wide_spans.truncate(checkpoint.wide_spans);
    }

    /// The tree under `root`, if it follows its schema and is not too deep.
    pub fn finish(self, root: NodeId) -> Result<Tree<'static>, Invalid> {
        let tree = Tree {
            schema: self.schema,
            root,
            words: self.words.into(),
            lists: self.lists.into(),
            wide_spans: self.wide_spans.into(),
            text_bounds: self.text_bounds.into(),
            text: self.text.into(),
        };
        validate::validate(&tree, std::iter::empty())?;
        Ok(tree)
    }
}
