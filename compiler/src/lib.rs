//! The Tart compiler.

pub mod flow;
