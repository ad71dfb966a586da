//! A conjunct that grows while it is being asked about.

use super::{Columns, Conjunct, Locals};
use crate::arith::{Row, Vector};
use crate::solve::{Tableau, has_integer_point, integer_point};
use crate::{Int, Result, tick};

/// A conjunct together with its tableau, whose variables are its variables and locals.
#[derive(Clone)]
pub(crate) struct Probe {
    pub conjunct: Conjunct,
    pub tableau: Tableau,
}

impl Probe {
    pub fn new(conjunct: Conjunct) -> Result<Self> {
        Ok(Self { tableau: conjunct.tableau()?, conjunct })
    }

    /// A copy that is charged to the budget.
    pub fn fork(&self) -> Result<Self> {
        tick(self.tableau.cost())?;
        Ok(self.clone())
    }

    pub fn add_inequality(&mut self, inequality: Row) -> Result<()> {
        self.conjunct.inequalities.push(inequality);
        self.tableau.add_inequality(inequality).map(drop)
    }

    pub fn add_equality(&mut self, equality: Row) -> Result<()> {
        self.conjunct.equalities.push(equality);
        self.tableau.add_equality(equality)
    }

    /// Adds the locals of another conjunct, and returns where its columns are here.
    pub fn import(&mut self, locals: &Locals) -> Result<Columns> {
        let columns = self.conjunct.import(locals);
        self.catch_up()?;
        Ok(columns)
    }

    /// The constraints of `other`, in the columns of this probe, which gains its locals.
    pub fn translate(&mut self, other: &Conjunct) -> Result<Conjunct> {
        let columns = self.import(&other.locals)?;
        let width = self.conjunct.width();
        Ok(Conjunct {
            equalities: other.equalities.scattered(&columns, width),
            inequalities: other.inequalities.scattered(&columns, width),
            locals: self.conjunct.locals.clone(),
        })
    }

    /// The numerator of `expr`, in the columns of this probe, which gains its floors.
    pub fn embed(&mut self, expr: &super::Expr) -> Result<Vector> {
        let row = self.conjunct.embed(expr);
        self.catch_up()?;
        Ok(row)
    }

    /// The column of `floor(numerator / denominator)`.
    pub fn floor_column(&mut self, numerator: Vector, denominator: Int) -> Result<usize> {
        let column = self.conjunct.locals.floor_column(numerator, denominator);
        self.conjunct.fit_locals();
        self.catch_up()?;
        Ok(column)
    }

    /// Gives the tableau the locals that the conjunct has gained.
    fn catch_up(&mut self) -> Result<()> {
        let first = self.tableau.n_var() - self.conjunct.n_var();
        (first..self.conjunct.locals.len()).for_each(|_| self.tableau.add_variable());
        self.conjunct.locals.define_in(&mut self.tableau, first)
    }

    pub fn has_point(&self) -> Result<bool> {
        has_integer_point(&self.tableau, || self.conjunct.system())
    }

    /// An integer point, with the values of the locals.
    pub fn point(&self) -> Result<Option<Vec<Int>>> {
        integer_point(&self.tableau, || self.conjunct.system())
    }

    /// An integer point at which `inequality` holds.
    pub fn point_with(&mut self, inequality: Row) -> Result<Option<Vec<Int>>> {
        if !self.tableau.reaches(inequality, 0)? {
            return Ok(None);
        }
        let mut tableau = self.tableau.clone();
        tableau.add_inequality(inequality)?;
        integer_point(&tableau, || {
            let mut system = self.conjunct.system();
            system.inequalities.push(inequality);
            system
        })
    }

    /// Whether `inequality` holds at all integer points.
    pub fn implies(&mut self, inequality: Row) -> Result<bool> {
        Ok(self.point_with(inequality.complement().row())?.is_none())
    }
}
