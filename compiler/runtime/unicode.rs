//! Unicode's categories and case mappings, for `tart.text` and `String`.
//!
//! `core` has the full mappings. The simple ones and the folding follow from them, with the
//! exceptions that are listed here.

use alloc::string::String;

/// `first code point << 8 | category` for each run, from the build script.
static CATEGORY_RUNS: &[u32] = &include!(concat!(env!("OUT_DIR"), "/categories.rs"));

#[unsafe(no_mangle)]
extern "C" fn tart_char_category(code: u32) -> u8 {
    const UNASSIGNED: u8 = 0;
    if code > char::MAX.into() {
        return UNASSIGNED;
    }
    CATEGORY_RUNS[CATEGORY_RUNS.partition_point(|run| run >> 8 <= code) - 1] as u8
}

/// The mapping of `code` if that is one character, or else `code`.
fn one_to_one<I: ExactSizeIterator<Item = char>>(code: u32, mapping: fn(char) -> I) -> u32 {
    let single = char::from_u32(code).map(mapping).filter(|mapped| mapped.len() == 1);
    single.and_then(|mut mapped| mapped.next()).map_or(code, u32::from)
}

#[unsafe(no_mangle)]
extern "C" fn tart_char_to_upper(code: u32) -> u32 {
    match code {
        // Greek letters with an iota below, whose full mappings spell the iota out.
        0x1f80..=0x1faf => code | 8,
        0x1fb3 | 0x1fc3 | 0x1ff3 => code + 9,
        _ => one_to_one(code, char::to_uppercase),
    }
}

#[unsafe(no_mangle)]
extern "C" fn tart_char_to_lower(code: u32) -> u32 {
    if code == 'İ'.into() { 'i'.into() } else { one_to_one(code, char::to_lowercase) }
}

#[unsafe(no_mangle)]
extern "C" fn tart_char_to_title(code: u32) -> u32 {
    match code {
        // Digraphs such as DŽ, Dž and dž come in threes.
        0x1c4..=0x1cc => 0x1c5 + (code - 0x1c4) / 3 * 3,
        0x1f1..=0x1f3 => 0x1f2,
        // Georgian has capitals, but does not start a word with one.
        0x10d0..=0x10ff => code,
        _ => tart_char_to_upper(code),
    }
}

fn fold_case(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            'ı' => folded.push(letter),
            // Cherokee folds to its capitals, which were encoded first.
            '\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}' => folded.extend(letter.to_uppercase()),
            _ => {
                folded.extend(letter.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase))
            }
        }
    }
    folded
}

/// `String.CaseMapping` in the standard library.
#[repr(i32)]
#[allow(dead_code, reason = "only Tart makes these")]
enum CaseMapping {
    Upper,
    Lower,
    Fold,
}

/// Maps `text`, and stores the result if it fits. Returns its length, or -1 if `text` is not UTF-8.
#[unsafe(no_mangle)]
unsafe extern "C" fn tart_map_case(
    mapping: CaseMapping,
    text: *const u8,
    length: usize,
    out: *mut u8,
    capacity: usize,
) -> isize {
    let Ok(text) = str::from_utf8(core::slice::from_raw_parts(text, length)) else { return -1 };
    let mapped = match mapping {
        CaseMapping::Upper => text.to_uppercase(),
        CaseMapping::Lower => text.to_lowercase(),
        CaseMapping::Fold => fold_case(text),
    };
    if mapped.len() <= capacity {
        out.copy_from_nonoverlapping(mapped.as_ptr(), mapped.len());
    }
    mapped.len() as isize
}
