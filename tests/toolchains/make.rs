//! The samples that make builds.

use crate::support::pages::run_sample;

#[test]
fn make_builds_a_library_and_a_program() {
    run_sample("make");
}

#[test]
fn the_launcher_sample_catches_what_make_misses() {
    run_sample("launcher");
}

#[test]
fn the_missed_root_is_found_as_its_sample_says() {
    run_sample("missed-root");
}
