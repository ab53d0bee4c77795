//! The ELF sections through which a compiler and Tatin meet, each with its writer beside its reader.
//!
//! The crate knows no language and no browser. A compiler declares its node kinds with [`language!`],
//! builds a [`tree::Tree`], and stores the bytes of a [`module::Module`] in the section [`AST_SECTION`].
#![deny(missing_docs)]

mod error;
pub mod flow;
pub mod module;
pub mod origins;
pub mod record;
pub mod roots;
pub mod source;
pub mod stages;
pub mod tree;

pub use error::Error;

/// Holds [`module::Module`] and [`origins::Origins`] records. It is named to go with the debug
/// information under `strip`, since a tree is as good as the source.
pub const AST_SECTION: &str = ".debug_tatin_ast";
