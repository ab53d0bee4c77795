//! Walks the Tart frames of the stack, and unwinds them for an exception.

use crate::abi::Entry;
use crate::tables::{Call, call_returning_to};
use crate::{MUTATOR, fatal, read, stubs};

/// A Tart function that is in a call.
pub struct Frame {
    pub call: Call,
    pub return_address: u64,
    rbp: u64,
    /// The innermost [`Entry`] that is live while this frame runs.
    entry: u64,
}

impl Frame {
    /// The addresses of its roots.
    pub unsafe fn slots(&self) -> impl Iterator<Item = u64> + use<> {
        let rbp = self.rbp;
        self.call.function.roots(self.call.site).map(move |offset| rbp.wrapping_add_signed(offset.into()))
    }
}

/// Innermost first. The walk ends at the first return address that is not in Tart: `main`'s.
pub struct Frames {
    /// `rsp` as it was at the next frame's call, or 0.
    rsp: u64,
    entry: u64,
}

impl Frames {
    /// From the frame that called the runtime.
    pub unsafe fn current() -> Self {
        Self::from_call(MUTATOR.get().exit)
    }

    pub unsafe fn from_call(rsp: u64) -> Self {
        Self { rsp, entry: MUTATOR.get().entry }
    }

    /// From the caller of the function whose frame is at `rbp`.
    pub unsafe fn above(rbp: u64) -> Self {
        let mut frames = Self::current();
        frames.leave(rbp);
        frames
    }

    unsafe fn leave(&mut self, rbp: u64) {
        (self.rsp, self.entry) = match (self.entry as *const Entry).as_ref() {
            Some(entry) if entry.frame == rbp => (entry.exit, entry.previous),
            _ => (rbp + 16, self.entry),
        };
    }
}

impl Iterator for Frames {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        // SAFETY: the walk began at a call from Tart, and each frame's size is in its table.
        unsafe {
            let return_address = read(self.rsp.checked_sub(8)?);
            let call = call_returning_to(return_address)?;
            let rbp = self.rsp + u64::from(call.function.frame_size);
            let frame = Frame { call, return_address, rbp, entry: self.entry };
            self.leave(rbp);
            Some(frame)
        }
    }
}

/// Jumps to the innermost handler. Any C frames on the way are abandoned, as by `longjmp`.
pub unsafe extern "C" fn throw(throwable: u64) -> ! {
    let Some(frame) = Frames::current().find(|frame| frame.call.site.handler != 0) else {
        fatal::fail(format_args!("an exception was thrown where nothing can catch it"));
    };
    let Call { function, site, .. } = frame.call;
    MUTATOR.get().entry = frame.entry;
    let rsp = frame.rbp - u64::from(function.frame_size);
    stubs::tart_resume(throwable, function.address() + u64::from(site.handler), frame.rbp, rsp)
}
