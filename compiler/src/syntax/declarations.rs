//! What all declarations have in common.

use tatin_formats::tree::List;

use super::kinds as ast;

impl<'t> ast::Declaration<'t> {
    /// A variable goes by its first binder.
    pub fn name_and_header(self) -> (&'t str, Option<ast::Header<'t>>) {
        match self {
            Self::Variable(it) => (it.binders().next().map_or("", ast::Binder::name), it.header()),
            Self::Function(it) => (it.name(), Some(it.header())),
            Self::Property(it) => (it.name(), Some(it.header())),
            Self::TypeDeclaration(it) => (it.name(), Some(it.header())),
            Self::Enum(it) => (it.name(), Some(it.header())),
            Self::Namespace(it) => (it.name(), Some(it.header())),
            Self::Alias(it) => (it.name(), Some(it.header())),
        }
    }

    /// The declarations among `members`, those in groups and in either branch of an `if` included.
    pub fn among(members: List<'t, ast::Member<'t>>) -> Vec<Self> {
        let nested = |member| match member {
            ast::Member::Declaration(declaration) => vec![declaration],
            ast::Member::ModifierGroup(group) => Self::among(group.members()),
            ast::Member::StaticIf(choice) => {
                [Self::among(choice.then()), Self::among(choice.otherwise())].concat()
            }
        };
        members.flat_map(nested).collect()
    }
}
