//! Objects, as the collector sees them.

use core::slice;

use crate::abi::{COUNT_SIZE, Descriptor, TraceEntries};
use crate::{read, write};

/// During a collection, the rest of this header is the object's new address.
pub const FORWARDED: u64 = 1;
/// During a collection, this object is live and stays where it is.
pub const KEPT: u64 = 2;

/// The address of an object's header.
#[derive(Clone, Copy)]
pub struct Object(pub u64);

impl Descriptor {
    /// The size of an object with `count` elements, unless that overflows.
    pub fn checked_size(&self, count: u64) -> Option<u64> {
        count
            .checked_mul(self.element_size.into())?
            .checked_add(self.size.into())?
            .checked_next_multiple_of(8)
    }

    pub fn has_references(&self) -> bool {
        u64::from(self.reference_count | self.element_reference_count) | self.trace != 0
    }

    pub unsafe fn trace_entries(&self) -> Option<&TraceEntries> {
        (self.trace as *const TraceEntries).as_ref()
    }

    /// The offsets of the references in the fixed part, and in an element.
    unsafe fn reference_offsets(&self) -> (&[u32], &[u32]) {
        let start = (&raw const *self as u64 + self.offsets) as *const u32;
        let fixed = self.reference_count as usize;
        slice::from_raw_parts(start, fixed + self.element_reference_count as usize).split_at_unchecked(fixed)
    }
}

impl Object {
    /// Makes an object of zeroed memory.
    pub unsafe fn initialize(self, descriptor: &Descriptor, count: u64) {
        write(self.0, &raw const *descriptor as u64);
        if descriptor.element_size != 0 {
            write(self.0 + u64::from(descriptor.size - COUNT_SIZE), count);
        }
    }

    pub unsafe fn descriptor(self) -> &'static Descriptor {
        &*((read(self.0) & !KEPT) as *const Descriptor)
    }

    unsafe fn count(self, descriptor: &Descriptor) -> u64 {
        if descriptor.element_size == 0 { 0 } else { read(self.0 + u64::from(descriptor.size - COUNT_SIZE)) }
    }

    pub unsafe fn size(self) -> u64 {
        let descriptor = self.descriptor();
        (u64::from(descriptor.size) + self.count(descriptor) * u64::from(descriptor.element_size) + 7) & !7
    }

    /// Visits the address of each reference in the object.
    #[inline(always)]
    pub unsafe fn for_each_slot(self, mut visit: impl FnMut(u64)) {
        let descriptor = self.descriptor();
        let (fixed, in_element) = descriptor.reference_offsets();
        for &offset in fixed {
            visit(self.0 + u64::from(offset));
        }
        if !in_element.is_empty() {
            for index in 0..self.count(descriptor) {
                let element =
                    self.0 + u64::from(descriptor.size) + index * u64::from(descriptor.element_size);
                for &offset in in_element {
                    visit(element + u64::from(offset));
                }
            }
        }
    }

    /// The address that [`Self::for_each_slot`] visits at `index`.
    pub unsafe fn slot(self, index: usize) -> Option<u64> {
        let descriptor = self.descriptor();
        let (fixed, in_element) = descriptor.reference_offsets();
        let Some(index) = index.checked_sub(fixed.len()) else {
            return Some(self.0 + u64::from(fixed[index]));
        };
        let element = index.checked_div(in_element.len())? as u64;
        let offset = u64::from(descriptor.size + in_element[index % in_element.len()]);
        (element < self.count(descriptor))
            .then(|| self.0 + offset + element * u64::from(descriptor.element_size))
    }
}
