//! Incremental linear and integer programming, without spaces.

use crate::arith::{Matrix, Vector};
use crate::solve::{self, System};
use crate::{Error, Int, Optimum, Rational, Result, tick};

/// A conjunction of affine constraints that grows, for many small queries. Clone it to go back.
///
/// An affine expression is a list of `(variable, coefficient)` and a constant. The simplex tableau
/// is kept between calls, and is of no use after an error from a budget.
///
/// ```
/// # use polyloom_presburger::{Int, Solver};
/// let mut solver = Solver::new();
/// let x = solver.add_variable();
/// solver.add_inequality(&[(x, 3.into())], &Int::from(-1))?;
/// solver.add_inequality(&[(x, (-3).into())], &Int::from(2))?;
/// assert!(!solver.is_rationally_empty() && solver.is_empty()?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solver(solve::Solver);

impl Default for Solver {
    fn default() -> Self {
        let system = System { equalities: Matrix::new(1), inequalities: Matrix::new(1) };
        Self(solve::Solver { system, tableau: solve::Tableau::new(0, 0) })
    }
}

impl Solver {
    /// No variables and no constraints.
    pub fn new() -> Self {
        Self::default()
    }

    fn n_variable(&self) -> usize {
        self.0.tableau.n_var()
    }

    /// Adds an unconstrained integer variable, and returns its number.
    pub fn add_variable(&mut self) -> usize {
        let var = self.n_variable();
        self.0.tableau.add_variable();
        self.0.system.equalities.widen(2 + var);
        self.0.system.inequalities.widen(2 + var);
        var
    }

    fn row(&self, terms: &[(usize, Int)], constant: &Int) -> Result<Vector> {
        tick(1)?;
        let mut row = Vector::term(1 + self.n_variable(), 0, constant);
        for (var, coefficient) in terms {
            if *var >= self.n_variable() {
                return Err(Error::invalid(format!("there is no variable {var}")));
            }
            row.add_at(1 + var, coefficient);
        }
        Ok(row)
    }

    /// Requires the expression not to be negative.
    pub fn add_inequality(&mut self, terms: &[(usize, Int)], constant: &Int) -> Result<()> {
        let row = self.row(terms, constant)?;
        self.0.add_inequality(row.row())
    }

    /// Requires the expression to be zero.
    pub fn add_equality(&mut self, terms: &[(usize, Int)], constant: &Int) -> Result<()> {
        let row = self.row(terms, constant)?;
        self.0.add_equality(row.row())
    }

    /// Whether there is no rational point.
    pub fn is_rationally_empty(&self) -> bool {
        self.0.tableau.is_empty()
    }

    /// Whether there is no integer point.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(!self.0.has_point()?)
    }

    /// Whether the expression stays above -1 at all rational points, so that it is not negative at
    /// the integer ones. Cheaper than a minimum; `false` proves nothing about the integer points.
    pub fn rationally_implies(&mut self, terms: &[(usize, Int)], constant: &Int) -> Result<bool> {
        let row = self.row(terms, constant)?;
        self.0.tableau.implies(row.row())
    }

    /// The least value of the expression at a rational point.
    pub fn rational_minimum(&mut self, terms: &[(usize, Int)], constant: &Int) -> Result<Optimum<Rational>> {
        let row = self.row(terms, constant)?;
        Ok(self.0.tableau.minimum(row.row())?.map(|value| value.reduced()))
    }
}
