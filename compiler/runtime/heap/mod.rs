//! The heap, and when to collect it.
//!
//! Objects start in the [`nursery`]. A minor collection copies its survivors to the [`old`] space,
//! from the roots and the [`remembered`] slots. A major collection copies the old space too. Objects
//! in the [`large`] space and pinned objects stay where they are.

mod check;
mod collect;
mod finalizers;
mod hashes;
pub mod hidden;
mod large;
mod nursery;
mod old;
mod region;
pub mod remembered;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ffi::CStr;

use crate::abi::{LARGE_OBJECT_SIZE, OLD_SPACE, SPACE_SHIFT, YOUNG_SPACE};
use crate::object::Object;
use crate::{Global, fatal, libc};

pub static HEAP: Global<Heap> = Global::new(Heap::new());

/// The old generation may grow by this much between major collections, however little is live.
const LEAST_HEADROOM: u64 = 2 << 20;
/// Under stress, the whole heap is checked and copied once per this many bytes of it. A heap up to
/// this size is checked after every collection, and every other one of those is major.
const STRESS_STRIDE: u64 = 16 << 10;
/// Fills freed memory under stress. No address is made of these bytes.
const POISON: u8 = 0xdb;

pub fn is_young(address: u64) -> bool {
    address >> SPACE_SHIFT == YOUNG_SPACE
}

/// Large objects are old.
fn is_old(address: u64) -> bool {
    address >> SPACE_SHIFT == OLD_SPACE
}

unsafe fn fill(start: u64, length: u64, byte: u8) {
    (start as *mut u8).write_bytes(byte, length as usize);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Minor,
    Major,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stress {
    Off,
    /// `TART_GC_STRESS=1`: see [`STRESS_STRIDE`].
    Paced,
    /// `TART_GC_STRESS=2`: as if the heap were always small.
    Full,
}

/// `GC.Stats`, but with the pauses in nanoseconds.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Statistics {
    collections: u64,
    bytes_allocated: u64,
    bytes_live: u64,
    heap_size: u64,
    pause_total: u64,
    pause_longest: u64,
}

pub struct Heap {
    nursery: nursery::Nursery,
    old: old::OldSpace,
    large: large::LargeSpace,
    remembered: remembered::Remembered,
    pub hashes: hashes::IdentityHashes,
    pub finalizers: finalizers::Finalizers,
    /// How many times each object is pinned.
    pub pins: BTreeMap<u64, u64>,
    /// Objects that have been reached and not yet scanned. Kept to reuse its memory.
    pending: Vec<Object>,
    /// The size of the old generation at which the next collection is a major one.
    major_threshold: u64,
    /// What the old generation and its copy may take together.
    limit: u64,
    stress: Stress,
    minors_since_major: u64,
    /// By the last minor collection, and so perhaps by the next.
    last_promoted: u64,
    statistics: Statistics,
}

impl Heap {
    const fn new() -> Self {
        Self {
            nursery: nursery::Nursery::new(),
            old: old::OldSpace::new(),
            large: large::LargeSpace::new(),
            remembered: remembered::Remembered::new(),
            hashes: hashes::IdentityHashes::new(),
            finalizers: finalizers::Finalizers::new(),
            pins: BTreeMap::new(),
            pending: Vec::new(),
            major_threshold: LEAST_HEADROOM,
            limit: 0,
            stress: Stress::Off,
            minors_since_major: 0,
            last_promoted: 0,
            // SAFETY: every field is a number.
            statistics: unsafe { core::mem::zeroed() },
        }
    }

    pub unsafe fn configure(&mut self) {
        self.stress = match setting(c"TART_GC_STRESS") {
            None | Some(0) => Stress::Off,
            Some(1) => Stress::Paced,
            Some(_) => Stress::Full,
        };
        let memory = || (libc::sysconf(libc::SC_PHYS_PAGES) as u64).saturating_mul(libc::PAGE_SIZE) / 4 * 3;
        let limit =
            setting(c"TART_HEAP_LIMIT_MB").map_or_else(memory, |megabytes| megabytes.saturating_mul(1 << 20));
        self.limit = limit.min(large::CAPACITY);
        self.nursery.start();
    }

    fn is_stressed(&self) -> bool {
        self.stress != Stress::Off
    }

    fn old_size(&self) -> u64 {
        self.old.footprint() + self.large.size()
    }

