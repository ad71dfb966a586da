//! Unions of conjuncts on the same variables.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Conjunct, parametric};
use crate::Result;

/// A conjunct that may be shared between disjunctions.
pub(crate) type Part = Arc<Conjunct>;

/// A disjunction. Parts may overlap, and may hold no point.
pub(crate) type Parts = SmallVec<[Part; 2]>;

/// Transforms each part, and drops those that turn out empty.
pub(crate) fn map_parts(
    parts: &[Part],
    mut transform: impl FnMut(&Conjunct) -> Result<Option<Conjunct>>,
) -> Result<Parts> {
    parts.iter().filter_map(|part| transform(part).map(|new| new.map(Arc::new)).transpose()).collect()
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

/// The conjunct as a part. If `check`, it is dropped when it has no rational point: where both
/// operands of a product have several parts, empty pairs would multiply from call to call.
pub(crate) fn unless_empty(conjunct: Option<Conjunct>, check: bool) -> Result<Option<Part>> {
    Ok(match conjunct {
        Some(conjunct) if !(check && conjunct.tableau()?.is_empty()) => Some(conjunct.into()),
        _ => None,
    })
}

pub(crate) fn intersect(left: &[Part], right: &[Part]) -> Result<Parts> {
    let mut parts = Parts::new();
    let multiplies = left.len() > 1 && right.len() > 1;
    for a in left {
        for b in right {
            if a.is_universe() || b.is_universe() {
                crate::tick(1)?;
                parts.push(if a.is_universe() { b } else { a }.clone());
            } else {
                parts.extend(unless_empty(a.conjunction(b).simplified()?, multiplies)?);
            }
        }
    }
    Ok(parts)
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

/// The same points, without existentials.
pub(crate) fn compute_divs(parts: &[Part]) -> Result<Parts> {
    let mut result = Parts::new();
    for part in parts {
        if part.locals.has_existentials() {
            result.extend(parametric::eliminate_existentials(part)?);
        } else {
            result.push(part.clone());
        }
    }
    Ok(result)
}
