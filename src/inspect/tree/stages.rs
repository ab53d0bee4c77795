//! The trees that `tartc --stages` keeps of each pass, and what each pass changed.

use rustc_hash::{FxHashMap, FxHashSet};
use tatin_formats::flow;
use tatin_formats::stages::{StageTree, read_section};
use tatin_formats::tree::{Node, NodeId, Tree};

use super::{StoredModule, describe};
use crate::inspect::Binary;

/// The stage that every module with a tree has.
pub const PARSED: &str = "parsed";

impl Binary {
    /// A module's trees, each with the name of its stage, in the order in which the compiler made them.
    pub fn tree_stages<'a>(&'a self, module: &'a StoredModule) -> Vec<(&'a str, &'a Tree<'static>)> {
        let later = self.stored_modules().stages.get_or_init(|| {
            let records =
                self.sections_named(flow::SECTION).into_iter().flat_map(|(_, bytes)| read_section(bytes));
            records
                .filter_map(|record| self.readable(flow::SECTION, record))
                .map(StageTree::into_owned)
                .collect()
        });
        let own =
            later.iter().filter(|it| it.module == module.info.name).map(|it| (it.stage.as_str(), &it.tree));
        module.tree.iter().map(|tree| (PARSED, tree)).chain(own).collect()
    }

    pub fn tree_at<'a>(&'a self, module: &'a StoredModule, stage: &str) -> Option<&'a Tree<'static>> {
        if stage == PARSED {
            return module.tree.as_ref();
        }
        self.tree_stages(module).into_iter().find(|(name, _)| *name == stage).map(|(_, tree)| tree)
    }
}

/// The nodes of `after` that `before` lacks, and how many of `before` are gone. A node is known by its kind,
/// name and place.
pub fn changes(before: &Tree<'_>, after: &Tree<'_>) -> (FxHashSet<NodeId>, usize) {
    let key = |node: Node<'_>| (node.kind().name.clone(), describe(node).name.map(String::from), node.span());
    let mut left: FxHashMap<_, usize> = FxHashMap::default();
    before.root().descendants().for_each(|node| *left.entry(key(node)).or_default() += 1);
    let mut is_new = |node: &Node<'_>| {
        left.get_mut(&key(*node)).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    let added = after.root().descendants().filter(&mut is_new).map(Node::id).collect();
    (added, left.values().sum())
}
