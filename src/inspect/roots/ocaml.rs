//! OCaml's frame tables, in versions 4 and 5.

use super::{Global, Place, Root, RootFormat, Safepoint};
use crate::inspect::cursor::Cursor;
use crate::inspect::{Binary, Register, Slot, Symbol};

/// The DWARF number of each register in OCaml's order: rax rbx rdi rsi rdx rcx r8 r9 r12 r13 r10 r11 rbp.
const REGISTERS: [u16; 13] = [0, 3, 5, 4, 1, 2, 8, 9, 12, 13, 10, 11, 6];

const HAS_DEBUG_ITEMS: u16 = 1;
const IS_ALLOCATION: u16 = 2;
/// In place of a frame's size, where OCaml code returns into C.
const CALLBACK: u16 = 0xffff;

fn named<'a>(binary: &'a Binary, suffix: &'a str) -> impl Iterator<Item = &'a Symbol> {
    binary.globals().iter().filter(move |global| {
        let stem =
            global.raw_name().strip_prefix(b"caml").and_then(|name| name.strip_suffix(suffix.as_bytes()));
        stem.is_some_and(|stem| stem.ends_with(b"__") || stem.ends_with(b".") || stem.ends_with(b"$"))
    })
}

/// The address of each module's table.
pub(super) fn tables(binary: &Binary) -> &[u64] {
    binary.roots.ocaml_tables.get_or_init(|| {
        let by_name: Vec<u64> = named(binary, "frametable").map(|table| table.address).collect();
        if by_name.is_empty() && binary.kind().is_linked() && binary.globals().is_empty() {
            search(binary)
        } else {
            by_name
        }
    })
}

/// With no symbols at all, looks for the runtime's list: pointers to sound tables, then a null.
fn search(binary: &Binary) -> Vec<u64> {
    /// The startup module and the runtime have one each, and a program at least one more.
    const FEWEST_TABLES: usize = 3;
    let Some((section, data)) = binary.sections_named(".data").pop() else { return Vec::new() };
    let is_table = |address: u64| {
        let mut safepoints = Vec::new();
        let mut first = binary.cursor(address);
        let is_plausible = section.range().contains(&address)
            && first
                .u64()
                .is_some_and(|count| count == 0 || first.pointer().is_some_and(|to| binary.is_code(to)));
        (is_plausible && read_table(binary, address, &mut safepoints).is_some()).then_some(safepoints.len())
    };
    let (mut best, mut run, mut filled) = (Vec::new(), Vec::new(), 0);
    for place in (0..data.len() as u64 / 8).map(|index| section.address.wrapping_add(8 * index)) {
        let pointer = binary.pointer_at(place).unwrap_or(0);
        match is_table(pointer) {
            Some(count) => {
                run.push(pointer);
                filled += usize::from(count > 0);
            }
            None => {
                if pointer == 0 && filled >= FEWEST_TABLES && run.len() > best.len() {
                    best.clone_from(&run);
                }
                (run, filled) = (Vec::new(), 0);
            }
        }
    }
    best
}

pub(super) fn safepoints(binary: &Binary) -> Vec<Safepoint> {
    let mut safepoints = Vec::new();
    for &table in tables(binary) {
        if read_table(binary, table, &mut safepoints).is_none() {
            binary
                .damage
                .note(format!("{}: OCaml's frame table at {table:#x} is damaged", binary.path().display()));
        }
    }
    safepoints
}

fn read_table(binary: &Binary, address: u64, safepoints: &mut Vec<Safepoint>) -> Option<()> {
    let mut input = binary.cursor(address);
    for _ in 0..input.u64()? {
        safepoints
            .push(read_descriptor(&mut input).filter(|safepoint| binary.is_code(safepoint.call_address()))?);
    }
    Some(())
}

fn read_descriptor(input: &mut Cursor<'_>) -> Option<Safepoint> {
    let (return_address, size_and_flags, count) = (input.pointer()?, input.u16()?, input.u16()?);
    let (frame_size, flags) = if size_and_flags == CALLBACK {
        (None, 0)
    } else {
        (Some(u64::from(size_and_flags & !3)), size_and_flags)
    };
    let mut safepoint = Safepoint::new(RootFormat::Ocaml, None, return_address, frame_size);
    for _ in 0..count {
        safepoint.roots.push(Root::at(match input.u16()? {
            offset if offset % 2 == 0 => {
                Place::Memory(Slot { register: Register::RSP, offset: offset.into() })
            }
            register => Place::Register(Register(*REGISTERS.get(usize::from(register / 2))?)),
        }));
    }
    let mut debug_items = 1;
    if flags & IS_ALLOCATION != 0 {
        debug_items = input.u8()?.into();
        input.bytes(debug_items)?;
    }
    if flags & HAS_DEBUG_ITEMS != 0 {
        input.align(4)?;
        input.bytes(4 * debug_items)?;
    }
    input.align(8)?;
    Some(safepoint)
}

/// Each module lists its static blocks, and each block's header has its number of fields.
pub(super) fn statics(binary: &Binary) -> Vec<Global> {
    let blocks = named(binary, "gc_roots").flat_map(|list| {
        let mut input = binary.cursor(list.address);
        std::iter::from_fn(move || input.pointer().filter(|&block| block != 0))
    });
    let global = |block: u64| {
        let fields = binary.cursor(block.wrapping_sub(8)).u64()? >> 10;
        (fields <= binary.bytes_from(block).len() as u64 / 8)
            .then(|| (block, (0..fields).map(|field| 8 * field).collect()))
    };
    blocks.map_while(global).filter(|(_, fields): &Global| !fields.is_empty()).collect()
}
