//! What a Tart program says when it fails, and what its tables and its optimised code look like.

use crate::support::{Workshop, column, items};

/// The output and the exit status of `Failures.tart`, with bare file names.
fn fail(workshop: &Workshop, command: &str) -> String {
    workshop.sh(&format!("{command} 2>&1 && echo 0 || echo $?")).replace(&workshop.root(), "")
}

#[test]
fn each_failure_says_what_and_where_with_or_without_optimisation() {
    let workshop = Workshop::with(&["Failures.tart"]);
    for flags in ["", "-O"] {
        workshop.sh(&format!("$TARTC build {flags} Failures.tart -o failures"));
        let run = |case: &str| fail(&workshop, &format!("TART_HEAP_LIMIT_MB=40 ./failures '{case}'"));
        let at = |function: &str, line: u32| format!("  at {function} (Failures.tart:{line})\n");
        let fatal = |cause: &str| format!("started\nFatal error: {cause}\n");

        assert_eq!(run("divide"), fatal("division by zero") + &at("divide", 9) + &at("main", 32) + "1\n");
        assert_eq!(run("null"), fatal("null reference") + &at("sizeOf", 11) + &at("main", 33) + "1\n");
        let uncaught =
            "started\nunwinding\nException: tart.core.IndexError: index 1 is out of range for size 1\n";
        assert_eq!(run("throw"), format!("{uncaught}{}{}1\n", at("rethrow", 23), at("main", 38)));
        for (case, cause, last_frames) in [
            ("stack", "stack overflow", at("descend", 13) + &at("main", 34)),
            ("stack in C", "stack overflow", at("descendIntoC", 15) + &at("main", 35)),
            ("hoard", "out of memory", at("hoard", 19) + &at("main", 36)),
            ("huge", "out of memory", at("main", 37)),
        ] {
            let output = run(case);
            assert!(
                output.starts_with(fatal(cause).trim_end()) && output.ends_with(&(last_frames + "1\n")),
                "{output}"
            );
            assert!(output.lines().count() < 80, "{output}");
        }
    }
    let limited = fail(&workshop, "ulimit -v 200000; ./failures hoard");
    assert!(limited.starts_with("started\nFatal error: out of memory\n  at "), "{limited}");
}

#[test]
fn a_stripped_program_names_functions_but_no_files() {
    let workshop = Workshop::with(&["Failures.tart"]);
    workshop.sh("$TARTC build --strip Failures.tart -o failures");
    let output = fail(&workshop, "./failures divide");
    assert_eq!(output, "started\nFatal error: division by zero\n  at divide (:0)\n  at main (:0)\n1\n");
}

#[test]
fn unwind_rules_hold_while_a_large_frame_is_probed() {
    let workshop = Workshop::with(&[]);
    let function =
        |size| format!("def of{size}(n:int) -> int {{ var a:NativeArray[int, {size}]; return a[n]; }}\n");
    workshop.write("Frames.tart", function(1000) + &function(9000));
    workshop.sh("$TARTC compile Frames.tart -o frames.o");
    assert_eq!(workshop.json("verify frames.o --only unwind").to_string(), "[]");
}

#[test]
fn a_global_that_the_linker_drops_is_no_root() {
    let workshop = Workshop::with(&["Failures.tart"]);
    workshop.sh("$TARTC compile Failures.tart -o failures.o; $TARTC build Failures.tart -o failures");
    let statics = |file: &str| column(&workshop.json(&format!("roots {file}"))["statics"], "name");
    assert!(statics("failures.o").contains("unused"));
    assert!(statics("failures").contains(".used") && !statics("failures").contains("unused"));
}

#[test]
fn the_optimiser_leaves_no_call_iterator_or_check_in_simple_loops() {
    let workshop = Workshop::with(&["Loops.tart"]);
    assert_eq!(workshop.sh("$TARTC build -O --stages Loops.tart -o loops; ./loops"), "6 6 14 12\n");
    let graph = |function: &str, stage: &str| workshop.text(&format!("cfg loops {function} --stage {stage}"));
    let losses = [("overRange", "call "), ("byIndex", "ult "), ("squares", "allocate "), ("area", "call v")];
    for (function, lost) in losses {
        assert!(graph(function, "lowered").contains(lost), "{}", graph(function, "lowered"));
        assert!(!graph(function, "flow").contains(lost), "{}", graph(function, "flow"));
    }
    assert!(!graph("overRange", "flow").contains("allocate "), "{}", graph("overRange", "flow"));
    assert_eq!(graph("byIndex", "flow").matches("check_null").count(), 1);
    assert!(graph("area", "flow").contains(" = 12"), "{}", graph("area", "flow"));

    let code = workshop.json("disasm loops overRange");
    let inlined = items(&code).iter().any(|line| {
        let frames =
            &workshop.json(&format!("dwarf loops --address {}", line["address"].as_str().unwrap()))["frames"];
        items(frames).len() == 2 && column(frames, "function").contains("next")
    });
    assert!(inlined, "no instruction comes from the library's iterator");
}

#[test]
fn memory_stays_within_three_times_the_live_data_and_is_given_back() {
    const NURSERY: u64 = 32 << 20;
    /// The program itself, the C library, and the rounding of each space to huge pages.
    const REST: u64 = 8 << 20;
    let workshop = Workshop::with(&["Footprint.tart"]);
    workshop.sh("$TARTC build -O Footprint.tart -o footprint");
    for shape in ["50000 4", "500000 10", "600 10000"] {
        let output = workshop.sh(&format!("./footprint {shape}"));
        let figures: Vec<u64> = output.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
        let [live, peak, left] = figures[..] else { panic!("{output}") };
        assert!(peak <= 3 * live + NURSERY + REST, "{shape}: {output}");
        assert!(left <= NURSERY, "{shape}: {output}");
    }
}
