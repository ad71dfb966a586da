//! Checks of the operations against enumeration, driven by bytes.
//!
//! The property tests and the fuzz targets share them. A check panics on a wrong answer.

#![allow(dead_code, reason = "each user runs some of the checks")]

use std::collections::BTreeMap;

use polyloom_presburger::{
    Aff, Budget, Dim, Int, Map, MultiAff, Optimum, Point, PwAff, Rational, Result, Set, UnionSet,
};

mod closure;
mod counting;
mod formula;

pub use closure::{closures, powers};
pub use counting::{bounds, counts, polynomial_arithmetic, sums, vertices};
pub use formula::Choices;
use formula::{Formula, Points, RADIUS, Tuple, grid, name};

pub type Check = fn(&mut Choices) -> Result<()>;

pub const CHECKS: [Check; 17] = [
    boolean_algebra,
    simplification,
    hulls,
    projection,
    shadows,
    optimization,
    composition,
    functions,
    round_trip,
    laws,
    counts,
    sums,
    bounds,
    polynomial_arithmetic,
    vertices,
    closures,
    powers,
];

/// Runs a check. Returns whether it ended within its budget; any other error is a failure.
pub fn run(check: Check, bytes: &[u8], steps: u64) -> bool {
    match Budget::new().with_steps(steps).run(|| check(&mut Choices::new(bytes))) {
        Ok(()) => true,
        Err(error) if error.is_budget_exhausted() => false,
        Err(error) => panic!("{error}"),
    }
}

fn dims(n_dim: usize) -> String {
    (1..=n_dim).map(name).collect::<Vec<_>>().join(", ")
}

/// A bounded set, and its points.
fn bounded(choices: &mut Choices, n_dim: usize) -> Result<(Set, Points)> {
    within_bounds(&choices.formula(1 + n_dim, 2), n_dim)
}

fn within_bounds(formula: &Formula, n_dim: usize) -> Result<(Set, Points)> {
    let dims = dims(n_dim);
    let set =
        format!("[n] -> {{ [{dims}] : -1 <= n <= 1 and -{RADIUS} <= {dims} <= {RADIUS} and {formula} }}");
    Ok((set.parse()?, grid(n_dim, 0).into_iter().filter(|point| formula.holds(point)).collect()))
}

fn unbounded(choices: &mut Choices) -> Result<Set> {
    format!("[n] -> {{ [x1, x2] : {} }}", choices.formula(3, 2)).parse()
}

/// The map from the first `n_in` dimensions to the others.
fn as_map(set: &Set, n_in: usize) -> Result<Map> {
    Map::from_range(set).move_dims(Dim::In, 0, Dim::Out, 0, n_in)
}

fn coordinates(point: &Point) -> Tuple {
    [Dim::Param, Dim::Set]
        .iter()
        .flat_map(|kind| point.coordinates(*kind))
        .map(|value| value.to_i128().unwrap())
        .collect()
}

/// The `candidates` that satisfy the constraints of `set`, by evaluating them.
fn satisfying(set: &Set, candidates: &Points) -> Result<Points> {
    let parts =
        set.compute_divs()?.basic_sets().iter().map(|part| part.constraints()).collect::<Result<Vec<_>>>()?;
    let holds = |tuple: &&Tuple| {
        let point = Point::new(set.space(), tuple.iter().copied()).unwrap();
        parts.iter().any(|constraints| {
            constraints.iter().all(|constraint| {
                let sign = constraint.aff().eval(&point).unwrap().numer().sign();
                sign == 0 || (sign > 0 && !constraint.is_equality())
            })
        })
    };
    Ok(candidates.iter().filter(holds).cloned().collect())
}

/// Asserts that `set` has exactly the `expected` points: by scanning it, and by its constraints.
#[track_caller]
fn assert_points(set: &Set, expected: &Points) -> Result<()> {
    assert_eq!(&set.points()?.iter().map(coordinates).collect::<Points>(), expected, "{set}");
    let nearby =
        if set.dim(Dim::Set) <= 2 { &grid(set.dim(Dim::Set), 1) | expected } else { expected.clone() };
    assert_eq!(&satisfying(set, &nearby)?, expected, "{set}");
    Ok(())
}

/// Keeps the coordinates at `positions`, of which 0 is the parameter.
fn select(points: &Points, positions: &[usize]) -> Points {
    points.iter().map(|point| positions.iter().map(|&at| point[at]).collect()).collect()
}

