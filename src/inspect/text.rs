//! Bytes from a file as text that is safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// Escapes control characters and invalid UTF-8, so that a name cannot steer a terminal.
/// Every name that `inspect` returns has been through here.
pub fn printable(bytes: &[u8]) -> Cow<'_, str> {
    // No early exit, so that the compiler vectorises the common case.
    let plain = bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    if plain && let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if character.is_control() || reorders_text {
                text.extend(character.escape_default());
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// A string literal in quotes, cut after `limit` bytes.
pub fn quoted(bytes: &[u8], limit: usize) -> String {
    let shown = &bytes[..bytes.len().min(limit)];
    let mut escaped = Vec::with_capacity(shown.len());
    for &byte in shown {
        if matches!(byte, b'"' | b'\\') {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    format!("\"{}\"{}", printable(&escaped), if shown.len() < bytes.len() { "..." } else { "" })
}

/// The bytes before the first NUL, or all of them.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Appends lower-case hexadecimal digits, at least `width` of them. Listings print millions of these.
pub fn push_hex(text: &mut String, value: u64, width: usize) {
    let digits = (16 - value.leading_zeros() as usize / 4).max(width).clamp(1, 16);
    text.extend(
        (0..digits).rev().map(|at| char::from(b"0123456789abcdef"[(value >> (4 * at)) as usize & 15])),
    );
}

/// Two digits for each byte, in order.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    bytes.iter().for_each(|&byte| push_hex(&mut text, byte.into(), 2));
    text
}

/// Reads `0x401000`.
pub fn parse_address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bad_bytes_stay_text() {
        assert_eq!(printable(b"a\x1b[31m\n\xff"), "a\\u{1b}[31m\\n\\xff");
        assert_eq!(printable("é\u{9b}".as_bytes()), "é\\u{9b}");
        assert_eq!(quoted(b"say \"hi\"\n", 20), r#""say \"hi\"\n""#);
        assert_eq!(quoted(b"abcdef", 3), "\"abc\"...");
    }

    #[test]
    fn hex_has_the_width_asked_for() {
        let mut text = String::new();
        push_hex(&mut text, 0, 0);
        push_hex(&mut text, 0xabc, 4);
        push_hex(&mut text, u64::MAX, 2);
        assert_eq!(text, "00abcffffffffffffffff");
    }
}
