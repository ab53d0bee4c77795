//! What generated code needs beyond the functions that the program names.

use crate::flow::abi::symbols;
use crate::flow::{
    Builder, Callee, Convention, Function, Instruction, Linkage, Name, Op, Position, Symbol, Type, Unit,
    graph,
};

/// Symbols of the runtime and of the C library.
#[derive(Clone, Copy)]
pub struct Imports {
    pub mutator: Symbol,
    pub allocate: Symbol,
    pub remember: Symbol,
    pub remember_range: Symbol,
    pub call_with_floats: Symbol,
    pub throw: Symbol,
    pub memmove: Symbol,
    pub memset: Symbol,
    pub fmod: Symbol,
    pub fmodf: Symbol,
}

impl Imports {
    pub fn declare(unit: &mut Unit) -> Self {
        Self {
            mutator: unit.symbol(symbols::MUTATOR),
            allocate: unit.symbol(symbols::ALLOCATE),
            remember: unit.symbol(symbols::REMEMBER),
            remember_range: unit.symbol(symbols::REMEMBER_RANGE),
            call_with_floats: unit.symbol(symbols::CALL_WITH_FLOATS),
            throw: unit.symbol(symbols::THROW),
            memmove: unit.symbol("memmove"),
            memset: unit.symbol("memset"),
            fmod: unit.symbol("fmod"),
            fmodf: unit.symbol("fmodf"),
        }
    }
}

/// Sends each call to C that has a handler through a Tart function.
///
/// An exception from a callback skips the C frames and so loses the registers that they saved.
/// Cranelift allows for that only at a call in Tart's convention.
pub fn wrap_guarded_c_calls(unit: &mut Unit, function: &mut Function) {
    for block in function.blocks.values_mut().filter(|block| block.handler.is_some()) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            if let Op::Call { convention: convention @ Convention::C, callee, arguments } =
                &mut instruction.op
            {
                let address = match *callee {
                    Callee::Indirect(address) => address,
                    Callee::Direct(symbol) => {
                        let address = function.values.push(Type::I64);
                        let (op, position) = (Op::Address(symbol.into()), instruction.position);
                        block.instructions.push(Instruction { op, results: [address][..].into(), position });
                        address
                    }
                };
                arguments.insert(0, address);
                let [parameters, results] = [&*arguments, &instruction.results]
                    .map(|values| values.iter().map(|&value| function.values[value]).collect::<Vec<_>>());
                (*convention, *callee) =
                    (Convention::Tart, Callee::Direct(wrapper(unit, &parameters, &results)));
            }
            block.instructions.push(instruction);
        }
    }
}

/// The function that calls its first parameter with the others.
fn wrapper(unit: &mut Unit, parameters: &[Type], results: &[Type]) -> Symbol {
    let list = |types: &[Type]| types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(",");
    let name = format!("tart.callC({})${}", list(&parameters[1..]), list(results));
    let symbol = unit.symbol(&name);
    if unit.symbols[symbol].linkage == Linkage::Imported {
        let mut builder = Builder::new(symbol, Name::plain(&name), Position::NONE, parameters, results);
        let values = builder.parameters();
        let results = builder.call_with(Convention::C, Callee::Indirect(values[0]), &values[1..], results);
        builder.return_(&results);
        let mut function = builder.finish();
        graph::sort(&mut function);
        unit.define_function(Linkage::Comdat, function);
    }
    symbol
}
