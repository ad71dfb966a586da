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
    #[inline]
    pub fn simplified(mut self) -> Result<Option<Self>> {
        Ok(self.simplify()?.then_some(self))
    }

    /// [`simplified`](Self::simplified) in place. Fails if a contradiction shows.
    pub(super) fn simplify(&mut self) -> Result<bool> {
        loop {
            tick(self.cost())?;
            match self.rewrite()? {
                Progress::Empty => return Ok(false),
                Progress::Changed => {}
                Progress::Stable => {
                    if !self.locals.is_empty() {
                        self.drop_unused_locals();
                    }
                    return Ok(true);
                }
            }
        }
    }

    fn rewrite(&mut self) -> Result<Progress> {
        if self.locals.is_empty() {
            let is_consistent = self.equalities.is_empty() || self.echelon()?;
            return Ok(if is_consistent { self.merge_parallel() } else { Progress::Empty });
        }
        self.rewrite_with_locals()
    }

    #[inline(never)]
    fn rewrite_with_locals(&mut self) -> Result<Progress> {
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

    /// Uses an equality to clear `column` from all other rows. Returns whether one used it.
    pub(super) fn substitute(&mut self, column: usize, equality: usize) -> Result<bool> {
        let mut is_used = self.equalities.eliminate_from_others(column, equality);
        let equality = self.equalities.row(equality);
        is_used |= self.inequalities.eliminate_column(column, equality);
        for local in 0..self.locals.len() {
            if self.locals.numerators.sign(local, column) != 0 {
                let factor = self.locals.numerators.eliminate(local, column, equality);
                self.locals.denominators[local] *= factor;
                is_used = true;
            }
        }
        if is_used {
            tick(self.cost() / 4)?;
        }
        Ok(is_used)
    }

    /// [`substitute`](Self::substitute), after which the equality says nothing about the other columns.
    pub(super) fn substitute_away(&mut self, column: usize, equality: usize) -> Result<()> {
        self.substitute(column, equality)?;
        self.equalities.scale_row(equality, &Int::ZERO);
        Ok(())
    }

    /// Gaussian elimination from the last column. Fails if the equalities contradict each other.
    ///
    /// Only columns to the left of a pivot are added to other rows, so a floor still depends on
    /// earlier columns alone.
    fn echelon(&mut self) -> Result<bool> {
        let end = |row: Row| row.last_nonzero().unwrap_or(0);
        let mut ends: SmallVec<[usize; 16]> = self.equalities.rows().map(end).collect();
        let (ends, mut done, mut has_substituted) = (&mut ends[..], 0, false);
        while let Some(row) = self.next_pivot(ends, done) {
            let column = ends[row];
            if !self.equalities.row(row).is_unit(column) && !self.reduce_equality(row) {
                return Ok(false);
            }
            self.equalities.swap_rows(done, row);
            ends.swap(done, row);
            if self.equalities.sign(done, column) < 0 {
                self.equalities.negate_row(done);
            }
            let local = column.checked_sub(self.locals.first_column());
            if let Some(local) = local {
                self.define_by_equality(local, self.equalities.row(done).to_vector().row());
            }
            if self.substitute(column, done)? {
                has_substituted = true;
                for (later, own) in ends[..self.equalities.height()].iter_mut().enumerate().skip(done + 1) {
                    if *own == column {
                        *own = end(self.equalities.row(later).slice(0..column));
                    }
                }
            }
            if local.is_some_and(|local| !self.locals.is_floor(local)) {
                self.equalities.swap_remove(done);
                ends[done] = ends[self.equalities.height()];
            } else {
                done += 1;
            }
        }
        let consistent = (0..self.equalities.height()).all(|row| match row < done {
            true => {
                !has_substituted || self.equalities.row(row).is_unit(ends[row]) || self.reduce_equality(row)
            }
            false => self.equalities.sign(row, 0) == 0,
        });
        self.equalities.truncate(done);
        Ok(consistent)
    }

    /// Among the equalities from `first` on, the one that ends last, with the least coefficient.
    fn next_pivot(&self, ends: &[usize], first: usize) -> Option<usize> {
        let (mut best, mut last) = (None, 0);
        for (row, &column) in ends[..self.equalities.height()].iter().enumerate().skip(first) {
            let size = |row| self.equalities.get(row, column).abs();
            if column > last || (column == last && best.is_some_and(|other| size(row) < size(other))) {
                (best, last) = (Some(row), column);
            }
        }
        best
    }

    /// Tightens the inequalities, keeps the strongest in each direction, and turns two that leave
    /// no room between them into an equality.
    pub(super) fn merge_parallel(&mut self) -> Progress {
        let n_stored = self.inequalities.height();
        let mut dropped: SmallVec<[bool; 64]> = SmallVec::from_elem(false, n_stored);
        if !self.locals.is_empty() {
            self.locals.push_all_definitions(&mut self.inequalities);
        }
        let rows = &mut self.inequalities;
        // A hash table of the stored rows by direction. A slot holds a key and 1 more than a row.
        let mask = (2 * n_stored + 1).next_power_of_two() - 1;
        let mut slots: SmallVec<[(u32, u32); 32]> = SmallVec::from_elem((0, 0), mask + 1);
        let (slots, dropped, mut progress) = (&mut slots[..], &mut dropped[..], Progress::Stable);
        for row in 0..rows.height() {
            let fingerprint = match row < n_stored {
                true => rows.tightened_fingerprint(row),
                false => Some(rows.row(row).tail(1).fingerprint()),
            };
            let Some(fingerprint) = fingerprint else {
                if rows.sign(row, 0) < 0 {
                    return Progress::Empty;
                }
                dropped[row] = true;
                continue;
            };
            let key = (fingerprint.unsigned_abs().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
            let (mut slot, mut vacated) = (key as usize & mask, None);
            while let Some(earlier) = (slots[slot].1 as usize).checked_sub(1) {
                if slots[slot].0 == key && !dropped[earlier] && dropped.get(row) != Some(&true) {
                    progress =
                        progress.max(compare_parallel(rows, earlier, row, dropped, &mut self.equalities));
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
