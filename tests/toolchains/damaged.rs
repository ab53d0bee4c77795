//! Random damage to other compilers' output causes no panic.

use tatin::inspect::verify::Check;
use tatin::inspect::{Access, Binary};

use crate::statepoints;
use crate::support::{Workshop, damage};

#[test]
fn llvm_stack_maps() {
    let shop = statepoints::compiled("-O2");
    damage::survives(&shop, "cells.o", "stackmaps", 60);
}

#[test]
fn ocaml_frame_tables() {
    let shop = Workshop::with(&["roots.ml"]);
    shop.sh("ocamlopt -g -c roots.ml");
    damage::survives(&shop, "roots.o", ".data", 60);
}

#[test]
fn go_tables() {
    let shop = Workshop::with(&[]);
    shop.write("tiny.go", "package main\nfunc main() {}\n");
    shop.sh("go build -ldflags='-s -w' tiny.go");
    // The function table, the stack maps, and the module's description of both.
    for target in ["gopclntab", ".rodata", ".noptrdata"] {
        damage::survives_with(&shop, "tiny", target, 2, |damaged| {
            let Ok(binary) = Binary::open(damaged, Access::Read) else { return };
            binary.static_roots();
            binary
                .all_safepoints()
                .iter()
                .step_by(500)
                .for_each(|safepoint| _ = binary.stack_frame(safepoint));
            binary.verify(&[Check::Roots]);
        });
    }
}

#[test]
fn clangs_cpp() {
    let shop = Workshop::with(&["trees.cpp"]);
    shop.sh("clang++-22 -g -O2 -c trees.cpp");
    damage::survives(&shop, "trees.o", "", 20);
}
