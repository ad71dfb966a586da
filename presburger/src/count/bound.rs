//! Upper and lower bounds on a quasi-polynomial, as functions of the parameters.
//!
//! A weight that is affine in the eliminated variables is optimized exactly, as an integer program.
//!
//! Any other is expanded in Bernstein's basis (Clauss, Fernández, Garbervetsky and Verdoolaege,
//! 2009). On a chamber, each point is a convex combination of the vertices, plus rays. In the
//! weights of that combination the polynomial is a form, and its terms without rays are an average
//! of their coefficients, each divided by a multinomial one. So the greatest of those is a bound,
//! if no term with a ray is positive. The coefficient of a pure power is the value at that vertex:
//! the bound is *tight* if only those of integer vertices remain when the dominated ones have gone.
//! The same expansion, on the generators of the chamber, shows that one dominates another.

use super::bernoulli::rising;
use super::functions::outer_space;
use super::piecewise::{Cell, Cells, Value};
use super::polynomial::{Atom, Monomial, Polynomial};
use super::region::Region;
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct, Expr, Part, Parts, compute_divs, lexopt, map_parts};
use crate::polytope::{Decomposition, on_parameters, recession_cone};
use crate::relation::{Family, Relation};
use crate::solve::{Goal, generators};
use crate::{Error, ErrorKind, Int, Rational, Result, Space, tick};

/// The least or the greatest of some quasi-polynomials.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Extremum {
    pub goal: Goal,
    /// Sorted, distinct, and at least one.
    pub candidates: Vec<Polynomial>,
}

impl Extremum {
    pub fn new(goal: Goal, mut candidates: Vec<Polynomial>) -> Self {
        let numbers = candidates.iter().filter_map(Polynomial::as_constant);
        let best = if goal == Goal::Max { numbers.max() } else { numbers.min() };
        candidates.retain(|candidate| candidate.degree() > 0 || candidate.as_constant() == best);
        candidates.sort();
        candidates.dedup();
        Self { goal, candidates }
    }
}

impl Value for Extremum {
    fn is_neutral(&self) -> bool {
        false
    }

    fn merged(&self, other: &Self) -> Result<Self> {
        if self.goal != other.goal {
            return Err(Error::invalid("a minimum and a maximum do not combine"));
        }
        Ok(Self::new(self.goal, [&self.candidates[..], &other.candidates].concat()))
    }

    fn try_map<E>(&self, transform: impl FnMut(&Polynomial) -> Result<Polynomial, E>) -> Result<Self, E> {
        Ok(Self::new(self.goal, self.candidates.iter().map(transform).collect::<Result<_, E>>()?))
    }
}

impl Cells<Extremum> {
    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Option<Rational>> {
        Ok(self.locate(space, values)?.and_then(|(Extremum { goal, candidates }, point)| {
            let values = candidates.iter().map(|candidate| candidate.eval(&point));
            if *goal == Goal::Max { values.max() } else { values.min() }
        }))
    }

    /// Without the candidates that another is shown to match or beat.
    fn pruned(mut self) -> Result<Self> {
        for Cell { domain, value } in &mut self.cells {
            let candidates = std::mem::take(&mut value.candidates);
            value.candidates = undominated(Vec::new(), candidates, value.goal, &compute_divs(domain)?)?;
        }
        Self::new(self.space, self.cells)?.coalesce()
    }
}

impl Family<Cells<Extremum>> {
    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Option<Rational>> {
        self.find(space).map_or(Ok(None), |member| member.eval(space, values))
    }
}

impl Cells<Polynomial> {
    /// A bound over the cells, and whether it is known to be tight.
    pub fn bound(&self, goal: Goal) -> Result<(Cells<Extremum>, bool)> {
        let space = outer_space(&self.space);
        let (mut total, mut is_tight) = (Cells::empty(space.clone()), true);
        for Cell { domain, value } in &self.cells {
            for part in compute_divs(domain)? {
                let shadow = map_parts(std::slice::from_ref(&part), |part| {
                    part.clone().quantified(part.n_var() - space.n_var())
                })?;
                let shadow = Relation { space: space.clone(), parts: shadow };
                let mut pending = vec![Region::new(&part, space.n_var(), value)?];
                while let Some(mut region) = pending.pop() {
                    if !region.reduce()? || region.conjunct.is_empty()? {
                        continue;
                    }
                    let degree = live_degree(&region);
                    let cells = if is_linear(&region) {
                        optimum(&region, space.n_var(), goal)?
                    } else if let Some(halves) = split_line(&region)? {
                        pending.extend(halves);
                        continue;
                    } else {
                        bernstein(&region, degree, space.n_var(), goal, &mut is_tight)?
                    };
                    total = total.merge(&Cells::new(space.clone(), cells)?.intersect_domain(&shadow)?)?;
                }
            }
        }
        Ok((total.pruned()?, is_tight))
    }
}

