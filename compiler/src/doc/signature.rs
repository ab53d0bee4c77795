//! Declarations as HTML, without their bodies, with the names of other modules as links.

use tatin_formats::tree::{List, View};

use super::escape;
use super::links::Links;
use crate::analysis::operator_symbol;
use crate::syntax::{self, kinds as ast};

pub(super) struct Writer<'w> {
    links: Links<'w>,
}

fn keyword(word: &str) -> String {
    format!("<span class=\"keyword\">{}</span>", escape(word))
}

fn joined<T>(items: impl Iterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.map(show).collect::<Vec<_>>().join(", ")
}

impl<'w> Writer<'w> {
    pub fn new(links: Links<'w>) -> Self {
        Self { links }
    }

    pub fn declaration(&self, declaration: ast::Declaration<'_>, modifiers: &[ast::Modifier<'_>]) -> String {
        let (name, header) = declaration.name_and_header();
        let name = format!("<b>{}</b>", escape(name));
        let attributes = header
            .into_iter()
            .flat_map(ast::Header::attributes)
            .map(|it| format!("@{} ", self.expression(it.value())));
        let shown = |word: &&str| !["public", "override", "undef"].contains(word);
        let mut text: String = attributes
            .chain(modifiers.iter().map(|it| it.name()).filter(shown).map(|it| keyword(it) + " "))
            .collect();
        let def = keyword(
            modifiers
                .iter()
                .map(|it| it.name())
                .find(|it| ["override", "undef"].contains(it))
                .unwrap_or("def"),
        );
        text += &match declaration {
            ast::Declaration::Variable(variable) => {
                let binders = joined(variable.binders(), |it| {
                    format!("<b>{}</b>{}", escape(it.name()), self.after(":", it.ty()))
                });
                format!(
                    "{} {binders}{}",
                    keyword(if variable.is_let() { "let" } else { "var" }),
                    self.after(" = ", variable.value())
                )
            }
            ast::Declaration::Function(function) => {
                let word = if matches!(function, ast::Function::Macro(_)) { keyword("macro") } else { def };
                format!(
                    "{word} {name}{}{}",
                    self.template_parameters(function.template_parameters()),
                    self.signature(function.signature())
                )
            }
            ast::Declaration::Property(property) => {
                let name = if property.parameters().is_empty() {
                    name
                } else {
                    format!("[{}]", self.parameters(property.parameters()))
                };
                let accessors = property
                    .accessors()
                    .map(|it| if matches!(it, ast::Accessor::Getter(_)) { " get;" } else { " set;" });
                format!(
                    "{def} {name}:{} {{{} }}",
                    self.expression(property.ty()),
                    accessors.collect::<String>()
                )
            }
            ast::Declaration::TypeDeclaration(it) => {
                let bases = if it.bases().is_empty() {
                    String::new()
                } else {
                    format!(" : {}", self.list(it.bases()))
                };
                format!(
                    "{} {name}{}{bases}",
                    keyword(&it.node().kind().name.to_lowercase()),
                    self.template_parameters(it.template_parameters())
                )
            }
            ast::Declaration::Enum(it) => {
                format!("{} {name}{}", keyword("enum"), self.after(" : ", it.base()))
            }
            ast::Declaration::Namespace(_) => format!("{} {name}", keyword("namespace")),
            ast::Declaration::Alias(alias) => {
                format!("{} {name}:{}", keyword("typealias"), self.expression(alias.ty()))
            }
        };
        text
    }

    fn after(&self, mark: &str, expression: Option<ast::Expr<'_>>) -> String {
        expression.map(|it| escape(mark) + &self.expression(it)).unwrap_or_default()
    }

    fn list<'t>(&self, expressions: List<'t, ast::Expr<'t>>) -> String {
        joined(expressions, |it| self.expression(it))
    }

    fn template_parameters<'t>(&self, parameters: List<'t, ast::TemplateParameter<'t>>) -> String {
        let list = joined(parameters, |it| self.expression(it.pattern()) + &self.after(" = ", it.default()));
        if list.is_empty() { list } else { format!("[{list}]") }
    }

    fn signature(&self, signature: ast::Signature<'_>) -> String {
        format!("({}){}", self.parameters(signature.parameters()), self.after(" -> ", signature.result()))
    }

    fn parameters<'t>(&self, parameters: List<'t, ast::Parameter<'t>>) -> String {
        let show = |it: ast::Parameter<'_>| {
            let ty = self.after(if it.expanded() { ":*" } else { ":" }, it.ty());
            format!(
                "{}{ty}{}{}",
                escape(it.name().unwrap_or_default()),
                if it.variadic() { "..." } else { "" },
                self.after(" = ", it.default())
            )
        };
        let [positional, keywords] =
            [false, true].map(|wanted| joined(parameters.filter(|it| it.keyword_only() == wanted), show));
        if keywords.is_empty() { positional } else { format!("{positional}; {keywords}") }
    }

    fn link(&self, name: &str) -> String {
        self.links.target(name).map_or_else(
            || escape(name),
            |target| format!("<a href=\"{}\">{}</a>", escape(&target), escape(name)),
        )
    }

    /// A type or a simple value. Code with statements is left out.
    pub fn expression(&self, expression: ast::Expr<'_>) -> String {
        let operand = |it: ast::Expr<'_>| match it {
            ast::Expr::Binary(_)
            | ast::Expr::Logical(_)
            | ast::Expr::TypeForm(ast::TypeForm::FunctionType(_)) => format!("({})", self.expression(it)),
            _ => self.expression(it),
        };
        match expression {
            ast::Expr::Name(name) => self.link(name.name()),
            ast::Expr::Literal(literal) => escape(literal.text()),
            ast::Expr::Select(select) => format!("{}.{}", operand(select.base()), escape(select.name())),
            ast::Expr::Index(index) => format!("{}[{}]", operand(index.base()), self.list(index.arguments())),
            ast::Expr::Call(call) => {
                let argument = |it: ast::Argument<'_>| {
                    it.keyword().map(|name| escape(name) + " = ").unwrap_or_default()
                        + &self.expression(it.value())
                };
                format!("{}({})", operand(call.callee()), joined(call.arguments(), argument))
            }
            ast::Expr::Optional(optional) => operand(optional.base()) + "?",
            ast::Expr::Tuple(tuple) => format!("({})", self.list(tuple.elements())),
            ast::Expr::ArrayLiteral(array) => format!("[{}]", self.list(array.elements())),
            ast::Expr::Binary(binary) => format!(
                "{} {} {}",
                operand(binary.left()),
                escape(operator_symbol(binary)),
                operand(binary.right())
            ),
            ast::Expr::Logical(ast::Logical::Or(or)) => {
                format!("{} {} {}", self.expression(or.left()), keyword("or"), operand(or.right()))
            }
            ast::Expr::Logical(and) => {
                format!("{} {} {}", operand(and.left()), keyword("and"), operand(and.right()))
            }
            ast::Expr::Unary(ast::Unary::Not(not)) => {
                format!("{} {}", keyword("not"), operand(not.operand()))
            }
            ast::Expr::Unary(ast::Unary::Negate(negate)) => format!("-{}", operand(negate.operand())),
            ast::Expr::Unary(ast::Unary::Complement(complement)) => {
                format!("~{}", operand(complement.operand()))
            }
            ast::Expr::TypeForm(form) => match form {
                ast::TypeForm::Primitive(primitive) => keyword(primitive.name()),
                ast::TypeForm::AddressOf(address) => operand(address.target()) + "^",
                ast::TypeForm::FunctionType(it) => format!(
                    "{} {}",
                    keyword(if it.is_static() { "static fn" } else { "fn" }),
                    self.signature(it.signature())
                ),
                ast::TypeForm::Qualified(it) => {
                    format!("{}({})", keyword(it.qualifier()), self.expression(it.ty()))
                }
                ast::TypeForm::TypeVariable(it) => {
                    let relation = it.relation().map_or(String::new(), |mark| {
                        if mark.len() == 2 { format!(" {mark} ") } else { mark.into() }
                    });
                    format!(
                        "%{}{}{}{}",
                        escape(it.name()),
                        escape(&relation),
                        self.after("", it.bound()),
                        if it.variadic() { "..." } else { "" }
                    )
                }
            },
            ast::Expr::SugarExpr(sugar) => {
                let tree = syntax::rewrite(sugar.node()).ok();
                tree.as_ref()
                    .and_then(|tree| ast::Expr::cast(tree.root()))
                    .map_or("…".into(), |plain| self.expression(plain))
            }
            ast::Expr::Test(_)
            | ast::Expr::Step(_)
            | ast::Expr::Block(_)
            | ast::Expr::If(_)
            | ast::Expr::Switch(_)
            | ast::Expr::Match(_)
            | ast::Expr::Closure(_)
            | ast::Expr::Super(_) => "…".into(),
        }
    }
}
