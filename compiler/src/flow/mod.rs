//! The flow graph: basic blocks of SSA instructions that know nothing of Tart's types.
//!
//! A [`Unit`] holds one module's symbols, functions, data and debug types. A [`Builder`] makes
//! each [`Function`]. Terms used throughout:
//!
//! - A *reference* ([`Type::Ref`]) is null or the address of an object's header, in the heap or in
//!   static data. The collector finds and updates every live value of this type.
//! - A *safepoint* is an instruction at which objects may move: a call, an allocation or a throw.
//!   A raw address into an object must not be used past one.
//! - A *slot* is a variable's stack memory. It is a root, and visible to a debugger, at exactly
//!   those instructions whose [`Position::scope`] lies within the slot's scope. Each declaration
//!   opens a scope of its own, so no edge, exceptional or not, has anything to begin or end.

mod builder;
mod debug;
mod function;
pub mod graph;
mod instruction;
pub mod listing;
pub mod lower;
mod object;
mod operands;
pub mod passes;
mod print;
mod unit;
mod verify;

#[path = "../../runtime/abi.rs"]
pub mod abi;

pub use builder::Builder;
pub use debug::*;
pub use function::*;
pub use instruction::*;
pub use object::ObjectShape;
pub use unit::*;
pub use verify::verify;

/// Declares a typed index, printed as `prefix` and its number.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}
use entity;
