//! Assignment in all its forms: plain, chained, unpacking, compound, `++` and `--`.

use super::operators::Operator;
use super::{Defaults, Meaning, PropertyUse};
use crate::analysis::{Analyzer, Def, Expr, ExprData, ExprKind, Modifiers, Ty, TyKind};
use crate::syntax::kinds as ast;

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn assignment(&mut self, assignment: ast::Assign<'a>) -> Expr<'a> {
        let targets: Vec<_> = assignment.targets().map(|target| self.target(target)).collect();
        let expected = targets.last().map(|target| self.target_type(target));
        let mut value = self.expression(assignment.value(), expected);
        if let [Target::One(only, node)] = targets[..] {
            return self.at(node, |this| this.assign(only, value));
        }
        let mut steps = Vec::new();
        for target in targets.iter().rev() {
            let ty = self.target_type(target);
            if matches!(target, Target::One(..)) || self.is_open(value) {
                value = self.convert(value, ty);
            }
            value = self.temporary(value, &mut steps);
            self.assign_target(target, value, &mut steps);
        }
        self.statements(&steps)
    }

    fn target(&mut self, node: ast::Expr<'a>) -> Target<'a> {
        match node {
            ast::Expr::Tuple(tuple) => {
                Target::Several(tuple.elements().map(|element| self.target(element)).collect())
            }
            _ => {
                let meaning = self.meaning(node, None);
                Target::One(unwrapped(meaning), node)
            }
        }
    }

    fn target_type(&mut self, target: &Target<'a>) -> Ty<'a> {
        match target {
            Target::One(meaning, _) => self.place_type(*meaning),
            Target::Several(targets) => {
                let types: Vec<_> = targets.iter().map(|target| self.target_type(target)).collect();
                self.tuple_type(types)
            }
        }
    }

    fn place_type(&mut self, place: Meaning<'a>) -> Ty<'a> {
        match place {
            Meaning::Value(value) => value.ty,
            Meaning::Property(used) => self.signature(used.property).result,
            _ => Ty::ERROR,
        }
    }

    fn assign_target(&mut self, target: &Target<'a>, held: Expr<'a>, steps: &mut Vec<Expr<'a>>) {
        match target {
            Target::One(place, node) => steps.push(self.at(*node, |this| this.assign(*place, held))),
            Target::Several(targets) => {
                for (target, element) in targets.iter().zip(self.unpacked(held, targets.len())) {
                    self.assign_target(target, element, steps);
                }
            }
        }
    }

    /// The elements of `tuple`, which must have `count` of them.
    pub(in crate::analysis) fn unpacked(&mut self, tuple: Expr<'a>, count: usize) -> Vec<Expr<'a>> {
        let tuple = self.unwrap_optional(tuple);
        match tuple.ty.kind() {
            TyKind::Tuple(elements) if elements.len() == count => return self.tuple_parts(tuple),
            _ if tuple.ty.has_error() => {}
            _ if tuple.ty.array_element().is_some() => {
                _ = self.report(tuple.site.error("unpacking an array is not supported"))
            }
            _ => {
                _ = self.report(
                    tuple.site.error(format!("expected a tuple of {count} values, found `{}`", tuple.ty)),
                )
            }
        }
        vec![self.poison(); count]
    }

    fn assign(&mut self, place: Meaning<'a>, value: Expr<'a>) -> Expr<'a> {
        let ty = self.place_type(place);
        let value = if ty == Ty::UNSIZED { value } else { self.convert(value, ty) };
        match place {
            Meaning::Value(place) => {
                self.check_assignable(place);
                self.store(place, value)
            }
            Meaning::Property(used) => {
                if let Some(receiver) = used.receiver.filter(|_| used.property.needs_self()) {
                    self.check_writable(receiver, used.property);
                }
                self.call_accessor(used, Some(value))
            }
            _ => self.misused(place, "something to assign to"),
        }
    }

    fn check_assignable(&mut self, place: Expr<'a>) {
        match place.kind {
            _ if place.ty.has_error() => {}
            _ if matches!(place.ty.kind(), TyKind::FlexibleArray(_)) => {
                _ = self.error("a `FlexibleArray` cannot be assigned whole")
            }
            ExprKind::Local(local) if !local.assignable => {
                let error = self.diagnostic(format!("`{}` cannot be assigned", local.name));
                self.report(if local.name == "self" {
                    error
                } else {
                    local.site.label(error, "bound here, once; `var` would let it change")
                });
            }
            ExprKind::Global(global) if global.is_let() => {
                _ = self.error_about(global, format!("`{global}` is a `let`, and cannot be assigned"))
            }
            ExprKind::Field(base, field) => {
                let here = self.context.def;
                if field.is_let() && !(here.is_constructor() && here.owner() == field.owner()) {
                    self.error_about(
                        field,
                        format!("`{field}` is a `let`, which only its own type's constructors can assign"),
                    );
                }
                self.check_writable(base, field);
            }
            ExprKind::Element {
                array: ExprData { kind: ExprKind::Field(array, _), .. },
                checked: true,
                ..
            } if array.ty.is_readonly() => {
                self.error(format!("the elements of {} cannot be assigned", array.ty.with_article()));
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Element { .. }
            | ExprKind::Dereference(_) => {}
            ExprKind::TupleElement(..) => {
                _ = self.error("an element of a tuple cannot be assigned, though the whole tuple can")
            }
            _ => _ = self.error("this is not a variable, field, property or element, and cannot be assigned"),
        }
    }

    fn check_writable(&mut self, base: Expr<'a>, member: Def<'a>) {
        if base.ty.is_readonly() && !member.has(Modifiers::MUTABLE) {
            self.error(format!("`{member}` cannot be assigned through {}", base.ty.with_article()));
        } else if base.ty.is_struct() && !base.is_place() && member.is_variable() {
            self.warn(format!("this assigns to a copy of {}, which is then dropped", base.ty.with_article()));
        }
    }

    pub(in crate::analysis) fn compound_assignment(
        &mut self,
        assignment: ast::CompoundAssign<'a>,
    ) -> Expr<'a> {
        let operation = assignment.operation();
        let operator = Operator::of(operation);
        let mut steps = Vec::new();
        let (place, current) = self.updated_place(operation.left(), &mut steps);
        let operand = self.expression(operation.right(), None);
        let receiver = self.unwrap_optional(current);
        let method = receiver.ty.composite().map(|def| (def, self.text(&operator.assigning_method())));
        let update = if let Some((_, name)) =
            method.filter(|&(def, name)| !self.member_symbols(def, name).is_empty())
        {
            match place {
                // The getter gave a copy, so the changed struct must be put back.
                Meaning::Property(_) if receiver.ty.is_struct() => {
                    let copy = self.temporary(receiver, &mut steps);
                    steps.push(self.call_method(copy, name, &[operand]));
                    self.assign(place, copy)
                }
                _ => self.call_method(receiver, name, &[operand]),
            }
        } else {
            let mut result = self.apply_operator(operator, current, operand);
            // A shift's count, or a mask such as `~1`, may be wider than what it acts on.
            let narrows = operator.is_shift()
                || (operator.is_bitwise() && operand.ty == Ty::UNSIZED && current.ty.def().is_none());
            if narrows && result.ty.is_integral() && current.ty.is_integral() {
                result = self.cast_number(result, current.ty);
            }
            self.assign(place, result)
        };
        steps.push(self.settle(update, Defaults::Variable));
        self.statements(&steps)
    }

    pub(super) fn step(&mut self, step: ast::Step<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let (place, current) = self.updated_place(step.operand(), &mut steps);
        let result = if matches!(step, ast::Step::PostIncrement(_) | ast::Step::PostDecrement(_)) {
            let old = self.temporary(current, &mut steps);
            let new = self.stepped(old, matches!(step, ast::Step::PostIncrement(_)));
            steps.push(self.assign(place, new));
            old
        } else {
            let new = self.stepped(current, matches!(step, ast::Step::PreIncrement(_)));
            let new = self.temporary(new, &mut steps);
            steps.push(self.assign(place, new));
            new
        };
        self.sequence(steps, result)
    }

    /// `++` or `--` whose value is not used.
    pub(in crate::analysis) fn step_statement(&mut self, step: ast::Step<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let (place, current) = self.updated_place(step.operand(), &mut steps);
        let new =
            self.stepped(current, matches!(step, ast::Step::PreIncrement(_) | ast::Step::PostIncrement(_)));
        let assignment = self.assign(place, new);
        self.sequence(steps, assignment)
    }

    /// A place that is to be read and then assigned, with its parts evaluated once, and its value.
    fn updated_place(&mut self, node: ast::Expr<'a>, steps: &mut Vec<Expr<'a>>) -> (Meaning<'a>, Expr<'a>) {
        let place = match unwrapped(self.meaning(node, None)) {
            Meaning::Property(used) => {
                let receiver = used.receiver.map(|receiver| self.stable_receiver(receiver, steps));
                let arguments: Vec<_> =
                    used.arguments.iter().map(|argument| self.stable_value(argument, steps)).collect();
                Meaning::Property(self.alloc(PropertyUse {
                    receiver,
                    arguments: self.slice(&arguments),
                    ..*used
                }))
            }
            other => {
                let value = self.at(node, |this| this.as_value(other));
                let value = self.settle(value, Defaults::Variable);
                Meaning::Value(self.stable_place(value, steps))
            }
        };
        (place, self.at(node, |this| this.as_value(place)))
    }

    /// A variable needs no temporary: it is read for the assignment and for the old value with nothing between.
    fn stable_value(&self, value: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        if matches!(value.kind, ExprKind::Local(_)) { value } else { self.temporary(value, steps) }
    }

    pub(in crate::analysis) fn stable_receiver(
        &self,
        receiver: Expr<'a>,
        steps: &mut Vec<Expr<'a>>,
    ) -> Expr<'a> {
        if receiver.ty.is_pointer() || !receiver.is_place() {
            self.stable_value(receiver, steps)
        } else {
            self.stable_place(receiver, steps)
        }
    }

    pub(in crate::analysis) fn stable_place(&self, place: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        let kind = match place.kind {
            ExprKind::Field(base, field) => ExprKind::Field(self.stable_receiver(base, steps), field),
            ExprKind::TupleElement(base, index) => {
                ExprKind::TupleElement(self.stable_receiver(base, steps), index)
            }
            ExprKind::Element { array, index, checked } => ExprKind::Element {
                array: self.stable_receiver(array, steps),
                index: self.stable_value(index, steps),
                checked,
            },
            ExprKind::Present { optional, failure } => {
                ExprKind::Present { optional: self.stable_place(optional, steps), failure }
            }
            ExprKind::Dereference(address) => ExprKind::Dereference(self.stable_value(address, steps)),
            _ => return place,
        };
        self.alloc(ExprData { kind, ..*place })
    }
}

enum Target<'a> {
    One(Meaning<'a>, ast::Expr<'a>),
    Several(Vec<Target<'a>>),
}

/// What the caller wrote, if `meaning` is a macro's parameter.
fn unwrapped(meaning: Meaning<'_>) -> Meaning<'_> {
    if let Meaning::Argument(argument, _) = meaning { argument.meaning } else { meaning }
}
