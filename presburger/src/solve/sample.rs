//! Finding an integer point: the cheap rungs of the ladder.
//!
//! Most systems have an integral sample, or get one after a few branches. Those with big numbers try
//! `coarse.rs` first. What is left goes to the
//! complete search in `lattice.rs`.

use std::cell::LazyCell;

use super::{Tableau, coarse, floor, lattice};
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

/// Whether a few branches show that there is no integer point.
pub(crate) fn is_shown_empty(tableau: &Tableau) -> Result<bool> {
    Ok(tableau.is_empty()
        || (tableau.fractional_variable().is_some()
            && matches!(branch_and_bound(tableau, 2 + tableau.n_var())?, Search::Empty)))
}

/// Depth-first branch and bound, which gives up after `limit` branches.
pub(super) fn branch_and_bound(tableau: &Tableau, limit: usize) -> Result<Search> {
    if !tableau.is_empty() && tableau.fractional_variable().is_none() {
        return Ok(Search::Found(tableau.rounded_sample()));
    }
    branch(tableau, limit, |node| {
        Ok(node
            .fractional_variable()
            .map_or(Verdict::Accept, |var| Verdict::Split(var, floor(&node.value(var)))))
    })
}

/// What to do with a node of a search.
pub(super) enum Verdict {
    /// Its sample is the answer.
    Accept,
    Reject,
    /// Try a variable above a value, and then up to it.
    Split(usize, Int),
}

pub(super) fn branch(
    root: &Tableau,
    limit: usize,
    judge: impl Fn(&mut Tableau) -> Result<Verdict>,
) -> Result<Search> {
    if root.is_empty() {
        return Ok(Search::Empty);
    }
    let mut untried: Vec<(Tableau, Vector)> = Vec::new();
    let mut current = root.clone();
    for _ in 0..limit {
        tick(current.cost())?;
        let mut is_dead = match judge(&mut current)? {
            Verdict::Accept => return Ok(Search::Found(current.rounded_sample())),
            Verdict::Reject => true,
            Verdict::Split(var, value) => {
                let below = Vector::term(2 + var, 1 + var, -1).plus(&value);
                let above = below.row().complement();
                untried.push((current.clone(), below));
                current.add_inequality(above.row())?;
                current.is_empty()
            }
        };
        while is_dead {
            let Some((parent, bound)) = untried.pop() else {
                return Ok(Search::Empty);
            };
            current = parent;
            current.add_inequality(bound.row())?;
            is_dead = current.is_empty();
        }
    }
    Ok(Search::GaveUp)
}
