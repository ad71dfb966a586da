//! Splits a text into tokens.

use crate::function::Comparison;
use crate::limits::MAX_DIGITS;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Number,
    Name,
    /// One of `()[]{},;:?+-*/^`.
    Mark(u8),
    Arrow,
    FloorDivide,
    Compare(Comparison),
    LexCompare(Comparison),
    And,
    Or,
    Not,
    Implies,
    Exists,
    True,
    False,
    Mod,
    Min,
    Max,
    Floor,
    Ceil,
    FloorD,
    CeilD,
    /// A word of isl's notation for what integer sets do not have.
    Reserved,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Lexeme<'a> {
    pub token: Token,
    pub text: &'a str,
    pub offset: usize,
}

const KEYWORDS: [(&str, Token); 18] = [
    ("and", Token::And),
    ("or", Token::Or),
    ("not", Token::Not),
    ("implies", Token::Implies),
    ("exists", Token::Exists),
    ("true", Token::True),
    ("false", Token::False),
    ("mod", Token::Mod),
    ("min", Token::Min),
    ("max", Token::Max),
    ("floor", Token::Floor),
    ("ceil", Token::Ceil),
    ("floord", Token::FloorD),
    ("ceild", Token::CeilD),
    ("infty", Token::Reserved),
    ("infinity", Token::Reserved),
    ("nan", Token::Reserved),
    ("rat", Token::Reserved),
];

/// The token of a word. Keywords are in any case.
pub(super) fn classify(word: &str) -> Token {
    KEYWORDS
        .iter()
        .find(|(keyword, _)| keyword.eq_ignore_ascii_case(word))
        .map_or(Token::Name, |(_, token)| *token)
}

fn symbol(rest: &[u8]) -> Option<(Token, usize)> {
    use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
    Some(match rest {
        [b'<', b'<', b'=', ..] => (Token::LexCompare(Le), 3),
        [b'>', b'>', b'=', ..] => (Token::LexCompare(Ge), 3),
        [b'<', b'<', ..] => (Token::LexCompare(Lt), 2),
        [b'>', b'>', ..] => (Token::LexCompare(Gt), 2),
        [b'<', b'=', ..] => (Token::Compare(Le), 2),
        [b'>', b'=', ..] => (Token::Compare(Ge), 2),
        [b'!', b'=', ..] => (Token::Compare(Ne), 2),
        [b'=', b'=', ..] => (Token::Compare(Eq), 2),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        [b'/', b'/', ..] => (Token::FloorDivide, 2),
        [b'&', b'&', ..] | [b'/', b'\\', ..] => (Token::And, 2),
        [b'|', b'|', ..] | [b'\\', b'/', ..] => (Token::Or, 2),
        [b'<', ..] => (Token::Compare(Lt), 1),
        [b'>', ..] => (Token::Compare(Gt), 1),
        [b'=', ..] => (Token::Compare(Eq), 1),
        [b'&', ..] => (Token::And, 1),
        [b'|', ..] => (Token::Or, 1),
        [b'!', ..] => (Token::Not, 1),
        [b'%', ..] => (Token::Mod, 1),
        [mark, ..] if b"()[]{},;:?+-*/^".contains(mark) => (Token::Mark(*mark), 1),
        _ => return None,
    })
}

/// The tokens of `text`, ending with [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<Lexeme<'_>>> {
    let mut lexemes = Vec::with_capacity(text.len() / 3);
    let mut offset = text.len() - text.trim_start_matches('\u{feff}').len();
    while offset < text.len() {
        let rest = &text.as_bytes()[offset..];
        let run = |from: usize, accept: fn(&u8) -> bool| {
            from + rest[from..].iter().take_while(|byte| accept(byte)).count()
        };
        let (token, len) = match rest[0] {
            b' ' | b'\t' | b'\r' | b'\n' | b'\x0c' => (None, 1),
            b'\\' if matches!(rest.get(1), Some(b'\n' | b'\r')) => (None, 1),
            b'#' => (None, run(0, |byte| !b"\r\n".contains(byte))),
            b'0'..=b'9' => (Some(Token::Number), run(0, u8::is_ascii_digit)),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                let len =
                    run(run(0, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'), |byte| *byte == b'\'');
                (Some(classify(&text[offset..offset + len])), len)
            }
            _ => {
                let unexpected = || {
                    format!("unexpected character {:?}", text[offset..].chars().next().unwrap_or_default())
                };
                let (token, len) = symbol(rest).ok_or_else(|| Error::parse(text, offset, unexpected()))?;
                (Some(token), len)
            }
        };
        if token == Some(Token::Number) && len > MAX_DIGITS {
            return Err(Error::parse(text, offset, format!("a number may have {MAX_DIGITS} digits")));
        }
        lexemes.extend(token.map(|token| Lexeme { token, text: &text[offset..offset + len], offset }));
        offset += len;
    }
    lexemes.push(Lexeme { token: Token::End, text: "", offset });
    Ok(lexemes)
}
