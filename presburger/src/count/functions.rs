//! Piecewise quasi-polynomials in spaces: their arithmetic, and sums over sets and maps.
//!
//! Such a function is zero outside its cells.

use std::num::NonZeroUsize;

use super::piecewise::{Cell, Cells, Value, common_points};
use super::polynomial::Polynomial;
use super::sum::sum;
use crate::conjunct::{Part, Parts, Piece, coalesce, compute_divs, make_disjoint};
use crate::function::Piecewise;
use crate::relation::{Family, Relation, Union};
use crate::{Int, Rational, Result, Space, tick};

impl Value for Polynomial {
    fn is_neutral(&self) -> bool {
        self.is_zero()
    }

    fn merged(&self, other: &Self) -> Result<Self> {
        self.plus(other)
    }

    fn try_map<E>(&self, mut transform: impl FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        transform(self)
    }
}

/// What is left of a domain after a sum or a bound: the inputs of a set of pairs, or else the parameters.
pub(super) fn outer_space(domain: &Space) -> Space {
    domain.unwrap().map_or_else(|_| domain.params(), |pairs| pairs.domain())
}

/// The same points, in parts that do not overlap, have no existentials, and each hold a point.
fn disjoint_parts(parts: &[Part]) -> Result<Parts> {
    let parts = match parts {
        [only] if only.is_empty()? => Parts::new(),
        [only] if !only.locals.has_existentials() => Parts::from_iter([only.clone()]),
        _ => make_disjoint(&coalesce(&compute_divs(parts)?)?)?,
    };
    compute_divs(&parts)
}

impl Cells<Polynomial> {
    pub fn of_function(function: &Piecewise) -> Result<Self> {
        let cell = |piece: &Piece| {
            Ok(Cell { domain: piece.domain.clone(), value: Polynomial::of_expr(&piece.values[0])? })
        };
        Self::new(function.space.domain(), function.pieces.iter().map(cell).collect::<Result<_>>()?)
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        self.merge(other)
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.merge(&other.neg())
    }

    pub fn neg(&self) -> Self {
        self.scale(&Int::MINUS_ONE.into())
    }

    pub fn scale(&self, factor: &Rational) -> Self {
        let cell = |Cell { domain, value }: &Cell<Polynomial>| Cell {
            domain: domain.clone(),
            value: value.scaled(factor.numer(), factor.denom()),
        };
        let cells = self.cells.iter().map(cell).filter(|cell| !cell.value.is_zero());
        Self { space: self.space.clone(), cells: cells.collect() }
    }

    pub fn mul(&self, other: &Self) -> Result<Self> {
        let ((left, right), mut cells) = (self.matched(other)?, Vec::new());
        for a in &left.cells {
            for b in &right.cells {
                let domain = common_points(&a.domain, &b.domain)?;
                if !domain.is_empty() {
                    cells.push(Cell { domain, value: a.value.times(&b.value)? });
                }
            }
        }
        Self::new(left.space, cells)
    }

    pub fn pow(&self, exponent: NonZeroUsize) -> Result<Self> {
        self.map_values(|value| value.power(exponent.get()))
    }

    pub fn polynomial_approximation(&self) -> Result<Self> {
        self.map_values(Polynomial::without_floors)
    }

    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Rational> {
        Ok(self.locate(space, values)?.map_or_else(Rational::default, |(value, point)| value.eval(&point)))
    }

    pub fn sum(&self) -> Result<Self> {
        self.sum_onto(outer_space(&self.space))
    }

    /// Sums over the variables after those of `space`.
    fn sum_onto(&self, space: Space) -> Result<Self> {
        let mut total = Self::empty(space.clone());
        for Cell { domain, value } in &self.cells {
            for part in disjoint_parts(domain)? {
                let mut cells = Vec::new();
                for (domain, value) in sum(&part, space.n_var(), value)? {
                    if let Some(domain) = domain.irredundant()? {
                        cells.push(Cell { domain: Parts::from_iter([domain.into()]), value });
                    }
                }
                total = total.merge(&Self::new(space.clone(), cells)?)?;
            }
        }
        for cell in &mut total.cells {
            cell.value = cell.value.shortened()?;
        }
        Self::new(space, total.cells)?.coalesce()
    }

    /// The sum over a set, or over the image of each point under a map.
    pub fn sum_over(&self, relation: &Relation) -> Result<Self> {
        let (function, rest) = self.on_images(relation)?;
        function.sum_onto(rest)
    }
}

impl Relation {
    pub fn card(&self) -> Result<Cells<Polynomial>> {
        Cells::on_set(&self.wrap(), Polynomial::one()).sum_onto(self.space.domain())
    }
}

impl Union {
    pub fn card(&self) -> Result<Family<Cells<Polynomial>>> {
        Family::merging(self.space(), self.members().iter().map(Relation::card).collect::<Result<_>>()?)
    }
}

impl Family<Cells<Polynomial>> {
    pub fn add(&self, other: &Self) -> Result<Self> {
        self.merge(other)
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.merge(&other.neg())
    }

    pub fn neg(&self) -> Self {
        self.map_members(Cells::neg)
    }

    pub fn scale(&self, factor: &Rational) -> Self {
        self.map_members(|member| member.scale(factor))
    }

    pub fn mul(&self, other: &Self) -> Result<Self> {
        let mut products = Vec::new();
        for a in self.members() {
            let fits = |b: &&Cells<Polynomial>| {
                a.space.is_params() || b.space.is_params() || a.space.has_equal_tuples(&b.space)
            };
            tick(1 + other.members().len() as u64 / 16)?;
            for b in other.members().iter().filter(fits) {
                products.push(a.mul(b)?);
            }
        }
        Self::merging(&self.space().align_params(other.space()), products)
    }

    pub fn pow(&self, exponent: NonZeroUsize) -> Result<Self> {
        self.each(|member| member.pow(exponent))
    }

    pub fn polynomial_approximation(&self) -> Result<Self> {
        self.each(Cells::polynomial_approximation)
    }

    pub fn eval(&self, space: &Space, values: &[Int]) -> Result<Rational> {
        self.find(space).map_or_else(|| Ok(Rational::default()), |member| member.eval(space, values))
    }

    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        for member in self.sub(other)?.members() {
            if !member.is_equal(&Cells::empty(member.space.clone()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn sum(&self) -> Result<Self> {
        self.each(Cells::sum)
    }

    pub fn sum_over(&self, relations: &Union) -> Result<Self> {
        let sum = |relation: &Relation| Some(self.find(&relation.space.range())?.sum_over(relation));
        let sums = relations.members().iter().filter_map(sum).collect::<Result<_>>()?;
        Self::merging(&self.space().align_params(relations.space()), sums)
    }
}
