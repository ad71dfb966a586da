//! Decides on tiles for the caches and for threads, and builds their loops.

use std::collections::BTreeSet;

use polyloom_presburger::{Dim, Set};
use polyloom_schedule_tree::Node;
use polyloom_scop::Target;

use super::Planner;
use super::axis::{Axis, isolated, marked};
use super::group::{Group, same_axis};
use super::nest::Order;
use crate::{Remark, Result};

/// Rows that fused nests process in turn. A multiple of every unroll factor.
pub const STRIP_ROWS: i64 = 8;
/// Rows that a thread takes at once, so that few cache lines have two writers.
pub const THREAD_ROWS: i64 = 4 * STRIP_ROWS;
/// Bytes of one row of a tile: long enough for the prefetchers, and to hide a vector loop's remainder.
const ROW_BYTES: i64 = 4096;
/// Steps of a reuse loop, such as time, that share a tile.
const REUSE_STEPS: i64 = 32;

/// Axes and the size of their tiles, outermost first.
pub type Tiling = Vec<(Axis, i64)>;

/// The size of the cache at `level`, or of the last one that the target names.
pub fn cache_bytes(target: &Target, level: usize) -> i64 {
    target.caches.get(level).or(target.caches.last()).map_or(1 << 15, |cache| cache.bytes.min(1 << 40) as i64)
}

fn power_of_two_below(number: i64) -> i64 {
    1 << number.max(1).ilog2()
}

/// Gives the outermost loops of a tile code of their own for the tiles in `full`.
fn with_full_tiles(node: &Node, full: &Set) -> Result<Node> {
    Ok(match node.as_band() {
        Some(band) if band.isolate.is_some() => node.clone(),
        Some(band) => Node::band(
            isolated(band.clone(), full.add_dims(Dim::Set, band.members.len())?),
            node.children()[0].clone(),
        ),
        None => node.with_children(
            node.children().iter().map(|child| with_full_tiles(child, full)).collect::<Result<Vec<_>>>()?,
        ),
    })
}

