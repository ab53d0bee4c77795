//! Checks root tables: that each entry fits the code, and that no reference is missing from them.

mod missed;
mod tables;
mod values;

use rayon::prelude::*;

use super::Finding;
use super::unwind::excuse_crash;
use crate::inspect::cancellation::is_wanted;
use crate::inspect::roots::RootFormat;
use crate::inspect::trace::Trace;
use crate::inspect::{Binary, Symbol};
use missed::{Signatures, Suspect};

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    suspects: Vec<Suspect>,
    signatures: Signatures,
}

pub(super) fn check(binary: &Binary) -> Vec<Finding> {
    binary.prepare_root_tables();
    binary.static_roots();
    let reports: Vec<Report> = binary
        .whole_functions()
        .into_par_iter()
        .filter(|_| is_wanted())
        .map(|function| check_function(binary, function))
        .collect();
    let mut signatures = Signatures::default();
    reports.iter().for_each(|report| signatures.extend(&report.signatures));
    let mut findings = tables::check_strays(binary);
    for report in reports {
        findings.extend(report.findings);
        findings.extend(missed::convict(binary, report.suspects, &signatures));
    }
    findings
}

fn check_function(binary: &Binary, function: &Symbol) -> Report {
    let safepoints = binary.recorded_safepoints(function.range());
    let is_ours = binary.frame_records(function.range()).next().is_some();
    if safepoints.is_empty() && !is_ours {
        return Report::default();
    }
    let trace = Trace::of(binary, function);
    let mut report = Report::default();
    let placed = tables::check_entries(&trace, &safepoints, &mut report.findings);
    if is_ours {
        report.findings.extend(tables::unlisted_calls(binary, &trace, &safepoints));
    }
    match values::follow(binary, &trace, &placed) {
        Some(flow) => {
            report.findings.extend(tables::unwritten_slots(binary, &trace, &flow));
            // Go's objects stay put, and OCaml's integers cannot be told from its references.
            if safepoints
                .iter()
                .all(|safepoint| matches!(safepoint.format, RootFormat::Tatin | RootFormat::Llvm))
            {
                (report.suspects, report.signatures) = missed::suspects(binary, function, &trace, flow);
            }
        }
        None => report.findings.push(tables::too_large(function)),
    }
    let settle = |finding| excuse_crash(binary, function, &trace, finding).within(function);
    report.findings = report.findings.into_iter().map(settle).collect();
    report
}
