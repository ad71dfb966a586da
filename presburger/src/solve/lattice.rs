//! The complete search for an integer point.
//!
//! Equalities are solved by a unimodular change of variables. Another one puts first the
//! directions in which the polyhedron is bounded. In the rest its recession cone has full
//! dimension, so it holds arbitrarily large cubes and an integer point is found by rounding.
//!
//! The bounded part is cut into slices along a direction in which it is thin, found by basis
//! reduction. By the flatness theorem there are few slices unless there is an integer point.

use num_integer::Integer;

use super::branch::{Search, branch_and_bound};
use super::reduction::reduce_basis;
use super::{Optimum, System, Tableau, bounded_rows, ceil, floor};
use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Result, tick};

/// Up to this range, trying each value is cheaper than finding a better direction.
const FEW_SLICES: i64 = 3;

/// Inequalities in variables that keep being replaced.
#[derive(Clone)]
struct Problem {
    /// The inequalities that the search must satisfy.
    active: Matrix,
    /// Rows that only follow the changes of variables. The first are the original variables.
    passive: Matrix,
}

pub(super) fn integer_point(System { equalities, inequalities }: System) -> Result<Option<Vec<Int>>> {
    let width = equalities.width();
    let mut problem = Problem { active: inequalities, passive: Matrix::selection(1..width, width) };
    if !problem.solve(equalities)? {
        return Ok(None);
    }
    let tableau = problem.tableau()?;
    let rest = match branch_and_bound(&tableau, 2 + tableau.n_var().pow(2) / 8)? {
        Search::Found(point) => point,
        Search::Empty => return Ok(None),
        Search::GaveUp => {
            let n_bounded = problem.set_aside_unbounded()?;
            let Some(fixed) = problem.search(n_bounded)? else {
                return Ok(None);
            };
            problem = fixed;
            point_in_full_cone(&problem.passive, width - 1)?
        }
    };
    Ok(Some(problem.passive.rows().take(width - 1).map(|row| row.eval(&rest)).collect()))
}

/// An integer point of the rows from `first` on, whose recession cone has full dimension.
fn point_in_full_cone(rows: &Matrix, first: usize) -> Result<Vec<Int>> {
    let mut tableau = Tableau::new(rows.width() - 1, rows.height());
    for row in rows.rows().skip(first) {
        // Rounding up lowers the row by at most the sum of its negative coefficients.
        let margin = row.tail(1).iter().filter(Int::is_negative).sum();
        tableau.add_inequality(row.to_vector().plus(&margin).row())?;
    }
    Ok(tableau.rounded_sample())
}

impl Problem {
    fn tableau(&mut self) -> Result<Tableau> {
        (0..self.active.height()).for_each(|row| _ = self.active.tighten_row(row));
        Tableau::of(&Matrix::new(self.active.width()), &self.active)
    }

    /// Substitutes `value` for the first variable.
    fn fix_first(&mut self, value: &Int) {
        for matrix in [&mut self.active, &mut self.passive] {
            matrix.add_column(0, 1, value);
            matrix.remove_column(1);
        }
    }

    /// Removes one variable for each independent equality. Fails if they have no integer solution.
    fn solve(&mut self, mut equalities: Matrix) -> Result<bool> {
        for row in 0..equalities.height() {
            tick(self.active.cost() + self.passive.cost())?;
            let columns = 1..equalities.width();
            let constant = equalities.get(row, 0);
            if equalities.gather(row, columns, &mut [&mut self.active, &mut self.passive]) {
                let (value, remainder) = (-constant).div_rem(&equalities.get(row, 1));
                if !remainder.is_zero() {
                    return Ok(false);
                }
                equalities.add_column(0, 1, &value);
                equalities.remove_column(1);
                self.fix_first(&value);
            } else if !constant.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Keeps active only the bounded rows, and returns how many leading variables they use.
    fn set_aside_unbounded(&mut self) -> Result<usize> {
        let width = self.active.width();
        let bounded = bounded_rows(&self.active, 1..width)?;
        self.active.retain(|index, row| {
            if !bounded[index] {
                self.passive.push(row);
            }
            bounded[index]
        });
        let mut rank = 0;
        for row in 0..self.active.height() {
            tick(self.active.cost())?;
            rank += usize::from(self.active.gather(row, 1 + rank..width, &mut [&mut self.passive]));
        }
        Ok(rank)
    }

    /// Fixes the first `n` variables, which are bounded, so that the active rows hold.
    fn search(mut self, n: usize) -> Result<Option<Self>> {
        let mut tableau = self.tableau()?;
        if tableau.is_empty() {
            return Ok(None);
        }
        if tableau.fractional_variable().is_none() {
            tableau.rounded_sample()[..n].iter().for_each(|value| self.fix_first(value));
            return Ok(Some(self));
        }
        let (mut low, mut high) = first_range(&mut tableau)?;
        if n > 1 && &high - &low > FEW_SLICES {
            let ranges = self
                .active
                .rows()
                .map(|row| Ok(tableau.maximum(row)?.finite().map_or(Int::ZERO, |most| floor(&most))));
            let ranges = ranges.collect::<Result<Vec<Int>>>()?;
            let is_flat = |(row, range): (Row, &Int)| range.is_zero() && !row.is_constant();
            let flat = self.active.rows().zip(&ranges).position(is_flat);
            match flat {
                // That row takes only the value 0, so nothing is thinner.
                Some(row) => _ = self.active.gather(row, 1..1 + n, &mut [&mut self.passive]),
                None => {
                    reduce_basis(self.active.clone(), &ranges, n, &mut [&mut self.active, &mut self.passive])?
                }
            }
            (low, high) = first_range(&mut self.tableau()?)?;
        }
        // The slices in the middle are the largest.
        let mut value = (&low + &high).div_floor(&2.into());
        let mut stride = Int::ONE;
        while low <= value && value <= high {
            let mut slice = self.clone();
            slice.fix_first(&value);
            if let Some(found) = slice.search(n - 1)? {
                return Ok(Some(found));
            }
            value += &stride;
            stride = -&stride - i64::from(stride.sign());
        }
        Ok(None)
    }
}

/// The least and greatest integer that the first variable, which is bounded, may take.
fn first_range(tableau: &mut Tableau) -> Result<(Int, Int)> {
    let first = Vector::term(2, 1, 1);
    Ok(match (tableau.minimum(first.row())?, tableau.maximum(first.row())?) {
        (Optimum::Finite(low), Optimum::Finite(high)) => (ceil(&low), floor(&high)),
        _ => (Int::ONE, Int::ZERO),
    })
}
