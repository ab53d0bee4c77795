//! One selection, seen from every side: whatever is picked, the source, tree node, code and DWARF that go with it.

mod bookmark;
mod listing;
mod query;
mod resolve;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tatin_formats::tree::{NodeId, Span};

pub use bookmark::Bookmark;
pub use listing::{Listing, Origin};
pub use query::split_place;

use super::sync::Sources;
use super::{Binary, EntryId, LineSpan, Position, Symbol, Syntax, TypeLayout, Variable};

/// How many files' line tables are kept turned around.
const FILES_KEPT: usize = 16;

/// Something that can be picked. Lines are numbered as when the binary was built.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A symbol if one starts there, otherwise the instruction or the byte.
    Address(u64),
    /// An instruction, or a block.
    Code(Vec<Range<u64>>),
    /// A source line, and the name on it that was pointed at. Line 0 is the file as a whole.
    Place(Position, Option<String>),
    /// A module, by its index, and a node of its parsed tree.
    Node(usize, NodeId),
    /// A stretch of a module's source, as a node of a later stage has.
    Span(usize, Span),
    Module(usize),
    Entry(EntryId),
    /// An index into [`Binary::sections`].
    Section(usize),
    /// A name, an address or `file:line`, as typed.
    Query(String),
    Bookmark(Bookmark),
    /// Wherever a newcomer would begin: `main`, the entry point, or the first function.
    Start,
}

impl Target {
    /// The instruction that includes `address`, even if a function starts there.
    pub fn instruction(address: u64) -> Self {
        Self::Code(std::iter::once(address..address.saturating_add(1)).collect())
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    /// The function or global that the target is, or is in.
    pub symbol: Option<Symbol>,
    /// The function on show. A target that has no code leaves the last one up.
    pub listing: Option<Arc<Listing>>,
    /// The target's code in that function, in address order.
    pub code: Vec<Range<u64>>,
    /// The first code in each other function that the target also gave code to.
    pub elsewhere: Vec<u64>,
    /// The instruction or byte to look at.
    pub address: Option<u64>,
    pub position: Option<Position>,
    /// The lines of that file which the target covers, in order.
    pub lines: Vec<u32>,
    /// A module, and the nodes from its root to the target's.
    pub node: Option<(usize, Vec<NodeId>)>,
    /// The last node's extent.
    pub span: Option<Span>,
    /// The DWARF entries from the unit to the target's.
    pub entries: Vec<EntryId>,
    pub variable: Option<Variable>,
    /// The target's type. As with the listing, the last one stays.
    pub layout: Option<Arc<TypeLayout>>,
    pub section: Option<usize>,
    pub module: Option<usize>,
    pub subject: Subject,
}

/// What was picked, as opposed to what follows from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Nothing,
    Function,
    Code,
    Line,
    Node,
    Variable,
    Global,
    Type,
    Entry,
    Module,
    Bytes,
}

impl Selection {
    /// Whether any of `range` is the target's code.
    pub fn touches(&self, range: &Range<u64>) -> bool {
        let after = self.code.partition_point(|own| own.end <= range.start);
        self.code.get(after).is_some_and(|own| own.start < range.end)
    }
}

type CodeOfFile = Arc<OnceLock<Arc<[LineSpan]>>>;

/// A binary with its sources, open for browsing.
pub struct Program {
    pub binary: Binary,
    pub sources: Sources,
    recent_files: Mutex<Vec<(Arc<str>, CodeOfFile)>>,
}

impl Program {
    pub fn new(binary: Binary, source_root: Option<&Path>) -> Self {
        Self { sources: Sources::new(&binary, source_root), binary, recent_files: Mutex::default() }
    }

    /// Everything that corresponds to `target`. Where that leaves a choice, it stays near `previous`.
    pub fn select(&self, target: &Target, previous: &Selection, syntax: Syntax) -> Result<Selection, String> {
        resolve::resolve(self, target, previous, syntax)
    }

    /// All the code that came from a file, by line and then address.
    pub fn code_of(&self, file: &Arc<str>) -> Arc<[LineSpan]> {
        let mut recent = self.recent_files.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent.iter().position(|(other, _)| other == file);
        let cell = known.map_or_else(CodeOfFile::default, |index| recent.remove(index).1);
        recent.insert(0, (file.clone(), cell.clone()));
        recent.truncate(FILES_KEPT);
        drop(recent);
        cell.get_or_init(|| self.sources.code_of(&self.binary, file).into()).clone()
    }

    /// `position`, with its file under the one name that selections use.
    pub fn named(&self, position: Position) -> Position {
        Position { file: self.sources.name_of(&position.file), ..position }
    }
}
