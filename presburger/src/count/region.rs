//! A polynomial on the integer points of a polyhedron that moves with parameters.
//!
//! Sums and bounds both start here. The *live* variables are those still to be eliminated, and
//! the invariant is that no floor depends on one: a floor that did has become a live variable
//! itself, which its two defining inequalities tie to one value. So for each value of the
//! parameters, the region is the integer points of a plain polyhedron, the weight is a plain
//! polynomial on it, and the points correspond one to one to those of the original set.
//!
//! An eliminated variable keeps its column, which is zero from then on. The conjunct is not put
//! in normal form, since that could define a floor in terms of a live variable.

use num_integer::Integer;

use super::polynomial::{Atom, Polynomial};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct, Expr, Locals};
use crate::solve::Slack;
use crate::{Int, Result, tick};

#[derive(Clone)]
pub(super) struct Region {
    pub conjunct: Conjunct,
    /// The columns of the live variables.
    pub live: Vec<usize>,
    pub weight: Polynomial,
}

impl Region {
    /// The variables of `part` after the first `n_param` are live. It has no existentials.
    pub fn new(part: &Conjunct, n_param: usize, weight: &Polynomial) -> Result<Self> {
        let (mut part, n_var) = (part.clone(), part.n_var());
        let weight = weight.with_atoms(|atom| match atom {
            Atom::Floor(floor) if atom.involves(&|var| var >= n_param) => {
                let argument = floor.argument.to_expr(n_var);
                let numerator = part.embed(&argument);
                let column = part.locals.floor_column(numerator, argument.denominator);
                part.fit_locals();
                Ok(Some(Polynomial::var(column - 1)))
            }
            _ => Ok(None),
        })?;
        if part.locals.is_empty() {
            return Ok(Self { conjunct: part, live: (1 + n_param..=n_var).collect(), weight });
        }
        let depends = part.locals.dependent_columns(n_param..n_var);
        let n_lifted = depends[1 + n_var..].iter().filter(|depends| **depends).count();
        let mut locals = Locals::none(n_var + n_lifted);
        let (mut columns, mut next_lifted): (Columns, _) = ((0..=n_var).collect(), 1 + n_var);
        for local in 0..part.locals.len() {
            tick(part.cost())?;
            if depends[part.locals.column(local)] {
                part.locals.push_definition(local, &mut part.inequalities);
                columns.push(next_lifted);
                next_lifted += 1;
            } else {
                let numerator = part.locals.numerators.row(local).scattered(&columns, locals.width());
                columns.push(locals.floor_column(numerator, part.locals.denominators[local].clone()));
            }
        }
        let conjunct = Conjunct {
            equalities: part.equalities.scattered(&columns, locals.width()),
            inequalities: part.inequalities.scattered(&columns, locals.width()),
            locals,
        };
        Ok(Self { conjunct, live: (1 + n_param..next_lifted).collect(), weight: weight.rearranged(&columns) })
    }

    pub fn is_live(&self, atom: &Atom) -> bool {
        matches!(atom, Atom::Var(var) if self.live.contains(&(1 + var)))
    }

    pub fn uses_live(&self, row: Row) -> bool {
        uses(row, &self.live)
    }

    /// The greatest common divisor of the coefficients of the live variables.
    pub fn content(&self, row: Row) -> Int {
        self.live.iter().fold(Int::ZERO, |common, &column| common.gcd(&row.get(column)))
    }

    /// What the variable in `column` equals where `row` is zero.
    pub fn solved_for(&self, row: Row, column: usize) -> Result<Polynomial> {
        let mut rest = row.to_vector();
        rest.set(column, Int::ZERO);
        Ok(Polynomial::of_row(&self.conjunct.locals, rest.row(), &Int::ONE)?
            .scaled(&Int::MINUS_ONE, &row.get(column)))
    }

    /// Splits the inequalities into those on `columns`, and a conjunct with all other constraints.
    pub fn separated(&self, columns: &[usize]) -> (Matrix, Conjunct) {
        let (mut rows, mut rest) = (Matrix::new(self.conjunct.width()), self.conjunct.clone());
        rest.inequalities.retain(|_, row| {
            let picked = uses(row, columns);
            if picked {
                rows.push(row);
            }
            !picked
        });
        (rows, rest)
    }

