//! `Subtract` has just been declared, and both operations must be told so.

tatin_formats::language! {
    families { Expr = Binary | Literal; }
    groups { Binary = (Add | Subtract) { left: Expr, right: Expr } }
    kinds { Literal { value: Number } }
}

fn evaluate(expr: Expr<'_>) -> u32 {
    match expr {
        Expr::Binary(Binary::Add(sum)) => evaluate(sum.left()) + evaluate(sum.right()),
        Expr::Literal(literal) => literal.value(),
    }
}

fn sign(operation: Binary<'_>) -> char {
    match operation {
        Binary::Add(_) => '+',
    }
}

fn main() {}
