//! Quasi-affine functions in a space, and the operations on relations that take or give them.
//!
//! The variables of an expression are the parameters and the dimensions of the domain. A function
//! of the parameters alone has a set space; any other has a map space. The methods are documented
//! where `api` makes them public.

mod affine;
mod constraints;
mod multi;
mod optimize;
mod piecewise;
mod reshape;
mod shape;
mod union;

pub(crate) use affine::{Affine, Comparison, context_on};
pub(crate) use multi::Multi;
pub(crate) use piecewise::Piecewise;
pub(crate) use reshape::Reshaping;
pub(crate) use union::UnionPiecewise;
