//! Quasi-affine functions, and tuples of constants.

use polyloom::presburger::*;

use super::condition;
use crate::failure::{Result, refuse};
use crate::ids::{Renumber, names_for_move, with_unnamed_params};
use crate::table::{Table, calls};
use crate::value::{greatest, least};

pub fn add(table: &mut Table) {
    add_affs(table);
    add_arithmetic(table);
    add_domains(table);
    add_pieces(table);
    add_tuples(table);
}

/// The kind within the domain of a function, which is a set.
fn in_domain(kind: Dim) -> Result<Dim> {
    match kind {
        Dim::Out => refuse("this applies to the parameters and inputs of a function, not to its outputs"),
        Dim::In => Ok(Dim::Set),
        _ => Ok(kind),
    }
}

fn coefficient(aff: &Aff, kind: Dim, position: usize) -> Result<Rational> {
    if position >= aff.dim(kind) {
        return refuse(format!(
            "{} has no dimension of that kind at position {position}",
            aff.domain_space()
        ));
    }
    Ok(Rational::new(aff.coefficient(kind, position), aff.denominator()))
}

fn add_affs(table: &mut Table) {
    calls!(table, Held, {
        constant_aff(domain: &Space, value: &Rational) =>
            Aff::from_constant(domain, value.numer()).scale_down(value.denom());
        variable_aff(domain: &Space, kind: Dim, position: usize) => Aff::var(domain, kind, position);
        parameter_aff(domain: &Space, id: &Id) => Aff::param(domain, id);
        denominator(a: &Aff);
        constant(a: &Aff) => Rational::new(a.constant(), a.denominator());
        coefficient(a: &Aff, kind: Dim, position: usize) => coefficient(a, in_domain(kind)?, position);
        floors(a: &Aff) => {
            let terms = a.floors().into_iter();
            terms.map(|(factor, argument)| (Rational::new(factor, a.denominator()), argument)).collect::<Vec<_>>()
        };
        is_constant(a: &Aff);
        plain_is_zero(a: &Aff);
        substitute(a: &Aff, kind: Dim, position: usize, value: &Aff) =>
            a.substitute(in_domain(kind)?, position, value);
        domain_space(a: &Aff) => a.domain_space().clone();
    });
    calls!(table, Released, {
        eq_basic_set(a: &Aff, b: &Aff);
        lt_basic_set(a: &Aff, b: &Aff);
        le_basic_set(a: &Aff, b: &Aff);
        gt_basic_set(a: &Aff, b: &Aff);
        ge_basic_set(a: &Aff, b: &Aff);
        eq_set(a: &PwAff, b: &PwAff);
        ne_set(a: &PwAff, b: &PwAff);
        lt_set(a: &PwAff, b: &PwAff);
        le_set(a: &PwAff, b: &PwAff);
        gt_set(a: &PwAff, b: &PwAff);
        ge_set(a: &PwAff, b: &PwAff);
        eq_map(a: &MultiPwAff, b: &MultiPwAff);
        lex_lt_map(a: &MultiPwAff, b: &MultiPwAff);
        lex_le_map(a: &MultiPwAff, b: &MultiPwAff);
        lex_gt_map(a: &MultiPwAff, b: &MultiPwAff);
        lex_ge_map(a: &MultiPwAff, b: &MultiPwAff);
        lex_lt_set(a: &MultiPwAff, b: &MultiPwAff);
        lex_le_set(a: &MultiPwAff, b: &MultiPwAff);
        lex_gt_set(a: &MultiPwAff, b: &MultiPwAff);
        lex_ge_set(a: &MultiPwAff, b: &MultiPwAff);
        eval(a: &PwAff, point: &Point);
        tdiv_q(a: &PwAff, divisor: &Int);
        tdiv_r(a: &PwAff, divisor: &Int);
        pos_set(a: &PwAff);
        nonneg_set(a: &PwAff);
        non_zero_set(a: &PwAff);
        zero_set(a: &PwAff);
        zero_set(a: &UnionPwAff);
        zero_set(a: &MultiUnionPwAff);
        min_val(a: &UnionPwAff) => a.min_val().map(least);
        max_val(a: &UnionPwAff) => a.max_val().map(greatest);
        bind(a: &Aff, id: &Id);
        bind(a: &PwAff, id: &Id);
        bind(a: &UnionPwAff, id: &Id);
    });
}

