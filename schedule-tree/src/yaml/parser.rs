//! A recursive-descent reader. Block structure follows the columns at which keys and dashes start.

use std::collections::HashSet;

use polyloom_presburger::Location;

use super::{Content, Value};
use crate::{Error, Result};

/// The deepest nesting of mappings and sequences, which bounds the stack.
const MAX_NESTING: usize = 400;
/// As wide as the dash and space of a sequence item, so that a tab for each level lines up.
const TAB_WIDTH: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    rest: &'a str,
    location: Location,
    /// The width of what precedes `rest` in its line.
    indent: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { rest, location: Location::START, indent: 0, nesting: 0 }
    }

    pub fn document(mut self) -> Result<Value> {
        self.skip_blank();
        if self.rest.starts_with("---") {
            self.advance_by(3);
        }
        let value = self.value(true)?;
        match self.skip_blank() {
            None => Ok(value),
            Some(_) => Err(self.error("unexpected text; is it indented correctly?")),
        }
    }

    pub fn literals(mut self) -> Result<Vec<Value>> {
        let mut literals = Vec::new();
        while self.skip_blank().is_some() || literals.is_empty() {
            literals.push(self.plain()?);
        }
        Ok(literals)
    }

    pub fn at_mapping(mut self) -> bool {
        (self.skip_blank() == Some('{') && self.at_flow_mapping())
            || self.rest.starts_with("---")
            || self.at_key()
    }

    /// Reads any value; block mappings and sequences only if `in_block`.
    fn value(&mut self, in_block: bool) -> Result<Value> {
        let next = self.skip_blank();
        let location = self.location;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(format!("nested more than {MAX_NESTING} levels deep")));
        }
        let value = match next {
            None => return Err(self.error("expected a value")),
            Some('{') if self.at_flow_mapping() => {
                mapping(location, self.flow_list('}', |parser| Ok((parser.key()?, parser.value(false)?)))?)?
            }
            Some('[') if self.at_flow_sequence() => Value {
                location,
                content: Content::Sequence(self.flow_list(']', |parser| parser.value(false))?),
            },
            _ if in_block && self.at_dash() => self.block_sequence()?,
            _ if in_block && self.at_key() => self.block_mapping()?,
            Some('"' | '\'') => self.quoted()?,
            _ => self.plain()?,
        };
        self.nesting -= 1;
        Ok(value)
    }

    fn block_mapping(&mut self) -> Result<Value> {
        let (location, indent) = (self.location, self.indent);
        let mut entries = Vec::new();
        while self.continues_block(indent) {
            let key = self.key()?;
            self.skip_blank();
            let on_later_line = self.location.line > key.location.line;
            if on_later_line && self.indent <= indent && !(self.indent == indent && self.at_dash()) {
                return Err(key.error(format!("the key `{}` has no value", key.text()?)));
            }
            entries.push((key, self.value(on_later_line)?));
        }
        mapping(location, entries)
    }

    fn block_sequence(&mut self) -> Result<Value> {
        let (location, indent) = (self.location, self.indent);
        let mut items = Vec::new();
        while self.continues_block(indent) && self.at_dash() {
            self.advance();
            items.push(self.value(true)?);
        }
        Ok(Value { location, content: Content::Sequence(items) })
    }

    fn continues_block(&mut self, indent: usize) -> bool {
        self.skip_blank().is_some() && self.indent == indent
    }

    fn flow_list<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.advance();
        let mut items = Vec::new();
        while !self.accept(close) {
            items.push(item(self)?);
            if !self.accept(',') && self.peek() != Some(close) {
                return Err(self.error(format!("expected `,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Result<Value> {
        let key = if matches!(self.skip_blank(), Some('"' | '\'')) {
            self.quoted()?
        } else {
            let (location, text) = (self.location, self.rest);
            let length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
            if length == 0 {
                return Err(self.error("expected a key"));
            }
            self.advance_by(length);
            Value { location, content: Content::Scalar(text[..length].to_owned()) }
        };
        if self.accept(':') { Ok(key) } else { Err(key.error("expected `:` after this key")) }
    }

    /// In double quotes a backslash escapes; in single quotes, only a second quote does.
    fn quoted(&mut self) -> Result<Value> {
        let unclosed = self.error("this quote is never closed");
        let quote = self.advance();
        let (location, mut text) = (self.location, String::new());
        loop {
            match self.advance().ok_or_else(|| unclosed.clone())? {
                '\'' if quote == Some('\'') && self.peek() == quote => text.extend(self.advance()),
                last if Some(last) == quote => return Ok(Value { location, content: Content::Scalar(text) }),
                '\\' if quote == Some('\'') => text.push('\\'),
                '\\' if matches!(self.peek(), Some('\r' | '\n')) => text.push(' '),
                '\\' => text.extend(self.advance().map(|c| if c == 'n' { '\n' } else { c })),
                other => text.push(other),
            }
        }
    }

    /// Reads a scalar without quotes. Outside brackets it ends with a set's closing brace, before
    /// the punctuation of a flow list, or with the line unless an arrow carries it on.
    fn plain(&mut self) -> Result<Value> {
        let (location, mut text) = (self.location, String::new());
        let mut open = Vec::new();
        while let Some(next) = self.peek() {
            match next {
                '#' => {
                    self.skip_comment();
                    continue;
                }
                '{' | '[' | '(' => open.push(self.location),
                '}' | ']' | ')' | ',' if open.is_empty() => break,
                '}' | ']' | ')' => drop(open.pop()),
                '\n' if open.is_empty() => {
                    if !text.trim_end().ends_with("->") && !self.at_arrow() {
                        break;
                    }
                    let before = self.location;
                    self.skip_blank();
                    text += &"\n".repeat(self.location.line - before.line);
                    text += &" ".repeat(self.location.column - 1);
                    continue;
                }
                _ => {}
            }
            text.push(if next == '\\' { ' ' } else { next });
            self.advance();
            if next == '}' && open.is_empty() {
                break;
            }
        }
        if let Some(&bracket) = open.last() {
            return Err(Error::new("this bracket is never closed").at(bracket));
        }
        if text.is_empty() {
            return Err(self.error("expected a value"));
        }
        text.truncate(text.trim_end().len());
        Ok(Value { location, content: Content::Scalar(text) })
    }

    fn at_key(mut self) -> bool {
        self.key().is_ok()
    }

    fn at_dash(self) -> bool {
        self.rest.strip_prefix('-').is_some_and(|after| after.starts_with(char::is_whitespace))
    }

    fn at_arrow(mut self) -> bool {
        self.skip_blank();
        self.rest.starts_with("->")
    }

    /// A brace opens a mapping if a key follows it; otherwise it opens a set.
    fn at_flow_mapping(mut self) -> bool {
        self.advance();
        self.at_key()
    }

    /// A bracket opens a sequence unless it opens a list of parameters or of functions.
    fn at_flow_sequence(mut self) -> bool {
        self.advance();
        if self.skip_blank() == Some('{') {
            return self.at_flow_mapping();
        }
        let end = self.rest.find(['[', ']', '{']).unwrap_or(self.rest.len());
        self.advance_by(end);
        !(self.accept(']') && self.at_arrow())
    }

    fn accept(&mut self, wanted: char) -> bool {
        self.skip_blank() == Some(wanted) && self.advance().is_some()
    }

    /// Skips white space and comments, and returns what follows.
    fn skip_blank(&mut self) -> Option<char> {
        loop {
            match self.peek()? {
                '#' => self.skip_comment(),
                next if next.is_whitespace() => drop(self.advance()),
                next => return Some(next),
            }
        }
    }

    fn skip_comment(&mut self) {
        self.advance_by(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn advance(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.advance_by(next.len_utf8());
        Some(next)
    }

    fn advance_by(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.location = self.location.after(passed);
        self.indent = passed.chars().fold(self.indent, |indent, character| match character {
            '\n' => 0,
            '\t' => indent + TAB_WIDTH,
            _ => indent + 1,
        });
        self.rest = rest;
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.location)
    }
}

fn mapping(location: Location, entries: Vec<(Value, Value)>) -> Result<Value> {
    let mut seen = HashSet::new();
    for (key, _) in &entries {
        if !seen.insert(key.text()?) {
            return Err(key.error(format!("repeated key `{}`", key.text()?)));
        }
    }
    Ok(Value { location, content: Content::Mapping(entries) })
}
