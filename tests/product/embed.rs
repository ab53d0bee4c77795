//! `tatin embed` and `tatin cc`.

use serde_json::{Value, json};

use crate::support::{Workshop, column};
use crate::sync::verdict;

fn program() -> Workshop {
    let workshop = Workshop::with(&[]);
    workshop.write("a.c", "int main(void)\n{\n\n\n    return 7;\n}\n");
    workshop.sh("cc -g a.c -o a");
    workshop
}

#[test]
fn a_tree_reads_back_as_it_was_given_and_the_program_still_runs() {
    let workshop = program();
    let module = json!({"language": "toy", "module": "m", "root": {
        "kind": "File", "span": [1, 1, 7, 1], "file": workshop.path("a.c"), "children": [
            {"kind": "Def", "span": [1, 1, 6, 2], "role": "items", "name": "main", "symbol": "main", "children": [
                {"kind": "Int", "span": [5, 12, 5, 13], "fields": {"value": -7, "bits": 32, "hex": false, "type": {"of": [1]}, "é": "\u{1b}"}},
                {"kind": "Made", "span": null, "file": "elsewhere.toy", "role": "note"}]}]}});
    workshop.write("tree.json", format!("\u{feff}{module}"));
    workshop.text("embed a --ast tree.json");
    let once = workshop.read("a");
    workshop.text("embed a --ast tree.json");
    assert!(once == workshop.read("a"), "embedding again changes nothing");
    assert_eq!(workshop.json("ast a m"), json!([module]));
    assert!(!workshop.text("ast a").contains('\u{1b}'));
    assert_eq!(
        workshop.sh("./a || echo $?; readelf -aW a 2>&1 | grep -ci 'warning\\|error' || true"),
        "7\n0\n"
    );

    workshop.sh("sed -i s/7/8/ a.c");
    assert_eq!(verdict(&workshop, "a", "/a.c"), (1, json!("changed"), json!(["main"])));
    assert_eq!(workshop.tatin("ast a other").code, Some(1));
}

#[test]
fn a_depfile_stamps_a_binary() {
    let workshop = program();
    workshop.sh("echo '#define X' > 'my b.h' && cc -include 'my b.h' -MD -MP a.c -o a");
    workshop.text("embed a --depfile a.d");
    workshop.text("embed a --source a.c");
    assert_eq!(verdict(&workshop, "a", "my b.h").1, "current");
}

#[test]
fn stale_code_is_never_stamped() {
    let workshop = program();
    let before = workshop.read("a");
    let refusal = |script: &str| {
        workshop.sh(script);
        let run = workshop.tatin("embed a --source a.c");
        assert!(run.code == Some(1) && workshop.read("a") == before, "{script}");
        run.stderr
    };
    assert!(
        refusal("sleep 0.02; cp -p a.c old; sed -i s/7/8/ a.c; touch -r old a.c").contains("written after")
    );
    assert!(refusal("echo 'int main() {}' > a.c; touch a").contains("the DWARF has code for line 6"));
}

#[test]
fn a_bad_tree_is_one_clear_line() {
    let workshop = program();
    let nested = |depth: usize| {
        format!(
            r#"{{"language": "", "module": "", "root": {}{}}}"#,
            r#"{"kind": "N", "children": ["#.repeat(depth),
            "]}".repeat(depth)
        )
    };
    for (json, cause) in [
        ("{", "EOF"),
        (r#"{"language": "x"}"#, "missing field"),
        (r#"{"root": {"kind": "N", "childs": []}}"#, "unknown field `childs`"),
        (&nested(100_000), "nested more than 20000"),
    ] {
        workshop.write("tree.json", json);
        let run = workshop.tatin("embed a --ast tree.json");
        assert!(
            run.code == Some(2) && run.stderr.contains("tree.json") && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
    workshop.write("tree.json", nested(15_000));
    workshop.text("embed a --ast tree.json");
    assert_eq!(workshop.text("ast a --json").matches("\"N\"").count(), 15_000);
}

#[test]
fn the_launcher_changes_nothing_that_the_compiler_says_or_writes() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.write("bad.c", "#warning noted\nint x = ;\n");
    for arguments in [
        "-c bad.c",
        "--version",
        "-E shapes.c",
        "-Wall -MMD -c shapes.c -o /dev/null -MF /dev/stdout",
        "-x c -c - -o in.o",
    ] {
        let run = |launcher: &str| {
            workshop.sh(&format!("echo 'int y;' | {launcher} cc {arguments} 2>&1 || echo status $?"))
        };
        assert_eq!(run("$TATIN cc --ast"), run(""), "{arguments}");
    }
    workshop.sh("echo '-c shapes.c -o \"my shapes.o\"' > flags && $TATIN cc cc @flags && mv my*.o b.o");
    assert_eq!(verdict(&workshop, "b.o", "/stdio.h").1, "current");
    workshop.sh("cc shapes.c && $TATIN cc cc -x c-header shapes.c");
    assert_eq!(
        workshop.tatin("sync a.out").code,
        Some(2),
        "a file that the compiler did not write is left alone"
    );
    assert_eq!(workshop.tatin("cc no-such-compiler a.c").code, Some(2));
}

#[test]
fn an_edit_during_the_compile_leaves_the_object_stale() {
    let workshop = program();
    // The edit is undone, so the text alone would not tell.
    workshop.write("editing-cc", "#!/bin/sh\ncase \"$*\" in *-M*) exec cc \"$@\";; esac\nsed -i s/7/8/ a.c; cc \"$@\"; sed -i s/8/7/ a.c\n");
    assert!(
        workshop
            .sh("chmod +x editing-cc && $TATIN cc ./editing-cc -c a.c 2>&1")
            .contains("changed during the compile")
    );
    assert_eq!(verdict(&workshop, "a.o", "/a.c").1, "changed");
}

#[test]
fn the_compilers_own_tree_has_each_function() {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.sh("$TATIN cc --ast cc -g -c shapes.c");
    let modules = workshop.json("ast shapes.o");
    let functions: Value = crate::support::items(&modules[0]["root"]["children"])
        .iter()
        .filter(|it| it["symbol"].is_string())
        .cloned()
        .collect();
    assert!(column(&functions, "symbol").contains("fail, classify, total, main"), "{functions}");
    assert_eq!(crate::support::named(&functions, "total")["span"][0], 57);
}
