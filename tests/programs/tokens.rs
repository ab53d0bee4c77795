//! Enums with data, and a match with no bounds check: tests refer to these names.

pub enum Token {
    Number(u32),
    Word { text: &'static str, upper: bool },
    Plus,
    Minus,
    End,
}

#[used]
pub static FIRST: Token = Token::Word { text: "let", upper: false };
#[used]
pub static NOTHING: Option<&u8> = None;

#[inline(never)]
pub fn weigh(token: &Token, unit: usize) -> usize {
    match token {
        Token::Number(number) => *number as usize / unit,
        Token::Word { text, upper } => text.len() + usize::from(*upper),
        Token::Plus => unit * 7,
        Token::Minus => unit.count_ones() as usize,
        Token::End => std::env::args().count(),
    }
}

fn main() {
    let tokens = std::hint::black_box([Token::Number(4), Token::Plus, Token::Minus, Token::End]);
    println!("{}", tokens.iter().chain([&FIRST]).map(|token| weigh(token, tokens.len())).sum::<usize>());
    // This searcher holds a function of no size, which rustc describes as a pointer.
    println!("{:?}", std::env::args().map(|word| word.find(char::is_numeric)).next());
}
