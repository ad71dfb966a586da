//! The public sets, maps and functions. Their methods, which lead from each to all others, are in the other modules.

use crate::function::{Affine, Multi, Piecewise, UnionPiecewise};
use crate::relation::{Relation, Union};
use crate::{Int, Space};

/// The integer points that satisfy a conjunction of quasi-affine constraints.
///
/// ```
/// # use polyloom_presburger::BasicSet;
/// let thin: BasicSet = "{ [x, y] : 1 <= 3x - y and 3x + y <= 2 and y >= 0 }".parse()?;
/// assert!(thin.is_empty()?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct BasicSet(pub(crate) Relation);

/// A union of [`BasicSet`]s in one space. In a parameter space, it is a condition on parameters.
///
/// ```
/// # use polyloom_presburger::Set;
/// let digits: Set = "{ [i] : 0 <= i <= 9 }".parse()?;
/// let odd = digits.subtract(&"{ [i] : i mod 2 = 0 }".parse()?)?;
/// assert_eq!(odd.points()?.len(), 5);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Set(pub(crate) Relation);

/// [`Set`]s in several spaces. An operation ignores the spaces that it does not fit.
///
/// ```
/// # use polyloom_presburger::UnionSet;
/// let statements: UnionSet = "[n] -> { Init[]; Step[i] : 0 <= i < n }".parse()?;
/// assert_eq!(statements.intersect(&"{ Step[3] }".parse()?)?.n_set(), 1);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct UnionSet(pub(crate) Union);

/// A congruence: a dimension is `offset` plus a multiple of `stride`.
///
/// ```
/// # use polyloom_presburger::Set;
/// let set: Set = "{ [i, j] : j mod 4 = i mod 4 }".parse()?;
/// assert_eq!(set.stride(1)?.stride, 4);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stride {
    /// Positive; 1 if no congruence was found.
    pub stride: Int,
    /// A function of the parameters and the earlier dimensions, integral on the set.
    pub offset: Aff,
}

/// The pairs of integer points that satisfy a conjunction of quasi-affine constraints.
///
/// ```
/// # use polyloom_presburger::BasicMap;
/// let next: BasicMap = "{ [i] -> [i + 1] }".parse()?;
/// assert!(next.apply_range(&next)?.deltas()?.is_equal(&"{ [2] }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct BasicMap(pub(crate) Relation);

/// A union of [`BasicMap`]s in one space.
///
/// ```
/// # use polyloom_presburger::Map;
/// let tile: Map = "{ [i] -> [floor(i/32), i mod 32] }".parse()?;
/// assert!(tile.is_bijective()?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Map(pub(crate) Relation);

/// [`Map`]s in several spaces. An operation ignores the spaces that it does not fit.
///
/// ```
/// # use polyloom_presburger::UnionMap;
/// let writes: UnionMap = "{ S[i] -> A[i]; S[i] -> B[i] }".parse()?;
/// let reads: UnionMap = "{ T[i] -> A[i - 1] }".parse()?;
/// let shared = writes.apply_range(&reads.reverse())?;
/// assert!(shared.is_equal(&"{ S[i] -> T[i + 1] }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct UnionMap(pub(crate) Union);

/// A box of constant size whose corner depends on the parameters and inputs.
///
/// ```
/// # use polyloom_presburger::Map;
/// let footprint: Map = "[n] -> { [t] -> A[i] : 32t <= i < 32t + 32 and i < n }".parse()?;
/// assert_eq!(footprint.range_box_hull()?.unwrap().size, [32]);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FixedBox {
    /// The least corner.
    pub offset: MultiAff,
    /// The number of points along each dimension.
    pub size: Vec<Int>,
}

