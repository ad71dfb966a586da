//! Quasi-affine functions that are defined piece by piece, in one space or several.

use super::aff::comparisons;
use super::{
    Aff, Map, MultiAff, Point, PwAff, PwMultiAff, Set, UnionMap, UnionPwAff, UnionPwMultiAff, UnionSet,
};
use crate::function::{Comparison, Multi, Piecewise, UnionPiecewise};
use crate::solve::Goal;
use crate::{Dim, Id, Int, Rational, Result, Space};

wrapper!(PwAff(Piecewise), PwMultiAff(Piecewise));
wrapper!(UnionPwAff(UnionPiecewise), UnionPwMultiAff(UnionPiecewise));

macro_rules! any_function {
    ($($type:ident, $set:ident, $inner:ident;)*) => {$(
        impl $type {
            forward! {
                /// The points where the function is defined.
                fn domain() -> $set;
                /// The sum, where both are defined.
                fn add(other: &Self) -> Result<Self>;
                /// The difference, where both are defined.
                fn sub(other: &Self) -> Result<Self>;
                /// The sum where both are defined, and elsewhere the one that is.
                fn union_add(other: &Self) -> Result<Self>;
                /// Restricts the function to `set`.
                fn intersect_domain(set: &$set) -> Result<Self>;
                /// Restricts the function to the points outside `set`.
                fn subtract_domain(set: &$set) -> Result<Self>;
                /// Restricts the function to a parameter set.
                fn intersect_params(params: &Set) -> Result<Self>;
                /// A function that agrees with `self` on `context`, and may be simpler.
                fn gist(context: &$set) -> Result<Self>;
                /// [`gist`](Self::gist) within a parameter set.
                fn gist_params(context: &Set) -> Result<Self>;
                /// The same function, with pieces merged where possible.
                fn coalesce() -> Result<Self>;
                /// `self(inner(x))`.
                fn pullback(inner: &$inner) -> Result<Self>;
                /// Whether both have the same domain and the same values.
                fn is_equal(other: &Self) -> Result<bool>;
                /// Whether both are written alike. `false` proves nothing.
                fn plain_is_equal(other: &Self) -> bool;
                /// Puts the parameters of `model` first, adding those that are missing.
                fn align_params(model: &Space) -> Self;
            }
        }
    )*};
}

any_function! {
    PwAff, Set, PwMultiAff;
    PwMultiAff, Set, PwMultiAff;
    UnionPwAff, UnionSet, UnionPwMultiAff;
    UnionPwMultiAff, UnionSet, UnionPwMultiAff;
}

macro_rules! function_in_one_space {
    ($($type:ident, $piece:ident, $union:ident, $members:ident;)*) => {$(
        impl $type {
            /// `function` on `domain`.
            pub fn new(domain: &Set, function: &$piece) -> Result<Self> {
                Self::from(function.clone()).intersect_domain(domain)
            }

            /// The map space, or the set space of the range if the domain is a parameter space.
            pub fn space(&self) -> &Space {
                &self.0.space
            }

            /// The space on which the function is defined.
            pub fn domain_space(&self) -> Space {
                self.0.space.domain()
            }

            /// The number of pieces.
            pub fn n_piece(&self) -> usize {
                self.0.pieces.len()
            }

            /// The graph. A value that is not an integer gives no image.
            pub fn to_map(&self) -> Result<Map> {
                Ok(Map(self.0.graph()?.as_range()))
            }

            /// The graph of a function of the parameters alone, or else the wrapped graph.
            pub fn to_set(&self) -> Result<Set> {
                Ok(Set(self.0.graph()?.wrap()))
            }

            forward! {
                /// The lexicographically smaller where both are defined, elsewhere the one that is.
                fn union_min(other: &Self) -> Result<Self>;
                /// The lexicographically greater where both are defined, elsewhere the one that is.
                fn union_max(other: &Self) -> Result<Self>;
                /// Whether a parameter or a dimension of the domain occurs in a piece.
                fn involves_dims(kind: Dim, first: usize, n: usize) -> Result<bool>;
            }
        }

        impl From<$piece> for $type {
            fn from(function: $piece) -> Self {
                Self(Multi::from(function.0).into())
            }
        }

        impl $union {
            /// The function that is defined nowhere.
            pub fn empty() -> Self {
                Self::default()
            }

            /// The parameter space.
            pub fn space(&self) -> &Space {
                self.0.space()
            }

            /// The function in each space, ordered by the names and sizes of the tuples.
            pub fn $members(&self) -> Vec<$type> {
                self.0.members().iter().cloned().map($type).collect()
            }

            /// The graph. A value that is not an integer gives no image.
            pub fn to_union_map(&self) -> Result<UnionMap> {
                Ok(UnionMap(self.0.graph()?.as_range()))
            }
        }

        impl From<$type> for $union {
            fn from(function: $type) -> Self {
                Self(function.0.into())
            }
        }

        impl From<$piece> for $union {
            fn from(function: $piece) -> Self {
                $type::from(function).into()
            }
        }
    )*};
}

function_in_one_space! {
    PwAff, Aff, UnionPwAff, pw_affs;
    PwMultiAff, MultiAff, UnionPwMultiAff, pw_multi_affs;
}

impl PwAff {
    /// The function on `domain` that is defined nowhere.
    pub fn empty(domain: &Space) -> Self {
        Self(Piecewise::empty(domain.wrap().with_scalar_range()))
    }

    /// The disjoint sets, each with its function.
    pub fn pieces(&self) -> Vec<(Set, Aff)> {
        self.0.split().map(|(set, multi)| (Set(set), Aff(multi.into_scalar()))).collect()
    }

