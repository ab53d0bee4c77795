//! A table of conversions that forgets the one from a float to an integer.

tatin_formats::language! {
    families { Type = Integer | Float; }
    groups {}
    kinds { Integer { bits: Number } Float { bits: Number } }
}

fn converts(from: Type<'_>, to: Type<'_>) -> bool {
    match (from, to) {
        (Type::Integer(from), Type::Integer(to)) => from.bits() <= to.bits(),
        (Type::Integer(from), Type::Float(to)) => from.bits() < to.bits(),
        (Type::Float(from), Type::Float(to)) => from.bits() <= to.bits(),
    }
}

fn main() {}
