//! Loops: plain, unrolled and in vectors.

use std::collections::HashMap;

use polyloom_presburger::{Dim, tick};
use polyloom_scop::{BinaryOp, Comparison, Type};

use super::{Lanes, Lowering, Mode};
use crate::Result;
use crate::ir::{For, Inst, Linear, Ty};
use polyloom_scop::nest::{Instance, Loop, Nest};

/// With so few accesses, counting and branching would be much of a vector loop's work.
const SHORT_BODY_ACCESSES: usize = 6;
const INTERLEAVED_VECTORS: i64 = 4;
/// A loop of fewer vectors gains less from aligned stores than the peeling costs.
const PEELED_VECTORS: i64 = 64;
/// What is left of a vector with more lanes may still fill narrower ones.
const MAX_SHORT_LOOP_LANES: u32 = 8;

impl Lowering<'_> {
    pub(super) fn nest(&mut self, nest: &Nest) -> Result<()> {
        tick(1)?;
        match nest {
            Nest::Sequence(parts) => self.sequence(parts),
            Nest::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(condition, |this| this.nest(then), |this| this.nest(otherwise))
            }
            Nest::Call(instance) => self.statement(instance),
            Nest::Loop(scan) if scan.is_parallel && self.worker.is_none() => self.parallel_loop(scan),
            Nest::Loop(scan)
                if let Some(call) = scan.uniformly_guarded().filter(|_| self.mode.past_guard.is_none()) =>
            {
                let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
                let runs = self.builder.compare_indices(Comparison::Le, lower.clone(), upper);
                self.when(runs, |this| {
                    this.set_counter(scan.depth, lower);
                    let holds = this.guard_of(call, scan.depth)?;
                    this.when(holds, |this| {
                        this.in_mode(Mode { past_guard: Some(scan.depth), ..this.mode.clone() }, |this| {
                            this.nest(nest)
                        })
                    })
                })
            }
            Nest::Loop(scan) => {
                let is_hot = !self.mode.rolled && self.mode.lanes.is_none();
                let tile = is_hot.then(|| scan.as_register_tile()).flatten();
                let sum = is_hot.then(|| scan.as_sum(self.reassociate)).flatten();
                let search = is_hot.then(|| scan.as_search()).flatten();
                self.with_requests(scan, |this| match (tile, sum, search) {
                    (Some(tile), ..) => this.edge_tile(&tile),
                    (_, Some(sum), _) => this.sum(&sum),
                    (.., Some(search)) => this.record_search(&search),
                    _ => this.marked_loop(scan, &|this| this.nest(&scan.body)),
                })
            }
        }
    }

    /// Lowers `scan` as its marks say, with `body` in the place of its body.
    pub(super) fn marked_loop(&mut self, scan: &Loop, body: &dyn Fn(&mut Self) -> Result<()>) -> Result<()> {
        let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
        let lanes = scan.lanes.filter(|_| self.mode.lanes.is_none());
        let count = upper.offset_from(&lower).map(|span| span.div_euclid(scan.step) + 1);
        let unrolled =
            count.filter(|count| !self.mode.rolled && scan.unroll.is_some_and(|most| *count <= most.into()));
        match (unrolled, lanes) {
            (Some(count), _) => {
                let (mut done, mut width) = (0, lanes.unwrap_or(1));
                while done < count {
                    while i64::from(width) > count - done {
                        width /= 2;
                    }
                    self.set_counter(scan.depth, lower.clone() + done * scan.step);
                    self.in_lanes(scan, width, body)?;
                    done += i64::from(width);
                }
                Ok(())
            }
            (None, Some(lanes)) => self.vector_loop(scan, lower, upper, lanes, body),
            (None, None) => {
                let mut start = lower;
                let side = scan.transposed_lanes().filter(|_| !self.mode.rolled && self.mode.lanes.is_none());
                for steps in side.map(i64::from).into_iter().chain([1]) {
                    let last = upper.clone() - (steps - 1);
                    let plain = self.new_loop(start.clone(), last, steps * scan.step, |this, counter| {
                        this.describe(scan, &counter, 1);
                        (0..steps).try_for_each(|step| {
                            this.set_counter(scan.depth, counter.clone() + step);
                            this.within(scan, 1.into(), body)
                        })
                    })?;
                    let prefetches =
                        if side.is_some() && steps == 1 { Vec::new() } else { scan.prefetches.clone() };
                    self.builder.push(Inst::For(Box::new(For {
                        prefetches,
                        transposes: side.is_some(),
                        ..plain
                    })));
                    if steps > 1 {
                        let done = self.builder.floor_div(&(upper.clone() - start.clone() + 1), steps);
                        start = start + self.builder.max(done, 0.into()) * steps;
                    }
                }
                Ok(())
            }
        }
    }

    pub(super) fn counted(
        &mut self,
        lower: Linear,
        upper: Linear,
        step: i64,
        body: impl FnOnce(&mut Self, Linear) -> Result<()>,
    ) -> Result<()> {
        let scan = self.new_loop(lower, upper, step, body)?;
        self.builder.push(Inst::For(Box::new(scan)));
        Ok(())
    }

    /// A loop from 0 over `count` iterations, which are fewer than `lanes`.
    fn part_of_vector(
        &mut self,
        count: Linear,
        lanes: u32,
        body: impl FnOnce(&mut Self, Linear) -> Result<()>,
    ) -> Result<()> {
        let scan = self.new_loop(0.into(), count - 1, 1, body)?;
        self.builder.push(Inst::For(Box::new(For { is_short: lanes <= MAX_SHORT_LOOP_LANES, ..scan })));
        Ok(())
    }

    fn new_loop(
        &mut self,
        lower: Linear,
        upper: Linear,
        step: i64,
        body: impl FnOnce(&mut Self, Linear) -> Result<()>,
    ) -> Result<For> {
        self.builder.open();
        let counter = self.builder.fresh(Ty::INDEX);
        body(self, counter.into())?;
        let body = self.builder.close(Vec::new());
        Ok(For {
            counter,
            lower,
            upper,
            step,
            is_short: false,
            transposes: false,
            prefetches: Vec::new(),
            carried: Vec::new(),
            body,
        })
    }

    /// Whole vectors, and then the remaining iterations one by one.
    fn vector_loop(
        &mut self,
        scan: &Loop,
        lower: Linear,
        upper: Linear,
        lanes: u32,
        body: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let hot = self.short_hot_body(scan);
        let aligned = hot.or_else(|| {
            scan.body.instances().last().filter(|_| scan.has_whole_sweeps() && !self.mode.rolled)
        });
        let lower = match aligned {
            Some(call) => self.peel_to_alignment(scan, call, lower, &upper, lanes, body)?,
            None => lower,
        };
        let mut start = lower.clone();
        for vectors in hot.map(|_| INTERLEAVED_VECTORS).into_iter().chain([1]) {
            let (one, all) = (i64::from(lanes), vectors * i64::from(lanes));
            self.counted(start.clone(), upper.clone() - all + 1, all, |this, counter| {
                this.describe(scan, &counter, lanes);
                (0..vectors).try_for_each(|vector| {
                    this.set_counter(scan.depth, counter.clone() + vector * one);
                    this.in_lanes(scan, lanes, body)
                })
            })?;
            let done = self.builder.floor_div(&(upper.clone() - start.clone() + 1), all);
            start = start + self.builder.max(done, 0.into()) * all;
            if upper.offset_from(&start).is_some_and(|left| left < 0) {
                break;
            }
        }
        if !scan.overlaps_last_vector() || self.mode.rolled {
            return self.remainder(scan, lower, upper, lanes, body);
        }
        let last = upper.clone() - i64::from(lanes - 1);
        let has_vector = self.builder.compare_indices(Comparison::Le, lower.clone(), last.clone());
        let is_left = self.builder.compare_indices(Comparison::Le, start, upper.clone());
        let overlapping = |this: &mut Self| {
            this.set_counter(scan.depth, last);
            this.in_lanes(scan, lanes, body)
        };
        self.branch(
            has_vector,
            |this| this.when(is_left, overlapping),
            |this| this.remainder(scan, lower, upper, lanes, body),
        )
    }

    /// The statement of a loop that is worth more code: it is short, and nested as deeply as any.
    fn short_hot_body<'a, 'b>(&self, scan: &'b Loop<'a>) -> Option<&'b Instance<'a>> {
        let Nest::Call(call) = &scan.body else { return None };
        let is_short =
            call.statement.accesses.len() <= SHORT_BODY_ACCESSES && call.is_branch_free(scan.depth);
        (is_short
            && scan.unroll.is_none()
            && !scan.is_lockstep
            && !self.mode.rolled
            && call.statement.domain.dim(Dim::Set) == self.deepest)
            .then_some(call)
    }

    /// Runs the first iterations of a long loop one by one, until no store would straddle two cache
    /// lines. Returns where the rest begins.
    fn peel_to_alignment(
        &mut self,
        scan: &Loop,
        call: &Instance,
        lower: Linear,
        upper: &Linear,
        lanes: u32,
        body: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<Linear> {
        self.set_counter(scan.depth, lower.clone());
        // The first of the unrolled rows stands for all.
        scan.body.loops().for_each(|inner| self.set_counter(inner.depth, 0.into()));
        let is_contiguous = call.is_contiguous(call.body.target, scan.depth);
        // The loop may be empty, and then there is no data for a subscript.
        let is_affine = call.subscripts[call.body.target].iter().all(Option::is_some);
        let position = if is_contiguous && is_affine { self.target_position(call)? } else { None };
        let Some(position) = position else { return Ok(lower) };
        let builder = &mut self.builder;
        let is_long = builder.compare_indices(
            Comparison::Ge,
            upper.clone(),
            lower.clone() + PEELED_VECTORS * i64::from(lanes),
        );
        let [zero, mask] = [0, i64::from(lanes) - 1].map(|number| builder.number(Type::I64, number));
        let missing = builder.binary(BinaryOp::Sub, zero, position);
        let missing = builder.binary(BinaryOp::And, missing, mask);
        let count = builder.select(is_long, missing, zero);
        self.part_of_vector(count.into(), lanes, |this, position| {
            this.set_counter(scan.depth, lower.clone() + position);
            this.in_mode(Mode { rolled: true, ..this.mode.clone() }, body)
        })?;
        Ok(lower + count)
    }

    /// The iterations that do not fill a vector.
    pub(super) fn remainder(
        &mut self,
        scan: &Loop,
        lower: Linear,
        upper: Linear,
        lanes: u32,
        body: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let width = i64::from(lanes);
        let count = self.builder.max(upper - lower.clone() + 1, 0.into());
        // Written with a mask, so that the next compiler sees how short this loop is.
        let left = match count.as_constant() {
            Some(count) if count % width == 0 => return Ok(()),
            Some(count) => Linear::from(count % width),
            None => {
                let (count, mask) =
                    (self.builder.index(count.clone()), self.builder.number(Type::I64, width - 1));
                self.builder.binary(BinaryOp::And, count, mask).into()
            }
        };
        let start = lower + count - left.clone();
        self.part_of_vector(left, lanes, |this, position| {
            this.set_counter(scan.depth, start + position);
            this.in_mode(Mode { rolled: true, ..this.mode.clone() }, body)
        })
    }

    pub(super) fn in_lanes(
        &mut self,
        scan: &Loop,
        count: u32,
        body: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if count == 1 {
            return body(self);
        }
        self.in_lanes_with(scan.depth, count, scan.body.instances(), body)
    }

    /// Each lane gets its own copy of the local scalars that `writers` store to.
    pub(super) fn in_lanes_with<'a: 'b, 'b>(
        &mut self,
        depth: usize,
        count: u32,
        writers: impl Iterator<Item = &'b Instance<'a>>,
        body: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut private = HashMap::new();
        for call in writers {
            let array = call.statement.accesses[call.body.target].array;
            if call.is_local_scalar(call.body.target) {
                private.entry(array).or_insert_with(|| self.scratch("lanes", call.body.value.ty(), 1, count));
            }
        }
        let lanes = Some(Lanes { depth, count, private });
        self.in_mode(Mode { lanes, ..self.mode.clone() }, body)
    }
}
