//! Small cases with known answers, each of a kind that broke some polyhedral engine.

use polyloom_presburger::{
    Aff, BasicSet, Dim, Id, Int, Map, Optimum, PwMultiAff, PwQPolynomial, Result, Set, Space, UnionMap,
    UnionPwAff, UnionSet,
};

#[track_caller]
fn assert_set(set: &Set, expected: &str) {
    assert!(set.is_equal(&expected.parse().unwrap()).unwrap(), "{set}");
}

#[test]
fn parameters_match_by_name() -> Result<()> {
    assert_set(&"[p,q] -> {[x] : p<=x<q}".parse()?, "[q,p] -> {[y] : p<=y<q}");
    Ok(())
}

#[test]
fn restricting_a_union_to_itself_does_not_multiply_its_disjuncts() -> Result<()> {
    let set: Set = "{ [a, b, c, d] : a != 1 or b != 2 or c != 3 or d != 4 }".parse()?;
    let cubed = set.intersect(&set)?.intersect(&set)?;
    assert!(cubed.is_equal(&set)? && cubed.n_basic_set() == set.n_basic_set());
    Ok(())
}

#[test]
fn coalescing_keeps_the_points() -> Result<()> {
    let set: Set = "{[x,y,z] : 0<=x,y<=12 and 1<=z<=12 and z<=3+3x+3y; [x,y,0] : x<=12 and y<=12 and y<=4+5x and x<=4+5y}".parse()?;
    assert_eq!((set.points()?.len(), set.coalesce()?.points()?.len()), (2146, 2146));
    Ok(())
}

#[test]
fn coalescing_merges_what_is_convex() -> Result<()> {
    for text in [
        "{ [i] : 0 <= i <= 4 or 5 <= i <= 9 }",
        "{ [i, j] : 0 <= i, j <= 9 and i <= j; [i, j] : 0 <= i, j <= 9 and i >= j - 2 }",
        "{ [0, 0]; [1, 1]; [2, 2] }",
        "[n] -> { [i] : 0 <= i < n and (i mod 3 = 0 or i mod 3 = 2 or i mod 3 = 1) }",
    ] {
        let merged = text.parse::<Set>()?.coalesce()?;
        assert_eq!(merged.n_basic_set(), 1, "{merged}");
        assert_set(&merged, text);
    }
    Ok(())
}

#[test]
fn a_piece_with_only_rational_points_has_no_minimum() -> Result<()> {
    let set: Set = "{[x,y] : 6<=x<=9 and 0<=y<=3; [x,y] : 1<=3x-y and 3x+y<=2 and y>=0}".parse()?;
    assert_eq!(set.dim_min_val(0)?, Optimum::Finite(6.into()));
    Ok(())
}

#[test]
fn a_function_keeps_the_equalities_of_its_domain() -> Result<()> {
    let printed = "{[x,x] -> [i1=x+3]}".parse::<Map>()?.as_pw_multi_aff()?.to_string();
    assert!(printed.parse::<PwMultiAff>()?.to_map()?.is_equal(&"{[x,y] -> [z] : y=x and z=x+3}".parse()?)?);
    Ok(())
}

#[test]
fn a_power_of_a_counter() -> Result<()> {
    let next: Map =
        "{[a,b,c] -> [a,b,c+1] : 0<=a<4 and 0<=b<6 and 0<=c<2; [a,b,2] -> [a,b+1,0] : 0<=a<4 and 0<=b<5;
        [a,5,2] -> [a+1,0,0] : 0<=a<3}"
            .parse()?;
    assert!(
        next.fixed_power(36)?.is_equal(&"{[a,b,c] -> [a+2,b,c] : 0<=a<2 and 0<=b<6 and 0<=c<3}".parse()?)?
    );
    Ok(())
}

#[test]
fn simplifying_keeps_a_lattice() -> Result<()> {
    let set: Set = "{[x,y,z] : 3y=2z and x+y>=4 and 0<=x<=3 and 0<=z<=6}".parse()?;
    let simple = set.detect_equalities()?.remove_redundancies()?.coalesce()?;
    assert_eq!(simple.points()?.len(), 6);
    assert_set(&simple.lexmin()?, "{ [0, 4, 6] }");
    Ok(())
}

#[test]
fn floors_of_constants_fold() -> Result<()> {
    let aff: Aff = "{[x] -> [(floor((x-(x+3))/5) mod 5)]}".parse()?;
    assert_eq!(aff.as_constant(), Some(Int::from(4).into()));
    Ok(())
}

#[test]
fn thin_sets_need_a_reduced_basis() -> Result<()> {
    // The unimodular image of a triangle without integer points, and of one with a single point.
    let (u, v) = ("(1000003x + 2000007y)", "(1000002x + 2000005y)");
    let triangle = |limit| {
        format!(
            "{{ [x, y] : 3{u} + {v} >= 1 and {u} + 3{v} >= 1 and 5{u} + 4{v} <= {limit} and 2{u} >= -1 and 2{v} >= -1 }}"
        )
    };
    assert!(triangle(3).parse::<Set>()?.is_empty()?);
    assert_set(&triangle(4).parse::<Set>()?.sample_point()?.unwrap().into(), "{ [-2000007, 1000003] }");
    Ok(())
}

