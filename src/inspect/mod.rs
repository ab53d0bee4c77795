//! What a binary holds. [`Binary`] is the way in, and each module adds its questions to it.
//! Answers are plain data; nothing here prints, paints or knows a compiler.

mod binary;
pub mod cancellation;
pub mod code;
mod cursor;
pub mod diff;
pub mod dwarf;
pub mod elf;
mod error;
mod go;
pub mod graph;
pub mod names;
mod range_map;
pub mod roots;
pub mod selection;
pub mod source;
pub mod summary;
pub mod sync;
pub mod text;
mod trace;
pub mod tree;
pub mod verify;

pub use binary::{Binary, Kind};
pub use code::{Disassembler, Instruction, Piece, Reference, ReferenceKind, Register, Role, Slot, Syntax};
pub use dwarf::{Entry, EntryId, Frame, LineSpan, Location, Position, SourceFile, TypeLayout, Variable};
pub use elf::{Access, Section};
pub use error::{OpenError, Unreadable};
pub use graph::machine::{Block, Cfg, CfgEdge, Exit};
pub use names::{LookupError, Symbol, SymbolKind, demangle};