    /// The function, if it has one piece that is plainly the whole space.
    pub fn as_aff(&self) -> Option<Aff> {
        self.0.as_total().map(|multi| Aff(multi.into_scalar()))
    }

    /// The value at `point`, or `None` where the function is undefined.
    pub fn eval(&self, point: &Point) -> Result<Option<Rational>> {
        for (set, aff) in self.pieces() {
            if set.contains(point)? {
                return aff.eval(point).map(Some);
            }
        }
        Ok(None)
    }

    /// The smaller of both, where both are defined.
    pub fn min(&self, other: &Self) -> Result<Self> {
        self.0.extremum(Goal::Min, &other.0).map(Self)
    }

    /// The greater of both, where both are defined.
    pub fn max(&self, other: &Self) -> Result<Self> {
        self.0.extremum(Goal::Max, &other.0).map(Self)
    }

    /// `self` on `condition`, and `otherwise` outside it.
    pub fn select(&self, condition: &Set, otherwise: &Self) -> Result<Self> {
        self.intersect_domain(condition)?.union_add(&otherwise.subtract_domain(condition)?)
    }

    /// The points where the function is zero.
    pub fn zero_set(&self) -> Result<Set> {
        self.eq_set(&Aff::zero(&self.domain_space()).into())
    }

    /// The points where the function is defined and not negative.
    pub fn nonneg_set(&self) -> Result<Set> {
        self.ge_set(&Aff::zero(&self.domain_space()).into())
    }

    forward! {
        /// The product, where both are defined. On each piece, one of them must be constant.
        fn mul(other: &Self) -> Result<Self>;
    }

    comparisons! {
        eq_set, Eq, Set, "=";
        ne_set, Ne, Set, "!=";
        lt_set, Lt, Set, "<";
        le_set, Le, Set, "<=";
        gt_set, Gt, Set, ">";
        ge_set, Ge, Set, ">=";
    }
}

impl PwMultiAff {
    /// The function in `space` that is defined nowhere.
    pub fn empty(space: &Space) -> Self {
        Self(Piecewise::empty(space.with_range()))
    }

    /// The disjoint sets, each with its function.
    pub fn pieces(&self) -> Vec<(Set, MultiAff)> {
        self.0.split().map(|(set, multi)| (Set(set), MultiAff(multi))).collect()
    }

    /// The function, if it has one piece that is plainly the whole space.
    pub fn as_multi_aff(&self) -> Option<MultiAff> {
        self.0.as_total().map(MultiAff)
    }

    /// The number of dimensions of a kind.
    pub fn dim(&self, kind: Dim) -> usize {
        self.0.space.dim(kind)
    }

    /// `[x -> y] -> [self(x) -> other(y)]`.
    pub fn product(&self, other: &Self) -> Result<Self> {
        let pairs = Space::map_from_domain_and_range(&self.domain_space(), &other.domain_space())?;
        let (left, right) = (MultiAff::domain_map(&pairs)?.into(), MultiAff::range_map(&pairs)?.into());
        self.pullback(&left)?.range_product(&other.pullback(&right)?)
    }

    /// Names the input or output tuple.
    pub fn set_tuple_id(&self, kind: Dim, id: &Id) -> Self {
        Self(Piecewise { space: self.0.space.set_tuple_id(kind, id), ..self.0.clone() })
    }

    forward! {
        /// One output.
        fn at(position: usize) -> Result<PwAff>;
        /// `x -> [self(x) -> other(x)]`.
        fn range_product(other: &Self) -> Result<Self>;
        /// `x -> [self(x), other(x)]`.
        fn flat_range_product(other: &Self) -> Result<Self>;
    }
}

impl UnionPwAff {
    /// A constant function on `domain`.
    pub fn from_constant(domain: &UnionSet, value: impl Into<Int>) -> Result<Self> {
        let value = value.into();
        let on = |set: &Set| PwAff::new(set, &Aff::from_constant(set.space(), value.clone()));
        let members = domain.sets().iter().map(|set| Ok(on(set)?.0)).collect::<Result<_>>()?;
        UnionPiecewise::new(domain.space(), members).map(Self)
    }

    /// The function on the set space `domain`, which may be defined nowhere.
    pub fn extract_pw_aff(&self, domain: &Space) -> PwAff {
        PwAff(self.0.extract(&domain.wrap().with_scalar_range()))
    }
}

impl UnionPwMultiAff {
    /// The identity on `domain`.
    pub fn identity(domain: &UnionSet) -> Result<Self> {
        let on = |set: &Set| PwMultiAff::new(set, &MultiAff::identity(set.space())?);
        let members = domain.sets().iter().map(|set| Ok(on(set)?.0)).collect::<Result<_>>()?;
        UnionPiecewise::new(domain.space(), members).map(Self)
    }

    /// The function in the map space `space`, which may be defined nowhere.
    pub fn extract_pw_multi_aff(&self, space: &Space) -> PwMultiAff {
        PwMultiAff(self.0.extract(&space.with_range()))
    }

    forward! {
        /// One output, which every space must have.
        fn at(position: usize) -> Result<UnionPwAff>;
        /// `x -> [self(x) -> other(x)]`.
        fn range_product(other: &Self) -> Result<Self>;
        /// `x -> [self(x), other(x)]`.
        fn flat_range_product(other: &Self) -> Result<Self>;
    }
}

impl From<PwAff> for PwMultiAff {
    fn from(function: PwAff) -> Self {
        Self(function.0)
    }
}

impl From<UnionPwAff> for UnionPwMultiAff {
    fn from(function: UnionPwAff) -> Self {
        Self(function.0)
    }
}
