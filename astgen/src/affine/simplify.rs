//! Removing floors that the context determines.

use num_integer::Integer;
use polyloom_presburger::{Int, Optimum};

use super::variables::Floor;
use super::{Conjunction, Constraint, Context, Linear, tidy};

impl Context {
    /// An expression with the same value wherever the facts hold, and with fewer floors if possible.
    pub fn simplify(&mut self, expr: &Linear) -> Linear {
        if !expr.has_floor() {
            return expr.clone();
        }
        let mut result = Linear::from(expr.constant.clone());
        for (var, coefficient) in &expr.terms {
            if var.is_floor() {
                let Floor { numerator, denominator } = self.variables.floor_of(*var).clone();
                let numerator = self.simplify(&numerator);
                result = result.plus_times(coefficient, &self.floor(&numerator, &denominator));
            } else {
                result.add_term(*var, coefficient);
            }
        }
        result
    }

    /// Simplifies and tidies a conjunction; `None` if it plainly has no points.
    pub fn simplify_all(&mut self, constraints: impl IntoIterator<Item = Constraint>) -> Option<Conjunction> {
        tidy(constraints.into_iter().map(|constraint| {
            if let Some(equality) = self.only_multiple(&constraint) {
                return equality;
            }
            if !constraint.expr.has_floor() {
                return constraint;
            }
            let expr = self.simplify(&constraint.expr);
            self.variables.constraint(expr, constraint.relation)
        }))
    }

    /// A congruence as an equality, if the range of its expression has at most one multiple.
    fn only_multiple(&mut self, congruence: &Constraint) -> Option<Constraint> {
        let modulus = congruence.modulus()?;
        let last = self.greatest(&congruence.expr)?.div_floor(modulus) * modulus;
        let is_first = self.least(&congruence.expr).finite()? > &last - modulus;
        is_first.then(|| Constraint::zero(congruence.expr.clone().shifted(-last)))
    }

    fn floor(&mut self, numerator: &Linear, denominator: &Int) -> Linear {
        if numerator.content().is_multiple_of(denominator) {
            return self.variables.floor(numerator, denominator);
        }
        // The numerator is a multiple of the denominator plus any expression congruent to it. A
        // fact that bounds such an expression may keep it between two neighbouring multiples.
        let mut remainders = vec![numerator.reduced(denominator)];
        for fact in self.facts().iter().rev().filter(|fact| fact.modulus().is_none()) {
            for candidate in [fact.expr.clone(), fact.expr.negated()] {
                if numerator.clone().minus(&candidate).content().is_multiple_of(denominator)
                    && remainders.iter().all(|known| known.terms != candidate.terms)
                {
                    remainders.push(candidate);
                }
            }
        }
        for mut remainder in remainders {
            remainder.constant = numerator.constant.clone();
            if let Some(quotient) = self.fixed_quotient(&remainder, denominator) {
                return numerator
                    .clone()
                    .minus(&remainder)
                    .map(|value| value / denominator)
                    .shifted(quotient);
            }
        }
        // floor((g*a + b) / (g*d)) = floor((a + floor(b/g)) / d)
        for (_, coefficient) in &numerator.terms {
            let factor = coefficient.abs().gcd(denominator);
            if factor.is_one() || factor == *denominator {
                continue;
            }
            let mut low = numerator.clone();
            low.terms.retain(|(_, coefficient)| !coefficient.is_multiple_of(&factor));
            if let Some(carry) = self.fixed_quotient(&low, &factor) {
                let high = numerator.clone().minus(&low).map(|value| value / &factor).shifted(carry);
                return self.floor(&high, &(denominator / &factor));
            }
        }
        self.variables.floor(numerator, denominator)
    }

    /// `floor(expr / denominator)`, if it has one value.
    fn fixed_quotient(&mut self, expr: &Linear, denominator: &Int) -> Option<Int> {
        let Optimum::Finite(least) = self.least(expr) else {
            return None;
        };
        let quotient = least.div_floor(denominator);
        (self.greatest(expr)?.div_floor(denominator) == quotient).then_some(quotient)
    }
}
