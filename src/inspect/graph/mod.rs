//! Control-flow graphs, and how they are drawn.

mod body;
pub mod diagram;
mod dot;
mod jump_table;
pub mod layout;
pub mod loops;
pub mod machine;
pub mod stages;
mod svg;
