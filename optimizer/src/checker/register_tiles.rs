//! The copy-in and copy-out of a partial register tile.
//!
//! The backend copies the elements of the tile's points into a whole tile, runs every step on all of that,
//! and copies the same elements back. Suppose that one statement runs below the mark, and that
//!
//! 1. two of its instances in one tile write the same element exactly if they have the same row and column;
//! 2. it reads no other element of that array;
//! 3. it cannot trap;
//! 4. where data leads to an operand, no row is missing between two others.
//!
//! By (1) each element has one stand-in, which gets the same updates in the same order. By (2) nothing
//! looks at an element while it is stale. The extra points write only stand-ins that are not copied
//! back, and by (3) do nothing else. They load what the first or the last row does, or what lies between.

use polyloom_presburger::{Dim, Map};
use polyloom_scop::{Access, Layout};

use super::events::{Leaf, Timeline};
use super::require;
use crate::{Error, Result};

impl Timeline<'_> {
    pub fn check_register_tiles(&self) -> Result<()> {
        self.leaves.iter().try_for_each(|leaf| leaf.tile.map_or(Ok(()), |first| self.check_tile(leaf, first)))
    }

    /// The tile's steps begin at the coordinate `first`. The last two are its rows and its columns.
    fn check_tile(&self, leaf: &Leaf, first: usize) -> Result<()> {
        let statement = self.statement(leaf);
        let fault = |what: &str| format!("the register tile of {} {what}", statement.name);
        let is_alone = self.leaves.iter().filter(|other| other.path == leaf.path).count() == 1;
        let unrolled: Vec<usize> = leaf.unrolled.iter().copied().filter(|at| *at >= first).collect();
        let is_nest = leaf.path[first..].iter().all(Option::is_none)
            && matches!(unrolled[..], [rows, columns] if [rows + 2, columns + 1] == [leaf.path.len(); 2]);
        require(is_alone && is_nest, || fault("is no perfect nest around it"))?;
        let body = statement.body.as_ref().ok_or_else(|| Error::invalid(fault("has no body")))?;

        let write = &statement.accesses[body.target];
        let touched = leaf.instances.apply_range(&write.relation)?;
        let same_tile = Map::equal_first(&self.time, first)?;
        let mut same_point = same_tile.clone();
        for coordinate in unrolled {
            same_point = same_point.equate(Dim::In, coordinate, Dim::Out, coordinate)?;
        }
        let meetings = touched.apply_range(&touched.reverse())?.intersect(&same_tile)?;
        require(meetings.is_subset(&same_point)?, || fault("has two points for one element"))?;
        let elements = touched.reverse().apply_range(&same_point)?.apply_range(&touched)?;
        let same_element = Map::equal_first(elements.space(), elements.dim(Dim::In))?;
        require(elements.is_subset(&same_element)?, || fault("has a point that moves"))?;

        for other in statement.accesses.iter().filter(|other| other.array == write.array) {
            let is_own = other.relation.plain_is_equal(&write.relation)
                || other.relation.intersect_domain(&leaf.domain)?.is_subset(&write.relation)?;
            require(is_own, || fault("reads an element of another point"))?;
        }
        let is_indirect = |access: &Access| {
            access.data_subscripts().next().is_some()
                || matches!(self.program.arrays[access.array.0].layout, Layout::Rows { .. })
        };
        if statement.accesses.iter().any(is_indirect) {
            let row = leaf.path.len() - 2;
            let times = leaf.instances.domain()?;
            let rows = times.project_out(Dim::Set, row + 1, times.dim(Dim::Set) - row - 1)?;
            let same_step = Map::equal_first(rows.space(), row)?;
            let later = same_step.order_lt(Dim::In, row, Dim::Out, row)?;
            let between = rows.apply(&later)?.intersect(&rows.apply(&later.reverse())?)?;
            require(between.is_subset(&rows)?, || fault("skips a row"))?;
        }
        let subscripts = statement.accesses.iter().flat_map(Access::data_subscripts);
        let mut parts = body.guard.iter().chain([&body.value]).chain(subscripts);
        let can_trap = parts.any(|expr| expr.any(&mut |part| part.can_trap() || part.divides_by_data()));
        require(!can_trap, || fault("can trap"))
    }
}
