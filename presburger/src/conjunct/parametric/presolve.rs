//! Removing the unknowns that the parameters determine.
//!
//! Cuts find out only slowly what strides and mixed radixes say at once. So the unknowns are first
//! replaced, by unimodular steps, and each one that can take only one value is replaced by that
//! value: a floor of the parameters. There are two sources of such unknowns.
//!
//! - An equality, once Euclid's algorithm has gathered its coefficients in one unknown.
//! - *Slabs* `0 <= a z + f <= w`. If `sum l_i a_i` is an integer direction and `sum |l_i| w_i < 1`, then
//!   the slabs leave room for one value along it. The unknowns and a reduced basis propose directions,
//!   and a linear program gives the multipliers `l`.
//!
//! Every step keeps the integer solutions, and the outputs as affine functions of the new unknowns. In
//! the end those functions are put in echelon form, so the least unknowns give the least outputs.

use num_integer::Integer;

use super::context::{Context, Unsolved};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct};
use crate::solve::{Tableau, reduce_basis};
use crate::{Int, Rational, Result, tick};

/// A row is `[0, unknowns.., constant, columns of the context..]`.
pub(super) struct Problem {
    pub n_unknown: usize,
    pub outputs: Matrix,
    pub inequalities: Matrix,
    equalities: Matrix,
    pub context: Context,
}

/// An inequality that an opposite one keeps from passing `width`.
struct Slab {
    row: usize,
    width: Int,
}

impl Problem {
    /// The unknowns are the variables that `domain` lacks, and the locals that its variables do not determine.
    pub fn new(conjunct: &Conjunct, mut domain: Conjunct) -> Result<Self> {
        let (locals, n_param) = (&conjunct.locals, domain.n_var());
        let n_out = conjunct.n_var() - n_param;
        let mut is_unknown = locals.dependent_columns(n_param..n_param + n_out);
        (0..locals.len()).for_each(|local| is_unknown[locals.column(local)] |= !locals.is_floor(local));
        let n_unknown = is_unknown.iter().filter(|unknown| **unknown).count();

        // Where each column is among the unknowns, or in the context.
        let mut columns: Columns = (0..=n_param).chain(1..=n_out).collect();
        let (mut definitions, mut n_placed) = (Matrix::new(conjunct.width()), n_out);
        for local in 0..locals.len() {
            if is_unknown[locals.column(local)] {
                n_placed += 1;
                columns.push(n_placed);
                if locals.is_floor(local) {
                    locals.push_definition(local, &mut definitions);
                }
            } else {
                let numerator = locals.numerators.row(local).scattered(&columns, domain.locals.width());
                columns.push(domain.locals.floor_column(numerator, locals.denominators[local].clone()));
            }
        }
        domain.fit_locals();
        let known = columns.iter_mut().zip(is_unknown).filter(|(_, is_unknown)| !is_unknown);
        known.for_each(|(column, _)| *column += 1 + n_unknown);
        let width = 1 + n_unknown + domain.width();
        let mut inequalities = conjunct.inequalities.scattered(&columns, width);
        inequalities.append_scattered(&definitions, &columns);
        Ok(Self {
            n_unknown,
            outputs: Matrix::selection(1..1 + n_out, width),
            inequalities,
            equalities: conjunct.equalities.scattered(&columns, width),
            context: Context::new(domain)?,
        })
    }

    pub fn presolve(&mut self, unsolved: &mut Unsolved) -> Result<()> {
        while let Some(row) = self.equalities.height().checked_sub(1) {
            tick(self.inequalities.cost())?;
            self.solve_equality(row, unsolved)?;
            self.equalities.truncate(row);
        }
        while self.n_unknown > 0 && self.fix_thin_direction()? {}
        let mut free = self.unknowns();
        for output in 0..self.outputs.height() {
            if self.outputs.gather(output, free.clone(), &mut [&mut self.inequalities]) {
                if self.outputs.sign(output, free.start) < 0 {
                    self.outputs.negate_column(free.start);
                    self.inequalities.negate_column(free.start);
                }
                free.start += 1;
            }
        }
        Ok(())
    }

