//! A compiler's own graphs of a function, mapped to tree nodes and to machine code.
//!
//! Each function is one record, so that reading one costs nothing for the others. The records have
//! no relocations and outlive code that the linker drops or merges. The symbol and
//! [`Frames::code_hash`](crate::roots::Frames::code_hash) together find the record of linked code.

mod codec;

use std::ops::Range;

use crate::Error;
use crate::record::{self, Format, Record};
use codec::{Codec, Reader};

/// Holds a [`Function`] record for each function.
pub const SECTION: &str = ".debug_tatin_flow";

const FORMAT: Format = Format { magic: *b"TFLO", version: 1 };

/// One function at every recorded stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function<'a> {
    /// The link symbol.
    pub symbol: &'a str,
    /// As in the function's [`Frames`](crate::roots::Frames).
    pub code_hash: u32,
    /// What [`Origin::file`] indexes.
    pub files: Vec<File<'a>>,
    /// What each entry of [`Frames::roots`](crate::roots::Frames::roots) holds, at the same index.
    pub roots: Vec<RootName<'a>>,
    /// In the order in which the compiler made them.
    pub stages: Vec<Stage<'a>>,
}

/// A source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct File<'a> {
    /// As in the line table.
    pub path: &'a str,
    /// The module whose parsed tree [`Origin::node`] indexes.
    pub module: &'a str,
}

/// The variable that a root holds. Both fields are empty for a temporary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RootName<'a> {
    /// A variable, or a part of one such as `entry.key`.
    pub variable: std::borrow::Cow<'a, str>,
    /// Its type.
    pub type_name: std::borrow::Cow<'a, str>,
}

/// The graph after one stage or pass.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stage<'a> {
    /// Such as `flow`, `inline` or `ssa`. Distinct within a function.
    pub name: &'a str,
    /// The entry comes first.
    pub blocks: Vec<Block<'a>>,
    /// Sorted and disjoint. Empty for a stage that was not mapped to machine code.
    pub code: Vec<Code>,
}

/// A basic block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block<'a> {
    /// Its name and parameters, as printed.
    pub label: &'a str,
    /// The terminator comes last.
    pub instructions: Vec<Instruction<'a>>,
    /// Indices into [`Stage::blocks`], in the terminator's order: for a branch, the taken edge first.
    pub successors: Vec<u32>,
    /// The block that an exception leads to.
    pub handler: Option<u32>,
}

/// One line of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'a> {
    /// As printed.
    pub text: &'a str,
    /// Where it comes from.
    pub origin: Origin,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// An index into [`Function::files`]. Means nothing if `line` is 0.
    pub file: u32,
    /// From 1, or 0 if unknown.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
    /// A node of the file's parsed tree.
    pub node: Option<u32>,
}

/// Machine code that one instruction became.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// In bytes from the function's start.
    pub range: Range<u32>,
    /// An index into [`Stage::blocks`].
    pub block: u32,
    /// An index into [`Block::instructions`].
    pub instruction: u32,
}

impl Function<'_> {
    /// One record.
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        let mut payload = Vec::new();
        self.encode(&mut payload);
        FORMAT.write(&payload)
    }

    fn indices_are_in_range(&self) -> bool {
        self.stages.iter().all(|stage| {
            let block = |index: u32| stage.blocks.get(index as usize);
            let has_file = |origin: Origin| origin.line == 0 || (origin.file as usize) < self.files.len();
            let is_sound = |it: &Block<'_>| {
                it.successors.iter().chain(&it.handler).all(|&next| block(next).is_some())
                    && it.instructions.iter().all(|instruction| has_file(instruction.origin))
            };
            let is_mapped = |code: &Code| {
                block(code.block).is_some_and(|it| (code.instruction as usize) < it.instructions.len())
            };
            stage.blocks.iter().all(is_sound) && stage.code.iter().all(is_mapped)
        })
    }
}

/// A function's record, of which only the name has been read.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// As [`Function::symbol`].
    pub symbol: &'a str,
    /// As [`Function::code_hash`].
    pub code_hash: u32,
    record: Record<'a>,
}

impl<'a> Entry<'a> {
    /// Checks and reads the whole record.
    pub fn read(&self) -> Result<Function<'a>, Error> {
        let function = Function::decode(&mut Reader(self.record.payload(FORMAT)?));
        let function =
            function.ok_or_else(|| self.record.malformed("a field is cut short or out of range"))?;
        if function.indices_are_in_range() {
            Ok(function)
        } else {
            Err(self.record.malformed("an index leads nowhere"))
        }
    }
}

/// The functions of a [`SECTION`].
pub fn functions(section: &[u8]) -> impl Iterator<Item = Result<Entry<'_>, Error>> {
    let is_tree =
        |record: &Result<Record<'_>, Error>| record.as_ref().is_ok_and(|it| it.is(crate::stages::FORMAT));
    record::records(section).filter(move |record| !is_tree(record)).map(|record| {
        let record = record?;
        let mut reader = Reader(&section[record.offset + record::HEADER_SIZE..record.end()]);
        match (record.format == FORMAT, Codec::decode(&mut reader), Codec::decode(&mut reader)) {
            (true, Some(symbol), Some(code_hash)) => Ok(Entry { symbol, code_hash, record }),
            _ => {
                Err(record.payload(FORMAT).err().unwrap_or_else(|| record.malformed("it names no function")))
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Function<'static> {
        let origin = Origin { file: 0, line: 300, column: 5, node: Some(70_000) };
        let instructions = vec![Instruction { text: "jump b0", origin }];
        let block = Block { label: "b0", instructions, successors: vec![0], handler: None };
        let code = vec![Code { range: 4..9, block: 0, instruction: 0 }];
        Function {
            symbol: "app.spin()",
            code_hash: u32::MAX,
            files: vec![File { path: "Main.tart", module: "Main" }],
            roots: vec![RootName { variable: "entry.key".into(), type_name: "String".into() }],
            stages: vec![Stage { name: "flow", blocks: vec![block], code }],
        }
    }

    #[test]
    fn a_function_reads_back() {
        let section = example().write().unwrap();
        let entry = functions(&section).next().unwrap().unwrap();
        assert_eq!((entry.symbol, entry.code_hash), ("app.spin()", u32::MAX));
        assert_eq!(entry.read(), Ok(example()));
    }

    #[test]
    fn an_edge_to_nowhere_is_refused() {
        let mut function = example();
        function.stages[0].blocks[0].handler = Some(1);
        let section = function.write().unwrap();
        assert!(matches!(functions(&section).next().unwrap().unwrap().read(), Err(Error::Malformed { .. })));
    }

    #[test]
    fn every_short_payload_is_refused() {
        let mut payload = Vec::new();
        example().encode(&mut payload);
        for length in 0..payload.len() {
            assert_eq!(Function::decode(&mut Reader(&payload[..length])), None);
        }
    }
}
