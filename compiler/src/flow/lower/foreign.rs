//! The entries by which C calls Tart, and those by which a method table leads to C.

use super::Lowering;
use crate::analysis::{Def, Known};
use crate::flow::{Builder, Callee, Convention, Linkage, Position, Symbol};

impl<'a> Lowering<'_, 'a> {
    /// The address that C calls `function` by.
    pub(super) fn c_address(&mut self, function: Def<'a>) -> Symbol {
        if let Some(name) = self.analyzer.attribute_symbol(function, Known::Extern) {
            return self.out.unit.symbol(name);
        }
        match self.analyzer.attribute_symbol(function, Known::LinkageName) {
            Some(name) => self.symbol_from(function, name),
            None => {
                let name = format!("{}$c", self.analyzer.function_symbol(function));
                self.define_c_entry(function, &name, Linkage::Comdat)
            }
        }
    }

    pub(super) fn define_c_entry(&mut self, function: Def<'a>, name: &str, linkage: Linkage) -> Symbol {
        let (entry, target) = (self.out.unit.symbol(name), self.function(function));
        if self.defined.insert(entry) {
            let (parameters, results) = self.machine_signature(function);
            self.out.unit.define_c_entry(linkage, entry, target, &parameters, &results);
        }
        entry
    }

    /// A function in Tart's convention that calls the C function behind an `@Extern` method.
    pub(super) fn forward_to_c(&mut self, method: Def<'a>, name: &str) -> Symbol {
        let (symbol, target) = (self.symbol_of(method), self.out.unit.symbol(name));
        if self.defined.insert(symbol) {
            let (parameters, results) = self.machine_signature(method);
            let mut builder =
                Builder::new(symbol, Self::debug_name(method), Position::NONE, &parameters, &results);
            let values =
                builder.call_with(Convention::C, Callee::Direct(target), &builder.parameters(), &results);
            builder.return_(&values);
            self.out.unit.define_function(Linkage::Comdat, builder.finish());
        }
        symbol
    }
}
