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
//! | tuples whose outputs have their own pieces | | [`MultiPwAff`] | [`MultiUnionPwAff`] |
//! | counts | [`QPolynomial`] | [`PwQPolynomial`] | [`UnionPwQPolynomial`] |
//!
//! Values are immutable, cheap to clone, `Send` and `Sync`. Parameters match by name. The meaning
//! of a result is promised, its form is not: in particular, a disjunct may hold no point, which
//! `is_empty` decides and `coalesce` cleans up. A [`Budget`] bounds the work of any call. A call
//! fails if spaces or positions do not fit or if the budget runs out; other causes are documented.
//!
//! Methods have isl's names without the prefix: `isl_union_map_apply_range(a, b)` is
//! `a.apply_range(&b)?`. Both operands have the same type; `into()` turns a [`BasicSet`] into a [`Set`]
//! and that into a [`UnionSet`], and likewise for maps and functions. To build a set without text,
//! start from a [`Space`] and add [`Constraint`]s.
//!
//! The feature `serde` stores sets, maps and functions as text. [`Int`] implements the traits of
//! `num-traits` 0.2 and `num-integer` 0.1, and [`Rational`] is the `Ratio` of `num-rational` 0.4.

#![forbid(unsafe_code)]

// Each layer uses only those before it: numbers and matrices, solvers on rows, conjunctions of
// constraints, relations and functions in a space, closures and counts, their notation, and the public types.
mod arith;
mod budget;
mod error;
mod id;
mod location;
mod space;

mod solve;

mod conjunct;
mod polytope;

mod function;
mod relation;

mod closure;
mod count;

mod notation;

mod api;

pub use api::{
    Aff, BasicMap, BasicSet, Constraint, FixedBox, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff,
    MultiVal, Point, PwAff, PwMultiAff, Set, Stride, UnionMap, UnionPwAff, UnionPwMultiAff, UnionSet,
};
pub use api::{Chamber, Generators, Vertex, Vertices};
pub use api::{
    PwQPolynomial, PwQPolynomialFold, QPolynomial, Term, UnionPwQPolynomial, UnionPwQPolynomialFold,
};
pub use arith::{Int, Rational};
pub use budget::{Budget, Charge, tick};
pub use error::{Error, ErrorKind, Result};
pub use id::{Id, WeakId};
pub use location::Location;
pub use solve::Optimum;
pub use space::{Dim, Space};

// For polyloom's other crates, which require this exact version. No part of the stable interface.
#[doc(hidden)]
pub use {
    api::Solver,
    notation::Literal,
    solve::{Inequality, LeastPoint},
};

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
    /// The degree of a quasi-polynomial.
    pub const MAX_DEGREE: usize = 256;
    /// The floors around one another in a quasi-polynomial.
    pub const MAX_FLOOR_NESTING: usize = 30;
    /// The floors within one floor of a quasi-polynomial, each as often as it is written.
    pub const MAX_FLOOR_SIZE: usize = 4096;
    /// The terms that one product of polynomials in a text may expand to.
    pub const MAX_TERMS: usize = 100_000;
}
