//! What code generators ask about the shape of a set: bounds, strides and boxes.

use num_integer::Integer;

use super::Relation;
use crate::arith::Vector;
use crate::conjunct::{Conjunct, Expr, simple_hull};
use crate::function::{Affine, Multi};
use crate::solve::Goal;
use crate::{Dim, Int, Optimum, Result};

impl Relation {
    pub fn is_bounded(&self) -> Result<bool> {
        let first = 1 + self.space.offset(Dim::Out);
        for part in &self.parts {
            // The recession cone, for fixed parameters and inputs.
            let mut cone = part.system();
            for rows in [&mut cone.equalities, &mut cone.inequalities] {
                (0..first).for_each(|column| rows.clear_column(column));
            }
            let mut cone = crate::solve::Solver::new(cone)?.tableau;
            for column in first..first + self.n_out() {
                if !cone.implies_equality(Vector::term(1 + column, column, 1).row())? && !part.is_empty()? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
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

    /// For each output, the lower bound from which it stays least far, and how far that is.
    pub fn box_hull(&self) -> Result<Option<(Multi, Vec<Int>)>> {
        let (mut exprs, mut sizes) = (Vec::new(), Vec::new());
        let n_fixed = self.space.offset(Dim::Out);
        for position in 0..self.n_out() {
            let line = self.only_output(position)?.wrap();
            let mut best: Option<(Int, Expr)> = None;
            for hull in &line.remove_divs()?.simple_hull()?.parts {
                for row in hull.half_spaces().rows().filter(|row| row.sign(1 + n_fixed) > 0) {
                    let lower = Expr::linear(row.slice(0..1 + n_fixed).negated())
                        .scaled(&Int::ONE, &row.get(1 + n_fixed))
                        .ceil();
                    let distance = Expr::var(1 + n_fixed, n_fixed).minus(&lower.padded(1 + n_fixed));
                    if let Optimum::Finite(far) =
                        line.optimize(&Affine::new(line.space.clone(), distance), Goal::Max)?
                    {
                        let size = far.to_integer() + 1;
                        best = best.filter(|(least, _)| *least <= size).or(Some((size, lower)));
                    }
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
}
