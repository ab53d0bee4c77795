//! Control-flow graphs, and how they are drawn.

pub mod diagram;
mod dot;
pub mod layout;
mod svg;
