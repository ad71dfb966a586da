//! The kinds of argument that several tables take. Each gives `None` for a value of another kind.

use std::borrow::Cow;

use polyloom_presburger::{Int, Set, UnionMap, UnionSet};

use crate::calc::Value;

pub(super) fn set(value: &Value) -> Option<Cow<'_, UnionSet>> {
    match value {
        Value::Set(set) => Some(Cow::Borrowed(set)),
        Value::Empty(params) => Some(Cow::Owned(UnionSet::empty().align_params(params))),
        _ => None,
    }
}

pub(super) fn map(value: &Value) -> Option<Cow<'_, UnionMap>> {
    match value {
        Value::Map(map) => Some(Cow::Borrowed(map)),
        Value::Empty(params) => Some(Cow::Owned(UnionMap::empty().align_params(params))),
        _ => None,
    }
}

pub(super) fn params(value: &Value) -> Option<Set> {
    let set = set(value)?;
    if set.n_set() == 0 { Some(Set::empty(set.space())) } else { set.as_set().ok().filter(Set::is_params) }
}

/// A set or map that is empty and has no space.
pub(super) fn nothing(value: &Value) -> Option<&Value> {
    (set(value).is_some_and(|set| set.n_set() == 0) || map(value).is_some_and(|map| map.n_map() == 0))
        .then_some(value)
}

pub(super) fn integer(value: &Value) -> Option<i64> {
    number(value)?.to_i64()
}

pub(super) fn natural(value: &Value) -> Option<usize> {
    integer(value)?.try_into().ok()
}

pub(super) fn number(value: &Value) -> Option<&Int> {
    if let Value::Integer(value) = value { Some(value) } else { None }
}

pub(super) fn anything(value: &Value) -> Option<&Value> {
    Some(value)
}
