//! Which lines of an edited file are the recorded ones, told from their hashes.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this long the comparison settles for a coarser answer, which marks more lines as changed.
const PATIENCE: Duration = Duration::from_secs(2);
/// How far an insertion or removal is tried up and down among equal lines.
const FARTHEST_SLIDE: usize = 40;

/// Lines count from 1. With no edits, every line is where it was.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineMap {
    /// In order.
    pub edits: Vec<Edit>,
}

/// Some recorded lines, and those that now stand in their place. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

impl LineMap {
    /// Among equal lines, such as closing braces, an edit can be placed in several ways. The one whose
    /// recorded lines have the least `cost` is taken.
    pub fn new(old: &[u32], new: &[u32], cost: impl Fn(&Range<u32>) -> usize) -> Self {
        let operations = similar::capture_diff_slices_deadline(
            Algorithm::Patience,
            old,
            new,
            Some(Instant::now() + PATIENCE),
        );
        let equal_run = |index: Option<usize>| {
            let run = operations.get(index?).filter(|operation| operation.tag() == DiffTag::Equal)?;
            Some(run.old_range().len().min(FARTHEST_SLIDE))
        };
        let mut edits: Vec<Edit> = Vec::new();
        let mut passed = (0, 0);
        for (index, operation) in operations.iter().enumerate() {
            // Only the lengths are used: an insertion's index in the other text is not reliable.
            let (tag, old_part, new_part) = operation.as_tag_tuple();
            let (removed, added) = (passed.0..passed.0 + old_part.len(), passed.1..passed.1 + new_part.len());
            passed = (removed.end, added.end);
            let (lines, run) = match tag {
                DiffTag::Equal => continue,
                DiffTag::Insert => (new, added.clone()),
                DiffTag::Delete => (old, removed.clone()),
                DiffTag::Replace => (&[][..], 0..0),
            };
            let repeats = |a: usize, b: usize| lines.get(a).is_some_and(|line| lines.get(b) == Some(line));
            let up = (1..=equal_run(index.checked_sub(1)).unwrap_or(0))
                .take_while(|&by| run.start >= by && repeats(run.start - by, run.end - by));
            let down = (1..=equal_run(Some(index + 1)).unwrap_or(0))
                .take_while(|&by| repeats(run.start + by - 1, run.end + by - 1));
            let shifted = |range: &Range<usize>, by: isize| {
                let line = |index: usize| index.saturating_add_signed(by + 1) as u32;
                line(range.start)..line(range.end)
            };
            let slides = [0].into_iter().chain(up.map(|by| -(by as isize))).chain(down.map(|by| by as isize));
            let placings = slides.map(|by| Edit { old: shifted(&removed, by), new: shifted(&added, by) });
            let in_order =
                placings.filter(|edit| edits.last().is_none_or(|last| last.old.end <= edit.old.start));
            edits.extend(in_order.min_by_key(|edit| cost(&edit.old)));
        }
        Self { edits }
    }

    /// Where a recorded line is now, unless it changed.
    pub fn present(&self, recorded: u32) -> Option<u32> {
        self.across(recorded, |edit| (&edit.old, &edit.new)).ok()
    }

    /// Where a recorded line is now, or where what replaced it starts.
    pub fn nearest_present(&self, recorded: u32) -> u32 {
        self.across(recorded, |edit| (&edit.old, &edit.new)).unwrap_or_else(|near| near)
    }

    /// Which recorded line a present one is, unless it is new.
    pub fn recorded(&self, present: u32) -> Option<u32> {
        self.across(present, |edit| (&edit.new, &edit.old)).ok()
    }

    /// Whether recorded lines were removed just before this one, with nothing put in their place.
    pub fn follows_removal(&self, present: u32) -> bool {
        let after = self.edits.partition_point(|edit| edit.new.start < present);
        self.edits.get(after).is_some_and(|edit| edit.new == (present..present))
    }

    fn across(&self, line: u32, sides: impl Fn(&Edit) -> (&Range<u32>, &Range<u32>)) -> Result<u32, u32> {
        let before = self.edits.partition_point(|edit| sides(edit).0.start <= line);
        match self.edits[..before].last().map(sides) {
            None => Ok(line),
            Some((from, to)) if from.contains(&line) => Err(to.start),
            Some((from, to)) => Ok((line - from.end).saturating_add(to.end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

        #[test]
        fn a_kept_line_has_its_hash_and_maps_back(
            old in prop::collection::vec(0u32..4, 0..16),
            new in prop::collection::vec(0u32..4, 0..16),
        ) {
            let map = LineMap::new(&old, &new, |lines| lines.start as usize % 3);
            for line in 1..=old.len() as u32 {
                if let Some(present) = map.present(line) {
                    prop_assert_eq!(new.get(present as usize - 1), Some(&old[line as usize - 1]));
                    prop_assert_eq!(map.recorded(present), Some(line));
                }
            }
            prop_assert_eq!(map.edits.is_empty(), old == new);
        }
    }
}
