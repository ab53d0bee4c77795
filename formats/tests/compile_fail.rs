//! What the node declaration is for: a kind that an operation lacks stops the build, and is named.

#[test]
fn a_missing_kind_or_pair_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
