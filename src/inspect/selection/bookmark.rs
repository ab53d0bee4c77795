//! A selection told by names, which still means something after a rebuild has moved every address.

use std::sync::Arc;

use super::{Program, Selection, Subject, Target};
use crate::inspect::Position;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookmark {
    /// The function that is on show: its name and address.
    function: Option<(String, u64)>,
    detail: Detail,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Detail {
    #[default]
    None,
    /// Counted from the function's first line if it is in that file, so that edits above it do not matter.
    Line {
        file: Arc<str>,
        line: i64,
        is_relative: bool,
        word: Option<String>,
    },
    /// From the function's start, for code with no source line.
    Offset(u64),
    Global(String),
    Type(String),
    Module(String),
    Section(String),
}

impl Bookmark {
    pub fn of(program: &Program, selection: &Selection) -> Self {
        let (binary, listing) = (&program.binary, selection.listing.as_deref());
        let place = selection.position.as_ref().map(|position| {
            let base = listing.and_then(|it| it.declared()).filter(|declared| declared.file == position.file);
            Detail::Line {
                file: position.file.clone(),
                line: i64::from(position.line) - base.map_or(0, |declared| declared.line.into()),
                is_relative: base.is_some(),
                word: selection.variable.as_ref().map(|variable| variable.name.clone()),
            }
        });
        let offset = || Some(Detail::Offset(selection.address?.checked_sub(listing?.symbol.address)?));
        let detail = match selection.subject {
            Subject::Nothing | Subject::Function => None,
            Subject::Code | Subject::Line | Subject::Node | Subject::Variable | Subject::Entry => {
                place.or_else(offset)
            }
            Subject::Global => selection.symbol.as_ref().map(|symbol| Detail::Global(symbol.name().into())),
            Subject::Type => selection.layout.as_ref().map(|layout| Detail::Type(layout.name.clone())),
            Subject::Module => {
                selection.module.map(|module| Detail::Module(binary.modules()[module].info.name.clone()))
            }
            Subject::Bytes => selection
                .section
                .and_then(|it| binary.sections().nth(it))
                .map(|it| Detail::Section(it.name.clone())),
        };
        Self {
            function: listing.map(|it| (it.name.clone(), it.symbol.address)),
            detail: detail.unwrap_or_default(),
        }
    }

    /// The function of that name; of several, the one nearest to where it was.
    pub(super) fn function(&self, program: &Program) -> Option<Target> {
        use rayon::prelude::*;
        let (name, address) = self.function.as_ref()?;
        let namesakes = program.binary.functions().par_iter().filter(|function| function.name() == *name);
        namesakes
            .min_by_key(|function| function.address.abs_diff(*address))
            .map(|it| Target::Address(it.address))
    }

    /// The rest of the way, once the function is selected.
    pub(super) fn detail(&self, program: &Program, selection: &Selection) -> Option<Target> {
        let (binary, listing) = (&program.binary, selection.listing.as_deref());
        Some(match &self.detail {
            Detail::None => return None,
            Detail::Line { file, line, is_relative, word } => {
                let base = if *is_relative { listing?.declared()?.line } else { 0 };
                let line = u32::try_from(i64::from(base) + line).ok()?;
                Target::Place(Position { file: file.clone(), line, column: 0 }, word.clone())
            }
            Detail::Offset(offset) => {
                let address = listing?.symbol.address.checked_add(*offset)?;
                listing?.index_at(address).map(|_| Target::instruction(address))?
            }
            Detail::Global(name) => {
                Target::Address(binary.globals().iter().find(|it| it.name() == *name)?.address)
            }
            Detail::Type(name) => Target::Entry(binary.types_named(name).first()?.entry),
            Detail::Module(name) => {
                Target::Module(binary.modules().iter().position(|it| it.info.name == *name)?)
            }
            Detail::Section(name) => Target::Section(binary.sections().position(|it| it.name == *name)?),
        })
    }
}
