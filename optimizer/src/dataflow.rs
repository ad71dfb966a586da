//! Value-based dataflow: which write each read sees (Feautrier, 1991).

use polyloom_presburger::{Dim, Map, UnionMap};

use crate::Result;

/// From each write to the reads that see it, and the reads that see none, with their elements.
///
/// `times` orders the instances. Every write is certain to happen.
pub(crate) fn last_writes(
    reads: &UnionMap,
    writes: &UnionMap,
    times: &UnionMap,
) -> Result<(UnionMap, UnionMap)> {
    let (mut flow, mut unwritten) = (UnionMap::empty(), UnionMap::empty());
    let written_at = writes.reverse().apply_range(times)?;
    for read in reads.maps() {
        let (sink, element) = (UnionMap::from(read.domain_map()?), UnionMap::from(read.range_map()?));
        let mut open = read.wrap();
        let candidates = element.apply_range(&written_at)?.maps();
        if let (Some(candidates), Some(now)) = (candidates.first(), sink.apply_range(times)?.maps().first()) {
            let space = now.space().range();
            for level in (1..=now.dim(Dim::Out)).rev() {
                let just_before =
                    Map::equal_first(&space, level - 1)?.intersect(&Map::lex_gt_first(&space, level)?)?;
                let (last, rest) =
                    candidates.intersect(&now.apply_range(&just_before)?)?.partial_lexmax(&open)?;
                let source = UnionMap::from(last).apply_range(&times.reverse())?;
                flow = flow.union(&source.apply_domain(&sink)?.reverse())?;
                open = rest;
            }
        }
        unwritten = unwritten.add_map(&open.unwrap()?)?;
    }
    Ok((flow.coalesce()?, unwritten))
}
