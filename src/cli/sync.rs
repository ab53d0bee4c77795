//! `tatin sync`: whether a binary was built from the sources that are on disk.

use std::path::PathBuf;

use serde_json::json;

use super::input::{self, Input, about};
use super::output::{self, BAD, FAINT, GOOD, NAME, NOTABLE, Page};
use super::{No, Outcome};
use crate::files::shown;
use crate::inspect::sync::{
    Evidence, MD5_CAVEAT, SourceStatus, Sources, State, is_anything_recorded, is_system, summary,
};
use crate::inspect::{Access, Binary};
use crate::watch::{Stamp, Watch};

/// Check that a binary was built from the sources as they are now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tatin sync build/app --source-root ~/src/app\n\n\
    Exit status: 1 if a source is changed or missing; 2 if the file records none.")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where the source tree is now, if it has moved
    #[arg(long, value_name = "DIR", value_parser = input::folder())]
    source_root: Option<PathBuf>,
    /// Also fail for a source that has no recorded hash
    #[arg(long)]
    strict: bool,
    /// Keep running, and report again whenever the answer changes
    #[arg(long)]
    watch: bool,
    /// List the system's and the libraries' files too
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args) -> Outcome {
    if args.watch {
        return watch(args);
    }
    args.input.with_binary(|binary| {
        let statuses = check(args, binary)?;
        output::print(report(args, &statuses)?)?;
        let fails = |status: &SourceStatus| {
            status.state.is_stale() || args.strict && status.state == State::Unrecorded
        };
        if statuses.iter().any(fails) {
            return Err(No(String::new()).into());
        }
        // A record that cannot be read may be the one that is stale.
        binary
            .module_faults()
            .first()
            .map_or(Ok(()), |fault| Err(about(binary, &format!("not every source was checked: {fault}"))))
    })
}

fn check(args: &Args, binary: &Binary) -> anyhow::Result<Vec<SourceStatus>> {
    let statuses = Sources::new(binary, args.source_root.as_deref()).check_all(binary);
    let advice = "it records no hash of any source: build it with tartc, `tatin cc` or clang -g, or stamp it with `tatin embed`";
    if is_anything_recorded(&statuses) {
        Ok(statuses)
    } else {
        Err(about(binary, binary.module_faults().first().map_or(advice, String::as_str)))
    }
}

fn watch(args: &Args) -> Outcome {
    let (sender, changes) = std::sync::mpsc::channel();
    let watch = Watch::start(move |_| _ = sender.send(()));
    let mut last = None;
    loop {
        watch.add(vec![Stamp::of(&args.input.file)]);
        let statuses = input::open(&args.input.file, Access::Read).and_then(|binary| check(args, &binary));
        let text = match statuses {
            Ok(statuses) => {
                watch.add(
                    statuses.iter().filter(|it| it.evidence.is_some()).map(|it| it.stamp.clone()).collect(),
                );
                Ok(report(args, &statuses)?)
            }
            Err(error) if last.is_none() => return Err(error),
            // The linker may be halfway through.
            Err(error) => Err(format!("{error:#}")),
        };
        match &text {
            _ if last.as_ref() == Some(&text) => {}
            Ok(text) => output::print(format!(
                "{}{text}",
                if last.is_some() && !args.input.json { "\n" } else { "" }
            ))?,
            Err(message) => output::note(message),
        }
        last = Some(text);
        changes.recv()?;
    }
}

fn report(args: &Args, statuses: &[SourceStatus]) -> anyhow::Result<String> {
    if args.input.json {
        let element = |it: &SourceStatus| json!({"path": it.path.to_string_lossy(), "state": it.state, "changed": it.changed, "evidence": it.evidence});
        let document: Vec<_> = statuses.iter().map(element).collect();
        // Under --watch each report is a document, one to a line.
        return Ok(if args.watch {
            serde_json::to_string(&document)?
        } else {
            serde_json::to_string_pretty(&document)?
        } + "\n");
    }
    let mut page = Page::default();
    let is_notable = |status: &&SourceStatus| match status.state {
        State::Changed | State::Missing => true,
        State::Unrecorded if args.strict => true,
        State::Current | State::Unrecorded => args.all || !is_system(&status.path),
        State::Packaged => args.all,
    };
    for status in statuses.iter().filter(is_notable) {
        let style = match status.state {
            State::Current => GOOD,
            State::Changed => NOTABLE,
            State::Missing => BAD,
            State::Unrecorded | State::Packaged => FAINT,
        };
        page.styled(style, format_args!("{:<11}", status.state.name())).plain(&shown(&status.path));
        page.styled(FAINT, status.unreadable.as_ref().map_or(String::new(), |cause| format!(" ({cause})")))
            .end_line();
        for name in &status.changed {
            page.indent(7).styled(NAME, name).end_line();
        }
    }
    page.plain(&summary(statuses)).end_line();
    if statuses.iter().any(|status| status.evidence == Some(Evidence::Md5)) {
        page.styled(FAINT, MD5_CAVEAT).end_line();
    }
    Ok(page.0)
}
