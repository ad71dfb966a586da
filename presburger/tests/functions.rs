//! Tuples of functions, bindings and the calls built on them: against evaluation, and against identities.

use polyloom_presburger::{
    Aff, BasicSet, Dim, Id, Int, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff, MultiVal, Optimum,
    Point, PwAff, Rational, Result, Set, Space, UnionMap, UnionSet,
};
use proptest::prelude::*;

const SQUARE: &str = "{ S[i, j] : -3 <= i, j <= 3 }";

/// Asserts that a set, map or function equals a text.
macro_rules! assert_is {
    ($value:expr, $text:expr) => {
        let value = $value;
        assert!(value.is_equal(&$text.parse()?)?, "{value}");
    };
}

fn affine() -> impl Strategy<Value = String> {
    let forms = ["(#)", "(#)/2", "floor((#)/3)", "(#) mod 4"];
    (-2..3, -2..3, -3..4, prop::sample::select(forms.to_vec()))
        .prop_map(|(a, b, c, form)| form.replace('#', &format!("{a}*i + {b}*j + {c}")))
}

/// Two outputs, each with two pieces that may overlap or leave a gap.
fn function() -> impl Strategy<Value = MultiPwAff> {
    let output = || {
        prop::array::uniform4(affine()).prop_map(|[a, b, c, d]| format!("({a} : {b} >= 0; {c} : {d} < 1)"))
    };
    (output(), output())
        .prop_map(|(first, second)| format!("{{ S[i, j] -> T[{first}, {second}] }}").parse().unwrap())
}

fn values(function: &MultiPwAff, point: &Point) -> Result<Option<Vec<Rational>>> {
    function.elements().iter().map(|output| output.eval(point)).collect()
}

fn check_arithmetic(f: &MultiPwAff, g: &MultiPwAff) -> Result<()> {
    let factors: MultiVal = "{ T[3/2, 2] }".parse()?;
    type Law = fn(&Rational, &Rational, &Rational) -> Rational;
    let laws: [(MultiPwAff, Law); 6] = [
        (f.add(g)?, |a, b, _| a + b),
        (f.min(g)?, |a, b, _| a.min(b).clone()),
        (f.scale_multi_val(&factors)?.sub(g)?, |a, b, k| a * k - b),
        (f.modulo_multi_val(&factors)?, |a, _, k| a - (a / k).floor() * k),
        (f.add_constant_multi_val(&factors)?.ceil(), |a, _, k| (a + k).ceil()),
        (f.range_product(g)?.range_factor_range()?.coalesce()?.to_pw_multi_aff()?.into(), |_, b, _| {
            b.clone()
        }),
    ];
    let (less, at_least, equal) = (f.lex_lt_set(g)?, f.lex_ge_set(g)?, f.eq_set(g)?);
    for point in SQUARE.parse::<Set>()?.points()? {
        let both = values(f, &point)?.zip(values(g, &point)?);
        let order = both.as_ref().map(|(a, b)| a.cmp(b));
        assert_eq!(less.contains(&point)?, order.is_some_and(|order| order.is_lt()));
        assert_eq!(at_least.contains(&point)?, order.is_some_and(|order| order.is_ge()));
        assert_eq!(equal.contains(&point)?, order.is_some_and(|order| order.is_eq()));
        let Some((a, b)) = both else { continue };
        for (result, law) in &laws {
            let expected = (0..2).map(|at| law(&a[at], &b[at], &factors.elements()[at])).collect();
            assert_eq!(values(result, &point)?, Some(expected), "{result} at {point}");
        }
    }
    Ok(())
}

