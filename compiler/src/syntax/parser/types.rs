//! Types in the places where only a type can stand, and attributes, which are built the same way.

use tatin_formats::tree::NodeId;

use super::super::kinds as node;
use super::super::token::TokenKind as T;
use super::{Failed, Nodes, Parsed, Parser};

impl T {
    pub(super) fn is_qualifier(self) -> bool {
        matches!(self, T::Readonly | T::Mutable | T::Immutable | T::Adopted | T::Volatile)
    }
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Parsed {
        self.nested(|parser| {
            let start = parser.position;
            let mut ty = parser.type_term()?;
            while parser.eat(T::Or) {
                let right = parser.type_term()?;
                let span = parser.span_from(start);
                ty = node::Or::build(&mut parser.tree, span, ty, right);
            }
            Ok(ty)
        })
    }

    fn type_term(&mut self) -> Parsed {
        let start = self.position;
        let mut ty = self.type_atom()?;
        loop {
            ty = match self.peek() {
                T::OpenBracket | T::Dot => self.instance_or_member(start, ty)?,
                T::Question | T::Caret => {
                    let build =
                        if self.advance() == "?" { node::Optional::build } else { node::AddressOf::build };
                    let span = self.span_from(start);
                    build(&mut self.tree, span, ty)
                }
                T::OpenParen => {
                    self.advance();
                    let argument = self.argument_of(None, Self::ty)?;
                    self.expect(T::CloseParen)?;
                    let span = self.span_from(start);
                    node::Call::build(&mut self.tree, span, ty, &[argument])
                }
                _ => return Ok(ty),
            };
        }
    }

    /// `[arguments]` or `.name`, applied to `base`.
    fn instance_or_member(&mut self, start: usize, base: NodeId) -> Parsed {
        if self.advance() == "." {
            let name = self.name()?;
            let span = self.span_from(start);
            return Ok(node::Select::build(&mut self.tree, span, base, name));
        }
        let arguments = self.commas_until(T::CloseBracket, Self::type_argument)?;
        let span = self.span_from(start);
        Ok(node::Index::build(&mut self.tree, span, base, &arguments))
    }

    pub(super) fn type_argument(&mut self) -> Parsed {
        // No expression starts with `%`, and the type's own error says more.
        if self.at(T::Percent) {
            return self.ty();
        }
        let whole_type = |parser: &mut Self| {
            let ty = parser.ty()?;
            if matches!(parser.peek(), T::Comma | T::CloseBracket) { Ok(ty) } else { Err(Failed) }
        };
        self.attempt(whole_type).map_or_else(|| self.expression(), Ok)
    }

    fn type_atom(&mut self) -> Parsed {
        match self.peek() {
            T::Name => Ok(self.leaf(node::Name::build)),
            T::Primitive => Ok(self.leaf(node::Primitive::build)),
            T::OpenParen => self.parenthesised(Self::ty),
            T::Fn | T::Static => self.function_form(false),
            T::Percent => self.type_variable(),
            kind if kind.is_qualifier() => self.qualified(),
            _ => Err(self.expected("a type")),
        }
    }

    /// A function type, or a closure if `may_have_body` and it has one.
    pub(super) fn function_form(&mut self, may_have_body: bool) -> Parsed {
        let start = self.position;
        let is_static = self.eat(T::Static);
        self.expect(T::Fn)?;
        let signature = self.signature()?;
        let body =
            (may_have_body && !is_static && self.at(T::OpenBrace)).then(|| self.block()).transpose()?;
        let span = self.span_from(start);
        Ok(match body {
            Some(body) => node::Closure::build(&mut self.tree, span, signature, body),
            None => node::FunctionType::build(&mut self.tree, span, is_static, signature),
        })
    }

    pub(super) fn qualified(&mut self) -> Parsed {
        let start = self.position;
        let qualifier = self.advance();
        self.expect(T::OpenParen)?;
        let ty = self.ty()?;
        self.expect(T::CloseParen)?;
        let span = self.span_from(start);
        Ok(node::Qualified::build(&mut self.tree, span, qualifier, ty))
    }

    fn type_variable(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let name = self.name()?;
        let (relation, bound) = match (self.peek(), self.peek_second()) {
            (T::Colon | T::Subtype | T::Supertype, _) => (Some(self.advance()), Some(self.ty()?)),
            (T::OpenParen, T::Question) => {
                self.position += 2;
                self.expect(T::CloseParen)?;
                (Some("(?)"), None)
            }
            (T::OpenBracket, T::Question) => {
                self.unsupported(start + 1, "template parameters that are themselves templates");
                return Err(Failed);
            }
            _ => (None, None),
        };
        let variadic = self.eat(T::Ellipsis);
        let span = self.span_from(start);
        Ok(node::TypeVariable::build(&mut self.tree, span, name, relation, bound, variadic))
    }

    pub(super) fn attributes(&mut self) -> Parsed<Nodes> {
        let mut attributes = Nodes::new();
        while self.eat(T::At) {
            let start = self.position;
            if !self.at(T::Name) {
                return Err(self.expected("the name of an attribute"));
            }
            let mut value = self.leaf(node::Name::build);
            while matches!(self.peek(), T::OpenBracket | T::Dot | T::OpenParen) {
                value = if self.eat(T::OpenParen) {
                    let arguments = self.arguments()?;
                    let span = self.span_from(start);
                    node::Call::build(&mut self.tree, span, value, &arguments)
                } else {
                    self.instance_or_member(start, value)?
                };
            }
            let span = self.span_from(start - 1);
            attributes.push(node::Attribute::build(&mut self.tree, span, value));
        }
        Ok(attributes)
    }
}
