//! Feeds damaged trees and depfiles to their readers. Each must fail cleanly, or give a module that reads back.
//!
//! `PROPTEST_CASES` and `TATIN_FUZZ_SEED` make a longer or a different run.

use std::path::Path;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use tatin_formats::module;

use super::launcher::{clang_tree, gcc_tree};
use super::open_tree::{OpenModule, OpenNode};
use super::{SourceList, depfile};
use crate::inspect::{Access, Binary};

const JSON: &str = r#"{"language": "l", "module": "m", "root": {"kind": "A", "span": [1, 2, 4294967295, 4], "file": "a",
    "children": [{"kind": "B", "role": "r", "name": "n", "symbol": "s", "fields": {"x": -1, "name": [true]}}, {"kind": "B"}]}}"#;
const CLANG: &str = r#"{"kind": "T", "inner": [{"kind": "F", "name": "f", "loc": {"file": "a.c", "line": 1, "col": 4294967295},
    "range": {"begin": {"spellingLoc": {"col": 2}, "expansionLoc": {"col": 1, "tokLen": 3}}, "end": {"line": 2, "col": 9}},
    "type": {"qualType": "int"}, "inner": [{}, {"kind": "R", "referencedDecl": {"kind": "V", "name": "v"}, "value": 1}]}]}"#;
const GCC: &str = "\n;; Function f (null)\n\n@1 bind_expr type: @2 body: @3\n@2 void_type name: @5\n\
    @3 call_expr fn: @4 0: @6 1: @1 line: 4\n@4 function_decl name: @5 srcp: a.c:2\n@5 identifier_node strg: f lngt: 1\n\
    @6 string_cst strg: é: @1 lngt: 7\n";

static BINARY: LazyLock<Binary> = LazyLock::new(|| Binary::open(Path::new("/bin/sh"), Access::Read).unwrap());

/// `text` with some of its stretches put in place of others.
fn damaged(text: &'static str) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec((any::<Index>(), 0..12usize, any::<Index>(), 0..12usize), 0..8).prop_map(
        move |edits| {
            edits.into_iter().fold(text.as_bytes().to_vec(), |mut bytes, (to, removed, from, added)| {
                let to = to.index(bytes.len() + 1);
                bytes.splice(
                    to..bytes.len().min(to + removed),
                    text.bytes().skip(from.index(text.len())).take(added),
                );
                bytes
            })
        },
    )
}

fn reads_back(root: OpenNode) {
    let module = OpenModule { language: String::new(), module: String::new(), root };
    let module = module.into_module(SourceList::default()).unwrap();
    let record = module.write().unwrap();
    assert_eq!(module::read_section(&record).next(), Some(Ok(module)));
}

fn seed() -> u64 {
    std::env::var("TATIN_FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(seed()), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_json_tree(bytes in damaged(JSON)) {
        OpenModule::parse(&bytes).into_iter().for_each(|module| reads_back(module.root));
    }

    #[test]
    fn clangs_dump(bytes in damaged(CLANG)) {
        clang_tree::read(&bytes[..], &|_| true).into_iter().for_each(reads_back);
    }

    #[test]
    fn gccs_dump(bytes in damaged(GCC)) {
        reads_back(gcc_tree::read(&String::from_utf8_lossy(&bytes), &BINARY, &[Path::new("a.c")]));
    }

    #[test]
    fn a_depfile(bytes in damaged("a\\ b.o: c$$.h \\\n d\\#.h | e\n# f\ng:\n")) {
        prop_assert!(depfile::prerequisites(&bytes).iter().all(|path| !path.as_os_str().is_empty()));
    }
}
