//! Splits normalised text into tokens, and sets its doc comments aside.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::literal::{self, LiteralError};
use super::token::{Token, TokenKind};
use super::{MAX_ERRORS, doc_comment};
use crate::diagnostic::{Diagnostic, SourceFile};

#[derive(Default)]
pub struct Lexed {
    /// The last is always `End`.
    pub tokens: Vec<Token>,
    /// Doc comments for what follows, by the index of the next token.
    pub leading_docs: FxHashMap<usize, String>,
    /// Doc comments for what precedes, likewise.
    pub trailing_docs: FxHashMap<usize, String>,
    pub errors: Vec<Diagnostic>,
}

pub fn lex(file: &Arc<SourceFile>, text: &str) -> Lexed {
    let mut lexer = Lexer { file, text, at: 0, line: 1, line_start: 0, lexed: Lexed::default() };
    lexer.lexed.tokens.reserve(text.len() / 4);
    while lexer.at < text.len() && lexer.lexed.errors.len() < MAX_ERRORS {
        let start = lexer.at;
        if let Some(kind) = lexer.scan() {
            lexer.lexed.tokens.push(lexer.token(kind, start));
        }
    }
    lexer.lexed.tokens.push(lexer.token(TokenKind::End, lexer.at));
    lexer.lexed
}

struct Lexer<'a> {
    file: &'a Arc<SourceFile>,
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    lexed: Lexed,
}

impl Lexer<'_> {
    /// Passes one token, comment or run of space.
    fn scan(&mut self) -> Option<TokenKind> {
        let start = self.at;
        match (self.byte(0), self.byte(1)) {
            (b' ' | b'\t' | b'\r', _) => self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')),
            (b'\n', _) => {
                self.at += 1;
                (self.line, self.line_start) = (self.line + 1, self.at);
            }
            (b'/', b'/') => {
                self.skip_while(|byte| byte != b'\n');
                self.keep_doc(start);
            }
            (b'/', b'*') => self.block_comment(),
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => return Some(self.number()),
            (b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., _) => return self.word(),
            (quote @ (b'"' | b'\''), _) => return Some(self.quoted(quote)),
            _ => return self.punctuation(),
        }
        None
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, skips: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().position(|&byte| !skips(byte)).unwrap_or(rest.len());
    }

    fn token(&self, kind: TokenKind, start: usize) -> Token {
        let column = (start - self.line_start + 1) as u32;
        Token { kind, start: start as u32, end: self.at as u32, line: self.line, column }
    }

    fn report(&mut self, start: usize, message: impl Into<String>) {
        let span = self.token(TokenKind::End, start).span();
        self.lexed.errors.push(Diagnostic::error(message).label(self.file, span, ""));
    }

    fn check<T>(&mut self, start: usize, value: fn(&str) -> Result<T, LiteralError>) {
        if let Err(error) = value(&self.text[start..self.at]) {
            self.report(start, error.to_string());
        }
    }

    fn block_comment(&mut self) {
        let start = self.at;
        self.at += 2;
        let Some(length) = self.text[self.at..].find("*/") else {
            self.report(start, "this comment is never closed");
            self.at = self.text.len();
            return;
        };
        self.at += length + 2;
        for (offset, _) in self.text[start..self.at].match_indices('\n') {
            (self.line, self.line_start) = (self.line + 1, start + offset + 1);
        }
        self.keep_doc(start);
    }

    fn keep_doc(&mut self, start: usize) {
        let Some(doc) = doc_comment::read(&self.text[start..self.at]) else { return };
        let docs = if doc.trails { &mut self.lexed.trailing_docs } else { &mut self.lexed.leading_docs };
        docs.entry(self.lexed.tokens.len())
            .and_modify(|text| text.extend(["\n", &doc.text]))
            .or_insert_with(|| doc.text.clone());
    }

    fn word(&mut self) -> Option<TokenKind> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if self.byte(0).is_ascii() {
            return Some(TokenKind::of_word(&self.text[start..self.at]));
        }
        let rest = &self.text[self.at..];
        self.at += rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(rest.len());
        if self.at == start {
            return self.stray();
        }
        if !self.text[start..self.at].is_ascii() {
            self.report(start, "names with characters outside ASCII are not supported");
        }
        Some(TokenKind::of_word(&self.text[start..self.at]))
    }

    fn number(&mut self) -> TokenKind {
        let start = self.at;
        let is_digit = |byte: u8| byte.is_ascii_digit() || byte == b'_';
        let mut is_float = false;
        if matches!((self.byte(0), self.byte(1)), (b'0', b'x' | b'X')) {
            self.at += 2;
            self.skip_while(|byte| byte.is_ascii_hexdigit() || byte == b'_');
        } else {
            self.skip_while(is_digit);
            let integer_end = self.at;
            if self.byte(0) == b'.' && self.byte(1) != b'.' {
                self.at += 1;
                self.skip_while(is_digit);
            }
            let sign = usize::from(matches!(self.byte(1), b'+' | b'-'));
            if matches!(self.byte(0), b'e' | b'E') && self.byte(1 + sign).is_ascii_digit() {
                self.at += 1 + sign;
                self.skip_while(is_digit);
            }
            self.at += usize::from(matches!(self.byte(0), b'f' | b'F'));
            is_float = self.at > integer_end;
        }
        if is_float {
            self.check(start, literal::read_float);
            TokenKind::Float
        } else {
            self.check(start, literal::read_integer);
            TokenKind::Integer
        }
    }

    fn quoted(&mut self, quote: u8) -> TokenKind {
        let start = self.at;
        let kind = if quote == b'"' { TokenKind::Str } else { TokenKind::Char };
        self.at += 1;
        loop {
            self.skip_while(|byte| byte != quote && byte != b'\\' && byte != b'\n');
            if self.byte(0) != b'\\' {
                break;
            }
            self.at += if matches!(self.byte(1), b'\n' | 0) { 1 } else { 2 };
        }
        if self.byte(0) != quote {
            self.report(start, format!("the closing `{}` is missing on this line", char::from(quote)));
            return kind;
        }
        self.at += 1;
        if kind == TokenKind::Str {
            self.check(start, literal::read_string);
        } else {
            self.check(start, literal::read_char);
        }
        kind
    }

    /// Every prefix of a punctuation token is itself one, so the longest is found by growing.
    fn punctuation(&mut self) -> Option<TokenKind> {
        let start = self.at;
        let mut longest = None;
        while let Some(kind) = self.text.get(start..=self.at).and_then(TokenKind::of_punctuation) {
            longest = Some(kind);
            self.at += 1;
        }
        longest.or_else(|| self.stray())
    }

    fn stray(&mut self) -> Option<TokenKind> {
        let start = self.at;
        let character = self.text[start..].chars().next()?;
        self.at += character.len_utf8();
        self.report(start, format!("the character {character:?} has no meaning here"));
        None
    }
}
