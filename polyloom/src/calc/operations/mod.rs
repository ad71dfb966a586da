//! The calls and operators, by name and by the kinds of their arguments.
//!
//! Each submodule declares one table with [`operations!`], and is listed in [`TABLES`].

use super::value::Value;

/// Declares a `TABLE`. Of the rows with a name, the first whose kinds fit the arguments is taken.
/// A kind is a function that gives `None` for a value of another kind.
macro_rules! operations {
    ($($($name:literal)|+ ($($argument:ident: $kind:ident),*) => $result:expr;)*) => {
        pub(super) static TABLE: &[(&[&str], super::Row)] = &[$((&[$($name),+], |arguments| {
            if let [$($argument),*] = arguments $(&& let Some($argument) = $kind($argument))* {
                return Ok($crate::calc::value::IntoValue::into_value($result));
            }
            Err(super::Failure::WrongArguments)
        })),*];
    };
}

mod counting;
mod kinds;
mod programs;
mod scalars;
mod sets;

pub(super) use scalars::new_list;

type Row = fn(&[Value]) -> Result<Value, Failure>;

static TABLES: [&[(&[&str], Row)]; 4] = [sets::TABLE, counting::TABLE, programs::TABLE, scalars::TABLE];

/// Why a call gave no value.
pub(super) enum Failure {
    UnknownName,
    WrongArguments,
    Refused { cause: String, is_budget_exhausted: bool },
}

impl Failure {
    pub(super) fn refused(cause: impl Into<String>) -> Self {
        Self::Refused { cause: cause.into(), is_budget_exhausted: false }
    }
}

impl<E: Into<crate::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: crate::Error = error.into();
        Self::Refused { cause: error.to_string(), is_budget_exhausted: error.is_budget_exhausted() }
    }
}

/// The rows of one operation or operator.
pub(super) struct Operation(Vec<Row>);

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let rows = TABLES.iter().copied().flatten().filter(|(names, _)| names.contains(&name));
        Some(Self(rows.map(|(_, row)| *row).collect())).filter(|operation| !operation.0.is_empty())
    }

    /// Where a pair does not fit, its first element stands for it.
    pub fn call(&self, arguments: &[Value]) -> Result<Value, Failure> {
        match self.call_exactly(arguments) {
            Err(Failure::WrongArguments) if arguments.iter().any(|value| value.first_of_pair().is_some()) => {
                let firsts = arguments.iter().map(|value| value.first_of_pair().unwrap_or(value).clone());
                self.call_exactly(&firsts.collect::<Vec<_>>())
            }
            result => result,
        }
    }

    fn call_exactly(&self, arguments: &[Value]) -> Result<Value, Failure> {
        let mut results = self.0.iter().map(|row| row(arguments));
        results
            .find(|result| !matches!(result, Err(Failure::WrongArguments)))
            .unwrap_or(Err(Failure::WrongArguments))
    }
}