/// What `combine` makes of each two points with the same parameter.
fn pairs(left: &Points, right: &Points, combine: impl Fn(&Tuple, &Tuple) -> Option<Tuple>) -> Points {
    left.iter().flat_map(|a| right.iter().filter(|b| a[0] == b[0]).filter_map(|b| combine(a, b))).collect()
}

pub fn boolean_algebra(choices: &mut Choices) -> Result<()> {
    let ((a, of_a), (b, of_b)) = (bounded(choices, 2)?, bounded(choices, 2)?);
    assert_points(&a, &of_a)?;
    assert_points(&a.union(&b)?, &(&of_a | &of_b))?;
    assert_points(&a.intersect(&b)?, &(&of_a & &of_b))?;
    assert_points(&a.subtract(&b)?, &(&of_a - &of_b))?;
    assert_eq!(satisfying(&a.complement()?, &grid(2, 1))?, &grid(2, 1) - &of_a, "{a}");
    assert_eq!(a.is_empty()?, of_a.is_empty(), "{a}");
    assert_eq!(a.is_subset(&b)?, of_a.is_subset(&of_b), "{a} {b}");
    assert_eq!(a.is_equal(&b)?, of_a == of_b, "{a} {b}");
    assert_eq!(a.is_disjoint(&b)?, of_a.is_disjoint(&of_b), "{a} {b}");
    Ok(())
}

pub fn simplification(choices: &mut Choices) -> Result<()> {
    let ((a, of_a), (b, of_b)) = (bounded(choices, 2)?, bounded(choices, 2)?);
    assert_points(&a.union(&b)?.coalesce()?, &(&of_a | &of_b))?;
    assert_points(&a.subtract(&b)?.union(&a.intersect(&b)?)?.coalesce()?, &of_a)?;
    assert_points(&a.detect_equalities()?, &of_a)?;
    assert_points(&a.remove_redundancies()?, &of_a)?;
    assert_eq!(satisfying(&a.gist(&b)?, &of_b)?, &of_a & &of_b, "{a} {b}");
    let pieces = a.make_disjoint()?;
    assert_points(&pieces, &of_a)?;
    let sizes = pieces.basic_sets().iter().map(|piece| Ok(piece.points()?.len())).sum::<Result<usize>>()?;
    assert_eq!(sizes, of_a.len(), "{pieces}");
    Ok(())
}

pub fn hulls(choices: &mut Choices) -> Result<()> {
    let (set, points) = bounded(choices, 2)?;
    let hulls = [set.affine_hull()?, set.simple_hull()?, set.unshifted_simple_hull()?, set.convex_hull()?];
    let relaxations = [
        set.remove_divs()?,
        set.remove_unknown_divs()?,
        set.eliminate_rational(Dim::Set, 0, 1)?,
        set.remove_divs_involving_dims(Dim::Set, 1, 1)?,
    ];
    for superset in hulls.iter().cloned().map(Set::from).chain(relaxations) {
        assert_eq!(satisfying(&superset, &points)?, points, "{set} {superset}");
    }
    assert_eq!(hulls[0].is_empty()?, points.is_empty());
    if !points.is_empty() {
        assert_eq!(hulls[0].n_constraint(), 4 - rank(&points), "{set} {}", hulls[0]);
    }
    let (stride, fitted) = (set.stride(1)?, set.box_hull()?);
    for point in set.points()? {
        let value = Rational::from(point.coordinates(Dim::Set)[1].clone());
        assert!(((&value - stride.offset.eval(&point)?) / &stride.stride).is_integer(), "{set} {stride:?}");
        if let Some(fitted) = &fitted {
            let distance = (value - fitted.offset.at(1)?.eval(&point)?).to_integer();
            assert!(distance >= 0 && distance < fitted.size[1], "{set} {fitted:?}");
        }
    }
    Ok(())
}

/// One more than the dimension of the affine hull.
fn rank(points: &Points) -> usize {
    let mut basis: Vec<Tuple> = Vec::new();
    for point in points {
        let mut row = [&[1], &point[..]].concat();
        for earlier in &basis {
            let pivot = earlier.iter().position(|entry| *entry != 0).unwrap();
            row = row.iter().zip(earlier).map(|(x, y)| x * earlier[pivot] - y * row[pivot]).collect();
        }
        basis.extend(row.iter().any(|entry| *entry != 0).then_some(row));
    }
    basis.len()
}

