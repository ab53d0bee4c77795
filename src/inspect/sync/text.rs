//! A source file as it is now, with its lines tied to those that the binary knows.

use std::sync::Arc;

use tatin_formats::source::normalize;

use super::declarations::Declarations;
use super::{LineMap, SourceStatus, Sources, State};
use crate::inspect::{Binary, text};

pub struct SourceText {
    pub status: SourceStatus,
    /// Safe to show, except that tabs are kept. `None` if the file could not be read.
    pub lines: Option<Vec<String>>,
    /// `None` if the file changed and nothing tells where.
    pub map: Option<LineMap>,
}

impl Sources {
    pub fn open(&self, binary: &Binary, file: &Arc<str>) -> SourceText {
        let (status, bytes) = self.check(binary, file, true);
        let map = bytes.as_ref().and_then(|bytes| {
            if status.state != State::Changed {
                return Some(LineMap::default());
            }
            let &stale = self.mentions(file).iter().find(|mention| !mention.record(binary).matches(bytes))?;
            Declarations::of(self, binary, file, stale).map_lines(binary, stale, bytes)
        });
        SourceText { status, lines: bytes.as_deref().map(SourceText::split), map }
    }
}

impl SourceText {
    pub fn split(bytes: &[u8]) -> Vec<String> {
        let bytes = normalize(bytes);
        let lines = bytes.strip_suffix(b"\n").unwrap_or(&bytes).split(|&byte| byte == b'\n');
        lines
            .map(|line| line.split(|&byte| byte == b'\t').map(text::printable).collect::<Vec<_>>().join("\t"))
            .collect()
    }

    /// The text of the line that had this number when the binary was built, unless it may have changed.
    pub fn line(&self, recorded: u32) -> Option<&str> {
        let present = self.map.as_ref()?.present(recorded)?;
        Some(self.lines.as_ref()?.get(present.checked_sub(1)? as usize)?)
    }
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name that includes the byte at `offset`. It is empty if there is none.
pub fn word_at(text: &str, offset: usize) -> std::ops::Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let end = before.len() + after.find(|it| !is_word(it)).unwrap_or(after.len());
    if end == before.len() { end..end } else { before.trim_end_matches(is_word).len()..end }
}

/// The name at `offset`, unless it selects a member, and so cannot be a variable.
pub fn variable_name_at(text: &str, offset: usize) -> Option<String> {
    let word = word_at(text, offset);
    let is_member = text[..word.start].ends_with('.') || text[..word.start].ends_with("->");
    (!word.is_empty() && !is_member).then(|| text[word].to_owned())
}
