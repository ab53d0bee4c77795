//! The parts of the C library that the runtime uses, as on x86-64 Linux.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{c_char, c_int, c_long, c_void};

pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_PRIVATE_ANONYMOUS: c_int = 0x22;
pub const MAP_FIXED_NOREPLACE: c_int = 0x10_0000;
pub const MADV_DONTNEED: c_int = 4;
pub const MADV_HUGEPAGE: c_int = 14;
pub const SC_PHYS_PAGES: c_int = 85;
pub const PAGE_SIZE: u64 = 4096;
pub const RLIMIT_STACK: c_int = 3;

pub const SIGILL: c_int = 4;
pub const SIGBUS: c_int = 7;
pub const SIGFPE: c_int = 8;
pub const SIGSEGV: c_int = 11;
pub const SA_SIGINFO: c_int = 4;
pub const SA_ONSTACK: c_int = 0x0800_0000;

#[repr(C)]
pub struct SignalAction {
    pub handler: unsafe extern "C" fn(c_int, &SignalInfo, &Context),
    pub mask: [u64; 16],
    pub flags: c_int,
    pub restorer: usize,
}

#[repr(C)]
pub struct SignalStack {
    pub start: *mut u8,
    pub flags: c_int,
    pub size: usize,
}

/// The start of `siginfo_t`.
#[repr(C)]
pub struct SignalInfo {
    number_and_error: [c_int; 2],
    code: c_int,
    pub address: u64,
}

impl SignalInfo {
    /// The processor reports no address for one that is not canonical, such as the collector's poison.
    pub fn is_page_fault(&self) -> bool {
        const SI_KERNEL: c_int = 0x80;
        self.code != SI_KERNEL
    }
}

/// The start of `ucontext_t`.
#[repr(C)]
pub struct Context {
    flags_link_and_stack: [u64; 5],
    r8_to_rsi: [u64; 10],
    pub rbp: u64,
    rbx_to_rcx: [u64; 4],
    pub rsp: u64,
    pub rip: u64,
}

unsafe extern "C" {
    pub fn mmap(address: u64, length: u64, protection: c_int, flags: c_int, file: c_int, offset: i64) -> u64;
    pub fn madvise(address: u64, length: u64, advice: c_int) -> c_int;
    pub fn sysconf(name: c_int) -> c_long;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub fn getrlimit(resource: c_int, soft_and_hard: &mut [u64; 2]) -> c_int;
    pub fn setrlimit(resource: c_int, soft_and_hard: &[u64; 2]) -> c_int;
    pub fn sigaction(signal: c_int, action: &SignalAction, old: *mut SignalAction) -> c_int;
    pub fn sigaltstack(stack: &SignalStack, old: *mut SignalStack) -> c_int;
    pub fn write(file: c_int, bytes: *const u8, length: usize) -> isize;
    pub fn fflush(stream: *mut c_void) -> c_int;
    pub fn _exit(status: c_int) -> !;
    fn clock_gettime(clock: c_int, seconds_and_nanoseconds: &mut [u64; 2]) -> c_int;
    fn realloc(memory: *mut u8, size: usize) -> *mut u8;
    fn free(memory: *mut u8);
}

pub unsafe fn monotonic_nanoseconds() -> u64 {
    const CLOCK_MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

/// Serves the runtime's own tables, none of which is aligned more strictly than `malloc` aligns.
struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

// SAFETY: `realloc` and `free` meet the contract, given that alignment.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.realloc(core::ptr::null_mut(), layout, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, _: Layout, size: usize) -> *mut u8 {
        let memory = realloc(memory, size);
        if memory.is_null() { crate::fatal::out_of_memory() } else { memory }
    }

    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        free(memory);
    }
}
