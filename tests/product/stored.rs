//! A library of each format version, as the compiler of its day wrote it, must still import and show.
//!
//! Each is `samples/make/lib`, built with `tartc lib`. They are never built again: a new version adds a file.

use crate::support::{Workshop, column, named};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn a_library_of_each_version_imports_and_shows() {
    for version in 1..=tatin_formats::module::FORMAT.version {
        let workshop = Workshop::with(&[]);
        workshop.sh(&format!(
            "cp '{ROOT}/tests/stored/version-{version}.a' units.a; cp '{ROOT}/samples/make/app/Main.tart' ."
        ));
        let said = workshop.sh("$TARTC run Main.tart -I units.a --explain 2>&1");
        assert!(
            said.contains("units.Length: source (from its stored tree: another version")
                || said.contains("units.Length: cache"),
            "{said}"
        );
        assert!(said.ends_with("Five foot ten is 1778 mm.\n"), "{said}");

        assert_eq!(column(&workshop.json("ast units.a"), "module"), "units.Imperial, units.Length");
        assert_eq!(
            named(&workshop.json("functions units.a"), "units.Imperial.feet")["symbol"],
            "units.Imperial.feet(int64)"
        );
        assert!(workshop.text("cfg units.a feet --stage flow").contains("inches"));
        assert!(workshop.text("roots units.a toString").contains("self"));
        workshop.text("verify units.a");
    }
}
