//! Opens FILE, compiling it first if it is Tart source.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tatin_compiler::diagnostic::Diagnostic;
pub use tatin_compiler::modules::paths::is_source;

use crate::files::shown;
use crate::inspect::source::read_source;
use crate::inspect::{Access, Binary};

#[derive(Debug, thiserror::Error)]
#[error("{} does not compile", shown(file))]
pub struct CompileError {
    file: PathBuf,
    pub diagnostics: Vec<Diagnostic>,
    /// Every file that the compiler read. An edit to any of them may be the fix.
    pub sources: Vec<PathBuf>,
}

/// Fails as [`open`] would for a file that is absent or of the wrong sort, but quickly.
pub fn check(file: &Path) -> anyhow::Result<()> {
    if is_source(file) {
        read_source(file).map(drop).with_context(|| shown(file))
    } else {
        Ok(Binary::open(file, Access::Map).map(drop)?)
    }
}

/// A mistake in the source is a [`CompileError`].
pub fn open(file: &Path, access: Access) -> anyhow::Result<Binary> {
    if !is_source(file) {
        return Ok(Binary::open(file, access)?);
    }
    check(file)?;
    // The program stays readable after its folder is gone, and is never run.
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let program = folder.path().join("program");
    let outcome = tatin_compiler::driver::build_for_browsing(file, &program);
    if outcome.is_unanswerable {
        let causes = outcome.diagnostics.iter().filter(|it| it.is_error()).map(|it| it.message.as_str());
        anyhow::bail!("{}", causes.collect::<Vec<_>>().join("; "));
    }
    if !outcome.succeeded {
        return Err(CompileError {
            file: file.to_owned(),
            diagnostics: outcome.diagnostics,
            sources: outcome.sources,
        }
        .into());
    }
    Ok(Binary::open(&program, access)?.known_as(file))
}
