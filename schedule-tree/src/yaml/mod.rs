//! The YAML of isl's input files, with locations.
//!
//! It has block and flow mappings and sequences, comments, and quoted and plain scalars. Unlike in
//! standard YAML, a set or map may be written without quotes and over several lines, and a tab
//! indents as two spaces do.
//!
//! ```
//! use polyloom_presburger::UnionSet;
//! use polyloom_schedule_tree::yaml;
//!
//! let file = yaml::parse("domain: [n] -> { A[i] : 0 <= i < n;\n  B[] }  # two statements")?;
//! file.allow_keys(&["domain", "context"])?;
//! let domain: UnionSet = file.require("domain")?.parse()?;
//! assert!(file.get("context").is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod parser;

use std::fmt;
use std::str::FromStr;

use polyloom_presburger::Location;

use crate::{Error, Result};

/// Reads a document.
pub fn parse(text: &str) -> Result<Value> {
    parser::Parser::new(text).document()
}

/// Whether a document starts as a mapping does, and not as a set or map.
pub fn starts_with_key(text: &str) -> bool {
    parser::Parser::new(text).at_mapping()
}

/// Reads one or more sets or maps in isl's notation that follow each other without keys.
pub fn parse_literals(text: &str) -> Result<Vec<Value>> {
    parser::Parser::new(text).literals()
}

/// Writes `text` as a quoted scalar.
pub fn quoted(text: &impl fmt::Display) -> String {
    format!("\"{}\"", text.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// A scalar, sequence or mapping, and where it starts.
///
/// ```
/// let file = polyloom_schedule_tree::yaml::parse("flags: [ 1, 0 ]")?;
/// assert_eq!(file.require("flags")?.items()?[1].text()?, "0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Value {
    location: Location,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    /// Comments and line continuations are blanked, so that offsets still give locations.
    Scalar(String),
    Sequence(Vec<Value>),
    Mapping(Vec<(Value, Value)>),
}

impl Value {
    /// Where the value starts; for a quoted scalar, that is after the quote.
    pub fn location(&self) -> Location {
        self.location
    }

    /// An error at this value.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message.to_string()).at(self.location)
    }

    /// The text of a scalar.
    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar(text) => Ok(text),
            _ => Err(self.error("expected a scalar")),
        }
    }

    /// The items of a sequence.
    pub fn items(&self) -> Result<&[Value]> {
        match &self.content {
            Content::Sequence(items) => Ok(items),
            _ => Err(self.error("expected a sequence")),
        }
    }

    /// The keys and values of a mapping, in order. No key is repeated.
    pub fn entries(&self) -> Result<&[(Value, Value)]> {
        match &self.content {
            Content::Mapping(entries) => Ok(entries),
            _ => Err(self.error("expected `key: value`")),
        }
    }

    /// The value of a key, if this is a mapping that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let entry = self.entries().ok()?.iter().find(|(name, _)| name.text().is_ok_and(|name| name == key));
        entry.map(|(_, value)| value)
    }

    /// The value of a key that must be there.
    pub fn require(&self, key: &str) -> Result<&Value> {
        self.entries()?;
        self.get(key).ok_or_else(|| self.error(format!("missing key `{key}`")))
    }

    /// Fails unless this is a mapping with no other keys than these.
    pub fn allow_keys(&self, keys: &[&str]) -> Result<()> {
        for (key, _) in self.entries()? {
            let name = key.text()?;
            if !keys.contains(&name) {
                return Err(key.error(format!("unknown key `{name}`; expected one of: {}", keys.join(", "))));
            }
        }
        Ok(())
    }

    /// Reads a scalar in isl's notation. An error has its location in the whole document.
    pub fn parse<T: FromStr<Err = polyloom_presburger::Error>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|error: polyloom_presburger::Error| match error.offset() {
            Some(offset) => self.error_at(offset, error.cause()),
            None => Error::from(error).at(self.location),
        })
    }

    /// An error at a byte of a scalar.
    pub(crate) fn error_at(&self, offset: usize, message: impl fmt::Display) -> Error {
        let text = self.text().unwrap_or("");
        Error::new(message.to_string()).at(self.location.after(&text[..text.floor_char_boundary(offset)]))
    }
}
