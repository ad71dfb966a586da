//! Sets and maps.

use polyloom::plot::{self, View};
use polyloom::presburger::*;

use super::condition;
use crate::failure::{Result, refuse};
use crate::ids::{Renumber, names_for_move, with_unnamed_params};
use crate::table::{Table, calls};
use crate::value::{KINDS, Value, greatest, least};

pub fn add(table: &mut Table) {
    add_algebra(table);
    add_dimensions(table);
    add_sets(table);
    add_maps(table);
    add_parts(table);
}

/// Clients key caches by `hash` and `plain_is_equal`. The hash cannot tell names apart, so this must.
fn is_named_alike(a: &Space, b: &Space) -> bool {
    a == b
        && KINDS.into_iter().all(|kind| (0..a.dim(kind)).all(|at| a.dim_id(kind, at) == b.dim_id(kind, at)))
}

fn add_algebra(table: &mut Table) {
    calls!(table, Released, for (T, Params) in [
        (BasicSet, BasicSet), (Set, Set), (UnionSet, Set), (BasicMap, BasicSet), (Map, Set), (UnionMap, Set)
    ] {
        intersect(a: &T, b: &T);
        intersect_params(a: &T, params: &Params) => a.intersect_params(&condition!(params));
        gist(a: &T, context: &T);
        detect_equalities(a: &T);
        remove_redundancies(a: &T);
        remove_divs(a: &T);
        affine_hull(a: &T);
        drop_unused_params(a: &T);
        align_params(a: &T, model: &Space);
    });
    calls!(table, Released, for T in [BasicSet, BasicMap] {
        remove_unknown_divs(a: &T);
    });
    calls!(table, Released, {
        params(a: &BasicSet);
        product(a: &BasicMap, b: &BasicMap);
    });
    // As in isl, values in different spaces compare as different, and that is no error.
    calls!(table, Released, for T in [Set, UnionSet, Map, UnionMap] {
        is_subset(a: &T, b: &T) => a.space().has_equal_tuples(b.space()) && a.is_subset(b)?;
        is_strict_subset(a: &T, b: &T) => a.space().has_equal_tuples(b.space()) && a.is_strict_subset(b)?;
        is_equal(a: &T, b: &T) => a.space().has_equal_tuples(b.space()) && a.is_equal(b)?;
        is_disjoint(a: &T, b: &T) => !a.space().has_equal_tuples(b.space()) || a.is_disjoint(b)?;
        plain_is_equal(a: &T, b: &T) => is_named_alike(a.space(), b.space()) && a.plain_is_equal(b);
        is_empty(a: &T);
        union(a: &T, b: &T);
        subtract(a: &T, b: &T);
        product(a: &T, b: &T);
        params(a: &T);
        lexmin(a: &T);
        lexmax(a: &T);
        lexmin_pw_multi_aff(a: &T);
        lexmax_pw_multi_aff(a: &T);
        gist_params(a: &T, context: &Set) => a.gist_params(&condition!(context));
        coalesce(a: &T);
        compute_divs(a: &T);
        make_disjoint(a: &T);
        remove_unknown_divs(a: &T);
        project_out_param(a: &T, id: &Id);
        project_out_all_params(a: &T);
        simple_hull(a: &T);
        unshifted_simple_hull(a: &T);
        convex_hull(a: &T);
        lex_lt(a: &T, b: &T);
        lex_le(a: &T, b: &T);
        lex_gt(a: &T, b: &T);
        lex_ge(a: &T, b: &T);
    });
    calls!(table, Held, for T in [Set, UnionSet, Map, UnionMap] {
        plain_is_empty(a: &T);
    });
}

