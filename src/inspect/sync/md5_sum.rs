//! DWARF 5's checksum of a source file.

use md5::{Digest, Md5};
use tatin_formats::source::normalize;

/// Whether `sum` is that of `text`, whichever line ends and byte-order mark either had.
pub fn matches_md5(text: &[u8], sum: &[u8; 16]) -> bool {
    // GNU as 2.40 stores the bytes in reverse.
    let fits = |mark: &[u8], text: &[u8]| {
        let digest = Md5::new().chain_update(mark).chain_update(text).finalize();
        digest.iter().eq(sum) || digest.iter().rev().eq(sum)
    };
    let fits_other_spelling = || {
        let unix = normalize(text);
        let windows = unix.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        [&unix[..], &windows].iter().any(|text| fits(b"", text) || fits("\u{feff}".as_bytes(), text))
    };
    fits(b"", text) || fits_other_spelling()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_byte_order_are_not_changes() {
        let mut sum: [u8; 16] = Md5::digest("\u{feff}a\r\nb\r\n").into();
        assert!(matches_md5(b"a\nb\n", &sum) && !matches_md5(b"a\nc\n", &sum));
        sum.reverse();
        assert!(matches_md5(b"a\r\nb\r\n", &sum));
    }
}
