//! The commands and examples of the manual work.

use std::path::Path;

use crate::support::Workshop;
use crate::support::pages::{ROOT, run_page, run_sample};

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
    run_sample("stale");
}

#[test]
fn the_language_page_compiles() {
    let workshop = Workshop::with(&[]);
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/tart.md")).expect("the page");
    let examples = page.split("```tart\n").skip(1).filter_map(|rest| rest.split("```").next());
    workshop.write("Examples.tart", examples.collect::<String>());
    assert_eq!(workshop.sh("$TARTC run Examples.tart"), "t 2\na 1\ni 1\nn 1\n");
}
