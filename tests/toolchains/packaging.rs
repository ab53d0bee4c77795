//! One small program, packaged in every way, gives the same answers.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Workshop, address, column, items, named};

/// Each leaves the program in `out`. `$CC` has the optimisation level.
const PACKAGINGS: &[&str] = &[
    "$CC -g shapes.c -o out -no-pie -fno-PIE",
    "$CC -g shapes.c -o out -static",
    "$CC -g shapes.c -o out -fuse-ld=gold",
    "$CC -g shapes.c -o out -fuse-ld=lld -B/usr/lib/llvm-22/bin",
    "$CC -g shapes.c -o out -fuse-ld=mold",
    "$CC -g shapes.c -o out -Wl,-z,pack-relative-relocs",
    "$CC -g shapes.c -o out -Wl,--emit-relocs",
    "$CC -g shapes.c -o out -shared -fPIC -fno-semantic-interposition",
    "$CC -g shapes.c -o out -fno-plt -fcf-protection",
    "$CC -g shapes.c -o out -c",
    "$CC -g shapes.c -o out -c -fno-PIE -ffunction-sections -fdata-sections",
    "$CC -g -c shapes.c other.c; ld -r other.o shapes.o -o out",
    "$CC -g -c shapes.c other.c; ar rcs out other.o shapes.o",
    "$CC -g -c shapes.c other.c; ar rcsT out other.o shapes.o",
    "$CC -gdwarf-2 shapes.c -o out",
    "$CC -gdwarf-3 shapes.c -o out",
    "$CC -gdwarf-4 shapes.c -o out",
    "$CC -g -gdwarf64 shapes.c -o out",
    "$CC -g -gz=zlib shapes.c -o out",
    "$CC -g -gz=zlib shapes.c -o out -c",
    "$CC -g shapes.c -o out; objcopy --compress-debug-sections=zlib-gnu out",
    "$CC -g shapes.c -o out; objcopy --compress-debug-sections=zstd out",
    "$CC -g -gsplit-dwarf -c shapes.c other.c; $CC other.o shapes.o -o out",
    "$CC -g -gsplit-dwarf -c shapes.c; mv shapes.o out",
    "$CC -gdwarf-4 -gsplit-dwarf -c shapes.c other.c; $CC other.o shapes.o -o out",
    "$CC -gdwarf-4 -gsplit-dwarf -c shapes.c other.c; $CC other.o shapes.o -o out; dwp -e out; rm *.dwo",
    "$CC -g -gsplit-dwarf -c shapes.c other.c; $CC other.o shapes.o -o out; llvm-dwp-22 other.dwo shapes.dwo -o out.dwp; rm *.dwo",
    "$CC -gdwarf-4 -fdebug-types-section shapes.c -o out",
    "$CC -g -fdebug-types-section shapes.c -o out",
    "$CC -g -fdebug-types-section shapes.c -o out -c",
    "$CC -g -fdebug-types-section -gsplit-dwarf -c shapes.c; $CC shapes.o -o out",
    "$CC -g shapes.c -o out -Wl,--build-id=none; objcopy --only-keep-debug out out.debug; strip out; objcopy --add-gnu-debuglink=out.debug out",
    "$CC -g shapes.c -o out -Wl,--build-id=0xabcdef01; mkdir -p ids/.build-id/ab; objcopy --only-keep-debug out ids/.build-id/ab/cdef01.debug; strip out",
    "$CC -gdwarf-4 shapes.c other.c -o out; dwz out",
    "$CC -gdwarf-4 shapes.c other.c -o out -Wl,--build-id; cp out twin; dwz -m shared.debug out twin",
    "$CC -gdwarf-4 shapes.c other.c -o out; cp out twin; dwz --dwarf-5 -m shared.debug out twin",
    "$CC -g -flto -rdynamic shapes.c other.c -o out",
    "$CC -g -ffunction-sections other.c shapes.c -o out -Wl,--gc-sections",
    "$CC -g -ffunction-sections other.c shapes.c -o out -Wl,--gc-sections,--icf=all -fuse-ld=lld -B/usr/lib/llvm-22/bin",
];

/// A second unit that shares types with the first, and that a linker may drop.
const OTHER: &str = "#include <stdio.h>\nint unused(FILE *file) { return fileno(file) * 3; }\n";

