//! Paints a diagram as SVG.

use std::fmt::{self, Display, Formatter};

use super::diagram::{
    CHAR_WIDTH, Diagram, DiagramBlock, Edge, FONT_SIZE, LINE_HEIGHT, MAX_COLUMNS, PADDING, TITLE_HEIGHT,
    clipped,
};
use super::layout::{Point, Rect, Route};

impl Diagram {
    pub fn to_svg(&self) -> String {
        Svg(self).to_string()
    }
}

struct Svg<'a>(&'a Diagram);

impl Display for Svg<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(diagram) = self;
        let layout = diagram.layout();
        let (width, height) = (layout.size.width, layout.size.height);
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Hack, DejaVu Sans Mono, Menlo, monospace" font-size="{FONT_SIZE}" xml:space="preserve">"#
        )?;
        writeln!(out, "<title>{}</title>", escaped(&diagram.title, usize::MAX))?;
        writeln!(out, r##"<rect width="{width}" height="{height}" fill="#fff"/>"##)?;
        for (edge, route) in diagram.edges.iter().zip(&layout.routes) {
            write_edge(out, edge, route)?;
        }
        for (block, rect) in diagram.blocks.iter().zip(&layout.blocks) {
            write_block(out, block, rect)?;
        }
        writeln!(out, "</svg>")
    }
}

fn write_edge(out: &mut Formatter<'_>, edge: &Edge, route: &Route) -> fmt::Result {
    let colour = edge.kind.hex_colour();
    let points: Vec<String> = route.points.iter().map(|Point { x, y }| format!("{x},{y}")).collect();
    let width = if route.closes_loop { 2.5 } else { 1.25 };
    let dashes = if edge.kind.is_dashed() { r#" stroke-dasharray="6 3""# } else { "" };
    write!(out, r#"<g class="edge" fill="{colour}"><title>{}</title>"#, edge.kind.name())?;
    write!(
        out,
        r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>"#,
        points.join(" ")
    )?;
    if let Some(Point { x, y }) = route.points.last() {
        write!(out, r#"<path d="M{x},{y}l-4,-7h8z"/>"#)?;
    }
    if let Some(label) = &edge.label {
        let Rect { x, y, width, height } = route.label;
        let text = escaped(label, (width / CHAR_WIDTH) as usize);
        write!(out, r#"<text x="{x}" y="{}">{text}</text>"#, y + height - 4.0)?;
    }
    writeln!(out, "</g>")
}

fn write_block(out: &mut Formatter<'_>, block: &DiagramBlock, rect: &Rect) -> fmt::Result {
    let Rect { x, y, width, height } = rect;
    writeln!(out, r##"<g class="block" transform="translate({x} {y})" fill="#1f2430">"##)?;
    writeln!(out, r##"<rect width="{width}" height="{height}" rx="4" fill="#f8f9fb" stroke="#8b94a5"/>"##)?;
    writeln!(
        out,
        r#"<text x="{PADDING}" y="15" font-weight="bold">{}</text>"#,
        escaped(&block.title, MAX_COLUMNS)
    )?;
    for (index, line) in block.lines.iter().enumerate() {
        let baseline = TITLE_HEIGHT + (index + 1) as f32 * LINE_HEIGHT;
        writeln!(out, r#"<text x="{PADDING}" y="{baseline}">{}</text>"#, escaped(line, MAX_COLUMNS))?;
    }
    writeln!(out, "</g>")
}

fn escaped(text: &str, columns: usize) -> String {
    clipped(text, columns).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let block = DiagramBlock { title: "<script>".into(), lines: vec!["a & \u{1b}[31m".into()] };
        let svg = Diagram { title: "</title>".into(), blocks: vec![block], edges: Vec::new() }.to_svg();
        assert!(svg.contains("<title>&lt;/title&gt;</title>"));
        assert!(svg.contains(">&lt;script&gt;<"));
        assert!(svg.contains(">a &amp; ?[31m<"));
    }
}
