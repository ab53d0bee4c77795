//! Line tables, in both directions.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError};

use gimli::AttributeValue as Raw;
use rayon::prelude::*;

use super::Slice;
use super::die::Die;
use super::unit::Unit;
use crate::inspect::range_map::RangeMap;
use crate::inspect::{Binary, text};

/// A place in a source file. Lines and columns count from 1; 0 means that the producer gave none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

impl std::fmt::Display for Position {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// A run of code that came from one position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineSpan {
    pub range: Range<u64>,
    pub position: Position,
    /// Whether a debugger would stop here.
    pub is_statement: bool,
}

/// A file that a line table names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceFile {
    /// Joined to the compilation's folder, and spelled as in every [`Position`].
    pub path: Arc<str>,
    pub md5: Option<[u8; 16]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub address: u64,
    pub file: u32,
    pub line: u32,
    column: u32,
    is_statement: bool,
}

/// The files of a line program, by the index that rows and attributes use.
type Files = Arc<[Option<SourceFile>]>;

pub(crate) struct LineTable {
    pub files: Files,
    /// Each sequence's rows, then one that marks its end.
    rows: Vec<Row>,
    sequences: RangeMap<Range<usize>>,
}

/// What has been read of one line program. Naming a declaration's file needs none of the rows.
#[derive(Default)]
pub(super) struct LineCache {
    files: OnceLock<Files>,
    table: OnceLock<LineTable>,
}

type Program<'a> = gimli::IncompleteLineProgram<Slice<'a>>;

impl<'a> Unit<'a> {
    pub fn lines(self) -> &'a LineTable {
        let unit = self.linked();
        unit.line_cache().table.get_or_init(|| LineTable::read(unit))
    }

    /// For a single pass over every unit, which should not keep all their rows.
    pub fn read_lines(self) -> LineTable {
        LineTable::read(self.linked())
    }

    pub fn files(self) -> &'a Files {
        let unit = self.linked();
        let read = || unit.line_program().map(|program| unit.files_of(&program, |_| true));
        unit.line_cache().files.get_or_init(|| read().unwrap_or_default().into())
    }

    fn line_cache(self) -> &'a LineCache {
        self.slot.caches.lines.get_or_init(|| {
            // A unit with no folder of its own would spell the paths differently for those that share it.
            let has_folder = self.root().is_some_and(|root| root.has(gimli::DW_AT_comp_dir));
            let key = (self.line_offset(), has_folder);
            self.file
                .line_programs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key)
                .or_default()
                .clone()
        })
    }

    fn line_offset(self) -> Option<usize> {
        match self.root()?.attribute(gimli::DW_AT_stmt_list)? {
            Raw::DebugLineRef(offset) => offset.0.checked_add(self.slot.package.lines),
            _ => None,
        }
    }

    fn line_program(self) -> Option<Program<'a>> {
        let (section, offset) = (self.file.section::<gimli::DebugLine<_>>(), self.line_offset()?);
        let program =
            section.program(gimli::DebugLineOffset(offset), self.data.encoding.address_size, None, None);
        program
            .inspect_err(|error| self.file.note(format_args!("the line table at {offset:#x}: {error}")))
            .ok()
    }

    /// The files that a line program names, for those whose own name passes `wanted`.
    fn files_of(self, program: &Program<'a>, wanted: impl Fn(&[u8]) -> bool) -> Vec<Option<SourceFile>> {
        let header = program.header();
        let unit_folder = self.root().and_then(|root| root.text(gimli::DW_AT_comp_dir)).unwrap_or_default();
        let file = |entry: &gimli::FileEntry<Slice<'a>>| {
            let name = self.string(entry.path_name()).filter(|name| wanted(name))?;
            let folder = entry.directory(header).and_then(|folder| self.string(folder)).map(text::printable);
            // DWARF 5 repeats the compilation's folder as folder 0.
            let base = if entry.directory_index() == 0 && folder.is_some() { "" } else { &unit_folder };
            let path = Path::new(base).join(&*folder.unwrap_or_default()).join(&*text::printable(name));
            let md5 = Some(*entry.md5()).filter(|sum| header.file_has_md5() && *sum != [0; 16]);
            Some(SourceFile { path: tidy(&path), md5 })
        };
        let before_first = (header.version() < 5).then_some(None);
        before_first.into_iter().chain(header.file_names().iter().map(file)).collect()
    }
}

