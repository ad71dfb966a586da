//! Sets and maps from comparing the values of functions, which need not be integers.

use super::{Aff, Map, MultiPwAff, MultiUnionPwAff, PwAff, Set, UnionMap, UnionPwAff, UnionSet};
use crate::function::Comparison::{self, Eq, Ge, Gt, Le, Lt};
use crate::{Dim, Optimum, Rational, Result};

/// The points of `within` at which the tuple `left` compares so to `right`, lexicographically.
fn compared(within: &Set, left: &MultiPwAff, comparison: Comparison, right: &MultiPwAff) -> Result<Set> {
    let difference = left.sub(right)?;
    let mut tied = within.intersect(&difference.domain()?)?;
    let mut decided = Set::empty(tied.space());
    for output in difference.elements() {
        match comparison {
            Lt | Le => decided = decided.union(&tied.intersect(&output.neg().pos_set()?)?)?,
            Gt | Ge => decided = decided.union(&tied.intersect(&output.pos_set()?)?)?,
            _ => {}
        }
        tied = tied.intersect(&output.zero_set()?)?;
    }
    if matches!(comparison, Lt | Gt) { Ok(decided) } else { decided.union(&tied) }
}

/// The pairs `x -> y` of `pairs` for which `left(x)` compares so to `right(y)`.
fn compared_pairs(pairs: &Map, left: &MultiPwAff, comparison: Comparison, right: &MultiPwAff) -> Result<Map> {
    let (left, right) = left.on_pairs(right)?;
    compared(&pairs.wrap(), &left, comparison, &right)?.unwrap()
}

macro_rules! orders {
    ($($comparison:ident, $verb:literal, $set:ident, $map:ident, $at:ident, $scalar_map:ident;)*) => {
        impl MultiPwAff {$(
            #[doc = concat!("The points `x` where `self(x)` ", $verb, " `other(x)`.")]
            pub fn $set(&self, other: &Self) -> Result<Set> {
                compared(&Set::universe(&self.domain_space()), self, $comparison, other)
            }

            #[doc = concat!("The pairs `x -> y` where `self(x)` ", $verb, " `other(y)`.")]
            pub fn $map(&self, other: &Self) -> Result<Map> {
                let (left, right) = self.on_pairs(other)?;
                left.$set(&right)?.unwrap()
            }
        )*}

        impl PwAff {$(
            #[doc = concat!("The pairs `x -> y` where `self(x)` ", $verb, " `other(y)`.")]
            pub fn $scalar_map(&self, other: &Self) -> Result<Map> {
                MultiPwAff::from(self.clone()).$map(&other.clone().into())
            }
        )*}

        impl Map {$(
            #[doc = concat!("Keeps the pairs `x -> y` where `time(x)` ", $verb, " `time(y)`.")]
            pub fn $at(&self, time: &MultiPwAff) -> Result<Self> {
                compared_pairs(self, time, $comparison, time)
            }
        )*}

        impl UnionMap {$(
            #[doc = concat!("Keeps the pairs `x -> y` where `time(x)` ", $verb, " `time(y)`.")]
            pub fn $at(&self, time: &MultiUnionPwAff) -> Result<Self> {
                let keep = |pairs: &Map| {
                    let on = |side| time.extract_multi_pw_aff(&side);
                    compared_pairs(pairs, &on(pairs.space().domain())?, $comparison, &on(pairs.space().range())?)
                };
                self.maps().iter().map(keep).collect()
            }
        )*}
    };
}

orders! {
    Eq, "equals", eq_set, eq_map, eq_at, eq_map;
    Lt, "precedes", lex_lt_set, lex_lt_map, lex_lt_at, lt_map;
    Le, "precedes or equals", lex_le_set, lex_le_map, lex_le_at, le_map;
    Gt, "follows", lex_gt_set, lex_gt_map, lex_gt_at, gt_map;
    Ge, "follows or equals", lex_ge_set, lex_ge_map, lex_ge_at, ge_map;
}

