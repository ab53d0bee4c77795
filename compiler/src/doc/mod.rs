//! HTML pages from the declarations and doc comments in modules' trees.

mod comment;
mod signature;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use signature::Writer;
use tatin_formats::tree::List;

use crate::analysis::Modifiers;
use crate::modules::Module;
use crate::syntax::kinds as ast;

const STYLE: &str = include_str!("style.css");
const INDEX: &str = "index.html";

/// The name and the contents of each file. Only what other modules can use is shown.
pub fn pages(title: &str, modules: &[Arc<Module>]) -> Vec<(String, String)> {
    let documented: BTreeMap<&str, &Module> = modules
        .iter()
        .filter(|module| !exports(module).is_empty())
        .map(|module| (module.name.as_str(), &**module))
        .collect();
    let mut pages =
        vec![("style.css".to_owned(), STYLE.to_owned()), (INDEX.to_owned(), index(title, &documented))];
    for module in documented.values() {
        let mut body = format!(
            "<nav><a href=\"{INDEX}\">{}</a></nav>\n<h1>{}</h1>\n",
            escape(title),
            escape(&module.name)
        );
        exports(module)
            .into_iter()
            .for_each(|item| item.write(&Writer::new(module, &documented), "", &mut body));
        pages.push((page_of(&module.name), page(&module.name, &body)));
    }
    pages
}

fn page_of(module: &str) -> String {
    if module == "index" { "index-module.html".into() } else { format!("{}.html", module.replace('/', "_")) }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn page(title: &str, body: &str) -> String {
    let head = "<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"stylesheet\" href=\"style.css\">";
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n{head}\n<title>{}</title>\n<main>\n{body}</main>\n</html>\n",
        escape(title)
    )
}

fn index(title: &str, modules: &BTreeMap<&str, &Module>) -> String {
    let mut packages: BTreeMap<&str, String> = BTreeMap::new();
    for module in modules.values() {
        let summary = exports(module)
            .iter()
            .find_map(|item| item.header?.doc())
            .map(comment::summary)
            .unwrap_or_default();
        let (href, name) = (escape(&page_of(&module.name)), escape(module.short_name()));
        _ = writeln!(
            packages.entry(module.package()).or_default(),
            "<tr><td><a href=\"./{href}\">{name}</a><td>{summary}"
        );
    }
    let tables = packages
        .iter()
        .map(|(package, rows)| format!("<h2>{}</h2>\n<table>\n{rows}</table>\n", escape(package)));
    page(title, &format!("<h1>{}</h1>\n{}", escape(title), tables.collect::<String>()))
}

/// A declaration that is not private.
struct Item<'t> {
    declaration: ast::Declaration<'t>,
    name: &'t str,
    header: Option<ast::Header<'t>>,
    /// Its own, and those of the groups around it.
    modifiers: Vec<ast::Modifier<'t>>,
}

/// The main definitions of a module, and the operators that come along with them.
fn exports(module: &Module) -> Vec<Item<'_>> {
    let (main, others): (Vec<_>, Vec<_>) =
        items(module.root().members(), &[]).into_iter().partition(|it| it.name == module.short_name());
    let is_operator = |item: &Item<'_>| {
        ["infix", "unaryNegate", "successorOf", "predeccessorOf"].iter().any(|it| item.name.starts_with(it))
    };
    if main.is_empty() {
        main
    } else {
        main.into_iter().chain(others.into_iter().filter(is_operator)).collect()
    }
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

impl Item<'_> {
    fn write(&self, writer: &Writer<'_>, outer: &str, html: &mut String) {
        let path = if outer.is_empty() { self.name.to_owned() } else { format!("{outer}.{}", self.name) };
        // Overloads share a name, and the first of them has the anchor.
        let anchor = Some(format!(" id=\"{}\"", escape(&path)))
            .filter(|anchor| !html.contains(anchor))
            .unwrap_or_default();
        _ = writeln!(
            html,
            "<section{anchor}>\n<pre class=\"signature\">{}</pre>",
            writer.declaration(self.declaration, &self.modifiers)
        );
        html.extend(self.header.and_then(ast::Header::doc).map(comment::render));
        let members = match self.declaration {
            ast::Declaration::TypeDeclaration(declaration) => items(declaration.members(), &[]),
            ast::Declaration::Namespace(namespace) => items(namespace.members(), &[]),
            ast::Declaration::Enum(declaration) => {
                html.push_str("<table>\n");
                for constant in declaration.constants() {
                    let value = constant
                        .value()
                        .map(|value| format!(" = {}", writer.expression(value)))
                        .unwrap_or_default();
                    let doc = constant.header().doc().map(comment::summary).unwrap_or_default();
                    _ = writeln!(html, "<tr><td><code>{}{value}</code><td>{doc}", escape(constant.name()));
                }
                html.push_str("</table>\n");
                Vec::new()
            }
            ast::Declaration::Variable(_)
            | ast::Declaration::Function(_)
            | ast::Declaration::Property(_)
            | ast::Declaration::Alias(_) => Vec::new(),
        };
        members.iter().for_each(|member| member.write(writer, &path, html));
        html.push_str("</section>\n");
    }
}
