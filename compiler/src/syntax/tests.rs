//! The trees that the grammar gives, the errors that it words, and its limits.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tatin_formats::tree::{Node, Value};

use super::{MAX_NESTING, parse, rewrite};
use crate::diagnostic::SourceFile;

fn file(text: &str) -> Arc<SourceFile> {
    Arc::new(SourceFile { path: "Test.tart".into(), text: Some(text.into()) })
}

/// A node as `Kind(field ...)`, with names and integers bare.
fn outline(node: Node<'_>) -> String {
    let parts: Vec<String> = node
        .fields()
        .filter_map(|(field, value)| match value {
            Value::Node(child) => Some(outline(child)).filter(|text| text != "Header()"),
            Value::List(list) if !list.is_empty() => {
                Some(format!("[{}]", list.map(outline).collect::<Vec<_>>().join(" ")))
            }
            Value::Text(text) if field.name == "doc" => Some(format!("{text:?}")),
            Value::Text(text) if (node.kind().name.as_str(), field.name.as_str()) != ("Argument", "text") => {
                Some(text.into())
            }
            Value::Flag(true) => Some(field.name.clone()),
            _ => None,
        })
        .collect();
    match node.kind().name.as_str() {
        "Name" | "Integer" | "Primitive" | "Modifier" => parts.concat(),
        kind => format!("{kind}({})", parts.join(" ")),
    }
}

/// Each line of `sources` with its rewritten tree, parsed between `before` and `after`.
fn trees(before: &str, sources: &str, after: &str, container: &str) -> String {
    let show = |source: &str| {
        let file = file(&format!("{before}{source}\n{after}"));
        let tree = rewrite(parse(&file).unwrap_or_else(|errors| panic!("{}", errors[0])).root()).unwrap();
        let container = tree.root().descendants().find(|node| node.kind().name == container).unwrap();
        format!("{source}\n    {}\n", container.children().map(outline).collect::<Vec<_>>().join("\n    "))
    };
    sources.lines().map(str::trim).map(show).collect()
}

fn errors(text: &str) -> String {
    parse(&file(text)).err().unwrap().iter().map(|error| format!("{error}\n")).collect()
}

#[test]
fn statements() {
    let sources = "a - b - c * -d << 1 & m == 0 or not e == f and g;
        a is not null and b not in c isa T;
        a.b(1, k = 2)[3]?.c++; ++a.b; 2. + .5f + 1_0e-3 + 'x' + \"s\";
        a, b = c = b, a; x.y <<= 2;;
        let a, b:int = 1, 2; var v = [1, 2,]; let k = { 4 }
        if a { } else if let b = c { } else { } -1;
        let s = if a { 1 } else { 2 } + 3;
        switch a, b { case 1 case 2 { } case * { } }
        match v { as n:int { } else { } as s:String? { } } match v as n:A or B { } else { }
        while var x = f() { break if x; continue; } do { } while a; repeat { }
        for i = 0; i < n; ++i { } for ;; { } for k, v:int in m { }
        try { } catch e:E { throw if a; } catch (@T :F) { } catch { } else { } finally { }
        throw if a { b } else { c }; throw e if c; return a, b; return
        with a = f(), b:T = g() { } with(1);
        f(fn n:int -> int { n }, fn :A -> fn -> B, static fn, readonly(T), char[](8), super.x);";
    insta::assert_snapshot!(trees("def f {", sources, "}", "Block"));
}

#[test]
fn declarations() {
    let sources = "import a.b.C as D; import namespace a.N;
        /** Doc. */ @A.B[int](x = 1) private static def f[%T <: A, %N:int = 2 + 1, %Ts...](a:T, b = 1, :*Ts; c:int...) -> T;
        class C[%Q(?), int] : A[T].B, I { import x.Y; override (x) { } undef g; def h x:Q(T)^ -> (A, B)[] { } }
        interface I { def p:int { get; final set (v:int) { } } def [i:int]:T? { @A get { } set; } }
        enum E : uint8 { @A X = 1, /**< First. */ /** Second. */ Y, }
        namespace N { private { let a = 1; var b:fn :A -> B or C; } typealias T:NativeArray[int, N * 2]; }
        if DEBUG : def f; else if X { struct S { } } else { protocol P { } }
        macro m[%T](x:T) { x } var v:int; ///< Trailing.";
    insta::assert_snapshot!(trees("", sources, "", "Module"));
}

