//! Making a program of compiled modules: its entry point, the order of its initialisers, and the link.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tatin_formats::AST_SECTION;
use tatin_formats::origins::{self, Origins};

use super::Options;
use super::inputs::Inputs;
use super::schedule::Built;
use crate::analysis::{Analyzer, Arenas};
use crate::codegen::{self, Section};
use crate::diagnostic::Diagnostic;
use crate::flow::lower::{LinkedModule, start_unit};
use crate::link::{self, Link};
use crate::modules::{Catalog, Code, Failure};

/// Everything that goes into an executable.
pub(super) struct Program {
    objects: Vec<(String, Arc<Code>)>,
    origins: Vec<u8>,
    foreign: Vec<PathBuf>,
    options: Options,
}

fn internal(cause: impl std::fmt::Display) -> Failure {
    Failure::unreadable(cause.to_string())
}

impl Program {
    /// The entry point is the one in `entry_module`, or else the only one.
    pub fn assemble(
        catalog: &Catalog,
        built: &[Built],
        entry_module: Option<&str>,
        inputs: &Inputs,
        options: &Options,
    ) -> Result<Self, Failure> {
        let entry_point = entry_point(built, entry_module)?;
        let order = initialization_order(built, &inputs.modules);
        let modules: Vec<_> =
            order.iter().map(|it| LinkedModule { name: &it.module.name, facts: &it.facts }).collect();
        let builtins = catalog
            .find("tart.core.Builtins")?
            .ok_or_else(|| internal("the standard library lacks `Builtins`"))?;
        let arenas = Arenas::default();
        let (mut analyzer, root) = Analyzer::new(&arenas, catalog, builtins);
        let unit = start_unit(&mut analyzer, root, &modules, entry_point);
        let start = codegen::emit(
            unit,
            &codegen::Options { optimize: false, stages: false, strip: true, ..options.codegen() },
            &[],
        );

        let mut objects = vec![("start".to_owned(), Arc::new(start.map_err(internal)?.into()))];
        let mut taken = FxHashSet::default();
        // The program's own modules go first, so that the linker keeps their copies of shared instances.
        for module in built
            .iter()
            .filter(|it| !it.module.is_standard)
            .chain(built.iter().filter(|it| it.module.is_standard))
        {
            let member = module.module.packaged.as_ref().filter(|_| module.code.is_none());
            if member
                .is_none_or(|it| taken.insert((&it.library.path, it.library.member_of(&module.module.name))))
            {
                objects.push((module.module.name.clone(), module.object()?));
            }
        }
        Ok(Self {
            objects,
            origins: origins(built).write().map_err(internal)?,
            foreign: inputs.foreign.clone(),
            options: options.clone(),
        })
    }

    /// Whether [`Self::fingerprint`] covers all that it is linked from.
    pub fn is_self_contained(&self) -> bool {
        self.foreign.is_empty() && self.options.libraries.is_empty()
    }

    pub fn fingerprint(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        for (_, object) in &self.objects {
            hasher.update(object.hash().as_bytes());
        }
        hasher
            .update(&self.origins)
            .update(format!("{:?} {:?}", self.foreign, self.options).as_bytes())
            .finalize()
            .into()
    }

    pub fn link(&self, output: &Path) -> Result<(), Failure> {
        let objects: Vec<_> = self.objects.iter().map(|(name, code)| (name.as_str(), &**code)).collect();
        let Options { libraries, library_paths, strip, .. } = &self.options;
        let sections = [Section { name: AST_SECTION, bytes: &self.origins }];
        let (foreign, strip) = (&self.foreign[..], *strip);
        let link = Link { objects: &objects, foreign, libraries, library_paths, sections: &sections, strip };
        link::link(&link, output).map_err(|cause| match cause {
            link::Error::Failed(_) => Failure::mistake(Diagnostic::error(cause.to_string())),
            link::Error::NoLinker(_) => {
                internal(format!("{cause}; install a C compiler, such as Debian's `gcc`"))
            }
            _ => internal(cause),
        })
    }
}

fn entry_point<'b>(built: &'b [Built], module: Option<&str>) -> Result<&'b str, Failure> {
    let candidates = built.iter().filter(|it| module.is_none_or(|name| it.module.name == name));
    match candidates.flat_map(|it| &it.facts.entry_points).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(Failure::mistake(
            Diagnostic::error("the program has no entry point").help("mark one function with `@EntryPoint`"),
        )),
        ref several => {
            let names: Vec<_> = several
                .iter()
                .map(|symbol| format!("`{}`", symbol.split(".__start").next().unwrap_or(symbol)))
                .collect();
            Err(Failure::mistake(Diagnostic::error(format!(
                "the program has more than one entry point: {}",
                names.join(", ")
            ))))
        }
    }
}

/// Each module after those that it refers to. In a cycle, one whose globals another's initialisers read goes first.
fn initialization_order<'b>(built: &'b [Built], named: &[String]) -> Vec<&'b Built> {
    let by_name: FxHashMap<&str, &Built> = built.iter().map(|it| (it.module.name.as_str(), it)).collect();
    let after = |roots: Vec<&'b Built>, needs: &dyn Fn(&'b Built) -> Vec<&'b String>| {
        let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
        let mut pending: Vec<_> = roots.into_iter().rev().map(|module| (module, false)).collect();
        while let Some((module, is_ready)) = pending.pop() {
            if is_ready {
                order.push(module);
            } else if seen.insert(&module.module.name) {
                pending.push((module, true));
                pending.extend(
                    needs(module)
                        .into_iter()
                        .rev()
                        .filter_map(|name| Some((*by_name.get(name.as_str())?, false))),
                );
            }
        }
        order
    };
    let roots = named.iter().filter_map(|name| by_name.get(name.as_str()).copied()).chain(built).collect();
    let order = after(roots, &|module| module.dependencies.iter().collect());
    after(order, &|module| module.facts.initialized_from.iter().collect())
}

fn origins(built: &[Built]) -> Origins {
    let mut libraries: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
    for module in built.iter().map(|it| &it.module) {
        if let Some(packaged) = &module.packaged {
            let path = (!module.is_standard).then(|| packaged.library.path.to_string_lossy().into_owned());
            libraries.entry(path).or_default().push(module.name.clone());
        }
    }
    Origins {
        libraries: libraries.into_iter().map(|(path, modules)| origins::Library { path, modules }).collect(),
    }
}

/// An error for each method that one module calls virtually, and that an instance in another cannot implement.
pub(super) fn unimplemented_calls(built: &[Built]) -> Vec<Diagnostic> {
    let mut reported = FxHashSet::default();
    let faults = built.iter().flat_map(|module| &module.facts.unimplemented).filter_map(|(method, why)| {
        let caller = built.iter().find(|module| module.facts.dispatches.contains(method))?;
        let error = Diagnostic::error(format!(
            "`{}` calls `{method}`, which an instance of a template cannot implement",
            caller.module.name
        ));
        reported.insert(why).then(|| error.help(why.trim_start_matches("error: ").trim_end()))
    });
    faults.collect()
}

/// The source of a module that runs the test classes in `modules`.
pub(super) fn test_runner(modules: &[String]) -> String {
    let names: Vec<_> = modules.iter().map(|name| format!("\"{name}\"")).collect();
    format!("@EntryPoint def main -> int32 {{ return tart.testing.Runner.run([{}]); }}\n", names.join(", "))
}
