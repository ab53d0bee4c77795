//! `tatin diff`.

use serde_json::{Value, json};

use crate::support::{Workshop, items};

/// The difference that a `sed` script makes to `shapes.c`.
fn difference(flags: &str, script: &str, function: &str) -> (Option<i32>, Value) {
    let workshop = Workshop::with(&["shapes.c"]);
    workshop.write("edit.sed", script);
    workshop.sh(&format!(
        "cc -g {flags} shapes.c -o old && sed -i -f edit.sed shapes.c && cc -g {flags} shapes.c -o new"
    ));
    let run = workshop.tatin(format!("diff --json old new {function}").trim_end());
    (run.code, serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr)))
}

fn lists(document: &Value) -> Value {
    json!([document["changed"], document["added"], document["removed"]])
}

#[test]
fn an_added_and_an_edited_function_are_exactly_those() {
    let script = "25a int extra(int x) { return puts(\"moves every string\") + x * 1.5; }\ns/weight \\* counter/& + 3/";
    for flags in ["-O0", "-O2", "-O2 -c", "-O2 -fno-pie -no-pie", "-O2 -static", "-O2 -shared -fPIC"] {
        let (code, document) = difference(flags, script, "");
        assert_eq!((code, lists(&document)), (Some(1), json!([["classify"], ["extra"], []])), "{flags}");
    }
}

#[test]
fn moving_lines_is_no_difference() {
    let (code, document) = difference("-O2", "1a \\\\n\\n", "");
    assert_eq!((code, lists(&document)), (Some(0), json!([[], [], []])));
}

#[test]
fn data_that_the_instructions_only_point_at_counts() {
    let cases = [
        ("s/\"ten\"/\"TEN\"/", json!(["classify"])),
        ("s/case 12:/case 15:/", json!(["classify"])),
        ("s/hello/howdy/", json!(["greeting"])),
        ("s/{3, -4}/{3, -5}/", json!(["corners"])),
        ("s/char last;/short last;/", json!(["shape"])),
    ];
    for (script, changed) in cases {
        assert_eq!(lists(&difference("-O2", script, "").1), json!([changed, [], []]), "{script}");
    }
}

#[test]
fn one_function_is_aligned_and_jumps_that_only_moved_are_equal() {
    let (code, document) = difference("-O0", "s/weight \\* counter/& + 3/", "classify");
    let differing: Vec<_> =
        items(&document["instructions"]).iter().filter(|row| row["differs"] == true).collect();
    assert_eq!(
        (code, differing.len(), &differing[0]["old"], &differing[0]["new"]["text"]),
        (Some(1), 1, &Value::Null, &json!("add eax, 3"))
    );
}