    fn unknowns(&self) -> std::ops::Range<usize> {
        1..1 + self.n_unknown
    }

    fn matrices(&mut self) -> [&mut Matrix; 3] {
        [&mut self.outputs, &mut self.inequalities, &mut self.equalities]
    }

    /// Removes the unknown in `column`, which has a unit coefficient in `equality`.
    fn substitute(&mut self, column: usize, equality: Row) {
        for matrix in self.matrices() {
            matrix.widen(equality.len());
            matrix.eliminate_column(column, equality);
            matrix.remove_column(column);
        }
        self.n_unknown -= 1;
    }

    /// Removes one unknown, given that `direction`, which has a unit entry, takes the value of a floor.
    fn fix(&mut self, direction: Row, numerator: Row, denominator: &Int) -> Result<()> {
        let column = self.unknowns().rfind(|&column| direction.is_unit(column)).expect("it has a unit entry");
        let mut equality = direction.negated();
        equality.extend(self.context.floor(numerator, denominator)?.row());
        self.substitute(column, equality.row());
        Ok(())
    }

    fn solve_equality(&mut self, row: usize, unsolved: &mut Unsolved) -> Result<()> {
        if let Some(column) = self.unknowns().rfind(|&column| self.equalities.row(row).is_unit(column)) {
            self.substitute(column, self.equalities.row(row).to_vector().row());
            return Ok(());
        }
        if self.equalities.gather(row, self.unknowns(), &mut [&mut self.outputs, &mut self.inequalities]) {
            if self.equalities.sign(row, 1) > 0 {
                self.equalities.negate_row(row);
            }
            let (equality, first) =
                (self.equalities.row(row).to_vector(), Vector::term(1 + self.n_unknown, 1, 1));
            self.fix(first.row(), equality.row().tail(1 + self.n_unknown), &-equality.get(1))?;
        }
        let divides = self.equalities.row(row).tail(1 + self.n_unknown);
        if divides.is_zero() { Ok(()) } else { self.context.require_equality(divides, unsolved) }
    }

    fn slabs(&self) -> Result<Vec<Slab>> {
        let (rows, constant) = (&self.inequalities, 1 + self.n_unknown);
        let mut slabs = Vec::new();
        for (row, ours) in rows.rows().enumerate().filter(|(_, row)| !row.slice(self.unknowns()).is_zero()) {
            tick(1 + rows.height() as u64 / 32)?;
            let is_opposite = |theirs: &Row| {
                ours.slice(self.unknowns()).is_opposite(theirs.slice(self.unknowns()))
                    && ours.tail(1 + constant).is_opposite(theirs.tail(1 + constant))
            };
            let widths =
                rows.rows().skip(row).filter(is_opposite).map(|r| r.get(constant) + ours.get(constant));
            slabs.extend(widths.min().map(|width| Slab { row, width: width.max(Int::ZERO) }));
        }
        Ok(slabs)
    }

