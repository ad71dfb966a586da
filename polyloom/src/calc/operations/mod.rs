//! The calls and operators, by name and by the kinds of their arguments.
//!
//! Each submodule declares one table with [`operations!`], and is listed in [`TABLES`].

use super::value::Value;

/// Declares the table `call`. The first row with the name whose kinds fit the arguments is taken.
/// A kind is a function that gives `None` for a value of another kind.
macro_rules! operations {
    ($($($name:literal)|+ ($($argument:ident: $kind:ident),*) => $result:expr;)*) => {
        pub(super) fn call(name: &str, arguments: &[Value]) -> Result<Value, super::Failure> {
            let mut failure = super::Failure::UnknownName;
            $(if matches!(name, $($name)|+) {
                if let [$($argument),*] = arguments $(&& let Some($argument) = $kind($argument))* {
                    return Ok($crate::calc::value::IntoValue::into_value($result));
                }
                failure = super::Failure::WrongArguments;
            })*
            Err(failure)
        }
    };
}

mod counting;
mod kinds;
mod programs;
mod scalars;
mod sets;

pub(super) use scalars::new_list;

type Table = fn(&str, &[Value]) -> Result<Value, Failure>;

const TABLES: &[Table] = &[sets::call, counting::call, programs::call, scalars::call];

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

/// Whether an operation has this name.
pub(super) fn exists(name: &str) -> bool {
    !matches!(call_exactly(name, &[]), Err(Failure::UnknownName))
}

/// Calls an operation or an operator. Where a pair does not fit, its first element stands for it.
pub(super) fn call(name: &str, arguments: &[Value]) -> Result<Value, Failure> {
    match call_exactly(name, arguments) {
        Err(Failure::WrongArguments) if arguments.iter().any(|value| value.first_of_pair().is_some()) => {
            let firsts = arguments.iter().map(|value| value.first_of_pair().unwrap_or(value).clone());
            call_exactly(name, &firsts.collect::<Vec<_>>())
        }
        result => result,
    }
}

fn call_exactly(name: &str, arguments: &[Value]) -> Result<Value, Failure> {
    let mut failure = Failure::UnknownName;
    for table in TABLES {
        match table(name, arguments) {
            Err(Failure::UnknownName) => {}
            Err(Failure::WrongArguments) => failure = Failure::WrongArguments,
            result => return result,
        }
    }
    Err(failure)
}
