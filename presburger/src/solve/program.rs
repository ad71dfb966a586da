//! The lexicographically least point of non-negative integers under very many constraints.
//!
//! A scheduler's programs have few variables, and few of their constraints bind. So the tableau of
//! `dual.rs` has a row for each variable only, and a constraint enters when the vertex breaks it. The
//! vertex stays a lower bound as constraints are added, so a solved program can go on under more.

use num_integer::Integer;

use super::{Dual, Solver, System};
use crate::arith::{Matrix, Vector};
use crate::{Int, Result, tick};

/// Cuts need not end on an unbounded set. Past this many, the complete search takes over.
const MAX_CUTS: usize = 500;

/// `constant + terms >= 0`, where a term is a variable and its coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the formula says it")]
pub struct Inequality {
    pub terms: Vec<(usize, Int)>,
    pub constant: Int,
}

impl Inequality {
    /// With the opposite sign.
    pub fn negated(&self) -> Self {
        Self {
            terms: self.terms.iter().map(|(at, factor)| (*at, -factor)).collect(),
            constant: -&self.constant,
        }
    }
}

/// The least point under the constraints so far. Clone it to go back.
#[derive(Clone, Debug)]
pub struct LeastPoint {
    dual: Dual,
    point: Vec<Int>,
}

impl LeastPoint {
    /// The origin.
    pub fn new(n_var: usize) -> Self {
        Self { dual: Dual::orthant(n_var), point: vec![Int::ZERO; n_var] }
    }

    /// The value of each variable.
    pub fn coordinates(&self) -> &[Int] {
        &self.point
    }

    /// Moves to the least integer point that obeys all constraints, and says whether there is one.
    /// They must include those of earlier calls.
    pub fn solve(&mut self, constraints: &[&[Inequality]]) -> Result<bool> {
        let (n_var, mut n_cut) = (self.dual.n_unknown(), 0);
        loop {
            if !self.push_broken(constraints)? {
                let Some(var) = self.dual.fractional_unknown() else { return Ok(true) };
                if n_cut == MAX_CUTS {
                    return self.search(constraints);
                }
                n_cut += 1;
                let remainder = (-self.dual.value(var).get(0)).mod_floor(&self.dual.denominator(var));
                self.dual.push_cut(var, Vector::term(1, 0, remainder).row());
            }
            let Some(column) = self.dual.entering(n_var) else { return Ok(false) };
            self.dual.pivot(n_var, column)?;
            self.dual.rows.truncate(n_var);
        }
    }

    /// Appends the row of a constraint that the vertex breaks, if there is one. Leaves in `point` a
    /// multiple of the vertex, which is the vertex itself if that is integral.
    fn push_broken(&mut self, constraints: &[&[Inequality]]) -> Result<bool> {
        let dual = &self.dual;
        if let Some(var) = (0..dual.n_unknown()).find(|&var| dual.value(var).sign(0) < 0) {
            self.push(&Inequality { terms: vec![(var, Int::ONE)], constant: Int::ZERO });
            return Ok(true);
        }
        tick(1 + constraints.iter().map(|list| list.len() as u64).sum::<u64>() / 16)?;
        let mut scale = Int::ONE;
        for var in (0..dual.n_unknown()).filter(|&var| !dual.rows.row(var).is_unit(0)) {
            let denominator = dual.denominator(var);
            scale = scale.lcm(&(&denominator / denominator.gcd(&dual.value(var).get(0))));
        }
        for (var, coordinate) in self.point.iter_mut().enumerate() {
            let value = dual.value(var).get(0);
            *coordinate = if value.is_zero() { value } else { value * &scale / dual.denominator(var) };
        }
        let is_broken = |constraint: &&Inequality| {
            let terms = constraint.terms.iter().filter(|(var, _)| !self.point[*var].is_zero());
            terms
                .fold(&constraint.constant * &scale, |sum, (var, factor)| sum + factor * &self.point[*var])
                .is_negative()
        };
        let broken = constraints.iter().copied().flatten().find(is_broken);
        Ok(broken.map(|constraint| self.push(constraint)).is_some())
    }

    fn push(&mut self, Inequality { terms, constant }: &Inequality) {
        let common = terms.iter().fold(Int::ONE, |common, (var, _)| common.lcm(&self.dual.denominator(*var)));
        let rows = &mut self.dual.rows;
        let row = rows.push_zero();
        for (var, factor) in terms {
            rows.combine_rows(row, &Int::ONE, *var, &(factor * &common / rows.get(*var, 0)));
        }
        rows.add_at(row, rows.width() - 1, &(constant * &common));
        rows.set(row, 0, common);
        rows.reduce_row(row);
    }

    fn search(&mut self, constraints: &[&[Inequality]]) -> Result<bool> {
        let n_var = self.point.len();
        let mut inequalities = Matrix::selection(1..1 + n_var, 1 + n_var);
        for Inequality { terms, constant } in constraints.iter().copied().flatten() {
            tick(1)?;
            let row = inequalities.push(Vector::term(1, 0, constant).row());
            terms.iter().for_each(|(var, factor)| inequalities.add_at(row, 1 + var, factor));
        }
        let least =
            Solver::new(System { equalities: Matrix::new(1 + n_var), inequalities })?.lexmin(n_var)?;
        Ok(least.map(|point| self.point = point).is_some())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn inequality(constant: i64, coefficients: [i64; 3]) -> Inequality {
        Inequality {
            terms: coefficients.into_iter().map(Int::from).enumerate().collect(),
            constant: constant.into(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn cuts_agree_with_the_complete_search(rows in prop::collection::vec((-12i64..12, [-5i64..6, -5i64..6, -5i64..6]), 1..5)) {
            let constraints: Vec<_> = rows.into_iter().map(|(constant, row)| inequality(constant, row)).collect();
            let (mut by_cuts, mut by_search) = (LeastPoint::new(3), LeastPoint::new(3));
            let found = by_cuts.solve(&[&constraints[..1]])? && by_cuts.solve(&[&constraints])?;
            prop_assert_eq!(found.then_some(by_cuts.point), by_search.search(&[&constraints])?.then_some(by_search.point));
        }
    }
}
