//! `tartc check`.

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::schedule::Reach;
use super::{Options, Outcome, inputs, on_deep_stacks, run_job};
use crate::modules::{parse_file, paths};

/// Analyses the modules that are named, and those that they refer to.
pub fn check(inputs: &[PathBuf], options: &Options) -> Outcome {
    // Warnings are not cached, and are what a check is for.
    let options = Options { no_cache: true, ..options.clone() };
    // Files of one name, such as two `Main.tart`, may be separate programs.
    let mut names = FxHashSet::default();
    let are_one_program = inputs.iter().all(|path| !path.is_dir() && names.insert(path.file_name()));
    let mut all = Outcome { succeeded: true, ..Outcome::default() };
    for program in inputs.chunks(if are_one_program { inputs.len().max(1) } else { 1 }) {
        let (mut outcome, _) = run_job(program, &options, |job| job.compile(Reach::Check));
        outcome.diagnostics.retain(|diagnostic| !all.diagnostics.contains(diagnostic));
        all.diagnostics.extend(outcome.diagnostics);
        all.explanation.extend(outcome.explanation);
        all.sources.extend(outcome.sources);
        all.succeeded &= outcome.succeeded;
        all.is_unanswerable |= outcome.is_unanswerable;
    }
    all
}

/// Only parses, so the files need not belong together.
pub fn check_syntax(inputs: &[PathBuf]) -> Outcome {
    let failures = on_deep_stacks(|| {
        let mut files = Vec::new();
        for path in inputs {
            files.extend(if path.is_dir() { inputs::sources_in(path)? } else { vec![paths::absolute(path)] });
        }
        Ok(files.par_iter().filter_map(|file| parse_file(file).err()).collect())
    });
    let failures: Vec<_> = failures.unwrap_or_else(|failure| vec![failure]);
    let mut outcome = Outcome { succeeded: failures.is_empty(), ..Outcome::default() };
    failures.into_iter().for_each(|failure| outcome.fail(failure));
    outcome
}
