//! From sets and functions to the working form.

use polyloom_presburger::{Aff, BasicSet, Dim, PwAff, Set};

use super::{Conjunction, Constraint, Context, Linear, Variables};
use crate::{Error, Result};

impl Variables {
    /// Disjoint conjunctions with the points of `set`, whose dimensions have the values `dims`.
    pub fn import_set(&mut self, set: &Set, dims: &[Linear]) -> Result<Vec<Conjunction>> {
        let parts = match &set.basic_sets()[..] {
            [only] if !only.has_unknown_divs() => {
                return Ok(vec![self.import_conjunction(only, dims)?]);
            }
            [_] => set.compute_divs()?.coalesce()?.make_disjoint()?,
            _ => set.coalesce()?.compute_divs()?.make_disjoint()?,
        };
        parts.basic_sets().iter().map(|part| self.import_conjunction(part, dims)).collect()
    }

    /// Conjunctions with the points of `set`. They may overlap.
    pub fn import_cases(&mut self, set: &Set, dims: &[Linear]) -> Result<Vec<Conjunction>> {
        let set = if set.n_basic_set() > 1 { set.coalesce()? } else { set.clone() };
        set.compute_divs()?.basic_sets().iter().map(|part| self.import_conjunction(part, dims)).collect()
    }

    /// Disjoint cells, each with the value that `function` has there.
    pub fn import_function(
        &mut self,
        function: &PwAff,
        dims: &[Linear],
    ) -> Result<Vec<(Conjunction, Linear)>> {
        let mut cells = Vec::new();
        for (domain, value) in function.pieces() {
            let value = self.import_value(&domain, &value, dims)?;
            cells.extend(self.import_set(&domain, dims)?.into_iter().map(|cell| (cell, value.clone())));
        }
        Ok(cells)
    }

    /// An expression for `value`, which must be an integer throughout `domain`.
    pub fn import_value(&mut self, domain: &Set, value: &Aff, dims: &[Linear]) -> Result<Linear> {
        if !value.denominator().is_one() && !domain.is_subset(&value.eq_set(&value.floor())?)? {
            return Err(Error::new(format!("{value} is not always an integer")));
        }
        Ok(self.import_floor(value, dims))
    }

    fn import_conjunction(&mut self, set: &BasicSet, dims: &[Linear]) -> Result<Conjunction> {
        let constraints = set.constraints()?;
        let import = |constraint: &polyloom_presburger::Constraint| {
            let expr = self.import_floor(constraint.aff(), dims);
            if constraint.is_equality() { Constraint::zero(expr) } else { Constraint::non_negative(expr) }
        };
        Ok(constraints.iter().map(import).collect())
    }

    fn import_floor(&mut self, aff: &Aff, dims: &[Linear]) -> Linear {
        let mut numerator = Linear::from(aff.constant());
        for (position, id) in aff.domain_space().param_ids().iter().enumerate() {
            let coefficient = aff.coefficient(Dim::Param, position);
            if !coefficient.is_zero() {
                numerator.add_term(self.parameter(id), &coefficient);
            }
        }
        for (position, value) in dims.iter().enumerate().take(aff.domain_space().dim(Dim::Set)) {
            let coefficient = aff.coefficient(Dim::Set, position);
            if !coefficient.is_zero() {
                numerator = numerator.plus_times(&coefficient, value);
            }
        }
        for (coefficient, argument) in aff.floors() {
            numerator = numerator.plus_times(&coefficient, &self.import_floor(&argument, dims));
        }
        let denominator = aff.denominator();
        if denominator.is_one() { numerator } else { self.floor(&numerator, &denominator) }
    }
}

impl Context {
    /// A conjunction that holds throughout a set, and the set's disjuncts.
    pub fn hull_of(&mut self, set: &Set, dims: &[Linear]) -> Result<(Conjunction, Vec<Conjunction>)> {
        let mut cases = self.variables.import_cases(set, dims)?;
        for constraint in cases.iter_mut().flatten() {
            *constraint = self.variables.constraint(constraint.expr.clone(), constraint.relation.clone());
        }
        let hull = self.hull(&cases.iter().map(Vec::as_slice).collect::<Vec<_>>());
        Ok((hull, cases))
    }

    /// Adds what holds throughout a set of parameter values to the facts. Returns the set's disjuncts.
    pub fn assume_parameters(&mut self, parameters: &Set) -> Result<Vec<Conjunction>> {
        let (hull, cases) = self.hull_of(parameters, &[])?;
        self.assume(&hull);
        Ok(cases)
    }
}
