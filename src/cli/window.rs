//! `tatin FILE`: opens the window.

use std::path::PathBuf;

use super::{Outcome, info};

#[derive(clap::Args)]
pub struct Args {
    /// The file to open
    file: Option<PathBuf>,
}

pub fn run(args: &Args) -> Outcome {
    let file = args.file.as_deref().ok_or_else(|| anyhow::anyhow!("give a file or a command; see --help"))?;
    info::print(file)
}
