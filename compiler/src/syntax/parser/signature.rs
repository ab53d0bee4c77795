//! Signatures, parameters, template parameters and the names that a variable binds.

use tatin_formats::tree::NodeId;

use super::super::kinds as node;
use super::super::token::TokenKind as T;
use super::{Failed, Nodes, Parsed, Parser};

/// Where a parameter stands, which decides what it may have.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Without parentheses, and so without a default.
    Bare,
    Positional,
    KeywordOnly,
}

impl Parser<'_> {
    pub(super) fn signature(&mut self) -> Parsed {
        let start = self.position;
        let mut parameters = Nodes::new();
        if !self.eat(T::OpenParen) {
            parameters.extend(self.bare_parameter()?);
        } else if !self.eat(T::CloseParen) {
            parameters = self.parameters()?;
            self.close_list(T::CloseParen)?;
        }
        let result = self.after(T::Arrow, Self::ty)?;
        let span = self.span_from(start);
        Ok(node::Signature::build(&mut self.tree, span, &parameters, result))
    }

    pub(super) fn parameters(&mut self) -> Parsed<Nodes> {
        let mut parameters = Nodes::new();
        if !self.at(T::Semicolon) {
            parameters = self.commas(|parser| parser.parameter(Place::Positional))?;
        }
        if self.eat(T::Semicolon) {
            parameters.extend(self.commas(|parser| parser.parameter(Place::KeywordOnly))?);
        }
        Ok(parameters)
    }

    pub(super) fn setter_parameter(&mut self) -> Parsed<Option<NodeId>> {
        if !self.eat(T::OpenParen) {
            return self.bare_parameter();
        }
        let parameter = if self.at(T::CloseParen) { None } else { Some(self.parameter(Place::Positional)?) };
        self.expect(T::CloseParen)?;
        Ok(parameter)
    }

    fn bare_parameter(&mut self) -> Parsed<Option<NodeId>> {
        matches!(self.peek(), T::Name | T::Colon).then(|| self.parameter(Place::Bare)).transpose()
    }

    fn parameter(&mut self, place: Place) -> Parsed {
        let start = self.position;
        let name = if self.at(T::Colon) { None } else { Some(self.name()?) };
        let typed = self.eat(T::Colon);
        let expanded = typed && self.eat(T::Star);
        let ty = typed.then(|| self.ty()).transpose()?;
        let variadic = self.eat(T::Ellipsis);
        let default = if place == Place::Bare { None } else { self.after(T::Assign, Self::expression)? };
        let (span, keyword_only) = (self.span_from(start), place == Place::KeywordOnly);
        Ok(node::Parameter::build(&mut self.tree, span, name, ty, default, variadic, expanded, keyword_only))
    }

    pub(super) fn template_parameters(&mut self) -> Parsed<Nodes> {
        if !self.eat(T::OpenBracket) {
            return Ok(Nodes::new());
        }
        let parameters = self.commas(|parser| {
            let start = parser.position;
            let pattern = parser.ty()?;
            let default = parser.after(T::Assign, Self::type_argument)?;
            let span = parser.span_from(start);
            Ok(node::TemplateParameter::build(&mut parser.tree, span, pattern, default))
        })?;
        self.close_list(T::CloseBracket)?;
        Ok(parameters)
    }

    /// From `let` or `var` to the end of the value: whether it is a `let`, the binders and the value.
    pub(super) fn variable_parts(&mut self) -> Parsed<(bool, Nodes, Option<NodeId>)> {
        let is_let = self.advance() == "let";
        Ok((is_let, self.commas(Self::binder)?, self.after(T::Assign, Self::expression_list)?))
    }

    pub(super) fn binder(&mut self) -> Parsed {
        let start = self.position;
        let name = self.name()?;
        let ty = self.after(T::Colon, Self::ty)?;
        if self.at(T::Ellipsis) {
            self.unsupported(self.position, "variables that take the rest of a sequence");
            return Err(Failed);
        }
        let span = self.span_from(start);
        Ok(node::Binder::build(&mut self.tree, span, name, ty))
    }
}
