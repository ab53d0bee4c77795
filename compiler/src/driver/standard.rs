//! The standard library, which travels as source and is compiled into the cache on first use.

use std::sync::Arc;

use super::schedule::{Reach, Schedule};
use super::{Options, archive, compile};
use crate::codegen;
use crate::modules::{Cache, Catalog, Failure, Library, Standard};

pub(super) fn library(cache: &Cache, options: &Options) -> Result<Arc<Library>, Failure> {
    let options = codegen::Options { optimize: true, stages: false, strip: false, ..options.codegen() };
    let path = cache.path(&[compile::settings(&options).as_bytes()], "a");
    let open = || {
        Library::open(&path)
            .ok()
            .filter(|library| library.modules().count() == Catalog::standard_names().count())
            .map(Arc::new)
    };
    if let Some(library) = open().filter(|_| cache.touch(&path)) {
        return Ok(library);
    }
    let _others_wait = cache.lock();
    if let Some(library) = open() {
        return Ok(library);
    }
    let bytes = compile_all(options)?;
    cache.expect(&path);
    super::write(&path, &bytes)?;
    Library::open(&path).map(Arc::new).map_err(|cause| Failure::unwritable(&path, cause))
}

fn compile_all(options: codegen::Options) -> Result<Vec<u8>, Failure> {
    let catalog = Catalog::new(Standard::Source);
    let built =
        Schedule::run(&catalog, &Catalog::standard_names().collect::<Vec<_>>(), options, Reach::Named);
    let unparsed = catalog
        .loaded()
        .into_iter()
        .filter_map(|(_, module)| module.err())
        .flat_map(|failure| failure.diagnostics);
    let diagnostics: Vec<_> =
        unparsed.chain(built.iter().flat_map(|module| module.diagnostics.clone())).collect();
    if diagnostics.is_empty() { archive(&built) } else { Err(Failure { diagnostics, is_unreadable: true }) }
}
