//! Real binaries that others built.

use std::path::{Path, PathBuf};

use tatin::inspect::{Access, Binary};

use crate::support::Workshop;

pub const PYTHON: &str = "/usr/bin/python3.11d";
/// Its DWARF is in `libc6-dbg`.
pub const LIBC: &str = "/lib/x86_64-linux-gnu/libc.so.6";
pub const LIBSTDCXX: &str = "/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6";

pub fn rust_libstd() -> PathBuf {
    Workshop::with(&[]).sh("ls \"$(rustc --print target-libdir)\"/libstd-*.so").trim().into()
}

pub fn open(path: impl AsRef<Path>) -> Binary {
    let binary = Binary::open(path.as_ref(), Access::Map).expect("the package is installed");
    assert!(binary.has_dwarf(), "{} has no DWARF", path.as_ref().display());
    binary
}