fn add_dimensions(table: &mut Table) {
    calls!(table, Released, for T in [BasicSet, Set, BasicMap, Map] {
        fix(a: &T, kind: Dim, position: usize, value: &Int);
        lower_bound(a: &T, kind: Dim, position: usize, value: &Int);
        upper_bound(a: &T, kind: Dim, position: usize, value: &Int);
        equate(a: &T, kind: Dim, position: usize, other_kind: Dim, other: usize);
        order_le(a: &T, kind: Dim, position: usize, other_kind: Dim, other: usize);
        order_lt(a: &T, kind: Dim, position: usize, other_kind: Dim, other: usize);
        add_constraint(a: &T, aff: &Aff, is_equality: bool) =>
            a.add_constraint(&if is_equality { Constraint::equality(aff) } else { Constraint::inequality(aff) });
        project_out(a: &T, kind: Dim, first: usize, n: usize) => a.project_out(kind, first, n)?.renumbered();
        project_out_rational(a: &T, kind: Dim, first: usize, n: usize) =>
            if n == 0 { a.clone() } else { a.project_out_rational(kind, first, n)?.renumbered()? };
        eliminate(a: &T, kind: Dim, first: usize, n: usize);
        eliminate_rational(a: &T, kind: Dim, first: usize, n: usize);
        remove_divs_involving_dims(a: &T, kind: Dim, first: usize, n: usize);
        drop_constraints_involving_dims(a: &T, kind: Dim, first: usize, n: usize);
        drop_constraints_not_involving_dims(a: &T, kind: Dim, first: usize, n: usize);
        negated(a: &T) => a.neg();
        sum(a: &T, b: &T);
    });
    calls!(table, Held, for T in [BasicSet, Set, BasicMap, Map] {
        set_dim_id(a: &T, kind: Dim, position: usize, id: &Id);
        reset_space(a: &T, space: &Space);
        flatten(a: &T);
        insert_dims(a: &T, kind: Dim, position: usize, n: usize) => match kind {
            Dim::Param => a.align_params(&with_unnamed_params(a.space(), position, n)?).renumbered()?,
            _ => a.insert_dims(kind, position, n)?,
        };
        move_dims(a: &T, to: Dim, position: usize, from: Dim, first: usize, n: usize) => {
            let names = names_for_move(a.space(), (to, position), (from, first), n)?;
            let named = names.iter().try_fold(a.clone(), |a, (at, id)| a.set_dim_id(from, *at, id))?;
            named.move_dims(to, position, from, first, n)?.renumbered()
        };
    });
    calls!(table, Held, for T in [Set, Map] {
        plain_is_universe(a: &T);
        plain_fixed_value(a: &T, kind: Dim, position: usize);
        involves_dims(a: &T, kind: Dim, first: usize, n: usize);
        involves_locals(a: &T);
    });
    calls!(table, Released, for T in [Set, Map] {
        complement(a: &T);
        dim_min(a: &T, position: usize);
        dim_max(a: &T, position: usize);
        dim_has_lower_bound(a: &T, position: usize);
        dim_has_upper_bound(a: &T, position: usize);
        partial_lexmin(a: &T, domain: &Set);
        partial_lexmax(a: &T, domain: &Set);
        lower_bound_multi_pw_aff(a: &T, bounds: &MultiPwAff);
        upper_bound_multi_pw_aff(a: &T, bounds: &MultiPwAff);
        min_multi_pw_aff(a: &T);
        max_multi_pw_aff(a: &T);
    });
}

fn box_parts(found: FixedBox) -> (MultiAff, Vec<Int>) {
    (found.offset, found.size)
}

fn view(axes: &[Value], names: &[Value], values: Vec<Int>) -> Result<View> {
    let view = match axes {
        [] => View::new(),
        [right, up] => View::new().with_axes(right.get::<&str>()?, up.get::<&str>()?),
        _ => return refuse("a picture has two axes"),
    };
    names
        .iter()
        .zip(values)
        .try_fold(view, |view, (name, value)| Ok(view.with_value(name.get::<&str>()?, value)))
}

