//! Lexicographic optima of disjunctions.

use super::{Conjunct, Expr, Part, Parts, Probe, compute_divs, parametric, subtract};
use crate::solve::{Goal, Solver};
use crate::{Int, Result};

/// A tuple of expressions, and where it applies.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub domain: Parts,
    pub values: Vec<Expr>,
}

/// The best values of the last `n_out` variables, on disjoint sets of values of the others.
pub(crate) fn lexopt(parts: &[Part], n_out: usize, goal: Goal) -> Result<Vec<Piece>> {
    let mut best = Vec::new();
    for part in parts {
        best = best_of(best, lexopt_part(part, n_out, goal)?, goal)?;
    }
    Ok(best)
}

fn lexopt_part(part: &Conjunct, n_out: usize, goal: Goal) -> Result<Vec<Piece>> {
    if goal == Goal::Max {
        let mut mirrored = part.clone();
        for column in 1 + part.n_var() - n_out..1 + part.n_var() {
            mirrored.matrices_mut().into_iter().for_each(|matrix| matrix.negate_column(column));
        }
        let mut pieces = lexopt_part(&mirrored, n_out, Goal::Min)?;
        pieces.iter_mut().flat_map(|piece| &mut piece.values).for_each(|value| value.numerator.negate());
        return Ok(pieces);
    }
    if n_out < part.n_var() {
        return parametric::lexmin(part, n_out);
    }
    let least = Solver::new(part.system())?.lexmin(n_out)?;
    let piece = |point: Vec<Int>| Piece {
        domain: Parts::from_iter([Conjunct::universe(0).into()]),
        values: point.into_iter().take(n_out).map(|value| Expr::constant(0, value)).collect(),
    };
    Ok(least.map(piece).into_iter().collect())
}

/// The better of two functions where both are defined, and elsewhere the one that is.
pub(crate) fn best_of(mut left: Vec<Piece>, mut right: Vec<Piece>, goal: Goal) -> Result<Vec<Piece>> {
    if left.is_empty() || right.is_empty() {
        left.append(&mut right);
        return Ok(left);
    }
    for piece in left.iter_mut().chain(&mut right) {
        piece.domain = compute_divs(&piece.domain)?;
    }
    let mut left_loses = vec![Parts::new(); left.len()];
    let mut right_loses = vec![Parts::new(); right.len()];
    for (a, a_loses) in left.iter().zip(&mut left_loses) {
        for (b, b_loses) in right.iter().zip(&mut right_loses) {
            let (minuends, subtrahends) = if goal == Goal::Min { (a, b) } else { (b, a) };
            let margins: Vec<Expr> =
                minuends.values.iter().zip(&subtrahends.values).map(|(x, y)| x.minus(y)).collect();
            for a_part in &a.domain {
                for b_part in b.domain.iter().filter(|b_part| !a_part.plain_is_disjoint(b_part)) {
                    let [a_worse, b_worse] = contest(a_part.conjunction(b_part), &margins)?;
                    // Where one side always wins, its whole domain is the simpler thing to remove.
                    match (a_worse.is_empty(), b_worse.is_empty()) {
                        (true, true) => {}
                        (false, true) => a_loses.push(b_part.clone()),
                        (true, false) => b_loses.push(a_part.clone()),
                        (false, false) => {
                            for (worse, loses) in [(a_worse, &mut *a_loses), (b_worse, &mut *b_loses)] {
                                for region in worse {
                                    loses.extend(region.into_part()?);
                                }
                            }
                        }
                    }
                }
            }
        }
    }
    let mut best: Vec<Piece> = Vec::new();
    for (piece, lost) in left.into_iter().zip(left_loses).chain(right.into_iter().zip(right_loses)) {
        let domain = subtract(&piece.domain, &lost)?;
        if !domain.is_empty() {
            best.push(Piece { domain, ..piece });
        }
    }
    Ok(best)
}

/// Splits `common` into where `margins` is lexicographically positive, and where it is not.
fn contest(common: Conjunct, margins: &[Expr]) -> Result<[Vec<Conjunct>; 2]> {
    let mut regions = [Vec::new(), Vec::new()];
    let mut tied = Probe::new(common)?;
    for margin in margins {
        if tied.tableau.is_empty() {
            return Ok(regions);
        }
        if margin.is_constant() {
            let sign = margin.numerator.row().sign(0);
            if sign != 0 {
                regions[usize::from(sign < 0)].push(tied.conjunct);
                return Ok(regions);
            }
            continue;
        }
        let margin = tied.embed(margin)?;
        let strict = [margin.clone().plus(&Int::MINUS_ONE), margin.row().complement()];
        for (regions, strict) in regions.iter_mut().zip(strict) {
            if tied.tableau.reaches(strict.row(), 0)? {
                let mut region = tied.conjunct.clone();
                region.inequalities.push(strict.row());
                regions.push(region);
            }
        }
        tied.add_equality(margin.row())?;
    }
    if !tied.tableau.is_empty() {
        regions[1].push(tied.conjunct);
    }
    Ok(regions)
}
