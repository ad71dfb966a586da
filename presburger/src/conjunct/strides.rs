//! What equalities say about divisibility.
//!
//! If an equality `e` grows by 1 along an integer vector `w`, then `x - e(x) w` solves it for every
//! integer `x`. Substituting that in a row keeps the row's values on the solutions, and leaves it no other
//! value. So after doing so for each equality, whatever divides the row on their solutions divides its
//! coefficients: with `i = 2q`, the row `i - 5` becomes `2q - 5`.

use num_integer::Integer;

use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Result, tick};

/// `rows`, which may lack the last columns, after that substitution.
pub(super) fn on_lattice<'a>(equalities: &Matrix, rows: impl IntoIterator<Item = Row<'a>>) -> Result<Matrix> {
    let mut all = equalities.clone_with_room(1);
    rows.into_iter().for_each(|row| _ = all.push(row));
    for equality in 0..equalities.height() {
        tick(all.cost())?;
        all.reduce_row(equality);
        let Some(step) = unit_step(all.row(equality)) else { continue };
        for later in equality + 1..all.height() {
            let slope = all.row(later).dot(step.row());
            if !slope.is_zero() {
                all.combine_rows(later, &Int::ONE, equality, &-slope);
            }
        }
    }
    all.retain(|row, _| row >= equalities.height());
    Ok(all)
}

/// A direction, with a zero in place of the constant, along which `row` grows by 1.
fn unit_step(row: Row) -> Option<Vector> {
    if let Some(column) = (1..row.len()).rfind(|&column| row.is_unit(column)) {
        return Some(Vector::term(row.len(), column, row.get(column)));
    }
    let (mut step, mut growth) = (Vector::zero(row.len()), Int::ZERO);
    for (at, coefficient) in row.tail(1).terms() {
        let bezout = growth.extended_gcd(&coefficient);
        step.scale(&bezout.x);
        step.set(1 + at, bezout.y);
        growth = bezout.gcd;
    }
    growth.is_one().then_some(step)
}

/// The coefficient of the last column of an equality. Unless it is 1, the others obey a congruence.
pub(super) fn stride(equality: Row) -> Int {
    equality.last_nonzero().map_or(Int::ONE, |column| equality.get(column).abs())
}
