//! Decodes a run of code from start to end, stepping over the data that Cranelift keeps among it: a jump
//! table right after its jump, and constants after the last instruction.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::Decoded;

pub(crate) struct Sweep<'a> {
    decoder: Decoder<'a>,
    bytes: &'a [u8],
    start: u64,
    /// The last address ahead that was taken, and by which instruction.
    taken: Option<(u64, u64)>,
    /// The lowest address ahead that an instruction reads.
    constants: Option<u64>,
}

impl<'a> Sweep<'a> {
    pub fn new(bytes: &'a [u8], start: u64) -> Sweep<'a> {
        Sweep {
            decoder: Decoder::with_ip(64, bytes, start, DecoderOptions::NONE),
            bytes,
            start,
            taken: None,
            constants: None,
        }
    }

    /// The address of the next instruction, or the end.
    pub fn address(&self) -> u64 {
        self.decoder.ip()
    }

    fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.bytes.len() as u64)
    }

    #[cold]
    fn note_mention(&mut self, instruction: &Decoded) {
        let address = instruction.memory_displacement64();
        if instruction.mnemonic() == Mnemonic::Lea {
            self.taken = Some((address, instruction.ip()));
        } else {
            self.constants = Some(self.constants.map_or(address, |lowest| lowest.min(address)));
        }
    }

    /// How many bytes of data follow `last`.
    #[cold]
    fn data_after(&self, last: &Decoded) -> usize {
        /// The address, a load and an addition come before the jump.
        const DISPATCH_LENGTH: u64 = 24;
        const WIDEST_ALIGNMENT: u64 = 64;
        let (here, rest) = (last.next_ip(), &self.bytes[self.decoder.position()..]);
        let is_dispatch = last.is_jmp_near_indirect() && last.op0_kind() == OpKind::Register;
        if is_dispatch && self.taken.is_some_and(|(table, by)| table == here && here - by <= DISPATCH_LENGTH)
        {
            let mut nearest = u64::MAX;
            let entries = rest.as_chunks::<4>().0.iter().zip(1..).take_while(|&(entry, count)| {
                let (target, end) =
                    (here.wrapping_add_signed(i32::from_le_bytes(*entry).into()), here + 4 * count);
                nearest = if target >= here { nearest.min(target) } else { nearest };
                self.range().contains(&target) && end <= nearest
            });
            return 4 * entries.count();
        }
        let is_end = matches!(
            last.flow_control(),
            FlowControl::Return
                | FlowControl::UnconditionalBranch
                | FlowControl::IndirectBranch
                | FlowControl::Exception
        );
        let gap = self
            .constants
            .and_then(|first| first.checked_sub(here))
            .filter(|&gap| is_end && gap < WIDEST_ALIGNMENT);
        let is_padding = |gap: u64| rest.iter().take(gap as usize).all(|&byte| byte == 0);
        if gap.is_some_and(is_padding) { rest.len() } else { 0 }
    }
}

impl Iterator for Sweep<'_> {
    type Item = Decoded;

    #[inline]
    fn next(&mut self) -> Option<Decoded> {
        if !self.decoder.can_decode() {
            return None;
        }
        let instruction = self.decoder.decode();
        if instruction.is_ip_rel_memory_operand()
            && (instruction.next_ip()..self.range().end).contains(&instruction.memory_displacement64())
        {
            self.note_mention(&instruction);
        }
        if self.taken.is_some() || self.constants.is_some() {
            let length = self.data_after(&instruction);
            self.decoder.set_position(self.decoder.position() + length).ok()?;
            self.decoder.set_ip(instruction.next_ip().wrapping_add(length as u64));
        }
        Some(instruction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(code: &[u8]) -> Vec<u64> {
        Sweep::new(code, 0).map(|instruction| instruction.ip()).collect()
    }

    #[test]
    fn steps_over_a_table_after_its_jump() {
        // lea rcx, [table]; movsxd rax, [rcx+rax*4]; add rcx, rax; jmp rcx; two entries; ret; ret
        let code = b"\x48\x8d\x0d\x09\0\0\0\x48\x63\x04\x81\x48\x01\xc1\xff\xe1\x08\0\0\0\x09\0\0\0\xc3\xc3";
        assert_eq!(starts(code), [0, 7, 11, 14, 24, 25]);
    }

    #[test]
    fn stops_at_the_constants() {
        // movsd xmm0, [constant]; ret; padding; 1.5
        assert_eq!(starts(b"\xf2\x0f\x10\x05\x08\0\0\0\xc3\0\0\0\0\0\0\0\0\0\0\0\0\0\xf8\x3f"), [0, 8]);
    }
}
