//! The methods that sets and maps have in common.

use super::{
    BasicMap, BasicSet, Constraint, Map, PwAff, PwMultiAff, Set, UnionMap, UnionPwMultiAff, UnionSet,
};
use crate::relation::{Relation, Union};
use crate::{Dim, Id, Int, Result, Space};

wrapper!(BasicSet(Relation), BasicMap(Relation), Set(Relation), Map(Relation));
wrapper!(UnionSet(Union), UnionMap(Union));

/// For all six types. `$many` can hold a disjunction, and `$params` is a parameter set.
macro_rules! boolean_algebra {
    ($($type:ident, $many:ident, $params:ident, $function:ident;)*) => {$(
        impl $type {
            forward! {
                /// The points in both.
                fn intersect(other: &Self) -> Result<Self>;
                /// The points in either.
                fn union(other: &Self) -> Result<$many>;
                /// The points that are not in `other`.
                fn subtract(other: &Self) -> Result<$many>;
                /// All pairs of a point of `self` and one of `other`, in nested tuples.
                fn product(other: &Self) -> Result<Self>;
                /// Restricts the parameters to the parameter set `params`.
                fn intersect_params(params: &$params) -> Result<Self>;
                /// The parameter values for which there is a point.
                fn params() -> Result<$params>;
                /// Whether there is no point, for any value of the parameters.
                fn is_empty() -> Result<bool>;
                /// Whether there is no disjunct. `false` proves nothing.
                fn plain_is_empty() -> bool;
                /// Whether every point is in `other`.
                fn is_subset(other: &Self) -> Result<bool>;
                /// Whether every point is in `other`, and `other` has more.
                fn is_strict_subset(other: &Self) -> Result<bool>;
                /// Whether both have the same points.
                fn is_equal(other: &Self) -> Result<bool>;
                /// Whether both have the same constraints. `false` proves nothing.
                fn plain_is_equal(other: &Self) -> bool;
                /// Whether no point is in both.
                fn is_disjoint(other: &Self) -> Result<bool>;
                /// The lexicographically least point, or image of each point. An error if unbounded.
                fn lexmin() -> Result<$many>;
                /// The lexicographically greatest point, or image of each point. An error if unbounded.
                fn lexmax() -> Result<$many>;
                /// [`lexmin`](Self::lexmin) as a function of the parameters and inputs.
                fn lexmin_pw_multi_aff() -> Result<$function>;
                /// [`lexmax`](Self::lexmax) as a function of the parameters and inputs.
                fn lexmax_pw_multi_aff() -> Result<$function>;
                /// Drops what `context` implies: the result agrees with `self` within `context`.
                fn gist(context: &Self) -> Result<Self>;
                /// [`gist`](Self::gist) within a parameter set.
                fn gist_params(context: &$params) -> Result<Self>;
                /// The same points, with empty disjuncts dropped and others merged where possible.
                fn coalesce() -> Result<Self>;
                /// The same points, with each disjunct stating the equalities of its affine hull.
                fn detect_equalities() -> Result<Self>;
                /// The same points, without constraints that the others imply over the rationals.
                fn remove_redundancies() -> Result<Self>;
                /// The same points, with floors in place of existential variables.
                fn compute_divs() -> Result<$many>;
                /// The same points, in disjuncts that do not overlap.
                fn make_disjoint() -> Result<Self>;
                /// A superset without floors or existentials, by rational elimination.
                fn remove_divs() -> Result<Self>;
                /// A superset without existentials, by rational elimination. Floors stay.
                fn remove_unknown_divs() -> Result<Self>;
                /// Puts the parameters of `model` first, adding those that are missing.
                fn align_params(model: &Space) -> Self;
                /// Removes the parameters that no constraint involves.
                fn drop_unused_params() -> Self;
                /// Existentially quantifies the parameter `id`, if there is one.
                fn project_out_param(id: &Id) -> Result<Self>;
                /// Existentially quantifies all parameters.
                fn project_out_all_params() -> Result<Self>;
            }
        }
    )*};
}

boolean_algebra! {
    BasicSet, Set, BasicSet, PwMultiAff;
    BasicMap, Map, BasicSet, PwMultiAff;
    Set, Set, Set, PwMultiAff;
    Map, Map, Set, PwMultiAff;
    UnionSet, UnionSet, Set, UnionPwMultiAff;
    UnionMap, UnionMap, Set, UnionPwMultiAff;
}

/// For all six types. `$hull` holds one conjunction a space.
macro_rules! hulls {
    ($($type:ident => $hull:ident),*) => {$(
        impl $type {
            forward! {
                /// The smallest affine space that contains the integer points. Strides are dropped.
                fn affine_hull() -> Result<$hull>;
                /// A conjunction that contains all disjuncts, from translates of their constraints.
                fn simple_hull() -> Result<$hull>;
                /// A conjunction of those constraints of the disjuncts that hold on all of them.
                fn unshifted_simple_hull() -> Result<$hull>;
                /// The closed convex hull of the disjuncts as rational polyhedra, without floors.
                fn convex_hull() -> Result<$hull>;
            }
        }
    )*};
}

