//! The generator's working form of sets: short conjunctions over one table of variables.
//!
//! Every variable is a parameter, a schedule dimension or a floor of those, so constraints from
//! different statements compare syntactically, and most questions need no simplex.

mod constraint;
mod context;
mod import;
mod linear;
mod regions;
mod simplify;
mod variables;

pub(crate) use constraint::{Conjunction, Constraint, Relation, tidy};
pub(crate) use context::Context;
pub(crate) use linear::{Linear, Var};
pub(crate) use variables::Variables;
