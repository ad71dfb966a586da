//! Statements: bindings, `print`, `assert`, and those that use files.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use polyloom_presburger::{Location, tick};
use polyloom_schedule_tree::yaml;

use super::cursor::Cursor;
use super::interpreter::Interpreter;
use super::{Answer, Calculator, Error, Statement, Value, statements};

/// How many scripts may be running each other at once.
const MAX_SOURCE_DEPTH: usize = 16;
/// The size of a file that a script reads.
const MAX_FILE_BYTES: u64 = 1 << 28;
/// What opening a file costs, in steps of the budget.
const STEPS_PER_FILE: u64 = 1000;

/// An error whose cause alone matters, as the statement that used the file gives the location.
fn file_error(path: &str, cause: impl std::fmt::Display) -> Error {
    Error { location: Location::START, cause: format!("{path}:{cause}"), is_budget_exhausted: false }
}

fn within(path: &str, error: Error) -> Error {
    Error { is_budget_exhausted: error.is_budget_exhausted, ..file_error(path, error) }
}

impl Calculator {
    /// Runs a statement of a script that `depth` others have led to.
    pub(super) fn execute(&mut self, statement: &Statement, depth: usize) -> Result<Option<Answer>, Error> {
        let mut cursor = Cursor::new(statement);
        let (offset, name) = (cursor.offset(), cursor.bound_name());
        let is_free = |command: &&str| name.is_none() && !self.bindings.contains_key(*command);
        let command =
            ["print", "assert", "write", "source"].into_iter().filter(is_free).find(|word| cursor.eat(word));
        let path = if matches!(command, Some("write" | "source")) { cursor.string()? } else { "" };
        if command == Some("source") {
            cursor.expect(";")?;
            return self.source(path, depth).map_err(|error| statement.nested(offset, error));
        }
        let mut interpreter = Interpreter::new(cursor, self);
        let value = interpreter.expression()?;
        interpreter.cursor.expect(";")?;
        match (name, command, value) {
            (Some(name), _, value) => _ = self.bindings.insert(name.to_owned(), value),
            (_, Some("assert"), Value::Truth(true)) => {}
            (_, Some("assert"), value) => {
                return Err(statement.error(offset, format!("the assertion gives {value}")));
            }
            (_, Some("write"), value) => {
                self.write(path, &value).map_err(|error| statement.nested(offset, error))?
            }
            (.., value) => return Ok(Some(Answer { value, elapsed: interpreter.elapsed })),
        }
        Ok(None)
    }

    fn admit_file(&self, path: &str) -> Result<(), Error> {
        if !self.uses_files {
            return Err(file_error(path, " this calculator may not use files"));
        }
        tick(STEPS_PER_FILE)
            .map_err(|error| Error { is_budget_exhausted: true, ..file_error(path, format!(" {error}")) })
    }

    fn text(&self, path: &str) -> Result<String, Error> {
        self.admit_file(path)?;
        let mut text = String::new();
        match fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text)) {
            Ok(len) if (len as u64) < MAX_FILE_BYTES => Ok(text),
            Ok(_) => Err(file_error(path, format!(" a file must have fewer than {MAX_FILE_BYTES} bytes"))),
            Err(error) => Err(file_error(path, format!(" {error}"))),
        }
    }

    /// The value that a file holds, as `write` leaves it.
    pub(super) fn read(&self, path: &str) -> Result<Value, Error> {
        let text = self.text(path)?;
        if text.contains('"') && yaml::starts_with_key(&text) {
            return text.parse().map(Value::Schedule).map_err(|error| file_error(path, error));
        }
        // A calculator of its own sees no bindings, and cannot read further files.
        let (text, blank) = (text + "\n;", Self::new());
        let statement = statements(&text).next().ok_or_else(|| file_error(path, " it is empty"))?;
        let mut interpreter = Interpreter::new(Cursor::new(&statement), &blank);
        let value = interpreter.expression().and_then(|value| interpreter.cursor.expect(";").map(|()| value));
        value.map_err(|error| within(path, error))
    }

    /// Replaces the file in one step, so that none is left half written.
    fn write(&self, path: &str, value: &Value) -> Result<(), Error> {
        self.admit_file(path)?;
        let replace = || -> std::io::Result<()> {
            let folder = Path::new(path).parent().unwrap_or(Path::new(""));
            let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            file.write_all(format!("{value}\n").as_bytes())?;
            Ok(file.persist(path).map(drop)?)
        };
        replace().map_err(|error| file_error(path, format!(" {error}")))
    }

    /// Runs a script. Its answers, if it has any, make one listing.
    fn source(&mut self, path: &str, depth: usize) -> Result<Option<Answer>, Error> {
        if depth == MAX_SOURCE_DEPTH {
            return Err(file_error(path, format!(" scripts may be nested {MAX_SOURCE_DEPTH} deep")));
        }
        let (mut listing, mut elapsed) = (String::new(), Duration::ZERO);
        for statement in statements(&self.text(path)?) {
            if let Some(answer) = self.execute(&statement, depth + 1).map_err(|error| within(path, error))? {
                listing += &format!("{}\n", answer.value);
                elapsed += answer.elapsed;
            }
        }
        Ok((!listing.is_empty()).then_some(Answer { value: Value::Listing(listing), elapsed }))
    }
}
