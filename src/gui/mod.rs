//! The window: a file per pane. Panes paint what `inspect` returns, and report what the user wants as actions.

mod browser;
mod dock;
mod document;
mod history;
mod jobs;
mod keys;
mod native;
mod navigator;
mod panes;
mod prompt;
mod raster;
mod screenshot;
mod settings;
mod theme;
mod widgets;

use std::path::PathBuf;

pub use browser::Browser;
pub use native::{NoWindow, run};
pub use panes::Pane;
pub use raster::Offscreen;
pub use screenshot::{screenshot, settle};

/// What the command line asks the window to show.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub file: Option<PathBuf>,
    pub goto: Option<String>,
    pub view: Option<Pane>,
    pub source_root: Option<PathBuf>,
    /// A file to compare with in the diff pane.
    pub against: Option<PathBuf>,
    /// `None` is as the user last had it.
    pub dark: Option<bool>,
}
