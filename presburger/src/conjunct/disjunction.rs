//! Unions of conjuncts on the same variables.

use smallvec::SmallVec;

use super::{Conjunct, Part};
use crate::Result;

/// A disjunction. Parts may overlap, and may hold no point.
pub(crate) type Parts = SmallVec<[Part; 2]>;

/// Transforms each part, and drops those that turn out empty.
pub(crate) fn map_parts(
    parts: &[Part],
    mut transform: impl FnMut(&Conjunct) -> Result<Option<Conjunct>>,
) -> Result<Parts> {
    let mut result = Parts::new();
    for part in parts {
        crate::tick(1)?;
        result.extend(transform(part)?.map(Part::from));
    }
    Ok(result)
}

pub(crate) fn is_empty(parts: &[Part]) -> Result<bool> {
    for part in parts {
        if !part.is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) fn plain_is_equal(left: &[Part], right: &[Part]) -> bool {
    let within =
        |a: &[Part], b: &[Part]| a.iter().all(|part| b.iter().any(|other| part.plain_is_equal(other)));
    left.len() == right.len() && within(left, right) && (left.len() == 1 || within(right, left))
}

/// The union of `combine` over all pairs of parts.
///
/// Where both operands have several parts, pairs that add nothing would multiply from call to call.
/// So a result is then dropped if it has no rational point, or lies plainly within another that
/// comes from the same left part. Restricting a union to where it already is does not enlarge it.
pub(crate) fn product(
    left: &[Part],
    right: &[Part],
    mut combine: impl FnMut(&Part, &Part) -> Result<Option<Part>>,
) -> Result<Parts> {
    /// Past this many results for one left part, comparing them would cost more than making them.
    const MAX_RIVALS: usize = 64;
    let multiplies = left.len() > 1 && right.len() > 1;
    let (mut parts, mut rivals) = (Parts::new(), Parts::new());
    for a in left {
        for b in right {
            crate::tick(1 + rivals.len() as u64 / 16)?;
            let Some(both) = combine(a, b)? else { continue };
            if !multiplies {
                parts.push(both);
            } else if !rivals.iter().any(|rival| both.plain_is_subset(rival))
                && (both.plain_has_point(0) || !both.tableau()?.is_empty())
            {
                rivals.retain(|rival| !rival.plain_is_subset(&both));
                rivals.push(both);
                if rivals.len() == MAX_RIVALS {
                    parts.append(&mut rivals);
                }
            }
        }
        parts.append(&mut rivals);
    }
    Ok(parts)
}

pub(crate) fn intersect(left: &[Part], right: &[Part]) -> Result<Parts> {
    product(left, right, |a, b| match (a.is_universe(), b.is_universe()) {
        (true, _) => Ok(Some(b.clone())),
        (_, true) => Ok(Some(a.clone())),
        _ => a.conjunction(b).into_part(),
    })
}

pub(crate) fn is_disjoint(left: &[Part], right: &[Part]) -> Result<bool> {
    for a in left {
        for b in right {
            if let Some(both) = a.conjunction(b).simplified()?
                && !both.is_empty()?
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
