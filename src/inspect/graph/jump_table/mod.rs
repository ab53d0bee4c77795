//! Finds the targets of indirect jumps. Each path that leads to a jump is run symbolically until the
//! table and its bound appear; the table is then read, and every entry checked against the code.

mod constants;
mod path;

use std::cell::LazyCell;

use super::body::Body;
use super::machine::{Draft, Exit};
use path::{Dispatch, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    pub target: u64,
    pub value: Option<i64>,
}

/// How many blocks before a jump are searched for its table and bound.
const MAX_PATH: usize = 6;
/// How many paths may be run for one jump. Unoptimised computed gotos share a jump among hundreds.
const MAX_RUNS: usize = 2000;
const MAX_ENTRIES: u64 = 1 << 16;

/// The cases of each unresolved jump that can now be resolved, by the jump's address.
pub(super) fn resolve(body: &Body<'_>, draft: &Draft) -> Vec<(u64, Vec<Case>)> {
    let constants = LazyCell::new(|| constants::on_entry(body, draft));
    let boundaries = LazyCell::new(|| data_boundaries(body));
    let unresolved =
        draft.blocks.iter().enumerate().filter(|(_, block)| block.exit == Some(Exit::Unresolved));
    let resolved = unresolved.filter_map(|(index, block)| {
        let mut cases = Vec::new();
        for dispatch in dispatches(body, draft, index, &constants)? {
            match dispatch {
                Dispatch::Label(target) => cases.push(Case {
                    target: Some(target).filter(|&target| is_label(body, target))?,
                    value: None,
                }),
                Dispatch::Table(table) => cases.extend(read_table(body, &table, &boundaries)?),
            }
        }
        Some((body.steps[block.steps.end - 1].instruction.ip(), cases))
    });
    resolved.filter(|(_, cases)| !cases.is_empty()).collect()
}

/// What the jump that ends `block` does on each path to it. `None` if that is unknown on any of them.
fn dispatches(
    body: &Body<'_>,
    draft: &Draft,
    block: usize,
    constants: &[constants::Known],
) -> Option<Vec<Dispatch>> {
    let (mut found, mut runs) = (Vec::new(), 0);
    // Each path is its blocks from the jump backwards, with the table that its shorter form showed.
    let mut pending = std::collections::VecDeque::from([(vec![block], None)]);
    while let Some((path, known)) = pending.pop_front() {
        let first = path[path.len() - 1];
        let seen = path::run(body, draft, &path, &constants[first]);
        // On a longer path the index may be a constant, which hides the table.
        let is_hidden = known.is_some() && seen.as_ref().and_then(Dispatch::table).is_none();
        let dispatch = if is_hidden { known } else { seen };
        runs += 1;
        let earlier: Vec<usize> =
            draft.predecessors[first].iter().copied().filter(|from| !path.contains(from)).collect();
        let is_complete = is_hidden
            || matches!(dispatch, Some(Dispatch::Label(_) | Dispatch::Table(Table { count: Some(_), .. })));
        // With its table known, a longer path can only add a bound, which is worth far fewer runs.
        let budget = if dispatch.is_some() { MAX_RUNS / 50 } else { MAX_RUNS };
        if is_complete
            || earlier.is_empty()
            || path.len() == MAX_PATH
            || runs + pending.len() + earlier.len() > budget
        {
            let dispatch = dispatch?;
            if !found.contains(&dispatch) {
                found.push(dispatch);
            }
        } else {
            pending.extend(earlier.into_iter().map(|from| ([&path[..], &[from]].concat(), dispatch)));
        }
    }
    // Paths that start earlier may see more of the arithmetic on the index; the first says what the cases are.
    let first_case = |address| {
        found.iter().find_map(|other| {
            other.table().filter(|table| table.address == address).map(|table| table.first_case)
        })
    };
    let agreed = found.iter().map(|dispatch| match *dispatch {
        Dispatch::Table(table) => {
            Dispatch::Table(Table { first_case: first_case(table.address).unwrap_or(0), ..table })
        }
        label => label,
    });
    Some(agreed.collect())
}

/// Whether an entry of a table can be a place in this function, other than its start.
fn is_label(body: &Body<'_>, target: u64) -> bool {
    if body.contains(target) {
        return body.index_of(target).is_some() && target != body.ranges[0].start;
    }
    // With no symbols, any address inside another function would pass for a part. A real one starts mid-frame.
    let part =
        body.part_at(target).filter(|part| part.symbol().is_some() || body.part_at(part.address).is_some());
    part.is_some_and(|part| {
        body.binary.decode(part.range()).map(|it| it.ip()).find(|&start| start >= target) == Some(target)
    })
}

fn read_table(body: &Body<'_>, table: &Table, boundaries: &[u64]) -> Option<Vec<Case>> {
    let binary = body.binary;
    let symbol_end =
        binary.global_at(table.address).filter(|symbol| symbol.size > 0).map(|symbol| symbol.range().end);
    let next = boundaries.get(boundaries.partition_point(|&other| other <= table.address)).copied();
    let room = symbol_end
        .into_iter()
        .chain(next)
        .min()
        .map_or(MAX_ENTRIES, |end| (end - table.address) / table.width);
    let mut cases = Vec::new();
    for index in 0..table.count.unwrap_or(MAX_ENTRIES).min(room).min(MAX_ENTRIES) {
        let Some(target) = table.target(binary, index) else { break };
        if is_label(body, target)
            || (target == body.ranges[0].start && table.width < 8 && table.base != target)
        {
            cases.push(Case { target, value: Some(table.first_case.wrapping_add(index as i64)) });
            continue;
        }
        // Cases that cannot happen point just past the code, and a table of labels may have gaps.
        let is_gap = body.ranges.iter().any(|range| range.end == target)
            || binary.functions_starting_at(target).iter().any(|part| part.split_from().is_some())
            || (target == 0 && symbol_end.is_some());
        let is_function = binary.function_at(target).is_some_and(|function| function.address == target);
        if is_function && cases.is_empty() && table.width == 8 && !is_gap {
            return None;
        }
        let is_tail_call = is_function && table.count.is_some();
        if !is_gap && !is_tail_call {
            break;
        }
    }
    (!cases.is_empty()).then_some(cases)
}

/// The data that this function and the next refer to, in order. Tables abut, so one ends where these start.
fn data_boundaries(body: &Body<'_>) -> Vec<u64> {
    let (binary, functions) = (body.binary, body.binary.functions());
    let next = functions.get(functions.partition_point(|function| function.address < body.ranges[0].end));
    let following = next.into_iter().flat_map(|function| binary.decode(function.range()));
    let instructions = body.steps.iter().map(|step| step.instruction).chain(following);
    let mut addresses = Vec::new();
    for instruction in instructions {
        // A fixed entry of a table is read in place; only its start is taken or indexed.
        let is_read_in_place =
            instruction.is_ip_rel_memory_operand() && instruction.mnemonic() != iced_x86::Mnemonic::Lea;
        addresses.extend(
            binary.mentions(&instruction).filter(|_| !is_read_in_place).map(|mention| mention.address),
        );
    }
    addresses.sort_unstable();
    addresses
}
