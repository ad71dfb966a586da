//! Several steps of a stencil in registers.
//!
//! The sweeps of one time step, or two steps of a lone sweep, share their innermost loop. Each runs a whole number of
//! vectors behind those that it depends on. All stores then line up, and a later sweep finds what the earlier
//! ones have just computed in registers.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, PwAff, Set, Space, UnionSet};
use polyloom_schedule_tree::{LoopType, Node};
use polyloom_scop::LoopMark;

use super::Planner;
use super::axis::{Axis, marked};
use super::group::{Group, sequence};
use super::innermost::MAX_JAMMED_OPERATIONS;
use super::lanes::widths;
use super::nest::Order;
use super::original::same_body;
use super::strides::Stride;
use crate::{Remark, Result};

/// Narrower lanes cross the halves of a register at a higher cost than that of a load.
const MIN_LANE_BYTES: u32 = 4;

/// Bytes by which a row's length must differ from a multiple of one way of L1.
const MIN_ROW_OFFSET: u64 = 128;

/// A stencil's band, and the block of it that one iteration of the innermost loop computes.
pub struct Steps {
    /// Time comes first. The innermost axis is the column that a statement writes, plus whole vectors.
    pub order: Order,
    steps: i64,
    rows: i64,
    lanes: u32,
}

/// The vectors by which one statement must trail another that it depends on.
struct Delay {
    from: usize,
    to: usize,
    vectors: i64,
    is_within_step: bool,
}

