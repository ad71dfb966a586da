//! Cuts text into the preprocessing tokens of C11 6.4. It serves both the user's file, once its
//! line splices are gone, and the output of the preprocessor.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Character,
    String,
    Punctuator,
    Newline,
}

/// Longer punctuators come before their prefixes.
const PUNCTUATORS: [&str; 28] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=", "/=", "%=",
    "+=", "-=", "&=", "^=", "|=", "##", "<:", ":>", "<%", "%>", "%:",
];

/// Never fails: a byte that starts no token is a punctuator, and a literal ends with its line.
pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn skip_while(&mut self, keep: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| keep(byte)).count();
    }

    fn skip_blanks_and_comments(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | 0 | 0x0b | 0x0c, ..] => self.at += 1,
                [b'/', b'/', ..] => self.skip_while(|byte| !matches!(byte, b'\n' | b'\r')),
                [b'/', b'*', body @ ..] => {
                    let end = body.windows(2).position(|pair| pair == b"*/");
                    self.at += 2 + end.map_or(body.len(), |end| end + 2);
                }
                _ => return,
            }
        }
    }

    fn literal(&mut self) -> Class {
        let quote = self.text[self.at];
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n' | b'\r', ..] => break,
                [b'\\', next, ..] if !matches!(next, b'\n' | b'\r') => self.at += 2,
                [byte, ..] => {
                    self.at += 1;
                    if *byte == quote {
                        break;
                    }
                }
            }
        }
        if quote == b'"' { Class::String } else { Class::Character }
    }

    /// The rest of `R"delimiter(...)delimiter"`, which GNU C has from C++.
    fn raw_literal(&mut self) -> Class {
        let rest = &self.rest()[1..];
        let Some(length) = rest.iter().take(17).position(|&byte| byte == b'(') else { return self.literal() };
        let closer = [b")", &rest[..length], b"\""].concat();
        let end = rest.windows(closer.len()).position(|window| window == closer);
        self.at += 1 + end.map_or(rest.len(), |end| end + closer.len());
        Class::String
    }

    fn number(&mut self) -> Class {
        loop {
            match self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => self.at += 2,
                [b'\'', next, ..] if is_word_byte(*next) => self.at += 2,
                [byte, ..] if is_word_byte(*byte) || *byte == b'.' => self.at += 1,
                _ => return Class::Number,
            }
        }
    }

    fn word(&mut self) -> Class {
        let start = self.at;
        loop {
            self.skip_while(is_word_byte);
            match self.rest() {
                [b'\\', b'u' | b'U', ..] => self.at += 2,
                _ => break,
            }
        }
        match (&self.text[start..self.at], self.rest()) {
            (b"L" | b"u" | b"U" | b"u8", [b'"' | b'\'', ..]) => self.literal(),
            (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', ..]) => self.raw_literal(),
            _ => Class::Word,
        }
    }
}

impl Iterator for Scanner<'_> {
    type Item = (Class, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        self.skip_blanks_and_comments();
        let start = self.at;
        let class = match self.rest() {
            [] => return None,
            rest @ [b'\n' | b'\r', ..] => {
                self.at += if rest.starts_with(b"\r\n") { 2 } else { 1 };
                Class::Newline
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'"' | b'\'', ..] => self.literal(),
            [b'\\', b'u' | b'U', ..] => self.word(),
            [byte, ..] if is_word_byte(*byte) => self.word(),
            [b'(' | b')' | b',' | b';' | b'[' | b']' | b'{' | b'}', ..] => {
                self.at += 1;
                Class::Punctuator
            }
            rest => {
                let long = PUNCTUATORS.iter().find(|p| rest.starts_with(p.as_bytes()));
                self.at += long.map_or(1, |p| p.len());
                Class::Punctuator
            }
        };
        Some((class, start..self.at))
    }
}
