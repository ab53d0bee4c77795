//! The declarations that get documented: those that another package can use.

use tatin_formats::tree::List;

use crate::analysis::Modifiers;
use crate::modules::Module;
use crate::syntax::kinds as ast;

pub(super) struct Item<'t> {
    pub declaration: ast::Declaration<'t>,
    pub name: &'t str,
    header: Option<ast::Header<'t>>,
    /// Its own, and those of the groups around it.
    pub modifiers: Vec<ast::Modifier<'t>>,
}

impl<'t> Item<'t> {
    pub fn doc(&self) -> Option<&'t str> {
        self.header?.doc()
    }

    pub fn members(&self) -> Vec<Self> {
        match self.declaration {
            ast::Declaration::TypeDeclaration(declaration) => items(declaration.members(), &[]),
            ast::Declaration::Namespace(namespace) => items(namespace.members(), &[]),
            ast::Declaration::Enum(_)
            | ast::Declaration::Variable(_)
            | ast::Declaration::Function(_)
            | ast::Declaration::Property(_)
            | ast::Declaration::Alias(_) => Vec::new(),
        }
    }

    /// An overload or an operator with no comment goes with the one before it.
    pub fn shares_comment_with(&self, next: &Self) -> bool {
        let is_kin = self.name == next.name || self.is_operator() && next.is_operator();
        is_kin && next.doc().is_none() && matches!(next.declaration, ast::Declaration::Function(_))
    }

    fn is_operator(&self) -> bool {
        ["infix", "unaryNegate", "successorOf", "predeccessorOf"].iter().any(|it| self.name.starts_with(it))
    }
}

/// The main definitions of a module, and the operators that come along with them.
pub(super) fn exports(module: &Module) -> Vec<Item<'_>> {
    let (mut main, others): (Vec<_>, Vec<_>) =
        items(module.root().members(), &[]).into_iter().partition(|it| it.name == module.short_name());
    if !main.is_empty() {
        main.extend(others.into_iter().filter(Item::is_operator));
    }
    main
}

fn items<'t>(members: List<'t, ast::Member<'t>>, outer: &[ast::Modifier<'t>]) -> Vec<Item<'t>> {
    let mut found = Vec::new();
    for member in members {
        match member {
            ast::Member::ModifierGroup(group) => found
                .extend(items(group.members(), &[outer, &group.modifiers().collect::<Vec<_>>()].concat())),
            ast::Member::StaticIf(choice) => {
                found.extend([choice.then(), choice.otherwise()].into_iter().flat_map(|it| items(it, outer)))
            }
            ast::Member::Declaration(declaration) => {
                let (name, header) = declaration.name_and_header();
                let modifiers: Vec<_> = outer
                    .iter()
                    .copied()
                    .chain(header.into_iter().flat_map(ast::Header::modifiers))
                    .collect();
                if Modifiers::default().and(modifiers.iter().copied()).is_for_other_packages() {
                    found.push(Item { declaration, name, header, modifiers });
                }
            }
        }
    }
    found
}
