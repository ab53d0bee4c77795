//! Which places are known to hold which values, at one point of a function.

use crate::flow::{Base, Function, Op, Place, Type, Value};

/// Older entries than these are forgotten, so that each store costs a bounded time.
const MOST_ENTRIES: usize = 24;

#[derive(Clone, Default)]
pub struct Available(Vec<(Place, Type, Value)>);

impl Available {
    pub fn get(&self, place: Place, ty: Type) -> Option<Value> {
        self.0.iter().find(|entry| (entry.0, entry.1) == (place, ty)).map(|entry| entry.2)
    }

    pub fn insert(&mut self, place: Place, ty: Type, value: Value) {
        if self.0.len() == MOST_ENTRIES {
            self.0.remove(0);
        }
        self.0.push((place, ty, value));
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.retain(|entry| other.0.contains(entry));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets what `op` may overwrite.
    pub fn clobber(&mut self, function: &Function, op: &Op) {
        match *op {
            Op::Store { to, value } => {
                let stored = function.values[value];
                self.0.retain(|&(place, ty, _)| !may_overlap((place, ty), (to, stored)));
            }
            _ if op.only_computes() || matches!(op, Op::CheckNull(_)) => {}
            // Even an allocation, which can run finalizers.
            _ => self.0.clear(),
        }
    }
}

fn may_overlap((a, a_type): (Place, Type), (b, b_type): (Place, Type)) -> bool {
    let offsets_meet = a.offset < b.plus(b_type.size()).offset && b.offset < a.plus(a_type.size()).offset;
    let is_raw = |place: Place| matches!(place.base, Base::Raw(_));
    match (a.base, b.base) {
        (Base::Object(_), Base::Object(_)) => offsets_meet,
        (Base::Slot(_), Base::Slot(_)) | (Base::Symbol(_), Base::Symbol(_)) => {
            a.base == b.base && offsets_meet
        }
        _ if a.base == b.base => offsets_meet,
        _ if is_raw(a) || is_raw(b) => true,
        // A word that holds references holds nothing else.
        _ if (a_type == Type::Ref) != (b_type == Type::Ref) => false,
        (Base::Interior(..), _) | (_, Base::Interior(..)) => true,
        (Base::Slot(_), _) | (_, Base::Slot(_)) => false,
        (Base::Object(_), Base::Element(..)) | (Base::Element(..), Base::Object(_)) => false,
        // A symbol may be a static object.
        _ => true,
    }
}
