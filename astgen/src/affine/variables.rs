//! The table of parameters and floors. Equal floors are one variable.

use std::collections::HashMap;

use num_integer::Integer;
use polyloom_presburger::{Id, Int};

use super::{Constraint, Linear, Relation, Var};

/// `floor(numerator / denominator)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Floor {
    pub numerator: Linear,
    pub denominator: Int,
}

impl Floor {
    /// `numerator mod denominator`, where `var` stands for the floor.
    pub fn remainder(&self, var: Var) -> Linear {
        let mut remainder = self.numerator.clone();
        remainder.add_term(var, &-&self.denominator);
        remainder
    }

    /// Two expressions that are not negative exactly if `var` is the floor.
    pub fn definition(&self, var: Var) -> [Linear; 2] {
        let remainder = self.remainder(var);
        [remainder.negated().shifted(self.denominator.clone()).shifted(-1), remainder]
    }
}

#[derive(Default)]
pub(crate) struct Variables {
    parameters: Vec<Id>,
    floors: Vec<Floor>,
    known_floors: HashMap<Floor, Var>,
}

impl Variables {
    pub fn parameter(&mut self, id: &Id) -> Var {
        let known = self.parameters.iter().position(|other| other.name() == id.name());
        Var::parameter(known.unwrap_or_else(|| {
            self.parameters.push(id.clone());
            self.parameters.len() - 1
        }))
    }

    pub fn parameters(&self) -> &[Id] {
        &self.parameters
    }

    pub fn floor_of(&self, var: Var) -> &Floor {
        &self.floors[var.index()]
    }

    /// `floor(numerator / denominator)` for a positive denominator.
    pub fn floor(&mut self, numerator: &Linear, denominator: &Int) -> Linear {
        if denominator.is_one() {
            return numerator.clone();
        }
        let rest = numerator.reduced(denominator);
        let whole = numerator.clone().minus(&rest).map(|value| value / denominator);
        if rest.terms.is_empty() {
            return whole;
        }
        let common = rest.content().gcd(denominator);
        if !common.is_one() {
            return whole
                .plus(&self.floor(&rest.map(|value| value.div_floor(&common)), &(denominator / &common)));
        }
        if rest.leads_negative() {
            return whole.minus(&self.ceiling(&rest.negated(), denominator));
        }
        // floor((floor(e/a) + f) / b) = floor((e + a*f) / (a*b))
        if let Some((inner, coefficient)) = rest.terms.last()
            && inner.is_floor()
            && coefficient.is_one()
        {
            let Floor { numerator, denominator: scale } = self.floor_of(*inner).clone();
            let merged = numerator.plus_times(&scale, &rest.without(*inner));
            return whole.plus(&self.floor(&merged, &(denominator * &scale)));
        }
        let next = Var::floor(rest.level(), self.floors.len());
        let floor = Floor { numerator: rest, denominator: denominator.clone() };
        let var = *self.known_floors.entry(floor).or_insert_with_key(|floor| {
            self.floors.push(floor.clone());
            next
        });
        whole.plus(&var.into())
    }

    pub fn ceiling(&mut self, numerator: &Linear, denominator: &Int) -> Linear {
        self.floor(&numerator.clone().shifted(denominator.clone()).shifted(-1), denominator)
    }

    pub fn remainder(&mut self, expr: &Linear, modulus: &Int) -> Linear {
        expr.clone().plus_times(&-modulus, &self.floor(expr, modulus))
    }

    /// The first (for a lower bound) or last (for an upper bound) value of `var` with `expr >= 0`.
    pub fn bound(&mut self, expr: &Linear, var: Var) -> Linear {
        let rest = expr.without(var);
        match expr.coefficient(var) {
            Some(coefficient) if coefficient.is_positive() => self.ceiling(&rest.negated(), coefficient),
            Some(coefficient) => self.floor(&rest, &-coefficient),
            None => unreachable!("a bound mentions its variable"),
        }
    }

