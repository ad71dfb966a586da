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

use polyloom_presburger::Budget;

mod interpreter;
mod operations;
mod script;
#[cfg(test)]
mod tests;
mod value;

pub use script::{Statement, statements};
pub use value::Value;

/// Runs statements, and remembers the names that they bind.
#[derive(Debug, Default)]
pub struct Calculator {
    bindings: HashMap<String, Value>,
    budget: Budget,
}

/// What a statement that is not a binding gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The value of the expression.
    pub value: Value,
    /// The time spent in operations, without reading literals.
    pub elapsed: Duration,
}

/// Why a statement failed, and where in the script.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
#[non_exhaustive]
pub struct Error {
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// What went wrong.
    pub cause: String,
}

impl Calculator {
    /// A calculator without bindings or limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs each later statement within `budget`.
    pub fn set_budget(&mut self, budget: Budget) {
        self.budget = budget;
    }

    /// Runs one statement. A binding gives `None`.
    pub fn run(&mut self, statement: &Statement) -> Result<Option<Answer>, Error> {
        let (name, answer) = self.budget.run(|| interpreter::run(statement, &self.bindings))?;
        let Some(name) = name else {
            return Ok(Some(answer));
        };
        self.bindings.insert(name.to_owned(), answer.value);
        Ok(None)
    }
}