impl Planner<'_> {
    /// The block for a group whose outermost axis repeats sweeps of independent instances.
    pub(super) fn stencil(&self, group: &Group, order: &Order) -> Result<Option<Steps>> {
        let [time, space @ ..] = &order.outer[..] else { return Ok(None) };
        let is_plain = |s: usize| {
            let is_wide = |body: &polyloom_scop::Body| widths(&body.value).0 >= MIN_LANE_BYTES;
            self.source[s].body.as_ref().is_some_and(is_wide) && !self.branches_on_data(s)
        };
        let strides = self.strides(group, &order.axes(), order.outer.len());
        // In a volume, a sweep trails the one before by a whole plane, and finds next to nothing in registers.
        if space.len() > 1
            || !group.tiled.is_empty()
            || !self.has_reuse(group)
            || !group.statements().all(is_plain)
            || !strides.iter().all(|(_, stride)| matches!(stride, Stride::Zero | Stride::Unit))
        {
            return Ok(None);
        }
        let Some(lanes) = self.lanes(group, order, false) else { return Ok(None) };
        let sweeps = group.inside(time)?.components();
        for (sweep, axis) in
            sweeps.iter().flat_map(|it| space.iter().chain([&order.inner]).map(move |a| (it, a)))
        {
            if sweep.carried(axis)?.is_some() {
                return Ok(None);
            }
        }
        let steps = if sweeps.len() == 1 { 2 } else { 1 };
        let fits = |rows: &i64| (steps * rows) as usize * self.operations(group) <= MAX_JAMMED_OPERATIONS;
        let Some(rows) = (1..=if space.is_empty() { 1 } else { 2 }).rfind(fits) else { return Ok(None) };
        let Some(inner) = self.lagging_columns(group, time, &sweeps, lanes.into())? else { return Ok(None) };
        let order = Order { outer: order.outer.clone(), inner, ..*order };
        let is_band = group.is_spanned_by(&order.axes()) && group.allows(&order.inner)?;
        Ok(is_band.then_some(Steps { order, steps, rows, lanes }))
    }

    /// The column that a statement writes. A temporary takes that of a statement in its loop body.
    fn column(&self, sweep: &Group, statement: usize) -> Result<Option<Aff>> {
        let mates = sweep.statements().filter(|s| same_body(&self.levels, statement, *s));
        let mut accesses = [statement].into_iter().chain(mates).flat_map(|s| &self.footprints[s]);
        let target = accesses.find(|f| f.is_write && !self.is_scalar(f.array));
        let column = target.and_then(|f| f.subscript(f.subscripts.len() - 1));
        let domain = &self.source[statement].domain;
        let column = column.filter(|it| it.dim(Dim::In) == domain.dim(Dim::Set));
        Ok(column.zip(domain.tuple_id()).map(|(it, name)| it.set_domain_tuple_id(name)).transpose()?)
    }

    /// The column that each instance writes, plus the fewest vectors for each sweep and for each step with which
    /// no dependence goes backwards. There is none unless some sweep reads its neighbours.
    fn lagging_columns(
        &self,
        group: &Group,
        time: &Axis,
        sweeps: &[Group],
        lanes: i64,
    ) -> Result<Option<Axis>> {
        let mut columns = Axis::default();
        for sweep in sweeps {
            for statement in sweep.statements() {
                let Some(column) = self.column(sweep, statement)? else { return Ok(None) };
                columns.0.insert(statement, column);
            }
        }
        let mut delays = Vec::new();
        for dependence in &group.dependences {
            let Some((least, _)) = dependence.distance_range(&columns)? else { return Ok(None) };
            let (from, to, vectors) = (dependence.from, dependence.to, ((-least).max(0) + lanes - 1) / lanes);
            delays.push(Delay {
                from,
                to,
                vectors,
                is_within_step: !dependence.tied(time)?.pairs.is_empty()?,
            });
        }
        let mut lags: BTreeMap<usize, i64> = BTreeMap::new();
        for sweep in sweeps {
            let feeding =
                delays.iter().filter(|delay| delay.is_within_step && sweep.parts.contains_key(&delay.to));
            let lag = feeding.filter_map(|delay| Some(lags.get(&delay.from)? + delay.vectors)).max();
            lags.extend(sweep.statements().map(|s| (s, lag.unwrap_or(0))));
        }
        let each_step = delays.iter().map(|delay| lags[&delay.from] + delay.vectors - lags[&delay.to]).max();
        let Some(each_step) = each_step.filter(|vectors| *vectors > 0) else { return Ok(None) };
        columns.0.iter_mut().for_each(|(s, column)| *column = column.add_constant(lanes * lags[s]));
        Ok(Some(columns.plus(&time.map(|step| Ok(step.scale(lanes * each_step)))?)?))
    }

    /// The parameters for which neighbouring rows fall into different sets of L1. Elsewhere the rows of all sweeps
    /// evict each other, and a trailing load is mistaken for one of the latest stores.
    fn rows_lie_apart(&self, group: &Group) -> Result<Set> {
        let (cache, mut apart) = (self.options.target.caches[0], Set::universe(&Space::unit()));
        let footprints =
            group.deepest().flat_map(|s| &self.footprints[s]).filter(|f| !self.is_scalar(f.array));
        for array in footprints.map(|f| &self.arrays[f.array]) {
            let [_, .., Some(row)] = &array.extents[..] else { continue };
            let [way, near] = [cache.bytes / u64::from(cache.ways), MIN_ROW_OFFSET]
                .map(|bytes| (bytes / u64::from(array.element.bytes())).clamp(1, 1 << 20) as i64);
            let offset = row.add_constant(near - 1).modulo(way)?;
            // A bound of its own on short rows lets loop generation order the ends of the sweeps.
            for length in [&offset.add_constant(1), row] {
                apart = apart.intersect(&length.add_constant(-2 * near).nonneg_set()?)?.coalesce()?;
            }
        }
        Ok(apart)
    }

    /// The loops over the blocks of a tile, around the unrolled code of one.
    pub(super) fn jammed_steps(&mut self, tile: &Group, block: &Steps) -> Result<Node> {
        let Steps { ref order, steps, rows, lanes } = *block;
        let (mut loops, time) = (order.outer.clone(), &order.outer[0]);
        let (mut positions, mut extents) = (Vec::new(), Vec::new());
        for (at, size) in [(0, steps), (loops.len() - 1, rows)].into_iter().filter(|(_, size)| *size > 1) {
            loops[at] = order.outer[at].block(size)?;
            positions.push(order.outer[at].within(size)?);
            extents.push(size);
        }
        let row = positions.last().filter(|_| rows > 1);
        let (mut jammed, mut in_turn, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        for step in 0..steps {
            for sweep in tile.inside(time)?.components() {
                let in_step =
                    |s: usize| Ok(PwAff::from(time.of(s).add_constant(-step).modulo(steps)?).zero_set()?);
                let filter: UnionSet = sweep.statements().map(in_step).collect::<Result<_>>()?;
                let body = self.one_iteration(&sweep.inside_all(&order.axes())?)?;
                // A plain vector loop is aligned and interleaved, which is not worth its code at an edge.
                for (branches, mark) in
                    [(&mut in_turn, LoopMark::Vector(lanes)), (&mut edges, LoopMark::Lockstep(lanes))]
                {
                    let alone = marked([mark], sweep.band([&order.inner])?, body.clone());
                    branches.push((filter.clone(), sweep.loops(row.cloned().as_slice(), alone)?));
                }
                jammed.push((
                    filter,
                    match row {
                        Some(row) => marked([LoopMark::Unroll(rows as u32)], sweep.band([row])?, body),
                        None => body,
                    },
                ));
            }
        }
        let message = format!("jammed {} sweeps, which meet in registers", jammed.len());
        self.remark(Remark::done(self.line(tile), message));
        let mut columns = tile.band([&order.inner])?;
        columns.members[0].loop_type = LoopType::Separate;
        let jammed = marked([LoopMark::Lockstep(lanes)], columns, sequence(jammed));
        if positions.is_empty() {
            return tile.loops(&loops, jammed);
        }
        // A block that lacks a row or a step would read vectors that overlap its own stores.
        let full = tile.full_blocks(&[&loops[..], &positions].concat(), &extents)?;
        let in_full = |s: usize| Ok(tile.values(s, &loops)?.intersect_range(&full)?.domain()?.coalesce()?);
        let whole: UnionSet = tile.statements().map(in_full).collect::<Result<_>>()?;
        let partial = tile.filter().subtract(&whole)?.coalesce()?;
        let apart = self.rows_lie_apart(tile)?;
        let [spread, crowded] =
            [apart.clone(), apart.complement()?].map(|when| whole.intersect_params(&when));
        tile.loops(
            &loops,
            sequence(vec![(spread?, jammed), (crowded?, sequence(in_turn)), (partial, sequence(edges))]),
        )
    }
}
