//! Lets a long question stop early once nobody wants its answer.
//!
//! Only a loop whose result goes straight to the asker may check [`is_wanted`]. Whatever a binary keeps for later
//! questions must be whole.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CURRENT: OnceCell<Cancellation> = const { OnceCell::new() };
}

#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// The one that governs this thread, if any does.
    pub fn current() -> Option<Self> {
        CURRENT.with(|current| current.get().cloned())
    }

    /// For the rest of this thread's life, an answer is incomplete if [`Self::cancel`] is called before it comes.
    pub fn govern_this_thread(&self) {
        CURRENT.with(|current| _ = current.set(self.clone()));
    }

    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) fn is_wanted() -> bool {
    !CURRENT.with(|current| current.get().is_some_and(Cancellation::is_cancelled))
}
