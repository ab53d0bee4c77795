//! The values of literal tokens. The lexer has checked each one, so a malformed text simply reads as zero.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum LiteralError {
    #[error("this number has no digits")]
    NoDigits,
    #[error("this integer needs more than 127 bits")]
    TooLarge,
    #[error("a character literal holds exactly one character")]
    NotOneCharacter,
    #[error("this escape is not a Unicode character")]
    NotUnicode,
    #[error("`\\{0}` needs a hexadecimal digit after it")]
    EmptyEscape(char),
    #[error("a string cannot hold a raw control character; write an escape such as `\\t`")]
    ControlCharacter,
}

pub fn integer(text: &str) -> i128 {
    read_integer(text).unwrap_or_default()
}

/// The value, and whether it is a `float` rather than a `double`.
pub fn float(text: &str) -> (f64, bool) {
    (read_float(text).unwrap_or_default(), is_single(text))
}

/// `text` includes its quotes.
pub fn char(text: &str) -> u32 {
    read_char(text).unwrap_or_default()
}

/// `text` includes its quotes. The bytes need not be UTF-8, since `\x` gives any byte.
pub fn string(text: &str) -> Vec<u8> {
    read_string(text).unwrap_or_default()
}

pub(super) fn read_integer(text: &str) -> Result<i128, LiteralError> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        _ => (text, 10),
    };
    let mut digits = digits.chars().filter_map(|digit| digit.to_digit(radix)).peekable();
    digits.peek().ok_or(LiteralError::NoDigits)?;
    digits
        .try_fold(0i128, |value, digit| value.checked_mul(radix.into())?.checked_add(digit.into()))
        .ok_or(LiteralError::TooLarge)
}

fn is_single(text: &str) -> bool {
    text.ends_with(['f', 'F'])
}

/// A `float` is rounded once, to its own precision.
pub(super) fn read_float(text: &str) -> Result<f64, LiteralError> {
    let digits = text.replace(['_', 'f', 'F'], "");
    let value = if is_single(text) { digits.parse::<f32>().map(f64::from) } else { digits.parse() };
    value.map_err(|_| LiteralError::NoDigits)
}

pub(super) fn read_char(text: &str) -> Result<u32, LiteralError> {
    let mut characters = unquoted(text);
    match (next_unit(&mut characters).transpose()?, characters.next()) {
        (Some(Unit::Byte(byte)), None) => Ok(byte.into()),
        (Some(Unit::Code(code)), None) => Ok(code),
        _ => Err(LiteralError::NotOneCharacter),
    }
}

pub(super) fn read_string(text: &str) -> Result<Vec<u8>, LiteralError> {
    if text.bytes().any(|byte| byte < b' ') {
        return Err(LiteralError::ControlCharacter);
    }
    let mut bytes = Vec::with_capacity(text.len());
    let mut characters = unquoted(text);
    while let Some(unit) = next_unit(&mut characters) {
        match unit? {
            Unit::Byte(byte) => bytes.push(byte),
            Unit::Code(code) => {
                let character = char::from_u32(code).ok_or(LiteralError::NotUnicode)?;
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
        }
    }
    Ok(bytes)
}

enum Unit {
    Byte(u8),
    Code(u32),
}

fn unquoted(text: &str) -> Peekable<Chars<'_>> {
    let mut characters = text.chars();
    characters.next();
    characters.next_back();
    characters.peekable()
}

fn next_unit(characters: &mut Peekable<Chars<'_>>) -> Option<Result<Unit, LiteralError>> {
    let first = characters.next()?;
    if first != '\\' {
        return Some(Ok(Unit::Code(first.into())));
    }
    let letter = characters.next()?;
    let mut hexadecimal = |most: usize| {
        std::iter::from_fn(|| characters.next_if(char::is_ascii_hexdigit)?.to_digit(16))
            .take(most)
            .reduce(|value, digit| value << 4 | digit)
            .ok_or(LiteralError::EmptyEscape(letter))
    };
    Some(match letter {
        'x' => hexadecimal(2).map(|value| Unit::Byte(value as u8)),
        'u' => hexadecimal(4).map(Unit::Code),
        'U' => hexadecimal(8).map(Unit::Code),
        '0' => Ok(Unit::Code(0)),
        'b' => Ok(Unit::Code(8)),
        't' => Ok(Unit::Code(9)),
        'n' => Ok(Unit::Code(10)),
        'v' => Ok(Unit::Code(11)),
        'f' => Ok(Unit::Code(12)),
        'r' => Ok(Unit::Code(13)),
        other => Ok(Unit::Code(other.into())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        assert_eq!(["010", "1_000", "0XFF_00"].map(read_integer), [Ok(10), Ok(1000), Ok(0xff00)]);
        assert_eq!(read_integer(&format!("0x7{}", "f".repeat(31))), Ok(i128::MAX));
        assert_eq!(read_integer(&format!("0x8{}", "0".repeat(31))), Err(LiteralError::TooLarge));
        assert_eq!(
            ["2.", ".5", "1_0e-1", "0.1f"].map(read_float),
            [2.0, 0.5, 1.0, f64::from(0.1f32)].map(Ok)
        );
    }

    #[test]
    fn escapes() {
        assert_eq!(
            [r"'\u9a'", r"'\UFFFFFFFF'", r"'\]'", "'é'"].map(read_char),
            [0x9a, u32::MAX, 93, 0xe9].map(Ok)
        );
        assert_eq!(read_string(r#""\xe9f\u00e9f\f""#), Ok(b"\xe9f\xc3\xa9f\x0c".to_vec()));
        assert_eq!(read_string(r#""\U110000""#), Err(LiteralError::NotUnicode));
        assert_eq!(["''", "'ab'"].map(read_char), [Err(LiteralError::NotOneCharacter); 2]);
    }
}
