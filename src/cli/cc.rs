//! `tatin cc`: a compiler launcher that records each object's inputs in it.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;

use super::{Outcome, output};
use crate::embed::launcher::launch;

/// Run gcc or clang, and record its inputs in what it makes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  make CC=\"tatin cc --ast clang\"\n  \
    cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=\"tatin;cc\"\n\nThe exit status is the compiler's.")]
pub struct Args {
    /// Also store the compiler's syntax tree
    #[arg(long)]
    ast: bool,
    /// The compiler and its arguments
    #[arg(
        value_name = "COMPILER ARGS",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Outcome {
    let outcome = launch(&args.command[0], &args.command[1..], args.ast)?;
    outcome.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    // As a shell reports a signal.
    std::process::exit(outcome.status.code().unwrap_or(128 + outcome.status.signal().unwrap_or(0)))
}
