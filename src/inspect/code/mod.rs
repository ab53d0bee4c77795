//! Machine code: instructions, what they refer to, and the frames that they run in.

mod disassembly;
pub(crate) mod flow;
mod landing_pads;
mod registers;
pub(crate) mod returns;
pub(crate) mod slot_names;
mod sweep;
pub(crate) mod thread_locals;
pub(crate) mod unwind;
mod xrefs;

use std::ops::Range;

pub use disassembly::{Disassembler, Instruction, Piece, Role, Syntax};
pub use registers::{Register, Slot};
pub use unwind::UnwindRow;
pub use xrefs::{Reference, ReferenceKind};

use super::Binary;
use sweep::Sweep;

/// A decoded instruction, for analysis.
pub(crate) type Decoded = iced_x86::Instruction;

impl Binary {
    /// The instructions of `range`, one after another.
    pub(crate) fn decode(&self, range: Range<u64>) -> Sweep<'_> {
        Sweep::new(self.bytes_in(range.clone()), range.start)
    }

    /// Where the PLT stub at `address` leads, if it is one.
    pub fn stub_target(&self, address: u64) -> Option<u64> {
        self.section_at(address)
            .filter(|section| section.name.starts_with(".plt") || section.name == ".iplt")?;
        // Before its jump a stub has at most `endbr64` and, from mold, a `mov`.
        let mut stub = self.decode(address..address.saturating_add(16));
        let jump = stub.find(|instruction| {
            !matches!(instruction.mnemonic(), iced_x86::Mnemonic::Endbr64 | iced_x86::Mnemonic::Mov)
        })?;
        self.pointer_at(flow::fixed_address(&jump).filter(|_| jump.is_jmp_near_indirect())?)
    }

    /// By return address, what each call with a fixed target calls.
    pub fn callees(&self, function: &super::Symbol) -> rustc_hash::FxHashMap<u64, u64> {
        let callee = |instruction: Decoded| match self.flow_of(&instruction) {
            flow::Flow::Call(target) => Some((instruction.next_ip(), target?)),
            _ => None,
        };
        self.decode(function.range()).filter_map(callee).collect()
    }

    /// The text at `address`, if it looks like a C string among the constants.
    pub fn string_at(&self, address: u64) -> Option<&[u8]> {
        const LONGEST_CHECKED: usize = 256;
        let section =
            self.section_at(address).filter(|section| !section.is_code() && !section.is_writable())?;
        let bytes = self.bytes_from(address);
        let string = super::text::until_nul(&bytes[..bytes.len().min(LONGEST_CHECKED)]);
        let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r' | 0x1b | 0x80..);
        let is_utf8 = str::from_utf8(string).map_or_else(|error| error.error_len().is_none(), |_| true);
        // One character and a zero are as likely to be a number.
        let is_long_enough = string.len() > 1 || section.has(object::elf::SHF_STRINGS) || string == b"\n";
        (is_long_enough && is_utf8 && string.iter().all(is_text)).then_some(string)
    }

    /// All the code, cut at the start and end of each function, in address order.
    pub fn code_chunks(&self) -> Vec<Range<u64>> {
        let mut sections: Vec<Range<u64>> = self
            .sections()
            .filter(|section| section.is_code() && section.has_contents())
            .map(|section| section.range())
            .collect();
        sections.sort_by_key(|range| range.start);
        let (functions, mut chunks) = (self.functions(), Vec::new());
        for section in sections {
            let first = functions.partition_point(|function| function.address < section.start);
            let inside = functions[first..].iter().take_while(|function| function.address < section.end);
            let mut cuts: Vec<u64> = inside
                .flat_map(|function| [function.address, function.range().end.min(section.end)])
                .collect();
            cuts.extend([section.start, section.end]);
            cuts.sort_unstable();
            cuts.dedup();
            chunks.extend(cuts.windows(2).map(|pair| pair[0]..pair[1]));
        }
        chunks
    }
}
