//! Tart programs in gdb, and their debug information under LLVM's verifier.

use crate::support::Workshop;

fn built(flags: &str) -> Workshop {
    let workshop = Workshop::with(&["Inspected.tart"]);
    workshop.sh(&format!("$TARTC build {flags} Inspected.tart -o inspected"));
    workshop
}

/// Runs to a place, gives gdb more commands, and checks that its answers hold each text in turn.
fn session(workshop: &Workshop, place: &str, commands: &[&str], expected: &[&str]) {
    session_with("", workshop, place, commands, expected);
}

fn session_with(flags: &str, workshop: &Workshop, place: &str, commands: &[&str], expected: &[&str]) {
    let commands: String = commands.iter().map(|command| format!(" -ex '{command}'")).collect();
    let output = workshop.sh(&format!(
        "gdb -nx -q -batch {flags} -ex 'break {place}' -ex run{commands} inspected 2>&1 || true"
    ));
    let output = output.replace(&workshop.root(), "");
    expected.iter().fold(&output[..], |rest, text| {
        rest.split_once(text).unwrap_or_else(|| panic!("no `{text}` in order in:\n{output}")).1
    });
}

#[test]
fn a_breakpoint_has_its_parameters_and_its_callers() {
    let frames =
        ["#0  describe (item=0x", "times=1) at Inspected.tart:25", "in main () at Inspected.tart:46"];
    let fields =
        ["bytes = \"café\"", "= 3\n", "= 7\n", "Item$type>, id = 7}", "at = {x = 3, y = 0}, next = 0x0}"];
    let commands = ["bt", "print item->name", "print item->at.x", "print item->id", "print *item"];
    session(&built(""), "Inspected.tart:25", &commands, &[&frames[..], &fields[..]].concat());
}

#[test]
fn every_kind_of_variable_prints() {
    let workshop = built("");
    let locals = [
        "bytes = \"afé!\"",
        "captured = 15",
        "colour = GREEN",
        "pair = {_0 = 1, _1 = 120 U'x'}",
        "double = 2.5}",
        "elements = {1, 2, 3}",
        "= 41\n",
        "bytes = \"two\"",
        "bytes = \"text\"",
    ];
    let commands = ["info locals", "print counter", "print words->elements[1]", "print either.String"];
    session(&workshop, "Inspected.tart:47", &commands, &locals);
    session(&workshop, "Inspected.tart:42", &["print captured", "print step"], &["= 10\n", "= 5\n"]);
    session(&workshop, "Point::shift", &["next", "print self"], &["by=3", "{x = 3, y = 0}"]);
}

#[test]
fn the_printers_in_the_program_show_values_as_tart_writes_them() {
    let commands = ["print *text", "print words[1]", "up", "print *item", "info locals"];
    let expected = [
        "(words=array of 2 = {...}, text=\"café\")",
        "$1 = \"café\"",
        "$2 = \"two\"",
        "name = \"café\", at = {x = 3, y = 0}",
        "absent = void",
        "unset = null",
        "ages = map of 2 = {[\"Ada\"] = 36, [\"Eve\"] = null}",
        "list = list of 2 = {4, 5}",
        "amount = 2.5",
        "either = \"text\"",
        "words = array of 2 = {\"one\", \"two\"}",
    ];
    session_with("-iex 'set auto-load safe-path /'", &built(""), "count", &commands, &expected);
}

#[test]
fn a_variable_is_visible_only_inside_its_scope() {
    let workshop = built("");
    for line in [46, 49] {
        session(&workshop, &format!("Inspected.tart:{line}"), &["print inner"], &["No symbol \"inner\""]);
    }
}

#[test]
fn stepping_follows_the_source() {
    let commands = ["next", "step", "next", "finish", "next", "next", "next"];
    let lines = ["\n45\t", "\n46\t", "\n25\t", "\n26\t", "Value returned", "\n47\t", "\n49\t", "\n50\t"];
    session(&built(""), "Inspected.tart:45", &commands, &lines);
}

#[test]
fn inlined_calls_are_frames() {
    session(
        &built("-O"),
        "describe",
        &["bt"],
        &["#0  describe (", "Inspected.tart:25", "main (", "Inspected.tart:46"],
    );
}

#[test]
fn llvm_accepts_the_debug_information() {
    for flags in ["", "-O"] {
        assert!(built(flags).sh("llvm-dwarfdump-22 --verify inspected").ends_with("No errors.\n"));
    }
}
