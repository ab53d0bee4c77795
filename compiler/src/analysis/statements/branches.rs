//! `if`, `switch` and `match`, as statements and as values.

use rustc_hash::FxHashMap;

use crate::analysis::expressions::{Defaults, Usage};
use crate::analysis::{Analyzer, Case, Constant, Expr, ExprKind, Site, Ty};
use crate::syntax::kinds as ast;

impl<'a> Usage<'a> {
    /// The type of a choice among `branches`, which is open until its own use settles it.
    fn type_of(self, branches: impl IntoIterator<Item = Expr<'a>>) -> Ty<'a> {
        match self {
            _ if branches.into_iter().all(|branch| branch.ty == Ty::NEVER) => Ty::NEVER,
            Self::Statement => Ty::VOID,
            Self::Value(_) => Ty::OPEN,
        }
    }
}

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn if_else(&mut self, branch: ast::If<'a>, usage: Usage<'a>) -> Expr<'a> {
        let mut steps = Vec::new();
        let (test, then) =
            self.guarded(branch.condition(), &mut steps, |this| this.branch(branch.then(), usage));
        let otherwise = match branch.otherwise() {
            Some(ast::Expr::If(next)) => self.at(next, |this| this.if_else(next, usage)),
            Some(ast::Expr::Block(block)) => self.branch(block, usage),
            _ => self.missing_branch(usage, "an `if` that gives a value needs an `else`"),
        };
        self.branching(steps, ExprKind::If(test, then, otherwise), usage.type_of([then, otherwise]))
    }

    fn branch(&mut self, block: ast::Block<'a>, usage: Usage<'a>) -> Expr<'a> {
        self.at(block, |this| this.block(block, usage))
    }

    fn missing_branch(&mut self, usage: Usage<'a>, fault: &str) -> Expr<'a> {
        match usage {
            Usage::Value(expected) if expected != Some(Ty::VOID) => self.error(fault),
            _ => self.nothing(),
        }
    }

    fn branching(&self, steps: Vec<Expr<'a>>, kind: ExprKind<'a>, ty: Ty<'a>) -> Expr<'a> {
        self.sequence(steps, self.make(kind, ty))
    }

    /// A condition's test, and the code that it guards, which sees any variables that it binds.
    pub(super) fn guarded(
        &mut self,
        condition: ast::Condition<'a>,
        steps: &mut Vec<Expr<'a>>,
        code: impl FnOnce(&mut Self) -> Expr<'a>,
    ) -> (Expr<'a>, Expr<'a>) {
        let variable = match condition {
            ast::Condition::Expr(test) => return (self.condition(test), code(self)),
            ast::Condition::Variable(variable) => variable,
        };
        let value =
            variable.value().map(|value| self.expression(value, None)).unwrap_or_else(|| self.poison());
        let value = self.settle(value, Defaults::Variable);
        let held = self.temporary(value, steps);
        let binders: Vec<_> = variable.binders().collect();
        let absent = [Ty::VOID, Ty::NULL].into_iter().find(|&empty| held.ty.has_member(empty));
        let (test, present) = match absent {
            Some(empty) => self.present_value(held, empty),
            None => (self.as_condition(held), held),
        };
        if let [only] = binders[..]
            && let Some(declared) = only.ty().map(|ty| self.resolve_type(ty))
            && declared != present.ty
            && self.derives(declared, present.ty)
        {
            self.at(only, |this| {
                this.report(
                    this.diagnostic("`if let` as a cast is not supported")
                        .help("write `match value as name:Type { }`"),
                )
            });
            return (test, self.poison());
        }
        self.in_scope(|this| {
            let mut inner = Vec::new();
            this.bind_values(&binders, present, !variable.is_let(), &mut inner);
            let body = code(this);
            (test, this.sequence(inner, body))
        })
    }

    /// Whether the union `held` holds anything but `empty`, and that value.
    pub(super) fn present_value(&mut self, held: Expr<'a>, empty: Ty<'a>) -> (Expr<'a>, Expr<'a>) {
        let rest = self.without_member(held.ty, empty);
        let is_empty = if empty == Ty::NULL {
            self.is_null(held)
        } else {
            self.make(ExprKind::Holds(held, empty), Ty::BOOL)
        };
        let value = if held.ty.is_pointer() {
            self.reinterpret(held, rest)
        } else {
            self.convert_members(held, &rest.members(), rest)
        };
        (self.negation(is_empty), value)
    }

    pub(in crate::analysis) fn switch(&mut self, switch: ast::Switch<'a>, usage: Usage<'a>) -> Expr<'a> {
        let subject = self.expression(switch.subject(), None);
        let subject = self.settle(subject, Defaults::Variable);
        let mut subject = self.unwrap_optional(subject);
        if !(subject.ty.is_integral()
            || subject.ty == Ty::BOOL
            || subject.ty.is_string()
            || subject.ty.has_error())
        {
            subject = self.report(subject.site.error(format!(
                "`switch` takes an integer, a `char`, an enum or a `String`, not `{}`",
                subject.ty
            )));
        }
        let mut seen = FxHashMap::default();
        let mut cases = Vec::new();
        let mut default = None;
        for case in switch.cases() {
            let labels: Vec<_> =
                case.labels().filter_map(|label| self.case_label(label, subject.ty, &mut seen)).collect();
            let body = self.branch(case.body(), usage);
            if !case.labels().is_empty() {
                cases.push((labels, body));
            } else if default.replace(body).is_some() {
                self.at(case, |this| this.error("this `switch` has a second `case *`"));
            }
        }
        let default = default
            .unwrap_or_else(|| self.missing_branch(usage, "a `switch` that gives a value needs a `case *`"));
        let ty = usage.type_of(cases.iter().map(|&(_, body)| body).chain([default]));
        if subject.ty.is_string() {
            let mut steps = Vec::new();
            let held = self.temporary(subject, &mut steps);
            let arms: Vec<_> =
                cases.into_iter().map(|(labels, body)| (self.equals_any(held, &labels), body)).collect();
            return self.sequence(steps, self.first_that_holds(&arms, default, ty));
        }
        let key = |label: &Constant<'_>| if let Constant::Integer(key) = label { *key } else { 0 };
        let cases: Vec<_> = cases
            .iter()
            .map(|(labels, body)| Case {
                keys: self.slice(&labels.iter().map(key).collect::<Vec<_>>()),
                body,
            })
            .collect();
        self.make(ExprKind::Switch { value: subject, cases: self.slice(&cases), default }, ty)
    }

    /// Whether control can get past `code` if each enum that it switches on holds one of its constants.
    pub(in crate::analysis) fn finishes_on_declared_values(&mut self, code: Expr<'a>) -> bool {
        match code.kind {
            _ if code.ty == Ty::NEVER => false,
            ExprKind::Block(steps) => steps.iter().all(|step| self.finishes_on_declared_values(step)),
            ExprKind::If(_, then, otherwise) => {
                [then, otherwise].iter().any(|branch| self.finishes_on_declared_values(branch))
            }
            ExprKind::Switch { value, cases, default } => {
                let has_case = |key: i128| cases.iter().any(|case| case.keys.contains(&key));
                let is_covered = match value.ty.def() {
                    Some(def) => {
                        !self.is_flags(value.ty)
                            && self.enum_constants(def).iter().all(|&(_, key)| has_case(key))
                    }
                    None => value.ty == Ty::BOOL && has_case(0) && has_case(1),
                };
                let mut branches = cases.iter().map(|case| case.body).chain((!is_covered).then_some(default));
                branches.any(|branch| self.finishes_on_declared_values(branch))
            }
            _ => true,
        }
    }

    fn case_label(
        &mut self,
        label: ast::Expr<'a>,
        ty: Ty<'a>,
        seen: &mut FxHashMap<Constant<'a>, Site<'a>>,
    ) -> Option<Constant<'a>> {
        let constant = self.with_bare_enum(Some(ty), |this| this.constant_of_type(label, ty))?;
        self.at(label, |this| match seen.insert(constant, this.context.site) {
            Some(earlier) => {
                this.report(
                    earlier.label(
                        this.diagnostic("this case has the value of an earlier one"),
                        "the earlier one",
                    ),
                );
                None
            }
            None => Some(constant),
        })
    }

    fn equals_any(&mut self, text: Expr<'a>, labels: &[Constant<'a>]) -> Expr<'a> {
        labels.iter().fold(self.boolean(false), |so_far, &label| {
            let equal =
                self.call_method(text, "equals", &[self.make(ExprKind::Constant(label), text.ty.plain())]);
            self.either(so_far, equal)
        })
    }

    /// The body of the first arm whose test passes, or else `otherwise`.
    pub(super) fn first_that_holds(
        &self,
        arms: &[(Expr<'a>, Expr<'a>)],
        otherwise: Expr<'a>,
        ty: Ty<'a>,
    ) -> Expr<'a> {
        arms.iter().rev().fold(otherwise, |rest, &(test, body)| self.make(ExprKind::If(test, body, rest), ty))
    }

    pub(in crate::analysis) fn match_arms(&mut self, matching: ast::Match<'a>, usage: Usage<'a>) -> Expr<'a> {
        let subject = self.expression(matching.subject(), None);
        let subject = self.settle(subject, Defaults::Variable);
        let mut steps = Vec::new();
        let held = self.temporary(subject, &mut steps);
        let mut types: Vec<Ty<'a>> = Vec::new();
        let mut arms = Vec::new();
        for arm in matching.arms() {
            let ty = self.resolve_type(arm.ty());
            // In an instance, two arms may come to have one type through no fault of the template's.
            if types.contains(&ty) && !ty.has_error() && !self.context.def.is_in_instance() {
                self.at(arm.ty(), |this| this.error(format!("this `match` has an earlier arm for `{ty}`")));
            }
            types.push(ty);
            arms.push(self.at(arm, |this| {
                this.arm(held, Some(arm.name()), ty, false, |this| this.branch(arm.body(), usage))
            }));
        }
        let is_covered = |this: &mut Self, member: Ty<'a>| {
            types.iter().flat_map(|ty| ty.members()).any(|ty| member == ty || this.derives(member, ty))
        };
        let is_exhaustive = held.ty.has_error()
            || (!held.ty.is_reference() && held.ty.members().into_iter().all(|it| is_covered(self, it)));
        let otherwise = match matching.otherwise() {
            Some(block) => self.branch(block, usage),
            // Only a reference that was never set gets here.
            None if is_exhaustive
                && (matches!(usage, Usage::Value(_))
                    || arms.iter().all(|(_, body)| body.ty == Ty::NEVER)) =>
            {
                self.raise("throwNullUnwrap", &[])
            }
            None => self.missing_branch(
                usage,
                "a `match` that gives a value needs an `else`, or an arm for each member of the union",
            ),
        };
        let ty = usage.type_of(arms.iter().map(|&(_, body)| body).chain([otherwise]));
        self.sequence(steps, self.first_that_holds(&arms, otherwise, ty))
    }

    /// Whether `held` is a `ty`, and `code` with `name` bound to it as one.
    pub(super) fn arm(
        &mut self,
        held: Expr<'a>,
        name: Option<&'a str>,
        ty: Ty<'a>,
        assignable: bool,
        code: impl FnOnce(&mut Self) -> Expr<'a>,
    ) -> (Expr<'a>, Expr<'a>) {
        let (test, value) = self.type_test(held, ty);
        self.in_scope(|this| {
            let local = name.map(|name| this.declare(name, ty, value, assignable));
            let binding = local.map(|local| this.make(ExprKind::Let(local, value), Ty::VOID));
            let body = code(this);
            (test, this.sequence(binding.into_iter().collect(), body))
        })
    }
}
