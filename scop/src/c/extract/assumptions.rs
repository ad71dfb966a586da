//! Obligations, and the run-time assumptions that they turn into.

use polyloom_presburger::Set;

use super::formula::Formula;
use super::paths::Root;
use super::{Certainty, Extractor, Outcome, Place};
use crate::InputId;
use crate::c::syntax::ExprId;

/// One use of a load or a computation that moves before the region.
#[derive(Clone, Copy)]
pub struct Hoist {
    pub expr: ExprId,
    pub input: InputId,
    /// For a load, the pointer that the source follows.
    pub root: Option<Root>,
}

pub enum Duty {
    /// This must hold wherever the expression is evaluated.
    Holds(Formula),
    /// An input must have its value wherever the expression is evaluated.
    Provide(Hoist),
}

pub struct Obligation {
    duty: Duty,
    conditions: Vec<Formula>,
    certainty: Certainty,
    is_ahead: bool,
}

/// How well a condition is known to hold on a set of instances.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Never,
    Sometimes,
    Always,
}

impl Extractor<'_> {
    pub(super) fn oblige(&mut self, duty: Duty) {
        self.pending.push(Obligation {
            duty,
            conditions: self.conditions.clone(),
            certainty: self.certainty,
            is_ahead: self.is_ahead,
        });
    }

    /// Meets the pending obligations, of expressions that are evaluated at `place`.
    pub(super) fn discharge(&mut self, place: &Place) -> Outcome<()> {
        for Obligation { duty, conditions, certainty, is_ahead } in std::mem::take(&mut self.pending) {
            let place = Place { instances: self.restrict(&place.instances, &conditions)?, ..place.clone() };
            match duty {
                Duty::Holds(formula) => self.assume(&place, &formula)?,
                Duty::Provide(hoist) => {
                    self.provide_before_departures(hoist, &place.instances, certainty, is_ahead)?
                }
            }
        }
        Ok(())
    }

    /// Whether the obligations from position `first` on need no new assumption.
    pub(super) fn costs_no_assumption(&self, first: usize) -> Outcome<bool> {
        for Obligation { duty, conditions, .. } in &self.pending[first..] {
            if let Duty::Holds(formula) = duty
                && !self.holds_on(&self.restrict(&self.place.instances, conditions)?, formula)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The parameter values for which the fast code may run.
    pub(super) fn known(&self) -> Outcome<Set> {
        Ok(self.context.intersect(&self.assumptions)?)
    }

    pub(super) fn can_happen(&self, instances: &Set) -> Outcome<bool> {
        Ok(!instances.intersect_params(&self.known()?)?.is_empty()?)
    }

    pub(super) fn holds_on(&self, instances: &Set, formula: &Formula) -> Outcome<bool> {
        Ok(!self.can_happen(&self.counterexamples(instances, formula)?)?)
    }

    /// Whether it holds for the expression that is being evaluated.
    pub(super) fn is_certain(&self, formula: &Formula) -> Outcome<bool> {
        self.holds_on(&self.restrict(&self.place.instances, &self.conditions)?, formula)
    }

    fn counterexamples(&self, instances: &Set, formula: &Formula) -> Outcome<Set> {
        Ok(instances.intersect(&self.set_of(&formula.not(), instances.space())?)?)
    }

    pub(super) fn standing(&self, instances: &Set, formula: &Formula) -> Outcome<Standing> {
        let counterexamples = self.counterexamples(instances, formula)?;
        if !self.can_happen(&counterexamples)? {
            return Ok(Standing::Always);
        }
        let spared = instances.params()?.subtract(&counterexamples.params()?)?;
        Ok(if self.can_happen(&spared)? { Standing::Sometimes } else { Standing::Never })
    }

    /// Excludes the parameters for which `formula` fails at `place`.
    ///
    /// To keep the assumptions convex, "the loops do not run, or `n <= 100`" is strengthened to
    /// `n <= 100`. That is safe, as the original code takes the rest, and has little to do there.
    pub(super) fn assume(&mut self, place: &Place, formula: &Formula) -> Outcome<()> {
        for part in formula.clone().conjuncts() {
            let counterexamples = self.counterexamples(&place.instances, &part)?;
            if !self.can_happen(&counterexamples)? {
                continue;
            }
            let exact = counterexamples.params()?.coalesce()?;
            let running = place.iterations.params()?.intersect(&self.context)?;
            let wider = exact.gist(&running)?.union(&exact)?.coalesce()?;
            let mut rest = self.assumptions.subtract(&wider)?;
            if rest.intersect(&self.context)?.is_empty()? {
                rest = self.assumptions.subtract(&exact)?;
            }
            self.assumptions = rest.coalesce()?;
        }
        Ok(())
    }
}
