//! Values to and from Python's objects.

use std::borrow::Cow;
use std::sync::Arc;

use num_traits::Num;
use polyloom::presburger::{Int, Rational};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};

use crate::failure::Error;
use crate::value::{CLASSES, Value};

/// More lists around one another than any call takes. It stops a list that holds itself.
const MAX_NESTING: usize = 8;

/// An immutable value of the engine.
#[pyclass(frozen, subclass, module = "polyloom._native")]
pub struct Object(pub Arc<Value>);

#[pymethods]
impl Object {
    #[new]
    fn new(other: &Self) -> Self {
        Self(other.0.clone())
    }
}

static REGISTERED: [PyOnceLock<Py<PyType>>; CLASSES.len()] = [const { PyOnceLock::new() }; CLASSES.len()];

/// Makes `cls` the class of the results that have its name.
#[pyfunction]
pub fn register(cls: Bound<PyType>) -> PyResult<Bound<PyType>> {
    let name = cls.name()?;
    let position = CLASSES.iter().position(|known| name == *known);
    let slot = &REGISTERED[position.ok_or_else(|| PyTypeError::new_err(format!("no value is a {name}")))?];
    slot.get_or_init(cls.py(), || cls.clone().unbind());
    Ok(cls)
}

pub fn from_python<'a>(object: &'a Bound<PyAny>) -> PyResult<Cow<'a, Value>> {
    match object.cast::<Object>() {
        Ok(native) => Ok(Cow::Borrowed(&native.get().0)),
        Err(_) => plain_value(object, 0).map(Cow::Owned),
    }
}

fn plain_value(object: &Bound<PyAny>, depth: usize) -> PyResult<Value> {
    let py = object.py();
    Ok(if let Ok(truth) = object.cast::<PyBool>() {
        Value::Bool(truth.is_true())
    } else if object.is_instance_of::<PyInt>() {
        Value::Number(integer(object)?.into())
    } else if let Ok(text) = object.cast::<PyString>() {
        Value::Text(text.to_str()?.into())
    } else if let Ok(native) = object.cast::<Object>() {
        Value::clone(&native.get().0)
    } else if object.is_none() {
        Value::None
    } else if depth > MAX_NESTING {
        return Err(PyTypeError::new_err("the lists are nested too deeply"));
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        Value::List(object.try_iter()?.map(|item| plain_value(&item?, depth + 1)).collect::<PyResult<_>>()?)
    } else if let Some(operand) = object.getattr_opt(intern!(py, "_operand"))? {
        // A class that is written in Python says what it stands for.
        plain_value(&operand, depth + 1)?
    } else if let Some(denominator) = object.getattr_opt(intern!(py, "denominator"))? {
        Value::Number(Rational::new(integer(&object.getattr("numerator")?)?, integer(&denominator)?))
    } else {
        return Err(PyTypeError::new_err(format!("a {} cannot be an operand", object.get_type().name()?)));
    })
}

/// Large integers travel in hexadecimal, which Python converts at any length.
fn integer(object: &Bound<PyAny>) -> PyResult<Int> {
    object.extract::<i64>().map(Int::from).or_else(|_| {
        let digits: String = object.call_method1("__format__", ("x",))?.extract()?;
        Int::from_str_radix(&digits, 16).map_err(|error| Error::new_err(error.to_string()))
    })
}

fn python_integer<'py>(py: Python<'py>, number: &Int) -> PyResult<Bound<'py, PyAny>> {
    if let Some(small) = number.to_i64() {
        return Ok(PyInt::new(py, small).into_any());
    }
    // Unlike `int`, `Decimal` reads any number of digits.
    py.import("decimal")?.getattr("Decimal")?.call1((number.to_string(),))?.call_method0("__int__")
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    // A list can be millions long.
    let convert = |item| py.check_signals().and_then(|()| to_python(py, item));
    let all = |items: Vec<Value>| items.into_iter().map(convert).collect::<PyResult<Vec<_>>>();
    Ok(match value {
        Value::None => py.None().into_bound(py),
        Value::Bool(truth) => PyBool::new(py, truth).to_owned().into_any(),
        Value::Number(number) if number.is_integer() => python_integer(py, number.numer())?,
        Value::Number(number) => {
            static FRACTION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
            let parts = (python_integer(py, number.numer())?, python_integer(py, number.denom())?);
            FRACTION.import(py, "fractions", "Fraction")?.call1(parts)?
        }
        Value::Float(number) => PyFloat::new(py, number).into_any(),
        Value::Text(text) => PyString::new(py, &text).into_any(),
        Value::List(items) => PyList::new(py, all(items)?)?.into_any(),
        Value::Tuple(items) => PyTuple::new(py, all(items)?)?.into_any(),
        value => {
            // The classes' own `__new__` reads text, so that of their base is called.
            static NEW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            let new =
                NEW.get_or_try_init(py, || py.get_type::<Object>().getattr("__new__").map(Bound::unbind))?;
            let class = REGISTERED[value.type_of() as usize].get(py);
            new.bind(py).call1((class, Object(Arc::new(value))))?
        }
    })
}
