//! Making and recording diagnostics. The wording of each stays beside its check.

use std::sync::Arc;

use super::{Analyzer, Def, Expr, Site, Ty};
use crate::diagnostic::{Diagnostic, Severity};

/// How many steps of a chain of instantiations are shown.
const SHOWN_ORIGINS: usize = 6;

impl Site<'_> {
    #[must_use]
    pub fn label(self, diagnostic: Diagnostic, message: impl Into<String>) -> Diagnostic {
        diagnostic.label(&self.module.file, self.node.span(), message)
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        self.label(Diagnostic::error(message), "")
    }

    /// Whether the fault that `diagnostic` reports starts within this site.
    pub(super) fn holds(self, diagnostic: &Diagnostic) -> bool {
        let own = self.node.span();
        diagnostic.labels.first().is_some_and(|label| {
            Arc::ptr_eq(&label.file, &self.module.file)
                && ((own.line, own.column)..=(own.end_line, own.end_column))
                    .contains(&(label.span.line, label.span.column))
        })
    }
}

impl Ty<'_> {
    /// Its name in a sentence: "a `String`", "an `int64`".
    pub(super) fn with_article(self) -> String {
        let name = self.to_string();
        let starts_with_a_vowel = name.starts_with(|first| "aeioAEIO".contains(first));
        format!("{} `{name}`", if starts_with_a_vowel { "an" } else { "a" })
    }
}

impl<'a> Analyzer<'a> {
    /// An error at the current site, to be added to and reported.
    pub(super) fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        self.context.site.error(message)
    }

    /// Records `diagnostic` with the instantiations and expansions that led to it.
    pub(super) fn report(&mut self, mut diagnostic: Diagnostic) -> Expr<'a> {
        if self.has_run_away {
            return self.poison();
        }
        let origins: Vec<_> = std::iter::successors(self.context.origin, |origin| origin.outer).collect();
        for (index, origin) in origins.iter().enumerate() {
            if index < SHOWN_ORIGINS - 1 || index + 1 == origins.len() {
                let verb = match (origin.def.is_macro(), origin.def.is_in_instance()) {
                    (true, _) => "expanding",
                    (_, true) => "instantiating",
                    _ => "filling in a default of",
                };
                diagnostic =
                    origin.site.label(diagnostic, format!("while {verb} `{}`, used here", origin.def));
            }
        }
        self.diagnostics.push(diagnostic);
        self.poison()
    }

    pub(super) fn error(&mut self, message: impl Into<String>) -> Expr<'a> {
        self.report(self.diagnostic(message))
    }

    /// Reports a fault in the declaration of `def`.
    pub fn error_in(&mut self, def: Def<'a>, message: impl Into<String>) {
        self.within(def, |this| this.error(message));
    }

    /// An error about a use of `def`, which also shows its declaration.
    pub(super) fn error_about(&mut self, def: Def<'a>, message: impl Into<String>) -> Expr<'a> {
        self.report(def.site().label(self.diagnostic(message), "declared here"))
    }

    pub(super) fn warn(&mut self, message: impl Into<String>) {
        self.report(Diagnostic { severity: Severity::Warning, ..self.diagnostic(message) });
    }

    pub fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }
}

/// Adds to `diagnostic` the one of `names` that `typo` most likely stands for, if any is near.
pub(super) fn suggest<N: AsRef<str>>(
    diagnostic: Diagnostic,
    typo: &str,
    names: impl IntoIterator<Item = N>,
) -> Diagnostic {
    let distance = |name: &str| strsim::osa_distance(&name.to_lowercase(), &typo.to_lowercase());
    let scored = names.into_iter().map(|name| (distance(name.as_ref()), name.as_ref().to_owned()));
    match scored.filter(|(distance, name)| *distance <= typo.len() / 3 && name != typo).min() {
        Some((_, name)) => diagnostic.help(format!("did you mean `{name}`?")),
        None => diagnostic,
    }
}
