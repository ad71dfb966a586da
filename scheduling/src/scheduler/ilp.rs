//! The lexicographically least point of non-negative integers, by Gomory's dual simplex.
//!
//! The scheduler's programs have few variables and very many constraints, of which few bind. So the
//! tableau has a row for each variable only, and a constraint enters when the current point breaks
//! it. Every column is lexicographically positive, so each pivot moves the point up, and a solved
//! tableau can go on under more constraints.

use std::cmp::Ordering;

use num_integer::Integer;
use polyloom_presburger::{Int, Result, tick};

use super::generators::{Vector, normalize};

/// Cuts need not end on an unbounded set with no integer point; past this many, there counts as none.
const MAX_CUTS: usize = 500;

/// `constant + terms >= 0`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inequality {
    pub terms: Vec<(usize, Int)>,
    pub constant: Int,
}

impl Inequality {
    pub fn negated(&self) -> Self {
        Self {
            terms: self.terms.iter().map(|(at, factor)| (*at, -factor)).collect(),
            constant: -&self.constant,
        }
    }
}

const DENOMINATOR: usize = 0;
const CONSTANT: usize = 1;
const COLUMNS: usize = 2;

/// For each variable: a denominator, a constant, and a coefficient for each slack at zero.
#[derive(Clone)]
pub struct Tableau(Vec<Vector>);

impl Tableau {
    pub fn new(variables: usize) -> Self {
        let entry = |row: usize, at: usize| Int::from(i32::from(at == DENOMINATOR || at == COLUMNS + row));
        Self((0..variables).map(|row| (0..COLUMNS + variables).map(|at| entry(row, at)).collect()).collect())
    }

    /// The value of a variable, once solved.
    pub fn value(&self, variable: usize) -> Int {
        &self.0[variable][CONSTANT] / &self.0[variable][DENOMINATOR]
    }

    pub fn compare(&self, other: &Self, variables: usize) -> Ordering {
        (0..variables).map(|at| self.value(at)).cmp((0..variables).map(|at| other.value(at)))
    }

    /// Moves to the least integer point that obeys all constraints, and says whether there is one.
    /// They must include those of earlier calls.
    pub fn solve(&mut self, constraints: &[&[Inequality]]) -> Result<bool> {
        let mut cuts = 0;
        loop {
            let broken = match self.0.iter().find(|row| row[CONSTANT].is_negative()) {
                Some(row) => Some(row.clone()),
                None => self.first_broken(constraints)?.map(|constraint| self.row_of(constraint)),
            };
            let Some(row) = broken.or_else(|| self.cut().inspect(|_| cuts += 1)) else { return Ok(true) };
            if cuts > MAX_CUTS || !self.pivot(&row)? {
                return Ok(false);
            }
        }
    }

