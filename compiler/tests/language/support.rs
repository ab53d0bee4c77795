//! Building and running Tart programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tatin_compiler::driver::{self, Options, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    Stress,
    Optimized,
    OptimizedStress,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Stress, Self::Optimized, Self::OptimizedStress];

    pub fn options(self) -> Options {
        Options { optimize: matches!(self, Self::Optimized | Self::OptimizedStress), ..options() }
    }
}

/// All tests share a cache, so that the standard library is compiled once.
pub fn options() -> Options {
    Options {
        cache_folder: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/tartc")),
        ..Options::default()
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

pub fn run(program: &Path, mode: Mode) -> Ran {
    let mut command = Command::new(program);
    if matches!(mode, Mode::Stress | Mode::OptimizedStress) {
        command.env("TART_GC_STRESS", "1");
    }
    let ran = command.stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: ran.status.code(), output: text(ran.stdout), errors: text(ran.stderr) }
}

pub fn rendered(outcome: &Outcome) -> String {
    outcome.diagnostics.iter().map(|diagnostic| diagnostic.render(false) + "\n").collect()
}

#[track_caller]
pub fn assert_succeeded(outcome: &Outcome) {
    assert!(outcome.succeeded, "{}", rendered(outcome));
}

/// A temporary folder of sources.
pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("a pâté ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Builds `app/Main.tart` as `main`.
    pub fn build(&self, options: &Options) -> Outcome {
        driver::build(&[self.path("app/Main.tart")], &self.path("main"), options)
    }

    /// What `app/Main.tart` prints.
    #[track_caller]
    pub fn output(&self, options: &Options, mode: Mode) -> String {
        assert_succeeded(&self.build(options));
        let ran = run(&self.path("main"), mode);
        assert_eq!(ran.status, Some(0), "{}", ran.errors);
        ran.output
    }
}
