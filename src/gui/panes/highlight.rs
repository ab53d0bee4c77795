//! Colours source text. One small lexer serves every language, told apart only by keywords and comment marks.

use crate::gui::theme::Tone;
use crate::gui::widgets::Line;
use crate::inspect::sync::is_word;

const TAB_WIDTH: usize = 4;
const SHARED: &str = "if else for while return true false";
const C: &str = "break case catch class const constexpr continue default delete do enum extern goto inline namespace new \
    noexcept nullptr operator override private protected public register sizeof static struct switch template this throw \
    try typedef typename union using virtual volatile";
const TART: &str = "abstract adopted and as break case catch class continue def do enum final finally fn immutable import in \
    interface internal is isa let macro match mutable namespace not null or override private protected protocol public \
    readonly repeat self static struct super switch throw try typealias undef var volatile";
const RUST: &str = "as async await break const continue crate dyn enum extern fn impl in let loop match mod move mut pub ref \
    self static struct super trait type unsafe use where";
const GO: &str = "break case chan const continue default defer func go goto import interface map nil package range select \
    struct switch type var";
const OCAML: &str =
    "and begin do done end exception fun function in let match module of open rec then to try type with";
const TYPES: &str = "auto bool char double float int long short signed unsigned void byte ubyte uint int8 int16 int32 int64 \
    uint8 uint16 uint32 uint64 i8 i16 i32 i64 u8 u16 u32 u64 isize usize f32 f64 str string";

#[derive(Clone, Copy)]
pub struct Language {
    keywords: &'static str,
    block_comment: [&'static str; 2],
}

impl Language {
    pub fn of(path: &str) -> Self {
        let (keywords, block_comment) = match path.rsplit('.').next() {
            Some("tart") => (TART, ["/*", "*/"]),
            Some("rs") => (RUST, ["/*", "*/"]),
            Some("go") => (GO, ["/*", "*/"]),
            Some("ml" | "mli") => (OCAML, ["(*", "*)"]),
            _ => (C, ["/*", "*/"]),
        };
        Self { keywords, block_comment }
    }

    /// For each line, whether it starts inside a comment.
    pub fn comment_states(self, lines: &[String]) -> Vec<bool> {
        let mut in_comment = false;
        let step = |line: &String| {
            let at_start = in_comment;
            if line.contains('*') {
                self.scan(line, &mut in_comment, |_, _| {});
            }
            at_start
        };
        lines.iter().map(step).collect()
    }

    /// Appends `text` in colour, with its tabs as spaces.
    pub fn append(self, line: &mut Line, text: &str, mut in_comment: bool) {
        let spaced = |(_, character, width)| {
            std::iter::repeat_n(if character == '\t' { ' ' } else { character }, width)
        };
        let text: String = widths(text).flat_map(spaced).collect();
        self.scan(&text, &mut in_comment, |tone, piece| line.push(tone, piece));
    }

    fn scan(self, text: &str, in_comment: &mut bool, mut emit: impl FnMut(Tone, &str)) {
        let [open, close] = self.block_comment;
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let word_end =
                |from: usize| rest[from..].find(|it: char| !is_word(it)).map_or(rest.len(), |end| from + end);
            let (tone, length) = if *in_comment || rest.starts_with(open) {
                let from = if *in_comment { 0 } else { open.len() };
                let end = rest[from..].find(close);
                *in_comment = end.is_none();
                (Tone::Dim, end.map_or(rest.len(), |end| from + end + close.len()))
            } else if rest.starts_with("//") {
                (Tone::Dim, rest.len())
            } else if let Some(length) = quoted_length(rest) {
                (Tone::Text, length)
            } else if matches!(first, '#' | '@') {
                (Tone::Warning, word_end(1))
            } else if is_word(first) {
                let (word, after) = rest.split_at(word_end(0));
                (self.tone_of(word, after), word.len())
            } else {
                (Tone::Plain, first.len_utf8())
            };
            emit(tone, &rest[..length]);
            rest = &rest[length..];
        }
    }

    fn tone_of(self, word: &str, after: &str) -> Tone {
        let is_in = |words: &str| words.split_ascii_whitespace().any(|other| other == word);
        if word.starts_with(|it: char| it.is_ascii_digit()) {
            Tone::Number
        } else if is_in(SHARED) || is_in(self.keywords) {
            Tone::Keyword
        } else if after.starts_with('(') {
            Tone::Name
        } else if is_in(TYPES)
            || word.ends_with("_t")
            || word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase)
        {
            Tone::Type
        } else {
            Tone::Plain
        }
    }
}

/// A lone `'`, as in a lifetime or a type variable, starts no literal.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let mut is_escaped = false;
    let (end, _) = text.char_indices().skip(1).find(|&(_, character)| {
        let closes = character == quote && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    })?;
    (quote == '"' || text[1..].starts_with('\\') || text[1..end].chars().count() == 1).then_some(end + 1)
}

/// Each character with its offset, and the number of columns that it takes.
fn widths(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0, |column, (offset, character)| {
        let width = if character == '\t' { TAB_WIDTH - *column % TAB_WIDTH } else { 1 };
        *column += width;
        Some((offset, character, width))
    })
}

/// Where the byte at `offset` is once tabs are spaces.
pub fn shown_offset(text: &str, offset: usize) -> usize {
    widths(text)
        .take_while(|&(own, ..)| own < offset)
        .map(|(_, character, width)| width * character.len_utf8())
        .sum()
}

/// The offset of the character that is shown in a column.
pub fn offset_of_column(text: &str, column: usize) -> Option<usize> {
    widths(text).flat_map(|(offset, _, width)| std::iter::repeat_n(offset, width)).nth(column)
}
