//! Values, instructions and terminators.

use smallvec::SmallVec;

use super::{Block, Position, Slot, Symbol, entity};

/// A scalar. `bool` is an `I8` that is 0 or 1, and a raw address is an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Ref,
}

impl Type {
    pub const fn size(self) -> u32 {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ref => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        self.size() * 8
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Keeps as many low bits as this type has.
    pub const fn wrap(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }

    /// Reads the low bits as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }
}

entity!(
    /// An SSA value: a block's parameter or an instruction's result.
    Value,
    "v"
);

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub results: Values,
    pub position: Position,
}

/// What an instruction does. Where the operands do not imply the result's type, that type decides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a number, zero-extended; or 0 for a null reference.
    Constant(u64),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Compare(Comparison, Value, Value),
    Convert(Conversion, Value),
    /// The second value if the first is not zero, else the third.
    Select(Value, Value, Value),
    /// The address of a place, as an `I64`; or of a static object, as a `Ref`.
    Address(Place),
    /// An `immutable` place never changes once it can be read: a header, a count, a method table.
    Load {
        from: Place,
        immutable: bool,
    },
    /// Has a write barrier if the value is a reference and the place may be in the heap.
    Store {
        to: Place,
        value: Value,
    },
    /// Copies `count` elements, or one. The ranges may overlap. Has a write barrier as `Store` has.
    Copy {
        to: Place,
        from: Place,
        count: Option<Value>,
        element: Box<Element>,
    },
    Zero {
        to: Place,
        size: u32,
    },
    /// Atomically stores `new` if the place holds `expected`, and gives a `bool` that says so.
    CompareAndSwap {
        place: Place,
        expected: Value,
        new: Value,
    },
    /// Stops the program with a backtrace if the reference is null.
    CheckNull(Value),
    /// A zeroed object of `size` bytes, header included. See [`super::ObjectShape`].
    Allocate {
        descriptor: Symbol,
        size: u32,
        flexible: Option<Flexible>,
    },
    Call {
        convention: Convention,
        callee: Callee,
        arguments: Values,
    },
}

/// The layout of what [`Op::Copy`] copies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub size: u32,
    pub references: Vec<u32>,
}

/// The flexible array of a new object. The allocation stores `count`, an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flexible {
    pub count: Value,
    pub element_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of an integer or a float.
    Negate,
    /// Flips every bit.
    Not,
    Sqrt,
    LeadingZeros,
    TrailingZeros,
}

/// Both operands have the result's type, but for a shift's count, which is any integer.
///
/// Integers wrap, `MIN / -1` too; a zero divisor stops the program with a backtrace; a count is
/// taken modulo the width. Floats use the first five, where `Remainder` is C's `fmod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    UnsignedDivide,
    UnsignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
}

/// Floats use the first four, of which only `NotEqual` holds for a NaN. References use the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// Between any two numbers, where the integer (the source, if both are) is signed. A float
    /// becomes an integer by truncating and saturating, and NaN becomes 0.
    Signed,
    /// The same, where the integer is unsigned.
    Unsigned,
    /// The same bits as another type of the same size. `Ref` and `I64` convert so.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    Tart,
    /// System V, with at most two results. The caller widens small integers to `I32`, as C expects.
    C,
    /// The same, for a function that never calls Tart, and so neither throws nor collects.
    Leaf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Symbol),
    /// The address of a function, as an `I64`.
    Indirect(Value),
}

/// A memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Slot(Slot),
    Symbol(Symbol),
    /// An `I64` address, which may point anywhere.
    Raw(Value),
    /// The fixed part of the object behind a reference that is not null.
    Object(Value),
    /// A reference and an `I64` count of bytes, which lead into the object's flexible array.
    Element(Value, Value),
    /// A reference and an `I64` count of bytes, which lead anywhere in the object; or null and an
    /// absolute address. A struct's `self` travels so.
    Interior(Value, Value),
}

impl Place {
    /// The place `bytes` further on.
    #[must_use]
    pub const fn plus(self, bytes: u32) -> Self {
        Self { base: self.base, offset: self.offset + bytes as i32 }
    }
}

impl From<Base> for Place {
    fn from(base: Base) -> Self {
        Self { base, offset: 0 }
    }
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Base::Slot(slot).into()
    }
}

impl From<Symbol> for Place {
    fn from(symbol: Symbol) -> Self {
        Base::Symbol(symbol).into()
    }
}

/// A jump's target, and the values of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub arguments: Values,
}

impl Edge {
    pub fn new(block: Block, arguments: &[Value]) -> Self {
        Self { block, arguments: arguments.into() }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the integer is not zero.
    Branch(Value, [Edge; 2]),
    /// Takes the edge with the index of the matching key, or else the last, which has no key.
    /// Keys are distinct, and zero-extended.
    Switch {
        value: Value,
        keys: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Values),
    Throw(Value),
    /// Control never gets here.
    Unreachable,
}

impl Op {
    /// Whether it gives one value and changes nothing. A division may still trap.
    pub fn only_computes(&self) -> bool {
        match self {
            Self::Constant(_)
            | Self::Unary(..)
            | Self::Binary(..)
            | Self::Compare(..)
            | Self::Convert(..)
            | Self::Select(..)
            | Self::Address(_)
            | Self::Load { .. } => true,
            Self::Store { .. }
            | Self::Copy { .. }
            | Self::Zero { .. }
            | Self::CompareAndSwap { .. }
            | Self::CheckNull(_)
            | Self::Allocate { .. }
            | Self::Call { .. } => false,
        }
    }

    pub fn can_throw(&self) -> bool {
        matches!(self, Self::Call { convention: Convention::Tart | Convention::C, .. })
    }

    pub fn is_safepoint(&self) -> bool {
        self.can_throw() || matches!(self, Self::Allocate { .. })
    }
}

impl Terminator {
    pub fn edges(&self) -> std::slice::Iter<'_, Edge> {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge).iter(),
            Self::Branch(_, edges) => edges.iter(),
            Self::Switch { edges, .. } => edges.iter(),
            Self::Return(_) | Self::Throw(_) | Self::Unreachable => [].iter(),
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::Throw(_) | Self::Unreachable => &mut [],
        }
    }
}
