//! Finds permutable bands.

use polyloom_presburger::{Aff, Set};
use polyloom_schedule_tree::Node;
use polyloom_scop::LoopMark;

use super::Planner;
use super::axis::{Axis, marked};
use super::group::{Group, same_axis};
use crate::scheduler::{self, Constraints};
use crate::{Remark, Result};

/// With more statements in one cycle, a skewed tile has more boundary code than it is worth.
const MAX_SKEWED_STATEMENTS: usize = 8;
/// A steeper skew leaves tiles with no reuse.
const MAX_SKEW: u32 = 8;

/// A superset in which loops of constant size never end. A band for it cannot depend on those
/// sizes, and its integer program has small numbers.
fn without_far_bounds(set: &Set) -> Result<Set> {
    const NEAR_BITS: usize = 4;
    set.remove_divs()?.basic_sets().iter().try_fold(Set::empty(set.space()), |all, piece| {
        let mut constraints = piece.constraints()?;
        constraints
            .retain(|constraint| constraint.is_equality() || constraint.constant().bits() <= NEAR_BITS);
        Ok(all.union(&Set::universe(set.space()).add_constraints(&constraints)?)?)
    })
}

/// Whether `axis` tells apart some instances that `band` does not.
fn adds_to(group: &Group, band: &[Axis], axis: &Axis) -> bool {
    group
        .statements()
        .any(|s| group.free_under(s, band.iter().chain([axis])).len() < group.free_under(s, band).len())
}

fn runs_down(group: &Group, axis: &Axis) -> bool {
    group.statements().any(|s| axis.row(s).iter().rfind(|c| **c != 0).is_some_and(|c| *c < 0))
}

impl Planner<'_> {
    /// Independent axes along which no dependence goes backwards.
    pub fn band(&self, group: &Group) -> Result<Vec<Axis>> {
        let plain = self.band_of_known_axes(group)?;

        // A skew may do what a reversal does, and keep the walk through memory going forwards.
        let is_reversed = |axis: &Axis| {
            runs_down(group, axis) && !self.levels.iter().any(|level| same_axis(group, axis, level))
        };
        let is_good = group.is_spanned_by(&plain) && !plain.iter().any(is_reversed);
        if is_good || !group.tiled.is_empty() || group.parts.len() > MAX_SKEWED_STATEMENTS {
            return Ok(plain);
        }
        let skewed = self.scheduled_band(group)?;
        Ok(if group.is_spanned_by(&skewed) { skewed } else { plain })
    }

    /// The scheduler's band, with only the members that the outer loops have not fixed already.
    fn scheduled_band(&self, group: &Group) -> Result<Vec<Axis>> {
        let mut constraints = Constraints::new(
            group.parts.values().map(|part| without_far_bounds(&part.domain)).collect::<Result<_>>()?,
        );
        constraints.validity = group
            .dependences
            .iter()
            .map(|d| Ok(without_far_bounds(&d.pairs)?.unwrap()?))
            .collect::<Result<_>>()?;
        constraints.proximity = constraints.validity.clone();
        let mut options = scheduler::Options::default();
        options.max_coefficient = MAX_SKEW;
        let mut band: Vec<Axis> = Vec::new();
        for functions in constraints.outermost_band(&options)? {
            let owner = |aff: &Aff| {
                group
                    .statements()
                    .find(|s| group.parts[s].domain.space().has_equal_tuples(aff.domain_space()))
            };
            let axis = Axis(functions.into_iter().filter_map(|aff| Some((owner(&aff)?, aff))).collect());
            if axis.0.len() == group.parts.len() && adds_to(group, &band, &axis) {
                band.push(axis);
            }
        }
        Ok(band)
    }

    /// The loop to put around a component that no band spans: the source's, unless only another
    /// leaves a vector loop inside.
    pub(super) fn loop_to_peel(&self, group: &Group, band: &[Axis]) -> Result<Option<Axis>> {
        let Some(written) = self.outermost_level(group)? else { return Ok(None) };
        let others: Vec<&Axis> = band.iter().filter(|axis| !same_axis(group, axis, &written)).collect();
        for axis in [&written].into_iter().chain(others.iter().copied()).filter(|_| !others.is_empty()) {
            let mut leaves_vectors = true;
            for inside in
                group.inside(axis)?.components().iter().filter(|inside| inside.depth() + 1 == group.depth())
            {
                let band = self.band(inside)?;
                leaves_vectors = leaves_vectors
                    && !band.is_empty()
                    && inside.is_spanned_by(&band)
                    && self.order(inside, &band)?.becomes_vectors;
            }
            if leaves_vectors {
                return Ok(Some(axis.clone()));
            }
        }
        Ok(Some(written))
    }

    /// The band that the outer tiles and the loops of the source give without skewing.
    pub fn band_of_known_axes(&self, group: &Group) -> Result<Vec<Axis>> {
        let mut band: Vec<Axis> = Vec::new();
        for axis in group.tiled.iter().chain(&self.levels) {
            if !adds_to(group, &band, axis) {
                continue;
            }
            // An independent loop runs upwards, since only then are its vectors in memory order.
            let reversed = axis.map(|aff| Ok(aff.neg()))?;

            let choices = if runs_down(group, axis) { [&reversed, axis] } else { [axis, &reversed] };
            for choice in choices {
                if group.allows(choice)? {
                    band.push(choice.clone());
                    break;
                }
            }
        }
        Ok(band)
    }

    /// The outermost loop, if there is a product inside it. No tile over that loop could gain as much.
    pub(super) fn loop_around_product(&self, group: &Group) -> Result<Option<Axis>> {
        let Some(level) = self.outermost_level(group)?.filter(|_| group.depth() > 3) else { return Ok(None) };
        let inside = group.inside(&level)?;
        let has_product = inside.deepest().any(|statement| self.product(&inside, statement).is_ok());
        Ok(has_product.then_some(level))
    }

    /// The outermost loop of the source that has not been placed yet. It is legal, as the levels
    /// before it order no pair.
    fn outermost_level(&self, group: &Group) -> Result<Option<Axis>> {
        for level in &self.levels {
            if adds_to(group, &[], level) {
                return Ok(group.allows(level)?.then(|| level.clone()));
            }
        }
        Ok(None)
    }

    /// A plain loop over `axis`, with its body planned anew.
    pub fn outer_loop(&mut self, group: &Group, axis: &Axis) -> Result<Node> {
        let is_parallel = self.wants_threads(group) && group.depth() > 1 && group.carried(axis)?.is_none();
        let mut inside = group.inside(axis)?;
        inside.is_threaded |= is_parallel;
        let marks = self.thread_mark(group, is_parallel);
        Ok(marked(marks, group.band([axis])?, self.group(&inside)?))
    }

    pub fn wants_threads(&self, group: &Group) -> bool {
        // One line among a whole plane of them is never long enough.
        self.options.parallel
            && !group.is_threaded
            && (group.depth() > 1 || group.outer.len() < 2 || !group.tiled.is_empty())
    }

    pub fn thread_mark(&mut self, group: &Group, is_parallel: bool) -> Option<LoopMark> {
        is_parallel.then(|| {
            self.remark(Remark::done(self.line(group), "shared among threads"));
            LoopMark::Parallel
        })
    }
}
