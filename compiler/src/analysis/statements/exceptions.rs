//! `throw`, `try` and `with`.

use tatin_formats::tree::List;

use crate::analysis::{Analyzer, Expr, ExprKind, Ty};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(super) fn throw_statement(&mut self, statement: ast::Throw<'a>) -> Expr<'a> {
        let throwable = self.throwable_type();
        let mut steps = Vec::new();
        let thrown = match (statement.value(), self.context.caught) {
            (Some(value), _) => {
                let value = self.converted(value, throwable);
                let held = self.temporary(value, &mut steps);
                steps.push(self.call_builtin("prepareThrow", &[held]));
                held
            }
            (None, Some(caught)) => self.read(caught),
            (None, None) => self.error("a bare `throw` belongs in a `catch` block"),
        };
        self.sequence(steps, self.make(ExprKind::Throw(thrown), Ty::NEVER))
    }

    pub(super) fn try_statement(&mut self, statement: ast::Try<'a>) -> Expr<'a> {
        let body = self.block_statement(statement.body());
        let throwable = self.throwable_type();
        let caught = self.local("", throwable, false);
        let outer = self.context.caught.replace(caught);
        let arms: Vec<_> = statement
            .catches()
            .map(|catch| self.at(catch, |this| this.catch_clause(catch, this.read(caught))))
            .collect();
        self.context.caught = outer;
        let otherwise =
            statement.otherwise().map(|block| self.block_statement(block)).unwrap_or_else(|| self.nothing());
        let mut code = self.statements(&[body, otherwise]);
        if !arms.is_empty() {
            let handled =
                if arms.iter().all(|(_, body)| body.ty == Ty::NEVER) { Ty::NEVER } else { Ty::VOID };
            let handler = self.first_that_holds(
                &arms,
                self.make(ExprKind::Throw(self.read(caught)), Ty::NEVER),
                handled,
            );
            code = self.make(
                ExprKind::Try { body, caught, handler, otherwise },
                if code.ty == Ty::NEVER { handled } else { Ty::VOID },
            );
        }
        match statement.finally().map(|block| self.block_statement(block)) {
            Some(cleanup) => self.finally(code, cleanup),
            None => code,
        }
    }

    fn catch_clause(&mut self, catch: ast::Catch<'a>, caught: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
        for attribute in catch.attributes() {
            self.resolve_attribute(attribute, self.context.def);
        }
        let ty = catch.ty().map_or(caught.ty, |ty| self.resolve_type(ty));
        let can_be_thrown = |this: &mut Self, ty: Ty<'a>| {
            this.derives(ty, caught.ty)
                || this.derives(caught.ty, ty)
                || ty.composite().is_some_and(|def| def.is_interface())
        };
        if !ty.has_error() && !ty.members().into_iter().all(|member| can_be_thrown(self, member)) {
            self.error(format!("`{ty}` is not a `Throwable`, so it is never caught"));
        }
        self.arm(caught, catch.name(), ty, true, |this| this.block_statement(catch.body()))
    }

    fn finally(&self, body: Expr<'a>, cleanup: Expr<'a>) -> Expr<'a> {
        let finishes = body.ty != Ty::NEVER && cleanup.ty != Ty::NEVER;
        self.make(ExprKind::Finally { body, cleanup }, if finishes { Ty::VOID } else { Ty::NEVER })
    }

    pub(super) fn with_bindings(
        &mut self,
        mut bindings: List<'a, ast::Variable<'a>>,
        body: ast::Block<'a>,
    ) -> Expr<'a> {
        let Some(binding) = bindings.next() else { return self.block_statement(body) };
        let mut steps = Vec::new();
        self.local_variables(binding, &mut steps);
        let Some(ExprKind::Let(local, _)) = steps.last().map(|step| step.kind) else { return self.poison() };
        let cleanup = self.at(binding, |this| {
            let object = this.unwrap_optional(this.read(local));
            match this.call_interface(object, ("tart.core.ScopedObject", "exit")) {
                Some(call) => call,
                None if object.ty.has_error() => object,
                None => this.error(format!("`with` takes a `ScopedObject`, and `{}` is not one", object.ty)),
            }
        });
        let guarded = self.with_bindings(bindings, body);
        steps.push(self.finally(guarded, cleanup));
        self.statements(&steps)
    }
}
