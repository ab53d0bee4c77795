//! The record of one compiled module: its tree, its sources and what its code depends on.

use rkyv::rancor::BoxedError;

use crate::Error;
use crate::record::{Format, Record, records};
use crate::source::{Hash, SourceRecord};
use crate::tree::{NodeId, StoredTree, Tree};

/// The framing of a [`Module`].
pub const FORMAT: Format = Format { magic: *b"TMOD", version: 1 };

/// The framing of a large module's *outline*: a [`Module`] with only what importing it needs, which comes
/// just before its full record.
pub const OUTLINE: Format = Format { magic: *b"TOUT", version: 1 };
/// A module's record is compressed if it has this many bytes. One that has is worth an outline.
pub const LARGE: usize = 512 << 10;

/// One module of any language.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module<'a> {
    /// Everything but the trees.
    pub info: ModuleInfo,
    /// The tree as parsed. A record that only stamps sources has none.
    pub tree: Option<Tree<'a>>,
}

/// What is known of a module beside its tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct ModuleInfo {
    /// Such as `tart` or `c`.
    pub language: String,
    /// Such as `geo.Point`.
    pub name: String,
    /// Its inputs. A [`Span::file`](crate::tree::Span::file) is an index into these.
    pub sources: Vec<SourceRecord>,
    /// Its declarations, outer ones first.
    pub declarations: Vec<Declaration>,
    /// What the code was built from and for, if the module can be imported.
    pub build: Option<Build>,
}

/// An entry of a module's index.
#[derive(Clone, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Declaration {
    /// The qualified name.
    pub name: String,
    /// Its node in the tree.
    pub node: NodeId,
    /// The symbol that the object defines for it, if it has code or storage.
    pub symbol: Option<String>,
}

/// The facts that decide whether a module's code still fits a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Build {
    /// Identifies the compiler's conventions. Code of different ABIs is never linked together.
    pub abi: String,
    /// Whether the code is optimised.
    pub optimized: bool,
    /// The processor that the code needs.
    pub cpu: String,
    /// The hash of everything in this module that other modules may compile against.
    pub interface: Hash,
    /// The modules that were consulted.
    pub imports: Vec<Import>,
    /// The compiler's own keys and values, which readers may show and need not understand.
    pub notes: Vec<(String, String)>,
}

/// A module that another was compiled against.
#[derive(Clone, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Import {
    /// Its name.
    pub module: String,
    /// Its [`Build::interface`], or `None` if the code relies on there being no such module.
    pub interface: Option<Hash>,
    /// The hash of its source, if ordinary bodies were taken from it to be inlined.
    pub bodies: Option<Hash>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
struct StoredModule<'a> {
    #[rkyv(with = rkyv::with::Inline)]
    info: &'a ModuleInfo,
    tree: Option<StoredTree<'a>>,
}

/// The bytes of the record of a module, from its borrowed parts.
pub fn write(info: &ModuleInfo, tree: Option<&Tree<'_>>) -> Result<Vec<u8>, Error> {
    FORMAT.write_deflating(&StoredModule { info, tree: tree.map(Tree::stored) }, LARGE)
}

/// The bytes of an [`OUTLINE`] record, which is never compressed.
pub fn write_outline(info: &ModuleInfo, tree: &Tree<'_>) -> Result<Vec<u8>, Error> {
    OUTLINE.write_archive(&StoredModule { info, tree: Some(tree.stored()) })
}

/// Every module in a section. A damaged record is one error, and the others still read.
pub fn read_section(section: &[u8]) -> impl Iterator<Item = Result<Module<'_>, Error>> {
    records(section)
        .filter(|record| !matches!(record, Ok(record) if !record.is(FORMAT)))
        .map(|record| Module::read(&record?))
}

impl<'a> Module<'a> {
    /// The bytes of the record, to be put in [`AST_SECTION`](crate::AST_SECTION).
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        write(&self.info, self.tree.as_ref())
    }

    /// Validates a record of [`FORMAT`] or [`OUTLINE`]. The tree is read in place unless the record is misaligned or compressed.
    pub fn read(record: &Record<'a>) -> Result<Self, Error> {
        let payload = record.payload(if record.is(OUTLINE) { OUTLINE } else { FORMAT })?;
        match record.unpacked()? {
            None => Module::from_payload(payload),
            Some(copy) => Module::from_payload(&copy).map(Module::into_owned),
        }
        .map_err(|cause| record.malformed(cause))
    }

    fn from_payload(payload: &'a [u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let stored = rkyv::access::<ArchivedStoredModule<'static>, BoxedError>(payload)?;
        let info: ModuleInfo = rkyv::deserialize::<_, BoxedError>(&stored.info)?;
        let indexed = info.declarations.iter().map(|declaration| declaration.node);
        let tree = match stored.tree.as_ref() {
            Some(tree) => Some(Tree::from_stored(tree, indexed)?),
            None if info.declarations.is_empty() => None,
            None => return Err("it has declarations and no tree".into()),
        };
        Ok(Self { info, tree })
    }

    /// A module that no longer borrows from its section.
    pub fn into_owned(self) -> Module<'static> {
        Module { info: self.info, tree: self.tree.map(Tree::into_owned) }
    }
}
