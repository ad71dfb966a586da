//! Counting: piecewise quasi-polynomials, their sums over sets, and their bounds.
//!
//! The methods are documented where `api` makes them public.

mod barvinok;
mod bernoulli;
mod bound;
mod equality;
mod fold;
mod functions;
mod piecewise;
mod polynomial;
mod region;
mod sum;

pub(crate) use fold::Extremum;
pub(crate) use piecewise::{Cells, Value};
pub(crate) use polynomial::{Atom, Monomial, Polynomial};
