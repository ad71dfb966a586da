//! A relation as a graph on disjoint sets of points, and Kleene's algorithm for its paths.
//!
//! The nodes are taken in turn. After each, the entry for two nodes holds the paths between them
//! whose inner points all lie in the nodes so far. The only closure that this needs is that of the
//! cycles through the new node, which are in one space.

use std::collections::BTreeMap;

use super::{disjuncts, then_any};
use crate::relation::{Relation, Union};
use crate::{Result, Space, tick};

pub(super) struct Graph {
    pub n_node: usize,
    /// Parts of the relation, each after the nodes that hold its domain and its range.
    edges: Vec<(usize, usize, Relation)>,
}

impl Graph {
    /// The nodes are the spaces.
    pub fn of_spaces(relation: &Union) -> Result<Self> {
        tick(relation.members().len().pow(2) as u64 / 16)?;
        let mut spaces: Vec<Space> = Vec::new();
        let mut node = |space: Space| {
            spaces.iter().position(|known| known.has_equal_tuples(&space)).unwrap_or_else(|| {
                spaces.push(space);
                spaces.len() - 1
            })
        };
        let edge =
            |member: &Relation| (node(member.space.domain()), node(member.space.range()), member.clone());
        let edges = relation.members().iter().map(edge).collect();
        Ok(Self { n_node: spaces.len(), edges })
    }

    /// The nodes are the groups of domains and ranges of disjuncts that overlap.
    pub fn of_regions(relation: &Union) -> Result<Self> {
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
                if ours != theirs
                    && end.space.has_equal_tuples(&earlier.space)
                    && !end.is_disjoint(earlier)?
                {
                    nodes.iter_mut().filter(|node| **node == ours).for_each(|node| *node = theirs);
                }
            }
        }
        let mut distinct = nodes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let node = |end: usize| distinct.partition_point(|node| *node < nodes[end]);
        let edges = disjuncts
            .into_iter()
            .enumerate()
            .map(|(at, step)| (node(2 * at), node(2 * at + 1), step))
            .collect();
        Ok(Self { n_node: distinct.len(), edges })
    }

    /// All paths, unless `close` gives up on some cycles.
    pub fn paths(
        &self,
        is_reversed: bool,
        close: impl Fn(&Union) -> Result<Option<Union>>,
    ) -> Result<Option<Union>> {
        let mut paths: BTreeMap<(usize, usize), Union> = BTreeMap::new();
        for (from, to, step) in &self.edges {
            let known = paths.entry((*from, *to)).or_default();
            *known = known.union(&step.clone().into())?;
        }
        for node in (0..self.n_node).map(|at| if is_reversed { self.n_node - 1 - at } else { at }) {
            tick(1 + paths.len() as u64 / 16)?;
            let Some(cycles) = close(&paths.remove(&(node, node)).unwrap_or_default())? else {
                return Ok(None);
            };
            let (mut arriving, mut leaving) = (Vec::new(), Vec::new());
            for (&(from, to), path) in &mut paths {
                if from == node {
                    leaving.push((to, path.clone()));
                    *path = path.union(&cycles.apply_range(path)?)?.coalesce()?;
                } else if to == node {
                    *path = then_any(path, &cycles)?;
                    arriving.push((from, path.clone()));
                }
            }
            paths.insert((node, node), cycles);
            for (from, first) in &arriving {
                for (to, second) in &leaving {
                    let known = paths.entry((*from, *to)).or_default();
                    *known = known.union(&first.apply_range(second)?)?.coalesce()?;
                }
            }
        }
        let members = paths.values().flat_map(Union::members).cloned().collect();
        Union::new(&Space::unit(), members).coalesce().map(Some)
    }
}
