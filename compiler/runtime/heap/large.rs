//! Objects too large to be worth copying, each on pages of its own.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::region::{Region, release};
use super::{POISON, fill};
use crate::abi::{OLD_SPACE, SPACE_SHIFT};
use crate::libc::PAGE_SIZE;
use crate::object::{KEPT, Object};
use crate::{fatal, read, write};

/// This space is the upper half of the old generation's addresses.
pub const CAPACITY: u64 = 1 << (SPACE_SHIFT - 1);
const START: u64 = (OLD_SPACE << SPACE_SHIFT) + CAPACITY;
/// A collection keeps up to this much freed memory, since clearing it is cheaper than faulting it in.
const RETAINED: u64 = 4 << 20;

pub fn is_large(address: u64) -> bool {
    address.wrapping_sub(START) < CAPACITY
}

pub struct LargeSpace {
    region: Region,
    /// The start and the length of each object's pages.
    objects: Vec<(u64, u64)>,
    /// The length and the start of each free run. Free memory is zero, or poison under stress.
    gaps: BTreeSet<(u64, u64)>,
    size: u64,
}

impl LargeSpace {
    pub const fn new() -> Self {
        Self { region: Region::new(START), objects: Vec::new(), gaps: BTreeSet::new(), size: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.objects.iter().map(|&(start, _)| Object(start))
    }

    /// Takes the smallest gap that is big enough.
    pub unsafe fn take(&mut self, size: u64, stressed: bool) -> Object {
        if self.objects.is_empty() {
            self.find_gaps();
        }
        let length = size.next_multiple_of(PAGE_SIZE);
        let Some(&(room, start)) = self.gaps.range((length, 0)..).next() else { fatal::out_of_memory() };
        self.gaps.remove(&(room, start));
        self.gaps.insert((room - length, start + length));
        self.region.reach(start + length - START);
        fill(start, if stressed { length } else { 0 }, 0);
        self.objects.push((start, length));
        self.size += length;
        Object(start)
    }

    /// Ends a major collection: frees the objects that it has not marked.
    pub unsafe fn sweep(&mut self, stressed: bool) {
        self.objects.sort_unstable();
        let mut retained = 0;
        self.objects.retain(|&(start, length)| {
            let header = read(start);
            if header & KEPT != 0 {
                write(start, header & !KEPT);
                return true;
            }
            self.size -= length;
            retained += length;
            match (stressed, retained <= RETAINED) {
                (true, _) => fill(start, length, POISON),
                (false, true) => fill(start, length, 0),
                (false, false) => release(start, length),
            }
            false
        });
        self.find_gaps();
    }

    /// Needs the objects in order.
    fn find_gaps(&mut self) {
        self.gaps.clear();
        let mut free = START;
        for &(start, length) in self.objects.iter().chain([&(START + CAPACITY, 0)]) {
            self.gaps.insert((start - free, free));
            free = start + length;
        }
    }
}
