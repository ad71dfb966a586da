//! Local variables: floors and existentials.

use std::ops::Range;

use num_integer::Integer;

use super::Columns;
use crate::arith::{Matrix, Row, Vector};
use crate::solve::Tableau;
use crate::{Int, Result};

/// The columns after the variables.
///
/// A *floor* is `floor(numerator / denominator)`, a function of the variables and earlier floors.
/// An *existential* has denominator 0 and a zero numerator, and may take any integer value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Locals {
    /// One row for each local, as wide as the constraints.
    pub numerators: Matrix,
    pub denominators: Vec<Int>,
}

impl Locals {
    pub fn none(n_var: usize) -> Self {
        Self { numerators: Matrix::new(1 + n_var), denominators: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.denominators.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.denominators.is_empty()
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.numerators.width()
    }

    #[inline]
    pub fn first_column(&self) -> usize {
        self.width() - self.len()
    }

    #[inline]
    pub fn column(&self, local: usize) -> usize {
        self.first_column() + local
    }

    #[inline]
    pub fn is_floor(&self, local: usize) -> bool {
        !self.denominators[local].is_zero()
    }

    pub fn has_existentials(&self) -> bool {
        self.denominators.iter().any(Int::is_zero)
    }

    /// Appends an existential, and returns its column.
    pub fn push_existential(&mut self) -> usize {
        self.numerators.widen(self.width() + 1);
        self.numerators.push_zero();
        self.denominators.push(Int::ZERO);
        self.width() - 1
    }

    /// The column of `floor(numerator / denominator)`, which is appended if it is new.
    pub fn floor_column(&mut self, mut numerator: Vector, mut denominator: Int) -> usize {
        numerator.resize(self.width());
        let common = numerator.row().tail(1).gcd().gcd(&denominator);
        if !common.is_one() {
            numerator.set(0, numerator.get(0).div_floor(&common) * &common);
            numerator.divide(&common);
            denominator /= common;
        }
        let is_same = |&local: &usize| {
            self.denominators[local] == denominator && self.numerators.row(local) == numerator.row()
        };
        if let Some(local) = (0..self.len()).find(is_same) {
            return self.column(local);
        }
        self.numerators.push(numerator.row());
        self.numerators.widen(self.width() + 1);
        self.denominators.push(denominator);
        self.width() - 1
    }

    /// Adds the locals of `other`, sharing equal floors. `columns` says where its constant and
    /// variables are here; the result also says where its locals are.
    pub fn import(&mut self, other: &Self, mut columns: Columns) -> Columns {
        for (numerator, denominator) in other.numerators.rows().zip(&other.denominators) {
            let column = if denominator.is_zero() {
                self.push_existential()
            } else {
                self.floor_column(numerator.scattered(&columns, self.width()), denominator.clone())
            };
            columns.push(column);
        }
        columns
    }

    /// Makes a local a floor. The numerator must use no existential.
    pub fn define(&mut self, local: usize, numerator: Row, denominator: Int) {
        self.numerators.set_row(local, numerator);
        self.denominators[local] = denominator;
    }

    /// Makes a local an existential.
    pub fn forget(&mut self, local: usize) {
        self.numerators.scale_row(local, &Int::ZERO);
        self.denominators[local] = Int::ZERO;
    }

    /// Appends `0 <= numerator - denominator * floor < denominator`, as two rows.
    pub fn push_definition(&self, local: usize, inequalities: &mut Matrix) {
        let denominator = &self.denominators[local];
        let lower = inequalities.push(self.numerators.row(local));
        inequalities.set(lower, self.column(local), -denominator);
        let upper = inequalities.push_zero();
        inequalities.combine_rows(upper, &Int::ONE, lower, &Int::MINUS_ONE);
        inequalities.add_at(upper, 0, &(denominator - 1));
    }

    pub fn push_all_definitions(&self, inequalities: &mut Matrix) {
        (0..self.len())
            .filter(|&local| self.is_floor(local))
            .for_each(|local| self.push_definition(local, inequalities));
    }

    /// Adds the definitions of the floors from `first` on to a tableau that has their variables.
    pub fn define_in(&self, tableau: &mut Tableau, first: usize) -> Result<()> {
        let mut rows = Matrix::with_capacity(2 * (self.len() - first), self.width());
        (first..self.len())
            .filter(|&local| self.is_floor(local))
            .for_each(|local| self.push_definition(local, &mut rows));
        rows.rows().try_for_each(|row| tableau.add_inequality(row).map(drop))
    }

    /// For each column, whether it is one of `vars` or a floor that depends on one.
    pub fn dependent_columns(&self, vars: Range<usize>) -> Vec<bool> {
        let mut dependent = vec![false; self.width()];
        dependent[1 + vars.start..1 + vars.end].fill(true);
        for (local, numerator) in self.numerators.rows().enumerate() {
            dependent[self.column(local)] = numerator.terms().any(|(column, _)| dependent[column]);
        }
        dependent
    }

    /// Removes the locals that neither `is_used` says nor a kept floor needs.
    /// Returns the columns that stay, unless all do.
    pub fn drop_unused(&mut self, is_used: impl Fn(usize) -> bool) -> Option<Columns> {
        let mut dropped = false;
        let mut kept = Columns::new();
        for local in (0..self.len()).rev() {
            let column = self.column(local);
            if is_used(column)
                || kept.iter().any(|user| self.numerators.sign(user - self.first_column(), column) != 0)
            {
                kept.push(column);
            } else {
                dropped = true;
            }
        }
        if !dropped {
            return None;
        }
        let first = self.first_column();
        self.denominators =
            kept.iter().rev().map(|column| self.denominators[column - first].clone()).collect();
        self.numerators.retain(|local, _| kept.contains(&(first + local)));
        let columns: Columns = (0..first).chain(kept.into_iter().rev()).collect();
        self.numerators.keep_columns(&columns);
        Some(columns)
    }

    /// Extends values of the variables by the values of the locals, which must all be floors.
    pub fn evaluate(&self, values: &mut Vec<Int>) {
        for (numerator, denominator) in self.numerators.rows().zip(&self.denominators) {
            values.push(numerator.eval(values).div_floor(denominator));
        }
    }
}