fn check_one_function(f: &MultiPwAff) -> Result<()> {
    let square: Set = SQUARE.parse()?;
    assert!(f.to_string().parse::<MultiPwAff>()?.is_equal(f)?, "{f}");
    assert!(f.gist(&square)?.intersect_domain(&square)?.is_equal(&f.intersect_domain(&square)?)?);
    assert!(f.drop_outputs(0, 2)?.domain()?.is_equal(&f.domain()?)?);

    let (inputs, outputs): (MultiId, MultiId) = ("{ S[a, b] }".parse()?, "{ T[x, y] }".parse()?);
    assert!(f.bind_domain(&inputs)?.unbind_params_insert_domain(&inputs)?.is_equal(f)?);
    assert!(f.bind(&outputs)?.is_equal(&f.to_map()?.bind_range(&outputs)?)?);

    let union = MultiUnionPwAff::from(f.clone());
    assert!(union.to_string().parse::<MultiUnionPwAff>()?.is_equal(&union)?);
    assert!(union.to_union_map()?.is_equal(&f.to_map()?.into())?);
    assert!(union.extract_multi_pw_aff(square.space())?.is_equal(f)?);

    let first = f.at(0)?.floor();
    let (quotient, remainder, mut seen) = (first.tdiv_q(3)?, first.tdiv_r(3)?, Vec::new());
    for point in square.points()? {
        let value = first.eval(&point)?.map(|value| value.to_integer().to_i64().unwrap());
        assert_eq!(quotient.eval(&point)?, value.map(|value| Int::from(value / 3).into()));
        assert_eq!(remainder.eval(&point)?, value.map(|value| Int::from(value % 3).into()));
        seen.extend(f.at(1)?.eval(&point)?);
    }
    let greatest = seen.into_iter().max().map_or(Optimum::Empty, Optimum::Finite);
    assert_eq!(f.intersect_domain(&square)?.max_multi_val()?[1], greatest);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arithmetic_and_orders_agree_with_evaluation(f in function(), g in function()) {
        check_arithmetic(&f, &g).unwrap();
    }

    #[test]
    fn conversions_and_bindings_keep_the_values(f in function()) {
        check_one_function(&f).unwrap();
    }

    #[test]
    fn a_box_without_parameters_is_the_least(low in -9..9, width in 0..20, stride in 1..6, phase in 0..5) {
        let set: Set = format!("{{ [i] : 0 <= i - {low} <= {width} and (i + {phase}) mod {stride} = 0 }}").parse().unwrap();
        let points = set.points().unwrap();
        if let (Some(first), Some(last)) = (points.first(), points.last()) {
            let (fitted, [first, last]) = (set.box_hull().unwrap().unwrap(), [first, last].map(|at| &at.coordinates(Dim::Set)[0]));
            prop_assert_eq!(fitted.offset.at(0).unwrap().as_constant(), Some(first.clone().into()));
            prop_assert_eq!(&fitted.size[0], &(last - first + 1));
        }
    }
}

#[test]
fn a_tuple_without_outputs_keeps_its_domain() -> Result<()> {
    let none =
        MultiUnionPwAff::new(&Space::set(0), &[])?.intersect_domain(&"{ S[i] : i > 0; T[] }".parse()?)?;
    assert_is!(none.to_union_map()?, "{ S[i] -> [] : i > 0; T[] -> [] }");
    let pulled = none.pullback(&"{ U[i] -> S[i - 5] }".parse()?)?;
    assert_is!(pulled.add_constant(1).bind(&"{ [] }".parse()?)?, "{ U[i] : i > 5 }");
    assert_is!(none.flat_range_product(&"[{ S[i] -> [(i)] }]".parse()?)?, "[{ S[i] -> [(i)] : i > 0 }]");
    assert_is!(
        none.apply_multi_aff(&"{ [] -> A[7] }".parse()?)?.to_union_map()?,
        "{ S[i] -> A[7] : i > 0; T[] -> A[7] }"
    );
    assert_is!(MultiPwAff::new(&"{ S[i] -> A[] }".parse()?, &[])?.to_map()?, "{ S[i] -> A[] }");
    Ok(())
}

