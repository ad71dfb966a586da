//! Arms that leave the function, and are assumed not to run.
//!
//! A load moves before the region if the source makes it under the assumptions so far. But an arm that
//! comes later in the text can run in an earlier iteration, and the source then never gets to the load.

use polyloom_presburger::{Dim, Set};

use super::assumptions::Hoist;
use super::formula::Formula;
use super::polynomial::{Atom, Poly};
use super::{Certainty, Extractor, Outcome};
use crate::Origin;
use crate::c::syntax::Obstacle;

/// A load or a division in the current nest that has moved before the region.
pub struct Hoisted {
    /// The parameters for which it has.
    when: Set,
    /// The parameters for which the source makes it before anything later in the text.
    is_first: Set,
    /// The iterations of the open loops in which the source has made it by now.
    made: Set,
}

impl Extractor<'_> {
    fn conditions_of_inputs(&self) -> Vec<Set> {
        let each = self.inputs.iter().filter_map(|slot| match &slot.input.origin {
            Origin::Load { when, .. } | Origin::Computed { when, .. } => Some(when.clone()),
            _ => None,
        });
        each.collect()
    }

    /// Provides an input. It `is_ahead` if the source evaluates it only further on in the iteration.
    pub(super) fn provide_before_departures(
        &mut self,
        hoist: Hoist,
        instances: &Set,
        certainty: Certainty,
        is_ahead: bool,
    ) -> Outcome<()> {
        let Some(before) = self.may_depart.then(|| self.conditions_of_inputs()) else {
            return self.provide(hoist, instances, certainty);
        };
        self.provide(hoist, instances, certainty)?;
        if before.iter().zip(self.conditions_of_inputs()).all(|(old, new)| old.plain_is_equal(&new)) {
            return Ok(());
        }
        let made = if is_ahead { Set::empty(instances.space()) } else { instances.clone() };
        let each = self.first_values.iter().enumerate();
        let first: Vec<_> =
            each.map(|(at, first)| Formula::Zero(Poly::from(Atom::Counter(at)).sub(first))).collect();
        let is_first = self.restrict(&made, &first)?.params()?;
        self.hoisted.push(Hoisted { when: instances.params()?, is_first, made });
        Ok(())
    }

    /// Called at the end of a loop.
    pub(super) fn close_hoisted(&mut self) -> Outcome<()> {
        let depth = self.first_values.len();
        if depth == 0 {
            self.hoisted.clear();
        }
        for Hoisted { made, .. } in &mut self.hoisted {
            let kept = made.dim(Dim::Set).min(depth);
            *made = made.project_out(Dim::Set, kept, made.dim(Dim::Set) - kept)?;
        }
        Ok(())
    }

    /// Refuses an arm that runs unless `stays` holds, if it can keep the source from what has been hoisted.
    pub(super) fn check_departure(&self, stays: &Formula, obstacle: &Obstacle) -> Outcome<()> {
        let departures = self.restrict(&self.place.instances, &[stays.not()])?;
        for Hoisted { when, is_first, made } in &self.hoisted {
            let (own, depth) = (made.dim(Dim::Set), self.first_values.len());
            let sooner = departures.project_out(Dim::Set, own, depth - own)?.subtract(made)?.params()?;
            if self.can_happen(&sooner.intersect(when)?.subtract(is_first)?)? {
                return Err(obstacle.clone().into());
            }
        }
        Ok(())
    }

    /// Reads a value that the normal form needs sooner than the source does.
    pub(super) fn ahead<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = std::mem::replace(&mut self.is_ahead, true);
        let result = read(self);
        self.is_ahead = outer;
        result
    }
}
