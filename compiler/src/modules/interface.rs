//! A module's interface: everything in it that another module's code can depend on.
//!
//! That is the whole tree but for doc comments and ordinary bodies. Templates and macros are compiled into
//! their users, line numbers and all, so for them the positions count too.

use tatin_formats::source::Hash;
use tatin_formats::tree::{Node, NodeId, Tree, TreeBuilder, Value, View};

use crate::syntax::kinds as ast;

pub(super) fn hash(name: &str, tree: &Tree<'_>) -> Hash {
    let mut bytes = Vec::new();
    push_text(&mut bytes, name);
    let mut pending = vec![(tree.root(), false)];
    while let Some((node, is_copied)) = pending.pop() {
        let is_copied = is_copied || is_copied_by_users(node);
        let has_own_code = !is_copied && has_a_body(node);
        bytes.extend(node.kind_index().to_le_bytes());
        if is_copied {
            let span = node.span();
            bytes.extend(
                [span.line, span.column, span.end_line, span.end_column]
                    .into_iter()
                    .flat_map(u32::to_le_bytes),
            );
        }
        for (field, value) in node.fields().filter(|(field, _)| field.name != "doc") {
            bytes.push(u8::from(matches!(value, Value::Absent | Value::Flag(false))));
            match value {
                Value::Node(_) if has_own_code && field.name == "body" => {}
                Value::Node(child) => pending.push((child, is_copied)),
                Value::List(children) => {
                    bytes.extend(children.len().to_le_bytes());
                    pending.extend(children.map(|child| (child, is_copied)));
                }
                Value::Text(text) => push_text(&mut bytes, text),
                Value::Number(number) => bytes.extend(number.to_le_bytes()),
                Value::Absent | Value::Flag(_) => {}
            }
        }
    }
    blake3::hash(&bytes).into()
}

/// The interface as a tree: the module's own, with each ordinary body left empty.
pub fn outline(tree: &Tree<'_>) -> Option<Tree<'static>> {
    fn copy(builder: &mut TreeBuilder, node: Node<'_>, is_copied: bool) -> NodeId {
        let is_copied = is_copied || is_copied_by_users(node);
        builder.add_like(node, |builder, child| match ast::Block::cast(child) {
            Some(body) if !is_copied && has_a_body(node) => ast::Block::build(builder, body.span(), &[]),
            _ => copy(builder, child, is_copied),
        })
    }
    let mut builder = TreeBuilder::new(tree.schema().clone());
    let root = copy(&mut builder, tree.root(), false);
    builder.finish(root).ok()
}

fn has_a_body(node: Node<'_>) -> bool {
    ast::Function::cast(node).is_some() || ast::Accessor::cast(node).is_some()
}

fn push_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u32).to_le_bytes());
    bytes.extend(text.as_bytes());
}

fn is_copied_by_users(node: Node<'_>) -> bool {
    match ast::Declaration::cast(node) {
        Some(ast::Declaration::Function(ast::Function::Macro(_))) => true,
        Some(ast::Declaration::Function(function)) => !function.template_parameters().is_empty(),
        Some(ast::Declaration::TypeDeclaration(declaration)) => !declaration.template_parameters().is_empty(),
        _ => false,
    }
}
