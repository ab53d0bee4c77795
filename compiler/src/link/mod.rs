//! Makes executables, through the system's `cc`, and libraries.

mod archive;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use archive::archive;

use rayon::prelude::*;

use crate::codegen::{self, Section, marker_object};
use crate::embedded::RUNTIME;
use crate::flow::abi::symbols::{FRAMES_BOUNDS, STATICS_BOUNDS};
use crate::modules::Code;

/// Bytes of objects, beyond which GNU ld takes more than a tenth of a second.
const LARGE_PROGRAM: usize = 12 << 20;

/// Where gdb looks for a program's own scripts: the byte 4, a line with a name, Python text and a zero.
const PRINTERS: Section<'static> = Section {
    name: ".debug_gdb_scripts",
    bytes: concat!("\x04tart-printers\n", include_str!("printers.py"), "\0").as_bytes(),
};

/// What goes into an executable, beside the runtime.
#[derive(Clone, Copy, Default)]
pub struct Link<'a> {
    /// Each with a name for the linker's messages.
    pub objects: &'a [(&'a str, &'a Code)],
    /// Other compilers' objects and archives.
    pub foreign: &'a [PathBuf],
    /// As for `-l`.
    pub libraries: &'a [String],
    /// As for `-L`.
    pub library_paths: &'a [PathBuf],
    pub sections: &'a [Section<'a>],
    /// Leaves out every debug section, the stored trees among them.
    pub strip: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run the linker, `cc`: {0}")]
    NoLinker(io::Error),
    #[error("linking failed:\n{0}")]
    Failed(String),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("`{name}` cannot go into a library: {cause}")]
    Member { name: String, cause: String },
    #[error(transparent)]
    Object(#[from] codegen::Error),
}

/// Replaces `output` only if the link succeeds.
pub fn link(link: &Link<'_>, output: &Path) -> Result<(), Error> {
    let unwritable = |cause| Error::Write { path: output.to_owned(), cause };
    // Beside the output, so that the rename stays within one file system.
    let beside = output.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let scratch = tempfile::Builder::new().prefix(".tartc").tempdir_in(beside).map_err(unwritable)?;
    let linked = scratch.path().join("program");
    let first = marker_object(FRAMES_BOUNDS[0], STATICS_BOUNDS[0], &[])?;
    let last = marker_object(FRAMES_BOUNDS[1], STATICS_BOUNDS[1], &[link.sections, &[PRINTERS]].concat())?;
    let [first, runtime, last] = [first, RUNTIME.to_vec(), last].map(Code::from);
    let objects = [&[("first", &first), ("runtime", &runtime)], link.objects, &[("last", &last)]].concat();
    let inputs = Inputs::write(&objects)?;

    let mut command = Command::new("cc");
    let size: usize = objects.iter().map(|(_, code)| code.len()).sum();
    command.args(quick_linker().filter(|_| size > LARGE_PROGRAM).map(|name| format!("-fuse-ld={name}")));
    command.arg(format!("-Wl,--gc-sections,--build-id=0x{}", &build_id(link, &inputs).to_hex()[..40]));
    let (ours, last) = inputs.paths.split_at(objects.len() - 1);
    command.arg("-o").arg(&linked).args(ours);
    // A leading `./` keeps a name that starts with `-` or `@` from being read as an option.
    command.args(link.foreign.iter().map(|object| Path::new(".").join(object)));
    for path in link.library_paths {
        command.arg("-L").arg(path);
    }
    command.args(link.libraries.iter().map(|name| format!("-l{name}"))).args(last);
    command.args(["-Wl,--as-needed", "-lm"]).args(link.strip.then_some("-Wl,--strip-debug"));
    let outcome = command.stdin(Stdio::null()).output().map_err(Error::NoLinker)?;
    if !outcome.status.success() {
        let folder = format!("{}/", inputs.folder.path().display());
        return Err(Error::Failed(String::from_utf8_lossy(&outcome.stderr).trim_end().replace(&folder, "")));
    }
    std::fs::rename(linked, output).map_err(unwritable)
}

/// Our objects, as files for the linker.
struct Inputs {
    folder: tempfile::TempDir,
    paths: Vec<PathBuf>,
    hashes: Vec<blake3::Hash>,
}

impl Inputs {
    fn write(objects: &[(&str, &Code)]) -> Result<Self, Error> {
        let unwritable = |cause| Error::Write { path: std::env::temp_dir(), cause };
        let folder = tempfile::Builder::new().prefix("tartc").tempdir().map_err(unwritable)?;
        let written = objects.par_iter().enumerate().map(|(index, (name, code))| {
            let path = folder.path().join(format!("{index}-{}.o", name.replace('/', "_")));
            code.place_at(&path).map(|()| (path, code.hash()))
        });
        let (paths, hashes) = written.collect::<io::Result<_>>().map_err(unwritable)?;
        Ok(Self { folder, paths, hashes })
    }
}

/// A hash of the link's inputs. GNU ld's own takes a fifth of its time.
fn build_id(link: &Link<'_>, inputs: &Inputs) -> blake3::Hash {
    // The linker reports an object that cannot be read.
    let foreign: Vec<_> =
        link.foreign.iter().filter_map(|path| Some(blake3::hash(&std::fs::read(path).ok()?))).collect();
    blake3::hash(format!("{:?} {foreign:?} {:?} {}", inputs.hashes, link.libraries, link.strip).as_bytes())
}

/// Either of these links a section for each function four times as fast as GNU ld does.
fn quick_linker() -> Option<&'static str> {
    let path = std::env::var_os("PATH")?;
    let is_installed =
        |name: &&str| std::env::split_paths(&path).any(|it| it.join(format!("ld.{name}")).is_file());
    ["mold", "lld"].into_iter().find(is_installed)
}
