//! Our own tables: `.tatin.frames` and `.tatin.statics`, with names from the flow records.

use std::ops::Range;

use tatin_formats::roots::{FRAMES_SECTION, Frames, STATICS_SECTION, SiteKind, Statics};

use super::{Global, NameSource, Place, Root, RootFormat, RootName, Safepoint};
use crate::inspect::elf::Bytes;
use crate::inspect::{Binary, Register, Slot, text};

/// Each function's start, and its section from its record on, in address order.
pub(super) struct Index(Vec<(u64, Bytes)>);

pub(super) fn is_present(binary: &Binary) -> bool {
    binary.has_section(FRAMES_SECTION) || binary.has_section(STATICS_SECTION)
}

fn index(binary: &Binary) -> &[(u64, Bytes)] {
    let build = || {
        let mut records = Vec::new();
        for (section, data) in binary.sections_named(FRAMES_SECTION) {
            let bytes = binary.objects[section.object].data(section);
            let readable = Frames::read(data).filter_map(|record| binary.readable(FRAMES_SECTION, record));
            records.extend(
                readable
                    .map(|record| (record.address(section.address), bytes.slice(record.offset, usize::MAX))),
            );
        }
        records.sort_by_key(|(start, _)| *start);
        Index(records)
    };
    &binary.roots.tatin.get_or_init(build).0
}

pub(super) fn functions(binary: &Binary) -> impl Iterator<Item = u64> {
    index(binary).chunk_by(|a, b| a.0 == b.0).map(|records| records[0].0)
}

impl Binary {
    /// The frame record of each function that starts in `code`.
    pub(crate) fn frame_records(&self, code: Range<u64>) -> impl Iterator<Item = (u64, Frames<'_>)> {
        let records = index(self);
        let rest = records[records.partition_point(|(start, _)| *start < code.start)..].iter();
        let inside = rest.take_while(move |(start, _)| *start < code.end);
        inside.filter_map(|(start, bytes)| Some((*start, Frames::read(bytes).next()?.ok()?.table)))
    }

    /// Notes a record of ours that cannot be read.
    pub(crate) fn readable<T>(&self, section: &str, record: Result<T, tatin_formats::Error>) -> Option<T> {
        record
            .inspect_err(|error| {
                self.damage.note(format!("{}: section {section}: {error}", self.path().display()))
            })
            .ok()
    }
}

pub(super) fn safepoints(binary: &Binary, code: Range<u64>) -> Vec<Safepoint> {
    /// The saved `rbp` and the return address.
    const ABOVE_FRAME_POINTER: u64 = 16;
    let mut safepoints = Vec::new();
    for (start, frames) in binary.frame_records(code) {
        let names = binary.flow_record(start).map(|record| record.roots).unwrap_or_default();
        let name = |index: usize| {
            let recorded = names.get(index).filter(|name| !name.variable.is_empty())?;
            let printable = |name: &str| text::printable(name.as_bytes()).into_owned();
            Some(RootName {
                variable: printable(&recorded.variable),
                field: None,
                type_name: Some(printable(&recorded.type_name)),
                source: NameSource::Record,
            })
        };
        for site in frames.sites.iter().filter(|site| site.kind == SiteKind::Call) {
            let frame_size = u64::from(frames.frame_size) + ABOVE_FRAME_POINTER;
            let mut safepoint = Safepoint::new(
                RootFormat::Tatin,
                Some(start),
                start.wrapping_add(site.offset.into()),
                Some(frame_size),
            );
            safepoint.roots.extend(frames.roots_at(site).map(|(index, offset)| Root {
                name: name(index),
                ..Root::at(Place::Memory(Slot { register: Register::RBP, offset: offset.into() }))
            }));
            // The list runs from the innermost scope outwards.
            safepoint.roots.reverse();
            safepoints.push(safepoint);
        }
    }
    safepoints
}

pub(super) fn statics(binary: &Binary) -> Vec<Global> {
    let mut globals = Vec::new();
    for (section, data) in binary.sections_named(STATICS_SECTION) {
        for record in Statics::read(data).filter_map(|record| binary.readable(STATICS_SECTION, record)) {
            globals.push((
                record.address(section.address),
                record.table.references.iter().map(|&offset| offset.into()).collect(),
            ));
        }
    }
    globals
}
