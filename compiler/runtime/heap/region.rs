//! A fixed range of addresses, mapped as far as it has been needed.

use crate::{fatal, libc};

/// The size of a huge page.
const GRANULE: u64 = 2 << 20;

pub struct Region {
    pub start: u64,
    mapped: u64,
}

impl Region {
    pub const fn new(start: u64) -> Self {
        Self { start, mapped: 0 }
    }

    /// Makes sure that the first `length` bytes are mapped. New memory is zero.
    pub unsafe fn reach(&mut self, length: u64) {
        if length <= self.mapped {
            return;
        }
        let (end, more) = (self.start + self.mapped, length.next_multiple_of(GRANULE) - self.mapped);
        let flags = libc::MAP_PRIVATE_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        if libc::mmap(end, more, libc::PROT_READ_WRITE, flags, -1, 0) != end {
            fatal::out_of_memory();
        }
        // A small program is quicker without a huge page to clear, so the first granule gets none.
        let first_huge = end.max(self.start + GRANULE);
        libc::madvise(first_huge, end + more - first_huge, libc::MADV_HUGEPAGE);
        self.mapped += more;
    }
}

/// Gives whole pages back to the system. They read as zero afterwards.
pub unsafe fn release(start: u64, length: u64) {
    if libc::madvise(start, length, libc::MADV_DONTNEED) != 0 {
        super::fill(start, length, 0);
    }
}