    /// Removes one unknown, if the slabs leave room for only one value along some direction.
    fn fix_thin_direction(&mut self) -> Result<bool> {
        let is_coarse = |row: Row| row.slice(self.unknowns()).magnitude() > 1;
        if !self.inequalities.rows().any(is_coarse) {
            return Ok(false);
        }
        let slabs = self.slabs()?;
        if !slabs.iter().any(|slab| is_coarse(self.inequalities.row(slab.row))) {
            return Ok(false);
        }
        let mut normals = Matrix::new(1 + self.n_unknown);
        slabs
            .iter()
            .for_each(|slab| _ = normals.push(self.inequalities.row(slab.row).slice(0..1 + self.n_unknown)));
        let widths: Vec<Int> = slabs.iter().map(|slab| slab.width.clone()).collect();
        let mut thin = thin_direction(&normals, &widths, 0)?;
        if thin.is_none() {
            let (mut inequalities, mut outputs, mut rank) =
                (self.inequalities.clone(), self.outputs.clone(), 0);
            for row in 0..normals.height() {
                tick(inequalities.cost())?;
                let rest = 1 + rank..1 + self.n_unknown;
                rank += usize::from(normals.gather(row, rest, &mut [&mut inequalities, &mut outputs]));
            }
            reduce_basis(
                normals.clone(),
                &widths,
                rank,
                &mut [&mut normals, &mut inequalities, &mut outputs],
            )?;
            thin = thin_direction(&normals, &widths, rank)?;
            if thin.is_some() {
                (self.inequalities, self.outputs) = (inequalities, outputs);
            }
        }
        let Some(direction) = thin else { return Ok(false) };
        // Along the direction the unknowns are `sum l_i (s_i - f_i)`, with each `s_i` between 0 and `w_i`.
        let multipliers = multipliers(&normals, &widths, direction.row())?;
        let denominator = multipliers.iter().fold(Int::ONE, |common, l| common.lcm(l.denom()));
        let mut most = Vector::zero(self.context.width());
        for (slab, multiplier) in slabs.iter().zip(multipliers) {
            let factor = multiplier.numer() * &denominator / multiplier.denom();
            most.combine(&Int::ONE, self.inequalities.row(slab.row).tail(1 + self.n_unknown), &-&factor);
            most.add_at(0, &(factor.max(Int::ZERO) * &slab.width));
        }
        self.fix(direction.row(), most.row(), &denominator)?;
        Ok(true)
    }
}

/// A direction along which any two points of the slabs differ by less than 1. It is an unknown, or the
/// sum or difference of two among the first `n_paired`.
fn thin_direction(normals: &Matrix, widths: &[Int], n_paired: usize) -> Result<Option<Vector>> {
    let len = normals.width();
    let mut differences = Tableau::new(len - 1, 2 * widths.len());
    for (normal, width) in normals.rows().zip(widths) {
        differences.add_inequality(normal.to_vector().plus(width).row())?;
        differences.add_inequality(normal.negated().plus(width).row())?;
    }
    let axes = (1..len).map(|unknown| Vector::term(len, unknown, 1));
    let pairs = (1..=n_paired).flat_map(|a| (1..a).flat_map(move |b| [(a, b, 1), (a, b, -1)]));
    let diagonals = pairs.map(|(a, b, sign)| {
        let mut diagonal = Vector::term(len, a, 1);
        diagonal.set(b, sign.into());
        diagonal
    });
    for direction in axes.chain(diagonals) {
        if !differences.reaches(direction.row(), 1)? {
            return Ok(Some(direction));
        }
    }
    Ok(None)
}

/// The multipliers `l` with the least `sum |l_i| w_i` that combine the normals to `direction`.
/// By duality, that sum is the width of the slabs along it.
fn multipliers(normals: &Matrix, widths: &[Int], direction: Row) -> Result<Vec<Rational>> {
    // The variables are the positive and the negative part of each multiplier.
    let n_var = 2 * widths.len();
    let mut tableau = Tableau::new(n_var, 2 * n_var);
    for unknown in 1..direction.len() {
        let parts = normals.rows().flat_map(|normal| [normal.get(unknown), -normal.get(unknown)]);
        tableau.add_equality([-direction.get(unknown)].into_iter().chain(parts).collect::<Vector>().row())?;
    }
    for var in 1..=n_var {
        tableau.add_inequality(Vector::term(1 + var, var, 1).row())?;
    }
    let costs = widths.iter().flat_map(|width| [width.clone(), width.clone()]);
    let width = tableau.minimum([Int::ZERO].into_iter().chain(costs).collect::<Vector>().row())?;
    assert!(width.finite().is_some_and(|width| width.numer() < width.denom()), "the direction is thin");
    Ok((0..widths.len())
        .map(|slab| tableau.value(2 * slab).reduced() - tableau.value(2 * slab + 1).reduced())
        .collect())
}
