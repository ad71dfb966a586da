//! Linear and integer programming on rows of coefficients.
//!
//! Nothing here knows of spaces, parameters or floors: a row is `[constant, coefficients..]`, and
//! all variables are alike.

mod branch;
mod coarse;
mod cone;
mod dual;
mod lattice;
mod optimize;
mod program;
mod reduction;
mod sample;
mod tableau;

pub(crate) use branch::is_shown_empty;
pub(crate) use cone::{bounded_rows, dual_cone, generators};
pub(crate) use dual::Dual;
pub(crate) use optimize::Solver;
pub use program::{Inequality, LeastPoint};
pub(crate) use reduction::{reduce_basis, reduced_basis};
pub(crate) use sample::{has_integer_point, integer_point};
pub(crate) use tableau::{Position, Slack, Tableau, ceil, floor};

use crate::arith::Matrix;

/// Equalities and inequalities on the same variables.
#[derive(Clone, Debug)]
pub(crate) struct System {
    pub equalities: Matrix,
    pub inequalities: Matrix,
}

/// The outcome of minimizing or maximizing.
///
/// ```
/// # use polyloom_presburger::{Optimum, Set};
/// let set: Set = "{ [i] : 2i >= 5 }".parse()?;
/// assert_eq!(set.dim_min_val(0)?, Optimum::Finite(3.into()));
/// assert_eq!(set.dim_max_val(0)?, Optimum::Unbounded);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Optimum<T> {
    /// There is no point.
    Empty,
    /// Every value is bettered.
    Unbounded,
    /// The best value.
    Finite(T),
}

impl<T> Optimum<T> {
    /// The best value, if there is one.
    pub fn finite(self) -> Option<T> {
        match self {
            Self::Finite(value) => Some(value),
            _ => None,
        }
    }

    /// Transforms the best value.
    pub fn map<U>(self, transform: impl FnOnce(T) -> U) -> Optimum<U> {
        match self {
            Self::Empty => Optimum::Empty,
            Self::Unbounded => Optimum::Unbounded,
            Self::Finite(value) => Optimum::Finite(transform(value)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Goal {
    Min,
    Max,
}
