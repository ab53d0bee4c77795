//! The Tart compiler: syntax, modules, analysis, flow, codegen and link, each using only those before it.
//! The driver runs them, and `cli` is `tartc`.

pub mod analysis;
pub mod cli;
pub mod codegen;
pub mod diagnostic;
pub mod doc;
pub mod driver;
pub mod embedded;
pub mod flow;
pub mod link;
pub mod modules;
pub mod syntax;
