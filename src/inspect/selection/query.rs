//! What a person means by what they type, and where to begin if they type nothing.

use std::path::Path;

use super::{Program, Target};
use crate::inspect::sync::variable_name_at;
use crate::inspect::{LookupError, Position, Symbol, text};

/// Reads `file:line` or `file:line:column`. An absent column is 0.
pub fn split_place(text: &str) -> Option<(&str, u32, u32)> {
    fn last_number(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)))
    }
    let (rest, last) = last_number(text)?;
    Some(last_number(rest).map_or((rest, last, 0), |(file, line)| (file, line, last)))
}

impl Program {
    pub(super) fn first_function(&self) -> Option<&Symbol> {
        let binary = &self.binary;
        let rank = |function: &Symbol| {
            if function.raw_name() == b"start_kernel" {
                return Some(2);
            }
            memchr::memmem::find(function.raw_name(), b"main")?;
            // A language's own `main` says more than the C one that calls it.
            match function.name().split('(').next()? {
                "main" => Some(2),
                "runtime.main" => None,
                name if name.ends_with(".main") => Some(0),
                name => name.strip_suffix("::main").filter(|module| !module.contains("::")).map(|_| 1),
            }
        };
        let mains = binary.functions().iter().filter_map(|function| Some((rank(function)?, function)));
        let entry = || binary.function_at(binary.entry_point()?);
        mains
            .min_by_key(|&(rank, _)| rank)
            .map(|(_, function)| function)
            .or_else(entry)
            .or(binary.functions().first())
    }

    pub(super) fn interpret(&self, query: &str) -> Result<Target, String> {
        if let Some(address) = text::parse_address(query) {
            return Ok(Target::Address(address));
        }
        let file_named = |tail: &str| {
            let tail = crate::files::without_dots(Path::new(tail));
            let mut files = self.sources.files(&self.binary);
            files.retain(|file| {
                Path::new(&**file).ends_with(&tail)
                    || self.sources.path_of(&self.binary, file).ends_with(&tail)
            });
            // Of several namesakes, one with code is the likelier.
            files
                .iter()
                .find(|file| files.len() == 1 || !self.code_of(file).is_empty())
                .or(files.first())
                .cloned()
        };
        if let Some((file, line, column)) = split_place(query) {
            let file = file_named(file)
                .ok_or_else(|| format!("no source file matches `{}`", text::printable(file.as_bytes())))?;
            let source = (column != 0).then(|| self.sources.open(&self.binary, &file));
            let word = source.and_then(|source| variable_name_at(source.line(line)?, column as usize - 1));
            return Ok(Target::Place(Position { file, line, column }, word));
        }
        let error = match self.binary.find_symbol(query) {
            Ok(symbol) => return Ok(Target::Address(symbol.address)),
            Err(error @ LookupError::Ambiguous { .. }) => return Err(error.to_string()),
            Err(error) => error.to_string(),
        };
        let module =
            || self.binary.modules().iter().position(|module| module.info.name == query).map(Target::Module);
        let section =
            || self.binary.sections().position(|section| section.name == query).map(Target::Section);
        let ty = || self.binary.types_named(query).first().map(|layout| Target::Entry(layout.entry));
        let file =
            || file_named(query).map(|file| Target::Place(Position { file, line: 0, column: 0 }, None));
        section().or_else(ty).or_else(module).or_else(file).ok_or(error)
    }
}
