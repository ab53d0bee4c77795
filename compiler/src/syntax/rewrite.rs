//! The passes from the `parsed` tree to the `rewritten` one, after which later stages see one shape.

use tatin_formats::tree::{Invalid, Node, NodeId, Span, Tree, TreeBuilder, View};

use super::kinds::{self as node, Chain, ChainStep, NegatedTest, SugarExpr, SugarStatement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// `a.b().c` becomes a selection from a call of a selection.
    NestChains,
    /// `repeat`, `break if`, `is not` and `not in` become what they are short for.
    ExpandSugar,
}

pub const PASSES: [Pass; 2] = [Pass::NestChains, Pass::ExpandSugar];

impl Pass {
    pub fn name(self) -> &'static str {
        match self {
            Self::NestChains => "nest-chains",
            Self::ExpandSugar => "expand-sugar",
        }
    }
}

/// Runs every pass on a subtree. It recurses as deep as the tree, and fails only if the result is too deep.
pub fn rewrite(root: Node<'_>) -> Result<Tree<'static>, Invalid> {
    rewrite_with(root, &PASSES)
}

/// Runs some passes. They touch different kinds, so one walk serves them all.
pub fn rewrite_with(root: Node<'_>, passes: &[Pass]) -> Result<Tree<'static>, Invalid> {
    let mut builder = TreeBuilder::new(node::schema().clone());
    let root = Rewriter { passes }.node(&mut builder, root);
    builder.finish(root)
}

#[derive(Clone, Copy)]
struct Rewriter<'a> {
    passes: &'a [Pass],
}

impl Rewriter<'_> {
    fn node(self, out: &mut TreeBuilder, original: Node<'_>) -> NodeId {
        let runs = |pass: Pass| self.passes.contains(&pass);
        match (SugarExpr::cast(original), SugarStatement::cast(original)) {
            (Some(SugarExpr::Chain(chain)), _) if runs(Pass::NestChains) => self.nest(out, chain),
            (Some(SugarExpr::NegatedTest(test)), _) if runs(Pass::ExpandSugar) => self.negate(out, test),
            (_, Some(statement)) if runs(Pass::ExpandSugar) => self.expand(out, statement),
            _ => out.add_like(original, |out, child| self.node(out, child)),
        }
    }

    fn list<'t>(self, out: &mut TreeBuilder, views: impl Iterator<Item = impl View<'t>>) -> Vec<NodeId> {
        views.map(|view| self.node(out, view.node())).collect()
    }

    fn nest(self, out: &mut TreeBuilder, chain: Chain<'_>) -> NodeId {
        let head = self.node(out, chain.head().node());
        chain.steps().fold(head, |receiver, step| {
            let span = chain.span().to(step.span());
            match step {
                ChainStep::CallStep(call) => {
                    let arguments = self.list(out, call.arguments());
                    node::Call::build(out, span, receiver, &arguments)
                }
                ChainStep::IndexStep(index) => {
                    let arguments = self.list(out, index.arguments());
                    node::Index::build(out, span, receiver, &arguments)
                }
                ChainStep::SelectStep(select) => node::Select::build(out, span, receiver, select.name()),
                ChainStep::OptionalStep(_) => node::Optional::build(out, span, receiver),
            }
        })
    }

    fn negate(self, out: &mut TreeBuilder, test: NegatedTest<'_>) -> NodeId {
        let (left, right) = (self.node(out, test.left().node()), self.node(out, test.right().node()));
        let positive = match test {
            NegatedTest::IsNot(_) => node::Is::build(out, test.span(), left, right),
            NegatedTest::NotIn(_) => node::In::build(out, test.span(), left, right),
        };
        node::Not::build(out, test.span(), positive)
    }

    fn expand(self, out: &mut TreeBuilder, statement: SugarStatement<'_>) -> NodeId {
        let span = statement.span();
        match statement {
            SugarStatement::Repeat(repeat) => {
                let keyword = Span {
                    end_line: span.line,
                    end_column: span.column.saturating_add("repeat".len() as u32),
                    ..span
                };
                let always = node::Bool::build(out, keyword, "true");
                let body = self.node(out, repeat.body().node());
                node::While::build(out, span, always, body)
            }
            SugarStatement::Guarded(guarded) => {
                let condition = self.node(out, guarded.condition().node());
                let jump = self.node(out, guarded.jump().node());
                let then = node::Block::build(out, guarded.jump().span(), &[jump]);
                node::If::build(out, span, condition, then, None)
            }
        }
    }
}