/// Drops `.` and doubled slashes. `..` stays, since a folder before it may be a link.
fn tidy(path: &Path) -> Arc<str> {
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    path.to_string_lossy().into()
}

impl LineTable {
    fn read(unit: Unit<'_>) -> LineTable {
        let (mut rows, mut sequences) = (Vec::<Row>::new(), Vec::new());
        if let Some(program) = unit.line_program() {
            let (mut machine, mut first) = (program.rows(), 0);
            let note = |error: &gimli::Error| {
                unit.file.note(format_args!(
                    "the line table of the unit at {:#x}: {error}",
                    unit.slot.range.start
                ));
            };
            while let Ok(Some((_, row))) = machine.next_row().inspect_err(note) {
                rows.push(Row {
                    address: row.address(),
                    file: row.file_index() as u32,
                    line: row.line().map_or(0, |line| line.get() as u32),
                    column: match row.column() {
                        gimli::ColumnType::LeftEdge => 0,
                        gimli::ColumnType::Column(column) => column.get() as u32,
                    },
                    is_statement: row.is_stmt(),
                });
                if row.end_sequence() {
                    if unit.debug.is_live_code(rows[first].address) {
                        sequences.push((rows[first].address..row.address(), first..rows.len()));
                    } else {
                        rows.truncate(first);
                    }
                    first = rows.len();
                }
            }
        }
        LineTable { files: unit.files().clone(), rows, sequences: sequences.into_iter().collect() }
    }

    pub fn sequence_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.entries().iter().map(|(range, _)| range.clone())
    }

    /// The rows of each sequence, ending with the one that marks its end.
    pub fn sequences(&self) -> impl Iterator<Item = &[Row]> {
        self.sequences.entries().iter().map(|(_, rows)| &self.rows[rows.clone()])
    }

    fn span(&self, pair: &[Row]) -> Option<LineSpan> {
        let (row, range) = (pair[0], pair[0].address..pair[1].address);
        let position = position(&self.files, row.file.into(), row.line.into(), row.column.into())?;
        Some(LineSpan { range, position, is_statement: row.is_statement })
    }

    fn spans_in(&self, range: &Range<u64>) -> impl Iterator<Item = LineSpan> {
        self.sequences.overlapping(range.clone()).flat_map(|(_, rows)| {
            let rows = &self.rows[rows.clone()];
            let first = rows.partition_point(|row| row.address <= range.start).saturating_sub(1);
            let pairs = rows[first..].windows(2).take_while(|pair| pair[0].address < range.end);
            pairs.filter(|pair| pair[0].address < pair[1].address).filter_map(|pair| self.span(pair))
        })
    }

    pub fn position_at(&self, address: u64) -> Option<Position> {
        self.spans_in(&(address..address.saturating_add(1))).next().map(|span| span.position)
    }
}

fn position(files: &Files, file: u64, line: u64, column: u64) -> Option<Position> {
    let file = files.get(file as usize)?.as_ref()?.path.clone();
    Some(Position { file, line: line as u32, column: column as u32 })
}

impl Die<'_> {
    /// Where the entry was declared.
    pub fn declared(self) -> Option<Position> {
        let holder = self.holder_of(gimli::DW_AT_decl_file)?;
        let number = |name| self.holder_of(name).and_then(|die| die.number(name)).unwrap_or(0);
        let file = holder.number(gimli::DW_AT_decl_file)?;
        position(holder.unit.files(), file, number(gimli::DW_AT_decl_line), number(gimli::DW_AT_decl_column))
    }

    /// Where an inlined function was called.
    pub fn call_site(self) -> Option<Position> {
        let number = |name| self.number(name).unwrap_or(0);
        let file = self.number(gimli::DW_AT_call_file)?;
        position(self.unit.files(), file, number(gimli::DW_AT_call_line), number(gimli::DW_AT_call_column))
    }
}