pub fn projection(choices: &mut Choices) -> Result<()> {
    let (set, points) = bounded(choices, 3)?;
    assert_points(&set.project_out(Dim::Set, 1, 1)?, &select(&points, &[0, 1, 3]))?;
    assert_points(&set.params()?, &select(&points, &[0]))?;
    let map = as_map(&set, 1)?;
    assert_points(&map.domain()?, &select(&points, &[0, 1]))?;
    assert_points(&map.range()?, &select(&points, &[0, 2, 3]))?;
    assert_points(&map.reverse().wrap(), &select(&points, &[0, 2, 3, 1]))?;
    assert_points(&map.domain_map()?.wrap(), &select(&points, &[0, 1, 2, 3, 1]))?;
    assert_points(
        &set.insert_dims(Dim::Set, 1, 1)?.equate(Dim::Set, 1, Dim::Set, 3)?,
        &select(&points, &[0, 1, 3, 2, 3]),
    )?;
    assert_points(&set.fix(Dim::Set, 2, 1)?, &points.iter().filter(|point| point[3] == 1).cloned().collect())
}

/// Projections in which the rational shadow often has more integer points than the set casts.
pub fn shadows(choices: &mut Choices) -> Result<()> {
    let (set, points) = within_bounds(&choices.steep(3), 2)?;
    assert_points(&set.project_out(Dim::Set, 1, 1)?, &select(&points, &[0, 1]))
}

pub fn optimization(choices: &mut Choices) -> Result<()> {
    let (set, points) = bounded(choices, 3)?;
    for n_in in [0, 1, 2] {
        let map = as_map(&set, n_in)?;
        // Of the points with one key, a map keeps the last.
        let best = |points: &mut dyn Iterator<Item = &Tuple>| -> Points {
            points
                .map(|point| (&point[..=n_in], point.clone()))
                .collect::<BTreeMap<_, _>>()
                .into_values()
                .collect()
        };
        assert_points(&map.lexmin()?.wrap(), &best(&mut points.iter().rev()))?;
        assert_points(&map.lexmax_pw_multi_aff()?.coalesce()?.to_set()?, &best(&mut points.iter()))?;
        assert_eq!(map.is_single_valued()?, best(&mut points.iter()) == points, "{map}");
    }
    let values = || points.iter().map(|point| Int::from(point[2]));
    assert_eq!(set.dim_min_val(1)?, values().min().map_or(Optimum::Empty, Optimum::Finite), "{set}");
    assert_eq!(set.dim_max_val(1)?, values().max().map_or(Optimum::Empty, Optimum::Finite), "{set}");
    let least = set.basic_sets().iter().map(|part| part.lexmin_point()).collect::<Result<Vec<_>>>()?;
    assert_eq!(least.iter().flatten().map(coordinates).min().as_ref(), points.first(), "{set}");
    assert!(
        set.sample_point()?.map_or(points.is_empty(), |point| points.contains(&coordinates(&point))),
        "{set}"
    );
    Ok(())
}

pub fn composition(choices: &mut Choices) -> Result<()> {
    let ((a, of_a), (b, of_b), (set, of_set)) =
        (bounded(choices, 2)?, bounded(choices, 2)?, bounded(choices, 1)?);
    let (a, b) = (as_map(&a, 1)?, as_map(&b, 1)?);
    assert_points(
        &a.apply_range(&b)?.wrap(),
        &pairs(&of_a, &of_b, |p, q| (p[2] == q[1]).then(|| vec![p[0], p[1], q[2]])),
    )?;
    assert_points(
        &a.apply_domain(&b)?.wrap(),
        &pairs(&of_a, &of_b, |p, q| (p[1] == q[1]).then(|| vec![p[0], q[2], p[2]])),
    )?;
    assert_points(
        &a.lex_lt(&b)?.wrap(),
        &pairs(&of_a, &of_b, |p, q| (p[2] < q[2]).then(|| vec![p[0], p[1], q[1]])),
    )?;
    assert_points(
        &a.range_product(&b)?.wrap(),
        &pairs(&of_a, &of_b, |p, q| (p[1] == q[1]).then(|| vec![p[0], p[1], p[2], q[2]])),
    )?;
    assert_points(
        &a.domain_product(&b)?.wrap(),
        &pairs(&of_a, &of_b, |p, q| (p[2] == q[2]).then(|| vec![p[0], p[1], q[1], p[2]])),
    )?;
    assert_points(&set.apply(&a)?, &pairs(&of_set, &of_a, |p, q| (p[1] == q[1]).then(|| vec![p[0], q[2]])))?;
    assert_points(
        &a.intersect_range(&set)?.wrap(),
        &pairs(&of_a, &of_set, |p, q| (p[2] == q[1]).then(|| p.clone())),
    )?;
    assert_points(&a.deltas()?, &of_a.iter().map(|p| vec![p[0], p[2] - p[1]]).collect())?;
    assert_eq!(a.is_injective()?, select(&of_a, &[0, 2]).len() == of_a.len(), "{a}");
    Ok(())
}

