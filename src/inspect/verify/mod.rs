//! Checks a binary's tables against its code. An error is a real defect; anything that a sound compiler
//! may do is at most a warning.

mod ast;
mod coverage;
mod dwarf;
mod roots;
mod unwind;

use rayon::prelude::*;

pub use coverage::Coverage;

use super::{Binary, EntryId, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Roots,
    Unwind,
    Dwarf,
    Ast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    pub function: Option<String>,
    pub address: Option<u64>,
    pub entry: Option<EntryId>,
    /// What is wrong, and why it matters.
    pub message: String,
    /// The instructions that lead to the fault, each with its part in it.
    pub path: Vec<(u64, String)>,
}

impl Check {
    pub const ALL: [Check; 4] = [Check::Roots, Check::Unwind, Check::Dwarf, Check::Ast];

    pub fn name(self) -> &'static str {
        match self {
            Check::Roots => "roots",
            Check::Unwind => "unwind",
            Check::Dwarf => "dwarf",
            Check::Ast => "ast",
        }
    }

    fn finding(self, severity: Severity, address: Option<u64>, message: String) -> Finding {
        Finding { check: self, severity, function: None, address, entry: None, message, path: Vec::new() }
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }

    fn error_if(is_certain: bool) -> Severity {
        if is_certain { Severity::Error } else { Severity::Warning }
    }
}

impl Finding {
    fn within(self, function: &Symbol) -> Finding {
        Finding { function: Some(function.name().into_owned()), ..self }
    }
}

impl Binary {
    /// Whether the file has anything for a check to look at.
    pub fn can_verify(&self, check: Check) -> bool {
        match check {
            Check::Roots => !self.root_formats().is_empty(),
            Check::Unwind => self.unwind_ranges().next().is_some() || self.can_verify(Check::Roots),
            Check::Dwarf => self.has_dwarf(),
            Check::Ast => {
                self.has_section(tatin_formats::AST_SECTION) || self.has_section(tatin_formats::flow::SECTION)
            }
        }
    }

    /// The findings of those of `checks` that apply: errors first, then by check and address.
    pub fn verify(&self, checks: &[Check]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for &check in checks.iter().filter(|&&check| self.can_verify(check)) {
            findings.extend(match check {
                Check::Roots => roots::check(self),
                Check::Unwind => unwind::check(self),
                Check::Dwarf => dwarf::check(self),
                Check::Ast => ast::check(self),
            });
        }
        findings.extend(self.damage.entries().into_iter().filter_map(|(message, is_absence)| {
            let check = check_concerned(&message)
                .or(checks.first().copied())
                .filter(|check| checks.contains(check))?;
            Some(check.finding(Severity::error_if(!is_absence), None, message))
        }));
        findings.par_iter_mut().filter(|finding| finding.function.is_none()).for_each(|finding| {
            let function = finding.address.and_then(|address| self.function_at(address));
            finding.function = function.map(|function| function.name().into_owned());
        });
        findings.sort_by_key(|finding| (finding.severity, finding.check, finding.address));
        findings.dedup();
        findings
    }

    /// The functions to follow from their entry. A cold part is reached from its function.
    fn whole_functions(&self) -> Vec<&Symbol> {
        let mut functions = self.distinct_functions();
        functions.retain(|function| function.split_from().is_none());
        functions
    }
}

/// The check that a note of damage belongs to, by the table that it names.
fn check_concerned(note: &str) -> Option<Check> {
    let tables = [
        (Check::Ast, &[".debug_tatin"][..]),
        (Check::Roots, &[".tatin.", ".llvm_stackmaps", "OCaml's", "Go's"]),
        (Check::Unwind, &[".eh_frame", ".debug_frame"]),
        (Check::Dwarf, &["debug_", "DWARF", "unit", "line table", "debug file", "another build"]),
    ];
    tables.into_iter().find(|(_, words)| words.iter().any(|word| note.contains(word))).map(|(check, _)| check)
}
