//! Where objects start. Compiled code allocates here by bumping `Mutator::top`.

use super::region::{Region, release};
use super::{POISON, fill};
use crate::MUTATOR;
use crate::abi::{SPACE_SHIFT, YOUNG_SPACE};
use crate::object::Object;

/// The nursery stays in the cache while little survives it, and grows when much does.
const SMALLEST: u64 = 1 << 20;
const LARGEST: u64 = 32 << 20;
/// It doubles when a collection has more than this fraction of it to do, and halves after
/// [`QUIET_COLLECTIONS`] that each had less than [`QUIET`].
const BUSY: u64 = 32;
const QUIET: u64 = 512;
const QUIET_COLLECTIONS: u32 = 16;
/// Memory is cleared this far ahead, so that it is still in the cache when it is used.
const CLEARING_STEP: u64 = 16 << 10;

pub struct Nursery {
    region: Region,
    capacity: u64,
    /// The first object. Under stress it creeps on, so that a stale reference finds poison.
    first: u64,
    quiet_collections: u32,
}

impl Nursery {
    pub const fn new() -> Self {
        let start = YOUNG_SPACE << SPACE_SHIFT;
        Self { region: Region::new(start), capacity: SMALLEST, first: start, quiet_collections: 0 }
    }

    pub unsafe fn start(&mut self) {
        self.region.reach(self.capacity);
        (MUTATOR.get().top, MUTATOR.get().limit) = (self.first, self.first);
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    fn end(&self) -> u64 {
        self.region.start + self.capacity
    }

    pub unsafe fn used(&self) -> u64 {
        MUTATOR.get().top - self.first
    }

    pub unsafe fn has_room(&self, size: u64) -> bool {
        MUTATOR.get().top + size <= self.end()
    }

    /// Under stress this leaves no room behind the object, so that every allocation comes here.
    pub unsafe fn take(&mut self, size: u64, stressed: bool) -> Object {
        let mutator = MUTATOR.get();
        let object = Object(mutator.top);
        mutator.top += size;
        let limit = (mutator.top + if stressed { 0 } else { CLEARING_STEP }).min(self.end());
        fill(mutator.limit, limit - mutator.limit, 0);
        mutator.limit = limit;
        object
    }

    /// Follows a collection, whose `work` is in bytes.
    pub unsafe fn empty(&mut self, work: u64, stressed: bool) {
        let (top, used) = (MUTATOR.get().top, self.used());
        if stressed {
            fill(self.first, used, POISON);
            self.first = if self.has_room(SMALLEST / 2) { top } else { self.region.start };
        } else if work > self.capacity / BUSY && used > self.capacity / 2 {
            (self.capacity, self.quiet_collections) = ((self.capacity * 2).min(LARGEST), 0);
        } else if work > self.capacity / QUIET {
            self.quiet_collections = 0;
        } else if self.quiet_collections < QUIET_COLLECTIONS {
            self.quiet_collections += 1;
        } else if self.capacity > SMALLEST {
            (self.capacity, self.quiet_collections) = (self.capacity / 2, 0);
            release(self.end(), self.capacity);
        }
        self.start();
    }
}
