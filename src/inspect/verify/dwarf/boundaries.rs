//! Where instructions start, for the whole file.

use std::ops::Range;

use iced_x86::Mnemonic;
use rayon::prelude::*;

use crate::inspect::Binary;
use crate::inspect::cancellation::is_wanted;
use crate::inspect::verify::Severity;

pub(super) struct Boundaries<'a> {
    binary: &'a Binary,
    /// For each section of code: its addresses, and a bit for each byte that is inside an instruction.
    sections: Vec<(Range<u64>, Vec<u64>)>,
}

impl<'a> Boundaries<'a> {
    pub fn of(binary: &'a Binary) -> Boundaries<'a> {
        let mut code: Vec<_> = binary.sections().filter(|section| section.is_code()).collect();
        code.sort_by_key(|section| section.address);
        let functions = binary.distinct_functions();
        let sections = code.into_par_iter().map(|section| {
            let range =
                section.address..section.address.saturating_add(binary.section_data(section).len() as u64);
            let inside = &functions[functions.partition_point(|function| function.address < range.start)..];
            let inside = &inside[..inside.partition_point(|function| function.address < range.end)];
            let marked: Vec<_> = inside
                .par_iter()
                .filter(|_| is_wanted())
                .filter_map(|function| interiors(binary, function.range(), range.start))
                .collect();
            let mut bits = vec![0; (range.end - range.start).div_ceil(64) as usize];
            for (first, words) in marked {
                bits.iter_mut().skip(first).zip(words).for_each(|(all, own)| *all |= own);
            }
            (range, bits)
        });
        Boundaries { binary, sections: sections.collect() }
    }

    #[inline]
    fn is_interior(&self, address: u64) -> bool {
        let section = self.sections.get(self.sections.partition_point(|(range, _)| range.end <= address));
        section.is_some_and(|(range, bits)| {
            range.contains(&address)
                && bits[((address - range.start) / 64) as usize] >> ((address - range.start) % 64) & 1 != 0
        })
    }

    /// The start of the instruction that `address` is strictly inside, if it is inside one.
    #[inline]
    pub fn instruction_around(&self, address: u64) -> Option<u64> {
        if !self.is_interior(address) {
            return None;
        }
        let start = (0..address).rev().find(|&earlier| !self.is_interior(earlier))?;
        // Assemblers let a prefix be a statement of its own, and may fill an alignment with one long `nop`.
        let is_prefix =
            |byte: &u8| matches!(byte, 0xf0 | 0xf2 | 0xf3 | 0x2e | 0x36 | 0x3e | 0x26 | 0x64..=0x67 | 0x48);
        let is_nop = self
            .binary
            .decode(start..u64::MAX)
            .next()
            .is_some_and(|instruction| instruction.mnemonic() == Mnemonic::Nop);
        (!is_nop && !self.binary.bytes_in(start..address).iter().all(is_prefix)).then_some(start)
    }

    /// How bad it is that something starts at `address`, inside an instruction. Where several units had a copy of
    /// an inline function, GNU ld points them all at the one that it keeps, though the copies may differ.
    pub fn severity_at(&self, address: u64) -> Severity {
        Severity::error_if(self.binary.debug().units_covering(address..address.saturating_add(1)).len() < 2)
    }

    /// gcc ends a location one byte before the end of a call, to say that the callee destroys it. To gcc,
    /// `vzeroupper` is a call, and an `endbr64` after one is part of it.
    #[inline]
    pub fn instruction_around_location(&self, address: u64) -> Option<u64> {
        if !self.is_interior(address)
            || !self.is_interior(address.wrapping_add(1)) && self.ends_transfer(address)
        {
            return None;
        }
        self.instruction_around(address)
    }

    fn ends_transfer(&self, last_byte: u64) -> bool {
        let start = (0..last_byte).rev().find(|&earlier| !self.is_interior(earlier)).unwrap_or(0);
        self.binary.decode(start..u64::MAX).next().is_some_and(|instruction| {
            // The linker may have rewritten the call that fetches a thread-local's address.
            instruction.flow_control() != iced_x86::FlowControl::Next
                || matches!(instruction.mnemonic(), Mnemonic::Endbr64 | Mnemonic::Vzeroupper)
                || self.binary.kind().is_linked() && self.follows_thread_pointer(start)
        })
    }

    fn follows_thread_pointer(&self, start: u64) -> bool {
        const MOV_FROM_FS: &[u8] = b"\x64\x48\x8b\x04\x25";
        memchr::memmem::find(
            self.binary.bytes_in(start.saturating_sub(9)..start.saturating_add(9)),
            MOV_FROM_FS,
        )
        .is_some()
    }
}

/// The bits of one function, and the index of their first word. `None` if it has data among its code.
fn interiors(binary: &Binary, function: Range<u64>, section_start: u64) -> Option<(usize, Vec<u64>)> {
    let first = (function.start - section_start) / 64;
    let origin = section_start + first * 64;
    let mut words = vec![0u64; binary.bytes_in(function.clone()).len() / 64 + 3];
    for instruction in binary.decode(function) {
        if instruction.is_invalid() {
            return None;
        }
        let at = instruction.ip().wrapping_sub(origin);
        let bits = ((1u128 << instruction.len()) - 2) << (at % 64);
        words[(at / 64) as usize] |= bits as u64;
        words[(at / 64) as usize + 1] |= (bits >> 64) as u64;
    }
    Some((first as usize, words))
}
