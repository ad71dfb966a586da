//! The errors of all layers, as Python's exceptions.

use polyloom::{astgen, plot, presburger, schedule_tree, scheduling};
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::{PyErr, create_exception};

create_exception!(polyloom, Error, PyException, "A call gave no result. The message names the cause.");
create_exception!(polyloom, BudgetError, Error, "The steps, the time or the memory of a budget ran out.");

/// An exception, made without the interpreter's lock.
pub enum Failure {
    Refused(String),
    Exhausted(String),
    WrongTypes(String),
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn refuse<T>(cause: impl ToString) -> Result<T> {
    Err(Failure::Refused(cause.to_string()))
}

macro_rules! from_errors {
    ($($layer:ident),*) => {$(
        impl From<$layer::Error> for Failure {
            fn from(error: $layer::Error) -> Self {
                (if error.is_budget_exhausted() { Self::Exhausted } else { Self::Refused })(error.to_string())
            }
        }
    )*};
}

from_errors!(presburger, schedule_tree, scheduling, astgen, plot);

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(cause) => Error::new_err(cause),
            Failure::Exhausted(cause) => BudgetError::new_err(cause),
            Failure::WrongTypes(cause) => PyTypeError::new_err(cause),
        }
    }
}
