//! Blocks and statements, some of which also serve as expressions.

use tatin_formats::tree::NodeId;

use super::super::kinds as node;
use super::super::token::TokenKind as T;
use super::expression::BuildBinary;
use super::{Failed, Nodes, Parsed, Parser};

impl T {
    /// Whether it is a keyword that only a statement starts with.
    pub(super) fn starts_statement(self) -> bool {
        matches!(self, T::Switch | T::Match | T::While | T::Do | T::Repeat | T::For | T::Try)
            || matches!(self, T::Return | T::Break | T::Continue | T::Throw)
    }

    fn compound_operation(self) -> Option<BuildBinary> {
        Some(match self {
            T::PlusAssign => node::Add::build,
            T::MinusAssign => node::Subtract::build,
            T::StarAssign => node::Multiply::build,
            T::SlashAssign => node::Divide::build,
            T::PercentAssign => node::Remainder::build,
            T::AmpersandAssign => node::BitAnd::build,
            T::BarAssign => node::BitOr::build,
            T::CaretAssign => node::BitXor::build,
            T::ShiftLeftAssign => node::ShiftLeft::build,
            T::ShiftRightAssign => node::ShiftRight::build,
            _ => return None,
        })
    }
}

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed {
        let open = self.position;
        self.expect(T::OpenBrace)?;
        let statements = self.nested(|parser| Ok(parser.items(Some(open), Self::statement)))?;
        let span = self.span_from(open);
        Ok(node::Block::build(&mut self.tree, span, &statements))
    }

    fn statement(&mut self, statements: &mut Nodes) -> Parsed<()> {
        let start = self.position;
        let statement = match self.peek() {
            T::Semicolon => return self.semicolon(),
            T::OpenBrace => self.block()?,
            T::If => self.conditional()?,
            T::Switch => self.switch()?,
            T::Match => self.type_match()?,
            T::While | T::Repeat => {
                let condition = (self.advance() == "while").then(|| self.condition()).transpose()?;
                let body = self.block()?;
                let span = self.span_from(start);
                match condition {
                    Some(condition) => node::While::build(&mut self.tree, span, condition, body),
                    None => node::Repeat::build(&mut self.tree, span, body),
                }
            }
            T::For => self.for_loop()?,
            T::Try => self.try_statement()?,
            T::Name if self.at_word("with") && self.peek_second() == T::Name => self.with()?,
            T::Def | T::Class | T::Struct => {
                self.unsupported(start, "functions and types declared inside a function");
                self.declaration()?;
                return Ok(());
            }
            _ => {
                let statement = self.simple_statement()?;
                self.end()?;
                statement
            }
        };
        statements.push(statement);
        Ok(())
    }

    /// A statement that needs a `;`.
    fn simple_statement(&mut self) -> Parsed {
        let start = self.position;
        match self.peek() {
            T::Let | T::Var => self.local(),
            T::Do => {
                self.advance();
                let body = self.block()?;
                self.expect(T::While)?;
                let condition = self.condition()?;
                let span = self.span_from(start);
                Ok(node::DoWhile::build(&mut self.tree, span, body, condition))
            }
            T::Return => {
                self.advance();
                let value = self.has_operand().then(|| self.expression_list()).transpose()?;
                let span = self.span_from(start);
                Ok(node::Return::build(&mut self.tree, span, value))
            }
            T::Break | T::Continue | T::Throw => self.guarded_jump(),
            T::Yield => {
                self.unsupported(start, "generators with `yield`");
                Err(Failed)
            }
            _ => self.assignment(),
        }
    }

    fn has_operand(&self) -> bool {
        !matches!(self.peek(), T::Semicolon | T::CloseBrace)
    }

    fn local(&mut self) -> Parsed {
        let start = self.position;
        let (is_let, binders, value) = self.variable_parts()?;
        let span = self.span_from(start);
        Ok(node::Variable::build(&mut self.tree, span, None, is_let, &binders, value))
    }

    fn guarded_jump(&mut self) -> Parsed {
        let start = self.position;
        let jump = match self.peek() {
            T::Break => self.leaf(|tree, span, _| node::Break::build(tree, span)),
            T::Continue => self.leaf(|tree, span, _| node::Continue::build(tree, span)),
            _ => {
                self.advance();
                // `throw if c { a } else { b }` throws a value, and `throw if c` throws again.
                let value = if self.at(T::If) {
                    self.attempt(Self::expression)
                } else {
                    self.has_operand().then(|| self.expression()).transpose()?
                };
                let span = self.span_from(start);
                node::Throw::build(&mut self.tree, span, value)
            }
        };
        let Some(condition) = self.after(T::If, Self::expression)? else { return Ok(jump) };
        let span = self.span_from(start);
        Ok(node::Guarded::build(&mut self.tree, span, jump, condition))
    }

    fn assignment(&mut self) -> Parsed {
        let start = self.position;
        let mut value = self.expression_list()?;
        if let Some(build) = self.peek().compound_operation() {
            self.advance();
            let operand = self.expression()?;
            let span = self.span_from(start);
            let operation = build(&mut self.tree, span, value, operand);
            return Ok(node::CompoundAssign::build(&mut self.tree, span, operation));
        }
        let mut targets = Nodes::new();
        while self.eat(T::Assign) {
            targets.push(value);
            value = self.expression_list()?;
        }
        if targets.is_empty() {
            return Ok(value);
        }
        let span = self.span_from(start);
        Ok(node::Assign::build(&mut self.tree, span, &targets, value))
    }

    fn condition(&mut self) -> Parsed {
        if !matches!(self.peek(), T::Let | T::Var) {
            return self.expression();
        }
        let start = self.position;
        let (is_let, binders, value) = self.variable_parts()?;
        let value = value.ok_or_else(|| self.expected("`=`"))?;
        let span = self.span_from(start);
        Ok(node::Variable::build(&mut self.tree, span, None, is_let, &binders, Some(value)))
    }

    /// A chain of `else if`s is read in a loop, so its length does not count as nesting.
    pub(super) fn conditional(&mut self) -> Parsed {
        let mut branches = Vec::new();
        let mut otherwise = loop {
            let start = self.position;
            self.advance();
            branches.push((start, self.condition()?, self.block()?));
            if !self.eat(T::Else) {
                break None;
            }
            if !self.at(T::If) {
                break Some(self.block()?);
            }
        };
        for (start, condition, then) in branches.into_iter().rev() {
            let span = self.span_from(start);
            otherwise = Some(node::If::build(&mut self.tree, span, condition, then, otherwise));
        }
        otherwise.ok_or(Failed)
    }

    pub(super) fn switch(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let subject = self.expression_list()?;
        let open = self.position;
        self.expect(T::OpenBrace)?;
        let cases = self.items(Some(open), Self::case);
        let span = self.span_from(start);
        Ok(node::Switch::build(&mut self.tree, span, subject, &cases))
    }

    fn case(&mut self, cases: &mut Nodes) -> Parsed<()> {
        let start = self.position;
        self.expect(T::Case)?;
        let mut labels = Nodes::new();
        if !self.eat(T::Star) {
            labels.push(self.expression()?);
            while self.eat(T::Case) {
                labels.push(self.expression()?);
            }
        }
        let body = self.block()?;
        let span = self.span_from(start);
        cases.push(node::Case::build(&mut self.tree, span, &labels, body));
        Ok(())
    }

    pub(super) fn type_match(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let subject = self.expression()?;
        let mut arms = Nodes::new();
        let mut otherwise = None;
        if self.eat(T::OpenBrace) {
            while !self.eat(T::CloseBrace) {
                let keyword = self.token(self.position).span();
                if !self.eat(T::Else) {
                    arms.push(self.arm()?);
                } else if otherwise.replace(self.block()?).is_some() {
                    self.report(keyword, "this `match` already has an `else`");
                }
            }
        } else {
            arms.push(self.arm()?);
            otherwise = self.after(T::Else, Self::block)?;
        }
        let span = self.span_from(start);
        Ok(node::Match::build(&mut self.tree, span, subject, &arms, otherwise))
    }

    fn arm(&mut self) -> Parsed {
        let start = self.position;
        self.expect(T::As)?;
        let name = self.name()?;
        self.expect(T::Colon)?;
        let (ty, body) = (self.ty()?, self.block()?);
        let span = self.span_from(start);
        Ok(node::Arm::build(&mut self.tree, span, name, ty, body))
    }

    fn for_loop(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let mut variables = None;
        if !self.at(T::Semicolon) {
            let binders = self.commas(Self::binder)?;
            if self.eat(T::In) {
                let (sequence, body) = (self.expression_list()?, self.block()?);
                let span = self.span_from(start);
                return Ok(node::ForIn::build(&mut self.tree, span, &binders, sequence, body));
            }
            let value = self.after(T::Assign, Self::expression_list)?;
            let span = self.span_from(start + 1);
            variables = Some(node::Variable::build(&mut self.tree, span, None, false, &binders, value));
        }
        self.expect(T::Semicolon)?;
        let condition = (!self.at(T::Semicolon)).then(|| self.expression()).transpose()?;
        self.expect(T::Semicolon)?;
        let step = (!self.at(T::OpenBrace)).then(|| self.assignment()).transpose()?;
        let body = self.block()?;
        let span = self.span_from(start);
        Ok(node::For::build(&mut self.tree, span, variables, condition, step, body))
    }

    fn try_statement(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let body = self.block()?;
        let mut catches = Nodes::new();
        while self.at(T::Catch) {
            catches.push(self.catch()?);
        }
        let otherwise = self.after(T::Else, Self::block)?;
        let finally = self.after(T::Finally, Self::block)?;
        let span = self.span_from(start);
        Ok(node::Try::build(&mut self.tree, span, body, &catches, otherwise, finally))
    }

    fn catch(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let (mut attributes, mut name, mut ty) = (Nodes::new(), None, None);
        if !self.at(T::OpenBrace) {
            let parenthesised = self.eat(T::OpenParen);
            attributes = self.attributes()?;
            name = self.at(T::Name).then(|| self.advance());
            self.expect(T::Colon)?;
            ty = Some(self.ty()?);
            if parenthesised {
                self.expect(T::CloseParen)?;
            }
        }
        let body = self.block()?;
        let span = self.span_from(start);
        Ok(node::Catch::build(&mut self.tree, span, &attributes, name, ty, body))
    }

    fn with(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let bindings = self.commas(Self::with_binding)?;
        let body = self.block()?;
        let span = self.span_from(start);
        Ok(node::With::build(&mut self.tree, span, &bindings, body))
    }

    fn with_binding(&mut self) -> Parsed<NodeId> {
        let start = self.position;
        let binder = self.binder()?;
        self.expect(T::Assign)?;
        let value = self.expression()?;
        let span = self.span_from(start);
        Ok(node::Variable::build(&mut self.tree, span, None, true, &[binder], Some(value)))
    }
}
