//! The values of the parameters that one branch of the search is about.
//!
//! The search asks for the signs of many expressions, and each question is an integer program. So a
//! context remembers the points that it has found: most answers are plain from those.
//!
//! Floors make the questions harder, and one cut leads to the next. So a floor is added only after the
//! equalities of the context have been used to cancel what they can of its denominator.

use num_integer::Integer;

use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::strides::on_lattice;
use crate::conjunct::{Conjunct, Parts, Probe};
use crate::{Int, Result};

#[derive(Clone)]
pub(super) struct Context {
    /// Its locals are all floors.
    probe: Probe,
    /// Some of its integer points, as rows `[1, variables.., floors..]`.
    points: Matrix,
}

/// The values of the parameters that were found to have no solution. `None` if nobody asks for them.
pub(super) type Unsolved = Option<Parts>;

impl Context {
    pub fn new(conjunct: Conjunct) -> Result<Self> {
        Ok(Self { points: Matrix::new(conjunct.width()), probe: Probe::new(conjunct)? })
    }

    pub fn conjunct(&self) -> &Conjunct {
        &self.probe.conjunct
    }

    pub fn into_conjunct(self) -> Conjunct {
        self.probe.conjunct
    }

    pub fn width(&self) -> usize {
        self.points.width()
    }

    pub fn cost(&self) -> u64 {
        self.probe.tableau.cost() + self.points.cost()
    }

    pub fn add_inequality(&mut self, inequality: Row) -> Result<()> {
        self.points.retain(|_, point| !inequality.dot(point).is_negative());
        self.probe.add_inequality(inequality)
    }

    /// Adds an inequality without which there is no solution.
    pub fn require(&mut self, inequality: Row, unsolved: &mut Unsolved) -> Result<()> {
        if unsolved.is_some() && !self.give_up(inequality.complement().row(), unsolved)? {
            return Ok(());
        }
        self.add_inequality(inequality)
    }

    /// Adds the points at which `inequality` holds to `unsolved`, and says whether there are any.
    fn give_up(&mut self, inequality: Row, unsolved: &mut Unsolved) -> Result<bool> {
        let Some(unsolved) = unsolved else { return Ok(false) };
        if !self.meets(inequality)? {
            return Ok(false);
        }
        let mut lost = self.conjunct().clone();
        lost.inequalities.push(inequality);
        unsolved.extend(lost.into_part()?);
        Ok(true)
    }

    /// Adds an equality without which there is no solution.
    pub fn require_equality(&mut self, equality: Row, unsolved: &mut Unsolved) -> Result<()> {
        if unsolved.is_some() {
            self.give_up(equality.complement().row(), unsolved)?;
            self.give_up(equality.negated().row().complement().row(), unsolved)?;
        }
        self.points.retain(|_, point| equality.dot(point).is_zero());
        self.probe.add_equality(equality)
    }

    pub fn plain_is_empty(&self) -> bool {
        self.probe.tableau.is_empty()
    }

    fn remember(&mut self, point: Option<Vec<Int>>) -> bool {
        let Some(point) = point else { return false };
        let row = self.points.push_zero();
        [Int::ONE]
            .into_iter()
            .chain(point)
            .enumerate()
            .for_each(|(at, value)| self.points.set(row, at, value));
        true
    }

    pub fn has_point(&mut self) -> Result<bool> {
        Ok(!self.points.is_empty()
            || (!self.plain_is_empty()
                && (self.probe.tableau.fractional_variable().is_none() || {
                    let point = self.probe.point()?;
                    self.remember(point)
                })))
    }

    /// Whether `expression` has this sign at a point that is already known.
    fn has_seen(&self, expression: Row, sign: i32) -> bool {
        self.points.rows().any(|point| expression.dot(point).sign() == sign)
    }

    /// Whether it is plain without a search that `expression` is never negative.
    pub fn plain_implies(&mut self, expression: Row) -> Result<bool> {
        Ok(!self.has_seen(expression, -1) && self.probe.tableau.implies(expression)?)
    }

    /// Whether it is plain without a search that `expression` is never positive.
    pub fn plain_is_never_positive(&mut self, expression: Row) -> Result<bool> {
        Ok(!self.has_seen(expression, 1) && !self.probe.tableau.reaches(expression, 1)?)
    }

    /// Whether `inequality` holds at some integer point.
    pub fn meets(&mut self, inequality: Row) -> Result<bool> {
        if self.points.rows().any(|point| !inequality.dot(point).is_negative()) {
            return Ok(true);
        }
        let point = self.probe.point_with(inequality)?;
        Ok(self.remember(point))
    }

    /// Whether `inequality` holds at all integer points.
    pub fn implies(&mut self, inequality: Row) -> Result<bool> {
        Ok(!self.has_seen(inequality, -1) && !self.meets(inequality.complement().row())?)
    }

    /// `floor(numerator / denominator)` as a row of the context, which may gain a floor for it.
    pub fn floor(&mut self, numerator: Row, denominator: &Int) -> Result<Vector> {
        let mut numerator = numerator.to_vector();
        numerator.resize(self.width());
        let common = |row: &Vector| row.row().tail(1).gcd().gcd(denominator);
        if !self.conjunct().equalities.is_empty() && common(&numerator) != *denominator {
            let projected = on_lattice(&self.conjunct().equalities, [numerator.row()])?.row(0).to_vector();
            if common(&projected) > common(&numerator) {
                numerator = projected;
            }
        }
        // The form that `floors.rs` gives: floor(f / d) is -floor((-f + d - 1) / d).
        let twice = numerator.row().tail(1).terms().map(|(_, entry)| entry.mod_floor(denominator) * 2);
        let is_mirrored =
            { twice }.find(|r| !r.is_zero() && r != denominator).is_some_and(|r| r > *denominator);
        if is_mirrored {
            numerator.negate();
            numerator.add_at(0, &(denominator - 1));
        }
        let lift = (denominator - 1) / 2;
        let quotient =
            |(at, entry): (usize, Int)| if at == 0 { entry } else { entry + &lift }.div_floor(denominator);
        let mut whole: Vector = numerator.row().iter().enumerate().map(quotient).collect();
        numerator.combine(&Int::ONE, whole.row(), &-denominator);
        if !numerator.row().is_constant() {
            let rest = self.new_floor(numerator, denominator)?;
            whole.resize(self.width());
            whole.combine(&Int::ONE, rest.row(), &Int::ONE);
        }
        if is_mirrored {
            whole.negate();
        }
        Ok(whole)
    }

    fn new_floor(&mut self, numerator: Vector, denominator: &Int) -> Result<Vector> {
        let column = self.probe.floor_column(numerator.clone(), denominator.clone())?;
        if column == self.width() {
            self.points.widen(1 + column);
            for point in 0..self.points.height() {
                let value = numerator.row().dot(self.points.row(point)).div_floor(denominator);
                self.points.set(point, column, value);
            }
        }
        Ok(Vector::term(self.width(), column, 1))
    }

    /// `numerator mod denominator` as a row of the context.
    pub fn remainder(&mut self, numerator: Row, denominator: &Int) -> Result<Vector> {
        let mut remainder = self.floor(numerator, denominator)?;
        remainder.combine(&-denominator, numerator, &Int::ONE);
        Ok(remainder)
    }
}
