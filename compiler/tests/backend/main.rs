//! The code generator and the runtime, driven by flow graphs that no Tart source gives.
#![cfg(test)]

mod arithmetic;

use std::process::{Command, Output};

use tatin_compiler::codegen::{self, Options};
use tatin_compiler::flow::{
    Base, Binary, Builder, Callee, Comparison, Contents, Convention, Conversion, Data, Linkage, Name,
    ObjectShape, Place, Position, SourceFile, Symbol, Type, Unit, Value, abi,
};
use tatin_compiler::link::{self, Link};

/// A unit with a class `Cell { next: Cell, number: int }`.
struct Program {
    unit: Unit,
    cell: Symbol,
}

fn next(cell: Value) -> Place {
    Place { base: Base::Object(cell), offset: 8 }
}

fn number(cell: Value) -> Place {
    next(cell).plus(8)
}

impl Program {
    fn new() -> Self {
        let mut unit = Unit::new("Test");
        unit.files.push(SourceFile { path: "Test.tart".into(), module: "Test".into() });
        let cell = unit.symbol("Cell$type");
        let shape = ObjectShape { size: 24, references: vec![8], element: None };
        unit.define_data(
            Linkage::Comdat,
            Data::constant(cell, shape.descriptor(cell, None, Contents::default())),
        );
        Self { unit, cell }
    }

    /// Each function is on a line of its own, counted from 1.
    fn define(
        &mut self,
        name: &str,
        parameters: &[Type],
        results: &[Type],
        body: impl FnOnce(&mut Builder),
    ) -> Symbol {
        let symbol = self.unit.symbol(name);
        let position = Position { line: self.unit.functions.len() as u32 + 1, ..Position::NONE };
        let mut builder = Builder::new(symbol, Name::plain(name), position, parameters, results);
        builder.function.never_inline = true;
        body(&mut builder);
        self.unit.define_function(Linkage::Exported, builder.finish());
        symbol
    }

    /// The program's status is what `body` gives.
    fn run(mut self, body: impl FnOnce(&mut Builder) -> Value) -> Vec<Output> {
        self.define(abi::symbols::START, &[], &[Type::I32], |b| {
            let status = body(b);
            let status = b.convert(Conversion::Signed, Type::I32, status);
            b.return_(&[status]);
        });
        let directory = tempfile::tempdir().unwrap();
        let (object, program) = (directory.path().join("test.o"), directory.path().join("test"));
        let mut outputs = Vec::new();
        for optimize in [false, true] {
            let options = Options { optimize, verify: true, stages: true, ..Options::default() };
            let bytes =
                codegen::emit(self.unit.clone(), &options, &[]).unwrap_or_else(|error| panic!("{error}"));
            assert!(
                bytes == codegen::emit(self.unit.clone(), &options, &[]).unwrap(),
                "the output is not repeatable"
            );
            std::fs::write(&object, link::archive(&[("test.o", &bytes)]).unwrap()).unwrap();
            link::link(&Link { foreign: std::slice::from_ref(&object), ..Link::default() }, &program)
                .unwrap();
            outputs.extend(
                ["0", "1"]
                    .map(|stress| Command::new(&program).env("TART_GC_STRESS", stress).output().unwrap()),
            );
        }
        outputs
    }
}

fn assert_all(outputs: &[Output], status: i32, errors: &str) {
    for output in outputs {
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(status), errors));
    }
}

/// Runs `body` `count` times, passing a reference from each round to the next.
fn repeat(
    b: &mut Builder,
    count: i64,
    first: Value,
    body: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let ((head, state), again, done) = (b.block_with(&[Type::I64, Type::Ref]), b.block(), b.block());
    let (zero, one, count) = (b.int(0), b.int(1), b.int(count));
    b.jump(head, &[zero, first]);
    b.switch_to(head);
    let more = b.compare(Comparison::Less, state[0], count);
    b.branch(more, again, done);
    b.switch_to(again);
    let (passed, index) = (body(b, state[1]), b.binary(Binary::Add, state[0], one));
    b.jump(head, &[index, passed]);
    b.switch_to(done);
    state[1]
}

fn new_cell(b: &mut Builder, class: Symbol, value: i64) -> Value {
    let (cell, value) = (b.allocate(class, 24, None), b.int(value));
    b.store(number(cell), value);
    cell
}

