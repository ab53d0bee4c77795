//! Unwind rules, from `.eh_frame` and `.debug_frame`.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, CieOrFde, RegisterRule, UnwindSection};

use super::{Register, Slot};
use crate::inspect::Binary;
use crate::inspect::dwarf::{Slice, slice};
use crate::inspect::elf::Bytes;
use crate::inspect::range_map::RangeMap;

/// The rules for a run of instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwindRow {
    pub range: Range<u64>,
    /// Where the canonical frame address is: `rsp` before the call of this function. `None` if that takes a formula.
    pub frame_address: Option<Slot>,
    /// The registers saved in the frame, each with its offset from the canonical frame address.
    pub saved: Vec<(Register, i64)>,
    /// The first frame of a thread has no caller, and its rules need not be kept up.
    pub is_outermost: bool,
}

pub(crate) struct UnwindIndex {
    tables: Vec<Table>,
    /// The index of a table, and the offset of a description in it.
    descriptions: RangeMap<(usize, usize)>,
}

struct Table {
    bytes: Bytes,
    bases: BaseAddresses,
    is_debug_frame: bool,
}

type Description<'a> = gimli::FrameDescriptionEntry<Slice<'a>>;

/// Runs `$body` on a table as whichever of gimli's two types it is.
macro_rules! with_section {
    ($table:expr, |$section:ident| $body:expr) => {
        if $table.is_debug_frame {
            let mut $section = gimli::DebugFrame::from(slice(&$table.bytes));
            $section.set_address_size(8);
            $body
        } else {
            let mut $section = gimli::EhFrame::from(slice(&$table.bytes));
            $section.set_address_size(8);
            $body
        }
    };
}

impl Table {
    fn ranges<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S) -> Vec<(Range<u64>, usize)> {
        let (mut ranges, mut entries) = (Vec::new(), section.entries(&self.bases));
        let mut last_common: Option<(S::Offset, gimli::CommonInformationEntry<Slice<'a>>)> = None;
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(partial) = entry else { continue };
            let parsed = partial.parse(|section, bases, offset| match &last_common {
                Some((known, common)) if *known == offset => Ok(common.clone()),
                _ => Ok(last_common.insert((offset, section.cie_from_offset(bases, offset)?)).1.clone()),
            });
            ranges.extend(parsed.map(|found| (found.initial_address()..found.end_address(), found.offset())));
        }
        ranges
    }

    fn description<'a, S: UnwindSection<Slice<'a>>>(
        &self,
        section: &S,
        offset: usize,
    ) -> Option<Description<'a>> {
        section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()
    }

    fn rows<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S, offset: usize) -> Option<Vec<UnwindRow>> {
        let mut context = gimli::UnwindContext::new();
        let mut table = self.description(section, offset)?.rows(section, &self.bases, &mut context).ok()?;
        let mut rows = Vec::new();
        while let Ok(Some(row)) = table.next_row() {
            let saved = row.registers().filter_map(|(register, rule)| match rule {
                RegisterRule::Offset(offset) => Some((Register(register.0), *offset)),
                _ => None,
            });
            rows.push(UnwindRow {
                range: row.start_address()..row.end_address(),
                frame_address: match *row.cfa() {
                    CfaRule::RegisterAndOffset { register, offset } => {
                        Some(Slot { register: Register(register.0), offset })
                    }
                    CfaRule::Expression(_) => None,
                },
                saved: saved.collect(),
                is_outermost: matches!(row.register(gimli::X86_64::RA), None | Some(RegisterRule::Undefined)),
            });
        }
        rows.retain(|row| !row.range.is_empty());
        Some(rows)
    }
}

impl Binary {
    fn unwind_index(&self) -> &UnwindIndex {
        self.unwind.get_or_init(|| {
            let tables = self.unwind_tables();
            let descriptions = tables.iter().enumerate().flat_map(|(index, table)| {
                let ranges = with_section!(table, |section| table.ranges(&section));
                ranges.into_iter().map(move |(range, offset)| (range, (index, offset)))
            });
            UnwindIndex {
                descriptions: descriptions.filter(|(range, _)| self.is_code(range.start)).collect(),
                tables,
            }
        })
    }

    fn unwind_tables(&self) -> Vec<Table> {
        let loaded = |bytes, address| Table {
            bytes,
            bases: BaseAddresses::default().set_eh_frame(address),
            is_debug_frame: false,
        };
        let mut tables = Vec::new();
        for object in &self.objects {
            tables.extend(
                object
                    .sections_named(".eh_frame")
                    .map(|section| loaded(object.data(section).clone(), section.address)),
            );
        }
        if tables.is_empty() {
            tables.extend(
                self.eh_frame_address()
                    .map(|address| loaded(self.bytes_from(address).to_vec().into(), address)),
            );
        }
        let own = self.objects.iter().filter(|object| object.has_section(".debug_frame"));
        let files: Vec<_> = own.chain(tables.is_empty().then(|| self.debug_file()).flatten()).collect();
        let unloaded = |bytes| Table { bytes, bases: BaseAddresses::default(), is_debug_frame: true };
        tables.extend(files.into_iter().map(|file| unloaded(file.joined(".debug_frame"))));
        tables
    }

    /// A file with no section table still has a segment that points to its rules.
    fn eh_frame_address(&self) -> Option<u64> {
        let (section, bytes) = self.sections_named(".eh_frame_hdr").pop()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(section.address);
        gimli::EhFrameHdr::from(slice(bytes)).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()
    }

    /// The code that each description covers, which is a function or a part of one.
    pub(crate) fn unwind_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.unwind_index().descriptions.entries().iter().map(|(range, _)| range.clone())
    }

    /// The rules for the code in `range`, in address order.
    pub fn unwind_rows(&self, range: Range<u64>) -> Vec<UnwindRow> {
        let index = self.unwind_index();
        let mut descriptions: Vec<_> = index.descriptions.overlapping(range.clone()).collect();
        descriptions.dedup_by_key(|(covered, _)| covered.start);
        let rows = descriptions.into_iter().rev().filter_map(|&(_, (table, offset))| {
            let table = &index.tables[table];
            with_section!(table, |section| table.rows(&section, offset))
        });
        rows.flatten().filter(|row| row.range.start < range.end && range.start < row.range.end).collect()
    }

    pub fn unwind_row_at(&self, address: u64) -> Option<UnwindRow> {
        self.unwind_rows(address..address.saturating_add(1)).pop()
    }

    /// The rule for the canonical frame address that holds for the most of `range`.
    pub(crate) fn usual_frame_address(&self, range: Range<u64>) -> Option<Slot> {
        let overlap = |row: &UnwindRow| row.range.end.min(range.end) - row.range.start.max(range.start);
        self.unwind_rows(range.clone()).into_iter().max_by_key(overlap)?.frame_address
    }

    /// The start of the description that covers `address`, and the address of its exception table.
    pub(super) fn exception_table(&self, address: u64) -> Option<(u64, u64)> {
        let index = self.unwind_index();
        let &(ref range, (table, offset)) = index.descriptions.at(address).next()?;
        let table = &index.tables[table];
        let pointer = with_section!(table, |section| table.description(&section, offset))?.lsda()?;
        Some((range.start, pointer.direct().ok()?))
    }
}

/// The row that holds at `address`, among rows in address order.
pub(crate) fn row_at(rows: &[UnwindRow], address: u64) -> Option<&UnwindRow> {
    rows.get(rows.partition_point(|row| row.range.end <= address)).filter(|row| row.range.contains(&address))
}
