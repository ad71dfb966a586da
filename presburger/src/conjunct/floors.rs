//! The rewrites of the normal form that concern floors.

use num_integer::Integer;

use super::simplify::Progress;
use super::{Columns, Conjunct};
use crate::Int;
use crate::arith::Row;

impl Conjunct {
    /// Stores the definition of a floor as constraints, and makes it an existential.
    pub(super) fn demote_floor(&mut self, local: usize) {
        self.locals.push_definition(local, &mut self.inequalities);
        self.locals.forget(local);
    }

    /// Demotes the floors in the `marked` columns, which must include all that depend on them.
    pub fn demote_floors(&mut self, marked: &[bool]) {
        for local in 0..self.locals.len() {
            if marked[self.locals.column(local)] && self.locals.is_floor(local) {
                self.demote_floor(local);
            }
        }
    }

    /// Moves the floors before the existentials, and returns the column of the first of those.
    pub(super) fn sort_locals(&mut self) -> usize {
        let (first, n) = (self.locals.first_column(), self.locals.len());
        let n_floor = (0..n).filter(|&local| self.locals.is_floor(local)).count();
        if (0..n_floor).any(|local| !self.locals.is_floor(local)) {
            let mut order: Columns = (0..n).collect();
            order.sort_by_key(|&local| !self.locals.is_floor(local));
            let mut columns: Columns = (0..first + n).collect();
            order.iter().enumerate().for_each(|(new, old)| columns[first + old] = first + new);
            let numerators = self.locals.numerators.clone();
            order
                .iter()
                .enumerate()
                .for_each(|(new, &old)| self.locals.numerators.set_row(new, numerators.row(old)));
            self.locals.denominators =
                order.iter().map(|&old| self.locals.denominators[old].clone()).collect();
            for matrix in self.matrices_mut() {
                *matrix = matrix.scattered(&columns, first + n);
            }
        }
        first + n_floor
    }

    /// Lets an equality that ends in a local, with a positive coefficient, define that local.
    /// If the coefficient is 1, the local is left an existential, to be substituted away.
    ///
    /// The old definition stays as constraints. Substitution usually makes them trivial.
    pub(super) fn define_by_equality(&mut self, local: usize, equality: Row) {
        let column = self.locals.column(local);
        let coefficient = equality.get(column);
        if self.locals.is_floor(local) {
            self.demote_floor(local);
        }
        if !coefficient.is_one() {
            let mut numerator = equality.negated();
            numerator.set(column, Int::ZERO);
            self.locals.define(local, numerator.row(), coefficient);
        }
    }

    /// Gives each floor its canonical definition, so that equal floors are found and merged.
    pub(super) fn normalize_floors(&mut self) -> Progress {
        let mut progress = Progress::Stable;
        for local in 0..self.locals.len() {
            if !self.locals.is_floor(local) {
                continue;
            }
            let column = self.locals.column(local);
            // A floor in an equality is defined by it, and must stay so.
            let mut changed = !self.equalities.uses_column(column) && self.flatten_floor(local);
            changed |= self.reduce_floor(local);
            let numerator = self.locals.numerators.row(local);
            let is_same = |&other: &usize| {
                self.locals.denominators[other] == self.locals.denominators[local]
                    && self.locals.numerators.row(other) == numerator
            };
            let twin = (0..local).find(is_same).map(|other| self.locals.column(other));
            if twin.is_some() || numerator.is_constant() {
                for matrix in self.matrices_mut() {
                    if let Some(twin) = twin {
                        matrix.add_column(twin, column, &Int::ONE);
                    }
                    matrix.clear_column(column);
                }
                self.locals.forget(local);
                changed = true;
            }
            if changed {
                progress = Progress::Changed;
            }
        }
        progress
    }

    /// Rewrites `floor((floor(f / a) + g) / d)` as `floor((f + a g) / (a d))`.
    fn flatten_floor(&mut self, local: usize) -> bool {
        let mut numerator = self.locals.numerators.row(local).to_vector();
        let Some(factor) = unfold(&mut numerator, &self.locals) else {
            return false;
        };
        self.locals.define(local, numerator.row(), factor * &self.locals.denominators[local]);
        true
    }

    /// Makes the coefficients of a floor coprime to its denominator `d` and puts them in
    /// `(-d/2, d/2]`, the first positive, and the constant in `[0, d)`.
    fn reduce_floor(&mut self, local: usize) -> bool {
        let column = self.locals.column(local);
        let common = self.locals.numerators.row(local).tail(1).gcd().gcd(&self.locals.denominators[local]);
        if !common.is_one() {
            self.locals.numerators.divide_row(local, &common);
            self.locals.denominators[local] /= &common;
        }
        let denominator = self.locals.denominators[local].clone();
        let half = &denominator / 2;
        let mut changed = false;
        let residue = |coefficient: Int| coefficient.mod_floor(&denominator) * 2;
        let residues = self.locals.numerators.row(local).tail(1).terms().map(|(_, c)| residue(c));
        if residues
            .into_iter()
            .find(|twice| !twice.is_zero() && *twice != denominator)
            .is_some_and(|twice| twice > denominator)
        {
            // floor(f / d) is -floor((-f + d - 1) / d).
            self.matrices_mut().into_iter().for_each(|matrix| matrix.negate_column(column));
            self.locals.numerators.negate_row(local);
            self.locals.numerators.add_at(local, 0, &(&denominator - 1));
            changed = true;
        }
        for at in 0..column {
            let entry = self.locals.numerators.get(local, at);
            if entry.is_zero() {
                continue;
            }
            let multiple = if at == 0 {
                entry.div_floor(&denominator)
            } else {
                Integer::div_ceil(&(entry - &half), &denominator)
            };
            if !multiple.is_zero() {
                self.matrices_mut().into_iter().for_each(|matrix| matrix.add_column(at, column, &multiple));
                self.locals.numerators.add_at(local, at, &-(multiple * &denominator));
                changed = true;
            }
        }
        changed
    }

    /// Rewrites `floor(f / d) + g >= 0` as `f + d g >= 0`, and likewise for an upper bound.
    pub(super) fn unfold_unit_floors(&mut self) -> Progress {
        let mut progress = Progress::Stable;
        for row in 0..self.inequalities.height() {
            if unit_floor(self.inequalities.row(row), &self.locals).is_some() {
                let mut inequality = self.inequalities.row(row).to_vector();
                unfold(&mut inequality, &self.locals);
                self.inequalities.set_row(row, inequality.row());
                progress = Progress::Changed;
            }
        }
        progress
    }
}

/// The floor that a row ends in, if its coefficient is 1 or -1.
fn unit_floor(row: Row, locals: &super::Locals) -> Option<usize> {
    let local = row.tail(locals.first_column()).last_nonzero()?;
    (locals.is_floor(local) && row.get(locals.column(local)).is_unit()).then_some(local)
}

/// If `row` ends in a unit floor with denominator `d`, replaces it by the `r` without that floor
/// for which `row = floor(r / d)`, and returns `d`.
fn unfold(row: &mut crate::arith::Vector, locals: &super::Locals) -> Option<Int> {
    let local = unit_floor(row.row(), locals)?;
    let (sign, denominator) = (row.get(locals.column(local)), &locals.denominators[local]);
    row.set(locals.column(local), Int::ZERO);
    row.combine(denominator, locals.numerators.row(local), &sign);
    if sign.is_negative() {
        row.add_at(0, &(denominator - 1));
    }
    Some(denominator.clone())
}
