//! The calculator for integer sets.
//!
//! ```
//! use polyloom::calc::{Calculator, statements};
//!
//! let script = "D := [n] -> { [i] : 0 <= i < n };  lexmax D;";
//! let mut calculator = Calculator::new();
//! let mut printed = Vec::new();
//! for statement in statements(script) {
//!     printed.extend(calculator.run(&statement)?.map(|answer| answer.value.to_string()));
//! }
//! assert_eq!(printed, ["[n] -> { [n - 1] : n >= 1 }"]);
//! # Ok::<(), polyloom::calc::Error>(())
//! ```

use std::collections::HashMap;
use std::time::Duration;

use polyloom_presburger::Location;

mod commands;
mod cursor;
mod interpreter;
mod operations;
mod script;
#[cfg(test)]
mod tests;
mod value;

pub use script::{Statement, statements};
pub use value::Value;

/// Runs statements, and remembers the names that they bind.
///
/// ```
/// use polyloom::calc::{Calculator, statements};
/// use polyloom::presburger::Budget;
///
/// let statement = statements("scan { [i] : 0 <= i < 10^9 };").next().unwrap();
/// let result = Budget::new().with_steps(1000).run(|| Calculator::new().run(&statement));
/// assert!(result.unwrap_err().is_budget_exhausted());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Calculator {
    bindings: HashMap<String, Value>,
    grouping: Grouping,
    uses_files: bool,
}

/// How binary operators group where there are no parentheses.
///
/// ```
/// use polyloom::calc::{Calculator, Grouping, statements};
///
/// let mut calculator = Calculator::new().with_grouping(Grouping::LeftToRight);
/// let answer = calculator.run(&statements("2 + 3 * 4;").next().unwrap())?.unwrap();
/// assert_eq!(answer.value.to_string(), "20");
/// # Ok::<(), polyloom::calc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    /// Products before sums, and sums before comparisons.
    #[default]
    Precedence,
    /// All alike, as in iscc.
    LeftToRight,
}

/// What a statement that is not a binding gives.
///
/// ```
/// use polyloom::calc::{Calculator, Value, statements};
///
/// let answer = Calculator::new().run(&statements("{ [1] } <= { [i] };").next().unwrap())?.unwrap();
/// assert!(matches!(answer.value, Value::Truth(true)));
/// # Ok::<(), polyloom::calc::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The value of the expression.
    pub value: Value,
    /// The time spent in operations, without reading literals.
    pub elapsed: Duration,
}

/// Why a statement failed. It prints as `line:column: cause`.
///
/// ```
/// use polyloom::calc::{Calculator, statements};
///
/// let error = Calculator::new().run(&statements("lexmin D;").next().unwrap()).unwrap_err();
/// assert_eq!(error.to_string(), "1:8: unknown name `D`");
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct Error {
    location: Location,
    cause: String,
    is_budget_exhausted: bool,
}

impl Error {
    /// What went wrong, without the location.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Where in the script the error is.
    pub fn location(&self) -> Location {
        self.location
    }

    /// Whether a [`Budget`](polyloom_presburger::Budget) ended the statement.
    pub fn is_budget_exhausted(&self) -> bool {
        self.is_budget_exhausted
    }
}

impl Calculator {
    /// A calculator without bindings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same calculator, with operators that group so.
    #[must_use]
    pub fn with_grouping(self, grouping: Grouping) -> Self {
        Self { grouping, ..self }
    }

    /// The same calculator, where `read`, `write` and `source` may use files.
    #[must_use]
    pub fn with_files(self) -> Self {
        Self { uses_files: true, ..self }
    }

    /// Runs one statement. One that prints nothing, such as a binding, gives `None`.
    pub fn run(&mut self, statement: &Statement) -> Result<Option<Answer>, Error> {
        self.execute(statement, 0)
    }
}
