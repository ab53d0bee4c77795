//! The trees that `--stages` records.

use std::sync::{Arc, LazyLock};

use tatin_formats::stages::StageTree;
use tatin_formats::tree::{
    Field, FieldSchema, FieldType, KindSchema, NodeId, Schema, Span, Tree, TreeBuilder,
};

use crate::analysis::{Body, Constant, Def, Expr, ExprKind, Naming, Ty};
use crate::modules::Module;
use crate::syntax::{self, PASSES};

/// The records of each pass's tree, and of the `typed` one. A tree that is too deep to store is left out.
pub(super) fn records(module: &Module, bodies: &[(Def<'_>, &Body<'_>)]) -> Vec<u8> {
    let passes = (1..=PASSES.len()).map(|count| {
        let stage = if count == PASSES.len() { "rewritten" } else { PASSES[count - 1].name() };
        (stage, syntax::rewrite_with(module.tree.root(), &PASSES[..count]).ok())
    });
    let trees = passes.chain([("typed", typed_tree(module, bodies))]);
    let record = |(stage, tree): (&str, Option<Tree<'_>>)| {
        StageTree { module: module.name.clone(), stage: stage.into(), tree: tree? }.write().ok()
    };
    trees.filter_map(record).flatten().collect()
}

macro_rules! typed_kinds {
    ($($kind:ident),*) => {
        const KINDS: &[&str] = &["Module", "Function", "Parameter", $(stringify!($kind)),*];

        fn kind_name(kind: &ExprKind<'_>) -> &'static str {
            match kind {
                $(ExprKind::$kind { .. } => stringify!($kind),)*
            }
        }
    };
}

typed_kinds!(
    Error,
    Open,
    Constant,
    Default,
    Local,
    Global,
    Field,
    TupleElement,
    Element,
    Dereference,
    Length,
    AddressOf,
    FunctionAddress,
    Descriptor,
    Unary,
    Binary,
    Compare,
    Convert,
    Reinterpret,
    InstanceOf,
    Wrap,
    Holds,
    Unwrap,
    Present,
    Aggregate,
    Construct,
    Closure,
    Call,
    CallAddress,
    Intrinsic,
    Let,
    Assign,
    Block,
    If,
    Switch,
    Loop,
    Labeled,
    Exit,
    Throw,
    Try,
    Finally
);

/// Every kind has the same fields: what it refers to, its type, and its operands.
static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let field = |name: &str, holds, optional| FieldSchema { name: name.into(), holds, optional };
    let fields = vec![
        field("name", FieldType::Text, true),
        field("type", FieldType::Text, true),
        field("operands", FieldType::List(String::new()), false),
    ];
    Arc::new(Schema::new(
        KINDS.iter().map(|&name| KindSchema { name: name.into(), fields: fields.clone() }).collect(),
        Vec::new(),
    ))
});

struct TypedTree<'m> {
    module: &'m Module,
    builder: TreeBuilder,
}

fn typed_tree(module: &Module, bodies: &[(Def<'_>, &Body<'_>)]) -> Option<Tree<'static>> {
    let mut tree = TypedTree { module, builder: TreeBuilder::new(SCHEMA.clone()) };
    let mut bodies = bodies.to_vec();
    bodies.sort_by_key(|(def, _)| def.node.span());
    let mut functions = Vec::new();
    for (def, body) in bodies {
        let parameters = body.receiver.iter().chain(body.parameters);
        let mut parts: Vec<_> = parameters
            .map(|it| tree.add("Parameter", it.site.node.span(), Some(it.name), it.ty, &[]))
            .collect();
        parts.push(tree.expression(body.code, def.node.span()));
        functions.push(tree.add(
            "Function",
            def.node.span(),
            Some(&def.qualified_name(Naming::Unique)),
            body.result,
            &parts,
        ));
    }
    let root = tree.add("Module", module.tree.root().span(), Some(&module.name), Ty::VOID, &functions);
    tree.builder.finish(root).ok()
}

impl TypedTree<'_> {
    fn add(&mut self, kind: &str, span: Span, name: Option<&str>, ty: Ty<'_>, operands: &[NodeId]) -> NodeId {
        let ty = (ty != Ty::VOID && ty != Ty::NEVER).then(|| ty.to_string());
        let [name, ty] = [name, ty.as_deref()].map(|text| text.map_or(Field::Absent, Field::Text));
        self.builder.add(
            KINDS.iter().position(|&it| it == kind).unwrap_or_default() as u16,
            span,
            &[name, ty, Field::List(operands)],
        )
    }

    /// Code from another module, such as a macro's, takes the span of the code around it.
    fn expression(&mut self, expr: Expr<'_>, outer: Span) -> NodeId {
        let span = if std::ptr::eq(expr.site.module, self.module) { expr.site.node.span() } else { outer };
        let operands: Vec<_> =
            expr.children().into_iter().map(|child| self.expression(child, span)).collect();
        self.add(kind_name(&expr.kind), span, referent(expr).as_deref(), expr.ty, &operands)
    }
}

/// What an expression holds beside its operands.
fn referent(expr: Expr<'_>) -> Option<String> {
    Some(match expr.kind {
        ExprKind::Constant(Constant::Integer(number)) if expr.ty == Ty::BOOL => (number != 0).to_string(),
        ExprKind::Constant(Constant::Integer(number)) => number.to_string(),
        ExprKind::Constant(Constant::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
        ExprKind::Constant(Constant::String(bytes)) => format!("\"{}\"", bytes.escape_ascii()),
        ExprKind::Local(local) | ExprKind::Let(local, _) if local.name.is_empty() => "(temporary)".into(),
        ExprKind::Local(local) | ExprKind::Let(local, _) => local.name.into(),
        ExprKind::Global(def)
        | ExprKind::Field(_, def)
        | ExprKind::FunctionAddress(def)
        | ExprKind::Construct(Some(def), _)
        | ExprKind::Call { function: def, .. }
        | ExprKind::Labeled { expansion_of: Some(def), .. } => def.qualified_name(Naming::Unique),
        ExprKind::Labeled { label, .. } | ExprKind::Exit(label, _) => format!("label {}", label.0),
        ExprKind::Descriptor(ty) | ExprKind::InstanceOf(_, ty) | ExprKind::Holds(_, ty) => ty.to_string(),
        ExprKind::TupleElement(_, index) => index.to_string(),
        ExprKind::Unary(op, _) => format!("{op:?}"),
        ExprKind::Binary(op, ..) => format!("{op:?}"),
        ExprKind::Compare(op, ..) => format!("{op:?}"),
        _ => return None,
    })
}