fn add_arithmetic(table: &mut Table) {
    calls!(table, Released, for (F, Inner, Domain) in [
        (Aff, MultiAff, Set), (PwAff, PwMultiAff, Set), (UnionPwAff, UnionPwMultiAff, UnionSet),
        (MultiAff, MultiAff, Set), (PwMultiAff, PwMultiAff, Set), (UnionPwMultiAff, UnionPwMultiAff, UnionSet),
        (MultiPwAff, PwMultiAff, Set), (MultiUnionPwAff, UnionPwMultiAff, UnionSet)
    ] {
        add(a: &F, b: &F);
        sub(a: &F, b: &F);
        neg(a: &F);
        floor(a: &F);
        ceil(a: &F);
        add_constant(a: &F, value: &Rational) =>
            a.scale(value.denom()).add_constant(value.numer()).scale_down(value.denom());
        scale(a: &F, factor: &Rational) => a.scale(factor.numer()).scale_down(factor.denom());
        modulo(a: &F, modulus: &Int);
        pullback(a: &F, inner: &Inner);
        gist(a: &F, context: &Domain);
        align_params(a: &F, model: &Space);
        plain_is_equal(a: &F, b: &F);
    });
    calls!(table, Released, for F in [Aff, PwAff] {
        mul(a: &F, b: &F);
    });
    calls!(table, Released, for F in [PwAff, MultiPwAff] {
        min(a: &F, b: &F);
        max(a: &F, b: &F);
    });
    calls!(table, Released, for F in [MultiAff, PwMultiAff, MultiPwAff, MultiUnionPwAff] {
        add_constant_multi_val(a: &F, values: &MultiVal);
        scale_multi_val(a: &F, factors: &MultiVal);
        scale_down_multi_val(a: &F, divisors: &MultiVal);
        modulo_multi_val(a: &F, moduli: &MultiVal);
    });
}

fn add_domains(table: &mut Table) {
    calls!(table, Held, for F in [PwAff, PwMultiAff, MultiPwAff] {
        domain_space(a: &F);
    });
    calls!(table, Held, for F in [Aff, PwAff, PwMultiAff] {
        involves_dims(a: &F, kind: Dim, first: usize, n: usize);
    });
    add_domain_edits(table);
    calls!(table, Released, for F in [PwAff, PwMultiAff, MultiPwAff] {
        intersect_domain_wrapped_domain(a: &F, set: &Set);
        intersect_domain_wrapped_range(a: &F, set: &Set);
    });
}

/// The space on which a function is defined.
trait Domain {
    fn inputs(&self) -> Space;
}

macro_rules! domains {
    ($($function:ident: $inputs:expr;)*) => {$(
        impl Domain for $function {
            fn inputs(&self) -> Space {
                $inputs(self)
            }
        }
    )*};
}

domains! {
    Aff: |aff: &Aff| aff.domain_space().clone();
    MultiAff: |tuple: &MultiAff| tuple.space().domain();
    PwAff: PwAff::domain_space;
    PwMultiAff: PwMultiAff::domain_space;
    MultiPwAff: MultiPwAff::domain_space;
}

fn add_domain_edits(table: &mut Table) {
    calls!(table, Held, for F in [Aff, PwAff, MultiAff, PwMultiAff, MultiPwAff] {
        set_dim_id(a: &F, kind: Dim, position: usize, id: &Id) =>
            a.set_domain_dim_id(in_domain(kind)?, position, id);
        set_domain_tuple_id(a: &F, id: &Id);
        drop_dims(a: &F, kind: Dim, first: usize, n: usize) => match n {
            0 if kind != Dim::In || a.inputs().is_params() => a.clone(),
            _ => a.drop_domain_dims(in_domain(kind)?, first, n)?.renumbered()?,
        };
        insert_dims(a: &F, kind: Dim, position: usize, n: usize) => match in_domain(kind)? {
            Dim::Param => a.align_params(&with_unnamed_params(&a.inputs(), position, n)?).renumbered()?,
            _ if n == 0 && a.inputs().is_params() => a.clone(),
            _ => a.insert_inputs(position, n)?,
        };
        move_dims(a: &F, to: Dim, position: usize, from: Dim, first: usize, n: usize) => {
            let (to, from) = (in_domain(to)?, in_domain(from)?);
            let names = names_for_move(&a.inputs(), (to, position), (from, first), n)?;
            let named = names.iter().try_fold(a.clone(), |a, (at, id)| a.set_domain_dim_id(from, *at, id))?;
            match n {
                0 if a.inputs().is_params() => named,
                _ => named.move_domain_dims(to, position, from, first, n)?.renumbered()?,
            }
        };
    });
    calls!(table, Released, for F in [Aff, PwAff, MultiAff, PwMultiAff, MultiPwAff] {
        insert_domain(a: &F, domain: &Space);
        project_domain_on_params(a: &F);
        domain_reverse(a: &F);
        bind_domain(a: &F, tuple: &MultiId);
        bind_domain_wrapped_domain(a: &F, tuple: &MultiId);
        unbind_params_insert_domain(a: &F, tuple: &MultiId);
    });
}

