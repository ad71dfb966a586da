//! The normal form of a conjunct, reached without a tableau.
//!
//! In normal form the coefficients of each constraint are coprime. The equalities are in echelon
//! form: the last column of each is used nowhere else. No two inequalities are parallel and face
//! the same way. Floors precede existentials, no existential is in an equality, and every local is
//! used. Each rewrite keeps the set of integer points.

use num_integer::Integer;
use smallvec::SmallVec;

use super::Conjunct;
use crate::arith::{Matrix, Row};
use crate::{Int, Result, tick};

/// What a rewrite found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Stable,
    /// Earlier rewrites may apply again.
    Changed,
    Empty,
}

impl Conjunct {
    /// The normal form, or `None` if a contradiction shows on the way.
    pub fn simplified(mut self) -> Result<Option<Self>> {
        loop {
            tick(self.cost())?;
            match self.rewrite()? {
                Progress::Empty => return Ok(None),
                Progress::Changed => {}
                Progress::Stable => {
                    self.drop_unused_locals();
                    return Ok(Some(self));
                }
            }
        }
    }

    fn rewrite(&mut self) -> Result<Progress> {
        if self.locals.is_empty() {
            return Ok(if self.echelon()? { self.merge_parallel() } else { Progress::Empty });
        }
        if self.solve_for_existentials()? == Progress::Empty || !self.echelon()? {
            return Ok(Progress::Empty);
        }
        let floors = self.normalize_floors().max(self.unfold_unit_floors());
        match floors.max(self.merge_parallel()) {
            Progress::Stable => self.eliminate_existentials(),
            progress => Ok(progress),
        }
    }

    pub(super) fn drop_unused_locals(&mut self) {
        let is_used = |column| self.equalities.uses_column(column) || self.inequalities.uses_column(column);
        if let Some(columns) = self.locals.drop_unused(is_used) {
            self.equalities.keep_columns(&columns);
            self.inequalities.keep_columns(&columns);
        }
    }

    /// Makes the coefficients of an equality coprime. Fails if it has no integer solution.
    pub(super) fn reduce_equality(&mut self, row: usize) -> bool {
        let divisor = self.equalities.row(row).tail(1).gcd();
        let solvable = self.equalities.get(row, 0).is_multiple_of(&divisor);
        if solvable && divisor > 1 {
            self.equalities.divide_row(row, &divisor);
        }
        solvable
    }

    /// Uses `equality` to clear `column` from all rows, also from the equality if it is stored.
    pub(super) fn substitute(&mut self, column: usize, equality: Row) {
        self.equalities.eliminate_column(column, equality);
        self.inequalities.eliminate_column(column, equality);
        for local in 0..self.locals.len() {
            if self.locals.numerators.sign(local, column) != 0 {
                let factor = self.locals.numerators.eliminate(local, column, equality);
                self.locals.denominators[local] *= factor;
            }
        }
    }

    /// Gaussian elimination from the last column. Fails if the equalities contradict each other.
    ///
    /// Only columns to the left of a pivot are added to other rows, so a floor still depends on
    /// earlier columns alone.
    fn echelon(&mut self) -> Result<bool> {
        let (mut done, mut has_substituted) = (0, false);
        let mut pivot = crate::arith::Vector::zero(0);
        while let Some((row, column)) = self.next_pivot(done) {
            if !self.reduce_equality(row) {
                return Ok(false);
            }
            self.equalities.swap_rows(done, row);
            if self.equalities.sign(done, column) < 0 {
                self.equalities.negate_row(done);
            }
            let local = column.checked_sub(self.locals.first_column());
            let others = [&self.inequalities, &self.locals.numerators];
            if local.is_none()
                && self.equalities.count_using(column) == 1
                && others.iter().all(|rows| rows.count_using(column) == 0)
            {
                done += 1;
                continue;
            }
            pivot.resize(0);
            pivot.extend(self.equalities.row(done));
            if let Some(local) = local {
                self.define_by_equality(local, pivot.row());
            }
            tick(self.cost() / 4)?;
            self.substitute(column, pivot.row());
            has_substituted = true;
            if local.is_some_and(|local| !self.locals.is_floor(local)) {
                self.equalities.swap_remove(done);
            } else {
                self.equalities.set_row(done, pivot.row());
                done += 1;
            }
        }
        let unreduced = if has_substituted { 0 } else { done };
        let consistent = (unreduced..self.equalities.height()).all(|row| self.reduce_equality(row));
        self.equalities.truncate(done);
        Ok(consistent)
    }

