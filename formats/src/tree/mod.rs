//! Syntax trees of any language, in a flat arena that is read where it lies.
//!
//! A node is a run of 32-bit words: two for its kind and span, then one for each field that its
//! [`Schema`] entry names. Children come before their parents. A [`Node`] reads any tree by its schema;
//! [`language!`](crate::language) gives typed views to the compiler that knows the language.

mod builder;
mod language;
mod node;
mod schema;
mod span;
mod typed;
mod validate;

use std::borrow::Cow;
use std::sync::Arc;

use rkyv::rancor::BoxedError;
use rkyv::rend::u32_le;
use rkyv::with::{Inline, InlineAsBox};

pub use builder::{Checkpoint, Field, TreeBuilder};
pub use node::{Node, Value};
pub use schema::{Family, FieldSchema, FieldType, KindSchema, Schema};
pub use span::Span;
pub use typed::{FieldValue, Flag, List, Number, Text, View};
pub use validate::{Invalid, MAX_DEPTH};

/// The words of a node before its fields.
const NODE_HEADER: usize = 2;
/// The word of an optional field that is absent.
const ABSENT: u32 = u32::MAX;

/// Names a node within its tree. Ids are not dense.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct NodeId(pub u32);

/// A validated tree, owned or borrowed from a section.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree<'a> {
    schema: Arc<Schema>,
    root: NodeId,
    words: Cow<'a, [u32_le]>,
    /// Each list is its length and then its nodes. The first is the empty one.
    lists: Cow<'a, [u32_le]>,
    /// Five words for each span that does not fit in its node.
    wide_spans: Cow<'a, [u32_le]>,
    /// Text `n` lies between bounds `n` and `n + 1`.
    text_bounds: Cow<'a, [u32_le]>,
    text: Cow<'a, str>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
pub(crate) struct StoredTree<'a> {
    #[rkyv(with = Inline)]
    kinds: &'a Vec<KindSchema>,
    #[rkyv(with = Inline)]
    families: &'a Vec<Family>,
    root: NodeId,
    #[rkyv(with = InlineAsBox)]
    words: &'a [u32_le],
    #[rkyv(with = InlineAsBox)]
    lists: &'a [u32_le],
    #[rkyv(with = InlineAsBox)]
    wide_spans: &'a [u32_le],
    #[rkyv(with = InlineAsBox)]
    text_bounds: &'a [u32_le],
    #[rkyv(with = InlineAsBox)]
    text: &'a str,
}

impl<'a> Tree<'a> {
    /// The kinds of its language.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The outermost node.
    pub fn root(&self) -> Node<'_> {
        self.node(self.root)
    }

    /// The node `id`, which must come from this tree or from its module's declarations. For an id from
    /// anywhere else, search [`Node::descendants`].
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node::new(self, id)
    }

    /// About how many bytes its nodes take.
    pub fn size(&self) -> usize {
        size_of_val(&*self.words) + size_of_val(&*self.lists)
    }

    /// A tree that no longer borrows from its section.
    pub fn into_owned(self) -> Tree<'static> {
        Tree {
            schema: self.schema,
            root: self.root,
            words: self.words.into_owned().into(),
            lists: self.lists.into_owned().into(),
            wide_spans: self.wide_spans.into_owned().into(),
            text_bounds: self.text_bounds.into_owned().into(),
            text: self.text.into_owned().into(),
        }
    }

    pub(crate) fn stored(&self) -> StoredTree<'_> {
        StoredTree {
            kinds: &self.schema.kinds,
            families: &self.schema.families,
            root: self.root,
            words: &self.words,
            lists: &self.lists,
            wide_spans: &self.wide_spans,
            text_bounds: &self.text_bounds,
            text: &self.text,
        }
    }

    /// Validates a stored tree, and that the `indexed` ids name nodes of it.
    pub(crate) fn from_stored(
        stored: &'a ArchivedStoredTree<'static>,
        indexed: impl Iterator<Item = NodeId>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let schema = Schema::new(
            rkyv::deserialize::<_, BoxedError>(&stored.kinds)?,
            rkyv::deserialize::<_, BoxedError>(&stored.families)?,
        );
        let tree = Tree {
            schema: Arc::new(schema),
            root: NodeId(stored.root.0.to_native()),
            words: stored.words.get().into(),
            lists: stored.lists.get().into(),
            wide_spans: stored.wide_spans.get().into(),
            text_bounds: stored.text_bounds.get().into(),
            text: stored.text.get().into(),
        };
        validate::validate(&tree, indexed)?;
        Ok(tree)
    }

    #[inline]
    fn word(&self, index: usize) -> u32 {
        self.words[index].to_native()
    }

    #[inline]
    fn list(&self, start: u32) -> Option<&[u32_le]> {
        let (length, rest) = self.lists.get(start as usize..)?.split_first()?;
        rest.get(..length.to_native() as usize)
    }

    #[inline]
    fn text(&self, id: u32) -> &str {
        let bound = |index: usize| self.text_bounds[index].to_native() as usize;
        &self.text[bound(id as usize)..bound(id as usize + 1)]
    }
}