    /// Leaves no equality on a live variable, by changes of variables that keep the lattice.
    pub fn solve_equalities(&mut self) -> Result<()> {
        loop {
            let Some(row) = self.conjunct.equalities.rows().position(|row| self.uses_live(row)) else {
                return Ok(());
            };
            let column = self.isolate(row)?;
            if self.conjunct.equalities.sign(row, column) > 0 {
                self.conjunct.equalities.negate_row(row);
            }
            self.conjunct.equalities.reduce_row(row);
            let equality = self.conjunct.equalities.row(row).to_vector();
            self.conjunct.equalities.swap_remove(row);
            self.conjunct.equalities.eliminate_column(column, equality.row());
            self.conjunct.inequalities.eliminate_column(column, equality.row());
            let value = self.solved_for(equality.row(), column)?;
            self.replace_in_weight(column, &value)?;
            self.live.retain(|live| *live != column);
            let divisor = -equality.get(column);
            if !divisor.is_one() {
                // The parameters must make the value an integer.
                let mut dividend = equality;
                dividend.set(column, Int::ZERO);
                let remainder = Expr::of_row(&self.conjunct.locals, dividend.row()).modulo(&divisor);
                self.conjunct.constrain(&remainder, true);
            }
        }
    }

    /// Runs Euclid's algorithm on the live columns until an equality has only one, and returns it.
    fn isolate(&mut self, row: usize) -> Result<usize> {
        loop {
            tick(self.conjunct.cost())?;
            let equality = self.conjunct.equalities.row(row).to_vector();
            let mut used: Vec<usize> =
                self.live.iter().copied().filter(|&at| equality.row().sign(at) != 0).collect();
            used.sort_by_key(|&at| equality.get(at).abs());
            let (least, others) = (used[0], &used[1..]);
            if others.is_empty() {
                return Ok(least);
            }
            let mut change = Vector::term(equality.len(), least, 1);
            for &other in others {
                let factor = -(equality.get(other) / equality.get(least));
                self.conjunct.equalities.add_column(other, least, &factor);
                self.conjunct.inequalities.add_column(other, least, &factor);
                change.set(other, factor);
            }
            self.replace_in_weight(
                least,
                &Polynomial::of_row(&self.conjunct.locals, change.row(), &Int::ONE)?,
            )?;
        }
    }

    fn replace_in_weight(&mut self, column: usize, value: &Polynomial) -> Result<()> {
        self.weight =
            self.weight.with_atoms(|atom| Ok((*atom == Atom::Var(column - 1)).then(|| value.clone())))?;
        Ok(())
    }

    /// Solves the equalities, implicit ones too, and drops redundant inequalities.
    /// Fails if there is no rational point.
    pub fn reduce(&mut self) -> Result<bool> {
        loop {
            self.solve_equalities()?;
            let rows = &mut self.conjunct.inequalities;
            (0..rows.height()).for_each(|row| _ = rows.tighten_row(row));
            let mut tableau = self.conjunct.tableau()?;
            if tableau.is_empty() {
                return Ok(false);
            }
            let mut dropped = vec![false; self.conjunct.inequalities.height()];
            for (at, row) in self.conjunct.inequalities.rows().enumerate() {
                if uses(row, &self.live) && tableau.is_tight(at as Slack)? {
                    self.conjunct.equalities.push(row);
                    dropped[at] = true;
                }
            }
            let is_done = !dropped.contains(&true);
            if is_done {
                for at in (0..dropped.len()).rev() {
                    dropped[at] = tableau.remove_if_redundant(at as Slack)?;
                }
            }
            self.conjunct.inequalities.retain(|at, _| !dropped[at]);
            if is_done {
                return Ok(true);
            }
        }
    }

    /// The live columns that constraints connect, step by step, to the first.
    pub fn first_component(&self) -> Vec<usize> {
        let (mut component, mut next) = (vec![self.live[0]], 0);
        while let Some(&column) = component.get(next) {
            for row in self.conjunct.inequalities.rows().filter(|row| row.sign(column) != 0) {
                let reached: Vec<usize> = self
                    .live
                    .iter()
                    .copied()
                    .filter(|at| row.sign(*at) != 0 && !component.contains(at))
                    .collect();
                component.extend(reached);
            }
            next += 1;
        }
        component
    }
}

fn uses(row: Row, columns: &[usize]) -> bool {
    columns.iter().any(|&column| row.sign(column) != 0)
}
