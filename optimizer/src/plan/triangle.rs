//! Forward substitution: each row sums over the results of the rows before it.
//!
//! Within a strip of rows, the terms that come from earlier strips do not depend on each other's rows. They run
//! first, with the rows jammed. The small triangle that is left runs as written, so each sum keeps its order.

use polyloom_schedule_tree::Node;

use super::Planner;
use super::axis::Axis;
use super::group::{Group, sequence};
use super::strides::Stride;
use super::tiles::STRIP_ROWS;
use crate::{Remark, Result};

impl Planner<'_> {
    pub(super) fn rows_of_triangle(&mut self, group: &Group) -> Result<Option<Node>> {
        let [own] = &group.deepest().collect::<Vec<_>>()[..] else { return Ok(None) };
        let is_wanted =
            self.recipe.jams && group.depth() == 2 && group.parts.len() > 1 && group.tiled.is_empty();
        let moves = |level: &&Axis| group.free_under(*own, [*level]).len() < 2;
        let [rows, terms] = &self.levels.iter().filter(moves).cloned().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        if !is_wanted || !group.allows(rows)? {
            return Ok(None);
        }
        let axes = [rows.clone(), terms.clone()];
        if self.strides(group, &axes, 1).iter().any(|(footprint, stride)| {
            if footprint.is_write { *stride != Stride::Zero } else { *stride == Stride::Far }
        }) {
            return Ok(None);
        }
        let strips = rows.block(STRIP_ROWS)?;
        let earlier = terms.of(*own).lt_set(&strips.of(*own).scale(STRIP_ROWS))?;
        let mut strip = Group { tiled: vec![rows.clone()], is_threaded: true, ..group.clone() };
        strip.outer.push(strips.clone());
        strip.dependences =
            group.dependences.iter().map(|pairs| pairs.tied(&strips)).collect::<Result<_>>()?;
        let far = strip.select(|s| s == *own).restrict(|_, domain| Ok(domain.intersect(&earlier)?))?;
        let near = strip
            .restrict(|s, domain| Ok(if s == *own { domain.subtract(&earlier)? } else { domain.clone() }))?;
        if !strip.dependences_between(&near, &far)?.is_empty() {
            return Ok(None);
        }
        // With no triangle, the whole nest is better off in one piece.
        let is_triangle = near.parts.contains_key(own)
            && near.parts[own].domain.is_subset(&terms.of(*own).le_set(rows.of(*own))?)?;
        if far.parts.is_empty() || !is_triangle || far.carried(rows)?.is_some() {
            return Ok(None);
        }
        self.remark(Remark::done(
            self.line(group),
            "split into strips of rows, and the triangle at the end of each",
        ));
        let branches =
            vec![(far.filter(), self.component(&far)?), (near.filter(), self.as_written(&near, 0)?)];
        Ok(Some(group.loops(&[strips], sequence(branches))?))
    }
}
