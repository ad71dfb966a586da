//! Copies whose operands change before they are used.
//!
//! The read is then made when the copy runs. It sees what it sees in the region if it keeps its order with
//! every write to its element, as the writes keep theirs. So the copy takes the reader's place in those conflicts.

use polyloom_presburger::{Map, UnionMap};
use polyloom_schedule_tree::{Kind, ScheduleTree};
use polyloom_scop::{Program, Storage};

use super::events::Timeline;
use super::{in_source_order, require};
use crate::{Error, Result};

/// Some instances of a read in the region, which a copy makes for them.
pub struct Snapshot {
    pub statement: usize,
    pub access: usize,
    /// From those instances to the copy's.
    pub seen: Map,
    /// Whether they make the read in no other way.
    pub is_sole: bool,
}

/// A tree in which the copies are instances like any other, and the pairs with them that it must order.
pub fn conflicts(
    version: &Timeline,
    unfolded: &Program,
    snapshots: &[Snapshot],
) -> Result<(ScheduleTree, UnionMap)> {
    let (tree, mut pairs) = (&version.program.schedule, UnionMap::empty());
    let stale = || "a buffer may be stale".to_owned();
    let top = &tree.root().children()[0];
    let Kind::Extension(added) = top.kind() else { return Err(Error::invalid(stale())) };
    let added = added.range()?;
    for Snapshot { statement, access, seen, .. } in snapshots {
        let read = &unfolded.statements[*statement].accesses[*access];
        let array = &unfolded.arrays[read.array.0];
        let is_shared = matches!(array.storage, Storage::Memory { .. }) && !array.is_private;
        require(is_shared && seen.range()?.is_subset(&added.extract_set(&seen.space().range()))?, stale)?;
        let mut writes = UnionMap::empty();
        for statement in &unfolded.statements {
            for write in statement.accesses.iter().filter(|it| it.array == read.array && it.is_write()) {
                writes = writes.add_map(&write.relation.intersect_domain(&statement.domain)?)?;
            }
        }
        let reads = read.relation.intersect_domain(&seen.domain()?)?.intersect_params(version.parameters)?;
        let (meetings, seen) = (writes.apply_range(&reads.reverse().into())?, UnionMap::from(seen.clone()));
        pairs = pairs.union(&in_source_order(unfolded, &meetings)?.apply_range(&seen)?)?;
        pairs = pairs.union(&in_source_order(unfolded, &meetings.reverse())?.apply_domain(&seen)?)?;
    }
    Ok((ScheduleTree::new(tree.domain().union(&added)?, top.children()[0].clone())?, pairs))
}

/// The region without the reads that only snapshots make.
pub fn without_their_reads(unfolded: &Program, snapshots: &[Snapshot]) -> Result<Program> {
    let mut rest = unfolded.clone();
    for snapshot in snapshots.iter().filter(|snapshot| snapshot.is_sole) {
        let read = &mut rest.statements[snapshot.statement].accesses[snapshot.access];
        read.relation = read.relation.subtract_domain(&snapshot.seen.domain()?)?.coalesce()?;
    }
    Ok(rest)
}
