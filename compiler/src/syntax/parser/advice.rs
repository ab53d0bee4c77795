//! What to write instead, where a syntax error looks like the habit of another language.

use super::super::token::TokenKind as T;
use super::Parser;

impl Parser<'_> {
    /// Advice on finding the next token where `expected` should be.
    pub(super) fn advice(&self, expected: &str) -> Option<&'static str> {
        let before = self.position.saturating_sub(1);
        let wants = |kind: T| expected == kind.description();
        let follows = |kind: T| self.token(before).kind == kind;
        let is_in = |clause: T| self.line_so_far().any(|kind| kind == clause);
        Some(match (self.text_of(before), self.text_of(self.position)) {
            (_, "&&") => "write `and`",
            (_, "||") => "write `or`",
            (_, "!") => "write `not`",
            (_, "import") => "imports come first in a file, type or namespace",
            (_, "=") if wants(T::OpenBrace) => "assignment is not an expression; `==` compares",
            (_, "," | ":") if wants(T::OpenBrace) && is_in(T::Case) => {
                "cases are written `case 1 case 2 { ... }`"
            }
            (_, "default") if wants(T::Case) => "write `case *`",
            (_, "case") if wants(T::As) => {
                "an arm of `match` is `as name:Type { ... }`; `switch` compares values"
            }
            (_, "extends" | "implements") => "bases follow a colon: `class A : B, C`",
            (")", ":") if expected.starts_with("`{`") => "a result's type follows `->`",
            ("override", "def") => "`override` stands in place of `def`",
            ("for", "(" | "var" | "let") => {
                "loops are written `for x in items { }` and `for i = 0; i < n; ++i { }`"
            }
            (".", "*") => "import each module by name, or a namespace's members with `import namespace`",
            ("new", _) if wants(T::Semicolon) => "there is no `new`: calling a type makes a value of it",
            ("elif", _) => "write `else if`",
            ("?", _) if wants(T::Semicolon) => "a choice of values is written `if c { a } else { b }`",
            _ if wants(T::Colon) && is_in(T::Catch) => "write `catch name:Type`, or `catch :Type`",
            (number, _) if follows(T::Float) && number.ends_with('.') && self.at(T::Name) => {
                "the point is part of the number; put the number in parentheses"
            }
            _ if wants(T::Semicolon) && follows(T::Primitive) && self.at(T::Name) => {
                "a variable is declared as `var name:Type`"
            }
            _ if wants(T::Name) && self.at(T::Primitive) && self.peek_second() == T::Name => {
                "the type follows the name: `name:Type`"
            }
            _ if wants(T::Name) && self.peek().is_keyword() => "a keyword cannot be a name",
            _ if wants(T::OpenBrace) && self.peek().starts_statement() => "a body always has braces",
            _ => return None,
        })
    }

    /// The tokens before the next, on its line and back to the last brace, latest first.
    fn line_so_far(&self) -> impl Iterator<Item = T> {
        let line = self.token(self.position).line;
        let earlier = self.lexed.tokens[..self.position].iter().rev();
        earlier
            .take_while(move |token| {
                token.line == line && !matches!(token.kind, T::OpenBrace | T::CloseBrace)
            })
            .map(|token| token.kind)
    }
}
