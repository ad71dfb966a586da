//! Counts, sums and bounds. A single quasi-polynomial travels as a function with one piece.

use std::num::NonZeroUsize;

use polyloom::presburger::*;

use super::condition;
use crate::failure::refuse;
use crate::table::{Table, calls};

pub fn add(table: &mut Table) {
    calls!(table, Released, for T in [Set, UnionSet, Map, UnionMap] {
        card(a: &T);
    });
    calls!(table, Released, for (P, S) in [
        (PwQPolynomial, Set), (UnionPwQPolynomial, UnionSet), (PwQPolynomialFold, Set), (UnionPwQPolynomialFold, UnionSet)
    ] {
        eval(a: &P, point: &Point);
        domain(a: &P);
        intersect_domain(a: &P, set: &S);
        subtract_domain(a: &P, set: &S);
        intersect_params(a: &P, params: &Set) => a.intersect_params(&condition!(params));
        gist(a: &P, context: &S);
        coalesce(a: &P);
    });
    calls!(table, Released, for (P, Fold, S, M) in [
        (PwQPolynomial, PwQPolynomialFold, Set, Map), (UnionPwQPolynomial, UnionPwQPolynomialFold, UnionSet, UnionMap)
    ] {
        add(a: &P, b: &P);
        sub(a: &P, b: &P);
        mul(a: &P, b: &P);
        neg(a: &P);
        scale(a: &P, factor: &Rational);
        pow(a: &P, exponent: usize) =>
            a.pow(NonZeroUsize::new(exponent).map_or_else(|| refuse("the exponent must be positive"), Ok)?);
        sum(a: &P);
        sum_over(a: &P, set: &S);
        sum_over_images(a: &P, map: &M);
        upper_bound(a: &P);
        lower_bound(a: &P);
        fold(a: &Fold, b: &Fold);
    });
    calls!(table, Released, for (Union, P) in [(UnionPwQPolynomial, PwQPolynomial), (UnionPwQPolynomialFold, PwQPolynomialFold)] {
        members(a: &Union) => a.functions();
        extract(a: &Union, domain: &Space);
        domain_space(a: &P) => a.domain_space().clone();
        reset_domain_space(a: &P, space: &Space);
    });
    calls!(table, Released, {
        is_equal(a: &PwQPolynomial, b: &PwQPolynomial) =>
            a.domain_space().has_equal_tuples(b.domain_space()) && a.is_equal(b)?;
        is_equal(a: &UnionPwQPolynomial, b: &UnionPwQPolynomial);
        constant_polynomial(set: &Set, value: &Rational) => PwQPolynomial::constant_on(set, value);
        polynomial_of(function: &PwAff) => PwQPolynomial::try_from(function);
        pieces(a: &PwQPolynomial) =>
            a.pieces().into_iter().map(|(set, value)| (set, PwQPolynomial::from(value))).collect::<Vec<_>>();
        pieces(a: &PwQPolynomialFold) => {
            let everywhere = |values: Vec<QPolynomial>| values.into_iter().map(PwQPolynomial::from).collect::<Vec<_>>();
            a.pieces().into_iter().map(|(set, values)| (set, everywhere(values))).collect::<Vec<_>>()
        };
        terms(a: &PwQPolynomial) => {
            let terms = a.pieces().into_iter().flat_map(|(_, value)| value.terms());
            terms.map(|term| (term.coefficient, term.powers)).collect::<Vec<_>>()
        };
    });
}
