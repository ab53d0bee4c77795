//! Imports, and the names that a scope offers through them.

use tatin_formats::tree::View;

use crate::analysis::report::suggest;
use crate::analysis::{Analyzer, Builtin, Def, DefKind, Symbol};
use crate::diagnostic::Diagnostic;
use crate::syntax::kinds as ast;

impl Builtin {
    pub(in crate::analysis) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Null" => Self::Null,
            "__Address" => Self::Address,
            "NativeArray" => Self::NativeArray,
            "FlexibleArray" => Self::FlexibleArray,
            "TypeLiteral" => Self::TypeLiteral,
            _ => return None,
        })
    }
}

/// The name that an import binds.
pub(in crate::analysis) fn bound_name(import: ast::Import<'_>) -> &str {
    import.alias().or_else(|| import.path().rsplit('.').next()).unwrap_or_default()
}

impl<'a> Analyzer<'a> {
    /// What `name` stands for among the members and imports of `owner`, its bases aside.
    pub(in crate::analysis) fn own_symbols(&mut self, owner: Def<'a>, name: &str) -> Vec<Symbol<'a>> {
        let mut found = Vec::new();
        self.gather(owner, name, &mut found, &mut Vec::new());
        found
    }

    fn gather(
        &mut self,
        owner: Def<'a>,
        name: &str,
        found: &mut Vec<Symbol<'a>>,
        visited: &mut Vec<Def<'a>>,
    ) {
        let members = self.members(owner);
        let mut here: Vec<Symbol<'a>> = members.named(name).iter().copied().map(Symbol::Def).collect();
        for &import in members.imports.iter().filter(|it| !it.namespace() && bound_name(**it) == name) {
            here.extend(self.imported(owner, import));
        }
        let is_function = |symbol: &Symbol<'_>| matches!(symbol, Symbol::Def(def) if def.is_function());
        let is_template = |symbol: &Symbol<'_>| matches!(symbol, Symbol::Def(def) if def.is_template());
        let hides_namespaces = !here.is_empty();
        for symbol in here {
            // Only functions and templates overload; otherwise the first of a name stands.
            let overloads = |first: &Symbol<'_>| match (first, &symbol) {
                (Symbol::Def(first), Symbol::Def(def)) if first.parent == def.parent => true,
                _ if is_function(first) => is_function(&symbol),
                _ => is_template(first) && is_template(&symbol) && !is_function(&symbol),
            };
            if found.first().is_none_or(overloads) && !found.contains(&symbol) {
                found.push(symbol);
            }
        }
        if hides_namespaces || members.imports.is_empty() {
            return;
        }
        visited.push(owner);
        for namespace in self.imported_namespaces(owner) {
            if !visited.contains(&namespace) {
                self.gather(namespace, name, found, visited);
            }
        }
    }

    pub(in crate::analysis) fn imported_namespaces(&mut self, owner: Def<'a>) -> Vec<Def<'a>> {
        let members = self.members(owner);
        let imports = members.imports.iter().filter(|import| import.namespace());
        let symbols = imports.flat_map(|&import| self.imported(owner, import));
        symbols.filter_map(|symbol| if let Symbol::Def(def) = symbol { Some(*def) } else { None }).collect()
    }

    /// What `import`, which stands in `owner`, brings in.
    pub(super) fn imported(&mut self, owner: Def<'a>, import: ast::Import<'a>) -> &'a [Symbol<'a>] {
        let resolve =
            |this: &mut Self| this.within(owner, |this| this.at(import, |this| this.resolve_import(import)));
        self.memoized(|this| &mut this.imports, import.node(), resolve).unwrap_or_default()
    }

