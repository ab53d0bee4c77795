//! Finds types by name and lists them, with the copies that each unit carries merged.

use std::hash::{Hash, Hasher};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::die::{Die, MAX_HOPS, is_aggregate, is_named_scope};
use super::search::{Reach, last_component};
use super::{EntryId, TypeKind, TypeLayout};
use crate::inspect::Binary;

#[derive(Clone, Debug)]
pub struct TypeSummary {
    pub entry: EntryId,
    pub name: String,
    pub kind: TypeKind,
    pub size: Option<u64>,
}

impl Binary {
    /// Every named struct, class, union and enum, sorted by name. One that has only a typedef's name has that.
    pub fn types(&self) -> Vec<TypeSummary> {
        let by_unit = self.debug().units().fold(FxHashMap::default, |mut distinct, unit| {
            // The hash of the names of the scopes around each depth.
            let mut scopes: Vec<u64> = Vec::new();
            let mut walk = unit.walk();
            while let Some(die) = walk.next() {
                scopes.truncate(walk.depth());
                let outer = scopes.last().copied().unwrap_or(0);
                if let Some(defined) = definition(die).filter(|defined| is_listed(die, *defined)) {
                    distinct.entry((outer, fingerprint(die, defined))).or_insert(die.id());
                }
                if unit.is_c() && is_named_scope(die.tag()) {
                    walk.skip_children(die);
                } else if die.has_children() {
                    let name = die.string(gimli::DW_AT_name).filter(|_| is_named_scope(die.tag()));
                    scopes.push(name.map_or(0, |name| hash_of((outer, name))));
                }
            }
            distinct
        });
        let distinct = by_unit.reduce(FxHashMap::default, |earlier, mut later| {
            later.extend(earlier);
            later
        });
        let summary = |((_, fingerprint), entry): ((u64, u64), EntryId)| {
            let die = self.debug().die(entry)?;
            let defined = definition(die)?;
            let kind = if defined.variant_part().is_some() { TypeKind::Enum } else { TypeKind::of(defined) };
            Some((
                TypeSummary { entry, name: die.qualified_name()?, kind, size: defined.byte_size() },
                fingerprint,
            ))
        };
        let mut types: Vec<_> = distinct.into_par_iter().filter_map(summary).collect();
        types.par_sort_unstable_by(|(a, a_print), (b, b_print)| {
            (&a.name, a_print, a.entry).cmp(&(&b.name, b_print, b.entry))
        });
        types.dedup_by(|(a, a_print), (b, b_print)| a.name == b.name && a_print == b_print);
        // Having read every unit, spare `completed` a search of its own for each name.
        let by_name =
            || types.iter().rev().map(|(summary, _)| (summary.name.clone(), summary.entry)).collect();
        self.debug().all_definitions.get_or_init(by_name);
        types.into_iter().map(|(summary, _)| summary).collect()
    }

