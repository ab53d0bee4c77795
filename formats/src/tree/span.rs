//! Source spans, and how they share a node's first two words with its kind.

use rkyv::rend::u32_le;

/// A stretch of source. Lines and columns count from 1, columns in bytes, and the end is excluded.
/// Line 0 means that the place is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Span {
    /// An index into the module's sources.
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

pub(super) const KIND_BITS: u32 = 12;
pub(super) const WIDE_WORDS: usize = 5;
/// In place of the line: the second word is an index into the wide spans.
const WIDE: u32 = (1 << (32 - KIND_BITS)) - 1;
const COLUMN_BITS: u32 = 11;
const COLUMN_MASK: u32 = (1 << COLUMN_BITS) - 1;
const MOST_FURTHER_LINES: u32 = (1 << (32 - 2 * COLUMN_BITS)) - 1;

impl Span {
    /// A span in the module's first source.
    pub fn new(line: u32, column: u32, end_line: u32, end_column: u32) -> Self {
        Self { file: 0, line, column, end_line, end_column }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { end_line: last.end_line, end_column: last.end_column, ..self }
    }

    /// Whether the place is inside this span.
    pub fn contains(self, line: u32, column: u32) -> bool {
        ((self.line, self.column)..(self.end_line, self.end_column)).contains(&(line, column))
    }

    #[inline]
    pub(super) fn pack(self, kind: u16, wide_spans: &mut Vec<u32_le>) -> [u32; 2] {
        let further_lines = self.end_line.wrapping_sub(self.line);
        let fits = self.file == 0
            && self.line < WIDE
            && self.end_line >= self.line
            && further_lines <= MOST_FURTHER_LINES
            && self.column.max(self.end_column) <= COLUMN_MASK;
        let (line, rest) = if fits {
            (self.line, self.column | self.end_column << COLUMN_BITS | further_lines << (2 * COLUMN_BITS))
        } else {
            let index = (wide_spans.len() / WIDE_WORDS) as u32;
            let words = [self.file, self.line, self.column, self.end_line, self.end_column];
            wide_spans.extend(words.map(u32_le::from_native));
            (WIDE, index)
        };
        [u32::from(kind) | line << KIND_BITS, rest]
    }

    #[inline]
    pub(super) fn unpack([first, rest]: [u32; 2], wide_spans: &[u32_le]) -> Option<Self> {
        let line = first >> KIND_BITS;
        if line == WIDE {
            let words = wide_spans.as_chunks::<WIDE_WORDS>().0.get(rest as usize)?;
            let [file, line, column, end_line, end_column] = words.map(u32_le::to_native);
            return Some(Self { file, line, column, end_line, end_column });
        }
        let end_line = line + (rest >> (2 * COLUMN_BITS));
        Some(Self::new(line, rest & COLUMN_MASK, end_line, rest >> COLUMN_BITS & COLUMN_MASK))
    }
}

#[inline]
pub(super) fn kind_of(first_word: u32) -> u16 {
    (first_word & ((1 << KIND_BITS) - 1)) as u16
}
