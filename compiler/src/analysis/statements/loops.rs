//! Loops. Each becomes an endless `Loop` that an `Exit` leaves.

use crate::analysis::context::LoopLabels;
use crate::analysis::expressions::Defaults;
use crate::analysis::{Analyzer, Binary, Comparison, Expr, ExprKind, Ty};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    /// Repeats the steps that `round` gives.
    fn repeat(&mut self, round: impl FnOnce(&mut Self, LoopLabels) -> Vec<Expr<'a>>) -> Expr<'a> {
        let labels = LoopLabels { break_to: self.label(), continue_to: self.label() };
        let steps = round(self, labels);
        let endless = self.make(ExprKind::Loop(self.statements(&steps)), Ty::NEVER);
        self.labeled(labels.break_to, endless)
    }

    /// The body of a loop, which `break` and `continue` act on.
    fn loop_body(&mut self, body: ast::Block<'a>, labels: LoopLabels) -> Expr<'a> {
        let outer = self.context.innermost_loop.replace(labels);
        let body = self.block_statement(body);
        self.context.innermost_loop = outer;
        self.labeled(labels.continue_to, body)
    }

    /// `then` if `test` passes, and otherwise the end of the loop.
    fn unless_done(&mut self, test: Expr<'a>, then: Expr<'a>, labels: LoopLabels) -> Expr<'a> {
        if self.truth(test) == Some(true) {
            return then;
        }
        let done = self.exit(labels.break_to, self.nothing());
        self.make(ExprKind::If(test, then, done), Ty::VOID)
    }

    pub(super) fn leave_loop(&mut self, keyword: &str) -> Expr<'a> {
        match self.context.innermost_loop {
            Some(labels) => self
                .exit(if keyword == "break" { labels.break_to } else { labels.continue_to }, self.nothing()),
            None => self.error(format!("there is no loop here for `{keyword}` to act on")),
        }
    }

    pub(super) fn while_loop(&mut self, node: ast::While<'a>) -> Expr<'a> {
        self.repeat(|this, labels| {
            let mut steps = Vec::new();
            let (test, body) =
                this.guarded(node.condition(), &mut steps, |this| this.loop_body(node.body(), labels));
            steps.push(this.unless_done(test, body, labels));
            steps
        })
    }

    pub(super) fn do_loop(&mut self, node: ast::DoWhile<'a>) -> Expr<'a> {
        self.repeat(|this, labels| {
            let mut steps = vec![this.loop_body(node.body(), labels)];
            let finishes = steps[0].ty != Ty::NEVER;
            let (test, again) = this.at(node.condition(), |this| {
                this.guarded(node.condition(), &mut steps, |this| this.nothing())
            });
            if finishes {
                steps.push(this.at(node.condition(), |this| this.unless_done(test, again, labels)));
            }
            steps
        })
    }

    pub(super) fn for_loop(&mut self, node: ast::For<'a>) -> Expr<'a> {
        self.in_scope(|this| {
            let mut steps = Vec::new();
            if let Some(variables) = node.variables() {
                this.local_variables(variables, &mut steps);
            }
            steps.push(this.repeat(|this, labels| {
                let test =
                    node.condition().map(|test| this.condition(test)).unwrap_or_else(|| this.boolean(true));
                let mut round = vec![this.loop_body(node.body(), labels)];
                if let Some(step) = node.step() {
                    this.statement(step, &mut round);
                }
                vec![this.unless_done(test, this.statements(&round), labels)]
            }));
            this.statements(&steps)
        })
    }

    pub(super) fn for_in(&mut self, node: ast::ForIn<'a>) -> Expr<'a> {
        let sequence = self.expression(node.sequence(), None);
        let declared: Option<Vec<_>> = node.binders().map(ast::Binder::ty).collect();
        let wanted = declared.filter(|_| self.is_open(sequence)).map(|written| {
            let types: Vec<_> = written.into_iter().map(|ty| self.resolve_type(ty)).collect();
            let item = if let [only] = types[..] { only } else { self.tuple_type(types) };
            self.array_type(item)
        });
        let sequence = match wanted.filter(|&ty| self.rank(sequence, ty).is_some()) {
            Some(ty) => self.convert(sequence, ty),
            None => self.settle(sequence, Defaults::Variable),
        };
        let sequence = self.unwrap_optional(sequence);
        let mut steps = Vec::new();
        let code = match sequence.kind {
            // Ranges and arrays are walked with a counter: an iterator object would add nothing.
            ExprKind::Call { function, arguments: bounds @ [.., end], .. }
                if function.library_name() == Some("tart.core.range") =>
            {
                let start = if let [start, _] = bounds { start } else { self.integer(0, Ty::INT64) };
                self.count_up(
                    node,
                    start,
                    &mut steps,
                    |this, steps| this.temporary(end, steps),
                    |_, counter| counter,
                )
            }
            _ if sequence.ty.array_element().is_some() => {
                let array = self.temporary(sequence, &mut steps);
                let length = |this: &mut Self, _: &mut _| {
                    let elements = this.elements_of(array);
                    this.make(ExprKind::Length(elements), Ty::INT64)
                };
                self.count_up(node, self.integer(0, Ty::INT64), &mut steps, length, |this, index| {
                    this.array_element(array, index, false)
                })
            }
            _ => self.iterate(node, sequence, &mut steps),
        };
        steps.push(code);
        self.statements(&steps)
    }

    fn count_up(
        &mut self,
        node: ast::ForIn<'a>,
        start: Expr<'a>,
        steps: &mut Vec<Expr<'a>>,
        end: impl FnOnce(&mut Self, &mut Vec<Expr<'a>>) -> Expr<'a>,
        item: impl FnOnce(&mut Self, Expr<'a>) -> Expr<'a>,
    ) -> Expr<'a> {
        let local = self.local("", Ty::INT64, true);
        steps.push(self.make(ExprKind::Let(local, start), Ty::VOID));
        let (counter, end) = (self.read(local), end(self, steps));
        self.repeat(|this, labels| {
            let item = item(this, counter);
            let next =
                this.make(ExprKind::Binary(Binary::Add, counter, this.integer(1, Ty::INT64)), Ty::INT64);
            let round = [this.round(node, item, labels), this.store(counter, next)];
            vec![this.unless_done(
                this.compare(Comparison::Less, counter, end),
                this.statements(&round),
                labels,
            )]
        })
    }

    fn iterate(&mut self, node: ast::ForIn<'a>, sequence: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        let iterator = if self.library_ancestor(sequence.ty, "tart.core.Iterator").is_some()
            || sequence.ty.has_error()
        {
            sequence
        } else if let Some(iterator) = self.call_interface(sequence, ("tart.core.Iterable", "iterate")) {
            iterator
        } else {
            self.report(sequence.site.error(format!(
                "`for` takes an `Iterable` or an `Iterator`, and `{}` is neither",
                sequence.ty
            )))
        };
        let iterator = self.temporary(iterator, steps);
        self.repeat(|this, labels| {
            let mut steps = Vec::new();
            let next = this
                .call_interface(iterator, ("tart.core.Iterator", "next"))
                .unwrap_or_else(|| this.poison());
            let held = this.temporary(next, &mut steps);
            let (has_item, item) = if held.ty.union().is_some() && held.ty.has_member(Ty::VOID) {
                this.present_value(held, Ty::VOID)
            } else if held.ty == Ty::VOID {
                (
                    this.report(sequence.site.error("items of type `void` cannot be told from the end")),
                    this.poison(),
                )
            } else {
                (this.poison(), this.poison())
            };
            let round = this.round(node, item, labels);
            steps.push(this.unless_done(has_item, round, labels));
            steps
        })
    }

    /// Binds the loop's variables afresh, and runs its body.
    fn round(&mut self, node: ast::ForIn<'a>, item: Expr<'a>, labels: LoopLabels) -> Expr<'a> {
        self.in_scope(|this| {
            let mut steps = Vec::new();
            this.bind_values(&node.binders().collect::<Vec<_>>(), item, true, &mut steps);
            steps.push(this.loop_body(node.body(), labels));
            this.statements(&steps)
        })
    }
}
