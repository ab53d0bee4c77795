//! What an address stands for, told without the address.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::inspect::{Binary, Symbol, SymbolKind, text};

/// A smaller number is no pointer, even if something is loaded there.
const LOWEST_ADDRESS: u64 = 0x10000;

/// A hash of each way to read an address. The end of one array is also the start of whatever follows it,
/// so two addresses mean the same if either reading agrees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meaning {
    within: u64,
    end_of: Option<u64>,
    number: u64,
    /// In code with fixed addresses, a constant may happen to point into the middle of something.
    may_be_number: bool,
}

impl PartialEq for Meaning {
    fn eq(&self, other: &Self) -> bool {
        self.within == other.within
            || self.end_of.is_some() && self.end_of == other.end_of
            || (self.may_be_number || other.may_be_number) && self.number == other.number
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Meaning {
    /// `size` is how many bytes are read there, or 0 if only the address is taken. Where something
    /// else starts, the address can be the end of a global only if that global `is_in_use` too.
    pub(super) fn of(
        binary: &Binary,
        address: u64,
        size: usize,
        is_in_use: impl Fn(&Symbol) -> bool,
    ) -> Self {
        let target = binary.stub_target(address).or_else(|| binary.got_entry(address));
        let (address, size) = target.map_or((address, size), |target| (target, 0));
        let named = |symbol: &Symbol| hash((stable_name(symbol), address - symbol.address));
        let symbol = binary.symbol_at(address);
        let within = match symbol {
            Some(symbol) if !is_compilers_own(symbol) && !symbol.raw_name().is_empty() => named(symbol),
            Some(symbol) if symbol.kind == SymbolKind::Global => {
                hash((address - symbol.address, without_pointers(binary, symbol).0))
            }
            _ => hash(constant_at(binary, address, size)),
        };
        let is_vacant = symbol.is_none() && constant_at(binary, address, size).is_empty();
        let before = address
            .checked_sub(1)
            .and_then(|last| binary.global_at(last))
            .filter(|_| size == 0 && target.is_none());
        Self {
            within,
            end_of: before
                .filter(|global| global.range().end == address && (is_vacant || is_in_use(global)))
                .map(named),
            number: address,
            may_be_number: size == 0
                && binary.has_fixed_addresses()
                && symbol.map_or(binary.is_code(address), |it| it.address != address),
        }
    }
}

/// Data with no name is known by its value, where we can tell how far that goes.
fn constant_at(binary: &Binary, address: u64, size: usize) -> &[u8] {
    let is_constant =
        binary.section_at(address).is_some_and(|section| !section.is_code() && !section.is_writable());
    let bytes = if is_constant { binary.bytes_from(address) } else { &[] };
    let holds_address = size == 8
        && binary.has_fixed_addresses()
        && binary.pointer_at(address).is_some_and(|it| binary.is_code(it));
    let offset = bytes.first_chunk().map(|word| i64::from(i32::from_le_bytes(*word)));
    let is_jump_table =
        size == 0 && offset.is_some_and(|offset| binary.is_code(address.wrapping_add_signed(offset)));
    match size {
        _ if holds_address || is_jump_table => &[],
        0 if binary.string_at(address).is_some() || is_letter(bytes) => text::until_nul(bytes),
        _ => &bytes[..size.min(bytes.len())],
    }
}

/// A global's bytes with every pointer blanked, and each pointer's offset and target.
pub(super) fn without_pointers(binary: &Binary, global: &Symbol) -> (Vec<u8>, Vec<(usize, u64)>) {
    let mut bytes = binary.bytes_in(global.range()).to_vec();
    let is_plain_pointer = |&target: &u64| {
        binary.has_fixed_addresses() && target >= LOWEST_ADDRESS && binary.section_at(target).is_some()
    };
    let mut pointers = Vec::new();
    // LLVM turns a table of pointers into one of 32-bit offsets from its own start.
    if global.raw_name().ends_with(b".rel") || global.raw_name().starts_with(b"reltable.") {
        let targets = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| global.address.wrapping_add_signed(i32::from_le_bytes(*word).into()));
        return (Vec::new(), (0..).step_by(4).zip(targets).collect());
    }
    for (offset, word) in (0..).step_by(8).zip(bytes.chunks_exact_mut(8)) {
        let place = global.address.wrapping_add(offset as u64);
        if let Some(target) =
            binary.relocated_pointer(place).or_else(|| binary.pointer_at(place).filter(is_plain_pointer))
        {
            word.fill(0);
            pointers.push((offset, target));
        }
    }
    // Zeros are the same whether the file holds them or not.
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    (bytes, pointers)
}

fn is_letter(bytes: &[u8]) -> bool {
    matches!(bytes, [b' '..=b'~', 0, ..])
}

/// The symbol without its version, and without the numbers that a compiler appends to keep local names apart.
pub(super) fn stable_name(symbol: &Symbol) -> &[u8] {
    let mut name = symbol.unversioned();
    while let Some(dot) =
        memchr::memrchr(b'.', name).filter(|&dot| name[dot + 1..].iter().all(u8::is_ascii_digit))
    {
        name = &name[..dot];
    }
    name.strip_suffix(b".llvm").unwrap_or(name)
}

/// Whether the compiler made the symbol up for a constant, which then counts as part of the code that uses it.
pub(super) fn is_compilers_own(symbol: &Symbol) -> bool {
    const PREFIXES: [&str; 7] =
        [".L", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "CSWTCH.", "anon.", "GCC_except_table"];
    // tartc numbers its string literals.
    memchr::memmem::find(symbol.raw_name(), b"$string").is_some()
        || PREFIXES.iter().any(|prefix| symbol.raw_name().starts_with(prefix.as_bytes()))
}
