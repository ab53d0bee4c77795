//! The open file: loading it in the background, and again whenever it or its sources change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use tatin_compiler::diagnostic::Diagnostic;

use super::jobs::{Jobs, Same, Task};
use crate::inspect::Access;
use crate::inspect::selection::Program;
use crate::tart::{self, CompileError};
use crate::watch::{Stamp, Watch};

pub struct Document {
    pub path: PathBuf,
    pub source_root: Option<PathBuf>,
    /// The last build that could be read.
    pub build: Option<Build>,
    /// The one before it, for the diff pane.
    pub earlier_build: Option<Build>,
    /// Why the latest attempt to read it failed.
    pub failure: Option<Arc<Failure>>,
    /// Counts the times that a source file has been saved.
    pub source_edits: u64,
    loading: Option<Task<Result<Program, Failure>>>,
    watch: Watch,
    changes: Receiver<Vec<PathBuf>>,
}

/// One reading of the file.
pub type Build = Same<Program>;

pub struct Failure {
    pub message: String,
    /// The compiler's errors, for a Tart source.
    pub diagnostics: Vec<Diagnostic>,
    sources: Vec<PathBuf>,
}

impl Failure {
    fn new(error: impl ToString) -> Self {
        Self { message: error.to_string(), diagnostics: Vec::new(), sources: Vec::new() }
    }
}

impl Document {
    pub fn open(path: PathBuf, source_root: Option<PathBuf>, jobs: &Jobs, context: egui::Context) -> Self {
        let (sender, changes) = channel();
        let watch = Watch::start(move |files| {
            // The document may have been closed meanwhile.
            let _ = sender.send(files);
            context.request_repaint();
        });
        let mut document = Self {
            path,
            source_root,
            build: None,
            earlier_build: None,
            failure: None,
            source_edits: 0,
            loading: None,
            watch,
            changes,
        };
        document.reload(jobs);
        document
    }

    fn is_tart(&self) -> bool {
        tart::is_source(&self.path)
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn reload(&mut self, jobs: &Jobs) {
        self.watch.add(vec![Stamp::of(&self.path)]);
        let (path, root) = (self.path.clone(), self.source_root.clone());
        let label = if self.is_tart() { "Compiling" } else { "Reading the file" };
        self.loading = Some(jobs.start(label, move || load(&path, root.as_deref())));
    }

    /// Compiles again if a source was saved during the last compile, before anything watched it.
    pub fn catch_up(&mut self, jobs: &Jobs) {
        if self.is_tart() && !self.is_loading() && self.failure.is_none() {
            self.reload(jobs);
        }
    }

    pub fn watch_sources(&self, files: Vec<Stamp>) {
        self.watch.add(files);
    }

    /// Returns whether a new build has taken the place of the old.
    pub fn poll(&mut self, jobs: &Jobs) -> bool {
        let changed: Vec<PathBuf> = self.changes.try_iter().flatten().collect();
        if !changed.is_empty() {
            self.source_edits += 1;
            if self.is_tart() || changed.contains(&self.path) {
                self.reload(jobs);
            }
        }
        let Some(outcome) = Task::finished(&mut self.loading) else { return false };
        match outcome.map_err(Failure::new).flatten() {
            Ok(program) => {
                self.earlier_build = self.build.replace(Same(Arc::new(program)));
                self.failure = None;
            }
            Err(failure) => {
                self.watch_sources(failure.sources.iter().map(|source| Stamp::of(source)).collect());
                self.failure = Some(Arc::new(failure));
            }
        }
        self.failure.is_none()
    }
}

fn load(path: &Path, source_root: Option<&Path>) -> Result<Program, Failure> {
    let binary = tart::open(path, Access::Read).map_err(|error| {
        let failure = Failure::new(format!("{error:#}"));
        match error.downcast::<CompileError>() {
            Ok(CompileError { diagnostics, sources, .. }) => Failure { diagnostics, sources, ..failure },
            Err(_) => failure,
        }
    })?;
    Ok(Program::new(binary, source_root))
}
