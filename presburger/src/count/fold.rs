//! Piecewise minima and maxima of quasi-polynomials. Such a fold has no value outside its cells.

use super::piecewise::{Cell, Cells, Value};
use super::polynomial::Polynomial;
use crate::relation::Family;
use crate::solve::Goal;
use crate::{Error, Int, Rational, Result, Space};

/// The least or the greatest of some quasi-polynomials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extremum {
    pub goal: Goal,
    /// Sorted, distinct, and at least one.
    pub candidates: Vec<Polynomial>,
}

impl Extremum {
    pub fn new(goal: Goal, mut candidates: Vec<Polynomial>) -> Self {
        let numbers = candidates.iter().filter_map(Polynomial::as_constant);
        let best = if goal == Goal::Max { numbers.max() } else { numbers.min() };
        candidates.retain(|candidate| candidate.degree() > 0 || candidate.as_constant() == best);
        candidates.sort();
        candidates.dedup();
        Self { goal, candidates }
    }

    /// The sum with an extremum of the same kind: the best pair is that of the best of each.
    fn plus(&self, other: &Self) -> Result<Self> {
        let sums =
            self.candidates.iter().flat_map(|ours| other.candidates.iter().map(|theirs| ours.plus(theirs)));
        Ok(Self::new(self.goal, sums.collect::<Result<_>>()?))
    }

    fn scaled(&self, factor: &Rational) -> Self {
        let is_max = (self.goal == Goal::Max) != factor.numer().is_negative();
        let scaled = self.candidates.iter().map(|own| own.scaled(factor.numer(), factor.denom()));
        Self::new(if is_max { Goal::Max } else { Goal::Min }, scaled.collect())
    }
}

impl Value for Extremum {
    fn is_neutral(&self) -> bool {
        false
    }

    fn merged(&self, other: &Self) -> Result<Self> {
        if self.goal != other.goal {
            return Err(Error::invalid("a minimum and a maximum do not combine"));
        }
        Ok(Self::new(self.goal, [&self.candidates[..], &other.candidates].concat()))
    }

    fn try_map<E>(&self, transform: impl FnMut(&Polynomial) -> Result<Polynomial, E>) -> Result<Self, E> {
        Ok(Self::new(self.goal, self.candidates.iter().map(transform).collect::<Result<_, E>>()?))
    }
}

impl Cells<Extremum> {
    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Option<Rational>> {
        Ok(self.locate(space, values)?.and_then(|(Extremum { goal, candidates }, point)| {
            let values = candidates.iter().map(|candidate| candidate.eval(&point));
            if *goal == Goal::Max { values.max() } else { values.min() }
        }))
    }

    fn goal(&self) -> Option<Goal> {
        self.cells.first().map(|cell| cell.value.goal)
    }

    pub fn scale(&self, factor: &Rational) -> Self {
        let cell = |Cell { domain, value }: &Cell<Extremum>| Cell {
            domain: domain.clone(),
            value: value.scaled(factor),
        };
        Self { space: self.space.clone(), cells: self.cells.iter().map(cell).collect() }
    }

    pub fn add(&self, addend: &Cells<Polynomial>) -> Result<Self> {
        self.add_as(addend, self.goal())
    }

    /// Where only the addend has a piece, the sum is its minimum or maximum, as `goal` says.
    fn add_as(&self, addend: &Cells<Polynomial>, goal: Option<Goal>) -> Result<Self> {
        let addend =
            addend.map_values(|value| Ok(Extremum::new(goal.unwrap_or(Goal::Max), vec![value.clone()])))?;
        self.merge_by(&addend, Extremum::plus)
    }
}

impl Family<Cells<Extremum>> {
    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Option<Rational>> {
        self.find(space).map_or(Ok(None), |member| member.eval(space, values))
    }

    pub fn scale(&self, factor: &Rational) -> Self {
        self.map_members(|member| member.scale(factor))
    }

    pub fn add(&self, addend: &Family<Cells<Polynomial>>) -> Result<Self> {
        let goal = self.members().iter().find_map(Cells::goal);
        let unchanged =
            self.members().iter().filter(|own| addend.find(&own.space).is_none()).cloned().map(Ok);
        let sums = addend.members().iter().map(|other| self.extract(&other.space).add_as(other, goal));
        Self::merging(
            &self.space().align_params(addend.space()),
            unchanged.chain(sums).collect::<Result<_>>()?,
        )
    }
}
