//! Generated code is ordinary input, and what is past a limit is refused.

use crate::support::{Mode, Project, options, rendered};

fn program(declarations: &str, body: &str) -> Project {
    let main = format!(
        "{declarations}\n@EntryPoint def main(args:String[]) {{\nvar n = args.size;\n{body}\ntart.io.Console.cout.write(n);\n}}\n"
    );
    Project::new(&[("app/Main.tart", &main)])
}

fn prints(declarations: &str, body: &str) -> String {
    let project = program(declarations, body);
    let output = project.output(&options(), Mode::Plain);
    assert_eq!(project.output(&Mode::Optimized.options(), Mode::Plain), output);
    output
}

#[test]
fn a_sum_of_5000_terms() {
    assert_eq!(prints("", &format!("n = n{};", " + n".repeat(4_999))), "5000");
}

#[test]
fn a_chain_of_2000_else_ifs() {
    let branches: String =
        (0..2_000).rev().map(|key| format!("if n == {key} {{ {} }} else ", key + 7)).collect();
    assert_eq!(prints("", &format!("n = {branches}{{ 0 }};")), "8");
}

#[test]
fn a_function_of_50000_statements() {
    assert_eq!(program("", &"n += 1;\n".repeat(50_000)).output(&options(), Mode::Plain), "50001");
}

#[test]
fn calls_that_wait_for_their_type_nest_without_blowing_up() {
    let nested = (0..200).fold("1".to_owned(), |inner, depth| format!("pick({inner}, {depth})"));
    let overloads = "def pick[%T](a:T, b:T) -> T { return b; } def pick(a:bool, b:int) -> bool { return a; }";
    assert_eq!(prints(overloads, &format!("n = {nested};")), "199");
}

#[test]
fn what_is_past_a_limit_is_an_error() {
    let doubling: String =
        (1..40).map(|level| format!("macro m{level} {{ m{0}(); m{0}(); }}\n", level - 1)).collect();
    let deep: String = (1..20)
        .map(|level| {
            format!("macro m{level} -> int {{ return m{}(){}; }}\n", level - 1, " + 1".repeat(9_000))
        })
        .collect();
    let chain: String = (0..110_000).map(|index| format!("let c{index} = c{};\n", index + 1)).collect();
    let cases = [
        (format!("macro m0 -> int {{ return 1; }}\n{deep}"), "m19();".into(), "nested too deeply"),
        (format!("{chain}let c110000 = 1;"), String::new(), "nested too deeply"),
        (String::new(), format!("n = n{};", " + n".repeat(30_000)), "deep"),
        (String::new(), format!("n = {}1{};", "(".repeat(100_000), ")".repeat(100_000)), "nest"),
        (String::new(), "var cells:NativeArray[int, 1_000_000_000];".into(), "larger than 256 MiB"),
        ("class Deep[%T] : Deep[T[]] {}".into(), "Deep[int]();".into(), "does not end"),
        ("def count[%N:int]() { count[N + 1](); }".into(), "count[0]();".into(), "does not end"),
        (format!("macro m0 {{}}\n{doubling}"), "m39();".into(), "too large"),
        (
            "macro twice(n:int) -> int { return n + n; }".into(),
            format!("n = {}n{};", "twice(".repeat(40), ")".repeat(40)),
            "too large",
        ),
    ];
    for (declarations, body, cause) in cases {
        let outcome = program(&declarations, &body).build(&options());
        assert!(
            !outcome.succeeded && rendered(&outcome).contains(cause),
            "{cause}: {:.2000}",
            rendered(&outcome)
        );
    }
}
