//! Identifiers that carry a Python object, and those that stand in for a missing name.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use polyloom::presburger::*;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::failure::{Result, refuse};
use crate::object::{Object, to_python};
use crate::value::Value;

/// The identifiers with data, by name and address. One that is alive keeps its object at that address.
static WITH_USER: LazyLock<Mutex<HashMap<(String, usize), WeakId>>> = LazyLock::new(Mutex::default);

/// The one identifier with this name and this very object.
#[pyfunction]
pub fn id_with_user<'py>(name: &str, user: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, key) = (user.py(), (name.to_owned(), user.as_ptr() as usize));
    let holder = PyTuple::new(py, [user])?;
    let mut known = WITH_USER.lock().unwrap_or_else(PoisonError::into_inner);
    let id = known.get(&key).and_then(WeakId::upgrade).unwrap_or_else(|| {
        if known.len() == known.capacity() {
            known.retain(|_, weak| weak.is_alive());
            let alive = known.len();
            known.reserve(alive);
        }
        let id = Id::with_user(name, holder.clone().unbind());
        known.insert(key, id.downgrade());
        id
    });
    drop(known);
    to_python(py, Value::Id(id))
}

/// The tuple that holds the object of an identifier, if it has one.
///
/// A pickle keeps the identity of a tuple, but not that of a number.
#[pyfunction]
pub fn holder_of(py: Python, id: &Object) -> PyResult<Option<Py<PyTuple>>> {
    Ok(id.0.get::<&Id>()?.user::<Py<PyTuple>>().map(|holder| holder.clone_ref(py)))
}

/// The data of a placeholder. isl allows parameters without a name, and the engine does not.
struct Unnamed;

/// Shared by all spaces, so that unnamed parameters at the same position match.
static PLACEHOLDERS: LazyLock<Vec<Id>> = LazyLock::new(|| {
    (0..limits::MAX_DIMENSIONS).map(|position| Id::with_user(format!("p{position}"), Unnamed)).collect()
});

/// The identifier of a dimension, unless it has none or a placeholder.
pub fn given_id(space: &Space, kind: Dim, position: usize) -> Option<&Id> {
    space.dim_id(kind, position).filter(|id| id.user::<Unnamed>().is_none())
}

/// Placeholders for `n` new parameters of `space` at `position`.
fn placeholders(space: &Space, position: usize, n: usize) -> Result<Vec<Id>> {
    let count = space.dim(Dim::Param);
    if position > count {
        return refuse(format!("{space} has no parameter at position {position}"));
    }
    if n > PLACEHOLDERS.len().saturating_sub(count) {
        return refuse(format!("a space may have {} dimensions", PLACEHOLDERS.len()));
    }
    let candidates = PLACEHOLDERS[position..].iter().chain(&PLACEHOLDERS[..position]);
    Ok(candidates.filter(|id| !space.param_ids().contains(id)).take(n).cloned().collect())
}

/// The parameters of `space`, with `n` unnamed ones at `position`.
pub fn with_unnamed_params(space: &Space, position: usize, n: usize) -> Result<Space> {
    let mut ids = space.param_ids().to_vec();
    ids.splice(position..position, placeholders(space, position, n)?);
    Ok(Space::from_params(ids))
}

/// The placeholders that unnamed ones among `n` dimensions need to move to `position` of kind `to`.
pub fn names_for_move(
    space: &Space,
    (to, position): (Dim, usize),
    (from, first): (Dim, usize),
    n: usize,
) -> Result<Vec<(usize, Id)>> {
    let moved = first..first.saturating_add(n).min(space.dim(from));
    let unnamed: Vec<_> =
        moved.filter(|&at| to == Dim::Param && given_id(space, from, at).is_none()).collect();
    if unnamed.is_empty() {
        return Ok(Vec::new());
    }
    let ids = placeholders(space, position, unnamed.len())?;
    Ok(unnamed.into_iter().zip(ids).collect())
}

/// For the results of calls that shift parameters.
pub trait Renumber: Sized {
    /// The same value, with each unnamed parameter under the placeholder of its position.
    fn renumbered(self) -> Result<Self>;
}

/// The positions whose placeholders are those of other positions.
fn misplaced(space: &Space) -> Vec<usize> {
    let ids = space.param_ids().iter().enumerate();
    ids.filter(|(at, id)| {
        id.user::<Unnamed>().is_some() && PLACEHOLDERS.get(*at).is_some_and(|own| own != *id)
    })
    .map(|(at, _)| at)
    .collect()
}

macro_rules! renumber {
    ($value:ident: $($($type:ident)* => $space:expr, $rename:ident;)*) => {$($(
        impl Renumber for $type {
            fn renumbered(self) -> Result<Self> {
                let mut $value = self;
                let positions = misplaced($space);
                // Names must be distinct at each step, so all step aside first.
                let aside = positions.iter().map(|&at| (at, Id::with_user("", Unnamed)));
                for (at, id) in aside.chain(positions.iter().map(|&at| (at, PLACEHOLDERS[at].clone()))) {
                    $value = $value.$rename(Dim::Param, at, &id)?;
                }
                Ok($value)
            }
        }
    )*)*};
}

renumber! {
    value:
    Space => &value, set_dim_id;
    BasicSet Set BasicMap Map => value.space(), set_dim_id;
    Aff => value.domain_space(), set_domain_dim_id;
    PwAff MultiAff PwMultiAff MultiPwAff => value.space(), set_domain_dim_id;
}
