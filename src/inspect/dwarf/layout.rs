//! How a type is laid out: members, bit fields, bases, holes, and the variants of a Rust enum.

use gimli::AttributeValue as Raw;

use super::die::{Die, MAX_HOPS, is_aggregate};
use super::{EntryId, Position, type_name};
use crate::inspect::Binary;

#[derive(Clone, Debug)]
pub struct TypeLayout {
    pub entry: EntryId,
    pub name: String,
    pub kind: TypeKind,
    pub size: Option<u64>,
    pub declared: Option<Position>,
    /// Bases and fields, by offset. For a type with variants, its discriminant.
    pub members: Vec<Member>,
    pub variants: Vec<Variant>,
    /// Unused bits between members and after the last. Variants have their own.
    pub holes: Vec<Hole>,
    pub enumerators: Vec<(String, i128)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TypeKind {
    Struct,
    Class,
    Union,
    Enum,
    /// A number, pointer, array or function type.
    Other,
}

impl TypeKind {
    pub fn keyword(self) -> &'static str {
        match self {
            TypeKind::Struct => "struct",
            TypeKind::Class => "class",
            TypeKind::Union => "union",
            TypeKind::Enum => "enum",
            TypeKind::Other => "type",
        }
    }

    pub(super) fn of(die: Die<'_>) -> TypeKind {
        match die.tag() {
            gimli::DW_TAG_structure_type => TypeKind::Struct,
            gimli::DW_TAG_class_type => TypeKind::Class,
            gimli::DW_TAG_union_type => TypeKind::Union,
            gimli::DW_TAG_enumeration_type => TypeKind::Enum,
            _ => TypeKind::Other,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Member {
    /// `None` for an anonymous struct or union. A base has the name of its type.
    pub name: Option<String>,
    pub type_name: String,
    pub type_entry: Option<EntryId>,
    /// `None` for a virtual base, which is found at run time.
    pub offset: Option<u64>,
    pub size: Option<u64>,
    pub bits: Option<Bits>,
    pub is_base: bool,
}

/// A run of bits, counted from the start of the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hole {
    pub bits: Bits,
    /// After the last member.
    pub is_padding: bool,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    /// `None` for the variant that every other value selects.
    pub discriminant: Option<u64>,
    pub members: Vec<Member>,
    pub holes: Vec<Hole>,
}

impl Member {
    pub fn extent(&self) -> Option<Bits> {
        self.bits
            .or_else(|| Some(Bits { offset: self.offset?.checked_mul(8)?, size: self.size?.checked_mul(8)? }))
    }
}

impl<'a> Die<'a> {
    /// The bases and the fields that take room in each object.
    pub fn fields(self) -> impl Iterator<Item = Die<'a>> {
        self.children().filter(|child| match child.tag() {
            gimli::DW_TAG_member => !child.has(gimli::DW_AT_declaration) && !child.has(gimli::DW_AT_external),
            tag => tag == gimli::DW_TAG_inheritance,
        })
    }

    /// A field's offset in bytes.
    pub fn field_offset(self) -> Option<u64> {
        match self.attribute(gimli::DW_AT_data_member_location) {
            None => Some(self.number(gimli::DW_AT_data_bit_offset).unwrap_or(0) / 8),
            Some(Raw::Exprloc(expression)) => {
                let mut operations = expression.operations(self.unit.data.encoding);
                match (operations.next(), operations.next()) {
                    (Ok(Some(gimli::Operation::PlusConstant { value })), Ok(None)) => Some(value),
                    _ => None,
                }
            }
            // DWARF 2 and 3 cannot tell a wide constant from the offset of a list.
            Some(Raw::LocationListsRef(offset)) => Some(offset.0 as u64),
            Some(constant) => constant.udata_value(),
        }
    }

    pub fn field_bits(self) -> Option<Bits> {
        let size = self.number(gimli::DW_AT_bit_size)?;
        if let Some(offset) = self.number(gimli::DW_AT_data_bit_offset) {
            return Some(Bits { offset, size });
        }
        // Before DWARF 4, bits were counted down from the top of a storage unit.
        let storage = self.number(gimli::DW_AT_byte_size).or_else(|| self.type_of()?.byte_size())?;
        let top = self.field_offset()?.checked_add(storage)?.checked_mul(8)?;
        Some(Bits {
            offset: top.wrapping_sub(self.number(gimli::DW_AT_bit_offset)?).checked_sub(size)?,
            size,
        })
    }

    /// The path to the word at `offset` in this type, such as `.items[2].next`. `None` for the type as a whole.
    pub fn path_to(self, mut offset: u64) -> Option<String> {
        let (mut kind, mut path) = (self.unaliased()?, String::new());
        for _ in 0..MAX_HOPS {
            if kind.tag() == gimli::DW_TAG_array_type {
                kind = kind.type_of()?.unaliased()?;
                let stride = kind.byte_size().filter(|&size| size > 0)?;
                path += &format!("[{}]", offset / stride);
                offset %= stride;
                continue;
            }
            let holds_it = |field: Die<'a>| {
                let within = offset.checked_sub(field.field_offset()?)?;
                (within < field.type_of()?.byte_size()?).then_some((field, within))
            };
            let Some((field, within)) = kind.fields().find_map(holds_it) else { break };
            path.extend(field.name().map(|name| format!(".{name}")));
            (kind, offset) = (field.type_of()?.unaliased()?, within);
        }
        (!path.is_empty()).then_some(path)
    }

