//! Finds permutable bands.

use polyloom_schedule_tree::Node;
use polyloom_scop::LoopMark;

use super::Planner;
use super::axis::{Axis, marked};
use super::group::Group;
use crate::{Remark, Result};

impl Planner<'_> {
    /// Independent axes along which no dependence goes backwards.
    pub fn band(&self, group: &Group) -> Result<Vec<Axis>> {
        self.band_of_known_axes(group)
    }

    /// The band that the outer tiles and the loops of the source give without skewing.
    pub fn band_of_known_axes(&self, group: &Group) -> Result<Vec<Axis>> {
        let mut band: Vec<Axis> = Vec::new();
        for axis in group.tiled.iter().chain(&self.levels) {
            let is_new =
                |s| group.free_under(s, band.iter().chain([axis])).len() < group.free_under(s, &band).len();
            if !group.statements().any(is_new) {
                continue;
            }
            // An independent loop runs upwards, since only then are its vectors in memory order.
            let reversed = axis.map(|aff| Ok(aff.neg()))?;
            let runs_down =
                group.statements().any(|s| axis.row(s).iter().rfind(|c| **c != 0).is_some_and(|c| *c < 0));
            let choices = if runs_down { [&reversed, axis] } else { [axis, &reversed] };
            for choice in choices {
                if group.allows(choice)? {
                    band.push(choice.clone());
                    break;
                }
            }
        }
        Ok(band)
    }

    /// The outermost loop of the source that has not been placed yet. It is legal, as the levels
    /// before it order no pair.
    pub(super) fn outermost_level(&self, group: &Group) -> Result<Option<Axis>> {
        for level in &self.levels {
            if group.statements().any(|s| group.free_under(s, [level]).len() < group.parts[&s].free.len()) {
                return Ok(group.allows(level)?.then(|| level.clone()));
            }
        }
        Ok(None)
    }

    /// A plain loop over `axis`, with its body planned anew.
    pub(super) fn outer_loop(&mut self, group: &Group, axis: &Axis) -> Result<Node> {
        let is_parallel = self.wants_threads(group) && group.depth() > 1 && group.carried(axis)?.is_none();
        let mut inside = group.inside(axis)?;
        inside.is_threaded |= is_parallel;
        let marks = self.thread_mark(group, is_parallel);
        Ok(marked(marks, group.band([axis])?, self.group(&inside)?))
    }

    pub fn wants_threads(&self, group: &Group) -> bool {
        self.options.parallel && !group.is_threaded
    }

    pub fn thread_mark(&mut self, group: &Group, is_parallel: bool) -> Option<LoopMark> {
        is_parallel.then(|| {
            self.outcome.saves_work = true;
            self.remark(Remark::done(self.line(group), "shared among threads"));
            LoopMark::Parallel
        })
    }
}
