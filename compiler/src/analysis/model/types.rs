//! Types. They are interned, so equal types are one pointer.

use super::{Constant, Def, Naming};
use crate::analysis::Analyzer;

/// A type, with the qualifier that it was written with. Equality ignores the qualifier, as layout,
/// overriding and type tests do.
#[derive(Clone, Copy)]
pub struct Ty<'a> {
    data: &'a TyData<'a>,
    pub qualifier: Qualifier,
}

struct TyData<'a> {
    kind: TyKind<'a>,
    /// How many types it is made of, which bounds runaway instantiation.
    size: u32,
    has_variables: bool,
    has_error: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Qualifier {
    Plain,
    Readonly,
    Immutable,
    Mutable,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TyKind<'a> {
    /// Of something whose fault has been reported.
    Error,
    /// Of an expression that control does not get past.
    Never,
    /// Of an expression that waits for its expected type.
    Open,
    /// Of an integer constant that has not met a type.
    Unsized,
    Void,
    Null,
    Bool,
    Char,
    Integer(Integer),
    Float,
    Double,
    /// A class, struct, interface or protocol.
    Composite(Def<'a>),
    Enum(Def<'a>, Integer),
    Tuple(&'a [Ty<'a>]),
    /// `void` and `Null` come first, and the rest in the order of their names.
    Union(&'a [Ty<'a>]),
    Address(Ty<'a>),
    /// The element and the count.
    NativeArray(Ty<'a>, Ty<'a>),
    FlexibleArray(Ty<'a>),
    TypeLiteral(Ty<'a>),
    /// The result and the parameters.
    StaticFn(Ty<'a>, &'a [Ty<'a>]),
    /// The argument of a template's value parameter.
    Value(Constant<'a>),
    /// A template's parameter, by position, in a pattern that inference matches.
    Variable(Def<'a>, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }

    pub fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    pub fn holds_all_of(self, other: Self) -> bool {
        self.holds(other.min()) && self.holds(other.max())
    }

    /// Keeps the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.signed {
            (value << unused) >> unused
        } else {
            (((value as u128) << unused) >> unused) as i128
        }
    }

    pub fn ty(self) -> Ty<'static> {
        Ty::INTEGERS[self.bits.ilog2() as usize * 2 - 6 + usize::from(self.signed)]
    }
}

macro_rules! simple_types {
    ($($name:ident = $kind:expr,)*) => {
        impl Ty<'static> {$(
            pub const $name: Self = {
                static DATA: TyData<'static> =
                    TyData { kind: $kind, size: 1, has_variables: false, has_error: matches!($kind, TyKind::Error) };
                Self { data: &DATA, qualifier: Qualifier::Plain }
            };
        )*}
    };
}

const fn integer(bits: u32, signed: bool) -> TyKind<'static> {
    TyKind::Integer(Integer { bits, signed })
}

simple_types! {
    ERROR = TyKind::Error,
    NEVER = TyKind::Never,
    OPEN = TyKind::Open,
    UNSIZED = TyKind::Unsized,
    VOID = TyKind::Void,
    NULL = TyKind::Null,
    BOOL = TyKind::Bool,
    CHAR = TyKind::Char,
    FLOAT = TyKind::Float,
    DOUBLE = TyKind::Double,
    INT8 = integer(8, true),
    INT16 = integer(16, true),
    INT32 = integer(32, true),
    INT64 = integer(64, true),
    UINT8 = integer(8, false),
    UINT16 = integer(16, false),
    UINT32 = integer(32, false),
    UINT64 = integer(64, false),
}

impl Ty<'static> {
    /// Narrowest first.
    pub const INTEGERS: [Self; 8] = [
        Self::UINT8,
        Self::INT8,
        Self::UINT16,
        Self::INT16,
        Self::UINT32,
        Self::INT32,
        Self::UINT64,
        Self::INT64,
    ];

    pub fn primitive(keyword: &str) -> Self {
        match keyword {
            "void" => Self::VOID,
            "bool" => Self::BOOL,
            "char" => Self::CHAR,
            "float" => Self::FLOAT,
            "double" => Self::DOUBLE,
            "int8" => Self::INT8,
            "int16" => Self::INT16,
            "int32" => Self::INT32,
            "int" | "int64" => Self::INT64,
            "ubyte" | "uint8" => Self::UINT8,
            "uint16" => Self::UINT16,
            "uint32" => Self::UINT32,
            "uint" | "uint64" => Self::UINT64,
            _ => Self::ERROR,
        }
    }
}

