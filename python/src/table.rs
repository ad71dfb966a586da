//! Finds the overload of a call that its operands fit.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::failure::{Failure, Result};
use crate::object::{from_python, to_python};
use crate::value::{Type, Value};
use crate::work::{self, Lock};

pub struct Overload {
    pub signature: &'static [Type],
    pub run: fn(&[Cow<Value>]) -> Result<Value>,
    pub lock: Lock,
}

/// The overloads of each name, narrowest first.
#[derive(Default)]
pub struct Table(HashMap<&'static str, Vec<Overload>>);

impl Table {
    pub fn add(&mut self, name: &'static str, overload: Overload) {
        self.0.entry(name).or_default().push(overload);
    }
}

/// Adds overloads to a table. One without a body calls the first operand's method of its name.
///
/// With `for`, the calls are added once for each row of types.
macro_rules! calls {
    ($table:ident, $lock:ident, for $names:tt in [$($row:tt),*] $calls:tt) => {
        $(calls!(@row $table, $lock, $names, $row, $calls);)*
    };
    (@row $table:ident, $lock:ident, ($($name:ident),*), ($($type:ty),*), $calls:tt) => {{
        $(type $name = $type;)*
        calls!($table, $lock, $calls);
    }};
    (@row $table:ident, $lock:ident, $name:ident, $type:ty, $calls:tt) => {
        calls!(@row $table, $lock, ($name), ($type), $calls)
    };
    ($table:ident, $lock:ident, { $($name:ident($($operand:ident: $type:ty),*) $(=> $body:expr)?;)* }) => {$(
        $table.add(stringify!($name), $crate::table::Overload {
            signature: &[$(<$type as $crate::value::Operand>::TYPE),*],
            run: |operands| {
                let [$($operand),*] = operands else { unreachable!("the signature was checked") };
                $(let $operand: $type = $operand.get()?;)*
                $crate::value::Outcome::into_value(calls!(@body $name($($operand),*) $($body)?))
            },
            lock: $crate::work::Lock::$lock,
        });
    )*};
    (@body $name:ident($receiver:ident $(, $operand:ident)*)) => { $receiver.$name($($operand),*) };
    (@body $name:ident $operands:tt $body:expr) => { $body };
}
pub(crate) use calls;

static TABLE: LazyLock<Table> = LazyLock::new(crate::calls::table);

/// Runs the engine's call `name`.
#[pyfunction]
#[pyo3(signature = (name, /, *operands))]
pub fn call<'py>(name: &str, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let overloads = TABLE.0.get(name).ok_or_else(|| PyLookupError::new_err(format!("no call `{name}`")))?;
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
