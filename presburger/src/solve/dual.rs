//! The lexicographic dual simplex method, with Gomory's cuts.
//!
//! A row is `[denominator, columns.., value..]`: it gives an integer quantity in terms of the
//! columns, which stand for integers that are not negative. Its *value* is what is left with the
//! columns at zero: a constant, and perhaps coefficients of parameters. The first rows give the
//! unknowns in order, and are never pivots. The others are constraints, which must not be negative.
//!
//! The invariant is that every column is lexicographically positive in the unknowns. So their values
//! are a lower bound on every solution, each pivot raises that bound, and it is the minimum once
//! it is feasible and integral. The callers differ in how they find a broken constraint:
//! `program.rs` has numbers to look at, and `conjunct/parametric` a set of parameters.

use std::cmp::Ordering;
use std::ops::Range;

use num_integer::Integer;

use super::reduction::shorten_columns;
use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Result, tick};

#[derive(Clone, Debug)]
pub(crate) struct Dual {
    pub rows: Matrix,
    /// There are as many columns.
    n_unknown: usize,
}

impl Dual {
    /// Unknowns that are not negative, with no other constraint.
    pub fn orthant(n_unknown: usize) -> Self {
        let mut rows = Matrix::selection(1..1 + n_unknown, 2 + n_unknown);
        (0..n_unknown).for_each(|row| rows.set(row, 0, Int::ONE));
        Self { rows, n_unknown }
    }

    /// Unknowns of any sign, under inequalities `[0, coefficients.., value..]`.
    /// `None` if they leave a lexicographically negative ray.
    pub fn of(n_unknown: usize, inequalities: &Matrix) -> Result<Option<Self>> {
        let mut rows = Matrix::with_capacity(n_unknown + inequalities.height() + 2, inequalities.width());
        rows.truncate(n_unknown);
        (0..n_unknown).for_each(|row| rows.set(row, 1 + row, Int::ONE));
        rows.append(inequalities);
        (0..rows.height()).for_each(|row| rows.set(row, 0, Int::ONE));
        let mut dual = Self { rows, n_unknown };
        Ok(dual.orient()?.then_some(dual))
    }

    pub fn n_unknown(&self) -> usize {
        self.n_unknown
    }

    fn columns(&self) -> Range<usize> {
        1..1 + self.n_unknown
    }

    pub fn constraints(&self) -> Range<usize> {
        self.n_unknown..self.rows.height()
    }

    pub fn denominator(&self, row: usize) -> Int {
        self.rows.get(row, 0)
    }

