//! The operations that negate a disjunction, and so first replace its existentials by floors.

use super::difference::{difference, is_covered};
use super::optima::better_pieces;
use super::{Part, Parts, Piece, parametric};
use crate::Result;
use crate::solve::Goal;

/// The same points, without existentials.
pub(crate) fn compute_divs(parts: &[Part]) -> Result<Parts> {
    let mut result = Parts::new();
    for part in parts {
        if part.locals.has_existentials() {
            result.extend(parametric::eliminate_existentials(part)?);
        } else {
            result.push(part.clone());
        }
    }
    Ok(result)
}

pub(crate) fn subtract(minuend: &[Part], subtrahend: &[Part]) -> Result<Parts> {
    difference(minuend, subtrahend, compute_divs)
}

pub(crate) fn is_subset(left: &[Part], right: &[Part]) -> Result<bool> {
    is_covered(left, right, compute_divs)
}

pub(crate) fn make_disjoint(parts: &[Part]) -> Result<Parts> {
    if parts.len() < 2 {
        return Ok(parts.iter().cloned().collect());
    }
    let parts = compute_divs(parts)?;
    let mut disjoint = Parts::new();
    for at in 0..parts.len() {
        disjoint.extend(subtract(&parts[at..=at], &parts[..at])?);
    }
    Ok(disjoint)
}

/// The better of two functions where both are defined, and elsewhere the one that is.
pub(crate) fn best_of(mut left: Vec<Piece>, mut right: Vec<Piece>, goal: Goal) -> Result<Vec<Piece>> {
    if !right.is_empty() && left.first().is_some_and(|piece| !piece.values.is_empty()) {
        for piece in left.iter_mut().chain(&mut right) {
            piece.domain = compute_divs(&piece.domain)?;
        }
    }
    better_pieces(left, right, goal)
}
