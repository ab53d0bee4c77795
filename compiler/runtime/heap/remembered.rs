//! The slots of old objects that may hold young references, as the write barrier reports them.

use alloc::vec::Vec;

use super::{HEAP, is_old};
use crate::Global;

pub const BUFFER_CAPACITY: usize = 1024;
/// Repeats are not worth removing from a list that is shorter than this.
const LEAST_TO_TIDY: usize = 1 << 16;

/// What `tart_remember` fills, with no help from Rust.
#[repr(C)]
pub struct Buffer {
    pub used: usize,
    pub slots: [u64; BUFFER_CAPACITY],
}

pub static BUFFER: Global<Buffer> = Global::new(Buffer { used: 0, slots: [0; _] });

/// Evenly spaced slots. The order of the fields brings runs that can merge together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    stride: u64,
    phase: u64,
    first: u64,
    end: u64,
}

impl Run {
    /// Grows to cover `other` too, if the two leave no slot between them.
    fn absorb(&mut self, other: &Self) -> bool {
        let touches = (self.stride, self.phase) == (other.stride, other.phase)
            && self.first <= other.end
            && other.first <= self.end;
        if touches {
            (self.first, self.end) = (self.first.min(other.first), self.end.max(other.end));
        }
        touches
    }
}

pub struct Remembered {
    slots: Vec<u64>,
    runs: Vec<Run>,
    /// The number of entries at which repeats are next removed.
    tidy_at: usize,
}

impl Remembered {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), runs: Vec::new(), tidy_at: LEAST_TO_TIDY }
    }

    unsafe fn drain_buffer(&mut self) {
        let buffer = BUFFER.get();
        self.slots.extend(&buffer.slots[..core::mem::take(&mut buffer.used)]);
    }

    /// A program that stores and never allocates would otherwise grow the lists without end.
    unsafe fn tidy(&mut self, young_bytes: u64) {
        // As many distinct slots as there are young objects is nothing unusual.
        if self.slots.len() + self.runs.len() > self.tidy_at + young_bytes as usize / 8 {
            self.slots.sort_unstable();
            self.slots.dedup();
            self.runs.sort_unstable();
            self.runs.dedup_by(|later, earlier| earlier.absorb(later));
            self.tidy_at = LEAST_TO_TIDY + 2 * (self.slots.len() + self.runs.len());
        }
    }

    /// Visits each slot, some more than once, and forgets them all.
    pub unsafe fn drain(&mut self, mut visit: impl FnMut(u64)) {
        self.drain_buffer();
        self.slots.drain(..).for_each(&mut visit);
        self.runs.drain(..).flat_map(|run| (run.first..run.end).step_by(run.stride as usize)).for_each(visit);
        self.tidy_at = LEAST_TO_TIDY;
    }
}

/// `tart_remember` found the buffer full.
pub unsafe extern "C" fn overflow(slot: u64) {
    let heap = HEAP.get();
    heap.remembered.drain_buffer();
    heap.remembered.slots.push(slot);
    heap.remembered.tidy(heap.nursery.used());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_remember_range(first: u64, count: u64, stride: u64) {
    if is_old(first) && count != 0 {
        let (heap, run) =
            (HEAP.get(), Run { stride, phase: first % stride, first, end: first + count * stride });
        if !heap.remembered.runs.last_mut().is_some_and(|last| last.absorb(&run)) {
            heap.remembered.runs.push(run);
            heap.remembered.tidy(heap.nursery.used());
        }
    }
}
