//! Innermost loops of a few iterations, such as those over a 3 x 3 window.
//!
//! They count as part of the body of the loop around them, and are unrolled there. Moving them
//! outwards would turn one pass over the data into many.

use polyloom_presburger::{Dim, Optimum, Set};

use super::Planner;
use super::axis::Axis;
use super::strides::Stride;
use crate::Result;
use crate::product::unit;

/// Instances of one statement in an unrolled body.
const MAX_INSTANCES: i64 = 32;
/// A longer loop along the written row fills vectors of its own.
const MAX_FIELDS: i64 = 4;

/// The extents of a statement's last dimensions, outermost first.
pub type ShortLoops = Vec<i64>;

fn constant_extent(domain: &Set, dimension: usize) -> Result<Option<i64>> {
    Ok(match (domain.dim_min_val(dimension)?, domain.dim_max_val(dimension)?) {
        (Optimum::Finite(least), Optimum::Finite(greatest)) => {
            (greatest - least).to_i64().map(|span| span + 1)
        }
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
                let walks = writes.any(|write| write.stride(&step) != Stride::Still);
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