    /// Each different definition of the type or typedef called `name`, which may be the tail of a qualified name.
    pub fn types_named(&self, name: &str) -> Vec<TypeLayout> {
        let keywords = ["struct ", "class ", "union ", "enum "];
        let name = keywords.iter().find_map(|keyword| name.strip_prefix(keyword)).unwrap_or(name);
        let is_type = |die: Die<'_>| {
            is_layout_tag(die.tag()) || matches!(die.tag(), gimli::DW_TAG_typedef | gimli::DW_TAG_base_type)
        };
        let mut found = self.debug().find_named(name, Reach::OutsideFunctions, is_type);
        if found.is_empty() {
            found = self.debug().find_named(name, Reach::Everywhere, is_type);
        }
        let described = found.into_par_iter().filter_map(|die| {
            let target = die.unaliased()?;
            let identity = if target.has(gimli::DW_AT_declaration) {
                hash_of(target.name())
            } else {
                fingerprint(target, target)
            };
            Some((die, (die.qualified_name()?, identity)))
        });
        let mut described: Vec<_> = described.collect();
        if described.iter().any(|(_, (qualified, _))| qualified == name) {
            described.retain(|(_, (qualified, _))| qualified == name);
        }
        let mut seen = FxHashSet::default();
        described.retain(|(_, identity)| seen.insert(identity.clone()));
        let mut seen = FxHashSet::default();
        let layouts = described.into_iter().filter_map(|(die, _)| self.type_layout(die.id()));
        let is_new = |layout: &TypeLayout| {
            let identity = self.debug().die(layout.entry).map(|die| fingerprint(die, die));
            seen.insert((layout.name.clone(), identity))
        };
        let mut layouts: Vec<TypeLayout> = layouts.filter(is_new).collect();
        if layouts.iter().any(|layout| layout.size.is_some()) {
            layouts.retain(|layout| layout.size.is_some());
        }
        layouts
    }

    /// For a type that a unit only declares, a definition from another unit. Otherwise `die` itself.
    pub(crate) fn completed<'a>(&'a self, die: Die<'a>) -> Die<'a> {
        let die = die.reference(gimli::DW_AT_signature).unwrap_or(die);
        let is_declaration = is_layout_tag(die.tag()) && die.has(gimli::DW_AT_declaration);
        let Some(name) = is_declaration.then(|| die.qualified_name()).flatten() else { return die };
        let debug = self.debug();
        let listed = debug.all_definitions.get().map(|all| all.get(&name).copied());
        let known = listed.or_else(|| debug.definitions().get(&name).copied());
        let entry = known.unwrap_or_else(|| {
            let is_definition =
                |other: Die<'_>| is_layout_tag(other.tag()) && !other.has(gimli::DW_AT_declaration);
            let own_name = die.name().unwrap_or(last_component(&name).into());
            let found = debug.find_first(&own_name, |other| {
                is_definition(other) && other.qualified_name().as_ref() == Some(&name)
            });
            debug.definitions().insert(name.clone(), found.map(Die::id));
            found.map(Die::id)
        });
        entry.and_then(|entry| definition(debug.die(entry)?)).unwrap_or(die)
    }
}

fn is_layout_tag(tag: gimli::DwTag) -> bool {
    is_aggregate(tag) || tag == gimli::DW_TAG_enumeration_type
}

/// The definition that a type entry is, or that a typedef names directly.
fn definition(die: Die<'_>) -> Option<Die<'_>> {
    let defined = if die.tag() == gimli::DW_TAG_typedef { die.type_of()? } else { die };
    (is_layout_tag(defined.tag()) && !defined.has(gimli::DW_AT_declaration)).then_some(defined)
}

fn is_listed(die: Die<'_>, defined: Die<'_>) -> bool {
    let has_own_name = defined.has(gimli::DW_AT_name) || defined.has(gimli::DW_AT_specification);
    has_own_name != (die.tag() == gimli::DW_TAG_typedef)
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Equal for equal definitions: the name, the size, and each member's name, place and type name.
fn fingerprint(named: Die<'_>, defined: Die<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    let name = named.holder_of(gimli::DW_AT_name).and_then(|holder| holder.string(gimli::DW_AT_name));
    (name, defined.number(gimli::DW_AT_byte_size)).hash(&mut hasher);
    for child in defined.children() {
        match child.tag() {
            gimli::DW_TAG_enumerator => {
                (child.string(gimli::DW_AT_name), child.number(gimli::DW_AT_const_value)).hash(&mut hasher)
            }
            gimli::DW_TAG_member | gimli::DW_TAG_inheritance if !child.has(gimli::DW_AT_declaration) => {
                let place = child
                    .field_bits()
                    .map(|bits| (bits.offset, bits.size))
                    .ok_or_else(|| child.field_offset());
                let mut wrappers =
                    std::iter::successors(child.type_of(), |kind| kind.type_of()).take(MAX_HOPS);
                let type_name = wrappers.find_map(|kind| kind.string(gimli::DW_AT_name));
                (child.string(gimli::DW_AT_name), place, type_name).hash(&mut hasher);
            }
            _ => {}
        }
    }
    hasher.finish()
}
