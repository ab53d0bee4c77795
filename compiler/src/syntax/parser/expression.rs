//! Expressions, by precedence climbing.

use tatin_formats::tree::{NodeId, Span, TreeBuilder};

use super::super::kinds as node;
use super::super::token::TokenKind as T;
use super::{Failed, Nodes, Parsed, Parser};

pub(super) type BuildBinary = fn(&mut TreeBuilder, Span, NodeId, NodeId) -> NodeId;

/// The node for a binary operator that starts with these tokens, and how tightly it binds.
fn binary_operator(first: T, second: T) -> Option<(BuildBinary, u8)> {
    Some(match first {
        T::Or => (node::Or::build, 1),
        T::And => (node::And::build, 2),
        T::In => (node::In::build, 3),
        T::Not if second == T::In => (node::NotIn::build, 3),
        T::Is if second == T::Not => (node::IsNot::build, 4),
        T::Is => (node::Is::build, 4),
        T::Isa => (node::Isa::build, 4),
        T::Equal => (node::Equal::build, 5),
        T::NotEqual => (node::NotEqual::build, 5),
        T::Less => (node::Less::build, 5),
        T::Greater => (node::Greater::build, 5),
        T::LessEqual => (node::LessEqual::build, 5),
        T::GreaterEqual => (node::GreaterEqual::build, 5),
        T::PossiblyLess => (node::PossiblyLess::build, 5),
        T::PossiblyGreater => (node::PossiblyGreater::build, 5),
        T::PossiblyLessEqual => (node::PossiblyLessEqual::build, 5),
        T::PossiblyGreaterEqual => (node::PossiblyGreaterEqual::build, 5),
        T::Bar => (node::BitOr::build, 6),
        T::Caret => (node::BitXor::build, 7),
        T::Ampersand => (node::BitAnd::build, 8),
        T::ShiftLeft => (node::ShiftLeft::build, 9),
        T::ShiftRight => (node::ShiftRight::build, 9),
        T::Plus => (node::Add::build, 10),
        T::Minus => (node::Subtract::build, 10),
        T::Star => (node::Multiply::build, 11),
        T::Slash => (node::Divide::build, 11),
        T::Percent => (node::Remainder::build, 11),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// One expression, or a tuple of several.
    pub(super) fn expression_list(&mut self) -> Parsed {
        let start = self.position;
        let elements = self.commas(Self::expression)?;
        Ok(self.tuple_or_single(start, &elements))
    }

    fn tuple_or_single(&mut self, start: usize, elements: &[NodeId]) -> NodeId {
        if let [single] = elements {
            return *single;
        }
        let span = self.span_from(start);
        node::Tuple::build(&mut self.tree, span, elements)
    }

    pub(super) fn expression(&mut self) -> Parsed {
        self.binary(0)
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed {
        let start = self.position;
        let mut left = self.nested(Self::unary)?;
        loop {
            let (first, second) = (self.peek(), self.peek_second());
            if first == T::Range {
                self.unsupported(self.position, "ranges written `a .. b`, rather than `range(a, b)`,");
                return Err(Failed);
            }
            let Some((build, level)) = binary_operator(first, second).filter(|&(_, level)| level > floor)
            else {
                return Ok(left);
            };
            self.position += if first == T::Not || (first, second) == (T::Is, T::Not) { 2 } else { 1 };
            let right = self.binary(level)?;
            let span = self.span_from(start);
            left = build(&mut self.tree, span, left, right);
        }
    }

    fn unary(&mut self) -> Parsed {
        let start = self.position;
        let build = match self.peek() {
            T::Not => node::Not::build,
            T::Minus => node::Negate::build,
            T::Tilde => node::Complement::build,
            T::Increment => node::PreIncrement::build,
            T::Decrement => node::PreDecrement::build,
            T::If => return self.conditional(),
            T::Switch => return self.switch(),
            T::Match => return self.type_match(),
            _ => return self.postfix(),
        };
        let operand =
            if matches!(self.advance(), "++" | "--") { self.postfix()? } else { self.nested(Self::unary)? };
        let span = self.span_from(start);
        Ok(build(&mut self.tree, span, operand))
    }

    fn postfix(&mut self) -> Parsed {
        let start = self.position;
        let mut value = self.primary()?;
        loop {
            let mut steps = Nodes::new();
            while matches!(self.peek(), T::OpenParen | T::OpenBracket | T::Dot | T::Question) {
                steps.push(self.chain_step()?);
            }
            if !steps.is_empty() {
                let span = self.span_from(start);
                value = node::Chain::build(&mut self.tree, span, value, &steps);
            }
            if !self.at_address_suffix() {
                break;
            }
            self.advance();
            let span = self.span_from(start);
            value = node::AddressOf::build(&mut self.tree, span, value);
        }
        if matches!(self.peek(), T::Increment | T::Decrement) {
            let build =
                if self.advance() == "++" { node::PostIncrement::build } else { node::PostDecrement::build };
            let span = self.span_from(start);
            value = build(&mut self.tree, span, value);
        }
        Ok(value)
    }

    /// Whether the next token is the `^` of `T^`. It is if no operand follows, and in `T^[]`.
    fn at_address_suffix(&self) -> bool {
        self.at(T::Caret)
            && match self.peek_second() {
                T::CloseBracket | T::CloseParen | T::Comma | T::Question | T::Caret | T::Or => true,
                T::OpenBracket => self.token(self.position + 2).kind == T::CloseBracket,
                _ => false,
            }
    }

    fn chain_step(&mut self) -> Parsed {
        let start = self.position;
        if self.eat(T::OpenParen) {
            let arguments = self.arguments()?;
            let span = self.span_from(start);
            Ok(node::CallStep::build(&mut self.tree, span, &arguments))
        } else if self.eat(T::OpenBracket) {
            let arguments = self.commas_until(T::CloseBracket, Self::expression)?;
            let span = self.span_from(start);
            Ok(node::IndexStep::build(&mut self.tree, span, &arguments))
        } else {
            let name = (self.advance() == ".").then(|| self.name()).transpose()?;
            let span = self.span_from(start);
            Ok(match name {
                Some(name) => node::SelectStep::build(&mut self.tree, span, name),
                None => node::OptionalStep::build(&mut self.tree, span),
            })
        }
    }

    /// The arguments of a call, after its `(`.
    pub(super) fn arguments(&mut self) -> Parsed<Nodes> {
        self.commas_until(T::CloseParen, |parser| {
            let keyword = (parser.at(T::Name) && parser.peek_second() == T::Assign).then(|| parser.advance());
            parser.position += usize::from(keyword.is_some());
            parser.argument_of(keyword, Self::expression)
        })
    }

    /// An argument whose keyword and `=`, if it has them, were just passed.
    pub(super) fn argument_of(&mut self, keyword: Option<&str>, value: fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.position;
        let value = value(self)?;
        let text = &self.text[self.token(start).start as usize..self.token(self.position - 1).end as usize];
        let span = self.span_from(if keyword.is_some() { start - 2 } else { start });
        Ok(node::Argument::build(&mut self.tree, span, keyword, value, text))
    }

    fn primary(&mut self) -> Parsed {
        let start = self.position;
        Ok(match self.peek() {
            T::Name => self.leaf(node::Name::build),
            T::Integer => self.leaf(node::Integer::build),
            T::Float => self.leaf(node::Float::build),
            T::Char => self.leaf(node::Char::build),
            T::Str => self.leaf(node::Str::build),
            T::True | T::False => self.leaf(node::Bool::build),
            T::Null => self.leaf(node::Null::build),
            T::Primitive => self.leaf(node::Primitive::build),
            T::Super => self.leaf(|tree, span, _| node::Super::build(tree, span)),
            T::OpenParen => self.parenthesised(Self::expression)?,
            T::OpenBracket => {
                self.advance();
                let elements = self.commas_or_trailing(T::CloseBracket, Self::expression)?;
                let span = self.span_from(start);
                node::ArrayLiteral::build(&mut self.tree, span, &elements)
            }
            T::OpenBrace => self.block()?,
            T::Fn | T::Static => self.function_form(true)?,
            kind if kind.is_qualifier() => self.qualified()?,
            T::Class if matches!(self.peek_second(), T::Colon | T::OpenBrace) => {
                self.unsupported(start, "anonymous classes");
                return Err(Failed);
            }
            _ => return Err(self.expected("an expression")),
        })
    }

    /// A node made from the text of the next token.
    pub(super) fn leaf(&mut self, build: impl FnOnce(&mut TreeBuilder, Span, &'a str) -> NodeId) -> NodeId {
        let span = self.token(self.position).span();
        let text = self.advance();
        build(&mut self.tree, span, text)
    }

    /// One `element` in parentheses, or a tuple of several.
    pub(super) fn parenthesised(&mut self, element: fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.position;
        self.advance();
        let elements = self.commas(element)?;
        self.close_list(T::CloseParen)?;
        Ok(self.tuple_or_single(start, &elements))
    }
}