#[test]
fn a_function_of_the_parameters_holds_in_every_space() -> Result<()> {
    let (shift, band): (MultiUnionPwAff, MultiUnionPwAff) =
        ("[n] -> [{ [(n)] }]".parse()?, "[{ S[i] -> [(i)] }]".parse()?);
    assert_is!(band.add(&shift)?.to_union_map()?, "[n] -> { S[i] -> [i + n] }");
    assert_is!(shift.flat_range_product(&band)?.to_union_map()?, "[n] -> { S[i] -> [n, i] }");
    assert_is!(shift.gist(&"{ S[i] : i > 0 }".parse()?)?.to_union_map()?, "[n] -> { S[i] -> [n] }");
    Ok(())
}

#[test]
fn a_band_orders_and_restricts_instances() -> Result<()> {
    let times: UnionMap = "[n] -> { S[i] -> [i, 0]; T[i, j] -> [i, j + n] }".parse()?;
    let band = times.as_multi_union_pw_aff()?;
    let pairs: UnionMap = "{ S[i] -> T[k, j]; T[i, j] -> S[k]; T[i, j] -> T[i, l]; U[] -> S[i] }".parse()?;
    assert!(pairs.lex_lt_at(&band)?.is_equal(&pairs.intersect(&times.lex_lt(&times)?)?)?);
    assert!(pairs.eq_at(&band)?.is_equal(&pairs.intersect(&times.apply_range(&times.reverse())?)?)?);
    assert_is!(band.intersect_range(&"{ [a, 1] }".parse()?)?.domain()?, "[n] -> { T[i, 1 - n] }");
    assert_is!(band.zero_set()?, "[n] -> { S[0]; T[0, -n] }");
    let constant = MultiUnionPwAff::from_constant(&times.domain()?, &"{ [1, 2] }".parse()?)?;
    assert_is!(band.sub(&constant)?.at(0)?, "{ S[i] -> [(i - 1)]; T[i, j] -> [(i - 1)] }");
    assert!("{ S[] -> A[1]; T[] -> B[1] }".parse::<UnionMap>()?.as_multi_union_pw_aff().is_err());
    Ok(())
}

#[test]
fn dimensions_become_parameters_and_back() -> Result<()> {
    let tuple: MultiId = "{ S[n, t] }".parse()?;
    assert_is!("[n] -> { S[i, j] : j < i <= n }".parse::<Set>()?.bind(&tuple)?, "[n, t] -> { : t < n }");
    let condition: Set = "[m, n] -> { : n < m }".parse()?;
    assert_is!(condition.unbind_params(&tuple)?, "[m] -> { S[i, j] : i < m }");
    let set: Set = "[t] -> { A[2t] }".parse()?;
    assert_is!(set.unbind_params_insert_domain(&tuple)?, "{ S[i, j] -> A[2j] }");
    assert_is!("{ S[i, j] -> A[i + j] }".parse::<Map>()?.bind_domain(&tuple)?, "[n, t] -> { A[n + t] }");
    assert_is!(
        Set::from("{ [i] -> S[i, i // 2] }".parse::<MultiAff>()?.bind(&tuple)?),
        "[n, t] -> { [n] : t = n // 2 }"
    );
    let nested: PwAff = "{ N[S[i, j] -> B[k]] -> [(i + 2k)] : k > j }".parse()?;
    assert_is!(nested.bind_domain_wrapped_domain(&tuple)?, "[n, t] -> { B[k] -> [(n + 2k)] : k > t }");
    assert_is!(nested.domain_reverse()?, "{ [B[k] -> S[i, j]] -> [(i + 2k)] : k > j }");
    assert_is!(
        nested.intersect_domain_wrapped_range(&"{ B[0] }".parse()?)?,
        "{ N[S[i, j] -> B[0]] -> [(i)] : j < 0 }"
    );
    assert!("[a] -> { [(a)] }".parse::<Aff>()?.unbind_params_insert_domain(&"{ [a, a] }".parse()?).is_err());
    Ok(())
}

