//! Finding each module's code: in its library, in the cache, or by compiling it. Modules are visited in
//! parallel as they are discovered, since compiling one needs only the trees of the others.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;
use tatin_formats::module::Build;

use super::misfit::Misfit;
use super::{compile, notes};
use crate::codegen;
use crate::diagnostic::Diagnostic;
use crate::flow::lower::Facts;
use crate::modules::{Catalog, Code, Failure, Module, paths};

/// How far to go from the modules that were named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// They and the modules that they refer to are analysed.
    Check,
    /// They alone are compiled.
    Named,
    /// Everything that a program of them needs is compiled.
    Program,
}

/// Start-up calls these, whatever the program does.
const ALWAYS_LINKED: [&str; 2] = ["tart.core.Builtins", "tart.core.String"];

pub(super) struct Built {
    pub module: Arc<Module>,
    pub facts: Facts,
    /// The modules that it refers to, in the order that it does.
    pub dependencies: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// For `--explain`.
    pub provenance: String,
    /// Why its library's code was out of date, if it was.
    pub stale_because: Option<String>,
    /// `None` if its library has its code.
    pub code: Option<Arc<Code>>,
}

impl Built {
    pub fn object(&self) -> Result<Arc<Code>, Failure> {
        match (&self.code, &self.module.packaged) {
            (Some(code), _) => Ok(code.clone()),
            (None, Some(packaged)) => {
                packaged.library.object(&self.module.name).map(|bytes| Arc::new(bytes.into())).map_err(
                    |cause| {
                        Failure::unreadable(format!(
                            "cannot read `{}` from {}: {cause}",
                            self.module.name,
                            paths::shown(&packaged.library.path)
                        ))
                    },
                )
            }
            (None, None) => Err(Failure::unreadable(format!("`{}` has no code", self.module.name))),
        }
    }
}

pub(super) struct Schedule<'c> {
    catalog: &'c Catalog,
    options: codegen::Options,
    reach: Reach,
    visited: Mutex<FxHashSet<String>>,
    built: Mutex<Vec<Built>>,
}

impl<'c> Schedule<'c> {
    /// The modules by name. One that cannot be loaded is left out, and the catalog knows why.
    pub fn run(
        catalog: &'c Catalog,
        named: &[String],
        options: codegen::Options,
        reach: Reach,
    ) -> Vec<Built> {
        let schedule = Self { catalog, options, reach, visited: Mutex::default(), built: Mutex::default() };
        let always = ALWAYS_LINKED.iter().filter(|_| reach == Reach::Program).map(|&name| name.to_owned());
        rayon::scope(|scope| {
            always.chain(named.iter().cloned()).for_each(|name| schedule.visit(scope, name))
        });
        let mut built = schedule.built.into_inner().unwrap_or_else(PoisonError::into_inner);
        built.sort_by(|one, other| one.module.name.cmp(&other.module.name));
        built
    }

    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, name: String) {
        if !self.visited.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone()) {
            return;
        }
        scope.spawn(move |scope| match self.catalog.find(&name) {
            Ok(Some(module)) if module.name != name => self.visit(scope, module.name.clone()),
            Ok(Some(module)) => {
                let built = self.obtain(scope, module);
                self.built.lock().unwrap_or_else(PoisonError::into_inner).push(built);
            }
            _ => {}
        });
    }

    /// Visits what `build` refers to, and describes the module as far as its code is not needed for that.
    fn follow<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        module: &Arc<Module>,
        build: &Build,
        provenance: String,
    ) -> Built {
        let facts = notes::read(&build.notes);
        // A module is part of a program if it is only imported, but of the standard library only what is used.
        let is_needed = |name: &&String| {
            if Catalog::is_standard(name) {
                self.reach == Reach::Program && facts.uses.contains(*name)
            } else {
                true
            }
        };
        let imports =
            build.imports.iter().filter(|import| import.interface.is_some()).map(|import| &import.module);
        let dependencies: Vec<_> = imports.filter(is_needed).cloned().collect();
        if self.reach != Reach::Named {
            dependencies.iter().for_each(|name| self.visit(scope, name.clone()));
        }
        let module = module.clone();
        Built {
            module,
            facts,
            dependencies,
            diagnostics: Vec::new(),
            provenance,
            stale_because: None,
            code: None,
        }
    }

    fn obtain<'s>(&'s self, scope: &rayon::Scope<'s>, module: Arc<Module>) -> Built {
        let mut misfit = None;
        if let Some(packaged) = &module.packaged {
            misfit = Misfit::in_library(self.catalog, &module, &self.options);
            if misfit.is_none() {
                return self.follow(scope, &module, &packaged.build, "library".into());
            }
        }
        let stale_because =
            misfit.as_ref().filter(|it| !matches!(it, Misfit::Processor)).map(Misfit::to_string);
        let rebuilt_before =
            module.packaged.as_ref().and_then(|_| self.catalog.cached(&module.name, &module.source));
        let mut why = match (&misfit, &module.supersedes) {
            (Some(misfit), _) if module.on_disk.is_none() => format!("from its stored tree: {misfit}"),
            (Some(misfit), _) => misfit.to_string(),
            (None, Some(library)) => {
                let what = if library.has(&module.name) { "changed" } else { "added" };
                format!("{what} since {} was built", paths::shown(&library.path))
            }
            (None, None) if self.catalog.cache.is_none() => "the cache is off".into(),
            (None, None) => "new or changed".into(),
        };
        if let Some(cached) = module.cached.as_ref().or(rebuilt_before.as_ref().map(|(cached, _)| cached)) {
            match Misfit::of(self.catalog, &module, &cached.build, &self.options) {
                None => {
                    return Built {
                        code: Some(cached.object.clone()),
                        stale_because,
                        ..self.follow(scope, &module, &cached.build, "cache".into())
                    };
                }
                Some(misfit) if module.packaged.is_none() => why = misfit.to_string(),
                Some(_) => {}
            }
        }
        let mut built = Built {
            module: module.clone(),
            stale_because,
            ..self.compile(scope, &module, format!("source ({why})"))
        };
        if let Some((packaged, misfit)) = module
            .packaged
            .as_ref()
            .zip(misfit)
            .filter(|_| built.diagnostics.iter().any(Diagnostic::is_error))
        {
            let library = paths::shown(&packaged.library.path);
            built.diagnostics.push(Diagnostic::error(format!(
                "`{}` in {library} no longer compiles, now that {misfit}",
                module.name
            )));
        }
        built
    }

    fn compile<'s>(&'s self, scope: &rayon::Scope<'s>, module: &Arc<Module>, provenance: String) -> Built {
        let module = &match Catalog::whole(module) {
            Ok(whole) => whole,
            Err(failure) => {
                return Built {
                    diagnostics: failure.diagnostics,
                    ..self.follow(scope, module, &Build::default(), provenance)
                };
            }
        };
        let mut analysed = compile::analyse(self.catalog, module, &self.options);
        let mut built = Built {
            diagnostics: std::mem::take(&mut analysed.diagnostics),
            ..self.follow(scope, module, &analysed.build, provenance)
        };
        if analysed.is_sound && self.reach != Reach::Check {
            match analysed.emit(module, &self.options) {
                Ok(object) => {
                    if let Some((cache, path)) = self.catalog.cache_entry(&module.name, &module.source) {
                        cache.write(&path, &object);
                    }
                    built.code = Some(Arc::new(object.into()));
                }
                Err(fault) => built.diagnostics.push(fault),
            }
        }
        built
    }
}
