//! The innermost loop: vectors, and unroll-and-jam.

use std::collections::BTreeSet;

use polyloom_presburger::{Dim, Set};
use polyloom_schedule_tree::{LoopType, Node};
use polyloom_scop::{BinaryOp, Body, Expr, ExprKind, LoopMark, Prefetch};

use super::Planner;
use super::axis::{Axis, isolated, marked};
use super::group::Group;

use super::nest::Order;
use super::strides::Stride;
use super::tiles::STRIP_ROWS;
use crate::{Remark, Result};

/// Operations in a jammed body, beyond which registers and the instruction cache run out.
pub const MAX_JAMMED_OPERATIONS: usize = 192;
/// The loops that separate statements with alternative conditions double with each of them.
const MAX_SEPARATED_STATEMENTS: usize = 3;
/// With fewer, a prefetch in each step would be much of the work.
pub const MIN_PREFETCHING_ACCUMULATORS: i64 = 4;

/// Several values of an outer axis in each iteration of the innermost loop.
struct Jam {
    /// The position among the outer axes.
    axis: usize,
    factor: i64,
    /// Whether each copy runs one iteration behind the one before, which makes them independent.
    is_staggered: bool,
    /// The lanes of the vectors that the copies share.
    lanes: Option<u32>,
}

fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

/// Where many statements run under alternative conditions, each mixture of them would get its own loop. This gives
/// instead the values of the outer loops, and of `axis`, at which all run that can run away from the edges.
fn interior_of_many(row: &Group, axis: &Axis) -> Result<Option<Set>> {
    if row.parts.values().filter(|part| part.domain.n_basic_set() > 1).count() <= MAX_SEPARATED_STATEMENTS {
        return Ok(None);
    }
    let values = |s: usize| Ok(row.values(s, std::slice::from_ref(axis))?.range()?.coalesce()?);
    let mut interior: Option<Set> = None;
    for values in row.statements().map(values).collect::<Result<Vec<Set>>>()? {
        // The piece with the fewest bounds, of those that are not flat.
        let mut pieces = Vec::new();
        for piece in values.basic_sets() {
            let bounds = piece.constraints()?;
            pieces.extend(bounds.iter().all(|bound| !bound.is_equality()).then_some((bounds.len(), piece)));
        }
        let Some((_, piece)) = pieces.into_iter().min_by_key(|piece| piece.0) else { continue };
        let smaller =
            interior.as_ref().map_or(Ok(piece.clone().into()), |known| known.intersect(&piece.into()))?;
        interior = if smaller.is_empty()? { interior } else { Some(smaller) };
    }
    Ok(interior)
}

