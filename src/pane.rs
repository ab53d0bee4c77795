//! The window's panes by name, which `--view` takes even in a build with no window.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
pub enum Pane {
    Source,
    Ast,
    Cfg,
    Code,
    Dwarf,
    Type,
    Roots,
    Sync,
    Findings,
    Bytes,
    Details,
    Diff,
}
