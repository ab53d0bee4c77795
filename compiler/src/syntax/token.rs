//! The tokens of Tart.

use tatin_formats::tree::Span;

/// A token lies on one line.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    /// Byte offsets into the text.
    pub start: u32,
    pub end: u32,
    pub line: u32,
    pub column: u32,
}

impl Token {
    pub fn span(self) -> Span {
        Span::new(self.line, self.column, self.line, self.column + (self.end - self.start))
    }
}

macro_rules! tokens {
    (
        classes { $($class:ident $description:literal)* }
        keywords { $($keyword:ident $word:literal)* }
        punctuation { $($mark:ident $spelling:literal)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind {
            $($class,)*
            $($keyword,)*
            $($mark,)*
        }

        impl TokenKind {
            /// How an error message names it.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$class => $description,)*
                    $(Self::$keyword => concat!("`", $word, "`"),)*
                    $(Self::$mark => concat!("`", $spelling, "`"),)*
                }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, Self::Primitive $(| Self::$keyword)*)
            }

            pub fn of_word(word: &str) -> Self {
                match word {
                    $($word => Self::$keyword,)*
                    "void" | "bool" | "char" | "float" | "double" | "ubyte" | "int" | "uint" | "int8" | "int16"
                    | "int32" | "int64" | "uint8" | "uint16" | "uint32" | "uint64" => Self::Primitive,
                    _ => Self::Name,
                }
            }

            pub fn of_punctuation(text: &str) -> Option<Self> {
                match text {
                    $($spelling => Some(Self::$mark),)*
                    _ => None,
                }
            }
        }
    };
}

tokens! {
    classes {
        Name "a name" Primitive "a primitive type" Integer "an integer" Float "a number" Char "a character"
        Str "a string" End "the end of the file"
    }
    keywords {
        Abstract "abstract" Adopted "adopted" And "and" As "as" Break "break" Case "case" Catch "catch"
        Class "class" Continue "continue" Def "def" Do "do" Else "else" Enum "enum" False "false" Final "final"
        Finally "finally" Fn "fn" For "for" If "if" Immutable "immutable" Import "import" In "in"
        Interface "interface" Internal "internal" Is "is" Isa "isa" Let "let" Macro "macro" Match "match"
        Mutable "mutable" Namespace "namespace" Not "not" Null "null" Optional "optional" Or "or"
        Override "override" Private "private" Protected "protected" Protocol "protocol" Public "public"
        Readonly "readonly" Redef "redef" Repeat "repeat" Return "return" Static "static" Struct "struct"
        Super "super" Switch "switch" Throw "throw" True "true" Try "try" Typealias "typealias" Undef "undef"
        Var "var" Volatile "volatile" While "while" Yield "yield"
    }
    punctuation {
        OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
        Semicolon ";" Colon ":" Comma "," Dot "." Range ".." Ellipsis "..." At "@" Arrow "->" Question "?"
        Assign "=" Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Ampersand "&" Bar "|" Caret "^" Tilde "~"
        ShiftLeft "<<" ShiftRight ">>" Increment "++" Decrement "--" Equal "==" NotEqual "!=" Less "<"
        Greater ">" LessEqual "<=" GreaterEqual ">=" PossiblyLess "<?" PossiblyGreater ">?"
        PossiblyLessEqual "<=?" PossiblyGreaterEqual ">=?" Subtype "<:" Supertype ">:" PlusAssign "+="
        MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%=" AmpersandAssign "&=" BarAssign "|="
        CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>=" DoubleColon "::" Bang "!"
        DoubleAmpersand "&&" DoubleBar "||" TildeAssign "~=" Dollar "$"
    }
}
