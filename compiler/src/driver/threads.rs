//! The compiler's threads. Generated code nests deeply, and analysis recurses as deep as the tree.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use rustix::process::{Resource, getrlimit};

use crate::modules::Failure;

/// Only what is used is ever touched.
const DEEP_STACK: u64 = 1 << 30;
/// Enough for any code that is written by hand.
const LEAST_STACK: u64 = 16 << 20;

pub(super) fn on_deep_stacks<T: Send>(
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> Result<T, Failure> {
    // `ulimit` counts untouched stack too.
    let cap = [Resource::As, Resource::Data].into_iter().filter_map(|limit| getrlimit(limit).current).min();
    start(cap.map_or(u64::MAX, |cap| cap / 3))
        .map_err(|cause| Failure::unreadable(format!("cannot start the compiler's threads: {cause}")))?
        .install(work)
}

/// With a `budget` for all stacks together, depth matters more than the number of threads.
fn start(budget: u64) -> Result<ThreadPool, ThreadPoolBuildError> {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let budget = budget.min(cores * DEEP_STACK);
    let mut threads = ThreadPoolBuilder::new().stack_size(budget.clamp(LEAST_STACK, DEEP_STACK) as usize);
    if budget < cores * DEEP_STACK {
        threads = threads.num_threads((budget / DEEP_STACK).max(1) as usize);
    }
    // The allocator has reserved its share already.
    threads.build().or_else(|cause| if budget > LEAST_STACK { start(budget / 4) } else { Err(cause) })
}