impl<'a> Ty<'a> {
    pub fn kind(self) -> TyKind<'a> {
        self.data.kind
    }

    pub fn size(self) -> u32 {
        self.data.size
    }

    pub fn has_variables(self) -> bool {
        self.data.has_variables
    }

    pub fn has_error(self) -> bool {
        self.data.has_error
    }

    /// Qualifiers mean something only on classes, interfaces, structs and their optionals.
    #[must_use]
    pub fn qualified(self, qualifier: Qualifier) -> Self {
        match self.kind() {
            TyKind::Composite(_) | TyKind::Union(_) => Self { qualifier, ..self },
            _ => self,
        }
    }

    #[must_use]
    pub fn plain(self) -> Self {
        Self { qualifier: Qualifier::Plain, ..self }
    }

    pub fn is_readonly(self) -> bool {
        matches!(self.qualifier, Qualifier::Readonly | Qualifier::Immutable)
    }

    /// The range and width of an integer type, `char` or an enum.
    pub fn integer(self) -> Option<Integer> {
        match self.kind() {
            TyKind::Integer(integer) | TyKind::Enum(_, integer) => Some(integer),
            TyKind::Char => Some(Integer { bits: 32, signed: false }),
            _ => None,
        }
    }

    pub fn is_integral(self) -> bool {
        self == Ty::UNSIZED || self.integer().is_some()
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind(), TyKind::Float | TyKind::Double)
    }

    pub fn is_number(self) -> bool {
        self.is_integral() || self.is_float()
    }

    /// An enum's base type, and any other type itself.
    #[must_use]
    pub fn without_enum(self) -> Self {
        if let TyKind::Enum(_, base) = self.kind() { base.ty() } else { self }
    }

    pub fn composite(self) -> Option<Def<'a>> {
        if let TyKind::Composite(def) = self.kind() { Some(def) } else { None }
    }

    /// The declaration of a composite or an enum.
    pub fn def(self) -> Option<Def<'a>> {
        if let TyKind::Composite(def) | TyKind::Enum(def, _) = self.kind() { Some(def) } else { None }
    }

    /// A class or an interface.
    pub fn is_reference(self) -> bool {
        self.composite().is_some_and(|def| def.is_class() || def.is_interface())
    }

    pub fn is_struct(self) -> bool {
        self.composite().is_some_and(Def::is_struct)
    }

    /// Whether a value can change where it lies, even if a `let` holds it.
    pub fn has_assignable_parts(self) -> bool {
        match self.kind() {
            TyKind::NativeArray(..) => true,
            TyKind::Tuple(elements) => elements.iter().any(|element| element.has_assignable_parts()),
            _ => self.is_struct(),
        }
    }

    /// Whether a value is one reference, which may be null.
    pub fn is_pointer(self) -> bool {
        match self.kind() {
            TyKind::Union(members) => members.iter().all(|member| member.is_pointer()),
            _ => self == Ty::NULL || self.is_reference(),
        }
    }

    pub fn is_address(self) -> bool {
        matches!(self.kind(), TyKind::Address(_) | TyKind::StaticFn(..))
    }

    /// Whether C has a counterpart that is passed in the same way.
    pub fn passes_to_c(self) -> bool {
        match self.kind() {
            TyKind::StaticFn(..) => self.is_c_function(),
            TyKind::Bool | TyKind::Void | TyKind::Address(_) => true,
            _ => self.is_number() || self.is_pointer(),
        }
    }

    /// Whether this is a `static fn` in C's convention. Any other can only be called by Tart, in its own.
    pub fn is_c_function(self) -> bool {
        matches!(self.kind(), TyKind::StaticFn(..)) && self.parts().into_iter().all(Self::passes_to_c)
    }

    pub fn union(self) -> Option<&'a [Self]> {
        if let TyKind::Union(members) = self.kind() { Some(members) } else { None }
    }

    /// The `T` of a `T?`.
    pub fn optional_of(self) -> Option<Self> {
        match self.union()? {
            &[null, only] if null == Ty::NULL => Some(only),
            _ => None,
        }
    }

    /// The members of a union, and any other type alone.
    pub fn members(self) -> Vec<Self> {
        self.union().map_or_else(|| vec![self], <[Self]>::to_vec)
    }

    /// Whether this is a union with that member.
    pub fn has_member(self, member: Self) -> bool {
        self.union().is_some_and(|members| members.contains(&member))
    }

    /// The number that a native array's second argument stands for.
    pub fn count(self) -> u32 {
        if let TyKind::Value(Constant::Integer(count)) = self.kind() { count as u32 } else { 0 }
    }

    /// The types that this one is directly made of.
    pub fn parts(self) -> Vec<Self> {
        self.kind().parts()
    }
}

