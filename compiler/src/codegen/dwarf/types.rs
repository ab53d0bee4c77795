//! The entries of the types that a unit's variables reach.

use gimli::write::{AttributeValue, Expression, UnitEntryId};

use super::Writer;
use crate::flow::{DebugKind, DebugType, Encoding, Member, abi};

impl Writer<'_> {
    pub(super) fn set_type(&mut self, entry: UnitEntryId, ty: DebugType) {
        let target = self.types[ty].unwrap_or_else(|| self.declare_type(ty));
        self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(target));
    }

    fn declare_type(&mut self, ty: DebugType) -> UnitEntryId {
        let (data, root) = (&self.unit.types[ty], self.dwarf.unit.root());
        let entry = match data.kind {
            DebugKind::Base(Encoding::Char) => self.declare(gimli::DW_TAG_typedef, &data.name),
            DebugKind::Base(_) => self.declare(gimli::DW_TAG_base_type, &data.name),
            // gdb prints what a reference refers to, and for a string or an array that is the point.
            DebugKind::Pointer(Some(class)) if self.is_sequence(class) => {
                self.child(root, gimli::DW_TAG_reference_type, &data.name.to_string())
            }
            DebugKind::Pointer(_) => self.child(root, gimli::DW_TAG_pointer_type, &data.name.to_string()),
            DebugKind::Class { .. } => self.declare(gimli::DW_TAG_class_type, &data.name),
            DebugKind::Enum { .. } => self.declare(gimli::DW_TAG_enumeration_type, &data.name),
            DebugKind::Array { .. } | DebugKind::Flexible { .. } => {
                self.dwarf.unit.add(root, gimli::DW_TAG_array_type)
            }
            DebugKind::Opaque | DebugKind::Struct(_) | DebugKind::Union { .. } => {
                self.declare(gimli::DW_TAG_structure_type, &data.name)
            }
        };
        self.types[ty] = Some(entry);
        self.pending_types.push((ty, entry));
        entry
    }

    fn is_flexible(&self, member: &Member) -> bool {
        matches!(self.unit.types[member.ty].kind, DebugKind::Flexible { .. })
    }

    fn is_sequence(&self, class: DebugType) -> bool {
        matches!(&self.unit.types[class].kind,
            DebugKind::Class { members, .. } if matches!(&members[..], [only] if self.is_flexible(only)))
    }

    /// Fills in the declared types, and those that they lead to.
    pub(super) fn finish_types(&mut self) {
        while let Some((ty, entry)) = self.pending_types.pop() {
            let data = &self.unit.types[ty];
            if !matches!(data.kind, DebugKind::Flexible { .. } | DebugKind::Base(Encoding::Char)) {
                self.set_number(entry, gimli::DW_AT_byte_size, data.size);
            }
            self.describe(entry, ty);
        }
    }

    fn describe(&mut self, entry: UnitEntryId, ty: DebugType) {
        match &self.unit.types[ty].kind {
            DebugKind::Opaque | DebugKind::Pointer(None) => {}
            DebugKind::Base(Encoding::Char) => {
                // gdb goes by this name to tell how wide a character is.
                let wide = self.base_type("char32_t", 4, Encoding::Char);
                self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(wide));
            }
            DebugKind::Base(encoding) => self.set_encoding(entry, *encoding),
            DebugKind::Pointer(Some(target)) => self.set_type(entry, *target),
            DebugKind::Struct(members) => members.iter().for_each(|member| _ = self.member(entry, member)),
            DebugKind::Class { base, members } => {
                // A base with no fields would only clutter what a debugger prints.
                if let Some(base) = base.filter(|&base| self.unit.types[base].size > abi::HEADER_SIZE) {
                    let inheritance = self.dwarf.unit.add(entry, gimli::DW_TAG_inheritance);
                    self.set_type(inheritance, base);
                    self.set_number(inheritance, gimli::DW_AT_data_member_location, 0u32);
                    self.set(
                        inheritance,
                        gimli::DW_AT_accessibility,
                        AttributeValue::Accessibility(gimli::DW_ACCESS_public),
                    );
                } else if !self.is_sequence(ty) {
                    self.header(entry);
                }
                members.iter().for_each(|member| _ = self.member(entry, member));
            }
            DebugKind::Enum { base, constants } => {
                self.set_type(entry, *base);
                for (name, value) in constants {
                    let constant = self.child(entry, gimli::DW_TAG_enumerator, name);
                    self.set(constant, gimli::DW_AT_const_value, AttributeValue::Sdata(*value));
                }
            }
            DebugKind::Array { element, count } => self.array(entry, *element, AttributeValue::Udata(*count)),
            DebugKind::Flexible { element } => {
                self.array(entry, *element, AttributeValue::Exprloc(flexible_count()))
            }
            DebugKind::Union { tag, variants } => {
                let part = self.dwarf.unit.add(entry, gimli::DW_TAG_variant_part);
                let tag = self.member(part, tag);
                self.set(part, gimli::DW_AT_discr, AttributeValue::UnitRef(tag));
                for (value, member) in variants {
                    let variant = self.dwarf.unit.add(part, gimli::DW_TAG_variant);
                    self.set_number(variant, gimli::DW_AT_discr_value, *value);
                    member.iter().for_each(|member| _ = self.member(variant, member));
                }
            }
        }
    }

    fn set_encoding(&mut self, entry: UnitEntryId, encoding: Encoding) {
        let encoding = match encoding {
            Encoding::Signed => gimli::DW_ATE_signed,
            Encoding::Unsigned => gimli::DW_ATE_unsigned,
            Encoding::Float => gimli::DW_ATE_float,
            Encoding::Bool => gimli::DW_ATE_boolean,
            Encoding::Char => gimli::DW_ATE_UTF,
        };
        self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding));
    }

    fn array(&mut self, entry: UnitEntryId, element: DebugType, count: AttributeValue) {
        self.set_type(entry, element);
        let range = self.dwarf.unit.add(entry, gimli::DW_TAG_subrange_type);
        self.set(range, gimli::DW_AT_count, count);
    }

    /// A flexible array becomes two members: `length`, and the elements under its own name.
    fn member(&mut self, parent: UnitEntryId, member: &Member) -> UnitEntryId {
        let mut offset = member.offset;
        if self.is_flexible(member) {
            let (length, count_type) =
                (self.child(parent, gimli::DW_TAG_member, "length"), self.count_type());
            self.set(length, gimli::DW_AT_type, AttributeValue::UnitRef(count_type));
            self.set_number(length, gimli::DW_AT_data_member_location, offset);
            offset += abi::COUNT_SIZE;
        }
        let entry = self.child(parent, gimli::DW_TAG_member, &member.name);
        self.set_type(entry, member.ty);
        self.set_number(entry, gimli::DW_AT_data_member_location, offset);
        entry
    }

    fn count_type(&mut self) -> UnitEntryId {
        let entry =
            self.count_type.unwrap_or_else(|| self.base_type("int64", abi::COUNT_SIZE, Encoding::Signed));
        *self.count_type.insert(entry)
    }

    fn base_type(&mut self, name: &str, size: u32, encoding: Encoding) -> UnitEntryId {
        let entry = self.child(self.dwarf.unit.root(), gimli::DW_TAG_base_type, name);
        self.set_number(entry, gimli::DW_AT_byte_size, size);
        self.set_encoding(entry, encoding);
        entry
    }

    /// A debugger prints the descriptor's symbol, and so shows an object's dynamic class.
    fn header(&mut self, class: UnitEntryId) {
        let root = self.dwarf.unit.root();
        let pointer =
            *self.header_type.get_or_insert_with(|| self.dwarf.unit.add(root, gimli::DW_TAG_pointer_type));
        self.set_number(pointer, gimli::DW_AT_byte_size, abi::HEADER_SIZE);
        let member = self.child(class, gimli::DW_TAG_member, "__class");
        self.set(member, gimli::DW_AT_type, AttributeValue::UnitRef(pointer));
        self.set_number(member, gimli::DW_AT_data_member_location, 0u32);
    }
}

/// The count that lies before a flexible array, or 0 in a null string or array. gdb works it out before it
/// shows any variable of such a type.
fn flexible_count() -> Expression {
    let mut count = Expression::new();
    count.op(gimli::DW_OP_push_object_address);
    count.op_constu((abi::HEADER_SIZE + abi::COUNT_SIZE).into());
    count.op(gimli::DW_OP_ne);
    count.op(gimli::DW_OP_dup);
    let if_present = count.op_bra();
    let if_null = count.op_skip();
    count.set_target(if_present, count.next_index());
    count.op(gimli::DW_OP_drop);
    count.op(gimli::DW_OP_push_object_address);
    count.op_constu(abi::COUNT_SIZE.into());
    count.op(gimli::DW_OP_minus);
    count.op_deref();
    count.set_target(if_null, count.next_index());
    count
}
