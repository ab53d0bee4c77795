//! Readable names for C++, Rust and Tart symbols.

use std::fmt::Write;

/// The readable form of `symbol`, if it differs.
pub fn demangle(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return tart(symbol).map(str::to_owned);
    }
    let (mangled, version) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    let name = rust(mangled).or_else(|| cpp(mangled))? + version;
    // Rust's manglings can spell any character.
    Some(if name.is_ascii() { name } else { crate::inspect::text::printable(name.as_bytes()).into_owned() })
}

fn rust(symbol: &str) -> Option<String> {
    // Without its hash, a name in the older mangling is C++.
    if symbol.starts_with("_Z") && !symbol.contains("17h") {
        return None;
    }
    let mut name = String::with_capacity(symbol.len() * 2);
    write!(name, "{:#}", rustc_demangle::try_demangle(symbol).ok()?).ok()?;
    Some(name)
}

fn cpp(symbol: &str) -> Option<String> {
    let mut name = Capped(String::with_capacity(symbol.len() * 2));
    let parsed = cpp_demangle::BorrowedSymbol::new(symbol.as_bytes()).ok()?;
    parsed.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::default()).ok()?;
    Some(name.0)
}

/// Back-references let a short symbol stand for an exponentially long name.
struct Capped(String);

impl Write for Capped {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        const LIMIT: usize = 1 << 18;
        self.0.push_str(text);
        if self.0.len() > LIMIT { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// `geo.Point.move(int64,int64)$2` is `geo.Point.move`.
fn tart(symbol: &str) -> Option<&str> {
    let close = memchr::memrchr(b')', symbol.as_bytes())?;
    let tail = &symbol[close + 1..];
    let is_go_type = ["type.", "type:", "go.", "go:"].iter().any(|prefix| symbol.starts_with(prefix));
    if is_go_type || !(tail.is_empty() || tail.starts_with('$')) {
        return None;
    }
    without_group(&symbol[..=close], b'(', b')').filter(|name| !name.is_empty())
}

/// `text` without the bracketed group at its end.
pub(super) fn without_group(text: &str, open: u8, close: u8) -> Option<&str> {
    if text.as_bytes().last() != Some(&close) {
        return None;
    }
    let mut depth = 0;
    let start = text.bytes().rposition(|byte| {
        depth += i32::from(byte == close) - i32::from(byte == open);
        depth == 0
    })?;
    Some(&text[..start])
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn reads_each_language() {
        let cases = [
            ("_Z5countP4Node", Some("count(Node*)")),
            ("_ZN3geo5Point4sizeE", Some("geo::Point::size")),
            ("_ZN4core3fmt5write17h0123456789abcdefE", Some("core::fmt::write")),
            ("_RNvCs1234_4demo3run", Some("demo::run")),
            ("geo.Point.move(int64,int64)", Some("geo.Point.move")),
            ("tart.List[int64].map(fn(int64))$2", Some("tart.List[int64].map")),
            ("main.(*Tree).Count", None),
            ("type:*func(int)", None),
            ("main", None),
        ];
        for (symbol, name) in cases {
            assert_eq!(demangle(symbol).as_deref(), name, "{symbol}");
        }
    }
}
