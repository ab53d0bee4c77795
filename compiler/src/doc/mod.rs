//! HTML pages from the declarations and doc comments in modules' trees.

mod comment;
mod item;
mod links;
mod signature;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use item::{Item, exports};
use links::Links;
use signature::Writer;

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
        let items = exports(module);
        let members =
            items.iter().flat_map(Item::members).map(|member| member.name).filter(|name| !name.is_empty());
        body += &contents(&format!("{}.", module.short_name()), members.collect());
        write_items(&items, None, Links { module, documented: &documented }, &mut body);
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

/// A line of links to the anchors `prefix` and a name, unless they are few enough to see at once.
fn contents(prefix: &str, names: BTreeSet<&str>) -> String {
    const FEW: usize = 6;
    let link = |name: &&str| format!("<a href=\"#{}{1}\">{1}</a> ", escape(prefix), escape(name));
    if names.len() <= FEW {
        return String::new();
    }
    format!("<nav class=\"contents\">{}</nav>\n", names.iter().map(link).collect::<String>())
}

fn index(title: &str, modules: &BTreeMap<&str, &Module>) -> String {
    let mut packages: BTreeMap<&str, String> = BTreeMap::new();
    for module in modules.values() {
        let links = Links { module, documented: modules };
        let summary =
            comment::summary(exports(module).iter().find_map(Item::doc).unwrap_or_default(), &|it| {
                links.target(it)
            });
        let (href, name) = (escape(&page_of(&module.name)), escape(module.short_name()));
        _ = writeln!(
            packages.entry(module.package()).or_default(),
            "<tr><td><a href=\"./{href}\">{name}</a><td>{summary}"
        );
    }
    let tables = packages.iter().map(|(package, rows)| {
        format!("<h2 id=\"{0}\">{0}</h2>\n<table>\n{rows}</table>\n", escape(package))
    });
    let contents = contents("", packages.keys().copied().collect());
    page(title, &format!("<h1>{}</h1>\n{contents}{}", escape(title), tables.collect::<String>()))
}

/// A section for each item, or for each run of overloads that share the first one's comment.
///
/// `owner` is the declaration that they are members of, and its anchor.
fn write_items(items: &[Item<'_>], owner: Option<(&Item<'_>, &str)>, links: Links<'_>, html: &mut String) {
    for run in items.chunk_by(Item::shares_comment_with) {
        let item = &run[0];
        let path = owner.map_or(item.name.to_owned(), |(_, outer)| format!("{outer}.{}", item.name));
        // Overloads share a name, and the first of them has the anchor.
        let anchor = Some(format!(" id=\"{}\"", escape(&path))).filter(|anchor| !html.contains(anchor));
        _ = writeln!(html, "<section{}>\n<div class=\"signature\">", anchor.unwrap_or_default());
        for overload in run {
            let signature = Writer::new(links).declaration(overload.declaration, &overload.modifiers);
            _ = writeln!(html, "<pre>{signature}</pre>");
        }
        html.push_str("</div>\n");
        let inherited = || links.inherited_comment(owner?.0, item);
        if let Some((text, links)) = item.doc().map(|text| (text, links)).or_else(inherited) {
            html.push_str(&comment::render(text, &|name| links.target(name)));
        }
        if let ast::Declaration::Enum(declaration) = item.declaration {
            write_constants(declaration, links, html);
        }
        write_items(&item.members(), Some((item, &path)), links, html);
        html.push_str("</section>\n");
    }
}

fn write_constants(declaration: ast::Enum<'_>, links: Links<'_>, html: &mut String) {
    html.push_str("<table>\n");
    for constant in declaration.constants() {
        let value = constant.value().map(|value| format!(" = {}", Writer::new(links).expression(value)));
        let doc = comment::summary(constant.header().doc().unwrap_or_default(), &|name| links.target(name));
        _ = writeln!(
            html,
            "<tr><td><code>{}{}</code><td>{doc}",
            escape(constant.name()),
            value.unwrap_or_default()
        );
    }
    html.push_str("</table>\n");
}
