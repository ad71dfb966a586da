//! Merging pairs of disjuncts whose union is one conjunct.
//!
//! The cases of Verdoolaege's "Integer Set Coalescing" (2015) are not told apart here. Instead a
//! candidate is built from constraints that hold on both disjuncts, so it contains their union,
//! and is accepted only after a proof that it has no other point. A poor candidate can cost a
//! merge, never a point.
//!
//! The candidate has the constraints of each disjunct that hold on the other, perhaps after being
//! relaxed by one. If that is not enough, constraints are rotated about the relaxed ones.

use super::{Columns, Conjunct, Part, Parts, Probe};
use crate::arith::{Matrix, Row, Vector};
use crate::solve::{Optimum, Tableau};
use crate::{Int, Result, tick};

/// The same points, in disjuncts that are not empty, are irredundant, and do not merge.
pub(crate) fn coalesce(parts: &[Part]) -> Result<Parts> {
    let mut done: Vec<Disjunct> = Vec::new();
    for part in parts {
        let Some(mut new) = Disjunct::irredundant(Conjunct::clone(part))? else {
            continue;
        };
        if !new.probe.has_point()? {
            continue;
        }
        let mut at = done.len();
        while at > 0 {
            at -= 1;
            if let Some(merged) = merge(&mut done[at], &mut new)? {
                let old = done.remove(at);
                new = match merged {
                    Merged::First => old,
                    Merged::Second => new,
                    Merged::Fused(both) => match Disjunct::irredundant(both)? {
                        Some(fused) => fused,
                        None => unreachable!("the fused disjunct contains two that are not empty"),
                    },
                };
                at = done.len();
            }
        }
        done.push(new);
    }
    Ok(done
        .into_iter()
        .map(|disjunct| disjunct.probe.conjunct.into())
        .collect())
}

struct Disjunct {
    probe: Probe,
    half_spaces: Matrix,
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
        Self {
            half_spaces: probe.conjunct.half_spaces(),
            probe,
        }
    }

    fn irredundant(conjunct: Conjunct) -> Result<Option<Self>> {
        let reduced = conjunct.irredundant_with_tableau()?;
        Ok(reduced.map(|(conjunct, tableau)| Self::new(Probe { conjunct, tableau })))
    }

    /// The status of each constraint, or `None` if one shows a gap between the disjuncts.
    fn statuses(&self, other: &mut Self) -> Result<Option<Vec<Status>>> {
        let Probe { conjunct, tableau } = &mut other.probe;
        let mut statuses = Vec::with_capacity(self.half_spaces.height());
        for row in self.half_spaces.rows() {
            statuses.push(if conjunct.plain_implies(row) || tableau.implies(row)? {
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
    if first.probe.conjunct.locals == second.probe.conjunct.locals {
        // Existentials are paired by position: a union that is exact with them is so without.
        return merge_aligned(first, second);
    }
    let mut wide_first = first.probe.fork()?;
    let wide_second = Probe::new(wide_first.translate(&second.probe.conjunct)?)?;
    merge_aligned(
        &mut Disjunct::new(wide_first),
        &mut Disjunct::new(wide_second),
    )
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

    let mut candidate = Conjunct::over(first.probe.conjunct.locals.clone());
    let mut broken = [
        Matrix::new(candidate.width()),
        Matrix::new(candidate.width()),
    ];
    for (side, (disjunct, statuses)) in [(&*first, &of_first), (&*second, &of_second)]
        .into_iter()
        .enumerate()
    {
        for (row, &status) in disjunct.half_spaces.rows().zip(statuses) {
            if status != Status::Holds {
                broken[side].push(row);
            }
            if status != Status::Cuts && !candidate.plain_implies(row) {
                let added = candidate.inequalities.push(row);
                candidate.inequalities.add_at(
                    added,
                    0,
                    &Int::from(u32::from(status == Status::Nearly)),
                );
            }
        }
    }
    let mut candidate = Probe::new(candidate)?;
    if is_covered(&candidate, &broken)? {
        return Ok(Some(Merged::Fused(candidate.conjunct)));
    }
    let n_before = candidate.conjunct.n_constraint();
    add_wraps(&mut candidate, first, &of_first, second, &of_second)?;
    add_wraps(&mut candidate, second, &of_second, first, &of_first)?;
    let covered = candidate.conjunct.n_constraint() > n_before && is_covered(&candidate, &broken)?;
    Ok(covered.then_some(Merged::Fused(candidate.conjunct)))
}

/// Whether no integer point of the candidate breaks a constraint of both disjuncts.
fn is_covered(candidate: &Probe, [of_first, of_second]: &[Matrix; 2]) -> Result<bool> {
    for row in of_first.rows() {
        let mut outside_first = candidate.fork()?;
        outside_first.add_inequality(row.complement().row())?;
        for other in of_second.rows() {
            if !outside_first.implies(other)? {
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
fn add_wraps(
    candidate: &mut Probe,
    body: &Disjunct,
    of_body: &[Status],
    rim: &mut Disjunct,
    of_rim: &[Status],
) -> Result<()> {
    let mut largest: Option<Int> = None;
    for (row, _) in body
        .half_spaces
        .rows()
        .zip(of_body)
        .filter(|(_, status)| **status == Status::Nearly)
    {
        let hinge = row.to_vector().plus(&Int::ONE);
        let is_flat = !rim.probe.tableau.reaches(hinge.row(), 1)?;
        let mut cone = normalized_cone(&body.probe.conjunct, hinge.row())?;
        for (constraint, &status) in rim.half_spaces.rows().zip(of_rim) {
            if status == Status::Holds && !is_flat {
                continue;
            }
            let Optimum::Finite(least) = cone.minimum(homogenized(constraint).row())? else {
                continue;
            };
            if !is_flat && least.numer().is_positive() {
                continue;
            }
            let mut wrapped = constraint.to_vector();
            wrapped.combine(least.denom(), hinge.row(), &-least.numer());
            wrapped.divide(&wrapped.row().gcd().max(Int::ONE));
            // A merge that needs larger coefficients than there were is no simplification.
            let largest = largest.get_or_insert_with(|| {
                let rows = body.half_spaces.rows().chain(rim.half_spaces.rows());
                rows.map(|row| row.tail(1).magnitude())
                    .max()
                    .unwrap_or_default()
            });
            if wrapped.row().tail(1).magnitude() <= *largest
                && !candidate.tableau.implies(wrapped.row())?
            {
                candidate.add_inequality(wrapped.row())?;
            }
        }
    }
    Ok(())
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
