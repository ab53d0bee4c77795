//! Adds records to files that other compilers made: `tatin embed` afterwards, `tatin cc` as they compile.

#[cfg(test)]
mod damaged_input;
mod depfile;
mod freshness;
pub mod launcher;
mod open_tree;
mod section;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tatin_formats::module::{self, Module, ModuleInfo};
use tatin_formats::source::SourceRecord;
use tatin_formats::{AST_SECTION, record};

use crate::files::{self, shown};
use crate::inspect::source::read_source;
use crate::inspect::sync::{UNKNOWN_HASH, is_system};
use crate::inspect::{Access, Binary, Kind};
use open_tree::OpenModule;

/// Reading and dropping a tree recurse as deep as it is. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 1 << 30;

pub use freshness::Refusal;

/// What `tatin embed` is to add.
pub struct Request<'a> {
    pub file: &'a Path,
    pub tree: Option<&'a Path>,
    pub sources: &'a [PathBuf],
    pub depfile: Option<&'a Path>,
}

/// Adds one module's record, in place of an earlier one of its name, whose sources it keeps. Returns what the record says.
///
/// An input that may not be what the file was built from is a [`Refusal`], and the file is left alone.
pub fn embed(request: &Request<'_>) -> Result<ModuleInfo> {
    on_deep_stack(|| {
        let binary = Binary::open(request.file, Access::Read)?;
        ensure!(
            binary.kind() != Kind::Archive,
            "{} is an archive; embed into its objects before `ar` packs them",
            shown(request.file)
        );
        let tree = request.tree.map(OpenModule::read).transpose()?;
        let mut inputs = request.sources.to_vec();
        if let Some(path) = request.depfile {
            let text = read_source(path).with_context(|| format!("cannot read {}", shown(path)))?;
            let listed = depfile::prerequisites(&text);
            ensure!(!listed.is_empty(), "{} names no inputs", shown(path));
            // Cargo lists the folders that a build script watches.
            inputs.extend(listed.into_iter().filter(|input| !input.is_dir()));
        }
        let mut sources = SourceList::default();
        let mut texts = Vec::new();
        let named_by_tree =
            tree.iter().flat_map(OpenModule::files).map(PathBuf::from).filter(|path| path.is_file());
        for input in inputs.into_iter().chain(named_by_tree) {
            let text = read_source(&input).with_context(|| format!("cannot read {}", shown(&input)))?;
            if sources.add(&input, &text)? as usize == texts.len() {
                texts.push((input, text));
            }
        }
        freshness::check(&binary, &texts)?;

        let own_name =
            || format!("{} (sources)", request.file.file_name().unwrap_or_default().to_string_lossy());
        let name = tree.as_ref().map_or_else(own_name, |tree| tree.module.clone());
        let earlier =
            binary.modules().iter().filter(|module| module.info.name == name).flat_map(|it| &it.info.sources);
        for record in earlier.filter(|record| record.hash != UNKNOWN_HASH) {
            if sources.find(record.path.as_ref()).is_none() {
                sources.push(record.path.as_ref(), record.clone());
            }
        }
        let module = match tree {
            Some(tree) => tree.into_module(sources)?,
            None => Module {
                info: ModuleInfo { name, sources: sources.records, ..ModuleInfo::default() },
                tree: None,
            },
        };
        store(&binary, std::slice::from_ref(&module))?;
        Ok(module.info)
    })
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Rewrites the file of `binary` with `modules` added to its records.
fn store(binary: &Binary, modules: &[Module<'_>]) -> Result<()> {
    let mut contents = Vec::new();
    let own_section = binary.sections().find(|section| section.name == AST_SECTION);
    let old = own_section.map_or(&[][..], |section| binary.section_data(section));
    for record in record::records(old) {
        let record = record.with_context(|| format!("{}: {AST_SECTION}", shown(binary.path())))?;
        let earlier = record.is(module::FORMAT).then(|| Module::read(&record).ok()).flatten();
        match earlier.filter(|earlier| modules.iter().any(|module| module.info.name == earlier.info.name)) {
            Some(earlier) if earlier.info.build.is_some() => {
                bail!(
                    "{} already has the module {} from its compiler",
                    shown(binary.path()),
                    earlier.info.name
                )
            }
            Some(_) => continue,
            None => contents.extend(&old[record.offset..record.end()]),
        }
        contents.resize(contents.len().next_multiple_of(record::ALIGNMENT), 0);
    }
    for module in modules {
        contents.extend(module.write()?);
    }
    section::set(binary.path(), AST_SECTION, &contents)
}

/// The source records of one module, each file once.
#[derive(Clone, Default)]
struct SourceList {
    records: Vec<SourceRecord>,
    by_identity: rustc_hash::FxHashMap<PathBuf, u32>,
}

impl SourceList {
    /// Returns the file's index.
    fn add(&mut self, path: &Path, text: &[u8]) -> Result<u32> {
        if let Some(index) = self.find(path) {
            return Ok(index);
        }
        let absolute = std::path::absolute(path)?;
        // Dropping `..` is right unless the folder before it is a link.
        let plain = Some(files::without_dots(&absolute))
            .filter(|plain| files::identity(plain) == files::identity(path));
        let absolute = plain.unwrap_or_else(|| files::identity(path));
        let name = absolute.to_str().with_context(|| format!("the path {} is not UTF-8", shown(path)))?;
        let mut record = SourceRecord::new(name, text);
        // Nobody edits these by the line, and their line hashes would be most of each object.
        if is_system(&absolute) {
            record.lines = Vec::new();
        }
        Ok(self.push(path, record))
    }

    /// The index of a file that a tree names. One that was not added is listed, with no hash.
    fn index_of(&mut self, path: &str) -> u32 {
        self.find(Path::new(path)).unwrap_or_else(|| {
            self.push(
                Path::new(path),
                SourceRecord { path: path.into(), hash: UNKNOWN_HASH, lines: Vec::new() },
            )
        })
    }

    fn find(&self, path: &Path) -> Option<u32> {
        self.by_identity.get(&files::identity(path)).copied()
    }

    fn push(&mut self, path: &Path, record: SourceRecord) -> u32 {
        let index = self.records.len() as u32;
        self.by_identity.insert(files::identity(path), index);
        self.records.push(record);
        index
    }
}
