//! How values and objects lie in memory, and which scalars a small value travels as.

use std::rc::Rc;

use super::Lowering;
use crate::analysis::{Def, Ty, TyKind};
use crate::flow::abi::{COUNT_SIZE, HEADER_SIZE};
use crate::flow::{Element, MAX_RESULTS, ObjectShape, Type};

/// The most bytes in a value, or in the fixed part of an object.
const LARGEST_VALUE: u64 = 1 << 28;
pub(super) const WORD: u32 = 8;

#[derive(Clone, Default)]
pub(super) struct Layout {
    pub size: u32,
    pub align: u32,
    /// With their offsets. A value of too many has none, and is copied in memory.
    pub scalars: Option<Vec<(u32, Type)>>,
    pub references: Vec<u32>,
    /// Where each element of a tuple, field of a struct or member of a union lies.
    pub offsets: Vec<u32>,
    /// Of the flexible array that ends it.
    pub flexible: Option<Element>,
}

impl Layout {
    fn empty() -> Self {
        Self { align: 1, scalars: Some(Vec::new()), ..Self::default() }
    }

    fn scalar(ty: Type) -> Self {
        let references = if ty == Type::Ref { vec![0] } else { Vec::new() };
        Self {
            size: ty.size(),
            align: ty.size(),
            scalars: Some(vec![(0, ty)]),
            references,
            ..Self::default()
        }
    }

    /// Adds `part` at the end, as C would, and gives its offset.
    fn append(&mut self, part: &Self) -> u32 {
        let offset = self.size.next_multiple_of(part.align);
        self.size = offset.saturating_add(part.size).min(2 * LARGEST_VALUE as u32);
        self.align = self.align.max(part.align);
        self.references.extend(part.references.iter().map(|at| offset + at));
        self.flexible.clone_from(&part.flexible);
        self.scalars = self.scalars.take().zip(part.scalars.as_ref()).and_then(|(mut all, more)| {
            all.extend(more.iter().map(|&(at, ty)| (offset + at, ty)));
            (all.len() <= MAX_RESULTS).then_some(all)
        });
        self.offsets.push(offset);
        offset
    }

    fn padded(mut self) -> Self {
        self.size = self.size.next_multiple_of(self.align);
        self
    }

    pub fn element(&self) -> Element {
        Element { size: self.size, references: self.references.clone() }
    }

    pub fn shape(&self) -> ObjectShape {
        ObjectShape { size: self.size, references: self.references.clone(), element: self.flexible.clone() }
    }

    /// The types of its scalars, of which a value in memory has none.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.scalars.iter().flatten().map(|&(_, ty)| ty)
    }

    /// An object that holds `parts` after its header.
    pub fn object_of<'p>(parts: impl IntoIterator<Item = &'p Self>) -> Self {
        let mut object = Self { size: HEADER_SIZE, align: WORD, ..Self::default() };
        parts.into_iter().for_each(|part| _ = object.append(part));
        object
    }

    /// A tag, and then words that the members share wherever they agree on what is a reference. So every
    /// word that the collector reads is a reference or null, whichever member is held.
    fn union(members: &[Rc<Self>]) -> Self {
        let mut is_reference: Vec<bool> = Vec::new();
        let mut offsets = Vec::new();
        for member in members {
            let mut words = vec![false; member.size.div_ceil(WORD) as usize];
            member.references.iter().for_each(|at| words[(at / WORD) as usize] = true);
            let agrees =
                |start: &usize| is_reference[*start..].iter().zip(&words).all(|(one, other)| one == other);
            let start = (0..is_reference.len()).find(agrees).unwrap_or(is_reference.len());
            is_reference.extend(words.iter().skip(is_reference.len() - start));
            offsets.push((start as u32 + 1) * WORD);
        }
        let mut layout = Self::scalar(if members.len() > 256 { Type::I32 } else { Type::I8 });
        for is_reference in is_reference {
            layout.append(&Self::scalar(if is_reference { Type::Ref } else { Type::I64 }));
        }
        layout.scalars.take_if(|_| members.iter().any(|member| member.scalars.is_none()));
        Self { offsets, ..layout.padded() }
    }
}

