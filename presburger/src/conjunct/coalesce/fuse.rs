//! The union of two disjuncts with the same locals, as one conjunct.
//!
//! The candidate has the half-spaces of each disjunct that hold on the other, perhaps after being
//! relaxed by one. If that is not enough, half-spaces are *wrapped*: rotated about a relaxed one until
//! they hold on both. A point of the candidate outside both disjuncts would break a half-space of each, so
//! the proof is that no integer point does, for any two.

use smallvec::SmallVec;

use super::{Disjunct, Merged};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct};
use crate::solve::{Position, Tableau, is_shown_empty};
use crate::{Int, Rational, Result, tick};

/// A disjunct, and where the other lies to each of its half-spaces.
struct Side<'a> {
    disjunct: &'a mut Disjunct,
    positions: SmallVec<[Position; 32]>,
}

impl Side<'_> {
    fn n_equality_half(&self) -> usize {
        2 * self.disjunct.probe.conjunct.equalities.height()
    }

    /// Finds the positions of the half-spaces up to `end`. Fails if one shows a gap between the disjuncts.
    fn locate(&mut self, other: &mut Self, end: usize) -> Result<bool> {
        for at in self.positions.len()..end {
            let row = self.disjunct.half_spaces.row(at);
            let implies_it = |theirs: Row| theirs.get(0) <= row.get(0) && theirs.tail(1) == row.tail(1);
            let is_stated = other.disjunct.facing(self.disjunct.directions[at]).any(implies_it);
            match if is_stated { Position::Inside } else { other.disjunct.probe.tableau.position(row)? } {
                Position::Apart => return Ok(false),
                position => self.positions.push(position),
            }
        }
        Ok(true)
    }

    fn has(&self, position: Position) -> bool {
        self.positions.contains(&position)
    }

    /// Whether the other disjunct sticks out by more than one.
    fn is_cut(&self) -> bool {
        self.has(Position::Across) || self.has(Position::Outside)
    }

    fn contains_other(&self) -> bool {
        self.positions.iter().all(|position| *position == Position::Inside)
    }

    /// Whether the other disjunct obeys the equalities.
    fn spans_other(&self) -> bool {
        self.positions[..self.n_equality_half()].iter().all(|position| *position == Position::Inside)
    }

    fn half_spaces(&self) -> impl Iterator<Item = (Row<'_>, Position)> {
        self.disjunct.half_spaces.rows().zip(self.positions.iter().copied())
    }

    fn broken(&self) -> impl Iterator<Item = Row<'_>> {
        self.half_spaces().filter(|(_, position)| *position != Position::Inside).map(|(row, _)| row)
    }
}

pub(super) fn fuse(first: &mut Disjunct, second: &mut Disjunct) -> Result<Option<Merged>> {
    let [mut a, mut b] = [first, second].map(|disjunct| Side { disjunct, positions: SmallVec::new() });
    let (a_end, b_end) = (a.n_equality_half(), b.n_equality_half());
    if !a.locate(&mut b, a_end)? || !b.locate(&mut a, b_end)? {
        return Ok(None);
    }
    // Disjuncts in two affine spaces that cross have the points between them missing.
    if a.is_cut() && b.is_cut() && !a.has(Position::Beside) && !b.has(Position::Beside) {
        return Ok(None);
    }
    if !a.locate(&mut b, a.disjunct.half_spaces.height())? {
        return Ok(None);
    } else if a.contains_other() {
        return Ok(Some(Merged::First));
    } else if !b.locate(&mut a, b.disjunct.half_spaces.height())? {
        return Ok(None);
    } else if b.contains_other() {
        return Ok(Some(Merged::Second));
    }
    // A disjunct of lower dimension must touch the other from outside, or stick out of it by one.
    let is_close = |side: &Side| side.has(Position::Beside) || side.has(Position::Outside) || !side.is_cut();
    if !(is_close(&a) || is_close(&b) || (a.spans_other() && b.spans_other())) {
        return Ok(None);
    }

    let mut candidate = Conjunct::over(a.disjunct.probe.conjunct.locals.clone());
    candidate.inequalities = Matrix::with_capacity(a.positions.len() + b.positions.len(), candidate.width());
    for (side, is_first) in [(&a, true), (&b, false)] {
        for (at, (row, position)) in side.half_spaces().enumerate() {
            // What the first states and the second obeys is in the candidate already.
            let is_repeat = !is_first
                && position == Position::Inside
                && a.disjunct.facing(side.disjunct.directions[at]).any(|theirs| theirs == row);
            if !is_repeat && !matches!(position, Position::Across | Position::Outside) {
                let added = candidate.inequalities.push(row);
                candidate.inequalities.add_at(added, 0, &Int::from(u32::from(position != Position::Inside)));
            }
        }
    }
    let mut tableau = candidate.tableau()?;
    if is_covered(&tableau, &a, &b)? {
        return Ok(Some(Merged::Fused(candidate)));
    }
    let mut wraps = Matrix::new(candidate.width());
    if !(push_wraps(&mut a, &mut b, &mut wraps)? && push_wraps(&mut b, &mut a, &mut wraps)?) {
        return Ok(None);
    }
    let n_before = candidate.n_constraint();
    for wrap in wraps.rows() {
        if !tableau.implies(wrap)? {
            tableau.add_inequality(wrap)?;
            candidate.inequalities.push(wrap);
        }
    }
    Ok((candidate.n_constraint() > n_before && is_covered(&tableau, &a, &b)?)
        .then_some(Merged::Fused(candidate)))
}

