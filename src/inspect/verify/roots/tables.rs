//! Checks each entry of a root table against the call that it describes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::values::Flow;
use crate::inspect::code::flow::Flow as Transfer;
use crate::inspect::roots::{Place, RootFormat, Safepoint};
use crate::inspect::trace::{Cell, Effects, Trace};
use crate::inspect::verify::{Check, Finding, Severity};
use crate::inspect::{Binary, Register, Symbol};

/// By the step that makes the call.
pub(super) type Placed<'a> = FxHashMap<usize, &'a Safepoint>;

/// Go never scans a frame at these, and leaves them the map of whichever call was laid out before.
const GO_CALLS_WITH_NO_MAP: [&str; 6] = [
    "runtime.gcWriteBarrier",
    "runtime.wbMove",
    "runtime.wbZero",
    "runtime.typedmemmove",
    "runtime.typedmemclr",
    "runtime.cgoCheck",
];

fn error(address: u64, message: String) -> Finding {
    Check::Roots.finding(Severity::Error, Some(address), message)
}

fn follows_no_call(safepoint: &Safepoint) -> Finding {
    let address = safepoint.return_address;
    error(
        address,
        format!(
            "the root table lists the return address {address:#x}, which follows no call in its function; the collector will not find the roots of the call that was meant"
        ),
    )
}

pub(super) fn too_large(function: &Symbol) -> Finding {
    let message = "this function has too many blocks and slots for its references to be followed; only its table was checked";
    Check::Roots.finding(Severity::Warning, Some(function.address), message.into())
}

/// The entries for code that no symbol covers.
pub(super) fn check_strays(binary: &Binary) -> Vec<Finding> {
    /// The lengths that a `call` can have.
    const LENGTHS: std::ops::RangeInclusive<u64> = 2..=8;
    let ends_a_call = |end: u64| {
        let is_call = |length| {
            binary
                .decode(end.saturating_sub(length)..end)
                .next()
                .is_some_and(|call| call.next_ip() == end && call.mnemonic() == iced_x86::Mnemonic::Call)
        };
        LENGTHS.into_iter().any(is_call)
    };
    binary
        .stray_safepoints()
        .iter()
        .filter(|safepoint| !ends_a_call(safepoint.return_address))
        .map(follows_no_call)
        .collect()
}

/// `safepoints` are in address order. Returns those that do follow a call.
pub(super) fn check_entries<'a>(
    trace: &Trace,
    safepoints: &'a [Safepoint],
    findings: &mut Vec<Finding>,
) -> Placed<'a> {
    let mut placed = Placed::default();
    let arguments = std::cell::LazyCell::new(|| cells_read(trace));
    for copies in safepoints.chunk_by(|a, b| a.return_address == b.return_address) {
        let safepoint = &copies[0];
        let is_its_call = |&index: &usize| {
            trace.steps[index].is_call()
                && trace.steps[index].instruction.next_ip() == safepoint.return_address
        };
        let Some(index) = trace.step_containing(safepoint.call_address()).filter(is_its_call) else {
            findings.push(follows_no_call(safepoint));
            continue;
        };
        let (step, call) = (&trace.steps[index], trace.steps[index].instruction.ip());
        let contents = |entry: &Safepoint| {
            (entry.frame_size, entry.roots.iter().map(|root| root.place).collect::<FxHashSet<Place>>())
        };
        if copies[1..].iter().any(|other| contents(other) != contents(safepoint)) {
            findings.push(error(call, format!("the root table has {} entries for this call, and they disagree; the collector may use the wrong one. Linking two builds of one inline function does this", copies.len())));
        }
        placed.insert(index, safepoint);
        for root in safepoint.roots.iter().filter(|_| trace.is_followed(step.block)) {
            let fault = match step.cell_of(root.place) {
                Some(Cell::Stack(offset))
                    if step.frame_offset(Register::RSP).is_some_and(|top| offset < top) =>
                {
                    "lies below the stack pointer, outside the frame"
                }
                Some(Cell::Stack(-15..0)) => "overlaps the return address",
                // Go says how large its arguments are. Elsewhere a slot above the frame must be one that the code uses.
                Some(cell @ Cell::Stack(0..))
                    if safepoint.format != RootFormat::Go && !arguments.contains(&cell) =>
                {
                    "lies outside the frame, in the caller's"
                }
                Some(Cell::Register(register))
                    if safepoint.format == RootFormat::Llvm && register == Register::RSP =>
                {
                    "is the stack pointer"
                }
                _ => continue,
            };
            findings.push(error(
                call,
                format!(
                    "the root {} {fault}; the collector will take what is there for a reference",
                    root.place
                ),
            ));
        }
    }
    placed
}

fn cells_read(trace: &Trace) -> FxHashSet<Cell> {
    let mut effects = Effects::default();
    let read = trace.steps.iter().flat_map(|step| {
        let effect = effects.of(step);
        effect.reads.into_iter().chain(effect.copies.into_iter().map(|(_, from)| from))
    });
    read.collect()
}

pub(super) fn unwritten_slots(binary: &Binary, trace: &Trace, flow: &Flow) -> Vec<Finding> {
    let can_collect = |(index, _): &&(usize, Place)| match binary.flow_of(&trace.steps[*index].instruction) {
        Transfer::Call(Some(callee)) => binary.function_at(callee).is_none_or(|callee| {
            !GO_CALLS_WITH_NO_MAP.iter().any(|prefix| callee.raw_name().starts_with(prefix.as_bytes()))
        }),
        _ => true,
    };
    let finding = |&(index, place): &(usize, Place)| {
        error(
            trace.steps[index].instruction.ip(),
            format!(
                "the root {place} was never written on any path to this call; the collector will take whatever the stack held for a reference"
            ),
        )
    };
    flow.unwritten.iter().filter(can_collect).map(finding).collect()
}

/// In our own code, every call that can collect must be listed.
pub(super) fn unlisted_calls(binary: &Binary, trace: &Trace, safepoints: &[Safepoint]) -> Vec<Finding> {
    let unlisted = trace.steps.iter().filter(|step| {
        step.is_call()
            && safepoints
                .binary_search_by_key(&step.instruction.next_ip(), |safepoint| safepoint.return_address)
                .is_err()
    });
    let findings = unlisted.filter_map(|step| {
        let Transfer::Call(Some(callee)) = binary.flow_of(&step.instruction) else { return None };
        let allocates = binary.symbol_at(callee)?.raw_name() == super::values::ALLOCATE;
        let has_safepoints = || binary.frame_records(callee..callee.saturating_add(1)).any(|(_, frames)| frames.sites.iter().any(|site| site.kind == tatin_formats::roots::SiteKind::Call));
        let name = binary.describe_address(callee).filter(|_| allocates || has_safepoints())?;
        Some(error(step.instruction.ip(), format!("the call to {name} can collect, but the root table has no entry for it; the collector will not find this frame's roots")))
    });
    findings.collect()
}
