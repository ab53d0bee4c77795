//! Random well-typed programs, whose results are worked out as they are written.
//!
//! Each variable is an integer of some width, kept in one of several kinds of storage. Loops are unrolled
//! by interpreting their statements, so the expected values never depend on the compiler.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tatin_compiler::analysis::Integer;
use tatin_compiler::driver::{self, Options};
use tatin_compiler::modules::Library;
use tatin_compiler::syntax;

use crate::support::{Mode, Project, assert_succeeded, options};

const FUNCTIONS: usize = 40;

const PRELUDE: &str = "
interface Source[%T] { def read -> T; }
class Cell[%T] : Source[T] {
  var value:T;
  def construct(value:T) { self.value = value; }
  def read -> T { return value; }
}
struct Pair[%T] {
  var note:String;
  var value:T;
  def put(new:T) { note = new; value = T.parse(note); }
}
class Holder[%T] { var pair:Pair[T]; }
class Jump : Exception {}
def viaInterface[%T](source:Source[T]) -> T { return source.read(); }
def viaUnion[%T](value:T) -> T or String or void { return value; }
macro twice[%T](value:T) -> T { return value + value; }
";

/// How each variable is declared, and then how it is named.
const STORAGE: [(&str, &str); 6] = [
    ("var local:T = 1;", "local"),
    ("let cell = Cell[T](1);", "cell.value"),
    ("let cells:T[] = [0, 1];", "cells[1]"),
    ("var pair:Pair[T]; pair.put(1);", "pair.value"),
    ("let holder = Holder[T](); holder.pair.put(1);", "holder.pair.value"),
    ("var captured:T = 1; let peek = fn -> T { return captured; };", "captured"),
];

#[derive(Clone, Debug)]
enum Expr {
    Constant(i8),
    Variable(usize),
    Binary(usize, Box<Expr>, Box<Expr>),
    Choice(Box<[Expr; 4]>),
    Detour(usize, Box<Expr>),
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Expr),
    Put(Expr),
    If(Expr, Expr, Vec<Statement>, Vec<Statement>),
    Repeat(u8, Vec<Statement>),
    /// Throws out of the middle if the value is odd.
    Try(Vec<Statement>, Expr, Vec<Statement>, Vec<Statement>),
}

const OPERATORS: [&str; 10] = ["+", "-", "*", "&", "|", "^", "<<", ">>", "/", "%"];
const DETOURS: [&str; 7] = [
    "viaInterface(Cell[T](@))",
    "typecast[T](viaUnion[T](@))",
    "typecast[T](Object.coerce(@))",
    "(\"s\" + local, @)[1]",
    "(fn -> T { return @; })()",
    "(peek() - captured + @)",
    "twice[T](@)",
];

fn expr() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![any::<i8>().prop_map(Expr::Constant), (0..STORAGE.len()).prop_map(Expr::Variable)];
    leaf.prop_recursive(3, 12, 2, |inner| {
        prop_oneof![
            4 => (0..OPERATORS.len(), inner.clone(), inner.clone()).prop_map(|(op, a, b)| Expr::Binary(op, a.into(), b.into())),
            1 => proptest::array::uniform4(inner.clone()).prop_map(|parts| Expr::Choice(parts.into())),
            2 => (0..DETOURS.len(), inner).prop_map(|(detour, inner)| Expr::Detour(detour, inner.into())),
        ]
    })
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let simple = prop_oneof![4 => (0..STORAGE.len(), expr()).prop_map(|(to, value)| Statement::Assign(to, value)), 1 => expr().prop_map(Statement::Put)];
    let statement = simple.prop_recursive(3, 12, 3, |inner| {
        let block = || proptest::collection::vec(inner.clone(), 1..3);
        prop_oneof![
            (expr(), expr(), block(), block())
                .prop_map(|(a, b, then, otherwise)| Statement::If(a, b, then, otherwise)),
            (0..4_u8, block()).prop_map(|(count, body)| Statement::Repeat(count, body)),
            (block(), expr(), block(), block())
                .prop_map(|(first, test, rest, last)| Statement::Try(first, test, rest, last)),
        ]
    });
    proptest::collection::vec(statement, 2..5)
}

impl Expr {
    fn text(&self) -> String {
        match self {
            Self::Constant(value) => format!("T({value})"),
            Self::Variable(index) => STORAGE[*index].1.into(),
            Self::Binary(op, a, b) if "/%".contains(OPERATORS[*op]) => {
                format!("({} {} ({} | 1))", a.text(), OPERATORS[*op], b.text())
            }
            Self::Binary(op, a, b) => format!("({} {} {})", a.text(), OPERATORS[*op], b.text()),
            Self::Choice(parts) => {
                let [a, b, then, otherwise] = parts.each_ref().map(Self::text);
                format!("(if {a} < {b} {{ {then} }} else {{ {otherwise} }})")
            }
            Self::Detour(detour, inner) => DETOURS[*detour].replace('@', &inner.text()),
        }
    }

