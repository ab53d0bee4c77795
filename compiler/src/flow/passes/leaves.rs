//! Finds the calls to C that cannot come back into Tart, and so are no safepoints.

use crate::flow::{Callee, Convention, Function, Linkage, Op, Unit};

/// Those of the C library and of the runtime that the standard library uses.
const LEAVES: &[&str] = &[
    "__errno_location",
    "clock_gettime",
    "close",
    "cos",
    "cosf",
    "fflush",
    "free",
    "fstat",
    "fwrite_unlocked",
    "lseek",
    "malloc",
    "memcmp",
    "open",
    "pow",
    "powf",
    "read",
    "sin",
    "sinf",
    "strerror",
    "strfromd",
    "strlen",
    "strtod",
    "strtof",
    "tart_char_category",
    "tart_char_to_lower",
    "tart_char_to_title",
    "tart_char_to_upper",
    "write",
];

pub fn mark_leaf_calls(unit: &Unit, function: &mut Function) {
    for instruction in function.blocks.values_mut().flat_map(|block| &mut block.instructions) {
        if let Op::Call { convention: convention @ Convention::C, callee: Callee::Direct(symbol), .. } =
            &mut instruction.op
            && unit.symbols[*symbol].linkage == Linkage::Imported
            && LEAVES.contains(&&*unit.symbols[*symbol].name)
        {
            *convention = Convention::Leaf;
        }
    }
}