/// What must not depend on the packaging.
fn answers(shop: &Workshop) -> Value {
    let ask = |question: &str| {
        serde_json::from_str::<Value>(
            &shop.sh(&format!("TATIN_DEBUG_DIRS=ids $TATIN {question} --json 2>&1 || true")),
        )
        .expect(question)
    };
    let globals = ask("globals out");
    let value = |name| json!([named(&globals, name)["type"], named(&globals, name)["value"]]);
    let (details, graph) = (ask("functions out classify --details"), ask("cfg out classify"));
    let classify = named(&details, "classify");
    let mut cases: Vec<String> = items(&graph["blocks"])
        .iter()
        .flat_map(|block| items(&block["edges"]))
        .map(|edge| edge["cases"].to_string())
        .filter(|cases| cases != "[]")
        .collect();
    cases.sort();
    let references = ask("xrefs out counter");
    let write = items(&references).iter().find(|reference| reference["kind"] == "write").expect("a write");
    let at_write = ask(&format!("dwarf out --address {:#x}", address(&write["address"])));
    let listing = column(&ask("disasm out classify --source"), "text");
    let locations = column(&at_write["variables"], "location");
    json!({
        "globals": [value("unit"), value("greeting"), value("corners"), value("counter")],
        "layout": ask("types out shape")[0]["members"],
        "function": [classify["signature"], classify["line"], column(&classify["variables"], "name").contains("code")],
        "cases": cases,
        "frames": [column(&at_write["frames"], "function"), column(&at_write["frames"], "line")],
        "is_located": locations.contains('r'),
        "names": (["puts", "\"ten\"", "counter", "fail"].map(|name| listing.contains(name))),
        "errors": items(&ask("verify out")).iter().filter(|finding| finding["severity"] == "error").collect::<Vec<_>>(),
    })
}

fn built(compiler: &str, commands: &str) -> Workshop {
    let shop = Workshop::with(&["shapes.c"]);
    shop.write("other.c", OTHER);
    shop.sh(&format!("CC='{compiler}'; {commands}"));
    shop
}

#[test]
fn every_packaging_gives_the_same_answers() {
    for compiler in ["gcc -O0", "gcc -O2", "clang-22 -O0", "clang-22 -O2"] {
        let expected = answers(&built(compiler, "$CC -g shapes.c -o out"));
        assert_eq!(expected["frames"], json!(["bump, classify", "35, 47"]));
        assert_eq!(expected["cases"], json!(["[10]", "[11]", "[12,13]", "[14]", "[15]", "[16]", "[17]"]));
        assert_eq!(expected["errors"], json!([]));
        // clang's LTO needs a plugin for bfd, and llvm-dwp never finishes on gcc's DWARF 5.
        let impossible = if compiler.starts_with("clang") { "-flto" } else { "llvm-dwp" };
        let is_possible = |commands: &&&str| !commands.contains(impossible);
        let differing = PACKAGINGS.par_iter().filter(is_possible).filter_map(|commands| {
            let found = answers(&built(compiler, commands));
            let keys = expected.as_object()?.iter().filter(|(key, value)| found[key] != **value);
            // Here gcc 12 really does end locations inside instructions, as gdb's `info scope` confirms.
            let is_known_defect = compiler == "gcc -O2" && commands.contains("-gdwarf-4 -gsplit-dwarf");
            let keys = keys.filter(|(key, _)| !(is_known_defect && *key == "errors"));
            let differences: Vec<String> =
                keys.map(|(key, value)| format!("{key}: {} is not {value}", found[key])).collect();
            (!differences.is_empty())
                .then(|| format!("{compiler}: {commands}\n  {}\n", differences.join("\n  ")))
        });
        let report: String = differing.collect();
        assert!(report.is_empty(), "{report}");
    }
}

#[test]
fn a_missing_dwo_is_named_and_lines_still_work() {
    let shop = built("gcc -O2", "$CC -g -gsplit-dwarf -c shapes.c; $CC shapes.o -o out; rm shapes.dwo");
    let run = shop.tatin("disasm out total --source");
    assert!(
        run.stdout.contains("sum += classify") && run.stderr.contains("shapes.dwo is missing"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_debug_file_of_another_build_is_not_used() {
    let shop = built(
        "gcc",
        "$CC -g shapes.c -o out; strip out; $CC -g -O2 shapes.c -o out.debug; objcopy --add-gnu-debuglink=out.debug out",
    );
    let run = shop.tatin("types out shape");
    assert!(run.code == Some(2) && run.stderr.contains("another build"), "{}", run.stderr);
}

#[test]
fn folded_functions_keep_their_own_variables() {
    let shop = Workshop::with(&[]);
    shop.write(
        "twins.c",
        "int first(int a) { return a * 5; }\nint second(int b) { return b * 5; }\nint main(void) {}\n",
    );
    shop.sh("clang-22 -g -O1 -ffunction-sections twins.c -o out -fuse-ld=lld -Wl,--icf=all");
    let functions = shop.json("functions out");
    assert_eq!(named(&functions, "first")["address"], named(&functions, "second")["address"]);
    assert_eq!(shop.json("functions out first --details")[0]["signature"], "int first(int a)");
}

#[test]
fn other_architectures_are_named() {
    let shop = Workshop::with(&[]);
    shop.write("f.c", "int f(void) { return 1; }\n");
    for (target, name) in [
        ("aarch64-linux", "AArch64"),
        ("i386-linux", "i386"),
        ("x86_64-apple-macos", "Mach-O"),
        ("x86_64-windows", "COFF"),
        ("wasm32", "WebAssembly"),
    ] {
        shop.sh(&format!("clang-22 --target={target} -c f.c -o f.o"));
        let run = shop.tatin("info f.o");
        assert!(run.code == Some(2) && run.stderr.contains(name), "{target}: {}", run.stderr);
    }
}
