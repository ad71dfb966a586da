//! The output of the preprocessor as tokens, with its line markers, pragmas and macro names.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::scanner::{Class, Scanner};

/// Values of `__STDC_VERSION__`. One between them is a draft, which may have any part of C23.
pub const C17: u32 = 201710;
pub const C23: u32 = 202311;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub origin: Origin,
    /// Its first byte in the preprocessed text, and the one after its last.
    pub start: usize,
    pub end: usize,
}

/// Where a token came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The line of the user's file; for an included token, roughly that of its `#include`.
    pub line: u32,
    pub included: bool,
    /// Whether the file that holds it is a system header.
    pub is_system: bool,
    /// For an included token: its file among [`Tokens::headers`], and its line there.
    pub header: Option<(u32, u32)>,
}

#[derive(Debug)]
pub struct Pragma<'a> {
    /// The index of the token that follows.
    pub before: usize,
    pub words: Vec<&'a str>,
    pub origin: Origin,
}

impl Pragma<'_> {
    pub fn is(&self, word: &str) -> bool {
        self.words.first() == Some(&word)
    }

    pub fn is_marker(&self) -> bool {
        self.is("scop") || self.is("endscop")
    }
}

/// What is known of all the definitions that a macro name ever had.
#[derive(Debug, Default)]
pub struct Macro<'a> {
    /// The first token of its latest replacement list.
    pub value: &'a str,
    /// Whether the bare name can expand to anything but itself.
    pub replaces_name: bool,
    /// The words in its replacement lists.
    pub mentions: Vec<&'a str>,
    /// Its lines in the preprocessed text, without their ends.
    pub definitions: Vec<Range<usize>>,
    is_undefined: bool,
}

impl<'a> Macro<'a> {
    /// The one token that it stands for, from its definition to the end.
    pub fn only_value(&self) -> Option<&'a str> {
        (self.definitions.len() == 1 && self.mentions.len() == 1 && !self.is_undefined).then_some(self.value)
    }
}

#[derive(Debug, Default)]
pub struct Tokens<'a> {
    pub list: Vec<Token<'a>>,
    pub pragmas: Vec<Pragma<'a>>,
    pub macros: HashMap<&'a str, Macro<'a>>,
    /// The name in each line marker of an included file, in quotes.
    pub headers: Vec<&'a str>,
}

/// The one spelling of a keyword or punctuator that has several.
pub fn canonical(text: &str) -> &str {
    match text {
        "<:" => "[",
        ":>" => "]",
        "<%" => "{",
        "%>" => "}",
        "%:" => "#",
        "__const" | "__const__" => "const",
        "__volatile" | "__volatile__" => "volatile",
        "__signed" | "__signed__" => "signed",
        "__inline" | "__inline__" => "inline",
        "__restrict" | "__restrict__" => "restrict",
        "__typeof" | "__typeof__" => "typeof",
        "__typeof_unqual" | "__typeof_unqual__" => "typeof_unqual",
        "__asm" | "__asm__" => "asm",
        "__attribute" => "__attribute__",
        "__alignof" | "__alignof__" => "_Alignof",
        "__complex" | "__complex__" => "_Complex",
        "__thread" => "_Thread_local",
        _ => text,
    }
}

