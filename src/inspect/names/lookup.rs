//! Finds a symbol from what a person types: a symbol, a name, the tail of one, or an address.

use rayon::prelude::*;

use super::demangle::without_group;
use super::{Symbol, SymbolKind};
use crate::inspect::{Binary, text};

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("no {what} matches `{query}`{}", suggestion.as_ref().map_or(String::new(), |name| format!("; did you mean `{name}`?")))]
    NotFound { what: &'static str, query: String, suggestion: Option<String> },
    #[error("`{query}` is ambiguous; give more of the name, the symbol or the address:{}", list(candidates))]
    Ambiguous { query: String, candidates: Vec<Symbol> },
}

impl LookupError {
    /// Suggests the nearest name among `lists`.
    pub fn not_found(what: &'static str, query: &str, lists: &[&[Symbol]]) -> LookupError {
        let names = lists.par_iter().flat_map(|list| list.par_iter()).map(|symbol| {
            let name = symbol.name();
            let bare = without_parameters(&name);
            // Compare as many components as were typed.
            let start =
                if query.contains(['.', ':']) { 0 } else { bare.rfind(['.', ':']).map_or(0, |at| at + 1) };
            bare[start..].to_owned()
        });
        LookupError::NotFound { what, query: query.into(), suggestion: nearest_name(query, names) }
    }
}

fn list(candidates: &[Symbol]) -> String {
    const SHOWN: usize = 40;
    let line = |symbol: &Symbol| match (symbol.name(), symbol.symbol()) {
        (name, Some(spelling)) if spelling != name => {
            format!("\n  {:#x}  {name}  {spelling}", symbol.address)
        }
        (name, _) => format!("\n  {:#x}  {name}", symbol.address),
    };
    let more = (candidates.len() > SHOWN).then(|| format!("\n  and {} more", candidates.len() - SHOWN));
    candidates.iter().take(SHOWN).map(line).chain(more).collect()
}

/// How well a name answers a query, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Tail,
    /// A copy that the optimiser made, such as `f.isra.0`.
    Clone,
}

impl Binary {
    pub fn find_function(&self, query: &str) -> Result<&Symbol, LookupError> {
        match text::parse_address(query) {
            Some(address) => {
                self.function_at(address).ok_or_else(|| LookupError::not_found("function", query, &[]))
            }
            None if query == "main"
                && let Some(own) = self.tart_main() =>
            {
                Ok(own)
            }
            None => find("function", query, &[self.functions()]).or_else(|error| {
                // Listings print addresses with no prefix.
                let address = u64::from_str_radix(query, 16).ok().filter(|_| query.len() >= 4);
                address.and_then(|address| self.function_at(address)).ok_or(error)
            }),
        }
    }

    /// In a Tart program the symbol `main` belongs to the runtime, and is not what anyone means.
    fn tart_main(&self) -> Option<&Symbol> {
        let candidates = if self.has_section(tatin_formats::roots::FRAMES_SECTION) {
            matches(".main", &[self.functions()])
        } else {
            Vec::new()
        };
        candidates.first().copied().filter(|_| candidates.len() == 1)
    }

    /// The one function that `name` names, without the search for a near name if there is none.
    pub(crate) fn function_called(&self, name: &str) -> Option<&Symbol> {
        let found = matches(name, &[self.functions()]);
        found.first().copied().filter(|_| found.len() == 1)
    }

    /// Like [`Binary::find_function`], among globals and imports too.
    pub fn find_symbol(&self, query: &str) -> Result<&Symbol, LookupError> {
        const WHAT: &str = "function or global";
        match text::parse_address(query) {
            Some(address) => self.symbol_at(address).ok_or_else(|| LookupError::not_found(WHAT, query, &[])),
            None => find(WHAT, query, &[self.functions(), self.globals(), self.imports()]),
        }
    }
}

fn find<'a>(what: &'static str, query: &str, lists: &[&'a [Symbol]]) -> Result<&'a Symbol, LookupError> {
    let found = matches(query, lists);
    match found[..] {
        [] => Err(LookupError::not_found(what, query, lists)),
        [only] => Ok(only),
        _ => Err(LookupError::Ambiguous {
            query: query.into(),
            candidates: found.into_iter().cloned().collect(),
        }),
    }
}

fn matches<'a>(query: &str, lists: &[&'a [Symbol]]) -> Vec<&'a Symbol> {
    let symbols = || lists.iter().copied().flatten();
    let mut found: Vec<&Symbol> = symbols().filter(|symbol| is_spelled(symbol, query)).collect();
    // Demangling is slow, and a name's last word nearly always appears in its symbol.
    let stem = without_parameters(query);
    let last_word = stem.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    for word in [last_word, ""] {
        if found.is_empty() {
            found = best_fits(query, word, lists);
        }
    }
    if found.iter().any(|symbol| symbol.kind != SymbolKind::Import) {
        found.retain(|symbol| symbol.kind != SymbolKind::Import);
    }
    found.dedup_by_key(|symbol| symbol.address);
    // An archive has a copy of an inline function in each member that uses it.
    found.dedup_by(|a, b| a.is_weak && b.is_weak && a.raw_name() == b.raw_name());
    found
}

