//! From text to the `parsed` tree, and from there to the `rewritten` one.

mod declarations;
mod doc_comment;
pub mod kinds;
mod lexer;
pub mod literal;
mod parser;
mod rewrite;
#[cfg(test)]
mod tests;
mod token;

pub use parser::parse;
pub use rewrite::{PASSES, Pass, rewrite, rewrite_with};

/// How deep brackets, blocks and prefix operators may nest. A run of binary operators or of `else if`s
/// does not count, and is bounded only by the depth that a tree may have.
pub const MAX_NESTING: usize = 5_000;
/// Past this many errors in one file, it is unlikely to be Tart.
const MAX_ERRORS: usize = 50;
