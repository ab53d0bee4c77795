//! Tests that compare with other compilers and tools, and fail if one is absent.

mod cfg_oracles;
mod damaged;
mod debian;
mod debugger;
mod foreign_roots;
mod languages;
mod make;
mod packaging;
mod real_binaries;
#[cfg(feature = "gui")]
mod real_window;
mod records;
mod statepoints;
#[path = "../support/mod.rs"]
mod support;