    /// Whether the old generation could still be collected within the limit, with `more` large bytes.
    fn fits(&self, more: u64) -> bool {
        (self.old_size() + self.old.footprint()).saturating_add(more) <= self.limit
    }

    /// Under stress, how many minor collections pay for one pass over the whole heap.
    fn stress_period(&self) -> u64 {
        if self.stress == Stress::Full { 0 } else { (self.old.size() + self.large.size()) / STRESS_STRIDE }
    }

    pub fn next_collection(&self) -> Collection {
        let is_due = self.is_stressed() && self.minors_since_major > self.stress_period();
        if is_due || self.old_size() + self.last_promoted > self.major_threshold || !self.fits(0) {
            Collection::Major
        } else {
            Collection::Minor
        }
    }

    /// Makes sure that [`Self::take`] will succeed, and returns whether that took a collection.
    pub unsafe fn make_room(&mut self, size: u64) -> bool {
        if size > LARGE_OBJECT_SIZE {
            if self.old_size().saturating_add(size) > self.major_threshold || !self.fits(size) {
                self.collect(Collection::Major, &mut []);
                if !self.fits(size) {
                    fatal::fail(format_args!("out of memory, allocating {size} bytes"));
                }
                // The new object is live, so it is no reason for another collection.
                self.major_threshold += size;
                return true;
            }
            if !self.is_stressed() {
                return false;
            }
        } else if !self.is_stressed() && self.nursery.has_room(size) {
            return false;
        }
        self.collect(self.next_collection(), &mut []);
        true
    }

    /// Zeroed memory for an object.
    pub unsafe fn take(&mut self, size: u64) -> Object {
        if size > LARGE_OBJECT_SIZE {
            self.statistics.bytes_allocated += size;
            self.large.take(size, self.is_stressed())
        } else {
            self.nursery.take(size, self.is_stressed())
        }
    }

    /// `roots` are further references, which are updated.
    pub unsafe fn collect(&mut self, kind: Collection, roots: &mut [u64]) {
        let started = libc::monotonic_nanoseconds();
        self.statistics.bytes_allocated += self.nursery.used();
        let before = self.old.size();
        let work = match kind {
            Collection::Minor => collect::minor(self, roots),
            Collection::Major => collect::major(self, roots),
        };
        self.nursery.empty(work, self.is_stressed());
        self.minors_since_major += 1;
        match kind {
            Collection::Minor => self.last_promoted = self.old.size() - before,
            Collection::Major => self.plan_next_major(),
        }
        if self.is_stressed() && (kind == Collection::Major || self.minors_since_major > self.stress_period())
        {
            check::check(self);
        }

        let pause = libc::monotonic_nanoseconds() - started;
        self.statistics.collections += 1;
        self.statistics.bytes_live = self.old.size() + self.large.size();
        self.statistics.pause_total += pause;
        self.statistics.pause_longest = self.statistics.pause_longest.max(pause);
    }

    /// The next major collection holds the old generation and the copy of what is live. Three
    /// quarters of headroom keep the two within three times the live data.
    unsafe fn plan_next_major(&mut self) {
        if !self.fits(0) {
            fatal::out_of_memory();
        }
        let headroom = (self.old_size() / 4 * 3).max(LEAST_HEADROOM);
        self.major_threshold = self.old_size() + headroom;
        self.minors_since_major = 0;
        // A major collection cannot tell what it promoted, so the guess fades until a minor one can.
        self.last_promoted -= self.last_promoted / 8;
        if !self.is_stressed() {
            self.old
                .release_beyond(self.old.footprint() + headroom.min(self.old.footprint() + LEAST_HEADROOM));
        }
    }

    pub unsafe fn statistics(&self) -> Statistics {
        Statistics {
            bytes_allocated: self.statistics.bytes_allocated + self.nursery.used(),
            heap_size: self.nursery.capacity() + self.old_size() + self.old.spare_size(),
            ..self.statistics
        }
    }
}

/// A number from the environment. Empty is the same as unset.
unsafe fn setting(name: &CStr) -> Option<u64> {
    let text = CStr::from_ptr(libc::getenv(name.as_ptr()).as_ref()?);
    let number = || text.to_str().ok().and_then(|text| text.parse().ok());
    let refuse = || fatal::fail(format_args!("{} must be a number", name.to_str().unwrap_or_default()));
    (!text.is_empty()).then(|| number().unwrap_or_else(refuse))
}
