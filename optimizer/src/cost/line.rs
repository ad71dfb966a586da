//! An innermost loop with the unrolled loops inside it: all that runs out of registers.

use polyloom_scop::nest::{
    Instance, Loop, RegisterTile, SEARCHED_VECTORS, Shape, as_literal, is_invariant, narrowed,
};
use polyloom_scop::{Expr, ExprKind};

use super::automatic::{automatic_lanes, field_step, has_constant_length};
use super::lockstep::Reuse;
use super::machine::*;
use super::point::Point;
use super::work::{Chains, Operations, Usage};
use super::{Model, Part};
use crate::plan::widths;

/// Compilers unroll a loop of constant length completely up to about here.
const MAX_PEELED_TRIPS: i64 = 8;

pub fn is_unrolled(scan: &Loop) -> bool {
    let span =
        as_literal(&scan.upper).zip(as_literal(&scan.lower)).map(|(last, first)| last.saturating_sub(first));
    scan.unroll.is_some() || span.is_some_and(|span| span < MAX_PEELED_TRIPS)
}

/// How the iterations of a line share instructions.
#[derive(Clone, Copy)]
pub struct Line {
    lanes: u32,
    /// Whether it is the C compiler that makes the vectors.
    is_automatic: bool,
    /// Cycles by which a scalar iteration delays the next, and by which a vector does.
    chain: f64,
    vector_chain: f64,
    /// The least that a whole run takes, if the next one reads what it has stored.
    least: f64,
    /// Whether the vectors only skip iterations.
    is_search: bool,
    /// Whether one more vector takes the place of the remainder.
    overlaps: bool,
    /// The side of the squares that it transposes in registers.
    transposes: Option<u32>,
    reuse: Reuse,
}

/// The loops around a statement that keep values in registers, each with its trip count.
#[derive(Clone, Default)]
pub struct Scope {
    loops: Vec<(usize, f64)>,
    /// The depth of the loop that runs in vectors, and their lanes.
    lanes: Option<(usize, u32)>,
    is_automatic: bool,
    /// The depth of the loop whose iterations are transposed in registers.
    transposes: Option<usize>,
}

/// What one call of a statement costs wherever it stands.
pub struct Call<'a> {
    pub instance: &'a Instance<'a>,
    operations: Operations,
    /// The bytes of its widest value, as written and in our own vectors.
    widest: [u32; 2],
    /// The bytes in a lane of the instruction that computes the term of its sum, if there is one.
    widening: Option<u32>,
    /// The accesses to distinct elements in memory, and whether each jumps from line to line.
    accesses: Vec<(usize, bool)>,
}

impl<'a> Call<'a> {
    /// `depth` is that of the innermost loop that is not unrolled.
    pub fn new(instance: &'a Instance<'a>, depth: Option<usize>, strided: &[bool], model: &Model) -> Self {
        let all = &instance.statement.accesses;
        let varies = |part: &Expr| match *part.kind() {
            ExprKind::Load(access) => {
                instance.is_local_scalar(access)
                    || instance.same_element(access, instance.body.target)
                    || depth.is_none_or(|depth| !instance.stays(access, depth))
            }
            ExprKind::Affine(_) | ExprKind::Holds(_) => {
                depth.is_none_or(|depth| !instance.is_uniform(part, depth))
            }
            _ => false,
        };
        let operations =
            Operations::of(instance, &model.compiler, &|expr| !expr.any(&mut |part| varies(part)));
        let is_first = |at: usize| {
            !(0..at).any(|other| all[other].kind == all[at].kind && instance.same_element(at, other))
        };
        let accesses = (0..all.len()).filter(|at| !instance.is_local_scalar(*at) && is_first(*at));
        let accesses = accesses.map(|at| (at, strided[at])).collect();
        let widest = [&instance.body.value, &narrowed(&instance.body.value)].map(|value| widths(value).1);
        Self {
            instance,
            operations,
            widest,
            widening: instance.widening().map(|term| term.bytes()),
            accesses,
        }
    }

    /// Whether SLP will make its vectors, with lanes as narrow as the values.
    fn writes_tuples(&self, depth: usize, model: &Model) -> bool {
        !model.is_source
            && field_step(self.instance, self.instance.body.target, depth).is_some_and(|step| step > 1)
    }

    /// The share of instances that make an access, as the others find the element in a register.
    fn loads_per_instance(&self, access: usize, scope: &Scope) -> f64 {
        let stays = |(depth, _): &&(usize, f64)| self.instance.stays(access, *depth);
        scope.loops.iter().filter(stays).map(|(_, trips)| 1.0 / trips.max(1.0)).product()
    }

