//! Quasi-polynomials: counts, their arithmetic, their sums and their bounds.

use std::fmt;
use std::num::NonZeroUsize;

use super::{Aff, BasicMap, BasicSet, Map, Point, PwAff, Set, UnionMap, UnionSet, Unwrap, Wrap};
use crate::count::{Cells, Extremum, Monomial, Polynomial};
use crate::function::Affine;
use crate::relation::{Family, Relation};
use crate::solve::Goal;
use crate::{Error, Int, Rational, Result, Space};

/// A polynomial with rational coefficients in the parameters, the dimensions of a set, and floors
/// of quasi-affine expressions of those. It is the value on one piece of a [`PwQPolynomial`].
///
/// ```
/// # use polyloom_presburger::{PwQPolynomial, QPolynomial};
/// let function: PwQPolynomial = "[n] -> { 3 * floor(n/2)^2 : n > 0 }".parse()?;
/// let (_, value): &(_, QPolynomial) = &function.pieces()[0];
/// let term = &value.terms()[0];
/// assert_eq!((term.coefficient.to_integer(), term.powers[0].1), (3.into(), 2));
/// assert_eq!(term.powers[0].0.to_string(), "[n] -> { [(floor(n/2))] }");
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct QPolynomial {
    space: Space,
    polynomial: Polynomial,
}

/// One term of a [`QPolynomial`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Term {
    /// Not zero.
    pub coefficient: Rational,
    /// The factors, each a variable or a floor, with their positive exponents.
    pub powers: Vec<(Aff, usize)>,
}

/// A [`QPolynomial`] on each of some disjoint sets of one space, and zero elsewhere.
///
/// ```
/// # use polyloom_presburger::{Point, Set};
/// let triangle: Set = "[n] -> { [i, j] : 0 <= j <= i < n }".parse()?;
/// let count = triangle.card()?;
/// assert_eq!(count.to_string(), "[n] -> { (1/2 * n^2 + 1/2 * n) : n >= 1 }");
/// assert_eq!(count.eval(&Point::new(count.domain_space(), [100])?)?.to_integer(), 5050);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct PwQPolynomial(pub(crate) Cells<Polynomial>);

/// A [`PwQPolynomial`] in each of several spaces.
///
/// ```
/// # use polyloom_presburger::UnionMap;
/// let reads: UnionMap = "{ S[i] -> A[j] : 0 <= j < i; S[i] -> B[] : i > 0; T[] -> A[0:9] }".parse()?;
/// assert_eq!(reads.card()?.to_string(), "{ S[i] -> (i + 1) : i >= 1; T[] -> 10 }");
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct UnionPwQPolynomial(pub(crate) Family<Cells<Polynomial>>);

/// The minimum or the maximum of some [`QPolynomial`]s, on each of some disjoint sets of one space.
///
/// ```
/// # use polyloom_presburger::PwQPolynomial;
/// let area: PwQPolynomial = "[n] -> { [i, j] -> i * j : 0 <= j <= i <= n }".parse()?;
/// let (largest, is_tight) = area.upper_bound()?;
/// assert_eq!((largest.to_string().as_str(), is_tight), ("[n] -> { max(n^2) : n >= 0 }", true));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct PwQPolynomialFold(pub(crate) Cells<Extremum>);

/// A [`PwQPolynomialFold`] in each of several spaces.
#[derive(Clone, Default)]
#[must_use]
pub struct UnionPwQPolynomialFold(pub(crate) Family<Cells<Extremum>>);

wrapper!(PwQPolynomial(Cells<Polynomial>), UnionPwQPolynomial(Family<Cells<Polynomial>>));
wrapper!(PwQPolynomialFold(Cells<Extremum>), UnionPwQPolynomialFold(Family<Cells<Extremum>>));

impl Unwrap for NonZeroUsize {
    type Inner = Self;

    fn inner(self) -> Self {
        self
    }
}

impl QPolynomial {
    /// The set space or parameter space of its variables.
    pub fn domain_space(&self) -> &Space {
        &self.space
    }

    /// Its value, if it has no variable.
    pub fn as_constant(&self) -> Option<Rational> {
        self.polynomial.as_constant()
    }

