//! Runs the stages over whole programs and libraries.

mod checking;
mod compile;
mod documentation;
mod inputs;
mod misfit;
mod notes;
mod program;
mod schedule;
mod stages;
mod standard;
mod threads;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use checking::{check, check_syntax};
pub use documentation::document;
use inputs::Inputs;
use program::Program;
use schedule::{Built, Reach, Schedule};
use threads::on_deep_stacks;

use crate::diagnostic::{Diagnostic, Severity};
use crate::modules::{Cache, Catalog, Failure, Standard, paths};
use crate::{codegen, link};

/// The build flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Search roots and libraries, as for `-I`.
    pub search: Vec<PathBuf>,
    pub optimize: bool,
    pub stages: bool,
    pub strip: bool,
    pub native_cpu: bool,
    pub no_cache: bool,
    /// Makes it an error that a library is stale.
    pub frozen: bool,
    /// As for `-l`.
    pub libraries: Vec<String>,
    /// As for `-L`.
    pub library_paths: Vec<PathBuf>,
    /// In place of the folder under `$XDG_CACHE_HOME`.
    pub cache_folder: Option<PathBuf>,
}

impl Options {
    fn codegen(&self) -> codegen::Options {
        let Self { optimize, stages, strip, native_cpu, .. } = *self;
        codegen::Options { optimize, stages, strip, native_cpu, verify: cfg!(debug_assertions) }
    }
}

/// What a command made of its inputs.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    pub succeeded: bool,
    /// Whether it failed because a file or a program was missing or unreadable, and not for a mistake in the code.
    pub is_unanswerable: bool,
    /// Every source and library that was read.
    pub sources: Vec<PathBuf>,
    /// A line for each module, saying where its code came from.
    pub explanation: Vec<String>,
}

