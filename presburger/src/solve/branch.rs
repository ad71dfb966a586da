//! Depth-first branch and bound, for a bounded number of branches.

use super::{Tableau, floor};
use crate::arith::Vector;
use crate::{Int, Result, tick};

pub(super) enum Search {
    Found(Vec<Int>),
    Empty,
    GaveUp,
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
