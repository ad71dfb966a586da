//! Projection: exact where that is cheap, and over the rationals on request.
//!
//! An existential goes by substitution, or by Fourier-Motzkin elimination where the real shadow is
//! the integer one (Pugh's Omega test). One that the constraints pin to a single value becomes a
//! floor. The others stay until a caller needs floors; see `parametric.rs`.

use std::ops::Range;

use super::simplify::Progress;
use super::{Columns, Conjunct};
use crate::arith::{Matrix, Row};
use crate::solve::bounded_rows;
use crate::{Int, Result, tick};

type Bounds = smallvec::SmallVec<[usize; 16]>;

impl Conjunct {
    /// Removes those of the last `n` variables that an equality gives in terms of the others, also from
    /// `followers`, and those that nothing uses. Returns how many are left.
    pub fn substitute_last(&mut self, n: usize, followers: &mut Matrix) -> Result<usize> {
        self.substitute_units(n, followers)?;
        Ok(self.drop_unused_last(n, followers))
    }

    fn last_variables(&self, n: usize) -> Range<usize> {
        self.locals.first_column() - n..self.locals.first_column()
    }

    fn substitute_units(&mut self, n: usize, followers: &mut Matrix) -> Result<()> {
        let (hidden, mut row) = (self.last_variables(n), 0);
        while n > 0 && row < self.equalities.height() {
            let equality = self.equalities.row(row);
            // Without locals in the equality, substitution keeps the floors defined.
            let unit = hidden.clone().rev().find(|&column| equality.is_unit(column));
            match unit.filter(|_| equality.tail(hidden.end).is_zero()) {
                Some(column) => {
                    if !followers.is_empty() {
                        followers.eliminate_column(column, equality);
                    }
                    self.substitute(column, row)?;
                    self.equalities.swap_remove(row);
                }
                None => row += 1,
            }
        }
        Ok(())
    }

    /// Removes those of the last `n` variables that nothing uses. Returns how many are left.
    fn drop_unused_last(&mut self, n: usize, followers: &mut Matrix) -> usize {
        let hidden = self.last_variables(n);
        let matrices = [&self.inequalities, &self.equalities, &self.locals.numerators, &*followers];
        let is_kept =
            |&column: &usize| column >= hidden.end || matrices.iter().any(|rows| rows.uses_column(column));
        let mut kept: Columns = (0..hidden.start).collect();
        kept.extend((hidden.start..self.width()).filter(is_kept));
        let n_gone = self.width() - kept.len();
        if n_gone > 0 {
            self.matrices_mut().into_iter().chain([followers]).for_each(|matrix| matrix.keep_columns(&kept));
        }
        n - n_gone
    }

    /// Clears those of the last `n` variables that only inequalities use, where that is plainly exact and
    /// adds no row, as for most loop counters. Returns whether several bounds on both sides kept one.
    fn eliminate_counters(&mut self, n: usize) -> Result<bool> {
        let mut is_crowded = false;
        for column in self.last_variables(n) {
            let (lower, upper) = self.bounds(column);
            if lower.len() + upper.len() == 0
                || self.equalities.uses_column(column)
                || self.locals.numerators.uses_column(column)
            {
                continue;
            }
            let are_units =
                |rows: &Bounds| rows.iter().all(|&row| self.inequalities.row(row).is_unit(column));
            if lower.len().min(upper.len()) > 1 {
                is_crowded = true;
            } else if are_units(&lower) || are_units(&upper) {
                self.replace_by_shadow(column, &lower, &upper)?;
            }
        }
        Ok(is_crowded)
    }

    /// Existentially quantifies the last `n` variables, and simplifies.
    #[inline]
    pub fn quantified(mut self, n: usize) -> Result<Option<Self>> {
        Ok(((n == 0 || self.quantify(n)?) && self.simplify()?).then_some(self))
    }