impl Family<Cells<Polynomial>> {
    pub fn bound(&self, goal: Goal) -> Result<(Family<Cells<Extremum>>, bool)> {
        let mut is_tight = true;
        let bounds = self.each(|member| {
            let (bound, is_own_tight) = member.bound(goal)?;
            is_tight &= is_own_tight;
            Ok(bound)
        })?;
        Ok((
            if self.members().len() > 1 { bounds.each(|bound| bound.clone().pruned())? } else { bounds },
            is_tight,
        ))
    }
}

fn live_degree(region: &Region) -> usize {
    let degree =
        |(monomial, _): &(Monomial, Int)| monomial.iter().filter(|atom| region.is_live(atom)).count();
    region.weight.terms().iter().map(degree).max().unwrap_or(0)
}

/// Whether each live variable is only ever multiplied by a number.
fn is_linear(region: &Region) -> bool {
    let is_linear = |(monomial, _): &(Monomial, Int)| {
        monomial.len() == 1 || !monomial.iter().any(|atom| region.is_live(atom))
    };
    region.weight.terms().iter().all(is_linear)
}

/// The exact optimum of a weight that [`is_linear`].
fn optimum(region: &Region, n_param: usize, goal: Goal) -> Result<Vec<Cell<Extremum>>> {
    let fixed = region.weight.with_atoms(|atom| Ok(region.is_live(atom).then(Polynomial::zero)))?;
    let (varying, n_var) = (region.weight.minus(&fixed)?, region.conjunct.n_var());
    // The numerator of the varying part is a new variable, and the only one left after the parameters.
    let columns: Columns = (0..=n_var).map(|column| column + usize::from(column > n_param)).collect();
    let mut graph = region.conjunct.rearranged(&columns, n_var + 1);
    let numerator = varying.rearranged(&columns).scaled(varying.denominator(), &Int::ONE).to_expr(n_var + 1);
    graph.constrain(&numerator.minus(&Expr::var(n_var + 1, n_param)), true);
    let values: Parts = graph.quantified(n_var - n_param)?.map(Part::from).into_iter().collect();
    let mut cells = Vec::new();
    for piece in lexopt(&values, 1, goal)? {
        let best =
            Polynomial::of_expr(&piece.values[0])?.scaled(&Int::ONE, varying.denominator()).plus(&fixed)?;
        cells.push(Cell { domain: piece.domain, value: Extremum::new(goal, vec![best]) });
    }
    Ok(cells)
}

/// If the region holds a line, its two halves by the sign of a variable that varies along it.
fn split_line(region: &Region) -> Result<Option<[Region; 2]>> {
    let lines = recession_cone(&region.conjunct.inequalities, &region.live)?.equalities;
    let Some(axis) = lines.rows().next().and_then(Row::last_nonzero) else {
        return Ok(None);
    };
    let cut = Vector::term(region.conjunct.width(), region.live[axis], 1);
    Ok(Some([cut.row().complement(), cut].map(|side| {
        let mut half = region.clone();
        half.conjunct.inequalities.push(side.row());
        half
    })))
}

fn bernstein(
    region: &Region,
    degree: usize,
    n_param: usize,
    goal: Goal,
    is_tight: &mut bool,
) -> Result<Vec<Cell<Extremum>>> {
    let (rows, context) = region.separated(&region.live);
    let Decomposition { vertices, chambers } = Decomposition::new(&context, &rows, &region.live)?;
    let rays = recession_cone(&rows, &region.live)?.inequalities;
    let mut cells = Vec::new();
    for chamber in chambers {
        let mut points = Vec::new();
        for &vertex in &chamber.vertices {
            let coordinate = |(row, denominator): &(Vector, Int)| {
                Polynomial::of_row(&context.locals, row.row(), denominator)
            };
            points.push(vertices[vertex].coordinates.iter().map(coordinate).collect::<Result<Vec<_>>>()?);
        }
        points.sort();
        points.dedup();
        let domain: Parts = on_parameters(&chamber.domain, n_param).into_part()?.into_iter().collect();
        let (mut attained, mut others) = (Vec::new(), Vec::new());
        for (generators, coefficient) in expansion(region, degree, &points, &rays)? {
            if generators.iter().any(|&generator| generator >= points.len()) {
                if !dominates(&Polynomial::zero(), &coefficient, goal, &domain)? {
                    return Err(Error::new(
                        ErrorKind::Unbounded,
                        "no finite bound was found on this unbounded domain",
                    ));
                }
                continue;
            }
            let repeats: Int = generators.chunk_by(PartialEq::eq).map(|run| rising(0, run.len())).product();
            let is_pure = generators.first() == generators.last();
            let is_attained = is_pure && points[generators[0]].iter().all(|at| at.denominator().is_one());
            if is_attained { &mut attained } else { &mut others }
                .push(coefficient.scaled(&repeats, &rising(0, degree)));
        }
        let attained = undominated(Vec::new(), attained, goal, &domain)?;
        let candidates = undominated(attained.clone(), others, goal, &domain)?;
        *is_tight &= candidates.iter().all(|candidate| attained.contains(candidate));
        cells.push(Cell { domain, value: Extremum::new(goal, candidates) });
    }
    Ok(cells)
}

