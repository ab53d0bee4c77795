//! What the checks found. Each finding leads to its place.

use egui::Ui;

use super::Scene;
use crate::gui::document::Build;
use crate::gui::jobs::{Derived, Same, aside};
use crate::gui::theme::{CODE_WIDTH, Tone};
use crate::gui::widgets::{Line, List, Row, counted, notice, titled};
use crate::inspect::selection::Target;
use crate::inspect::verify::{Check, Finding, Severity};

const INDENT: usize = 4;

/// The findings, the one check to list if only one, and the width in characters.
type Listed = (Same<Vec<Finding>>, Option<Check>, usize);

#[derive(Default)]
pub struct FindingsPane {
    findings: Derived<Build, Vec<Finding>>,
    rows: Derived<Listed, Vec<Row>>,
    only: Option<Check>,
    list: List,
}

impl FindingsPane {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let build = scene.build.clone();
        let findings = self.findings.update(scene.jobs, "Verifying", build.clone(), || {
            move || aside(|| build.binary.verify(&Check::ALL))
        });
        let Some(findings) = findings.filter(|_| self.findings.is_current()) else {
            return self.findings.explain(ui);
        };
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        titled(
            ui,
            &format!("{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning")),
            |ui| {
                for check in Check::ALL.into_iter().rev() {
                    ui.selectable_value(&mut self.only, Some(check), check.name());
                }
                ui.selectable_value(&mut self.only, None, "all");
            },
        );
        let (only, columns) = (self.only, ((ui.available_width() - 30.0) / CODE_WIDTH) as usize);
        let rows = self.rows.update(
            scene.jobs,
            "Listing the findings",
            (Same(findings.clone()), only, columns),
            || {
                move || {
                    let mut shown: Vec<&Finding> = findings
                        .iter()
                        .filter(|finding| only.is_none_or(|only| finding.check == only))
                        .collect();
                    shown.sort_by_key(|finding| finding.severity != Severity::Error);
                    shown.into_iter().flat_map(|finding| rows_of(finding, columns)).collect()
                }
            },
        );
        match rows {
            Some(rows) if rows.is_empty() => notice(
                ui,
                "Nothing was found",
                "The checks cover root tables, unwind rules, DWARF and stored trees.",
            ),
            Some(rows) => drop(scene.list(ui, &mut self.list, rows.len(), |row| rows[row].clone())),
            None => {}
        }
    }
}

fn rows_of(finding: &Finding, columns: usize) -> Vec<Row> {
    let (tone, sign) =
        if finding.severity == Severity::Error { (Tone::Bad, "■") } else { (Tone::Warning, "▲") };
    let target = finding.address.map(Target::instruction).or(finding.entry.map(Target::Entry));
    let heading = Line::new(tone, format!("{sign} {} ", finding.severity.name()))
        .with(Tone::Dim, format!("{} ", finding.check.name()));
    let heading = heading.with(Tone::Name, finding.function.as_deref().unwrap_or_default());
    let trailer = finding.address.map(|address| Line::new(Tone::Dim, format!("{address:#x}")));
    let mut rows = vec![Row { target: target.clone(), trailer, ..heading.into() }];
    let message = wrapped(&finding.message, columns.saturating_sub(INDENT).max(20));
    rows.extend(message.into_iter().map(|text| Row {
        target: target.clone(),
        ..Line::default().tab(INDENT).with(Tone::Plain, text).into()
    }));
    rows.extend(finding.path.iter().map(|(address, step)| {
        let line =
            Line::default().tab(INDENT).with(Tone::Number, format!("↳ {address:#x} ")).with(Tone::Dim, step);
        Row { target: Some(Target::instruction(*address)), ..line.into() }
    }));
    rows
}

fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < columns) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}
