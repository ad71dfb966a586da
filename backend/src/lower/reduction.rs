//! Sums in vectors: each lane adds up its share, and the lanes are added at the end.

use polyloom_scop::nest::{Sum, Widening};
use polyloom_scop::{BinaryOp, Type};

use super::{Lowering, Mode};
use crate::Result;
use crate::ir::{Address, Inst, Linear, Op, Ty, Value};

impl Lowering<'_> {
    pub(super) fn sum(&mut self, sum: &Sum) -> Result<()> {
        let (scan, element) = (sum.scan, sum.instance.body.value.ty());
        let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
        let last_start = upper.clone() - i64::from(sum.lanes - 1);
        let has_vector =
            self.builder.compare_indices(polyloom_scop::Comparison::Le, lower.clone(), last_start.clone());
        self.when(has_vector, |this| {
            let sums = |term: &Widening| Ty { scalar: Type::I32, lanes: sum.lanes * term.bytes() / 4 };
            let widening = sum.instance.widening().filter(|term| this.builder.has_register(sums(term)));
            let ty = widening.as_ref().map_or(Ty { scalar: element, lanes: sum.lanes }, sums);
            let memory =
                this.scratch("partial", ty.scalar, sum.copies.map_or(1, |copies| copies.2), ty.lanes);
            let partial = |copy: i64| Address { memory, subscripts: vec![copy.into(), 0.into()] };
            this.counted(lower.clone(), last_start, sum.lanes.into(), |this, counter| {
                this.set_counter(scan.depth, counter);
                this.for_each_copy(sum, |this, copy| {
                    this.in_mode(Mode { accumulator: Some(partial(copy)), ..Mode::default() }, |this| {
                        this.in_lanes(scan, sum.lanes, &|this| match &widening {
                            Some(term) => this.add_widened(sum, term, partial(copy), ty),
                            None => this.statement(sum.instance),
                        })
                    })
                })
            })?;
            this.set_counter(scan.depth, lower.clone());
            this.for_each_copy(sum, |this, copy| {
                let lanes = this.builder.op(ty, Op::Load(partial(copy)));
                let (start, rest) = (this.load_target(sum.instance)?, this.sum_of_lanes(lanes));
                let rest = this.builder.cast(rest, element);
                let total = this.builder.binary(BinaryOp::Add, start, rest);
                this.store_target(sum.instance, total)
            })
        })?;
        self.remainder(scan, lower, upper, sum.lanes, &|this| this.nest(&scan.body))
    }

    /// Adds the terms of one vector of iterations to the sums of type `ty` at `partial`.
    fn add_widened(&mut self, sum: &Sum, term: &Widening, partial: Address, ty: Ty) -> Result<()> {
        let (Widening::Product(a, b) | Widening::Distance(a, b)) = term;
        let (a, b) = (self.part_of(sum.instance, a)?, self.part_of(sum.instance, b)?);
        let [a, b] = [a, b].map(|operand| self.builder.widen(operand, sum.lanes));
        let builder = &mut self.builder;
        let (before, zero) = (builder.op(ty, Op::Load(partial.clone())), builder.int(ty.scalar, 0));
        let after = match term {
            Widening::Product(..) if sum.copies.is_some() => builder.op(ty, Op::DotPairs(a, b, before)),
            // A lone sum would wait for each multiplication, if that were one instruction with it.
            Widening::Product(..) | Widening::Distance(..) => {
                let zeros = builder.widen(zero, ty.lanes);
                let op = if matches!(term, Widening::Product(..)) {
                    Op::DotPairs(a, b, zeros)
                } else {
                    Op::Distances(a, b)
                };
                let terms = builder.op(ty, op);
                builder.binary(BinaryOp::Add, before, terms)
            }
        };
        self.builder.push(Inst::Store(partial, after));
        Ok(())
    }

    /// Adds the upper half to the lower until one lane is left.
    fn sum_of_lanes(&mut self, mut vector: Value) -> Value {
        let ty = self.builder.ty(vector);
        for half in (0..ty.lanes.ilog2()).rev().map(|bit| 1 << bit) {
            let swapped = Op::Shuffle(vector, vector, (0..ty.lanes).map(|lane| lane ^ half).collect());
            let swapped = self.builder.op(ty, swapped);
            vector = self.builder.binary(BinaryOp::Add, vector, swapped);
        }
        self.builder.lane(vector, 0)
    }

    fn for_each_copy(&mut self, sum: &Sum, lower: impl Fn(&mut Self, i64) -> Result<()>) -> Result<()> {
        let Some((inner, first, count)) = sum.copies else { return lower(self, 0) };
        (0..i64::from(count)).try_for_each(|copy| {
            self.set_counter(inner.depth, Linear::from(first + copy));
            lower(self, copy)
        })
    }
}
