//! Takes the text out of a doc comment.

pub struct DocComment {
    pub text: String,
    /// Whether it documents the declaration before it.
    pub trails: bool,
}

/// `comment` is a whole comment of either form. An ordinary one gives `None`.
pub fn read(comment: &str) -> Option<DocComment> {
    let line = comment.strip_prefix("///").filter(|rest| !rest.starts_with('/'));
    let body = line.or_else(|| comment.strip_suffix("*/")?.strip_prefix("/**"))?;
    let (body, trails) = body.strip_prefix('<').map_or((body, false), |rest| (rest, true));
    let text = match line {
        Some(_) => body.strip_prefix(' ').unwrap_or(body).trim_end().to_owned(),
        None => without_margin(body.trim_matches('*')),
    };
    Some(DocComment { text, trails })
}

/// Removes a column of stars and the common indentation, and keeps the rest, which Markdown reads.
fn without_margin(body: &str) -> String {
    let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
    let mut lines: Vec<&str> = rest.trim_end().lines().map(str::trim_end).collect();
    if lines.iter().all(|line| line.is_empty() || line.trim_start().starts_with('*')) {
        lines.iter_mut().for_each(|line| *line = line.trim_start().get(1..).unwrap_or(""));
    }
    let indentation = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.is_empty()).map(indentation).min().unwrap_or(0);
    let rest = lines.iter().map(|line| line.get(margin..).unwrap_or(""));
    std::iter::once(first.trim()).chain(rest).collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_go_and_indentation_stays() {
        let text = |comment: &str| read(comment).map(|doc| doc.text);
        assert_eq!(text("/**\n   * One.\n   *\n   *     code\n   */").unwrap(), "One.\n\n    code");
        assert_eq!(text("/** One.\n    Two.\n      - item */").unwrap(), "One.\nTwo.\n  - item");
        assert_eq!(["/**/", "// a", "////", "/* a */"].map(text), [const { None }; 4]);
    }
}
