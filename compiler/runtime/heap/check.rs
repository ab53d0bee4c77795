//! The check of the heap that follows a collection under stress.
//!
//! A missing write barrier leaves an old object that refers to the emptied nursery. A missing root
//! leaves a reference to freed memory, which shows here once it has been stored anywhere.

use super::large::is_large;
use super::{Heap, is_old, is_young};
use crate::object::{FORWARDED, KEPT, Object};
use crate::stack::Frames;
use crate::{fatal, read, tables};

/// No address of user memory has any of these bits.
const IMPOSSIBLE_BITS: u64 = 0xffff_8000_0000_0007;

pub unsafe fn check(heap: &Heap) {
    let check_slot = |slot: u64| {
        let address = read(slot);
        let is_placed = address & IMPOSSIBLE_BITS == 0
            && !is_young(address)
            && (!is_old(address) || is_large(address) || heap.old.holds(address));
        if !is_placed || is_old(address) && read(address) & (FORWARDED | KEPT) != 0 {
            fail(slot);
        }
    };
    tables::static_slots().chain(Frames::current().flat_map(|frame| frame.slots())).for_each(check_slot);
    let check_object = |object: Object| object.for_each_slot(check_slot);
    heap.large.objects().for_each(check_object);
    heap.old.for_each_object(check_object);
}

#[cold]
pub unsafe fn fail(slot: u64) -> ! {
    let (holder, cause) = match (is_old(slot), is_young(read(slot))) {
        (true, true) => ("an object's field", "a write barrier or a root is missing"),
        (true, false) => ("an object's field", "a root is missing"),
        (false, _) => ("a root", "it was stale or never set"),
    };
    fatal::fail(format_args!(
        "heap check failed: {holder} at {slot:#x} holds {:#x}, which is no object; {cause}",
        read(slot)
    ))
}
