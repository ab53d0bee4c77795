//! Runs gcc or clang as asked, and then records in its output what went in.
//!
//! The compiler's own run is never altered. Its inputs are listed by a separate run before it, and read both
//! before and after, so that an edit during the compile is seen.

pub(super) mod clang_tree;
mod command_line;
pub(super) mod gcc_tree;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use tatin_formats::module::{Module, ModuleInfo};
use tatin_formats::source::Hash;

use super::open_tree::OpenModule;
use super::{SourceList, depfile, on_deep_stack, store};
use crate::files::{self, shown};
use crate::inspect::source::read_source;
use crate::inspect::sync::is_system;
use crate::inspect::{Access, Binary};
use crate::watch::Stamp;
use command_line::{CommandLine, Source};

/// Recorded for a file that changed during the compile. No text has this hash, so the file always shows as changed.
const UNSETTLED_HASH: Hash = [0xff; 32];

/// Other launchers, which take the compiler as their first argument.
const CACHES: [&str; 3] = ["ccache", "sccache", "distcc"];

pub struct Outcome {
    pub status: ExitStatus,
    /// What went wrong with the records. The compiler's output is sound all the same.
    pub warnings: Vec<String>,
}

/// Fails only if the compiler cannot be started.
pub fn launch(compiler: &OsStr, arguments: &[OsString], with_trees: bool) -> Result<Outcome> {
    let is_cache =
        Path::new(compiler).file_name().is_some_and(|name| CACHES.iter().any(|cache| name == *cache));
    let (real, real_arguments) = arguments
        .split_first()
        .filter(|_| is_cache)
        .map_or((compiler, arguments), |(first, rest)| (first, rest));
    let line = CommandLine::parse(real_arguments);
    let launcher = Launcher { compiler: real, line: &line, with_trees };
    let inputs: Vec<_> =
        line.sources.iter().map(|source| (launcher.read_inputs(source), Stamp::of(&source.output))).collect();
    let status = Command::new(compiler).args(arguments).status();
    let status = status.with_context(|| format!("cannot run {}", shown(compiler.as_ref())))?;
    let mut warnings = Vec::new();
    if status.success() {
        // Only a file that this very run wrote may be stamped.
        let written = line
            .sources
            .iter()
            .zip(inputs)
            .filter(|(source, (_, before))| Stamp::of(&source.output) != *before);
        for (source, (inputs, _)) in written.collect::<Vec<_>>() {
            if let Err(error) = on_deep_stack(|| launcher.record(source, inputs, &mut warnings)) {
                warnings.push(format!("nothing is recorded for {}: {error:#}", shown(&source.path)));
            }
        }
    }
    Ok(Outcome { status, warnings })
}

struct Launcher<'a> {
    compiler: &'a OsStr,
    line: &'a CommandLine,
    with_trees: bool,
}

/// The files that one source pulls in, as they were before the compile.
#[derive(Default)]
struct Inputs {
    sources: SourceList,
    stamps: Vec<(u32, PathBuf, Stamp)>,
}

impl Launcher<'_> {
    /// The compiler with the user's options, on one source, saying nothing and writing nothing.
    fn aside(&self, source: &Source) -> Command {
        let mut command = Command::new(self.compiler);
        command.args(&self.line.options).arg("-w");
        command
            .args(source.language.iter().flat_map(|language| [OsStr::new("-x"), language]))
            .arg(&source.path);
        command.stdin(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn read_inputs(&self, source: &Source) -> Result<Inputs> {
        let mut paths = vec![source.path.clone()];
        if source.is_preprocessed() {
            let listing = self.aside(source).args(["-M", "-MT", "object"]).output()?;
            ensure!(listing.status.success(), "the compiler did not list its inputs with -M");
            paths.extend(depfile::prerequisites(&listing.stdout));
        }
        let mut inputs = Inputs::default();
        for path in paths {
            let stamp = Stamp::of(&path);
            let text = read_source(&path).with_context(|| format!("cannot read {}", shown(&path)))?;
            inputs.stamps.push((inputs.sources.add(&path, &text)?, path, stamp));
        }
        Ok(inputs)
    }

    fn record(&self, source: &Source, inputs: Result<Inputs>, warnings: &mut Vec<String>) -> Result<()> {
        // Such as /dev/null, or the bitcode of clang's -flto. With no record, nothing is claimed.
        let Ok(binary) = Binary::open(&source.output, Access::Read) else { return Ok(()) };
        let Inputs { mut sources, stamps } = inputs?;
        let tree = (self.with_trees && source.has_tree()).then(|| self.read_tree(source, &binary, &sources));
        let tree = tree.transpose().unwrap_or_else(|error| {
            warnings.push(format!("no tree is stored for {}: {error:#}", shown(&source.path)));
            None
        });
        for (index, path, stamp) in stamps {
            let record = &mut sources.records[index as usize];
            if Stamp::of(&path) != stamp && record.hash != UNSETTLED_HASH {
                (record.hash, record.lines) = (UNSETTLED_HASH, Vec::new());
                warnings.push(format!(
                    "{} changed during the compile, so {} is stale",
                    shown(&path),
                    shown(&source.output)
                ));
            }
        }
        let (language, name) = (source.language_name().to_owned(), shown(&source.path));
        let module = match tree {
            Some(root) => OpenModule { language, module: name, root }.into_module(sources)?,
            None => Module {
                info: ModuleInfo { language, name, sources: sources.records, ..ModuleInfo::default() },
                tree: None,
            },
        };
        store(&binary, &[module])
    }

    fn read_tree(
        &self,
        source: &Source,
        binary: &Binary,
        sources: &SourceList,
    ) -> Result<super::open_tree::OpenNode> {
        let is_ours = |path: &Path| {
            let path = files::identity(path);
            sources.find(&path) == Some(0)
                || sources.find(&path).is_some()
                    && !is_system(&path)
                    && !self.line.system_folders.iter().any(|it| path.starts_with(it))
        };
        let version = Command::new(self.compiler).arg("--version").stderr(Stdio::null()).output()?;
        let mut command = self.aside(source);
        command.arg("-fsyntax-only");
        let mut root = if String::from_utf8_lossy(&version.stdout).contains("clang") {
            clang_tree::dump(command, binary, &is_ours)?
        } else {
            let ours: Vec<&Path> =
                sources.records.iter().map(|it| Path::new(&it.path)).filter(|path| is_ours(path)).collect();
            gcc_tree::dump(command, binary, &ours)?
        };
        root.file = Some(sources.records[0].path.clone());
        root.span = Some([1, 1, sources.records[0].lines.len() as u32 + 1, 1]);
        Ok(root)
    }
}
