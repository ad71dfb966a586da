//! Generalized basis reduction (Lovász and Scarf, 1992).
//!
//! The width of a polytope `P` along `b` is the maximum of `b(x - y)` for `x` and `y` in `P`. Let
//! `F_i(b)` be that maximum under `b_j(x - y) = 0` for all `j < i`. A basis is reduced when adding
//! a multiple of `b_i` to `b_(i+1)` cannot lower `F_i(b_(i+1))`, and that is at least three quarters
//! of `F_i(b_i)`. Then `b_0` is within a factor, fixed by the dimension, of the thinnest direction.

use super::lattice::Problem;
use super::{Tableau, ceil, floor};
use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Rational, Result};

/// Changes the first `n` variables, in which the problem is a polytope, to a reduced basis.
pub(super) fn reduce_basis(problem: &mut Problem, n: usize) -> Result<()> {
    // Directions are kept as rows on the pair `(x, y)`.
    let mut basis = Matrix::selection(1..1 + n, 1 + 2 * n);
    (0..n).for_each(|i| basis.set(i, 1 + n + i, Int::MINUS_ONE));
    // `levels[i]` computes `F_i`.
    let mut levels = vec![pair_tableau(&problem.active, n)?];
    while levels.len() < n {
        let i = levels.len() - 1;
        let current = width(&mut levels[i], basis.row(i))?;
        if i == 0 && current < Int::ONE.into() {
            break;
        }
        let mut next = levels[i].clone();
        // The best real multiplier is the dual value of the equality on `b_i`.
        let best = match next.freeze(basis.row(i))? {
            Some(column) => dual_multiplier(&mut next, &basis, i, column)?,
            None => Int::ZERO.into(),
        };
        let mut shifted = |multiplier: Int| -> Result<(Rational, Int)> {
            let mut direction = basis.row(i + 1).to_vector();
            direction.combine(&Int::ONE, basis.row(i), &multiplier);
            Ok((width(&mut levels[i], direction.row())?, multiplier))
        };
        let (low, high) = (floor(&best), ceil(&best));
        let (reduced, multiplier) = if low == high {
            shifted(low)?
        } else {
            shifted(low)?.min(shifted(high)?)
        };
        basis.combine_rows(i + 1, &Int::ONE, i, &multiplier);
        let swap = reduced.numer() * current.denom() * 4 < current.numer() * reduced.denom() * 3;
        for matrix in [&mut problem.active, &mut problem.passive] {
            matrix.add_column(1 + i, 2 + i, &-&multiplier);
            if swap {
                matrix.swap_columns(1 + i, 2 + i);
            }
        }
        if swap {
            basis.swap_rows(i, i + 1);
            levels.truncate(i.max(1));
        } else {
            levels.push(next);
        }
    }
    Ok(())
}

/// The real `m` that minimizes `F_i(b_(i+1) + m b_i)`.
fn dual_multiplier(
    next: &mut Tableau,
    basis: &Matrix,
    i: usize,
    column: usize,
) -> Result<Rational> {
    // The frozen column is `b_i` or its negation; the dual value of `b_i` itself says which.
    let slope = next.dual_value(basis.row(i + 1), column)?;
    let flipped = next.dual_value(basis.row(i), column)?.numer().is_negative();
    Ok(if flipped { slope } else { -slope })
}

fn pair_tableau(inequalities: &Matrix, n: usize) -> Result<Tableau> {
    let mut tableau = Tableau::new(2 * n, 2 * inequalities.height());
    for row in inequalities.rows() {
        tableau.add_inequality(row.slice(0..1 + n))?;
        let mut second = Vector::term(1 + n, 0, row.get(0));
        second.extend(row.slice(1..1 + n));
        tableau.add_inequality(second.row())?;
    }
    Ok(tableau)
}

fn width(level: &mut Tableau, direction: Row) -> Result<Rational> {
    Ok(level
        .maximum(direction)?
        .finite()
        .expect("a polytope has a finite width"))
}
