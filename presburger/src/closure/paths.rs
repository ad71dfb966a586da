//! The closure of a relation on one space, from the offsets of its steps.
//!
//! If the offsets `y - x` of a disjunct lie in a polyhedron, the sum of `k` of them lies in `k`
//! times that polyhedron, and that is linear in `k`. A path is some steps of each disjunct, so its
//! offset and its length are in the sum of these cones. The estimate `T` is the pairs with such an
//! offset, that start in the domain of the relation `R` and end in its range. It forgets only
//! that the points between must be in the domain too.
//!
//! `T` is exact if each of its pairs is a step, or a pair of `T` and then a step, *and* taking off
//! steps cannot go on forever. It cannot if the cones bound the length for each offset; or if `T`
//! has no cycle and gives each point finitely many images. Where neither holds, the relation gets a
//! counter of its steps, which makes the first hold.
//!
//! An estimate that fails the test can be replaced by the steps and its pairs followed by a step, which
//! is smaller and still holds the closure, and tested again.

use super::with_counter;
use crate::arith::Vector;
use crate::conjunct::{Columns, Conjunct, Parts, coalesce, is_subset, map_parts};
use crate::relation::{Relation, Union};
use crate::solve::Solver;
use crate::{Dim, Int, Optimum, Result, Space};

/// How often an estimate is shrunk.
const REFINEMENTS: usize = 4;

/// The relation, if it is in one space and can follow itself.
fn in_one_space(relation: &Union) -> Option<&Relation> {
    relation.only().ok().filter(|steps| steps.space.tuple_is_equal(Dim::In, &steps.space, Dim::Out))
}

pub(super) fn by_offsets(relation: &Union, _depth: usize) -> Result<Option<Union>> {
    let Some(steps) = in_one_space(relation) else {
        return Ok(None);
    };
    if steps.apply_range(steps)?.is_subset(steps)? {
        return Ok(Some(relation.clone()));
    }
    proved(steps, 0)
}

pub(super) fn by_refining(relation: &Union, _depth: usize) -> Result<Option<Union>> {
    in_one_space(relation).map_or(Ok(None), |steps| proved(steps, REFINEMENTS))
}

/// A superset of the closure of a relation in at most one space.
pub(super) fn superset(relation: &Union) -> Result<Option<Union>> {
    match in_one_space(relation) {
        Some(steps) if !steps.apply_range(steps)?.is_subset(steps)? => Ok(Some(estimate(steps)?.0.into())),
        _ => Ok(Some(relation.clone())),
    }
}

/// The estimate, if it passes the test after at most `n_refinement`.
fn proved(steps: &Relation, n_refinement: usize) -> Result<Option<Union>> {
    let closure = match estimate(steps)? {
        (closure, true) => refined(steps, closure, n_refinement)?,
        (_, false) => {
            let counted = with_counter(steps)?;
            let closure = refined(&counted, estimate(&counted)?.0, n_refinement)?;
            closure.map(|closure| closure.factor_domain()?.coalesce()).transpose()?
        }
    };
    Ok(closure.map(Union::from))
}

/// A superset of the closure, and whether taking steps off its pairs must end.
fn estimate(steps: &Relation) -> Result<(Relation, bool)> {
    let (n_param, n) = (steps.space.params.len(), steps.space.dim(Dim::In));
    let mut paths = Parts::new();
    for (at, disjunct) in steps.disjuncts().enumerate() {
        let own = repeated(&disjunct.deltas()?)?;
        paths = if at == 0 { own } else { coalesce(&added(&paths, &own, n_param)?)? };
    }
    let lengths = Relation { space: Space::map(n, 1).align_params(&steps.space), parts: paths };
    let offsets = lengths.bound(Dim::Out, 0, 1, &Int::ONE)?.domain()?;
    let columns: Columns =
        (0..=n_param + n).map(|column| if column > n_param { column + n } else { column }).collect();
    let parts = map_parts(&offsets.parts, |offset| {
        let mut pairs = offset.rearranged(&columns, n_param + 2 * n);
        subtract_block(&mut pairs, 1 + n_param + n, 1 + n_param, n);
        pairs.simplified()
    })?;
    let closure = Relation { space: steps.space.clone(), parts }
        .intersect_domain(&steps.domain()?.coalesce()?)?
        .intersect_range(&steps.range()?.coalesce()?)?
        .coalesce()?;
    let is_acyclic = || closure.is_disjoint(&Relation::equal_on_first(&steps.space, None)?);
    let is_well_founded = lengths.is_bounded()? || (closure.is_bounded()? && is_acyclic()?);
    Ok((closure, is_well_founded))
}