impl Planner<'_> {
    /// Plans a group whose statements share their innermost loop.
    pub(super) fn innermost(&mut self, group: &Group, order: &Order) -> Result<Node> {
        let lanes = self.lanes(group, order, false);
        let row = group.inside_all(&order.outer)?;
        if !order.is_strided
            && !order.is_independent
            && let Some(split) = self.line_around_pivot(&row, &order.inner, lanes)?
        {
            return group.loops(&order.outer, split);
        }
        let lanes = if order.is_independent {
            lanes.map(LoopMark::Vector)
        } else {
            self.lanes(group, order, true).filter(|_| self.is_free_sum(group, order)).map(LoopMark::Sum)
        };
        // A sum that may be reordered waits for nothing. It is left to the C compiler.
        let is_stuck = lanes.is_none() && !self.is_free_sum(group, order);
        if let Some(carried) = row.carried(&order.inner)?.filter(|_| self.options.vectorize && is_stuck) {
            let message = format!("not vectorized: {}", self.example(&carried)?);
            let help = "a loop whose iterations are independent, around this one, would give it vectors or several chains";
            self.remark(Remark::missed(self.line(group), message).with_help(help));
        }
        match self.jam(group, order, lanes)? {
            Some(jam) => self.jammed(group, order, &jam, lanes),
            None => {
                let search = || self.lanes(group, order, true).filter(|_| self.is_search(group, order));
                let mark = lanes.or_else(|| search().map(LoopMark::Search));
                let inner = self.last_loop(&row, &order.inner, mark)?;
                group.loops(&order.outer, inner)
            }
        }
    }

    pub(super) fn last_loop(&mut self, row: &Group, axis: &Axis, lanes: Option<LoopMark>) -> Result<Node> {
        let body = self.one_iteration(&row.inside(axis)?)?;
        let mut band = row.band([axis])?;
        band.members[0].loop_type = LoopType::Separate;
        if let Some(interior) = interior_of_many(row, axis)? {
            band.members[0].loop_type = LoopType::Atomic;
            band = isolated(band, interior);
        } else if let Some(interior) = self.whole_windows(row, axis)? {
            band = isolated(band, interior);
        }
        Ok(marked(lanes, band, body))
    }

    /// The outer axis along which most of the strided accesses are contiguous.
    pub(super) fn across_rows(&self, group: &Group, order: &Order) -> Option<usize> {
        self.best_outer_axis(group, order, |inner, outer| {
            inner == Stride::Far && matches!(outer, Stride::Unit | Stride::Backward | Stride::Near)
        })
    }

    /// The outer axis for which `gains` holds for most accesses, given their two strides.
    fn best_outer_axis(
        &self,
        group: &Group,
        order: &Order,
        gains: impl Fn(Stride, Stride) -> bool,
    ) -> Option<usize> {
        let axes = order.axes();
        let inner = self.strides(group, &axes, order.outer.len());
        let score = |position| {
            self.strides(group, &axes, position)
                .iter()
                .zip(&inner)
                .filter(|(outer, inner)| gains(inner.1, outer.1))
                .count()
        };
        (0..order.outer.len())
            .map(|position| (score(position), position))
            .max()
            .filter(|best| best.0 > 0)
            .map(|best| best.1)
    }

    /// Those of one instance of each statement.
    pub(super) fn operations(&self, group: &Group) -> usize {
        let of = |s: usize| Some(size(&self.source[s].body.as_ref()?.value) * self.instances_in_body(s));
        group.statements().filter_map(of).sum()
    }

    fn jam(&self, group: &Group, order: &Order, lanes: Option<LoopMark>) -> Result<Option<Jam>> {
        let operations = self.operations(group);
        if !self.recipe.jams
            || order.outer.is_empty()
            || operations == 0
            || group.deepest().count() < group.parts.len()
        {
            return Ok(None);
        }
        // Branches that take turns are harder to predict, and each miss stalls all the copies.
        if group.statements().any(|s| self.branches_on_data(s)) {
            return Ok(None);
        }
        let plane = |axis: usize| {
            group.inside_all(
                order.outer.iter().enumerate().filter(|(at, _)| *at != axis).map(|(_, axis)| axis),
            )
        };
        let last = order.outer.len() - 1;
        let (axis, wanted, is_staggered) = if order.is_independent {
            let reused = self
                .best_outer_axis(group, order, |inner, outer| inner != Stride::Zero && outer == Stride::Zero);
            let choice = self.across_rows(group, order).or(reused).map(|axis| (axis, 8));
            // The copies become one iteration, which must stay independent of the next.
            match choice.filter(|_| lanes.is_some()) {
                Some((axis, wanted)) if plane(axis)?.carried(&order.inner)?.is_none() => {
                    (axis, wanted, false)
                }
                _ => return Ok(None),
            }
        } else {
            let mut independent = None;
            for axis in self.across_rows(group, order).into_iter().chain((0..=last).rev()) {
                if independent.is_none() && plane(axis)?.carried(&order.outer[axis])?.is_none() {
                    independent = Some(axis);
                }
            }
            let only_sums = self
                .strides(group, &order.axes(), last + 1)
                .iter()
                .all(|(f, stride)| !f.is_write || *stride == Stride::Zero);
            (independent.unwrap_or(last), if only_sums { 8 } else { 4 }, independent.is_none())
        };
        let across = self.lanes_across_rows(group).filter(|_| !order.is_independent && lanes.is_none());
        if let Some(lanes) = across.filter(|_| self.recipe.across_rows) {
            let factor = STRIP_ROWS;
            return Ok(Some(Jam { axis, factor, is_staggered, lanes: Some(lanes.min(factor as u32)) }));
        }
        let factor = [8, 4, 2]
            .into_iter()
            .find(|factor| *factor <= wanted && *factor as usize * operations <= MAX_JAMMED_OPERATIONS);
        Ok(factor.map(|factor| Jam { axis, factor, is_staggered, lanes: None }))
    }

    /// Rows that lie a large power of two apart fall into one set of L1. Where more are walked at once than that
    /// has ways, and some are written, they evict each other. Only a division would hide that.
    fn avoid_conflicts(&mut self, group: &Group, order: &Order, jam: &Jam) -> Result<()> {
        let strides = self.strides(group, &order.axes(), order.outer.len());
        let walked =
            || strides.iter().filter(|it| matches!(it.1, Stride::Unit | Stride::Backward)).map(|it| it.0);
        let arrays: BTreeSet<usize> =
            walked().map(|f| f.array).filter(|id| self.arrays[*id].rank() > 1).collect();
        let depth = |s: usize| self.source[s].domain.dim(Dim::Set);
        let is_hot = group.statements().map(depth).max() == (0..self.source.len()).map(depth).max();
        let divides = |body: &Body| {
            body.value.any(&mut |part| matches!(part.kind(), ExprKind::Binary(BinaryOp::Div, ..)))
        };
        let cache = self.options.target.caches[0];
        // A wavefront also reads the row before its own, unless its transposes visit each line only a few times.
        let rows =
            jam.factor as u64 * arrays.len() as u64 + u64::from(jam.is_staggered && jam.lanes.is_none());
        let sets_needed = rows.div_ceil(cache.ways.into()).next_power_of_two();
        if sets_needed == 1
            || !is_hot
            || !walked().any(|f| f.is_write)
            || group.statements().flat_map(|s| &self.source[s].body).any(divides)
        {
            return Ok(());
        }
        let pitch = 2 * cache.bytes / u64::from(cache.ways) / sets_needed;
        for array in arrays.into_iter().map(|id| &self.arrays[id]) {
            if let Some(Some(row)) = array.extents.last() {
                let elements = (pitch / u64::from(array.element.bytes())).max(2) as i64;
                self.outcome.requirements.push(row.modulo(elements)?.zero_set()?.complement()?);
            }
        }
        Ok(())
    }

    fn jammed(&mut self, group: &Group, order: &Order, jam: &Jam, lanes: Option<LoopMark>) -> Result<Node> {
        let mut outer = order.outer.clone();
        let axis = outer.remove(jam.axis);
        outer.push(axis.block(jam.factor)?);
        let copy = axis.within(jam.factor)?;
        let inner = if jam.is_staggered { order.inner.plus(&copy)? } else { order.inner.clone() };

        let all: Vec<Axis> = outer.iter().chain([&inner, &copy]).cloned().collect();
        let band = isolated(group.band([&inner])?, group.full_blocks(&all, &[jam.factor])?);

        let body = self.one_iteration(&group.inside_all(&order.axes())?)?;
        let marks = jam.lanes.map(LoopMark::Vector).into_iter().chain([LoopMark::Unroll(jam.factor as u32)]);
        let copies = marked(marks, group.band([&copy])?, body);
        if lanes.is_none() {
            self.avoid_conflicts(group, order, jam)?;
        }
        self.outcome.has_jammed_chains |= lanes.is_none() && self.lanes_across_rows(group).is_some();
        let purpose = if jam.lanes.is_some() {
            "with a row in each lane of a vector"
        } else if lanes.is_some() {
            "to reuse what is in registers"
        } else {
            "so that the copies hide each other's latency"
        };
        self.remark(Remark::done(
            self.line(group),
            format!("unrolled {} times and jammed, {purpose}", jam.factor),
        ));
        // Short rows end before the processor has noticed the walk along them.
        let strides = self.strides(group, &order.axes(), order.outer.len());
        let sums = strides.iter().filter(|(f, stride)| f.is_write && *stride == Stride::Zero).count() as i64;
        let prefetches = lanes.is_none() && sums * jam.factor >= MIN_PREFETCHING_ACCUMULATORS;
        let rows = prefetches.then_some(LoopMark::Prefetch(Prefetch::Rows));
        group.loops(&outer, marked(lanes.or(rows), band, copies))
    }
}