impl Planner<'_> {
    /// Whether the deepest statements touch fewer elements than they have instances, by a whole loop.
    pub(super) fn has_reuse(&self, group: &Group) -> bool {
        let reuses = |s: usize| {
            self.footprints[s]
                .iter()
                .all(|f| self.is_scalar(f.array) || !f.reuse(&group.parts[&s].free).is_empty())
        };
        group.depth() > 1 && group.deepest().all(reuses)
    }

    pub(super) fn user_tiling(&self, axes: &[Axis]) -> Option<Tiling> {
        let sizes = &self.options.tile_sizes;
        let repeated = sizes.iter().chain(std::iter::repeat(sizes.last()?));
        Some(axes.iter().cloned().zip(repeated.map(|size| i64::from(*size).max(1))).collect())
    }

    pub(super) fn tiling(
        &mut self,
        group: &Group,
        order: &Order,
        shares_loop: bool,
        is_recurrence: bool,
    ) -> Result<Tiling> {
        let axes = order.axes();
        if !group.tiled.is_empty() {
            return Ok(Tiling::new());
        }
        let mut independent = None;
        for axis in axes.iter().filter(|_| self.wants_threads(group)) {
            if independent.is_none() && group.carried(axis)?.is_none() {
                independent = Some(axis);
            }
        }
        let needs_wavefront = self.wants_threads(group) && independent.is_none() && axes.len() > 1;
        let is_fused = !shares_loop && group.components().len() > 1;
        let sizes = self.cache_sizes(group, order);
        let (tiling, purpose) = match self.user_tiling(&axes) {
            _ if !self.recipe.tiles => (Tiling::new(), ""),
            Some(tiling) => (tiling, "as asked"),
            None if self.has_reuse(group) && (!is_recurrence || needs_wavefront) => {
                (axes.iter().cloned().zip(sizes).collect(), "for reuse")
            }
            None if order.is_strided && axes.len() > 1 && !is_recurrence => {
                (self.square_tiles(group, order), "to use whole cache lines")
            }
            None if is_fused => {
                (self.strips(&order.outer, Some(&order.inner)), "to keep shared rows in the cache")
            }
            None if needs_wavefront && !is_recurrence => (Tiling::new(), ""),
            None if needs_wavefront => {
                // A diagonal has as many tiles as a row does.
                let sizes = sizes.into_iter().map(|size| size.min(ROW_BYTES / 8));
                (axes.iter().cloned().zip(sizes).collect(), "for threads")
            }
            None => (Tiling::new(), ""),
        };
        if tiling.is_empty() {
            let size = |axis: &Axis| match order
                .outer
                .iter()
                .position(|outer| std::ptr::eq(outer, axis) || same_axis(group, outer, axis))
            {
                Some(at) if at + 1 < order.outer.len() => 1,
                Some(_) => THREAD_ROWS,
                None if order.outer.is_empty() => 16 * ROW_BYTES,
                None => ROW_BYTES / 8,
            };
            return Ok(independent.map(|axis| (axis.clone(), size(axis))).into_iter().collect());
        }
        let sizes: Vec<_> = tiling.iter().map(|tile| tile.1.to_string()).collect();
        self.remark(Remark::done(self.line(group), format!("tiled {} {purpose}", sizes.join(" x "))));
        Ok(tiling)
    }

    /// Bytes that one point of the deepest statements keeps in the cache.
    pub fn bytes_per_point(&self, group: &Group) -> i64 {
        let footprints =
            group.deepest().flat_map(|s| &self.footprints[s]).filter(|f| !self.is_scalar(f.array));
        footprints
            .map(|f| (f.array, f.bytes, f.buffer()))
            .collect::<BTreeSet<_>>()
            .iter()
            .map(|array| array.1)
            .sum::<i64>()
            .max(1)
    }

    /// Sizes with which one step of the outermost axis stays in a cache: the first level for a line,
    /// the second for a plane. A volume that small would be all surface, so it may use the third.
    fn cache_sizes(&self, group: &Group, order: &Order) -> Vec<i64> {
        let (point, target) = (self.bytes_per_point(group), &self.options.target);
        let element = group.deepest().flat_map(|s| &self.footprints[s]).map(|f| f.bytes).max().unwrap_or(8);
        let row = ROW_BYTES / element;
        match order.outer.len() {
            0 | 1 => vec![2 * REUSE_STEPS, power_of_two_below(cache_bytes(target, 0) / 2 / point).max(64)],
            2 => vec![
                REUSE_STEPS,
                power_of_two_below(cache_bytes(target, 1) / 2 / (point * row)).clamp(STRIP_ROWS, 64),
                row,
            ],
            outer => std::iter::repeat_n(2 * STRIP_ROWS, outer).chain([row]).collect(),
        }
    }

    /// Tiles over the innermost axis and over the one along which the strided accesses are contiguous.
    fn square_tiles(&self, group: &Group, order: &Order) -> Tiling {
        let side = power_of_two_below(
            (cache_bytes(&self.options.target, 1) / 4 / self.bytes_per_point(group)).isqrt(),
        )
        .clamp(16, 128);
        let across = self.across_rows(group, order);
        let size = |at: usize| if Some(at) == across || at == order.outer.len() { side } else { 1 };
        order.axes().into_iter().enumerate().map(|(at, axis)| (axis, size(at))).collect()
    }

    /// Strips of a few rows; if there are no rows, pieces of the line.
    pub(super) fn strips(&self, outer: &[Axis], line: Option<&Axis>) -> Tiling {
        let Some((rows, planes)) = outer.split_last() else {
            return line.map(|axis| (axis.clone(), ROW_BYTES / 4)).into_iter().collect();
        };
        planes.iter().map(|axis| (axis.clone(), 1)).chain([(rows.clone(), STRIP_ROWS)]).collect()
    }

    /// The same as [`Self::in_tiles`], with code of its own for the full tiles.
    pub(super) fn tiled(
        &mut self,
        group: &Group,
        tiling: &Tiling,
        points: impl FnOnce(&mut Self, &Group) -> Result<Node>,
    ) -> Result<Node> {
        self.in_tiles(group, tiling, |this, tile| {
            let child = points(this, tile)?;
            let (axes, sizes): (Vec<Axis>, Vec<i64>) = tiling.iter().cloned().unzip();
            if axes.len() < 2 || !group.is_spanned_by(&axes) {
                return Ok(child);
            }
            let positions =
                tiling.iter().map(|(axis, size)| axis.within(*size)).collect::<Result<Vec<_>>>()?;
            with_full_tiles(&child, &tile.full_blocks(&positions, &sizes)?)
        })
    }

    /// Loops over the tiles around what `points` makes of one tile. With threads, an independent
    /// axis goes first; failing that, the tiles of one diagonal run at once.
    pub(super) fn in_tiles(
        &mut self,
        group: &Group,
        tiling: &Tiling,
        points: impl FnOnce(&mut Self, &Group) -> Result<Node>,
    ) -> Result<Node> {
        let mut loops = tiling.iter().map(|(axis, size)| axis.block(*size)).collect::<Result<Vec<_>>>()?;
        let mut parallel = None;
        for (position, (axis, _)) in tiling.iter().enumerate().filter(|_| self.wants_threads(group)) {
            if parallel.is_none() && group.carried(axis)?.is_none() {
                loops[..=position].rotate_right(1);
                parallel = Some(0);
            }
        }
        if self.wants_threads(group) && parallel.is_none() && loops.len() > 1 {
            loops[0] = loops[0].plus(&loops[1])?;
            parallel = Some(1);
        }
        let mut tile = group.clone();
        tile.outer.extend(loops.iter().cloned());
        tile.tiled.extend(tiling.iter().map(|tile| tile.0.clone()));
        tile.is_threaded |= parallel.is_some();
        let child = points(self, &tile)?;
        let (serial, threaded) = loops.split_at(parallel.unwrap_or(loops.len()));
        let child = match threaded {
            [] => child,
            _ => marked(self.thread_mark(group, true), group.band(threaded)?, child),
        };
        Ok(if serial.is_empty() {
            child
        } else {
            Node::band(group.band(serial)?.with_permutable(parallel.is_none()), child)
        })
    }
}
