//! References that only a `@TraceMethod` knows of.
//!
//! The methods are ordinary Tart code. They run once everything else has been traced, so whatever they
//! reach through a field is already in its new place.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::large::is_large;
use super::{Collection, Heap, collect, fill};
use crate::abi::LARGE_OBJECT_SIZE;
use crate::object::{KEPT, Object};
use crate::{Global, MUTATOR, read, write};

/// The old objects that have such a method. No barrier guards what they hide, so each collection asks all.
static REPORTERS: Global<Vec<Object>> = Global::new(Vec::new());
static SEARCH: Global<Option<Search>> = Global::new(None);

struct Search {
    heap: *mut Heap,
    kind: Collection,
    /// The live objects that stay where they are. Tart code could not read a header that had the mark.
    kept: BTreeSet<u64>,
}

/// `object` has just come into the old generation, or been found alive there.
#[inline(always)]
pub unsafe fn note(object: Object) {
    if object.descriptor().trace != 0 {
        REPORTERS.get().push(object);
    }
}

/// A major collection finds the live ones again.
pub unsafe fn forget() {
    REPORTERS.get().clear();
}

pub unsafe fn is_searching() -> bool {
    SEARCH.get().is_some()
}

/// Calls the method of each reporter, those that the methods lead to included.
pub unsafe fn search(heap: &mut Heap, kind: Collection) {
    if REPORTERS.get().is_empty() {
        return;
    }
    let unmoved = collect::pinned(&heap.pins).chain(heap.large.objects().map(|object| object.0));
    let mut kept = BTreeSet::new();
    for object in unmoved.filter(|&object| read(object) & KEPT != 0) {
        write(object, read(object) & !KEPT);
        kept.insert(object);
    }
    // Sends each allocation to `take`.
    MUTATOR.get().limit = MUTATOR.get().top;
    *SEARCH.get() = Some(Search { heap, kind, kept });
    for reporter in (0..).map_while(|index| REPORTERS.get().get(index).copied()) {
        reporter.descriptor().trace_entries().into_iter().for_each(|it| (it.for_collector)(reporter.0));
    }
    for object in SEARCH.get().take().into_iter().flat_map(|search| search.kept) {
        write(object, read(object) | KEPT);
    }
}

/// Updates a slot that a method reports, and traces all that it leads to.
pub unsafe fn report(slot: u64) {
    let Some(search) = SEARCH.get() else { return };
    search.forward(slot);
    while let Some(object) = (*search.heap).pending.pop() {
        note(object);
        object.for_each_slot(|slot| search.forward(slot));
    }
}

/// During a search, zeroed memory for an object that a method makes. It is old from the start.
pub unsafe fn take(size: u64) -> Option<Object> {
    let search = SEARCH.get().as_mut()?;
    let heap = &mut *search.heap;
    if size > LARGE_OBJECT_SIZE {
        let object = heap.take(size);
        if search.kind == Collection::Major {
            search.kept.insert(object.0);
        }
        return Some(object);
    }
    let object = heap.old.take(size, heap.is_stressed());
    fill(object, size, 0);
    Some(Object(object))
}

impl Search {
    unsafe fn forward(&mut self, slot: u64) {
        let address = read(slot);
        if self.kind == Collection::Major && is_large(address) {
            if self.kept.insert(address) {
                (*self.heap).pending.push(Object(address));
            }
        } else if !self.kept.contains(&address) {
            collect::forward(&mut *self.heap, self.kind, slot);
        }
    }
}