impl<'a> TyKind<'a> {
    fn parts(self) -> Vec<Ty<'a>> {
        match self {
            Self::Composite(def) | Self::Enum(def, _) => {
                def.outward().flat_map(|def| def.arguments()).copied().collect()
            }
            Self::Tuple(parts) | Self::Union(parts) => parts.to_vec(),
            Self::Address(part) | Self::FlexibleArray(part) | Self::TypeLiteral(part) => vec![part],
            Self::NativeArray(element, count) => vec![element, count],
            Self::StaticFn(result, parameters) => [&[result], parameters].concat(),
            Self::Error
            | Self::Never
            | Self::Open
            | Self::Unsized
            | Self::Void
            | Self::Null
            | Self::Bool
            | Self::Char
            | Self::Integer(_)
            | Self::Float
            | Self::Double
            | Self::Value(_)
            | Self::Variable(..) => Vec::new(),
        }
    }
}

impl PartialEq for Ty<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.data, other.data)
    }
}

impl Eq for Ty<'_> {}

impl std::hash::Hash for Ty<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.data, state);
    }
}

impl<'a> Analyzer<'a> {
    /// The type of a `kind` that has no constant on [`Ty`]. Its parts must be unqualified.
    pub fn intern(&mut self, kind: TyKind<'a>) -> Ty<'a> {
        if let Some(&known) = self.types.get(&kind) {
            return known;
        }
        let parts = kind.parts();
        let data = self.alloc(TyData {
            kind,
            size: parts.iter().fold(1, |size, part| part.size().saturating_add(size)),
            has_variables: matches!(kind, TyKind::Variable(..))
                || parts.iter().any(|part| part.has_variables()),
            has_error: parts.iter().any(|part| part.has_error()),
        });
        *self.types.entry(kind).or_insert(Ty { data, qualifier: Qualifier::Plain })
    }

    pub(in crate::analysis) fn type_list(&self, types: impl IntoIterator<Item = Ty<'a>>) -> &'a [Ty<'a>] {
        self.slice(&types.into_iter().map(Ty::plain).collect::<Vec<_>>())
    }

    pub(in crate::analysis) fn tuple_type(&mut self, elements: impl IntoIterator<Item = Ty<'a>>) -> Ty<'a> {
        self.intern(TyKind::Tuple(self.type_list(elements)))
    }

    pub(in crate::analysis) fn address_type(&mut self, target: Ty<'a>) -> Ty<'a> {
        self.intern(TyKind::Address(target.plain()))
    }

    /// Flattens and orders the members, and drops a class that another absorbs.
    pub(in crate::analysis) fn union_type(&mut self, types: impl IntoIterator<Item = Ty<'a>>) -> Ty<'a> {
        let types: Vec<Ty<'a>> = types.into_iter().collect();
        let qualifier = types.iter().map(|ty| ty.qualifier).find(|&it| it != Qualifier::Plain);
        let mut all: Vec<Ty<'a>> = types.iter().flat_map(|ty| ty.members()).map(Ty::plain).collect();
        all.sort_by_cached_key(|&ty| (ty != Ty::VOID, ty != Ty::NULL, ty.name(Naming::Unique)));
        all.dedup();
        let mut members = all.clone();
        members.retain(|&member| {
            !member.is_reference()
                || !all
                    .iter()
                    .any(|&other| other != member && other.is_reference() && self.derives(member, other))
        });
        let ty = match members[..] {
            _ if members.contains(&Ty::ERROR) => Ty::ERROR,
            [] => Ty::NEVER,
            [only] => only,
            _ => self.intern(TyKind::Union(self.slice(&members))),
        };
        ty.qualified(qualifier.unwrap_or(Qualifier::Plain))
    }

    /// A union without one of its members.
    pub(in crate::analysis) fn without_member(&mut self, ty: Ty<'a>, member: Ty<'a>) -> Ty<'a> {
        self.union_type(ty.members().into_iter().filter(|&other| other != member)).qualified(ty.qualifier)
    }
}
