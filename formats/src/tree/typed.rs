//! The traits and field types behind the typed views that [`language!`](crate::language) declares.

use std::marker::PhantomData;

use rkyv::rend::u32_le;

use super::{ABSENT, Field, FieldType, Node, NodeId, Schema, Span, Tree};

/// A node that is known to be of one kind or family.
pub trait View<'t>: Copy {
    /// The name of the kind or family.
    const NAME: &'static str;

    /// Views `node`, whose tree must be of this language.
    #[doc(hidden)]
    fn by_kind(node: Node<'t>) -> Option<Self>;

    /// Whether trees with that schema are of this language.
    fn fits(schema: &Schema) -> bool;

    /// The node behind the view.
    fn node(self) -> Node<'t>;

    /// Views `node`, if it is of this kind or family, in this language.
    #[inline]
    fn cast(node: Node<'t>) -> Option<Self> {
        Self::by_kind(node).filter(|_| Self::fits(node.tree.schema()))
    }

    /// Where it was written.
    #[inline]
    fn span(self) -> Span {
        self.node().span()
    }
}

impl<'t> View<'t> for Node<'t> {
    const NAME: &'static str = "";

    fn by_kind(node: Node<'t>) -> Option<Self> {
        Some(node)
    }

    fn fits(_: &Schema) -> bool {
        true
    }

    fn node(self) -> Self {
        self
    }
}

/// A field that holds text.
pub type Text<'t> = &'t str;
/// A field that holds a 32-bit number.
pub type Number<'t> = u32;
/// A field that holds true or false.
pub type Flag<'t> = bool;

/// A field that holds any number of children.
#[derive(Clone, Copy)]
pub struct List<'t, V> {
    tree: &'t Tree<'t>,
    ids: &'t [u32_le],
    views: PhantomData<V>,
}

impl<'t, V: View<'t>> List<'t, V> {
    #[inline]
    pub(super) fn new(tree: &'t Tree<'t>, start: u32) -> Self {
        Self { tree, ids: tree.list(start).unwrap_or_default(), views: PhantomData }
    }

    /// Whether no children are left.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The child at `index`.
    pub fn get(&self, index: usize) -> Option<V> {
        self.ids.get(index).map(|id| child(self.tree, id.to_native()))
    }
}

impl<'t, V: View<'t>> Iterator for List<'t, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.ids.split_off_first().map(|id| child(self.tree, id.to_native()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.ids.len(), Some(self.ids.len()))
    }
}

impl<'t, V: View<'t>> DoubleEndedIterator for List<'t, V> {
    fn next_back(&mut self) -> Option<V> {
        self.ids.split_off_last().map(|id| child(self.tree, id.to_native()))
    }
}

impl<'t, V: View<'t>> ExactSizeIterator for List<'t, V> {}

impl<'t, V: View<'t>> std::fmt::Debug for List<'t, V> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.map(View::node)).finish()
    }
}

#[inline]
fn child<'t, V: View<'t>>(tree: &'t Tree<'t>, id: u32) -> V {
    V::by_kind(tree.node(NodeId(id))).expect("a validated tree follows its schema")
}

/// A type that a field can have.
pub trait FieldValue<'t>: Sized {
    /// What a builder is given for such a field.
    type Input<'i>;
    /// Whether the field may be absent.
    const OPTIONAL: bool = false;

    /// What the schema says of it.
    fn holds() -> FieldType;
    /// The untyped form of `input`.
    fn field(input: Self::Input<'_>) -> Field<'_>;
    #[doc(hidden)]
    fn from_word(tree: &'t Tree<'t>, word: u32) -> Self;

    /// Reads field `index` of `node`.
    #[doc(hidden)]
    #[inline]
    fn read(node: Node<'t>, index: usize) -> Self {
        Self::from_word(node.tree, node.field_word(index))
    }
}

macro_rules! field_value {
    ($(impl[$($view:ident)?] $output:ty, $input:ty, $holds:expr, $field:path, |$tree:pat_param, $word:ident| $read:expr;)*) => {$(
        impl<'t $(, $view: View<'t>)?> FieldValue<'t> for $output {
            type Input<'i> = $input;

            fn holds() -> FieldType {
                $holds
            }

            #[inline]
            fn field(input: Self::Input<'_>) -> Field<'_> {
                $field(input)
            }

            #[inline]
            fn from_word($tree: &'t Tree<'t>, $word: u32) -> Self {
                $read
            }
        }
    )*};
}

field_value! {
    impl[V] V, NodeId, FieldType::Node(V::NAME.into()), Field::Node, |tree, word| child(tree, word);
    impl[V] List<'t, V>, &'i [NodeId], FieldType::List(V::NAME.into()), Field::List, |tree, word| List::new(tree, word);
    impl[] &'t str, &'i str, FieldType::Text, Field::Text, |tree, word| tree.text(word);
    impl[] u32, u32, FieldType::Number, Field::Number, |_, word| word;
    impl[] bool, bool, FieldType::Flag, Field::Flag, |_, word| word != 0;
}

impl<'t, F: FieldValue<'t>> FieldValue<'t> for Option<F> {
    type Input<'i> = Option<F::Input<'i>>;
    const OPTIONAL: bool = true;

    fn holds() -> FieldType {
        F::holds()
    }

    #[inline]
    fn field(input: Self::Input<'_>) -> Field<'_> {
        input.map_or(Field::Absent, F::field)
    }

    #[inline]
    fn from_word(tree: &'t Tree<'t>, word: u32) -> Self {
        (word != ABSENT).then(|| F::from_word(tree, word))
    }
}
