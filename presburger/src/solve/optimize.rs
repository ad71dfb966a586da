//! Integer optimization, by searching for integer points under ever tighter bounds.

use super::{Optimum, System, Tableau, ceil, has_integer_point, integer_point};
use crate::arith::{Row, Vector};
use crate::{Error, Int, Result, tick};

/// A system together with its tableau.
#[derive(Clone, Debug)]
pub(crate) struct Solver {
    pub system: System,
    pub tableau: Tableau,
}

impl Solver {
    pub fn new(system: System) -> Result<Self> {
        Ok(Self { tableau: Tableau::of(&system.equalities, &system.inequalities)?, system })
    }

    pub fn add_inequality(&mut self, inequality: Row) -> Result<()> {
        self.system.inequalities.push(inequality);
        self.tableau.add_inequality(inequality).map(drop)
    }

    pub fn add_equality(&mut self, equality: Row) -> Result<()> {
        self.system.equalities.push(equality);
        self.tableau.add_equality(equality)
    }

    pub fn has_point(&self) -> Result<bool> {
        has_integer_point(&self.tableau, || self.system.clone())
    }

    pub fn point(&self) -> Result<Option<Vec<Int>>> {
        integer_point(&self.tableau, || self.system.clone())
    }

    /// An integer point that also satisfies `inequality`.
    pub fn point_with(&self, inequality: Row) -> Result<Option<Vec<Int>>> {
        tick(self.tableau.cost())?;
        let mut tableau = self.tableau.clone();
        tableau.add_inequality(inequality)?;
        integer_point(&tableau, || {
            let mut system = self.system.clone();
            system.inequalities.push(inequality);
            system
        })
    }

    /// The least value of `objective` at an integer point.
    pub fn minimum(&mut self, objective: Row) -> Result<Optimum<Int>> {
        if self.tableau.has_big_numbers() && !self.has_point()? {
            return Ok(Optimum::Empty);
        }
        let relaxed = self.tableau.minimum(objective)?;
        let Some(mut best) = self.point()? else {
            return Ok(Optimum::Empty);
        };
        // With one integer point, every rational ray leads to others.
        let Optimum::Finite(relaxed) = relaxed else {
            return Ok(Optimum::Unbounded);
        };
        self.descend(objective, ceil(&relaxed), &mut best).map(Optimum::Finite)
    }

    /// Improves `best` until it minimizes `objective`, which is at least `low`.
    ///
    /// The optimum is often `low`, or already reached. So the search tries `low` first, and then
    /// takes turns between bisecting and asking for any better point.
    fn descend(&self, objective: Row, mut low: Int, best: &mut Vec<Int>) -> Result<Int> {
        let mut round = 0;
        loop {
            let high = objective.eval(best);
            if low >= high {
                return Ok(high);
            }
            let bound = match round {
                0 | 1 => low.clone(),
                _ if round % 2 == 0 => high - 1,
                _ => &low + (high - &low - 1) / 2,
            };
            match self.point_with(objective.negated().plus(&bound).row())? {
                Some(point) => *best = point,
                None => low = bound + 1,
            }
            round += 1;
        }
    }

    /// An integer point whose first `n` coordinates are lexicographically least.
    pub fn lexmin(mut self, n: usize) -> Result<Option<Vec<Int>>> {
        if !self.tableau.has_big_numbers()
            && let Some(point) = self.greedy_lexmin(n)?
        {
            return Ok(Some(point));
        }
        let Some(mut best) = self.point()? else {
            return Ok(None);
        };
        for var in 0..n {
            let objective = Vector::term(2 + var, 1 + var, 1);
            let relaxed = self.tableau.minimum(objective.row())?.finite().ok_or_else(Error::unbounded)?;
            let value = self.descend(objective.row(), ceil(&relaxed), &mut best)?;
            self.add_equality(objective.plus(&-value).row())?;
        }
        Ok(Some(best))
    }

    /// Fixes each variable at its rational minimum, rounded up. No integer point is smaller, so
    /// if this ends at one, it is the least.
    fn greedy_lexmin(&self, n: usize) -> Result<Option<Vec<Int>>> {
        let mut tableau = self.tableau.clone();
        for var in 0..n {
            let objective = Vector::term(2 + var, 1 + var, 1);
            let Optimum::Finite(relaxed) = tableau.minimum(objective.row())? else {
                return Ok(None);
            };
            tableau.add_equality(objective.plus(&-ceil(&relaxed)).row())?;
        }
        Ok((!tableau.is_empty() && tableau.fractional_variable().is_none()).then(|| tableau.rounded_sample()))
    }
}
