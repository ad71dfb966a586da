//! Notices when a rewritten file is built with other macros than it was read with.
//!
//! Generated code has the values of macros built in. The call in front of a region therefore compares
//! their spellings with those that were read, in a way that the compiler folds. If one differs, the
//! original loops run.

use std::collections::BTreeMap;
use std::ops::Range;

use super::literals::quoted;
use super::scanner::{Class, Scanner};
use super::tokens::Tokens;

const TYPES: [&str; 7] = ["char", "short", "int", "long", "unsigned", "float", "double"];

/// The macros of a file that may decide what its regions mean.
#[derive(Default)]
pub struct Settings<'a> {
    /// Each with the offset of its first use in the file, and of its definition in the preprocessed text.
    constants: Vec<(&'a str, usize, usize)>,
    /// Each name in a conditional directive, with its offset.
    tested: Vec<(&'a str, usize)>,
}

impl<'a> Settings<'a> {
    pub fn of(source: &'a [u8], tokens: &Tokens<'a>) -> Self {
        let (mut settings, mut first_uses) = (Self::default(), BTreeMap::new());
        let mut line: Vec<&str> = Vec::new();
        for (class, range) in Scanner::new(source) {
            let word = str::from_utf8(&source[range.clone()]).unwrap_or_default();
            match (class, &line[..]) {
                (Class::Newline, _) => line.clear(),
                (Class::Word, ["#", "if" | "ifdef" | "ifndef" | "elif", ..]) => {
                    settings.tested.push((word, range.start));
                }
                (_, ["#", ..]) => {}
                (Class::Word, _) if !first_uses.contains_key(word) => {
                    for name in tokens.macros_behind([word]) {
                        first_uses.entry(name).or_insert(range.start);
                    }
                }
                _ => {}
            }
            line.extend((class != Class::Newline && line.len() < 2).then_some(word));
        }
        for (name, first_use) in first_uses {
            let known = &tokens.macros[name];
            if let Some(value) = known.only_value()
                && (value.starts_with(|c: char| c.is_ascii_digit()) || TYPES.contains(&value))
            {
                settings.constants.push((name, first_use, known.definitions[0].start));
            }
        }
        settings
    }

    /// Names and their spellings, for the region at `bytes` of the file and at `start` of the preprocessed text.
    pub fn of_region(
        &self,
        tokens: &Tokens<'a>,
        bytes: &Range<usize>,
        start: usize,
    ) -> Vec<(String, String)> {
        let used = self.constants.iter().filter(|&&(_, used, defined)| used < bytes.end && defined < start);
        let tested = self.tested.iter().filter(|(_, offset)| bytes.contains(offset));
        let spelling = |name: &'a str| match tokens.macros.get(name) {
            None => Some(name),
            Some(known) if known.definitions[0].start > start => None,
            Some(known) => known.only_value().filter(|value| !tokens.macros.contains_key(value)),
        };
        let names = used.map(|constant| constant.0).chain(tested.map(|test| test.0));
        let spelled: BTreeMap<&str, &str> = names
            .filter(|name| !name.starts_with("__") && *name != "defined")
            .filter_map(|name| Some((name, spelling(name)?)))
            .collect();
        spelled.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

/// The macros that [`test`] uses.
pub fn definitions(prefix: &str, is_char_signed: bool) -> String {
    let other_char = if is_char_signed { "defined" } else { "!defined" };
    format!(
        "#if __SIZEOF_LONG__ != 8 || __FLT_EVAL_METHOD__ % 16 || {other_char} __CHAR_UNSIGNED__
#define {prefix}other_types 1
#else
#define {prefix}other_types 0
#endif
#define {prefix}spelling(value) #value
#define {prefix}differs(name, text) __builtin_strcmp({prefix}spelling(name), text)"
    )
}

/// Whether the build is another, ready to be followed by one more condition.
pub fn test<'s>(prefix: &str, spellings: impl Iterator<Item = &'s (String, String)>) -> String {
    let each = spellings.map(|(name, value)| format!("{prefix}differs({name}, {}) || ", quoted(value)));
    format!("{prefix}other_types || {}", each.collect::<String>())
}
