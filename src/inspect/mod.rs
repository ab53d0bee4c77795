//! What a binary holds.

pub mod graph;
