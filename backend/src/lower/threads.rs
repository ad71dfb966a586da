//! Parallel loops.

use polyloom_scop::{BinaryOp, Comparison, Type};

use super::Lowering;
use crate::Result;
use crate::ir::{Inst, Linear, Parallel, Ty, Value};
use polyloom_scop::nest::{Loop, Nest};

/// Fewer statement instances take less time than waking the threads does.
const MIN_INSTANCES: i64 = 1 << 16;

fn height(nest: &Nest) -> usize {
    nest.children().into_iter().map(height).max().unwrap_or(0) + usize::from(matches!(nest, Nest::Loop(_)))
}

impl Lowering<'_> {
    /// Deals the iterations out in turn, which also balances a triangular nest.
    pub(super) fn parallel_loop(&mut self, scan: &Loop) -> Result<()> {
        let (lower, trips) = self.trips(scan)?;
        let instances = self.estimate_loop(scan)?;
        let builder = &mut self.builder;
        let threshold = builder.number(Type::F64, MIN_INSTANCES);
        let pays = builder.compare(Comparison::Ge, instances, threshold);
        let busy = builder.min(self.threads.map_or(1.into(), Linear::from), trips.clone());
        let busy = builder.max(busy, 1.into());
        let (busy, one) = (builder.index(busy), builder.index(1.into()));
        let count = builder.select(pays, busy, one);

        builder.open_sealed();
        let worker = builder.fresh(Ty::INDEX);
        let rounded_up = builder.index(trips - worker + count - 1);
        let turns = builder.binary(BinaryOp::Div, rounded_up, count);
        let shared = self.arrays.clone();
        self.worker = Some(worker);
        self.declare_stack_arrays(true);
        self.counted(0.into(), Linear::from(turns) - 1, 1, |this, turn| {
            let position = this.builder.product(turn, count.into()) + worker;
            let counter = this.builder.index(lower + position * scan.step);
            this.set_counter(scan.depth, counter.into());
            this.within(scan, count.into(), |this| this.nest(&scan.body))
        })?;
        (self.arrays, self.worker) = (shared, None);
        let body = self.builder.close(Vec::new());
        self.builder.push(Inst::Parallel(Box::new(Parallel { worker, count, body })));
        Ok(())
    }

    /// The first value of the counter, and the number of iterations.
    fn trips(&mut self, scan: &Loop) -> Result<(Linear, Linear)> {
        let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
        let trips = self.builder.floor_div(&(upper - lower.clone() + scan.step), scan.step);
        Ok((lower, self.builder.max(trips, 0.into())))
    }

    /// Roughly how many instances a loop runs: its middle iteration stands for all.
    fn estimate_loop(&mut self, scan: &Loop) -> Result<Value> {
        let (lower, trips) = self.trips(scan)?;
        let middle = lower + self.builder.floor_div(&(trips.clone() - 1), 2) * scan.step;
        self.set_counter(scan.depth, middle);
        let each = self.estimate(&scan.body)?;
        let trips = self.builder.index(trips);
        let trips = self.builder.cast(trips, Type::F64);
        Ok(self.builder.binary(BinaryOp::Mul, trips, each))
    }

    /// Only the deepest parts count.
    fn estimate(&mut self, nest: &Nest) -> Result<Value> {
        if let Nest::Loop(scan) = nest {
            return self.estimate_loop(scan);
        }
        let (deepest, mut total) = (height(nest), self.builder.number(Type::F64, 1));
        for child in nest.children().into_iter().filter(|child| deepest > 0 && height(child) == deepest) {
            let part = self.estimate(child)?;
            total = self.builder.binary(BinaryOp::Add, total, part);
        }
        Ok(total)
    }
}
