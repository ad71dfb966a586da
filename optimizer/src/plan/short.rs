//! Innermost loops of a few iterations, such as those over a 3 x 3 window.
//!
//! They count as part of the body of the loop around them, and are unrolled there. Moving them
//! outwards would turn one pass over the data into many.

use polyloom_presburger::{Dim, Int, Map, Optimum, Set};

use super::Planner;
use super::axis::{Axis, linear_part};
use super::group::Group;
use super::matrix::unit;
use super::strides::Stride;
use crate::Result;

/// Instances of one statement in an unrolled body.
const MAX_INSTANCES: i64 = 32;
/// A longer loop along the written row fills vectors of its own.
const MAX_FIELDS: i64 = 4;

/// The extents of a statement's last dimensions, outermost first.
pub type ShortLoops = Vec<i64>;

/// The pairs of instances that agree in the first `outer` dimensions.
fn pairs_within(domain: &Set, outer: usize) -> Result<Map> {
    Ok(Map::equal_first(domain.space(), outer)?.intersect_domain(domain)?.intersect_range(domain)?)
}

/// The most values that a dimension takes while the outer ones stand still. A window may slide with those.
fn constant_extent(domain: &Set, dimension: usize) -> Result<Option<i64>> {
    Ok(match pairs_within(&domain.remove_divs()?, dimension)?.deltas()?.dim_max_val(dimension)? {
        Optimum::Finite(span) => span.to_i64().map(|span| span + 1),
        _ => None,
    })
}

impl Planner<'_> {
    /// The short loops of each statement. A product has none: it makes better use of all its loops.
    pub fn find_short_loops(&self) -> Result<Vec<ShortLoops>> {
        let mut all = vec![ShortLoops::new(); self.source.len()];
        let is_candidate =
            |s: &usize| self.options.tile_sizes.is_empty() && self.product(&self.root, *s).is_err();
        for statement in self.root.statements().filter(is_candidate) {
            let (domain, short) = (&self.source[statement].domain, &mut all[statement]);
            let width = domain.dim(Dim::Set);
            let loops = self.levels.iter().rev().filter(|level| !level.of(statement).is_constant());
            for (dimension, level) in (1..width).rev().zip(loops) {
                let step = unit(dimension, width);
                let is_own_loop = level.row(statement).iter().map(|c| c.abs()).eq(step.iter().copied());
                let mut writes =
                    self.footprints[statement].iter().filter(|f| f.is_write && !self.is_scalar(f.array));
                let walks = writes.any(|write| write.stride(&step) != Stride::Zero);
                let most = (MAX_INSTANCES / short.iter().product::<i64>()).min(if walks {
                    MAX_FIELDS
                } else {
                    i64::MAX
                });
                match constant_extent(domain, dimension)? {
                    Some(extent) if is_own_loop && extent <= most => short.insert(0, extent),
                    _ => break,
                }
            }
        }
        Ok(all)
    }

    /// If the edges of the domain cut some short loops shorter: the values of the outer loops, and of `axis`,
    /// at which all are whole. Only the corners are looked at, as nothing but speed depends on the answer.
    pub(super) fn whole_windows(&self, row: &Group, axis: &Axis) -> Result<Option<Set>> {
        let mut interior: Option<Set> = None;
        for (&statement, part) in &row.parts {
            let Some(short) = self.short.get(statement).filter(|short| !short.is_empty()) else { continue };
            let outer = part.domain.dim(Dim::Set) - short.len();
            let mut diagonal = Set::universe(part.domain.space());
            for (dimension, extent) in (outer..).zip(short) {
                diagonal = diagonal.fix(Dim::Set, dimension, extent - 1)?;
            }
            let corners = pairs_within(&part.domain, outer)?.intersect(&diagonal.translation()?)?.domain()?;
            let values = row.values(statement, std::slice::from_ref(axis))?;
            let whole = corners.apply(&values)?.coalesce()?;
            if !whole.is_empty()? && !values.range()?.is_subset(&whole)? {
                interior = Some(interior.map_or(Ok(whole.clone()), |known| known.intersect(&whole))?);
            }
        }
        Ok(interior)
    }

    /// The position within a short loop that slides with the outer ones, so that its bounds are constants.
    pub(super) fn within_window(&self, group: &Group, level: &Axis) -> Result<Option<Axis>> {
        let mut positions = Axis::default();
        for (&statement, part) in &group.parts {
            let (row, Some(extent)) = (level.row(statement), self.short_extent(statement, level)) else {
                return Ok(None);
            };
            let Some(own) = row.iter().position(|c| *c != 0) else { return Ok(None) };
            for bound in part.domain.remove_divs()?.simple_hull()?.constraints()? {
                let factors = linear_part(bound.aff());
                let slides = factors[own..] == row[own..] && factors[..own].iter().any(|c| *c != 0);
                if slides
                    && part.domain.max_val(bound.aff())? == Optimum::Finite(Int::from(extent - 1).into())
                {
                    positions.0.insert(statement, bound.aff().clone());
                }
            }
        }
        // Statements that share the loop must slide together.
        let mut slopes = positions.0.values().map(linear_part);
        let is_common = slopes.next().is_some_and(|first| slopes.all(|other| other == first));
        Ok((is_common && positions.0.len() == group.parts.len()).then_some(positions))
    }

    /// The number of iterations, if `level` is a short loop of the statement.
    pub(super) fn short_extent(&self, statement: usize, level: &Axis) -> Option<i64> {
        let (row, short) = (level.row(statement), self.short.get(statement)?);
        let first = row.iter().position(|c| *c != 0)?;
        Some(short[first.checked_sub(row.len() - short.len())?])
    }

    /// How many instances of the statement one iteration of its innermost long loop runs.
    pub(super) fn instances_in_body(&self, statement: usize) -> usize {
        self.short.get(statement).map_or(1, |short| short.iter().product::<i64>() as usize)
    }
}
