//! Conjunctions of constraints on numbered variables, and disjunctions of those.
//!
//! The columns of every row are the constant, the variables, then the [`Locals`]. Nothing here
//! knows what the variables stand for. A conjunct need not be in normal form, though the results
//! of [`Conjunct::simplified`] are, and most operations end with it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::arith::{Matrix, Row, Vector};
use crate::solve::{System, Tableau, has_integer_point};
use crate::{Int, Result};

mod coalesce;
mod difference;
mod disjunction;
mod eliminate;
mod expr;
mod floors;
mod gist;
mod hull;
mod lexmin;
mod locals;
mod negation;
mod optima;
mod parametric;
mod part;
mod peeling;
mod points;
mod probe;
mod redundancy;
mod simplify;
mod strides;

pub(crate) use coalesce::coalesce;
pub(crate) use disjunction::{Parts, intersect, is_disjoint, is_empty, map_parts, plain_is_equal, product};
pub(crate) use expr::Expr;
pub(crate) use gist::gist;
pub(crate) use hull::{affine_hull, convex_hull, simple_hull};
pub(crate) use lexmin::{lexopt, lexopt_on};
pub(crate) use locals::Locals;
pub(crate) use negation::{best_of, compute_divs, is_subset, make_disjoint, subtract};
pub(crate) use optima::Piece;
pub(crate) use part::Part;
pub(crate) use points::points;
pub(crate) use probe::Probe;

/// The column to which each column moves. The constant stays in column 0.
pub(crate) type Columns = SmallVec<[usize; 32]>;

/// The integer points for which some values of the locals satisfy all constraints.
///
/// The two inequalities that define a floor are implied, and not stored.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Conjunct {
    pub equalities: Matrix,
    pub inequalities: Matrix,
    pub locals: Locals,
}

impl Conjunct {
    pub fn universe(n_var: usize) -> Self {
        Self::over(Locals::none(n_var))
    }

    /// No constraints, on the columns of `locals`.
    pub fn over(locals: Locals) -> Self {
        Self { equalities: Matrix::new(locals.width()), inequalities: Matrix::new(locals.width()), locals }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.equalities.width()
    }

    #[inline]
    pub fn n_var(&self) -> usize {
        self.locals.first_column() - 1
    }

    pub fn n_constraint(&self) -> usize {
        self.equalities.height() + self.inequalities.height()
    }

    pub fn is_universe(&self) -> bool {
        self.n_constraint() == 0
    }

    /// The budget steps that one pass over the constraints costs.
    pub fn cost(&self) -> u64 {
        self.equalities.cost() + self.inequalities.cost()
    }