    fn first_broken<'a>(&self, constraints: &[&'a [Inequality]]) -> Result<Option<&'a Inequality>> {
        tick(constraints.iter().map(|list| list.len() as u64).sum::<u64>() / 16)?;
        let fractions = self.0.iter().filter(|row| !row[DENOMINATOR].is_one() && !row[CONSTANT].is_zero());
        let scale = fractions.fold(Int::from(1), |scale, row| scale.lcm(&row[DENOMINATOR]));
        let point: Vector = self.0.iter().map(|row| &row[CONSTANT] * &scale / &row[DENOMINATOR]).collect();
        let is_broken = |constraint: &&Inequality| {
            let terms = constraint.terms.iter().filter(|term| !point[term.0].is_zero());
            terms
                .fold(&constraint.constant * &scale, |sum, (at, factor)| sum + factor * &point[*at])
                .is_negative()
        };
        Ok(constraints.iter().flat_map(|list| list.iter()).find(is_broken))
    }

    fn row_of(&self, constraint: &Inequality) -> Vector {
        let denominator =
            constraint.terms.iter().fold(Int::from(1), |all, term| all.lcm(&self.0[term.0][DENOMINATOR]));
        let mut sum = vec![Int::from(0); COLUMNS + self.0.len()];
        for (variable, factor) in &constraint.terms {
            let row = &self.0[*variable];
            let factor = factor * &denominator / &row[DENOMINATOR];
            for (total, entry) in sum.iter_mut().zip(row).skip(CONSTANT).filter(|(_, entry)| !entry.is_zero())
            {
                *total = &*total + &factor * entry;
            }
        }
        sum[CONSTANT] = &sum[CONSTANT] + &constraint.constant * &denominator;
        sum[DENOMINATOR] = denominator;
        normalize(&mut sum);
        sum
    }

    /// A constraint that every integer point obeys and this one breaks, if it is fractional. It rounds the
    /// first fractional variable up, which is what makes the method end.
    fn cut(&self) -> Option<Vector> {
        let row = self.0.iter().find(|row| !row[CONSTANT].is_multiple_of(&row[DENOMINATOR]))?;
        let denominator = &row[DENOMINATOR];
        let fractions = row[COLUMNS..].iter().map(|entry| entry.mod_floor(denominator));
        Some(
            [denominator.clone(), -(-&row[CONSTANT]).mod_floor(denominator)]
                .into_iter()
                .chain(fractions)
                .collect(),
        )
    }

    /// Makes a negative row a column. Fails if nothing can raise it.
    fn pivot(&mut self, broken: &[Int]) -> Result<bool> {
        let cheaper = |a: &usize, b: &usize| {
            let differing = self.0.iter().filter(|row| !row[*a].is_zero() || !row[*b].is_zero());
            differing
                .map(|row| (&row[*a] * &broken[*b]).cmp(&(&row[*b] * &broken[*a])))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        let Some(column) = (COLUMNS..broken.len()).filter(|at| broken[*at].is_positive()).min_by(cheaper)
        else {
            return Ok(false);
        };
        let slope = &broken[column];
        let others: Vec<usize> =
            (CONSTANT..broken.len()).filter(|at| *at != column && !broken[*at].is_zero()).collect();
        for row in self.0.iter_mut().filter(|row| !row[column].is_zero()) {
            tick(1 + row.len() as u64 / 16)?;
            let factor = std::mem::take(&mut row[column]);
            if !slope.is_one() {
                row.iter_mut().filter(|entry| !entry.is_zero()).for_each(|entry| *entry = &*entry * slope);
            }
            others.iter().for_each(|at| row[*at] = &row[*at] - &factor * &broken[*at]);
            row[column] = factor * &broken[DENOMINATOR];
            normalize(row);
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use polyloom_presburger::{BasicSet, Dim, Space};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_lexmin_of_sets(rows in prop::collection::vec((-12i64..12, [-5i64..6, -5i64..6, -5i64..6]), 1..5)) {
            let bounds = (0..3).flat_map(|at| [(0, 1), (9, -1)].map(|(constant, sign)| (constant, [0, 1, 2].map(|d| sign * i64::from(d == at)))));
            let rows: Vec<_> = rows.into_iter().chain(bounds).collect();
            let dense: Vec<Vector> = rows.iter().map(|(constant, row)| [constant].into_iter().chain(row).map(|n| Int::from(*n)).collect()).collect();
            let expected = BasicSet::from_rows(&Space::set(3), &[], &dense)?.lexmin_point()?;
            let sparse: Vec<_> = dense.iter().map(|row| Inequality { terms: row[1..].iter().cloned().enumerate().collect(), constant: row[0].clone() }).collect();
            let mut tableau = Tableau::new(3);
            let found = tableau.solve(&[&sparse])?.then(|| (0..3).map(|at| tableau.value(at)).collect::<Vec<_>>());
            prop_assert_eq!(found, expected.map(|point| point.coordinates(Dim::Set).to_vec()));
        }
    }
}
