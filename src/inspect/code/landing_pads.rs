//! Where exceptions go, from `.gcc_except_table` or our own tables. No jump leads to these places.

use std::ops::Range;

use gimli::Reader;
use tatin_formats::roots::Site;

use crate::inspect::Binary;
use crate::inspect::dwarf::{Slice, slice};

impl Binary {
    /// Each run of code in `range` whose calls have a handler, with the handler's address.
    pub(crate) fn landing_pads(&self, range: &Range<u64>) -> Vec<(Range<u64>, u64)> {
        if let Some((start, frames)) = self.frame_records(range.clone()).next() {
            let at = |offset: u32| start.wrapping_add(offset.into());
            let pad =
                |site: &Site| Some((at(site.offset).wrapping_sub(1)..at(site.offset), at(site.handler?)));
            return frames.sites.iter().filter_map(pad).collect();
        }
        let table = self
            .exception_table(range.start)
            .filter(|&(_, table)| self.section_at(table).is_some_and(|section| !section.is_code()));
        table
            .and_then(|(start, table)| read_call_sites(self.bytes_from(table), table, start))
            .unwrap_or_default()
    }
}

fn read_call_sites(bytes: &[u8], address: u64, function: u64) -> Option<Vec<(Range<u64>, u64)>> {
    let mut input = slice(bytes);
    let pads = match gimli::DwEhPe(input.read_u8().ok()?) {
        gimli::DW_EH_PE_omit => function,
        encoding if encoding.application() == gimli::DW_EH_PE_pcrel => {
            (address + 1).wrapping_add(number(&mut input, encoding)?)
        }
        encoding => number(&mut input, encoding)?,
    };
    if gimli::DwEhPe(input.read_u8().ok()?) != gimli::DW_EH_PE_omit {
        input.skip_leb128().ok()?;
    }
    let encoding = gimli::DwEhPe(input.read_u8().ok()?);
    let length = input.read_uleb128().ok()?;
    let (mut table, mut sites) = (input.split(length as usize).ok()?, Vec::new());
    while !table.is_empty() {
        let start = function.wrapping_add(number(&mut table, encoding)?);
        let (length, pad) = (number(&mut table, encoding)?, number(&mut table, encoding)?);
        table.skip_leb128().ok()?;
        if pad != 0 {
            sites.push((start..start.saturating_add(length), pads.wrapping_add(pad)));
        }
    }
    Some(sites)
}

fn number(input: &mut Slice<'_>, encoding: gimli::DwEhPe) -> Option<u64> {
    match encoding.format() {
        gimli::DW_EH_PE_uleb128 => input.read_uleb128().ok(),
        gimli::DW_EH_PE_udata4 => input.read_u32().map(u64::from).ok(),
        gimli::DW_EH_PE_sdata4 => input.read_i32().map(|signed| i64::from(signed) as u64).ok(),
        gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => input.read_u64().ok(),
        _ => None,
    }
}
