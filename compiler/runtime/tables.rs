//! Reads `.tatin.frames` and `.tatin.statics` in place. `docs/format.md` gives their layout.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use core::slice;

use crate::Global;

unsafe extern "C" {
    static tart_frames_begin: u32;
    static tart_frames_end: u32;
    static tart_statics_begin: u32;
    static tart_statics_end: u32;
}

#[repr(C)]
struct Header {
    magic: u32,
    version: u32,
    length: u32,
    checksum: u32,
    distance: i32,
}

impl Header {
    fn subject(&self) -> u64 {
        (&raw const self.distance as u64).wrapping_add_signed(self.distance.into())
    }
}

/// The address of each record between two markers. A linker may pad with zeros.
unsafe fn records(begin: *const u32, end: *const u32) -> impl Iterator<Item = u64> {
    let (mut next, end) = (begin as u64, end as u64);
    core::iter::from_fn(move || {
        let record = (next..end).step_by(4).find(|&word| *(word as *const u32) != 0)?;
        next = record + u64::from((*(record as *const Header)).length);
        Some(record)
    })
}

/// The array of `count` rows at `start`. The rows run past any Rust value that `start` came from.
unsafe fn rows<T>(start: u64, count: u32) -> &'static [T] {
    slice::from_raw_parts(start as *const T, count as usize)
}

fn end_of<T: ?Sized>(value: &T) -> u64 {
    (&raw const *value).cast::<u8>() as u64 + size_of_val(value) as u64
}

#[repr(C)]
struct Static {
    header: Header,
    size: u32,
    count: u32,
}

/// The address of each reference in a global.
pub unsafe fn static_slots() -> impl Iterator<Item = u64> {
    records(&raw const tart_statics_begin, &raw const tart_statics_end).flat_map(|record| {
        let global = &*(record as *const Static);
        rows::<u32>(end_of(global), global.count)
            .iter()
            .map(|&offset| global.header.subject() + u64::from(offset))
    })
}

#[repr(C)]
pub struct Function {
    header: Header,
    code_size: u32,
    code_hash: u32,
    pub frame_size: u32,
    site_count: u32,
    root_count: u32,
    place_count: u32,
}

#[repr(C)]
pub struct Site {
    offset: u32,
    pub kind: u32,
    pub handler: u32,
    roots: u32,
    pub place: u32,
}

impl Site {
    pub const CALL: u32 = 0;
    pub const NULL_REFERENCE: u32 = 1;
    pub const DIVISION_BY_ZERO: u32 = 2;
}

#[repr(C)]
struct Root {
    offset: i32,
    next: u32,
}

#[repr(C)]
struct StoredPlace {
    function: u32,
    file: u32,
    line: u32,
    caller: u32,
}

/// A line of a backtrace. `Throwable` reads it as a struct.
#[repr(C)]
pub struct Place {
    pub function: *const c_char,
    pub file: *const c_char,
    pub line: u32,
}

/// Follows a list whose links count from 1.
fn list<T>(items: &'static [T], first: u32, next: fn(&T) -> u32) -> impl Iterator<Item = &'static T> {
    let item = move |link: u32| items.get((link as usize).wrapping_sub(1));
    core::iter::successors(item(first), move |last| item(next(last)))
}

impl Function {
    pub fn address(&self) -> u64 {
        self.header.subject()
    }

    unsafe fn sites(&self) -> &'static [Site] {
        rows(end_of(self), self.site_count)
    }

    unsafe fn root_rows(&self) -> &'static [Root] {
        rows(end_of(self.sites()), self.root_count)
    }

    /// The offsets from `rbp` of the roots at a site.
    pub unsafe fn roots(&self, site: &Site) -> impl Iterator<Item = i32> + use<> {
        list(self.root_rows(), site.roots, |root| root.next).map(|root| root.offset)
    }

    /// A place, and those at which it was inlined. The helpers that the compiler calls are left out.
    pub unsafe fn places(&self, first: u32) -> impl Iterator<Item = Place> + use<> {
        let places = rows::<StoredPlace>(end_of(self.root_rows()), self.place_count);
        let text = move |start: u32| (end_of(places) + u64::from(start)) as *const c_char;
        list(places, first, |place| place.caller)
            .map(move |place| Place {
                function: text(place.function),
                file: text(place.file),
                line: place.line,
            })
            .filter(|place| !CStr::from_ptr(place.function).to_bytes().starts_with(b"tart.core.Builtins."))
    }

    pub unsafe fn trap_at(&self, address: u64) -> Option<&'static Site> {
        self.sites()
            .iter()
            .find(|site| site.kind != Site::CALL && self.address() + u64::from(site.offset) == address)
    }
}

unsafe fn functions() -> impl Iterator<Item = &'static Function> {
    records(&raw const tart_frames_begin, &raw const tart_frames_end)
        .map(|record| &*(record as *const Function))
}

pub unsafe fn function_at(address: u64) -> Option<&'static Function> {
    functions().find(|function| address.wrapping_sub(function.address()) < function.code_size.into())
}

#[derive(Clone, Copy)]
pub struct Call {
    return_address: u64,
    pub function: &'static Function,
    pub site: &'static Site,
}

/// A hash table of every call, made when the stack is first walked.
static CALLS: Global<Vec<Option<Call>>> = Global::new(Vec::new());

/// Where the search for an address starts, in a table whose length is a power of two.
pub fn bucket(address: u64, length: usize) -> usize {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (length - 1)
}

pub unsafe fn call_returning_to(address: u64) -> Option<Call> {
    let calls = CALLS.get();
    if calls.is_empty() {
        *calls = index_calls();
    }
    calls[find(calls, address)]
}

fn find(calls: &[Option<Call>], address: u64) -> usize {
    let mut index = bucket(address, calls.len());
    while calls[index].is_some_and(|call| call.return_address != address) {
        index = (index + 1) & (calls.len() - 1);
    }
    index
}

#[cold]
unsafe fn index_calls() -> Vec<Option<Call>> {
    let sites: usize = functions().map(|function| function.sites().len()).sum();
    let mut calls = alloc::vec![None; (sites * 3 / 2 + 1).next_power_of_two()];
    for function in functions() {
        for site in function.sites().iter().filter(|site| site.kind == Site::CALL) {
            let return_address = function.address() + u64::from(site.offset);
            let index = find(&calls, return_address);
            calls[index] = Some(Call { return_address, function, site });
        }
    }
    calls
}
