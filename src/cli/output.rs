//! Standard output: colours, aligned tables, JSON, and long listings made on every core.

use std::fmt::{self, Display, Write as _};
use std::io::{self, IsTerminal, Write as _};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use rayon::prelude::*;
use serde::Serialize;

use super::{Outcome, progress};
use crate::inspect::text;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ADDRESS: Style = AnsiColor::Blue.on_default();
pub const NAME: Style = AnsiColor::Cyan.on_default();
pub const TYPE: Style = AnsiColor::Magenta.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

static IS_COLOURED: LazyLock<bool> =
    LazyLock::new(|| anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never);
static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());

/// The reader of standard output has gone.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct Closed;

pub fn is_coloured() -> bool {
    *IS_COLOURED
}

pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    if *IS_TERMINAL {
        progress::finish();
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// A message on standard error.
pub fn note(message: &str) {
    progress::finish();
    let lines: Vec<_> = message.lines().map(|line| text::printable(line.as_bytes())).collect();
    // With standard error closed there is no one left to tell.
    let _ = writeln!(io::stderr(), "tatin: {}", lines.join("\n"));
}

pub fn print_json(document: &impl Serialize) -> Outcome {
    print(serde_json::to_string_pretty(document)? + "\n")
}

/// An address in JSON. It is a string because it can pass 2^53.
#[derive(Clone, Copy)]
pub struct Address(pub u64);

impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#x}", self.0)
    }
}

impl Serialize for Address {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Text on its way to standard output.
#[derive(Default)]
pub struct Page(pub String);

impl Page {
    #[inline]
    pub fn plain(&mut self, text: &str) -> &mut Page {
        self.0.push_str(text);
        self
    }

    pub fn styled(&mut self, style: Style, text: impl Display) -> &mut Page {
        let style = if is_coloured() { style } else { PLAIN };
        // Writing to a string cannot fail.
        let _ = write!(self.0, "{style}{text}{style:#}");
        self
    }

    /// An address with `0x`, padded on the left to `width` digits.
    #[inline]
    pub fn address(&mut self, address: u64, width: usize) -> &mut Page {
        if is_coloured() {
            return self.styled(ADDRESS, format_args!("{address:#0width$x}", width = width + 2));
        }
        self.0.push_str("0x");
        text::push_hex(&mut self.0, address, width);
        self
    }

    pub fn indent(&mut self, levels: usize) -> &mut Page {
        /// Deeper than this, a listing's size would grow with the square of its depth.
        const DEEPEST: usize = 64;
        self.0.extend(std::iter::repeat_n("  ", levels.min(DEEPEST)));
        self
    }

    #[inline]
    pub fn end_line(&mut self) -> &mut Page {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.plain("\n")
    }

    /// One element of an array that [`print_json_array`] prints.
    pub fn element(&mut self, value: &impl Serialize) {
        self.plain(",\n").plain(&serde_json::to_string(value).unwrap_or_else(|_| "null".into()));
    }

    pub fn print(&self) -> Outcome {
        print(&self.0)
    }
}

/// How many hexadecimal digits the largest address needs.
pub fn address_width(largest: Option<u64>) -> usize {
    largest.and_then(u64::checked_ilog2).map_or(1, |bit| bit as usize / 4 + 1)
}

/// Renders runs of items on every core and prints them in order, holding only a few runs at a time.
/// Returns whether anything was printed.
pub fn print_each<T: Sync>(items: &[T], render: impl Fn(&[T], &mut Page) + Sync) -> anyhow::Result<bool> {
    stream(items, render, |page, _| page.print())
}

/// Like [`print_each`], for a `render` that calls [`Page::element`].
pub fn print_json_array<T: Sync>(
    items: &[T],
    render: impl Fn(&[T], &mut Page) + Sync,
) -> anyhow::Result<bool> {
    print("[")?;
    let has_elements = stream(items, render, |page, is_first| print(&page.0[usize::from(is_first)..]))?;
    print(if has_elements { "\n]\n" } else { "]\n" })?;
    Ok(has_elements)
}

fn stream<T: Sync>(
    items: &[T],
    render: impl Fn(&[T], &mut Page) + Sync,
    write: impl Fn(&Page, bool) -> Outcome + Sync,
) -> anyhow::Result<bool> {
    let rendered = |run: &[T]| {
        let mut page = Page::default();
        render(run, &mut page);
        page
    };
    let mut has_printed = false;
    let mut flush = |pages: Vec<Page>| {
        pages
            .iter()
            .filter(|page| !page.0.is_empty())
            .try_for_each(|page| write(page, !std::mem::replace(&mut has_printed, true)))
    };
    let mut ready = Vec::new();
    if items.len() <= 1 {
        ready.push(rendered(items));
    } else {
        let runs_at_once = 8 * rayon::current_num_threads();
        let run_length = items.len().div_ceil(runs_at_once).min(128);
        for (index, batch) in items.chunks(run_length * runs_at_once).enumerate() {
            progress::advance(index * run_length * runs_at_once, items.len());
            let (written, next) =
                rayon::join(|| flush(ready), || batch.par_chunks(run_length).map(rendered).collect());
            written?;
            ready = next;
        }
    }
    flush(ready)?;
    Ok(has_printed)
}

/// Rows whose columns line up.
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct Column {
    heading: &'static str,
    style: Style,
    is_number: bool,
}

impl Column {
    pub fn text(heading: &'static str, style: Style) -> Column {
        Column { heading, style, is_number: false }
    }

    pub fn number(heading: &'static str) -> Column {
        Column { heading, style: PLAIN, is_number: true }
    }

    pub fn address(heading: &'static str) -> Column {
        Column { heading, style: ADDRESS, is_number: true }
    }
}

impl Table {
    /// A longer cell pushes the rest of its own row along, not every row.
    const WIDEST: usize = 48;

    pub fn new<const N: usize>(columns: [Column; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
        Table { columns: columns.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// Columns with nothing in them are left out, and so is a row of empty headings.
    pub fn render(&self, indent: usize, page: &mut Page) {
        let width = |(index, column): (usize, &Column)| {
            let widest = self.rows.iter().map(|row| row[index].chars().count()).max().unwrap_or(0);
            (widest > 0).then(|| widest.min(Table::WIDEST).max(column.heading.len()))
        };
        let widths: Vec<Option<usize>> = self.columns.iter().enumerate().map(width).collect();
        let mut line = |cells: &mut dyn Iterator<Item = (&str, Style)>| {
            page.indent(indent);
            for ((cell, style), (column, width)) in cells.zip(self.columns.iter().zip(&widths)) {
                let Some(width) = width else { continue };
                let gap = " ".repeat(width.saturating_sub(cell.chars().count()));
                let (before, after) = if column.is_number { (&gap[..], "") } else { ("", &gap[..]) };
                page.plain(before)
                    .styled(if cell.is_empty() { PLAIN } else { style }, cell)
                    .plain(after)
                    .plain("  ");
            }
            page.end_line();
        };
        if !self.rows.is_empty() && self.columns.iter().any(|column| !column.heading.is_empty()) {
            line(&mut self.columns.iter().map(|column| (column.heading, HEADING)));
        }
        for row in &self.rows {
            line(&mut row.iter().zip(&self.columns).map(|(cell, column)| (&cell[..], column.style)));
        }
    }

    pub fn print(&self) -> Outcome {
        let mut page = Page::default();
        self.render(0, &mut page);
        page.print()
    }
}

/// The value, or nothing.
pub fn or_blank(value: Option<impl Display>) -> String {
    value.map_or_else(String::new, |value| value.to_string())
}

/// `1 byte`, `2 bytes`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
