//! Turns a flow [`Unit`] into an x86-64 ELF object, through Cranelift.

mod dwarf;
mod elf;
mod frames;
mod function;
mod imports;
mod stages;
mod translate;
mod unwind;

use cranelift_codegen::Context;
use rayon::prelude::*;

pub use elf::marker_object;

use crate::flow::{self, Linkage, Unit, passes};
use function::Target;
pub use function::native_features;
use imports::Imports;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub optimize: bool,
    /// Records the graph after every stage and pass, not only the last.
    pub stages: bool,
    /// Leaves out DWARF, the flow records, and the files and lines of backtraces.
    pub strip: bool,
    /// Uses the instructions of this machine's CPU, beyond baseline x86-64.
    pub native_cpu: bool,
    /// Checks each graph after each pass. A fault is the compiler's, never the program's.
    pub verify: bool,
}

/// A section that is not loaded, and that the linker keeps even if it drops all the code.
#[derive(Clone, Copy, Debug)]
pub struct Section<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot generate code for `{function}`: {cause}")]
    Function { function: String, cause: String },
    #[error("cannot set up the code generator: {0}")]
    Target(String),
    #[error("cannot write debug information: {0}")]
    Dwarf(#[from] gimli::write::Error),
    #[error("cannot write the object file: {0}")]
    Object(#[from] object::write::Error),
}

impl Error {
    fn in_function(unit: &Unit, function: &flow::Function, cause: impl ToString) -> Self {
        Self::Function { function: unit.symbols[function.symbol].name.clone(), cause: cause.to_string() }
    }
}

/// Compiles the functions of `unit` in parallel. The same input gives the same bytes.
pub fn emit(mut unit: Unit, options: &Options, sections: &[Section<'_>]) -> Result<Vec<u8>, Error> {
    let functions = std::mem::take(&mut unit.functions);
    let settings =
        passes::Settings { optimize: options.optimize, list: options.stages, verify: options.verify };
    let mut functions = passes::run(&unit, functions, settings)
        .map_err(|(symbol, cause)| Error::Function { function: unit.symbols[symbol].name.clone(), cause })?;
    functions.retain(|(function, _)| unit.symbols[function.symbol].linkage != Linkage::InlineOnly);
    unit.data.retain(|data| unit.symbols[data.symbol].linkage != Linkage::InlineOnly);

    functions.iter_mut().for_each(|(function, _)| imports::wrap_guarded_c_calls(&mut unit, function));
    functions.extend(unit.functions.drain(..).map(|wrapper| (wrapper, Vec::new())));
    let imports = Imports::declare(&mut unit);
    let target = Target::new(&unit, imports, *options)?;
    let compiled = functions
        .into_par_iter()
        .map_init(Context::new, |context, (function, stages)| target.compile(context, function, stages))
        .collect::<Vec<_>>();
    // Collected first, so that which error is reported does not depend on timing.
    let compiled = compiled.into_iter().collect::<Result<Vec<_>, _>>()?;

    let (debug, unwind) = rayon::join(
        || if options.strip { Ok(Vec::new()) } else { dwarf::write(&unit, &compiled, options) },
        || unwind::write(&*target.isa, &compiled),
    );
    elf::write(&unit, &compiled, debug?.into_iter().chain([unwind?]).collect(), sections)
}
