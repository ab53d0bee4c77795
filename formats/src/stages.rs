//! The trees of a module's later stages, which lie among the flow records when a compiler is asked for them.

use rkyv::rancor::BoxedError;
use rkyv::with::InlineAsBox;

use crate::Error;
use crate::record::{Format, Record, records};
use crate::tree::{StoredTree, Tree};

/// The framing of a [`StageTree`].
pub const FORMAT: Format = Format { magic: *b"TSTG", version: 1 };

/// A module's tree after one stage or pass. Its spans are in the sources of the module's own record.
#[derive(Clone, Debug, PartialEq)]
pub struct StageTree<'a> {
    /// The module's name.
    pub module: String,
    /// Such as `rewritten` or `typed`.
    pub stage: String,
    /// Each stage may have a schema of its own.
    pub tree: Tree<'a>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
struct StoredStage<'a> {
    #[rkyv(with = InlineAsBox)]
    module: &'a str,
    #[rkyv(with = InlineAsBox)]
    stage: &'a str,
    tree: StoredTree<'a>,
}

/// Every stage in a [`flow::SECTION`](crate::flow::SECTION), each module's in order.
pub fn read_section(section: &[u8]) -> impl Iterator<Item = Result<StageTree<'_>, Error>> {
    records(section)
        .filter(|record| !matches!(record, Ok(record) if !record.is(FORMAT)))
        .map(|record| StageTree::read(&record?))
}

impl<'a> StageTree<'a> {
    /// The bytes of the record.
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        FORMAT.write_archive(&StoredStage {
            module: &self.module,
            stage: &self.stage,
            tree: self.tree.stored(),
        })
    }

    /// Validates a record of [`FORMAT`]. The tree is read in place unless the record is misaligned or compressed.
    pub fn read(record: &Record<'a>) -> Result<Self, Error> {
        let payload = record.payload(FORMAT)?;
        match record.unpacked()? {
            None => StageTree::from_payload(payload),
            Some(copy) => StageTree::from_payload(&copy).map(StageTree::into_owned),
        }
        .map_err(|cause| record.malformed(cause))
    }

    fn from_payload(payload: &'a [u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let stored = rkyv::access::<ArchivedStoredStage<'static>, BoxedError>(payload)?;
        let tree = Tree::from_stored(&stored.tree, std::iter::empty())?;
        Ok(Self { module: stored.module.get().into(), stage: stored.stage.get().into(), tree })
    }

    /// A stage that no longer borrows from its section.
    pub fn into_owned(self) -> StageTree<'static> {
        StageTree { module: self.module, stage: self.stage, tree: self.tree.into_owned() }
    }
}
