//! The standard library, through its own tests in Tart and through what programs print.

use crate::support::Workshop;

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library/suite");

fn run_suite(prefix: &str, flags: &str) {
    let report = Workshop::with(&[]).sh(&format!("{prefix} $TARTC test {flags} '{SUITE}' 2>&1 || true"));
    let outcomes: Vec<_> = report.lines().filter(|line| !line.starts_with("[Running]")).collect();
    assert_eq!(outcomes, [&["[OK     ]"; 12][..], &["Modules passed: 12 of 12"]].concat());
}

#[test]
fn the_suite_passes_plain_and_under_stress() {
    run_suite("", "");
    run_suite("TART_GC_STRESS=1", "");
}

#[test]
fn the_suite_passes_optimised_and_under_stress() {
    run_suite("", "-O");
    run_suite("TART_GC_STRESS=1", "-O");
}

#[test]
fn the_console_reads_lines_and_keeps_its_output_in_order() {
    let workshop = Workshop::with(&["Echo.tart"]);
    workshop.sh("$TARTC build Echo.tart -o echo");
    let output = workshop.sh(r"printf 'one\r\ntwö\nrest\nof it' | ./echo 'a b' 2>errors");
    assert_eq!(output, "./echo|a b\n? <one>\n? <twö>\n2.5 from C\n*rest\nof it");
    assert_eq!(workshop.read("errors"), b"to cerr\n1 2\nleast -9223372036854775808\n");
}

#[test]
fn a_line_is_answered_before_the_next_arrives() {
    let workshop = Workshop::with(&["Echo.tart"]);
    // The second line is made from the answer to the first, so a reader that waits for more never ends.
    let dialogue = r#"mkfifo answers; $TARTC build Echo.tart -o echo
        { exec 3<answers; printf 'ping\r'; read -r _ <&3; read -r answer <&3; echo "$answer"; exec >&-; cat <&3 >rest; } |
        timeout 20 ./echo >answers 2>/dev/null"#;
    workshop.sh(dialogue);
    assert!(workshop.read("rest").starts_with(b"? <? <ping>>\n"));
}

#[test]
fn debug_assertions_and_the_test_runner_print_what_they_promise() {
    let workshop = Workshop::with(&["Reports.tart"]);
    workshop.sh("$TARTC build Reports.tart -o reports");
    let run = |case: &str| {
        workshop.sh(&format!("./reports {case} 2>&1 && echo 0 || echo $?")).replace(&workshop.root(), "")
    };
    assert_eq!(run("true"), "Reports.tart:24: Assertion failed: n == 2\n1\n");
    assert_eq!(run("false"), "Reports.tart:25: Assertion failed, expected false: n == 1\n1\n");
    assert_eq!(run("eq"), "Reports.tart:26: Assertion failure, expected: 1 + 1, actual value: 1\n1\n");
    assert_eq!(run("ne"), "Reports.tart:27: Assertion failure: 1 not expected to equal 1\n1\n");
    assert_eq!(run("fail"), "flushed\ngave up after 1\n1\n");
    assert_eq!(run("empty"), "Empty: No tests found!\n1\n");
    assert_eq!(run("package"), "Running tests in package: absent\nNo modules found!\n1\n");
    let sample = "[Running] Sample.testFirst\nup\ndown\nSample.testFirst failed:\n\
        Reports.tart:10: Assertion failed: no\n[FAIL   ]\n[Running] Sample.testSecond\nup\ndown\n";
    assert_eq!(run("module"), format!("{sample}Empty: No tests found!\n1\n"));
    assert!(run("finalizer").starts_with("Exception in a finalizer: tart.core.Exception: late\n  at "));
    assert!(run("finalizer").ends_with("\n0\n"));
}