    /// The instructions of one instance, or of one vector of them.
    pub fn usage(&self, scope: &Scope, model: &Model) -> Usage {
        let lanes = scope.lanes.map_or(1, |(_, lanes)| lanes);
        let bits = if scope.is_automatic { model.compiler.vector_bits } else { model.target.vector_bits };
        let is_sum =
            scope.lanes.is_some_and(|(depth, _)| self.instance.stays(self.instance.body.target, depth));
        // Compilers know the instructions that widen as they add, too.
        let widening =
            self.widening.filter(|_| is_sum && (!scope.is_automatic || model.compiler.widens_lanes));
        let widest = widening.unwrap_or(self.widest[usize::from(lanes > 1 && !scope.is_automatic)]);
        let registers = (8 * widest * lanes).div_ceil(bits.max(128));
        // They keep the operands of a division wide, which SLP does not.
        let narrows = |(depth, _): (usize, u32)| match model.is_source {
            true => model.compiler.widens_lanes && !self.operations.divides_integers,
            false => scope.is_automatic && model.calls.iter().any(|call| call.writes_tuples(depth, model)),
        };
        let widens = lanes > 1 && self.operations.resizes > 0.0 && scope.lanes.is_some_and(narrows);
        let registers = f64::from(registers) * if widens && widening.is_none() { 0.5 } else { 1.0 };
        let Operations { mut inline, calls, resizes, .. } = self.operations;
        if let Some(bytes) = widening {
            // The instruction and a sum; bytes that are multiplied are widened first.
            let loads = self.accesses.iter().map(|&(access, _)| self.loads_per_instance(access, scope));
            let widened = if bytes == 2 { resizes * loads.sum::<f64>() / 2.0 } else { 0.0 };
            (inline.floats, inline.others) = ((2.0 + widened) * 2.0 / 3.0, (2.0 + widened) / 3.0);
        } else if lanes > 1 {
            // Integer vectors share the floating-point units, and about one more.
            (inline.floats, inline.others) =
                (inline.floats + (inline.others + resizes) * 2.0 / 3.0, (inline.others + resizes) / 3.0);
        }
        let is_guarded = |(depth, _): (usize, u32)| {
            self.instance.body.guard.as_ref().is_some_and(|guard| !self.instance.is_uniform(guard, depth))
        };
        if scope.lanes.is_some_and(is_guarded) {
            let share = if scope.is_automatic { 1.0 } else { MIXED_MASK_SHARE };
            let is_dear = !is_sum && model.target.vector_bits < 512;
            inline.stalls = if is_dear { share * MASKED_STORE_CYCLES } else { 0.0 };
        }
        inline.divider *= f64::from((8 * widest * lanes).div_ceil(256)) / registers;
        let mut usage = inline * registers;
        usage += calls
            * if scope.is_automatic && model.compiler.has_vector_math { registers } else { lanes.into() };
        for &(access, is_strided) in &self.accesses {
            let shared = 1.0 / self.loads_per_instance(access, scope);
            let (moves, others) = match scope.lanes.filter(|(depth, _)| !self.instance.stays(access, *depth))
            {
                // Rows that lie far apart crowd the sets of L1 and of the TLB.
                None => (if is_strided { 1.5 } else { 1.0 }, 0.0),
                Some((depth, lanes)) => match field_step(self.instance, access, depth) {
                    // A vector in the caller's memory may straddle two lines, the more often the longer it is.
                    Some(1) if !self.instance.is_local(access) => (
                        1.0 + f64::from(lanes * self.instance.array(access).element.bytes()).min(64.0)
                            / 128.0,
                        0.0,
                    ),
                    Some(1) => (1.0, 0.0),
                    Some(-1) => (1.0, 1.0),
                    // Compilers sort fields into vectors of their own. SLP leaves tuples as they lie.
                    Some(_) if scope.is_automatic => {
                        // Narrow lanes cannot cross the halves of a register in one shuffle.
                        let shuffles = if self.instance.array(access).element.bytes() < 4 {
                            10.0 * SHUFFLE_SLOTS
                        } else {
                            3.0
                        };
                        (1.25, if self.writes_tuples(depth, model) { 0.0 } else { shuffles })
                    }
                    Some(step @ 2..) if self.instance.row_step(access, depth).is_some() => {
                        (step as f64 / 3.0 + 0.5, step as f64)
                    }
                    // A square takes one round of shuffles for each bit of a lane's number.
                    _ if scope
                        .transposes
                        .is_some_and(|along| self.instance.is_transposed(access, along, depth)) =>
                    {
                        (1.5, f64::from(lanes.ilog2()) * SHUFFLE_SLOTS)
                    }
                    _ => (lanes.into(), lanes.into()),
                },
            };
            let is_write = self.instance.statement.accesses[access].is_write();
            *if is_write { &mut usage.stores } else { &mut usage.loads } += moves / shared;
            usage.others += others / shared;
        }
        usage
    }
}

