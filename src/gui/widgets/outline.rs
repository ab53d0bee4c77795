//! A tree as the flat list of its visible nodes. Children are asked for when their parent opens.

/// `children` gives each child of a node, and whether it has children of its own.
pub struct Outline<K> {
    pub rows: Vec<OutlineRow<K>>,
}

pub struct OutlineRow<K> {
    pub key: K,
    pub depth: usize,
    /// `None` for a leaf.
    pub open: Option<bool>,
}

impl<K> Default for Outline<K> {
    fn default() -> Self {
        Self { rows: Vec::new() }
    }
}

impl<K: PartialEq> Outline<K> {
    pub fn new(roots: Vec<(K, bool)>) -> Self {
        Self { rows: closed(roots, 0).collect() }
    }

    pub fn toggle(&mut self, index: usize, children: impl Fn(&K) -> Vec<(K, bool)>) {
        let Some(OutlineRow { key, depth, open: Some(open) }) = self.rows.get_mut(index) else { return };
        *open = !*open;
        let shown = closed(if *open { children(key) } else { Vec::new() }, *depth + 1);
        self.rows.splice(index + 1..self.end_of(index), shown);
    }

    /// Opens each node of `path`, which starts at a root. Returns the row of the last one that exists.
    pub fn open_path(&mut self, path: &[K], children: impl Fn(&K) -> Vec<(K, bool)>) -> Option<usize> {
        let mut found = None;
        for (depth, key) in path.iter().enumerate() {
            let start = found.map_or(0, |parent| parent + 1);
            let mut siblings = self.rows[start..].iter().take_while(|row| row.depth >= depth);
            let Some(index) = siblings.position(|row| row.depth == depth && row.key == *key) else { break };
            found = Some(start + index);
            if self.rows[start + index].open == Some(false) {
                self.toggle(start + index, &children);
            }
        }
        found
    }

    /// Opens the nodes below `index` in reading order, until about `budget` rows have been added.
    pub fn open_below(&mut self, index: usize, budget: usize, children: impl Fn(&K) -> Vec<(K, bool)>) {
        let (limit, depth) = (self.rows.len() + budget, self.rows[index].depth);
        let mut next = index + 1;
        while let Some(row) = self.rows.get(next).filter(|row| row.depth > depth && self.rows.len() < limit) {
            if row.open == Some(false) {
                self.toggle(next, &children);
            }
            next += 1;
        }
    }

    /// The row after the visible descendants of `index`.
    pub fn end_of(&self, index: usize) -> usize {
        index + 1 + self.rows[index + 1..].iter().take_while(|row| row.depth > self.rows[index].depth).count()
    }
}

fn closed<K>(nodes: Vec<(K, bool)>, depth: usize) -> impl Iterator<Item = OutlineRow<K>> {
    nodes.into_iter().map(move |(key, has_children)| OutlineRow {
        key,
        depth,
        open: has_children.then_some(false),
    })
}
