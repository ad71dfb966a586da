//! What code generators ask about the shape of a set: bounds, strides and boxes.

use num_integer::Integer;

use super::{Affine, Multi};
use crate::arith::{Row, Vector};
use crate::conjunct::{Conjunct, Expr, simple_hull};
use crate::relation::Relation;
use crate::solve::{Goal, Tableau};
use crate::{Dim, Int, Optimum, Result};

impl Relation {
    /// Whether `holds` on the recession cone, for fixed parameters and inputs, of each disjunct with a point.
    fn on_recession_cones(&self, holds: impl Fn(&mut Tableau) -> Result<bool>) -> Result<bool> {
        for part in &self.parts {
            let mut cone = part.system();
            for rows in [&mut cone.equalities, &mut cone.inequalities] {
                (0..=self.space.offset(Dim::Out)).for_each(|column| rows.clear_column(column));
            }
            if !holds(&mut crate::solve::Solver::new(cone)?.tableau)? && !part.is_empty()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_bounded(&self) -> Result<bool> {
        self.on_recession_cones(|cone| {
            for column in 1 + self.space.offset(Dim::Out)..=self.space.n_var() {
                if !cone.implies_equality(Vector::term(1 + column, column, 1).row())? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    pub fn is_bounded_towards(&self, position: usize, goal: Goal) -> Result<bool> {
        let column = 1 + self.space.vars(Dim::Out, position, 1)?.start;
        let inwards = Vector::term(1 + column, column, if goal == Goal::Min { 1 } else { -1 });
        self.on_recession_cones(|cone| cone.implies(inwards.row()))
    }

    /// A stride and an offset for a dimension of a set.
    pub fn stride(&self, position: usize) -> Result<(Int, Affine)> {
        let (var, n_var) = (self.space.vars(Dim::Set, position, 1)?.start, self.space.n_var());
        let (mut stride, mut offset) = (Int::ONE, Expr::constant(var, Int::ZERO));
        let mut lattice = None;
        if let Some(hull) = simple_hull(&self.detect_equalities()?.parts, false)? {
            // All columns after the dimension become existentials of the equalities alone.
            let n_later = hull.width() - 2 - var;
            lattice = Conjunct { equalities: hull.equalities, ..Conjunct::universe(1 + var + n_later) }
                .quantified(n_later)?;
        }
        for row in lattice.iter().flat_map(|lattice| lattice.equalities.rows()) {
            // The row says that c x + h is a multiple of m.
            let (c, m) = (row.get(1 + var), row.tail(2 + var).gcd());
            if c.is_zero() || m.is_zero() {
                continue;
            }
            let inverse = c.extended_gcd(&m);
            let own_stride = &m / &inverse.gcd;
            let own_offset =
                Expr::linear(row.slice(0..1 + var).to_vector()).scaled(&-inverse.x, &inverse.gcd);
            // The Chinese remainder theorem.
            let both = stride.extended_gcd(&own_stride);
            offset = offset
                .scaled(&(both.y * &own_stride), &both.gcd)
                .plus(&own_offset.scaled(&(both.x * &stride), &both.gcd));
            stride = stride.lcm(&own_stride);
        }
        let period = &stride * &offset.denominator;
        let reduce = |(column, entry): (usize, Int)| {
            let residue = entry.mod_floor(&period);
            if column > 0 && &residue * 2 > period { residue - &period } else { residue }
        };
        let mut numerator: Vector = offset.numerator.row().iter().enumerate().map(reduce).collect();
        numerator.resize(1 + n_var);
        Ok((
            stride,
            Affine::new(self.space.clone(), Expr::linear(numerator).scaled(&Int::ONE, &offset.denominator)),
        ))
    }

    /// A stride for an output, and an offset that depends on no other output.
    pub fn output_stride(&self, position: usize) -> Result<(Int, Expr)> {
        let n_fixed = self.space.offset(Dim::Out);
        let (stride, offset) = self.only_output(position)?.wrap().stride(self.n_in())?;
        // The output itself does not occur, so its column can go anywhere.
        Ok((stride, offset.expr.rearranged(&(0..=n_fixed).chain([0]).collect::<Vec<_>>(), n_fixed)))
    }

    pub fn lattice_tile(&self) -> Result<(Multi, Vec<Int>)> {
        let strides = (0..self.n_out()).map(|position| self.output_stride(position));
        let (sizes, exprs) = strides.collect::<Result<_>>()?;
        Ok((Multi { space: self.space.with_range(), exprs }, sizes))
    }

    /// For each output, the lower bound from which it stays least far, and how far that is.
    pub fn box_hull(&self) -> Result<Option<(Multi, Vec<Int>)>> {
        let (mut exprs, mut sizes) = (Vec::new(), Vec::new());
        for position in 0..self.n_out() {
            let (line, mut best) = (self.only_output(position)?, None);
            for lower in line.lower_bounds()? {
                if let Some((size, lower)) = line.wrap().extent_from(&lower)? {
                    best = best.filter(|(least, _)| *least <= size).or(Some((size, lower)));
                }
            }
            let Some((size, lower)) = best else {
                return Ok(None);
            };
            exprs.push(lower);
            sizes.push(size);
        }
        Ok(Some((Multi { space: self.space.with_range(), exprs }, sizes)))
    }

    /// Lower bounds on the only output: those of the hull, and then each rounded up to the output's lattice.
    fn lower_bounds(&self) -> Result<Vec<Expr>> {
        let (column, mut bounds) = (self.space.n_var(), Vec::new());
        for hull in &self.remove_divs()?.simple_hull()?.parts {
            let bound = |row: Row| {
                Expr::linear(row.slice(0..column).negated()).scaled(&Int::ONE, &row.get(column)).ceil()
            };
            bounds.extend(hull.half_spaces().rows().filter(|row| row.sign(column) > 0).map(bound));
        }
        let (stride, offset) = self.output_stride(0)?;
        if !stride.is_one() {
            let steps = |bound: &Expr| bound.minus(&offset).scaled(&Int::ONE, &stride).ceil();
            let rounded: Vec<Expr> =
                bounds.iter().map(|bound| offset.plus_multiple(&steps(bound), &stride).floor()).collect();
            bounds.extend(rounded);
        }
        Ok(bounds)
    }

    /// The size of the range of the last dimension beyond `lower`, and `lower` raised to where that starts.
    fn extent_from(&self, lower: &Expr) -> Result<Option<(Int, Expr)>> {
        let n_var = self.space.n_var();
        let distance =
            Affine::new(self.space.clone(), Expr::var(n_var, n_var - 1).minus(&lower.padded(n_var)));
        let Optimum::Finite(far) = self.optimize(&distance, Goal::Max)? else { return Ok(None) };
        let Optimum::Finite(near) = self.optimize(&distance, Goal::Min)? else { return Ok(None) };
        Ok(Some(((far - &near).to_integer() + 1, lower.plus_constant(&near.to_integer()))))
    }
}
