//! Garbage-collection roots: one model, read from Tatin's, LLVM's, Go's and OCaml's tables.

mod frame;
mod go;
mod llvm;
mod naming;
mod ocaml;
mod tatin;

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

pub use frame::{FrameSlot, SlotUse};

use super::{Binary, Register, Slot, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootFormat {
    Tatin,
    Llvm,
    Go,
    Ocaml,
}

impl RootFormat {
    pub fn name(self) -> &'static str {
        match self {
            RootFormat::Tatin => "tatin",
            RootFormat::Llvm => "llvm",
            RootFormat::Go => "go",
            RootFormat::Ocaml => "ocaml",
        }
    }
}

/// A call during which the collector may run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Safepoint {
    pub format: RootFormat,
    /// The start of the function that the table gives it to, if it says.
    pub function: Option<u64>,
    pub return_address: u64,
    /// From `rsp` at the call up to the end of the return address, if the table says.
    pub frame_size: Option<u64>,
    pub roots: Vec<Root>,
    /// LLVM's deoptimisation state. These are not roots.
    pub deopt: Vec<DeoptValue>,
    /// Go's address-taken variables, which are scanned only if a live pointer leads to them.
    pub stack_objects: Vec<StackObject>,
}

/// A register, or the word in memory at an offset from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Register(Register),
    Memory(Slot),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub place: Place,
    /// For a pointer into an object, where the pointer to the object itself is.
    pub base: Option<Place>,
    pub name: Option<RootName>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RootName {
    pub variable: String,
    /// The path to the reference inside the variable, such as `.items[2]`.
    pub field: Option<String>,
    pub type_name: Option<String>,
    pub source: NameSource,
}

/// How we know which variable a root is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameSource {
    /// The compiler recorded it beside the table.
    Record,
    /// DWARF puts the variable in that place at the call.
    Dwarf,
    /// On every path, the value was copied there from where DWARF put the variable.
    DataFlow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeoptValue {
    In(Place),
    AddressOf(Slot),
    Constant(i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackObject {
    pub slot: Slot,
    pub size: u64,
    pub name: Option<RootName>,
}

/// A global that holds references.
#[derive(Clone, Debug)]
pub struct StaticRoot {
    pub format: RootFormat,
    pub name: Option<String>,
    pub address: u64,
    /// The offset of each reference, with its path such as `.next` if DWARF has the type.
    pub references: Vec<(u64, Option<String>)>,
}

impl NameSource {
    pub fn name(self) -> &'static str {
        match self {
            NameSource::Record => "record",
            NameSource::Dwarf => "dwarf",
            NameSource::DataFlow => "data flow",
        }
    }
}

impl Place {
    pub fn register(self) -> Register {
        match self {
            Place::Register(register) | Place::Memory(Slot { register, .. }) => register,
        }
    }

    pub fn offset(self) -> Option<i64> {
        match self {
            Place::Register(_) => None,
            Place::Memory(slot) => Some(slot.offset),
        }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Register(register) => register.fmt(out),
            Place::Memory(slot) => write!(out, "[{slot}]"),
        }
    }
}

impl Display for DeoptValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DeoptValue::In(place) => place.fmt(out),
            DeoptValue::AddressOf(slot) => slot.fmt(out),
            DeoptValue::Constant(constant) => constant.fmt(out),
        }
    }
}

impl Display for RootName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.variable, self.field.as_deref().unwrap_or_default())
    }
}

impl Root {
    fn at(place: Place) -> Root {
        Root { place, base: None, name: None }
    }
}

impl Safepoint {
    fn new(
        format: RootFormat,
        function: Option<u64>,
        return_address: u64,
        frame_size: Option<u64>,
    ) -> Safepoint {
        Safepoint {
            format,
            function,
            return_address,
            frame_size,
            roots: Vec::new(),
            deopt: Vec::new(),
            stack_objects: Vec::new(),
        }
    }

    /// An address inside the call instruction. The return address may be past the end of the function.
    pub fn call_address(&self) -> u64 {
        self.return_address.wrapping_sub(1)
    }

    /// An address inside the function that it belongs to.
    pub fn owner(&self) -> u64 {
        self.function.unwrap_or(self.call_address())
    }
}

