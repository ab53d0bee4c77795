//! The Tart compiler: syntax, modules, analysis, flow, codegen and link, each using only those before it.

pub mod codegen;
pub mod diagnostic;
pub mod embedded;
pub mod flow;
pub mod link;
pub mod syntax;