/// Whether `query` is the symbol, or the symbol without its default version.
fn is_spelled(symbol: &Symbol, query: &str) -> bool {
    let rest = symbol.spelling.as_ref().and_then(|spelling| spelling.strip_prefix(query.as_bytes()));
    matches!(rest, Some([] | [0, ..] | [b'@', b'@', ..]))
}

fn best_fits<'a>(query: &str, word: &str, lists: &[&'a [Symbol]]) -> Vec<&'a Symbol> {
    let finder = memchr::memmem::Finder::new(word);
    let symbols = lists.par_iter().flat_map(|list| list.par_iter());
    let plausible = symbols.filter(|symbol| finder.find(symbol.raw_name()).is_some());
    let fits: Vec<_> = plausible.filter_map(|symbol| Some((fit(symbol, query)?, symbol))).collect();
    let best = fits.iter().map(|(fit, _)| *fit).min();
    fits.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, symbol)| symbol).collect()
}

fn fit(symbol: &Symbol, query: &str) -> Option<Fit> {
    let name = symbol.name();
    if name == query {
        return Some(Fit::Whole);
    }
    if symbol.split_from().is_some() {
        return None;
    }
    let name = name.split('@').next().unwrap_or_default();
    let as_written = fit_of_name(name, query).or_else(|| fit_of_name(&symbol.symbol()?, query));
    as_written.or_else(|| fit_of_name(original_name(name)?, query).map(|_| Fit::Clone))
}

fn fit_of_name(name: &str, query: &str) -> Option<Fit> {
    let bare = without_parameters(name);
    let generic = without_group(bare, b'<', b'>').or_else(|| without_group(bare, b'[', b']')).unwrap_or(bare);
    let generic = generic.trim_end_matches("::");
    let forms = [name, name.trim_end_matches(" const"), bare, generic, &without_type_arguments(generic)];
    let fit = |form: &str| match form.strip_suffix(query)? {
        "" => Some(Fit::Whole),
        head if head.ends_with(['.', ':', '/', ' ']) || query.starts_with('.') => Some(Fit::Tail),
        head => (head.starts_with("caml") && head.ends_with("__")).then_some(Fit::Tail),
    };
    forms.into_iter().filter_map(fit).min()
}

/// `trees::Node<long>::count` and Rust's `<trees::Node<T> as Sized>::count` are both `trees::Node::count`.
fn without_type_arguments(name: &str) -> String {
    let name = match name.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::")) {
        Some((owner, method)) => &format!("{}::{method}", owner.split(" as ").next().unwrap_or(owner)),
        None => name,
    };
    let mut depth = 0;
    let is_outside = |character: &char| {
        depth += i32::from(matches!(character, '<' | '['));
        let is_outside = depth == 0;
        depth -= i32::from(matches!(character, '>' | ']'));
        is_outside
    };
    name.chars().filter(is_outside).collect()
}

/// `f(int) const` is `f`.
fn without_parameters(name: &str) -> &str {
    let trimmed = name.trim_end_matches(['&', ' ']).trim_end_matches(" const");
    without_group(trimmed, b'(', b')').unwrap_or(name)
}

/// The name before a compiler added a suffix to it.
fn original_name(name: &str) -> Option<&str> {
    if name.starts_with("caml") {
        return name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('_');
    }
    let suffixes = [" [clone ", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".abi0"];
    let numbered = name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    let end = suffixes.iter().filter_map(|suffix| name.find(suffix)).min();
    end.map(|end| &name[..end]).or(numbered.map(|(stem, _)| stem))
}

/// The name that `query` is most likely a slip for.
pub fn nearest_name(query: &str, names: impl ParallelIterator<Item = String>) -> Option<String> {
    let (query, tolerance) = (query.to_lowercase(), (query.len() / 3).clamp(1, 4));
    let close = names.filter(|name| name.len().abs_diff(query.len()) <= tolerance);
    let scored = close.map(|name| (strsim::osa_distance(&name.to_lowercase(), &query), name));
    scored.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_starts_at_a_component() {
        for name in
            ["trees.Node.count", "trees::count(Node*) const", "int trees::count<int>(int)", "a::count::<u8>"]
        {
            assert!(fit_of_name(name, "count") == Some(Fit::Tail), "{name}");
        }
        for name in
            ["trees::Node<long>::count() const", "<trees::Node<T> as Sized>::count", "<trees::Node>::count"]
        {
            assert!(fit_of_name(name, "Node::count") == Some(Fit::Tail), "{name}");
        }
        assert!(fit_of_name("count(Node*)", "count") == Some(Fit::Whole));
        assert!(fit_of_name("trees.recount", "count").is_none());
    }

    #[test]
    fn clones_keep_their_original_name() {
        assert_eq!(original_name("walk.isra.0"), Some("walk"));
        assert_eq!(original_name("camlTrees__count_271"), Some("camlTrees__count"));
        assert_eq!(original_name("geo.Point.move"), None);
    }
}
