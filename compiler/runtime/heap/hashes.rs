//! Identity hashes. They lie beside the heap, so that a header is one plain word.

use alloc::vec::Vec;

use super::is_young;
use crate::tables::bucket;

pub struct IdentityHashes {
    young: Table,
    old: Table,
    issued: u64,
}

impl IdentityHashes {
    pub const fn new() -> Self {
        Self { young: Table::new(), old: Table::new(), issued: 0 }
    }

    /// The same run of a program gets the same hashes, wherever its objects lie.
    pub fn of(&mut self, object: u64) -> u64 {
        let table = if is_young(object) { &mut self.young } else { &mut self.old };
        table.get_or_insert(object, || {
            self.issued += 1;
            let spread = self.issued.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            spread ^ spread >> 32
        })
    }

    /// Follows a collection. `survivor` tells where an object has gone, unless it died.
    pub fn update(&mut self, major: bool, survivor: impl Fn(u64) -> Option<u64>) {
        let old = if major { self.old.take() } else { Vec::new() };
        self.old
            .reserve(old.iter().filter(|&&(object, _)| object != 0 && survivor(object).is_some()).count());
        for (object, hash) in old.into_iter().chain(self.young.take()).filter(|&(object, _)| object != 0) {
            if let Some(moved) = survivor(object) {
                self.old.get_or_insert(moved, || hash);
            }
        }
    }
}

/// Open addressing, from addresses to hashes. An address of 0 marks a free entry.
struct Table {
    entries: Vec<(u64, u64)>,
    count: usize,
}

impl Table {
    const fn new() -> Self {
        Self { entries: Vec::new(), count: 0 }
    }

    fn take(&mut self) -> Vec<(u64, u64)> {
        core::mem::replace(self, Self::new()).entries
    }

    fn reserve(&mut self, more: usize) {
        let needed = (self.count + more) * 3 / 2 + more.min(1);
        if needed > self.entries.len() {
            let entries = self.take();
            self.entries.resize(needed.next_power_of_two(), (0, 0));
            for (address, hash) in entries.into_iter().filter(|&(address, _)| address != 0) {
                self.get_or_insert(address, || hash);
            }
        }
    }

    fn get_or_insert(&mut self, address: u64, hash: impl FnOnce() -> u64) -> u64 {
        self.reserve(1);
        let index = self.find(address);
        if self.entries[index].0 == 0 {
            self.entries[index] = (address, hash());
            self.count += 1;
        }
        self.entries[index].1
    }

    fn find(&self, address: u64) -> usize {
        let mut index = bucket(address, self.entries.len());
        while ![0, address].contains(&self.entries[index].0) {
            index = (index + 1) & (self.entries.len() - 1);
        }
        index
    }
}
