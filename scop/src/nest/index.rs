//! How bounds and subscripts move with a counter.

use polyloom_astgen::{BinaryOp, Expr as Index};

/// The value of a constant that fits 64 bits.
pub fn as_literal(index: &Index) -> Option<i64> {
    if let Index::Int(number) = index { number.to_i64() } else { None }
}

/// What `index` gains when the counter at `depth` gains one, if that is a constant.
pub fn slope(index: &Index, depth: usize) -> Option<i64> {
    match index {
        Index::Counter(counter) => Some((counter.0 == depth).into()),
        Index::Neg(a) => slope(a, depth)?.checked_neg(),
        Index::Binary(BinaryOp::Add, a, b) => slope(a, depth)?.checked_add(slope(b, depth)?),
        Index::Binary(BinaryOp::Sub, a, b) => slope(a, depth)?.checked_sub(slope(b, depth)?),
        Index::Binary(BinaryOp::Mul, a, b) => as_literal(a)?.checked_mul(slope(b, depth)?),
        _ => index.operands().all(|operand| is_invariant(operand, depth)).then_some(0),
    }
}

/// Whether `index` ignores the counter at `depth`.
pub fn is_invariant(index: &Index, depth: usize) -> bool {
    slope(index, depth) == Some(0)
}
