//! Bringing two disjuncts with floors or strides into one system of coordinates.
//!
//! Each gains the floors of the other, with what its equalities and bounds imply for them: at `i = 6`,
//! `floor(i/2)` is 3, which the rational points do not show. Then the half-spaces of both are tightened
//! on the strides that they share, so that the even `i <= 4` and `i >= 6` become adjacent.

use std::ops::Range;

use num_integer::Integer;

use super::Disjunct;
use crate::arith::{Matrix, Vector};
use crate::conjunct::strides::{on_lattice, stride};
use crate::conjunct::{Columns, Conjunct, Locals, Probe};
use crate::solve::{Tableau, ceil};
use crate::{Int, Result};

/// Both disjuncts with the same locals. `None` if they are apart, or too unlike to be worth it.
pub(super) fn aligned(first: &mut Disjunct, second: &mut Disjunct) -> Result<Option<[Disjunct; 2]>> {
    if is_apart(first, second)? || is_apart(second, first)? {
        return Ok(None);
    }
    let mut probes = if first.probe.conjunct.locals == second.probe.conjunct.locals {
        [first.probe.fork()?, second.probe.fork()?]
    } else {
        let (mut a, mut b) = (first.probe.conjunct.clone(), second.probe.conjunct.clone());
        b.imitate_floors(&a.locals)?;
        a.imitate_floors(&b.locals)?;
        share_floors(&mut a, &mut b);
        let own: Columns = (a.locals.first_column()..a.width()).collect();
        let columns = a.import(&b.locals);
        let (equalities, inequalities) =
            (b.equalities.scattered(&columns, a.width()), b.inequalities.scattered(&columns, a.width()));
        let b = Conjunct { equalities, inequalities, locals: a.locals.clone() };
        let ((of_a, a_is_complete), (of_b, b_is_complete)) =
            (remainders(&a, &own)?, remainders(&b, &columns)?);
        // Where each has a floor that means nothing to the other, neither can extend the other's bounds on it.
        if !a_is_complete && !b_is_complete {
            return Ok(None);
        }
        let mut probes = [Probe::new(a)?, Probe::new(b)?];
        for ((probe, known), own) in probes.iter_mut().zip([of_a, of_b]).zip([own, columns]) {
            known.rows().try_for_each(|equality| probe.tableau.add_equality(equality))?;
            let locals = probe.conjunct.locals.first_column()..probe.conjunct.width();
            locals
                .filter(|column| !own.contains(column))
                .try_for_each(|column| round_bounds(&mut probe.tableau, column))?;
        }
        probes
    };
    let mut shared = Matrix::new(probes[0].conjunct.width());
    for side in [0, 1] {
        let [ours, theirs] = probes.get_disjoint_mut([side, 1 - side]).expect("two sides");
        for equality in ours.conjunct.equalities.rows().filter(|row| !stride(*row).is_one()) {
            if !shared.rows().any(|known| known == equality) && theirs.tableau.implies_equality(equality)? {
                shared.push(equality);
            }
        }
    }
    let [a, b] = probes.map(|probe| tightened(probe, &shared));
    Ok(Some([a?, b?]))
}

