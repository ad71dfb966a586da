//! Projection: exact where that is cheap, and over the rationals on request.
//!
//! An existential goes by substitution, or by Fourier-Motzkin elimination where the real shadow is
//! the integer one (Pugh's Omega test). One that the constraints pin to a single value becomes a
//! floor. The others stay until a caller needs floors; see `parametric.rs`.

use std::ops::Range;

use super::simplify::Progress;
use super::{Columns, Conjunct};
use crate::arith::{Matrix, Row, Vector};
use crate::solve::bounded_rows;
use crate::{Int, Result, tick};

type Bounds = smallvec::SmallVec<[usize; 16]>;

impl Conjunct {
    /// Removes those of the last `n` variables that an equality gives in terms of the others, also from
    /// `followers`, and those that nothing uses. Returns how many are left.
    pub fn substitute_last(&mut self, n: usize, followers: &mut Matrix) -> Result<usize> {
        let first_local = self.locals.first_column();
        let hidden = first_local - n..first_local;
        let (mut row, mut pivot) = (0, Vector::zero(0));
        while n > 0 && row < self.equalities.height() {
            let equality = self.equalities.row(row);
            // Without locals in the equality, substitution keeps the floors defined.
            let unit = hidden.clone().rev().find(|&column| equality.is_unit(column));
            match unit.filter(|_| equality.tail(first_local).is_zero()) {
                Some(column) => {
                    tick(self.cost() / 4)?;
                    pivot.resize(0);
                    pivot.extend(equality);
                    self.equalities.swap_remove(row);
                    self.substitute(column, pivot.row());
                    followers.eliminate_column(column, pivot.row());
                }
                None => row += 1,
            }
        }
        let matrices = [&self.equalities, &self.inequalities, &self.locals.numerators, &*followers];
        let (mut kept, mut n_kept) = (Columns::from_elem(0, self.width()), 0);
        for column in 0..self.width() {
            kept[n_kept] = column;
            n_kept += usize::from(
                !hidden.contains(&column) || matrices.iter().any(|rows| rows.uses_column(column)),
            );
        }
        let n_gone = self.width() - n_kept;
        if n_gone > 0 {
            self.matrices_mut()
                .into_iter()
                .chain([followers])
                .for_each(|matrix| matrix.keep_columns(&kept[..n_kept]));
        }
        Ok(n - n_gone)
    }

    /// Existentially quantifies the last `n` variables, and simplifies.
    pub fn quantified(mut self, n: usize) -> Result<Option<Self>> {
        let n_left = if n == 0 { 0 } else { self.substitute_last(n, &mut Matrix::new(0))? };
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
        self.simplified()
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
            let equality = self.equalities.row(row).to_vector();
            if equality.get(column).is_one() {
                self.substitute(column, equality.row());
            } else {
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
    fn bounds(&self, column: usize) -> (Bounds, Bounds) {
        let with_sign = |sign| self.inequalities.rows_with_sign(column, sign).collect();
        (with_sign(1), with_sign(-1))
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

    /// Replaces the inequalities on a column by their real shadow.
    fn fourier_motzkin(&mut self, column: usize) -> Result<Progress> {
        let (lower, upper) = self.bounds(column);
        let old = std::mem::replace(&mut self.inequalities, Matrix::new(0));
        self.inequalities = Matrix::with_capacity(old.height() + 2 * self.locals.len(), old.width());
        old.rows().filter(|row| row.sign(column) == 0).for_each(|row| _ = self.inequalities.push(row));
        for &low in &lower {
            tick((upper.len() * (1 + old.width() / 32)) as u64)?;
            for &high in &upper {
                let row = self.inequalities.push(old.row(low));
                self.inequalities.eliminate(row, column, old.row(high));
                self.inequalities.tighten_row(row);
            }
        }
        // Left alone, redundant rows multiply with each elimination.
        let crowded = self.inequalities.height() > old.height().max(8 + 2 * old.width());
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
            let equality = self.equalities.rows().find(|row| row.sign(column) != 0).map(Row::to_vector);
            if let Some(equality) = equality {
                self.substitute(column, equality.row());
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
