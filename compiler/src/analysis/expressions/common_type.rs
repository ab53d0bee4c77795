//! The narrowest type that several values all convert to.

use super::{Defaults, Rank};
use crate::analysis::{Analyzer, Expr, Ty, TyKind};

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn common_type(&mut self, values: &[Expr<'a>]) -> Option<Ty<'a>> {
        self.common_type_with(values, Defaults::Variable)
    }

    pub(in crate::analysis) fn common_type_with(
        &mut self,
        values: &[Expr<'a>],
        defaults: Defaults,
    ) -> Option<Ty<'a>> {
        let values: Vec<_> = values.iter().flat_map(|value| Self::leaves_of(value)).collect();
        if values.iter().any(|value| value.ty.has_error()) {
            return Some(Ty::ERROR);
        }
        if let TyKind::Tuple(first) = values.first()?.ty.kind()
            && values
                .iter()
                .all(|value| matches!(value.ty.kind(), TyKind::Tuple(other) if other.len() == first.len()))
        {
            let rows: Vec<_> = values.iter().map(|value| self.tuple_parts(value)).collect();
            let column = |index: usize| rows.iter().map(|row| row[index]).collect::<Vec<_>>();
            let types: Option<Vec<_>> =
                (0..first.len()).map(|index| self.common_type_with(&column(index), defaults)).collect();
            return Some(self.tuple_type(types?));
        }
        let (open, closed): (Vec<Expr<'a>>, Vec<_>) = values.iter().partition(|value| self.is_open(value));
        let (constants, open): (Vec<Expr<'a>>, Vec<_>) =
            open.iter().partition(|value| value.ty == Ty::UNSIZED);
        let mut types: Vec<_> = closed.iter().map(|value| value.ty).collect();
        if !open.is_empty() {
            let so_far = self.meet(&types, &constants);
            if so_far
                .is_none_or(|ty| open.iter().any(|value| self.rank_up_to(value, ty, Rank::Weak).is_none()))
            {
                types.extend(open.iter().filter_map(|value| self.default_type(value, defaults)));
            }
        }
        if types.iter().all(|&ty| ty == Ty::NULL) && !constants.is_empty() {
            types.push(self.default_integer(&constants, defaults));
        }
        self.meet(&types, &constants).or_else(|| {
            // A constant goes where its value fits, whatever its type; and an open value where it is wanted.
            types
                .into_iter()
                .find(|&ty| values.iter().all(|value| self.rank_up_to(value, ty, Rank::Weak).is_some()))
        })
    }

    /// The common type of some types and some unsized constants.
    fn meet(&mut self, types: &[Ty<'a>], constants: &[Expr<'a>]) -> Option<Ty<'a>> {
        let mut distinct: Vec<Ty<'a>> = Vec::new();
        for &ty in types {
            match distinct.iter_mut().find(|known| **known == ty) {
                // Any qualifier converts to none.
                Some(known) if known.qualifier != ty.qualifier => *known = ty.plain(),
                Some(_) => {}
                None => distinct.push(ty),
            }
        }
        let accepts = |this: &mut Self, candidate: Ty<'a>| {
            distinct.iter().all(|&ty| this.rank_type(ty.plain(), candidate, Rank::Weak).is_some())
                && constants.iter().all(|value| this.rank_up_to(value, candidate, Rank::Weak).is_some())
        };
        match distinct[..] {
            [] => None,
            [only] if constants.is_empty() => Some(only),
            _ if distinct.iter().all(|ty| ty.is_number()) => {
                let own = distinct.iter().map(|ty| ty.without_enum());
                // `uint32` goes before `char`, since each converts to the other.
                let own = own.clone().filter(|&ty| ty != Ty::CHAR).chain(own.filter(|&ty| ty == Ty::CHAR));
                let has_float = distinct.iter().any(|ty| ty.is_float());
                own.chain(if has_float { vec![Ty::DOUBLE] } else { Ty::INTEGERS.to_vec() })
                    .find(|&ty| accepts(self, ty))
            }
            _ if distinct.iter().any(|&ty| ty == Ty::NULL || ty.has_member(Ty::NULL)) => {
                let present: Vec<_> = distinct
                    .iter()
                    .filter(|&&ty| ty != Ty::NULL)
                    .map(|&ty| self.without_member(ty, Ty::NULL))
                    .collect();
                let shared = self.meet(&present, constants)?;
                let holds_null = shared.is_address() && distinct.iter().all(|ty| ty.union().is_none());
                Some(if holds_null { shared } else { self.union_type([shared, Ty::NULL]) })
            }
            _ => {
                let mut candidates: Vec<_> = distinct.iter().map(|ty| ty.plain()).collect();
                if let Some(def) = distinct.iter().flat_map(|ty| ty.members()).find_map(Ty::composite) {
                    let ancestors = self.ancestors(def);
                    let classes_first = ancestors
                        .iter()
                        .filter(|it| it.is_class())
                        .chain(ancestors.iter().filter(|it| it.is_interface()));
                    candidates.extend(classes_first.map(|&ancestor| self.type_of(ancestor)));
                }
                candidates.retain(|&candidate| accepts(self, candidate));
                let is_narrowest = |this: &mut Self, ty| {
                    !candidates.iter().any(|&other| other != ty && this.is_subtype(other, ty))
                };
                candidates.iter().copied().find(|&ty| is_narrowest(self, ty))
            }
        }
    }
}
