//! The compiler's threads. Generated code nests deeply, and analysis recurses as deep as the tree.

use rustix::process::{Resource, getrlimit};

use crate::modules::Failure;

/// Only what is used is ever touched.
const DEEP_STACK: u64 = 1 << 30;
/// Enough for any code that is written by hand.
const LEAST_STACK: u64 = 16 << 20;

pub(super) fn on_deep_stacks<T: Send>(
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> Result<T, Failure> {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    // `ulimit` counts untouched stack too. Under it, depth matters more than the number of threads.
    let cap = [Resource::As, Resource::Data].into_iter().filter_map(|limit| getrlimit(limit).current).min();
    let mut threads = rayon::ThreadPoolBuilder::new().stack_size(DEEP_STACK as usize);
    if let Some(budget) = cap.map(|cap| cap / 2).filter(|&budget| budget < cores * DEEP_STACK) {
        let count = (budget / DEEP_STACK).max(1);
        threads =
            threads.num_threads(count as usize).stack_size(budget.clamp(LEAST_STACK, DEEP_STACK) as usize);
    }
    let threads = threads.build();
    threads
        .map_err(|cause| Failure::unreadable(format!("cannot start the compiler's threads: {cause}")))?
        .install(work)
}
