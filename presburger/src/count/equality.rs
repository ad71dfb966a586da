//! Whether two piecewise quasi-polynomials have the same values. Equal ones can differ in form.
//!
//! With its floors as variables, their difference is a plain polynomial on a polyhedron. If no inequality
//! of that is bounded, it holds lattice cubes of any size within its equalities, so a polynomial that is
//! zero at its points is zero in form once those are substituted. Any other polyhedron is cut into the
//! finitely many slices of its narrowest inequality, which for a floor are the remainders.

use std::collections::VecDeque;

use super::piecewise::{Cells, fixed_variables};
use super::polynomial::Polynomial;
use super::region::Region;
use crate::budget::within;
use crate::conjunct::{Conjunct, Probe, compute_divs};
use crate::{Error, ErrorKind, Int, Rational, Result};

/// The steps that the slices of one part may take.
const PROOF_STEPS: u64 = 5_000_000;

impl Cells<Polynomial> {
    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        let mut is_decided = true;
        for cell in self.sub(other)?.cells {
            for part in compute_divs(&cell.domain)? {
                let Region { conjunct, weight, .. } = Region::new(&part, 0, &cell.value)?;
                match within(PROOF_STEPS, || vanishes(weight, conjunct))? {
                    Some(false) => return Ok(false),
                    answer => is_decided &= answer.is_some(),
                }
            }
        }
        let undecided =
            || Error::new(ErrorKind::Inexact, "no proof was found that the functions are equal, or differ");
        is_decided.then_some(true).ok_or_else(undecided)
    }
}

/// Whether a polynomial without floors is zero at all integer points of a polyhedron.
fn vanishes(value: Polynomial, polyhedron: Conjunct) -> Result<bool> {
    // Breadth first, so that a slice with many zeros does not hide one with none.
    let mut pending = VecDeque::from([(value, polyhedron)]);
    while let Some((value, polyhedron)) = pending.pop_front() {
        let Some(polyhedron) = polyhedron.simplified()? else { continue };
        let fixed = fixed_variables(&polyhedron)?;
        let value = value.substituted(&|var| fixed[var].clone())?;
        if value.is_zero() {
            continue;
        }
        let Some(point) = Probe::new(polyhedron.clone())?.point()? else { continue };
        if value.eval(&point) != Rational::default() {
            return Ok(false);
        }
        let Some(narrowest) = narrowest_inequality(&polyhedron)? else { return Ok(false) };
        let inequality = polyhedron.inequalities.row(narrowest);
        let mut through_point = inequality.to_vector();
        through_point.add_at(0, &-inequality.eval(&point));
        let [mut slice, mut below, mut above] = [polyhedron.clone(), polyhedron.clone(), polyhedron];
        slice.equalities.push(through_point.row());
        below.inequalities.push(through_point.row().complement().row());
        through_point.add_at(0, &Int::MINUS_ONE);
        above.inequalities.push(through_point.row());
        pending.extend([slice, below, above].map(|piece| (value.clone(), piece)));
    }
    Ok(true)
}

/// Among the inequalities that are bounded on the polyhedron, the one with the least bound.
fn narrowest_inequality(polyhedron: &Conjunct) -> Result<Option<usize>> {
    let (mut tableau, mut widths) = (polyhedron.tableau()?, Vec::new());
    for (at, inequality) in polyhedron.inequalities.rows().enumerate() {
        widths.extend(tableau.maximum(inequality)?.finite().map(|width| (width, at)));
    }
    Ok(widths.into_iter().min().map(|(_, at)| at))
}
