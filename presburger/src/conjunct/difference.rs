//! Set difference, as a depth-first search that can stop at the first piece.
//!
//! `A - (c1 and c2 and ..)` is the disjoint union of `A and not c1`, `A and c1 and not c2`, and so
//! on. Negation needs the locals of the subtrahend to be floors; those of `A` may be anything.

use std::ops::ControlFlow;

use super::{Conjunct, Part, Parts, Probe};
use crate::Result;
use crate::arith::Matrix;
use crate::solve::has_integer_point;

/// Gives the points of a subtrahend without existentials. It is called at most once, and only if it must be.
pub(super) type Negatable = fn(&[Part]) -> Result<Parts>;

/// For a subtrahend that has no existentials.
pub(super) fn as_it_is(parts: &[Part]) -> Result<Parts> {
    assert!(!parts.iter().any(|part| part.locals.has_existentials()), "only floors can be negated");
    Ok(parts.iter().cloned().collect())
}

pub(super) fn difference(minuend: &[Part], subtrahend: &[Part], negatable: Negatable) -> Result<Parts> {
    if minuend.is_empty() || subtrahend.is_empty() {
        return Ok(minuend.iter().cloned().collect());
    }
    let mut parts = Parts::new();
    let _ = visit_difference(minuend, subtrahend, negatable, |piece| {
        parts.extend(piece.into_part()?);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(parts)
}

pub(super) fn is_covered(left: &[Part], right: &[Part], negatable: Negatable) -> Result<bool> {
    Ok(visit_difference(left, right, negatable, |_| Ok(ControlFlow::Break(())))?.is_continue())
}

/// Calls `visit` on the pieces of a difference, each of which holds an integer point.
fn visit_difference(
    minuend: &[Part],
    subtrahend: &[Part],
    negatable: Negatable,
    mut visit: impl FnMut(Conjunct) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let mut on_floors: Option<Parts> = None;
    for part in minuend {
        crate::tick(1 + subtrahend.len() as u64 / 8)?;
        if subtrahend.iter().any(|other| part.plain_is_subset(other)) {
            continue;
        }
        let root = Probe::new(Conjunct::clone(part))?;
        if root.tableau.is_empty() {
            continue;
        }
        let subtrahend = match &mut on_floors {
            Some(parts) => parts,
            None => on_floors.insert(negatable(subtrahend)?),
        };
        let relevant: Vec<&Part> = subtrahend.iter().filter(|other| !part.plain_is_disjoint(other)).collect();
        let mut pending = vec![(root, 0)];
        while let Some((mut piece, next)) = pending.pop() {
            let Some(other) = relevant.get(next) else {
                if piece.has_point()? && visit(piece.conjunct)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                continue;
            };
            match split(&mut piece, other)? {
                Some(outside) => pending.extend(outside.into_iter().rev().map(|probe| (probe, next + 1))),
                None => pending.push((piece, next + 1)),
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// The pieces of `piece` outside `other`, or `None` if the two are disjoint.
fn split(piece: &mut Probe, other: &Conjunct) -> Result<Option<Vec<Probe>>> {
    let mut widened;
    let (piece, mut cuts) = if other.locals.is_empty() {
        (piece, other.half_spaces())
    } else {
        widened = piece.fork()?;
        let cuts = widened.translate(other)?.half_spaces();
        (&mut widened, cuts)
    };
    let mut implied = Vec::with_capacity(cuts.height());
    for cut in cuts.rows() {
        let holds = piece.conjunct.plain_implies(cut) || piece.tableau.implies(cut)?;
        if !holds && !piece.tableau.reaches(cut, 0)? {
            return Ok(None);
        }
        implied.push(holds);
    }
    cuts.retain(|row, _| !implied[row]);
    if !cuts.is_empty() && !keep_needed_cuts(piece, &mut cuts)? {
        return Ok(None);
    }
    let mut outside = Vec::with_capacity(cuts.height());
    for (at, cut) in cuts.rows().enumerate() {
        let mut beyond = piece.fork()?;
        beyond.add_inequality(cut.complement().row())?;
        if !beyond.tableau.is_empty() {
            outside.push(beyond);
        }
        if at + 1 < cuts.height() {
            piece.add_inequality(cut)?;
        }
    }
    Ok(Some(outside))
}

/// Drops the cuts that the others imply within `piece`. Fails if no point satisfies them all.
fn keep_needed_cuts(piece: &Probe, cuts: &mut Matrix) -> Result<bool> {
    let mut common = piece.tableau.clone();
    let first = common.n_slack();
    cuts.rows().try_for_each(|cut| common.add_inequality(cut).map(drop))?;
    let system = || {
        let mut system = piece.conjunct.system();
        system.inequalities.append(cuts);
        system
    };
    if !has_integer_point(&common, system)? {
        return Ok(false);
    }
    if cuts.height() > 1 {
        let mut redundant = vec![false; cuts.height()];
        for at in (0..cuts.height()).rev() {
            redundant[at] = common.remove_if_redundant(first + at as u32)?;
        }
        cuts.retain(|row, _| !redundant[row]);
    }
    Ok(true)
}

impl Conjunct {
    /// Whether one stored constraint implies `inequality`, which may lack the last columns.
    pub(super) fn plain_implies(&self, inequality: crate::arith::Row) -> bool {
        let (n, wanted) = (inequality.len(), inequality.tail(1));
        let implies = |row: crate::arith::Row| {
            row.slice(1..n) == wanted && row.get(0) <= inequality.get(0) && row.tail(n).is_zero()
        };
        let negation_implies = |row: crate::arith::Row| {
            wanted.is_opposite(row.slice(1..n)) && -row.get(0) <= inequality.get(0) && row.tail(n).is_zero()
        };
        // Few rows use the last variable of the inequality.
        let Some(column) = wanted.last_nonzero().map(|at| 1 + at) else { return false };
        let mut bounds = self.inequalities.rows_with_sign(column, inequality.sign(column));
        let mut equalities = self.equalities.rows_using(column).map(|row| self.equalities.row(row));
        bounds.any(|row| implies(self.inequalities.row(row)))
            || equalities.any(|row| implies(row) || negation_implies(row))
    }

    /// Whether each constraint of `other` follows from one of these.
    pub(super) fn plain_is_subset(&self, other: &Self) -> bool {
        (other.locals.is_empty() || other.locals == self.locals)
            && other.equalities.rows().all(|wanted| {
                self.equalities
                    .rows()
                    .any(|row| row.slice(0..wanted.len()) == wanted && row.tail(wanted.len()).is_zero())
            })
            && other.inequalities.rows().all(|row| self.plain_implies(row))
    }

    pub(super) fn plain_is_disjoint(&self, other: &Self) -> bool {
        self.plain_is_disjoint_on(other, 1 + self.n_var())
    }

    /// Whether an equality of each gives the same expression in the first `n` columns different values.
    pub fn plain_is_disjoint_on(&self, other: &Self, n: usize) -> bool {
        self.equalities.rows().any(|ours| {
            other.equalities.rows().any(|theirs| {
                ours.get(0) != theirs.get(0)
                    && ours.slice(1..n) == theirs.slice(1..n)
                    && ours.tail(n).is_zero()
                    && theirs.tail(n).is_zero()
            })
        })
    }
}