    pub fn coefficients(&self, row: usize) -> Row<'_> {
        self.rows.row(row).slice(self.columns())
    }

    /// The numerator of the value.
    pub fn value(&self, row: usize) -> Row<'_> {
        self.rows.row(row).tail(1 + self.n_unknown)
    }

    /// Establishes the invariant, by the primal simplex method on the recession cone.
    fn orient(&mut self) -> Result<bool> {
        let mut labels: Vec<usize> = (0..self.rows.height()).collect();
        let mut column_labels = vec![0; 1 + self.n_unknown];
        for column in self.columns() {
            // A simple lower bound is the likeliest to be part of the final basis.
            let wanted = self.lex_sign(column);
            let cost = |&row: &usize| {
                let is_upper = self.rows.sign(row, column) != wanted;
                (is_upper, self.coefficients(row).count_nonzero(), self.rows.get(row, column).abs())
            };
            let bounds = self.constraints().filter(|&row| self.rows.sign(row, column) != 0);
            let Some(row) = bounds.min_by_key(cost) else {
                return Ok(false);
            };
            self.pivot(row, column)?;
            self.rows.swap_remove(row);
            column_labels[column] = labels.swap_remove(row);
        }
        // Every pivot is degenerate, so this needs Bland's rule.
        while let Some(column) =
            self.columns().filter(|&c| self.lex_sign(c) < 0).min_by_key(|&c| column_labels[c])
        {
            let falling = self.constraints().filter(|&row| self.rows.sign(row, column) < 0);
            let Some(row) = falling.min_by_key(|&row| labels[row]) else {
                return Ok(false);
            };
            self.pivot(row, column)?;
            std::mem::swap(&mut labels[row], &mut column_labels[column]);
        }
        Ok(true)
    }

    /// The sign of the first unknown that a column changes.
    fn lex_sign(&self, column: usize) -> i32 {
        (0..self.n_unknown).map(|row| self.rows.sign(row, column)).find(|sign| *sign != 0).unwrap_or(0)
    }

    pub fn can_rise(&self, row: usize) -> bool {
        self.columns().any(|column| self.rows.sign(row, column) > 0)
    }

    /// The column that raises a row at the least cost to the unknowns.
    pub fn entering(&self, row: usize) -> Option<usize> {
        let rows = &self.rows;
        let compare = |&a: &usize, &b: &usize| {
            let (slope_a, slope_b) = (rows.get(row, a), rows.get(row, b));
            (0..self.n_unknown)
                .filter(|&unknown| rows.sign(unknown, a) != 0 || rows.sign(unknown, b) != 0)
                .map(|unknown| (rows.get(unknown, a) * &slope_b).cmp(&(rows.get(unknown, b) * &slope_a)))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        self.columns().filter(|&column| rows.sign(row, column) > 0).min_by(compare)
    }

    /// Makes a constraint a column. The row then gives what that column stood for.
    pub fn pivot(&mut self, row: usize, column: usize) -> Result<()> {
        // Large tableaux are sparse, and only the rows that use the column change.
        let changing = self.rows.count_using(column);
        tick(1 + self.rows.cost() * changing as u64 / self.rows.height() as u64)?;
        self.rows.pivot(row, column);
        Ok(())
    }

    /// The first unknown whose value is not plainly an integer. Cutting that one makes the method end.
    pub fn fractional_unknown(&self) -> Option<usize> {
        (0..self.n_unknown).find(|&row| is_fractional(self.rows.row(row), self.n_unknown))
    }

    /// Appends Gomory's cut, and returns its row. An unknown `(v + sum a_j t_j) / d` is an integer, so
    /// `sum (a_j mod d) t_j` is at least `remainder`, which must be `-v mod d`.
    pub fn push_cut(&mut self, unknown: usize, remainder: Row) -> usize {
        let denominator = self.denominator(unknown);
        let cut = self.rows.push_zero();
        for column in self.columns() {
            self.rows.set(cut, column, self.rows.get(unknown, column).mod_floor(&denominator));
        }
        remainder.terms().for_each(|(at, entry)| self.rows.set(cut, 1 + self.n_unknown + at, -entry));
        self.rows.set(cut, 0, denominator);
        self.rows.reduce_row(cut);
        cut
    }

    /// The row of an integer combination of the unknowns that is fractional, and that the columns change
    /// little. The solutions on both sides of its value are then far from this vertex, so it is a good one to
    /// branch on (Andersen, Cornuéjols and Li, "Reduce-and-split cuts", 2005).
    pub fn flat_direction(&self) -> Result<Option<Vector>> {
        let n = self.n_unknown;
        let common = (0..n).fold(Int::ONE, |common, row| common.lcm(&self.denominator(row)));
        let mut unknowns = Matrix::new(self.rows.width());
        unknowns.push_zero();
        for row in 0..n {
            unknowns.push(self.rows.row(row));
            unknowns.scale_row(1 + row, &(&common / self.denominator(row)));
        }
        let mut combinations = unknowns.transposed();
        let mut slopes = combinations.clone();
        slopes.retain(|row, _| self.columns().contains(&row));
        shorten_columns(&slopes, n, &mut [&mut combinations])?;
        let mut rows = combinations.transposed();
        (0..=n).for_each(|row| rows.set(row, 0, common.clone()));
        (0..=n).for_each(|row| rows.reduce_row(row));
        Ok(rows.rows().find(|row| is_fractional(*row, n)).map(Row::to_vector))
    }
}

fn is_fractional(row: Row, n_column: usize) -> bool {
    !row.is_unit(0) && !row.tail(1 + n_column).gcd().is_multiple_of(&row.get(0))
}
