//! Enumerating integer points.
//!
//! A depth-first search fixes one variable after the other, each at the values that it takes at
//! some integer point. The last variable comes in *runs* of consecutive values. The points of a
//! run are charged to the budget when the run is found, and are made only after the search has
//! ended. So a set that is too large to list is refused before its points take any memory.

use super::{Conjunct, Part};
use crate::arith::Vector;
use crate::budget::Charge;
use crate::solve::Solver;
use crate::{Error, Int, Optimum, Result, tick};

/// What a listed point takes besides its coordinates: its place in two lists, and its space.
const POINT_OVERHEAD: usize = 160;

/// The points from `first` on that differ from it only in the last coordinate.
struct Run {
    first: Vec<Int>,
    len: usize,
}

/// The points in lexicographic order. Their memory is added to `charge`.
pub(crate) fn points(parts: &[Part], charge: &mut Charge) -> Result<Vec<Vec<Int>>> {
    let mut runs = Vec::new();
    for part in parts {
        find_runs(part, |first, len| {
            let len = len.to_i64().and_then(|len| usize::try_from(len).ok()).unwrap_or(usize::MAX);
            charge.grow(len.saturating_mul(POINT_OVERHEAD + size_of_val(first)))?;
            tick(len as u64)?;
            runs.push(Run { first: first.to_vec(), len });
            Ok(())
        })?;
    }
    let mut points = Vec::new();
    for Run { first: mut point, len } in runs {
        for _ in 0..len {
            points.push(point.clone());
            point.last_mut().into_iter().for_each(|last| *last += 1);
        }
    }
    points.sort();
    points.dedup();
    Ok(points)
}

/// Calls `visit` with the first point and the length of each run.
fn find_runs(part: &Conjunct, mut visit: impl FnMut(&[Int], Int) -> Result<()>) -> Result<()> {
    let (n_var, root) = (part.n_var(), Solver::new(part.system())?);
    if n_var == 0 {
        return if root.has_point()? { visit(&[], Int::ONE) } else { Ok(()) };
    }
    // Unless a local constrains the last variable, its values form an interval.
    let has_gaps = part.locals.numerators.uses_column(n_var)
        || part.constraints().any(|row| row.sign(n_var) != 0 && !row.tail(1 + n_var).is_zero());
    // For each open variable, the slice in which those before it are fixed, and its least untried value.
    let mut open: Vec<(Solver, Option<Int>)> = vec![(root, None)];
    let mut point = Vec::new();
    while let Some((mut slice, from)) = open.pop() {
        tick(4 * slice.tableau.cost())?;
        let var = open.len();
        let variable = Vector::term(2 + var, 1 + var, 1);
        let mut rest = slice.clone();
        if let Some(from) = &from {
            rest.add_inequality(variable.clone().plus(&-from).row())?;
        }
        let value = match rest.minimum(variable.row())? {
            Optimum::Empty => continue,
            Optimum::Finite(value) => value,
            Optimum::Unbounded => return Err(Error::unbounded()),
        };
        if from.is_none() && slice.tableau.maximum(variable.row())? == Optimum::Unbounded {
            return Err(Error::unbounded());
        }
        point.truncate(var);
        point.push(value.clone());
        if var + 1 < n_var {
            rest.add_equality(variable.plus(&-&value).row())?;
            open.extend([(slice, Some(value + 1)), (rest, None)]);
        } else if has_gaps {
            visit(&point, Int::ONE)?;
            open.push((slice, Some(value + 1)));
        } else {
            let last =
                -rest.minimum(variable.row().negated().row())?.finite().ok_or_else(Error::unbounded)?;
            visit(&point, last - value + 1)?;
        }
    }
    Ok(())
}