/// The least of several minima.
fn least(minima: impl Iterator<Item = Result<Optimum<Rational>>>) -> Result<Optimum<Rational>> {
    let mut least = None;
    for minimum in minima {
        match minimum? {
            Optimum::Empty => {}
            Optimum::Unbounded => return Ok(Optimum::Unbounded),
            Optimum::Finite(value) => least = least.into_iter().chain([value]).min(),
        }
    }
    Ok(least.map_or(Optimum::Empty, Optimum::Finite))
}

impl PwAff {
    /// The least value, for any parameters.
    pub fn min_val(&self) -> Result<Optimum<Rational>> {
        least(self.pieces().iter().map(|(set, aff)| set.min_val(aff)))
    }

    /// The greatest value, for any parameters.
    pub fn max_val(&self) -> Result<Optimum<Rational>> {
        Ok(self.neg().min_val()?.map(|value| -value))
    }

    /// The points where the function is positive.
    pub fn pos_set(&self) -> Result<Set> {
        self.gt_set(&Aff::zero(&self.domain_space()).into())
    }

    /// The points where the function is defined and not zero.
    pub fn non_zero_set(&self) -> Result<Set> {
        self.ne_set(&Aff::zero(&self.domain_space()).into())
    }
}

impl UnionPwAff {
    /// The least value, for any parameters.
    pub fn min_val(&self) -> Result<Optimum<Rational>> {
        least(self.pw_affs().iter().map(PwAff::min_val))
    }

    /// The greatest value, for any parameters.
    pub fn max_val(&self) -> Result<Optimum<Rational>> {
        Ok(self.neg().min_val()?.map(|value| -value))
    }

    /// The points where the function is zero.
    pub fn zero_set(&self) -> Result<UnionSet> {
        self.pw_affs().iter().map(PwAff::zero_set).collect()
    }
}

macro_rules! bounds_by_functions {
    ($($type:ident),*) => {$(
        impl $type {
            fn bounded_by(&self, bounds: &MultiPwAff, holds: fn(&PwAff, &PwAff) -> Result<Set>) -> Result<Self> {
                self.space().expect_tuple(Dim::Out, bounds.space(), Dim::Out)?;
                let (space, mut points) = (self.space(), Set(self.0.wrap()));
                let bounds = match bounds.space().is_map() {
                    true => bounds.pullback(&super::MultiAff::domain_map(space)?.into())?,
                    false => bounds.clone(),
                };
                for (at, bound) in bounds.elements().iter().enumerate() {
                    points = points.intersect(&holds(&Aff::var(space, Dim::Out, at)?.into(), bound)?)?;
                }
                if bounds.elements().is_empty() {
                    points = points.intersect(&bounds.domain()?)?;
                }
                Ok(Self(points.0.with_space(space.with_params(points.space().params.clone()))))
            }

            /// Keeps the points at which each set or output dimension is at least its bound.
            pub fn lower_bound_multi_pw_aff(&self, bounds: &MultiPwAff) -> Result<Self> {
                self.bounded_by(bounds, PwAff::ge_set)
            }

            /// Keeps the points at which each set or output dimension is at most its bound.
            pub fn upper_bound_multi_pw_aff(&self, bounds: &MultiPwAff) -> Result<Self> {
                self.bounded_by(bounds, PwAff::le_set)
            }

            fn extremes(&self, extreme: fn(&Self, usize) -> Result<PwAff>) -> Result<MultiPwAff> {
                if self.dim(Dim::Out) == 0 {
                    return Ok(self.lexmin_pw_multi_aff()?.into());
                }
                let outputs = (0..self.dim(Dim::Out)).map(|at| extreme(self, at));
                MultiPwAff::assemble(self.space(), outputs.collect::<Result<_>>()?)
            }

            /// [`dim_min`](Self::dim_min) of each set or output dimension.
            pub fn min_multi_pw_aff(&self) -> Result<MultiPwAff> {
                self.extremes(Self::dim_min)
            }

            /// [`dim_max`](Self::dim_max) of each set or output dimension.
            pub fn max_multi_pw_aff(&self) -> Result<MultiPwAff> {
                self.extremes(Self::dim_max)
            }
        }
    )*};
}

bounds_by_functions!(Set, Map);
