//! Whether the statements of an innermost loop suit vectors, and with how many lanes.

use std::collections::BTreeMap;

use polyloom_scop::nest::{Widening, narrowed};
use polyloom_scop::{BinaryOp, Expr, ExprKind, Type};

use super::Planner;
use super::group::Group;
use super::nest::{Order, direction};
use super::strides::{Movement, Stride};

/// Without AVX-512, a masked store can take as long as so many iterations whose branches are predicted.
const LANES_FOR_A_MASKED_STORE: usize = 4;
/// Each takes a square of loads before the backend has made vectors of them.
const MAX_ACCESSES_ACROSS_ROWS: usize = 16;

/// The sizes of the narrowest and the widest number in the expression.
pub fn widths(expr: &Expr) -> (u32, u32) {
    let own = if expr.ty() == Type::Bool { (8, 1) } else { (expr.ty().bytes(), expr.ty().bytes()) };
    let varies = |operand: &&Expr| {
        operand.any(&mut |part| matches!(part.kind(), ExprKind::Load(_) | ExprKind::Affine(_)))
    };
    expr.operands().into_iter().filter(varies).map(widths).fold(own, |a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Planner<'_> {
    /// Whether the group is a lone statement that adds to one element, and may do so in any order.
    pub(super) fn is_free_sum(&self, group: &Group, order: &Order) -> bool {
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
    pub(super) fn is_search(&self, group: &Group, order: &Order) -> bool {
        let strides = self.strides(group, &order.axes(), order.outer.len());
        let mut bodies = group.statements().filter_map(|s| self.source[s].body.as_ref());
        // Compilers make a plain reduction of a lone extreme of integers, which is as fast on any data.
        let is_reduction = group.parts.len() == 1 && bodies.clone().all(|body| body.value.ty().is_integer());
        !order.is_independent
            && !is_reduction
            && strides.iter().all(|(footprint, stride)| !footprint.is_write || *stride == Stride::Zero)
            && bodies.any(|body| body.guard.is_some() || matches!(body.value.kind(), ExprKind::Select(..)))
    }

    /// The width of the vectors that would pay if the iterations were independent.
    pub(super) fn lanes(&self, group: &Group, order: &Order, is_sum: bool) -> Option<u32> {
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
        let lanes = self.recipe.vector_bits / 8 / widest;
        let has_cheap_masks = is_sum || self.options.target.has_feature("avx512f");
        let stores_pay =
            has_cheap_masks || self.masked_stores(group, order) * LANES_FOR_A_MASKED_STORE <= lanes as usize;
        (pays && stores_pay && lanes > 1).then_some(lanes)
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

    /// The arrays whose first store in an iteration is under a condition that varies. Later ones merge with it.
    fn masked_stores(&self, group: &Group, order: &Order) -> usize {
        let mut targets = BTreeMap::new();
        for statement in group.statements() {
            let Some(body) = &self.source[statement].body else { continue };
            let is_masked = body.guard.is_some() && !self.has_one_path(group, order, statement);
            targets.entry(self.footprints[statement][body.target].array).or_insert(is_masked);
        }
        targets.into_values().filter(|is_masked| *is_masked).count()
    }

    /// Whether the target can make the statement's conditional accesses under masks.
    fn has_masks(&self, statement: usize) -> bool {
        let mut accesses = self.source[statement].accesses.iter().zip(&self.footprints[statement]);
        self.options.target.has_feature("avx2")
            && accesses.all(|(access, footprint)| !access.conditional || footprint.bytes >= 4)
    }

    /// Whether data decides on a store, or on a load that is not made anyway.
    pub(super) fn branches_on_data(&self, statement: usize) -> bool {
        let (source, footprints) = (&self.source[statement], &self.footprints[statement]);
        let accesses = || source.accesses.iter().zip(footprints).filter(|(_, f)| !self.is_scalar(f.array));
        let is_certain =
            |element| accesses().any(|(access, f)| !access.conditional && f.same_element(element));
        source.body.as_ref().is_some_and(|body| body.guard.is_some())
            || accesses().any(|(access, f)| access.conditional && !is_certain(f))
    }

    /// The lanes that the statements would fill with one row in each.
    pub(super) fn lanes_across_rows(&self, group: &Group) -> Option<u32> {
        let mut widest = 0;
        for statement in group.statements() {
            let value = &self.source[statement].body.as_ref()?.value;
            let suits = value.ty().bytes() >= 4
                && self.instances_in_body(statement) == 1
                && !value.any(&mut Expr::can_trap);
            widest = suits.then_some(widths(value).1.max(widest))?;
        }
        let is_small =
            group.statements().map(|s| self.footprints[s].len()).sum::<usize>() <= MAX_ACCESSES_ACROSS_ROWS;
        Some(self.recipe.vector_bits.min(256) / 8 / widest)
            .filter(|lanes| self.options.vectorize && is_small && *lanes > 1)
    }
}
