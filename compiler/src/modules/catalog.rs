//! Where each module comes from. Content decides, and never a file's time.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tatin_formats::module as stored;
use tatin_formats::source::{self, SourceRecord};
use tatin_formats::tree::{Span, Tree};

use super::{Cache, Cached, Library, Module, Packaged, interface, library, paths};
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::embedded::STD_SOURCES;
use crate::syntax;

/// The most bytes in a source file.
const LARGEST_SOURCE: u64 = 256 << 20;

/// Where the standard library is.
pub enum Standard {
    /// In the compiler, as source, while it is itself being compiled.
    Source,
    Compiled(Arc<Library>),
}

/// Why a module that exists cannot be used.
#[derive(Clone)]
pub struct Failure {
    pub diagnostics: Vec<Diagnostic>,
    /// Whether a file could not be read, rather than having mistakes.
    pub is_unreadable: bool,
}

impl Failure {
    pub fn unreadable(message: String) -> Self {
        Self { diagnostics: vec![Diagnostic::error(message)], is_unreadable: true }
    }

    pub fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::unreadable(format!("cannot write {}: {cause}", path.display()))
    }

    pub fn mistake(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], is_unreadable: false }
    }
}

type Found = Result<Option<Arc<Module>>, Failure>;

/// Finds modules by name, loading each once. It may be shared between threads.
pub struct Catalog {
    standard: Standard,
    /// Search roots, absolute and in order.
    pub roots: Vec<PathBuf>,
    pub libraries: Vec<Arc<Library>>,
    /// The files that were named, by their modules' names.
    pub given: FxHashMap<String, PathBuf>,
    /// The folder that source paths are recorded from. Without one they are absolute.
    pub recorded_from: Option<PathBuf>,
    /// With what distinguishes this build's entries from those of other settings.
    pub cache: Option<(Arc<Cache>, String)>,
    /// Whether the ordinary bodies of libraries are wanted, for inlining.
    pub needs_bodies: bool,
    found: Mutex<FxHashMap<String, Arc<OnceLock<Found>>>>,
}

impl Catalog {
    pub fn new(standard: Standard) -> Self {
        Self {
            standard,
            roots: Vec::new(),
            libraries: Vec::new(),
            given: FxHashMap::default(),
            recorded_from: None,
            cache: None,
            needs_bodies: false,
            found: Mutex::default(),
        }
    }

    pub fn set_standard(&mut self, standard: Standard) {
        self.standard = standard;
    }

    /// The module of that name. Where roots overlap, its own name may be another.
    pub fn find(&self, name: &str) -> Found {
        self.entry(name).get_or_init(|| self.load(name)).clone()
    }

    /// Loads a source that is likely to be wanted. If it is not, a fault in it must go unreported.
    pub fn prepare(&self, name: &str) {
        let entry = self.entry(name);
        if entry.get().is_none()
            && !self.libraries.iter().any(|library| library.has(name))
            && let Ok(Some(module)) = self.load(name)
            && module.supersedes.is_none()
        {
            drop(entry.set(Ok(Some(module))));
        }
    }

    /// Adds a module that has no file.
    pub fn add_generated(&self, name: &str, text: String) -> Found {
        let record = SourceRecord::new(format!("<{name}>"), text.as_bytes());
        let parse = || {
            parse(name, Arc::new(SourceFile { path: record.path.clone(), text: Some(text) }), record.clone())
        };
        self.entry(name).get_or_init(|| parse().map(|module| Some(Arc::new(module)))).clone()
    }

