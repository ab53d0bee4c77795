//! Checks DWARF against itself and against the code.

mod boundaries;
mod entries;

use rayon::prelude::*;

use super::{Check, Finding, Severity};
use crate::inspect::Binary;
use crate::inspect::cancellation::is_wanted;
use crate::inspect::dwarf::unit::Unit;
use boundaries::Boundaries;

pub(super) fn check(binary: &Binary) -> Vec<Finding> {
    let debug = binary.debug();
    let (boundaries, ()) = rayon::join(|| Boundaries::of(binary), || debug.load_sections());
    let per_unit = debug.units().filter(|_| is_wanted()).flat_map_iter(|unit| {
        let mut findings = entries::check(unit, &boundaries);
        if unit.root().is_some_and(|root| {
            matches!(root.tag(), gimli::DW_TAG_compile_unit | gimli::DW_TAG_skeleton_unit)
        }) && !unit.file.is_split
        {
            findings.extend(line_faults(unit, &boundaries));
        }
        findings
    });
    per_unit.collect()
}

fn line_faults(unit: Unit<'_>, boundaries: &Boundaries<'_>) -> Vec<Finding> {
    let (table, mut findings) = (unit.read_lines(), Vec::new());
    for rows in table.sequences() {
        // One slip moves every later row of the sequence, so only the first of each fault is told.
        let rows = &rows[..rows.len() - 1];
        if let Some((row, start)) =
            rows.iter().find_map(|row| Some((row, boundaries.instruction_around(row.address)?)))
        {
            let message = format!(
                "the row for line {} starts at {:#x}, inside the instruction at {start:#x}; a breakpoint there would corrupt the instruction",
                row.line, row.address
            );
            findings.push(Check::Dwarf.finding(
                boundaries.severity_at(row.address),
                Some(row.address),
                message,
            ));
        }
        if let Some(row) = rows
            .iter()
            .find(|row| row.line != 0 && table.files.get(row.file as usize).is_none_or(Option::is_none))
        {
            let message = format!(
                "the row for line {} names file {}, which its table does not have; the code has no source",
                row.line, row.file
            );
            findings.push(Check::Dwarf.finding(Severity::Error, Some(row.address), message));
        }
    }
    findings
}