fn add_pieces(table: &mut Table) {
    calls!(table, Released, for (F, Domain) in [
        (PwAff, Set), (UnionPwAff, UnionSet), (PwMultiAff, Set), (UnionPwMultiAff, UnionSet),
        (MultiPwAff, Set), (MultiUnionPwAff, UnionSet)
    ] {
        domain(a: &F);
        union_add(a: &F, b: &F);
        intersect_domain(a: &F, set: &Domain);
        intersect_params(a: &F, params: &Set) => a.intersect_params(&condition!(params));
        gist_params(a: &F, context: &Set) => a.gist_params(&condition!(context));
        coalesce(a: &F);
        is_equal(a: &F, b: &F) => a.space().has_equal_tuples(b.space()) && a.is_equal(b)?;
    });
    calls!(table, Released, for (F, Piece) in [(PwAff, Aff), (PwMultiAff, MultiAff)] {
        piece(domain: &Set, function: &Piece) => F::new(domain, function);
        pieces(a: &F);
        union_min(a: &F, b: &F);
        union_max(a: &F, b: &F);
        to_map(a: &F);
        to_set(a: &F);
    });
    calls!(table, Released, for F in [UnionPwAff, UnionPwMultiAff] {
        to_union_map(a: &F);
    });
    calls!(table, Released, {
        to_basic_map(a: &MultiAff);
        to_map(a: &MultiPwAff);
        to_set(a: &MultiPwAff);
        to_union_map(a: &MultiUnionPwAff);
        to_pw_multi_aff(a: &MultiPwAff);
        to_union_pw_multi_aff(a: &MultiUnionPwAff);
        as_multi_union_pw_aff(a: &UnionPwMultiAff);
        as_aff(a: &PwAff);
        as_multi_aff(a: &PwMultiAff);
        as_multi_aff(a: &MultiPwAff);
        extract(a: &UnionPwAff, domain: &Space) => a.extract_pw_aff(domain);
        extract(a: &UnionPwMultiAff, space: &Space) => a.extract_pw_multi_aff(space);
        extract(a: &MultiUnionPwAff, domain: &Space) => a.extract_multi_pw_aff(domain);
        members(a: &UnionPwAff) => a.pw_affs();
        members(a: &UnionPwMultiAff) => a.pw_multi_affs();
        empty_pw_aff(domain: &Space) => PwAff::empty(domain);
        empty_pw_multi_aff(space: &Space) => PwMultiAff::empty(space);
        identity_function(domain: &UnionSet) => UnionPwMultiAff::identity(domain);
    });
}

fn add_tuples(table: &mut Table) {
    calls!(table, Released, for F in [MultiAff, PwMultiAff, UnionPwMultiAff, MultiPwAff, MultiUnionPwAff] {
        at(a: &F, position: usize);
        range_product(a: &F, b: &F);
        flat_range_product(a: &F, b: &F);
    });
    calls!(table, Released, for F in [MultiAff, PwMultiAff, MultiPwAff] {
        product(a: &F, b: &F);
    });
    calls!(table, Released, for F in [MultiPwAff, MultiUnionPwAff] {
        min_multi_val(a: &F) => a.min_multi_val()?.into_iter().map(least).collect::<Vec<_>>();
        max_multi_val(a: &F) => a.max_multi_val()?.into_iter().map(greatest).collect::<Vec<_>>();
    });
    calls!(table, Released, for F in [MultiAff, MultiPwAff, MultiUnionPwAff] {
        bind(a: &F, tuple: &MultiId);
    });
    calls!(table, Released, for F in [MultiVal, MultiId] {
        elements(a: &F) => a.elements().to_vec();
        range_product(a: &F, b: &F);
        flat_range_product(a: &F, b: &F);
        to_multi_aff(a: &F);
    });
    calls!(table, Released, {
        multi_aff(space: &Space, outputs: Vec<Aff>) => MultiAff::new(space, &outputs);
        multi_pw_aff(space: &Space, outputs: Vec<PwAff>) => MultiPwAff::new(space, &outputs);
        multi_union_pw_aff(range: &Space, outputs: Vec<UnionPwAff>) => MultiUnionPwAff::new(range, &outputs);
        multi_val(space: &Space, values: Vec<Rational>) => MultiVal::new(space, values);
        multi_id(space: &Space, ids: Vec<Id>) => MultiId::new(space, ids);
        zero_multi_aff(space: &Space) => MultiAff::zero(space);
        identity_multi_aff(space: &Space) => MultiAff::identity(space);
        domain_map_multi_aff(space: &Space) => MultiAff::domain_map(space);
        range_map_multi_aff(space: &Space) => MultiAff::range_map(space);
        apply_pw_multi_aff(a: &MultiUnionPwAff, outer: &PwMultiAff);
        intersect_range(a: &MultiUnionPwAff, set: &Set);
    });
}