/// The older spelling of a keyword of C23.
fn before_c23(text: &str) -> &str {
    match text {
        "alignas" => "_Alignas",
        "alignof" => "_Alignof",
        "static_assert" => "_Static_assert",
        "thread_local" => "_Thread_local",
        _ => text,
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut tokens = Self::default();
        let mut cursor = Cursor { line: 1, ..Cursor::default() };
        let mut line: Vec<(Class, Range<usize>)> = Vec::new();
        for (class, range) in Scanner::new(text).chain([(Class::Newline, 0..0)]) {
            if class != Class::Newline {
                line.push((class, range));
                continue;
            }
            let spell = |range: &Range<usize>| str::from_utf8(&text[range.clone()]).unwrap_or("\u{fffd}");
            let origin = cursor.origin(tokens.headers.len());
            cursor.header_line = cursor.header_line.saturating_add(1);
            if !origin.included {
                // A raw string may span lines.
                let strings = line.iter().filter(|(class, _)| *class == Class::String);
                let breaks = strings.flat_map(|(_, range)| &text[range.clone()]).filter(|&&b| b == b'\n');
                cursor.line = cursor.line.saturating_add(1 + breaks.count() as u32);
            }
            if line.first().is_some_and(|(_, range)| spell(range) == "#") {
                let words: Vec<_> = line[1..].iter().map(|(_, range)| spell(range)).collect();
                match words[..] {
                    ["pragma", ..] => tokens.pragmas.push(Pragma {
                        before: tokens.list.len(),
                        words: words[1..].to_vec(),
                        origin,
                    }),
                    ["define", name, ref body @ ..] => {
                        let takes_arguments = text.get(line[2].1.end) == Some(&b'(');
                        let entry = tokens.macros.entry(name).or_default();
                        entry.value = body.first().copied().unwrap_or_default();
                        entry.replaces_name |= !takes_arguments && body != [name];
                        entry.mentions.extend(body);
                        entry.definitions.push(line[0].1.start..line[line.len() - 1].1.end);
                    }
                    ["undef", name] if let Some(known) = tokens.macros.get_mut(name) => {
                        known.is_undefined = true
                    }
                    [number, file, ref flags @ ..] => {
                        if let Ok(number) = number.parse() {
                            cursor.follow_marker(number, file, flags);
                            tokens.headers.extend(cursor.is_included().then_some(file));
                        }
                    }
                    _ => {}
                }
            } else {
                tokens.list.extend(line.iter().map(|(class, range)| Token {
                    class: *class,
                    text: canonical(spell(range)),
                    origin,
                    start: range.start,
                    end: range.end,
                }));
            }
            line.clear();
        }
        if tokens.standard() > C17 {
            tokens.list.iter_mut().for_each(|token| token.text = before_c23(token.text));
        }
        tokens
    }

    /// The value of `__STDC_VERSION__`; zero for C89.
    pub fn standard(&self) -> u32 {
        let version = self.macros.get("__STDC_VERSION__");
        version.and_then(|version| version.value.trim_end_matches('L').parse().ok()).unwrap_or(0)
    }

    /// The macros among `words`, and those that they may expand in turn.
    pub fn macros_behind<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> BTreeSet<&'a str> {
        let known = |word: &str| self.macros.get_key_value(word).map(|(name, _)| *name);
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(words.into_iter().filter_map(known)));
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                pending.extend(self.macros[name].mentions.iter().copied().filter_map(known));
            }
        }
        found
    }

    /// The included file that holds a token, and the line there.
    pub fn place_in_header(&self, token: usize) -> Option<(&'a str, u32)> {
        let (header, line) = self.list.get(token)?.origin.header?;
        Some((self.headers.get(header as usize)?.trim_matches('"'), line))
    }

    /// The pragmas that stand directly before one of these tokens.
    pub fn pragmas_before(&self, tokens: Range<usize>) -> &[Pragma<'a>] {
        let index = |token| self.pragmas.partition_point(|pragma| pragma.before < token);
        &self.pragmas[index(tokens.start)..index(tokens.end.max(tokens.start))]
    }

    /// A prefix that no identifier or macro of the translation unit starts with.
    pub fn unused_prefix(&self) -> String {
        let words = self.list.iter().map(|token| token.text).chain(self.macros.keys().copied());
        let taken: std::collections::HashSet<&str> =
            words.filter_map(|word| Some(word.strip_prefix("pl")?.split_once('_')?.0)).collect();
        let mut infix = String::new();
        let mut number = 0_usize;
        while taken.contains(infix.as_str()) {
            number += 1;
            infix = number.to_string();
        }
        format!("pl{infix}_")
    }
}

#[derive(Default)]
struct Cursor<'a> {
    line: u32,
    header_line: u32,
    /// For each file that is being included, whether it is a system header.
    open: Vec<bool>,
    main: Option<&'a str>,
    /// In the preprocessor's own prologue, which it presents as files.
    elsewhere: bool,
}

impl<'a> Cursor<'a> {
    fn is_included(&self) -> bool {
        !self.open.is_empty() || self.elsewhere
    }

    fn origin(&self, headers: usize) -> Origin {
        let (included, is_system) = (self.is_included(), self.open.last() == Some(&true));
        let header = included.then(|| (headers.saturating_sub(1) as u32, self.header_line));
        Origin { line: self.line, included, is_system, header }
    }

    /// Flag 1 enters a file, flag 2 returns to one, and flag 3 marks a system header.
    fn follow_marker(&mut self, line: u32, file: &'a str, flags: &[&str]) {
        match flags.first() {
            Some(&"1") => self.open.push(flags.contains(&"3")),
            Some(&"2") => _ = self.open.pop(),
            _ => {}
        }
        self.elsewhere = file != *self.main.get_or_insert(file) && file.starts_with("\"<");
        self.header_line = line;
        if !self.is_included() {
            self.line = line;
        }
    }
}