    fn value(&self, ty: Integer, variables: &[i128]) -> i128 {
        let of = |expr: &Self| expr.value(ty, variables);
        ty.wrap(match self {
            Self::Constant(value) => (*value).into(),
            Self::Variable(index) => variables[*index],
            Self::Binary(op, a, b) => match (of(a), OPERATORS[*op], of(b)) {
                (a, "+", b) => a + b,
                (a, "-", b) => a - b,
                (a, "*", b) => a.wrapping_mul(b),
                (a, "&", b) => a & b,
                (a, "|", b) => a | b,
                (a, "^", b) => a ^ b,
                (a, "<<", b) => a << b.rem_euclid(ty.bits.into()),
                (a, ">>", b) => a >> b.rem_euclid(ty.bits.into()),
                (a, "/", b) => a / (b | 1),
                (a, _, b) => a % (b | 1),
            },
            Self::Choice(parts) => of(&parts[if of(&parts[0]) < of(&parts[1]) { 2 } else { 3 }]),
            Self::Detour(detour, inner) => {
                of(inner) * if DETOURS[*detour].starts_with("twice") { 2 } else { 1 }
            }
        })
    }
}

fn text(block: &[Statement]) -> String {
    let one = |statement: &Statement| match statement {
        Statement::Assign(to, value) => format!("{} ^= {};\n", STORAGE[*to].1, value.text()),
        Statement::Put(value) => format!("holder.pair.put({});\n", value.text()),
        Statement::If(a, b, then, otherwise) => {
            format!("if {} >= {} {{\n{}}} else {{\n{}}}\n", a.text(), b.text(), text(then), text(otherwise))
        }
        Statement::Repeat(count, body) => format!("for i in range({count}) {{\n{}}}\n", text(body)),
        Statement::Try(first, test, rest, last) => format!(
            "try {{\n{}throw Jump() if {} & 1 == 1;\n{}}} catch :Jump {{ ++local; }} finally {{\n{}}}\n",
            text(first),
            test.text(),
            text(rest),
            text(last)
        ),
    };
    block.iter().map(one).collect()
}

fn interpret(block: &[Statement], ty: Integer, variables: &mut [i128]) {
    for statement in block {
        match statement {
            Statement::Assign(to, value) => variables[*to] ^= value.value(ty, variables),
            Statement::Put(value) => variables[4] = value.value(ty, variables),
            Statement::If(a, b, then, otherwise) => interpret(
                if a.value(ty, variables) >= b.value(ty, variables) { then } else { otherwise },
                ty,
                variables,
            ),
            Statement::Repeat(count, body) => (0..*count).for_each(|_| interpret(body, ty, variables)),
            Statement::Try(first, test, rest, last) => {
                interpret(first, ty, variables);
                if test.value(ty, variables) & 1 == 1 {
                    variables[0] = ty.wrap(variables[0] + 1);
                } else {
                    interpret(rest, ty, variables);
                }
                interpret(last, ty, variables);
            }
        }
    }
}

/// A module whose function `cases` prints a line for each random function, and those lines.
fn module() -> (String, String) {
    let mut runner = TestRunner::deterministic();
    let (mut functions, mut calls, mut expected) = (String::from(PRELUDE), String::new(), String::new());
    let (declarations, names): (Vec<_>, Vec<_>) = STORAGE.into_iter().unzip();
    for index in 0..FUNCTIONS {
        let ty = Integer { bits: 8 << (index / 2 % 4), signed: index % 2 == 0 };
        let body = statements().new_tree(&mut runner).unwrap().current();
        functions += &format!("def f{index}[%T]() {{\n{}\n{}", declarations.join("\n"), text(&body));
        functions += &format!("tart.io.Console.cout.writeLn(\" \".join({}));\n}}\n", names.join(", "));
        calls += &format!("f{index}[{}]();\n", ty.ty());
        let mut variables = [1; STORAGE.len()];
        interpret(&body, ty, &mut variables);
        expected += &(variables.map(|value| value.to_string()).join(" ") + "\n");
    }
    (format!("{functions}def cases {{\n{calls}}}\n"), expected)
}

#[test]
fn random_programs_agree_in_every_mode_from_source_and_from_a_library() {
    let (source, expected) = module();
    let project =
        Project::new(&[("src/cases.tart", &source), ("app/Main.tart", "@EntryPoint def main { cases(); }")]);
    for mode in Mode::ALL {
        assert_eq!(
            project.output(&Options { search: vec![project.path("src")], ..mode.options() }, mode),
            expected,
            "{mode:?}"
        );
    }
    assert_succeeded(&driver::library(&project.path("src"), &project.path("cases.a"), &options()));
    std::fs::remove_dir_all(project.path("src")).unwrap();
    // For another processor, the library's code is compiled again from its tree.
    for native_cpu in [false, true] {
        assert_eq!(
            project.output(
                &Options { search: vec![project.path("cases.a")], native_cpu, ..options() },
                Mode::Plain
            ),
            expected
        );
    }
    let file = tatin_compiler::diagnostic::SourceFile { path: String::new(), text: Some(source) };
    let stored = Library::open(&project.path("cases.a")).unwrap().record("cases").unwrap();
    assert!(stored.tree == syntax::parse(&file.into()).ok());
}
