//! Address ranges that may overlap, searched by address.

use std::ops::Range;

pub(crate) struct RangeMap<T> {
    entries: Vec<(Range<u64>, T)>,
    /// The furthest end among the entries up to each index, which tells a search when to stop.
    reach: Vec<u64>,
}

impl<T> RangeMap<T> {
    /// The entries that contain `address`, the latest start first.
    pub fn at(&self, address: u64) -> impl Iterator<Item = &(Range<u64>, T)> {
        self.overlapping(address..address.saturating_add(1))
    }

    /// The entries that share an address with `range`, the latest start first.
    pub fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &(Range<u64>, T)> {
        let after = self.entries.partition_point(|(entry, _)| entry.start < range.end);
        (0..after)
            .rev()
            .take_while(move |&index| self.reach[index] > range.start)
            .map(|index| &self.entries[index])
            .filter(move |(entry, _)| entry.end > range.start)
    }

    pub fn entries(&self) -> &[(Range<u64>, T)] {
        &self.entries
    }
}

impl<T> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    fn from_iter<I: IntoIterator<Item = (Range<u64>, T)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().filter(|(range, _)| !range.is_empty()).collect();
        // Among equal starts, searches then meet the entries in the order given.
        entries.reverse();
        entries.sort_by_key(|(range, _)| range.start);
        let mut furthest = 0;
        let reach = entries.iter().map(|(range, _)| {
            furthest = range.end.max(furthest);
            furthest
        });
        RangeMap { reach: reach.collect(), entries }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_long_range_behind_short_ones() {
        let map: RangeMap<char> =
            [(0..100, 'a'), (10..20, 'b'), (10..12, 'c'), (30..30, 'd')].into_iter().collect();
        let at = |address| map.at(address).map(|entry| entry.1).collect::<String>();
        assert_eq!([at(11), at(30), at(100)], ["bca", "a", ""]);
    }
}
