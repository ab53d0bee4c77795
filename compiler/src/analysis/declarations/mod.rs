//! What is declared outside function bodies, each part worked out on first use.

mod attributes;
mod bodies;
mod checks;
mod dispatch;
mod enums;
mod hierarchy;
mod imports;
mod members;
mod overriding;
mod reflection;
mod signatures;
mod templates;
mod variables;

pub(super) use attributes::Attribute;
pub use attributes::Known;
pub use dispatch::{Dispatch, Vtable};
pub(super) use members::Members;
pub(super) use templates::{Form, TemplateArgument};
pub(super) use variables::Variable;
