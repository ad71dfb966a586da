//! Counts, sums and bounds; closures; vertices.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use polyloom_presburger::{
    PwMultiAff, Rational, Result, Set, UnionPwQPolynomial, UnionPwQPolynomialFold, UnionSet,
};

use super::kinds::{map, natural, number, params, set};
use crate::calc::Value;
use crate::calc::value::IntoValue;

/// `{ }` is zero.
fn polynomial(value: &Value) -> Option<Cow<'_, UnionPwQPolynomial>> {
    match value {
        Value::Polynomial(function) => Some(Cow::Borrowed(function)),
        Value::Empty(_) => Some(Cow::default()),
        _ => None,
    }
}

/// `{ }` has no value anywhere.
fn fold(value: &Value) -> Option<Cow<'_, UnionPwQPolynomialFold>> {
    match value {
        Value::Fold(function) => Some(Cow::Borrowed(function)),
        Value::Empty(_) => Some(Cow::default()),
        _ => None,
    }
}

fn factor(value: &Value) -> Option<Rational> {
    Some(number(value)?.clone().into())
}

fn positive(value: &Value) -> Option<NonZeroUsize> {
    NonZeroUsize::new(natural(value)?)
}

/// A result, and whether it is exact or tight.
fn flagged((result, flag): (impl IntoValue, bool)) -> Value {
    Value::List(vec![result.into_value(), Value::Truth(flag)])
}

/// The vertices of each disjunct, as functions of the parameters.
fn vertices(sets: &UnionSet) -> Result<Value> {
    let mut listed = Vec::new();
    for polyhedron in sets.sets().iter().flat_map(Set::basic_sets) {
        for vertex in polyhedron.vertices()?.vertices {
            listed.push(Value::Function(
                PwMultiAff::from(vertex.coordinates).intersect_params(&vertex.domain.into())?.into(),
            ));
        }
    }
    Ok(Value::List(listed))
}

operations! {
    "card" (a: set) => a.card()?;
    "card" (a: map) => a.card()?;
    "sum" (f: polynomial) => f.sum()?;
    "ub" (f: polynomial) => flagged(f.upper_bound()?);
    "lb" (f: polynomial) => flagged(f.lower_bound()?);
    "sum" | "after" (f: polynomial, a: set) => f.sum_over(&a)?;
    "sum" | "after" (f: polynomial, a: map) => f.sum_over_images(&a)?;
    "." | "before" (a: set, f: polynomial) => f.sum_over(&a)?;
    "." | "before" (a: map, f: polynomial) => f.sum_over_images(&a)?;

    "." (f: fold, g: fold) => f.fold(&g)?;
    "after" (f: fold, a: set) => flagged(f.bound_over(&a)?);
    "after" (f: fold, a: map) => flagged(f.bound_over_images(&a)?);
    "." | "before" (a: set, f: fold) => flagged(f.bound_over(&a)?);
    "." | "before" (a: map, f: fold) => flagged(f.bound_over_images(&a)?);

    "+" (f: polynomial, g: polynomial) => f.add(&g)?;
    "-" (f: polynomial, g: polynomial) => f.sub(&g)?;
    "is_equal" | "=" (f: polynomial, g: polynomial) => f.is_equal(&g)?;
    "*" (f: polynomial, g: polynomial) => f.mul(&g)?;
    "*" (f: polynomial, by: factor) => f.scale(&by);
    "*" (by: factor, f: polynomial) => f.scale(&by);
    "^" (f: polynomial, exponent: positive) => f.pow(exponent)?;
    "polynomial_approximation" | "poly" (f: polynomial) => f.polynomial_approximation()?;

    "+" (f: fold, g: polynomial) => f.add(&g)?;
    "+" (g: polynomial, f: fold) => f.add(&g)?;
    "*" (f: fold, by: factor) => f.scale(&by);
    "*" (by: factor, f: fold) => f.scale(&by);

    "@" (f: polynomial, a: set) => f.tabulate(&a)?;
    "@" (f: fold, a: set) => f.tabulate(&a)?;
    "intersect_domain" | "*" (f: polynomial, a: set) => f.intersect_domain(&a)?;
    "intersect_domain" | "*" (f: fold, a: set) => f.intersect_domain(&a)?;
    "subtract_domain" | "-" (f: polynomial, a: set) => f.subtract_domain(&a)?;
    "subtract_domain" | "-" (f: fold, a: set) => f.subtract_domain(&a)?;
    "intersect_params" (f: polynomial, a: params) => f.intersect_params(&a)?;
    "intersect_params" (f: fold, a: params) => f.intersect_params(&a)?;
    "gist" | "%" (f: polynomial, a: set) => f.gist(&a)?;
    "gist" | "%" (f: fold, a: set) => f.gist(&a)?;
    "domain" | "dom" (f: polynomial) => f.domain();
    "domain" | "dom" (f: fold) => f.domain();
    "coalesce" (f: polynomial) => f.coalesce()?;
    "coalesce" (f: fold) => f.coalesce()?;

    "transitive_closure" (a: map) => a.transitive_closure()?;
    "power" (a: map) => a.power()?;
    "transitive_closure_overapproximation" | "^+" (a: map) => flagged(a.transitive_closure_overapproximation()?);
    "power_overapproximation" | "pow" (a: map) => flagged(a.power_overapproximation()?);

    "vertices" (a: set) => vertices(&a)?;
}
