//! Building relations from rows and bounds, and what their constraints plainly say.

use super::Relation;
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::Conjunct;
use crate::{Dim, Error, Int, Result, Space};

impl Relation {
    pub fn point(space: Space, values: &[Int]) -> Self {
        let width = 1 + values.len();
        let mut equalities = Matrix::selection(1..width, width);
        values.iter().enumerate().for_each(|(var, value)| equalities.set(var, 0, -value));
        Self::of(Some(Conjunct { equalities, ..Conjunct::universe(values.len()) }), space)
    }

    pub fn from_rows<R: AsRef<[Int]>>(space: Space, equalities: &[R], inequalities: &[R]) -> Result<Self> {
        let mut conjunct = Conjunct::universe(space.n_var());
        for (matrix, rows) in
            [(&mut conjunct.equalities, equalities), (&mut conjunct.inequalities, inequalities)]
        {
            for row in rows.iter().map(AsRef::as_ref) {
                if row.len() != matrix.width() {
                    return Err(Error::invalid(format!("a row of {} does not fit {space}", row.len())));
                }
                matrix.push(Row::Big(row));
            }
        }
        Ok(Self::of(conjunct.simplified()?, space))
    }

    fn with_row(&self, row: Vector, is_equality: bool) -> Result<Self> {
        let mut added = Conjunct::universe(self.space.n_var());
        if is_equality { &mut added.equalities } else { &mut added.inequalities }.push(row.row());
        self.map_parts(|part| part.conjunction(&added).simplified())
    }

    /// The row `sign * dimension`.
    fn term(&self, kind: Dim, position: usize, sign: i64) -> Result<Vector> {
        Ok(Vector::term(1 + self.space.n_var(), 1 + self.space.vars(kind, position, 1)?.start, sign))
    }

    pub fn fix(&self, kind: Dim, position: usize, value: &Int) -> Result<Self> {
        self.with_row(self.term(kind, position, 1)?.plus(&-value), true)
    }

    /// Requires `sign * dimension >= sign * value`.
    pub fn bound(&self, kind: Dim, position: usize, sign: i64, value: &Int) -> Result<Self> {
        self.with_row(self.term(kind, position, sign)?.plus(&(value * -sign)), false)
    }

    pub fn equate(&self, kind: Dim, position: usize, other_kind: Dim, other: usize) -> Result<Self> {
        let mut row = self.term(kind, position, 1)?;
        row.combine(&Int::ONE, self.term(other_kind, other, -1)?.row(), &Int::ONE);
        self.with_row(row, true)
    }

    pub fn n_constraint(&self) -> usize {
        self.parts.first().map_or(1, |part| part.n_constraint())
    }

    pub fn has_unknown_divs(&self) -> bool {
        self.parts.iter().any(|part| part.locals.has_existentials())
    }

    pub fn involves_locals(&self) -> bool {
        self.parts.iter().any(|part| !part.locals.is_empty())
    }

    pub fn involves_dims(&self, kind: Dim, first: usize, n: usize) -> Result<bool> {
        let vars = self.space.vars(kind, first, n)?;
        Ok(self.parts.iter().any(|part| part.involves(vars.clone())))
    }

    pub fn plain_fixed_value(&self, kind: Dim, position: usize) -> Option<Int> {
        let var = self.space.vars(kind, position, 1).ok()?.start;
        let mut values = self.parts.iter().map(|part| part.fixed_value(var));
        let first = values.next()??;
        values.all(|value| value.as_ref() == Some(&first)).then_some(first)
    }
}
