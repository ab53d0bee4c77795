//! What analysis produces: types, definitions and the `typed` tree. All are small handles into an arena.

mod defs;
mod names;
mod typed;
mod types;

pub use defs::*;
pub use names::Naming;
pub use typed::*;
pub use types::*;

/// Declares a `Copy` handle to arena data that compares by identity.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $data:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a>(pub(in crate::analysis) &'a $data<'a>);

        impl<'a> std::ops::Deref for $name<'a> {
            type Target = $data<'a>;

            fn deref(&self) -> &$data<'a> {
                self.0
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $name<'_> {}

        impl std::hash::Hash for $name<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }
    };
}
use handle;
