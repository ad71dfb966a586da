//! The innermost loop: vectors, and unroll-and-jam.

use polyloom_schedule_tree::{LoopType, Node};
use polyloom_scop::nest::{Widening, narrowed};
use polyloom_scop::{BinaryOp, Expr, ExprKind, LoopMark, Prefetch, Type};

use super::Planner;
use super::axis::{Axis, isolated, marked};
use super::group::Group;

use super::nest::{Order, direction};
use super::strides::{Movement, Stride};
use super::tiles::STRIP_ROWS;
use crate::{Remark, Result};

/// Operations in a jammed body, beyond which registers and the instruction cache run out.
const MAX_JAMMED_OPERATIONS: usize = 192;
/// Each takes a square of loads before the backend has made vectors of them.
const MAX_ACCESSES_ACROSS_ROWS: usize = 16;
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

/// The sizes of the narrowest and the widest number in the expression.
pub fn widths(expr: &Expr) -> (u32, u32) {
    let own = if expr.ty() == Type::Bool { (8, 1) } else { (expr.ty().bytes(), expr.ty().bytes()) };
    let varies = |operand: &&Expr| {
        operand.any(&mut |part| matches!(part.kind(), ExprKind::Load(_) | ExprKind::Affine(_)))
    };
    expr.operands().into_iter().filter(varies).map(widths).fold(own, |a, b| (a.0.min(b.0), a.1.max(b.1)))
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
        if let Some(interior) = self.whole_windows(row, axis)? {
            band = isolated(band, interior);
        }
        Ok(marked(lanes, band, body))
    }

    /// Whether the group is a lone statement that adds to one element, and may do so in any order.
    fn is_free_sum(&self, group: &Group, order: &Order) -> bool {
        let [statement] = group.statements().collect::<Vec<_>>()[..] else { return false };
        let (Some(body), footprints) = (&self.source[statement].body, &self.footprints[statement]) else {
            return false;
        };
        let target = &footprints[body.target];
        matches!(body.value.kind(), ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
            && direction(group, statement, &order.axes(), order.outer.len())
                .is_some_and(|step| target.stride(&step) == Stride::Zero)
            && footprints.iter().filter(|f| f.array == target.array).count() == 2
            && (self.options.reassociate || body.value.ty().is_integer())
    }

    /// Whether the innermost loop only chooses what to keep in a few elements.
    fn is_search(&self, group: &Group, order: &Order) -> bool {
        let strides = self.strides(group, &order.axes(), order.outer.len());
        let mut bodies = group.statements().filter_map(|s| self.source[s].body.as_ref());
        !order.is_independent
            && strides.iter().all(|(footprint, stride)| !footprint.is_write || *stride == Stride::Zero)
            && bodies.any(|body| body.guard.is_some() || matches!(body.value.kind(), ExprKind::Select(..)))
    }

    /// The width of the vectors that would pay if the iterations were independent.
    fn lanes(&self, group: &Group, order: &Order, is_sum: bool) -> Option<u32> {
        let strides = self.strides(group, &order.axes(), order.outer.len());
        let is_interleaved = |footprint: &super::Footprint| {
            let owner =
                group.deepest().find(|s| self.footprints[*s].iter().any(|f| std::ptr::eq(f, footprint)));
            let step = owner.and_then(|s| direction(group, s, &order.axes(), order.outer.len()));
            step.is_some_and(|step| footprint.is_interleaved(&step))
        };
        let suits = |(footprint, stride): &(&super::Footprint, Stride)| match stride {
            Stride::Unit | Stride::Backward => true,
            Stride::Near => !footprint.is_write && is_interleaved(footprint),
            Stride::Zero => is_sum || !footprint.is_write,
            Stride::Far => !is_sum && !footprint.is_write,
        };
        let count = |wanted| strides.iter().filter(|access| access.1 == wanted).count();
        let bodies: Vec<_> =
            group.statements().map(|s| self.source[s].body.as_ref()).collect::<Option<_>>()?;
        let range = |fit: fn(&Expr) -> Expr| {
            bodies.iter().map(|body| widths(&fit(&body.value))).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        // Compilers have instructions for whole vectors of bytes, which we lack, if those lie side by side.
        let is_left = range(Expr::clone)?.0 == 1 && count(Stride::Near) == 0 && !is_sum;
        let (narrowest, widest) = range(if is_left { Expr::clone } else { narrowed })?;
        let widening =
            self.widening(group).filter(|_| is_sum && count(Stride::Far) + count(Stride::Near) == 0);
        let widest = widening.map_or(widest, |term| term.bytes());
        // A call takes its lanes one by one, and saves all vector registers each time.
        let mut is_call =
            |part: &Expr| matches!(part.kind(), ExprKind::Call(function, _) if function.name() != "fabs");
        let pays = self.options.vectorize
            && strides.iter().all(suits)
            && count(Stride::Far) <= count(Stride::Unit)
            && bodies.iter().all(|body| !body.value.any(&mut is_call))
            && (is_sum
                || group.statements().all(|s| self.has_one_path(group, order, s) || self.has_masks(s)))
            && widest <= 2 * narrowest;
        Some(self.recipe.vector_bits / 8 / widest).filter(|lanes| pays && *lanes > 1)
    }

    /// The instruction that the target has for the term of a lone sum.
    fn widening(&self, group: &Group) -> Option<Widening> {
        let [statement] = group.statements().collect::<Vec<_>>()[..] else { return None };
        let (value, footprints) = (&self.source[statement].body.as_ref()?.value, &self.footprints[statement]);
        let is_sum = matches!(value.kind(), ExprKind::Binary(BinaryOp::Add, ..));
        let mut terms =
            value.operands().into_iter().filter(|_| is_sum && self.options.target.has_feature("sse4.1"));
        terms.find_map(|term| Widening::of(term, &|a, b| footprints[a].same_element(&footprints[b])))
    }

    /// Whether all iterations of the innermost loop make the same accesses.
    fn has_one_path(&self, group: &Group, order: &Order, statement: usize) -> bool {
        let source = &self.source[statement];
        match source.body.as_ref().and_then(|body| body.guard.as_ref()) {
            Some(guard) => direction(group, statement, &order.axes(), order.outer.len())
                .is_some_and(|step| Movement::of_data(source, guard).step(&step) == Some(0)),
            None => !self.branches_on_data(statement),
        }
    }

    /// Whether the target can make the statement's conditional accesses under masks.
    fn has_masks(&self, statement: usize) -> bool {
        let mut accesses = self.source[statement].accesses.iter().zip(&self.footprints[statement]);
        self.options.target.has_feature("avx2")
            && accesses.all(|(access, footprint)| !access.conditional || footprint.bytes >= 4)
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

    /// Whether data decides on a store, or on a load that is not made anyway.
    fn branches_on_data(&self, statement: usize) -> bool {
        let (source, footprints) = (&self.source[statement], &self.footprints[statement]);
        let accesses = || source.accesses.iter().zip(footprints).filter(|(_, f)| !self.is_scalar(f.array));
        let is_certain =
            |element| accesses().any(|(access, f)| !access.conditional && f.same_element(element));
        source.body.as_ref().is_some_and(|body| body.guard.is_some())
            || accesses().any(|(access, f)| access.conditional && !is_certain(f))
    }

    /// The lanes that the statements would fill with one row in each.
    fn lanes_across_rows(&self, group: &Group) -> Option<u32> {
        let mut widest = 0;
        for statement in group.statements() {
            let value = &self.source[statement].body.as_ref()?.value;
            let (narrow, wide) = widths(value);
            let suits =
                narrow >= 4 && self.instances_in_body(statement) == 1 && !value.any(&mut Expr::can_trap);
            widest = suits.then_some(wide.max(widest))?;
        }
        let is_small =
            group.statements().map(|s| self.footprints[s].len()).sum::<usize>() <= MAX_ACCESSES_ACROSS_ROWS;
        Some(self.recipe.vector_bits.min(256) / 8 / widest)
            .filter(|lanes| self.options.vectorize && is_small && *lanes > 1)
    }

    fn jam(&self, group: &Group, order: &Order, lanes: Option<LoopMark>) -> Result<Option<Jam>> {
        let operations: usize = group
            .statements()
            .filter_map(|s| Some(size(&self.source[s].body.as_ref()?.value) * self.instances_in_body(s)))
            .sum();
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
