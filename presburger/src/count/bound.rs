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
use super::fold::Extremum;
use super::functions::outer_space;
use super::piecewise::{Cell, Cells};
use super::polynomial::{Atom, Monomial, Polynomial};
use super::region::Region;
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct, Expr, Part, Parts, compute_divs, lexopt, map_parts};
use crate::polytope::{Decomposition, on_parameters, recession_cone};
use crate::relation::{Family, Relation, Union};
use crate::solve::{Goal, generators};
use crate::{Error, ErrorKind, Int, Result, Space, tick};

impl Cells<Extremum> {
    /// Without the candidates that another is shown to match or beat.
    fn pruned(mut self) -> Result<Self> {
        for Cell { domain, value } in &mut self.cells {
            let candidates = std::mem::take(&mut value.candidates);
            value.candidates = undominated(Vec::new(), candidates, value.goal, &compute_divs(domain)?)?;
        }
        Self::new(self.space, self.cells)?.coalesce()
    }

    /// A bound over a set, or over the images of each point under a map, and whether it is known to be tight.
    pub fn bound_over(&self, relation: &Relation) -> Result<(Self, bool)> {
        let (function, rest) = self.on_images(relation)?;
        let candidates = function.cells.iter().flat_map(|Cell { domain, value }| {
            value.candidates.iter().map(move |candidate| (domain, candidate, value.goal))
        });
        bound_onto(rest, candidates)
    }
}

impl Family<Cells<Extremum>> {
    pub fn bound_over(&self, relations: &Union) -> Result<(Self, bool)> {
        let bound = |relation: &Relation| Some(self.find(&relation.space.range())?.bound_over(relation));
        let bounds = relations.members().iter().filter_map(bound).collect::<Result<_>>()?;
        Self::of_bounds(&self.space().align_params(relations.space()), bounds)
    }

    /// Combines bounds, each with whether it is tight.
    fn of_bounds(space: &Space, bounds: Vec<(Cells<Extremum>, bool)>) -> Result<(Self, bool)> {
        let (is_tight, may_overlap) = (bounds.iter().all(|(_, is_tight)| *is_tight), bounds.len() > 1);
        let all = Self::merging(space, bounds.into_iter().map(|(bound, _)| bound).collect())?;
        Ok((if may_overlap { all.each(|bound| bound.clone().pruned())? } else { all }, is_tight))
    }
}

impl Cells<Polynomial> {
    /// A bound over the cells, and whether it is known to be tight.
    pub fn bound(&self, goal: Goal) -> Result<(Cells<Extremum>, bool)> {
        bound_onto(outer_space(&self.space), self.cells.iter().map(|cell| (&cell.domain, &cell.value, goal)))
    }
}

impl Family<Cells<Polynomial>> {
    pub fn bound(&self, goal: Goal) -> Result<(Family<Cells<Extremum>>, bool)> {
        Family::of_bounds(
            self.space(),
            self.members().iter().map(|member| member.bound(goal)).collect::<Result<_>>()?,
        )
    }
}

/// Bounds polynomials, each on its domain, over the variables after those of `space`.
fn bound_onto<'a>(
    space: Space,
    pieces: impl Iterator<Item = (&'a Parts, &'a Polynomial, Goal)>,
) -> Result<(Cells<Extremum>, bool)> {
    let (mut total, mut is_tight) = (Cells::empty(space.clone()), true);
    for (domain, value, goal) in pieces {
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
