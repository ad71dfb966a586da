//! JSON values that know where they are in their text, for the readers' errors.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use polyloom_presburger::{self as presburger, Location, tick};
use serde::Deserializer as _;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, Part, Result, location};

/// The bytes that one step of the budget pays for looking at.
const BYTES_PER_STEP: usize = 256;

pub struct Text<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, line_starts: [0].into_iter().chain(breaks).collect() }
    }

    /// The values that follow each other in the text. There is at least one.
    pub fn values(&'a self) -> Result<Vec<Json<'a>>> {
        let stream = serde_json::Deserializer::from_str(self.text).into_iter::<&RawValue>();
        let values = stream.map(|raw| raw.map(|raw| Json { source: self, raw: raw.get() }));
        let values: Vec<_> = values.collect::<Result<_, _>>().map_err(|error| {
            let start = self.line_starts.get(error.line().saturating_sub(1)).unwrap_or(&0);
            let suffix = format!(" at line {} column {}", error.line(), error.column());
            let offset = self.text.floor_char_boundary(start + error.column().saturating_sub(1));
            Error::new(error.to_string().trim_end_matches(&suffix)).at(self.location(offset))
        })?;
        if values.is_empty() {
            return Err(Error::new("expected an object").at(self.location(0)));
        }
        Ok(values)
    }

    fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn location(&self, offset: usize) -> Location {
        let line = self.line(offset);
        // A long line makes this slow. If that ends the budget, the next step says so.
        _ = tick(((offset - self.line_starts[line - 1]) / BYTES_PER_STEP) as u64);
        let column = self.text[self.line_starts[line - 1]..offset].chars().count() + 1;
        location(line, column)
    }
}

/// A value whose syntax is valid.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    source: &'a Text<'a>,
    raw: &'a str,
}

/// The entries of an object, in order and with any duplicates.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl<'a> Json<'a> {
    fn part(self, raw: &'a RawValue) -> Self {
        Self { raw: raw.get(), ..self }
    }

    fn offset(self) -> usize {
        self.raw.as_ptr().addr() - self.source.text.as_ptr().addr()
    }

    pub fn line(self) -> u32 {
        self.source.line(self.offset()) as u32
    }

    pub fn location(self) -> Location {
        self.source.location(self.offset())
    }

    /// Where a character of this string is, counted from zero in what the string stands for.
    pub fn location_within(self, character: usize) -> Location {
        let mut rest = self.raw.get(1..).unwrap_or_default();
        for _ in 0..character {
            let length = match rest.as_bytes() {
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => rest.chars().next().map_or(0, char::len_utf8),
            };
            rest = &rest[length..];
        }
        self.source.location(self.offset() + self.raw.len() - rest.len())
    }

    pub fn error(self, cause: impl Into<String>) -> Error {
        Error::new(cause).at(self.location())
    }

    /// Places an error of `work` here, unless it has a place.
    pub fn blame<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| error.at(self.location()))
    }

    /// `what` describes a `T`, as in "a string".
    pub fn get<T: DeserializeOwned>(self, what: &str) -> Result<T> {
        serde_json::from_str(self.raw).map_err(|_| self.error(format!("expected {what}")))
    }

    #[cfg(feature = "json")]
    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    #[cfg(feature = "json")]
    pub fn is_list(self) -> bool {
        self.raw.starts_with('[')
    }

    pub fn string(self) -> Result<String> {
        self.get("a string")
    }

    /// The item that this string names.
    pub fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let name = self.string()?;
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            self.error(format!("{name:?} is not one of {}", names.join(", ")))
        })
    }

    /// A string in the notation of sets.
    pub fn notation<T: FromStr<Err = presburger::Error>>(self) -> Result<T> {
        let text = self.string()?;
        text.parse().map_err(|error: presburger::Error| {
            let within = error.offset().map(|at| self.location_within(text[..at].chars().count()));
            Error::from(error).at(within.unwrap_or_else(|| self.location()))
        })
    }

    pub fn list(self) -> Result<Vec<Self>> {
        self.blame(|| Ok(tick((self.raw.len() / BYTES_PER_STEP) as u64)?))?;
        let items: Vec<_> = serde_json::from_str(self.raw).map_err(|_| self.error("expected a list"))?;
        Ok(items.into_iter().map(|item| self.part(item)).collect())
    }

    /// An object that has no other keys than `known`.
    pub fn object(self, known: &[&'static str]) -> Result<Object<'a>> {
        let found = serde_json::Deserializer::from_str(self.raw).deserialize_map(Entries);
        let mut entries = HashMap::new();
        for (key, value) in found.map_err(|_| self.error("expected an object"))? {
            let (key, name) = (self.part(key), self.part(key).string()?);
            let Some(name) = known.iter().find(|known| **known == name) else {
                return Err(key.error(format!("unknown key {name:?}, expected one of {}", known.join(", "))));
            };
            if entries.insert(*name, self.part(value)).is_some() {
                return Err(key.error(format!("the key {name:?} is given twice")));
            }
        }
        Ok(Object { whole: self, entries })
    }
}

pub struct Object<'a> {
    whole: Json<'a>,
    entries: HashMap<&'static str, Json<'a>>,
}

impl<'a> Object<'a> {
    pub fn optional(&self, key: &str) -> Option<Json<'a>> {
        self.entries.get(key).copied()
    }

    pub fn required(&self, key: &str) -> Result<Json<'a>> {
        self.optional(key).ok_or_else(|| self.whole.error(format!("the key {key:?} is missing")))
    }

    /// A truth value that is false if it is left out.
    pub fn flag(&self, key: &str) -> Result<bool> {
        self.optional(key).map_or(Ok(false), |flag| flag.get("true or false"))
    }
}

/// Where in the text each part of a model came from.
#[derive(Default)]
pub struct Places<'a>(HashMap<Part, Json<'a>>);

impl<'a> Places<'a> {
    pub fn note(&mut self, part: Part, json: Json<'a>) -> Json<'a> {
        self.0.insert(part, json);
        json
    }

    /// The error at its part, or else at `whole`.
    pub fn locate(&self, error: Error, whole: Json) -> Error {
        let place = error.part().and_then(|part| self.0.get(&part));
        error.at(place.map_or(whole.location(), |json| json.location()))
    }
}
