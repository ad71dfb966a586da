//! Sums in vectors: each lane adds up its share, and the lanes are added at the end.

use polyloom_scop::BinaryOp;
use polyloom_scop::nest::Sum;

use super::{Lowering, Mode};
use crate::Result;
use crate::ir::{Address, Linear, Op, Ty};

impl Lowering<'_> {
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
