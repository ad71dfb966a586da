//! Merging pairs of disjuncts whose union is one conjunct.
//!
//! The cases of Verdoolaege's "Integer Set Coalescing" (2015) are not told apart here. Instead a
//! candidate is built from constraints that hold on both disjuncts, so it contains their union,
//! and is accepted only after a proof that it has no other point. A poor candidate can cost a
//! merge, never a point.
//!
//! The candidate has the constraints of each disjunct that hold on the other, perhaps after being
//! relaxed by one. If that is not enough, constraints are rotated about the relaxed ones.

use num_integer::Integer;

use super::{Columns, Conjunct, Part, Parts, Probe};
use crate::arith::{Matrix, Row, Vector};
use crate::solve::{Optimum, Tableau};
use crate::{Int, Result, tick};

/// The same points, in disjuncts that are not empty, are irredundant, and do not merge.
pub(crate) fn coalesce(parts: &[Part]) -> Result<Parts> {
    let mut done: Vec<Disjunct> = Vec::new();
    'parts: for part in parts {
        tick(1 + done.len() as u64 / 8)?;
        if done.iter().any(|earlier| part.plain_is_subset(&earlier.probe.conjunct)) {
            continue;
        }
        let Some(mut new) = Disjunct::irredundant(Conjunct::clone(part))? else {
            continue;
        };
        if !new.probe.has_point()? {
            continue;
        }
        let mut at = done.len();
        while at > 0 {
            at -= 1;
            match merge(&mut done[at], &mut new)? {
                None => {}
                Some(Merged::First) => continue 'parts,
                Some(Merged::Second) => _ = done.remove(at),
                Some(Merged::Fused(both)) => {
                    done.remove(at);
                    new = Disjunct::irredundant(both)?.expect("it contains two disjuncts that are not empty");
                    at = done.len();
                }
            }
        }
        done.push(new);
    }
    Ok(done.into_iter().map(|disjunct| disjunct.probe.conjunct.into()).collect())
}

struct Disjunct {
    probe: Probe,
    half_spaces: Matrix,
    /// For each half-space, the fingerprint of its coefficients on the variables.
    directions: Vec<i64>,
    /// The largest coefficient.
    magnitude: Int,
}

enum Merged {
    /// The first contains the second.
    First,
    Second,
    Fused(Conjunct),
}

/// How a constraint of one disjunct lies to the other.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Holds,
    /// It holds if relaxed by one.
    Nearly,
    Cuts,
}

impl Disjunct {
    fn new(probe: Probe) -> Self {
        let magnitude =
            probe.conjunct.constraints().map(|row| row.tail(1).magnitude()).max().unwrap_or_default();
        let (half_spaces, n) = (probe.conjunct.half_spaces(), 1 + probe.conjunct.n_var());
        let directions = half_spaces.rows().map(|row| row.slice(1..n).fingerprint()).collect();
        Self { half_spaces, directions, magnitude, probe }
    }

