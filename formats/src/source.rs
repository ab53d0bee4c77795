//! Source records: what a file said when it was compiled.

use std::borrow::Cow;

/// A BLAKE3 hash.
pub type Hash = [u8; 32];

/// One input of a module.
#[derive(Clone, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct SourceRecord {
    /// Absolute, or relative to the folder of the library or object that was written with this record.
    pub path: String,
    /// The hash of the [`normalize`]d text.
    pub hash: Hash,
    /// A short hash of each line, which tells the lines that changed from those that moved.
    pub lines: Vec<u32>,
}

impl SourceRecord {
    /// Records `text`, the bytes of the file as they are on disk.
    pub fn new(path: impl Into<String>, text: &[u8]) -> Self {
        let text = normalize(text);
        Self { path: path.into(), hash: hash(&text), lines: line_hashes(&text) }
    }

    /// Whether `text` is what was recorded, line ends and a byte-order mark aside.
    pub fn matches(&self, text: &[u8]) -> bool {
        self.hash == hash(text)
    }
}

/// `text` without its byte-order mark, and with CRLF and CR as LF.
pub fn normalize(text: &[u8]) -> Cow<'_, [u8]> {
    let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    if memchr::memchr(b'\r', rest).is_none() {
        return Cow::Borrowed(rest);
    }
    let mut normal = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\r', rest) {
        normal.extend_from_slice(&rest[..at]);
        normal.push(b'\n');
        rest = &rest[at + 1..];
        rest = rest.strip_prefix(b"\n").unwrap_or(rest);
    }
    normal.extend_from_slice(rest);
    Cow::Owned(normal)
}

/// The hash that a [`SourceRecord`] of `text` has.
pub fn hash(text: &[u8]) -> Hash {
    blake3::hash(&normalize(text)).into()
}

/// The line hashes that a [`SourceRecord`] of `text` has: 32-bit FNV-1a of each line without its end.
pub fn line_hashes(text: &[u8]) -> Vec<u32> {
    let hash_line = |line: &[u8]| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.iter().fold(0x811c_9dc5, |sum: u32, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    };
    normalize(text).split_inclusive(|&byte| byte == b'\n').map(hash_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_are_not_changes() {
        let record = SourceRecord::new("a", b"one\n\ntwo\n");
        assert_eq!(record.lines.len(), 3);
        for saved in ["\u{feff}one\r\n\r\ntwo\r\n", "one\r\rtwo\r"] {
            assert_eq!(SourceRecord::new("a", saved.as_bytes()), record);
        }
        assert!(!record.matches(b"one\n\ntwO\n"));
    }
}
