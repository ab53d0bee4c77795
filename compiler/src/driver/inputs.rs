//! What the files and folders on a command line mean.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::modules::{Catalog, Failure, Library, paths};

#[derive(Default)]
pub(super) struct Inputs {
    /// The modules that were named, in order.
    pub modules: Vec<String>,
    /// Objects and archives with no Tart in them, for the linker.
    pub foreign: Vec<PathBuf>,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::unreadable(format!("cannot read {}: {cause}", path.display()))
}

/// The absolute paths of the sources under `folder`, which must have some.
pub(super) fn sources_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let sources =
        paths::sources_under(&paths::absolute(folder)).map_err(|cause| unreadable(folder, cause))?;
    if sources.is_empty() {
        return Err(Failure::unreadable(format!("there is no `.tart` file under {}", folder.display())));
    }
    Ok(sources)
}

impl Inputs {
    /// Gives `catalog` its roots and libraries. A file or folder that no `-I` root holds makes a root of its own.
    pub fn gather(named: &[PathBuf], search: &[PathBuf], catalog: &mut Catalog) -> Result<Self, Failure> {
        for path in search {
            if path.is_dir() {
                catalog.roots.push(paths::absolute(path));
                continue;
            }
            let library = Library::open(path).map_err(|cause| unreadable(path, cause))?;
            if library.modules().next().is_none() {
                return Err(unreadable(
                    path,
                    "its index lists no Tart module; it has been stripped, or was not made by `tartc lib`",
                ));
            }
            catalog.libraries.push(Arc::new(library));
        }
        let mut inputs = Self::default();
        for path in named {
            let absolute = paths::absolute(path);
            if path.metadata().map_err(|cause| unreadable(path, cause))?.is_dir() {
                inputs.add_folder(path, catalog)?;
            } else if paths::is_source(path) {
                inputs.add_source(absolute, catalog)?;
            } else {
                let library = Library::open(path)
                    .map_err(|cause| unreadable(path, format!("{cause}, and is not named `*.tart`")))?;
                if library.modules().next().is_none() {
                    inputs.foreign.push(absolute);
                    continue;
                }
                if path.extension().is_none_or(|extension| extension != "a") {
                    inputs.modules.extend(library.modules().map(String::from));
                }
                catalog.libraries.push(Arc::new(library));
            }
        }
        Ok(inputs)
    }

    fn add_folder(&mut self, folder: &Path, catalog: &mut Catalog) -> Result<(), Failure> {
        let (sources, folder) = (sources_in(folder)?, paths::absolute(folder));
        if catalog.name_of(&folder.join("any.tart")).is_none() {
            catalog.roots.push(folder);
        }
        sources.into_iter().try_for_each(|source| self.add_source(source, catalog))
    }

    fn add_source(&mut self, file: PathBuf, catalog: &mut Catalog) -> Result<(), Failure> {
        let folder = paths::folder_of(&file).to_owned();
        if catalog.name_of(&file).is_none() {
            catalog.roots.insert(if self.modules.is_empty() { 0 } else { catalog.roots.len() }, folder);
        }
        let name = catalog.name_of(&file).ok_or_else(|| unreadable(&file, "its name is not a module's"))?;
        if Catalog::is_standard(&name) {
            return Err(unreadable(&file, format!("`{name}` is a module of the standard library")));
        }
        match catalog.given.insert(name.clone(), file.clone()) {
            Some(other) if other != file => {
                let (one, other) = (paths::shown(&other), paths::shown(&file));
                return Err(Failure::unreadable(format!("{one} and {other} are both the module `{name}`")));
            }
            Some(_) => {}
            None => self.modules.push(name),
        }
        Ok(())
    }
}

/// A rule for make or ninja. Each input is a target too, so that removing one does not stop the build.
pub(super) fn depfile(output: &Path, inputs: &[PathBuf]) -> String {
    let escape =
        |path: String| path.replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:").replace('$', "$$");
    let inputs: Vec<_> = inputs.iter().map(|input| escape(paths::shown(input))).collect();
    let targets: String = inputs.iter().map(|input| format!("{input}:\n")).collect();
    format!("{}: {}\n{targets}", escape(output.display().to_string()), inputs.join(" "))
}