    /// The terms of which it is the sum.
    pub fn terms(&self) -> Vec<Term> {
        let term = |(monomial, numerator): &(Monomial, Int)| Term {
            coefficient: Rational::new(numerator.clone(), self.polynomial.denominator().clone()),
            powers: (monomial.chunk_by(PartialEq::eq))
                .map(|run| {
                    (Aff(Affine::new(self.space.clone(), run[0].to_expr(self.space.n_var()))), run.len())
                })
                .collect(),
        };
        self.polynomial.terms().iter().map(term).collect()
    }
}

impl From<QPolynomial> for PwQPolynomial {
    fn from(QPolynomial { space, polynomial }: QPolynomial) -> Self {
        Self(Cells::on_set(&Relation::universe(space), polynomial))
    }
}

impl fmt::Display for QPolynomial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&PwQPolynomial::from(self.clone()), out)
    }
}

impl fmt::Debug for QPolynomial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl TryFrom<&PwAff> for PwQPolynomial {
    type Error = Error;

    fn try_from(function: &PwAff) -> Result<Self> {
        Cells::of_function(&function.0).map(Self)
    }
}

impl PwQPolynomial {
    /// `value` on `set`, and zero elsewhere.
    pub fn constant_on(set: &Set, value: &Rational) -> Self {
        Self(Cells::on_set(&set.0, Polynomial::one()).scale(value))
    }

    /// The disjoint sets, each with its value.
    pub fn pieces(&self) -> Vec<(Set, QPolynomial)> {
        self.0.split().map(|(set, value)| (Set(set), on_space(&self.0.space, value))).collect()
    }
}

impl PwQPolynomialFold {
    /// The disjoint sets, each with the polynomials of which the extremum is its value.
    pub fn pieces(&self) -> Vec<(Set, Vec<QPolynomial>)> {
        let candidates =
            |value: &Extremum| value.candidates.iter().map(|own| on_space(&self.0.space, own)).collect();
        self.0.split().map(|(set, value)| (Set(set), candidates(value))).collect()
    }
}

fn on_space(space: &Space, polynomial: &Polynomial) -> QPolynomial {
    QPolynomial { space: space.clone(), polynomial: polynomial.clone() }
}

macro_rules! piecewise {
    ($($one:ident, $union:ident, $value:ty;)*) => {$(
        piecewise!(@both $one, Set, $value);
        piecewise!(@both $union, UnionSet, $value);

        impl $one {
            /// The set space or parameter space of its variables.
            pub fn domain_space(&self) -> &Space {
                &self.0.space
            }

            forward! {
                /// The same function on a space with as many parameters and dimensions.
                fn reset_domain_space(space: &Space) -> Result<Self>;
            }
        }

        impl $union {
            /// The parameter space.
            pub fn space(&self) -> &Space {
                self.0.space()
            }

            /// The functions, one for each space.
            pub fn functions(&self) -> Vec<$one> {
                self.0.members().iter().cloned().map($one).collect()
            }

            forward! {
                /// The function on one set space or parameter space.
                fn extract(domain_space: &Space) -> $one;
            }
        }

        impl From<$one> for $union {
            fn from(function: $one) -> Self {
                Self(function.0.into())
            }
        }
    )*};
    (@both $type:ident, $set:ident, $value:ty) => {
        impl $type {
            /// The value at a point, which must give all parameters. Outside the pieces a
            /// polynomial is zero, and a fold has no value.
            pub fn eval(&self, point: &Point) -> Result<$value> {
                self.0.eval(point.space(), &point.values)
            }

            forward! {
                /// The points of the pieces.
                fn domain() -> $set;
                /// The same function on `set`, with no piece elsewhere.
                fn intersect_domain(set: &$set) -> Result<Self>;
                /// The same function outside `set`, with no piece on it.
                fn subtract_domain(set: &$set) -> Result<Self>;
                /// Restricts the parameters to the parameter set `params`.
                fn intersect_params(params: &Set) -> Result<Self>;
                /// A simpler function that agrees with this one within `context`.
                fn gist(context: &$set) -> Result<Self>;
                /// The values at the points of a finite set, as pieces without the variables that a point fixes.
                fn tabulate(set: &$set) -> Result<Self>;
                /// The product with a number. If that is negative, a maximum becomes a minimum.
                fn scale(factor: &Rational) -> Self;
                /// The same function, in fewer pieces where possible.
                fn coalesce() -> Result<Self>;
            }
        }
    };
}

