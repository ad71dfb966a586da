//! Searches for a record, such as a maximum and its place: vectors skip the iterations that change nothing.

use std::cell::Cell;

use polyloom_scop::nest::{Instance, SEARCHED_VECTORS, Search};
use polyloom_scop::{BinaryOp, Comparison, Expr, Type, UnaryOp};

use super::{Lowering, Mode};
use crate::Result;
use crate::ir::{Address, Inst, Linear, Op, Ty, Value};

impl Lowering<'_> {
    pub(super) fn record_search(&mut self, search: &Search) -> Result<()> {
        let (scan, block) = (search.scan, SEARCHED_VECTORS * i64::from(search.lanes));
        let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
        let one_by_one = |this: &mut Self, first: Linear, last: Linear| {
            this.counted(first, last, 1, |this, counter| {
                this.set_counter(scan.depth, counter);
                this.in_mode(Mode { rolled: true, ..this.mode.clone() }, |this| this.nest(&scan.body))
            })
        };
        // After a hit, a stretch runs untested. It doubles with each hit in a row, so sorted data costs few tests.
        let state = self.scratch("search", Type::I64, 1, 2);
        let [done, stretch] =
            [0, 1].map(|at| Address { memory: state, subscripts: vec![0.into(), at.into()] });
        let read =
            |this: &mut Self, at: &Address| Linear::from(this.builder.op(Ty::INDEX, Op::Load(at.clone())));
        let write = |this: &mut Self, at: &Address, value: Linear| {
            let value = this.builder.index(value);
            this.builder.push(Inst::Store(at.clone(), value));
        };
        write(self, &done, lower.clone() - 1);
        // The last iteration is never skipped, so that the temporaries end with their values.
        self.counted(lower.clone(), upper.clone() - block, block, |this, counter| {
            this.describe(scan, &counter, search.lanes);
            let next = read(this, &done);
            let is_due = this.builder.compare_indices(Comparison::Ge, counter.clone(), next.clone());
            this.when(is_due, |this| {
                let is_hit = this.try_block(search, &counter)?;
                this.when(is_hit, |this| {
                    let follows = this.builder.compare_indices(Comparison::Eq, counter.clone(), next);
                    let [doubled, least] =
                        [read(this, &stretch) * 2, block.into()].map(|it| this.builder.index(it));
                    let length = Linear::from(this.builder.select(follows, doubled, least));
                    let end = this.builder.min(counter.clone() + length.clone(), upper.clone());
                    write(this, &stretch, length);
                    write(this, &done, end.clone());
                    match search.steps[..] {
                        [(instance, _)]
                            if instance.may_speculate(&instance.body.value)
                                && !instance.body.value.any(&mut Expr::divides_by_data)
                                && instance.stays(instance.body.target, scan.depth) =>
                        {
                            this.counted(counter.clone(), end - 1, 1, |this, counter| {
                                this.set_counter(scan.depth, counter);
                                this.without_branch(instance)
                            })
                        }
                        _ => one_by_one(this, counter.clone(), end - 1),
                    }
                })
            })
        })?;
        let blocks = self.builder.floor_div(&(upper.clone() - lower.clone()), block);
        let (tested, next) = (lower + self.builder.max(blocks, 0.into()) * block, read(self, &done));
        let rest = self.builder.max(tested, next);
        one_by_one(self, rest, upper)
    }

    /// After a hit, a lone statement is sure to store. So it may do so each time, which makes it one instruction.
    fn without_branch(&mut self, instance: &Instance) -> Result<()> {
        let Some(guard) = &instance.body.guard else { return self.statement(instance) };
        let (holds, value) = (self.part_of(instance, guard)?, self.part_of(instance, &instance.body.value)?);
        let kept = self.load_target(instance)?;
        let chosen = self.builder.select(holds, value, kept);
        self.store_target(instance, chosen)
    }

    /// Whether some statement would store in the block of iterations from `first` on.
    fn try_block(&mut self, search: &Search, first: &Linear) -> Result<Value> {
        let (depth, stores) = (search.scan.depth, Cell::new(None));
        for vector in 0..SEARCHED_VECTORS {
            self.set_counter(depth, first.clone() + vector * i64::from(search.lanes));
            let temporaries = search.steps.iter().filter(|step| step.1.is_none()).map(|step| step.0);
            self.in_lanes_with(depth, search.lanes, temporaries, &|this| this.try_lanes(search, &stores))?;
        }
        Ok(self.builder.any(stores.get().expect("a search has a conditional store")))
    }

    /// Adds to `stores` the lanes in which some statement would store.
    fn try_lanes(&mut self, search: &Search, stores: &Cell<Option<Value>>) -> Result<()> {
        for &(instance, condition) in &search.steps {
            let Some((condition, truth)) = condition else {
                self.statement(instance)?;
                continue;
            };
            let holds = self.part_of(instance, condition)?;
            let own = Some(self.builder.ty(holds)).filter(|ty| ty.is_vector());
            let ty = stores.get().map(|mask| self.builder.ty(mask)).or(own);
            let ty = ty.unwrap_or(Ty { scalar: Type::I32, lanes: search.lanes });
            let mut mask = self.builder.mask_for(ty, holds);
            if !truth {
                mask = self.builder.op(ty, Op::Unary(UnaryOp::Not, mask));
            }
            stores.set(Some(self.builder.binary(BinaryOp::Or, stores.get().unwrap_or(mask), mask)));
        }
        Ok(())
    }
}