impl Outcome {
    fn fail(&mut self, failure: Failure) {
        self.is_unanswerable |= failure.is_unreadable;
        self.diagnostics.extend(failure.diagnostics);
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// An executable that was built only to be run.
pub struct Executable {
    pub path: PathBuf,
    cache: Arc<Cache>,
}

impl Executable {
    /// Whether the file stays when this is dropped.
    pub fn is_lasting(&self) -> bool {
        self.cache.is_lasting()
    }
}

/// What one command works with.
struct Job<'o> {
    options: &'o Options,
    cache: Arc<Cache>,
    catalog: Catalog,
    inputs: Inputs,
    outcome: Outcome,
}

/// Sets up the catalog and the threads for `work`, and gathers what it found.
fn run_job<T: Send>(
    named: &[PathBuf],
    options: &Options,
    work: impl FnOnce(&mut Job<'_>) -> Result<T, Failure> + Send,
) -> (Outcome, Option<T>) {
    let attempt = || {
        let cache = Cache::open(options.cache_folder.as_deref());
        let cache = Arc::new(
            cache.map_err(|cause| Failure::unreadable(format!("cannot make a temporary folder: {cause}")))?,
        );
        let mut catalog = Catalog::new(Standard::Source);
        let inputs = Inputs::gather(named, &options.search, &mut catalog)?;
        catalog.set_standard(Standard::Compiled(standard::library(&cache, options)?));
        catalog.needs_bodies = options.optimize;
        catalog.cache = (!options.no_cache).then(|| (cache.clone(), cache_settings(options, &catalog)));
        let mut job = Job { options, cache, catalog, inputs, outcome: Outcome::default() };
        let result = work(&mut job);
        job.cache.trim();
        Ok(job.finish(result))
    };
    on_deep_stacks(attempt).unwrap_or_else(|failure| {
        let sources = named.iter().map(|path| paths::absolute(path)).collect();
        let mut outcome = Outcome { sources, ..Outcome::default() };
        outcome.fail(failure);
        (outcome, None)
    })
}

/// Where imports come from counts too: it decides what the names in their templates mean, and which files
/// the line tables name.
fn cache_settings(options: &Options, catalog: &Catalog) -> String {
    let folders = options.search.iter().filter(|path| path.is_dir()).map(|path| paths::absolute(path));
    let places: Vec<_> = folders.chain(catalog.libraries.iter().map(|it| it.path.clone())).collect();
    format!("{} {places:?}", compile::settings(&options.codegen()))
}

impl Job<'_> {
    fn finish<T>(mut self, result: Result<T, Failure>) -> (Outcome, Option<T>) {
        let result = result.map_err(|failure| self.outcome.fail(failure)).ok();
        for (name, module) in self.catalog.loaded() {
            let on_disk =
                module.ok().map_or_else(|| self.catalog.source_of(&name), |module| module.on_disk.clone());
            self.outcome.sources.extend(on_disk);
        }
        self.outcome.sources.extend(self.catalog.libraries.iter().map(|library| library.path.clone()));
        self.outcome.sources.sort();
        self.outcome.sources.dedup();
        self.outcome.succeeded = result.is_some();
        (self.outcome, result)
    }

    /// Compiles the modules that were named and, as far as `reach` says, those that they refer to.
    fn compile(&mut self, reach: Reach) -> Result<Vec<Built>, Failure> {
        let built = Schedule::run(&self.catalog, &self.inputs.modules, self.options.codegen(), reach);
        for (name, module) in self.catalog.loaded() {
            match module.map(|module| module.supersedes.clone().zip(module.on_disk.clone())) {
                Ok(Some((library, source))) => {
                    let what = if library.has(&name) { "has changed" } else { "is new" };
                    let why = format!("{} {what}", paths::shown(&source));
                    self.report_stale(&name, &library.path, &why, "the source");
                }
                Ok(None) => {}
                Err(failure) => self.outcome.fail(failure),
            }
        }
        for module in built.iter().filter(|it| !it.module.is_standard) {
            self.outcome.explanation.push(format!("{}: {}", module.module.name, module.provenance));
            if let Some((packaged, why)) = module.module.packaged.as_ref().zip(module.stale_because.as_ref())
            {
                let instead = if module.module.on_disk.is_some() { "the source" } else { "its stored tree" };
                self.report_stale(&module.module.name, &packaged.library.path, why, instead);
            }
        }
        // Templates and defaults are analysed once for each use, and may find one fault each time.
        let place = |it: &Diagnostic| it.labels.first().map(|label| (label.file.path.clone(), label.span));
        let mut diagnostics: Vec<_> =
            built.iter().flat_map(|module| module.diagnostics.iter().cloned()).collect();
        diagnostics.sort_by_cached_key(place);
        diagnostics.dedup_by(|one, other| one.message == other.message && place(one) == place(other));
        self.outcome.diagnostics.extend(diagnostics);
        if !self.outcome.has_errors() {
            self.outcome.diagnostics.extend(program::unimplemented_calls(&built));
        }
        if self.outcome.has_errors() {
            Err(Failure { diagnostics: Vec::new(), is_unreadable: false })
        } else {
            Ok(built)
        }
    }

    fn report_stale(&mut self, module: &str, library: &Path, why: &str, instead: &str) {
        let stale = format!("`{module}` in {} is stale: {why}", paths::shown(library));
        self.outcome.diagnostics.push(match self.options.frozen {
            true => Diagnostic::error(stale).help("rebuild the library, or leave out `--frozen`"),
            false => Diagnostic::new(Severity::Note, format!("{stale}; using {instead}")),
        });
    }

    fn program(&mut self, entry_module: Option<&str>) -> Result<Program, Failure> {
        // The main file's folder is a root even if it is also a package under another.
        let main = self.inputs.modules.first().and_then(|name| self.catalog.given.get(name));
        let folder = main.map(|main| paths::folder_of(main).to_owned());
        let folder = folder.filter(|folder| !self.catalog.roots.contains(folder));
        self.catalog.roots.extend(folder);
        let built = self.compile(Reach::Program)?;
        Program::assemble(&self.catalog, &built, entry_module, &self.inputs, self.options)
    }

    fn executable(&mut self, entry_module: Option<&str>) -> Result<Executable, Failure> {
        let program = self.program(entry_module)?;
        let path = self.cache.path(&[&program.fingerprint()], "exe");
        let is_reusable = !self.options.no_cache && program.is_self_contained();
        if !is_reusable || !self.cache.is_intact(&path) {
            self.cache.expect(&path);
            program.link(&path)?;
            if is_reusable {
                self.cache.seal(&path);
            }
        }
        Ok(Executable { path, cache: self.cache.clone() })
    }
}

fn write(output: &Path, bytes: &[u8]) -> Result<(), Failure> {
    check_output(output)?;
    paths::write_whole(output, &[bytes]).map_err(|cause| Failure::unwritable(output, cause))
}

/// Refuses an output that would replace a source, or something that a rename would destroy.
fn check_output(output: &Path) -> Result<(), Failure> {
    let refuse = |cause| Err(Failure::unwritable(output, cause));
    match output.metadata() {
        _ if paths::is_source(output) => refuse("it is named like a source file"),
        Ok(existing) if !existing.is_file() => refuse("it is not a regular file"),
        _ if !paths::folder_of(output).is_dir() => refuse("its folder does not exist"),
        _ => Ok(()),
    }
}

/// `tartc build`.
pub fn build(inputs: &[PathBuf], output: &Path, options: &Options) -> Outcome {
    run_job(inputs, options, |job| check_output(output).and_then(|()| job.program(None)?.link(output))).0
}

/// Builds a program with every stage recorded.
pub fn build_for_browsing(main: &Path, output: &Path) -> Outcome {
    build(&[main.to_owned()], output, &Options { stages: true, ..Options::default() })
}

/// The build of `tartc run`.
pub fn build_to_run(inputs: &[PathBuf], options: &Options) -> (Outcome, Option<Executable>) {
    run_job(inputs, options, |job| job.executable(None))
}

/// The build of `tartc test`: a program that runs the test classes of the modules that were named.
pub fn build_tests(inputs: &[PathBuf], options: &Options) -> (Outcome, Option<Executable>) {
    const RUNNER: &str = "test-runner";
    run_job(inputs, options, |job| {
        job.catalog.add_generated(RUNNER, program::test_runner(&job.inputs.modules))?;
        job.inputs.modules.push(RUNNER.into());
        job.executable(Some(RUNNER))
    })
}

/// `tartc lib`.
pub fn library(folder: &Path, output: &Path, options: &Options) -> Outcome {
    let options = Options {
        search: [&[folder.to_owned()], &options.search[..]].concat(),
        strip: false,
        ..options.clone()
    };
    let (outcome, _) = run_job(&[folder.to_owned()], &options, |job| {
        // A library that is being replaced, or that has modules of these names, must not stand in for them.
        job.catalog.libraries.retain(|library| !job.inputs.modules.iter().any(|name| library.has(name)));
        job.catalog.recorded_from = Some(paths::absolute(paths::folder_of(output)));
        let built = job.compile(Reach::Named)?;
        write(output, &archive(&built)?)
    });
    outcome
}

fn archive(built: &[Built]) -> Result<Vec<u8>, Failure> {
    let objects = built
        .iter()
        .map(|it| Ok((format!("{}.o", it.module.name), it.object()?)))
        .collect::<Result<Vec<_>, Failure>>()?;
    let members: Vec<_> = objects.iter().map(|(name, bytes)| (name.as_str(), &bytes[..])).collect();
    link::archive(&members).map_err(|cause| Failure::unreadable(cause.to_string()))
}

/// `tartc compile`.
pub fn compile(file: &Path, output: &Path, depfile: Option<&Path>, options: &Options) -> Outcome {
    let options = Options { no_cache: true, strip: false, ..options.clone() };
    let (mut outcome, _) = run_job(&[file.to_owned()], &options, |job| {
        let built = job.compile(Reach::Named)?;
        match &built[..] {
            [only] if paths::is_source(file) => write(output, &only.object()?),
            _ => Err(Failure::unreadable(format!("{} is not a `.tart` file", file.display()))),
        }
    });
    if let Some(depfile) = depfile.filter(|_| outcome.succeeded)
        && let Err(failure) = write(depfile, inputs::depfile(output, &outcome.sources).as_bytes())
    {
        outcome.fail(failure);
        outcome.succeeded = false;
    }
    outcome
}