    fn entry(&self, name: &str) -> Arc<OnceLock<Found>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner).entry(name.to_owned()).or_default().clone()
    }

    /// Each name that was asked for and is a module's, or a broken one's, in order.
    pub fn loaded(&self) -> Vec<(String, Result<Arc<Module>, Failure>)> {
        let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let mut all: Vec<_> = found
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.get()?.clone().transpose()?)))
            .collect();
        all.sort_by(|one, other| one.0.cmp(&other.0));
        all
    }

    pub fn is_standard(name: &str) -> bool {
        standard_source(name).is_some()
    }

    pub fn standard_names() -> impl Iterator<Item = String> {
        STD_SOURCES.iter().filter_map(|(path, _)| paths::module_name(Path::new(path), Path::new("")))
    }

    /// The modules that a misspelt `name` may have meant: those in libraries, and those in the same folder.
    pub fn names_like(&self, name: &str) -> Vec<String> {
        let mut names: Vec<_> = Self::standard_names().collect();
        names.extend(self.libraries.iter().flat_map(|library| library.modules()).map(String::from));
        for root in &self.roots {
            let entries = paths::folder_of(&root.join(paths::source_path(name)))
                .read_dir()
                .into_iter()
                .flatten()
                .flatten();
            let sources = entries.map(|entry| entry.path()).filter(|path| paths::is_source(path));
            names.extend(sources.filter_map(|path| paths::module_name(&path, root)));
        }
        names.sort();
        names
    }

    /// The name of the module in a source file, by the first root that holds it.
    pub fn name_of(&self, file: &Path) -> Option<String> {
        self.roots.iter().find_map(|root| paths::module_name(file, root))
    }

    /// The file under a search root that holds the module `name`.
    pub fn source_of(&self, name: &str) -> Option<PathBuf> {
        let on_roots =
            || self.roots.iter().map(|root| root.join(paths::source_path(name))).find(|path| path.is_file());
        self.given.get(name).cloned().or_else(on_roots)
    }

    fn load(&self, name: &str) -> Found {
        if let Some((path, text)) = standard_source(name) {
            let file = Arc::new(SourceFile { path: path.into(), text: Some(text.into()) });
            let module = match &self.standard {
                Standard::Source => parse(name, file, SourceRecord::new(path, text.as_bytes()))?,
                Standard::Compiled(library) => packaged(library, read_record(library, name)?, false, file),
            };
            return Ok(Some(Arc::new(Module { is_standard: true, ..module })));
        }
        let on_disk = self.source_of(name);
        let Some(library) = self.libraries.iter().find(|library| library.has(name)) else {
            let Some(path) = on_disk else { return self.load_added(name) };
            return match self
                .name_of(&path)
                .filter(|own| own != name && self.source_of(own).as_ref() == Some(&path))
            {
                Some(own) if !self.given.contains_key(name) => self.find(&own),
                _ => self.load_source(name, &path, read_source(&path)?).map(|module| Some(Arc::new(module))),
            };
        };
        let outline = if self.needs_bodies { None } else { library.outline(name) };
        let is_outline = outline.is_some();
        let record = outline.map_or_else(|| read_record(library, name), Ok)?;
        let recorded = &record.info.sources[0];
        let beside = library.locate_source(&record.info);
        let on_disk = on_disk.or_else(|| beside.is_file().then_some(beside));
        let text = on_disk.as_deref().map(read_source).transpose()?;
        let module = match (on_disk, text) {
            (Some(path), Some(text)) if !recorded.matches(text.as_bytes()) => {
                let former_imports = record.info.build.map(|build| build.imports).unwrap_or_default();
                Module {
                    supersedes: Some(library.clone()),
                    former_imports,
                    ..self.load_source(name, &path, text)?
                }
            }
            (on_disk, text) => {
                let path = on_disk.as_deref().map_or_else(
                    || format!("{}({})", paths::shown(&library.path), recorded.path),
                    paths::shown,
                );
                let module = packaged(library, record, is_outline, Arc::new(SourceFile { path, text }));
                Module { on_disk, ..module }
            }
        };
        Ok(Some(Arc::new(module)))
    }

    /// A module that is among a library's sources, but not yet in the library.
    fn load_added(&self, name: &str) -> Found {
        let added = self.libraries.iter().find_map(|library| Some((library, library.added_source(name)?)));
        let Some((library, path)) = added else { return Ok(None) };
        let module = self.load_source(name, &path, read_source(&path)?)?;
        Ok(Some(Arc::new(Module { supersedes: Some(library.clone()), ..module })))
    }

    /// `module` with all its bodies, as compiling it needs.
    pub fn whole(module: &Arc<Module>) -> Result<Arc<Module>, Failure> {
        let Some(Packaged { library, is_outline: true, .. }) = &module.packaged else {
            return Ok(module.clone());
        };
        Ok(Arc::new(packaged(library, read_record(library, &module.name)?, false, module.file.clone())))
    }

    /// The file in the cache for a module's code. There is one for each place, so edits do not add up.
    pub fn cache_entry(&self, name: &str, source: &SourceRecord) -> Option<(&Cache, PathBuf)> {
        let (cache, settings) = self.cache.as_ref()?;
        Some((cache, cache.path(&[settings.as_bytes(), name.as_bytes(), source.path.as_bytes()], "o")))
    }

    /// The code in the cache that was compiled from that source, and its record.
    pub fn cached(&self, name: &str, source: &SourceRecord) -> Option<(Cached, stored::Module<'static>)> {
        let object = self.cache_entry(name, source).and_then(|(cache, path)| cache.read(&path))?;
        let mut record = library::record_of(&object, name)
            .ok()
            .filter(|record| record.info.sources[0].hash == source.hash)?;
        Some((Cached { object: Arc::new(object), build: record.info.build.take()? }, record))
    }

    fn load_source(&self, name: &str, path: &Path, text: String) -> Result<Module, Failure> {
        let recorded =
            self.recorded_from.as_ref().map_or(path.to_owned(), |folder| paths::relative(path, folder));
        let source = SourceRecord::new(recorded.to_string_lossy(), text.as_bytes());
        let file = Arc::new(SourceFile { path: paths::shown(path), text: Some(text) });
        let module =
            match self.cached(name, &source).and_then(|(cached, record)| Some((cached, record.tree?))) {
                Some((cached, tree)) => {
                    let module = Module::new(name, file, source, tree, cached.build.interface);
                    Module { cached: Some(cached), ..module }
                }
                None => parse(name, file, source)?,
            };
        Ok(Module { on_disk: Some(path.to_owned()), ..module })
    }
}

