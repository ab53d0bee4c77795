//! Makes executables, through the system's `cc`, and libraries.

mod archive;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use archive::archive;

use rayon::prelude::*;

use crate::codegen::{self, Section, marker_object};
use crate::embedded::{BUILD_HASH, RUNTIME};
use crate::flow::abi::symbols::{FRAMES_BOUNDS, STATICS_BOUNDS};

/// Bytes of objects, beyond which GNU ld takes more than a tenth of a second.
const LARGE_PROGRAM: usize = 12 << 20;

/// What goes into an executable, beside the runtime.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link<'a> {
    /// Objects and archives.
    pub objects: &'a [PathBuf],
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
    let write = |name: &str, bytes: &[u8]| {
        let path = scratch.path().join(name);
        std::fs::write(&path, bytes).map(|()| path).map_err(unwritable)
    };
    let first = write("first.o", &marker_object(FRAMES_BOUNDS[0], STATICS_BOUNDS[0], &[])?)?;
    let last = write("last.o", &marker_object(FRAMES_BOUNDS[1], STATICS_BOUNDS[1], link.sections)?)?;
    let (runtime, linked) = (write("runtime.o", RUNTIME)?, scratch.path().join("program"));

    let mut command = Command::new("cc");
    let (size, build_id) = identify(link);
    command.args(quick_linker().filter(|_| size > LARGE_PROGRAM).map(|name| format!("-fuse-ld={name}")));
    command.arg(format!("-Wl,--gc-sections,--build-id=0x{}", &build_id.to_hex()[..40]));
    command.arg("-o").args([&linked, &first, &runtime]);
    // A leading `./` keeps a name that starts with `-` or `@` from being read as an option.
    command.args(link.objects.iter().map(|object| Path::new(".").join(object)));
    for path in link.library_paths {
        command.arg("-L").arg(path);
    }
    command.args(link.libraries.iter().map(|name| format!("-l{name}"))).arg(last);
    command.args(["-Wl,--as-needed", "-lm"]).args(link.strip.then_some("-Wl,--strip-debug"));
    let outcome = command.stdin(Stdio::null()).output().map_err(Error::NoLinker)?;
    if !outcome.status.success() {
        return Err(Error::Failed(String::from_utf8_lossy(&outcome.stderr).trim_end().to_owned()));
    }
    std::fs::rename(linked, output).map_err(unwritable)
}

/// The size of the objects, and a hash of the link's inputs. GNU ld's own hash takes a fifth of its time.
fn identify(link: &Link<'_>) -> (usize, blake3::Hash) {
    // The linker reports an object that cannot be read.
    let digest = |path| std::fs::read(path).ok().map(|bytes| (bytes.len(), blake3::hash(&bytes)));
    let digests: Vec<_> = link.objects.par_iter().filter_map(digest).collect();
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{BUILD_HASH} {digests:?} {:?} {}", link.libraries, link.strip).as_bytes());
    link.sections.iter().for_each(|section| _ = hasher.update(section.bytes));
    (digests.iter().map(|(size, _)| size).sum(), hasher.finalize())
}

/// Either of these links a section for each function four times as fast as GNU ld does.
fn quick_linker() -> Option<&'static str> {
    let path = std::env::var_os("PATH")?;
    let is_installed =
        |name: &&str| std::env::split_paths(&path).any(|it| it.join(format!("ld.{name}")).is_file());
    ["lld", "mold"].into_iter().find(is_installed)
}
