//! A search on machine integers for systems whose coefficients are huge, but whose variables are not.
//!
//! Write the coefficients of an inequality as `a = s q + e`, for a power of two `s` and small `q`. Within
//! stated bounds on the variables, `e x` is at most some `m`, so `a x + c >= 0` implies
//! `q x + floor((c + m) / s) >= 0`. That relaxation is only a sliver larger, and its tableau needs no big
//! numbers. Its integer points are tested against the true system, so both answers are exact.

use num_integer::Integer;

use super::branch::{Search, Verdict, branch};
use super::{System, Tableau, floor};
use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Result};

/// What a minor of the relaxation may take, leaving room for the constants.
const MINOR_BITS: usize = 52;
/// With fewer bits for a coefficient, the relaxation is too loose.
const MIN_COEFFICIENT_BITS: usize = 5;
/// Past this many, the system is thin in an oblique direction, which basis reduction finds.
const MAX_BRANCHES: usize = 400;

pub(super) fn search(System { equalities, inequalities }: &System) -> Result<Search> {
    let bits = MINOR_BITS / equalities.width();
    let is_wide = |row: Row| row.tail(1).magnitude().bits() > bits;
    if bits < MIN_COEFFICIENT_BITS || equalities.rows().any(is_wide) {
        return Ok(Search::GaveUp);
    }
    let mut narrow = Matrix::new(inequalities.width());
    inequalities.rows().filter(|row| !is_wide(*row)).for_each(|row| _ = narrow.push(row));
    for row in inequalities.rows().filter(|row| is_wide(*row)) {
        let Some(rounded) = rounded(row, bits, &narrow) else { return Ok(Search::GaveUp) };
        narrow.push(rounded.row());
    }
    branch(&Tableau::of(equalities, &narrow)?, MAX_BRANCHES, |tableau| {
        if let Some(var) = tableau.fractional_variable() {
            return Ok(Verdict::Split(var, floor(&tableau.value(var))));
        }
        let point = tableau.rounded_sample();
        if inequalities.rows().all(|row| !row.eval(&point).is_negative()) {
            return Ok(Verdict::Accept);
        }
        // The point lies in the sliver. Split until it is alone.
        for (var, value) in point.into_iter().enumerate() {
            let offset = Vector::term(2 + var, 1 + var, 1).plus(&-&value);
            if tableau.reaches(offset.row(), 1)? {
                return Ok(Verdict::Split(var, value));
            } else if tableau.falls_to(offset.row(), -1)? {
                return Ok(Verdict::Split(var, value - 1));
            }
        }
        Ok(Verdict::Reject)
    })
}

/// An inequality with coefficients of about `bits` that `row` implies, if `bounds` state enough for it.
fn rounded(row: Row, bits: usize, bounds: &Matrix) -> Option<Vector> {
    let scale = Int::from(2).pow((row.tail(1).magnitude().bits() - bits) as u32);
    let (mut rounded, mut constant) = (Vector::zero(row.len()), row.get(0));
    for (var, coefficient) in row.tail(1).terms() {
        let quotient = (&coefficient + &scale / 2).div_floor(&scale);
        let error = coefficient - &quotient * &scale;
        if !error.is_zero() {
            let limits = |bound: &Row| {
                bound.get(1 + var) == -i64::from(error.sign()) && bound.tail(1).count_nonzero() == 1
            };
            // With a bound that is large for the coefficients, the sliver would hold many points.
            let limit = bounds.rows().filter(limits).map(|bound| bound.get(0)).min();
            constant += error.abs() * limit.filter(|limit| limit.bits() <= bits)?;
        }
        rounded.set(1 + var, quotient);
    }
    Some(rounded.plus(&constant.div_floor(&scale)))
}
