//! Verifies a claim of where a read gets its values.
//!
//! A witness pairs instances of the read with the writes that they see. It is true of a program if each
//! such write goes to the element that is read, runs before the read, and has no other write to that
//! element between itself and the read. An instance that has no pair sees the first value of its
//! element, so no write to that element may run before it.

use polyloom_presburger::{Dim, Map, Set, UnionMap};
use polyloom_scop::Access;

use super::events::{Leaf, Timeline};
use super::require;
use crate::Result;
use crate::dataflow::{Accesses, Order};

pub struct Witness {
    statement: usize,
    /// From writes to the instances that see them, both by their names in the region.
    flow: UnionMap,
    /// From the other instances to the elements whose first values they see.
    first_values: Map,
}

/// The parts of `pairs`, from times of `first` to times of `second`, in which the first is earlier.
/// With `or_tied`, also those that the tree does not order.
fn earlier(pairs: &Map, [first, second]: [&Leaf; 2], or_tied: bool) -> Result<Vec<Map>> {
    let (time, common) = (pairs.space().domain(), first.common(second));
    let tied_until = |level| Ok::<_, crate::Error>(pairs.intersect(&Map::equal_first(&time, level)?)?);
    let mut parts = Vec::new();
    for level in (0..common).filter(|level| first.path[*level].is_none()) {
        parts.push(tied_until(level)?.intersect(&Map::lex_lt_first(&time, level + 1)?)?);
    }
    if first.path.get(common).zip(second.path.get(common)).map_or(or_tied, |(a, b)| a < b) {
        parts.push(tied_until(common)?);
    }
    let mut found = Vec::new();
    for part in parts {
        if !part.is_empty()? {
            found.push(part);
        }
    }
    Ok(found)
}

impl Witness {
    /// Asks dataflow analysis, in the order of the region.
    pub fn guess(region: &Timeline, statement: usize, read: &Access) -> Result<Self> {
        let reader = &region.program.statements[statement];
        require(read.relation.is_single_valued()?, || format!("{} reads an unknown element", reader.name))?;
        let made = |access: &Access, domain: &Set| {
            access.relation.intersect_domain(domain)?.intersect_params(region.parameters)
        };
        let reads = made(read, &reader.domain)?;
        let mut accesses = Accesses::new(reads.clone().into());
        for (leaf, write) in region.writes(read.array.0) {
            accesses.must_sources = accesses.must_sources.add_map(&made(write, &leaf.domain)?)?;
        }
        let flow = accesses.flow(&Order::Tree(region.program.schedule.clone()))?.must_pairs()?;
        let first_values = reads.subtract_domain(&flow.range()?.extract_set(reader.domain.space()))?;
        Ok(Self { statement, flow, first_values })
    }

    /// Succeeds if it is true of `read`, which need not be one of the statement's own accesses.
    pub fn check(&self, timeline: &Timeline, read: &Access) -> Result<()> {
        let (array, name) = (read.array.0, &timeline.program.statements[self.statement].name);
        let complaint = || format!("{name} reads another value of `{}`", timeline.program.arrays[array].name);
        let elements = UnionMap::from(read.relation.clone());
        require(UnionMap::from(self.first_values.clone()).is_subset(&elements)?, complaint)?;
        let stores = timeline.writes(array).map(|(leaf, write)| {
            let name = timeline.origins(leaf).tuple_id(Dim::Out).cloned().unwrap_or("".into());
            Ok(write.relation.intersect_domain(&leaf.domain)?.set_tuple_id(Dim::In, &name))
        });
        let stores = stores.collect::<Result<UnionMap>>()?.intersect_params(timeline.parameters)?;
        require(self.flow.is_subset(&stores.apply_range(&elements.reverse())?)?, complaint)?;

        for reader in timeline.leaves.iter().filter(|leaf| leaf.origin == Some(self.statement)) {
            let mut renamed = read.clone();
            renamed.relation =
                read.relation.set_tuple_id(Dim::In, &timeline.statement(reader).name[..].into());
            let mut overwrites = Vec::new();
            for (other, write) in timeline.writes(array) {
                let meetings = Timeline::meetings((other, write), (reader, &renamed))?;
                // An instance reads before it writes.
                let parts = earlier(&meetings, [other, reader], !std::ptr::eq(other, reader))?;
                overwrites.extend(parts.into_iter().map(|part| (other, part)));
            }
            let times = timeline.origins(reader).reverse();
            let unsourced = self.first_values.domain()?.apply(&times)?;
            for (_, part) in &overwrites {
                require(part.intersect_range(&unsourced)?.is_empty()?, complaint)?;
            }
            for (writer, _) in timeline.writes(array) {
                let flow = UnionMap::from(timeline.origins(writer)).apply_range(&self.flow)?;
                let flow =
                    flow.apply_range(&times.clone().into())?.extract_map(&timeline.time.map_from_set());
                if flow.is_empty()? {
                    continue;
                }
                require(earlier(&flow.reverse(), [reader, writer], true)?.is_empty(), complaint)?;
                for (other, part) in &overwrites {
                    let rivals = flow.apply_range(&part.reverse())?;
                    let between = earlier(&rivals, [writer, other], !std::ptr::eq(writer, *other))?;
                    require(between.is_empty(), complaint)?;
                }
                timeline.check_private_flow(array, [writer, reader], &flow)?;
            }
        }
        Ok(())
    }
}

/// From the instances that no write to the same element follows, to their elements.
pub fn final_writes(timeline: &Timeline, array: usize) -> Result<UnionMap> {
    let mut last = Vec::new();
    for (leaf, write) in timeline.writes(array) {
        let mut elements = write.relation.intersect_domain(&leaf.domain)?;
        for other in timeline.writes(array) {
            for part in earlier(&Timeline::meetings((leaf, write), other)?, [leaf, other.0], false)? {
                elements = elements.subtract_domain(&part.domain()?.apply(&leaf.instances)?)?;
            }
        }
        last.push(elements);
    }
    Ok(last.into_iter().collect())
}
