//! What differs between two builds. Code and data that merely moved do not differ.

mod code;
mod meaning;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

pub use code::{AlignedRow, align};

use super::dwarf::Member;
use super::{Binary, EntryId, Symbol, TypeLayout};
use crate::inspect::cancellation::is_wanted;
use meaning::{Meaning, is_compilers_own, stable_name, without_pointers};

#[derive(Clone, Debug)]
pub struct Difference {
    pub name: String,
    /// At least one is there.
    pub old: Option<Item>,
    pub new: Option<Item>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Function(Symbol),
    Global(Symbol),
    Type { entry: EntryId, size: Option<u64> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Changed,
    Added,
    Removed,
}

impl Change {
    fn between(has_old: bool, has_new: bool) -> Self {
        match (has_old, has_new) {
            (false, _) => Self::Added,
            (_, false) => Self::Removed,
            _ => Self::Changed,
        }
    }

    pub fn sign(self) -> char {
        match self {
            Self::Changed => '~',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl Item {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Function(_) => "function",
            Self::Global(_) => "global",
            Self::Type { .. } => "type",
        }
    }

    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Function(symbol) | Self::Global(symbol) => Some(symbol.size),
            Self::Type { size, .. } => *size,
        }
    }
}

impl Difference {
    pub fn change(&self) -> Change {
        Change::between(self.old.is_some(), self.new.is_some())
    }

    pub fn noun(&self) -> &'static str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", Item::noun)
    }

    /// The size, or the two sizes if they differ.
    pub fn sizes(&self) -> String {
        let mut sizes: Vec<String> =
            self.old.iter().chain(&self.new).filter_map(Item::size).map(|it| it.to_string()).collect();
        sizes.dedup();
        sizes.join(" → ")
    }
}

/// Functions, then globals, then types, each by name. Types are compared only if both builds have DWARF.
pub fn compare(old: &Binary, new: &Binary) -> Vec<Difference> {
    let mut found = compare_symbols([old, new], Binary::functions, Item::Function, code::summary);
    found.extend(compare_symbols([old, new], Binary::globals, Item::Global, contents));
    if old.has_dwarf() && new.has_dwarf() {
        let types = [old, new].map(|binary| {
            let summaries = binary.types().into_par_iter();
            summaries
                .map(|it| (it.name.clone(), it.name, Item::Type { entry: it.entry, size: it.size }))
                .collect()
        });
        let layout = |binary: &Binary, item: &Item| match item {
            Item::Type { entry, .. } => binary.type_layout(*entry).map(shape),
            Item::Function(_) | Item::Global(_) => None,
        };
        found.extend(pair_up([old, new], types, layout));
    }
    found
}

/// The function in `other` that stands for `function`: of its namesakes, the one in the same place among them.
pub fn counterpart<'a>(function: &Symbol, own: &Binary, other: &'a Binary) -> Option<&'a Symbol> {
    let is_namesake =
        |it: &&Symbol| stable_name(it) == stable_name(function) && !function.raw_name().is_empty();
    let place = own.functions().iter().filter(is_namesake).position(|it| it.address == function.address)?;
    other.functions().iter().filter(is_namesake).take(place + 1).last()
}

fn compare_symbols<S: PartialEq>(
    builds: [&Binary; 2],
    list: fn(&Binary) -> &[Symbol],
    item: fn(Symbol) -> Item,
    summary: fn(&Binary, &Symbol) -> S,
) -> Vec<Difference> {
    let entries = builds.map(|binary| {
        let own = list(binary).par_iter().filter(|symbol| symbol.size > 0 && !is_compilers_own(symbol));
        let key = |symbol: &Symbol| match stable_name(symbol) {
            // In a stripped file, only its instructions can identify a function.
            [] => format!("\0{:x}", code::fingerprint(binary, symbol)),
            name => String::from_utf8_lossy(name).into_owned(),
        };
        own.map(|symbol| (key(symbol), symbol.name().into_owned(), item(symbol.clone()))).collect()
    });
    pair_up(builds, entries, |binary, item| match item {
        Item::Function(symbol) | Item::Global(symbol) => Some(summary(binary, symbol)),
        Item::Type { .. } => None,
    })
}

/// Each entry is a key, a name and an item. Of those with one key, equal ones cancel and the rest pair in order.
fn pair_up<S: PartialEq>(
    builds: [&Binary; 2],
    entries: [Vec<(String, String, Item)>; 2],
    summary: impl Fn(&Binary, &Item) -> S + Sync,
) -> Vec<Difference> {
    let mut groups: BTreeMap<String, [Vec<(String, Item)>; 2]> = BTreeMap::new();
    for (side, entries) in entries.into_iter().enumerate() {
        entries
            .into_iter()
            .for_each(|(key, name, item)| groups.entry(key).or_default()[side].push((name, item)));
    }
    let differences = groups.into_par_iter().filter(|_| is_wanted()).flat_map_iter(|(_, [mut old, new])| {
        let mut unmatched: Vec<_> =
            new.into_iter().map(|entry| (summary(builds[1], &entry.1), entry)).rev().collect();
        old.retain(|(_, item)| {
            let own = summary(builds[0], item);
            unmatched
                .iter()
                .rposition(|(other, _)| *other == own)
                .map(|equal| unmatched.remove(equal))
                .is_none()
        });
        let (mut old, mut new) = (old.into_iter(), unmatched.into_iter().rev().map(|(_, entry)| entry));
        let pairs = std::iter::from_fn(|| {
            let (old, new) = (old.next(), new.next());
            let name = new.as_ref().or(old.as_ref())?.0.clone();
            Some(Difference { name, old: old.map(|(_, item)| item), new: new.map(|(_, item)| item) })
        });
        pairs.collect::<Vec<_>>()
    });
    let mut differences: Vec<Difference> = differences.collect();
    differences.sort_by(|a, b| a.name.cmp(&b.name));
    differences
}

/// A global's size, its bytes with every pointer blanked, and what those point to.
fn contents(binary: &Binary, global: &Symbol) -> (u64, Vec<u8>, Vec<(usize, Meaning)>) {
    let (bytes, pointers) = without_pointers(binary, global);
    let meanings =
        pointers.into_iter().map(|(offset, target)| (offset, Meaning::of(binary, target, 0, |_| false)));
    (global.size, bytes, meanings.collect())
}

/// What matters of a layout, without the entries that it happens to be described by.
fn shape(layout: TypeLayout) -> impl PartialEq {
    let fields = |members: Vec<Member>| {
        members.into_iter().map(|it| (it.extent(), it.name, it.type_name)).collect::<Vec<_>>()
    };
    let variants: Vec<_> =
        layout.variants.into_iter().map(|it| (it.name, it.discriminant, fields(it.members))).collect();
    (layout.kind, layout.size, fields(layout.members), variants, layout.enumerators)
}
