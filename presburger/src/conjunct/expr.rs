//! Quasi-affine expressions on numbered variables.

use std::ops::Range;

use num_integer::Integer;

use super::Locals;
use crate::arith::{Row, Vector};
use crate::{Int, Rational};

/// `numerator / denominator`, in lowest terms. All locals are floors, and all are used.
#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub locals: Locals,
    pub numerator: Vector,
    /// Positive.
    pub denominator: Int,
}

impl Expr {
    pub fn new(mut locals: Locals, mut numerator: Vector, mut denominator: Int) -> Self {
        numerator.resize(locals.width());
        if let Some(columns) = locals.drop_unused(|column| numerator.row().sign(column) != 0) {
            numerator = columns.iter().map(|&column| numerator.get(column)).collect();
        }
        if !denominator.is_one() {
            let common = numerator.row().gcd().gcd(&denominator);
            numerator.divide(&common);
            denominator /= common;
        }
        Self { locals, numerator, denominator }
    }

    /// A row of a conjunct, which must use no existential.
    pub fn of_row(locals: &Locals, row: Row) -> Self {
        Self::new(locals.clone(), row.to_vector(), Int::ONE)
    }

    pub fn linear(row: Vector) -> Self {
        Self { locals: Locals::none(row.len() - 1), numerator: row, denominator: Int::ONE }
    }

    pub fn constant(n_var: usize, value: Int) -> Self {
        Self::linear(Vector::term(1 + n_var, 0, value))
    }

    pub fn var(n_var: usize, var: usize) -> Self {
        Self::linear(Vector::term(1 + n_var, 1 + var, 1))
    }

    pub fn n_var(&self) -> usize {
        self.locals.first_column() - 1
    }

    pub fn is_constant(&self) -> bool {
        self.numerator.row().is_constant()
    }

    pub fn as_constant(&self) -> Option<Rational> {
        self.is_constant().then(|| Rational::new_raw(self.numerator.get(0), self.denominator.clone()))
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        if self.locals == other.locals {
            return self.denominator == other.denominator && self.numerator.row() == other.numerator.row();
        }
        self.minus(other).numerator.row().is_zero()
    }

    pub fn involves(&self, vars: Range<usize>) -> bool {
        let dependent = self.locals.dependent_columns(vars);
        self.numerator.row().terms().any(|(column, _)| dependent[column])
    }

    /// `self + factor * other`.
    pub fn plus_multiple(&self, other: &Self, factor: &Int) -> Self {
        let (mut locals, mut numerator) = (self.locals.clone(), self.numerator.clone());
        let factor = factor * &self.denominator;
        if other.locals.is_empty() {
            numerator.combine(&other.denominator, other.numerator.row(), &factor);
        } else {
            let columns = locals.import(&other.locals, (0..=self.n_var()).collect());
            numerator.resize(locals.width());
            let theirs = other.numerator.row().scattered(&columns, locals.width());
            numerator.combine(&other.denominator, theirs.row(), &factor);
        }
        Self::new(locals, numerator, &self.denominator * &other.denominator)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.plus_multiple(other, &Int::ONE)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus_multiple(other, &Int::MINUS_ONE)
    }

