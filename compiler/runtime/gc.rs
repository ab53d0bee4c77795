//! What compiled code and `tart.gc` call in the collector.
//!
//! A function here that may collect roots its own arguments, which their caller need not.

use crate::abi::Descriptor;
use crate::heap::{Collection, HEAP, Statistics, hidden, is_young};
use crate::object::Object;
use crate::stack::Frames;
use crate::{Global, MUTATOR, tables};

/// A Tart function that calls a finalizer, and catches whatever it throws.
type Runner = unsafe extern "C" fn(finalizer: u64);

static RUNNER: Global<Option<Runner>> = Global::new(None);
static FINALIZING: Global<bool> = Global::new(false);

/// The slow path of an allocation.
pub unsafe extern "C" fn allocate(descriptor: &Descriptor, count: u64) {
    let size = descriptor.checked_size(count).unwrap_or(u64::MAX);
    let object = hidden::take(size).unwrap_or_else(|| {
        if HEAP.get().make_room(size) && !*FINALIZING.get() && run_finalizers() {
            HEAP.get().make_room(size);
        }
        HEAP.get().take(size)
    });
    object.initialize(descriptor, count);
    if !is_young(object.0) {
        hidden::note(object);
    }
    MUTATOR.get().allocated = object.0;
}

/// Returns whether there were any.
unsafe fn run_finalizers() -> bool {
    let was_finalizing = core::mem::replace(FINALIZING.get(), true);
    let mut any = false;
    while let (Some(finalizer), Some(runner)) = (HEAP.get().finalizers.take_due(), *RUNNER.get()) {
        runner(finalizer);
        any = true;
    }
    *FINALIZING.get() = was_finalizing;
    any
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_collect() {
    if !hidden::is_searching() {
        HEAP.get().collect(Collection::Major, &mut []);
        run_finalizers();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_statistics(out: *mut Statistics) {
    out.write(HEAP.get().statistics());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_identity_hash(object: u64) -> u64 {
    HEAP.get().hashes.of(object)
}

/// Nothing stays in the nursery, so a young object is first promoted.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_pin(object: u64) {
    let (heap, mut roots) = (HEAP.get(), [object]);
    if is_young(object) {
        heap.collect(heap.next_collection(), &mut roots);
    }
    *heap.pins.entry(roots[0]).or_default() += 1;
}

/// Returns whether the object was pinned.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_unpin(object: u64) -> bool {
    let pins = &mut HEAP.get().pins;
    let Some(count) = pins.get_mut(&object) else { return false };
    *count -= 1;
    if *count == 0 {
        pins.remove(&object);
    }
    true
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_add_finalizer(object: u64, finalizer: u64, runner: Runner) {
    *RUNNER.get() = Some(runner);
    HEAP.get().finalizers.add(object, finalizer);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_remove_finalizer(object: u64, finalizer: u64) {
    HEAP.get().finalizers.remove(object, finalizer);
}

/// The address of one of the object's references, or 0 past the last.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_object_slot(object: u64, index: usize) -> u64 {
    Object(object).slot(index).unwrap_or(0)
}

/// Calls the object's `@TraceMethod`, and returns whether it has one.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_call_trace_method(object: u64, action: u64) -> bool {
    Object(object).descriptor().trace_entries().map(|entries| (entries.method)(object, action)).is_some()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_report_slot(slot: u64) {
    hidden::report(slot);
}

/// As [`fill`], for the roots of the frames above the caller's.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_stack_slots(addresses: *mut u64, capacity: usize) -> usize {
    fill(addresses, capacity, Frames::current().skip(1).flat_map(|frame| frame.slots()))
}

/// As [`fill`], for the static roots.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_gc_static_slots(addresses: *mut u64, capacity: usize) -> usize {
    fill(addresses, capacity, tables::static_slots())
}

/// Stores as many of `words` as fit, and returns how many there are.
pub unsafe fn fill(out: *mut u64, capacity: usize, words: impl Iterator<Item = u64>) -> usize {
    words.fold(0, |count, word| {
        if count < capacity {
            out.add(count).write(word);
        }
        count + 1
    })
}
