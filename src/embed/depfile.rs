//! Reads the Makefile rules in which compilers list their inputs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The prerequisites of every rule, in order.
pub fn prerequisites(text: &[u8]) -> Vec<PathBuf> {
    let text = tatin_formats::source::normalize(text);
    let mut paths = Vec::new();
    let (mut word, mut after_colon) = (Vec::new(), false);
    let mut rest = &text[..];
    while !rest.is_empty() || !word.is_empty() {
        let (length, ends_word) = match rest {
            [b'\\', escaped @ (b' ' | b'#' | b':'), ..] | [b'$', escaped @ b'$', ..] => {
                word.push(*escaped);
                (2, false)
            }
            [b'\\', b'\n', ..] => (2, true),
            [b'#', ..] if word.is_empty() => (memchr::memchr(b'\n', rest).unwrap_or(rest.len()), true),
            [b':'] | [b':', b' ' | b'\t' | b'\n' | b'\\', ..] if !after_colon => {
                word.clear();
                after_colon = true;
                (1, false)
            }
            [b' ' | b'\t' | b'\n', ..] => (1, true),
            [byte, ..] => {
                word.push(*byte);
                (1, false)
            }
            [] => (0, true),
        };
        if ends_word {
            let word = std::mem::take(&mut word);
            paths.extend(
                (after_colon && !word.is_empty() && word != b"|").then(|| OsString::from_vec(word).into()),
            );
        }
        after_colon &= rest.first() != Some(&b'\n');
        rest = &rest[length..];
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_comments_and_empty_rules() {
        let text = "my\\ a.o b.o: my\\ a.c \\\r\n  cost$$.h c:d.h\r\n\r\nc:d.h:\n# env-dep:X=1 y\nlast: é.h";
        assert_eq!(prerequisites(text.as_bytes()), ["my a.c", "cost$.h", "c:d.h", "é.h"].map(PathBuf::from));
    }
}