impl Line {
    /// `parent` is the loop around it.
    pub fn of(scan: &Loop, parent: Option<&Loop>, model: &Model) -> Self {
        let [(mut chain, depth), (unsplit, _)] =
            [false, true].map(|splits| Chains::of(scan, &model.compiler, splits));
        // A loop that stays rolled keeps its accumulators in memory.
        if chain > 0.0 && scan.body.loops().any(|inner| !has_constant_length(inner)) {
            chain += FORWARD_LATENCY;
        }
        let accumulates = |parent: &Loop| {
            scan.body.instances().any(|call| {
                let target = call.body.target;
                let is_read =
                    (0..call.subscripts.len()).any(|at| at != target && call.same_element(at, target));
                is_read && call.stays(target, parent.depth) && !call.stays(target, scan.depth)
            })
        };
        let least = if parent.is_some_and(accumulates) { depth + FORWARD_LATENCY } else { 0.0 };
        let line = |lanes, is_automatic, vector_chain| Self {
            lanes,
            is_automatic,
            chain,
            vector_chain,
            least,
            is_search: false,
            overlaps: scan.overlaps_last_vector(),
            transposes: scan.transposed_lanes(),
            reuse: Reuse::of(scan),
        };
        if let Some(search) = scan.as_search() {
            return Self { is_search: true, ..line(search.lanes, false, 0.0) };
        }
        match (scan.lanes, scan.as_sum(model.compiler.reassociates)) {
            (Some(lanes), _) => line(lanes, false, 0.0),
            (_, Some(sum)) => line(sum.lanes, false, chain),
            _ if unsplit == 0.0 => line(automatic_lanes(scan, model), true, chain),
            _ => line(1, false, 0.0),
        }
    }
}

