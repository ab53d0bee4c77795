//! The samples that make builds.

use crate::support::Workshop;
use crate::support::pages::run_sample;

#[test]
fn make_builds_a_library_and_a_program() {
    run_sample("make");
}

#[test]
fn the_launcher_sample_catches_what_make_misses() {
    let workshop = Workshop::with(&[]);
    workshop.sh(&format!("cp '{}'/samples/launcher/* . && make clean && make", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(workshop.sh("./primes"), "25 primes below 100\n");
    workshop.text("sync primes --strict");
    workshop.sh("sed -i s/100/1000/ config.h && make --question");
    let sync = workshop.tatin("sync primes");
    let changed: Vec<_> = sync.stdout.lines().filter(|line| line.starts_with("changed")).collect();
    assert!(
        sync.code == Some(1) && matches!(changed[..], [only] if only.ends_with("config.h")),
        "{}",
        sync.stdout
    );
}
