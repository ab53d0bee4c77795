//! The unit that ties a program together: its start-up function and its list of modules.

use super::{Facts, Lowering};
use crate::analysis::{Analyzer, Def};
use crate::flow::abi::symbols::START;
use crate::flow::{Builder, Contents, Data, Linkage, Name, Position, Symbol, Type, Unit};

/// The list that `tart.reflect` reads: a count, and each module's name and describing function.
const MODULE_LIST: &str = "tart.modules";

pub struct LinkedModule<'m> {
    pub name: &'m str,
    pub facts: &'m Facts,
}

/// Runs the initialisers of `modules` in order and then `entry_point`, and reports what nothing catches.
/// `builtins` is the module `tart.core.Builtins`.
pub fn start_unit<'a>(
    analyzer: &mut Analyzer<'a>,
    builtins: Def<'a>,
    modules: &[LinkedModule<'_>],
    entry_point: &str,
) -> Unit {
    let mut lowering = Lowering::new(analyzer, builtins, false);
    START.clone_into(&mut lowering.out.unit.module);
    let [report, finish] = ["reportUncaught", "finish"].map(|name| lowering.builtin(name));

    let mut builder =
        Builder::new(lowering.out.unit.symbol(START), Name::plain(START), Position::NONE, &[], &[Type::I32]);
    let (handler, thrown) = builder.handler_block();
    builder.set_handler(Some(handler));
    for initializer in modules.iter().flat_map(|module| &module.facts.initializers) {
        builder.call(lowering.out.unit.symbol(initializer), &[], &[]);
    }
    let status = builder.call(lowering.out.unit.symbol(entry_point), &[], &[Type::I32]);
    builder.set_handler(None);
    builder.call(finish, &[], &[]);
    builder.return_(&status);
    builder.switch_to(handler);
    let status = builder.call(report, &[thrown], &[Type::I32]);
    builder.return_(&status);
    lowering.out.unit.define_function(Linkage::Exported, builder.finish());

    let mut sorted: Vec<_> = modules.iter().collect();
    sorted.sort_by_key(|module| module.name);
    let mut list = Contents::default();
    list.push_word(sorted.len() as u64);
    for module in sorted {
        list.push_pointer(lowering.string(module.name.as_bytes()));
        list.push_pointer(module.facts.description.as_ref().map(|name| lowering.out.unit.symbol(name)));
    }
    let symbol = lowering.out.unit.symbol(MODULE_LIST);
    lowering.out.unit.define_data(Linkage::Exported, Data::constant(symbol, list));
    lowering.out.unit
}

impl Lowering<'_, '_> {
    fn builtin(&mut self, name: &str) -> Symbol {
        let functions = self.analyzer.library_functions("tart.core.Builtins", name);
        let name =
            functions.first().map_or(name.to_owned(), |&function| self.analyzer.function_symbol(function));
        self.out.unit.symbol(&name)
    }
}
