//! Requests what the next copy into a buffer will read, while the last one's buffer is in use.
//!
//! A copy has no arithmetic to hide its cache misses behind, and the register tiles after it have
//! no misses. So the n-th loop that is marked with [`Prefetch::Copy`] requests the n-th row of the next copy's source.

use polyloom_astgen::Expr as Index;
use polyloom_scop::{BinaryOp, Comparison, Prefetch, Type};

use super::Lowering;
use crate::Result;
use crate::ir::{Address, CACHE_LINE, Inst, Linear, Value};
use polyloom_scop::nest::{Instance, Loop, Nest};

/// The processor follows a longer row by itself.
const MAX_LINES: i64 = 48;

/// A loop around the code that is being lowered.
#[derive(Clone)]
pub struct Enclosing {
    depth: usize,
    lower: Index,
    upper: Index,
    step: i64,
    /// How many threads take turns.
    workers: Linear,
}

/// The rows that the next copy will read through one access.
#[derive(Clone)]
pub struct Request {
    /// The first element of the first row.
    start: Address,
    rows: Linear,
    last_column: Linear,
    /// How many loops are around the copy.
    loops: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Corner {
    First,
    Last,
}

fn requests_copy(scan: &Loop) -> bool {
    scan.prefetches.contains(&Prefetch::Copy)
}

impl Lowering<'_> {
    /// Lowers the body of `scan`, of whose iterations each of `workers` threads takes its share.
    pub(super) fn within(
        &mut self,
        scan: &Loop,
        workers: Linear,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (lower, upper) = (scan.lower.clone(), scan.upper.clone());
        self.enclosing.push(Enclosing { depth: scan.depth, lower, upper, step: scan.step, workers });
        let result = body(self);
        self.enclosing.pop();
        result
    }

    /// Lowers the parts in order. Those after a copy make the requests for the next one.
    pub(super) fn sequence(&mut self, parts: &[Nest]) -> Result<()> {
        let is_copy = |call: &Instance| call.is_local(call.body.target);
        let copying = parts.iter().take_while(|part| part.instances().all(is_copy)).count();
        let (copies, users) = parts.split_at(copying);
        copies.iter().try_for_each(|part| self.nest(part))?;
        let known = self.requests.len();
        if copying > 0 && !self.enclosing.is_empty() && users.iter().flat_map(Nest::loops).any(requests_copy)
        {
            self.request_next(copies)?;
        }
        for part in users {
            // Each product of a factorization gets a function of its own.
            if copying == 0
                && part.instances().any(is_copy)
                && part.loops().any(|scan| scan.as_register_tile().is_some())
            {
                self.outlined(|this| this.nest(part))?;
            } else {
                self.nest(part)?;
            }
        }
        self.requests.truncate(known);
        Ok(())
    }

    fn request_next(&mut self, copies: &[Nest]) -> Result<()> {
        let current = self.counters.clone();
        let goes_on = self.advance()?;
        let mut calls: Vec<&Instance> = copies.iter().flat_map(Nest::instances).collect();
        calls.dedup_by_key(|call| &call.statement.name);
        for call in calls {
            for access in 0..call.subscripts.len() {
                let subscripts = &call.subscripts[access];
                if !call.is_local(access) && subscripts.len() > 1 && !subscripts.contains(&None) {
                    let request = self.request(copies, call, access, goes_on)?;
                    self.requests.push(request);
                }
            }
        }
        self.counters = current;
        Ok(())
    }

    /// Sets the counters to their next values, as an odometer would. Returns whether there are any.
    fn advance(&mut self) -> Result<Value> {
        let loops = self.enclosing.clone();
        let mut inner_goes_on = self.builder.int(Type::Bool, 0);
        let mut choices = Vec::new();
        for scan in loops.iter().rev() {
            let (counter, upper) = (self.counters[scan.depth].clone(), self.index(&scan.upper)?);
            let next = counter.clone() + scan.workers.clone() * scan.step;
            let has_next = self.builder.compare_indices(Comparison::Le, next.clone(), upper);
            let [counter, next] = [counter, next].map(|form| self.builder.index(form));
            let value = self.builder.select(inner_goes_on, counter, next);
            inner_goes_on = self.builder.binary(BinaryOp::Or, inner_goes_on, has_next);
            choices.push((inner_goes_on, value));
        }
        for (scan, (goes_on, value)) in loops.iter().zip(choices.into_iter().rev()) {
            let restart = self.index_value(&scan.lower)?;
            let counter = self.builder.select(goes_on, value, restart);
            self.set_counter(scan.depth, counter.into());
        }
        Ok(inner_goes_on)
    }

