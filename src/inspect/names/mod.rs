//! Functions, globals and imports: the symbol table, by address and by name.

mod collect;
mod demangle;
mod lookup;

use std::borrow::Cow;
use std::ops::Range;

pub use demangle::demangle;
pub use lookup::{LookupError, nearest_name};

use super::elf::Bytes;
use super::elf::relocate::IMPORT_SPACING;
use super::{Binary, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Global,
    /// Its address is that of its initial value.
    ThreadLocal,
    /// Defined in another file. Its address is made up.
    Import,
}

#[derive(Clone)]
pub struct Symbol {
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub is_local: bool,
    is_weak: bool,
    /// Starts at the name and runs past its NUL. `None` for a function known only from unwind rules.
    spelling: Option<Bytes>,
}

impl Symbol {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    /// The name that the linker saw.
    pub fn symbol(&self) -> Option<Cow<'_, str>> {
        self.spelling.is_some().then(|| text::printable(self.raw_name()))
    }

    /// The demangled name, or `sub_401000` for a function that has none.
    pub fn name(&self) -> Cow<'_, str> {
        match self.symbol() {
            Some(symbol) => demangle(&symbol).map_or(symbol, Cow::Owned),
            None => Cow::Owned(format!("sub_{:x}", self.address)),
        }
    }

    pub(crate) fn raw_name(&self) -> &[u8] {
        self.spelling.as_ref().map_or(&[], |bytes| text::until_nul(bytes))
    }

    /// The symbol without a version such as `@@GLIBC_2.14`.
    pub(crate) fn unversioned(&self) -> &[u8] {
        let name = self.raw_name();
        &name[..memchr::memchr(b'@', name).unwrap_or(name.len())]
    }

    /// For a part that the compiler split off, such as `f.cold`, the symbol of the function.
    pub(crate) fn split_from(&self) -> Option<&[u8]> {
        let name = self.raw_name();
        let stem = &name[..name.iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'.')? + 1];
        let is_c_like = |parent: &&[u8]| self.is_local && !parent.is_empty();
        stem.strip_suffix(b".cold").or_else(|| stem.strip_suffix(b".__part")).filter(is_c_like)
    }
}

impl std::fmt::Debug for Symbol {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} at {:#x}", self.name(), self.address)
    }
}

/// Each list is in address order, and among aliases the best known name comes first.
pub(crate) struct SymbolTable {
    functions: Vec<Symbol>,
    globals: Vec<Symbol>,
    imports: Vec<Symbol>,
}

impl Binary {
    fn symbol_table(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| collect::symbol_table(self))
    }

    /// Every function in address order, with an entry for each alias and each `.cold` part.
    pub fn functions(&self) -> &[Symbol] {
        &self.symbol_table().functions
    }

    /// [`Binary::functions`] with one entry for each address.
    pub fn distinct_functions(&self) -> Vec<&Symbol> {
        self.functions().chunk_by(|a, b| a.address == b.address).map(|aliases| &aliases[0]).collect()
    }

    pub fn globals(&self) -> &[Symbol] {
        &self.symbol_table().globals
    }

    pub fn imports(&self) -> &[Symbol] {
        &self.symbol_table().imports
    }

    /// The function whose code includes `address`.
    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        containing(self.functions(), address, 1)
    }

    /// The aliases of the function that starts at `address`.
    pub fn functions_starting_at(&self, address: u64) -> &[Symbol] {
        let rest =
            &self.functions()[self.functions().partition_point(|function| function.address < address)..];
        &rest[..rest.partition_point(|function| function.address == address)]
    }

    pub fn global_at(&self, address: u64) -> Option<&Symbol> {
        containing(self.globals(), address, 1)
    }

    /// The function, global or import at `address`.
    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        (self.function_at(address).or_else(|| self.global_at(address))).or_else(|| self.import_at(address))
    }

    pub fn import_at(&self, address: u64) -> Option<&Symbol> {
        containing(self.imports(), address, IMPORT_SPACING)
    }

    /// `name` or `name+0x10`, through PLT stubs and GOT slots too.
    pub fn describe_address(&self, address: u64) -> Option<String> {
        let mut description = String::new();
        self.push_description(address, &mut description).then_some(description)
    }

    pub(crate) fn push_description(&self, address: u64, out: &mut String) -> bool {
        let (target, suffix) = match self.stub_target(address) {
            Some(target) => (target, "@plt"),
            None => self.got_entry(address).map_or((address, ""), |target| (target, "@got")),
        };
        let Some(symbol) = self.symbol_at(target) else { return false };
        out.push_str(&symbol.name());
        if target != symbol.address {
            out.push_str("+0x");
            text::push_hex(out, target - symbol.address, 1);
        }
        out.push_str(suffix);
        true
    }
}

pub(super) fn containing(symbols: &[Symbol], address: u64, least_size: u64) -> Option<&Symbol> {
    /// Hand-written code nests a few entry points inside a function.
    const NESTING: usize = 4;
    let before = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
    let mut aliases = before.chunk_by(|a, b| a.address == b.address).rev().take(NESTING).flatten();
    aliases.find(|symbol| address - symbol.address < symbol.size.max(least_size))
}
