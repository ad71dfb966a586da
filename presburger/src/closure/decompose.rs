//! Closures in terms of simpler closures, by identities of relation algebra.
//!
//! Below, `A B` is a step of `A` and then one of `B`, and `A*` is `A+` or no step.

use super::{Graph, close, disjuncts, then_any};
use crate::relation::Union;
use crate::{Result, tick};

/// How often a relation is squared in search of a fixed point.
const SQUARINGS: usize = 3;

pub(super) fn by_spaces(relation: &Union, depth: usize) -> Result<Option<Union>> {
    // The cycles through a node are in one space, so this does not recur, and costs no depth.
    by_nodes(&Graph::of_spaces(relation)?, depth + 1)
}

pub(super) fn by_regions(relation: &Union, depth: usize) -> Result<Option<Union>> {
    by_nodes(&Graph::of_regions(relation)?, depth)
}

/// The cycles through a node depend on which nodes went before it, so the reverse order gets a try too.
fn by_nodes(graph: &Graph, depth: usize) -> Result<Option<Union>> {
    if graph.n_node < 2 {
        return Ok(None);
    }
    match graph.paths(false, |cycles| close(cycles, depth))? {
        None => graph.paths(true, |cycles| close(cycles, depth)),
        found => Ok(found),
    }
}

/// If `B A` is within `A B`, `A` and `B`, the steps of a path can be sorted: `(A + B)* = A* B*`.
pub(super) fn by_phases(relation: &Union, depth: usize) -> Result<Option<Union>> {
    let steps: Vec<Union> = disjuncts(relation).into_iter().map(Union::from).collect();
    let n = steps.len();
    // Whether one disjunct must be able to come before another.
    let mut precedes = Vec::with_capacity(n);
    for (at, first) in steps.iter().enumerate() {
        let mut own = vec![true; n];
        for (other, second) in steps.iter().enumerate().filter(|(other, _)| *other != at) {
            let both = first.apply_range(second)?;
            own[other] = !both.plain_is_empty()
                && !both.is_subset(&second.apply_range(first)?.union(first)?.union(second)?)?;
        }
        precedes.push(own);
    }
    for via in 0..n {
        tick((n * n / 256) as u64)?;
        let onward = precedes[via].clone();
        for own in precedes.iter_mut().filter(|own| own[via]) {
            own.iter_mut().zip(&onward).for_each(|(own, onward)| *own |= onward);
        }
    }
    // Those of one phase precede the same disjuncts, and those of a later phase fewer.
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by_key(|&at| (precedes[at].iter().filter(|precedes| !**precedes).count(), &precedes[at]));
    let phases: Vec<&[usize]> = order.chunk_by(|a, b| precedes[*a] == precedes[*b]).collect();
    if phases.len() < 2 {
        return Ok(None);
    }
    let mut closures = Vec::new();
    for phase in phases {
        match close(&phase.iter().try_fold(Union::default(), |own, &at| own.union(&steps[at]))?, depth)? {
            Some(closure) => closures.push(closure),
            None => return Ok(None),
        }
    }
    closures
        .iter()
        .try_fold(Union::default(), |all, own| own.union(&then_any(&all, own)?)?.coalesce())
        .map(Some)
}

/// A relation whose shortest paths have a few steps reaches a fixed point: `A+ = (A + A A)+`.
pub(super) fn by_squaring(relation: &Union, _depth: usize) -> Result<Option<Union>> {
    let mut paths = relation.clone();
    for round in 0..=SQUARINGS {
        if paths.apply_range(relation)?.is_subset(&paths)? {
            return Ok(Some(paths));
        }
        if round < SQUARINGS {
            paths = then_any(&paths, &paths)?;
        }
    }
    Ok(None)
}

/// For one disjunct `A` and the rest `B`, `(A + B)+ = A+ + A* (B A*)+`. That helps if `B A*` is as
/// simple as `B`, and likewise for `A* B`.
pub(super) fn by_peeling(relation: &Union, depth: usize) -> Result<Option<Union>> {
    let steps = disjuncts(relation);
    for at in (0..steps.len()).filter(|_| steps.len() > 1) {
        let Some(peeled) = close(&steps[at].clone().into(), 0)? else {
            continue;
        };
        let rest = Union::new(relation.space(), [&steps[..at], &steps[at + 1..]].concat());
        for is_mirrored in [false, true] {
            let facing = |relation: &Union| if is_mirrored { relation.reverse() } else { relation.clone() };
            let (repeated, rest) = (facing(&peeled), facing(&rest));
            let strides = then_any(&rest, &repeated)?;
            let is_simpler = disjuncts(&strides).len() < steps.len();
            if let Some(strides) = close(&strides, if is_simpler { depth } else { 0 })? {
                return facing(&then_any(&repeated, &strides)?.union(&strides)?).coalesce().map(Some);
            }
        }
    }
    Ok(None)
}