/// Shrinks a well-founded estimate, from each end in turn, until it is the closure.
fn refined(steps: &Relation, mut closure: Relation, n_refinement: usize) -> Result<Option<Relation>> {
    for round in 0..=n_refinement {
        let shrunk = steps.union(&closure.apply_range(steps)?)?;
        if closure.is_subset(&shrunk)? {
            return Ok(Some(closure));
        }
        if round < n_refinement {
            let next = if round % 2 == 0 { shrunk } else { steps.union(&steps.apply_range(&closure)?)? };
            closure = next.coalesce()?;
        }
    }
    Ok(None)
}

/// Makes the constraints on the `n` columns from `minuend` hold for their difference with those
/// from `subtrahend`.
fn subtract_block(conjunct: &mut Conjunct, minuend: usize, subtrahend: usize, n: usize) {
    for matrix in conjunct.matrices_mut() {
        (0..n).for_each(|at| matrix.add_column(subtrahend + at, minuend + at, &Int::MINUS_ONE));
    }
}

/// The sums of a point of `left` and one of `right`.
fn added(left: &Parts, right: &Parts, n_param: usize) -> Result<Parts> {
    let mut sums = Parts::new();
    for a in left {
        let (n_var, n) = (a.n_var(), a.n_var() - n_param);
        let hidden: Columns =
            (0..=n_var).map(|column| if column > n_param { column + n } else { column }).collect();
        sums.extend(map_parts(right, |b| {
            let mut sum = b.rearranged(&(0..=n_var).collect::<Columns>(), n_var + n);
            subtract_block(&mut sum, 1 + n_param, 1 + n_var, n);
            sum.absorb(a, &hidden);
            sum.quantified(n)
        })?);
    }
    Ok(sums)
}

/// A superset of the sums of `k >= 0` offsets, each with `k` as a last variable. It is closed under addition.
fn repeated(offsets: &Relation) -> Result<Parts> {
    let (n_param, n_var) = (offsets.space.params.len(), offsets.space.n_var());
    let length = |least: i64| Vector::term(2 + n_var, 1 + n_var, 1).plus(&Int::from(-least));
    let mut none = Conjunct::universe(n_var + 1);
    (1 + n_param..=1 + n_var)
        .for_each(|column| _ = none.equalities.push(Vector::term(1 + column, column, 1).row()));
    let Some(offset) = offsets.parts.first().map_or(Ok(None), |part| part.with_all_equalities())? else {
        return Ok(Parts::from_iter([none.into()]));
    };
    // Without the parameters first, since the bounds that they imply together are lost below.
    let any_params =
        Relation::of(Some(offset.clone()), offsets.space.clone()).eliminate(Dim::Param, 0, n_param)?;
    let mut some = Conjunct::universe(n_var + 1);
    for part in &any_params.parts {
        some.conjoin(&multiples(part, n_param)?);
    }
    let is_constant = (n_param..n_var).all(|var| offset.fixed_value(var).is_some());
    if is_constant || !offset.involves(0..n_param) {
        some.inequalities.push(length(0).row());
        let mut empty_path = some.clone();
        empty_path.equalities.push(length(0).row());
        let empty_path: Parts = empty_path.into_part()?.into_iter().collect();
        if is_subset(&empty_path, &[none.clone().into()])? {
            return Ok(some.into_part()?.into_iter().collect());
        }
    } else {
        some.conjoin(&multiples(&offset, n_param)?);
    }
    some.inequalities.push(length(1).row());
    Ok([none.into()].into_iter().chain(some.into_part()?).collect())
}

/// Constraints on the sum of `k >= 1` points of `offset`, with `k` as a last variable.
///
/// The locals that depend on the point are summed with it. A constraint is then `f(point) + p >= 0`,
/// with `p` on the parameters. If `p` is at most `m`, the sum satisfies `f(sum) + p + (k - 1) m >= 0`.
fn multiples(offset: &Conjunct, n_param: usize) -> Result<Conjunct> {
    let n_var = offset.n_var();
    let mut offset = offset.rearranged(&(0..=n_var).collect::<Columns>(), n_var + 1);
    let mut is_summed = offset.locals.dependent_columns(n_param..n_var);
    offset.demote_floors(&is_summed);
    (0..offset.locals.len())
        .for_each(|local| is_summed[offset.locals.column(local)] = !offset.locals.is_floor(local));
    let mut solver = Solver::new(offset.system())?;
    let mut sums = Conjunct::over(offset.locals.clone());
    for row in offset.half_spaces().rows() {
        let (mut fixed, mut scaled) = (row.to_vector(), row.to_vector());
        (0..row.len()).filter(|&column| is_summed[column]).for_each(|column| fixed.set(column, Int::ZERO));
        if fixed.row() != row {
            let Optimum::Finite(least) = solver.minimum(fixed.row().negated().row())? else {
                continue;
            };
            sums.inequalities.push(fixed.row().negated().plus(&-&least).row());
            scaled.add_at(0, &least);
            scaled.set(1 + n_var, -least);
        }
        sums.inequalities.push(scaled.row());
    }
    Ok(sums)
}
