//! Row operations on machine integers, each of which reports overflow.

use super::{fits, gcd};

/// `a + b * c`.
#[inline(always)]
pub(crate) fn multiply_add(a: i64, b: i64, c: i64) -> Option<i64> {
    a.checked_add(b.checked_mul(c)?).filter(|sum| fits(*sum))
}

/// Two positive numbers, divided by their gcd.
#[inline(always)]
pub(crate) fn cancel(a: i64, b: i64) -> (i64, i64) {
    if a == b {
        return (1, 1);
    }
    match gcd(a as u64, b as u64) as i64 {
        1 => (a, b),
        common => (a / common, b / common),
    }
}

/// `target = a * target + b * source`. Fails with the first entry that was left as it is.
#[inline(always)]
pub(crate) fn combine(target: &mut [i64], a: i64, source: &[i64], b: i64) -> Result<(), usize> {
    let pairs = target.iter_mut().zip(source).enumerate();
    if a == 1 {
        for (at, (entry, &other)) in pairs {
            *entry = multiply_add(*entry, other, b).ok_or(at)?;
        }
    } else {
        for (at, (entry, &other)) in pairs {
            *entry = entry.checked_mul(a).and_then(|scaled| multiply_add(scaled, other, b)).ok_or(at)?;
        }
    }
    Ok(())
}

/// The greatest common divisor, or 0 for a zero row.
#[inline]
pub(crate) fn row_gcd(entries: &[i64]) -> i64 {
    // Most rows have a unit entry, or a power of two first, and need no division.
    let mut all_bits = 0;
    let mut least = u64::MAX;
    for magnitude in entries.iter().map(|entry| entry.unsigned_abs()) {
        if magnitude == 1 {
            return 1;
        }
        all_bits |= magnitude;
        least = least.min(magnitude.wrapping_sub(1));
    }
    let mut divisor = least.wrapping_add(1);
    if divisor.is_power_of_two() {
        return 1 << all_bits.trailing_zeros();
    }
    for entry in entries.iter().filter(|entry| **entry != 0) {
        divisor = gcd(divisor, entry.unsigned_abs());
        if divisor == 1 {
            break;
        }
    }
    divisor as i64
}

/// Divides entries that are multiples of the positive `divisor`.
#[inline]
pub(crate) fn divide(entries: &mut [i64], divisor: i64) {
    if divisor & (divisor - 1) == 0 {
        entries.iter_mut().for_each(|entry| *entry >>= divisor.trailing_zeros());
    } else {
        entries.iter_mut().filter(|entry| **entry != 0).for_each(|entry| *entry /= divisor);
    }
}

/// Divides a row by the gcd of its entries.
#[inline]
pub(crate) fn reduce(entries: &mut [i64]) {
    let divisor = row_gcd(entries);
    if divisor > 1 {
        divide(entries, divisor);
    }
}
