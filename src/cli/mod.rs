//! The command line: a file per command. Each turns arguments into questions for `inspect`, and the
//! answers into text or JSON.

mod ast;
mod cc;
mod cfg;
mod completions;
mod diff;
mod disasm;
mod dwarf;
mod embed;
mod functions;
mod globals;
mod info;
pub mod input;
mod modules;
pub mod output;
mod progress;
mod roots;
mod sections;
mod slips;
mod sync;
mod types;
mod verify;
mod window;
mod xrefs;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::inspect::LookupError;

/// Shows a compiler's output from the source down to the machine code, and checks it.
///
/// With no command, opens FILE in a window. FILE is an x86-64 executable, shared library, object or
/// archive; one that ends in .tart is compiled first.
#[derive(Parser)]
#[command(name = "tatin", version, args_conflicts_with_subcommands = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Args,
}

const AFTER_HELP: &str = "\
Examples:
  tatin a.out --goto main --view cfg
  tatin disasm a.out main --source

Exit status: 0 fine; 1 the answer is no; 2 the question could not be answered.";

#[derive(Subcommand)]
enum Command {
    Info(info::Args),
    Functions(functions::Args),
    Globals(globals::Args),
    Types(types::Args),
    Sections(sections::Args),
    Modules(modules::Args),
    Disasm(disasm::Args),
    Cfg(cfg::Args),
    Xrefs(xrefs::Args),
    Dwarf(dwarf::Args),
    Ast(ast::Args),
    Roots(roots::Args),
    Sync(sync::Args),
    Verify(verify::Args),
    Diff(diff::Args),
    Embed(embed::Args),
    Cc(cc::Args),
    Completions(completions::Args),
}

/// A command's result. Any error but [`No`] means that the question could not be answered.
pub type Outcome = anyhow::Result<()>;

/// The answer is no: nothing matched, or a check failed. An empty reason is not printed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct No(pub String);

/// Runs `tatin` on the process's arguments.
pub fn main() -> ExitCode {
    let words: Vec<_> =
        std::env::args_os().skip(1).take(2).map(|it| it.to_string_lossy().into_owned()).collect();
    let cli = Cli::try_parse();
    let is_command = cli.as_ref().is_ok_and(|cli| cli.command.is_some());
    if !is_command && let Some(slip) = slips::explain(&words) {
        return report(&anyhow::anyhow!(slip));
    }
    let cli = cli.unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        None => window::run(&cli.window),
        Some(Command::Info(args)) => info::run(&args),
        Some(Command::Functions(args)) => functions::run(&args),
        Some(Command::Globals(args)) => globals::run(&args),
        Some(Command::Types(args)) => types::run(&args),
        Some(Command::Sections(args)) => sections::run(&args),
        Some(Command::Modules(args)) => modules::run(&args),
        Some(Command::Disasm(args)) => disasm::run(&args),
        Some(Command::Cfg(args)) => cfg::run(&args),
        Some(Command::Xrefs(args)) => xrefs::run(&args),
        Some(Command::Dwarf(args)) => dwarf::run(&args),
        Some(Command::Ast(args)) => ast::run(&args),
        Some(Command::Sync(args)) => sync::run(&args),
        Some(Command::Diff(args)) => diff::run(&args),
        Some(Command::Embed(args)) => embed::run(&args),
        Some(Command::Cc(args)) => cc::run(&args),
        Some(Command::Roots(args)) => roots::run(&args),
        Some(Command::Verify(args)) => verify::run(&args),
        Some(Command::Completions(args)) => completions::run(&args),
    };
    outcome.map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever closed the pipe has read enough.
    if error.is::<output::Closed>() {
        return ExitCode::SUCCESS;
    }
    let message = format!("{error:#}");
    if !message.is_empty() {
        output::note(&message);
    }
    let is_no = error.is::<No>() || matches!(error.downcast_ref(), Some(LookupError::NotFound { .. }));
    ExitCode::from(if is_no { 1 } else { 2 })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_has_an_example_and_explains_its_arguments() {
        let cli = super::Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands() {
            let help = command.clone().render_long_help().to_string();
            assert!(
                help.contains("Example") && help.contains(&format!("tatin {}", command.get_name())),
                "{help}"
            );
            assert!(command.get_arguments().all(|argument| argument.get_help().is_some()), "{help}");
        }
    }
}