hulls! {
    BasicSet => BasicSet, Set => BasicSet, UnionSet => UnionSet,
    BasicMap => BasicMap, Map => BasicMap, UnionMap => UnionMap
}

/// For the four types in one space.
macro_rules! dimensions {
    ($($type:ident, $many:ident, $domain:ident;)*) => {$(
        impl $type {
            /// All points of `space`.
            ///
            /// For a set, a map space is wrapped; for a map, a set space is the range of `[]`.
            pub fn universe(space: &Space) -> Self {
                Self(Relation::universe(Self::fit(space)))
            }

            /// No point of `space`, which is read as by [`universe`](Self::universe).
            pub fn empty(space: &Space) -> Self {
                Self(Relation::empty(Self::fit(space)))
            }

            /// The parameters and tuples.
            pub fn space(&self) -> &Space {
                &self.0.space
            }

            /// The number of dimensions of a kind.
            pub fn dim(&self, kind: Dim) -> usize {
                self.0.space.dim(kind)
            }

            /// Keeps the points where a dimension equals `value`.
            pub fn fix(&self, kind: Dim, position: usize, value: impl Into<Int>) -> Result<Self> {
                self.0.fix(kind, position, &value.into()).map(Self)
            }

            /// Keeps the points where a dimension is at least `value`.
            pub fn lower_bound(&self, kind: Dim, position: usize, value: impl Into<Int>) -> Result<Self> {
                self.0.bound(kind, position, 1, &value.into()).map(Self)
            }

            /// Keeps the points where a dimension is at most `value`.
            pub fn upper_bound(&self, kind: Dim, position: usize, value: impl Into<Int>) -> Result<Self> {
                self.0.bound(kind, position, -1, &value.into()).map(Self)
            }

            /// Keeps the points that satisfy a constraint on this space (wrapped, for a map).
            pub fn add_constraint(&self, constraint: &Constraint) -> Result<Self> {
                self.add_constraints([constraint])
            }

            /// Keeps the points that satisfy all the constraints.
            pub fn add_constraints<'a>(
                &self,
                constraints: impl IntoIterator<Item = &'a Constraint>,
            ) -> Result<Self> {
                let rows = constraints.into_iter().map(|c| (&c.aff().0, c.is_equality()));
                self.0.constrain(rows.collect()).map(Self)
            }

            forward! {
                /// The points of the space that are not in `self`.
                fn complement() -> Result<$many>;
                /// Whether some disjunct has no constraint. `false` proves nothing.
                fn plain_is_universe() -> bool;
                /// The value of a dimension, if an equality of every disjunct states it.
                fn plain_fixed_value(kind: Dim, position: usize) -> Option<Int>;
                /// Whether a constraint mentions one of the dimensions, also inside a floor.
                fn involves_dims(kind: Dim, first: usize, n: usize) -> Result<bool>;
                /// Whether a constraint mentions a floor or an existential variable.
                fn involves_locals() -> bool;
                /// Keeps the points where two dimensions are equal.
                fn equate(kind: Dim, position: usize, other_kind: Dim, other: usize) -> Result<Self>;
                /// Existentially quantifies dimensions. Their tuple loses its name and nesting.
                fn project_out(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// Existentially quantifies dimensions, but keeps them in the space, unconstrained.
                fn eliminate(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// A superset of [`project_out`](Self::project_out), by Fourier-Motzkin elimination.
                fn project_out_rational(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// A superset of [`eliminate`](Self::eliminate), by Fourier-Motzkin elimination.
                fn eliminate_rational(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// A superset in which no floor depends on the dimensions, by rational elimination.
                fn remove_divs_involving_dims(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// A superset without the constraints that mention the dimensions.
                fn drop_constraints_involving_dims(kind: Dim, first: usize, n: usize) -> Result<Self>;
                /// Inserts unconstrained dimensions. Their tuple loses its name and nesting.
                fn insert_dims(kind: Dim, position: usize, n: usize) -> Result<Self>;
                /// Appends unconstrained dimensions. Their tuple loses its name and nesting.
                fn add_dims(kind: Dim, n: usize) -> Result<Self>;
                /// Moves dimensions to another kind. New parameters need distinct names.
                fn move_dims(to: Dim, position: usize, from: Dim, first: usize, n: usize) -> Result<Self>;
                /// Names a dimension, or renames a parameter.
                fn set_dim_id(kind: Dim, position: usize, id: &Id) -> Result<Self>;
                /// The same constraints in another space with as many dimensions of each kind.
                fn reset_space(space: &Space) -> Result<Self>;
                /// Removes the nesting of the tuples.
                fn flatten() -> Self;
                /// The least value of a set or output dimension, as a function of the rest.
                fn dim_min(position: usize) -> Result<PwAff>;
                /// The greatest value of a set or output dimension, as a function of the rest.
                fn dim_max(position: usize) -> Result<PwAff>;
                /// The [`lexmin`](Self::lexmin) on `domain`, and the part of `domain` that has none.
                fn partial_lexmin(domain: &$domain) -> Result<($many, Set)>;
                /// The [`lexmax`](Self::lexmax) on `domain`, and the part of `domain` that has none.
                fn partial_lexmax(domain: &$domain) -> Result<($many, Set)>;
            }
        }
    )*};
}

dimensions! {
    BasicSet, Set, BasicSet;
    BasicMap, Map, BasicSet;
    Set, Set, Set;
    Map, Map, Set;
}

macro_rules! conjunctions {
    ($($basic:ident),*) => {$(
        impl $basic {
            /// The points of `space` that satisfy rows `[constant, parameters.., dimensions..]`:
            /// each equality is zero there, and each inequality is not negative.
            pub fn from_rows<R: AsRef<[Int]>>(space: &Space, equalities: &[R], inequalities: &[R]) -> Result<Self> {
                Relation::from_rows(Self::fit(space), equalities, inequalities).map(Self)
            }

            /// The constraints, equalities first, on this space (wrapped, for a map).
            ///
            /// A floor is known by its definition, which is not listed as a constraint. It is an
            /// error if there is an existential variable: see `compute_divs` and `remove_unknown_divs`.
            pub fn constraints(&self) -> Result<Vec<Constraint>> {
                Ok(self.0.constraints()?.into_iter().map(|parts| Constraint::of(self.space(), parts)).collect())
            }

            forward! {
                /// The number of constraints.
                fn n_constraint() -> usize;
                /// Whether there is a local variable that is not a floor.
                fn has_unknown_divs() -> bool;
            }
        }
    )*};
}

conjunctions!(BasicSet, BasicMap);

/// The three levels of one kind, with the conversions upward.
macro_rules! levels {
    ($($basic:ident, $many:ident, $union:ident, $parts:ident, $n_parts:ident,
       $members:ident, $n_members:ident, $extract:ident, $add:ident, $only:ident;)*) => {$(
        impl $many {
            /// The disjuncts. They may overlap, and some may hold no point.
            pub fn $parts(&self) -> Vec<$basic> {
                self.0.disjuncts().map($basic).collect()
            }

            /// The number of disjuncts.
            pub fn $n_parts(&self) -> usize {
                self.0.parts.len()
            }
        }

        impl $union {
            /// No point in any space, with no parameters.
            pub fn empty() -> Self {
                Self::default()
            }

            /// The parameter space.
            pub fn space(&self) -> &Space {
                self.0.space()
            }

            /// The part in each space, ordered by the names and sizes of the tuples.
            pub fn $members(&self) -> Vec<$many> {
                self.0.members().iter().cloned().map($many).collect()
            }

            /// The number of spaces.
            pub fn $n_members(&self) -> usize {
                self.0.members().len()
            }

            /// The part with the tuples of `space`, which may be empty.
            pub fn $extract(&self, space: &Space) -> $many {
                $many(self.0.extract(&$many::fit(space)))
            }

            /// The union with a part in one space.
            pub fn $add(&self, part: &$many) -> Result<Self> {
                self.union(&part.clone().into())
            }

            /// The only part. It is an error if there is not exactly one space.
            pub fn $only(&self) -> Result<$many> {
                self.0.only().cloned().map($many)
            }

            forward! {
                /// All points of the spaces that occur.
                fn universe() -> Self;
            }
        }

        impl From<$basic> for $many {
            fn from(basic: $basic) -> Self {
                Self(basic.0)
            }
        }

        impl From<$basic> for $union {
            fn from(basic: $basic) -> Self {
                Self(basic.0.into())
            }
        }

        impl From<$many> for $union {
            fn from(many: $many) -> Self {
                Self(many.0.into())
            }
        }

        impl FromIterator<$many> for $union {
            fn from_iter<I: IntoIterator<Item = $many>>(parts: I) -> Self {
                Self(Union::new(&Space::unit(), parts.into_iter().map(|part| part.0).collect()))
            }
        }
    )*};
}

levels! {
    BasicSet, Set, UnionSet, basic_sets, n_basic_set, sets, n_set, extract_set, add_set, as_set;
    BasicMap, Map, UnionMap, basic_maps, n_basic_map, maps, n_map, extract_map, add_map, as_map;
}
