//! Counts, sums, bounds and vertices against enumeration.

use std::collections::BTreeMap;

use polyloom_presburger::{
    BasicSet, Dim, Int, Point, PwQPolynomial, PwQPolynomialFold, Rational, Result, Set, Space,
};

use super::formula::{Choices, Formula, Points, Term, Tuple, grid};
use super::{as_map, bounded, dims, within_bounds};

/// A sum of products, over 2.
struct Weight(Vec<Vec<Term>>);

impl Weight {
    fn new(choices: &mut Choices, n_var: usize) -> Self {
        // A floor is one more dimension to sum over, so there is one at most.
        let rounded = vec![choices.term(n_var, 1), choices.term(n_var, 0)];
        let plain = (0..choices.below(4)).map(|_| choices.term(n_var, 0)).collect();
        Self(vec![rounded, plain])
    }

    fn value(&self, point: &[i128]) -> Rational {
        let product =
            |factors: &Vec<Term>| factors.iter().map(|factor| factor.value(point)).product::<i128>();
        Rational::new(self.0.iter().map(product).sum::<i128>().into(), 2.into())
    }

    fn on(&self, tuple: &str) -> Result<PwQPolynomial> {
        let product = |factors: &Vec<Term>| {
            factors.iter().fold("1".to_owned(), |product, factor| format!("{product} * ({factor})"))
        };
        format!("[n] -> {{ {tuple} -> ({})/2 }}", self.0.iter().map(product).collect::<Vec<_>>().join(" + "))
            .parse()
    }
}

/// A set in three dimensions: any formula, or a polytope whose cones are far from unimodular.
fn solid(choices: &mut Choices) -> Result<(Set, Points)> {
    if choices.below(2) == 0 {
        return bounded(choices, 3);
    }
    within_bounds(&Formula::And(choices.steep(4).into(), choices.formula(4, 1).into()), 3)
}

fn at(space: &Space, tuple: &[i128]) -> Point {
    Point::new(space, tuple.iter().copied()).unwrap()
}

/// For the parameter and the first `n_in` dimensions, the values at the points that start with them.
fn fibers(
    points: &Points,
    n_in: usize,
    value: impl Fn(&Tuple) -> Rational,
) -> BTreeMap<Tuple, Vec<Rational>> {
    let mut fibers: BTreeMap<_, _> = grid(n_in, 1).into_iter().map(|start| (start, Vec::new())).collect();
    points.iter().for_each(|point| fibers.get_mut(&point[..=n_in]).unwrap().push(value(point)));
    fibers
}

/// Asserts the values of a function, also after it is printed and read, and that its pieces are disjoint.
#[track_caller]
fn assert_sums(function: &PwQPolynomial, fibers: &BTreeMap<Tuple, Vec<Rational>>) -> Result<()> {
    for function in [function, &function.to_string().parse()?] {
        for (start, values) in fibers {
            let expected: Rational = values.iter().sum();
            assert_eq!(
                function.eval(&at(function.domain_space(), start))?,
                expected,
                "{function} at {start:?}"
            );
        }
    }
    let pieces = function.pieces();
    for (position, (domain, _)) in pieces.iter().enumerate() {
        for (earlier, _) in &pieces[..position] {
            assert!(domain.is_disjoint(earlier)?, "{function}");
        }
    }
    Ok(())
}

pub fn counts(choices: &mut Choices) -> Result<()> {
    let (n_in, (set, points)) = (choices.below(3), solid(choices)?);
    let count = if n_in == 0 { set.card() } else { as_map(&set, n_in)?.card() }?;
    assert_sums(&count, &fibers(&points, n_in, |_| Int::ONE.into()))
}

/// A weight on the set, as pairs of its first dimension and the others.
fn weighted(choices: &mut Choices) -> Result<(PwQPolynomial, Weight, Set, Points)> {
    let (weight, (set, points)) = (Weight::new(choices, 4), solid(choices)?);
    let pairs = as_map(&set, 1)?.wrap();
    Ok((weight.on("[[x1] -> [x2, x3]]")?.intersect_domain(&pairs)?, weight, pairs, points))
}

