//! Finding an integer point: the cheap rungs of the ladder.
//!
//! Most systems have an integral sample, or get one after a few branches. What is left goes to the
//! complete search in `lattice.rs`.

use super::{Tableau, floor, lattice};
use crate::arith::{Matrix, Vector};
use crate::{Int, Result, tick};

/// Equalities and inequalities on the same variables.
#[derive(Clone, Debug)]
pub(crate) struct System {
    pub equalities: Matrix,
    pub inequalities: Matrix,
}

pub(super) enum Search {
    Found(Vec<Int>),
    Empty,
    GaveUp,
}

/// An integer point of `tableau`. `system` gives its constraints, if they turn out to be needed.
pub(crate) fn integer_point(tableau: &Tableau, system: impl FnOnce() -> System) -> Result<Option<Vec<Int>>> {
    match branch_and_bound(tableau, 2 + tableau.n_var())? {
        Search::Found(point) => Ok(Some(point)),
        Search::Empty => Ok(None),
        Search::GaveUp => lattice::integer_point(system()),
    }
}

/// Whether [`integer_point`] would find one.
pub(crate) fn has_integer_point(tableau: &Tableau, system: impl FnOnce() -> System) -> Result<bool> {
    Ok(!tableau.is_empty()
        && (tableau.fractional_variable().is_none() || integer_point(tableau, system)?.is_some()))
}

/// Whether a few branches show that there is no integer point.
pub(crate) fn is_shown_empty(tableau: &Tableau) -> Result<bool> {
    Ok(tableau.is_empty()
        || (tableau.fractional_variable().is_some()
            && matches!(branch_and_bound(tableau, 2 + tableau.n_var())?, Search::Empty)))
}

/// Depth-first branch and bound, which gives up after `limit` branches.
pub(super) fn branch_and_bound(tableau: &Tableau, limit: usize) -> Result<Search> {
    if tableau.is_empty() {
        return Ok(Search::Empty);
    }
    if tableau.fractional_variable().is_none() {
        return Ok(Search::Found(tableau.rounded_sample()));
    }
    let mut untried: Vec<(Tableau, Vector)> = Vec::new();
    let mut current = tableau.clone();
    for _ in 0..limit {
        tick(current.cost())?;
        let Some(var) = current.fractional_variable() else {
            return Ok(Search::Found(current.rounded_sample()));
        };
        let below = Vector::term(2 + var, 1 + var, -1).plus(&floor(&current.value(var)));
        let above = below.row().complement();
        untried.push((current.clone(), below));
        current.add_inequality(above.row())?;
        while current.is_empty() {
            let Some((parent, bound)) = untried.pop() else {
                return Ok(Search::Empty);
            };
            current = parent;
            current.add_inequality(bound.row())?;
        }
    }
    Ok(Search::GaveUp)
}
