//! A full disk, or a kill in the middle of a write, leaves the old file whole.
//!
//! A limit on the size of files gives both: a write past it fails if its signal is ignored, and kills otherwise.

use crate::support::Workshop;

const FULL_DISK: &str = "trap '' XFSZ";
const KILL: &str = "ulimit -c 0";

/// Runs `command`, which writes `output`, with room for `blocks` of 512 bytes in a file.
fn leaves_whole(shop: &Workshop, command: &str, output: &str, blocks: usize) {
    let old = shop.read(output);
    for ending in [FULL_DISK, KILL] {
        let listing = shop.sh("ls -A");
        let said = shop.sh(&format!("({ending}; ulimit -f {blocks}; exec {command}) 2>&1 || echo failed"));
        assert!(said.ends_with("failed\n") && !said.contains("panicked"), "{command}: {said}");
        assert!(shop.read(output) == old, "{command} changed {output}");
        if ending == FULL_DISK {
            assert!(said.contains("File too large"), "{command}: {said}");
            assert_eq!(shop.sh("ls -A"), listing, "{command} left something behind");
        }
    }
}

#[test]
fn tartc_keeps_its_old_outputs() {
    let shop = Workshop::with(&["Inspected.tart"]);
    shop.sh("mkdir source; mv Inspected.tart source");
    for (command, output) in [
        ("$TARTC build source/Inspected.tart -o program", "program"),
        ("$TARTC compile source/Inspected.tart -o object.o", "object.o"),
        ("$TARTC lib source -o library.a", "library.a"),
        ("$TARTC doc source -o .", "index.html"),
    ] {
        shop.sh(&format!("{command}; echo 'def more{} {{}}' >> source/Inspected.tart", command.len()));
        leaves_whole(&shop, command, output, if output == "index.html" { 0 } else { 8 });
    }
    // The cache was cut short too.
    shop.sh("$TARTC run source/Inspected.tart");
}

#[test]
fn embed_keeps_the_binary() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -g shapes.c -o shapes");
    let just_the_copy = shop.read("shapes").len() / 512;
    for blocks in [1, just_the_copy + 1] {
        leaves_whole(&shop, "$TATIN embed shapes --source shapes.c", "shapes", blocks);
    }
}

#[test]
fn the_launcher_keeps_what_the_compiler_wrote() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -pipe -c shapes.c -o plain.o");
    let blocks = shop.read("plain.o").len().div_ceil(512);
    for ending in [FULL_DISK, KILL] {
        let command = "$TATIN cc cc -pipe -c shapes.c";
        let said =
            shop.sh(&format!("rm -f shapes.o; ({ending}; ulimit -f {blocks}; exec {command}) 2>&1 || true"));
        assert!(shop.read("shapes.o") == shop.read("plain.o"));
        assert_eq!(said.contains("nothing is recorded"), ending == FULL_DISK, "{said}");
    }
}
