//! The macro that declares a language's node kinds once.

/// Declares node kinds, and from them typed views, checked casts, builders and the schema.
///
/// - Each of the `kinds` becomes a struct with a method per field and a `build` function.
/// - Each of the `groups` is a family of kinds that have the same fields, which its enum offers too.
/// - Each of the `families` becomes an enum of its kinds, groups and families.
/// - `Kind` lists every kind, and `schema()` describes them all.
///
/// A field is a kind, group or family, `Text`, `Number`, `Flag`, a `List<_>` of nodes, or an `Option<_>`
/// of a node or a text. Write operations as matches with no catch-all arm: a new kind then stops the build
/// at each operation that lacks it.
///
/// ```
/// use tatin_formats::tree::{Span, TreeBuilder, View};
///
/// tatin_formats::language! {
///     families { Expr = Binary | Literal; }
///     groups { Binary = (Add | Multiply) { left: Expr, right: Expr } }
///     kinds { Literal { value: Number } }
/// }
///
/// fn evaluate(expr: Expr<'_>) -> u32 {
///     match expr {
///         Expr::Binary(Binary::Add(add)) => evaluate(add.left()) + evaluate(add.right()),
///         Expr::Binary(Binary::Multiply(product)) => evaluate(product.left()) * evaluate(product.right()),
///         Expr::Literal(literal) => literal.value(),
///     }
/// }
///
/// # fn main() {
/// let mut builder = TreeBuilder::new(schema().clone());
/// let three = Literal::build(&mut builder, Span::new(1, 1, 1, 2), 3);
/// let four = Literal::build(&mut builder, Span::new(1, 5, 1, 6), 4);
/// let sum = Add::build(&mut builder, Span::new(1, 1, 1, 6), three, four);
/// let tree = builder.finish(sum).unwrap();
/// assert_eq!(Expr::cast(tree.root()).map(evaluate), Some(7));
/// assert_eq!(tree.root().children().count(), 2);
/// # }
/// ```
#[macro_export]
macro_rules! language {
    (
        families { $($(#[$family_doc:meta])* $family:ident = $($member:ident)|+;)* }
        groups { $($(#[$group_doc:meta])* $group:ident = ($($sibling:ident)|+) $shared:tt)* }
        kinds { $($(#[$kind_doc:meta])* $kind:ident $fields:tt)* }
    ) => {
        /// Every kind of node, in the order of the schema.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, dead_code)]
        pub enum Kind {
            $($($sibling,)+)*
            $($kind,)*
        }

        #[allow(dead_code)]
        impl Kind {
            /// Every kind, by its number.
            pub const ALL: &[Kind] = &[$($(Kind::$sibling,)+)* $(Kind::$kind,)*];

            /// The kind of a node of this language.
            #[inline]
            pub fn of(node: $crate::tree::Node<'_>) -> Kind {
                Kind::ALL[usize::from(node.kind_index())]
            }
        }

        /// The description of this language that is stored beside its trees.
        pub fn schema() -> &'static ::std::sync::Arc<$crate::tree::Schema> {
            use $crate::tree::{Family, Schema};
            static SCHEMA: ::std::sync::LazyLock<::std::sync::Arc<Schema>> = ::std::sync::LazyLock::new(|| {
                let family = |name: &str, members: &[&str]| Family {
                    name: name.into(),
                    members: members.iter().map(|&member| member.into()).collect(),
                };
                ::std::sync::Arc::new(Schema::new(
                    vec![$($($sibling::describe(),)+)* $($kind::describe(),)*],
                    vec![
                        $(family(stringify!($family), &[$(stringify!($member)),+]),)*
                        $(family(stringify!($group), &[$(stringify!($sibling)),+]),)*
                    ],
                ))
            });
            &SCHEMA
        }

        $($crate::language!(@family $(#[$family_doc])* $family = $($member)|+);)*
        $(
            $crate::language!(@family $(#[$group_doc])* $group = $($sibling)|+);
            $crate::language!(@fields $group $shared);
            $($crate::language!(@kind #[doc = concat!("A [`", stringify!($group), "`].")] $sibling $shared);)+
        )*
        $($crate::language!(@kind $(#[$kind_doc])* $kind $fields);)*
    };

    (@family $(#[$doc:meta])* $family:ident = $($member:ident)|+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[allow(missing_docs, dead_code)]
        pub enum $family<'t> {
            $($member($member<'t>),)+
        }

        impl<'t> $crate::tree::View<'t> for $family<'t> {
            const NAME: &'static str = stringify!($family);

            #[inline]
            fn by_kind(node: $crate::tree::Node<'t>) -> Option<Self> {
                let kind = node.kind_index();
                $(if $member::admits(kind) {
                    return $crate::tree::View::by_kind(node).map(Self::$member);
                })+
                None
            }

            fn fits(other: &$crate::tree::Schema) -> bool {
                schema().same_as(other)
            }

            #[inline]
            fn node(self) -> $crate::tree::Node<'t> {
                match self {
                    $(Self::$member(view) => $crate::tree::View::node(view),)+
                }
            }
        }

        impl $family<'_> {
            #[inline(always)]
            #[allow(dead_code)]
            const fn admits(kind: u16) -> bool {
                $($member::admits(kind))||+
            }
        }
    };

    (@kind $(#[$doc:meta])* $kind:ident {
        $($(#[$field_doc:meta])* $field:ident: $outer:ident $(<$inner:ident>)?),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $kind<'t>($crate::tree::Node<'t>);

        impl<'t> $crate::tree::View<'t> for $kind<'t> {
            const NAME: &'static str = stringify!($kind);

            #[inline]
            fn by_kind(node: $crate::tree::Node<'t>) -> Option<Self> {
                Self::admits(node.kind_index()).then_some(Self(node))
            }

            fn fits(other: &$crate::tree::Schema) -> bool {
                schema().same_as(other)
            }

            #[inline]
            fn node(self) -> $crate::tree::Node<'t> {
                self.0
            }
        }

        #[allow(dead_code, clippy::too_many_arguments)]
        impl<'t> $kind<'t> {
            /// Adds such a node, given its fields in order.
            #[inline]
            pub fn build(
                builder: &mut $crate::tree::TreeBuilder,
                span: $crate::tree::Span,
                $($field: <$crate::language!(@type 't $outer $($inner)?) as $crate::tree::FieldValue<'t>>::Input<'_>,)*
            ) -> $crate::tree::NodeId {
                builder.add(Kind::$kind as u16, span, &[
                    $(<$crate::language!(@type 't $outer $($inner)?) as $crate::tree::FieldValue<'t>>::field($field),)*
                ])
            }

            #[inline(always)]
            const fn admits(kind: u16) -> bool {
                kind == Kind::$kind as u16
            }

            fn describe() -> $crate::tree::KindSchema {
                $crate::tree::KindSchema {
                    name: stringify!($kind).into(),
                    fields: vec![$($crate::tree::FieldSchema {
                        name: stringify!($field).into(),
                        holds: <$crate::language!(@type 't $outer $($inner)?) as $crate::tree::FieldValue<'t>>::holds(),
                        optional: <$crate::language!(@type 't $outer $($inner)?) as $crate::tree::FieldValue<'t>>::OPTIONAL,
                    }),*],
                }
            }
        }

        $crate::language!(@fields $kind { $($(#[$field_doc])* $field: $outer $(<$inner>)?),* });
    };

    (@fields $view:ident { $($(#[$doc:meta])* $field:ident: $outer:ident $(<$inner:ident>)?),* $(,)? }) => {
        #[allow(dead_code, missing_docs, non_camel_case_types)]
        const _: () = {
            enum FieldIndex { $($field),* }

            impl<'t> $view<'t> {$(
                $(#[$doc])*
                #[inline]
                pub fn $field(self) -> $crate::language!(@type 't $outer $($inner)?) {
                    $crate::tree::FieldValue::read($crate::tree::View::node(self), FieldIndex::$field as usize)
                }
            )*}
        };
    };

    (@type $t:lifetime Text) => { $crate::tree::Text<$t> };
    (@type $t:lifetime Number) => { $crate::tree::Number<$t> };
    (@type $t:lifetime Flag) => { $crate::tree::Flag<$t> };
    (@type $t:lifetime Option $inner:ident) => { Option<$crate::language!(@type $t $inner)> };
    (@type $t:lifetime List $inner:ident) => { $crate::tree::List<$t, $inner<$t>> };
    (@type $t:lifetime $view:ident) => { $view<$t> };
}
