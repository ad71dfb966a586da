//! Finds the overload of a call that its operands fit.

use std::borrow::Cow;
use std::sync::LazyLock;

use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::failure::{Failure, Result};
use crate::object::{from_python, to_python};
use crate::table::{Overload, Table};
use crate::value::Value;
use crate::work;

static TABLE: LazyLock<Table> = LazyLock::new(crate::calls::table);

/// Runs the engine's call `name`.
#[pyfunction]
#[pyo3(signature = (name, /, *operands))]
pub fn call<'py>(name: &str, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let overloads =
        TABLE.overloads(name).ok_or_else(|| PyLookupError::new_err(format!("no call `{name}`")))?;
    let objects: Vec<_> = operands.iter().collect();
    let values = objects.iter().map(from_python).collect::<PyResult<Vec<_>>>()?;
    let result = work::run(operands.py(), overloads[0].lock, || dispatch(name, overloads, &values))?;
    to_python(operands.py(), result)
}

fn dispatch(name: &str, overloads: &[Overload], operands: &[Cow<Value>]) -> Result<Value> {
    let mut misread = None;
    for Overload { signature, run, .. } in overloads {
        let pairs = || operands.iter().zip(*signature);
        if signature.len() != operands.len() || !pairs().all(|(value, wanted)| value.type_of().fits(*wanted))
        {
            continue;
        }
        match pairs().map(|(value, wanted)| value.widened(*wanted)).collect::<Result<Vec<_>>>() {
            Ok(widened) => return run(&widened),
            // A text that is no basic set may be a set. The complaint of the widest reader counts.
            Err(failure @ Failure::Refused(_)) => misread = Some(failure),
            Err(failure) => return Err(failure),
        }
    }
    Err(misread.unwrap_or_else(|| {
        let types: Vec<_> = operands.iter().map(|value| format!("{:?}", value.type_of())).collect();
        Failure::WrongTypes(format!("`{name}` does not take ({})", types.join(", ")))
    }))
}
