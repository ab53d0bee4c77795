//! A recursive-descent parser, with a file for each part of the grammar.
//!
//! A rule that fails reports why and returns `Failed`, which unwinds to the enclosing statement or member.
//! The two choices that need lookahead without bound go through [`Parser::attempt`].

mod advice;
mod declaration;
mod expression;
mod recovery;
mod signature;
mod statement;
mod types;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tatin_formats::tree::{Invalid, NodeId, Span, Tree, TreeBuilder};

use super::lexer::{Lexed, lex};
use super::token::{Token, TokenKind};
use super::{MAX_ERRORS, MAX_NESTING, kinds};
use crate::diagnostic::{Diagnostic, SourceFile};

/// Tokens hold their offsets in 32 bits, and so does a tree.
const MAX_FILE_BYTES: usize = 256 << 20;

/// The `parsed` tree of a file's text, or all its syntax errors in the order of their places.
///
/// It recurses up to [`MAX_NESTING`] deep, so call it on a thread with a large stack.
pub fn parse(file: &Arc<SourceFile>) -> Result<Tree<'static>, Vec<Diagnostic>> {
    let text = file.text.as_deref().unwrap_or_default();
    if text.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(vec![Diagnostic::error(format!("{} is larger than {limit} MiB", file.path))]);
    }
    let mut lexed = lex(file, text);
    let mut parser = Parser {
        file,
        text,
        errors: std::mem::take(&mut lexed.errors),
        braces: recovery::Braces::count(&lexed.tokens),
        lexed,
        position: 0,
        nesting: 0,
        failed_attempts: FxHashSet::default(),
        tree: TreeBuilder::new(kinds::schema().clone()),
    };
    let root = parser.module();
    let Parser { mut errors, tree, .. } = parser;
    if errors.is_empty() {
        return finish(tree, root, file).map_err(|error| vec![error]);
    }
    // A second error on a line is most often an echo of the first.
    let place = |error: &Diagnostic| error.labels.first().map(|label| label.span.line);
    errors.sort_by_key(place);
    errors.dedup_by_key(|error| place(error));
    errors.truncate(MAX_ERRORS);
    Err(errors)
}

fn finish(builder: TreeBuilder, root: NodeId, file: &Arc<SourceFile>) -> Result<Tree<'static>, Diagnostic> {
    builder.finish(root).map_err(|invalid| match invalid {
        Invalid::TooDeep(span) => {
            let start = Span::new(span.line, span.column, span.line, span.column);
            Diagnostic::error(invalid.to_string())
                .label(file, start, "")
                .help("split this into several statements")
        }
        _ => Diagnostic::error(format!("the tree of {} is invalid: {invalid}", file.path)),
    })
}

/// The error is already reported.
struct Failed;

type Parsed<T = NodeId> = Result<T, Failed>;
type Nodes = SmallVec<[NodeId; 4]>;

struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    text: &'a str,
    lexed: Lexed,
    /// The index of the next token.
    position: usize,
    nesting: usize,
    braces: recovery::Braces,
    failed_attempts: FxHashSet<usize>,
    tree: TreeBuilder,
    errors: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    fn token(&self, index: usize) -> Token {
        let tokens = &self.lexed.tokens;
        tokens[index.min(tokens.len() - 1)]
    }

    fn peek(&self) -> TokenKind {
        self.lexed.tokens[self.position].kind
    }

    fn peek_second(&self) -> TokenKind {
        self.token(self.position + 1).kind
    }

    fn at(&self, kind: TokenKind) -> bool {
        self.peek() == kind
    }

    /// Whether the next token is this name, which is special only here.
    fn at_word(&self, word: &str) -> bool {
        self.at(TokenKind::Name) && self.text_of(self.position) == word
    }

    fn text_of(&self, index: usize) -> &'a str {
        let token = self.token(index);
        &self.text[token.start as usize..token.end as usize]
    }

    /// Passes the next token, which is not the end, and returns its text.
    fn advance(&mut self) -> &'a str {
        self.position += 1;
        self.text_of(self.position - 1)
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        // Not `+= usize::from(found)`, which rustc 1.95 optimises away when the caller branches on the result.
        if found {
            self.position += 1;
        }
        found
    }

    fn expect(&mut self, kind: TokenKind) -> Parsed<&'a str> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.expected(kind.description())) }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        self.expect(TokenKind::Name)
    }

    /// From the token `start` to the last one passed. It is empty if none was.
    fn span_from(&self, start: usize) -> Span {
        let last = self.token(self.position.saturating_sub(1)).span();
        if start < self.position {
            self.token(start).span().to(last)
        } else {
            Span { column: last.end_column, ..last }
        }
    }

    /// `rule`, if `introducer` comes first.
    fn after<T>(
        &mut self,
        introducer: TokenKind,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(introducer).then(|| rule(self)).transpose()
    }

    /// One or more of `rule`, with commas between.
    fn commas(&mut self, mut rule: impl FnMut(&mut Self) -> Parsed) -> Parsed<Nodes> {
        let mut nodes = Nodes::new();
        loop {
            nodes.push(rule(self)?);
            if !self.eat(TokenKind::Comma) {
                return Ok(nodes);
            }
        }
    }

    /// Any number of `rule`, with commas between, and then `close`.
    fn commas_until(&mut self, close: TokenKind, rule: impl FnMut(&mut Self) -> Parsed) -> Parsed<Nodes> {
        let nodes = if self.at(close) { Nodes::new() } else { self.commas(rule)? };
        self.close_list(close).map(|()| nodes)
    }

    /// As `commas_until`, but a comma may follow the last.
    fn commas_or_trailing(&mut self, close: TokenKind, rule: fn(&mut Self) -> Parsed) -> Parsed<Nodes> {
        let mut nodes = Nodes::new();
        while !self.at(close) {
            nodes.push(rule(self)?);
            if !self.eat(TokenKind::Comma) {
                break;
            }
        }
        self.close_list(close).map(|()| nodes)
    }

    fn close_list(&mut self, close: TokenKind) -> Parsed<()> {
        if self.eat(close) { Ok(()) } else { Err(self.expected(&format!("`,` or {}", close.description()))) }
    }

    /// Every cycle in the grammar passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            let span = self.token(self.position).span();
            self.report(span, format!("the code is nested more than {MAX_NESTING} deep"));
            self.give_up();
            return Err(Failed);
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// Tries `rule`, and backs up if it fails. A failure is remembered, so nested choices do not multiply.
    fn attempt(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> Option<NodeId> {
        let (start, error_count, checkpoint) = (self.position, self.errors.len(), self.tree.checkpoint());
        if self.failed_attempts.contains(&start) {
            return None;
        }
        let result = rule(self).ok();
        if result.is_none() && !self.gave_up() {
            self.failed_attempts.insert(start);
            self.position = start;
            self.errors.truncate(error_count);
            self.tree.rewind(checkpoint);
        }
        result
    }
}
