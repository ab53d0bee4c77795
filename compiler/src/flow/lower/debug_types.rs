//! Names and types as a debugger is told of them.

use super::Lowering;
use crate::analysis::{Def, Naming, Ty, TyKind};
use crate::flow::{DebugKind, DebugType, DebugTypeData, Encoding, Member, Name};

/// How many instances of one template may be described within each other, as `Tree[Tree[T]]` would be for ever.
const MOST_NESTED_INSTANCES: usize = 3;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn debug_name(def: Def<'a>) -> Name {
        let mut within = def.path(Naming::Unique);
        // A qualified name leaves out the module, which the compiler's own functions still need.
        if within.len() > def.path(Naming::Reflected).len() && !def.name.starts_with("__") {
            within.remove(def.module.package().split_terminator('.').count());
        }
        Name { name: within.pop().unwrap_or_default(), within }
    }

    /// The type of a variable. For a class that is a pointer.
    pub(super) fn debug_type(&mut self, ty: Ty<'a>) -> DebugType {
        self.described(ty, false)
    }

    fn described(&mut self, ty: Ty<'a>, as_object: bool) -> DebugType {
        if let Some(&known) = self.debug_types.get(&(ty, as_object)) {
            return known;
        }
        let name = match ty.def().filter(|_| ty.array_element().is_none()) {
            Some(def) => Self::debug_name(def),
            None => Name::plain(&ty.name(Naming::Unique)),
        };
        let class = ty.composite().filter(|def| as_object && def.is_class());
        let size = match class {
            Some(class) => self.object_layout(class).size,
            None => self.layout(ty).size,
        };
        let id = self.out.unit.types.push(DebugTypeData { name, size, kind: DebugKind::Opaque });
        self.debug_types.insert((ty, as_object), id);
        self.out.unit.types[id].kind = match ty.composite().filter(|_| as_object || ty.is_struct()) {
            Some(def) => self.composite_kind(def),
            None => self.debug_kind(ty),
        };
        id
    }

    fn debug_kind(&mut self, ty: Ty<'a>) -> DebugKind {
        match ty.kind() {
            TyKind::Bool => DebugKind::Base(Encoding::Bool),
            TyKind::Char => DebugKind::Base(Encoding::Char),
            TyKind::Integer(integer) => {
                DebugKind::Base(if integer.signed { Encoding::Signed } else { Encoding::Unsigned })
            }
            TyKind::Float | TyKind::Double => DebugKind::Base(Encoding::Float),
            TyKind::Composite(_) if ty.is_reference() => DebugKind::Pointer(Some(self.described(ty, true))),
            TyKind::Enum(def, base) => {
                let constants = self
                    .analyzer
                    .enum_constants(def)
                    .into_iter()
                    .map(|(name, value)| (name.to_owned(), value as i64));
                DebugKind::Enum { constants: constants.collect(), base: self.debug_type(base.ty()) }
            }
            TyKind::Tuple(elements) => {
                let placed = elements.iter().zip(self.layout(ty).offsets.clone()).enumerate();
                DebugKind::Struct(
                    placed
                        .map(|(index, (&ty, offset))| self.member(&format!("_{index}"), ty, offset))
                        .collect(),
                )
            }
            TyKind::Union(_) if ty.is_pointer() => {
                let target =
                    if let Some(only) = ty.optional_of() { only } else { self.analyzer.object_type() };
                DebugKind::Pointer(Some(self.described(target, true)))
            }
            TyKind::Union(members) => {
                let placed = members.iter().zip(self.layout(ty).offsets.clone()).zip(0..);
                let variants = placed.map(|((&member, offset), tag)| {
                    // `null` takes no room here, and a member with its name shows that it is the one held.
                    let stored = if member == Ty::NULL { Ty::VOID } else { member };
                    (tag, Some(self.member(&member.name(Naming::Short), stored, offset)))
                });
                DebugKind::Union {
                    variants: variants.collect(),
                    tag: self.member("__tag", if members.len() > 256 { Ty::UINT32 } else { Ty::UINT8 }, 0),
                }
            }
            TyKind::Address(target) => {
                DebugKind::Pointer((target != Ty::VOID).then(|| self.debug_type(target)))
            }
            TyKind::Null | TyKind::StaticFn(..) => DebugKind::Pointer(None),
            TyKind::NativeArray(element, count) => {
                DebugKind::Array { element: self.debug_type(element), count: count.count().into() }
            }
            TyKind::FlexibleArray(element) => DebugKind::Flexible { element: self.debug_type(element) },
            TyKind::Composite(_)
            | TyKind::Error
            | TyKind::Never
            | TyKind::Open
            | TyKind::Unsized
            | TyKind::Void
            | TyKind::TypeLiteral(_)
            | TyKind::Value(_)
            | TyKind::Variable(..) => DebugKind::Struct(Vec::new()),
        }
    }

    fn composite_kind(&mut self, def: Def<'a>) -> DebugKind {
        if def.is_in_instance()
            && self.debug_depth.iter().filter(|outer| outer.node == def.node).count() >= MOST_NESTED_INSTANCES
        {
            return DebugKind::Opaque;
        }
        self.debug_depth.extend(def.is_in_instance().then_some(def));
        let base = self
            .analyzer
            .superclass(def)
            .map(|base| self.analyzer.type_of(base))
            .map(|base| self.described(base, true));
        let mut members = Vec::new();
        for field in self.analyzer.fields(def) {
            let (ty, offset) = (self.analyzer.variable_type(field), self.field_offset(field));
            members.push(self.member(field.name, ty, offset));
        }
        self.debug_depth.pop_if(|last| *last == def);
        if def.is_struct() { DebugKind::Struct(members) } else { DebugKind::Class { base, members } }
    }

    fn member(&mut self, name: &str, ty: Ty<'a>, offset: u32) -> Member {
        Member { name: name.to_owned(), ty: self.debug_type(ty), offset }
    }
}