    /// The product, if one factor is constant.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let (factor, rest) = if self.is_constant() { (self, other) } else { (other, self) };
        factor.is_constant().then(|| rest.scaled(&factor.numerator.get(0), &factor.denominator))
    }

    pub fn plus_constant(&self, value: &Int) -> Self {
        let mut sum = self.clone();
        sum.numerator.add_at(0, &(value * &self.denominator));
        sum
    }

    pub fn negated(&self) -> Self {
        let mut negated = self.clone();
        negated.numerator.negate();
        negated
    }

    /// `self * factor / divisor`, for a positive divisor.
    pub fn scaled(&self, factor: &Int, divisor: &Int) -> Self {
        let mut numerator = self.numerator.clone();
        numerator.scale(factor);
        Self::new(self.locals.clone(), numerator, &self.denominator * divisor)
    }

    /// The integer expression that is not negative exactly where `self` is positive.
    pub fn strict(&self) -> Self {
        Self {
            locals: self.locals.clone(),
            numerator: self.numerator.clone().plus(&Int::MINUS_ONE),
            denominator: Int::ONE,
        }
    }

    pub fn floor(&self) -> Self {
        if self.denominator.is_one() {
            return self.clone();
        }
        let (mut locals, mut inside) = (self.locals.clone(), self.numerator.clone());
        let mut denominator = self.denominator.clone();
        let mut outside = Vector::zero(inside.len());
        for (column, coefficient) in self.numerator.row().terms() {
            if coefficient.is_multiple_of(&denominator) {
                outside.set(column, coefficient / &denominator);
                inside.set(column, Int::ZERO);
            }
        }
        // floor((floor(f / a) + g) / d) is floor((f + a g) / (a d)).
        while let Some(last) = inside.row().last_nonzero()
            && let Some(local) = last.checked_sub(locals.first_column())
            && inside.get(last).is_one()
        {
            inside.set(last, Int::ZERO);
            inside.combine(&locals.denominators[local], locals.numerators.row(local), &Int::ONE);
            denominator *= &locals.denominators[local];
        }
        if inside.row().is_constant() {
            outside.add_at(0, &inside.get(0).div_floor(&denominator));
        } else {
            let column = locals.floor_column(inside, denominator);
            outside.resize(locals.width());
            outside.add_at(column, &Int::ONE);
        }
        Self::new(locals, outside, Int::ONE)
    }

    pub fn ceil(&self) -> Self {
        let numerator = self.numerator.clone().plus(&(&self.denominator - 1));
        Self::new(self.locals.clone(), numerator, self.denominator.clone()).floor()
    }

    /// The remainder by a positive modulus.
    pub fn modulo(&self, modulus: &Int) -> Self {
        self.plus_multiple(&self.scaled(&Int::ONE, modulus).floor(), &-modulus)
    }

    /// What a floor rounds down.
    pub fn argument(locals: &Locals, local: usize) -> Self {
        Self::new(
            locals.clone(),
            locals.numerators.row(local).to_vector(),
            locals.denominators[local].clone(),
        )
    }

    /// The coefficient and argument of each floor in the numerator.
    pub fn floors(&self) -> Vec<(Int, Self)> {
        let terms = self.numerator.row().tail(self.locals.first_column()).terms();
        terms.map(|(local, coefficient)| (coefficient, Self::argument(&self.locals, local))).collect()
    }

    /// The same expression on `n_var` variables, with the constant and variables at `columns`.
    pub fn rearranged(&self, columns: &[usize], n_var: usize) -> Self {
        let mut locals = Locals::none(n_var);
        let columns = locals.import(&self.locals, columns.into());
        let numerator = self.numerator.row().scattered(&columns, locals.width());
        Self::new(locals, numerator, self.denominator.clone())
    }

    /// The same expression with unused variables appended, up to `n_var`.
    pub fn padded(&self, n_var: usize) -> Self {
        self.rearranged(&(0..=self.n_var()).collect::<super::Columns>(), n_var)
    }

    /// Replaces each variable by its entry of `values`, which are on `n_var` variables.
    pub fn substituted(&self, values: &[Self], n_var: usize) -> Self {
        let Ok(result) =
            self.rewritten::<std::convert::Infallible>(values, n_var, |argument| Ok(argument.floor()));
        result
    }

    /// Like [`substituted`](Self::substituted), with `round` in charge of the floors.
    pub fn rewritten<E>(
        &self,
        values: &[Self],
        n_var: usize,
        mut round: impl FnMut(Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut floors: Vec<Self> = Vec::new();
        let combine = |row: Row, denominator: &Int, floors: &[Self]| {
            let mut sum = Self::constant(n_var, row.get(0));
            for (at, coefficient) in row.tail(1).terms() {
                sum = sum.plus_multiple(
                    values.get(at).unwrap_or_else(|| &floors[at - values.len()]),
                    &coefficient,
                );
            }
            sum.scaled(&Int::ONE, denominator)
        };
        for (numerator, denominator) in self.locals.numerators.rows().zip(&self.locals.denominators) {
            floors.push(round(combine(numerator, denominator, &floors))?);
        }
        Ok(combine(self.numerator.row(), &self.denominator, &floors))
    }

    pub fn eval(&self, point: &[Int]) -> Rational {
        let mut values = point.to_vec();
        self.locals.evaluate(&mut values);
        Rational::new(self.numerator.row().eval(&values), self.denominator.clone())
    }
}
