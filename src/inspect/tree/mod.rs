//! The modules that a compiler stored in a binary, with their syntax trees.

mod json;
mod stages;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tatin_formats::module::{self, Module, ModuleInfo};
use tatin_formats::origins::{self, Origins};
use tatin_formats::record::{Record, records};
use tatin_formats::stages::StageTree;
use tatin_formats::tree::Tree;
use tatin_formats::{AST_SECTION, Error};

pub use json::{JSON_SUFFIX, write_json};
pub use stages::{PARSED, changes};
pub use walk::{Description, describe, path_to, path_to_place, path_to_span, with_depths};

use super::dwarf::once_in_parallel;
use super::{Binary, Kind, Section};

pub struct StoredModule {
    pub info: ModuleInfo,
    pub tree: Option<Tree<'static>>,
    /// The archive member that holds it.
    pub member: Option<String>,
    pub home: Home,
}

/// Where a module came from, which is what its relative source paths start from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// An object or program, whose sources should be at hand.
    Own(PathBuf),
    /// A library, which may have been shipped without them.
    Library(PathBuf),
    /// A library that travels inside the compiler.
    Compiler,
}

impl Home {
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Own(file) | Self::Library(file) => file.parent(),
            Self::Compiler => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct StoredModules {
    modules: Vec<StoredModule>,
    faults: Vec<String>,
    stages: OnceLock<Vec<StageTree<'static>>>,
}

impl Binary {
    /// In the order of their records.
    pub fn modules(&self) -> &[StoredModule] {
        &self.stored_modules().modules
    }

    /// Why some records could not be read, a line each.
    pub fn module_faults(&self) -> &[String] {
        &self.stored_modules().faults
    }

    /// Why there is no syntax tree and what would bring one, if there is none.
    pub fn why_no_trees(&self) -> Option<String> {
        let has_tree = self.modules().iter().any(|module| module.tree.is_some());
        let advice = "it stores no syntax tree: build it with tartc or `tatin cc --ast`, or add one with `tatin embed --ast`";
        (!has_tree).then(|| self.module_faults().first().map_or(advice, String::as_str).to_owned())
    }

    fn stored_modules(&self) -> &StoredModules {
        once_in_parallel(&self.modules, || read(self))
    }
}

fn read(binary: &Binary) -> StoredModules {
    let mut faults = Vec::new();
    let mut note = |section: &Section, error: Error| {
        let member = binary.member_of(section).map_or(String::new(), |member| format!("{member}: "));
        faults.push(format!("{member}{AST_SECTION}: {error}"));
    };
    let mut homes = FxHashMap::default();
    let mut module_records: Vec<(&Section, Record<'_>)> = Vec::new();
    for (section, bytes) in binary.sections_named(AST_SECTION) {
        for record in records(bytes) {
            match record {
                Ok(record) if record.is(origins::FORMAT) => match Origins::read(&record) {
                    Ok(origins) => homes.extend(homes_of(origins)),
                    Err(error) => note(section, error),
                },
                Ok(record) if record.is(module::FORMAT) => module_records.push((section, record)),
                // A later version of the format may add other sorts of record.
                Ok(_) => {}
                Err(error) => note(section, error),
            }
        }
    }
    let file = crate::files::identity(binary.path());
    let own = if binary.kind() == Kind::Archive { Home::Library(file) } else { Home::Own(file) };
    let read: Vec<_> =
        module_records.par_iter().map(|(_, record)| Module::read(record).map(Module::into_owned)).collect();
    let mut modules = Vec::new();
    for ((section, _), module) in module_records.iter().zip(read) {
        match module {
            Ok(Module { info, tree }) => {
                let home = homes.get(&info.name).unwrap_or(&own).clone();
                modules.push(StoredModule {
                    info,
                    tree,
                    member: binary.member_of(section).map(str::to_owned),
                    home,
                });
            }
            Err(error) => note(section, error),
        }
    }
    faults.iter().for_each(|fault| binary.damage.note(fault.clone()));
    StoredModules { modules, faults, stages: OnceLock::new() }
}

fn homes_of(origins: Origins) -> impl Iterator<Item = (String, Home)> {
    origins.libraries.into_iter().flat_map(|library| {
        let home = match library.path {
            Some(path) if path.ends_with(".o") => Home::Own(path.into()),
            Some(path) => Home::Library(path.into()),
            None => Home::Compiler,
        };
        library.modules.into_iter().map(move |module| (module, home.clone()))
    })
}