#[test]
fn a_function_moves_to_another_domain() -> Result<()> {
    let f: PwAff = "[n] -> { [i, j] -> [(j // 2 + n)] : j > 0 }".parse()?;
    assert_is!(f.insert_inputs(1, 1)?, "[n] -> { [i, k, j] -> [(j // 2 + n)] : j > 0 }");
    assert_is!(f.drop_domain_dims(Dim::In, 0, 1)?, "[n] -> { [j] -> [(j // 2 + n)] : j > 0 }");
    assert!(f.drop_domain_dims(Dim::In, 1, 1).is_err() && f.project_domain_on_params().is_err());
    let of_parameters = f.move_domain_dims(Dim::Param, 0, Dim::In, 1, 1)?.project_domain_on_params()?;
    assert_is!(of_parameters.insert_domain(&Space::set(1))?, "[j, n] -> { [i] -> [(j // 2 + n)] : j > 0 }");
    assert_is!(
        f.set_domain_dim_id(Dim::Param, 0, &Id::new("m"))?,
        "[m] -> { [i, j] -> [(j // 2 + m)] : j > 0 }"
    );
    let tuple = MultiPwAff::from(f).move_domain_dims(Dim::In, 0, Dim::Param, 0, 1)?;
    assert_eq!(*tuple.space(), Space::map(3, 1));
    assert_is!(
        tuple.product(&"{ A[x] -> B[x] }".parse()?)?,
        "{ [[n, i, j] -> A[x]] -> [[(j // 2 + n : j > 0)] -> B[x]] }"
    );
    let aff = "{ [i] -> [((i + 1)/2)] }".parse::<Aff>()?.set_coefficient(Dim::In, 0, 4)?.set_constant(6);
    assert!(aff.plain_is_equal(&"{ [i] -> [(2i + 3)] }".parse()?));
    Ok(())
}

#[test]
fn nested_tuples_are_regrouped_and_restricted() -> Result<()> {
    let map: UnionMap = "{ A[a] -> N[B[b] -> C[c]]; A[a] -> B[b] }".parse()?;
    assert_is!(
        map.intersect_range_factor_domain(&"{ A[a] -> B[a] }".parse()?)?,
        "{ A[a] -> N[B[a] -> C[c]] }"
    );
    assert_is!(
        map.intersect_range_factor_range(&"{ A[a] -> C[2a] }".parse()?)?,
        "{ A[a] -> N[B[b] -> C[2a]] }"
    );
    assert_is!(
        map.reverse().intersect_domain_wrapped_domain(&"{ B[1] }".parse()?)?,
        "{ N[B[1] -> C[c]] -> A[a] }"
    );
    assert_is!(
        "{ [] -> N[[A[1] -> B[2]] -> C[3]] }".parse::<Map>()?.range_curry()?,
        "{ [] -> N[A[1] -> [B[2] -> C[3]]] }"
    );
    let set: Set = "{ N[A[1] -> B[2, 3]] }".parse()?;
    assert_is!(set.flatten_map()?, "{ N[A[1] -> B[2, 3]] -> [1, 2, 3] }");
    assert_is!(set.project_onto_map(1, 1)?.range()?, "{ [2] }");
    let space: Space = "{ [A[i] -> B[j]] -> C[k] }".parse()?;
    assert_eq!(space.curry()?, "{ A[i] -> [B[j] -> C[k]] }".parse()?);
    assert!(space.wrap().curry().is_err());
    Ok(())
}

#[test]
fn a_reversed_pair_keeps_its_name_if_its_halves_match() -> Result<()> {
    let map: UnionMap = "{ A[] -> N[B[1] -> B[2]]; A[] -> N[B[1] -> C[2]] }".parse()?;
    let reversed = map.range_reverse()?;
    assert_is!(&reversed, "{ A[] -> N[B[2] -> B[1]]; A[] -> [C[2] -> B[1]] }");
    assert!(map.reverse().domain_reverse()?.is_equal(&reversed.reverse())?);
    assert!(map.range()?.wrapped_reverse()?.is_equal(&reversed.range()?)?);
    Ok(())
}