/// A value for each parameter and dimension of a set space.
///
/// Points are `==` if their [`Space`]s and their values are.
///
/// ```
/// # use polyloom_presburger::{Dim, Set};
/// let set: Set = "{ [x, y] : 7x + 11y = 25 and x, y >= 0 }".parse()?;
/// assert_eq!(set.sample_point()?.unwrap().coordinates(Dim::Set), [2, 1]);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Point {
    pub(super) space: Space,
    pub(super) values: Vec<Int>,
}

/// A quasi-affine function on a set space or a parameter space:
/// `(constant + sum of coefficient * variable + sum of coefficient * floor(Aff)) / denominator`.
///
/// Where a method takes a [`Dim`](crate::Dim), both `Dim::In` and `Dim::Set` name the dimensions of the domain.
///
/// ```
/// # use polyloom_presburger::{Aff, Dim};
/// let aff: Aff = "[n] -> { [i] -> [(n + 2*floor(i/4))] }".parse()?;
/// assert_eq!(aff.coefficient(Dim::Param, 0), 1);
/// let (coefficient, argument) = &aff.floors()[0];
/// assert!(*coefficient == 2 && argument.denominator() == 4);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Aff(pub(crate) Affine);

/// A tuple of [`Aff`]s on one domain.
///
/// ```
/// # use polyloom_presburger::MultiAff;
/// let skew: MultiAff = "{ [t, i] -> [t, t + i] }".parse()?;
/// assert!(skew.pullback(&skew)?.plain_is_equal(&"{ [t, i] -> [t, 2t + i] }".parse()?));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct MultiAff(pub(crate) Multi);

/// [`Aff`]s on disjoint sets in one space. Elsewhere it is undefined.
///
/// ```
/// # use polyloom_presburger::{PwAff, Set};
/// let set: Set = "[n] -> { [i] : 0 <= i < n and i < 8 }".parse()?;
/// let expected: PwAff = "[n] -> { [(min(n - 1, 7))] : n > 0 }".parse()?;
/// assert!(set.dim_max(0)?.is_equal(&expected)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct PwAff(pub(crate) Piecewise);

/// [`MultiAff`]s on disjoint sets in one space.
///
/// ```
/// # use polyloom_presburger::Map;
/// let map: Map = "{ [i] -> [j] : j >= i and j >= 0 }".parse()?;
/// assert_eq!(map.lexmin_pw_multi_aff()?.pieces().len(), 2);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct PwMultiAff(pub(crate) Piecewise);

/// [`PwAff`]s on several spaces.
///
/// ```
/// # use polyloom_presburger::UnionPwAff;
/// let member: UnionPwAff = "{ S[i] -> [(i)]; T[i, j] -> [(j)] }".parse()?;
/// let tile = member.scale_down(32)?.floor();
/// assert!(tile.is_equal(&"{ S[i] -> [(i // 32)]; T[i, j] -> [(j // 32)] }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct UnionPwAff(pub(crate) UnionPiecewise);

/// [`PwMultiAff`]s in several spaces.
///
/// ```
/// # use polyloom_presburger::UnionPwMultiAff;
/// let group: UnionPwMultiAff = "{ S[i] -> G[i]; T[i, j] -> G[i] }".parse()?;
/// assert!(!group.to_union_map()?.is_injective()?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct UnionPwMultiAff(pub(crate) UnionPiecewise);

/// States that a quasi-affine expression with integer coefficients is zero, or not negative.
///
/// ```
/// # use polyloom_presburger::{Aff, Constraint, Dim, Set, Space};
/// let space = Space::set(1);
/// let at_least_3 = Constraint::inequality(&Aff::var(&space, Dim::Set, 0)?.add_constant(-3));
/// let set = Set::universe(&space).add_constraint(&at_least_3)?;
/// assert!(set.is_equal(&"{ [i] : i >= 3 }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
pub struct Constraint {
    pub(super) aff: Aff,
    pub(super) is_equality: bool,
    /// For a constraint of a map, how many of the dimensions of `aff` are inputs.
    pub(super) n_in: Option<usize>,
}
