//! What a statement asks of a core: its instructions, and the latency of its chains.

use std::collections::HashMap;
use std::ops::{AddAssign, Mul};

use polyloom_scop::nest::{Instance, Loop, Nest, as_literal};
use polyloom_scop::{BinaryOp, Expr, ExprKind, Target};

use super::machine::*;
use super::point::Point;
use crate::Compiler;

/// Instructions, by the unit that runs them.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub loads: f64,
    pub stores: f64,
    pub floats: f64,
    pub others: f64,
    /// Cycles of the divider.
    pub divider: f64,
    /// Cycles in which nothing else runs.
    pub stalls: f64,
}

impl Usage {
    pub fn instructions(self) -> f64 {
        self.loads + self.stores + self.floats + self.others
    }

    /// The time of the busiest unit.
    pub fn cycles(self, target: &Target) -> f64 {
        let units = [
            self.instructions() / ISSUE_WIDTH,
            self.loads / LOAD_PORTS,
            self.stores / STORE_PORTS,
            self.floats / f64::from(target.fma_per_cycle.max(2)),
            self.divider,
        ];
        units.into_iter().fold(0.0, f64::max) + self.stalls
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.loads += other.loads;
        self.stores += other.stores;
        self.floats += other.floats;
        self.others += other.others;
        self.divider += other.divider;
        self.stalls += other.stalls;
    }
}

impl Mul<f64> for Usage {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        let [loads, stores, floats, others, divider, stalls] =
            [self.loads, self.stores, self.floats, self.others, self.divider, self.stalls].map(|n| n * times);
        Self { loads, stores, floats, others, divider, stalls }
    }
}

fn is_product(expr: &Expr) -> bool {
    expr.ty().is_float() && matches!(expr.kind(), ExprKind::Binary(BinaryOp::Mul, ..))
}

fn is_multiply_add(expr: &Expr, compiler: &Compiler) -> bool {
    let is_sum = matches!(expr.kind(), ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..));
    compiler.fuses && is_sum && expr.operands().into_iter().any(is_product)
}

/// The operations of a statement, apart from its loads and its store.
#[derive(Clone, Copy, Default)]
pub struct Operations {
    pub inline: Usage,
    /// Square roots and calls, which only a vector math library makes in vectors.
    pub calls: Usage,
    /// Changes of an integer's width, which take an instruction only in vectors.
    pub resizes: f64,
    pub divides_integers: bool,
}

impl Operations {
    /// What `stays` accepts leaves the innermost loop, and so costs nothing.
    pub fn of(instance: &Instance, compiler: &Compiler, stays: &dyn Fn(&Expr) -> bool) -> Self {
        let mut operations = Self::default();
        let mut pending: Vec<&Expr> = instance.body.guard.iter().chain([&instance.body.value]).collect();
        operations.inline.stalls =
            BRANCH_CYCLES * f64::from(instance.body.guard.as_ref().is_some_and(|guard| !stays(guard)));
        while let Some(expr) = pending.pop() {
            if stays(expr) {
                continue;
            }
            pending.extend(expr.operands());
            let Self { inline, calls, resizes, divides_integers } = &mut operations;
            match expr.kind() {
                ExprKind::Load(_) => {}
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
                    if expr.ty().is_float() || expr.can_trap() =>
                {
                    inline.divider += DIVIDE_CYCLES;
                }
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => {
                    (inline.others, *divides_integers) = (inline.others + 4.0, true)
                }
                ExprKind::Binary(..) if is_multiply_add(expr, compiler) => {}
                ExprKind::Binary(..) if expr.ty().is_float() => inline.floats += 1.0,
                // A scalar load extends its value, and a narrower one is a part of its register.
                ExprKind::Cast(from) if from.ty().is_integer() && expr.ty().is_integer() => {
                    *resizes += f64::from(from.ty().bytes() != expr.ty().bytes());
                }
                ExprKind::Call(function, _) => match function.name() {
                    "fabs" | "copysign" | "fma" => inline.floats += 1.0,
                    "sqrt" => calls.divider += DIVIDE_CYCLES,
                    _ => calls.stalls += CALL_CYCLES,
                },
                _ => inline.others += 1.0,
            }
        }
        operations
    }
}

