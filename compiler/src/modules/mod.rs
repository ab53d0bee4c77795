//! Finding modules by name, in source folders, libraries and the cache. Analysis sees each as a [`Module`],
//! whichever it came from.

mod cache;
mod catalog;
mod code;
mod interface;
mod library;
pub mod paths;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use cache::Cache;
pub use catalog::{Catalog, Failure, Standard, parse_file};
pub use code::Code;
pub use interface::outline;
pub use library::{Library, marker_symbol};
use rustc_hash::FxHashSet;
use tatin_formats::module::{Build, Import};
use tatin_formats::source::{Hash, SourceRecord};
use tatin_formats::tree::{Tree, View};

use crate::diagnostic::SourceFile;
use crate::syntax::kinds as ast;

/// What a module's record calls its language.
pub const LANGUAGE: &str = "tart";

pub struct Module {
    pub name: String,
    /// For diagnostics.
    pub file: Arc<SourceFile>,
    /// As its object records it.
    pub source: SourceRecord,
    /// The `parsed` tree.
    pub tree: Tree<'static>,
    pub interface: Hash,
    pub is_standard: bool,
    /// Where its source is, if it is anywhere.
    pub on_disk: Option<PathBuf>,
    /// The library that it was taken from, with its code there.
    pub packaged: Option<Packaged>,
    /// The library whose copy of it no longer matches the source, or that should have one by now.
    pub supersedes: Option<Arc<Library>>,
    /// What that copy was compiled against.
    former_imports: Vec<Import>,
    /// Its code in the cache, which matches its source but may not match its imports.
    pub cached: Option<Cached>,
    main_members: OnceLock<FxHashSet<String>>,
}

pub struct Packaged {
    /// Whether the tree is only the outline, whose ordinary bodies are empty.
    pub is_outline: bool,
    pub library: Arc<Library>,
    pub build: Build,
}

pub struct Cached {
    pub object: Arc<Code>,
    pub build: Build,
}

impl Module {
    fn new(
        name: &str,
        file: Arc<SourceFile>,
        source: SourceRecord,
        tree: Tree<'static>,
        interface: Hash,
    ) -> Self {
        Self {
            name: name.to_owned(),
            file,
            source,
            tree,
            interface,
            is_standard: false,
            on_disk: None,
            packaged: None,
            supersedes: None,
            former_imports: Vec::new(),
            cached: None,
            main_members: OnceLock::new(),
        }
    }

    pub fn root(&self) -> ast::Module<'_> {
        ast::Module::cast(self.tree.root()).expect("a module's root is checked when it is loaded")
    }

    /// `Point`, for `geo.Point`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// `geo`, for `geo.Point`.
    pub fn package(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(package, _)| package)
    }

    /// Whether a bare `name` means a module of this package or of `tart.core` before one at the top of a root.
    /// Compiled code keeps the meaning that its names had, and a program cannot change a library's.
    pub fn looks_at_roots_last(&self, name: &str) -> bool {
        let (library, imports) = match (&self.packaged, &self.supersedes) {
            _ if name.contains('.') => return false,
            (Some(packaged), _) => (&packaged.library, &packaged.build.imports),
            (None, Some(library)) => (library, &self.former_imports),
            (None, None) => return false,
        };
        match imports.iter().find(|import| import.module == name) {
            Some(import) => import.interface.is_none(),
            None => library.is_archive && !library.has(name),
        }
    }

    /// Whether a member of a main definition is called `name`, and so has the path that a top-level
    /// declaration of that name would have.
    pub fn main_definition_declares(&self, name: &str) -> bool {
        if name == self.short_name() {
            return false;
        }
        let names = self.main_members.get_or_init(|| {
            let mut names = FxHashSet::default();
            for main in ast::Declaration::among(self.root().members()) {
                let members = match main {
                    _ if main.name_and_header().0 != self.short_name() => continue,
                    ast::Declaration::TypeDeclaration(it) => it.members(),
                    ast::Declaration::Namespace(it) => it.members(),
                    _ => continue,
                };
                for member in ast::Declaration::among(members) {
                    match member {
                        ast::Declaration::Variable(it) => {
                            names.extend(it.binders().map(|binder| binder.name().into()))
                        }
                        _ => _ = names.insert(member.name_and_header().0.into()),
                    }
                }
            }
            names
        });
        names.contains(name)
    }
}
