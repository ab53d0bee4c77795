//! Runs the `console` blocks of a page, in order, in `folder` beside a copy of the samples.
//!
//! A line that starts with `$ ` is a command that must succeed. Each line after it must be part of a line
//! of its output, with anything in the place of a `…`.

use std::path::Path;

use super::Workshop;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn run_sample(name: &str) {
    let folder = format!("samples/{name}");
    assert!(run_page(&Path::new(ROOT).join(&folder).join("README.md"), &folder) > 0);
}

fn shows(printed: &str, pattern: &str) -> bool {
    pattern.split('…').try_fold(printed, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

/// Gives the number of commands that were run.
pub fn run_page(page: &Path, folder: &str) -> usize {
    let workshop = Workshop::with(&[]);
    workshop.sh(&format!("cp -R '{ROOT}/samples' ."));
    let text = std::fs::read_to_string(page).expect("a page");
    let blocks = text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let (mut output, mut count) = (String::new(), 0);
    for line in blocks.flat_map(str::lines) {
        if let Some(command) = line.strip_prefix("$ ") {
            output = workshop.sh(&format!("PATH=\"${{TATIN%/*}}:$PATH\"; cd {folder}; exec 2>&1; {command}"));
            count += 1;
        } else {
            assert!(
                output.lines().any(|printed| shows(printed, line.trim())),
                "{}: `{line}` is not in:\n{output}",
                page.display()
            );
        }
    }
    count
}
