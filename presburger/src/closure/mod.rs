//! Transitive closures and powers (Verdoolaege, Cohen and Beletska, 2011).
//!
//! The closure of a Presburger relation need not be one. So there are several strategies, and each
//! gives an [`Estimate`]: a relation that *contains* the closure, and is marked exact only with a
//! proof. `paths.rs` estimates a relation as a whole, and holds the proof. `decompose.rs` rewrites
//! a closure, by identities of relation algebra, in terms of closures of simpler relations; the
//! result is exact if those are.
//!
//! Any strategy can blow up where another is quick. Each therefore has an allowance of steps, first
//! a small one and then a large one, and the first exact estimate wins. Steps are counted alike on
//! every run, so the outcome does not depend on the machine.

use crate::relation::{Relation, Union};
use crate::{Budget, Error, ErrorKind, Int, Result, Space, tick};

mod decompose;
mod paths;

/// The steps that a strategy may take for each disjunct, in each round.
const ALLOWANCES: [u64; 2] = [20_000, 500_000];

/// How many decompositions may be within one another.
const MAX_DEPTH: usize = 4;

/// A superset of what was asked for.
struct Estimate {
    relation: Union,
    is_exact: bool,
}

/// Gives `None` if it does not apply. The number says how many decompositions may still follow.
type Strategy = fn(&Union, usize) -> Result<Option<Estimate>>;

const STRATEGIES: [Strategy; 6] = [
    decompose::by_spaces,
    paths::by_offsets,
    decompose::by_regions,
    decompose::by_phases,
    decompose::by_squaring,
    decompose::by_peeling,
];

fn close(relation: &Union, depth: usize) -> Result<Estimate> {
    let relation = relation.coalesce()?;
    if relation.range()?.is_disjoint(&relation.domain()?)? {
        return Ok(Estimate { relation, is_exact: true });
    }
    let n_disjunct = disjuncts(&relation).len() as u64;
    let mut untried = if depth == 0 { STRATEGIES[1..2].to_vec() } else { STRATEGIES.to_vec() };
    let mut fallback = None;
    for allowance in ALLOWANCES {
        for strategy in std::mem::take(&mut untried) {
            match within(allowance * n_disjunct, || strategy(&relation, depth.saturating_sub(1)))? {
                Some(Some(estimate)) if estimate.is_exact => return Ok(estimate),
                Some(estimate) => fallback = fallback.or(estimate),
                None => untried.push(strategy),
            }
        }
    }
    match fallback {
        Some(estimate) => Ok(estimate),
        None => Ok(Estimate { relation: relation.domain()?.pair_with(&relation.range()?)?, is_exact: false }),
    }
}

/// The result of `work`, unless it needs more than `steps`.
fn within<T>(steps: u64, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    match Budget::new().with_steps(steps).run(work) {
        // The tick fails if it was an enclosing budget that ran out.
        Err(error) if error.kind() == ErrorKind::OutOfSteps => tick(1).map(|()| None),
        result => result.map(Some),
    }
}

fn disjuncts(relation: &Union) -> Vec<Relation> {
    relation.members().iter().flat_map(Relation::disjuncts).collect()
}

/// `[x -> [c]] -> [y -> [c + 1]]` for the pairs `x -> y`.
fn with_counter(relation: &Relation) -> Result<Relation> {
    relation.product(&Relation::from_rows(Space::map(1, 1), &[[1, 1, -1].map(Int::from)], &[])?)
}

/// `[k] -> [x -> y]` for the pairs `[x -> [c]] -> [y -> [c + k]]`.
fn by_length(counted: &Relation) -> Result<Relation> {
    let length = Relation::from_rows(Space::map(1, 2), &[[0, 1, 1, -1].map(Int::from)], &[])?;
    length.apply_range(&counted.zip()?.reverse().flatten_domain())
}

fn exactly<T>((value, is_exact): (T, bool), what: &str) -> Result<T> {
    if is_exact {
        Ok(value)
    } else {
        Err(Error::new(ErrorKind::Inexact, format!("no exact {what} was found")))
    }
}

impl Union {
    pub fn transitive_closure_overapproximation(&self) -> Result<(Self, bool)> {
        let Estimate { relation, is_exact } = close(self, MAX_DEPTH)?;
        Ok((relation.align_params(self.space()), is_exact))
    }

    pub fn power_overapproximation(&self) -> Result<(Self, bool)> {
        let each = |union: &Self, transform: fn(&Relation) -> Result<Relation>| {
            Ok(Self::new(self.space(), union.members().iter().map(transform).collect::<Result<_>>()?))
        };
        let Estimate { relation, is_exact } = close(&each(self, with_counter)?, MAX_DEPTH)?;
        Ok((each(&relation, by_length)?.coalesce()?, is_exact))
    }

    pub fn transitive_closure(&self) -> Result<Self> {
        exactly(self.transitive_closure_overapproximation()?, "transitive closure")
    }

    pub fn power(&self) -> Result<Self> {
        exactly(self.power_overapproximation()?, "power")
    }
}

impl Relation {
    /// As a union, if its outputs can be its inputs.
    fn composable(&self) -> Result<Union> {
        self.space.domain().expect_equal_tuples(&self.space.range())?;
        Ok(self.clone().into())
    }

    pub fn transitive_closure_overapproximation(&self) -> Result<(Self, bool)> {
        let (closure, is_exact) = self.composable()?.transitive_closure_overapproximation()?;
        Ok((closure.extract(&self.space), is_exact))
    }

    pub fn power_overapproximation(&self) -> Result<(Self, bool)> {
        let (power, is_exact) = self.composable()?.power_overapproximation()?;
        Ok((power.extract(&Space::map_from_domain_and_range(&Space::set(1), &self.space.wrap())?), is_exact))
    }

    pub fn transitive_closure(&self) -> Result<Self> {
        exactly(self.transitive_closure_overapproximation()?, "transitive closure")
    }

    pub fn power(&self) -> Result<Self> {
        exactly(self.power_overapproximation()?, "power")
    }
}
