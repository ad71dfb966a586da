//! Relations between integer tuples. See `relations.rs` for what they share with sets.

use std::cmp::Ordering::{Greater, Less};

use super::{
    BasicMap, BasicSet, FixedBox, Map, MultiAff, PwMultiAff, Set, UnionMap, UnionPwMultiAff, UnionSet,
};
use crate::relation::Relation;
use crate::{Dim, Id, Result, Space};

macro_rules! any_map {
    ($($map:ident, $set:ident, $many:ident, $sets:ident, $function:ident;)*) => {$(
        impl $map {
            /// Maps every point of `domain` to every point of `range`.
            pub fn from_domain_and_range(domain: &$set, range: &$set) -> Result<Self> {
                domain.0.pair_with(&range.0).map(Self)
            }

            /// Maps every point of `domain` to `[]`.
            pub fn from_domain(domain: &$set) -> Self {
                Self::from_range(domain).reverse()
            }

            /// Maps `[]` to every point of `range`.
            pub fn from_range(range: &$set) -> Self {
                Self(range.0.as_range())
            }

            /// The pairs `x -> y` for which `function(x) -> y` is in the map.
            pub fn preimage_domain(&self, function: &$function) -> Result<Self> {
                function.0.graph()?.as_range().apply_range(&self.0).map(Self)
            }

            /// The pairs `x -> y` for which `x -> function(y)` is in the map.
            pub fn preimage_range(&self, function: &$function) -> Result<Self> {
                self.0.apply_range(&function.0.graph()?.as_range().reverse()).map(Self)
            }

            forward! {
                /// Swaps inputs and outputs.
                fn reverse() -> Self;
                /// The set of the pairs.
                fn wrap() -> $set;
                /// The points that have an image.
                fn domain() -> Result<$set>;
                /// The images.
                fn range() -> Result<$set>;
                /// The differences `y - x` of the pairs `x -> y`.
                fn deltas() -> Result<$set>;
                /// `[x -> y] -> y - x` for the pairs `x -> y`.
                fn deltas_map() -> Result<Self>;
                /// `[x -> y] -> x` for the pairs `x -> y`.
                fn domain_map() -> Result<Self>;
                /// `[x -> y] -> y` for the pairs `x -> y`.
                fn range_map() -> Result<Self>;
                /// `x -> z` from `x -> y` in `self` and `y -> z` in `other`.
                fn apply_range(other: &Self) -> Result<Self>;
                /// `z -> y` from `x -> y` in `self` and `x -> z` in `other`.
                fn apply_domain(other: &Self) -> Result<Self>;
                /// Keeps the pairs whose input is in `set`.
                fn intersect_domain(set: &$set) -> Result<Self>;
                /// Keeps the pairs whose output is in `set`.
                fn intersect_range(set: &$set) -> Result<Self>;
                /// Drops the pairs whose input is in `set`.
                fn subtract_domain(set: &$sets) -> Result<$many>;
                /// Drops the pairs whose output is in `set`.
                fn subtract_range(set: &$sets) -> Result<$many>;
                /// [`gist`](Self::gist) within the pairs whose input is in `context`.
                fn gist_domain(context: &$set) -> Result<Self>;
                /// [`gist`](Self::gist) within the pairs whose output is in `context`.
                fn gist_range(context: &$set) -> Result<Self>;
                /// `x -> [y -> z]` from `x -> y` and `x -> z`.
                fn range_product(other: &Self) -> Result<Self>;
                /// `x -> [y, z]` from `x -> y` and `x -> z`.
                fn flat_range_product(other: &Self) -> Result<Self>;
                /// `[x -> y] -> z` from `x -> z` and `y -> z`.
                fn domain_product(other: &Self) -> Result<Self>;
                /// `[x, y] -> z` from `x -> z` and `y -> z`.
                fn flat_domain_product(other: &Self) -> Result<Self>;
                /// `a -> c` from `[a -> b] -> [c -> d]`.
                fn factor_domain() -> Result<Self>;
                /// `b -> d` from `[a -> b] -> [c -> d]`.
                fn factor_range() -> Result<Self>;
                /// `a -> c` from `[a -> b] -> c`.
                fn domain_factor_domain() -> Result<Self>;
                /// `b -> c` from `[a -> b] -> c`.
                fn domain_factor_range() -> Result<Self>;
                /// `a -> b` from `a -> [b -> c]`.
                fn range_factor_domain() -> Result<Self>;
                /// `a -> c` from `a -> [b -> c]`.
                fn range_factor_range() -> Result<Self>;
                /// `a -> [b -> c]` from `[a -> b] -> c`.
                fn curry() -> Result<Self>;
                /// `[a -> b] -> c` from `a -> [b -> c]`.
                fn uncurry() -> Result<Self>;
                /// `[a -> c] -> [b -> d]` from `[a -> b] -> [c -> d]`.
                fn zip() -> Result<Self>;
                /// `a -> [c -> b]` from `a -> [b -> c]`. The pair keeps its name if `b` and `c` have one space.
                fn range_reverse() -> Result<Self>;
                /// Removes the nesting of the input tuple.
                fn flatten_domain() -> Self;
                /// Removes the nesting of the output tuple.
                fn flatten_range() -> Self;
                /// Whether each input has at most one image.
                fn is_single_valued() -> Result<bool>;
                /// Whether each output is the image of at most one input.
                fn is_injective() -> Result<bool>;
                /// Whether the map is single-valued and injective.
                fn is_bijective() -> Result<bool>;
                /// `x -> y` where an image of `x` precedes an image of `y` under `other`.
                fn lex_lt(other: &Self) -> Result<$many>;
                /// `x -> y` where an image of `x` precedes or equals an image of `y` under `other`.
                fn lex_le(other: &Self) -> Result<$many>;
                /// `x -> y` where an image of `x` follows an image of `y` under `other`.
                fn lex_gt(other: &Self) -> Result<$many>;
                /// `x -> y` where an image of `x` follows or equals an image of `y` under `other`.
                fn lex_ge(other: &Self) -> Result<$many>;
                /// The map composed with itself `exponent` times, reversed if that is negative.
                fn fixed_power(exponent: i64) -> Result<$many>;
            }
        }
    )*};
}