impl Model<'_> {
    /// The instructions of one run of `part`, which has no loops but unrolled ones.
    fn usage(&self, part: &Part, scope: &mut Scope, point: &mut Point) -> Usage {
        let mut total = Usage::default();
        match part {
            Part::Sequence(parts) => parts.iter().for_each(|part| total += self.usage(part, scope, point)),
            Part::If(condition, sides) => {
                total = self.usage(&sides[usize::from(!point.holds(condition))], scope, point);
                let varies = scope.loops.iter().any(|(depth, _)| !is_invariant(condition, *depth));
                total.others += if varies { 2.0 } else { 0.5 };
            }
            Part::Call(call) => total = self.calls[*call].usage(scope, self),
            Part::Loop(inner) => {
                let (scan, (lower, trips)) = (inner.scan, point.trips(inner.scan));
                let is_rolled = !has_constant_length(scan);
                let lanes = i64::from(scan.lanes.filter(|_| scope.lanes.is_none()).unwrap_or(1));
                let rest = if is_rolled { trips % lanes } else { (trips % lanes).count_ones().into() };
                point.set(scan.depth, lower + trips / 2 * scan.step);
                for (lanes, count) in
                    [(lanes, trips / lanes), (1, rest)].into_iter().filter(|part| part.1 > 0)
                {
                    let outer = scope.lanes;
                    scope.lanes = outer.or((lanes > 1).then_some((scan.depth, lanes as u32)));
                    // A loop that stays rolled loads its operands anew.
                    scope.loops.push((scan.depth, if is_rolled { 1.0 } else { count as f64 }));
                    total += self.usage(&inner.body, scope, point) * count as f64;
                    total.others += if is_rolled { LOOP_INSTRUCTIONS * count as f64 } else { 0.0 };
                    scope.loops.pop();
                    scope.lanes = outer;
                }
                total.stalls += if is_rolled { LOOP_CYCLES * (1.0 + f64::from(lanes > 1)) } else { 0.0 };
            }
        }
        total
    }

    /// The cycles of `part`, outside any loop that runs out of registers.
    pub(super) fn straight_line(&self, part: &Part, point: &mut Point) -> f64 {
        self.usage(part, &mut Scope::default(), point).cycles(self.target)
    }

    /// The cycles of one run of an innermost loop, whose counter is set to a typical value.
    pub(super) fn line(&self, line: Line, scan: &Loop, body: &Part, trips: i64, point: &mut Point) -> f64 {
        let mut run = |lanes: u32, count: i64, chain: f64| {
            if count == 0 {
                return 0.0;
            }
            let (count, lanes) = (count as f64, (lanes > 1).then_some((scan.depth, lanes)));
            let is_automatic = line.is_automatic && lanes.is_some();
            let transposes = line.transposes.filter(|side| trips >= 2 * i64::from(*side)).map(|_| scan.depth);
            let mut scope = Scope { loops: vec![(scan.depth, count)], lanes, is_automatic, transposes };
            let mut usage = self.usage(body, &mut scope, point);
            let reuse = if lanes.is_some() { line.reuse } else { Reuse::NONE };
            usage.loads *= reuse.loaded;

            // A shuffle across the halves of a register is two instructions, which compete with the arithmetic.
            usage.floats += reuse.shuffled;
            usage.others += LOOP_INSTRUCTIONS + reuse.shuffled;
            let overlap = 1.0 + WINDOW / (usage.instructions() * count);
            count * usage.cycles(self.target).max(chain / overlap)
        };
        let lanes = i64::from(line.lanes);
        if lanes == 1 {
            return run(1, trips, line.chain).max(line.least);
        }
        if line.is_search {
            // In random data, the nth block has a new record with a chance of one in n.
            let block = SEARCHED_VECTORS * lanes;
            let blocks = (trips - 1) / block;
            let hits = (1.0 + 2.0 * blocks as f64).ln();
            let hit = run(1, block, line.chain) + MISPREDICTION_CYCLES;
            let rest = run(1, trips - blocks * block, line.chain);
            return run(line.lanes, blocks * SEARCHED_VECTORS, 0.0) + hits * hit + rest + LOOP_CYCLES;
        }
        // Compilers put one vector of half the width into the remainder.
        let has_half = line.is_automatic && lanes > 2 && trips % lanes >= lanes / 2;
        let rest = trips % if has_half { lanes / 2 } else { lanes };
        let overlaps = line.overlaps && trips > lanes && rest > 0;
        let rest = if overlaps { 0 } else { rest };
        let vectors = run(line.lanes, trips / lanes + i64::from(has_half || overlaps), line.vector_chain);
        let (mut cycles, mut setup) = (vectors + run(1, rest, line.chain), VECTOR_LOOP_CYCLES);
        if line.is_automatic {
            // For a constant length, the compiler knows which parts run.
            (cycles, setup) = (
                cycles.min(run(1, trips, line.chain)),
                if has_constant_length(scan) { 0.0 } else { setup / 2.0 },
            );
        } else if trips >= lanes {
            // The lanes of a sum are added in a tree.
            cycles += line.vector_chain * 2.0 * f64::from(lanes.ilog2());
        }
        (cycles + setup).max(line.least)
    }

    /// The cycles of one register tile with so many steps, rows and columns.
    pub(super) fn register_tile(
        &self,
        tile: &RegisterTile,
        call: &Call,
        [steps, rows, columns]: [f64; 3],
    ) -> f64 {
        let lanes = f64::from(tile.lanes);
        let is_strided =
            call.accesses.iter().any(|&(access, is_strided)| is_strided && !call.instance.is_local(access));
        let slowdown = if is_strided && steps > STRIDED_TILE_STEPS && !tile.is_often_partial() {
            STRIDED_TILE_FACTOR
        } else {
            1.0
        };
        let run = |rows: f64, count: f64, lanes: Option<(usize, u32)>| {
            let mut loops: Vec<_> = tile.outer.iter().map(|scan| (scan.depth, 1.0)).collect();
            loops[0].1 = steps;
            loops.extend(
                [(tile.rows.depth, rows), (tile.columns.depth, count)]
                    .into_iter()
                    .filter(|_| lanes.is_some()),
            );
            let mut usage = call.usage(&Scope { loops, lanes, ..Scope::default() }, self) * (rows * count);
            usage.others += LOOP_INSTRUCTIONS;
            slowdown * steps * usage.cycles(self.target).max(self.target.fma_latency.min(5).into())
        };
        let in_vectors = Some((tile.columns.depth, tile.lanes));
        let fills_vectors = columns % lanes == 0.0;
        if rows == f64::from(tile.whole.rows) && fills_vectors {
            return TILE_CYCLES + run(rows, columns / lanes, in_vectors);
        }
        let fits = |shape: &Shape| {
            let width = f64::from(shape.columns);
            rows <= shape.rows.into() && (columns == width || tile.is_padded && columns <= width)
        };
        let Some(shape) = tile.shapes().into_iter().find(fits) else {
            // As written: the accumulators stay in memory, and the short loops are rolled.
            let each = Usage { loads: 1.0, stores: 1.0, others: LOOP_INSTRUCTIONS, ..Usage::default() };
            let around = steps * rows * (VECTOR_LOOP_CYCLES + columns * each.cycles(self.target));
            return TILE_CYCLES + PARTIAL_TILE_CYCLES + around + run(rows, columns, None) / 2.0;
        };
        let strip = f64::from(tile.strip(shape).columns);
        let computing = (columns / strip).ceil() * run(shape.rows.into(), strip / lanes, in_vectors);
        TILE_CYCLES + PARTIAL_TILE_CYCLES + COPY_CYCLES * rows * columns + computing
    }
}
