//! Finding an integer point: the cheap rungs of the ladder.
//!
//! Most systems have an integral sample, or get one after a few branches. Those with big numbers try
//! `coarse.rs` first. What is left goes to the
//! complete search in `lattice.rs`.

use std::cell::LazyCell;

use super::branch::{Search, branch_and_bound};
use super::{System, Tableau, coarse, lattice};
use crate::{Int, Result};

/// An integer point of `tableau`. `system` gives its constraints, if they turn out to be needed.
pub(crate) fn integer_point(tableau: &Tableau, system: impl FnOnce() -> System) -> Result<Option<Vec<Int>>> {
    let system = LazyCell::new(system);
    let mut search = Search::GaveUp;
    if tableau.has_big_numbers() && !tableau.is_empty() && tableau.fractional_variable().is_some() {
        search = coarse::search(&system)?;
    }
    if matches!(search, Search::GaveUp) {
        search = branch_and_bound(tableau, 2 + tableau.n_var())?;
    }
    match search {
        Search::Found(point) => Ok(Some(point)),
        Search::Empty => Ok(None),
        Search::GaveUp => lattice::integer_point(system.clone()),
    }
}

/// Whether [`integer_point`] would find one.
pub(crate) fn has_integer_point(tableau: &Tableau, system: impl FnOnce() -> System) -> Result<bool> {
    Ok(!tableau.is_empty()
        && (tableau.fractional_variable().is_none() || integer_point(tableau, system)?.is_some()))
}
