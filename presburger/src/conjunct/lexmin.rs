//! Lexicographic optima of disjunctions.

use super::optima::Optima;
use super::{Conjunct, Expr, Part, Parts, Piece, parametric};
use crate::solve::{Goal, Solver};
use crate::{Int, Result};

/// The best values of the last `n_out` variables, on disjoint sets of values of the others.
pub(crate) fn lexopt(parts: &[Part], n_out: usize, goal: Goal) -> Result<Vec<Piece>> {
    Ok(lexopt_on(parts, n_out, None, goal)?.pieces)
}

/// [`lexopt`] within `domain`, whose locals must be floors.
pub(crate) fn lexopt_on(parts: &[Part], n_out: usize, domain: Option<&Part>, goal: Goal) -> Result<Optima> {
    let mut best = Optima::nowhere(domain.map(|domain| Parts::from_iter([domain.clone()])));
    for part in parts {
        let mut part = Conjunct::clone(part);
        if goal == Goal::Max {
            for column in 1 + part.n_var() - n_out..1 + part.n_var() {
                part.matrices_mut().into_iter().for_each(|matrix| matrix.negate_column(column));
            }
        }
        let mut least = match n_out == part.n_var() && domain.is_none() {
            true => least_point(&part)?,
            false => parametric::lexmin(part, n_out, domain)?,
        };
        if goal == Goal::Max {
            least
                .pieces
                .iter_mut()
                .flat_map(|piece| &mut piece.values)
                .for_each(|value| value.numerator.negate());
        }
        best = best.best_of(least, goal)?;
    }
    Ok(best)
}

/// The minimum where there is no parameter.
fn least_point(part: &Conjunct) -> Result<Optima> {
    let piece = |point: Vec<Int>| Piece {
        domain: Parts::from_iter([Conjunct::universe(0).into()]),
        values: point.into_iter().take(part.n_var()).map(|value| Expr::constant(0, value)).collect(),
    };
    let least = Solver::new(part.system())?.lexmin(part.n_var())?;
    Ok(Optima { pieces: least.map(piece).into_iter().collect(), unsolved: None })
}
