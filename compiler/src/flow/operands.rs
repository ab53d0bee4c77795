//! The values and places that each instruction uses.

use smallvec::{SmallVec, smallvec};

use super::{Base, Callee, Op, Place, Terminator, Value};

/// Writes each walk once, for shared and for mutable access.
macro_rules! walks {
    ($operands:ident, $places:ident, $edges:ident $(, $mut:tt)?) => {
        impl Place {
            pub fn $operands(&$($mut)? self, visit: &mut impl FnMut(&$($mut)? Value)) {
                match &$($mut)? self.base {
                    Base::Slot(_) | Base::Symbol(_) => {}
                    Base::Raw(value) | Base::Object(value) => visit(value),
                    Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                        [object, bytes].into_iter().for_each(visit);
                    }
                }
            }
        }

        impl Op {
            pub fn $places(&$($mut)? self) -> SmallVec<[&$($mut)? Place; 2]> {
                match self {
                    Self::Address(place)
                    | Self::Load { from: place, .. }
                    | Self::Store { to: place, .. }
                    | Self::Zero { to: place, .. }
                    | Self::CompareAndSwap { place, .. } => smallvec![place],
                    Self::Copy { to, from, .. } => smallvec![to, from],
                    Self::Constant(_)
                    | Self::Unary(..)
                    | Self::Binary(..)
                    | Self::Compare(..)
                    | Self::Convert(..)
                    | Self::Select(..)
                    | Self::CheckNull(_)
                    | Self::Allocate { .. }
                    | Self::Call { .. } => SmallVec::new(),
                }
            }

            pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Value)) {
                for place in self.$places() {
                    place.$operands(&mut visit);
                }
                match self {
                    Self::Constant(_) | Self::Address(_) | Self::Load { .. } | Self::Zero { .. } => {}
                    Self::Unary(_, value)
                    | Self::Convert(_, value)
                    | Self::CheckNull(value)
                    | Self::Store { value, .. } => visit(value),
                    Self::Binary(_, a, b)
                    | Self::Compare(_, a, b)
                    | Self::CompareAndSwap { expected: a, new: b, .. } => [a, b].into_iter().for_each(visit),
                    Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
                    Self::Copy { count, .. } => count.into_iter().for_each(visit),
                    Self::Allocate { flexible, .. } => {
                        flexible.into_iter().for_each(|flexible| visit(&$($mut)? flexible.count));
                    }
                    Self::Call { callee, arguments, .. } => {
                        if let Callee::Indirect(address) = callee {
                            visit(address);
                        }
                        arguments.into_iter().for_each(visit);
                    }
                }
            }
        }

        impl Terminator {
            /// The arguments of edges are among them.
            pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Value)) {
                match self {
                    Self::Branch(value, _) | Self::Switch { value, .. } | Self::Throw(value) => visit(value),
                    Self::Return(values) => values.into_iter().for_each(&mut visit),
                    Self::Jump(_) | Self::Unreachable => {}
                }
                for edge in self.$edges() {
                    (&$($mut)? edge.arguments).into_iter().for_each(&mut visit);
                }
            }
        }
    };
}

walks!(operands, places, edges);
walks!(operands_mut, places_mut, edges_mut, mut);
