//! Follows a name in one module to the documented module that it means.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::item::{Item, exports};
use super::page_of;
use crate::modules::Module;
use crate::syntax::kinds as ast;

/// Names, as `module` sees them.
#[derive(Clone, Copy)]
pub(super) struct Links<'m> {
    pub module: &'m Module,
    pub documented: &'m BTreeMap<&'m str, &'m Module>,
}

impl<'m> Links<'m> {
    /// The address of a name's documentation.
    pub fn target(self, name: &str) -> Option<String> {
        let (module, member) = self.resolve(name)?;
        Some(format!("./{}#{}{member}", page_of(&module.name), module.short_name()))
    }

    /// The comment of the member that `member` overrides or implements, in the nearest base of `owner` that has one.
    pub fn inherited_comment(self, owner: &Item<'_>, member: &Item<'_>) -> Option<(&'m str, Self)> {
        if member.name == "construct" {
            return None;
        }
        let mut pending: VecDeque<_> = self.bases(owner).into();
        // Code that has not been checked may inherit in a circle.
        let mut seen = BTreeSet::new();
        while let Some(base) = pending.pop_front() {
            for declaration in exports(base.module).iter().filter(|_| !seen.contains(&base.module.name)) {
                let members = declaration.members();
                let namesakes = members.iter().filter(|it| it.name == member.name);
                let closest =
                    namesakes.filter(|it| it.doc().is_some()).min_by_key(|it| arity(it) != arity(member));
                if let Some(comment) = closest.and_then(Item::doc) {
                    return Some((comment, base));
                }
                pending.extend(base.bases(declaration));
            }
            seen.insert(&base.module.name);
        }
        None
    }

    fn bases(self, item: &Item<'_>) -> Vec<Self> {
        let ast::Declaration::TypeDeclaration(declaration) = item.declaration else { return Vec::new() };
        let names = declaration.bases().filter_map(template_name).chain(["Object"]);
        let modules = names.filter_map(|name| self.resolve(name)).filter(|(_, member)| member.is_empty());
        modules.map(|(module, _)| Self { module, ..self }).collect()
    }

    /// The module, and what follows its name if a member of it is meant.
    fn resolve(self, name: &str) -> Option<(&'m Module, String)> {
        let imports = self.module.root().imports();
        let imports = imports.filter(|it| it.alias().or(it.path().rsplit('.').next()) == Some(name));
        let prefixes = [String::new(), format!("{}.", self.module.package()), "tart.core.".into()];
        let paths = imports.map(ast::Import::path).chain([name]);
        paths.flat_map(|path| prefixes.iter().map(move |prefix| format!("{prefix}{path}"))).find_map(|path| {
            let mut ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]).rev();
            let module = *ends.find_map(|end| self.documented.get(&path[..end]))?;
            Some((module, path[module.name.len()..].to_owned()))
        })
    }
}

/// `List` for `List[T]`.
fn template_name(ty: ast::Expr<'_>) -> Option<&str> {
    match ty {
        ast::Expr::Name(name) => Some(name.name()),
        ast::Expr::Index(instance) => template_name(instance.base()),
        _ => None,
    }
}

fn arity(item: &Item<'_>) -> Option<usize> {
    let ast::Declaration::Function(function) = item.declaration else { return None };
    Some(function.signature().parameters().count())
}
