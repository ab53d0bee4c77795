//! `tatin embed`: adds a tree and source records to an ELF file from any compiler.

use std::path::PathBuf;

use clap::ArgGroup;
use serde_json::json;

use super::output::{self, counted};
use super::{No, Outcome};
use crate::embed::{Refusal, Request, embed};
use crate::files::shown;
use crate::inspect::sync::UNKNOWN_HASH;

/// Add a syntax tree and source records to an ELF file
#[derive(clap::Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true).args(["ast", "source", "depfile"]))]
#[command(after_help = "Example:\n  tatin embed target/debug/app --depfile target/debug/app.d\n\n\
    Exit status: 1, with the file unchanged, if a source is newer than the file or contradicts its DWARF.")]
pub struct Args {
    /// An executable, shared library or object, which is changed in place
    file: PathBuf,
    /// One element of what `tatin ast --json` prints
    #[arg(long, value_name = "TREE.json")]
    ast: Option<PathBuf>,
    /// A file that it was built from; may be repeated
    #[arg(long, value_name = "PATH")]
    source: Vec<PathBuf>,
    /// A Makefile rule that lists such files
    #[arg(long, value_name = "F")]
    depfile: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Outcome {
    let request = Request {
        file: &args.file,
        tree: args.ast.as_deref(),
        sources: &args.source,
        depfile: args.depfile.as_deref(),
    };
    let info = embed(&request)
        .map_err(|error| if error.is::<Refusal>() { No(error.to_string()).into() } else { error })?;
    let sources: Vec<&str> =
        info.sources.iter().filter(|it| it.hash != UNKNOWN_HASH).map(|it| it.path.as_str()).collect();
    if args.json {
        return output::print_json(
            &json!({"module": info.name, "sources": sources, "tree": args.ast.is_some()}),
        );
    }
    let tree = if args.ast.is_some() { "a tree and " } else { "" };
    output::print(format!("{}: recorded {tree}{}\n", shown(&args.file), counted(sources.len(), "source")))
}