pub fn functions(choices: &mut Choices) -> Result<()> {
    let (f, g) = (choices.term(3, 2), choices.term(3, 2));
    let ((a, of_a), (b, of_b)) = (bounded(choices, 2)?, bounded(choices, 2)?);
    let aff = |term| format!("[n] -> {{ [x1, x2] -> [({term})] }}").parse::<Aff>();
    let (on_a, on_b) = (PwAff::new(&a, &aff(&f)?)?, PwAff::new(&b, &aff(&g)?)?);
    let assert_values = |function: PwAff, domain: &Points, value: &dyn Fn(&Tuple) -> i128| {
        let read_back: PwAff = function.to_string().parse()?;
        assert!(read_back.is_equal(&function)?, "{function}");
        assert_points(
            &function.to_set()?,
            &domain.iter().map(|point| [&point[..], &[value(point)]].concat()).collect(),
        )
    };
    let (both, either) = (&of_a & &of_b, &of_a | &of_b);
    let partial = |p: &Tuple| {
        [of_a.contains(p).then(|| f.value(p)), of_b.contains(p).then(|| g.value(p))].into_iter().flatten()
    };
    assert_values(on_a.sub(&on_b)?.modulo(5)?, &both, &|p| (f.value(p) - g.value(p)).rem_euclid(5))?;
    assert_values(on_a.scale(2).scale_down(3)?.ceil(), &of_a, &|p| -(-2 * f.value(p)).div_euclid(3))?;
    assert_values(on_a.min(&on_b)?, &both, &|p| f.value(p).min(g.value(p)))?;
    assert_values(on_a.union_max(&on_b)?.coalesce()?, &either, &|p| partial(p).max().unwrap())?;
    assert_values(on_a.union_add(&on_b)?, &either, &|p| partial(p).sum())?;
    assert_values(on_a.gist(&b)?.intersect_domain(&b)?, &both, &|p| f.value(p))?;
    assert_points(&on_a.lt_set(&on_b)?, &both.iter().filter(|p| f.value(p) < g.value(p)).cloned().collect())?;

    let inner: MultiAff = format!("[n] -> {{ [x1, x2] -> [({g}), x1] }}").parse()?;
    let image = |p: &Tuple| vec![p[0], g.value(p), p[1]];
    let reached: Points = of_b.iter().filter(|p| of_a.contains(&image(p))).cloned().collect();
    assert_points(&a.preimage(&inner)?.intersect(&b)?, &reached)?;
    assert_values(on_a.pullback(&inner.into())?.intersect_domain(&b)?, &reached, &|p| f.value(&image(p)))
}

pub fn round_trip(choices: &mut Choices) -> Result<()> {
    let (set, points) = bounded(choices, 3)?;
    let derived = as_map(&set, 2)?.reverse().project_out(Dim::Out, 0, 1)?;
    assert_points(&derived.to_string().parse::<Map>()?.wrap(), &select(&points, &[0, 3, 2]))?;
    let union = UnionSet::from(unbounded(choices)?).add_set(&set.params()?)?;
    assert!(union.to_string().parse::<UnionSet>()?.is_equal(&union)?, "{union}");
    Ok(())
}

/// The laws that hold on unbounded sets, where nothing can be enumerated.
pub fn laws(choices: &mut Choices) -> Result<()> {
    let (a, b, c) = (unbounded(choices)?, unbounded(choices)?, unbounded(choices)?);
    let same = |left: Set, right: Set| left.is_equal(&right).map(|equal| assert!(equal, "{a} {b} {c}"));
    same(a.subtract(&b)?.union(&a.intersect(&b)?)?.coalesce()?, a.clone())?;
    same(a.union(&b)?.complement()?, a.complement()?.intersect(&b.complement()?)?)?;
    same(a.gist(&c)?.intersect(&c)?, a.intersect(&c)?)?;
    same(a.detect_equalities()?, a.compute_divs()?)?;
    assert!(a.is_subset(&a.convex_hull()?.into())? && a.is_subset(&a.simple_hull()?.into())?, "{a}");
    let map = as_map(&a, 1)?.lower_bound(Dim::Out, 0, 0)?;
    let least = map.lexmin()?;
    assert!(least.is_subset(&map)? && least.is_single_valued()?, "{map}");
    same(least.domain()?, map.domain()?)?;
    assert!(least.apply_range(&"{ [y] -> [z] : z < y }".parse()?)?.is_disjoint(&map)?, "{map}");
    Ok(())
}
