//! What is known of places: their contents, and plainer ways to reach them.

use super::Simplifier;
use crate::flow::{Base, Binary, Op, Place, Type};

impl Simplifier<'_> {
    /// What a load gives from the header of a known allocation, or from constant data.
    pub(super) fn fixed_contents(&self, from: Place, ty: Type) -> Option<Op> {
        let symbol = match from.base {
            Base::Symbol(symbol) => symbol,
            Base::Object(object) if from.offset == 0 && ty == Type::I64 => match self.definitions[object] {
                Some(Op::Allocate { descriptor, .. }) => return Some(Op::Address(descriptor.into())),
                _ => return None,
            },
            _ => return None,
        };
        let (contents, start) = (&self.data.0[symbol]?.contents, u32::try_from(from.offset).ok()?);
        let end = start + ty.size();
        if let Some(pointer) = contents.pointers.iter().find(|it| it.offset < end && start < it.offset + 8) {
            let address = Op::Address(Place { base: Base::Symbol(pointer.target), offset: pointer.addend });
            return (pointer.offset == start && matches!(ty, Type::I64 | Type::Ref)).then_some(address);
        }
        let bytes = contents.bytes.get(start as usize..end as usize)?;
        Some(Op::Constant(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }

    /// The same place, reached with less indirection.
    pub(super) fn plainer_place(&mut self, place: Place) -> Option<Place> {
        let plainer = match place.base {
            Base::Slot(_) | Base::Symbol(_) => None,
            Base::Raw(address) | Base::Object(address) => match self.definitions[address] {
                Some(Op::Address(target)) => displaced(place, target.base, i64::from(target.offset) as u64),
                Some(Op::Binary(Binary::Add, start, bytes)) => {
                    displaced(place, Base::Raw(start), self.constant(bytes)?)
                }
                _ => None,
            },
            Base::Interior(object, address) if self.constant(object) == Some(0) => {
                Some(Place { base: Base::Raw(address), ..place })
            }
            Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                let bytes = self.constant(bytes)?;
                let base = match (place.base, &self.definitions[object]) {
                    (_, &Some(Op::Address(Place { base, offset: 0 }))) => base,
                    (Base::Interior(..), Some(Op::Allocate { flexible: None, .. })) => Base::Object(object),
                    _ if bytes == 0 => return None,
                    (Base::Element(..), _) => Base::Element(object, self.intern(Type::I64, 0)),
                    _ => Base::Interior(object, self.intern(Type::I64, 0)),
                };
                displaced(place, base, bytes)
            }
        };
        // An unchecked access may lie outside its slot, in code that never runs.
        plainer.filter(|plainer| match plainer.base {
            Base::Slot(slot) => {
                u32::try_from(plainer.offset).is_ok_and(|it| it < self.function.slots[slot].size)
            }
            _ => true,
        })
    }
}

/// `place` with another base and a greater offset, unless that is too far to encode.
pub(super) fn displaced(place: Place, base: Base, bytes: u64) -> Option<Place> {
    const FARTHEST: i64 = 1 << 30;
    let offset =
        i64::from(place.offset).checked_add(bytes as i64).filter(|it| (-FARTHEST..FARTHEST).contains(it))?;
    Some(Place { base, offset: offset as i32 })
}
