//! Bounds the memory that a version asks for.

use polyloom_presburger::{Aff, Optimum, PwAff, Set, Space};
use polyloom_scop::{ArrayId, Program, Target};

use crate::Result;

/// More than this of L3 is not ours alone.
const MAX_BYTES: u64 = 12 << 20;

fn at_most(extent: &PwAff, limit: i64) -> Result<Set> {
    Ok(extent.le_set(&Aff::from_constant(&extent.domain_space(), limit).into())?)
}

/// The greatest value of an extent, if that is no more than `limit`.
fn greatest(extent: &PwAff, valid: &Set, limit: i64) -> Result<Option<i64>> {
    let mut most = 1;
    for (when, size) in extent.pieces() {
        match when.intersect(valid)?.max_val(&size)? {
            Optimum::Finite(size) => most = most.max(size.to_integer().to_i64().unwrap_or(i64::MAX)),
            Optimum::Unbounded => return Ok(None),
            _ => {}
        }
    }
    Ok((most <= limit).then_some(most))
}

/// The parameters for which the arrays from `first` on fit L3 together. Those that have the same
/// bound at all sizes are blocks for the caches already, unless they are `expanded` scalars.
pub fn within_caches(
    program: &Program,
    first: usize,
    expanded: &[ArrayId],
    valid: &Set,
    target: &Target,
) -> Result<Set> {
    let bytes = target.caches.last().map_or(0, |cache| cache.bytes).min(MAX_BYTES) as i64;
    let (mut growing, mut left) = (Vec::new(), bytes);
    for (id, array) in program.arrays.iter().enumerate().skip(first) {
        let (mut fixed, mut extents) = (i64::from(array.element.bytes()), Vec::new());
        for extent in array.extents.iter().flatten() {
            match greatest(extent, valid, bytes / fixed)? {
                Some(most) => fixed *= most,
                None => extents.push(extent),
            }
        }
        left -= if extents.is_empty() && expanded.contains(&ArrayId(id)) { fixed } else { 0 };
        growing.extend((!extents.is_empty()).then_some((fixed, extents)));
    }
    if left < 0 {
        return Ok(Set::empty(&Space::unit()));
    }
    let mut fits = Set::universe(&Space::unit());
    for (fixed, extents) in &growing {
        let room = left / fixed / growing.len() as i64;
        let side = (room as f64).powf(1.0 / extents.len() as f64) as i64;
        // A square, and for a matrix also a wide and a tall one.
        let stretches: &[(i64, i64)] = if extents.len() == 2 { &[(1, 1), (8, 1), (1, 8)] } else { &[(1, 1)] };
        let mut any = Set::empty(&Space::unit());
        for (up, down) in stretches {
            let limits = [side * up / down, side * down / up].into_iter().chain(std::iter::repeat(side));
            let mut sides = extents.iter().zip(limits).map(|(extent, limit)| at_most(extent, limit));
            any = any.union(&sides.try_fold(Set::universe(&Space::unit()), |all, one| {
                Ok::<_, crate::Error>(all.intersect(&one?)?)
            })?)?;
        }
        fits = fits.intersect(&any)?.coalesce()?;
    }
    Ok(fits)
}
