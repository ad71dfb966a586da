//! Integers, truth values, strings and lists.

use polyloom_presburger::limits::MAX_NESTING;
use polyloom_presburger::{Int, tick};

use super::Failure;
use super::kinds::{anything, natural, number};
use crate::calc::Value;

fn truth(value: &Value) -> Option<bool> {
    if let Value::Truth(truth) = value { Some(*truth) } else { None }
}

fn string(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

fn list(value: &Value) -> Option<&[Value]> {
    if let Value::List(items) = value { Some(items) } else { None }
}

fn product(a: &Int, b: &Int) -> Result<Int, Failure> {
    let words = |factor: &Int| factor.bits() as u64 / 64 + 1;
    tick(words(a).saturating_mul(words(b)))?;
    Ok(a * b)
}

fn concatenation(a: &str, b: &str) -> Result<Value, Failure> {
    tick((a.len() + b.len()) as u64)?;
    Ok(Value::String([a, b].concat()))
}

/// Pays for a copy of `value`, which lies in `depth` lists.
fn admit(value: &Value, depth: usize) -> Result<(), Failure> {
    if depth > MAX_NESTING {
        return Err(Failure::refused(format!("nesting is limited to {MAX_NESTING} levels")));
    }
    let bytes = if let Value::String(text) | Value::Listing(text) = value { text.len() } else { 0 };
    tick((size_of::<Value>() + bytes) as u64)?;
    list(value).unwrap_or_default().iter().try_for_each(|item| admit(item, depth + 1))
}

/// The list `(a, b, ..)`.
pub(in crate::calc) fn new_list(items: Vec<Value>) -> Result<Value, Failure> {
    let list = Value::List(items);
    admit(&list, 0).map(|()| list)
}

operations! {
    "+" (a: number, b: number) => a + b;
    "-" (a: number, b: number) => a - b;
    "*" (a: number, b: number) => product(a, b)?;
    "^" (a: number, exponent: natural) => a.budgeted_pow(exponent)?;
    "=" (a: number, b: number) => a == b;
    "<" (a: number, b: number) => a < b;
    "<=" (a: number, b: number) => a <= b;
    ">" (a: number, b: number) => a > b;
    ">=" (a: number, b: number) => a >= b;

    "+" (a: truth, b: truth) => a || b;
    "*" (a: truth, b: truth) => a && b;
    "=" (a: truth, b: truth) => a == b;

    "+" (a: string, b: string) => concatenation(a, b)?;
    "+" (a: string, b: anything) => concatenation(a, &b.to_string())?;
    "+" (a: anything, b: string) => concatenation(&a.to_string(), b)?;
    "=" (a: string, b: string) => a == b;
    "==" (a: anything, b: anything) => a.kind() == b.kind() && a.to_string() == b.to_string();
    "typeof" (a: anything) => Value::String(a.kind().to_owned());

    "[]" (items: list, position: natural) => {
        let too_short = || Failure::refused(format!("the list has {} elements", items.len()));
        items.get(position).ok_or_else(too_short)?.clone()
    };
}