#[test]
fn a_list_grown_at_its_tail_survives_collections() {
    let program = Program::new();
    let class = program.cell;
    let outputs = program.run(|b| {
        let head = new_cell(b, class, 1);
        let tail = repeat(b, 60_000, head, |b, tail| {
            let cell = new_cell(b, class, 42);
            b.store(next(tail), cell);
            cell
        });
        let reached = repeat(b, 60_000, head, |b, cell| b.load(Type::Ref, next(cell)));
        let (same, value) = (b.compare(Comparison::Equal, reached, tail), b.load(Type::I64, number(reached)));
        let zero = b.int(0);
        b.select(same, value, zero)
    });
    assert_all(&outputs, 42, "");
}

#[test]
fn a_store_that_skips_the_barrier_fails_under_stress() {
    let mut program = Program::new();
    let class = program.cell;
    let smuggle = program.define("smuggle", &[Type::Ref, Type::Ref], &[], |b| {
        let cells = b.parameters();
        let bits = b.convert(Conversion::Bits, Type::I64, cells[1]);
        b.store(next(cells[0]), bits);
        b.return_(&[]);
    });
    let outputs = program.run(|b| {
        let old = new_cell(b, class, 1);
        repeat(b, 2, old, |b, old| {
            let young = new_cell(b, class, 2);
            b.call(smuggle, &[old, young], &[]);
            old
        });
        b.load(Type::I64, number(old))
    });
    for stressed in outputs.iter().skip(1).step_by(2) {
        let errors = String::from_utf8_lossy(&stressed.stderr);
        assert!(errors.contains("a write barrier or a root is missing"), "{errors}");
    }
}

#[test]
fn an_exception_unwinds_through_c_and_keeps_the_roots_beyond_it() {
    let mut program = Program::new();
    let class = program.cell;
    let compare = program.define("compare", &[Type::I64, Type::I64], &[Type::I32], |b| {
        new_cell(b, class, 0);
        let thrown = new_cell(b, class, 30);
        b.throw(thrown);
    });
    let (entry, qsort) = (program.unit.symbol("compare$c"), program.unit.symbol("qsort"));
    program.unit.define_c_entry(Linkage::Local, entry, compare, &[Type::I64, Type::I64], &[Type::I32]);
    let outputs = program.run(|b| {
        let (kept, items) = (new_cell(b, class, 12), b.declare(16, 8, &[], None));
        let (handler, caught) = b.handler_block();
        b.set_handler(Some(handler));
        let arguments = [b.address(items), b.int(2), b.int(8), b.address(entry)];
        b.call_with(Convention::C, Callee::Direct(qsort), &arguments, &[]);
        b.set_handler(None);
        b.unreachable();
        b.switch_to(handler);
        new_cell(b, class, 0);
        let (first, second) = (b.load(Type::I64, number(kept)), b.load(Type::I64, number(caught)));
        b.binary(Binary::Add, first, second)
    });
    assert_all(&outputs, 42, "");
}

#[test]
fn traps_name_their_cause_and_their_frames() {
    type Body = fn(&mut Builder, Value, Value) -> Value;
    let cases: [(&str, Body); 2] = [
        ("division by zero", |b, _, zero| b.binary(Binary::Divide, zero, zero)),
        ("null reference", |b, null, _| {
            b.check_null(null);
            b.load(Type::I64, number(null))
        }),
    ];
    for (cause, body) in cases {
        let mut program = Program::new();
        let faulty = program.define("faulty", &[Type::Ref, Type::I64], &[Type::I64], |b| {
            let result = body(b, b.parameters()[0], b.parameters()[1]);
            b.return_(&[result]);
        });
        let outputs = program.run(|b| {
            let arguments = [b.null(), b.int(0)];
            b.call(faulty, &arguments, &[Type::I64])[0]
        });
        assert_all(
            &outputs,
            1,
            &format!("Fatal error: {cause}\n  at faulty (Test.tart:1)\n  at tart.start (Test.tart:2)\n"),
        );
    }
}

#[test]
fn endless_recursion_is_a_stack_overflow() {
    let mut program = Program::new();
    let endless = program.define("endless", &[], &[], |b| {
        b.call(b.function.symbol, &[], &[]);
        b.return_(&[]);
    });
    for output in program.run(|b| {
        b.call(endless, &[], &[]);
        b.int(0)
    }) {
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.starts_with("Fatal error: stack overflow\n  at endless (Test.tart:1)\n"), "{errors}");
        assert!(
            errors.contains(" more frames\n") && errors.ends_with("  at tart.start (Test.tart:2)\n"),
            "{errors}"
        );
    }
}
