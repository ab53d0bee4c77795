//! Open expressions, whose type depends on where they are used.
//!
//! Their parts are analysed once. Each candidate type is then tried against that result, and the winner
//! finishes it. A block, `if` or `switch` is open in its *leaves*: the expressions that give its value.

use super::Rank;
use crate::analysis::calls::Call;
use crate::analysis::{Analyzer, Case, Constant, Expr, ExprData, ExprKind, Signature, Ty, TyKind};
use crate::syntax::kinds as ast;

#[derive(Clone, Copy)]
pub enum Open<'a> {
    Array(&'a [Expr<'a>]),
    Call(&'a Call<'a>),
    /// With its signature, in which what is not written is `Ty::OPEN`, and its suspended context.
    Closure(ast::Closure<'a>, &'a Signature<'a>, usize),
    /// A function's name, used as a value.
    Function(&'a Call<'a>),
}

/// What an unsized constant becomes when nothing asks for a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::analysis) enum Defaults {
    Variable,
    Template,
    /// It stays unsized where it stands alone, and is otherwise as for a variable.
    Unsized,
}

impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn is_open(&self, value: Expr<'a>) -> bool {
        match (value.kind, value.ty.kind()) {
            (ExprKind::Aggregate(elements), TyKind::Tuple(_)) => {
                elements.iter().any(|element| self.is_open(element))
            }
            (_, kind) => matches!(kind, TyKind::Open | TyKind::Unsized),
        }
    }

    fn leaves(value: Expr<'a>, found: &mut Vec<Expr<'a>>) {
        match value.kind {
            _ if value.ty == Ty::NEVER => {}
            ExprKind::Block([.., last]) if value.ty == Ty::OPEN => Self::leaves(last, found),
            ExprKind::If(_, then, otherwise) if value.ty == Ty::OPEN => {
                [then, otherwise].iter().for_each(|it| Self::leaves(it, found))
            }
            ExprKind::Switch { cases, default, .. } if value.ty == Ty::OPEN => {
                cases.iter().map(|case| case.body).chain([default]).for_each(|it| Self::leaves(it, found));
            }
            _ => found.push(value),
        }
    }

    pub(in crate::analysis) fn leaves_of(value: Expr<'a>) -> Vec<Expr<'a>> {
        let mut found = Vec::new();
        Self::leaves(value, &mut found);
        found
    }

    fn convert_leaves(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let kind = match value.kind {
            _ if value.ty == Ty::NEVER => return value,
            _ if value.ty != Ty::OPEN => return self.convert(value, to),
            ExprKind::Block([steps @ .., last]) => {
                let last = self.convert_leaves(last, to);
                ExprKind::Block(self.slice(&[steps, &[last]].concat()))
            }
            ExprKind::If(test, then, otherwise) => {
                ExprKind::If(test, self.convert_leaves(then, to), self.convert_leaves(otherwise, to))
            }
            ExprKind::Switch { value, cases, default } => {
                let cases: Vec<_> = cases
                    .iter()
                    .map(|case| Case { body: self.convert_leaves(case.body, to), ..*case })
                    .collect();
                ExprKind::Switch {
                    value,
                    cases: self.slice(&cases),
                    default: self.convert_leaves(default, to),
                }
            }
            _ => return self.convert(value, to),
        };
        self.alloc(ExprData { kind, ty: to, site: value.site })
    }

    /// The element type that `to` gives an array literal of that length, and the literal's own type.
    fn array_for(&mut self, to: Ty<'a>, length: usize) -> Option<(Ty<'a>, Ty<'a>)> {
        if let TyKind::NativeArray(element, count) = to.kind() {
            return (count.kind() == TyKind::Value(Constant::Integer(length as i128)))
                .then_some((element, to));
        }
        let &[element] = to.composite()?.arguments() else { return None };
        let array = self.array_type(element);
        self.derives(array, to).then_some((element, array))
    }

    pub(super) fn rank_open(&mut self, value: Expr<'a>, to: Ty<'a>, worst: Rank) -> Option<Rank> {
        let ExprKind::Open(open) = value.kind else {
            return self.worst_rank(Self::leaves_of(value).into_iter().map(|leaf| (leaf, to)), worst);
        };
        let ty = match open {
            Open::Array(elements) => match self.array_for(to, elements.len()) {
                Some((element, array)) => {
                    self.worst_rank(elements.iter().map(|&it| (it, element)), Rank::Coerced).map(|_| array)
                }
                None => self.default_type(value, Defaults::Template),
            },
            Open::Call(call) => self.open_choice(call, Some(to)).map(|choice| choice.result),
            Open::Closure(_, signature, _) => {
                self.closure_signature(signature, Some(to)).map(|it| self.type_of_signature(it))
            }
            Open::Function(call) => self.function_value_type(call, Some(to)),
        };
        let direct = ty.and_then(|ty| self.rank_type(ty, to, worst));
        direct.or_else(|| (worst == Rank::Coerced && self.can_coerce(value, to)).then_some(Rank::Coerced))
    }

    /// How well the elements of an array literal suit `to`. It breaks what would otherwise be a tie.
    pub(in crate::analysis) fn element_rank(&mut self, value: Expr<'a>, to: Ty<'a>) -> Option<Rank> {
        let ExprKind::Open(Open::Array(elements)) = value.kind else { return None };
        let (element, _) = self.array_for(to, elements.len())?;
        self.worst_rank(elements.iter().map(|&it| (it, element)), Rank::Coerced)
    }

    /// Finishes an open expression as a `to`, or reports why it cannot be one.
    pub(super) fn close(&mut self, value: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        let ExprKind::Open(open) = value.kind else { return self.convert_leaves(value, to) };
        let needs_coercion = self.rank_open(value, to, Rank::Weak).is_none() && self.can_coerce(value, to);
        let closed = match open {
            _ if needs_coercion => return self.coerce(value, to),
            Open::Array(elements) => match self.array_for(to, elements.len()) {
                Some((element, array)) => self.array_literal(elements, element, array),
                None if elements.is_empty() => return self.mismatch(value, to),
                None => self.settle(value, Defaults::Template),
            },
            Open::Call(call) => self.close_call(call, Some(to)),
            Open::Closure(closure, signature, context) => {
                self.close_closure(closure, signature, context, Some(to))
            }
            Open::Function(call) => self.function_value(call, Some(to)),
        };
        self.convert(closed, to)
    }

    fn array_literal(&mut self, elements: &[Expr<'a>], element: Ty<'a>, array: Ty<'a>) -> Expr<'a> {
        let elements: Vec<_> = elements.iter().map(|&value| self.convert(value, element)).collect();
        self.make(ExprKind::Aggregate(self.slice(&elements)), array)
    }

    /// The type that `value` has when nothing asks for one, if it has any.
    pub(in crate::analysis) fn default_type(
        &mut self,
        value: Expr<'a>,
        defaults: Defaults,
    ) -> Option<Ty<'a>> {
        match value.kind {
            _ if !self.is_open(value) => Some(value.ty),
            ExprKind::Open(Open::Array(elements)) => {
                let element = self.common_type_with(elements, Defaults::Template)?;
                Some(self.array_type(element))
            }
            ExprKind::Open(Open::Call(call)) => self.open_choice(call, None).map(|choice| choice.result),
            ExprKind::Open(Open::Closure(_, signature, _)) => {
                self.closure_signature(signature, None).map(|it| self.type_of_signature(it))
            }
            ExprKind::Open(Open::Function(call)) => self.function_value_type(call, None),
            ExprKind::Aggregate(elements) => {
                let types: Option<Vec<_>> =
                    elements.iter().map(|element| self.default_type(element, defaults)).collect();
                Some(self.tuple_type(types?))
            }
            _ if value.ty == Ty::UNSIZED => Some(self.default_integer(&[value], defaults)),
            _ => self.common_type_with(&Self::leaves_of(value), defaults),
        }
    }

    /// The type of `value`, or if it is open the one that it would have on its own.
    pub(in crate::analysis) fn likely_type(&mut self, value: Expr<'a>) -> Ty<'a> {
        if value.ty == Ty::OPEN {
            self.default_type(value, Defaults::Template).unwrap_or(Ty::OPEN)
        } else {
            value.ty
        }
    }

    /// Finishes `value` where nothing asks for a type.
    pub(in crate::analysis) fn settle(&mut self, value: Expr<'a>, defaults: Defaults) -> Expr<'a> {
        if !self.is_open(value) || (value.ty == Ty::UNSIZED && defaults == Defaults::Unsized) {
            return value;
        }
        self.at_site(value.site, |this| match (value.kind, this.default_type(value, defaults)) {
            (ExprKind::Open(Open::Call(call)), _) => this.close_call(call, None),
            (ExprKind::Open(Open::Closure(closure, signature, context)), _) => {
                this.close_closure(closure, signature, context, None)
            }
            (ExprKind::Open(Open::Function(call)), _) => this.function_value(call, None),
            (_, Some(ty)) => this.convert(value, ty),
            (ExprKind::Aggregate(elements), None) => {
                let elements: Vec<_> =
                    elements.iter().map(|element| this.settle(element, Defaults::Variable)).collect();
                this.tuple(&elements)
            }
            (ExprKind::Open(Open::Array([])), None) => this.report(
                this.diagnostic("nothing says what this empty array holds")
                    .help("give it a type: `let a:int[] = [];`"),
            ),
            (ExprKind::Open(Open::Array(elements)), None) => this.report_no_common_type("elements", elements),
            (_, None) => this.report_no_common_type("branches", &Self::leaves_of(value)),
        })
    }

    fn report_no_common_type(&mut self, what: &str, values: &[Expr<'a>]) -> Expr<'a> {
        let mut error = self.diagnostic(format!("these {what} have no type in common"));
        let mut seen = Vec::new();
        for &value in values {
            let ty = self.settle(value, Defaults::Unsized).ty;
            if ty.has_error() {
                return self.poison();
            }
            if !seen.contains(&ty) {
                seen.push(ty);
                error = value.site.label(error, format!("`{ty}`"));
            }
        }
        self.report(error)
    }
}
