//! What compiled code and the runtime agree on. Both the compiler and the runtime include this file.

/// An object starts with the address of its class's [`Descriptor`].
pub const HEADER_SIZE: u32 = 8;

/// A flexible array is an `int64` count, which ends the object's fixed part, and then the elements.
pub const COUNT_SIZE: u32 = 8;

/// Objects larger than this are allocated in the space for large objects, and never move.
pub const LARGE_OBJECT_SIZE: u64 = 32 << 10;

/// The heap lies at fixed addresses, so that the write barrier tests an address with one shift.
pub const SPACE_SHIFT: u32 = 40;
/// `address >> SPACE_SHIFT` in the nursery.
pub const YOUNG_SPACE: u64 = 0x20;
/// `address >> SPACE_SHIFT` in the old generation, large objects included.
pub const OLD_SPACE: u64 = 0x21;

/// The start of every type descriptor. The compiler appends bases, method tables and reflection data.
#[repr(C)]
pub struct Descriptor {
    /// Bytes in the fixed part, from the header to the count of a flexible array. A multiple of 8.
    pub size: u32,
    /// Bytes per element of the flexible array, or 0 if there is none.
    pub element_size: u32,
    /// References in the fixed part.
    pub reference_count: u32,
    /// References in each element.
    pub element_reference_count: u32,
    /// From the descriptor to the `u32` offsets of those references: the fixed part's, then an element's.
    pub offsets: u64,
    /// The address of a static `String`: the class's qualified name.
    pub name: u64,
    /// The address of the class's [`TraceEntries`], or 0 if it has no `@TraceMethod`.
    pub trace: u64,
}

/// The ways to call a `@TraceMethod`, as C entries.
#[repr(C)]
pub struct TraceEntries {
    pub method: unsafe extern "C" fn(object: u64, action: u64),
    /// Calls it with the collector's own `TraceAction`.
    pub for_collector: unsafe extern "C" fn(object: u64),
}

/// Where the compiler's part of a descriptor starts.
pub const DESCRIPTOR_SIZE: u32 = size_of::<Descriptor>() as u32;

/// Lies in the frame of a Tart function that C has called, and leads past the C frames.
#[repr(C)]
pub struct Entry {
    /// The address of the next outer entry, or 0.
    pub previous: u64,
    /// `rbp` of the function that C called.
    pub frame: u64,
    /// [`Mutator::exit`] as it was before this entry.
    pub exit: u64,
}

/// The state that compiled code reads and writes, at [`symbols::MUTATOR`].
#[repr(C)]
pub struct Mutator {
    /// The next free byte of the nursery. Memory from here to `limit` is zero.
    pub top: u64,
    /// Where inline allocation must stop.
    pub limit: u64,
    /// The result of [`symbols::ALLOCATE`], which preserves every register and so cannot return one.
    pub allocated: u64,
    /// `rsp` at Tart's last call to C. The return address lies just below.
    pub exit: u64,
    /// The address of the innermost [`Entry`], or 0.
    pub entry: u64,
    /// Where [`symbols::CALL_WITH_FLOATS`] goes.
    pub callee: u64,
}

/// Link symbols.
pub mod symbols {
    /// The [`Mutator`](super::Mutator).
    pub const MUTATOR: &str = "tart_mutator";
    /// `(descriptor, count)`: allocates when the nursery has no room. Preserves every register.
    pub const ALLOCATE: &str = "tart_allocate";
    /// `(address)`: an old object is about to get a young reference there. Preserves every register.
    pub const REMEMBER: &str = "tart_remember";
    /// `(address, count, stride)`: `count` references, `stride` bytes apart, have been copied there.
    pub const REMEMBER_RANGE: &str = "tart_remember_range";
    /// Calls a C function that takes floats. It sets `al`, in case the function is variadic.
    pub const CALL_WITH_FLOATS: &str = "tart_call_with_floats";
    /// `(throwable)`: jumps to the innermost handler.
    pub const THROW: &str = "tart_throw";
    /// The program: `() -> i32`, in Tart's convention.
    pub const START: &str = "tart.start";
    /// Empty objects that are linked first and last mark the ends of the two root tables.
    pub const FRAMES_BOUNDS: [&str; 2] = ["tart_frames_begin", "tart_frames_end"];
    /// As [`FRAMES_BOUNDS`].
    pub const STATICS_BOUNDS: [&str; 2] = ["tart_statics_begin", "tart_statics_end"];
}