any_map! {
    BasicMap, BasicSet, Map, BasicSet, MultiAff;
    Map, Set, Map, Set, MultiAff;
    UnionMap, UnionSet, UnionMap, UnionSet, UnionPwMultiAff;
}

macro_rules! map_in_one_space {
    ($($map:ident),*) => {$(
        impl $map {
            pub(super) fn fit(space: &Space) -> Space {
                space.as_map()
            }

            /// Maps each point to itself. `space` is a set space, or a map space of equal sizes.
            pub fn identity(space: &Space) -> Result<Self> {
                Relation::equal_on_first(space, None).map(Self)
            }

            /// The name of the input or output tuple.
            pub fn tuple_id(&self, kind: Dim) -> Option<&Id> {
                self.0.space.tuple_id(kind)
            }

            /// Names the input or output tuple.
            pub fn set_tuple_id(&self, kind: Dim, id: &Id) -> Self {
                Self(self.0.with_space(self.0.space.set_tuple_id(kind, id)))
            }

            /// Removes the name of the input or output tuple.
            pub fn reset_tuple_id(&self, kind: Dim) -> Self {
                Self(self.0.with_space(self.0.space.reset_tuple_id(kind)))
            }

            /// A box that holds the images of each input, if some lower bound of each output gives one.
            pub fn range_box_hull(&self) -> Result<Option<FixedBox>> {
                Ok(self.0.box_hull()?.map(|(offset, size)| FixedBox { offset: MultiAff(offset), size }))
            }

            forward! {
                /// Whether the constraints plainly fix each output. `false` proves nothing.
                fn plain_is_single_valued() -> bool;
            }
        }
    )*};
}

map_in_one_space!(BasicMap, Map);

macro_rules! lexicographic_orders {
    ($($whole:ident, $first:ident, $order:ident, $or_equal:literal, $verb:literal;)*) => {
        impl Map {$(
            #[doc = concat!("`x -> y` where `x` ", $verb, " `y`, in a set space or a map space.")]
            pub fn $whole(space: &Space) -> Result<Self> {
                Relation::lex_order(space, None, $order, $or_equal).map(Self)
            }

            #[doc = concat!("`x -> y` where `x` ", $verb, " `y` on the first `n` dimensions.")]
            pub fn $first(space: &Space, n: usize) -> Result<Self> {
                Relation::lex_order(space, Some(n), $order, $or_equal).map(Self)
            }
        )*}
    };
}

lexicographic_orders! {
    lex_lt_space, lex_lt_first, Less, false, "precedes";
    lex_le_space, lex_le_first, Less, true, "precedes or equals";
    lex_gt_space, lex_gt_first, Greater, false, "follows";
    lex_ge_space, lex_ge_first, Greater, true, "follows or equals";
}

impl Map {
    /// `x -> y` where both agree on the first `n` dimensions, in a set space or a map space.
    pub fn equal_first(space: &Space, n: usize) -> Result<Self> {
        Relation::equal_on_first(space, Some(n)).map(Self)
    }

    /// The pairs `x -> y` for which `function(x) -> y` is in the map.
    pub fn preimage_domain_pw_multi_aff(&self, function: &PwMultiAff) -> Result<Self> {
        function.to_map()?.apply_range(self)
    }

    /// The pairs `x -> y` for which `x -> function(y)` is in the map.
    pub fn preimage_range_pw_multi_aff(&self, function: &PwMultiAff) -> Result<Self> {
        self.apply_range(&function.to_map()?.reverse())
    }

    forward! {
        /// The function with this graph. It is an error if the map is not single-valued.
        fn as_pw_multi_aff() -> Result<PwMultiAff>;
    }
}

impl Set {
    /// A box that holds the set, if some lower bound of each dimension gives one.
    pub fn box_hull(&self) -> Result<Option<FixedBox>> {
        Ok(self.0.box_hull()?.map(|(offset, size)| FixedBox { offset: MultiAff(offset), size }))
    }
}

impl UnionMap {
    forward! {
        /// The function with this graph. It is an error if the map is not single-valued.
        fn as_union_pw_multi_aff() -> Result<UnionPwMultiAff>;
    }
}
