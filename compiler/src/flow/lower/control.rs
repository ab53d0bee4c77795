//! Blocks, branches, loops, exits and exceptions.

use super::Lowering;
use super::function::FunctionLowering;
use super::places::Val;
use crate::analysis::{Case, Constant, Def, Expr, ExprKind, Label, Local, Ty, Unary};
use crate::flow::{Block, Place, Position, Scope, Value, Values};

/// Where several paths meet, each with a value of one type.
#[derive(Clone)]
pub(super) struct Join<'a> {
    block: Block,
    ty: Ty<'a>,
    parameters: Values,
    /// Holds a value that is copied in memory.
    place: Option<Place>,
}

/// What the code at hand lies within, as far as an exit must know.
#[derive(Clone)]
pub(super) enum Region<'a> {
    Labeled(Label, Join<'a>),
    /// With the handler and the scope that apply outside it.
    Finally(Expr<'a>, Option<Block>, Scope),
}

impl<'a> FunctionLowering<'_, '_, 'a> {
    fn join(&mut self, ty: Ty<'a>) -> Join<'a> {
        let place = self.unit.layout(ty).scalars.is_none().then(|| self.temporary(ty));
        let types = self.types_of(ty);
        let (block, parameters) = self.builder.block_with(&types);
        Join { block, ty, parameters, place }
    }

    fn arrive(&mut self, join: &Join<'a>, value: &Val) {
        if let Some(place) = join.place {
            self.store(place, join.ty, value);
        }
        self.builder.jump(join.block, if join.parameters.is_empty() { &[] } else { value.scalars() });
    }

    /// Runs one branch, from the current block to `join`.
    fn branch_to(&mut self, join: &Join<'a>, branch: Expr<'a>) {
        self.scoped(|this| {
            let value = this.value(branch);
            if branch.ty == Ty::NEVER {
                this.builder.unreachable();
            } else {
                this.without_line(|this| this.arrive(join, &value));
            }
        });
    }

    /// Emits glue that a debugger should not stop at, such as the jump over an `else`.
    fn without_line(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = self.builder.position();
        self.builder.set_position(Position { line: 0, column: 0, ..outer });
        work(self);
        self.builder.set_position(outer);
    }

    fn meet(&mut self, join: Join<'a>) -> Val {
        self.builder.switch_to(join.block);
        if join.ty == Ty::NEVER {
            self.builder.unreachable();
        }
        join.place.map_or(Val::Scalars(join.parameters), Val::Memory)
    }

    pub fn block(&mut self, steps: &[Expr<'a>], ty: Ty<'a>) -> Val {
        let has_value = ty != Ty::VOID && ty != Ty::NEVER;
        let (statements, last) = match steps {
            [statements @ .., last] if has_value => (statements, Some(*last)),
            _ => (steps, None),
        };
        let place = self.unit.layout(ty).scalars.is_none().then(|| self.temporary(ty));
        self.scoped(|this| {
            this.statements(statements);
            let value = last.map_or(Val::none(), |last| this.value(last));
            if ty == Ty::NEVER {
                this.builder.unreachable();
            }
            place.map_or(value.clone(), |place| {
                this.store(place, ty, &value);
                Val::Memory(place)
            })
        })
    }

    fn statements(&mut self, statements: &[Expr<'a>]) {
        for &statement in statements {
            if matches!(statement.kind, ExprKind::Let(..)) {
                self.value(statement);
            } else {
                self.discard(statement);
            }
        }
    }

    /// Goes to `yes` or to `no`, without making a value of `and`, `or` and `not`.
    fn decide(&mut self, test: Expr<'a>, yes: Block, no: Block) {
        let known = |expr: Expr<'a>| match expr.kind {
            ExprKind::Constant(truth) => Some(if truth == Constant::Integer(0) { no } else { yes }),
            _ => None,
        };
        self.at(test.site, |this| match (known(test), test.kind) {
            (Some(target), _) => this.builder.jump(target, &[]),
            (_, ExprKind::Unary(Unary::Not, inner)) => this.decide(inner, no, yes),
            (_, ExprKind::If(first, then, otherwise)) if then.ty == Ty::BOOL && otherwise.ty == Ty::BOOL => {
                let targets =
                    [then, otherwise].map(|branch| known(branch).unwrap_or_else(|| this.builder.block()));
                this.decide(first, targets[0], targets[1]);
                for (branch, block) in
                    [then, otherwise].into_iter().zip(targets).filter(|(branch, _)| known(branch).is_none())
                {
                    this.builder.switch_to(block);
                    this.decide(branch, yes, no);
                }
            }
            _ => {
                let value = this.scoped(|this| this.scalar(test));
                this.builder.branch(value, yes, no);
            }
        });
    }

    /// The block that a branch amounts to going to, if it does nothing else.
    fn shortcut(&self, branch: Expr<'a>, join: &Join<'a>) -> Option<Block> {
        let is_nothing = |expr: Expr<'a>| matches!(expr.kind, ExprKind::Default) && expr.ty == Ty::VOID;
        match branch.kind {
            ExprKind::Exit(label, value) if is_nothing(value) => {
                let mut labels = self.regions.iter().rev().map_while(|it| {
                    if let Region::Labeled(label, join) = it { Some((label, join)) } else { None }
                });
                labels.find(|(other, _)| **other == label).map(|(_, target)| target.block)
            }
            _ => is_nothing(branch).then_some(join.block),
        }
    }

    pub fn if_else(&mut self, test: Expr<'a>, then: Expr<'a>, otherwise: Expr<'a>, ty: Ty<'a>) -> Val {
        let join = self.join(ty);
        let shortcuts = [then, otherwise].map(|branch| self.shortcut(branch, &join));
        let blocks = shortcuts.map(|shortcut| shortcut.unwrap_or_else(|| self.builder.block()));
        self.decide(test, blocks[0], blocks[1]);
        for ((branch, block), shortcut) in [then, otherwise].into_iter().zip(blocks).zip(shortcuts) {
            if shortcut.is_none() {
                self.builder.function.blocks[block].cold = always_throws(branch);
                self.builder.switch_to(block);
                self.branch_to(&join, branch);
            }
        }
        self.meet(join)
    }

    pub fn switch(&mut self, value: Expr<'a>, cases: &[Case<'a>], default: Expr<'a>, ty: Ty<'a>) -> Val {
        let join = self.join(ty);
        let value = self.scoped(|this| this.scalar(value));
        let branches: Vec<_> = cases
            .iter()
            .map(|case| case.body)
            .chain([default])
            .map(|body| (body, self.builder.block()))
            .collect();
        let keys = cases
            .iter()
            .zip(&branches)
            .flat_map(|(case, &(_, block))| case.keys.iter().map(move |&key| (key as u64, block)));
        self.builder.switch(value, &keys.collect::<Vec<_>>(), branches[cases.len()].1);
        for (body, block) in branches {
            self.builder.switch_to(block);
            self.branch_to(&join, body);
        }
        self.meet(join)
    }

    pub fn endless(&mut self, body: Expr<'a>) -> Val {
        let head = self.builder.block();
        self.builder.jump(head, &[]);
        self.builder.switch_to(head);
        self.discard(body);
        self.without_line(|this| this.builder.jump(head, &[]));
        Val::none()
    }

    pub fn labeled(
        &mut self,
        label: Label,
        body: Expr<'a>,
        expansion_of: Option<Def<'a>>,
        ty: Ty<'a>,
    ) -> Val {
        let join = self.join(ty);
        self.regions.push(Region::Labeled(label, join.clone()));
        self.scoped(|this| {
            if let Some(def) = expansion_of {
                let declared = this.unit.position(def.site());
                this.builder.enter_inlined(Lowering::debug_name(def), declared);
            }
            this.branch_to(&join, body);
        });
        self.regions.pop();
        self.meet(join)
    }

    /// Leaves a loop, a macro or the function, running each `finally` on the way.
    pub fn exit(&mut self, label: Label, value: Expr<'a>) -> Val {
        let target = self
            .regions
            .iter()
            .rposition(|region| matches!(region, Region::Labeled(other, _) if *other == label));
        if target.is_none() && label != self.body.label {
            self.unit
                .analyzer
                .diagnostics
                .push(value.site.error("a macro puts this inside a closure, which it cannot jump out of"));
            return Val::none();
        }
        let result = self.value(value);
        let (handler, scope) = (self.builder.handler(), self.builder.scope());
        let mut left = Vec::new();
        while self.regions.len() > target.map_or(0, |index| index + 1)
            && let Some(region) = self.regions.pop()
        {
            if let Region::Finally(cleanup, outer_handler, outer_scope) = region {
                self.builder.set_handler(outer_handler);
                // A result in memory lies in the scope that is being left, and must outlast the cleanup.
                if !matches!(result, Val::Memory(_)) {
                    self.builder.set_scope(outer_scope);
                }
                self.discard(cleanup);
            }
            left.push(region);
        }
        match self.regions.last().filter(|_| target.is_some()).cloned() {
            Some(Region::Labeled(_, join)) => self.arrive(&join, &result),
            _ => self.return_(result),
        }
        self.regions.extend(left.into_iter().rev());
        self.builder.set_scope(scope);
        self.builder.set_handler(handler);
        Val::none()
    }

    /// Runs `body` with a handler, then `completed` if it ran to its end, or else `failed` with what it threw.
    fn guard(
        &mut self,
        body: impl FnOnce(&mut Self),
        completed: Expr<'a>,
        failed: impl FnOnce(&mut Self, Value),
    ) -> Val {
        let outer = self.builder.handler();
        let (handler, thrown) = self.builder.handler_block();
        let after = self.builder.block();
        self.builder.set_handler(Some(handler));
        body(self);
        self.without_line(|this| this.builder.set_handler(outer));
        self.discard(completed);
        self.without_line(|this| this.builder.jump(after, &[]));
        self.builder.switch_to(handler);
        self.scoped(|this| failed(this, thrown));
        self.without_line(|this| this.builder.jump(after, &[]));
        self.builder.switch_to(after);
        Val::none()
    }

    pub fn try_catch(
        &mut self,
        body: Expr<'a>,
        caught: Local<'a>,
        handler: Expr<'a>,
        otherwise: Expr<'a>,
    ) -> Val {
        self.guard(
            |this| this.discard(body),
            otherwise,
            |this, thrown| {
                this.declare(caught, Val::one(thrown), false);
                this.discard(handler);
            },
        )
    }

    pub fn finally(&mut self, body: Expr<'a>, cleanup: Expr<'a>) -> Val {
        let region = Region::Finally(cleanup, self.builder.handler(), self.builder.scope());
        let guarded = |this: &mut Self| {
            this.regions.push(region);
            this.discard(body);
            this.regions.pop();
        };
        self.guard(guarded, cleanup, |this, thrown| {
            this.discard(cleanup);
            this.builder.throw(thrown);
        })
    }
}

/// Whether `branch` ends in a throw, or in a call that stands for one.
fn always_throws(branch: Expr<'_>) -> bool {
    match branch.kind {
        _ if branch.ty != Ty::NEVER => false,
        ExprKind::Throw(_) => true,
        ExprKind::Block([.., last]) => matches!(last.kind, ExprKind::Call { .. }) || always_throws(last),
        _ => false,
    }
}
