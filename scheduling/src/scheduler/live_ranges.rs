//! Conditional validity: a band may reverse the order of live ranges that each stay in one iteration
//! (Verdoolaege and Cohen, "Live-Range Reordering", 2016).

use polyloom_presburger::{Map, Set, UnionMap};

use super::band::Band;
use super::graph::{Graph, Problem};
use crate::Result;

/// The members of `tagged` whose instances are among `pairs`.
fn among(tagged: &UnionMap, pairs: &UnionMap) -> Result<UnionMap> {
    Ok(tagged.intersect(pairs)?.union(&tagged.zip()?.intersect_domain(&pairs.wrap())?.zip()?)?)
}

impl Problem<'_> {
    /// The deepest band that respects the conditional constraints too.
    pub fn band_with_live_ranges(&self, graph: &Graph) -> Result<Band> {
        let mut graph = graph.clone();
        loop {
            let band = self.band(&graph, None)?;
            if !self.tighten(&mut graph, &band)? {
                return Ok(band);
            }
        }
    }

    /// Adds a demand that excludes `band`, if it reverses a pair that it may not.
    fn tighten(&self, graph: &mut Graph, band: &Band) -> Result<bool> {
        let (mut is_changed, mut conditions) = (false, None);
        for position in 0..graph.edges.len() {
            let edge = &graph.edges[position];
            if !edge.kinds.conditional || edge.kinds.validity {
                continue;
            }
            let mut reversed = Set::empty(edge.pairs.space());
            for member in &band.members {
                reversed = reversed.union(&self.pairs_apart(edge, &member.rows, false)?)?;
            }
            if reversed.is_empty()? {
                continue;
            }
            let reversed = among(&self.constraints.conditional_validity, &reversed.unwrap()?.into())?;
            let ranges = &self.constraints.condition;
            let adjacent = ranges
                .intersect_range(&reversed.domain()?)?
                .union(&ranges.intersect_domain(&reversed.range()?)?)?;
            let adjacent = self.instance_pairs(&adjacent)?;
            let tied: &UnionMap = match &conditions {
                Some(known) => known,
                None => conditions.insert(
                    graph
                        .edges
                        .iter()
                        .filter(|e| e.kinds.condition)
                        .map(|e| Ok(e.pairs.unwrap()?.into()))
                        .collect::<Result<Vec<Map>>>()?
                        .into_iter()
                        .collect(),
                ),
            };
            // A live range that an outer node has already spread out cannot be made local.
            if !adjacent.is_subset(tied)? {
                graph.edges[position].kinds.validity = true;
                is_changed = true;
                continue;
            }
            for range in graph.edges.iter_mut().filter(|range| range.kinds.condition && !range.is_local) {
                let own = adjacent.extract_map(&range.pairs.space().unwrap()?).wrap();
                for member in band.members.iter().filter(|_| !own.plain_is_empty()) {
                    if !range.is_local && !self.pairs_apart(range, &member.rows, true)?.is_disjoint(&own)? {
                        (range.is_local, is_changed) = (true, true);
                    }
                }
            }
        }
        Ok(is_changed)
    }

    /// The pairs of different instances of the domain behind tagged pairs.
    fn instance_pairs(&self, tagged: &UnionMap) -> Result<UnionMap> {
        let domain = self.domains.iter().cloned().collect();
        let is_statement =
            |space: &_| self.domains.iter().any(|domain| domain.space().has_equal_tuples(space));
        let pairs = tagged
            .maps()
            .iter()
            .map(|pairs| super::graph::untagged(pairs, is_statement))
            .collect::<Result<UnionMap>>()?;
        Ok(pairs.intersect_domain(&domain)?.intersect_range(&domain)?.subtract(&domain.identity()?)?)
    }
}