    /// The half-spaces that may face in `direction`.
    fn facing(&self, direction: i64) -> impl Iterator<Item = Row<'_>> {
        let alike = self.directions.iter().enumerate().filter(move |(_, own)| **own == direction);
        alike.map(|(at, _)| self.half_spaces.row(at))
    }

    /// Whether opposite half-spaces on the variables leave a gap between the disjuncts.
    fn plain_is_apart(&self, other: &Self) -> bool {
        let n = 1 + self.probe.conjunct.n_var();
        self.half_spaces.rows().zip(&self.directions).any(|(ours, direction)| {
            other.facing(direction.wrapping_neg()).any(|theirs| {
                ours.get(0) + theirs.get(0) < -1
                    && ours.slice(1..n).is_opposite(theirs.slice(1..n))
                    && ours.tail(n).is_zero()
                    && theirs.tail(n).is_zero()
            })
        })
    }

    fn irredundant(conjunct: Conjunct) -> Result<Option<Self>> {
        let reduced = conjunct.irredundant_with_tableau()?;
        Ok(reduced.map(|(conjunct, tableau)| Self::new(Probe { conjunct, tableau })))
    }

    /// Whether a constraint without locals shows a gap between the disjuncts.
    fn is_apart(&self, other: &mut Self) -> Result<bool> {
        let n = 1 + self.probe.conjunct.n_var();
        for row in self.half_spaces.rows().filter(|row| row.tail(n).is_zero()) {
            if !other.probe.tableau.reaches(row.slice(0..n), -1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The status of each constraint, or `None` if one shows a gap between the disjuncts.
    fn statuses(&self, other: &mut Self) -> Result<Option<Vec<Status>>> {
        let mut statuses = Vec::with_capacity(self.half_spaces.height());
        for (row, &direction) in self.half_spaces.rows().zip(&self.directions) {
            let is_stated = other
                .facing(direction)
                .any(|theirs| theirs.get(0) <= row.get(0) && theirs.tail(1) == row.tail(1));
            let tableau = &mut other.probe.tableau;
            statuses.push(if is_stated || tableau.implies(row)? {
                Status::Holds
            } else if !tableau.reaches(row, -1)? {
                return Ok(None);
            } else if tableau.falls_to(row, -2)? {
                Status::Cuts
            } else {
                Status::Nearly
            });
        }
        Ok(Some(statuses))
    }
}

fn merge(first: &mut Disjunct, second: &mut Disjunct) -> Result<Option<Merged>> {
    tick(1)?;
    if first.plain_is_apart(second) {
        return Ok(None);
    }
    if first.probe.conjunct.locals == second.probe.conjunct.locals {
        // Existentials are paired by position: a union that is exact with them is so without.
        return merge_aligned(first, second);
    }
    if first.is_apart(second)? || second.is_apart(first)? {
        return Ok(None);
    }
    let (mut a, mut b) = (first.probe.conjunct.clone(), second.probe.conjunct.clone());
    share_strides(&mut a, &mut b);
    let mut wide_first = Probe::new(a)?;
    let wide_second = Probe::new(wide_first.translate(&b)?)?;
    merge_aligned(&mut Disjunct::new(wide_first), &mut Disjunct::new(wide_second))
}

/// Where floors differ only in their constant and one divides exactly, rewrites that one in terms
/// of the other. Residue classes then are values of the same remainder, and can be adjacent.
fn share_strides(a: &mut Conjunct, b: &mut Conjunct) {
    let n = a.locals.first_column();
    for i in (0..a.locals.len()).filter(|&i| a.locals.is_floor(i)).collect::<Columns>() {
        for j in 0..b.locals.len() {
            let (ours, theirs) = (a.locals.numerators.row(i), b.locals.numerators.row(j));
            let denominator = &a.locals.denominators[i];
            if *denominator != b.locals.denominators[j]
                || ours.slice(1..n) != theirs.slice(1..n)
                || !ours.tail(n).is_zero()
                || !theirs.tail(n).is_zero()
            {
                continue;
            }
            let shift = ours.get(0) - theirs.get(0);
            let is_near = shift.mod_floor(denominator) * 2 <= *denominator;
            match (a.divides_exactly(i), b.divides_exactly(j)) {
                (true, exact) if !(exact && is_near) => a.shift_exact_floor(i, &-shift),
                (_, true) => b.shift_exact_floor(j, &shift),
                _ => {}
            }
        }
    }
}

impl Conjunct {
    /// Whether an equality says that a floor rounds nothing off.
    fn divides_exactly(&self, local: usize) -> bool {
        let mut exact = self.locals.numerators.row(local).negated();
        exact.set(self.locals.column(local), self.locals.denominators[local].clone());
        self.equalities.rows().any(|row| row == exact.row())
    }

    /// Replaces `floor(f / d)`, where `d` divides `f`, by `floor((f + shift) / d) - floor(shift / d)`.
    fn shift_exact_floor(&mut self, local: usize, shift: &Int) {
        let (column, excess) = (self.locals.column(local), shift.div_floor(&self.locals.denominators[local]));
        self.locals.numerators.add_at(local, 0, shift);
        self.matrices_mut().into_iter().for_each(|matrix| matrix.add_column(0, column, &-&excess));
    }
}

fn merge_aligned(first: &mut Disjunct, second: &mut Disjunct) -> Result<Option<Merged>> {
    let all_hold = |statuses: &[Status]| statuses.iter().all(|status| *status == Status::Holds);
    let Some(of_first) = first.statuses(second)? else {
        return Ok(None);
    };
    if all_hold(&of_first) {
        return Ok(Some(Merged::First));
    }
    let Some(of_second) = second.statuses(first)? else {
        return Ok(None);
    };
    if all_hold(&of_second) {
        return Ok(Some(Merged::Second));
    }

    // Disjuncts that span different affine spaces can only lie side by side.
    let leaves_span = |disjunct: &Disjunct, statuses: &[Status]| {
        !all_hold(&statuses[..2 * disjunct.probe.conjunct.equalities.height()])
    };
    let are_adjacent = of_first.contains(&Status::Nearly) || of_second.contains(&Status::Nearly);
    if !are_adjacent && (leaves_span(first, &of_first) || leaves_span(second, &of_second)) {
        return Ok(None);
    }

    let mut candidate = Conjunct::over(first.probe.conjunct.locals.clone());
    let mut broken = [Matrix::new(candidate.width()), Matrix::new(candidate.width())];
    for (side, (disjunct, statuses)) in [(&*first, &of_first), (&*second, &of_second)].into_iter().enumerate()
    {
        for (row, &status) in disjunct.half_spaces.rows().zip(statuses) {
            if status != Status::Holds {
                broken[side].push(row);
            }
            if status != Status::Cuts && !candidate.plain_implies(row) {
                let added = candidate.inequalities.push(row);
                candidate.inequalities.add_at(added, 0, &Int::from(u32::from(status == Status::Nearly)));
            }
        }
    }
    let mut candidate = Probe::new(candidate)?;
    if is_covered(&candidate, &broken)? {
        return Ok(Some(Merged::Fused(candidate.conjunct)));
    }
    let n_before = candidate.conjunct.n_constraint();
    let covered = add_wraps(&mut candidate, first, &of_first, second, &of_second)?
        && add_wraps(&mut candidate, second, &of_second, first, &of_first)?
        && candidate.conjunct.n_constraint() > n_before
        && is_covered(&candidate, &broken)?;
    Ok(covered.then_some(Merged::Fused(candidate.conjunct)))
}

/// Whether it can be shown that no integer point of the candidate breaks a constraint of both disjuncts.
fn is_covered(candidate: &Probe, [of_first, of_second]: &[Matrix; 2]) -> Result<bool> {
    for row in of_first.rows() {
        let mut outside_first = candidate.fork()?;
        outside_first.add_inequality(row.complement().row())?;
        for other in of_second.rows() {
            // Without locals, a rational point that is in neither is seldom the only kind.
            let inside = match candidate.conjunct.locals.is_empty() {
                true => outside_first.tableau.implies(other)?,
                false => outside_first.implies(other)?,
            };
            if !inside {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Where `rim` sticks out of `body` by one, rotates constraints of `rim` until they hold on `body`.
///
/// Let `h >= 0` be the relaxed constraint: it holds on `rim`, and `h >= 1` on `body`. For a
/// constraint `c` of `rim`, take the least `m` with `c + m h >= 0` on `body`. That holds on `rim`
/// too if `m >= 0`, or if `h = 0` there.
///
/// Fails if `rim` lies in `h = 0` and a constraint cannot be rotated: the union is then not closed
/// and convex, or not simple.
fn add_wraps(
    candidate: &mut Probe,
    body: &Disjunct,
    of_body: &[Status],
    rim: &mut Disjunct,
    of_rim: &[Status],
) -> Result<bool> {
    // A merge that needs larger coefficients than there were is no simplification.
    let largest = body.magnitude.clone().max(rim.magnitude.clone());
    for (row, _) in body.half_spaces.rows().zip(of_body).filter(|(_, status)| **status == Status::Nearly) {
        let hinge = row.to_vector().plus(&Int::ONE);
        let is_flat = !rim.probe.tableau.reaches(hinge.row(), 1)?;
        if !is_flat && of_body.contains(&Status::Cuts) {
            continue;
        }
        let mut cone = normalized_cone(&body.probe.conjunct, hinge.row())?;
        for (constraint, &status) in rim.half_spaces.rows().zip(of_rim) {
            if status == Status::Holds && !is_flat {
                continue;
            }
            let Optimum::Finite(least) = cone.minimum(homogenized(constraint).row())? else {
                if is_flat {
                    return Ok(false);
                }
                continue;
            };
            if !is_flat && least.numer().is_positive() {
                continue;
            }
            let mut wrapped = constraint.to_vector();
            wrapped.combine(least.denom(), hinge.row(), &-least.numer());
            wrapped.divide(&wrapped.row().gcd().max(Int::ONE));
            if candidate.tableau.implies(wrapped.row())? {
                continue;
            }
            if wrapped.row().tail(1).magnitude() <= largest {
                candidate.add_inequality(wrapped.row())?;
            } else if is_flat {
                return Ok(false);
            }
        }
        if is_flat {
            break;
        }
    }
    Ok(true)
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