/// The weight as a form of the given degree in the multipliers of `points` and then `rays`, which
/// are in the live variables. Each term is the numbers of its multipliers, and its coefficient.
fn expansion(
    region: &Region,
    degree: usize,
    points: &[Vec<Polynomial>],
    rays: &Matrix,
) -> Result<Vec<(Vec<usize>, Polynomial)>> {
    let first = region.conjunct.n_var();
    let multiplier = |generator: usize| Polynomial::var(first + generator);
    let total = Polynomial::sum(&(0..points.len()).map(multiplier).collect::<Vec<_>>())?;
    let coordinate = |axis: usize| {
        let entries =
            points.iter().map(|point| point[axis].clone()).chain(rays.rows().map(|ray| ray.get(axis).into()));
        Polynomial::sum(
            &entries
                .enumerate()
                .map(|(at, entry)| entry.times(&multiplier(at)))
                .collect::<Result<Vec<_>>>()?,
        )
    };
    let coordinates = (0..region.live.len()).map(coordinate).collect::<Result<Vec<_>>>()?;
    let mut addends = Vec::new();
    for (monomial, coefficient) in region.weight.collected(|atom| region.is_live(atom)) {
        let axis = |atom: &Atom| region.live.iter().position(|column| *atom == Atom::Var(column - 1));
        let mut factors = monomial.iter().filter_map(axis).map(|axis| &coordinates[axis]);
        let product = factors
            .try_fold(total.power(degree - monomial.len())?, |product, factor| product.times(factor))?;
        addends.push(product.times(&coefficient)?);
    }
    let generator = |atom: &Atom| if let Atom::Var(var) = atom { var.checked_sub(first) } else { None };
    let mut terms = Vec::new();
    // Every product of points is listed, also where its coefficient is zero.
    let mut form = Polynomial::sum(&addends)?.collected(|atom| generator(atom).is_some());
    let is_missing = |monomial: &&Monomial| form.binary_search_by(|(known, _)| known.cmp(monomial)).is_err();
    let products = total.power(degree)?;
    let missing: Vec<Monomial> =
        products.terms().iter().map(|(monomial, _)| monomial).filter(is_missing).cloned().collect();
    form.extend(missing.into_iter().map(|monomial| (monomial, Polynomial::zero())));
    for (monomial, coefficient) in form {
        terms.push((monomial.iter().filter_map(generator).collect(), coefficient));
    }
    Ok(terms)
}

/// Adds to `kept` each candidate that none of it dominates, and drops those that the candidate does.
fn undominated(
    mut kept: Vec<Polynomial>,
    candidates: Vec<Polynomial>,
    goal: Goal,
    domain: &[Part],
) -> Result<Vec<Polynomial>> {
    'candidates: for candidate in candidates {
        for rival in &kept {
            if dominates(rival, &candidate, goal, domain)? {
                continue 'candidates;
            }
        }
        let mut survivors = Vec::with_capacity(kept.len() + 1);
        for rival in kept {
            if !dominates(&candidate, &rival, goal, domain)? {
                survivors.push(rival);
            }
        }
        survivors.push(candidate);
        kept = survivors;
    }
    kept.sort();
    Ok(kept)
}

/// Whether `winner` is shown to be at least as good as `loser` all over `domain`.
fn dominates(winner: &Polynomial, loser: &Polynomial, goal: Goal, domain: &[Part]) -> Result<bool> {
    tick(1)?;
    let margin = if goal == Goal::Max { winner.minus(loser) } else { loser.minus(winner) }?;
    if let Some(constant) = margin.as_constant() {
        return Ok(!constant.numer().is_negative());
    }
    for part in domain {
        if !is_nonnegative(&margin, part)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_nonnegative(weight: &Polynomial, part: &Conjunct) -> Result<bool> {
    if weight.degree() == 1 {
        let mut negative = part.clone();
        negative.constrain(&weight.negated().to_expr(part.n_var()).strict(), false);
        return negative.is_empty();
    }
    let region = Region::new(part, 0, weight)?;
    let generators = generators(region.conjunct.system())?;
    let mut rays = Matrix::new(region.live.len());
    for line in generators.equalities.rows() {
        rays.push(line.slice(1..1 + region.live.len()));
        rays.push(line.slice(1..1 + region.live.len()).negated().row());
    }
    let mut points = Vec::new();
    for generator in generators.inequalities.rows() {
        let (scale, entries) = (generator.get(0), generator.slice(1..1 + region.live.len()));
        if scale.is_zero() {
            rays.push(entries);
        } else {
            points.push(
                entries.iter().map(|entry| Polynomial::from(entry).scaled(&Int::ONE, &scale)).collect(),
            );
        }
    }
    let is_nonnegative = |(_, coefficient): &(_, Polynomial)| {
        coefficient.as_constant().is_some_and(|value| !value.numer().is_negative())
    };
    Ok(points.is_empty()
        || expansion(&region, live_degree(&region), &points, &rays)?.iter().all(is_nonnegative))
}
