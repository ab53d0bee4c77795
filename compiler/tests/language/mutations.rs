//! No input makes the compiler panic, or produce a graph that its verifier refuses.
//!
//! Each case is a rule's test with a few tokens changed. `TATIN_FUZZ_ROUNDS` and `TATIN_FUZZ_SEED` make a longer
//! or a different run.

use std::panic::catch_unwind;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use tatin_compiler::driver::{self, Options};

use crate::support::{Project, options, rendered};

const TYPES: [&str; 14] = [
    "int",
    "ubyte",
    "void",
    "double",
    "bool",
    "char",
    "String",
    "Object",
    "Null",
    "int?",
    "(int, String)",
    "String[]",
    "(int or void)",
    "NativeArray[String, 9]",
];
const VALUES: [&str; 14] = [
    "0",
    "-1",
    "1.5",
    "null",
    "true",
    "'c'",
    "\"s\"",
    "[]",
    "(1, 2)",
    "void()",
    "self",
    "{ return; }",
    "fn { }",
    "0x1_0000_0000_0000_0000",
];

/// Runs of letters and digits, and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut rest = text;
    std::iter::from_fn(|| {
        let first = rest.chars().next()?;
        let length = if is_word(first) {
            rest.find(|it| !is_word(it)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
    .collect()
}

/// Most changes keep the syntax valid, so that they reach the later stages.
fn mutate(text: &str, choose: &mut impl FnMut(usize) -> usize) -> String {
    let original = tokens(text);
    let mut mutated = original.clone();
    let words: Vec<_> =
        (0..original.len()).filter(|&at| original[at].starts_with(char::is_alphanumeric)).collect();
    for _ in 0..=choose(2) {
        let at = words[choose(words.len())];
        let alike = |other: &&usize| **other > 0 && at > 0 && original[**other - 1] == original[at - 1];
        let neighbours: Vec<_> =
            words.iter().filter(alike).filter(|other| other.abs_diff(at) < 400).collect();
        match choose(9) {
            8 => {
                // Moves a run of tokens, which mostly breaks the syntax.
                let (from, to) = (choose(original.len()), choose(original.len()));
                mutated[to..]
                    .iter_mut()
                    .zip(&original[from..])
                    .take(choose(12))
                    .for_each(|(old, new)| *old = new);
            }
            _ if TYPES.contains(&original[at]) => mutated[at] = TYPES[choose(TYPES.len())],
            _ if original[at].starts_with(char::is_numeric) => mutated[at] = VALUES[choose(VALUES.len())],
            0 => mutated[choose(original.len())] = original[choose(original.len())],
            1 => mutated[at] = "",
            2 => mutated[at] = TYPES[choose(TYPES.len())],
            3 => mutated[at] = VALUES[choose(VALUES.len())],
            _ if !neighbours.is_empty() => mutated[at] = original[*neighbours[choose(neighbours.len())]],
            _ => {}
        }
    }
    mutated.concat()
}

#[test]
fn mutated_programs_are_compiled_or_refused() {
    let setting = |name, default: u128| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let mut sources = [crate::sources_in("rules"), crate::sources_in("errors")].concat();
    sources.retain(|path| !path.ends_with("Runaway.tart"));
    sources.sort();
    let seed =
        TestRng::from_seed(RngAlgorithm::XorShift, &(setting("TATIN_FUZZ_SEED", 40) + 1).to_le_bytes());
    let mut runner = TestRunner::new_with_rng(Default::default(), seed);
    let mut choose = |below: usize| (0..below).new_tree(&mut runner).unwrap().current();
    let project = Project::new(&[]);
    let mut faults = Vec::new();
    for case in 0..setting("TATIN_FUZZ_ROUNDS", 40) {
        let source = &sources[choose(sources.len())];
        let (name, original) =
            (source.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(source).unwrap());
        let text = mutate(&original, &mut choose);
        project.write(name, &text);
        let options = Options {
            optimize: case % 2 == 1,
            search: vec![source.parent().unwrap().to_owned()],
            ..options()
        };
        let said = catch_unwind(|| {
            rendered(&driver::compile(&project.path(name), &project.path("out.o"), None, &options))
        });
        let said = said.unwrap_or_else(|_| "error: cannot compile without panicking".into());
        if let Some(fault) = said.lines().find(|line| {
            line.starts_with("error: cannot compile") || line.contains("depends on a declaration")
        }) {
            let changed: Vec<_> = text.lines().filter(|line| !original.contains(line)).collect();
            eprintln!("case {case}, {name}: {fault}\n{}", changed.join("\n"));
            faults.push(case);
        }
    }
    assert!(faults.is_empty(), "{faults:?}");
}
