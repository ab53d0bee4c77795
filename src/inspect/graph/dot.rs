//! Writes a diagram in Graphviz's DOT language.
//!
//! Each block carries its place in our layout, which `neato -n` keeps and `dot` replaces.

use std::fmt::{self, Display, Formatter};

use super::diagram::{Diagram, FONT_SIZE, MAX_COLUMNS, clipped};

const POINTS_PER_INCH: f32 = 72.0;

impl Diagram {
    pub fn to_dot(&self) -> String {
        Dot(self).to_string()
    }
}

struct Dot<'a>(&'a Diagram);

impl Display for Dot<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(diagram) = self;
        let layout = diagram.layout();
        writeln!(out, "digraph \"{}\" {{", escaped(&diagram.title, usize::MAX))?;
        writeln!(
            out,
            "  node [shape=box, fixedsize=true, fontname=monospace, fontsize={}];",
            FONT_SIZE - 1.0
        )?;
        for (index, (block, rect)) in diagram.blocks.iter().zip(&layout.blocks).enumerate() {
            write!(out, "  b{index} [label=")?;
            // Graphviz limits the length of one quoted string, but not of a concatenation.
            write!(out, "\"{}\\l\"", escaped(&block.title, MAX_COLUMNS))?;
            for line in &block.lines {
                write!(out, " + \"{}\\l\"", escaped(line, MAX_COLUMNS))?;
            }
            writeln!(
                out,
                ", width={:.3}, height={:.3}, pos=\"{},{}\"];",
                rect.width / POINTS_PER_INCH,
                rect.height / POINTS_PER_INCH,
                rect.centre_x(),
                layout.size.height - rect.y - rect.height / 2.0
            )?;
        }
        for edge in &diagram.edges {
            write!(out, "  b{} -> b{} [color=\"{}\"", edge.from, edge.to, edge.kind.hex_colour())?;
            if edge.kind.is_dashed() {
                write!(out, ", style=dashed")?;
            }
            if let Some(label) = &edge.label {
                write!(out, ", headlabel=\"{}\"", escaped(label, MAX_COLUMNS))?;
            }
            writeln!(out, "];")?;
        }
        writeln!(out, "}}")
    }
}

fn escaped(text: &str, columns: usize) -> String {
    clipped(text, columns).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

#[cfg(test)]
mod tests {
    use super::super::diagram::DiagramBlock;
    use super::*;

    #[test]
    fn names_stay_text() {
        let block = DiagramBlock { title: r#"a"]; b [\N"#.into(), lines: Vec::new() };
        let dot = Diagram { title: "f".into(), blocks: vec![block], edges: Vec::new() }.to_dot();
        assert!(dot.contains(r#"label="a\"]; b [\\N\l""#), "{dot}");
    }
}