fn add_sets(table: &mut Table) {
    calls!(table, Released, for (S, M, F) in [
        (BasicSet, BasicMap, MultiAff), (Set, Map, MultiAff)
    ] {
        apply(a: &S, map: &M);
        preimage(a: &S, function: &F);
        unwrap(a: &S);
        lift(a: &S);
        flat_product(a: &S, b: &S);
    });
    calls!(table, Released, {
        preimage(a: &Set, function: &PwMultiAff) => a.preimage_pw_multi_aff(function);
        preimage(a: &UnionSet, function: &UnionPwMultiAff);
        apply(a: &UnionSet, map: &UnionMap);
        unwrap(a: &UnionSet);
        lift(a: &UnionSet);
        min_val(a: &Set, objective: &Aff) => a.min_val(objective).map(least);
        max_val(a: &Set, objective: &Aff) => a.max_val(objective).map(greatest);
        dim_min_val(a: &Set, position: usize) => a.dim_min_val(position).map(least);
        dim_max_val(a: &Set, position: usize) => a.dim_max_val(position).map(greatest);
        is_bounded(a: &Set);
        is_singleton(a: &Set);
        stride(a: &Set, position: usize) => a.stride(position).map(|found| (found.stride, found.offset));
        box_hull(a: &Set) => a.box_hull()?.map(box_parts);
        lattice_tile(a: &Set) => a.lattice_tile().map(box_parts);
        translation(a: &Set);
        insert_domain(a: &Set, domain: &Space);
        indicator_function(a: &Set);
        flatten_map(a: &Set);
        project_onto_map(a: &Set, first: usize, n: usize);
        bind(a: &Set, tuple: &MultiId);
        unbind_params(a: &Set, tuple: &MultiId);
        unbind_params_insert_domain(a: &Set, tuple: &MultiId);
        box_from_points(a: &Point, b: &Point) => BasicSet::box_from_points(a, b);
        vertices(a: &BasicSet) => {
            let Vertices { vertices, chambers, .. } = a.vertices()?;
            let vertices: Vec<_> = vertices.into_iter().map(|vertex| (vertex.domain, vertex.coordinates)).collect();
            (vertices, chambers.into_iter().map(|chamber| (chamber.domain, chamber.vertices)).collect::<Vec<_>>())
        };
        plot(a: &Set, axes: &[Value], names: &[Value], values: Vec<Int>) =>
            plot::set(a, &view(axes, names, values)?);
    });
    calls!(table, Released, for S in [Set, UnionSet] {
        identity(a: &S);
        sample_point(a: &S);
        points(a: &S);
        wrapped_reverse(a: &S);
        intersect_factor_domain(a: &S, b: &S);
        intersect_factor_range(a: &S, b: &S);
    });
}

