//! Intervals of integers, and the operations that they show cannot wrap.

use std::collections::{HashMap, HashSet};

use polyloom_scop::{BinaryOp, UnaryOp};

use super::{Function, Inst, Op, Value};

/// The least and the greatest value.
pub type Interval = (i128, i128);

pub fn hull(numbers: impl IntoIterator<Item = i128>) -> Interval {
    numbers.into_iter().fold((i128::MAX, i128::MIN), |(least, greatest), n| (least.min(n), greatest.max(n)))
}

pub fn contains(outer: Interval, inner: Interval) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

/// Bounds on the result before it wraps, for operands of at most 64 bits.
pub fn of_operation(op: BinaryOp, a: Interval, b: Interval) -> Option<Interval> {
    let constant = (b.0 == b.1).then_some(b.0);
    Some(match (op, constant) {
        (BinaryOp::Add, _) => (a.0 + b.0, a.1 + b.1),
        (BinaryOp::Sub, _) => (a.0 - b.1, a.1 - b.0),
        (BinaryOp::Mul, _) => {
            hull([a.0, a.1].into_iter().flat_map(|a| [b.0, b.1].map(|b| a.saturating_mul(b))))
        }
        (BinaryOp::Div, Some(divisor @ 1..)) => (a.0 / divisor, a.1 / divisor),
        (BinaryOp::Rem, Some(divisor @ 1..)) => (if a.0 < 0 { 1 - divisor } else { 0 }, divisor - 1),
        (BinaryOp::Shr, Some(count @ 0..64)) => (a.0 >> count, a.1 >> count),
        (BinaryOp::Shl, Some(count @ 0..63)) => (a.0 << count, a.1 << count),
        (BinaryOp::And, _) => (0, [a, b].iter().filter(|side| side.0 >= 0).map(|side| side.1).min()?),
        (BinaryOp::Or | BinaryOp::Xor, _) if a.0 >= 0 && b.0 >= 0 => {
            (0, (1 << (128 - (a.1 | b.1).leading_zeros())) - 1)
        }
        _ => return None,
    })
}

/// The scalar integers whose operation has a result within its type, whatever is loaded.
pub fn never_wrapping(function: &Function) -> HashSet<Value> {
    let mut known: HashMap<Value, Interval> = HashMap::new();
    function.body.walk(&mut |inst| {
        let Inst::Let(value, op) = inst else { return };
        let whole = |value: Value| Some(function.ty(value)).filter(|ty| !ty.is_vector())?.scalar.range();
        let of = |value: Value| known.get(&value).copied().or(whole(value));
        let exact = || match *op {
            Op::Int(constant) => Some((constant, constant)),
            Op::Cast(from) => of(from),
            Op::Unary(UnaryOp::Neg, a) => of_operation(BinaryOp::Sub, (0, 0), of(a)?),
            Op::Binary(op, a, b) => of_operation(op, of(a)?, of(b)?),
            Op::Select(_, a, b) => of(a).zip(of(b)).map(|(a, b)| hull([a.0, a.1, b.0, b.1])),
            _ => None,
        };
        let fitting = whole(*value).and_then(|all| exact().filter(|exact| contains(all, *exact)));
        known.extend(fitting.map(|interval| (*value, interval)));
    });
    known.into_keys().collect()
}
