//! One node of the search: a dual tableau, and the context in which its values are read.

use super::context::{Context, Unsolved};
use crate::arith::{Matrix, Row, Vector};
use crate::solve::Dual;
use crate::{Int, Result, tick};

#[derive(Clone)]
pub(super) struct Node {
    pub dual: Dual,
    /// For each row, whether its value is known not to be negative.
    settled: Vec<bool>,
    pub context: Context,
    /// The cuts on the way here.
    pub n_cut: usize,
}

/// What the signs of the values call for.
enum Next {
    Pivot(usize),
    Split(usize),
    /// All constraints hold at the vertex.
    Feasible,
    Infeasible,
}

impl Node {
    pub fn new(dual: Dual, context: Context) -> Self {
        Self { settled: vec![false; dual.rows.height()], dual, context, n_cut: 0 }
    }

    /// A copy that is charged to the budget.
    pub fn fork(&self) -> Result<Self> {
        tick(self.dual.rows.cost() + self.context.cost())?;
        Ok(self.clone())
    }

    /// Runs until the vertex is the rational minimum on the whole context, and says whether the context
    /// then has a point. The other side of each split goes to `pending`.
    pub fn relax(&mut self, pending: &mut Vec<Self>, unsolved: &mut Unsolved) -> Result<bool> {
        loop {
            match self.next(unsolved)? {
                Next::Infeasible => return Ok(false),
                Next::Pivot(row) => self.pivot(row)?,
                Next::Split(row) => self.split(row, pending)?,
                Next::Feasible => return self.context.has_point(),
            }
        }
    }

    fn next(&mut self, unsolved: &mut Unsolved) -> Result<Next> {
        let mut negative = None;
        for row in self.dual.constraints() {
            if self.settled[row] {
                continue;
            }
            let value = self.dual.value(row);
            if value.is_constant() && value.sign(0) >= 0 {
                self.settled[row] = true;
            } else if !self.dual.can_rise(row) {
                // Where this value is negative there is no solution.
                self.settled[row] = true;
                self.context.require(self.condition(row).row(0), unsolved)?;
            } else if value.is_constant() {
                negative = negative.or(Some(row));
            }
        }
        if self.context.plain_is_empty() {
            return Ok(Next::Infeasible);
        }
        if let Some(row) = negative {
            return Ok(Next::Pivot(row));
        }
        let mut undecided = None;
        for row in self.dual.constraints() {
            let value = self.dual.value(row);
            if self.settled[row] || self.context.plain_implies(value)? {
                self.settled[row] = true;
            } else if self.context.plain_is_never_positive(value)? && !self.context.implies(value)? {
                // A pivot does no harm where the value is zero.
                return Ok(Next::Pivot(row));
            } else {
                undecided = undecided.or(Some(row));
            }
        }
        Ok(undecided.map_or(Next::Feasible, Next::Split))
    }

    /// The value of a row as a tight inequality on the context.
    fn condition(&self, row: usize) -> Matrix {
        let mut condition = Matrix::with_capacity(1, self.context.width());
        condition.push(self.dual.value(row));
        condition.tighten_row(0);
        condition
    }

    fn split(&mut self, row: usize, pending: &mut Vec<Self>) -> Result<()> {
        let condition = self.condition(row);
        let condition = condition.row(0);
        if self.context.implies(condition)? {
            self.settled[row] = true;
        } else if !self.context.meets(condition)? {
            self.pivot(row)?;
        } else {
            let mut negative = self.fork()?;
            negative.context.add_inequality(condition.complement().row())?;
            negative.pivot(row)?;
            pending.push(negative);
            self.settled[row] = true;
            self.context.add_inequality(condition)?;
        }
        Ok(())
    }

    /// Raises a row that can rise, and whose value is not positive, to zero.
    fn pivot(&mut self, row: usize) -> Result<()> {
        let column = self.dual.entering(row).expect("the row can rise");
        // Only the rows that fall along the column can turn negative.
        for other in self.dual.constraints() {
            self.settled[other] &= self.dual.rows.sign(other, column) >= 0;
        }
        self.settled[row] = true;
        self.dual.pivot(row, column)
    }

    /// `numerator mod denominator`, for which the tableau may gain a column.
    fn remainder(&mut self, numerator: Row, denominator: &Int) -> Result<Vector> {
        let remainder = self.context.remainder(numerator, denominator)?;
        self.dual.rows.widen(1 + self.dual.n_unknown() + remainder.len());
        Ok(remainder)
    }

    /// Cuts off the vertex where an unknown is fractional, or shows that it is not.
    pub fn cut(&mut self, unknown: usize, unsolved: &mut Unsolved) -> Result<()> {
        let denominator = self.dual.denominator(unknown);
        let remainder = self.remainder(self.dual.value(unknown).negated().row(), &denominator)?;
        let cut = self.dual.push_cut(unknown, remainder.row());
        if !self.dual.can_rise(cut) {
            self.context.require_equality(remainder.row(), unsolved)?;
        } else if !self.context.implies(self.dual.value(cut))? {
            self.n_cut += 1;
            self.settled.push(false);
            return self.pivot(cut);
        }
        // The remainder is zero on the context. Adding it shows that the value is an integer.
        self.dual.rows.truncate(cut);
        for (column, entry) in remainder.row().terms() {
            self.dual.rows.add_at(unknown, 1 + self.dual.n_unknown() + column, &entry);
        }
        self.dual.rows.reduce_row(unknown);
        Ok(())
    }

    /// The two nodes in which an integer quantity is at most the floor of its value, and above it.
    pub fn branch(mut self, mut quantity: Vector) -> Result<[Self; 2]> {
        let (denominator, constant) = (quantity.get(0), 1 + self.dual.n_unknown());
        let remainder = self.remainder(quantity.row().tail(constant), &denominator)?;
        quantity.resize(constant);
        quantity.extend(remainder.row());
        let mut at_most = quantity.row().negated();
        at_most.set(0, denominator.clone());
        quantity.add_at(constant, &-denominator);
        let mut sides = [self.fork()?, self];
        for (side, bound) in sides.iter_mut().zip([at_most, quantity]) {
            side.dual.rows.push(bound.row());
            side.settled.push(false);
        }
        Ok(sides)
    }
}
