//! Bernoulli's numbers, and the two formulas that they serve.

use num_integer::Integer;

use super::polynomial::{Atom, Monomial, Polynomial};
use crate::{Int, Rational, Result, tick};

/// The numbers `B_k / k!`, which are the coefficients of `s / (e^s - 1)`, as far as were needed.
#[derive(Default)]
pub(super) struct Bernoulli(Vec<Rational>);

/// A truncated power series: integer coefficients over one denominator.
#[derive(Clone)]
pub(super) struct Series {
    pub coefficients: Vec<Int>,
    pub denominator: Int,
}

/// `(low + 1) * .. * high`.
pub(super) fn rising(low: usize, high: usize) -> Int {
    (low + 1..=high).map(Int::from).product()
}

impl Bernoulli {
    fn first(&mut self, n: usize) -> Result<&[Rational]> {
        for k in self.0.len()..n {
            tick(1 + (k * k / 16) as u64)?;
            // The product with `(e^s - 1) / s` is 1.
            let lower: Rational =
                self.0.iter().enumerate().map(|(j, number)| number / rising(0, k + 1 - j)).sum();
            self.0.push(if k == 0 { Int::ONE.into() } else { -lower });
        }
        Ok(&self.0[..n])
    }

    /// Faulhaber's formula: the coefficients, by powers of `var`, of an `F` with
    /// `F(var + 1) - F(var) = weight`. No floor of the weight may hold `var`.
    pub fn antidifference(&mut self, weight: &Polynomial, var: usize) -> Result<Vec<Polynomial>> {
        let powers = weight.collected(|atom| *atom == Atom::Var(var));
        let degree = powers.last().map_or(0, |(monomial, _)| monomial.len());
        let numbers = self.first(degree + 1)?;
        let mut coefficients = vec![Polynomial::zero()];
        for j in 1..=degree + 1 {
            let addend =
                |(monomial, coefficient): &(Monomial, Polynomial)| {
                    let number = numbers.get((monomial.len() + 1).checked_sub(j)?)?;
                    Some(coefficient.scaled(
                        &(number.numer() * rising(0, monomial.len())),
                        &(number.denom() * rising(0, j)),
                    ))
                };
            coefficients.push(Polynomial::sum(&powers.iter().filter_map(addend).collect::<Vec<_>>())?);
        }
        Ok(coefficients)
    }

    /// The first `n` coefficients of `s^(power + 1)` times the sum of `k^power e^(k s)` over `k >= 0`.
    ///
    /// That sum is the derivative of order `power` of `1 / (1 - e^s) = -sum B_j s^(j - 1) / j!`.
    pub fn geometric_series(&mut self, power: usize, n: usize) -> Result<Series> {
        let numbers = self.first(n)?;
        let denominator = numbers.iter().fold(Int::ONE, |common, number| common.lcm(number.denom()));
        let coefficient = |(j, number): (usize, &Rational)| {
            let falling: Int = (1..=power).map(|step| Int::from(j) - Int::from(step)).product();
            -(falling * number.numer() * (&denominator / number.denom()))
        };
        Ok(Series { coefficients: numbers.iter().enumerate().map(coefficient).collect(), denominator })
    }
}