piecewise! {
    PwQPolynomial, UnionPwQPolynomial, Rational;
    PwQPolynomialFold, UnionPwQPolynomialFold, Option<Rational>;
}

macro_rules! arithmetic {
    ($($type:ident, $fold:ident, $set:ident, $map:ident;)*) => {$(
        impl $type {
            forward! {
                /// The sum at each point.
                fn add(other: &Self) -> Result<Self>;
                /// The difference at each point.
                fn sub(other: &Self) -> Result<Self>;
                /// The product at each point. One factor may be a function of the parameters alone.
                fn mul(other: &Self) -> Result<Self>;
                /// Whether both have the same value at each point. Where their forms differ, the proof
                /// has an allowance of steps, past which it fails with `ErrorKind::Inexact`.
                fn is_equal(other: &Self) -> Result<bool>;
                /// The negation at each point.
                fn neg() -> Self;
                /// An approximation without floors: a linear function that stays within 1 of each replaces it.
                fn polynomial_approximation() -> Result<Self>;
                /// A power of the value at each point.
                fn pow(exponent: NonZeroUsize) -> Result<Self>;
                /// The sum over all points, as a function of the parameters. On a set of pairs
                /// `[x -> y]`, the sum over `y`, as a function of `x`. An error if a piece has
                /// infinitely many.
                fn sum() -> Result<Self>;
                /// The sum over the points of `set`, as a function of the parameters.
                fn sum_over(set: &$set) -> Result<Self>;
            }

            /// For each input of `map`, the sum over its images.
            pub fn sum_over_images(&self, map: &$map) -> Result<Self> {
                self.0.sum_over(&map.0).map(Self)
            }

            /// A bound from above on the values on the pieces, over the same variables as
            /// [`sum`](Self::sum); and whether it is proved to be the maximum. The zero outside
            /// the pieces does not count. An error if no finite bound is found.
            pub fn upper_bound(&self) -> Result<($fold, bool)> {
                self.0.bound(Goal::Max).map(Wrap::wrap)
            }

            /// Like [`upper_bound`](Self::upper_bound), from below.
            pub fn lower_bound(&self) -> Result<($fold, bool)> {
                self.0.bound(Goal::Min).map(Wrap::wrap)
            }
        }

        impl $fold {
            /// The extremum of both where both have a value, and elsewhere the value of either.
            /// An error where a minimum meets a maximum.
            pub fn fold(&self, other: &Self) -> Result<Self> {
                self.0.merge(&other.0).map(Self)
            }

            forward! {
                /// The sum with a polynomial. Where only that has a piece, the fold counts as zero.
                fn add(addend: &$type) -> Result<Self>;
                /// A bound on a maximum from above, or on a minimum from below, over the points of `set`,
                /// as a function of the parameters; and whether it is proved to be attained.
                fn bound_over(set: &$set) -> Result<(Self, bool)>;
            }

            /// For each input of `map`, [`bound_over`](Self::bound_over) its images.
            pub fn bound_over_images(&self, map: &$map) -> Result<(Self, bool)> {
                self.0.bound_over(&map.0).map(Wrap::wrap)
            }
        }
    )*};
}

arithmetic! {
    PwQPolynomial, PwQPolynomialFold, Set, Map;
    UnionPwQPolynomial, UnionPwQPolynomialFold, UnionSet, UnionMap;
}

macro_rules! card {
    ($($set:ident, $map:ident, $count:ident;)*) => {$(
        impl $set {
            forward! {
                /// The number of points, as a function of the parameters. An error if it is
                /// infinite for some value of them.
                fn card() -> Result<$count>;
            }
        }

        impl $map {
            forward! {
                /// The number of images, as a function of the parameters and the input. An error
                /// if it is infinite for some value of them.
                fn card() -> Result<$count>;
            }
        }
    )*};
}

card! {
    BasicSet, BasicMap, PwQPolynomial;
    Set, Map, PwQPolynomial;
    UnionSet, UnionMap, UnionPwQPolynomial;
}
