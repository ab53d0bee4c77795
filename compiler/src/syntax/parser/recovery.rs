//! Words syntax errors, and finds the place from which parsing can go on.

use tatin_formats::tree::Span;

use super::super::MAX_ERRORS;
use super::super::token::{Token, TokenKind as T};
use super::{Failed, Nodes, Parsed, Parser};
use crate::diagnostic::Diagnostic;

/// What is known about missing `}`s, so that the error can point at the right `{`.
pub(super) struct Braces {
    missing: usize,
    /// The first `{` whose `}` is indented less than its line.
    suspect: Option<usize>,
    abandoned: bool,
}

impl Braces {
    pub(super) fn count(tokens: &[Token]) -> Self {
        let count = |kind: T| tokens.iter().filter(|token| token.kind == kind).count();
        Self {
            missing: count(T::OpenBrace).saturating_sub(count(T::CloseBrace)),
            suspect: None,
            abandoned: false,
        }
    }
}

impl Parser<'_> {
    pub(super) fn report(&mut self, span: Span, message: impl Into<String>) {
        self.push_error(Diagnostic::error(message).label(self.file, span, ""));
    }

    fn push_error(&mut self, error: Diagnostic) {
        // A literal with no closing quote has swallowed the rest of its line, and is reported already.
        let last = self.text_of(self.position.saturating_sub(1));
        let swallowed =
            ['"', '\''].iter().any(|&quote| last.starts_with(quote) && !last[1..].ends_with(quote));
        if !self.gave_up() && !swallowed {
            self.errors.push(error);
        }
    }

    /// Skips to the end, where every rule fails in silence.
    pub(super) fn give_up(&mut self) {
        self.braces.abandoned = true;
        self.position = self.lexed.tokens.len() - 1;
    }

    pub(super) fn gave_up(&self) -> bool {
        self.braces.abandoned
    }

    /// Reports a reserved feature, written from the token `start` on. `features` is in the plural.
    pub(super) fn unsupported(&mut self, start: usize, features: &str) {
        self.report(self.token(start).span(), format!("{features} are not supported"));
    }

    /// Reports that the next token is not `what`.
    pub(super) fn expected(&mut self, what: &str) -> Failed {
        if let Some((start, features)) = self.reserved_spelling(what) {
            self.unsupported(start, features);
            return Failed;
        }
        let found = match self.peek() {
            T::Name | T::Primitive => format!("`{}`", self.text_of(self.position)),
            other => other.description().to_owned(),
        };
        let span =
            if self.at(T::End) { self.span_from(self.position) } else { self.token(self.position).span() };
        let mut error =
            Diagnostic::error(format!("expected {what}, found {found}")).label(self.file, span, "");
        error.help.extend(self.advice(what).map(str::to_owned));
        self.push_error(error);
        Failed
    }

    /// The reserved feature that the tokens around an error spell, and where it starts.
    fn reserved_spelling(&self, expected: &str) -> Option<(usize, &'static str)> {
        let (here, before) = (self.position, self.position.saturating_sub(1));
        let touching = self.token(before).end == self.token(here).start;
        Some(match (self.text_of(before), self.text_of(here)) {
            ("==", "=") if touching => (before, "identity tests with `===`, rather than `is`,"),
            ("*", "*") if touching => (before, "powers with `**`"),
            ("long", "double") => (before, "`long double` numbers"),
            ("virtual", _) => (before, "`virtual` parameters"),
            ("where", _) => (before, "`where` clauses"),
            ("require", _) => (before, "`require` clauses"),
            (_, "where") => (here, "`where` clauses"),
            (_, "require") => (here, "`require` clauses"),
            (_, "as") if expected.starts_with('`') => {
                (here, "casts written `v as T`, rather than `typecast[T](v)`,")
            }
            (_, "for") if expected.starts_with("`,`") && !self.starts_line(here) => {
                (here, "generator expressions")
            }
            (_, "->") if expected == "`;`" => (here, "map literals"),
            (_, "::") => (here, "`::` operators"),
            (_, "optional") => (here, "types written `optional T`, rather than `T?`,"),
            (_, "extend") => (here, "`extend` declarations"),
            (_, "friend") => (here, "`friend` declarations"),
            (_, "overload") => (here, "`overload` declarations"),
            _ => return None,
        })
    }

    /// The `;` of a statement, which the last one in braces may omit.
    pub(super) fn end(&mut self) -> Parsed<()> {
        if self.at(T::CloseBrace) { Ok(()) } else { self.semicolon() }
    }

    pub(super) fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(T::Semicolon) {
            return Ok(());
        }
        if !self.starts_line(self.position)
            || matches!(self.peek(), T::DoubleAmpersand | T::DoubleBar | T::Bang)
        {
            return Err(self.expected("`;`"));
        }
        // The next line most likely stands alone, so parsing goes straight on.
        self.report(self.span_from(self.position), "expected `;` at the end of this line");
        Ok(())
    }

    fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.token(index - 1).line < self.token(index).line
    }

    /// The column of the first token on the line of the token `index`.
    fn indentation(&self, index: usize) -> u32 {
        let line = self.token(index).line;
        self.token(self.lexed.tokens.partition_point(|token| token.line < line)).column
    }

    /// Items up to the `}` that matches the token `open`, or to the end of the file. A bad one is skipped.
    pub(super) fn items(
        &mut self,
        open: Option<usize>,
        item: fn(&mut Self, &mut Nodes) -> Parsed<()>,
    ) -> Nodes {
        let mut nodes = Nodes::new();
        while !open.map_or(self.at(T::End), |open| self.closes(open)) {
            let start = self.position;
            if item(self, &mut nodes).is_err() {
                self.skip_item(start);
            }
            if self.errors.len() >= MAX_ERRORS {
                self.give_up();
            }
        }
        nodes
    }

    /// Passes the `}` that matches the token `open`, or reports it missing if the text has plainly moved on.
    fn closes(&mut self, open: usize) -> bool {
        let outdent = |parser: &Self| parser.token(parser.position).column.cmp(&parser.indentation(open));
        let suspicious = self.braces.missing > 0 && self.starts_line(self.position);
        if self.at(T::CloseBrace) {
            if suspicious && outdent(self).is_lt() {
                self.braces.suspect.get_or_insert(open);
            }
            return self.eat(T::CloseBrace);
        }
        let starts_member = self.peek().starts_member() && !matches!(self.peek(), T::Let | T::Var | T::If);
        let unclosed = self.at(T::End) || suspicious && starts_member && outdent(self).is_le();
        if unclosed {
            self.braces.missing = self.braces.missing.saturating_sub(1);
            let culprit = self.braces.suspect.take().unwrap_or(open);
            self.report(self.token(culprit).span(), "this `{` is never closed");
        }
        unclosed
    }

    /// Skips the rest of the statement or member that began at the token `start`.
    fn skip_item(&mut self, start: usize) {
        if self.gave_up() {
            return;
        }
        let failure = self.position;
        let mut depth = 0usize;
        self.position = start;
        loop {
            let (kind, passed) = (self.peek(), self.position >= failure);
            let starts_item = kind.starts_member() || kind.starts_statement();
            let at_next_item = kind == T::CloseBrace || starts_item && self.starts_line(self.position);
            if kind == T::End || passed && depth == 0 && self.position > start && at_next_item {
                return;
            }
            self.position += 1;
            depth = depth.saturating_add_signed(
                isize::from(kind == T::OpenBrace) - isize::from(kind == T::CloseBrace),
            );
            // A `for` has semicolons inside, and a brace may close a part of something longer.
            let ends_item = match kind {
                T::Semicolon => self.token(start).kind != T::For,
                T::CloseBrace => {
                    self.starts_line(self.position) && !matches!(self.peek(), T::Else | T::Catch | T::Finally)
                }
                _ => false,
            };
            if passed && depth == 0 && ends_item {
                return;
            }
        }
    }
}