    pub fn constraints(&self) -> impl Iterator<Item = Row<'_>> {
        self.equalities.rows().chain(self.inequalities.rows())
    }

    /// The constraints as inequalities: each equality and its negation, then the rest.
    pub fn half_spaces(&self) -> Matrix {
        let mut rows = Matrix::with_capacity(self.equalities.height() + self.n_constraint(), self.width());
        for equality in self.equalities.rows() {
            rows.push(equality);
            let opposite = rows.push(equality);
            rows.negate_row(opposite);
        }
        rows.append(&self.inequalities);
        rows
    }

    pub fn matrices_mut(&mut self) -> [&mut Matrix; 3] {
        [&mut self.equalities, &mut self.inequalities, &mut self.locals.numerators]
    }

    /// Gives the constraints columns for locals that were just added.
    pub fn fit_locals(&mut self) {
        self.equalities.widen(self.locals.width());
        self.inequalities.widen(self.locals.width());
    }

    /// Adds the locals of another conjunct or expression on the same variables.
    pub fn import(&mut self, locals: &Locals) -> Columns {
        let columns = self.locals.import(locals, (0..locals.first_column()).collect());
        self.fit_locals();
        columns
    }

    /// The numerator of `expr`, in the columns of this conjunct.
    pub fn embed(&mut self, expr: &Expr) -> Vector {
        if expr.locals.is_empty() {
            return expr.numerator.clone();
        }
        let columns = self.import(&expr.locals);
        expr.numerator.row().scattered(&columns, self.width())
    }

    /// Adds the constraint `expr = 0` or `expr >= 0`.
    pub fn constrain(&mut self, expr: &Expr, is_equality: bool) {
        let row = self.embed(expr);
        if is_equality { &mut self.equalities } else { &mut self.inequalities }.push(row.row());
    }

    /// Adds the constraints of `other`, whose constant and variables go to `columns`.
    pub fn absorb(&mut self, other: &Self, columns: &[usize]) {
        if other.locals.is_empty() {
            self.equalities.append_scattered(&other.equalities, columns);
            self.inequalities.append_scattered(&other.inequalities, columns);
        } else {
            let columns = self.locals.import(&other.locals, columns.into());
            self.fit_locals();
            self.equalities.append_scattered(&other.equalities, &columns);
            self.inequalities.append_scattered(&other.inequalities, &columns);
        }
    }

    /// Adds the constraints of a conjunct on the same variables.
    pub fn conjoin(&mut self, other: &Self) {
        if other.locals.is_empty() {
            self.equalities.append(&other.equalities);
            self.inequalities.append(&other.inequalities);
        } else {
            self.absorb(other, &(0..=other.n_var()).collect::<Columns>());
        }
    }

    /// A copy with room for the constraints of `other`, and with them.
    pub fn conjunction(&self, other: &Self) -> Self {
        let mut both = Self {
            equalities: self.equalities.clone_with_room(other.equalities.height()),
            inequalities: self.inequalities.clone_with_room(other.inequalities.height()),
            locals: self.locals.clone(),
        };
        both.conjoin(other);
        both
    }

    /// The same constraints on `n_var` variables, with the constant and variables at `columns`.
    pub fn rearranged(&self, columns: &[usize], n_var: usize) -> Self {
        let mut result = Self::universe(n_var);
        result.absorb(self, columns);
        result
    }

    /// The conjunction of two conjuncts, each [`rearranged`](Self::rearranged).
    pub fn joined(a: &Self, a_columns: &[usize], b: &Self, b_columns: &[usize], n_var: usize) -> Self {
        let mut locals = Locals::none(n_var);
        let imported = (a.locals.len() + b.locals.len() > 0).then(|| {
            [locals.import(&a.locals, a_columns.into()), locals.import(&b.locals, b_columns.into())]
        });
        let (a_columns, b_columns) = imported.as_ref().map_or((a_columns, b_columns), |[a, b]| (a, b));
        let stack = |ours: &Matrix, theirs: &Matrix| {
            let mut rows = Matrix::with_capacity(ours.height() + theirs.height(), locals.width());
            rows.append_scattered(ours, a_columns);
            rows.append_scattered(theirs, b_columns);
            rows
        };
        Self {
            equalities: stack(&a.equalities, &b.equalities),
            inequalities: stack(&a.inequalities, &b.inequalities),
            locals,
        }
    }

    /// All constraints, with those that define floors last.
    pub fn system(&self) -> System {
        let mut inequalities = self.inequalities.clone_with_room(2 * self.locals.len());
        self.locals.push_all_definitions(&mut inequalities);
        System { equalities: self.equalities.clone(), inequalities }
    }

    /// The tableau of [`system`](Self::system). Inequality `i` has slack `i`.
    pub fn tableau(&self) -> Result<Tableau> {
        let mut tableau = Tableau::with_room(&self.equalities, &self.inequalities, 2 * self.locals.len())?;
        if !self.locals.is_empty() {
            self.locals.define_in(&mut tableau, 0)?;
        }
        Ok(tableau)
    }

    /// Whether there is no integer point.
    pub fn is_empty(&self) -> Result<bool> {
        crate::tick(1)?;
        Ok(!self.plain_has_point(0) && !has_integer_point(&self.tableau()?, || self.system())?)
    }

    /// Whether a constraint mentions one of the variables, also through a floor.
    pub fn involves(&self, vars: Range<usize>) -> bool {
        let dependent = self.locals.dependent_columns(vars);
        self.constraints().any(|row| row.terms().any(|(column, _)| dependent[column]))
    }

    /// The value of a variable, if an equality states it.
    pub fn fixed_value(&self, var: usize) -> Option<Int> {
        let states_it = |row: &Row| row.get(1 + var).is_unit() && row.tail(1).count_nonzero() == 1;
        self.equalities.rows().find(states_it).map(|row| -row.get(0) * row.get(1 + var))
    }

    /// Whether both have the same locals and constraints, in any order.
    pub fn plain_is_equal(&self, other: &Self) -> bool {
        let same_rows = |ours: &Matrix, theirs: &Matrix| {
            let within = |a: &Matrix, b: &Matrix| a.rows().all(|row| b.rows().any(|other| row == other));
            ours.height() == theirs.height()
                && (ours == theirs || (within(ours, theirs) && within(theirs, ours)))
        };
        self.locals == other.locals
            && same_rows(&self.equalities, &other.equalities)
            && same_rows(&self.inequalities, &other.inequalities)
    }

    /// The normal form as a disjunct, or `None` if that shows it to be empty.
    pub fn into_part(self) -> Result<Option<Part>> {
        Ok(self.simplified()?.map(Part::from))
    }
}
