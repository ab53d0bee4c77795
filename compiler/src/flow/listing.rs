//! A graph as text, block by block: what the browser shows of one stage.

use std::ops::Range;

use super::Position;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The stage or the pass.
    pub name: String,
    /// Every label and instruction, end to end.
    pub text: String,
    pub blocks: Vec<ListedBlock>,
    /// The instructions of all blocks, in order.
    pub lines: Vec<(Range<usize>, Position)>,
    /// How much of `text` belongs to a label or a line.
    taken: usize,
}

#[derive(Clone, Debug)]
pub struct ListedBlock {
    pub label: Range<usize>,
    pub lines: Range<usize>,
    pub successors: Vec<u32>,
    pub handler: Option<u32>,
}

impl Listing {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    fn take_text(&mut self) -> Range<usize> {
        std::mem::replace(&mut self.taken, self.text.len())..self.text.len()
    }

    /// Starts a block, whose label is the text that was added last.
    pub fn end_label(&mut self, successors: Vec<u32>, handler: Option<u32>) {
        let (label, first) = (self.take_text(), self.lines.len());
        self.blocks.push(ListedBlock { label, lines: first..first, successors, handler });
    }

    /// Makes an instruction of the text that was added last.
    pub fn end_line(&mut self, position: Position) {
        let text = self.take_text();
        self.lines.push((text, position));
        if let Some(block) = self.blocks.last_mut() {
            block.lines.end += 1;
        }
    }
}

impl std::fmt::Display for Listing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for block in &self.blocks {
            writeln!(f, "{}:", &self.text[block.label.clone()])?;
            for (text, _) in &self.lines[block.lines.clone()] {
                writeln!(f, "    {}", &self.text[text.clone()])?;
            }
        }
        Ok(())
    }
}
