//! Several steps of a stencil in registers.
//!
//! The sweeps of one time step, or two steps of a lone sweep, share their innermost loop. Each runs a whole number of
//! vectors behind those that it depends on. All stores then line up, and a later sweep finds what the earlier
//! ones have just computed in registers.

use std::collections::{BTreeMap, BTreeSet};

use polyloom_presburger::{Aff, Dim, PwAff, UnionSet};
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
        // Rows that lie a power of two apart share one set of L1. A second step reads the rows that the first has written.
        let fits = |rows: &i64| {
            let walked = steps * self.rows_walked(group, space.first(), *rows) as i64 - (steps - 1) * rows;
            walked <= self.options.target.caches[0].ways.into()
                && (steps * rows) as usize * self.operations(group) <= MAX_JAMMED_OPERATIONS
        };
        let Some(rows) = (1..=if space.is_empty() { 1 } else { 2 }).rfind(fits) else { return Ok(None) };
        let Some(inner) = self.lagging_columns(group, time, &sweeps, lanes.into())? else { return Ok(None) };
        let order = Order { outer: order.outer.clone(), inner, ..*order };
        let is_band = group.is_spanned_by(&order.axes()) && group.allows(&order.inner)?;
        Ok(is_band.then_some(Steps { order, steps, rows, lanes }))
    }

    /// The distinct rows that the innermost loop walks along, with so many copies of each statement along `across`.
    fn rows_walked(&self, group: &Group, across: Option<&Axis>, copies: i64) -> usize {
        let constant = |aff: &Aff| aff.constant().to_i64().unwrap_or(0);
        let mut rows = BTreeSet::new();
        for statement in group.deepest() {
            let shift = across.map_or(0, |axis| constant(axis.of(statement)));
            for footprint in self.footprints[statement].iter().filter(|f| !self.is_scalar(f.array)) {
                let outer = 0..footprint.subscripts.len() - 1;
                let mut planes: Vec<i64> =
                    outer.map(|d| footprint.subscript(d).as_ref().map_or(0, constant)).collect();
                let row = planes.pop();
                rows.extend((0..copies).map(|copy| {
                    (
                        footprint.array,
                        planes.clone(),
                        row.map(|row| row.saturating_add(copy).saturating_sub(shift)),
                    )
                }));
            }
        }
        rows.len()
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
        let (mut jammed, mut in_turn) = (Vec::new(), Vec::new());
        for step in 0..steps {
            for sweep in tile.inside(time)?.components() {
                let in_step =
                    |s: usize| Ok(PwAff::from(time.of(s).add_constant(-step).modulo(steps)?).zero_set()?);
                let filter: UnionSet = sweep.statements().map(in_step).collect::<Result<_>>()?;
                let body = self.one_iteration(&sweep.inside_all(&order.axes())?)?;
                let alone = marked([LoopMark::Lockstep(lanes)], sweep.band([&order.inner])?, body.clone());
                in_turn.push((filter.clone(), sweep.loops(row.cloned().as_slice(), alone)?));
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
        tile.loops(&loops, sequence(vec![(whole, jammed), (partial, sequence(in_turn))]))
    }
}
