//! What `Throwable` calls to record a backtrace, and later to read it.

use crate::gc::fill;
use crate::stack::Frames;
use crate::tables::{Place, call_returning_to};

/// A throwable keeps only the innermost frames, so that a throw from deep recursion stays cheap.
const MOST_FRAMES: usize = 1024;

/// Stores as many return addresses as fit, and returns how many there are.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_backtrace(addresses: *mut u64, capacity: usize) -> usize {
    fill(addresses, capacity, Frames::current().take(MOST_FRAMES).map(|frame| frame.return_address))
}

/// Describes one of the calls, innermost first, that inlining has merged at a return address.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_backtrace_place(return_address: u64, index: usize, out: *mut Place) -> bool {
    let place =
        call_returning_to(return_address).and_then(|call| call.function.places(call.site.place).nth(index));
    place.map(|place| out.write(place)).is_some()
}
