//! The runtime of Tart programs: start-up, the collector, the unwinder and backtraces.
//!
//! The compiler's build script makes one object of it, which needs only the C library. Tart runs on
//! one thread, and nearly everything here works on raw memory that compiled code has laid out. So an
//! `unsafe fn` needs its addresses to be what their names say, and its body is not marked further.
#![no_std]
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

extern crate alloc;

#[allow(dead_code, reason = "the compiler uses the rest")]
mod abi;
mod backtrace;
mod fatal;
mod gc;
mod heap;
mod libc;
mod object;
mod stack;
mod stubs;
mod tables;
mod unicode;

use core::cell::UnsafeCell;
use core::ffi::{c_char, c_int};

/// A global of the one thread. No borrow of it may last across a call into Tart.
#[repr(transparent)]
struct Global<T>(UnsafeCell<T>);

// SAFETY: only the thread that runs `main` enters the runtime.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[allow(clippy::mut_from_ref, reason = "callers keep their borrows apart")]
    unsafe fn get(&self) -> &mut T {
        &mut *self.0.get()
    }
}

#[unsafe(export_name = "tart_mutator")]
static MUTATOR: Global<abi::Mutator> =
    Global::new(abi::Mutator { top: 0, limit: 0, allocated: 0, exit: 0, entry: 0, callee: 0 });

static ARGUMENTS: Global<*const *const c_char> = Global::new(core::ptr::null());

unsafe extern "C" {
    /// With no arguments, Tart's convention is C's.
    #[link_name = "tart.start"]
    fn start() -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn main(_count: c_int, arguments: *const *const c_char) -> c_int {
    *ARGUMENTS.get() = arguments;
    fatal::install_handlers(arguments as u64);
    heap::HEAP.get().configure();
    start()
}

/// C's `argv`, which ends with a null.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_arguments() -> *const *const c_char {
    *ARGUMENTS.get()
}

unsafe fn read(address: u64) -> u64 {
    *(address as *const u64)
}

unsafe fn write(address: u64, word: u64) {
    *(address as *mut u64) = word;
}
