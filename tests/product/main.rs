//! Tests of both programs that need only Rust and `cc`.

mod commands;
mod damaged;
mod diff;
mod embed;
mod interrupted;
mod layers;
mod library;
mod limits;
mod manual;
mod runtime;
mod samples;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod verify;
#[cfg(feature = "gui")]
mod window;
