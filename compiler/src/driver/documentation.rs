//! `tartc doc`.

use std::path::Path;

use super::{Options, Outcome, run_job};
use crate::doc;
use crate::modules::{Catalog, Failure, paths};

/// Writes the pages of a folder or a library into `output`, or with neither those of the standard library.
pub fn document(input: Option<&Path>, output: &Path, options: &Options) -> Outcome {
    let named: Vec<_> = input.iter().map(|&path| path.to_owned()).collect();
    let (outcome, _) = run_job(&named, options, |job| {
        let (title, names) = match (input, job.catalog.libraries.last()) {
            (None, _) => ("The Tart library".into(), Catalog::standard_names().collect()),
            (Some(path), library) => {
                let in_library =
                    library.filter(|_| job.inputs.modules.is_empty() && job.inputs.foreign.is_empty());
                let names = in_library
                    .map_or(job.inputs.modules.clone(), |it| it.modules().map(String::from).collect());
                (paths::absolute(path).file_stem().unwrap_or_default().to_string_lossy().into_owned(), names)
            }
        };
        if names.is_empty() {
            return Err(Failure::unreadable(format!("{} holds no Tart module", named[0].display())));
        }
        let modules = names
            .iter()
            .filter_map(|name| job.catalog.find(name).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        std::fs::create_dir_all(output).map_err(|cause| Failure::unwritable(output, cause))?;
        doc::pages(&title, &modules)
            .iter()
            .try_for_each(|(name, text)| super::write(&output.join(name), text.as_bytes()))
    });
    outcome
}
