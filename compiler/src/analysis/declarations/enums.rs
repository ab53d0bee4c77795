//! Enums: their base types, the values of their constants, and their `toString`.

use super::Known;
use crate::analysis::expressions::Defaults;
use crate::analysis::{Analyzer, Case, Constant, Def, DefKind, Expr, ExprKind, Integer, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(super) fn enum_type(&mut self, def: Def<'a>, declaration: ast::Enum<'a>) -> Ty<'a> {
        let mut base = Integer { bits: 32, signed: true };
        if let Some(written) = declaration.base() {
            let ty = self.resolve_type(written);
            match ty.integer() {
                Some(integer) => base = integer,
                None if ty.has_error() => {}
                None => {
                    _ = self.at(written, |this| {
                        this.error(format!("the base of an enum must be an integer type, not `{ty}`"))
                    })
                }
            }
        }
        self.intern(TyKind::Enum(def, base))
    }

    pub(in crate::analysis) fn is_flags(&mut self, ty: Ty<'a>) -> bool {
        matches!(ty.kind(), TyKind::Enum(def, _) if self.has_attribute(def, Known::Flags))
    }

    pub(in crate::analysis) fn enum_value(&mut self, constant: Def<'a>) -> i128 {
        let resolve = |this: &mut Self| this.within(constant, |this| this.resolve_enum_value(constant));
        self.memoized(|this| &mut this.enum_values, constant, resolve).unwrap_or_else(|| {
            self.error_in(constant, format!("the value of `{constant}` depends on itself"));
            0
        })
    }

    fn resolve_enum_value(&mut self, constant: Def<'a>) -> i128 {
        let ty = self.type_of(constant.owner());
        let (DefKind::EnumConstant(declaration, index), Some(base)) = (constant.kind, ty.integer()) else {
            return 0;
        };
        let is_flags = self.is_flags(ty);
        let value = if let Some(written) = declaration.value() {
            let value = self.expression(written, None);
            let value = self.settle(value, Defaults::Unsized);
            match self.constant(value) {
                Some(Constant::Integer(number)) if value.ty.is_integral() => number,
                _ if value.ty.has_error() => 0,
                _ => {
                    self.report(value.site.error("the value of an enum constant must be a constant integer"));
                    0
                }
            }
        } else {
            let previous = index.checked_sub(1).map(|index| self.members(constant.owner()).all[index]);
            match previous.map(|previous| self.enum_value(previous)) {
                None | Some(0) if is_flags => 1,
                None => 0,
                Some(previous) if is_flags => previous << 1,
                Some(previous) => previous + 1,
            }
        };
        // The top bit of a signed base is as good a flag as any other.
        let is_bit_pattern = is_flags && Integer { signed: false, ..base }.holds(value);
        if !base.holds(value) && !is_bit_pattern {
            self.error(format!("the value of `{constant}`, {value}, does not fit in `{}`", base.ty()));
        }
        base.wrap(value)
    }

    /// The names and values of an enum's constants, in source order.
    pub fn enum_constants(&mut self, def: Def<'a>) -> Vec<(&'a str, i128)> {
        self.declared_in(def).into_iter().map(|constant| (constant.name, self.enum_value(constant))).collect()
    }

    /// The text of `value`, an enum that is cheap to read again.
    pub(super) fn enum_text(&mut self, def: Def<'a>, value: Expr<'a>) -> Expr<'a> {
        let mut constants = self.enum_constants(def);
        constants.sort_by_key(|&(_, number)| number);
        constants.dedup_by_key(|&mut (_, number)| number);
        let number = self.make(ExprKind::Convert(value), value.ty.without_enum());
        let mut default = self.call_method(number, "toString", &[]);
        if let Some(base) = value.ty.integer().filter(|_| self.is_flags(value.ty)) {
            let unsigned = Integer { signed: false, ..base };
            let mut flags: Vec<_> =
                constants.iter().map(|&(name, number)| (unsigned.wrap(number), name)).collect();
            flags.retain(|(bit, _)| bit.count_ones() == 1);
            flags.sort_unstable();
            let bits: Vec<_> = flags.iter().map(|&(bit, _)| self.integer(bit, Ty::UINT64)).collect();
            let names: Vec<_> = flags.iter().map(|(_, name)| self.string(name)).collect();
            let (bits, names) = (self.array_of(Ty::UINT64, &bits), self.array_of(default.ty, &names));
            let pattern = self.make(ExprKind::Convert(value), unsigned.ty());
            default =
                self.call_library(("tart.core.FlagNames", "join"), &[], &[pattern, bits, names, default]);
        }
        let cases: Vec<_> = constants
            .iter()
            .map(|&(name, number)| Case { keys: self.slice(&[number]), body: self.string(name) })
            .collect();
        self.make(ExprKind::Switch { value, cases: self.slice(&cases), default }, default.ty)
    }

    /// Does `work` with the constants of `ty`, if it is an enum, in scope by their bare names.
    pub(in crate::analysis) fn with_bare_enum<T>(
        &mut self,
        ty: Option<Ty<'a>>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let declared = ty.map(|ty| ty.optional_of().unwrap_or(ty));
        let bare =
            declared.and_then(|ty| if let TyKind::Enum(def, _) = ty.kind() { Some(def) } else { None });
        let outer = self.context.bare_enum;
        self.context.bare_enum = bare.or(outer);
        let result = work(self);
        self.context.bare_enum = outer;
        result
    }
}