fn standard_source(name: &str) -> Option<(&'static str, &'static str)> {
    let path =
        format!("{}.{}", name.strip_prefix("tart.").map(|_| name)?.replace('.', "/"), paths::EXTENSION);
    STD_SOURCES.iter().copied().find(|&(other, _)| other == path)
}

fn read_record(library: &Library, name: &str) -> Result<stored::Module<'static>, Failure> {
    let unreadable = |cause| format!("cannot import `{name}` from {}: {cause}", paths::shown(&library.path));
    library.record(name).map_err(|cause| Failure::unreadable(unreadable(cause)))
}

fn packaged(
    library: &Arc<Library>,
    record: stored::Module<'static>,
    is_outline: bool,
    file: Arc<SourceFile>,
) -> Module {
    let stored::Module { mut info, tree } = record;
    let (build, tree) = info.build.zip(tree).expect("a record is checked when it is read");
    let module = Module::new(&info.name, file, info.sources.swap_remove(0), tree, build.interface);
    Module { packaged: Some(Packaged { is_outline, library: library.clone(), build }), ..module }
}

fn parse(name: &str, file: Arc<SourceFile>, source: SourceRecord) -> Result<Module, Failure> {
    let tree = parse_text(&file)?;
    let interface = interface::hash(name, &tree);
    Ok(Module::new(name, file, source, tree, interface))
}

/// The tree of a file, whatever module it may be.
pub fn parse_file(path: &Path) -> Result<Tree<'static>, Failure> {
    parse_text(&Arc::new(SourceFile { path: paths::shown(path), text: Some(read_source(path)?) }))
}

fn parse_text(file: &Arc<SourceFile>) -> Result<Tree<'static>, Failure> {
    syntax::parse(file).map_err(|diagnostics| Failure { diagnostics, is_unreadable: false })
}

/// The normalised text of a source file.
fn read_source(path: &Path) -> Result<String, Failure> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Failure::unreadable(format!("cannot read {}: {cause}", paths::shown(path)))
    };
    match path.metadata().map_err(|cause| unreadable(&cause))? {
        file if !file.is_file() => return Err(unreadable(&"it is not a regular file")),
        file if file.len() > LARGEST_SOURCE => return Err(unreadable(&"a source may be at most 256 MiB")),
        _ => {}
    }
    let bytes = std::fs::read(path).map_err(|cause| unreadable(&cause))?;
    String::from_utf8(source::normalize(&bytes).into_owned()).map_err(|fault| {
        let before = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        let line = before.split(|&byte| byte == b'\n').count() as u32;
        let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count() as u32 + 1;
        let file = Arc::new(SourceFile { path: paths::shown(path), text: None });
        let error = Diagnostic::error("this file is not UTF-8").label(
            &file,
            Span::new(line, column, line, column + 1),
            "",
        );
        Failure::mistake(error.help("save it as UTF-8"))
    })
}
