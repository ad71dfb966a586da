//! Sums, translations and the shape of sets and maps.

use super::{
    Aff, BasicMap, BasicSet, Constraint, FixedBox, Map, MultiAff, Point, PwAff, Set, Stride, UnionMap,
    UnionSet,
};
use crate::solve::Goal;
use crate::{Dim, Int, Result, Space};

macro_rules! in_one_space {
    ($($type:ident),*) => {$(
        impl $type {
            /// The points, or the images, negated.
            pub fn neg(&self) -> Result<Self> {
                let negation = MultiAff::identity(&self.space().range())?.neg();
                self.0.apply_range(&negation.0.graph()?).map(Self)
            }

            /// The sums of a point of each set, or of an image of the same input under each map.
            pub fn sum(&self, other: &Self) -> Result<Self> {
                self.space().expect_equal_tuples(other.space())?;
                let pairs = self.space().range().map_from_set();
                let sum = MultiAff::domain_map(&pairs)?.add(&MultiAff::range_map(&pairs)?)?;
                let both = if self.space().is_map() { self.0.range_product(&other.0) } else { self.0.product(&other.0) };
                both?.apply_range(&sum.0.graph()?).map(Self)
            }

            /// Keeps the points where one dimension is at most another.
            pub fn order_le(&self, kind: Dim, position: usize, other_kind: Dim, other: usize) -> Result<Self> {
                self.with_gap((kind, position), (other_kind, other), 0)
            }

            /// Keeps the points where one dimension is less than another.
            pub fn order_lt(&self, kind: Dim, position: usize, other_kind: Dim, other: usize) -> Result<Self> {
                self.with_gap((kind, position), (other_kind, other), 1)
            }

            fn with_gap(&self, low: (Dim, usize), high: (Dim, usize), gap: i64) -> Result<Self> {
                let value = |(kind, position)| Aff::var(self.space(), kind, position);
                self.add_constraint(&Constraint::inequality(&value(high)?.sub(&value(low)?)?.add_constant(-gap)))
            }

            /// Whether a set or output dimension has a least value for each value of the parameters and inputs.
            pub fn dim_has_lower_bound(&self, position: usize) -> Result<bool> {
                self.0.is_bounded_towards(position, Goal::Min)
            }

            /// Whether a set or output dimension has a greatest value for each value of the parameters and inputs.
            pub fn dim_has_upper_bound(&self, position: usize) -> Result<bool> {
                self.0.is_bounded_towards(position, Goal::Max)
            }

            forward! {
                /// A superset with only the constraints that mention the dimensions.
                fn drop_constraints_not_involving_dims(kind: Dim, first: usize, n: usize) -> Result<Self>;
            }
        }
    )*};
}

in_one_space!(BasicSet, BasicMap, Set, Map);

impl BasicSet {
    /// The box with the two points as opposite corners. Its parameters range between theirs too.
    pub fn box_from_points(a: &Point, b: &Point) -> Result<Self> {
        if a.space() != b.space() {
            return Err(crate::Error::mismatch(a.space(), b.space()));
        }
        let mut within = Self::universe(a.space());
        for kind in [Dim::Param, Dim::Set] {
            for (at, (x, y)) in a.coordinates(kind).iter().zip(b.coordinates(kind)).enumerate() {
                within = within.lower_bound(kind, at, x.min(y).clone())?.upper_bound(
                    kind,
                    at,
                    x.max(y).clone(),
                )?;
            }
        }
        Ok(within)
    }
}

macro_rules! lifts {
    ($($set:ident),*) => {$(
        impl $set {
            forward! {
                /// The points `lifted[x -> local[e]]`, where `e` are the floors and existential variables
                /// of a disjunct that holds `x`. Zeros fill up for a disjunct with fewer.
                fn lift() -> Result<Self>;
            }
        }
    )*};
}

lifts!(BasicSet, Set, UnionSet);

impl Set {
    /// The map from each `x` to `x + d`, for the points `d` of the set.
    pub fn translation(&self) -> Result<Map> {
        Map::universe(&self.space().map_from_set()).deltas_map()?.intersect_range(self)?.domain()?.unwrap()
    }

    /// The map to this set from every point of the set space `domain`.
    pub fn insert_domain(&self, domain: &Space) -> Result<Map> {
        Map::from_domain_and_range(&Self::universe(domain), self)
    }

    /// The function that is 1 on the set, and 0 elsewhere.
    pub fn indicator_function(&self) -> Result<PwAff> {
        let constant = |value| PwAff::from(Aff::from_constant(self.space(), value));
        constant(1).select(self, &constant(0))
    }

    /// A lattice that holds the set: each dimension is its offset plus a multiple of its size.
    pub fn lattice_tile(&self) -> Result<FixedBox> {
        self.0.lattice_tile().map(|(offset, size)| FixedBox { offset: MultiAff(offset), size })
    }
}

impl Map {
    /// A congruence that an output satisfies. Its offset is a function of the parameters and the inputs.
    pub fn range_stride(&self, position: usize) -> Result<Stride> {
        let (stride, offset): (Int, _) = self.0.output_stride(position)?;
        Ok(Stride { stride, offset: Aff(crate::function::Affine::new(self.space().domain(), offset)) })
    }

    /// A lattice that holds the images of each input: each output is its offset plus a multiple of its size.
    pub fn range_lattice_tile(&self) -> Result<FixedBox> {
        self.0.lattice_tile().map(|(offset, size)| FixedBox { offset: MultiAff(offset), size })
    }

    /// Whether the only image of a point, if it has one, is the point itself.
    pub fn is_identity(&self) -> Result<bool> {
        let space = self.space();
        if space.input == space.output { self.is_subset(&Self::identity(space)?) } else { self.is_empty() }
    }
}

impl UnionMap {
    /// Whether the only image of a point, if it has one, is the point itself.
    pub fn is_identity(&self) -> Result<bool> {
        self.maps()
            .iter()
            .map(Map::is_identity)
            .find(|answer| !matches!(answer, Ok(true)))
            .unwrap_or(Ok(true))
    }
}