#[test]
fn a_constraint_of_a_map_tells_inputs_from_outputs() -> Result<()> {
    let map: Map = "[n] -> { [i, k] -> [j] : 2i <= 3j + 5n }".parse()?;
    let constraint = &map.basic_maps()[0].constraints()?[0];
    assert_eq!([Dim::Param, Dim::In, Dim::Out].map(|kind| constraint.coefficient(kind, 0)), [5, -2, 3]);
    assert_eq!([Dim::In, Dim::Out].map(|kind| constraint.dim(kind)), [2, 1]);
    assert!(constraint.involves_dims(Dim::Out, 0, 1)? && !constraint.involves_dims(Dim::In, 1, 1)?);
    assert!(constraint.involves_dims(Dim::In, 2, 1).is_err());
    Ok(())
}

#[test]
fn boxes_and_lattices_follow_strides() -> Result<()> {
    assert_eq!("{ [i] : -3 <= i <= 7 and i mod 4 = 0 }".parse::<Set>()?.box_hull()?.unwrap().size, [5]);
    let window: Map =
        "{ [i] -> [j, k] : i <= j <= i + 9 and j mod 4 = 0 and 0 <= k - i <= 6 and (k - i) mod 3 = 1 }"
            .parse()?;
    let fitted = window.range_box_hull()?.unwrap();
    assert_eq!(fitted.size, [9, 4]);
    let (low, sizes) = (MultiPwAff::from(fitted.offset), "{ [8, 3] }".parse()?);
    let within = window
        .lower_bound_multi_pw_aff(&low)?
        .upper_bound_multi_pw_aff(&low.add_constant_multi_val(&sizes)?)?;
    assert!(within.is_equal(&window)? && window.min_multi_pw_aff()?.is_equal(&low)?);
    let lattice = window.range_lattice_tile()?;
    assert_eq!(lattice.size, [4, 3]);
    assert!(lattice.offset.plain_is_equal(&"{ [i] -> [0, i + 1] }".parse()?), "{lattice:?}");
    assert_eq!(window.range_stride(1)?.stride, 3);
    Ok(())
}

#[test]
fn sets_are_added_moved_and_lifted() -> Result<()> {
    let set: Set = "[n] -> { A[i] : i >= n and i mod 2 = 0 }".parse()?;
    assert_is!(set.neg()?.sum(&"{ A[1] }".parse()?)?, "[n] -> { A[i] : i <= 1 - n and i mod 2 = 1 }");
    assert!(
        set.translation()?.deltas()?.is_equal(&set)?
            && set
                .translation()?
                .domain()?
                .project_out_all_params()?
                .is_equal(&Set::universe(set.space()))?
    );
    assert!(set.dim_has_lower_bound(0)? && !set.dim_has_upper_bound(0)?);
    assert!(set.indicator_function()?.non_zero_set()?.is_equal(&set)?);
    assert_is!(
        set.lower_bound_multi_pw_aff(&"[m] -> { A[m] }".parse()?)?,
        "[n, m] -> { A[i] : i >= n, m and i mod 2 = 0 }"
    );
    let mixed: UnionSet = "{ [i] : i mod 3 = 1 or i < 0; B[] }".parse()?;
    assert!(
        mixed.lift()?.unwrap()?.domain()?.is_equal(&mixed)? && !mixed.lift()?.sets()[0].involves_locals()
    );

    let map: Map = "{ [i] -> [j] : 0 <= j and i < 5 }".parse()?;
    assert_is!(map.sum(&"{ [i] -> [i] }".parse()?)?, "{ [i] -> [j] : i <= j and i < 5 }");
    assert_is!(map.order_lt(Dim::Out, 0, Dim::In, 0)?, "{ [i] -> [j] : 0 <= j < i < 5 }");
    assert_is!(map.drop_constraints_not_involving_dims(Dim::Out, 0, 1)?, "{ [i] -> [j] : j >= 0 }");
    assert!(!map.is_identity()? && map.equate(Dim::In, 0, Dim::Out, 0)?.is_identity()?);
    assert_is!(BasicSet::box_from_points(&"{ [3, 0] }".parse()?, &"{ [1, 2] }".parse()?)?, "{ [1:3, 0:2] }");
    Ok(())
}
