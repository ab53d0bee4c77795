//! Failures that end the program: each prints what happened and a backtrace, and exits with 1.

use core::ffi::{CStr, c_int};
use core::fmt::{self, Write};
use core::ptr::null_mut;

use crate::libc::{self, Context, SignalAction, SignalInfo, SignalStack};
use crate::stack::Frames;
use crate::tables::{self, Function, Place, Site};
use crate::{Global, read};

/// Unoptimised frames are large, and the usual 8 MiB is little for a recursive program.
const STACK_SIZE: u64 = 64 << 20;
/// A fault this close to `rsp` is the stack's end.
const STACK_PROBE_REACH: u64 = 64 << 10;
/// A longer backtrace shows this many frames from each end.
const FRAMES_AT_EACH_END: usize = 32;
/// `push rbp` and `mov rbp, rsp` end at these offsets of every function.
const PROLOGUE: [u64; 2] = [1, 4];

static SIGNAL_STACK: Global<[u8; 64 << 10]> = Global::new([0; _]);
/// Above every Tart frame.
static STACK_BASE: Global<u64> = Global::new(0);
static FAILING: Global<bool> = Global::new(false);

pub unsafe fn install_handlers(stack_base: u64) {
    *STACK_BASE.get() = stack_base;
    let mut limits = [0; 2];
    if libc::getrlimit(libc::RLIMIT_STACK, &mut limits) == 0 && limits[0] < STACK_SIZE {
        libc::setrlimit(libc::RLIMIT_STACK, &[STACK_SIZE.min(limits[1]), limits[1]]);
    }
    let stack = SIGNAL_STACK.get();
    libc::sigaltstack(&SignalStack { start: stack.as_mut_ptr(), flags: 0, size: stack.len() }, null_mut());
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
        libc::sigaction(
            signal,
            &SignalAction { handler: on_fault, mask: [0; 16], flags, restorer: 0 },
            null_mut(),
        );
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: &SignalInfo, context: &Context) {
    let function = tables::function_at(context.rip);
    let trap = function.and_then(|function| function.trap_at(context.rip));
    let overflowed = signal == libc::SIGSEGV && info.address.abs_diff(context.rsp) < STACK_PROBE_REACH;
    let is_near_null = signal == libc::SIGILL || info.address < libc::PAGE_SIZE && info.is_page_fault();
    match trap.map(|trap| trap.kind) {
        _ if overflowed => announce(format_args!("stack overflow")),
        Some(Site::NULL_REFERENCE) if is_near_null => announce(format_args!("null reference")),
        Some(Site::DIVISION_BY_ZERO) => announce(format_args!("division by zero")),
        _ if signal == libc::SIGILL => announce(format_args!("illegal instruction")),
        _ if signal == libc::SIGFPE => announce(format_args!("arithmetic fault")),
        _ if info.is_page_fault() => announce(format_args!("invalid memory access at {:#x}", info.address)),
        _ => announce(format_args!("invalid memory access")),
    }
    let Some(function) = function else {
        let lowest = if overflowed { (info.address + 1).next_multiple_of(libc::PAGE_SIZE) } else { 0 };
        let Some((place, function, rbp)) = caller_of_c(context.rsp.max(lowest)) else { libc::_exit(1) };
        function.places(place).for_each(|place| print_place(&place));
        finish(|| Frames::above(rbp));
    };
    // Away from a trap, all that is known is the function, which is its table's first place.
    function.places(trap.map_or(1, |trap| trap.place)).for_each(|place| print_place(&place));
    finish(|| match context.rip - function.address() {
        offset if offset < PROLOGUE[0] => Frames::from_call(context.rsp + 8),
        offset if offset < PROLOGUE[1] => Frames::from_call(context.rsp + 16),
        _ => Frames::above(context.rbp),
    })
}

/// The innermost Tart frame, after a fault in C or in the runtime: its place, its function and `rbp`.
///
/// Not every call to C leaves a record, so this looks up the stack for a return address whose frame
/// links to its caller's.
unsafe fn caller_of_c(rsp: u64) -> Option<(u32, &'static Function, u64)> {
    (rsp..*STACK_BASE.get()).step_by(8).take(STACK_PROBE_REACH as usize / 8).find_map(|word| {
        let function = tables::function_at(read(word))?;
        let rbp = Some(word + 8 + u64::from(function.frame_size)).filter(|rbp| *rbp < *STACK_BASE.get())?;
        let caller = tables::call_returning_to(read(rbp + 8))?;
        let place = tables::call_returning_to(read(word)).map_or(1, |call| call.site.place);
        (read(rbp) == rbp + 16 + u64::from(caller.function.frame_size)).then_some((place, function, rbp))
    })
}

pub unsafe fn fail(message: fmt::Arguments<'_>) -> ! {
    announce(message);
    finish(|| Frames::current())
}

#[cold]
pub unsafe fn out_of_memory() -> ! {
    fail(format_args!("out of memory"))
}

unsafe fn announce(message: fmt::Arguments<'_>) {
    if core::mem::replace(FAILING.get(), true) {
        libc::_exit(1);
    }
    libc::fflush(null_mut());
    print(format_args!("Fatal error: {message}\n"));
}

unsafe fn finish(frames: impl Fn() -> Frames) -> ! {
    let places = || frames().flat_map(|frame| frame.call.function.places(frame.call.site.place));
    let skipped = FRAMES_AT_EACH_END..places().count().saturating_sub(FRAMES_AT_EACH_END);
    for (index, place) in places().enumerate() {
        if !skipped.contains(&index) {
            print_place(&place);
        } else if index == skipped.start {
            print(format_args!("  ... {} more frames\n", skipped.len()));
        }
    }
    libc::_exit(1)
}

unsafe fn print_place(place: &Place) {
    let [function, file] =
        [place.function, place.file].map(|text| CStr::from_ptr(text).to_str().unwrap_or("?"));
    print(format_args!("  at {function} ({file}:{})\n", place.line));
}

fn print(text: fmt::Arguments<'_>) {
    // There is nowhere to report a failure to write.
    let _ = StandardError.write_fmt(text);
}

struct StandardError;

impl Write for StandardError {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the pointer and the length are those of one slice.
        let written = unsafe { libc::write(2, text.as_ptr(), text.len()) };
        if written < 0 { Err(fmt::Error) } else { Ok(()) }
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the runtime runs only within a call from Tart.
    unsafe { fail(format_args!("a fault in the runtime: {info}")) }
}
