//! Parametric integer programming (Feautrier, 1988).
//!
//! The dual simplex method runs on a tableau whose constants are affine in the parameters. Its
//! columns stay lexicographically positive, so the sample is a lower bound on every solution, and
//! is the minimum once it is feasible and integral. Where the sign of a constant depends on the
//! parameters, the *context* that holds their constraints is split. A Gomory cut on a fractional
//! constant adds a floor to the context.
//!
//! A row is `[denominator, columns.., constant, coefficients of the context's columns..]`. The first
//! rows give the unknowns in order, and are never pivots. The others are constraints.

use num_integer::Integer;

use super::{Columns, Conjunct, Expr, Locals, Part, Parts, Piece, Probe, coalesce};
use crate::arith::{Matrix, Row, Vector};
use crate::{Error, Int, Result, tick};

/// The least values of the last `n_out` variables, on disjoint sets of values of the others.
pub(super) fn lexmin(conjunct: &Conjunct, n_out: usize) -> Result<Vec<Piece>> {
    let Some(conjunct) = conjunct.clone().simplified()? else {
        return Ok(Vec::new());
    };
    let Some(conjunct) = conjunct.with_bounded_existentials()? else {
        return Ok(Vec::new());
    };
    let mut root = Branch::new(&conjunct, n_out)?;
    if !root.orient()? {
        return if conjunct.is_empty()? { Ok(Vec::new()) } else { Err(Error::unbounded()) };
    }
    let (mut pending, mut pieces) = (vec![root], Vec::new());
    while let Some(mut branch) = pending.pop() {
        if branch.solve(&mut pending)? {
            pieces.extend(branch.into_piece(n_out)?);
        }
    }
    Ok(pieces)
}

/// The same points, without existentials: where they have a least value, they have one.
pub(super) fn eliminate_existentials(part: &Part) -> Result<Parts> {
    let Some(reduced) = Conjunct::clone(part).irredundant()? else {
        return Ok(Parts::new());
    };
    if !reduced.locals.has_existentials() {
        return Ok(Parts::from_iter([reduced.into()]));
    }
    let parts: Parts = lexmin(&reduced, 0)?.into_iter().flat_map(|piece| piece.domain).collect();
    coalesce(&parts)
}

#[derive(Clone)]
struct Branch {
    rows: Matrix,
    /// For each row, whether its constant is known not to be negative.
    settled: Vec<bool>,
    n_unknown: usize,
    /// The column of the constant.
    constant: usize,
    context: Probe,
}

/// What the signs of the constants call for.
enum Next {
    Pivot(usize),
    Split(usize),
    /// All constraints hold at the sample.
    Feasible,
    Infeasible,
}

impl Branch {
    /// Sets up the tableau with the unknowns as its columns, and solves the equalities.
    fn new(conjunct: &Conjunct, n_out: usize) -> Result<Self> {
        let (locals, n_param) = (&conjunct.locals, conjunct.n_var() - n_out);
        let mut is_unknown = locals.dependent_columns(n_param..n_param + n_out);
        (0..locals.len()).for_each(|local| is_unknown[locals.column(local)] |= !locals.is_floor(local));
        let n_unknown = is_unknown.iter().filter(|unknown| **unknown).count();
        let constant = 1 + n_unknown;
        let mut next = [constant, 1];
        let columns: Columns = is_unknown
            .iter()
            .map(|&unknown| {
                let next = &mut next[usize::from(unknown)];
                std::mem::replace(next, *next + 1)
            })
            .collect();
        let width = 1 + conjunct.width();

        let mut known = Locals::none(n_param);
        let mut inequalities = conjunct.inequalities.clone();
        for local in (0..locals.len()).filter(|&local| locals.is_floor(local)) {
            if is_unknown[locals.column(local)] {
                locals.push_definition(local, &mut inequalities);
            } else {
                let column = known.push_existential();
                let numerator = locals.numerators.row(local).scattered(&columns, width);
                known.define(
                    known.len() - 1,
                    numerator.row().slice(constant..constant + column + 1),
                    locals.denominators[local].clone(),
                );
            }
        }
        let mut rows = Matrix::selection(1..constant, width);
        rows.append_scattered(&inequalities, &columns);
        let first_equality = rows.height();
        rows.append_scattered(&conjunct.equalities, &columns);
        (0..rows.height()).for_each(|row| rows.set(row, 0, Int::ONE));

        let context = Probe::new(Conjunct::over(known))?;
        let mut branch = Self { rows, settled: Vec::new(), n_unknown, constant, context };
        for row in (first_equality..branch.rows.height()).rev() {
            let entries = branch.coefficients(row);
            match entries.terms().min_by_key(|(at, entry)| (entry.abs(), std::cmp::Reverse(*at))) {
                Some((at, _)) => {
                    tick(branch.rows.cost())?;
                    branch.rows.pivot(row, 1 + at);
                    branch.rows.remove_column(1 + at);
                    branch.constant -= 1;
                }
                None => branch.context.add_equality(branch.rows.row(row).tail(branch.constant))?,
            }
            branch.rows.truncate(row);
        }
        Ok(branch)
    }

