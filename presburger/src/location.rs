//! Places in a text, for the errors of all readers.

use std::fmt;

/// A place in a text. It prints as `line:column`.
///
/// ```
/// # use polyloom_presburger::{Location, Set};
/// let error = "{ [i] :\n  ? }".parse::<Set>().unwrap_err();
/// assert_eq!(error.location(), Some(Location::START.after("{ [i] :\n  ")));
/// assert_eq!(error.location().map(|at| (at.line, at.column)), Some((2, 3)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

impl Location {
    /// The place of the first character.
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place that follows `text`, if that starts here.
    #[must_use]
    pub fn after(self, text: &str) -> Self {
        text.chars().fold(self, |at, passed| match passed {
            '\n' => Self { line: at.line + 1, column: 1 },
            _ => Self { column: at.column + 1, ..at },
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.line, self.column)
    }
}
