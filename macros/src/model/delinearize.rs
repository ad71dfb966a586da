//! Recovers the dimensions of a flat slice from its indices, as `[i][j]` from `i * n + j`.
//!
//! Each step divides all indices by one extent, so the result is always equal to the source. That the
//! remainders lie within the extent is only likely here, and is tested at run time.

use std::collections::BTreeMap;

use num_integer::Integer;

use crate::polynomial::{Atom, Monomial, Operation, Polynomial};

const MAX_DIMENSIONS: usize = 8;
/// A value for all sizes, at which remainders are tried.
const TYPICAL_SIZE: f64 = 1000.0;

/// The start and the end of each counter.
pub type Bounds = BTreeMap<usize, [Polynomial; 2]>;

pub struct Layout {
    /// Of all dimensions but the outermost.
    pub extents: Vec<Polynomial>,
    /// For each index, outermost first.
    pub subscripts: Vec<Vec<Polynomial>>,
}

impl Layout {
    /// Dimensions in which all indices are affine.
    pub fn of(indices: &[Polynomial], bounds: &Bounds) -> Option<Self> {
        let mut layout =
            Self { extents: Vec::new(), subscripts: indices.iter().map(|it| vec![it.clone()]).collect() };
        while layout.extents.len() < MAX_DIMENSIONS {
            let outer: Vec<_> = layout.subscripts.iter().map(|subscripts| &subscripts[0]).collect();
            let strides: Vec<_> = outer.iter().flat_map(|index| strides(index)).collect();
            let found = by_constant(&outer, &strides, bounds).or_else(|| by_size(&outer, &strides, bounds));
            let Some((extent, parts)) = found else { break };
            layout.extents.insert(0, extent);
            for (subscripts, parts) in layout.subscripts.iter_mut().zip(parts) {
                subscripts.splice(..1, parts);
            }
        }
        layout.subscripts.iter().flatten().all(Polynomial::is_affine).then_some(layout)
    }
}

/// An extent, and the quotient and the remainder of each index.
type Division = (Polynomial, Vec<[Polynomial; 2]>);

/// What the index gains for a step of each counter.
fn strides(index: &Polynomial) -> Vec<Polynomial> {
    let mut strides = BTreeMap::<Monomial, Vec<_>>::new();
    for (monomial, coefficient) in index.split().0.terms() {
        let (fixed, varying) = monomial.iter().cloned().partition(Atom::is_invariant);
        strides.entry(varying).or_default().push((fixed, coefficient));
    }
    strides.into_values().map(Polynomial::from_iter).collect()
}

fn content(polynomial: &Polynomial) -> i128 {
    polynomial.terms().fold(0, |content, (_, coefficient)| content.gcd(&coefficient))
}

/// Splits off a dimension of constant size that loops of constant length stay within.
fn by_constant(indices: &[&Polynomial], strides: &[Polynomial], bounds: &Bounds) -> Option<Division> {
    let mut extents: Vec<_> = strides.iter().map(content).filter(|extent| *extent > 1).collect();
    extents.sort_unstable();
    extents.into_iter().find_map(|extent| {
        let divide = |index: &&Polynomial| {
            let lower = index.terms().filter(|(monomial, it)| it % extent != 0 || monomial.is_empty());
            let lower: Polynomial = lower.map(|(monomial, it)| (monomial.clone(), it)).collect();
            let (least, greatest) = constant_range(&lower, bounds)?;
            let below = least.div_euclid(extent) * extent;
            let remainder = lower.offset(-below);
            let quotient = index
                .minus(&remainder)
                .terms()
                .map(|(monomial, it)| (monomial.clone(), it / extent))
                .collect();
            (greatest - below < extent).then_some([quotient, remainder])
        };
        let parts: Vec<[Polynomial; 2]> = indices.iter().map(divide).collect::<Option<_>>()?;
        parts.iter().any(|[_, remainder]| !remainder.is_invariant()).then(|| (extent.into(), parts))
    })
}

fn constant_range(index: &Polynomial, bounds: &Bounds) -> Option<(i128, i128)> {
    index.terms().try_fold((0, 0), |(least, greatest), (monomial, coefficient)| {
        let [a, b] = match &monomial[..] {
            [] => [1, 1],
            [Atom::Counter(counter)] => {
                [bounds[counter][0].as_constant()?, bounds[counter][1].as_constant()? - 1]
            }
            _ => return None,
        }
        .map(|end| end.saturating_mul(coefficient));
        Some((a.min(b).checked_add(least)?, a.max(b).checked_add(greatest)?))
    })
}

