//! Exact integer sets, maps and quasi-affine functions.
//!
//! A set holds the integer points that satisfy a Presburger formula, possibly for each value of
//! some symbolic parameters. Sets are read and printed in isl's notation.
//!
//! ```
//! use polyloom_presburger::{Map, Set};
//!
//! let triangle: Set = "[n] -> { S[i, j] : 0 <= j <= i < n }".parse()?;
//! let writes: Map = "{ S[i, j] -> A[i] }".parse()?;
//! let last_write = writes.intersect_domain(&triangle)?.reverse().lexmax()?;
//! assert!(last_write.is_equal(&"[n] -> { A[i] -> S[i, i] : 0 <= i < n }".parse()?)?);
//! # Ok::<(), polyloom_presburger::Error>(())
//! ```
//!
//! | | one conjunction | a disjunction | several spaces |
//! |---|---|---|---|
//! | sets | [`BasicSet`] | [`Set`] | [`UnionSet`] |
//! | maps | [`BasicMap`] | [`Map`] | [`UnionMap`] |
//! | functions | [`Aff`] | [`PwAff`] | [`UnionPwAff`] |
//! | tuples of functions | [`MultiAff`] | [`PwMultiAff`] | [`UnionPwMultiAff`] |
//!
//! Values are immutable, cheap to clone, `Send` and `Sync`. Parameters match by name. The meaning
//! of a result is promised, its form is not: in particular, a disjunct may hold no point, which
//! `is_empty` decides and `coalesce` cleans up. A [`Budget`] bounds the work of any call.

#![forbid(unsafe_code)]

// Each layer uses only those before it: numbers and matrices, solvers on rows, conjunctions of
// constraints, relations and functions in a space, their notation, and the public types.
mod arith;
mod budget;
mod error;
mod id;
mod space;

mod solve;

mod conjunct;

mod function;
mod relation;

mod notation;

mod api;

pub use api::{
    Aff, BasicMap, BasicSet, Constraint, FixedBox, Map, MultiAff, Point, PwAff, PwMultiAff, Set, Snapshot,
    Solver, Stride, UnionMap, UnionPwAff, UnionPwMultiAff, UnionSet,
};
pub use arith::{Int, Rational};
pub use budget::{Budget, tick};
pub use error::{Error, ErrorKind, Location, Result};
pub use id::Id;
pub use notation::Literal;
pub use solve::Optimum;
pub use space::{Dim, Space};

/// The sizes past which input is refused with [`ErrorKind::Limit`] or [`ErrorKind::Parse`].
pub mod limits {
    /// The depth of brackets, negations, quantifiers and conditionals in a text.
    pub const MAX_NESTING: usize = 100;
    /// The parameters, dimensions and quantified variables of one space or one piece of text.
    pub const MAX_DIMENSIONS: usize = 4096;
    /// The distinct floors of one expression in a text.
    pub const MAX_FLOORS: usize = 256;
    /// The tuples nested in one space.
    pub const MAX_TUPLES: usize = 1024;
    /// The decimal digits of a number in a text, also one written as a power.
    pub const MAX_DIGITS: usize = 10_000;
    /// The disjuncts that one conjunction or one expression in a text may expand to.
    pub const MAX_EXPANSION: usize = 100_000;
}