#[test]
fn one_run_reports_each_error() {
    insta::assert_snapshot!(errors(
        "import a.;
class C {
  def f(a:int,) { }
  def g {
    let x = 1
    if x && y { oops( }
    else { }
    for i = 0; i < ; ++i { }
    let class = \"é\" # 1;
    f(\"open);
  }
  42;
  def h { if a = b { } }
}
}"
    ));
}

#[test]
fn a_missing_brace_is_traced_to_its_block() {
    insta::assert_snapshot!(errors("class C {\n  def f {\n    if a {\n      g();\n  }\n  def g { }\n}\n"));
}

#[test]
fn habits_of_other_languages_draw_advice() {
    for (source, advice) in [
        ("def f(): int {}", "follows `->`"),
        ("def f(int a) {}", "`name:Type`"),
        ("class A extends B {}", "bases follow a colon"),
        ("class A { override def f {} }", "in place of `def`"),
        ("import a.*;", "`import namespace`"),
        ("def f { int a; }", "`var name:Type`"),
        ("def f { new A(); }", "there is no `new`"),
        ("def f { if a return; }", "always has braces"),
        ("def f { if a {} elif b {} }", "`else if`"),
        ("def f { a ? 1 : 2; }", "`if c { a } else { b }`"),
        ("def f { for (;;) {} }", "loops are written"),
        ("def f { switch a { case 1, 2 {} } }", "`case 1 case 2"),
        ("def f { switch a { default {} } }", "`case *`"),
        ("def f { match a { case 1 {} } }", "`as name:Type"),
        ("def f { try {} catch (E e) {} }", "`catch name:Type`"),
        ("def f { 1.toString(); }", "in parentheses"),
    ] {
        let said = errors(source);
        assert!(said.contains(advice), "{said}");
    }
}

#[test]
fn reserved_features_are_named() {
    let statements = "yield 1;|for i in 1..9 { }|def g { }|f(x for x in xs);|let m = {k -> v};|let a, rest... = xs;|\
        f(v as T);|var x:optional T;|a === b;|a ** b;|a :: b;|var x:long double;|let café = 1;|f(class : A { });";
    let members = "extend T { }|friend X;|def f(virtual a:A);|overload def f;|def f[%T](a:T) where T;|class C[%C[?]] { }";
    let sources = statements
        .split('|')
        .map(|text| format!("def f {{ {text} }}"))
        .chain(members.split('|').map(Into::into));
    let messages: Vec<String> =
        sources.map(|text| parse(&file(&text)).err().unwrap().remove(0).message).collect();
    insta::assert_snapshot!(messages.join("\n"));
}

/// The first error of a function body, if it has one.
fn first_error(body: String) -> Option<String> {
    let check = move || {
        let file = file(&format!("def f {{ {body} }}"));
        let tree = parse(&file).map_err(|mut errors| errors.remove(0).message);
        tree.and_then(|tree| rewrite(tree.root()).map_err(|invalid| invalid.to_string())).err()
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap()
}

#[test]
fn generated_code_is_ordinary_input() {
    assert_eq!(first_error(format!("{}1", "1 + ".repeat(5_000))), None);
    assert_eq!(first_error(format!("{}{{ }}", "if a { } else ".repeat(2_000))), None);
    assert_eq!(first_error(format!("{}1{}", "(".repeat(4_000), ")".repeat(4_000))), None);
}

#[test]
fn deeper_nesting_is_refused() {
    for opener in ["(", "{", "-", "fn -> ", "readonly(A["] {
        let error = first_error(format!("{opener} ").repeat(2 * MAX_NESTING));
        assert_eq!(error.unwrap(), "the code is nested more than 5000 deep", "{opener}");
    }
    assert_eq!(
        first_error(format!("a{}", ".b".repeat(30_000))).unwrap(),
        "the tree is nested more than 20000 deep"
    );
}

#[test]
fn nested_choices_do_not_multiply() {
    assert_eq!(first_error(format!("{}1{}", "readonly(A[".repeat(200), "]) + 1".repeat(200))), None);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Config::default() })]

    #[test]
    fn any_text_gives_a_tree_or_errors_that_render(
        text in r#"(def |class |if |else |for |match |as |fn |let |import |throw |try |case |a |1|é|\n|/\*|\*/|[-{}()\[\];:,.=%@"'\\ ]){0,40}"#
    ) {
        if let Err(errors) = parse(&file(&text)) {
            prop_assert!(!errors.is_empty());
            prop_assert!(errors.iter().all(|error| error.to_string().contains("Test.tart:")));
        }
    }
}
