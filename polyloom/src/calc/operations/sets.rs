//! Operations on sets and maps.

use polyloom_presburger::{Dim, Set, UnionMap, UnionSet, tick};

use super::kinds::{integer, map, natural, nothing, params, set};
use crate::calc::Value;

fn scan(set: &UnionSet) -> polyloom_presburger::Result<UnionSet> {
    set.points()?.into_iter().map(|point| tick(1).map(|()| point.to_set())).collect()
}

/// Adds, to the rows after it, a row for sets and one for maps for each `names => method`.
macro_rules! with_common_operations {
    (
        unary { $($($unary:literal)|+ => $one:ident,)* }
        binary { $($($binary:literal)|+ => $two:ident,)* }
        $($rest:tt)*
    ) => {
        operations! {
            $(
                $($unary)|+ (a: set) => a.$one()?;
                $($unary)|+ (a: map) => a.$one()?;
            )*
            $(
                $($binary)|+ (a: set, b: set) => a.$two(&b)?;
                $($binary)|+ (a: map, b: map) => a.$two(&b)?;
            )*
            $($rest)*
        }
    };
}

with_common_operations! {
    unary {
        "is_empty" => is_empty,
        "params" => params,
        "lexmin" => lexmin,
        "lexmax" => lexmax,
        "coalesce" => coalesce,
        "detect_equalities" => detect_equalities,
        "remove_redundancies" => remove_redundancies,
        "compute_divs" => compute_divs,
        "make_disjoint" => make_disjoint,
        "remove_divs" => remove_divs,
        "remove_unknown_divs" => remove_unknown_divs,
        "project_out_all_params" => project_out_all_params,
        "affine_hull" | "aff" => affine_hull,
        "simple_hull" => simple_hull,
        "unshifted_simple_hull" => unshifted_simple_hull,
        "convex_hull" | "polyhedral_hull" | "poly" => convex_hull,
    }
    binary {
        "union" | "+" => union,
        "subtract" | "-" => subtract,
        "intersect" | "*" => intersect,
        "gist" | "%" => gist,
        "product" | "cross" => product,
        "is_equal" | "=" => is_equal,
        "is_subset" | "<=" => is_subset,
        "is_strict_subset" | "<" => is_strict_subset,
        "is_disjoint" => is_disjoint,
        "lex_lt" | "<<" => lex_lt,
        "lex_le" | "<<=" => lex_le,
        "lex_gt" | ">>" => lex_gt,
        "lex_ge" | ">>=" => lex_ge,
    }

    "lift" (a: set) => a.lift()?;
    "coefficients" (a: set) => a.coefficients()?;
    "solutions" (a: set) => a.solutions()?;
    "wrap" (a: map) => a.wrap();
    "unwrap" (a: set) => a.unwrap()?;
    "reverse" (a: map) => a.reverse();
    "domain" | "dom" (a: map) => a.domain()?;
    "range" | "ran" (a: map) => a.range()?;
    "curry" (a: map) => a.curry()?;
    "uncurry" (a: map) => a.uncurry()?;
    "zip" (a: map) => a.zip()?;
    "deltas" (a: map) => a.deltas()?;
    "deltas_map" (a: map) => a.deltas_map()?;
    "domain_map" (a: map) => a.domain_map()?;
    "range_map" | "ran_map" (a: map) => a.range_map()?;
    "range_reverse" (a: map) => a.range_reverse()?;
    "domain_reverse" (a: map) => a.domain_reverse()?;
    "wrapped_reverse" (a: set) => a.wrapped_reverse()?;
    "range_curry" (a: map) => a.range_curry()?;
    "is_identity" (a: map) => a.is_identity()?;
    "factor_domain" (a: map) => a.factor_domain()?;
    "factor_range" (a: map) => a.factor_range()?;
    "domain_factor_domain" (a: map) => a.domain_factor_domain()?;
    "domain_factor_range" (a: map) => a.domain_factor_range()?;
    "range_factor_domain" (a: map) => a.range_factor_domain()?;
    "range_factor_range" (a: map) => a.range_factor_range()?;
    "flatten_domain" (a: map) => a.flatten_domain();
    "flatten_range" (a: map) => a.flatten_range();
    "flatten" (a: set) => a.sets().iter().map(Set::flatten).collect::<UnionSet>();
    "flatten" (a: map) => a.flatten_domain().flatten_range();
    "identity" (a: set) => a.identity()?;
    "universe" (a: set) => a.universe();
    "universe" (a: map) => a.universe();
    "drop_unused_params" (a: set) => a.drop_unused_params();
    "drop_unused_params" (a: map) => a.drop_unused_params();
    "from_domain" (a: set) => UnionMap::from_domain(&a);
    "from_range" (a: set) => UnionMap::from_range(&a);
    "is_single_valued" (a: map) => a.is_single_valued()?;
    "is_injective" (a: map) => a.is_injective()?;
    "is_bijective" (a: map) => a.is_bijective()?;
    "sample_point" | "sample" (a: set) => a.sample_point()?;
    "sample" (a: map) => a.wrap().sample_point()?.map(UnionSet::from).unwrap_or_default().unwrap()?;
    "scan" (a: set) => scan(&a)?;
    "scan" (a: map) => scan(&a.wrap())?.unwrap()?;

    ">=" (a: set, b: set) => b.is_subset(&a)?;
    ">=" (a: map, b: map) => b.is_subset(&a)?;
    ">" (a: set, b: set) => b.is_strict_subset(&a)?;
    ">" (a: map, b: map) => b.is_strict_subset(&a)?;
    "apply" | "." | "before" (a: set, b: map) => a.apply(&b)?;
    "apply_range" | "." | "before" (a: map, b: map) => a.apply_range(&b)?;
    "after" (a: map, b: map) => b.apply_range(&a)?;
    "after" (a: map, b: set) => b.apply(&a)?;
    "apply_domain" (a: map, b: map) => a.apply_domain(&b)?;
    "intersect_domain" | "*" (a: map, b: set) => a.intersect_domain(&b)?;
    "intersect_range" | "->*" (a: map, b: set) => a.intersect_range(&b)?;
    "subtract_domain" | "-" (a: map, b: set) => a.subtract_domain(&b)?;
    "subtract_range" | "->-" (a: map, b: set) => a.subtract_range(&b)?;
    "gist_domain" | "%" (a: map, b: set) => a.gist_domain(&b)?;
    "gist_range" (a: map, b: set) => a.gist_range(&b)?;
    "intersect_params" (a: set, b: params) => a.intersect_params(&b)?;
    "intersect_params" (a: map, b: params) => a.intersect_params(&b)?;
    "gist_params" (a: set, b: params) => a.gist_params(&b)?;
    "gist_params" (a: map, b: params) => a.gist_params(&b)?;
    "range_product" | "cross_range" (a: map, b: map) => a.range_product(&b)?;
    "flat_range_product" (a: map, b: map) => a.flat_range_product(&b)?;
    "domain_product" (a: map, b: map) => a.domain_product(&b)?;
    "flat_domain_product" (a: map, b: map) => a.flat_domain_product(&b)?;
    "from_domain_and_range" | "->" (a: set, b: set) => UnionMap::from_domain_and_range(&a, &b)?;
    "fixed_power" | "^" (a: map, exponent: integer) => a.fixed_power(exponent)?;

    // These need a single space.
    "project_out" | "eliminate" (a: nothing, _first: natural, _n: natural) => a.clone();
    "dim_min_val" | "dim_max_val" (_a: nothing, _position: natural) => Value::NotANumber;
    "complement" (a: set) => a.as_set()?.complement()?;
    "complement" (a: map) => a.as_map()?.complement()?;
    "project_out" (a: set, first: natural, n: natural) => a.as_set()?.project_out(Dim::Set, first, n)?;
    "eliminate" (a: set, first: natural, n: natural) => a.as_set()?.eliminate(Dim::Set, first, n)?;
    "insert_dims" (a: set, first: natural, n: natural) => a.as_set()?.insert_dims(Dim::Set, first, n)?;
    "fix" (a: set, position: natural, value: integer) => a.as_set()?.fix(Dim::Set, position, value)?;
    "flat_product" (a: set, b: set) => a.as_set()?.flat_product(&b.as_set()?)?;
    "is_bounded" (a: set) => a.as_set()?.is_bounded()?;
    "is_singleton" (a: set) => a.as_set()?.is_singleton()?;
    "dim_min" (a: set, position: natural) => a.as_set()?.dim_min(position)?.to_set()?;
    "dim_max" (a: set, position: natural) => a.as_set()?.dim_max(position)?.to_set()?;
    "dim_min" (a: map, position: natural) => a.as_map()?.dim_min(position)?.to_map()?;
    "dim_max" (a: map, position: natural) => a.as_map()?.dim_max(position)?.to_map()?;
    "dim_min_val" (a: set, position: natural) => Value::optimum(a.as_set()?.dim_min_val(position)?, Value::NegativeInfinity);
    "dim_max_val" (a: set, position: natural) => Value::optimum(a.as_set()?.dim_max_val(position)?, Value::Infinity);
}