#[test]
fn an_integer_program_from_rows() -> Result<()> {
    // Each variable is more than half the sum of its predecessor and 3.
    const N: usize = 200;
    let row = |var: usize| -> Vec<Int> {
        let entry = |column| {
            if column == 0 { -4 } else { 2 * i32::from(column == var) - i32::from(column + 1 == var) }
        };
        (0..=N).map(|column| entry(column).into()).collect()
    };
    let program = BasicSet::from_rows(&Space::set(N), &[], &(1..=N).map(row).collect::<Vec<_>>())?;
    let least = program.lexmin_point()?.unwrap();
    assert_eq!(least.coordinates(Dim::Set)[..4], [2, 3, 4, 4]);
    assert_eq!(least.coordinates(Dim::Set)[N - 1], 4);
    Ok(())
}

#[test]
fn unions_drop_the_spaces_that_do_not_fit() -> Result<()> {
    let map: UnionMap = "{ [A[i] -> B[j]] -> C[i + j]; D[i] -> C[i] }".parse()?;
    assert!(map.curry()?.is_equal(&"{ A[i] -> [B[j] -> C[i + j]] }".parse()?)?);
    assert!(map.domain_factor_range()?.is_equal(&"{ B[j] -> C[k] }".parse()?)?);
    assert!(map.is_single_valued()? && !map.is_injective()?);
    Ok(())
}

#[test]
fn bounds_pin_a_value_only_if_they_are_closer_than_its_stride() -> Result<()> {
    for (scale, factor, modulus, width) in
        (1..4).flat_map(|scale| (0..180).map(move |k| (scale, 1 + k % 3, 1 + k / 3 % 6, k / 18)))
    {
        let map: Map = format!(
            "{{ [i, t] -> [x] : 0 <= i, t < 6 and ({factor}x + i) mod {modulus} = 0 and 0 <= {scale}x - t <= {width} }}"
        )
        .parse()?;
        let has_one_image_each = map.wrap().points()?.len() == map.domain()?.points()?.len();
        assert_eq!(map.is_single_valued()?, has_one_image_each, "{map}");
    }
    Ok(())
}

#[test]
fn user_data_tells_tuples_apart() -> Result<()> {
    let named = |data| Set::universe(&Space::named_set(&Id::with_user("S", data), 1));
    let (first, second) = (named(1), named(2));
    let both: UnionSet = [first.clone(), second, first.clone()].into_iter().collect();
    assert_eq!((both.n_set(), both.subtract(&first.into())?.n_set()), (2, 1));
    Ok(())
}

#[test]
fn a_list_of_functions_reads_back() -> Result<()> {
    let list = UnionPwAff::parse_list(
        "[n] -> L[{ S[i] -> [(i)]; T[] -> [(n)] }, [m] -> { S[i] -> [(floor((i + m)/2))] }]",
    )?;
    let again = UnionPwAff::parse_list(&UnionPwAff::display_list(&list).to_string())?;
    assert!(again.len() == 2 && again[0].is_equal(&list[0])? && again[1].is_equal(&list[1])?);
    Ok(())
}

#[test]
fn a_rival_may_win_on_one_part_of_a_domain_only() -> Result<()> {
    let zero: PwMultiAff = "{ [x] -> [0] : -9 <= x <= 9 }".parse()?;
    let split: PwMultiAff = "{ [x] -> [x] : -3 <= x <= -1 or 1 <= x <= 3 }".parse()?;
    let least: Map = "{ [x] -> [x] : -3 <= x <= -1; [x] -> [0] : -9 <= x < -3 or 0 <= x <= 9 }".parse()?;
    assert!(zero.union_min(&split)?.to_map()?.is_equal(&least)?);
    Ok(())
}

#[test]
fn a_projection_keeps_its_holes() -> Result<()> {
    let tiles: Set = "{ [i, t] : 5t <= i <= 5t + 2 }".parse()?;
    assert_set(&tiles.project_out(Dim::Set, 1, 1)?, "{ [i] : i mod 5 <= 2 }");
    Ok(())
}

#[test]
fn the_preimage_of_a_map_under_a_function_of_the_parameters_is_a_map() -> Result<()> {
    let (map, function): (Map, _) = ("{ S[i] -> S[i + 1] }".parse()?, "[n] -> { S[n] }".parse()?);
    assert!(map.preimage_domain(&function)?.is_equal(&"[n] -> { [] -> S[n + 1] }".parse()?)?);
    assert!(map.preimage_range(&function)?.is_equal(&"[n] -> { S[n - 1] -> [] }".parse()?)?);
    Ok(())
}

#[test]
fn polynomials_compare_by_their_values() -> Result<()> {
    for (a, b, are_equal) in [
        ("[n] -> { [i, j] -> i * j : 0 <= i, j <= n }", "{ [i, j] -> 0 }", false),
        ("[n] -> { [i] -> n * i^2 : 0 <= i <= 1 }", "[n] -> { [i] -> n * i : 0 <= i <= 1 }", true),
        ("[n] -> { [i] -> n * i^2 : 0 <= i <= 2 }", "[n] -> { [i] -> n * i : 0 <= i <= 2 }", false),
        ("[n] -> { floor(n/3) + floor((n + 1)/3) + floor((n + 2)/3) }", "[n] -> { n }", true),
        ("[n] -> { n * (n mod 2) * ((n + 1) mod 2) }", "[n] -> { 0 }", true),
        ("[n] -> { floor(n/1000000) : n >= 0 }", "[n] -> { floor(n/1000001) : n >= 0 }", false),
    ] {
        assert_eq!(a.parse::<PwQPolynomial>()?.is_equal(&b.parse()?)?, are_equal, "{a}");
    }
    Ok(())
}