pub fn sums(choices: &mut Choices) -> Result<()> {
    let (function, weight, pairs, points) = weighted(choices)?;
    match choices.below(3) {
        0 => assert_sums(&function.sum()?, &fibers(&points, 1, |point| weight.value(point))),
        1 => assert_sums(&function.sum_over(&pairs)?, &fibers(&points, 0, |point| weight.value(point))),
        _ => {
            let on_images = Weight::new(choices, 3);
            let expected = fibers(&points, 1, |point| on_images.value(&[point[0], point[2], point[3]]));
            assert_sums(&on_images.on("[x1, x2]")?.sum_over_images(&pairs.unwrap()?)?, &expected)
        }
    }
}

pub fn bounds(choices: &mut Choices) -> Result<()> {
    let (function, weight, _, points) = weighted(choices)?;
    if function.pieces().is_empty() {
        return Ok(());
    }
    let sign = Rational::from(Int::from([1, -1][choices.below(2)]));
    let (bound, is_tight) =
        if sign.numer().is_one() { function.upper_bound() } else { function.lower_bound() }?;
    let reread: PwQPolynomialFold = bound.to_string().parse()?;
    for (start, values) in fibers(&points, 1, |point| weight.value(point) * &sign) {
        let point = at(bound.domain_space(), &start);
        assert_eq!(reread.eval(&point)?, bound.eval(&point)?, "{bound}");
        let (found, best) = (bound.eval(&point)?.map(|value| value * &sign), values.into_iter().max());
        assert_eq!(found.is_some(), best.is_some(), "{function} {bound} at {start:?}");
        assert!(if is_tight { found == best } else { found >= best }, "{function} {bound} at {start:?}");
    }
    Ok(())
}

pub fn polynomial_arithmetic(choices: &mut Choices) -> Result<()> {
    let mut operand = || {
        let (weight, (set, points)) = (Weight::new(choices, 3), bounded(choices, 2)?);
        let function = weight.on("[x1, x2]")?.intersect_domain(&set)?;
        let value = move |point: &Tuple| {
            if points.contains(point) { weight.value(point) } else { Rational::default() }
        };
        Ok((function, value))
    };
    let ((a, of_a), (b, of_b)) = (operand()?, operand()?);
    let all = grid(2, 0);
    assert_sums(&a.add(&b)?.coalesce()?, &fibers(&all, 2, |point| of_a(point) + of_b(point)))?;
    assert_sums(&a.sub(&b)?.mul(&a)?, &fibers(&all, 2, |point| (of_a(point) - of_b(point)) * of_a(point)))?;
    let within = a.gist(&b.domain())?.mul(&b)?;
    assert_sums(&within, &fibers(&all, 2, |point| of_a(point) * of_b(point)))
}

/// The parametric vertices at each value of the parameter are those of the double description there.
pub fn vertices(choices: &mut Choices) -> Result<()> {
    // Each constraint has a unit coefficient, so that fixing the parameter rounds no constant.
    let mut constraints = vec![format!("-3 <= {} <= 3 + n", dims(3))];
    for _ in 0..=choices.below(3) {
        constraints.push(format!("{} >= {}x3", choices.term(3, 0), ["", "-"][choices.below(2)]));
    }
    let set: BasicSet = format!("[n] -> {{ [{}] : {} }}", dims(3), constraints.join(" and ")).parse()?;
    let found = set.vertices()?;
    for n in -7..=7 {
        let point = at(&set.space().params(), &[n]);
        let fixed = set.fix(Dim::Param, 0, n as i64)?.generators()?;
        let mut expected: Vec<Vec<Rational>> =
            fixed.vertices().iter().map(|vertex| vertex[1..].to_vec()).collect();
        let (mut actual, mut n_chamber) = (Vec::new(), 0);
        for chamber in &found.chambers {
            if point.to_set().is_subset(&chamber.domain)? {
                n_chamber += 1;
                for vertex in chamber.vertices.iter().map(|&vertex| &found.vertices[vertex]) {
                    assert!(point.to_set().is_subset(&vertex.domain.clone().into())?, "{set} at {n}");
                    actual.push(
                        (0..3)
                            .map(|axis| vertex.coordinates.at(axis)?.eval(&point))
                            .collect::<Result<Vec<_>>>()?,
                    );
                }
            }
        }
        expected.sort();
        actual.sort();
        actual.dedup();
        // A normal form may see that there is no integer point, where there are rational ones.
        if !set.fix(Dim::Param, 0, n as i64)?.is_empty()? {
            assert_eq!((actual, n_chamber), (expected, 1), "{set} at {n}");
        }
    }
    Ok(())
}
