//! Doc comments: Markdown, with optional `Parameters:`, `Returns:` and `Throws:` sections.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::escape;

const SECTIONS: [&str; 3] = ["Parameters", "Returns", "Throws"];

/// Gives the address of the page that documents a name.
type Target<'t> = &'t dyn Fn(&str) -> Option<String>;

pub(super) fn render(comment: &str, target: Target<'_>) -> String {
    let mut parts = vec![("", String::new())];
    let mut in_code = false;
    for line in comment.lines() {
        in_code ^= line.trim_start().starts_with("```");
        let heading = line.split_once(':').filter(|(label, _)| !in_code && SECTIONS.contains(label));
        match (heading, parts.last_mut()) {
            (Some((label, rest)), _) => parts.push((label, format!("{}\n", rest.trim_start()))),
            // Under a heading, indentation only groups lines, and `name: text` starts an item.
            (None, Some((label, text))) if !label.is_empty() && !in_code => {
                match line.trim_start().split_once(": ").filter(|(name, _)| is_name(name)) {
                    Some((name, rest)) => text.push_str(&format!("- `{name}`: {rest}\n")),
                    None => text.extend([line.trim_start(), "\n"]),
                }
            }
            (None, last) => last.into_iter().for_each(|(_, text)| text.extend([line, "\n"])),
        }
    }
    let section = |(label, text): (&str, String)| match label {
        "" => markdown(&text, target),
        _ => format!("<dl><dt>{label}<dd>{}</dl>\n", markdown(&text, target)),
    };
    parts.into_iter().map(section).collect()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_.".contains(it))
}

/// A name in lower case is more likely a parameter's than a module's.
fn is_type_name(text: &str) -> bool {
    is_name(text) && text.starts_with(char::is_uppercase)
}

/// The first paragraph.
pub(super) fn summary(comment: &str, target: Target<'_>) -> String {
    markdown(comment.split("\n\n").next().unwrap_or_default(), target)
}

/// A comment may come from anyone's library, so HTML in it stays text, a link runs nothing, and nothing is fetched.
fn markdown(text: &str, target: Target<'_>) -> String {
    let is_safe = |target: &str| {
        !target.contains(':') || ["http:", "https:", "mailto:"].iter().any(|it| target.starts_with(it))
    };
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id },
        ) => Event::Start(Tag::Link {
            link_type,
            dest_url: if is_safe(&dest_url) { dest_url } else { "".into() },
            title,
            id,
        }),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Code(name) => match target(&name).filter(|_| is_type_name(&name)) {
            Some(page) => Event::InlineHtml(
                format!("<a href=\"{}\"><code>{}</code></a>", escape(&page), escape(&name)).into(),
            ),
            None => Event::Code(name),
        },
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

#[cfg(test)]
mod tests {
    #[test]
    fn sections_are_set_apart() {
        let html = super::render(
            "Adds *two*.\n\nParameters:\n  a: the first\n    of them\nReturns: the sum.",
            &|_| None,
        );
        let parameters =
            "<dl><dt>Parameters<dd><ul>\n<li><code>a</code>: the first\nof them</li>\n</ul>\n</dl>\n";
        assert_eq!(
            html,
            format!("<p>Adds <em>two</em>.</p>\n{parameters}<dl><dt>Returns<dd><p>the sum.</p>\n</dl>\n")
        );
    }

    #[test]
    fn only_the_name_of_a_type_is_a_link() {
        let html = super::render("`Pen`, `Pen.of(1)`, `range`", &|_| Some("a".into()));
        assert_eq!(
            html,
            "<p><a href=\"a\"><code>Pen</code></a>, <code>Pen.of(1)</code>, <code>range</code></p>\n"
        );
    }

    #[test]
    fn nothing_in_a_comment_runs() {
        let html =
            super::render("a <script>b</script> [c](javascript:d) ![e](https://example.org/f)", &|_| None);
        assert_eq!(
            html,
            "<p>a &lt;script&gt;b&lt;/script&gt; <a href=\"\">c</a> <a href=\"https://example.org/f\">e</a></p>\n"
        );
    }
}
