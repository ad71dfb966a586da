//! Sets of integer tuples. See `relations.rs` for what they share with maps.

use super::{
    Aff, BasicMap, BasicSet, Map, MultiAff, Point, PwMultiAff, Set, Stride, UnionMap, UnionPwMultiAff,
    UnionSet,
};
use crate::solve::Goal;
use crate::{Dim, Id, Int, Optimum, Rational, Result, Space};

macro_rules! any_set {
    ($($set:ident, $map:ident, $order:ident, $function:ident;)*) => {$(
        impl $set {
            forward! {
                /// The image under `map`.
                fn apply(map: &$map) -> Result<Self>;
                /// The map of which this set holds the pairs.
                fn unwrap() -> Result<$map>;
                /// The map from each point to itself.
                fn identity() -> Result<$map>;
                /// The map from each point to the lexicographically greater points of `other`.
                fn lex_lt(other: &Self) -> Result<$order>;
                /// The map from each point to the greater or equal points of `other`.
                fn lex_le(other: &Self) -> Result<$order>;
                /// The map from each point to the lexicographically smaller points of `other`.
                fn lex_gt(other: &Self) -> Result<$order>;
                /// The map from each point to the smaller or equal points of `other`.
                fn lex_ge(other: &Self) -> Result<$order>;
                /// One point, with values for the parameters, or `None` if there is none.
                fn sample_point() -> Result<Option<Point>>;
                /// All points, parameters included. It is an error if there are infinitely many.
                fn points() -> Result<Vec<Point>>;
            }

            /// The points that `function` maps into this set.
            pub fn preimage(&self, function: &$function) -> Result<Self> {
                self.0.preimage(&function.0.graph()?).map(Self)
            }
        }
    )*};
}

any_set! {
    BasicSet, BasicMap, Map, MultiAff;
    Set, Map, Map, MultiAff;
    UnionSet, UnionMap, UnionMap, UnionPwMultiAff;
}

macro_rules! set_in_one_space {
    ($($set:ident),*) => {$(
        impl $set {
            pub(super) fn fit(space: &Space) -> Space {
                space.wrap()
            }

            /// The name of the tuple.
            pub fn tuple_id(&self) -> Option<&Id> {
                self.0.space.tuple_id(Dim::Set)
            }

            /// Names the tuple.
            pub fn set_tuple_id(&self, id: &Id) -> Self {
                Self(self.0.with_space(self.0.space.set_tuple_id(Dim::Set, id)))
            }

            /// Removes the name of the tuple.
            pub fn reset_tuple_id(&self) -> Self {
                Self(self.0.with_space(self.0.space.reset_tuple_id(Dim::Set)))
            }

            /// Whether this is a parameter set.
            pub fn is_params(&self) -> bool {
                self.0.space.is_params()
            }

            /// The least value of `objective` at an integer point, for any parameters.
            pub fn min_val(&self, objective: &Aff) -> Result<Optimum<Rational>> {
                self.0.optimize(&objective.0, Goal::Min)
            }

            /// The greatest value of `objective` at an integer point, for any parameters.
            pub fn max_val(&self, objective: &Aff) -> Result<Optimum<Rational>> {
                self.0.optimize(&objective.0, Goal::Max)
            }

            /// A congruence that a dimension satisfies, as far as the equalities show.
            pub fn stride(&self, position: usize) -> Result<Stride> {
                let (stride, offset) = self.0.stride(position)?;
                Ok(Stride { stride, offset: Aff(offset) })
            }

            /// Whether `point` is in the set. It must give a value to every parameter.
            pub fn contains(&self, point: &Point) -> Result<bool> {
                point.to_set().0.is_subset(&self.0)
            }

            forward! {
                /// The least value of a dimension at an integer point, for any parameters.
                fn dim_min_val(position: usize) -> Result<Optimum<Int>>;
                /// The greatest value of a dimension at an integer point, for any parameters.
                fn dim_max_val(position: usize) -> Result<Optimum<Int>>;
                /// Whether there are finitely many points for each value of the parameters.
                fn is_bounded() -> Result<bool>;
                /// Whether there is at most one point for each value of the parameters.
                fn is_singleton() -> Result<bool>;
                /// Concatenates each point with each point of `other`.
                fn flat_product(other: &Self) -> Result<Self>;
            }
        }
    )*};
}

set_in_one_space!(BasicSet, Set);

impl BasicSet {
    /// The least value of `objective` on the stored constraints over the rationals.
    ///
    /// Constraints are tightened to integers when stored, so this is a lower bound on
    /// [`min_val`](Self::min_val) that depends on the form of the set.
    pub fn rational_min_val(&self, objective: &Aff) -> Result<Optimum<Rational>> {
        self.0.optimize_rational(&objective.0, Goal::Min)
    }

    /// The counterpart of [`rational_min_val`](Self::rational_min_val).
    pub fn rational_max_val(&self, objective: &Aff) -> Result<Optimum<Rational>> {
        self.0.optimize_rational(&objective.0, Goal::Max)
    }

    forward! {
        /// The lexicographically least integer point, parameters first, or `None` if empty.
        ///
        /// This solves an integer linear program. It is an error if the minimum is unbounded.
        fn lexmin_point() -> Result<Option<Point>>;
    }

    /// Whether every integer point satisfies `constraint`.
    pub fn implies(&self, constraint: &super::Constraint) -> Result<bool> {
        self.is_subset(&Self::universe(self.space()).add_constraint(constraint)?)
    }
}

impl Set {
    /// The points that `function` maps into this set.
    pub fn preimage_pw_multi_aff(&self, function: &PwMultiAff) -> Result<Self> {
        self.0.preimage(&function.0.graph()?).map(Self)
    }
}
