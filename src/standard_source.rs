//! The text of Tart's standard library, which lies on no disk but travels inside this program.

use std::sync::Arc;

use tatin_compiler::embedded::STD_SOURCES;

use crate::inspect::Binary;
use crate::inspect::sync::{LineMap, SourceText, Sources};
use crate::inspect::tree::Home;

/// As [`Sources::open`], with the text of a standard module if the binary has the same version of the library.
pub fn open_source(sources: &Sources, binary: &Binary, file: &Arc<str>) -> SourceText {
    let text = sources.open(binary, file);
    match source_of(file).filter(|_| text.lines.is_none() && has_our_library(binary)) {
        Some(source) => SourceText {
            lines: Some(SourceText::split(source.as_bytes())),
            map: Some(LineMap::default()),
            ..text
        },
        None => text,
    }
}

fn source_of(path: &str) -> Option<&'static str> {
    STD_SOURCES.iter().find(|(own, _)| *own == path).map(|(_, text)| *text)
}

fn has_our_library(binary: &Binary) -> bool {
    let standard = binary.modules().iter().filter(|module| module.home == Home::Compiler);
    let mut records = standard.flat_map(|module| &module.info.sources).peekable();
    records.peek().is_some()
        && records.all(|record| source_of(&record.path).is_some_and(|text| record.matches(text.as_bytes())))
}
