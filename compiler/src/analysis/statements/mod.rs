//! Statements, which the `typed` tree holds as expressions with no value.

mod branches;
mod exceptions;
mod loops;

use super::expressions::{Defaults, Meaning, Usage};
use super::{Analyzer, Expr, ExprKind, Local, LocalData, Ty};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(super) fn block_statement(&mut self, block: ast::Block<'a>) -> Expr<'a> {
        self.at(block, |this| this.block(block, Usage::Statement))
    }

    pub(super) fn block(&mut self, block: ast::Block<'a>, usage: Usage<'a>) -> Expr<'a> {
        self.in_scope(|this| {
            let mut steps = Vec::new();
            let mut statements = block.statements();
            let last = match (usage, statements.clone().next_back()) {
                (Usage::Value(expected), Some(ast::Statement::Expr(last))) => {
                    statements.next_back().map(|_| (last, expected))
                }
                _ => None,
            };
            for statement in statements {
                this.statement(statement, &mut steps);
            }
            let Some((last, expected)) = last.filter(|_| steps.iter().all(|step| step.ty != Ty::NEVER))
            else {
                if let Some((unreachable, _)) = last {
                    this.statement(ast::Statement::Expr(unreachable), &mut steps);
                }
                return this.statements(&steps);
            };
            steps.push(this.expression(last, expected));
            let ty = if steps.last().is_some_and(|last| last.ty == Ty::NEVER) { Ty::NEVER } else { Ty::OPEN };
            this.make(ExprKind::Block(this.slice(&steps)), ty)
        })
    }

    /// Adds a statement's code to that of its block, which is as far as a variable that it declares lasts.
    fn statement(&mut self, statement: ast::Statement<'a>, steps: &mut Vec<Expr<'a>>) {
        self.at(statement, |this| {
            let code = match statement {
                _ if let Some(error) = this.excess_nesting() => error,
                ast::Statement::Variable(variable) => return this.local_variables(variable, steps),
                ast::Statement::Expr(expression) => this.expression_statement(expression),
                ast::Statement::Assign(assignment) => this.assignment(assignment),
                ast::Statement::CompoundAssign(assignment) => this.compound_assignment(assignment),
                ast::Statement::While(it) => this.while_loop(it),
                ast::Statement::DoWhile(it) => this.do_loop(it),
                ast::Statement::ForIn(it) => this.for_in(it),
                ast::Statement::For(it) => this.for_loop(it),
                ast::Statement::Try(it) => this.try_statement(it),
                ast::Statement::With(it) => {
                    this.in_scope(|this| this.with_bindings(it.bindings(), it.body()))
                }
                ast::Statement::Return(it) => this.return_statement(it),
                ast::Statement::Break(_) => this.leave_loop("break"),
                ast::Statement::Continue(_) => this.leave_loop("continue"),
                ast::Statement::Throw(it) => this.throw_statement(it),
                ast::Statement::SugarStatement(_) => {
                    return this
                        .rewritten(statement)
                        .into_iter()
                        .for_each(|plain| this.statement(plain, steps));
                }
            };
            // A constant that nothing uses, such as `3 + 4;`, has been checked and does nothing.
            if !matches!(code.kind, ExprKind::Constant(_)) {
                steps.push(code);
            }
        });
    }

    fn expression_statement(&mut self, expression: ast::Expr<'a>) -> Expr<'a> {
        match expression {
            ast::Expr::Block(block) => self.block(block, Usage::Statement),
            ast::Expr::If(branch) => self.if_else(branch, Usage::Statement),
            ast::Expr::Switch(switch) => self.switch(switch, Usage::Statement),
            ast::Expr::Match(matching) => self.match_arms(matching, Usage::Statement),
            ast::Expr::Step(step) => self.step_statement(step),
            _ => {
                let meaning = self.meaning(expression, None);
                if let Meaning::Functions(overloads) = meaning {
                    self.warn(format!("`{}` is named here, but not called", overloads.name));
                    return self.nothing();
                }
                let value = self.as_value(meaning);
                self.settle(value, Defaults::Variable)
            }
        }
    }

    fn local_variables(&mut self, variable: ast::Variable<'a>, steps: &mut Vec<Expr<'a>>) {
        let binders: Vec<_> = variable.binders().collect();
        let declared: Vec<_> =
            binders.iter().map(|binder| binder.ty().map(|ty| self.variable_type_of(ty))).collect();
        let values = match (variable.value(), &declared[..]) {
            (Some(value), &[only]) => vec![self.initial_value(value, only)],
            (Some(ast::Expr::Tuple(tuple)), _) if tuple.elements().len() == binders.len() => tuple
                .elements()
                .zip(&declared)
                .map(|(element, &ty)| self.initial_value(element, ty))
                .collect(),
            (Some(value), _) => {
                let expected =
                    declared.iter().copied().collect::<Option<Vec<_>>>().map(|types| self.tuple_type(types));
                let tuple = self.expression(value, expected);
                let tuple = self.as_initial_value(tuple, expected.filter(|_| self.is_open(tuple)));
                return self.bind_values(&binders, tuple, !variable.is_let(), steps);
            }
            (None, _) => (binders.iter().zip(&declared))
                .map(|(binder, ty)| match ty {
                    _ if variable.is_let() => self.error(format!("`let {}` needs a value", binder.name())),
                    Some(ty) => self.default_value(*ty),
                    None => self.error(format!("`{}` needs a type or a value", binder.name())),
                })
                .collect(),
        };
        for ((binder, value), ty) in binders.into_iter().zip(values).zip(declared) {
            let local = self.at(binder, |this| {
                this.declare(binder.name(), ty.unwrap_or(value.ty), value, !variable.is_let())
            });
            steps.push(self.make(ExprKind::Let(local, value), Ty::VOID));
        }
    }

    /// Declares one variable with `value`, or several with its elements.
    fn bind_values(
        &mut self,
        binders: &[ast::Binder<'a>],
        value: Expr<'a>,
        assignable: bool,
        steps: &mut Vec<Expr<'a>>,
    ) {
        let values = match binders.len() {
            1 => vec![value],
            count => {
                let tuple = self.temporary(value, steps);
                self.unpacked(tuple, count)
            }
        };
        for (&binder, value) in binders.iter().zip(values) {
            let declared = binder.ty().map(|ty| self.variable_type_of(ty));
            let value = self.as_initial_value(value, declared);
            let local = self.at(binder, |this| {
                this.declare(binder.name(), declared.unwrap_or(value.ty), value, assignable)
            });
            steps.push(self.make(ExprKind::Let(local, value), Ty::VOID));
        }
    }

    fn declare(&mut self, name: &'a str, ty: Ty<'a>, value: Expr<'a>, assignable: bool) -> Local<'a> {
        let constant = if assignable { None } else { self.constant(value) };
        let local = Local(self.alloc(LocalData { name, ty, assignable, constant, site: self.context.site }));
        self.bind(name, Meaning::Local(local));
        local
    }

    fn return_statement(&mut self, statement: ast::Return<'a>) -> Expr<'a> {
        let Some((_, result)) = self.context.returns else {
            return self.error("there is no function here to return from");
        };
        let value = match statement.value() {
            Some(value) => self.expression(value, Some(result)),
            None if result == Ty::VOID || result.has_member(Ty::VOID) || result.has_error() => self.nothing(),
            None => self.error(format!("this must return {}", result.with_article())),
        };
        if result == Ty::VOID && self.rank(value, result).is_none() {
            let error = value.site.error("this returns a value from a function that has no result");
            let poison = self.report(error.help("a result is never inferred: declare it with `-> Type`"));
            return self.return_value(poison);
        }
        self.return_value(value)
    }

    pub(super) fn return_value(&mut self, value: Expr<'a>) -> Expr<'a> {
        let Some((label, result)) = self.context.returns else { return self.poison() };
        let value = self.convert(value, result);
        self.exit(label, value)
    }
}
