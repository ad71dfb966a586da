//! Puts the loops of a band that spans its group in their best order.

use polyloom_presburger::{Dim, Set};
use polyloom_schedule_tree::Node;

use super::Planner;
use super::axis::Axis;
use super::group::{Group, same_axis, sequence};
use super::matrix::{Row, dot};
use super::original::same_body;
use super::strides::{Footprint, Stride};
use crate::{Fusion, Remark, Result};

/// A permutable band with a chosen innermost axis.
pub struct Order {
    /// The other axes, outermost first.
    pub outer: Vec<Axis>,
    pub inner: Axis,
    /// Whether the iterations of the innermost loop are independent.
    pub is_independent: bool,
    /// Whether some access jumps from line to line in the innermost loop.
    pub is_strided: bool,
    /// Whether each statement can have an innermost loop of contiguous vectors.
    pub becomes_vectors: bool,
}

impl Order {
    pub fn axes(&self) -> Vec<Axis> {
        self.outer.iter().chain([&self.inner]).cloned().collect()
    }
}

/// The step that a statement's instance takes when only the axis at `position` advances.
pub fn direction(group: &Group, statement: usize, band: &[Axis], position: usize) -> Option<Row> {
    let others = band.iter().enumerate().filter(|(at, _)| *at != position).map(|(_, axis)| axis);
    let [step] = &group.free_under(statement, others)[..] else { return None };
    let sign = dot(step, &band[position].row(statement)).signum();
    Some(step.iter().map(|entry| entry * sign).collect())
}

/// Whether the statements' innermost loops have the same bounds, so that a common one needs no guard.
/// Each set of them that runs alone in some rows gets its own code, so only a few may differ in their rows.
fn has_one_shape(group: &Group, order: &Order) -> Result<bool> {
    const MAX_RAGGED_STATEMENTS: usize = 4;
    let is_streaming = group.tiled.is_empty() && group.components().len() > 1;
    let may_be_ragged = is_streaming && group.parts.len() <= MAX_RAGGED_STATEMENTS;
    let mut shapes = group
        .statements()
        .map(|s| Ok(group.values(s, &order.axes())?.range()?))
        .collect::<Result<Vec<_>>>()?;
    if may_be_ragged && group.deepest().count() == group.parts.len() {
        let last = group.outer.len() + order.outer.len();
        let rows = shapes.iter().try_fold(Set::universe(shapes[0].space()), |rows, shape| {
            rows.intersect(&shape.project_out(Dim::Set, last, 1)?.add_dims(Dim::Set, 1)?)
        })?;
        shapes = shapes.iter().map(|shape| shape.intersect(&rows)).collect::<Result<_, _>>()?;
    }
    shapes.windows(2).try_fold(true, |all, pair| Ok(all && pair[0].is_equal(&pair[1])?))
}

