//! Closures in terms of simpler closures. Each rewrite is an identity, and monotone in the closures
//! that it uses: it is exact if they are, and a superset if they are supersets.
//!
//! Below, `A B` is a step of `A` and then one of `B`, and `A*` is `A+` or no step.

use std::collections::BTreeMap;

use super::{Estimate, close, disjuncts};
use crate::relation::{Relation, Union};
use crate::{Result, Space, tick};

/// How often a relation is squared in search of a fixed point.
const SQUARINGS: usize = 3;

/// Each disjunct, with the numbers of the nodes that hold its domain and its range.
type Edges = Vec<(usize, usize, Relation)>;

/// Kleene's algorithm, on a graph whose nodes are the spaces.
pub(super) fn by_spaces(relation: &Union, depth: usize) -> Result<Option<Estimate>> {
    let mut spaces: Vec<Space> = Vec::new();
    let mut node = |space: Space| {
        spaces.iter().position(|known| known.has_equal_tuples(&space)).unwrap_or_else(|| {
            spaces.push(space);
            spaces.len() - 1
        })
    };
    let edge = |member: &Relation| (node(member.space.domain()), node(member.space.range()), member.clone());
    let edges = relation.members().iter().map(edge).collect();
    // The cycles through a node are in one space, so this does not recur, and costs no depth.
    by_nodes(relation.space(), &edges, spaces.len(), depth + 1)
}

/// Kleene's algorithm, on a graph whose nodes are disjoint groups of domains and ranges.
pub(super) fn by_regions(relation: &Union, depth: usize) -> Result<Option<Estimate>> {
    let disjuncts = disjuncts(relation);
    let mut ends = Vec::new();
    for disjunct in &disjuncts {
        ends.extend([disjunct.domain()?, disjunct.range()?]);
    }
    let mut nodes: Vec<usize> = (0..ends.len()).collect();
    for (at, end) in ends.iter().enumerate() {
        tick(1 + at as u64 / 16)?;
        for (other, earlier) in ends[..at].iter().enumerate() {
            let (ours, theirs) = (nodes[at], nodes[other]);
            if ours != theirs && end.space.has_equal_tuples(&earlier.space) && !end.is_disjoint(earlier)? {
                nodes.iter_mut().filter(|node| **node == ours).for_each(|node| *node = theirs);
            }
        }
    }
    let mut distinct = nodes.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let node = |end: usize| distinct.partition_point(|node| *node < nodes[end]);
    let edges =
        disjuncts.into_iter().enumerate().map(|(at, step)| (node(2 * at), node(2 * at + 1), step)).collect();
    by_nodes(relation.space(), &edges, distinct.len(), depth)
}

/// The cycles through a node depend on which nodes went before it, so the reverse order gets a try too.
fn by_nodes(params: &Space, edges: &Edges, n_node: usize, depth: usize) -> Result<Option<Estimate>> {
    if n_node < 2 {
        return Ok(None);
    }
    let forward = kleene(params, edges, 0..n_node, depth)?;
    if forward.is_exact {
        return Ok(Some(forward));
    }
    let backward = kleene(params, edges, (0..n_node).rev(), depth)?;
    Ok(Some(if backward.is_exact { backward } else { forward }))
}

/// After each node, `paths` has the paths whose inner points are all in the nodes so far.
fn kleene(
    params: &Space,
    edges: &Edges,
    nodes: impl Iterator<Item = usize>,
    depth: usize,
) -> Result<Estimate> {
    let mut paths: BTreeMap<(usize, usize), Union> = BTreeMap::new();
    for (from, to, step) in edges {
        let known = paths.entry((*from, *to)).or_default();
        *known = known.union(&step.clone().into())?;
    }
    let mut is_exact = true;
    for node in nodes {
        tick(1 + paths.len() as u64 / 16)?;
        let cycles = close(&paths.remove(&(node, node)).unwrap_or_default(), depth)?;
        is_exact &= cycles.is_exact;
        let (mut arriving, mut leaving) = (Vec::new(), Vec::new());
        for (&(from, to), path) in &mut paths {
            if from == node {
                leaving.push((to, path.clone()));
                *path = path.union(&cycles.relation.apply_range(path)?)?.coalesce()?;
            } else if to == node {
                *path = then_any(path, &cycles.relation)?;
                arriving.push((from, path.clone()));
            }
        }
        paths.insert((node, node), cycles.relation);
        for (from, first) in &arriving {
            for (to, second) in &leaving {
                let known = paths.entry((*from, *to)).or_default();
                *known = known.union(&first.apply_range(second)?)?.coalesce()?;
            }
        }
    }
    let members = paths.values().flat_map(Union::members).cloned().collect();
    Ok(Estimate { relation: Union::new(params, members).coalesce()?, is_exact })
}

/// `A B*`, given `B+`.
fn then_any(first: &Union, repeated: &Union) -> Result<Union> {
    first.union(&first.apply_range(repeated)?)?.coalesce()
}

/// If `B A` is within `A B`, `A` and `B`, the steps of a path can be sorted: `(A + B)* = A* B*`.
pub(super) fn by_phases(relation: &Union, depth: usize) -> Result<Option<Estimate>> {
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
    let mut all = Estimate { relation: Union::default(), is_exact: true };
    for phase in phases {
        let own = close(&phase.iter().try_fold(Union::default(), |own, &at| own.union(&steps[at]))?, depth)?;
        all.relation = own.relation.union(&then_any(&all.relation, &own.relation)?)?.coalesce()?;
        all.is_exact &= own.is_exact;
    }
    Ok(Some(all))
}

/// A relation whose shortest paths have a few steps reaches a fixed point: `A+ = (A + A A)+`.
pub(super) fn by_squaring(relation: &Union, _depth: usize) -> Result<Option<Estimate>> {
    let mut paths = relation.clone();
    for round in 0..=SQUARINGS {
        if paths.apply_range(relation)?.is_subset(&paths)? {
            return Ok(Some(Estimate { relation: paths, is_exact: true }));
        }
        if round < SQUARINGS {
            paths = then_any(&paths, &paths)?;
        }
    }
    Ok(None)
}

/// For one disjunct `A` and the rest `B`, `(A + B)+ = A+ + A* (B A*)+`. That helps if `B A*` is as
/// simple as `B`, and likewise for `A* B`.
pub(super) fn by_peeling(relation: &Union, depth: usize) -> Result<Option<Estimate>> {
    let steps = disjuncts(relation);
    for at in (0..steps.len()).filter(|_| steps.len() > 1) {
        let peeled = close(&steps[at].clone().into(), 0)?;
        if !peeled.is_exact {
            continue;
        }
        let rest = Union::new(relation.space(), [&steps[..at], &steps[at + 1..]].concat());
        for is_mirrored in [false, true] {
            let facing = |relation: &Union| if is_mirrored { relation.reverse() } else { relation.clone() };
            let (repeated, rest) = (facing(&peeled.relation), facing(&rest));
            let strides = then_any(&rest, &repeated)?;
            let strides = close(&strides, if disjuncts(&strides).len() < steps.len() { depth } else { 0 })?;
            if strides.is_exact {
                let paths = then_any(&repeated, &strides.relation)?.union(&strides.relation)?;
                return Ok(Some(Estimate { relation: facing(&paths).coalesce()?, is_exact: true }));
            }
        }
    }
    Ok(None)
}