    /// Removes the last `n` variables, or makes them existentials. Fails if a contradiction shows.
    fn quantify(&mut self, n: usize) -> Result<bool> {
        let no_followers = &mut Matrix::new(0);
        self.substitute_units(n, no_followers)?;
        if self.eliminate_counters(n)? {
            // The operands of a composition often state the same bounds.
            if self.merge_parallel() == Progress::Empty {
                return Ok(false);
            }
            self.eliminate_counters(n)?;
        }
        let n_left = self.drop_unused_last(n, no_followers);
        if n_left > 0 {
            if !self.locals.is_empty() {
                self.demote_floors(&self.locals.dependent_columns(self.n_var() - n_left..self.n_var()));
            }
            let mut numerators = Matrix::with_capacity(n_left + self.locals.len(), self.width());
            numerators.truncate(n_left);
            numerators.append(&self.locals.numerators);
            self.locals.numerators = numerators;
            self.locals.denominators.splice(0..0, std::iter::repeat_n(Int::ZERO, n_left));
        }
        Ok(true)
    }

    /// Removes the existentials from the equalities: each one either goes or becomes a floor.
    pub(super) fn solve_for_existentials(&mut self) -> Result<Progress> {
        loop {
            let existentials = self.sort_locals()..self.width();
            let involves = |row: Row| !row.slice(existentials.clone()).is_zero();
            let has_unit = |row: Row| row.slice(existentials.clone()).terms().any(|(_, c)| c.is_unit());
            let rows = || self.equalities.rows();
            let Some(row) = rows().position(has_unit).or_else(|| rows().position(involves)) else {
                return Ok(Progress::Stable);
            };
            tick(self.cost())?;
            if !self.reduce_equality(row) {
                return Ok(Progress::Empty);
            }
            let column = existentials.start;
            self.equalities.gather(row, existentials, &mut [&mut self.inequalities]);
            if self.equalities.sign(row, column) < 0 {
                self.equalities.negate_row(row);
            }
            if self.equalities.get(row, column).is_one() {
                self.substitute_away(column, row)?;
            } else {
                let equality = self.equalities.row(row).to_vector();
                self.define_by_equality(column - self.locals.first_column(), equality.row());
            }
        }
    }

    /// Eliminates exactly, or else defines, some existential. None may be in an equality.
    pub(super) fn eliminate_existentials(&mut self) -> Result<Progress> {
        let existentials = self.sort_locals()..self.width();
        let mut candidates: smallvec::SmallVec<[(isize, usize); 8]> = smallvec::SmallVec::new();
        for column in existentials.clone() {
            let [lower, upper] =
                [1, -1].map(|sign| self.inequalities.rows_with_sign(column, sign).count() as isize);
            if lower + upper > 0 {
                candidates.push(((lower - 1) * (upper - 1), column));
            }
        }
        candidates.sort_unstable();
        for &(_, column) in &candidates {
            if self.shadow_is_exact(column)? {
                return self.fourier_motzkin(column);
            }
        }
        let defined = candidates.iter().any(|&(_, column)| self.define_by_bounds(column, &existentials));
        Ok(if defined { Progress::Changed } else { Progress::Stable })
    }

    /// The inequalities that bound a column from below, and from above.
    #[inline]
    fn bounds(&self, column: usize) -> (Bounds, Bounds) {
        let (mut lower, mut upper) = (Bounds::new(), Bounds::new());
        for row in self.inequalities.rows_using(column) {
            if self.inequalities.sign(row, column) > 0 { &mut lower } else { &mut upper }.push(row);
        }
        (lower, upper)
    }

