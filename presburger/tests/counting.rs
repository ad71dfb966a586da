//! Counts, closures and vertices whose answers are known, and what they refuse.

use polyloom_presburger::{
    BasicSet, Budget, ErrorKind, Map, Point, PwQPolynomial, Rational, Result, Set, UnionMap,
    UnionPwQPolynomial,
};

fn count_at(set: &str, params: &[i64]) -> Result<String> {
    let count = Budget::new().with_steps(1_000_000).run(|| set.parse::<Set>()?.card())?;
    Ok(count.eval(&Point::new(count.domain_space(), params.iter().copied())?)?.to_string())
}

#[test]
fn large_coefficients_take_few_steps() -> Result<()> {
    // The ways to pay at most `n`, by dynamic programming.
    let (coins, n) = ([1001, 9973, 577], 300_000);
    let mut ways = vec![1_u64; n + 1];
    for coin in coins {
        (coin..=n).for_each(|amount| ways[amount] += ways[amount - coin]);
    }
    let payments = "[n] -> { [a, b, c] : a, b, c >= 0 and 1001a + 9973b + 577c <= n }";
    for amount in [0, 576, 577, 123_456, n] {
        assert_eq!(count_at(payments, &[amount as i64])?, ways[amount].to_string());
    }
    // By Pick's theorem, a triangle with coprime legs p and q has (p + 1)(q + 1)/2 + 1 points.
    let (p, q) = (1_000_000_000_039_u128, 999_999_999_989_u128);
    let triangle = format!("{{ [x, y] : x, y >= 0 and {p}x + {q}y <= {} }}", p * q);
    assert_eq!(count_at(&triangle, &[])?, ((p + 1) * (q + 1) / 2 + 1).to_string());
    Ok(())
}

#[test]
fn degenerate_vertices_count_once() -> Result<()> {
    let squares = "[n] -> { [a, b, c, d, e, f, g, h, i] : a, b, c, d, e, f, g, h, i >= 0 and
        a + b + c = d + e + f = g + h + i = a + d + g = b + e + h = c + f + i = n }";
    for n in [0, 1, 2, 50] {
        // MacMahon's formula for squares with equal sums.
        assert_eq!(count_at(squares, &[n])?, ((n + 1) * (n + 2) * (n * n + 3 * n + 4) / 8).to_string());
    }
    Ok(())
}

#[test]
fn tile_numbers_leave_no_floor_in_a_count() -> Result<()> {
    let tiled: Set =
        "[n] -> { [t, u, i, j] : 0 <= j <= i < n and 0 <= i - 32t < 32 and 0 <= j - 32u < 32 }".parse()?;
    assert_eq!(tiled.card()?.to_string(), "[n] -> { (1/2 * n^2 + 1/2 * n) : n >= 1 }");
    Ok(())
}

#[test]
fn infinite_counts_are_refused_and_empty_ones_are_not() -> Result<()> {
    for set in
        ["{ [i] : i >= 0 }", "{ [i, j] : 0 <= 3i - 5j <= 1 }", "[n] -> { [i, j] : 0 <= 2i <= 3j <= 5i + n }"]
    {
        assert_eq!(count_at(set, &[]).unwrap_err().kind(), ErrorKind::Unbounded, "{set}");
    }
    assert_eq!(count_at("{ [i, j, k] : k >= 0 and 2 <= 11i + 13j <= 3 and -1 <= 7i - 9j <= 1 }", &[])?, "0");
    Ok(())
}

#[test]
fn a_budget_ends_a_count() -> Result<()> {
    let set: Set = "[n] -> { [a, b, c, d, e, f] : a, b, c, d, e, f >= 0 and
        12223a + 12224b + 36674c + 61119d + 85569e + 99991f <= n }"
        .parse()?;
    for budget in [Budget::new().with_steps(10_000), Budget::new().with_memory(100_000)] {
        assert!(budget.run(|| set.card()).unwrap_err().is_budget_exhausted());
    }
    Ok(())
}

#[test]
fn polynomials_are_read_as_isl_writes_them() -> Result<()> {
    for (text, printed) in [
        ("{ [i] -> 1/2 i^2 + -2 * [i/2] }", "{ [i] -> (1/2 * i^2 - 2 * floor(i/2)) }"),
        ("[n] -> { floor((1 + n)/2) + floor((n)/2) }", "[n] -> { n }"),
        ("[n] -> { ((1/6 + n) * n)^2 - n^4 }", "[n] -> { (1/3 * n^3 + 1/36 * n^2) }"),
        ("{ A[i] -> i; A[i] -> -i; B[] -> 3 }", "{ B[] -> 3 }"),
        ("[n] -> { }", "[n] -> { 0 }"),
    ] {
        assert_eq!(text.parse::<UnionPwQPolynomial>()?.to_string(), printed);
    }
    Ok(())
}

