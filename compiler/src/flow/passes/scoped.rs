//! A table of facts, each of which holds from some block on.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::flow::Block;
use crate::flow::graph::Dominators;

/// Facts that hold in the blocks that some block dominates.
pub struct Scoped<K, V>(FxHashMap<K, SmallVec<[(Block, V); 1]>>);

impl<K: Hash + Eq, V: Copy> Scoped<K, V> {
    /// Only this many of the latest facts about a key are tried, which keeps the search short.
    const MOST_TRIED: usize = 8;

    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub fn insert(&mut self, from: Block, key: K, value: V) {
        self.0.entry(key).or_default().push((from, value));
    }

    pub fn at(&self, dominators: &Dominators, block: Block, key: &K) -> impl Iterator<Item = V> {
        let latest = self.0.get(key).into_iter().flatten().rev().take(Self::MOST_TRIED);
        latest.filter(move |&&(from, _)| dominators.dominates(from, block)).map(|&(_, value)| value)
    }
}
