//! What is particular to C++ and to Rust.

use crate::support::{Workshop, column, items, named};

#[test]
fn cpp_names_bases_and_landing_pads() {
    for compiler in ["g++ -O0", "g++ -O2", "clang++-22 -O2 -fstandalone-debug", "g++ -O2 -c"] {
        let shop = Workshop::with(&["trees.cpp"]);
        shop.sh(&format!("{compiler} -g trees.cpp -o out"));
        assert!(shop.text("disasm out count").starts_with("trees::Node<long>::count() const"), "{compiler}");
        assert!(shop.tatin("cfg out scale").stderr.contains("trees::scale(double)"));
        assert_eq!(shop.json("cfg out scale(int)")["function"], "trees::scale(int)");
        let node = &shop.json("types out Counted")[0];
        assert_eq!(
            (column(&node["members"], "offset"), &node["name"]),
            ("0, 8".into(), &"trees::Counted".into())
        );
        assert!(
            named(&shop.json("globals out"), "root")["type"]
                .as_str()
                .unwrap()
                .starts_with("trees::Node<long")
        );
        let graph = shop.json("cfg out guarded");
        assert!(
            items(&graph["blocks"]).iter().any(|block| column(&block["edges"], "kind").contains("unwind")),
            "{compiler}"
        );
        assert!(
            items(&graph["blocks"]).iter().all(|block| block["reachable"] == true),
            "{compiler}: {graph}"
        );
        assert_eq!(shop.json("verify out").to_string(), "[]");
    }
}

#[test]
fn rust_variants_values_and_unchecked_tables() {
    for level in ["0", "2"] {
        let shop = Workshop::with(&["tokens.rs"]);
        shop.sh(&format!("rustc -g -Copt-level={level} tokens.rs -o out"));
        let variants = &shop.json("types out tokens::Token")[0]["variants"];
        assert_eq!(column(variants, "name"), "Number, Word, Plus, Minus, End");
        assert_eq!(column(&named(variants, "Word")["members"], "type"), "bool, &str");
        assert_eq!(
            column(&shop.json("globals out tokens::FIRST"), "value"),
            "Word {text = \"let\", upper = false}"
        );
        assert_eq!(column(&shop.json("globals out tokens::NOTHING"), "value"), "None");
        assert_eq!(shop.text("cfg out weigh").matches("  case ").count(), 5);
        assert!(shop.text("verify out").contains("0 errors"));
    }
}
