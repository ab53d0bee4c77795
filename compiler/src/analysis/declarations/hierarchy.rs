//! Bases, ancestors, subtypes and protocols.

use rustc_hash::FxHashSet;

use crate::analysis::{Analyzer, Def, DefKind, Modifiers, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    /// The direct bases in the order listed. A class or interface that lists no class has `Object` last.
    pub fn bases(&mut self, def: Def<'a>) -> &'a [Def<'a>] {
        let DefKind::Type(declaration) = def.kind else { return &[] };
        let resolve = |this: &mut Self| {
            this.unfinished_bases += 1;
            let bases = this.within(def, |this| this.resolve_bases(def, declaration));
            this.unfinished_bases -= 1;
            bases
        };
        self.memoized(|this| &mut this.bases, def, resolve).unwrap_or_default()
    }

    fn resolve_bases(&mut self, def: Def<'a>, declaration: ast::TypeDeclaration<'a>) -> &'a [Def<'a>] {
        let mut bases: Vec<Def<'a>> = Vec::new();
        for written in declaration.bases() {
            let ty = self.resolve_type(written);
            let fault = match ty.composite() {
                _ if ty.has_error() || matches!(ty.kind(), TyKind::Variable(..)) => continue,
                None => format!("`{ty}` cannot be a base"),
                Some(base) if self.reaches(base, def) => format!("`{def}` derives from itself"),
                Some(base) if base.is_struct() && def.is_struct() => {
                    "a struct as a base is not supported".into()
                }
                Some(base) if !may_derive(def, base) => {
                    format!("{} `{def}` cannot derive from {} `{base}`", def.noun(), base.noun())
                }
                Some(base) if base.is_class() && bases.iter().any(|other| other.is_class()) => {
                    format!("`{def}` can have only one class among its bases")
                }
                Some(base) if base.is_class() && base.has(Modifiers::FINAL) => {
                    format!("`{base}` is final, so nothing can derive from it")
                }
                Some(base) => {
                    bases.push(base);
                    continue;
                }
            };
            self.at(written, |this| this.error(fault));
        }
        let needs_root =
            (def.is_class() || def.is_interface()) && def.library_name() != Some("tart.core.Object");
        if needs_root && !bases.iter().any(|base| base.is_class()) {
            bases.extend(self.object_type().composite());
        }
        self.slice(&bases)
    }

    fn reaches(&mut self, from: Def<'a>, to: Def<'a>) -> bool {
        self.walk_ancestors(from).contains(&to)
    }

    fn walk_ancestors(&mut self, def: Def<'a>) -> Vec<Def<'a>> {
        let mut seen = FxHashSet::default();
        let mut ancestors = Vec::new();
        let mut pending = vec![def];
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                ancestors.push(next);
                pending.extend(self.bases(next).iter().rev());
            }
        }
        // `Object` and what it conforms to go last, so that they hide no member of a later base.
        if let Some(index) = ancestors.iter().position(|it| it.library_name() == Some("tart.core.Object")) {
            let last = ancestors.remove(index);
            ancestors.insert(if index == 0 { 0 } else { ancestors.len() }, last);
        }
        ancestors
    }

    /// `def` and everything that it derives from, in the order that names are looked up.
    pub fn ancestors(&mut self, def: Def<'a>) -> &'a [Def<'a>] {
        if let Some(known) = self.ancestors.get(&def) {
            return known;
        }
        let ancestors = self.walk_ancestors(def);
        let ancestors = self.slice(&ancestors);
        if self.unfinished_bases == 0 {
            self.ancestors.insert(def, ancestors);
        }
        ancestors
    }

    pub fn superclass(&mut self, class: Def<'a>) -> Option<Def<'a>> {
        self.bases(class).iter().copied().find(|base| base.is_class())
    }

    /// `class` and its superclasses, most derived first.
    pub fn class_chain(&mut self, class: Def<'a>) -> Vec<Def<'a>> {
        std::iter::successors(Some(class), |&class| self.superclass(class)).collect()
    }

    /// Whether two composites are the same, or the first has the second among its ancestors.
    pub(in crate::analysis) fn derives(&mut self, ty: Ty<'a>, ancestor: Ty<'a>) -> bool {
        match (ty.composite(), ancestor.composite()) {
            (Some(def), Some(ancestor)) => def == ancestor || self.ancestors(def).contains(&ancestor),
            _ => false,
        }
    }

    /// The ancestor of `ty` that is an instance of that template of the standard library, by its arguments.
    pub(in crate::analysis) fn library_ancestor(&mut self, ty: Ty<'a>, module: &str) -> Option<Def<'a>> {
        self.ancestors(ty.composite()?).iter().copied().find(|it| it.library_name() == Some(module))
    }

    /// The order that bounds and overloads go by. A number type is a subtype of each that holds all its values.
    pub(in crate::analysis) fn is_subtype(&mut self, ty: Ty<'a>, of: Ty<'a>) -> bool {
        match (ty.kind(), of.kind()) {
            _ if ty == of => true,
            (TyKind::Integer(narrow) | TyKind::Enum(_, narrow), TyKind::Integer(wide)) => {
                wide.holds_all_of(narrow)
            }
            (TyKind::Float, TyKind::Double) => true,
            // Of unions, only an optional and one of references have members.
            (TyKind::Union(_), TyKind::Composite(protocol)) if protocol.is_protocol() => {
                match ty.optional_of() {
                    Some(only) => self.is_subtype(only, of),
                    _ => {
                        ty.is_pointer() && {
                            let object = self.object_type();
                            self.is_subtype(object, of)
                        }
                    }
                }
            }
            (TyKind::Union(members), _) => members.iter().all(|&member| self.is_subtype(member, of)),
            (_, TyKind::Union(members)) => members.iter().any(|&member| self.is_subtype(ty, member)),
            (TyKind::Tuple(narrow), TyKind::Tuple(wide)) => {
                narrow.len() == wide.len()
                    && narrow.iter().zip(wide).all(|(&one, &other)| self.is_subtype(one, other))
            }
            (_, TyKind::Composite(protocol)) if protocol.is_protocol() => {
                self.unmet_requirement(ty, protocol).is_none()
            }
            _ => self.derives(ty, of),
        }
    }

    /// The first member of `protocol` that `ty` lacks.
    pub(in crate::analysis) fn unmet_requirement(
        &mut self,
        ty: Ty<'a>,
        protocol: Def<'a>,
    ) -> Option<Def<'a>> {
        for &ancestor in self.ancestors(protocol) {
            let declared = self.declared_in(ancestor);
            if let Some(unmet) = self.callables(&declared).into_iter().find(|&it| !self.meets(ty, it)) {
                return Some(unmet);
            }
        }
        None
    }

    fn meets(&mut self, ty: Ty<'a>, required: Def<'a>) -> bool {
        let Some(def) = ty.composite() else {
            let wanted = self.signature(required);
            return self.builtin_method_signature(ty, required.name).is_some_and(|(parameters, result)| {
                // Numbers have `computeHash` for the containers' sake, and are not `Hashable` for it.
                required.is_function()
                    && required.name != "computeHash"
                    && result == wanted.result
                    && wanted.parameters.iter().map(|parameter| parameter.ty).eq(parameters)
            });
        };
        let ancestors = self.ancestors(def).iter().filter(|it| def.is_protocol() || !it.is_protocol());
        let hidden = [Modifiers::PRIVATE, Modifiers::PROTECTED];
        ancestors.copied().any(|ancestor| {
            self.counterpart_in(ancestor, required)
                .is_some_and(|found| !hidden.iter().any(|&it| found.has(it)))
        })
    }
}

fn may_derive(def: Def<'_>, base: Def<'_>) -> bool {
    base.is_protocol()
        || (base.is_interface() && (def.is_class() || def.is_interface()))
        || (base.is_class() && def.is_class())
}
