//! Runs the `console` blocks of the manual and of the samples' pages, in order, on a copy of the samples.
//!
//! A line that starts with `$ ` is a command that must succeed. Each line after it must be part of its output.

use std::path::Path;

use crate::support::Workshop;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Gives the number of commands that were run.
fn run_page(page: &Path, folder: &str) -> usize {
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
            assert!(output.contains(line.trim()), "{}: `{line}` is not in:\n{output}", page.display());
        }
    }
    count
}

#[test]
fn the_commands_of_the_manual_work() {
    let pages = Path::new(ROOT)
        .join("docs")
        .read_dir()
        .expect("the manual")
        .map(|entry| entry.expect("a page").path());
    assert!(
        pages.chain([Path::new(ROOT).join("README.md")]).map(|page| run_page(&page, ".")).sum::<usize>() > 0
    );
}

#[test]
fn a_library_goes_stale_as_its_sample_says() {
    assert!(run_page(&Path::new(ROOT).join("samples/stale/README.md"), "samples/stale") > 0);
}

#[test]
fn make_builds_its_sample() {
    assert!(run_page(&Path::new(ROOT).join("samples/make/README.md"), "samples/make") > 0);
}

#[test]
fn the_language_page_compiles() {
    let workshop = Workshop::with(&[]);
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/tart.md")).expect("the page");
    let examples = page.split("```tart\n").skip(1).filter_map(|rest| rest.split("```").next());
    workshop.write("Examples.tart", examples.collect::<String>());
    assert_eq!(workshop.sh("$TARTC run Examples.tart"), "t 2\na 1\ni 1\nn 1\n");
}
