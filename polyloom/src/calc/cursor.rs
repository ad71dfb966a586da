//! The tokens of one statement.

use polyloom_presburger::Int;
use polyloom_presburger::limits::MAX_DIGITS;
use polyloom_schedule_tree::yaml;

use super::script::{end_outside_braces, skip_blanks};
use super::{Error, Statement, Value};

pub(super) struct Cursor<'a, 'b> {
    pub statement: &'b Statement<'a>,
    /// The text from the next token on.
    pub rest: &'a str,
}

impl<'a, 'b> Cursor<'a, 'b> {
    pub fn new(statement: &'b Statement<'a>) -> Self {
        Self { statement, rest: skip_blanks(statement.text) }
    }

    pub fn offset(&self) -> usize {
        self.statement.text.len() - self.rest.len()
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        self.statement.error(self.offset(), cause)
    }

    pub fn advance(&mut self, len: usize) {
        self.rest = skip_blanks(&self.rest[len..]);
    }

    /// The name that starts here, or nothing.
    pub fn word(&self) -> &'a str {
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return "";
        }
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        &self.rest[..self.rest.len() - after.trim_start_matches('\'').len()]
    }

    /// Whether this mark or this whole word is next.
    pub fn is_at(&self, token: &str) -> bool {
        match self.word() {
            "" => self.rest.starts_with(token),
            word => word == token,
        }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = self.rest.chars().next().map_or("the end of the text".to_owned(), |c| format!("{c:?}"));
        self.error(format!("expected {wanted}, found {found}"))
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Error> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    /// The `name` of `name :=`, if that is next.
    pub fn bound_name(&mut self) -> Option<&'a str> {
        let name = Some(self.word()).filter(|name| !name.is_empty())?;
        self.rest = skip_blanks(skip_blanks(&self.rest[name.len()..]).strip_prefix(":=")?);
        Some(name)
    }

    /// A string, an integer, or a text in isl's notation.
    pub fn constant(&mut self) -> Result<Value, Error> {
        match self.rest.chars().next() {
            Some('"') => Ok(Value::String(self.string()?.to_owned())),
            Some('{' | '[') => self.braces(),
            _ => self.integer().map(Value::Integer),
        }
    }

    pub fn string(&mut self) -> Result<&'a str, Error> {
        let inside = self.rest.strip_prefix('"').ok_or_else(|| self.unexpected("a string"))?;
        let end = inside.find(['"', '\n', '\r']).filter(|end| inside[*end..].starts_with('"'));
        let text = &inside[..end.ok_or_else(|| self.error("the string does not end on its line"))?];
        self.advance(text.len() + 2);
        Ok(text)
    }

    fn braces(&mut self) -> Result<Value, Error> {
        let text = &self.rest[..end_outside_braces(self.rest, b'}').unwrap_or(self.rest.len())];
        let value = if text.contains('"') && yaml::starts_with_key(text) {
            Value::Schedule(text.parse().map_err(|error| self.error(format!("in this tree, {error}")))?)
        } else {
            Value::parse(text).map_err(|error| {
                let offset = self.offset() + error.offset().unwrap_or(0);
                Error {
                    is_budget_exhausted: error.is_budget_exhausted(),
                    ..self.statement.error(offset, error.cause())
                }
            })?
        };
        self.advance(text.len());
        Ok(value)
    }

    fn integer(&mut self) -> Result<Int, Error> {
        let sign = usize::from(self.rest.starts_with('-'));
        let digits = self.rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > MAX_DIGITS {
            return Err(self.error(format!("a number may have {MAX_DIGITS} digits")));
        }
        let value = self.rest[..sign + digits].parse().map_err(|_| self.unexpected("an expression"))?;
        self.advance(sign + digits);
        Ok(value)
    }
}
