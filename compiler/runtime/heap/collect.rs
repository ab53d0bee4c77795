//! The collections themselves: a depth-first copy of whatever the roots reach.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::large::is_large;
use super::old::OldSpace;
use super::{Collection, Heap, hidden, is_old, is_young};
use crate::object::{FORWARDED, KEPT, Object};
use crate::stack::Frames;
use crate::{read, tables, write};

/// Walking a frame costs about as much as copying this many bytes.
const FRAME_WORK: u64 = 32;

/// Returns the work that it did, in bytes copied.
pub unsafe fn minor(heap: &mut Heap, roots: &mut [u64]) -> u64 {
    let (before, stressed) = (heap.old.size(), heap.is_stressed());
    let mut tracer = Tracer::<false> { old: &mut heap.old, pending: &mut heap.pending, stressed };
    heap.remembered.drain(|slot| tracer.trace(slot));
    heap.finalizers.for_each_root(false, |slot| tracer.trace(slot));
    let frames = tracer.trace_roots(roots);

    hidden::search(heap, Collection::Minor);
    let tracer = Tracer::<false> { old: &mut heap.old, pending: &mut heap.pending, stressed };
    heap.hashes.update(false, |object| tracer.survivor(object));
    heap.finalizers.update(false, |object| tracer.survivor(object));
    heap.old.size() - before + frames * FRAME_WORK
}

/// Returns the work that a minor collection would have had, as far as that is known.
pub unsafe fn major(heap: &mut Heap, roots: &mut [u64]) -> u64 {
    let stressed = heap.is_stressed();
    heap.remembered.drain(|_| {});
    hidden::forget();
    heap.old.condemn();
    let mut tracer = Tracer::<true> { old: &mut heap.old, pending: &mut heap.pending, stressed };

    pinned(&heap.pins).for_each(|object| tracer.keep(object));
    heap.finalizers.for_each_root(true, |slot| tracer.trace(slot));
    let frames = tracer.trace_roots(roots);

    hidden::search(heap, Collection::Major);
    let tracer = Tracer::<true> { old: &mut heap.old, pending: &mut heap.pending, stressed };
    heap.hashes.update(true, |object| tracer.survivor(object));
    heap.finalizers.update(true, |object| tracer.survivor(object));

    heap.large.sweep(stressed);
    pinned(&heap.pins).for_each(|object| write(object, read(object) & !KEPT));
    heap.old.sweep(pinned(&heap.pins), stressed);
    heap.pending.shrink_to(1 << 12);
    frames * FRAME_WORK
}

pub fn pinned(pins: &BTreeMap<u64, u64>) -> impl Iterator<Item = u64> {
    pins.keys().copied().filter(|&object| is_old(object))
}

/// Updates one slot, and leaves the object that it copies among the pending ones.
pub unsafe fn forward(heap: &mut Heap, kind: Collection, slot: u64) {
    let (stressed, old, pending) = (heap.is_stressed(), &mut heap.old, &mut heap.pending);
    match kind {
        Collection::Minor => Tracer::<false> { old, pending, stressed }.forward(slot),
        Collection::Major => Tracer::<true> { old, pending, stressed }.forward(slot),
    }
}

struct Tracer<'a, const MAJOR: bool> {
    old: &'a mut OldSpace,
    pending: &'a mut Vec<Object>,
    stressed: bool,
}

impl<const MAJOR: bool> Tracer<'_, MAJOR> {
    /// Returns the number of frames.
    unsafe fn trace_roots(&mut self, roots: &mut [u64]) -> u64 {
        roots.iter_mut().for_each(|root| self.trace(&raw mut *root as u64));
        tables::static_slots().for_each(|slot| self.trace(slot));
        let frames = Frames::current().map(|frame| frame.slots().for_each(|slot| self.trace(slot))).count();
        self.scan_pending();
        frames as u64
    }

    #[inline]
    unsafe fn trace(&mut self, slot: u64) {
        self.forward(slot);
        if !self.pending.is_empty() {
            self.scan_pending();
        }
    }

    #[inline(never)]
    unsafe fn scan_pending(&mut self) {
        while let Some(object) = self.pending.pop() {
            hidden::note(object);
            object.for_each_slot(
                #[inline(always)]
                |slot| self.forward(slot),
            );
        }
    }

    #[inline(always)]
    fn is_moving(&self, address: u64) -> bool {
        is_young(address) || MAJOR && is_old(address) && self.old.is_condemned(address)
    }

    /// Makes the reference in `slot` point to where its object will be.
    #[inline(always)]
    unsafe fn forward(&mut self, slot: u64) {
        let address = read(slot);
        if self.is_moving(address) {
            let header = read(address);
            if header & (FORWARDED | KEPT) == 0 {
                write(slot, self.copy(Object(address)));
            } else if header & KEPT == 0 {
                write(slot, header & !FORWARDED);
            } else if header & FORWARDED != 0 {
                // Only poison has both bits.
                super::check::fail(slot);
            }
        } else if MAJOR && is_large(address) {
            self.keep(address);
        }
    }

    #[inline(always)]
    unsafe fn copy(&mut self, object: Object) -> u64 {
        let (size, has_references) = (object.size(), object.descriptor().has_references());
        let copy = self.old.take(size, self.stressed);
        let (from, to) = (object.0 as *const u8, copy as *mut u8);
        // Most objects are small, and two moves that may overlap copy one without a call.
        match size as usize {
            8 => write(copy, read(object.0)),
            size @ ..=32 => [0, size - 16]
                .into_iter()
                .for_each(|at| to.add(at).copy_from_nonoverlapping(from.add(at), 16)),
            size @ ..=64 => [0, size - 32]
                .into_iter()
                .for_each(|at| to.add(at).copy_from_nonoverlapping(from.add(at), 32)),
            size => to.copy_from_nonoverlapping(from, size),
        }
        write(object.0, copy | FORWARDED);
        if has_references {
            self.pending.push(Object(copy));
        }
        copy
    }

    unsafe fn keep(&mut self, object: u64) {
        let header = read(object);
        if header & KEPT == 0 {
            write(object, header | KEPT);
            self.pending.push(Object(object));
        }
    }

    /// Once tracing is done, where an object is now, unless it is dead.
    unsafe fn survivor(&self, object: u64) -> Option<u64> {
        if !(self.is_moving(object) || MAJOR && is_large(object)) {
            return Some(object);
        }
        match read(object) {
            header if header & FORWARDED != 0 => Some(header & !FORWARDED),
            header => (header & KEPT != 0).then_some(object),
        }
    }
}