impl Planner<'_> {
    /// The accesses of the deepest statements, and how each moves along the axis at `position`.
    pub(super) fn strides(&self, group: &Group, band: &[Axis], position: usize) -> Vec<(&Footprint, Stride)> {
        let mut strides = Vec::new();
        for statement in group.deepest() {
            let direction = direction(group, statement, band, position);
            for footprint in self.footprints[statement].iter().filter(|f| !self.is_scalar(f.array)) {
                strides
                    .push((footprint, direction.as_ref().map_or(Stride::Far, |step| footprint.stride(step))));
            }
        }
        strides
    }

    /// Whether the array will be a scalar in the final program.
    pub(super) fn is_scalar(&self, array: usize) -> bool {
        self.arrays[array].rank() == 0 || self.arrays[array].is_private
    }

    pub(super) fn order(&self, group: &Group, band: &[Axis]) -> Result<Order> {
        let mut best: Option<(u32, Order)> = None;
        for position in (0..band.len()).rev() {
            let strides = self.strides(group, band, position);
            let traffic = strides.iter().map(|(footprint, stride)| match stride {
                Stride::Zero => 0,
                Stride::Unit => 4,
                Stride::Backward => 5,
                Stride::Near => 6,
                Stride::Far => 16 << u32::from(footprint.is_write),
            });
            let traffic: u32 = traffic.sum();
            if best.as_ref().is_some_and(|best| best.0 <= traffic / 4) {
                continue;
            }
            let mut outer = band.to_vec();
            let inner = outer.remove(position);
            let within = group.inside_all(&outer)?;
            let is_independent = within.carried(&inner)?.is_none();
            let is_contiguous = strides
                .iter()
                .all(|(_, stride)| matches!(stride, Stride::Zero | Stride::Unit | Stride::Backward));
            // Statements that only feed each other forwards get a vector loop each.
            let mut becomes_vectors = is_contiguous;
            for component in within.components().iter().filter(|_| is_contiguous && !is_independent) {
                becomes_vectors &= component.carried(&inner)?.is_none();
            }
            let is_strided = strides.iter().any(|(_, stride)| *stride == Stride::Far);
            // The rows of a strip fill the lanes, with the other loop around them.
            let is_lanes = self.recipe.across_rows
                && is_strided
                && group.tiled.iter().any(|axis| same_axis(group, axis, &inner));
            let cost = match () {
                () if becomes_vectors => traffic / 4,
                () if is_lanes && is_independent => u32::MAX,
                () => traffic + 4 * u32::from(!is_independent),
            };
            if best.as_ref().is_none_or(|best| cost < best.0) {
                best = Some((cost, Order { outer, inner, is_independent, is_strided, becomes_vectors }));
            }
        }
        Ok(best.expect("a band that spans a loop has an axis").1)
    }

    pub(super) fn nest(&mut self, group: &Group, band: &[Axis]) -> Result<Node> {
        let order = self.order(group, band)?;
        self.note_interchange(group, &order);
        if let Some(split) = self.rows_around_pivot(group, &order.axes())? {
            return Ok(split);
        }
        let is_even = order.is_independent && has_one_shape(group, &order)?;
        let bodies = group.inside_all(&order.outer)?.components();
        let shares_loop = is_even
            || bodies.len() == 1
            || self.are_chains(group, &order)?
            || self.recipe.fusion == Fusion::Max;
        // A chain of operations is slower than any cache, unless the operations are not known at all.
        let is_known = group.statements().all(|s| self.source[s].body.is_some());
        let mut is_recurrence = false;
        for body in bodies.iter().filter(|body| is_known && body.depth() > 0) {
            is_recurrence |= body.carried(&order.inner)?.is_some();
        }
        if !is_recurrence && let Some(steps) = self.stencil(group, &order)? {
            self.outcome.has_stencil = true;
            if self.recipe.jams_steps {
                let tiling = self.tiling(group, &steps.order, true, false)?;
                return self.in_tiles(group, &tiling, |this, tile| this.jammed_steps(tile, &steps));
            }
        }
        let tiling = self.tiling(group, &order, shares_loop, is_recurrence)?;
        self.tiled(group, &tiling, |this, tile| {
            if shares_loop {
                return this.innermost(tile, &order);
            }
            match &tile.components()[..] {
                [_] => this.outer_loop(tile, &order.outer[0]),
                _ => this.in_turn(tile),
            }
        })
    }

    /// Each component after the other, with no attempt to fuse any but recurrences.
    pub(super) fn in_turn(&mut self, whole: &Group) -> Result<Node> {
        let parts = self.with_joined_chains(whole)?;
        let branches = parts.iter().map(|part| Ok((part.statement_filter(), self.component(part)?)));
        Ok(sequence(branches.collect::<Result<_>>()?))
    }

    /// The components of a group, of which neighbouring recurrences have become one.
    pub fn with_joined_chains(&self, whole: &Group) -> Result<Vec<Group>> {
        let mut parts: Vec<Group> = Vec::new();
        for component in whole.components() {
            if let Some(last) = parts.last_mut() {
                let both = whole.select(|s| last.parts.contains_key(&s) || component.parts.contains_key(&s));
                let band = if self.is_one_body(&both) { self.band_of_known_axes(&both)? } else { Vec::new() };
                if !band.is_empty()
                    && both.is_spanned_by(&band)
                    && self.are_chains(&both, &self.order(&both, &band)?)?
                {
                    *last = both;
                    continue;
                }
            }
            parts.push(component);
        }
        Ok(parts)
    }

    fn is_one_body(&self, group: &Group) -> bool {
        let first = group.statements().next();
        first.is_some_and(|first| group.statements().all(|s| same_body(&self.levels, first, s)))
    }

    /// Whether the components are recurrences of one loop of the source. Together, they hide each other's latency.
    fn are_chains(&self, group: &Group, order: &Order) -> Result<bool> {
        let is_moving =
            |(footprint, stride): &(&Footprint, Stride)| !footprint.is_write || *stride != Stride::Zero;
        if order.is_independent
            || !self.is_one_body(group)
            || !self.strides(group, &order.axes(), order.outer.len()).iter().all(is_moving)
        {
            return Ok(false);
        }
        for body in group.inside_all(&order.outer)?.components() {
            if body.carried(&order.inner)?.is_none() {
                return Ok(false);
            }
        }
        has_one_shape(group, order)
    }

    fn note_interchange(&mut self, group: &Group, order: &Order) {
        let axes = order.axes();
        let is_moved = |statement: usize| {
            let Some(step) = direction(group, statement, &axes, order.outer.len()) else { return false };
            let mut loops = self
                .levels
                .iter()
                .filter(|level| self.short_extent(statement, level).is_none())
                .map(|level| level.row(statement))
                .filter(|row| row.iter().any(|c| *c != 0));
            loops.next_back();
            loops.any(|row| dot(&row, &step) != 0)
        };
        if !order.outer.is_empty() && group.deepest().any(is_moved) {
            self.remark(Remark::done(
                self.line(group),
                "interchanged, so that the innermost loop walks along rows",
            ));
        }
    }
}
