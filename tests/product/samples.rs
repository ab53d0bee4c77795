//! The programs in `samples/`, as their users would run them.

use crate::support::Workshop;

/// Builds a sample as `./sample`, and checks each command's output and status in all three modes.
fn check(sample: &str, setup: &str, cases: &[(&str, &str)]) {
    let workshop = Workshop::with(&[]);
    workshop.sh(setup);
    for (flags, stress) in [("", 0), ("", 1), ("-O", 0), ("-O", 1)] {
        let main = format!("{}/samples/{sample}/Main.tart", env!("CARGO_MANIFEST_DIR"));
        workshop.sh(&format!("$TARTC build {flags} '{main}' -o sample"));
        for (command, expected) in cases {
            let output =
                workshop.sh(&format!("export TART_GC_STRESS={stress}; {command} 2>&1 || echo status $?"));
            assert_eq!(output, *expected, "`{command}` with `{flags}` and stress {stress}");
        }
    }
}

#[test]
fn shapes() {
    let expected = "circle around (4, 3): area 7.068583\ntriangle: area 6.000000\nquadrilateral: area 12.000000\n\
        Garden covers 25.068583. The largest part is the quadrilateral.\n";
    check("shapes", "", &[("./sample", expected)]);
}

#[test]
fn words() {
    let setup = "echo \"The cat's hat, the CAT's café; the end-game -\" > text; echo THE > stop";
    check(
        "words",
        setup,
        &[
            ("./sample -in2 < text", "3 the\n2 cat's\n8 words, 5 distinct\n"),
            (
                "./sample -ia -s stop --min-length=4 text",
                "1 café\n2 cat's\n1 end-game\n4 words, 3 distinct\n",
            ),
            ("./sample absent", "words: absent: No such file or directory\nstatus 1\n"),
            ("./sample --top", "sample: option '--top' needs a value\nTry 'sample --help'.\nstatus 2\n"),
            (
                "./sample --help | grep top,\\\\?\\ N",
                "  -n, --top N            Show this many words; 0 for all\n",
            ),
        ],
    );
}

#[test]
fn json() {
    let setup = r#"printf '%s' '{"a": [1.5e3, true, null], "b": "\ud83d\ude00\n", "c": {}}' > document"#;
    check(
        "json",
        setup,
        &[
            ("./sample -i0 < document", "{\"a\":[1.5e3,true,null],\"b\":\"😀\\n\",\"c\":{}}\n"),
            ("./sample a < document", "[\n  1.5e3,\n  true,\n  null\n]\n"),
            ("./sample a 3 < document", "json: nothing is at '3'\nstatus 1\n"),
            (r"printf '[1,\n 02]' | ./sample", "json: line 2, column 3: expected ']', found '2'\nstatus 1\n"),
        ],
    );
}

#[test]
fn calc() {
    let setup = "printf '%s\\n' '-2^2 + 2^3^2 - 10 % 4' 'let fact = fn n -> if n < 2 then 1 else n * fact(n - 1)' \
        'fact(10)' 'let twice = fn f -> fn x -> f(f(x))' 'twice(sqrt)(81) / 2' '1 +' 'fact(nothing)' '2(3)' > lines";
    let expected = "506\n3628800\n1.5\nerror: expected a value, found the end\nerror: 'nothing' is not defined\n\
        error: expected a function, found 2\nstatus 1\n";
    check("calc", setup, &[("./sample < lines", expected)]);
}

#[test]
fn ffi() {
    check(
        "ffi",
        "mkdir files; cd files; touch page10.txt page9.txt page100.txt cover.png",
        &[
            (
                r"./sample -r '\1.md' '([0-9]+)\.txt' files",
                "page9.txt -> page9.md\npage10.txt -> page10.md\npage100.txt -> page100.md\n",
            ),
            ("./sample . absent", "ffi: absent: No such file or directory\nstatus 1\n"),
            ("./sample '(' 2>&1 | cut -c1-8", "ffi: (: \n"),
        ],
    );
}
