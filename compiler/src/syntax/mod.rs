//! From text to the `parsed` tree, and from there to the `rewritten` one.

pub mod kinds;