/// The cycles from the operands at the root of `expr` to its result.
fn latency(expr: &Expr) -> f64 {
    match expr.kind() {
        // Compilers split a multiply-add on a chain, if its addition alone is quicker.
        ExprKind::Binary(BinaryOp::Mul, ..) => MULTIPLY_LATENCY,
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => DIVIDE_LATENCY,
        ExprKind::Binary(..) | ExprKind::Select(..) if expr.ty().is_float() => FLOAT_ADD_LATENCY,
        ExprKind::Call(..) if expr.can_trap() => CALL_CYCLES,
        ExprKind::Binary(..) | ExprKind::Select(..) | ExprKind::Compare(..) | ExprKind::Unary(..) => 1.0,
        _ => 0.0,
    }
}

/// An array, and the values of its subscripts.
type Element = (usize, Vec<i64>);

/// Runs a few iterations of an innermost loop, and notes when each element that they write is ready.
pub struct Chains<'c> {
    compiler: &'c Compiler,
    depth: usize,
    /// Whether an accumulator is ready at once, if the order of its updates is free.
    splits_reductions: bool,
    point: Point,
    ready: HashMap<Element, f64>,
}

impl<'c> Chains<'c> {
    /// The cycles by which each iteration of `scan` delays the next, and those that one takes by itself.
    pub fn of(scan: &Loop, compiler: &'c Compiler, splits_reductions: bool) -> (f64, f64) {
        let (depth, point) = (scan.depth, Point::generic(scan.depth));
        let mut chains = Self { compiler, depth, splits_reductions, point, ready: HashMap::new() };
        let ends = [0, 1, 2].map(|round| {
            for iteration in 2 * round..2 * round + 2 {
                chains.point.set(depth, 500 + iteration * scan.step);
                chains.run(&scan.body);
            }
            chains.ready.values().copied().fold(0.0, f64::max)
        });
        ((ends[2] - ends[1]) / 2.0, ends[0])
    }

    fn run(&mut self, nest: &Nest) {
        match nest {
            Nest::Loop(scan) => {
                let bounds = as_literal(&scan.lower).zip(as_literal(&scan.upper));
                let (first, last) = bounds.unwrap_or((0, i64::from(scan.unroll.unwrap_or(1)) - 1));
                // Lanes are independent, so one stands for all.
                for value in first..=if scan.lanes.is_some() { first } else { last } {
                    self.point.set(scan.depth, value);
                    self.run(&scan.body);
                }
            }
            // One side stands for both.
            Nest::If(_, then, _) => self.run(then),
            Nest::Sequence(parts) => parts.iter().for_each(|part| self.run(part)),
            Nest::Call(instance) => {
                let parts = instance.body.guard.iter().chain([&instance.body.value]);
                let done = parts.map(|part| self.time(part, instance)).fold(0.0, f64::max);
                if let Some(element) = self.element(instance, instance.body.target) {
                    self.ready.insert(element, done);
                }
            }
        }
    }

    fn element(&self, instance: &Instance, access: usize) -> Option<Element> {
        let subscripts = instance.subscripts[access].iter().map(|at| Some(self.point.value(at.as_ref()?)));
        Some((instance.statement.accesses[access].array.0, subscripts.collect::<Option<_>>()?))
    }

    fn time(&self, expr: &Expr, instance: &Instance) -> f64 {
        let &ExprKind::Load(access) = expr.kind() else {
            let operands = expr.operands().into_iter();
            let start = operands.map(|operand| self.time(operand, instance)).fold(0.0, f64::max);
            return start + latency(expr);
        };
        let is_free = self.splits_reductions && (self.compiler.reassociates || expr.ty().is_integer());
        if is_free
            && instance.same_element(access, instance.body.target)
            && instance.stays(access, self.depth)
        {
            return 0.0;
        }
        self.element(instance, access).and_then(|element| self.ready.get(&element).copied()).unwrap_or(0.0)
    }
}
