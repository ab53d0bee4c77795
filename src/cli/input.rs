//! The arguments that most commands share, and the one place where FILE becomes a binary.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::{No, Outcome, output, progress};
use crate::inspect::{Access, Binary, Syntax};
use crate::tart::CompileError;

#[derive(clap::Args)]
pub struct Input {
    /// An executable, shared library, object or archive, or a .tart file to compile first
    pub file: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

impl Input {
    /// Runs a command on the file, then reports whatever of the file it could not read.
    pub fn with_binary(&self, command: impl FnOnce(&Binary) -> Outcome) -> Outcome {
        let binary = open(&self.file, Access::Map)?;
        progress::start(&self.file);
        let outcome = command(&binary);
        progress::finish();
        report_damage(&binary);
        // The process is about to end, which frees a large file's tables faster than dropping them.
        std::mem::forget(binary);
        outcome
    }
}

pub fn open(file: &Path, access: Access) -> anyhow::Result<Binary> {
    crate::tart::open(file, access).map_err(|error| {
        let Some(failure) = error.downcast_ref::<CompileError>() else { return error };
        failure
            .diagnostics
            .iter()
            .for_each(|diagnostic| anstream::eprintln!("{}\n", diagnostic.render(true)));
        No(failure.to_string()).into()
    })
}

/// Parses an argument that must name a folder.
pub fn folder() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| if path.is_dir() { Ok(path) } else { Err("not a folder") })
}

pub fn report_damage(binary: &Binary) {
    const SHOWN: usize = 10;
    let notes = binary.damage();
    notes.iter().take(SHOWN).for_each(|note| output::note(&format!("warning: {note}")));
    if notes.len() > SHOWN {
        output::note(&format!("warning: and {} more; `tatin verify` lists them", notes.len() - SHOWN));
    }
}

/// Fails with the reason if the file has no DWARF.
pub fn require_dwarf(binary: &Binary) -> Outcome {
    binary.why_no_dwarf().map_or(Ok(()), |why| Err(about(binary, &why)))
}

/// An error that names the file.
pub fn about(binary: &Binary, message: &str) -> anyhow::Error {
    anyhow::anyhow!("{}: {message}", crate::files::shown(binary.path()))
}

#[derive(clap::Args)]
pub struct SyntaxChoice {
    /// How instructions are written
    #[arg(long, value_parser = ["intel", "att"], default_value = "intel")]
    syntax: String,
    /// Short for --syntax att
    #[arg(long, conflicts_with = "syntax")]
    att: bool,
}

impl SyntaxChoice {
    pub fn chosen(&self) -> Syntax {
        if self.att || self.syntax == "att" { Syntax::Att } else { Syntax::Intel }
    }
}