/// Whether it can be shown that no integer point of the candidate breaks a half-space of both sides.
fn is_covered(candidate: &Tableau, a: &Side, b: &Side) -> Result<bool> {
    let (fewer, more) = if a.broken().count() <= b.broken().count() { (a, b) } else { (b, a) };
    for row in fewer.broken() {
        tick(candidate.cost())?;
        let mut outside = candidate.clone();
        outside.add_inequality(row.complement().row())?;
        for other in more.broken() {
            if !outside.implies(other)? {
                let mut in_neither = outside.clone();
                in_neither.add_inequality(other.complement().row())?;
                if !is_shown_empty(&in_neither)? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// Where `rim` sticks out of `body` by one, rotates half-spaces of `rim` until they hold on `body`.
///
/// Let the *hinge* `h >= 0` be the relaxed half-space: it holds on `rim`, and `h >= 1` on `body`. For a
/// half-space `c` of `rim`, take the least `m` with `c + m h >= 0` on `body`. That holds on `rim`
/// too if `m >= 0`, or if `h = 0` there.
///
/// Fails if `rim` lies in `h = 0` and one of its half-spaces cannot be rotated: the union is then not
/// closed and convex, or not simple.
fn push_wraps(body: &mut Side, rim: &mut Side, wraps: &mut Matrix) -> Result<bool> {
    let layer = body.positions.iter().position(|position| *position == Position::Beside);
    if layer.is_none() && body.is_cut() {
        return Ok(true);
    }
    // A merge that needs larger coefficients than there were is no simplification.
    let rows = body.disjunct.half_spaces.rows().chain(rim.disjunct.half_spaces.rows());
    let largest = rows.map(|row| row.tail(1).magnitude()).max().unwrap_or_default();
    for at in 0..body.positions.len() {
        if layer.map_or(body.positions[at] != Position::Nearly, |layer| layer != at) {
            continue;
        }
        let hinge = body.disjunct.half_spaces.row(at).to_vector().plus(&Int::ONE);
        // On an equality of the body the hinge is 1, and there is nothing to divide by.
        let mut cone = match at < body.n_equality_half() {
            true => None,
            false => Some(normalized_cone(&body.disjunct.probe.conjunct, hinge.row())?),
        };
        let Disjunct { half_spaces, probe, .. } = &mut *rim.disjunct;
        for (row, &position) in half_spaces.rows().zip(&rim.positions) {
            let least = match &mut cone {
                Some(cone) => cone.minimum(homogenized(row).row())?,
                None => body.disjunct.probe.tableau.minimum(row)?,
            };
            let wrap = least.finite().map(|least| rotated(row, hinge.row(), &least));
            if let Some(wrap) = wrap.filter(|wrap| wrap.row().tail(1).magnitude() <= largest) {
                if wrap.row() != row && (layer.is_some() || probe.tableau.implies(wrap.row())?) {
                    wraps.push(wrap.row());
                }
            } else if layer.is_some() && position != Position::Inside {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// `row - least * hinge`, with integer coefficients.
fn rotated(row: Row, hinge: Row, least: &Rational) -> Vector {
    let mut rotated = row.to_vector();
    rotated.combine(least.denom(), hinge, &-least.numer());
    rotated.divide(&rotated.row().gcd().max(Int::ONE));
    rotated
}

/// The row with its constant as the coefficient of a new first variable.
fn homogenized(row: Row) -> Vector {
    let mut result = Vector::zero(1);
    result.extend(row);
    result
}

/// The cone over `body`, cut where `hinge` is 1. A row there takes the values of `row / hinge`.
fn normalized_cone(body: &Conjunct, hinge: Row) -> Result<Tableau> {
    let (system, width) = (body.system(), body.width() + 1);
    let shifted: Columns = (1..width).collect();
    let mut cone = Tableau::of(
        &system.equalities.scattered(&shifted, width),
        &system.inequalities.scattered(&shifted, width),
    )?;
    cone.add_inequality(Vector::term(2, 1, 1).row())?;
    cone.add_equality(homogenized(hinge).plus(&Int::MINUS_ONE).row())?;
    Ok(cone)
}
