//! `tatin verify`: checks a binary's tables against its code.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::input::{self, Input};
use super::output::{
    self, Address, BAD, Column, FAINT, HEADING, NAME, NOTABLE, Page, Table, counted, or_blank,
};
use super::{No, Outcome, disasm};
use crate::inspect::verify::{Check, Coverage, Finding, Severity};
use crate::inspect::{Binary, Disassembler, Syntax};

/// Check GC roots, unwind rules, DWARF and stored trees against the code
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tatin verify a.out\n  tatin verify a.out --only roots,unwind\n  tatin verify a.out --coverage"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Run only these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check_parser())]
    only: Vec<Check>,
    /// Instead of checking, report how much of each function's variables a debugger can print
    #[arg(long, conflicts_with = "only")]
    coverage: bool,
}

fn check_parser() -> impl TypedValueParser<Value = Check> {
    let named =
        |name: String| Check::ALL.into_iter().find(|check| check.name() == name).ok_or("no such check");
    PossibleValuesParser::new(Check::ALL.map(Check::name)).try_map(named)
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        if args.coverage {
            input::require_dwarf(binary)?;
            return print_coverage(&binary.variable_coverage(), args.input.json);
        }
        let wanted = Check::ALL.into_iter().filter(|check| args.only.is_empty() || args.only.contains(check));
        let (checks, absent): (Vec<Check>, Vec<Check>) = wanted.partition(|&check| binary.can_verify(check));
        let findings = binary.verify(&checks);
        if checks.is_empty() {
            return Err(input::about(binary, &format!("it records nothing to check for {}", names(&absent))));
        }
        binary.forget_damage();
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        if args.input.json {
            output::print_json_array(&findings, |run, page| {
                run.iter().for_each(|finding| page.element(&finding_json(finding)))
            })?;
        } else {
            output::print_each(&findings, |run, page| {
                run.iter().for_each(|finding| finding_text(binary, finding, page))
            })?;
            let unchecked = or_blank(
                (!absent.is_empty()).then(|| format!("; nothing is recorded for {}", names(&absent))),
            );
            let counts = [counted(errors, "error"), counted(findings.len() - errors, "warning")];
            output::print(format!("{}: checked {}{unchecked}\n", counts.join(", "), names(&checks)))?;
        }
        if errors > 0 { Err(No(String::new()).into()) } else { Ok(()) }
    })
}

fn names(checks: &[Check]) -> String {
    checks.iter().map(|check| check.name()).collect::<Vec<_>>().join(", ")
}

fn finding_json(finding: &Finding) -> Value {
    json!({
        "check": finding.check.name(),
        "severity": finding.severity.name(),
        "function": finding.function,
        "address": finding.address.map(Address),
        "message": finding.message,
        "path": finding.path.iter().map(|(address, note)| json!({"address": Address(*address), "note": note})).collect::<Value>(),
    })
}

fn finding_text(binary: &Binary, finding: &Finding, page: &mut Page) {
    let style = if finding.severity == Severity::Error { BAD } else { NOTABLE };
    page.styled(style, format_args!("{}[{}]", finding.severity.name(), finding.check.name()));
    if let Some(function) = &finding.function {
        page.plain(" in ").styled(HEADING, function);
    }
    if let Some(address) = finding.address {
        page.plain(" at ").address(address, 1);
    }
    page.end_line().indent(1).plain(&finding.message).end_line();
    for (address, note) in &finding.path {
        let position = binary.position_at(*address).map(|position| format!("  {position}"));
        page.indent(2).plain(note).styled(FAINT, or_blank(position)).end_line();
        let mut is_first = true;
        Disassembler::new(binary, Syntax::Intel).for_each(
            *address..address.saturating_add(15),
            |instruction| {
                if std::mem::take(&mut is_first) {
                    disasm::paint(instruction, page.indent(3).address(*address, 1).plain("  "));
                }
            },
        );
    }
    page.end_line();
}

fn print_coverage(functions: &[Coverage], json: bool) -> Outcome {
    let percent = |covered: u64, scope: u64| {
        (scope > 0).then(|| (1000.0 * covered as f64 / scope as f64).round() / 10.0)
    };
    if json {
        let row = |row: &Coverage| {
            json!({
                "function": row.function.name(),
                "address": Address(row.function.address),
                "variables": row.variables,
                "optimised_out": row.optimised_out,
                "scope_bytes": row.scope_bytes,
                "covered_bytes": row.covered_bytes,
                "percent": percent(row.covered_bytes, row.scope_bytes),
            })
        };
        return output::print_json(&functions.iter().map(row).collect::<Value>());
    }
    let rows = functions.iter().map(|row| {
        let share = percent(row.covered_bytes, row.scope_bytes).map(|share| format!("{share:.1}%"));
        [
            or_blank(share),
            row.variables.to_string(),
            row.optimised_out.to_string(),
            row.function.name().into_owned(),
        ]
    });
    Table::new(
        [
            Column::number("Covered"),
            Column::number("Variables"),
            Column::number("Optimised out"),
            Column::text("Function", NAME),
        ],
        rows,
    )
    .print()
}