impl Binary {
    /// The innermost source position of the instruction at `address`.
    pub fn position_at(&self, address: u64) -> Option<Position> {
        let units = self.debug().units_covering(address..address.saturating_add(1));
        units.into_iter().find_map(|unit| unit.lines().position_at(address))
    }

    /// The source positions of the code in `range`, in address order and not overlapping.
    pub fn lines_in(&self, range: Range<u64>) -> Vec<LineSpan> {
        let units = self.debug().units_covering(range.clone());
        let mut spans: Vec<LineSpan> = Vec::new();
        // Each unit that used an inline function describes the one copy that the linker kept.
        for unit in units {
            spans.extend(unit.lines().spans_in(&range));
            if spans
                .first()
                .zip(spans.last())
                .is_some_and(|(a, b)| a.range.start <= range.start && b.range.end >= range.end)
            {
                break;
            }
        }
        spans.sort_by_key(|span| span.range.start);
        spans.dedup_by(|later, earlier| later.range.start < earlier.range.end);
        spans
    }

    /// All the code that came from a file, by line and then address. `path` is a recorded path, or its
    /// last components. A span is empty where a statement left a marker but no instruction.
    pub fn code_of_file(&self, path: &str) -> Vec<LineSpan> {
        let wanted = tidy(Path::new(path));
        let base_name = wanted.rsplit('/').next().unwrap_or_default().as_bytes();
        let is_wanted = |file: &SourceFile| Path::new(&*file.path).ends_with(&*wanted);
        let mentions_it = |unit: &Unit<'_>| {
            let files =
                unit.line_program().map(|program| unit.files_of(&program, |name| name.ends_with(base_name)));
            files.is_some_and(|files| files.iter().flatten().any(is_wanted))
        };
        let units =
            self.debug().own_units().filter(|unit| unit.data.type_offset.is_none()).filter(mentions_it);
        let per_unit = units.flat_map_iter(|unit| {
            let table = unit.lines();
            let chosen: Vec<bool> =
                table.files.iter().map(|file| file.as_ref().is_some_and(is_wanted)).collect();
            let pairs = table.sequences().flat_map(|rows| rows.windows(2));
            let pairs = pairs
                .filter(move |pair| chosen.get(pair[0].file as usize) == Some(&true) && pair[0].line != 0);
            pairs
                .filter_map(|pair| table.span(pair))
                .filter(|span| span.is_statement || !span.range.is_empty())
        });
        let mut spans: Vec<LineSpan> = per_unit.collect();
        spans.sort_by_key(|span| (span.position.line, span.range.start, span.range.end));
        spans.dedup();
        spans
    }

    /// The code of one line, in address order. See [`Binary::code_of_file`].
    pub fn code_of_line(&self, path: &str, line: u32) -> Vec<LineSpan> {
        let mut spans = self.code_of_file(path);
        spans.retain(|span| span.position.line == line);
        spans
    }

    /// The files that the line table of the unit holding `entry` names.
    pub fn unit_source_files(&self, entry: super::EntryId) -> Vec<SourceFile> {
        self.debug()
            .unit(entry.unit)
            .into_iter()
            .flat_map(|unit| unit.files().iter().flatten().cloned())
            .collect()
    }

    /// The files that the line tables for the code in `range` name.
    pub fn source_files_of(&self, range: Range<u64>) -> Vec<SourceFile> {
        self.debug()
            .units_covering(range)
            .into_iter()
            .flat_map(|unit| unit.files().iter().flatten().cloned())
            .collect()
    }

    /// Every file that a line table names, sorted. A path appears once for each checksum recorded for it.
    pub fn source_files(&self) -> Vec<SourceFile> {
        let named = self.debug().own_units().filter(|unit| {
            unit.root().is_some_and(|root| {
                root.tag() != gimli::DW_TAG_type_unit && root.tag() != gimli::DW_TAG_partial_unit
            })
        });
        let per_unit = named.filter_map(|unit| Some(unit.files_of(&unit.line_program()?, |_| true)));
        let distinct: rustc_hash::FxHashSet<_> =
            per_unit.flatten_iter().flatten_iter().map(|file| (file.path, file.md5)).collect();
        let mut files: Vec<_> = distinct.into_iter().map(|(path, md5)| SourceFile { path, md5 }).collect();
        files.sort_unstable();
        files
    }
}
