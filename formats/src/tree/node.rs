//! Reading a node by its schema, without knowing its language.

use std::fmt;

use super::{ABSENT, FieldSchema, FieldType, KindSchema, List, NODE_HEADER, NodeId, Span, Tree, span};

/// A node of any kind.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(super) tree: &'t Tree<'t>,
    id: NodeId,
}

/// What one field of a node holds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Value<'t> {
    Absent,
    Node(Node<'t>),
    List(List<'t, Node<'t>>),
    Text(&'t str),
    Number(u32),
    Flag(bool),
}

impl<'t> Node<'t> {
    #[inline]
    pub(super) fn new(tree: &'t Tree<'t>, id: NodeId) -> Self {
        Self { tree, id }
    }

    /// Its id within its tree.
    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    /// The tree that it lies in.
    pub fn tree(self) -> &'t Tree<'t> {
        self.tree
    }

    /// The index of its kind in the schema.
    #[inline]
    pub fn kind_index(self) -> u16 {
        span::kind_of(self.tree.word(self.id.0 as usize))
    }

    /// The schema's entry for its kind.
    #[inline]
    pub fn kind(self) -> &'t KindSchema {
        &self.tree.schema.kinds[usize::from(self.kind_index())]
    }

    /// Where it was written.
    #[inline]
    pub fn span(self) -> Span {
        let start = self.id.0 as usize;
        Span::unpack([self.tree.word(start), self.tree.word(start + 1)], &self.tree.wide_spans)
            .unwrap_or_default()
    }

    #[inline]
    pub(super) fn field_word(self, index: usize) -> u32 {
        self.tree.word(self.id.0 as usize + NODE_HEADER + index)
    }

    /// Each field with what it holds.
    pub fn fields(self) -> impl DoubleEndedIterator<Item = (&'t FieldSchema, Value<'t>)> {
        self.kind().fields.iter().enumerate().map(move |(index, field)| {
            let word = self.field_word(index);
            let value = match field.holds {
                FieldType::Node(_) | FieldType::Text if word == ABSENT => Value::Absent,
                FieldType::Node(_) => Value::Node(Node::new(self.tree, NodeId(word))),
                FieldType::List(_) => Value::List(List::new(self.tree, word)),
                FieldType::Text => Value::Text(self.tree.text(word)),
                FieldType::Number => Value::Number(word),
                FieldType::Flag => Value::Flag(word != 0),
            };
            (field, value)
        })
    }

    /// The text of the field called `name`, if it has one.
    pub fn text_field(self, name: &str) -> Option<&'t str> {
        self.fields().find_map(|(field, value)| match value {
            Value::Text(text) if field.name == name => Some(text),
            _ => None,
        })
    }

    /// Its children in the order of its fields, each with the name of the field that holds it.
    pub fn children_with_roles(self) -> impl DoubleEndedIterator<Item = (&'t str, Node<'t>)> {
        self.fields().flat_map(|(field, value)| {
            let (one, many) = match value {
                Value::Node(child) => (Some(child), None),
                Value::List(children) => (None, Some(children)),
                Value::Absent | Value::Text(_) | Value::Number(_) | Value::Flag(_) => (None, None),
            };
            one.into_iter().chain(many.into_iter().flatten()).map(|child| (field.name.as_str(), child))
        })
    }

    /// Its children in the order of its fields.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Node<'t>> {
        self.children_with_roles().map(|(_, child)| child)
    }

    /// This node and all below it, parents first. It needs no recursion, so any depth is safe.
    pub fn descendants(self) -> impl Iterator<Item = Node<'t>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children().rev());
            Some(node)
        })
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.tree, other.tree)
    }
}

impl Eq for Node<'_> {}

impl std::hash::Hash for Node<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.id, std::ptr::from_ref(self.tree)).hash(state);
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = self.span();
        write!(out, "{}@{}:{}", self.kind().name, span.line, span.column)
    }
}
