//! Says what was meant by a command that is misspelt or out of place. The parser takes either for FILE.

use std::path::Path;

use clap::CommandFactory;

use super::Cli;

/// `words` are the arguments after the program's name.
pub fn explain(words: &[String]) -> Option<String> {
    let mut cli = Cli::command();
    cli.build();
    let commands = || cli.get_subcommands().map(clap::Command::get_name);
    let is_command = |word: &str| commands().any(|command| command == word);
    let first = words.first().filter(|word| !word.starts_with('-') && !is_command(word))?;
    let second = words.get(1).filter(|word| !word.starts_with('-'));
    if Path::new(first).exists() {
        return second.map(|second| match is_command(second) {
            true => format!("the command comes first: tatin {second} {first}"),
            false => format!("`{first}` is not a command, and the window takes one file; to select something in it, use --goto {second}"),
        });
    }
    let distances = commands().map(|command| (strsim::damerau_levenshtein(command, first), command));
    match distances.min().filter(|(distance, _)| *distance <= first.len() / 3) {
        Some((_, near)) => Some(format!("`{first}` is neither a command nor a file; did you mean `{near}`?")),
        None => second.map(|_| format!("`{first}` is neither a command nor a file; see --help")),
    }
}