pub(super) fn scalar_type(ty: Ty<'_>) -> Option<Type> {
    Some(match (ty.kind(), ty.integer().map(|integer| integer.bits)) {
        (TyKind::Bool, _) | (_, Some(8)) => Type::I8,
        (_, Some(16)) => Type::I16,
        (_, Some(32)) => Type::I32,
        (TyKind::Address(_) | TyKind::StaticFn(..) | TyKind::Unsized, _) | (_, Some(_)) => Type::I64,
        (TyKind::Float, _) => Type::F32,
        (TyKind::Double, _) => Type::F64,
        _ if ty.is_pointer() => Type::Ref,
        _ => return None,
    })
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn layout(&mut self, ty: Ty<'a>) -> Rc<Layout> {
        match self.layouts.get(&ty) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                let culprit =
                    ty.def().or_else(|| ty.parts().into_iter().find_map(Ty::def)).unwrap_or(self.root);
                self.analyzer
                    .error_in(culprit, format!("`{ty}` holds a value of its own type, so it has no size"));
                return Rc::new(Layout::empty());
            }
            None => self.layouts.insert(ty, None),
        };
        let mut layout = self.compute_layout(ty);
        if u64::from(layout.size) > LARGEST_VALUE {
            self.analyzer.error_in(
                ty.def().unwrap_or(self.root),
                format!("`{ty}` is larger than 256 MiB, the most that a value can be"),
            );
            layout = Layout::empty();
        }
        let layout = Rc::new(layout);
        self.layouts.insert(ty, Some(layout.clone()));
        layout
    }

    fn compute_layout(&mut self, ty: Ty<'a>) -> Layout {
        if let Some(scalar) = scalar_type(ty) {
            return Layout::scalar(scalar);
        }
        let mut layout = Layout::empty();
        match ty.kind() {
            TyKind::Composite(def) => self.append_fields(def, &mut layout),
            TyKind::Tuple(elements) => {
                elements.iter().for_each(|&element| _ = layout.append(&self.layout(element)))
            }
            TyKind::Union(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|&it| self.layout(if it == Ty::NULL { Ty::VOID } else { it }))
                    .collect();
                return Layout::union(&members);
            }
            TyKind::NativeArray(element, count) => {
                let (element, count) = (self.layout(element), count.count());
                let size = u64::from(element.size) * u64::from(count);
                if size <= LARGEST_VALUE && (count as usize <= MAX_RESULTS || !element.references.is_empty())
                {
                    (0..count).for_each(|_| _ = layout.append(&element));
                } else {
                    layout = Layout { size: size.min(2 * LARGEST_VALUE) as u32, ..Layout::default() };
                }
                layout.align = element.align;
            }
            TyKind::FlexibleArray(element) => {
                // An element of no size would make the descriptor say that there is no array.
                let element = self.layout(element).element();
                let element = Element { size: element.size.max(1), ..element };
                layout =
                    Layout { size: COUNT_SIZE, align: WORD, flexible: Some(element), ..Layout::default() };
            }
            _ => {}
        }
        layout.padded()
    }

    fn append_fields(&mut self, owner: Def<'a>, layout: &mut Layout) {
        for field in self.analyzer.fields(owner) {
            if layout.flexible.is_some() {
                self.analyzer.error_in(field, "no field can follow a `FlexibleArray`");
            }
            let ty = self.analyzer.variable_type(field);
            let offset = layout.append(&self.layout(ty));
            self.field_offsets.insert(field, offset);
        }
    }

    /// The layout of the objects of a class.
    pub(super) fn object_layout(&mut self, class: Def<'a>) -> Rc<Layout> {
        if let Some(known) = self.object_layouts.get(&class) {
            return known.clone();
        }
        let base = self.analyzer.superclass(class).map(|base| Layout::clone(&self.object_layout(base)));
        let mut layout = base.unwrap_or_else(|| Layout::object_of([]));
        self.append_fields(class, &mut layout);
        self.object_layouts.entry(class).or_insert(Rc::new(layout)).clone()
    }

    pub(super) fn field_offset(&mut self, field: Def<'a>) -> u32 {
        let owner = field.owner();
        if !self.field_offsets.contains_key(&field) {
            let ty = self.analyzer.type_of(owner);
            drop(if owner.is_class() { self.object_layout(owner) } else { self.layout(ty) });
        }
        self.field_offsets.get(&field).copied().unwrap_or_default()
    }

    /// The scalars that a call passes and gets back. A value in memory goes by address, the result's first.
    pub(super) fn scalars_of_call(
        &mut self,
        receiver: Option<Ty<'a>>,
        parameters: &[Ty<'a>],
        result: Ty<'a>,
    ) -> (Vec<Type>, Vec<Type>) {
        let result = self.layout(result);
        let mut scalars = Vec::new();
        scalars.extend(result.scalars.is_none().then_some(Type::I64));
        if let Some(receiver) = receiver {
            scalars.extend_from_slice(if receiver.is_struct() {
                &[Type::Ref, Type::I64]
            } else {
                &[Type::Ref]
            });
        }
        for &parameter in parameters {
            let layout = self.layout(parameter);
            scalars.extend(layout.types().chain(layout.scalars.is_none().then_some(Type::I64)));
        }
        (scalars, result.types().collect())
    }

    pub(super) fn machine_signature(&mut self, function: Def<'a>) -> (Vec<Type>, Vec<Type>) {
        let signature = self.analyzer.signature(function);
        let receiver = function.needs_self().then(|| self.analyzer.type_of(function.owner()));
        let parameters: Vec<_> =
            signature.parameters.iter().map(|it| self.analyzer.parameter_type(it)).collect();
        self.scalars_of_call(receiver, &parameters, signature.result)
    }
}
