//! Row operations on machine integers, each of which reports overflow.

use smallvec::SmallVec;

use super::{Positions, fits, gcd};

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

/// [`combine`] for `a = 1`, given the positions at which `source` is not zero.
#[inline(always)]
pub(crate) fn add_multiple(
    target: &mut [i64],
    source: &[i64],
    b: i64,
    support: Positions,
) -> Result<(), usize> {
    for at in support {
        target[at] = multiply_add(target[at], source[at], b).ok_or(at)?;
    }
    Ok(())
}

/// Adds column `c` of each source row to column `columns[c]` of its target, a row of zeros.
/// Returns whether all sums fit.
#[inline]
pub(crate) fn scatter(
    targets: &mut [i64],
    width: usize,
    sources: &[i64],
    source_width: usize,
    columns: &[usize],
) -> bool {
    let rows = targets.chunks_exact_mut(width).zip(sources.chunks_exact(source_width));
    let hit = columns.iter().fold(0_u64, |hit, column| hit | 1 << (column % 64));
    if hit.count_ones() as usize == columns.len() {
        // No two columns meet, so there is nothing to add.
        for (target, source) in rows {
            source.iter().zip(columns).for_each(|(&entry, &column)| target[column] = entry);
        }
        return true;
    }
    for (target, source) in rows {
        for (&entry, &column) in source.iter().zip(columns) {
            match target[column].checked_add(entry) {
                Some(sum) if fits(sum) => target[column] = sum,
                _ => return false,
            }
        }
    }
    true
}

/// One step of a fingerprint, which is negated with the entries.
#[inline(always)]
pub(super) fn mix(hash: i64, entry: i64) -> i64 {
    hash.wrapping_mul(0x1e37_79b9_7f4a_7c15).wrapping_add(entry)
}

#[inline(always)]
pub(super) fn is_unit(entry: i64) -> bool {
    entry.wrapping_add(1) & !2 == 0
}

/// The greatest common divisor, or 0 for a zero row.
#[inline]
pub(crate) fn row_gcd(entries: &[i64]) -> i64 {
    // Most rows have a unit entry, and in most others the least is a power of two.
    if entries.iter().fold(false, |has_unit, entry| has_unit | is_unit(*entry)) {
        return 1;
    }
    let mut all_bits = 0;
    let mut least = u64::MAX;
    for magnitude in entries.iter().map(|entry| entry.unsigned_abs()) {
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

/// Divides a row whose first entry is positive by the gcd of its entries.
#[inline]
pub(crate) fn reduce_fraction(entries: &mut [i64]) {
    let twos = entries.iter().fold(0, |bits, entry| bits | entry).trailing_zeros();
    let mut odd = (entries[0] >> entries[0].trailing_zeros()) as u64;
    for entry in &entries[1..] {
        if odd == 1 {
            break;
        }
        odd = gcd(odd, entry.unsigned_abs());
    }
    if odd << twos != 1 {
        divide(entries, (odd << twos) as i64);
    }
}

/// Finishes a [`combine`] that stopped at `start`, if the row fits after division by what it shares with
/// `divisor`. In a pivot, the old denominator of a row divides the new entries (Bareiss, 1968).
#[cold]
pub(crate) fn finish_wide(
    target: &mut [i64],
    start: usize,
    a: i64,
    source: &[i64],
    b: i64,
    divisor: i64,
) -> bool {
    let product = |x: i64, y: i64| i128::from(x) * i128::from(y);
    let entry = |at: usize| {
        if at < start { target[at].into() } else { product(target[at], a) + product(source[at], b) }
    };
    let wide: SmallVec<[i128; 16]> = (0..target.len()).map(entry).collect();
    let common = wide.iter().fold(divisor as u64, |common, entry| {
        gcd(common, (entry.unsigned_abs() % u128::from(common)) as u64)
    });
    let narrow = |entry: &i128| i64::try_from(entry / i128::from(common)).ok().filter(|entry| fits(*entry));
    let narrow: Option<SmallVec<[i64; 16]>> = wide.iter().map(narrow).collect();
    narrow.map(|narrow| target.copy_from_slice(&narrow)).is_some()
}
