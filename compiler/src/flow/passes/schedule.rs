//! The order of optimisation: a function comes after those that it may come to inline.

use cranelift_entity::SecondaryMap;

use crate::flow::{Base, Callee, Function, Op, Symbol, Unit};

/// Each function's height in the graph of references, with cycles cut. A descriptor leads to its
/// methods, since a call through it may be devirtualised.
pub fn levels(unit: &Unit, functions: &[&Function]) -> Vec<u32> {
    let mut references = SecondaryMap::<Symbol, Vec<Symbol>>::new();
    for data in &unit.data {
        references[data.symbol] = data.contents.pointers.iter().map(|pointer| pointer.target).collect();
    }
    for function in functions {
        let referenced = function.instructions().filter_map(|instruction| match instruction.op {
            Op::Call { callee: Callee::Direct(symbol), .. } | Op::Allocate { descriptor: symbol, .. } => {
                Some(symbol)
            }
            Op::Address(place) => {
                if let Base::Symbol(symbol) = place.base {
                    Some(symbol)
                } else {
                    None
                }
            }
            _ => None,
        });
        references[function.symbol] = referenced.collect();
    }

    // A symbol that is still on the stack has a level of 0.
    let mut levels = SecondaryMap::<Symbol, Option<u32>>::new();
    let mut stack: Vec<_> = functions.iter().rev().map(|function| (function.symbol, false)).collect();
    while let Some((symbol, is_finished)) = stack.pop() {
        if is_finished {
            let highest = references[symbol].iter().filter_map(|&next| levels[next]).max();
            levels[symbol] = Some(highest.map_or(0, |level| level + 1));
        } else if levels[symbol].is_none() {
            levels[symbol] = Some(0);
            stack.push((symbol, true));
            stack.extend(references[symbol].iter().map(|&next| (next, false)));
        }
    }
    functions.iter().map(|function| levels[function.symbol].unwrap_or(0)).collect()
}
