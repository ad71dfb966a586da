//! Builds the tree: components in order, fused into clusters, each under its band.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, Map, Set, UnionPwAff, UnionSet};
use polyloom_schedule_tree::{self as tree, Node};

use super::Cost;
use super::band::{Band, FusionTarget, Member};
use super::graph::{Edge, Graph, Problem};
use crate::{Error, Fusion, Result};

/// Consecutive components that share a band.
struct Cluster {
    statements: Vec<usize>,
    band: Band,
}

impl Problem<'_> {
    pub fn subtree(&self, graph: Graph) -> Result<Node> {
        polyloom_presburger::tick(1)?;
        if graph.rank() == 0 && !graph.edges.iter().any(|edge| edge.kinds.orders()) {
            return Ok(Node::leaf());
        }
        let clusters = self.clusters(&graph)?;
        let parts: Vec<Vec<usize>> = clusters.iter().map(|cluster| cluster.statements.clone()).collect();
        let mut branches = Vec::new();
        for (cluster, part) in clusters.into_iter().zip(graph.split(&parts)) {
            let filter: UnionSet = cluster.statements.iter().map(|s| self.domains[*s].clone()).collect();
            branches.push((filter.universe(), self.under_band(part, cluster.band)?));
        }
        Ok(Node::in_order(branches))
    }

    fn own_band(&self, graph: &Graph) -> Result<Band> {
        let carries_first =
            self.options.cost == Cost::Uncarried && graph.edges.iter().any(|edge| edge.kinds.orders());
        if carries_first { Ok(Band::default()) } else { self.band_with_live_ranges(graph) }
    }

    fn clusters(&self, graph: &Graph) -> Result<Vec<Cluster>> {
        let components = graph.components();
        if self.options.fusion == Fusion::Max && components.len() > 1 {
            let band = self.own_band(graph)?;
            if !band.members.is_empty() {
                return Ok(vec![Cluster { statements: components.concat(), band }]);
            }
        }
        let mut touching: BTreeMap<usize, Vec<&Edge>> = BTreeMap::new();
        for edge in graph.edges.iter().filter(|edge| edge.from != edge.to) {
            [edge.from, edge.to].into_iter().for_each(|end| touching.entry(end).or_default().push(edge));
        }
        let mut clusters: Vec<Cluster> = Vec::new();
        for (statements, part) in components.iter().zip(graph.split(&components)) {
            let band = self.own_band(&part)?;
            if let Some(last) = clusters.last_mut().filter(|_| self.options.fusion == Fusion::Smart) {
                let is_in_last = |end: usize| {
                    last.band.members.first().is_some_and(|member| member.rows.contains_key(&end))
                };
                let edges = statements.iter().flat_map(|s| touching.get(s)).flatten().copied();
                let edges: Vec<&Edge> =
                    edges.filter(|edge| is_in_last(edge.from) || is_in_last(edge.to)).collect();
                if self.join(last, &part, &band, &edges)? {
                    continue;
                }
            }
            clusters.push(Cluster { statements: statements.clone(), band });
        }
        Ok(clusters)
    }

    /// Extends the cluster's band to `part`, if something is close between them and `part` loses nothing.
    fn join(&self, cluster: &mut Cluster, part: &Graph, own: &Band, edges: &[&Edge]) -> Result<bool> {
        let fits = own.depth == part.rank()
            && own.depth <= cluster.band.members.len()
            && own.parallelism <= cluster.band.parallelism;
        if !fits || !edges.iter().any(|edge| edge.kinds.proximity) {
            return Ok(false);
        }
        // The target's band was not checked against the live ranges that fusion would add to it.
        let mut strict = part.clone();
        strict.edges.iter_mut().for_each(|edge| edge.kinds.validity |= edge.kinds.conditional);
        let joined = self.band(&strict, Some(&FusionTarget { band: &cluster.band, edges }))?;
        if joined.members.is_empty() || joined.depth < own.depth || joined.parallelism < own.parallelism {
            return Ok(false);
        }
        cluster
            .band
            .members
            .iter_mut()
            .zip(joined.members)
            .for_each(|(member, more)| member.rows.extend(more.rows));
        cluster.statements.extend(part.free.keys());
        Ok(true)
    }

    fn under_band(&self, mut graph: Graph, band: Band) -> Result<Node> {
        let is_permutable = !band.members.is_empty();
        let mut members = band.members;
        if !is_permutable {
            graph = self.without_identical_pairs(graph)?;
            if !graph.edges.iter().any(|edge| edge.kinds.orders()) {
                // What is left only asks for closeness, and stands in the way of a band.
                graph.edges.clear();
                return self.subtree(graph);
            }
            let mut rows = self.carrying_member(&graph)?;
            if rows.is_none() {
                graph = self.split_by_direction(graph)?;
                rows = self.carrying_member(&graph)?;
            }
            members.push(Member { rows: rows.ok_or_else(|| unordered(&graph))?, is_coincident: false });
        }
        let child = self.subtree(self.below(&graph, members.iter().map(|member| &member.rows))?)?;
        let mut finished = Vec::new();
        for member in &members {
            let mut functions = member.rows.iter().map(|(statement, row)| self.function(*statement, row));
            let schedule = functions
                .try_fold(UnionPwAff::empty(), |all, one| Ok::<_, Error>(all.union_add(&one?.into())?))?;
            finished.push(tree::Member::new(schedule).with_coincident(member.is_coincident));
        }
        Ok(Node::band(tree::Band::from_members(finished).with_permutable(is_permutable), child))
    }

    /// Splits each edge by the first counter in which its pairs differ, and by the sign of that difference.
    ///
    /// A member must order the rational pairs of an edge too, and some of those can run backwards by less
    /// than one iteration. Each of the new edges has a difference of at least 1, which leaves them out.
    fn split_by_direction(&self, graph: Graph) -> Result<Graph> {
        let mut result = Graph { free: graph.free, edges: Vec::new() };
        for edge in graph.edges {
            let [from, to] = [edge.from, edge.to].map(|statement| self.domains[statement].dim(Dim::Set));
            let mut tied = Set::from(edge.pairs.clone());
            for counter in 0..from.min(to) {
                let [first, second] =
                    [counter, from + counter].map(|at| Aff::var(tied.space(), Dim::Set, at));
                result.add_edges(&edge, &tied.intersect(&first?.ne_set(&second?)?)?)?;
                tied = tied.equate(Dim::Set, counter, Dim::Set, from + counter)?;
            }
            result.add_edges(&edge, &tied)?;
        }
        Ok(result)
    }

    /// An instance need not precede itself, and no member could make it.
    fn without_identical_pairs(&self, graph: Graph) -> Result<Graph> {
        let mut result = Graph { free: graph.free, edges: Vec::new() };
        for edge in graph.edges {
            let same =
                (edge.from == edge.to).then(|| Map::identity(&edge.pairs.space().unwrap()?)).transpose()?;
            match same.map(|same| same.wrap()) {
                Some(same) if !same.is_disjoint(&edge.pairs.clone().into())? => {
                    result.add_edges(&edge, &Set::from(edge.pairs.clone()).subtract(&same)?)?
                }
                _ => result.edges.push(edge),
            }
        }
        Ok(result)
    }
}

fn unordered(graph: &Graph) -> Error {
    let edge = graph.edges.iter().find(|edge| edge.kinds.orders());
    let pairs =
        edge.and_then(|edge| edge.pairs.unwrap().ok()).map_or_else(String::new, |pairs| pairs.to_string());
    Error::invalid(format!("no affine schedule orders the dependences, among them {pairs}"))
}
