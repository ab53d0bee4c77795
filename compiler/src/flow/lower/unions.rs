//! Putting a value into a union with a tag, and taking it out.

use super::function::FunctionLowering;
use super::layout::WORD;
use super::places::Val;
use crate::analysis::{Expr, Ty};
use crate::flow::{Binary, Comparison, Conversion, Place, Type, Value, Values};

/// The integer type with the bits of `ty`.
fn bits_type(ty: Type) -> Type {
    match ty {
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        other => other,
    }
}

impl<'a> FunctionLowering<'_, '_, 'a> {
    /// The tag and the offset of a member.
    pub fn member(&mut self, union: Ty<'a>, member: Ty<'a>) -> (u64, u32) {
        let index = union.members().iter().position(|&other| other == member).unwrap_or_default();
        (index as u64, self.unit.layout(union).offsets.get(index).copied().unwrap_or_default())
    }

    fn tag_type(union: Ty<'a>) -> Type {
        if union.members().len() > 256 { Type::I32 } else { Type::I8 }
    }

    /// The scalars of a member, each with the index of the union's scalar that holds it and its shift there.
    fn packing(&mut self, union: Ty<'a>, member: Ty<'a>) -> Vec<(Type, usize, u32)> {
        let (_, start) = self.member(union, member);
        let layout = self.unit.layout(if member == Ty::NULL { Ty::VOID } else { member });
        layout
            .scalars
            .iter()
            .flatten()
            .map(|&(at, ty)| (ty, ((start + at) / WORD) as usize, at % WORD * 8))
            .collect()
    }

    pub fn wrap(&mut self, member: Expr<'a>, union: Ty<'a>) -> Val {
        let value = self.value(member);
        let (tag, offset) = self.member(union, member.ty);
        let tag = self.builder.constant(Self::tag_type(union), tag);
        let layout = self.unit.layout(union);
        if layout.scalars.is_none() {
            let place = self.temporary(union);
            self.builder.store(place, tag);
            if member.ty != Ty::NULL {
                self.store(place.plus(offset), member.ty, &value);
            }
            return Val::Memory(place);
        }
        let mut words = vec![None; layout.types().count()];
        words[0] = Some(tag);
        for ((ty, index, shift), &scalar) in self.packing(union, member.ty).into_iter().zip(value.scalars()) {
            let mut word = self.builder.convert(Conversion::Bits, bits_type(ty), scalar);
            if ty != Type::Ref {
                word = self.builder.convert(Conversion::Unsigned, Type::I64, word);
                word = self.shifted(Binary::ShiftLeft, word, shift);
            }
            words[index] =
                Some(words[index].map_or(word, |others| self.builder.binary(Binary::Or, others, word)));
        }
        Val::Scalars(
            layout
                .types()
                .zip(words)
                .map(|(ty, word)| word.unwrap_or_else(|| self.builder.constant(ty, 0)))
                .collect(),
        )
    }

    pub fn unwrap(&mut self, union: Expr<'a>, member: Ty<'a>) -> Val {
        if member == Ty::NULL {
            return self.zero(member);
        }
        if union.is_place() || self.unit.layout(union.ty).scalars.is_none() {
            let place = self.place(union).plus(self.member(union.ty, member).1);
            return self.load(place, member);
        }
        let words = self.value(union);
        let mut scalars = Values::new();
        for (ty, index, shift) in self.packing(union.ty, member) {
            let mut word = words.scalars()[index];
            if ty != Type::Ref {
                word = self.shifted(Binary::UnsignedShiftRight, word, shift);
                word = self.builder.convert(Conversion::Unsigned, bits_type(ty), word);
            }
            scalars.push(self.builder.convert(Conversion::Bits, ty, word));
        }
        Val::Scalars(scalars)
    }

    /// Where the value of `optional` is, once that is known not to be null.
    pub fn present(&mut self, optional: Expr<'a>, failure: Expr<'a>) -> Place {
        let (place, ty) = (self.place(optional), Self::tag_type(optional.ty));
        let (null, _) = self.member(optional.ty, Ty::NULL);
        let (tag, null) = (self.builder.load(ty, place), self.builder.constant(ty, null));
        let is_null = self.builder.compare(Comparison::Equal, tag, null);
        let (absent, next) = (self.builder.cold_block(), self.builder.block());
        self.builder.branch(is_null, absent, next);
        self.builder.switch_to(absent);
        self.discard(failure);
        self.builder.unreachable();
        self.builder.switch_to(next);
        place.plus(self.member(optional.ty, optional.ty.optional_of().unwrap_or(Ty::NULL)).1)
    }

    fn shifted(&mut self, op: Binary, word: Value, count: u32) -> Value {
        if count == 0 {
            return word;
        }
        let count = self.builder.int(count.into());
        self.builder.binary(op, word, count)
    }

    pub fn holds(&mut self, union: Expr<'a>, member: Ty<'a>) -> Value {
        let ty = Self::tag_type(union.ty);
        let tag = if union.is_place() || self.unit.layout(union.ty).scalars.is_none() {
            let place = self.place(union);
            self.builder.load(ty, place)
        } else {
            self.scalar(union)
        };
        let (wanted, _) = self.member(union.ty, member);
        let wanted = self.builder.constant(ty, wanted);
        self.builder.compare(Comparison::Equal, tag, wanted)
    }
}
