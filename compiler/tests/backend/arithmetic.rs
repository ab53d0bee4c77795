//! The optimiser's constant folding against the processor, on the edges of every type.

use tatin_compiler::flow::{
    Binary, Builder, Callee, Comparison, Convention, Conversion, Place, Type, Unary, Value,
};

use crate::Program;

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

fn edges(b: &mut Builder, ty: Type) -> Vec<Value> {
    if ty.is_float() {
        let numbers = [-0.0, 0.1, -300.7, 5e9, 1.2e19, f64::NEG_INFINITY, f64::NAN];
        return numbers.map(|number| b.float(ty, number)).into();
    }
    let least = 1 << (ty.bits() - 1);
    [1, 67, u64::MAX, least, least - 1, 0x8100_0081_0000_0001].map(|bits| b.constant(ty, bits)).into()
}

fn results(b: &mut Builder, ty: Type) -> Vec<Value> {
    use Binary::*;
    use Comparison::*;
    let binaries = [
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        UnsignedDivide,
        UnsignedRemainder,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        UnsignedShiftRight,
    ];
    let comparisons = [Equal, NotEqual, Less, LessOrEqual, UnsignedLess, UnsignedLessOrEqual];
    let (unaries, binaries, comparisons) = match ty.is_float() {
        true => (&[Unary::Negate, Unary::Sqrt][..], &binaries[..5], &comparisons[..4]),
        false => (
            &[Unary::Negate, Unary::Not, Unary::LeadingZeros, Unary::TrailingZeros][..],
            &binaries[..],
            &comparisons[..],
        ),
    };
    let (operands, zero) = (edges(b, ty), b.constant(ty, 0));
    let mut results = Vec::new();
    for &left in operands.iter().chain([&zero]) {
        results.extend(unaries.iter().map(|&op| b.unary(op, left)));
        for to in INTEGERS.into_iter().chain(FLOATS) {
            results.extend([Conversion::Signed, Conversion::Unsigned].map(|op| b.convert(op, to, left)));
        }
        for &right in &operands {
            results.extend(binaries.iter().map(|&op| b.binary(op, left, right)));
            results.extend(comparisons.iter().map(|&op| b.compare(op, left, right)));
        }
    }
    results
}

/// The bits of a number. Every NaN counts as one.
fn bits_of(b: &mut Builder, mut value: Value) -> Value {
    let ty = b.type_of(value);
    if ty.is_float() {
        let (is_nan, stand_in) = (b.compare(Comparison::NotEqual, value, value), b.float(ty, 12345.0));
        let number = b.select(is_nan, stand_in, value);
        value = b.convert(Conversion::Bits, if ty == Type::F32 { Type::I32 } else { Type::I64 }, number);
    }
    b.convert(Conversion::Unsigned, Type::I64, value)
}

#[test]
fn folding_gives_what_the_machine_code_gives() {
    let mut program = Program::new();
    let write = program.unit.symbol("write");
    let outputs = program.run(|b| {
        let all: Vec<_> = INTEGERS
            .into_iter()
            .chain(FLOATS)
            .map(|ty| {
                let (mut digest, half, prime) = (b.int(0), b.int(32), b.int(0x100_0000_01b3));
                for result in results(b, ty) {
                    let bits = bits_of(b, result);
                    let high = b.binary(Binary::UnsignedShiftRight, digest, half);
                    let mixed = b.binary(Binary::Xor, digest, high);
                    let mixed = b.binary(Binary::Add, mixed, bits);
                    digest = b.binary(Binary::Multiply, mixed, prime);
                }
                digest
            })
            .collect();
        let digests = b.declare(8 * all.len() as u32, 8, &[], None);
        for (index, &digest) in all.iter().enumerate() {
            b.store(Place::from(digests).plus(8 * index as u32), digest);
        }
        let arguments = [b.constant(Type::I32, 1), b.address(digests), b.int(8 * all.len() as i64)];
        b.call_with(Convention::C, Callee::Direct(write), &arguments, &[Type::I64])[0]
    });
    crate::assert_all(&outputs, 48, "");
    assert!(outputs.iter().all(|output| output.stdout == outputs[0].stdout), "{outputs:?}");
}
