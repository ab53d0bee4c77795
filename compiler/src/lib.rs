//! The Tart compiler.