    /// Whether an integer lies between each pair of bounds `a x >= l` and `b x <= u` that leaves
    /// room for a rational. That is so if `a u - b l >= (a - 1)(b - 1)`, the dark shadow, is known.
    fn shadow_is_exact(&self, column: usize) -> Result<bool> {
        let rows = &self.inequalities;
        let (mut lower, mut upper) = self.bounds(column);
        lower.retain(|row| !rows.get(*row, column).is_unit());
        upper.retain(|row| !rows.get(*row, column).is_unit());
        let mut dark = Matrix::new(self.width());
        for &low in &lower {
            tick(upper.len() as u64 * rows.cost())?;
            for &high in &upper {
                let (a, b) = (rows.get(low, column), -rows.get(high, column));
                dark.truncate(0);
                dark.push(rows.row(low));
                dark.combine(0, &b, rows.row(high), &a);
                dark.add_at(0, 0, &-((a - 1) * (b - 1)));
                let known = if dark.tighten_row(0) {
                    rows.rows().any(|row| row.tail(1) == dark.row(0).tail(1) && row.get(0) <= dark.get(0, 0))
                } else {
                    dark.sign(0, 0) >= 0
                };
                if !known {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Replaces the bounds on a column by their real shadow.
    fn replace_by_shadow(&mut self, column: usize, lower: &[usize], upper: &[usize]) -> Result<()> {
        let rows = &mut self.inequalities;
        for &low in lower {
            tick((upper.len() * (1 + rows.width() / 32)) as u64)?;
            for &high in upper {
                let row = rows.push_cancelled(low, high, column);
                if !rows.tighten_row(row) && rows.sign(row, 0) >= 0 {
                    rows.truncate(row);
                }
            }
        }
        rows.retain(|_, row| row.sign(column) == 0);
        Ok(())
    }

    /// [`replace_by_shadow`](Self::replace_by_shadow), for any number of bounds.
    fn fourier_motzkin(&mut self, column: usize) -> Result<Progress> {
        let ((lower, upper), n_before) = (self.bounds(column), self.inequalities.height());
        self.replace_by_shadow(column, &lower, &upper)?;
        // Left alone, redundant rows multiply with each elimination.
        let crowded = self.inequalities.height() > n_before.max(8 + 2 * self.width());
        Ok(if crowded && !self.prune()? { Progress::Empty } else { Progress::Changed })
    }

    /// Makes an existential `e` a floor if `0 <= f - d e <= c` for some `c < d` and known `f`.
    fn define_by_bounds(&mut self, column: usize, existentials: &Range<usize>) -> bool {
        let (lower, upper) = self.bounds(column);
        let pins = |high: &Row| {
            let is_partner = |low: Row| {
                low.tail(1).is_opposite(high.tail(1)) && low.get(0) + high.get(0) < low.get(column)
            };
            high.slice(existentials.clone()).count_nonzero() == 1
                && lower.iter().any(|&low| is_partner(self.inequalities.row(low)))
        };
        let Some(high) = upper.iter().map(|&high| self.inequalities.row(high)).find(pins) else {
            return false;
        };
        let mut numerator = high.to_vector();
        numerator.set(column, Int::ZERO);
        self.locals.define(column - self.locals.first_column(), numerator.row(), -high.get(column));
        true
    }

    /// The same points, with existentials that are bounded for each value of the variables.
    ///
    /// The inequalities that some ray of the existentials increases can all be satisfied by going
    /// far enough along one ray, which changes no other. The conjunct must be in normal form.
    pub(super) fn with_bounded_existentials(mut self) -> Result<Option<Self>> {
        while self.locals.has_existentials() {
            let existentials = self.sort_locals()..self.width();
            let bounded = bounded_rows(&self.inequalities, existentials.clone())?;
            let mut reduced = self.inequalities.clone();
            reduced.retain(|row, _| bounded[row]);
            let mut free = existentials.clone();
            for row in 0..reduced.height() {
                free.start += usize::from(reduced.gather(row, free.clone(), &mut []));
            }
            if free.is_empty() {
                break;
            }
            self.inequalities = reduced;
            let Some(simpler) = self.simplified()? else {
                return Ok(None);
            };
            self = simpler;
        }
        Ok(Some(self))
    }

    /// A superset that uses none of the `marked` columns, which must include every floor that
    /// depends on one of them.
    pub fn eliminated_rationally(mut self, marked: &[bool]) -> Result<Option<Self>> {
        self.demote_floors(marked);
        for column in (1..self.width()).rev().filter(|&column| marked[column]) {
            tick(self.cost())?;
            if let Some(equality) = self.equalities.rows_using(column).next() {
                self.substitute_away(column, equality)?;
            }
        }
        for column in (1..self.width()).rev().filter(|&column| marked[column]) {
            if self.fourier_motzkin(column)? == Progress::Empty {
                return Ok(None);
            }
        }
        self.simplified()
    }

    /// A superset without the locals that `remove` picks, by rational elimination.
    pub fn without_locals(&self, remove: impl Fn(usize) -> bool) -> Result<Option<Self>> {
        let marked: Vec<bool> = (0..self.width())
            .map(|column| column.checked_sub(self.locals.first_column()).is_some_and(&remove))
            .collect();
        if marked.contains(&true) {
            self.clone().eliminated_rationally(&marked)
        } else {
            Ok(Some(self.clone()))
        }
    }

    /// A superset whose locals are all floors.
    pub fn without_existentials(&self) -> Result<Option<Self>> {
        self.without_locals(|local| !self.locals.is_floor(local))
    }
}