/// Whether a half-space without locals shows a gap between the disjuncts.
fn is_apart(ours: &Disjunct, theirs: &mut Disjunct) -> Result<bool> {
    let n = 1 + ours.probe.conjunct.n_var();
    for row in ours.half_spaces.rows().filter(|row| row.tail(n).is_zero()) {
        if let Some(step) = ours.step(theirs, row).to_i64()
            && !theirs.probe.tableau.reaches(row.slice(0..n), -step)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The equalities that fix the remainders of the floors outside the `own` columns, where the conjunct's
/// equalities imply them. Also whether they do for all.
fn remainders(conjunct: &Conjunct, own: &[usize]) -> Result<(Matrix, bool)> {
    let (locals, mut known, mut is_complete) = (&conjunct.locals, conjunct.equalities.clone(), true);
    for local in (0..locals.len()).filter(|&local| !own.contains(&locals.column(local))) {
        let (numerator, denominator) = (locals.numerators.row(local), &locals.denominators[local]);
        let values = on_lattice(&known, [numerator])?;
        if locals.is_floor(local) && values.row(0).tail(1).gcd().is_multiple_of(denominator) {
            let row = known.push(numerator);
            known.add_at(row, 0, &-values.get(0, 0).mod_floor(denominator));
            known.set(row, locals.column(local), -denominator);
        } else {
            is_complete = false;
        }
    }
    known.retain(|row, _| row >= conjunct.equalities.height());
    Ok((known, is_complete))
}

/// Rounds the bounds on one column to integers.
fn round_bounds(tableau: &mut Tableau, column: usize) -> Result<()> {
    for sign in [1, -1] {
        let direction = Vector::term(1 + column, column, sign);
        if let Some(least) = tableau.minimum(direction.row())?.finite() {
            tableau.add_inequality(direction.plus(&-ceil(&least)).row())?;
        }
    }
    Ok(())
}

/// The disjunct, with half-spaces that take consecutive values on the solutions of `strides`.
fn tightened(probe: Probe, strides: &Matrix) -> Result<Disjunct> {
    let mut half_spaces = probe.conjunct.half_spaces();
    if !strides.is_empty() {
        let mut coarse = on_lattice(strides, half_spaces.rows())?;
        for row in 0..coarse.height() {
            if coarse.row(row).tail(1).gcd() > 1 {
                coarse.tighten_row(row);
                half_spaces.set_row(row, coarse.row(row));
            }
        }
        // The new half-spaces say the same as the old only together with the strides.
        for equality in strides.rows() {
            half_spaces.push(equality);
            half_spaces.push(equality.negated().row());
        }
    }
    Ok(Disjunct::with_half_spaces(half_spaces, probe))
}

/// Rewrites floors that differ only in their constant to one floor, where the remainders of both fit in one
/// period. Ranges of residues then are ranges of the same remainder, and can be adjacent.
fn share_floors(a: &mut Conjunct, b: &mut Conjunct) {
    let n = a.locals.first_column();
    for i in (0..a.locals.len()).filter(|&i| a.locals.is_floor(i)).collect::<Columns>() {
        for j in 0..b.locals.len() {
            let (ours, theirs) = (a.locals.numerators.row(i), b.locals.numerators.row(j));
            let period = &a.locals.denominators[i];
            if *period != b.locals.denominators[j]
                || ours.slice(1..n) != theirs.slice(1..n)
                || ours.get(0) == theirs.get(0)
                || !ours.tail(n).is_zero()
                || !theirs.tail(n).is_zero()
            {
                continue;
            }
            let (ours, theirs) = (a.residues(i), b.residues(j));
            // The length of the arc that starts with `first` and takes in `second`, and its start.
            let arc = |first: &Range<Int>, second: &Range<Int>| {
                let to_second = (&second.start - &first.start).mod_floor(period);
                (
                    (to_second + &second.end - &second.start).max(&first.end - &first.start),
                    first.start.clone(),
                )
            };
            let (length, start) = arc(&ours, &theirs).min(arc(&theirs, &ours));
            if length <= *period {
                a.restart_floor(i, &ours, &start);
                b.restart_floor(j, &theirs, &start);
            }
        }
    }
}

impl Conjunct {
    /// Gives a floor the coefficients of one in `model`, where the equalities allow it: at `j = 0`,
    /// `floor(i/4)` becomes `floor((i + j)/4)`.
    fn imitate_floors(&mut self, model: &Locals) -> Result<()> {
        let n = self.locals.first_column();
        let is_plain =
            |locals: &Locals, local| locals.is_floor(local) && locals.numerators.row(local).tail(n).is_zero();
        let mut equalities = self.equalities.clone();
        equalities.retain(|_, row| row.tail(n).is_zero());
        if equalities.is_empty() {
            return Ok(());
        }
        for ours in 0..self.locals.len() {
            let (period, column) = (self.locals.denominators[ours].clone(), self.locals.column(ours));
            let alike = (0..model.len())
                .filter(|&theirs| is_plain(model, theirs) && model.denominators[theirs] == period);
            let wanted = alike.map(|theirs| model.numerators.row(theirs).slice(0..n));
            if !is_plain(&self.locals, ours)
                || wanted.clone().any(|row| row.tail(1) == self.locals.numerators.row(ours).slice(1..n))
            {
                continue;
            }
            for (wanted, is_mirrored) in wanted.flat_map(|row| [(row, false), (row, true)]) {
                // floor(f / d) is -floor((-f + d - 1) / d).
                let own = self.locals.numerators.row(ours);
                let mut excess =
                    if is_mirrored { own.negated().plus(&(&period - 1)) } else { own.to_vector() };
                excess.combine(&Int::ONE, wanted, &Int::MINUS_ONE);
                let excess = on_lattice(&equalities, [excess.row()])?;
                if !excess.row(0).tail(1).gcd().is_multiple_of(&period) {
                    continue;
                }
                if is_mirrored {
                    self.matrices_mut().into_iter().for_each(|matrix| matrix.negate_column(column));
                }
                for (at, multiple) in excess.row(0).terms().filter(|(at, _)| *at > 0) {
                    self.matrices_mut()
                        .into_iter()
                        .for_each(|matrix| matrix.add_column(at, column, &(&multiple / &period)));
                }
                self.locals.define(ours, wanted.to_vector().plus(&excess.get(0, 0)).row(), period);
                break;
            }
        }
        Ok(())
    }

    /// The values of `g - d floor((g + c) / d)` that the stated constraints allow.
    fn residues(&self, local: usize) -> Range<Int> {
        let period = &self.locals.denominators[local];
        let mut remainder = self.locals.numerators.row(local).to_vector();
        remainder.set(self.locals.column(local), -period);
        let mut range = -remainder.get(0)..period - remainder.get(0);
        for row in self.half_spaces().rows() {
            if row.tail(1) == remainder.row().tail(1) {
                range.start = range.start.max(-row.get(0));
            } else if row.tail(1).is_opposite(remainder.row().tail(1)) {
                range.end = range.end.min(row.get(0) + 1);
            }
        }
        range
    }

    /// Replaces `floor((g + c) / d)` by `floor((g - start) / d)`, which differs from it by a constant
    /// on these `residues`.
    fn restart_floor(&mut self, local: usize, residues: &Range<Int>, start: &Int) {
        let column = self.locals.column(local);
        let excess = (&residues.start - start).div_floor(&self.locals.denominators[local]);
        self.locals.push_definition(local, &mut self.inequalities);
        self.locals.numerators.set(local, 0, -start);
        self.matrices_mut().into_iter().for_each(|matrix| matrix.add_column(0, column, &-&excess));
    }
}
