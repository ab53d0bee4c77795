//! Errors and warnings, which stay data until they are shown.

mod render;

use std::sync::Arc;

use tatin_formats::tree::Span;

/// A file that a diagnostic can point into.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The path to show.
    pub path: String,
    /// The normalised text. A module that comes from a library alone has none.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A marked stretch of source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub file: Arc<SourceFile>,
    pub span: Span,
    /// May be empty.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// The first is where the fault is, and the rest explain it. A fault of the whole build has none.
    pub labels: Vec<Label>,
    pub help: Vec<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), labels: Vec::new(), help: Vec::new() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    #[must_use]
    pub fn label(mut self, file: &Arc<SourceFile>, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { file: file.clone(), span, message: message.into() });
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
