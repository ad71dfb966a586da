//! The optima of a relation, as functions and as numbers.

use super::{Affine, Piecewise, UnionPiecewise};
use crate::arith::Vector;
use crate::conjunct::{Conjunct, Expr, compute_divs, lexopt, lexopt_on};
use crate::relation::{Member, Relation, Union};
use crate::solve::{Goal, Solver};
use crate::{Dim, Error, Int, Optimum, Rational, Result};

impl Relation {
    fn lexopt_function(&self, goal: Goal) -> Result<Piecewise> {
        Ok(Piecewise { space: self.space.with_range(), pieces: lexopt(&self.parts, self.n_out(), goal)? })
    }

    fn lexopt(&self, goal: Goal) -> Result<Self> {
        if self.space.is_params() || self.plain_is_single_valued() {
            return Ok(self.clone());
        }
        self.lexopt_function(goal)?.graph()
    }

    pub fn lexmin(&self) -> Result<Self> {
        self.lexopt(Goal::Min)
    }

    pub fn lexmax(&self) -> Result<Self> {
        self.lexopt(Goal::Max)
    }

    pub fn lexmin_pw_multi_aff(&self) -> Result<Piecewise> {
        self.lexopt_function(Goal::Min)
    }

    pub fn lexmax_pw_multi_aff(&self) -> Result<Piecewise> {
        self.lexopt_function(Goal::Max)
    }

    pub fn as_pw_multi_aff(&self) -> Result<Piecewise> {
        if !self.is_single_valued()? {
            return Err(Error::invalid("the map is not single-valued"));
        }
        self.lexopt_function(Goal::Min)
    }

    fn partial_lexopt(&self, domain: &Self, goal: Goal) -> Result<(Self, Self)> {
        self.space.expect_tuple(Dim::In, &domain.space, Dim::Set)?;
        let (map, domain) = self.aligned(domain);
        let (mut best, mut rest) = (Self::empty(map.space.with_range()), Self::empty(domain.space.clone()));
        for part in &compute_divs(&domain.parts)? {
            let optima = lexopt_on(&map.parts, map.n_out(), Some(part), goal)?;
            best.parts.extend(Piecewise { space: best.space.clone(), pieces: optima.pieces }.graph()?.parts);
            rest.parts.extend(optima.unsolved.into_iter().flatten());
        }
        Ok((best, rest))
    }

    pub fn partial_lexmin(&self, domain: &Self) -> Result<(Self, Self)> {
        self.partial_lexopt(domain, Goal::Min)
    }

    pub fn partial_lexmax(&self, domain: &Self) -> Result<(Self, Self)> {
        self.partial_lexopt(domain, Goal::Max)
    }

    /// With only one of the outputs.
    pub(super) fn only_output(&self, position: usize) -> Result<Self> {
        self.space.vars(Dim::Out, position, 1)?;
        self.project_out(Dim::Out, position + 1, self.n_out() - position - 1)?.project_out(
            Dim::Out,
            0,
            position,
        )
    }

    pub fn dim_min(&self, position: usize) -> Result<Piecewise> {
        self.only_output(position)?.lexopt_function(Goal::Min)
    }

    pub fn dim_max(&self, position: usize) -> Result<Piecewise> {
        self.only_output(position)?.lexopt_function(Goal::Max)
    }

    /// The best of what `minimize` finds for the numerator of `objective` on each disjunct.
    fn optimize_by(
        &self,
        objective: &Affine,
        goal: Goal,
        minimize: impl Fn(&Conjunct, &Vector) -> Result<Optimum<Rational>>,
    ) -> Result<Optimum<Rational>> {
        if !objective.domain.is_params() {
            self.space.expect_equal_tuples(&objective.domain)?;
        }
        let set = self.over(&self.space.merged_params(&objective.domain));
        let expr = objective.expr_on(&set.space);
        let sign = if goal == Goal::Min { 1 } else { -1 };
        let mut least = None;
        for part in &set.parts {
            let mut part = Conjunct::clone(part);
            let mut row = part.embed(&expr);
            row.scale(&sign.into());
            match minimize(&part, &row)? {
                Optimum::Empty => {}
                Optimum::Unbounded => return Ok(Optimum::Unbounded),
                Optimum::Finite(value) => least = least.into_iter().chain([value]).min(),
            }
        }
        let scale = |value: Rational| Rational::new(value.numer() * sign, value.denom() * &expr.denominator);
        Ok(least.map(scale).map_or(Optimum::Empty, Optimum::Finite))
    }

    pub fn optimize(&self, objective: &Affine, goal: Goal) -> Result<Optimum<Rational>> {
        self.optimize_by(objective, goal, |part, row| {
            Ok(Solver::new(part.system())?.minimum(row.row())?.map(Into::into))
        })
    }

    pub fn optimize_rational(&self, objective: &Affine, goal: Goal) -> Result<Optimum<Rational>> {
        self.optimize_by(objective, goal, |part, row| part.tableau()?.minimum(row.row()))
    }

    fn dim_value(&self, position: usize, goal: Goal) -> Result<Optimum<Int>> {
        let expr = Expr::var(self.space.n_var(), self.space.vars(Dim::Set, position, 1)?.start);
        Ok(self.optimize(&Affine::new(self.space.clone(), expr), goal)?.map(|value| value.to_integer()))
    }

    pub fn dim_min_val(&self, position: usize) -> Result<Optimum<Int>> {
        self.dim_value(position, Goal::Min)
    }

    pub fn dim_max_val(&self, position: usize) -> Result<Optimum<Int>> {
        self.dim_value(position, Goal::Max)
    }
}

impl Union {
    pub fn lexmin(&self) -> Result<Self> {
        self.filter_map(|_| true, Relation::lexmin)
    }

    pub fn lexmax(&self) -> Result<Self> {
        self.filter_map(|_| true, Relation::lexmax)
    }

    fn lexopt_function(&self, goal: Goal) -> Result<UnionPiecewise> {
        let members = self.members().iter().map(|member| member.lexopt_function(goal));
        UnionPiecewise::new(self.space(), members.collect::<Result<_>>()?)
    }

    pub fn lexmin_pw_multi_aff(&self) -> Result<UnionPiecewise> {
        self.lexopt_function(Goal::Min)
    }

    pub fn lexmax_pw_multi_aff(&self) -> Result<UnionPiecewise> {
        self.lexopt_function(Goal::Max)
    }

    pub fn as_union_pw_multi_aff(&self) -> Result<UnionPiecewise> {
        if !self.is_single_valued()? {
            return Err(Error::invalid("the map is not single-valued"));
        }
        self.lexopt_function(Goal::Min)
    }
}