fn leading(polynomial: &Polynomial) -> Option<(&Monomial, i128)> {
    polynomial.terms().max_by_key(|(monomial, _)| (monomial.len(), *monomial))
}

/// What is left of a monomial without a factor, if it has that.
fn without(monomial: &Monomial, factor: &Monomial) -> Option<Monomial> {
    factor.iter().try_fold(monomial.clone(), |mut rest, atom| {
        rest.remove(rest.iter().position(|other| other == atom)?);
        Some(rest)
    })
}

/// Splits off the smallest stride that is no constant. A diagonal has the stride `n + 1`, so `n` comes first.
fn by_size(indices: &[&Polynomial], strides: &[Polynomial], bounds: &Bounds) -> Option<Division> {
    let symbolic = || strides.iter().filter(|stride| stride.as_constant().is_none());
    let smallest = symbolic().min_by_key(|it| (leading(it).map(|term| term.0.len()), it.constant().abs()))?;
    let (lead, _) = leading(smallest)?;
    // Rows may be walked backwards. `w - k + 1` is not.
    let is_forwards = smallest.terms().any(|(monomial, it)| monomial.len() == lead.len() && it > 0);
    let multiples =
        symbolic().flat_map(Polynomial::terms).filter(|(monomial, _)| without(monomial, lead).is_some());
    let shared = multiples.fold(content(smallest), |shared, (_, coefficient)| shared.gcd(&coefficient));
    let excess = if is_forwards { 1 } else { -1 } * content(smallest) / shared;
    let extent: Polynomial = smallest.terms().map(|(monomial, it)| (monomial.clone(), it / excess)).collect();
    let parts = indices.iter().map(|index| divide(index, &extent, bounds)).collect::<Option<_>>()?;
    Some((extent, parts))
}

fn divide(index: &Polynomial, extent: &Polynomial, bounds: &Bounds) -> Option<[Polynomial; 2]> {
    let (lead, factor) = leading(extent)?;
    let multiples = |of: &Polynomial| -> Vec<_> {
        of.terms()
            .filter_map(|(monomial, coefficient)| Some((without(monomial, lead)?, coefficient)))
            .collect()
    };
    let (mut quotient, mut remainder) = (Polynomial::default(), index.clone());
    for _ in 0..MAX_DIMENSIONS {
        let part: Polynomial =
            multiples(&remainder).into_iter().map(|(rest, it)| (rest, it / factor)).collect();
        if part == Polynomial::default() {
            break;
        }
        (quotient, remainder) = (quotient.plus(&part), remainder.minus(&part.times(extent)));
    }
    // `i * n + n - 1 - j` lies in row `i`, and not before the start of the next.
    let is_from_the_end =
        quotient.constant() != 0 || remainder.as_constant().is_some() || !multiples(&remainder).is_empty();
    if is_from_the_end && typical(&remainder, bounds) < 0.0 {
        (quotient, remainder) = (quotient.offset(-1), remainder.plus(extent));
    }
    // Coefficients saturate, which would spoil the equality.
    let is_exact =
        [&quotient, &remainder].iter().all(|part| part.terms().all(|(_, it)| i64::try_from(it).is_ok()));
    is_exact.then_some([quotient, remainder])
}

/// The value in the middle of all loops.
fn typical(index: &Polynomial, bounds: &Bounds) -> f64 {
    if polyloom_presburger::tick(1).is_err() {
        return 0.0;
    }
    let of_atom = |atom: &Atom| match (
        atom,
        &atom.operands().iter().map(|it| typical(it, bounds)).collect::<Vec<_>>()[..],
    ) {
        (Atom::Counter(counter), _) => bounds[counter].iter().map(|end| typical(end, bounds) / 2.0).sum(),
        (Atom::Compound(Operation::Quotient, _), [a, b]) => (a / b).trunc(),
        (Atom::Compound(Operation::Min, _), [a, b]) => a.min(*b),
        (Atom::Compound(..), operands) => operands.iter().copied().fold(0.0, f64::max),
        _ => TYPICAL_SIZE,
    };
    index.terms().map(|(monomial, it)| it as f64 * monomial.iter().map(of_atom).product::<f64>()).sum()
}
