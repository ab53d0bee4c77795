//! Every rule of the language, as Tart files that say what they expect.
//!
//! - `rules/` holds test classes, which must all pass.
//! - `programs/` holds programs with `// status:`, `// output:` and `// error output:` lines.
//! - `errors/` holds modules in which each faulty line ends in `// error:` and parts of its message.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod generated;
mod libraries;
mod limits;
mod mutations;
mod support;

use std::path::{Path, PathBuf};

use support::{Mode, assert_succeeded, options, run};
use tatin_compiler::diagnostic::Severity;
use tatin_compiler::driver;

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language").join(name)
}

fn sources_in(name: &str) -> Vec<PathBuf> {
    let entries = folder(name).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> = entries.filter(|path| path.is_file()).collect();
    assert!(!sources.is_empty());
    sources
}

#[test]
fn each_rule_holds_in_every_mode() {
    for mode in Mode::ALL {
        let (outcome, tests) = driver::build_tests(&[folder("rules")], &mode.options());
        assert_succeeded(&outcome);
        assert_eq!(support::rendered(&outcome), "", "no rule should draw a warning");
        let ran = run(&tests.unwrap().path, mode);
        assert_eq!(ran.status, Some(0), "{mode:?}:\n{}", ran.errors);
        let classes = sources_in("rules").len();
        assert!(ran.errors.ends_with(&format!("Modules passed: {classes} of {classes}\n")), "{}", ran.errors);
    }
}

#[test]
fn programs_end_as_they_say_in_every_mode() {
    for path in sources_in("programs") {
        let text = std::fs::read_to_string(&path).unwrap();
        let said = |key: &'static str| text.lines().filter_map(move |line| line.strip_prefix(key));
        for mode in Mode::ALL {
            let (outcome, program) = driver::build_to_run(std::slice::from_ref(&path), &mode.options());
            assert_succeeded(&outcome);
            let ran = run(&program.unwrap().path, mode);
            let context = format!("{} {mode:?}:\n{}", path.display(), ran.errors);
            assert_eq!(
                ran.status,
                Some(said("// status: ").next().map_or(0, |it| it.parse().unwrap())),
                "{context}"
            );
            assert!(ran.output.lines().eq(said("// output: ")), "{context}{}", ran.output);
            assert!(said("// error output: ").all(|part| ran.errors.contains(part)), "{context}");
        }
    }
}

#[test]
fn each_fault_is_reported_on_its_line_and_nothing_else_is() {
    let mut surprises = Vec::new();
    for path in sources_in("errors") {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut expected: Vec<(u32, Severity, &str)> = Vec::new();
        for (line, number) in text.lines().zip(1..) {
            for (marker, severity) in [("// error: ", Severity::Error), ("// warning: ", Severity::Warning)] {
                expected.extend(line.split_once(marker).map(|(_, parts)| (number, severity, parts)));
            }
        }
        let outcome = driver::check(std::slice::from_ref(&path), &options());
        assert!(!outcome.succeeded && !outcome.is_unanswerable, "{}", path.display());
        for diagnostic in outcome.diagnostics {
            // A fault of the whole program is expected on the first line.
            let line = diagnostic.labels.first().map_or(1, |label| label.span.line);
            let labels = diagnostic.labels.iter().map(|label| &label.message);
            let said = [&diagnostic.message]
                .into_iter()
                .chain(labels)
                .chain(&diagnostic.help)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n");
            let matches = |&(at, severity, parts): &(u32, Severity, &str)| {
                at == line
                    && severity == diagnostic.severity
                    && parts.split(" ... ").all(|part| said.contains(part))
            };
            match expected.iter().position(matches) {
                Some(index) => _ = expected.remove(index),
                None => surprises.push(diagnostic.render(false)),
            }
        }
        surprises.extend(
            expected
                .iter()
                .map(|(line, _, parts)| format!("{}:{line}: not reported: {parts}", path.display())),
        );
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}
