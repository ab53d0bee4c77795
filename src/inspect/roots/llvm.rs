//! LLVM's statepoints, from version 3 of `.llvm_stackmaps`.

use super::{DeoptValue, Place, Root, RootFormat, Safepoint};
use crate::inspect::cursor::Cursor;
use crate::inspect::{Binary, Register, Slot};

pub(super) const SECTION: &str = ".llvm_stackmaps";
const VERSION: u8 = 3;

/// A value, and its size in bytes.
type Location = (DeoptValue, u16);

pub(super) fn safepoints(binary: &Binary) -> Vec<Safepoint> {
    let mut safepoints = Vec::new();
    for (section, _) in binary.sections_named(SECTION) {
        // The linker joins one table for each module.
        let mut input = binary.cursor(section.address);
        while input.remaining() > 0 {
            let offset = input.address.wrapping_sub(section.address);
            if read_table(binary, &mut input, &mut safepoints).is_none() {
                let path = binary.path().display();
                binary.damage.note(format!("{path}: section {SECTION}: the table at {offset:#x} is damaged, or not of version {VERSION}"));
                break;
            }
        }
    }
    safepoints
}

fn read_table(binary: &Binary, input: &mut Cursor<'_>, safepoints: &mut Vec<Safepoint>) -> Option<()> {
    input.bytes(4).filter(|header| header[0] == VERSION)?;
    let (function_count, constant_count, _records) = (input.u32()?, input.u32()?, input.u32()?);
    let functions: Vec<_> = (0..function_count)
        .map(|_| Some((input.pointer()?, input.u64()?, input.u64()?)))
        .collect::<Option<_>>()?;
    let constants: Vec<_> = (0..constant_count).map(|_| input.u64()).collect::<Option<_>>()?;
    for (function, frame_size, record_count) in functions {
        for _ in 0..record_count {
            let (_id, offset, _flags, count) = (input.u64()?, input.u32()?, input.u16()?, input.u16()?);
            let locations: Vec<_> =
                (0..count).map(|_| read_location(input, &constants)).collect::<Option<_>>()?;
            input.align(8)?;
            let (_padding, live_outs) = (input.u16()?, input.u16()?);
            input.bytes(4 * usize::from(live_outs))?;
            input.align(8)?;
            // A dynamic frame's size is all ones. Records of a function that the linker dropped point at 0.
            let safepoint = Safepoint::new(
                RootFormat::Llvm,
                Some(function),
                function.wrapping_add(offset.into()),
                frame_size.checked_add(8),
            );
            safepoints.extend(
                with_statepoint(safepoint, &locations).filter(|_| function != 0 || binary.is_code(0)),
            );
        }
    }
    Some(())
}

fn read_location(input: &mut Cursor<'_>, constants: &[u64]) -> Option<Location> {
    let (kind, _, size, register, _, value) =
        (input.u8()?, input.u8()?, input.u16()?, input.u16()?, input.u16()?, input.i32()?);
    let slot = Slot { register: Register(register), offset: value.into() };
    let value = match kind {
        1 => DeoptValue::In(Place::Register(slot.register)),
        2 => DeoptValue::AddressOf(slot),
        3 => DeoptValue::In(Place::Memory(slot)),
        4 => DeoptValue::Constant(value.into()),
        5 => DeoptValue::Constant(*constants.get(value as usize)? as i64),
        _ => return None,
    };
    Some((value, size))
}

/// Plain stack maps and patchpoints share the section, and only their shape tells them apart.
fn with_statepoint(mut safepoint: Safepoint, locations: &[Location]) -> Option<Safepoint> {
    use DeoptValue::{AddressOf, Constant, In};
    let [(Constant(0..1024), _), (Constant(0..4), _), (Constant(deopt_count), _), rest @ ..] = locations
    else {
        return None;
    };
    let (deopt, mut rest) = rest.split_at_checked(usize::try_from(*deopt_count).ok()?)?;
    safepoint.deopt = deopt.iter().map(|(value, _)| *value).collect();
    let mut roots = Vec::new();
    while !rest.is_empty() {
        rest = match rest {
            [(AddressOf(slot), _), rest @ ..] => {
                roots.push(Root::at(Place::Memory(*slot)));
                rest
            }
            [(base, base_size), (derived, size), rest @ ..] => {
                // A vector of references is a run of words.
                let lane = |value: &DeoptValue, size: u16, index: u16| match *value {
                    In(Place::Memory(slot)) => {
                        Some(Place::Memory(slot.plus(if size > 8 { 8 * i64::from(index) } else { 0 })))
                    }
                    In(place) => Some(place),
                    _ => None,
                };
                for index in 0..(size / 8).clamp(1, 64) {
                    let (base, derived) = (lane(base, *base_size, index), lane(derived, *size, index));
                    roots.extend(base.map(Root::at));
                    roots.extend(
                        derived.filter(|_| derived != base).map(|place| Root { base, ..Root::at(place) }),
                    );
                }
                rest
            }
            _ => return None,
        };
    }
    roots.sort_by_key(|root| (root.place, root.base.is_none()));
    roots.dedup_by_key(|root| root.place);
    Some(Safepoint { roots, ..safepoint })
}
