//! Exact numbers, and the rows and matrices that hold them.

mod buffer;
mod cells;
mod int;
mod matrix;
mod positions;
mod row;
pub(crate) mod small;
mod vector;

pub use int::{Int, Rational};
pub(crate) use matrix::Matrix;
pub(crate) use positions::Positions;
pub(crate) use row::Row;
pub(crate) use vector::Vector;

/// Whether `value` may be stored as a machine integer. Its negation then may be too.
#[inline(always)]
const fn fits(value: i64) -> bool {
    if cfg!(feature = "early-promotion") { -128 < value && value < 128 } else { value != i64::MIN }
}

/// Binary gcd, after one division that brings the operands to the same size.
#[inline]
fn gcd(a: u64, b: u64) -> u64 {
    let (low, high) = (a.min(b), a.max(b));
    match low {
        0 => high,
        1 => 1,
        _ => num_integer::gcd(low, high % low),
    }
}