    fn coefficients(&self, row: usize) -> Row<'_> {
        self.rows.row(row).slice(1..self.constant)
    }

    fn constraints(&self) -> std::ops::Range<usize> {
        self.n_unknown..self.rows.height()
    }

    /// The sign of the first unknown that a column changes.
    fn lex_sign(&self, column: usize) -> i32 {
        (0..self.n_unknown).map(|row| self.rows.sign(row, column)).find(|sign| *sign != 0).unwrap_or(0)
    }

    /// Makes every column a slack and lexicographically positive, by the primal simplex method on
    /// the recession cone. Fails if that has a lexicographically negative ray.
    fn orient(&mut self) -> Result<bool> {
        let mut labels: Vec<usize> = (0..self.rows.height()).collect();
        let mut column_labels = vec![0; self.constant];
        for (column, label) in column_labels.iter_mut().enumerate().skip(1) {
            // A simple lower bound is the likeliest to be part of the final basis.
            let wanted = self.lex_sign(column);
            let cost = |&row: &usize| {
                (
                    self.rows.sign(row, column) != wanted,
                    self.coefficients(row).count_nonzero(),
                    self.rows.get(row, column).abs(),
                )
            };
            let Some(row) =
                self.constraints().filter(|&row| self.rows.sign(row, column) != 0).min_by_key(cost)
            else {
                return Ok(false);
            };
            tick(self.rows.cost())?;
            self.rows.pivot(row, column);
            self.rows.swap_remove(row);
            *label = labels.swap_remove(row);
        }
        // Every pivot is degenerate, so this needs Bland's rule.
        while let Some(column) =
            (1..self.constant).filter(|&c| self.lex_sign(c) < 0).min_by_key(|&c| column_labels[c])
        {
            let Some(row) = self
                .constraints()
                .filter(|&row| self.rows.sign(row, column) < 0)
                .min_by_key(|&row| labels[row])
            else {
                return Ok(false);
            };
            tick(self.rows.cost())?;
            self.rows.pivot(row, column);
            std::mem::swap(&mut labels[row], &mut column_labels[column]);
        }
        self.settled = vec![false; self.rows.height()];
        Ok(true)
    }

    /// Runs until the sample is the minimum on the whole context, or there is none.
    /// The other side of each split goes to `pending`.
    fn solve(&mut self, pending: &mut Vec<Self>) -> Result<bool> {
        loop {
            match self.next()? {
                Next::Infeasible => return Ok(false),
                Next::Pivot(row) => self.pivot(row)?,
                Next::Split(row) => self.split(row, pending)?,
                Next::Feasible if !self.context.has_point()? => return Ok(false),
                Next::Feasible => match (0..self.n_unknown).find(|&row| self.is_fractional(row)) {
                    Some(row) => self.cut(row)?,
                    None => return Ok(true),
                },
            }
        }
    }

    fn can_rise(&self, row: usize) -> bool {
        (1..self.constant).any(|column| self.rows.sign(row, column) > 0)
    }

    fn next(&mut self) -> Result<Next> {
        let mut negative = None;
        for row in self.constraints() {
            if self.settled[row] {
                continue;
            }
            let value = self.rows.row(row).tail(self.constant);
            if value.is_constant() && value.sign(0) >= 0 {
                self.settled[row] = true;
            } else if !self.can_rise(row) {
                // Where this constant is negative there is no solution.
                self.require(row)?;
            } else if value.is_constant() {
                negative = negative.or(Some(row));
            }
        }
        if self.context.tableau.is_empty() {
            return Ok(Next::Infeasible);
        }
        if let Some(row) = negative {
            return Ok(Next::Pivot(row));
        }
        let mut undecided = None;
        for row in self.constraints() {
            let value = self.rows.row(row).tail(self.constant);
            if self.settled[row] || self.context.tableau.implies(value)? {
                self.settled[row] = true;
            } else if !self.context.tableau.reaches(value, 1)? && !self.context.implies(value)? {
                // A pivot does no harm where the constant is zero.
                return Ok(Next::Pivot(row));
            } else {
                undecided = undecided.or(Some(row));
            }
        }
        Ok(undecided.map_or(Next::Feasible, Next::Split))
    }

    /// The constant of a row as a tight inequality on the context.
    fn condition(&self, row: usize) -> Vector {
        let mut condition = Matrix::new(self.rows.width() - self.constant);
        condition.push(self.rows.row(row).tail(self.constant));
        condition.tighten_row(0);
        condition.row(0).to_vector()
    }

    /// Restricts the context to where the constant of a row is not negative.
    fn require(&mut self, row: usize) -> Result<()> {
        self.settled[row] = true;
        self.context.add_inequality(self.condition(row).row())
    }

    fn split(&mut self, row: usize, pending: &mut Vec<Self>) -> Result<()> {
        let condition = self.condition(row);
        if self.context.implies(condition.row())? {
            self.settled[row] = true;
        } else if self.context.point_with(condition.row())?.is_none() {
            self.pivot(row)?;
        } else {
            tick(self.rows.cost() + self.context.tableau.cost())?;
            let mut negative = self.clone();
            negative.context.add_inequality(condition.row().complement().row())?;
            negative.pivot(row)?;
            pending.push(negative);
            self.require(row)?;
        }
        Ok(())
    }

    /// Pivots a row that can rise on the column that raises the unknowns least.
    fn pivot(&mut self, row: usize) -> Result<()> {
        tick(self.rows.cost())?;
        let rows = &self.rows;
        let compare = |&a: &usize, &b: &usize| {
            let ratios = |unknown| {
                (rows.get(unknown, a) * rows.get(row, b)).cmp(&(rows.get(unknown, b) * rows.get(row, a)))
            };
            (0..self.n_unknown).map(ratios).find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        };
        let rising = (1..self.constant).filter(|&column| rows.sign(row, column) > 0);
        let column = rising.min_by(compare).expect("the row can rise");
        // The constant of the pivot row is not positive, so only the rows that fall can turn negative.
        for other in self.constraints() {
            self.settled[other] &= self.rows.sign(other, column) >= 0;
        }
        self.rows.pivot(row, column);
        self.settled[row] = true;
        Ok(())
    }

    fn is_fractional(&self, row: usize) -> bool {
        let denominator = self.rows.get(row, 0);
        !denominator.is_one() && !self.rows.row(row).tail(self.constant).gcd().is_multiple_of(&denominator)
    }

    /// An unknown `(c + sum a_j t_j) / d` is an integer, so `sum (a_j mod d) t_j >= (-c) mod d`.
    fn cut(&mut self, row: usize) -> Result<()> {
        let denominator = self.rows.get(row, 0);
        let residues =
            self.rows.row(row).tail(self.constant).iter().map(|entry| (-entry).mod_floor(&denominator));
        let mut remainder: Vector = residues.collect();
        if !remainder.row().is_constant() {
            let column = self.context.floor_column(remainder.clone(), denominator.clone())?;
            remainder.resize(self.context.conjunct.width());
            remainder.add_at(column, &-&denominator);
            self.rows.widen(self.constant + remainder.len());
        }
        let mut cut = Vector::term(1, 0, &denominator);
        cut.extend(
            self.coefficients(row)
                .iter()
                .map(|entry| entry.mod_floor(&denominator))
                .collect::<Vector>()
                .row(),
        );
        let can_rise = !cut.row().is_constant();
        let excess = remainder.row().negated();
        if can_rise && !self.context.implies(excess.row())? {
            cut.extend(excess.row());
            let added = self.rows.push(cut.row());
            self.rows.reduce_row(added);
            self.settled.push(false);
            return self.pivot(added);
        }
        if !can_rise {
            self.context.add_equality(remainder.row())?;
        }
        // The remainder is zero on the context. Adding it shows that the constant is an integer.
        for (column, entry) in remainder.row().terms() {
            self.rows.add_at(row, self.constant + column, &entry);
        }
        self.rows.reduce_row(row);
        Ok(())
    }

    fn into_piece(self, n_out: usize) -> Result<Option<Piece>> {
        let locals = &self.context.conjunct.locals;
        let value = |row: Row| Expr::new(locals.clone(), row.tail(self.constant).to_vector(), row.get(0));
        let values = self.rows.rows().take(n_out).map(value).collect();
        let domain = self.context.conjunct.into_part()?;
        Ok(domain.map(|domain| Piece { domain: Parts::from_iter([domain]), values }))
    }
}
