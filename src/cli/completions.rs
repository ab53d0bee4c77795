//! `tatin completions`: the script that teaches a shell our commands.

use clap::CommandFactory;

use super::{Cli, Outcome, output};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tatin completions bash > ~/.local/share/bash-completion/completions/tatin"
)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tatin", &mut script);
    output::print(script)
}
