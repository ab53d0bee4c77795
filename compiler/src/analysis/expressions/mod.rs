//! Expressions. A piece of syntax first gets a [`Meaning`], since it may name a type or a function as
//! well as a value.

mod assignment;
mod casts;
mod closures;
mod common_type;
mod constants;
mod conversions;
mod function_values;
mod identity;
mod indexing;
mod lookup;
mod open;
mod operators;
mod selection;
mod type_forms;

pub(super) use conversions::Rank;
pub(super) use open::Defaults;
pub use open::Open;
pub(super) use operators::Operator;
pub use operators::operator_symbol;
pub(super) use selection::Access;

use super::calls::{Argument, Call};
use super::{Analyzer, Builtin, Comparison, Constant, Def, Expr, ExprKind, Local, Ty, TyKind, Unary};
use crate::syntax::{kinds as ast, literal};

#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    Value(Expr<'a>),
    /// As a scope holds a variable. Looking it up gives a `Value` at the place of the use.
    Local(Local<'a>),
    /// A parameter of a macro: the caller's argument, and that converted to the parameter's type.
    Argument(&'a Argument<'a>, Expr<'a>),
    Property(&'a PropertyUse<'a>),
    /// Overloads, as a call with no arguments yet.
    Functions(&'a Call<'a>),
    /// A method of a primitive or an enum, on a value or on the type.
    BuiltinMethod(Ty<'a>, Option<Expr<'a>>, &'a str),
    Type(Ty<'a>),
    /// The types of a variadic template parameter, as a tuple.
    Pack(Ty<'a>),
    Templates(&'a [Def<'a>]),
    BuiltinTemplate(Builtin),
    Qualifier,
    Namespace(Def<'a>),
    Super,
    /// A dotted name that means nothing so far, but may be the start of a module's.
    Unknown(&'a str),
}

/// A property or an indexer, yet to be read or assigned.
#[derive(Clone, Copy)]
pub struct PropertyUse<'a> {
    pub property: Def<'a>,
    pub receiver: Option<Expr<'a>>,
    pub arguments: &'a [Expr<'a>],
    pub dispatch: bool,
}

impl<'a> Analyzer<'a> {
    /// The value of `node`, which may still be open. `expected` is the type that it will be converted to,
    /// where that is known.
    pub(super) fn expression(&mut self, node: ast::Expr<'a>, expected: Option<Ty<'a>>) -> Expr<'a> {
        self.at(node, |this| {
            let meaning = this.meaning_here(node, expected);
            this.as_value(meaning)
        })
    }

    /// The value of `node` on its own. An integer constant stays unsized.
    pub(super) fn operand(&mut self, node: ast::Expr<'a>) -> Expr<'a> {
        let value = self.expression(node, None);
        self.settle(value, Defaults::Unsized)
    }

    pub(super) fn converted(&mut self, node: ast::Expr<'a>, ty: Ty<'a>) -> Expr<'a> {
        let value = self.expression(node, Some(ty));
        self.convert(value, ty)
    }

    pub(super) fn meaning(&mut self, node: ast::Expr<'a>, expected: Option<Ty<'a>>) -> Meaning<'a> {
        self.at(node, |this| this.meaning_here(node, expected))
    }

    fn meaning_here(&mut self, node: ast::Expr<'a>, expected: Option<Ty<'a>>) -> Meaning<'a> {
        if let Some(error) = self.excess_nesting() {
            return Meaning::Value(error);
        }
        Meaning::Value(match node {
            ast::Expr::Name(name) => return self.look_up(name.name()),
            ast::Expr::Select(select) => {
                let base = self.meaning(select.base(), None);
                return self.select(base, select.name());
            }
            ast::Expr::Index(index) => {
                let base = self.meaning(index.base(), None);
                return self.index(base, index);
            }
            ast::Expr::Call(call) => return self.call(call, expected),
            ast::Expr::Super(_) => return Meaning::Super,
            ast::Expr::TypeForm(form) => return Meaning::Type(self.type_form(form)),
            ast::Expr::Optional(optional) => {
                let ty = self.resolve_type(optional.base());
                return Meaning::Type(self.union_type([ty, Ty::NULL]));
            }
            ast::Expr::Tuple(tuple) => return self.tuple_or_type(tuple, expected),
            ast::Expr::Logical(logical) => return self.logical(logical),
            ast::Expr::SugarExpr(_) => match self.rewritten(node) {
                Some(rewritten) => return self.meaning(rewritten, expected),
                None => self.poison(),
            },
            ast::Expr::Literal(literal) => self.literal(literal),
            ast::Expr::Binary(binary) => self.binary(binary),
            ast::Expr::Unary(unary) => self.unary(unary),
            ast::Expr::Step(step) => self.step(step),
            ast::Expr::Test(test) => self.test(test),
            ast::Expr::ArrayLiteral(array) => {
                let elements: Vec<_> =
                    array.elements().map(|element| self.expression(element, None)).collect();
                self.make(ExprKind::Open(Open::Array(self.slice(&elements))), Ty::OPEN)
            }
            ast::Expr::Closure(closure) => self.closure(closure),
            ast::Expr::Block(block) => self.block(block, Usage::Value(expected)),
            ast::Expr::If(branch) => self.if_else(branch, Usage::Value(expected)),
            ast::Expr::Switch(switch) => self.switch(switch, Usage::Value(expected)),
            ast::Expr::Match(matching) => self.match_arms(matching, Usage::Value(expected)),
        })
    }

    pub(super) fn as_value(&mut self, meaning: Meaning<'a>) -> Expr<'a> {
        match meaning {
            Meaning::Value(value) | Meaning::Argument(_, value) => value,
            Meaning::Local(local) => self.read(local),
            Meaning::Property(property) => self.call_accessor(property, None),
            Meaning::Functions(overloads) => self.make(ExprKind::Open(Open::Function(overloads)), Ty::OPEN),
            // A value parameter has no value in a pattern, and nothing that depends on it is checked there.
            Meaning::Type(ty) if ty.has_error() || matches!(ty.kind(), TyKind::Variable(..)) => self.poison(),
            Meaning::Type(ty) | Meaning::Pack(ty) => {
                let literal = self.intern(TyKind::TypeLiteral(ty.plain()));
                self.default_value(literal)
            }
            Meaning::BuiltinMethod(ty, receiver, name) => self.builtin_method_value(ty, receiver, name),
            Meaning::Templates(_)
            | Meaning::BuiltinTemplate(_)
            | Meaning::Qualifier
            | Meaning::Namespace(_)
            | Meaning::Super
            | Meaning::Unknown(_) => self.misused(meaning, "a value"),
        }
    }

    /// Reports that `meaning` is not what its place wants.
    pub(super) fn misused(&mut self, meaning: Meaning<'a>, wanted: &str) -> Expr<'a> {
        let found = match meaning {
            Meaning::Unknown(path) => return self.report_unknown(path),
            Meaning::Value(value) | Meaning::Argument(_, value) if value.ty.has_error() => return value,
            Meaning::Type(ty) if ty.has_error() => return self.poison(),
            Meaning::Value(_) | Meaning::Local(_) | Meaning::Argument(..) | Meaning::Property(_) => {
                "a value".into()
            }
            Meaning::Functions(Call { name, .. }) => format!("the function `{name}`"),
            Meaning::BuiltinMethod(_, _, name) => format!("the method `{name}`"),
            Meaning::Type(ty) | Meaning::Pack(ty) => format!("the type `{ty}`"),
            Meaning::Templates(templates) => format!("the template `{}` without its arguments", templates[0]),
            Meaning::BuiltinTemplate(_) => "a template without its arguments".into(),
            Meaning::Qualifier => "a qualifier".into(),
            Meaning::Namespace(namespace) => format!("the namespace `{namespace}`"),
            Meaning::Super => "`super`, which can only be called or have a method called on it".into(),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    fn literal(&mut self, literal: ast::Literal<'a>) -> Expr<'a> {
        let text = literal.text();
        match literal {
            ast::Literal::Integer(_) => self.integer(literal::integer(text), Ty::UNSIZED),
            ast::Literal::Float(_) => {
                let (value, is_single) = literal::float(text);
                self.make(
                    ExprKind::Constant(Constant::Float(value.to_bits())),
                    if is_single { Ty::FLOAT } else { Ty::DOUBLE },
                )
            }
            ast::Literal::Char(_) => self.integer(literal::char(text), Ty::CHAR),
            ast::Literal::Str(_) => self.string(literal::string(text)),
            ast::Literal::Bool(_) => self.boolean(text == "true"),
            ast::Literal::Null(_) => self.default_value(Ty::NULL),
        }
    }

    pub(super) fn tuple(&mut self, elements: &[Expr<'a>]) -> Expr<'a> {
        if let Some(empty) = elements.iter().find(|element| element.ty == Ty::VOID) {
            return self.report(empty.site.error("this has no value, so it cannot be part of a tuple"));
        }
        let ty = self.tuple_type(elements.iter().map(|element| element.ty));
        self.make(ExprKind::Aggregate(self.slice(elements)), ty)
    }

    fn tuple_or_type(&mut self, tuple: ast::Tuple<'a>, expected: Option<Ty<'a>>) -> Meaning<'a> {
        let expected =
            expected.filter(|ty| matches!(ty.kind(), TyKind::Tuple(_))).map(Ty::parts).unwrap_or_default();
        let mut parts = Vec::new();
        for (index, element) in tuple.elements().enumerate() {
            parts.push((element, self.meaning(element, expected.get(index).copied())));
        }
        if parts.iter().any(|(_, meaning)| matches!(meaning, Meaning::Type(_) | Meaning::Pack(_))) {
            let types: Vec<_> =
                parts.into_iter().map(|(node, it)| self.at(node, |this| this.as_type(it))).collect();
            return Meaning::Type(self.tuple_type(types));
        }
        let values: Vec<_> =
            parts.into_iter().map(|(node, it)| self.at(node, |this| this.as_value(it))).collect();
        Meaning::Value(self.tuple(&values))
    }

    pub(super) fn array_of(&mut self, element: Ty<'a>, values: &[Expr<'a>]) -> Expr<'a> {
        let ty = self.array_type(element);
        self.make(ExprKind::Aggregate(self.slice(values)), ty)
    }

    fn logical(&mut self, logical: ast::Logical<'a>) -> Meaning<'a> {
        let left = self.meaning(logical.left(), None);
        let is_or = matches!(logical, ast::Logical::Or(_));
        if let (Meaning::Type(first) | Meaning::Pack(first), true) = (left, is_or) {
            let second = self.resolve_type(logical.right());
            return Meaning::Type(self.union_type([first, second]));
        }
        let left = self.at(logical.left(), |this| this.as_value(left));
        let left = self.as_condition(left);
        let right = self.condition(logical.right());
        Meaning::Value(if is_or { self.either(left, right) } else { self.both(left, right) })
    }

    pub(super) fn both(&mut self, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        match self.truth(left) {
            Some(true) => right,
            Some(false) => self.boolean(false),
            None => self.choose(left, right, self.boolean(false)),
        }
    }

    pub(super) fn either(&mut self, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        match self.truth(left) {
            Some(true) => self.boolean(true),
            Some(false) => right,
            None => self.choose(left, self.boolean(true), right),
        }
    }

    pub(super) fn negation(&mut self, test: Expr<'a>) -> Expr<'a> {
        match self.truth(test) {
            Some(truth) => self.boolean(!truth),
            None => self.make(ExprKind::Unary(Unary::Not, test), Ty::BOOL),
        }
    }

    pub(super) fn condition(&mut self, node: ast::Expr<'a>) -> Expr<'a> {
        let value = self.expression(node, Some(Ty::BOOL));
        self.as_condition(value)
    }

    pub(super) fn as_condition(&mut self, value: Expr<'a>) -> Expr<'a> {
        let value = match value.ty {
            ty if ty == Ty::OPEN && self.rank(value, Ty::BOOL).is_some() => self.convert(value, Ty::BOOL),
            _ => self.settle(value, Defaults::Unsized),
        };
        self.at_site(value.site, |this| match value.ty {
            ty if ty == Ty::BOOL || ty == Ty::NEVER || ty.has_error() => this.convert(value, Ty::BOOL),
            ty if ty.is_pointer() || ty.is_address() || ty.has_member(Ty::NULL) => {
                let is_null = this.is_null(value);
                this.negation(is_null)
            }
            ty => {
                let error = this
                    .diagnostic(format!("a condition is a `bool`, a reference or an optional, not `{ty}`"));
                this.report(match ty.kind() {
                    TyKind::TypeLiteral(_) => {
                        error.help("after `isa`, a union needs parentheses: `v isa (A or B)`")
                    }
                    TyKind::Union(_) if ty.has_member(Ty::VOID) => {
                        error.help("bind what it holds: `if let name = ... { }`")
                    }
                    _ if ty.is_number() => error.help("compare it: `... != 0`"),
                    _ => error,
                })
            }
        })
    }

    pub(super) fn is_null(&mut self, value: Expr<'a>) -> Expr<'a> {
        match value.ty {
            ty if ty.is_pointer() || ty.is_address() => {
                self.compare(Comparison::Equal, value, self.default_value(ty))
            }
            ty if ty.has_member(Ty::NULL) => self.make(ExprKind::Holds(value, Ty::NULL), Ty::BOOL),
            _ => self.sequence(vec![value], self.boolean(false)),
        }
    }
}

/// Whether a block, `if`, `switch` or `match` stands as a statement, or is to give a value of some expected type.
#[derive(Clone, Copy)]
pub(super) enum Usage<'a> {
    Statement,
    Value(Option<Ty<'a>>),
}
