//! The Tart compiler: syntax, modules, analysis, flow, codegen and link, each using only those before it.

pub mod diagnostic;
pub mod flow;
pub mod syntax;
