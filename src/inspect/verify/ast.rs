//! Checks our stored records: their checksums and schemas, and the symbols that they promise.

use rustc_hash::FxHashSet;
use tatin_formats::flow;

use super::{Check, Finding, Severity};
use crate::inspect::{Binary, Symbol, text};

pub(super) fn check(binary: &Binary) -> Vec<Finding> {
    // Reading a record validates it, and what fails is noted as damage.
    let modules = binary.modules();
    for (_, section) in binary.sections_named(flow::SECTION) {
        for entry in flow::functions(section) {
            binary.readable(flow::SECTION, entry.and_then(|entry| entry.read()));
        }
    }
    if !binary.has_section(".symtab") {
        return Vec::new();
    }
    let defined: FxHashSet<&[u8]> =
        binary.functions().iter().chain(binary.globals()).map(Symbol::unversioned).collect();
    let mut findings = Vec::new();
    for module in modules {
        // Only a module that can be imported promises its symbols; a C compiler inlines a static function away.
        let is_promise = module.info.build.is_some();
        for declaration in &module.info.declarations {
            let Some(symbol) =
                declaration.symbol.as_ref().filter(|symbol| !defined.contains(symbol.as_bytes()))
            else {
                continue;
            };
            // A linker drops what is unused, and then its DWARF describes no code either.
            let has_code = || {
                binary
                    .entries_named(symbol)
                    .into_iter()
                    .filter_map(|entry| binary.debug().die(entry))
                    .any(|die| !die.ranges().is_empty())
            };
            if !binary.kind().is_linked() && (is_promise || has_code()) {
                let (name, module) = (&declaration.name, &module.info.name);
                let message = format!(
                    "{name} of module {module} is declared with the symbol {symbol}, which the file does not define; a program that uses it will not link"
                );
                findings.push(Check::Ast.finding(
                    Severity::error_if(is_promise),
                    None,
                    text::printable(message.as_bytes()).into_owned(),
                ));
            }
        }
    }
    let nameless = binary
        .frame_records(0..u64::MAX)
        .filter(|(start, _)| binary.function_at(*start).is_none_or(|function| function.symbol().is_none()));
    findings.extend(nameless.map(|(start, frames)| {
        let name =
            text::printable(frames.places.first().map_or("a function", |place| place.function).as_bytes());
        Check::Ast.finding(
            Severity::Warning,
            Some(start),
            format!("{name} has code but no symbol, so its tree and graphs cannot be linked to it"),
        )
    }));
    findings
}
