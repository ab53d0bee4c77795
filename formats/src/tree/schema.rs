//! The description of a language's node kinds, stored beside each tree so that any reader can walk it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// The kinds and families of a language. A node's kind is an index into its kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schema {
    pub(super) kinds: Vec<KindSchema>,
    pub(super) families: Vec<Family>,
    fingerprint: u64,
    pub(super) rules: super::validate::LazyRules,
}

/// One kind of node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct KindSchema {
    /// Such as `Add`.
    pub name: String,
    /// In the order of the node's words.
    pub fields: Vec<FieldSchema>,
}

/// One field of a kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct FieldSchema {
    /// Such as `left`. It is the role of a child that the field holds.
    pub name: String,
    /// What it holds.
    pub holds: FieldType,
    /// Whether it may be absent. Only nodes and texts can be.
    pub optional: bool,
}

/// What a field holds. The name is the kind or family of a child; an empty one admits any.
#[derive(Clone, Debug, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[allow(missing_docs)]
pub enum FieldType {
    Node(String),
    List(String),
    Text,
    Number,
    Flag,
}

/// A named set of kinds and smaller families.
#[derive(Clone, Debug, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Family {
    /// Such as `Binary`.
    pub name: String,
    /// The names of its kinds and families.
    pub members: Vec<String>,
}

impl Schema {
    /// The most kinds, and the most families, that a language can have.
    pub const MAX_KINDS: usize = 1 << super::span::KIND_BITS;

    /// A schema made at run time. [`language!`](crate::language) makes one from a declaration.
    pub fn new(kinds: Vec<KindSchema>, families: Vec<Family>) -> Self {
        let fingerprint = FxBuildHasher.hash_one((&kinds, &families));
        Self { kinds, families, fingerprint, rules: Default::default() }
    }

    /// Every kind.
    pub fn kinds(&self) -> &[KindSchema] {
        &self.kinds
    }

    /// Every family.
    pub fn families(&self) -> &[Family] {
        &self.families
    }

    /// A quick form of `==`.
    #[inline]
    pub fn same_as(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }

    /// For each kind, whether it is `name` or belongs to that family at any remove.
    pub fn kinds_in(&self, name: &str) -> Vec<bool> {
        let mut unvisited: FxHashMap<&str, &Family> =
            self.families.iter().map(|family| (family.name.as_str(), family)).collect();
        let mut reached = rustc_hash::FxHashSet::default();
        let mut pending = vec![name];
        while let Some(name) = pending.pop() {
            reached.insert(name);
            if let Some(family) = unvisited.remove(name) {
                pending.extend(family.members.iter().map(String::as_str));
            }
        }
        self.kinds.iter().map(|kind| name.is_empty() || reached.contains(kind.name.as_str())).collect()
    }
}
