//! Evaluates bounds and subscripts.

use polyloom_astgen::{BinaryOp, Comparison, Expr as Index};
use polyloom_presburger::{Dim, Id};
use polyloom_scop::nest::Loop;

/// Values for the parameters and the counters. Arithmetic saturates, as only an estimate rests on it.
#[derive(Clone, Default)]
pub struct Point {
    parameters: Vec<(Id, i64)>,
    counters: Vec<i64>,
}

impl From<polyloom_presburger::Point> for Point {
    fn from(point: polyloom_presburger::Point) -> Self {
        let values = point.coordinates(Dim::Param).iter().map(|value| value.to_i64().unwrap_or(i64::MAX));
        Self {
            parameters: point.space().param_ids().iter().cloned().zip(values).collect(),
            counters: Vec::new(),
        }
    }
}

impl Point {
    /// The counters above `depth` lie far apart, so that they do not meet in one element by chance.
    pub fn generic(depth: usize) -> Self {
        Self {
            parameters: Vec::new(),
            counters: (1..=depth as i64).map(|outer| 1009 * outer * outer).collect(),
        }
    }

    pub fn set(&mut self, depth: usize, value: i64) {
        self.counters.resize(self.counters.len().max(depth + 1), 0);
        self.counters[depth] = value;
    }

    /// The first value of the counter, and the number of iterations.
    pub fn trips(&self, scan: &Loop) -> (i64, i64) {
        let lower = self.value(&scan.lower);
        let span = self.value(&scan.upper).saturating_sub(lower);
        (lower, if span < 0 { 0 } else { (span / scan.step).saturating_add(1) })
    }

    pub fn value(&self, index: &Index) -> i64 {
        match index {
            Index::Int(number) => number.to_i64().unwrap_or(i64::MAX),
            Index::Param(id) => {
                self.parameters.iter().find(|known| known.0 == *id).map_or(0, |known| known.1)
            }
            Index::Counter(counter) => self.counters.get(counter.0).copied().unwrap_or(0),
            Index::Neg(a) => self.value(a).saturating_neg(),
            Index::Binary(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                match op {
                    BinaryOp::Add => a.saturating_add(b),
                    BinaryOp::Sub => a.saturating_sub(b),
                    BinaryOp::Mul => a.saturating_mul(b),
                    BinaryOp::Min => a.min(b),
                    BinaryOp::Max => a.max(b),
                    BinaryOp::Rem => a.checked_rem_euclid(b).unwrap_or(0),
                    _ => a.checked_div_euclid(b).unwrap_or(0),
                }
            }
            Index::Compare(comparison, a, b) => {
                let order = self.value(a).cmp(&self.value(b));
                i64::from(match comparison {
                    Comparison::Eq => order.is_eq(),
                    Comparison::Lt => order.is_lt(),
                    Comparison::Le => order.is_le(),
                    Comparison::Gt => order.is_gt(),
                    Comparison::Ge => order.is_ge(),
                    _ => order.is_ne(),
                })
            }
            Index::And(a, b) => (self.holds(a) && self.holds(b)).into(),
            Index::Or(a, b) => (self.holds(a) || self.holds(b)).into(),
            Index::Select(condition, a, b) => self.value(if self.holds(condition) { a } else { b }),
            _ => 0,
        }
    }

    pub fn holds(&self, condition: &Index) -> bool {
        self.value(condition) != 0
    }
}

/// What `index` gains on average when each counter gains its entry of `steps`.
pub fn trend(index: &Index, steps: &[f64]) -> f64 {
    let number = |index: &Index| polyloom_scop::nest::as_literal(index).map_or(1.0, |number| number as f64);
    let larger = |a: &Index, b: &Index| {
        let (a, b) = (trend(a, steps), trend(b, steps));
        if a.abs() >= b.abs() { a } else { b }
    };
    match index {
        Index::Counter(counter) => steps.get(counter.0).copied().unwrap_or(0.0),
        Index::Neg(a) => -trend(a, steps),
        Index::Binary(BinaryOp::Add, a, b) => trend(a, steps) + trend(b, steps),
        Index::Binary(BinaryOp::Sub, a, b) => trend(a, steps) - trend(b, steps),
        Index::Binary(BinaryOp::Mul, a, b) => number(a) * trend(b, steps),
        Index::Binary(BinaryOp::Div | BinaryOp::FloorDiv, a, b) => trend(a, steps) / number(b),
        Index::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | Index::Select(_, a, b) => larger(a, b),
        _ => 0.0,
    }
}

/// The operations in an index.
pub fn size(index: &Index) -> f64 {
    match index {
        Index::Neg(a) => 1.0 + size(a),
        Index::Binary(_, a, b) | Index::Compare(_, a, b) | Index::And(a, b) | Index::Or(a, b) => {
            1.0 + size(a) + size(b)
        }
        Index::Select(a, b, c) => 1.0 + size(a) + size(b) + size(c),
        _ => 0.0,
    }
}