    fn resolve_import(&mut self, import: ast::Import<'a>) -> &'a [Symbol<'a>] {
        let path: Vec<&str> = import.path().split('.').collect();
        let mut failure = None;
        let builtin = Builtin::named(path[0]).map(|builtin| vec![Symbol::Builtin(builtin)]);
        for prefix in self.implicit_prefixes(import.path()) {
            for length in 1..=path.len() {
                let start = self.exported(&format!("{prefix}{}", path[..length].join(".")));
                let start = start.or_else(|| builtin.clone().filter(|_| length == 1));
                match start.map(|start| self.follow(start, &path, length)) {
                    Some(Ok(symbols)) => return self.accept_import(import, &symbols),
                    Some(Err(error)) => failure = failure.or(Some(error)),
                    None => {}
                }
            }
        }
        if self.lacks_a_module {
            return &[];
        }
        let error = failure.unwrap_or_else(|| {
            let error = self.diagnostic(format!("there is no module `{}`", import.path()));
            suggest(error, import.path(), self.catalog.names_like(import.path())).help(
                "modules are looked for beside the main file, on each `-I` path and in the standard library",
            )
        });
        self.report(error);
        &[]
    }

    fn accept_import(&mut self, import: ast::Import<'a>, symbols: &[Symbol<'a>]) -> &'a [Symbol<'a>] {
        let has_members =
            |def: Def<'_>| matches!(def.kind, DefKind::Namespace(_) | DefKind::Type(_) | DefKind::Enum(_));
        if import.namespace()
            && !matches!(symbols, [Symbol::Def(def)] if has_members(*def) && !def.is_template())
        {
            self.error(format!("`{}` is not a namespace", import.path()));
            return &[];
        }
        self.slice(symbols)
    }

    /// Selects the parts of `path` from `length` on, starting from the module that those before it name.
    fn follow(
        &mut self,
        mut symbols: Vec<Symbol<'a>>,
        path: &[&str],
        length: usize,
    ) -> Result<Vec<Symbol<'a>>, Diagnostic> {
        if symbols.is_empty() {
            let error = self.diagnostic(format!("module `{}` exports nothing", path[..length].join(".")));
            return Err(error
                .help(format!("a module exports only what is named like its file: `{}`", path[length - 1])));
        }
        for (index, name) in path.iter().enumerate().skip(length) {
            let owner = if let [Symbol::Def(owner)] = symbols[..] { Some(owner) } else { None };
            symbols = owner.map(|owner| self.member_symbols(owner, name)).unwrap_or_default();
            if symbols.is_empty() {
                let error = self.diagnostic(format!("`{}` has no member `{name}`", path[..index].join(".")));
                return Err(suggest(
                    error,
                    name,
                    owner.map(|owner| self.member_names(owner)).unwrap_or_default(),
                ));
            }
        }
        Ok(symbols)
    }

    /// What may go before `name` to make a module's: nothing, the current package, or `tart.core`. In a
    /// library those two come first, so that a program's modules cannot change what the library means.
    fn implicit_prefixes(&self, name: &str) -> Vec<String> {
        let module = self.context.def.module;
        let package =
            Some(module.package()).filter(|package| !package.is_empty()).map(|package| format!("{package}."));
        let mut prefixes: Vec<_> =
            [Some(String::new()), package, Some("tart.core.".into())].into_iter().flatten().collect();
        if module.looks_at_roots_last(name) {
            prefixes.rotate_left(1);
        }
        prefixes
    }

    /// The main definitions of the module that `name` means with no import.
    pub(in crate::analysis) fn implicit_import(&mut self, name: &str) -> Option<Vec<Symbol<'a>>> {
        let prefixes = self.implicit_prefixes(name).into_iter();
        prefixes
            .filter_map(|prefix| self.exported(&format!("{prefix}{name}")))
            .find(|symbols| !symbols.is_empty())
    }

    /// The main definitions of a module, if it exists. The standard library sees only itself.
    fn exported(&mut self, name: &str) -> Option<Vec<Symbol<'a>>> {
        if self.context.def.module.is_standard && !name.starts_with("tart.") {
            return None;
        }
        let module = self.module(name)?;
        Some(self.members(module).named(module.name).iter().copied().map(Symbol::Def).collect())
    }

    /// What `name` stands for in `owner` or, failing that, in the nearest of its ancestors.
    pub(in crate::analysis) fn member_symbols(&mut self, owner: Def<'a>, name: &str) -> Vec<Symbol<'a>> {
        let own = self.own_symbols(owner, name);
        if !own.is_empty() || !owner.is_type() || owner.is_template() {
            return own;
        }
        // A protocol only states requirements, so a value has none of its members.
        let ancestors =
            self.ancestors(owner)[1..].iter().filter(|it| owner.is_protocol() || !it.is_protocol());
        ancestors
            .map(|&ancestor| self.own_symbols(ancestor, name))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// Every name that [`Self::member_symbols`] would find, for suggestions.
    pub(in crate::analysis) fn member_names(&mut self, owner: Def<'a>) -> Vec<&'a str> {
        let mut scopes = if owner.is_type() && !owner.is_template() {
            self.ancestors(owner).to_vec()
        } else {
            vec![owner]
        };
        for scope in scopes.clone() {
            scopes.extend(self.imported_namespaces(scope));
        }
        let mut names = Vec::new();
        for scope in scopes {
            let members = self.members(scope);
            names.extend(
                members.all.iter().map(|def| def.name).chain(members.imports.iter().copied().map(bound_name)),
            );
        }
        names
    }
}
