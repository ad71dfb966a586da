//! Further ways to regroup and restrict nested tuples, for spaces, sets and maps.

use super::{BasicMap, BasicSet, Map, MultiAff, Set, UnionMap, UnionSet};
use crate::relation::Relation;
use crate::{Dim, Error, Result, Space};

macro_rules! nested_tuples {
    ($($map:ident, $set:ident;)*) => {$(
        impl $map {
            /// `[b -> a] -> c` from `[a -> b] -> c`.
            pub fn domain_reverse(&self) -> Result<Self> {
                Ok(self.reverse().range_reverse()?.reverse())
            }

            forward! {
                /// `a -> [b -> [c -> d]]` from `a -> [[b -> c] -> d]`.
                fn range_curry() -> Result<Self>;
                /// Keeps the pairs `a -> [b -> c]` for which `a -> b` is in `factor`.
                fn intersect_range_factor_domain(factor: &Self) -> Result<Self>;
                /// Keeps the pairs `a -> [b -> c]` for which `a -> c` is in `factor`.
                fn intersect_range_factor_range(factor: &Self) -> Result<Self>;
                /// Keeps the pairs `a -> [b -> c]` for which `b` is in `set`.
                fn intersect_range_wrapped_domain(set: &$set) -> Result<Self>;
            }

            /// Keeps the pairs `[a -> b] -> c` for which `a -> c` is in `factor`.
            pub fn intersect_domain_factor_domain(&self, factor: &Self) -> Result<Self> {
                Ok(self.reverse().intersect_range_factor_domain(&factor.reverse())?.reverse())
            }

            /// Keeps the pairs `[a -> b] -> c` for which `b -> c` is in `factor`.
            pub fn intersect_domain_factor_range(&self, factor: &Self) -> Result<Self> {
                Ok(self.reverse().intersect_range_factor_range(&factor.reverse())?.reverse())
            }

            /// Keeps the pairs `[a -> b] -> c` for which `a` is in `set`.
            pub fn intersect_domain_wrapped_domain(&self, set: &$set) -> Result<Self> {
                Ok(self.reverse().intersect_range_wrapped_domain(set)?.reverse())
            }
        }

        impl $set {
            /// `[b -> a]` from `[a -> b]`.
            pub fn wrapped_reverse(&self) -> Result<Self> {
                $map::from_range(self).range_reverse()?.range()
            }

            /// Keeps the points `[a -> b]` for which `a` is in `set`.
            pub fn intersect_factor_domain(&self, set: &Self) -> Result<Self> {
                $map::from_range(self).intersect_range_wrapped_domain(set)?.range()
            }

            /// Keeps the points `[a -> b]` for which `b` is in `set`.
            pub fn intersect_factor_range(&self, set: &Self) -> Result<Self> {
                $map::from_range(self).intersect_range_factor_range(&$map::from_range(set))?.range()
            }
        }
    )*};
}

nested_tuples! {
    BasicMap, BasicSet;
    Map, Set;
    UnionMap, UnionSet;
}

/// Declares methods of [`Space`] that give the space of the same method on maps.
macro_rules! as_for_maps {
    ($($name:ident($($other:ident)?))*) => {$(
        #[doc = concat!("The space of [`Map::", stringify!($name), "`].")]
        pub fn $name(&self $(, $other: &Self)?) -> Result<Self> {
            Ok(self.no_pairs()?.$name($(&$other.no_pairs()?)?)?.space)
        }
    )*};
}

impl Space {
    fn no_pairs(&self) -> Result<Relation> {
        if !self.is_map() {
            return Err(Error::invalid(format!("{self} is no map space")));
        }
        Ok(Relation::empty(self.clone()))
    }

    /// The space of [`Set::product`] or [`Map::product`].
    pub fn product(&self, other: &Self) -> Result<Self> {
        if self.is_map() != other.is_map() {
            return Err(Error::mismatch(self, other));
        }
        Ok(Relation::empty(self.clone()).product(&Relation::empty(other.clone()))?.space)
    }

    /// Removes the nesting of the tuples.
    pub fn flatten(&self) -> Self {
        Relation::empty(self.clone()).flatten().space
    }

    as_for_maps! {
        curry() uncurry() range_curry() zip() range_reverse() domain_map() range_map()
        factor_domain() factor_range() domain_factor_domain() domain_factor_range()
        range_factor_domain() range_factor_range()
        apply_range(other) range_product(other) domain_product(other)
    }
}

impl Set {
    /// The map from each point to the same point without nesting.
    pub fn flatten_map(&self) -> Result<Map> {
        let space = Space::map_from_domain_and_range(self.space(), &self.space().flatten())?;
        Map::identity(&space)?.intersect_domain(self)
    }

    /// The map from each point to its `n` dimensions from `first` on.
    pub fn project_onto_map(&self, first: usize, n: usize) -> Result<Map> {
        self.space().vars(Dim::Set, first, n)?;
        let space = Space::map_from_domain_and_range(self.space(), &Space::set(n))?;
        MultiAff(crate::function::Multi::selection(space, first)).to_map()?.intersect_domain(self)
    }
}
