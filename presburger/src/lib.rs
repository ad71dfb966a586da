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

// Each module uses only those before it: numbers and matrices, solvers on rows, conjunctions of constraints,
// relations and functions in a space, closures and counts, their notation, and the public types.
pub mod limits;
mod location;

mod error;

mod budget;
mod id;

mod arith;
mod space;

mod solve;

mod conjunct;

mod polytope;
mod relation;

mod function;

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
    api::{Literal, Solver},
    solve::{Inequality, LeastPoint},
};