    /// The tagged union inside a Rust enum.
    pub fn variant_part(self) -> Option<Die<'a>> {
        self.children().find(|child| child.tag() == gimli::DW_TAG_variant_part)
    }

    pub fn variants(self) -> impl Iterator<Item = Die<'a>> {
        self.children().filter(|child| child.tag() == gimli::DW_TAG_variant)
    }

    pub fn enumerators(self) -> impl Iterator<Item = (String, i128)> {
        self.children().filter(|child| child.tag() == gimli::DW_TAG_enumerator).filter_map(|child| {
            let value = match child.attribute(gimli::DW_AT_const_value)? {
                Raw::Sdata(signed) => signed.into(),
                other => other.udata_value()?.into(),
            };
            Some((child.name()?.into_owned(), value))
        })
    }
}

impl Binary {
    /// The layout of a type, through aliases, and through a declaration to a definition in another unit.
    pub fn type_layout(&self, entry: EntryId) -> Option<TypeLayout> {
        let named = self.debug().die(entry)?;
        let die = self.completed(named.unaliased()?);
        let part = die.variant_part();
        let name =
            die.qualified_name().or_else(|| named.qualified_name()).unwrap_or_else(|| type_name::of(die));
        let size = die.byte_size();
        let mut members = self.members_of(die, 0);
        members.extend(
            part.into_iter().flat_map(|part| self.members_of(part, 0)).map(|tag| Member {
                name: tag.name.clone().or_else(|| Some("(discriminant)".into())),
                ..tag
            }),
        );
        let variants = part.into_iter().flat_map(Die::variants);
        let variants = variants.filter_map(|variant| self.variant(variant, &members, size)).collect();
        Some(TypeLayout {
            entry: die.id(),
            name,
            kind: if part.is_some() { TypeKind::Enum } else { TypeKind::of(die) },
            size,
            declared: die.declared(),
            holes: if is_aggregate(die.tag()) && part.is_none() {
                holes(members.iter(), size)
            } else {
                Vec::new()
            },
            members,
            variants,
            enumerators: die.enumerators().collect(),
        })
    }

    /// For a member whose struct or union type has no name, that type's layout, placed within the outer type.
    pub fn anonymous_layout(&self, member: &Member) -> Option<TypeLayout> {
        let entry = member.type_entry.filter(|_| member.type_name.ends_with("{...}"))?;
        let (mut layout, start) =
            (self.type_layout(entry).filter(|layout| !layout.members.is_empty())?, member.offset?);
        let shift = |bits: &mut Bits| bits.offset = bits.offset.saturating_add(start.saturating_mul(8));
        for inner in &mut layout.members {
            inner.offset = inner.offset.and_then(|offset| offset.checked_add(start));
            inner.bits.iter_mut().for_each(shift);
        }
        layout.holes.iter_mut().for_each(|hole| shift(&mut hole.bits));
        Some(layout)
    }

    fn members_of(&self, aggregate: Die<'_>, start: u64) -> Vec<Member> {
        let member = |field: Die<'_>| {
            let (kind, bits) = (field.type_of(), field.field_bits());
            let type_name = kind.map_or_else(|| "?".to_owned(), type_name::of);
            let is_base = field.tag() == gimli::DW_TAG_inheritance;
            let offset = bits.map(|bits| bits.offset / 8).or_else(|| field.field_offset());
            Member {
                name: if is_base { Some(type_name.clone()) } else { field.name().map(Into::into) },
                type_name,
                type_entry: kind.map(Die::id),
                offset: offset.and_then(|offset| offset.checked_add(start)),
                size: kind.and_then(|kind| {
                    kind.byte_size().or_else(|| self.completed(kind.unaliased()?).byte_size())
                }),
                bits,
                is_base,
            }
        };
        let mut members: Vec<Member> = aggregate.fields().map(member).collect();
        members
            .sort_by_key(|member| (member.offset.unwrap_or(u64::MAX), member.bits.map(|bits| bits.offset)));
        members
    }

    /// rustc gives each variant one member, whose type is a struct of the variant's fields.
    fn variant(&self, variant: Die<'_>, shared: &[Member], size: Option<u64>) -> Option<Variant> {
        let holder = variant.fields().next()?;
        let members = match holder.type_of().filter(|payload| is_aggregate(payload.tag())) {
            Some(payload) => self.members_of(payload, holder.field_offset()?),
            None => self.members_of(variant, 0),
        };
        Some(Variant {
            name: holder.name()?.into_owned(),
            discriminant: variant.number(gimli::DW_AT_discr_value),
            holes: holes(shared.iter().chain(&members), size),
            members,
        })
    }
}

/// None are claimed where a member's place or size is unknown, since it may fill them.
fn holes<'a>(members: impl Iterator<Item = &'a Member>, size: Option<u64>) -> Vec<Hole> {
    let Some(mut extents) = members.map(Member::extent).collect::<Option<Vec<Bits>>>() else {
        return Vec::new();
    };
    extents.sort_by_key(|extent| extent.offset);
    let end = size
        .filter(|_| !extents.is_empty())
        .map(|size| (Bits { offset: size.saturating_mul(8), size: 0 }, true));
    let (mut holes, mut used) = (Vec::new(), 0);
    for (extent, is_padding) in extents.into_iter().map(|extent| (extent, false)).chain(end) {
        if extent.offset > used {
            holes.push(Hole { bits: Bits { offset: used, size: extent.offset - used }, is_padding });
        }
        used = used.max(extent.offset.saturating_add(extent.size));
    }
    holes
}