    /// Replaces, all at once and also inside floors, the variables that `value_of` has a value for.
    /// These have at least the level `from`.
    pub fn substitute<'a>(
        &mut self,
        expr: &Linear,
        from: usize,
        value_of: &impl Fn(Var) -> Option<&'a Linear>,
    ) -> Linear {
        let mut result = Linear::from(expr.constant.clone());
        for (var, coefficient) in &expr.terms {
            if var.level() < from {
                result.add_term(*var, coefficient);
            } else if let Some(value) = value_of(*var) {
                result = result.plus_times(coefficient, value);
            } else if var.is_floor() {
                let Floor { numerator, denominator } = self.floor_of(*var).clone();
                let numerator = self.substitute(&numerator, from, value_of);
                result = result.plus_times(coefficient, &self.floor(&numerator, &denominator));
            } else {
                result.add_term(*var, coefficient);
            }
        }
        result
    }

    pub fn replace(&mut self, expr: &Linear, var: Var, value: &Linear) -> Linear {
        self.substitute(expr, var.level(), &|other| (other == var).then_some(value))
    }

    pub fn replace_in(&mut self, constraint: &Constraint, var: Var, value: &Linear) -> Constraint {
        if constraint.level() < var.level() {
            return constraint.clone();
        }
        let expr = self.replace(&constraint.expr, var, value);
        self.constraint(expr, constraint.relation.clone())
    }

    /// A constraint in normal form, with its last floor removed for as long as that is exact.
    pub fn constraint(&mut self, expr: Linear, relation: Relation) -> Constraint {
        let constraint = Constraint::new(expr, relation);
        let last_floor = constraint.expr.terms.iter().rfind(|(var, _)| var.is_floor());
        let Some((var, coefficient)) = last_floor.filter(|_| constraint.modulus().is_none()) else {
            return constraint;
        };
        let floor = self.floor_of(*var);
        let (remainder, modulus) = (floor.remainder(*var), &floor.denominator);
        if constraint.expr.terms == remainder.terms || constraint.expr.opposes(&remainder) {
            // It compares the remainder with `limit`, from above if the floor has a negative sign.
            let own = if coefficient.is_negative() {
                -&constraint.expr.constant
            } else {
                constraint.expr.constant.clone()
            };
            let (limit, last) = (&remainder.constant + &own, modulus - &Int::ONE);
            let (low, high) = match constraint.relation {
                Relation::Zero => (limit.clone().max(Int::ZERO), limit.min(last.clone())),
                _ if coefficient.is_negative() => (limit.max(Int::ZERO), last.clone()),
                _ => (Int::ZERO, limit.min(last.clone())),
            };
            return match &high - &low {
                width if width.is_zero() => {
                    Constraint::multiple(&floor.numerator.clone().shifted(-low), modulus)
                }
                width if width.is_negative() || width == last => Constraint::constant(width == last),
                _ => constraint,
            };
        }
        if !constraint.is_inequality() || !coefficient.abs().is_one() {
            return constraint;
        }
        // floor(e/d) >= f is e >= d*f, and floor(e/d) <= f is e < d*f + d.
        let [above, below] = floor.definition(*var);
        let (expr, _) = constraint.expr.cancel(*var, if coefficient.is_positive() { &below } else { &above });
        self.constraint(expr, Relation::NonNegative)
    }

    /// The expression and modulus of the congruence that the inequality `constraint` denies, if any.
    pub fn denied_congruence(&mut self, constraint: &Constraint) -> Option<(Linear, Int)> {
        if !constraint.expr.has_floor() {
            return None;
        }
        let opposite = self.constraint(constraint.opposite().expr, Relation::NonNegative);
        opposite.modulus().cloned().map(|modulus| (opposite.expr, modulus))
    }

    /// The alternatives, pairwise disjoint, under which `constraint` fails.
    pub fn negations(&mut self, constraint: &Constraint) -> Vec<Constraint> {
        match constraint.modulus() {
            Some(modulus) => {
                let remainder = self.remainder(&constraint.expr, modulus);
                vec![self.constraint(remainder.shifted(-1), Relation::NonNegative)]
            }
            None => {
                constraint.halves().map(|half| self.constraint(half.opposite().expr, half.relation)).collect()
            }
        }
    }
}
