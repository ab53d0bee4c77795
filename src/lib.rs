//! Tatin shows a compiler's output from the source down to the machine code, and checks it.

pub mod cli;
pub mod embed;
pub mod files;
#[cfg(feature = "gui")]
pub mod gui;
pub mod inspect;
pub mod pane;
pub mod standard_source;
pub mod tart;
pub mod watch;
