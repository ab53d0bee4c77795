//! The command line of `tartc`.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, ExitCode};

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::diagnostic::Diagnostic;
use crate::driver::{self, Executable, Options, Outcome};

/// How many diagnostics one run prints.
const MOST_SHOWN: usize = 100;

/// Compiles Tart to x86-64. Each object also holds its module's tree, so one archive is a whole library.
#[derive(Parser)]
#[command(
    name = "tartc",
    version,
    after_help = "Example: tartc run Main.tart\n\nExit status: 0 fine, 1 the code has errors, 2 bad usage or an unreadable file."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build an executable
    #[command(after_help = "Example: tartc build Main.tart -I geo.a -o main")]
    Build {
        /// The main module, and any further sources, objects or archives
        #[arg(required = true, value_name = "MAIN.tart")]
        inputs: Vec<PathBuf>,
        /// The executable to write
        #[arg(short, value_name = "EXE")]
        output: PathBuf,
        #[command(flatten)]
        flags: Flags,
    },
    /// Build a program and run it; the exit status is the program's
    #[command(after_help = "Example: tartc run -O Main.tart -- input.txt")]
    Run {
        /// The main module, and any further sources, objects or archives
        #[arg(required = true, value_name = "MAIN.tart")]
        inputs: Vec<PathBuf>,
        /// The program's arguments
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Build a library of every module under a folder
    #[command(after_help = "Example: tartc lib src -o geo.a")]
    Lib {
        /// The search root that holds the modules
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The archive to write
        #[arg(short, value_name = "LIB.a")]
        output: PathBuf,
        #[command(flatten)]
        flags: Flags,
    },
    /// Compile one module to an object, for make and ninja
    #[command(after_help = "Example: tartc compile src/geo/Point.tart -I src -o Point.o --depfile Point.d")]
    Compile {
        /// The module's source
        file: PathBuf,
        /// The object to write
        #[arg(short, value_name = "FILE.o")]
        output: PathBuf,
        /// Write the files that the object depends on, as a make rule
        #[arg(long, value_name = "F")]
        depfile: Option<PathBuf>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Report errors and warnings, and write nothing
    #[command(after_help = "Example: tartc check src")]
    Check {
        /// Sources, and folders of them
        #[arg(required = true, value_name = "FILE|DIR")]
        inputs: Vec<PathBuf>,
        /// Only parse
        #[arg(long)]
        syntax_only: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Run every subclass of tart.testing.Test
    #[command(after_help = "Example: tartc test tests -I src")]
    Test {
        /// Sources, and folders of them
        #[arg(required = true, value_name = "FILE|DIR")]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Write HTML pages from doc comments
    #[command(after_help = "Example: tartc doc geo.a -o html")]
    Doc {
        /// A search root, or a library, which needs no source
        #[arg(value_name = "DIR|LIB.a", required_unless_present = "std", conflicts_with = "std")]
        input: Option<PathBuf>,
        /// Document the standard library
        #[arg(long)]
        std: bool,
        /// The folder to write to
        #[arg(short, value_name = "OUT")]
        output: PathBuf,
        #[command(flatten)]
        flags: Flags,
    },
    /// Print a script that completes tartc's arguments in a shell
    #[command(
        after_help = "Example: tartc completions bash > ~/.local/share/bash-completion/completions/tartc"
    )]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Build flags")]
struct Flags {
    /// Look for modules in this folder or library
    #[arg(short = 'I', value_name = "DIR|LIB.a")]
    search: Vec<PathBuf>,
    /// Optimise
    #[arg(short = 'O')]
    optimize: bool,
    /// Record the tree and the graph after every stage and pass, for tatin
    #[arg(long)]
    stages: bool,
    /// Say where each module's code came from
    #[arg(long)]
    explain: bool,
    /// Compile every source afresh, and keep nothing of it
    #[arg(long)]
    no_cache: bool,
    /// Fail, rather than recompile, if a library is stale
    #[arg(long)]
    frozen: bool,
    /// Leave debug information and trees out of an executable
    #[arg(long)]
    strip: bool,
    /// The processor to generate code for
    #[arg(long, value_enum, default_value_t = Cpu::Baseline)]
    cpu: Cpu,
    /// Link with this C library
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Look for C libraries in this folder
    #[arg(short = 'L', value_name = "DIR")]
    library_paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Cpu {
    /// Any x86-64
    #[value(alias = "x86-64")]
    Baseline,
    /// This machine's; libraries are compiled again from their trees
    Native,
}

impl Flags {
    fn options(&self) -> Options {
        Options {
            search: self.search.clone(),
            optimize: self.optimize,
            stages: self.stages,
            strip: self.strip,
            native_cpu: self.cpu == Cpu::Native,
            no_cache: self.no_cache,
            frozen: self.frozen,
            libraries: self.libraries.clone(),
            library_paths: self.library_paths.clone(),
            cache_folder: None,
        }
    }

    /// Prints what a command found, and gives its exit status.
    fn report(&self, outcome: &Outcome) -> ExitCode {
        let mut lines: Vec<_> = outcome.explanation.iter().filter(|_| self.explain).cloned().collect();
        lines.extend(outcome.diagnostics.iter().take(MOST_SHOWN).map(|it| {
            format!("{}{}", it.render(true).trim_end(), if it.labels.is_empty() { "" } else { "\n" })
        }));
        if outcome.diagnostics.len() > MOST_SHOWN {
            lines.push(format!("... and {} more", outcome.diagnostics.len() - MOST_SHOWN));
        }
        // With standard error closed, the status is all that can be told.
        lines.iter().try_for_each(|line| writeln!(anstream::stderr(), "{line}")).ok();
        ExitCode::from(if outcome.succeeded { 0 } else { 1 + u8::from(outcome.is_unanswerable) })
    }

    fn execute(
        &self,
        (outcome, executable): (Outcome, Option<Executable>),
        arguments: &[OsString],
    ) -> ExitCode {
        let status = self.report(&outcome);
        let Some(executable) = executable else { return status };
        let mut command = process::Command::new(&executable.path);
        command.args(arguments);
        // Becoming the program gives it our signals, and its parent its true status.
        let cause =
            match executable.is_lasting().then(|| command.exec()).map_or_else(|| command.status(), Err) {
                Ok(status) => {
                    return ExitCode::from(
                        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
                    );
                }
                Err(cause) => cause,
            };
        let diagnostics =
            vec![Diagnostic::error(format!("cannot run {}: {cause}", executable.path.display()))];
        self.report(&Outcome { diagnostics, is_unanswerable: true, ..Outcome::default() })
    }
}

pub fn main() -> ExitCode {
    match Cli::parse().command {
        Command::Build { inputs, output, flags } => {
            flags.report(&driver::build(&inputs, &output, &flags.options()))
        }
        Command::Run { inputs, arguments, flags } => {
            flags.execute(driver::build_to_run(&inputs, &flags.options()), &arguments)
        }
        Command::Lib { folder, output, flags } => {
            flags.report(&driver::library(&folder, &output, &flags.options()))
        }
        Command::Compile { file, output, depfile, flags } => {
            flags.report(&driver::compile(&file, &output, depfile.as_deref(), &flags.options()))
        }
        Command::Check { inputs, syntax_only: true, flags } => flags.report(&driver::check_syntax(&inputs)),
        Command::Check { inputs, flags, .. } => flags.report(&driver::check(&inputs, &flags.options())),
        Command::Test { inputs, flags } => flags.execute(driver::build_tests(&inputs, &flags.options()), &[]),
        Command::Doc { input, output, flags, .. } => {
            flags.report(&driver::document(input.as_deref(), &output, &flags.options()))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tartc", &mut script);
            std::io::stdout().write_all(&script).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
        }
    }
}
