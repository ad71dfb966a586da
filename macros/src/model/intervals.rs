//! The values that an operation on integers can have.

use polyloom_scop::{BinaryOp, Comparison};

use crate::nest::Kind;

/// The least and the greatest value.
pub type Interval = (i128, i128);

/// Stands for floats, and for results about which nothing is known.
pub const ANYTHING: Interval = (i128::MIN, i128::MAX);

pub fn contains(outer: Interval, inner: Interval) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

/// For an operation that is monotonic in each operand.
fn at_corners(a: Interval, b: Interval, apply: impl Fn(i128, i128) -> i128) -> Interval {
    let corners = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
    corners
        .into_iter()
        .fold((i128::MAX, i128::MIN), |(least, greatest), it| (least.min(it), greatest.max(it)))
}

/// The result before it wraps around. A divisor is not zero, and the count of a shift is within the width.
pub fn of_operation(kind: &Kind, operands: &[Interval]) -> Interval {
    match (kind, operands) {
        (Kind::Integer(value), _) => (*value, *value),
        (Kind::Cast, &[a]) => a,
        (Kind::Neg, &[a]) => (a.1.saturating_neg(), a.0.saturating_neg()),
        (Kind::Select, &[_, a, b]) => (a.0.min(b.0), a.1.max(b.1)),
        (Kind::Extreme(Comparison::Lt), &[a, b]) => at_corners(a, b, i128::min),
        (Kind::Extreme(_), &[a, b]) => at_corners(a, b, i128::max),
        (Kind::Binary(op) | Kind::Wrapping(op), &[a, b]) => match op {
            BinaryOp::Add => at_corners(a, b, i128::saturating_add),
            BinaryOp::Sub => at_corners(a, b, i128::saturating_sub),
            BinaryOp::Mul => at_corners(a, b, i128::saturating_mul),
            BinaryOp::Div if b.0 > 0 || b.1 < 0 => at_corners(a, b, i128::saturating_div),
            BinaryOp::Rem if b.0 > 0 => (a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1)),
            BinaryOp::Shl if contains((0, 63), b) => at_corners(a, b, |a, b| a.saturating_mul(1 << b)),
            BinaryOp::Shr if contains((0, 63), b) => at_corners(a, b, |a, b| a >> b),
            BinaryOp::And if a.0 >= 0 && b.0 >= 0 => (0, a.1.min(b.1)),
            BinaryOp::And if b.0 >= 0 => (0, b.1),
            BinaryOp::Or | BinaryOp::Xor if a.0 >= 0 && b.0 >= 0 => (0, a.1.saturating_add(b.1)),
            _ => ANYTHING,
        },
        _ => ANYTHING,
    }
}
