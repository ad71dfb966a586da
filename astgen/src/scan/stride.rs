//! Strides: rewriting a dimension in terms of a counter that takes steps of one.

use num_integer::Integer;
use polyloom_presburger::Int;

use super::{Part, Scanner};
use crate::affine::{Constraint, Linear, Relation, Var, tidy};
use crate::shadows::triangulate;

/// The values `stride * counter + offset`; just `offset` if the stride is zero.
#[derive(Clone)]
pub(super) struct Lattice {
    pub stride: Int,
    pub offset: Linear,
}

impl Default for Lattice {
    fn default() -> Self {
        Self { stride: Int::ONE, offset: Linear::default() }
    }
}

impl Lattice {
    pub fn at(&self, counter: &Linear) -> Linear {
        self.offset.clone().plus_times(&self.stride, counter)
    }
}

impl Scanner<'_> {
    /// Finds the widest stride of `var` that all parts keep, up to a constant each, and rewrites them
    /// in terms of a new counter. `var` is the counter of `current`; the result is for the new one.
    pub(super) fn widen_stride(&mut self, var: Var, current: &Lattice, parts: &mut Vec<Part>) -> Lattice {
        let is_strided = |c: &Constraint| c.modulus().is_some() && c.level() == var.level();
        if !parts.iter().flat_map(|part| &part.pending).any(is_strided) {
            return current.clone();
        }
        let lattices: Vec<_> = parts.iter().map(|part| self.lattice(var, &part.pending)).collect();
        let Some(base) = lattices.iter().find(|lattice| !lattice.stride.is_zero()) else {
            return current.clone();
        };
        let divisor = |own: &Lattice| own.stride.gcd(&own.offset.clone().minus(&base.offset).content());
        let stride = lattices.iter().fold(Int::ZERO, |stride, own| stride.gcd(&divisor(own)));
        if stride.is_one() {
            return current.clone();
        }
        let common = Lattice { offset: base.offset.reduced(&stride), stride };
        for (part, own) in std::mem::take(parts).into_iter().zip(&lattices) {
            let shift = (&own.offset.constant - &common.offset.constant).mod_floor(&common.stride);
            let value = common.at(&var.into()).shifted(&shift);
            let variables = &mut self.context.variables;
            // A floor in the offset stays a floor, so that it cancels when the bound is printed.
            let rewrite =
                |c: &Constraint| Constraint::new(variables.replace(&c.expr, var, &value), c.relation.clone());
            let pending = tidy(part.pending.iter().map(rewrite));
            let phase = part.phase + shift * &current.stride;
            parts.extend(pending.map(|pending| Part { piece: part.piece, pending, phase }));
        }
        Lattice { stride: &current.stride * &common.stride, offset: current.at(&common.offset) }
    }

    /// A lattice that holds all values of `var` under `constraints`.
    fn lattice(&mut self, var: Var, constraints: &[Constraint]) -> Lattice {
        let is_wanted =
            |c: &&Constraint| !c.is_inequality() && c.level() == var.level() && !c.has_floor_of(var);
        let solved = triangulate(constraints.iter().filter(is_wanted).cloned().collect(), var);
        let Some((constraint, factor)) = solved.iter().find_map(|c| Some((c, c.expr.coefficient(var)?)))
        else {
            return Lattice::default();
        };
        let stride = match &constraint.relation {
            Relation::MultipleOf(modulus) if modulus.is_multiple_of(factor) => modulus / factor.abs(),
            Relation::MultipleOf(_) => Int::ONE,
            _ => Int::ZERO,
        };
        // The division is exact wherever the constraint holds, so its rounding does not matter.
        Lattice { stride, offset: self.context.variables.bound(&constraint.expr, var) }
    }
}