#[derive(Default)]
pub(crate) struct RootTables {
    tatin: OnceLock<tatin::Index>,
    /// LLVM's and OCaml's tables are in no order, so they are read whole and sorted by owner.
    listed: OnceLock<Vec<Safepoint>>,
    ocaml_tables: OnceLock<Vec<u64>>,
}

impl Binary {
    /// The kinds of root table that the file has.
    pub fn root_formats(&self) -> Vec<RootFormat> {
        let formats = [
            (RootFormat::Tatin, tatin::is_present(self)),
            (RootFormat::Llvm, self.has_section(llvm::SECTION)),
            (RootFormat::Go, self.go_module().is_some()),
            (RootFormat::Ocaml, !ocaml::tables(self).is_empty()),
        ];
        formats.into_iter().filter_map(|(format, is_present)| is_present.then_some(format)).collect()
    }

    /// The safepoints of a function in address order, with their roots named where that can be known.
    pub fn safepoints(&self, function: &Symbol) -> Vec<Safepoint> {
        let mut safepoints = self.recorded_safepoints(function.range());
        naming::name_roots(self, function, &mut safepoints);
        safepoints
    }

    /// Every safepoint, function by function, then any that belong to no known function.
    pub fn all_safepoints(&self) -> Vec<Safepoint> {
        self.prepare_root_tables();
        let functions = self.distinct_functions().into_par_iter();
        let owned = functions.flat_map_iter(|function| {
            // A function with a second entry point inside it must not list that one's calls again.
            let is_own = move |safepoint: &Safepoint| {
                self.function_at(safepoint.owner()).is_some_and(|owner| owner.address == function.address)
            };
            self.safepoints(function).into_iter().filter(is_own)
        });
        let mut safepoints: Vec<Safepoint> = owned.collect();
        safepoints.extend(self.stray_safepoints());
        safepoints
    }

    /// Reads what every function's lookup needs, before threads ask for it.
    pub(crate) fn prepare_root_tables(&self) {
        self.recorded_safepoints(0..0);
    }

    pub(crate) fn stray_safepoints(&self) -> Vec<Safepoint> {
        let has_no_function = |address: u64| self.function_at(address).is_none();
        let listed =
            self.listed_safepoints().iter().filter(|safepoint| has_no_function(safepoint.owner())).cloned();
        let own = tatin::functions(self).filter(|&start| has_no_function(start));
        listed.chain(own.flat_map(|start| tatin::safepoints(self, start..start.saturating_add(1)))).collect()
    }

    /// The safepoints of the functions in `code`, as the tables have them.
    pub(crate) fn recorded_safepoints(&self, code: Range<u64>) -> Vec<Safepoint> {
        let listed = self.listed_safepoints();
        let rest = &listed[listed.partition_point(|safepoint| safepoint.owner() < code.start)..];
        let mut safepoints = rest[..rest.partition_point(|safepoint| safepoint.owner() < code.end)].to_vec();
        safepoints.extend(tatin::safepoints(self, code.clone()));
        safepoints.extend(go::safepoints(self, code));
        safepoints.sort_by_key(|safepoint| safepoint.return_address);
        safepoints
    }

    fn listed_safepoints(&self) -> &[Safepoint] {
        self.roots.listed.get_or_init(|| {
            let mut safepoints = llvm::safepoints(self);
            safepoints.extend(ocaml::safepoints(self));
            safepoints.sort_by_key(Safepoint::owner);
            safepoints
        })
    }

    /// The globals that the collector scans, in address order.
    pub fn static_roots(&self) -> Vec<StaticRoot> {
        let found = [
            (RootFormat::Tatin, tatin::statics(self)),
            (RootFormat::Go, go::statics(self)),
            (RootFormat::Ocaml, ocaml::statics(self)),
        ];
        let mut roots = Vec::new();
        for (format, globals) in found {
            roots.extend(globals.into_iter().map(|(address, offsets)| {
                let global = self.global_at(address).filter(|global| global.address == address);
                let kind = global.and_then(|global| self.global_die(global)?.type_of());
                let references =
                    offsets.into_iter().map(|offset| (offset, kind.and_then(|kind| kind.path_to(offset))));
                StaticRoot {
                    format,
                    name: global.map(|global| global.name().into_owned()),
                    address,
                    references: references.collect(),
                }
            }));
        }
        roots.sort_by_key(|root| root.address);
        roots
    }
}

/// A global's address, and the offsets of its references.
type Global = (u64, Vec<u64>);