    /// Among the equalities from `first` on, the one that ends last, with the least coefficient.
    fn next_pivot(&self, first: usize) -> Option<(usize, usize)> {
        let mut best: Option<(usize, usize)> = None;
        for row in first..self.equalities.height() {
            let Some(column) = self.equalities.row(row).last_nonzero().filter(|&column| column > 0) else {
                continue;
            };
            let size = |row| self.equalities.get(row, column).abs();
            if best.is_none_or(|(other, last)| column > last || (column == last && size(row) < size(other))) {
                best = Some((row, column));
            }
        }
        best
    }

    /// Tightens the inequalities, keeps the strongest in each direction, and turns two that leave
    /// no room between them into an equality.
    fn merge_parallel(&mut self) -> Progress {
        let n_stored = self.inequalities.height();
        let mut dropped: SmallVec<[bool; 64]> = SmallVec::from_elem(false, n_stored);
        self.locals.push_all_definitions(&mut self.inequalities);
        let rows = &mut self.inequalities;
        // A hash table of the stored rows by direction. A slot holds a key and 1 more than a row.
        let mask = (2 * n_stored + 1).next_power_of_two() - 1;
        let mut slots: SmallVec<[(u32, u32); 32]> = SmallVec::from_elem((0, 0), mask + 1);
        let mut progress = Progress::Stable;
        for row in 0..rows.height() {
            if row < n_stored && !rows.tighten_row(row) {
                if rows.sign(row, 0) < 0 {
                    return Progress::Empty;
                }
                dropped[row] = true;
                continue;
            }
            let key = (rows.row(row).tail(1).fingerprint().unsigned_abs().wrapping_mul(0x9e37_79b9_7f4a_7c15)
                >> 32) as u32;
            let (mut slot, mut vacated) = (key as usize & mask, None);
            while let Some(earlier) = (slots[slot].1 as usize).checked_sub(1) {
                if slots[slot].0 == key && !dropped[earlier] && dropped.get(row) != Some(&true) {
                    progress = progress.max(compare_parallel(
                        rows,
                        earlier,
                        row,
                        &mut dropped,
                        &mut self.equalities,
                    ));
                }
                vacated = vacated.or(dropped[earlier].then_some(slot));
                slot = (slot + 1) & mask;
            }
            if dropped.get(row) == Some(&false) {
                slots[vacated.unwrap_or(slot)] = (key, row as u32 + 1);
            }
        }
        rows.truncate(n_stored);
        if dropped.contains(&true) {
            rows.retain(|row, _| !dropped[row]);
        }
        progress
    }
}

/// Compares the stored inequality `a` with the later `b`, which may be the definition of a floor.
fn compare_parallel(
    rows: &Matrix,
    a: usize,
    b: usize,
    dropped: &mut [bool],
    equalities: &mut Matrix,
) -> Progress {
    let (first, second) = (rows.row(a), rows.row(b));
    if first.tail(1).is_opposite(second.tail(1)) {
        let room: Int = first.get(0) + second.get(0);
        if room.is_negative() {
            return Progress::Empty;
        }
        if room.is_zero() {
            equalities.push(first);
            dropped[a] = true;
            return Progress::Changed;
        }
    } else if first.tail(1) == second.tail(1) {
        if b >= dropped.len() {
            dropped[a] = second.get(0) <= first.get(0);
        } else {
            dropped[if second.get(0) < first.get(0) { a } else { b }] = true;
        }
    }
    Progress::Stable
}
