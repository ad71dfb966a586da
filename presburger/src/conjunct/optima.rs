//! Piecewise optima, and the better of two.

use super::difference::{as_it_is, difference};
use super::{Conjunct, Expr, Part, Parts, Probe, intersect};
use crate::solve::Goal;
use crate::{Int, Result};

/// A tuple of expressions, and where it applies.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub domain: Parts,
    pub values: Vec<Expr>,
}

/// The best solution for each value of the parameters that has one.
pub(crate) struct Optima {
    /// With disjoint domains, whose locals are floors.
    pub pieces: Vec<Piece>,
    /// The rest of the domain, if one was given.
    pub unsolved: Option<Parts>,
}

impl Optima {
    pub(super) fn nowhere(unsolved: Option<Parts>) -> Self {
        Self { pieces: Vec::new(), unsolved }
    }

    /// Adds the optima on another domain.
    pub(super) fn extend(&mut self, other: Self) {
        self.pieces.extend(other.pieces);
        self.unsolved.iter_mut().zip(other.unsolved).for_each(|(ours, theirs)| ours.extend(theirs));
    }

    /// The optima of the union of two problems on the same domain.
    pub(super) fn best_of(self, other: Self, goal: Goal) -> Result<Self> {
        if self.pieces.is_empty() || other.pieces.is_empty() {
            return Ok(if self.pieces.is_empty() { other } else { self });
        }
        let unsolved = self.unsolved.zip(other.unsolved).map(|(ours, theirs)| {
            let both = intersect(&ours, &theirs)?;
            both.into_iter()
                .filter_map(|part| part.is_empty().map(|empty| (!empty).then_some(part)).transpose())
                .collect()
        });
        Ok(Self { unsolved: unsolved.transpose()?, pieces: better_pieces(self.pieces, other.pieces, goal)? })
    }
}

/// The better of two functions where both are defined, and elsewhere the one that is.
/// Where there are values to compare, the locals of the domains must be floors.
pub(super) fn better_pieces(mut left: Vec<Piece>, mut right: Vec<Piece>, goal: Goal) -> Result<Vec<Piece>> {
    if left.is_empty() || right.is_empty() {
        left.append(&mut right);
        return Ok(left);
    }
    if left[0].values.is_empty() {
        // There is nothing to compare, and the parts of one domain may overlap.
        let domain = left.into_iter().chain(right).flat_map(|piece| piece.domain).collect();
        return Ok(vec![Piece { domain, values: Vec::new() }]);
    }
    // For each part of each domain, where the other function is better.
    let losses = |pieces: &[Piece]| -> Vec<Vec<Parts>> {
        pieces.iter().map(|piece| vec![Parts::new(); piece.domain.len()]).collect()
    };
    let (mut left_losses, mut right_losses) = (losses(&left), losses(&right));
    for (a, a_losses) in left.iter().zip(&mut left_losses) {
        for (b, b_losses) in right.iter().zip(&mut right_losses) {
            let (minuends, subtrahends) = if goal == Goal::Min { (a, b) } else { (b, a) };
            let margins: Vec<Expr> =
                minuends.values.iter().zip(&subtrahends.values).map(|(x, y)| x.minus(y)).collect();
            for (a_part, a_lost) in a.domain.iter().zip(&mut *a_losses) {
                for (b_part, b_lost) in b.domain.iter().zip(&mut *b_losses) {
                    if !a_part.plain_is_disjoint(b_part) {
                        let [a_worse, b_worse] = contest(a_part.conjunction(b_part), &margins)?;
                        let (a_never_loses, b_never_loses) = (a_worse.is_empty(), b_worse.is_empty());
                        record_loss(a_lost, a_worse, b_never_loses.then_some(b_part))?;
                        record_loss(b_lost, b_worse, a_never_loses.then_some(a_part))?;
                    }
                }
            }
        }
    }
    let mut best: Vec<Piece> = Vec::new();
    for (piece, losses) in left.into_iter().zip(left_losses).chain(right.into_iter().zip(right_losses)) {
        let mut domain = Parts::new();
        for (part, lost) in piece.domain.chunks(1).zip(losses) {
            domain.extend(difference(part, &lost, as_it_is)?);
        }
        if !domain.is_empty() {
            best.push(Piece { domain, ..piece });
        }
    }
    Ok(best)
}

/// Adds the `regions` that a part loses. A rival that wins wherever it meets this part is the
/// simpler thing to remove from it.
fn record_loss(lost: &mut Parts, regions: Vec<Conjunct>, unbeaten_rival: Option<&Part>) -> Result<()> {
    match unbeaten_rival {
        Some(rival) if !regions.is_empty() => lost.push(rival.clone()),
        _ => {
            for region in regions {
                lost.extend(region.into_part()?);
            }
        }
    }
    Ok(())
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
