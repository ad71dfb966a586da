//! Transitive closures and powers (Verdoolaege, Cohen and Beletska, 2011).
//!
//! The closure of a Presburger relation need not be one. So there are several strategies, each of
//! which gives the closure with a proof, or gives up. `paths.rs` estimates a relation as a whole, and
//! tests the estimate. `decompose.rs` rewrites a closure, by identities of relation algebra, in terms
//! of closures of simpler relations. Where all give up, the same estimates and identities, which are
//! monotone, still give a superset.
//!
//! Any strategy can blow up where another is quick. They therefore take turns, with an allowance of
//! steps that grows from round to round, and the first result wins. Steps are counted alike on
//! every run, so the outcome does not depend on the machine.

use crate::budget::within;
use crate::relation::{Relation, Union};
use crate::{Error, ErrorKind, Int, Result, Space};

mod decompose;
mod graph;
mod paths;

use graph::Graph;

/// The steps that a strategy may take for each disjunct, in each round.
const ALLOWANCES: [u64; 3] = [3_000, 30_000, 300_000];

/// How many decompositions may be within one another.
const MAX_DEPTH: usize = 4;

/// Gives the closure or `None`. The number says how many decompositions may still follow.
type Strategy = fn(&Union, usize) -> Result<Option<Union>>;

/// Each with the number of rounds in which it takes part. Some succeed soon or hardly ever.
const STRATEGIES: [(Strategy, usize); 7] = [
    (paths::by_offsets, 3),
    (decompose::by_spaces, 3),
    (decompose::by_regions, 3),
    (decompose::by_phases, 3),
    (decompose::by_squaring, 2),
    (paths::by_refining, 2),
    (decompose::by_peeling, 2),
];

/// The closure, if a strategy finds it.
fn close(relation: &Union, depth: usize) -> Result<Option<Union>> {
    let relation = relation.coalesce()?;
    if relation.range()?.is_disjoint(&relation.domain()?)? {
        return Ok(Some(relation));
    }
    let n_disjunct = disjuncts(&relation).len() as u64;
    let mut unfinished = STRATEGIES[..if depth == 0 { 1 } else { STRATEGIES.len() }].to_vec();
    for (round, allowance) in ALLOWANCES.into_iter().enumerate() {
        for (strategy, n_round) in std::mem::take(&mut unfinished) {
            match within(allowance * n_disjunct, || strategy(&relation, depth.saturating_sub(1)))? {
                Some(Some(closure)) => return Ok(Some(closure)),
                None if round + 1 < n_round => unfinished.push((strategy, n_round)),
                _ => {}
            }
        }
    }
    Ok(None)
}

/// A superset of the closure: from estimates of the cycles through regions, or else through spaces.
fn overapproximate(relation: &Union) -> Result<Union> {
    let relation = relation.coalesce()?;
    let allowance = ALLOWANCES[ALLOWANCES.len() - 1] * disjuncts(&relation).len() as u64;
    for graph in [Graph::of_regions, Graph::of_spaces] {
        if let Some(Some(superset)) = within(allowance, || graph(&relation)?.paths(false, paths::superset))? {
            return Ok(superset);
        }
    }
    relation.domain()?.pair_with(&relation.range()?)
}

/// `A B*`, given `A` and `B+`.
fn then_any(first: &Union, repeated: &Union) -> Result<Union> {
    first.union(&first.apply_range(repeated)?)?.coalesce()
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

fn inexact(what: &str) -> Error {
    Error::new(ErrorKind::Inexact, format!("no exact {what} was found"))
}

impl Union {
    pub fn transitive_closure(&self) -> Result<Self> {
        let closure = close(self, MAX_DEPTH)?.ok_or_else(|| inexact("transitive closure"))?;
        Ok(closure.align_params(self.space()))
    }

    pub fn transitive_closure_overapproximation(&self) -> Result<(Self, bool)> {
        let closure = close(self, MAX_DEPTH)?;
        let is_exact = closure.is_some();
        Ok((closure.map_or_else(|| overapproximate(self), Ok)?.align_params(self.space()), is_exact))
    }

    pub fn power(&self) -> Result<Self> {
        let counted = close(&self.transformed(with_counter)?, MAX_DEPTH)?.ok_or_else(|| inexact("power"))?;
        counted.align_params(self.space()).transformed(by_length)?.coalesce()
    }

    pub fn power_overapproximation(&self) -> Result<(Self, bool)> {
        let (counted, is_exact) = self.transformed(with_counter)?.transitive_closure_overapproximation()?;
        Ok((counted.transformed(by_length)?.coalesce()?, is_exact))
    }

    fn transformed(&self, transform: fn(&Relation) -> Result<Relation>) -> Result<Self> {
        Ok(Self::new(self.space(), self.members().iter().map(transform).collect::<Result<_>>()?))
    }
}

impl Relation {
    /// As a union, if its outputs can be its inputs.
    fn composable(&self) -> Result<Union> {
        self.space.domain().expect_equal_tuples(&self.space.range())?;
        Ok(self.clone().into())
    }

    fn power_space(&self) -> Result<Space> {
        Space::map_from_domain_and_range(&Space::set(1), &self.space.wrap())
    }

    pub fn transitive_closure(&self) -> Result<Self> {
        Ok(self.composable()?.transitive_closure()?.extract(&self.space))
    }

    pub fn transitive_closure_overapproximation(&self) -> Result<(Self, bool)> {
        let (closure, is_exact) = self.composable()?.transitive_closure_overapproximation()?;
        Ok((closure.extract(&self.space), is_exact))
    }

    pub fn power(&self) -> Result<Self> {
        Ok(self.composable()?.power()?.extract(&self.power_space()?))
    }

    pub fn power_overapproximation(&self) -> Result<(Self, bool)> {
        let (power, is_exact) = self.composable()?.power_overapproximation()?;
        Ok((power.extract(&self.power_space()?), is_exact))
    }
}
