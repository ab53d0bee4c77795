//! Records through every linker and packaging, clang's trees, and DWARF's own sums.

use serde_json::{Value, json};

use crate::support::{Workshop, column, items, named};

fn state_of(workshop: &Workshop, file: &str, source: &str) -> Value {
    let files: Value =
        serde_json::from_str(&workshop.tatin(&format!("sync {file} --json")).stdout).expect(file);
    let found =
        items(&files).iter().find(|it| it["path"].as_str().is_some_and(|path| path.ends_with(source)));
    found.map_or(Value::Null, |it| json!([it["state"], it["changed"]]))
}

#[test]
fn records_survive_linking_and_packaging() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.write("odd.c", "int odd(int n) {\n  return n & 1;\n}\n");
    workshop.sh(
        "$TATIN cc --ast clang-22 -g -ffunction-sections -c shapes.c; $TATIN cc --ast gcc -g -gz -c odd.c
         for linker in bfd lld mold; do
             clang-22 -fuse-ld=$linker shapes.o odd.o -o $linker
             clang-22 -fuse-ld=$linker -Wl,--gc-sections,--compress-debug-sections=zlib shapes.o odd.o -o $linker-small
         done
         ld -r shapes.o odd.o -o joined.o; cc joined.o -o joined; ar rc lib.a shapes.o odd.o
         objcopy --compress-debug-sections=zstd bfd zstd
         objcopy --only-keep-debug bfd split.debug; objcopy --strip-all --add-gnu-debuglink=split.debug bfd split
         strip -g bfd -o stripped",
    );
    let files = "bfd lld mold bfd-small lld-small mold-small joined.o joined lib.a zstd split";
    for file in files.split(' ') {
        assert_eq!(column(&workshop.json(&format!("ast {file}")), "module"), "shapes.c, odd.c", "{file}");
        workshop.text(&format!("sync {file} --strict"));
    }
    workshop.sh("sed -i 's/long sum = 0/long sum = 1/' shapes.c");
    for file in files.split(' ') {
        assert_eq!(state_of(&workshop, file, "shapes.c"), json!(["changed", ["total"]]), "{file}");
    }
    assert_eq!(workshop.tatin("ast stripped").code, Some(2));

    workshop.text("embed bfd-small --source odd.c");
    assert_eq!(items(&workshop.json("modules bfd-small")).len(), 3);
}

#[test]
fn dwarf_sums_serve_where_there_is_no_record() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("clang-22 -g shapes.c -o plain; clang-22 -g -fno-integrated-as shapes.c -o reversed; sed -i 's/$/\\r/' shapes.c");
    for file in ["plain", "reversed"] {
        assert_eq!(state_of(&workshop, file, "shapes.c"), json!(["current", []]), "{file}");
    }
    assert!(workshop.text("sync plain").contains("only macros"));
    workshop.sh("sed -i s/ten/TEN/ shapes.c; touch plain");
    assert_eq!(state_of(&workshop, "plain", "shapes.c"), json!(["changed", []]));
    assert!(workshop.tatin("embed plain --source shapes.c").stderr.contains("MD5"));
}

#[test]
fn clangs_tree_is_pruned_to_the_project_and_linked_to_its_code() {
    let workshop = Workshop::with(&[]);
    workshop.write("half.h", "#define HALF(x) ((x) / 2)\ninline int third(int n) { return n / 3; }\n");
    workshop.write("a.cpp", "#include <utility>\n#include \"half.h\"\nstruct Box { int n; Box(int n); };\nBox::Box(int n) : n(HALF(n * n) + third(n)) {}\n");
    workshop.sh("$TATIN cc --ast clang++-22 -g -c a.cpp");
    let root = &workshop.json("ast a.o")[0]["root"];
    assert_eq!(column(&root["children"], "name"), "third, Box, Box");
    assert_eq!(named(&root["children"], "third")["file"], json!(workshop.path("half.h")));
    assert!(root["children"][2]["symbol"].as_str().is_some_and(|symbol| symbol.starts_with("_ZN3BoxC")));

    use tatin::inspect::selection::{Program, Selection, Target};
    let program = Program::new(workshop.open("a.o"), None);
    let tree = program.binary.modules()[0].tree.as_ref().unwrap();
    let product = tree.root().descendants().find(|node| node.text_field("opcode") == Some("*")).unwrap();
    let selection =
        program.select(&Target::Node(0, product.id()), &Selection::default(), Default::default()).unwrap();
    let listing = selection.listing.as_ref().unwrap();
    assert_eq!((product.span().line, product.span().column), (4, 26));
    assert!(
        listing.instructions.iter().any(|it| it.text.starts_with("imul") && selection.touches(&it.range()))
    );
}

#[test]
fn cmake_builds_through_the_launcher() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(shapes C)\nadd_executable(shapes shapes.c)\n",
    );
    workshop.sh("cmake -B build -DCMAKE_C_COMPILER=clang-22 \"-DCMAKE_C_COMPILER_LAUNCHER=$TATIN;cc;--ast\"; cmake --build build");
    assert!(workshop.text("ast build/shapes shapes.c").contains("FunctionDecl classify"));
    assert!(!workshop.sh("cmake --build build").contains("Building"), "a second build has nothing to do");
}

#[test]
fn clangs_relative_tables_do_not_differ_for_having_moved() {
    let workshop = Workshop::with(&[]);
    let table = "const char *day(int n) { static const char *const days[] = {\"mon\", \"tue\", \"wed\"}; return days[n]; }\nint main(void) {}\n";
    workshop.write("old.c", table);
    workshop.write("moved.c", format!("const char *first(void) {{ return \"moves the others\"; }}\n{table}"));
    workshop.write("edited.c", table.replace("tue", "TUE"));
    workshop.sh("for name in old moved edited; do clang-22 -O2 $name.c -o $name; done");
    let changed = |new: &str| workshop.tatin(&format!("diff old {new}")).stdout.matches('~').count();
    assert_eq!((changed("moved"), changed("edited")), (0, 1));
}
