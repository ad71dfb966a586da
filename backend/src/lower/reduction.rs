//! Sums in vectors: each lane adds up its share, and the lanes are added at the end.

use polyloom_scop::{BinaryOp, Expr, ExprKind};

use super::index::is_invariant;
use super::nest::{Instance, Loop, Nest};
use super::{Lowering, Mode};
use crate::Result;
use crate::ir::{Address, Linear, Op, Ty};

/// A loop around `target = target + term`, or around unrolled copies of it with different targets.
pub struct Sum<'a, 'b> {
    scan: &'b Loop<'a>,
    instance: &'b Instance<'a>,
    /// The loop over the copies, its first value and its length.
    copies: Option<(&'b Loop<'a>, i64, u32)>,
    lanes: u32,
}

impl Lowering<'_> {
    pub(super) fn sum_at<'a, 'b>(&mut self, scan: &'b Loop<'a>) -> Option<Sum<'a, 'b>> {
        let lanes =
            scan.sum_lanes.filter(|_| scan.step == 1 && self.mode.lanes.is_none() && !self.mode.rolled)?;
        let (instance, copies) = match &scan.body {
            Nest::Call(instance) => (instance, None),
            Nest::Loop(inner) if inner.step == 1 => {
                let Nest::Call(instance) = &inner.body else { return None };
                let [first, last] = [&inner.lower, &inner.upper].map(super::index::as_literal);
                let count =
                    u32::try_from(last? - first? + 1).ok().filter(|count| Some(*count) <= inner.unroll)?;
                (instance, Some((&**inner, first?, count)))
            }
            _ => return None,
        };
        let (body, accesses) = (instance.body, &instance.statement.accesses);
        let is_target = |expr: &Expr| matches!(expr.kind(), ExprKind::Load(access) if instance.same_element(*access, body.target));
        let term = match body.value.kind() {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if is_target(a) => b,
            ExprKind::Binary(BinaryOp::Add, a, b) if is_target(b) => a,
            _ => return None,
        };
        // Nothing else is written in the loop, so only the target's array can carry a value.
        let sees_sum = term.any(&mut |part| matches!(part.kind(), ExprKind::Load(a) if accesses[*a].array == accesses[body.target].array));
        let stays =
            instance.subscripts[body.target].iter().flatten().all(|index| is_invariant(index, scan.depth));
        let may_reorder = self.reassociate || body.value.ty().is_integer();
        (may_reorder && stays && !sees_sum && self.is_branch_free(instance, scan.depth)).then_some(Sum {
            scan,
            instance,
            copies,
            lanes,
        })
    }

    pub(super) fn sum(&mut self, sum: &Sum) -> Result<()> {
        let (scan, element) = (sum.scan, sum.instance.body.value.ty());
        let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
        let last_start = upper.clone() - i64::from(sum.lanes - 1);
        let has_vector =
            self.builder.compare_indices(polyloom_scop::Comparison::Le, lower.clone(), last_start.clone());
        self.when(has_vector, |this| {
            let memory = this.scratch("partial", element, sum.copies.map_or(1, |copies| copies.2), sum.lanes);
            let partial = |copy: i64| Address { memory, subscripts: vec![copy.into(), 0.into()] };
            this.counted(lower.clone(), last_start, sum.lanes.into(), |this, counter| {
                this.set_counter(scan.depth, counter);
                this.for_each_copy(sum, |this, copy| {
                    this.in_mode(Mode { accumulator: Some(partial(copy)), ..Mode::default() }, |this| {
                        this.in_lanes(scan, sum.lanes, &|this| this.statement(sum.instance))
                    })
                })
            })?;
            this.set_counter(scan.depth, lower.clone());
            this.for_each_copy(sum, |this, copy| {
                let lanes =
                    this.builder.op(Ty { scalar: element, lanes: sum.lanes }, Op::Load(partial(copy)));
                let start = this.load_target(sum.instance)?;
                let total = (0..sum.lanes).fold(start, |total, lane| {
                    let part = this.builder.lane(lanes, lane);
                    this.builder.binary(BinaryOp::Add, total, part)
                });
                this.store_target(sum.instance, total)
            })
        })?;
        self.remainder(scan, lower, upper, sum.lanes, &|this| this.nest(&scan.body))
    }

    fn for_each_copy(&mut self, sum: &Sum, lower: impl Fn(&mut Self, i64) -> Result<()>) -> Result<()> {
        let Some((inner, first, count)) = sum.copies else { return lower(self, 0) };
        (0..i64::from(count)).try_for_each(|copy| {
            self.set_counter(inner.depth, Linear::from(first + copy));
            lower(self, copy)
        })
    }
}