#[test]
fn bad_polynomials_are_refused_with_their_place() {
    for (text, message) in [
        ("{ [i] -> floor(i^2/2) }", "1:10: only an affine expression can be rounded"),
        ("{ [0] -> [1]; [2] }", "1:10: expected a polynomial, found a tuple"),
        ("{ [i] -> 1/i }", "1:12: a divisor must be a positive integer constant"),
        ("{ [i] -> i^1000 }", "1:10: a polynomial may have degree 256"),
        ("{ [i] -> i : i^2 > 0 }", "1:14: a condition cannot hold a power"),
        ("{ [a, b, c, d, e] -> (a + b + c + d + e)^200 }", "1:22: this expands to more than 100000 terms"),
    ] {
        assert_eq!(text.parse::<PwQPolynomial>().unwrap_err().to_string(), message);
    }
}

#[test]
fn bounds_on_unbounded_domains_are_finite_or_refused() -> Result<()> {
    let parabola: PwQPolynomial = "[n] -> { [i] -> i^2 + n }".parse()?;
    let (least, is_tight) = parabola.lower_bound()?;
    assert_eq!((least.to_string().as_str(), is_tight), ("[n] -> { min(n) }", true));
    assert_eq!(parabola.upper_bound().unwrap_err().kind(), ErrorKind::Unbounded);
    Ok(())
}

#[test]
fn closures_are_exact_by_each_strategy() -> Result<()> {
    for (steps, paths) in [
        (
            "[n] -> { [i] -> [j] : 0 <= i, j <= n and (j = i + 1 or j = i - 1) }",
            "[n] -> { [i] -> [j] : 0 <= i, j <= n and n > 0 }",
        ),
        (
            "[n] -> { [i, j] -> [i, j + 1] : 0 <= i <= n and 0 <= j < n; [i, n] -> [i + 1, 0] : 0 <= i < n }",
            "[n] -> { [i, j] -> [k, l] : 0 <= i, j, k, l <= n and i, j << k, l }",
        ),
        (
            "{ S[i] -> T[i] : i >= 0; T[i] -> S[i + 1] : i >= 0 }",
            "{ S[i] -> T[j] : 0 <= i <= j; S[i] -> S[j] : 0 <= i < j; T[i] -> S[j] : 0 <= i < j; T[i] -> T[j] : 0 <= i < j }",
        ),
        ("{ [i, j] -> [j, i] }", "{ [i, j] -> [j, i]; [i, j] -> [i, j] }"),
    ] {
        let closure = steps.parse::<UnionMap>()?.transitive_closure()?;
        assert!(closure.is_equal(&paths.parse()?)?, "{steps}: {closure}");
    }
    Ok(())
}

#[test]
fn a_closure_that_is_no_presburger_relation_is_only_approximated() -> Result<()> {
    let doubling: Map = "{ [i] -> [2i] : i > 0 }".parse()?;
    assert_eq!(doubling.transitive_closure().unwrap_err().kind(), ErrorKind::Inexact);
    assert_eq!(doubling.power().unwrap_err().kind(), ErrorKind::Inexact);
    let (superset, is_exact) = doubling.transitive_closure_overapproximation()?;
    assert!(!is_exact && doubling.fixed_power(20)?.is_subset(&superset)?);
    Ok(())
}

/// Each pair of the lexicographic order is a pair of it and then a step, but that never ends in a first step.
#[test]
fn an_endless_descent_proves_nothing() -> Result<()> {
    let steps: Map = "{ [i, j] -> [i, j + 1]; [i, j] -> [i + 1, 2j] }".parse()?;
    let (superset, is_exact) = steps.transitive_closure_overapproximation()?;
    assert!(!is_exact, "{superset}");
    Ok(())
}

#[test]
fn a_budget_ends_a_closure_rather_than_weaken_it() -> Result<()> {
    let steps: Map = "[n] -> { [i] -> [j] : 0 <= i, j < n and (j = i + 2 or j = i + 3) }".parse()?;
    let outcome = Budget::new().with_steps(100).run(|| steps.transitive_closure_overapproximation());
    assert!(outcome.unwrap_err().is_budget_exhausted());
    Ok(())
}

#[test]
fn generators_of_a_cut_square_and_a_half_plane() -> Result<()> {
    let mut corners =
        "{ [x, y] : 0 <= x, y <= 2 and x + y <= 3 }".parse::<BasicSet>()?.generators()?.vertices();
    corners.sort();
    assert_eq!(
        corners,
        [[0, 0], [0, 2], [1, 2], [2, 0], [2, 1]]
            .map(|corner| corner.map(|at| Rational::from_integer(at.into())))
    );
    let half = "{ [x, y] : x >= 1 }".parse::<BasicSet>()?.generators()?;
    assert_eq!(half.vertices().len(), 1);
    assert!(half.rays() == [[1, 0]] && half.lines() == [[0, 1]], "{half:?}");
    Ok(())
}

/// The second step of Euclid's algorithm has a quotient of many words, though the first has none.
#[test]
fn a_fraction_of_two_huge_numbers_is_reduced() -> Result<()> {
    let fraction: PwQPolynomial = "{ (7^5000 + 3^4000)/7^5000 - 3^4000/7^5000 }".parse()?;
    assert_eq!(fraction.to_string(), "{ 1 }");
    Ok(())
}
