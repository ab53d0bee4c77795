//! What debuggers, backtraces and the browser are told: names, positions and types.

use std::fmt;

use super::{Scope, entity};

entity!(
    /// A source file of a unit.
    File,
    "file"
);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    /// The module whose tree [`Position::node`] indexes.
    pub module: String,
}

/// Where an instruction or a declaration comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: File,
    /// From 1. Code with no source has 0.
    pub line: u32,
    pub column: u32,
    /// A node of the file's parsed tree, or [`Position::NO_NODE`].
    pub node: u32,
    /// The innermost lexical scope. The builder fills it in.
    pub scope: Scope,
}

impl Position {
    pub const NO_NODE: u32 = u32::MAX;
    pub const NONE: Self = Self::new(File(0), 0, 0, Self::NO_NODE);

    pub const fn new(file: File, line: u32, column: u32, node: u32) -> Self {
        Self { file, line, column, node, scope: Scope::ROOT }
    }
}

/// A name for people: `move` within `["geo", "Point"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// Packages, namespaces and types, outermost first.
    pub within: Vec<String>,
    pub name: String,
}

impl Name {
    pub fn plain(name: &str) -> Self {
        Self { within: Vec::new(), name: name.to_owned() }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.within.iter().try_for_each(|outer| write!(f, "{outer}."))?;
        f.write_str(&self.name)
    }
}

entity!(
    /// A type as a debugger sees it. For a recursive one, push an `Opaque` and overwrite it later.
    DebugType,
    "type"
);

#[derive(Clone, Debug)]
pub struct DebugTypeData {
    /// As Tart spells it. A class and the references to it have the same name.
    pub name: Name,
    /// In bytes. For a class, the fixed part of an object.
    pub size: u32,
    pub kind: DebugKind,
}

#[derive(Clone, Debug)]
pub enum DebugKind {
    /// Nothing is known but the name and size.
    Opaque,
    Base(Encoding),
    /// A reference to a class, or a raw address. `None` points to nothing in particular.
    Pointer(Option<DebugType>),
    /// A struct or a tuple.
    Struct(Vec<Member>),
    /// An object, with offsets counted from its header. `members` leaves out those of `base`.
    Class {
        base: Option<DebugType>,
        members: Vec<Member>,
    },
    Enum {
        base: DebugType,
        constants: Vec<(String, i64)>,
    },
    Array {
        element: DebugType,
        count: u64,
    },
    /// An `int64` count, followed by that many elements. `ubyte` elements print as text.
    Flexible {
        element: DebugType,
    },
    /// Holds the member that is listed with the value of `tag`. `void` and `null` have no member.
    Union {
        tag: Member,
        variants: Vec<(u64, Option<Member>)>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Signed,
    Unsigned,
    Float,
    Bool,
    Char,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub ty: DebugType,
    pub offset: u32,
}

/// A named local or parameter.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: DebugType,
    pub position: Position,
    /// Parameters are listed in the order of their slots.
    pub is_parameter: bool,
    pub storage: Storage,
}

/// How a debugger gets from a slot to its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The slot is the variable.
    Direct,
    /// The slot holds a reference or an address, and the variable lies this far behind it.
    Behind(u32),
    /// The slot holds a reference and then an offset, whose sum is the variable's address.
    Interior,
}
