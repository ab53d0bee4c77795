//! What the build script put inside the compiler.

/// The standard library: each file's path under the search root, and its text. Sorted by path.
pub const STD_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/std.rs"));

/// The runtime, as a relocatable object.
pub const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// Differs between any two builds whose compiler, runtime or standard library differ.
pub const BUILD_HASH: &str = env!("TATIN_BUILD_HASH");
