//! The values that an integer can have.
//!
//! Intervals alone would not show that `s * c + d * (255 - c)` fits in 16 bits, because they forget
//! that both `c` are the same. So a value is kept as a function of a few unknowns that is linear in
//! each. Such a function has its extremes at the corners of the unknowns' box.

use std::collections::HashMap;

use polyloom_scop::BinaryOp;

use super::graph::Graph;
use crate::ir::interval::{Interval, contains, hull, of_operation};
use crate::ir::{Function, Op, Value};

const MAX_UNKNOWNS: usize = 6;
const MAX_DEPTH: u32 = 32;

#[derive(Clone)]
struct Multilinear {
    unknowns: Vec<Value>,
    /// Bit `k` of a position says whether unknown `k` is at its greatest.
    corners: Vec<i128>,
}

impl Multilinear {
    fn unknown(value: Value, (least, greatest): Interval) -> Self {
        Self { unknowns: vec![value], corners: vec![least, greatest] }
    }

    fn interval(&self) -> Interval {
        hull(self.corners.iter().copied())
    }

    fn at(&self, corner: usize, unknowns: &[Value]) -> i128 {
        let is_high = |own| unknowns.iter().position(|u| u == own).is_some_and(|k| corner >> k & 1 == 1);
        self.corners
            [self.unknowns.iter().rev().fold(0, |position, own| 2 * position + usize::from(is_high(own)))]
    }

    /// The sum, difference or product, which is called `result`.
    fn combine(&self, op: BinaryOp, other: &Self, result: Value) -> Self {
        let apply = |a: i128, b: i128| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            _ => a.saturating_mul(b),
        };
        let mut unknowns = self.unknowns.clone();
        unknowns.extend(other.unknowns.iter().filter(|unknown| !self.unknowns.contains(unknown)));
        let has_square = op == BinaryOp::Mul && unknowns.len() < self.unknowns.len() + other.unknowns.len();
        if has_square || unknowns.len() > MAX_UNKNOWNS {
            let (a, b) = (self.interval(), other.interval());
            return Self::unknown(
                result,
                hull([apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)]),
            );
        }
        let corners =
            (0..1 << unknowns.len()).map(|at| apply(self.at(at, &unknowns), other.at(at, &unknowns)));
        Self { corners: corners.collect(), unknowns }
    }
}

/// Each value is analysed once, so an unknown has the same interval wherever it occurs.
#[derive(Default)]
pub struct Bounds(HashMap<Value, Multilinear>);

impl Bounds {
    pub fn of(&mut self, value: Value, graph: &Graph, function: &Function) -> Interval {
        self.form(value, graph, function, MAX_DEPTH).interval()
    }

    fn form(&mut self, value: Value, graph: &Graph, function: &Function, depth: u32) -> Multilinear {
        if let Some(known) = self.0.get(&value) {
            return known.clone();
        }
        let all = function.ty(value).scalar.range().expect("only integers have bounds");
        let exact = self.without_wrapping(value, graph, function, depth);
        let form =
            exact.filter(|form| contains(all, form.interval())).unwrap_or(Multilinear::unknown(value, all));
        self.0.insert(value, form.clone());
        form
    }

    fn without_wrapping(
        &mut self,
        value: Value,
        graph: &Graph,
        function: &Function,
        depth: u32,
    ) -> Option<Multilinear> {
        let mut form = |operand| self.form(operand, graph, function, depth - 1);
        let interval = match *graph.definition(value).filter(|_| depth > 0)? {
            Op::Int(constant) => return Some(Multilinear { unknowns: Vec::new(), corners: vec![constant] }),
            Op::Cast(from) => return function.ty(from).scalar.range().map(|_| form(from)),
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                return Some(form(a).combine(op, &form(b), value));
            }
            Op::Binary(op, a, b) => of_operation(op, form(a).interval(), form(b).interval())?,
            Op::Select(_, a, b) => hull([form(a).corners, form(b).corners].concat()),
            _ => return None,
        };
        Some(Multilinear::unknown(value, interval))
    }
}
