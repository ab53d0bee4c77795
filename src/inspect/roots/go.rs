//! Go's stack maps, stack objects, and the pointer masks of its globals.

use std::ops::Range;

use super::{Global, Place, Root, RootFormat, Safepoint, StackObject};
use crate::inspect::code::flow::direct_target;
use crate::inspect::go::GoFunction;
use crate::inspect::{Binary, Register, Slot};

const ARGUMENT_MAPS: u8 = 0;
const LOCAL_MAPS: u8 = 1;
const STACK_OBJECTS: u8 = 2;

/// Locals start below the return address and the saved `rbp`.
const LOCALS_TOP: i64 = -16;

/// How many more roots than there is room for are read. Assembly may understate the size of its arguments.
const SPARE_ROOTS: usize = 64;

/// Go lists no safepoints: any call in a function that has maps is one.
pub(super) fn safepoints(binary: &Binary, code: Range<u64>) -> Vec<Safepoint> {
    let function = binary.go_module().and_then(|module| module.function_at(binary, code.start));
    let Some(function) = function.filter(|function| function.range.start == code.start && !code.is_empty())
    else {
        return Vec::new();
    };
    let (arguments, locals) = (function.data(ARGUMENT_MAPS), function.data(LOCAL_MAPS));
    if arguments.is_none() && locals.is_none() {
        return Vec::new();
    }
    let (depths, indices, objects) =
        (function.stack_depths(), function.map_indices(), stack_objects(binary, &function));
    let calls = binary.decode(code).filter(|instruction| instruction.mnemonic() == iced_x86::Mnemonic::Call);
    // Clearing and copying memory call into the middle of a helper, and are not calls to the compiler.
    let is_helper = |target: u64| {
        binary.function_at(target).is_some_and(|callee| callee.raw_name().starts_with(b"runtime.duff"))
    };
    let calls = calls.filter(|call| !direct_target(call).is_some_and(is_helper));
    let safepoint = |return_address: u64| {
        let frame_size = i64::from(depths.at(return_address - 1).filter(|&depth| depth >= 0)?) + 8;
        // Before the first entry, and in the prologue, the entry's map holds.
        let index = indices.at(return_address - 1).unwrap_or(0).max(0) as usize;
        let slot = |from_frame_address: i64| Slot {
            register: Register::RSP,
            offset: frame_size + from_frame_address,
        };
        let has_locals = frame_size > -LOCALS_TOP;
        let mut safepoint = Safepoint::new(
            RootFormat::Go,
            Some(function.range.start),
            return_address,
            Some(frame_size as u64),
        );
        for (maps, is_local) in [(locals.filter(|_| has_locals), true), (arguments, false)] {
            let Some((bit_count, bitmap)) = maps.and_then(|maps| bitmap(binary, maps, index)) else {
                continue;
            };
            let first = if is_local { LOCALS_TOP - 8 * bit_count as i64 } else { 0 };
            // A damaged map may run on for megabytes.
            let room = if is_local { frame_size as usize } else { function.argument_size() } / 8;
            let live =
                (0..bit_count).filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 != 0).take(room + SPARE_ROOTS);
            safepoint.roots.extend(live.map(|bit| Root::at(Place::Memory(slot(first + 8 * bit as i64)))));
        }
        let present = objects.iter().filter(|&&(offset, _)| has_locals || offset >= 0);
        safepoint.stack_objects =
            present.map(|&(offset, size)| StackObject { slot: slot(offset), size, name: None }).collect();
        Some(safepoint)
    };
    calls.filter_map(|call| safepoint(call.next_ip())).collect()
}

fn bitmap(binary: &Binary, maps: u64, index: usize) -> Option<(usize, &[u8])> {
    let mut input = binary.cursor(maps);
    let (count, bit_count) = (input.u32()? as usize, input.u32()? as usize);
    input.bytes(index.checked_mul(bit_count.div_ceil(8)).filter(|_| index < count)?)?;
    Some((bit_count, input.bytes(bit_count.div_ceil(8))?))
}

/// Each one's offset from the canonical frame address, and its size.
fn stack_objects(binary: &Binary, function: &GoFunction<'_>) -> Vec<(i64, u64)> {
    let read = |address| {
        let mut input = binary.cursor(address);
        // They are in order and do not overlap, so a damaged count does not lead far.
        let mut free_from = i64::MIN;
        let objects = (0..input.u64()?).map(|_| {
            let (offset, size, _pointer_bytes, _mask) =
                (input.i32()?, input.u32()?, input.i32()?, input.u32()?);
            let offset = i64::from(offset) + if offset < 0 { LOCALS_TOP } else { 0 };
            let is_in_order =
                size > 0 && offset >= std::mem::replace(&mut free_from, offset + i64::from(size));
            is_in_order.then_some((offset, size.into()))
        });
        objects.collect()
    };
    function.data(STACK_OBJECTS).and_then(read).unwrap_or_default()
}

pub(super) fn statics(binary: &Binary) -> Vec<Global> {
    let mut globals: Vec<Global> = Vec::new();
    for (range, program) in binary.go_module().into_iter().flat_map(|module| &module.masks) {
        let Some(mask) = run_mask_program(binary, *program, range.end.saturating_sub(range.start) / 8) else {
            binary
                .damage
                .note(format!("{}: Go's pointer mask at {program:#x} is damaged", binary.path().display()));
            continue;
        };
        for address in mask.into_iter().map(|word| range.start + 8 * word) {
            let start = binary.global_at(address).map_or(address, |global| global.address);
            match globals.last_mut().filter(|(last, _)| *last == start) {
                Some((_, offsets)) => offsets.push(address - start),
                None => globals.push((start, vec![address - start])),
            }
        }
    }
    globals
}

/// The indices of the words that are pointers.
fn run_mask_program(binary: &Binary, program: u64, words: u64) -> Option<Vec<u64>> {
    /// 128 MB of pointers in globals.
    const MAX_POINTERS: u64 = 1 << 24;
    let (mut input, mut pointers, mut length) = (binary.cursor(program), Vec::<u64>::new(), 0u64);
    loop {
        match input.u8()? {
            0 => break,
            count @ 1..0x80 => {
                let bits = input.bytes(usize::from(count).div_ceil(8))?;
                let set = (0..count).filter(|bit| bits[usize::from(bit / 8)] >> (bit % 8) & 1 != 0);
                pointers.extend(set.map(|bit| length + u64::from(bit)));
                length += u64::from(count);
            }
            repeat => {
                let period = if repeat == 0x80 { input.varint()? } else { (repeat & 0x7f).into() };
                let (times, start) = (input.varint()?, length.checked_sub(period)?);
                let pattern = pointers[pointers.partition_point(|&word| word < start)..].to_vec();
                length = length.checked_add(period.checked_mul(times)?).filter(|&length| length <= words)?;
                let added = times
                    .checked_mul(pattern.len() as u64)
                    .filter(|added| added.saturating_add(pointers.len() as u64) <= MAX_POINTERS)?;
                pointers.extend((0..added).map(|at| {
                    pattern[at as usize % pattern.len()] + (1 + at / pattern.len() as u64) * period
                }));
            }
        }
    }
    pointers.retain(|&word| word < words);
    Some(pointers)
}