fn add_maps(table: &mut Table) {
    calls!(table, Released, for (M, S) in [(BasicMap, BasicSet), (Map, Set), (UnionMap, UnionSet)] {
        from_domain_and_range(domain: &S, range: &S) => M::from_domain_and_range(domain, range);
        from_domain(domain: &S) => M::from_domain(domain);
        from_range(range: &S) => M::from_range(range);
        reverse(a: &M);
        wrap(a: &M);
        domain(a: &M);
        range(a: &M);
        deltas(a: &M);
        deltas_map(a: &M);
        domain_map(a: &M);
        range_map(a: &M);
        apply_range(a: &M, b: &M);
        apply_domain(a: &M, b: &M);
        intersect_domain(a: &M, set: &S);
        intersect_range(a: &M, set: &S);
        gist_domain(a: &M, context: &S);
        range_product(a: &M, b: &M);
        flat_range_product(a: &M, b: &M);
        domain_product(a: &M, b: &M);
        curry(a: &M);
        uncurry(a: &M);
        zip(a: &M);
        flatten_domain(a: &M);
        flatten_range(a: &M);
    });
    calls!(table, Released, for M in [BasicMap, Map] {
        preimage_domain(a: &M, function: &MultiAff);
        preimage_range(a: &M, function: &MultiAff);
    });
    calls!(table, Released, {
        preimage_domain(a: &Map, function: &PwMultiAff) => a.preimage_domain_pw_multi_aff(function);
        preimage_range(a: &Map, function: &PwMultiAff) => a.preimage_range_pw_multi_aff(function);
        preimage_domain(a: &UnionMap, function: &UnionPwMultiAff);
        preimage_range(a: &UnionMap, function: &UnionPwMultiAff);
        as_pw_multi_aff(a: &Map);
        as_union_pw_multi_aff(a: &UnionMap);
        as_multi_union_pw_aff(a: &UnionMap);
        plain_is_single_valued(a: &Map);
        range_stride(a: &Map, position: usize) =>
            a.range_stride(position).map(|found| (found.stride, found.offset));
        range_box_hull(a: &Map) => a.range_box_hull()?.map(box_parts);
        range_lattice_tile(a: &Map) => a.range_lattice_tile().map(box_parts);
        identity_map(space: &Space) => BasicMap::identity(space);
        lex_lt_first(space: &Space, n: usize) => Map::lex_lt_first(space, n);
        lex_le_first(space: &Space, n: usize) => Map::lex_le_first(space, n);
        lex_gt_first(space: &Space, n: usize) => Map::lex_gt_first(space, n);
        lex_ge_first(space: &Space, n: usize) => Map::lex_ge_first(space, n);
        plot(a: &Map, axes: &[Value], names: &[Value], values: Vec<Int>) =>
            plot::map(a, &view(axes, names, values)?);
    });
    calls!(table, Released, for (M, S, Time) in [(Map, Set, MultiPwAff), (UnionMap, UnionSet, MultiUnionPwAff)] {
        subtract_domain(a: &M, set: &S);
        subtract_range(a: &M, set: &S);
        gist_range(a: &M, context: &S);
        flat_domain_product(a: &M, b: &M);
        factor_domain(a: &M);
        factor_range(a: &M);
        domain_factor_domain(a: &M);
        domain_factor_range(a: &M);
        range_factor_domain(a: &M);
        range_factor_range(a: &M);
        range_curry(a: &M);
        domain_reverse(a: &M);
        range_reverse(a: &M);
        intersect_domain_factor_domain(a: &M, factor: &M);
        intersect_domain_factor_range(a: &M, factor: &M);
        intersect_range_factor_domain(a: &M, factor: &M);
        intersect_range_factor_range(a: &M, factor: &M);
        intersect_domain_wrapped_domain(a: &M, set: &S);
        intersect_range_wrapped_domain(a: &M, set: &S);
        is_single_valued(a: &M);
        is_injective(a: &M);
        is_bijective(a: &M);
        is_identity(a: &M);
        fixed_power(a: &M, exponent: i64);
        transitive_closure_overapproximation(a: &M);
        power_overapproximation(a: &M);
        bind_domain(a: &M, tuple: &MultiId);
        bind_range(a: &M, tuple: &MultiId);
        eq_at(a: &M, time: &Time);
        lex_lt_at(a: &M, time: &Time);
        lex_le_at(a: &M, time: &Time);
        lex_gt_at(a: &M, time: &Time);
        lex_ge_at(a: &M, time: &Time);
    });
}

/// From spaces to conjunctions to unions, and back.
fn add_parts(table: &mut Table) {
    calls!(table, Held, {
        universe_set(space: &Space) => BasicSet::universe(space);
        universe_map(space: &Space) => BasicMap::universe(space);
        empty_set(space: &Space) => BasicSet::empty(space);
        empty_map(space: &Space) => BasicMap::empty(space);
        disjuncts(a: &Set) => a.basic_sets();
        disjuncts(a: &Map) => a.basic_maps();
        n_disjunct(a: &Set) => a.n_basic_set();
        n_disjunct(a: &Map) => a.n_basic_map();
        members(a: &UnionSet) => a.sets();
        members(a: &UnionMap) => a.maps();
        extract(a: &UnionSet, space: &Space) => a.extract_set(space);
        extract(a: &UnionMap, space: &Space) => a.extract_map(space);
        only_member(a: &UnionSet) => a.as_set();
        only_member(a: &UnionMap) => a.as_map();
        universe(a: &UnionSet);
        universe(a: &UnionMap);
        union_set_of(sets: Vec<Set>) => sets.into_iter().collect::<UnionSet>();
        union_map_of(maps: Vec<Map>) => maps.into_iter().collect::<UnionMap>();
    });
    calls!(table, Held, for T in [BasicSet, BasicMap] {
        has_unknown_divs(a: &T);
        constraints(a: &T) =>
            a.constraints()?.iter().map(|constraint| (constraint.aff().clone(), constraint.is_equality())).collect::<Vec<_>>();
    });
}