    fn request(
        &mut self,
        copies: &[Nest],
        call: &Instance,
        access: usize,
        goes_on: Value,
    ) -> Result<Request> {
        let copies: Vec<&Nest> = copies.iter().collect();
        let (first, starts) = self.corner(&copies, call, access, Corner::First)?;
        let (last, finishes) = self.corner(&copies, call, access, Corner::Last)?;
        let builder = &mut self.builder;
        let runs =
            [starts, finishes].into_iter().fold(goes_on, |all, one| builder.binary(BinaryOp::And, all, one));
        let (mut subscripts, mut ends) = (Vec::new(), Vec::new());
        for (a, b) in first.into_iter().zip(last) {
            subscripts.push(builder.min(a.into(), b.into()));
            ends.push(builder.max(a.into(), b.into()));
        }
        let row = ends.len() - 2;
        let [rows, none] =
            [ends[row].clone() - subscripts[row].clone() + 1, 0.into()].map(|form| builder.index(form));
        Ok(Request {
            start: Address {
                memory: self.arrays[call.statement.accesses[access].array.0].memory,
                subscripts,
            },
            rows: builder.select(runs, rows, none).into(),
            last_column: ends[row + 1].clone(),
            loops: self.enclosing.len(),
        })
    }

    /// The subscripts of an access of `call`'s statement where `parts` first or last run it, and
    /// whether they do.
    fn corner(
        &mut self,
        parts: &[&Nest],
        call: &Instance,
        access: usize,
        end: Corner,
    ) -> Result<(Vec<Value>, Value)> {
        let mut parts = parts.to_vec();
        parts.retain(|part| part.instances().any(|other| other.statement.name == call.statement.name));
        if end == Corner::First {
            parts.reverse();
        }
        let zero = self.builder.index(0.into());
        let mut best = (vec![zero; call.subscripts[access].len()], self.builder.int(Type::Bool, 0));
        for part in parts {
            let sides = match part {
                Nest::Call(found) => {
                    let subscripts = found.subscripts[access].iter().flatten().map(|at| self.index_value(at));
                    return Ok((subscripts.collect::<Result<_>>()?, self.builder.int(Type::Bool, 1)));
                }
                Nest::Loop(scan) => {
                    let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
                    self.set_counter(scan.depth, if end == Corner::First { &lower } else { &upper }.clone());
                    vec![(self.builder.compare_indices(Comparison::Le, lower, upper), vec![&scan.body])]
                }
                Nest::If(condition, then, otherwise) => {
                    let holds = self.condition(condition)?;
                    vec![(holds, vec![&**then]), (self.builder.not(holds), vec![&**otherwise])]
                }
                Nest::Sequence(_) => vec![(self.builder.int(Type::Bool, 1), part.children())],
            };
            for (is_entered, inside) in sides {
                let (subscripts, runs) = self.corner(&inside, call, access, end)?;
                let runs = self.builder.binary(BinaryOp::And, is_entered, runs);
                for (old, new) in best.0.iter_mut().zip(subscripts) {
                    *old = self.builder.select(runs, new, *old);
                }
                best.1 = self.builder.binary(BinaryOp::Or, best.1, runs);
            }
        }
        Ok(best)
    }

    /// Lowers `scan` with `lower`, after its share of the requests if it is marked to make them.
    pub(super) fn with_requests(
        &mut self,
        scan: &Loop,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.requests.is_empty() || !requests_copy(scan) {
            return lower(self);
        }
        let requests = std::mem::take(&mut self.requests);
        requests.iter().try_for_each(|request| self.prefetch_row(request))?;
        lower(self)?;
        self.requests = requests;
        Ok(())
    }

    fn prefetch_row(&mut self, request: &Request) -> Result<()> {
        let mut turn = Linear::default();
        for scan in self.enclosing.clone().split_off(request.loops) {
            let (lower, upper) = (self.index(&scan.lower)?, self.index(&scan.upper)?);
            turn = self.builder.product(turn, upper - lower.clone() + 1) + self.counters[scan.depth].clone()
                - lower;
        }
        let mut address = request.start.clone();
        let row = address.subscripts.len() - 2;
        address.subscripts[row] = address.subscripts[row].clone() + turn.clone();
        let per_line = CACHE_LINE / i64::from(self.builder.memory(address.memory).element.bytes());
        let first = address.subscripts[row + 1].clone();
        // Past the last row the loop is empty. At a branch, gcc would split the loops around it in two.
        let wanted = self.builder.min(request.rows.clone() - turn, 1.into()) * (MAX_LINES * per_line);
        // A row that starts within a line ends in one more.
        let last = self.builder.min(request.last_column.clone() + per_line, first.clone() + wanted) - 1;
        self.counted(first, last, per_line, |this, column| {
            address.subscripts[row + 1] = column;
            this.builder.push(Inst::Prefetch(address));
            Ok(())
        })
    }
}
