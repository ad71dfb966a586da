//! An owned row of integers.

use super::cells::Cells;
use super::{Int, Row};

/// An owned [`Row`].
#[derive(Clone, Debug)]
pub(crate) struct Vector(Cells);

impl Vector {
    pub fn zero(len: usize) -> Self {
        let mut cells = Cells::with_capacity(len);
        cells.resize(len);
        Self(cells)
    }

    /// A row with one entry that is not zero.
    pub fn term(len: usize, column: usize, coefficient: impl Into<Int>) -> Self {
        let mut vector = Self::zero(len);
        vector.set(column, coefficient.into());
        vector
    }

    #[inline(always)]
    pub fn row(&self) -> Row<'_> {
        self.0.all()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, column: usize) -> Int {
        self.row().get(column)
    }

    #[inline]
    pub fn set(&mut self, column: usize, value: Int) {
        self.0.set(column, value);
    }

    #[inline]
    pub fn add_at(&mut self, column: usize, value: &Int) {
        self.set(column, self.get(column) + value);
    }

    /// Adds to the constant.
    #[must_use]
    pub fn plus(mut self, constant: &Int) -> Self {
        self.add_at(0, constant);
        self
    }

    /// Cuts off entries, or appends zeros.
    pub fn resize(&mut self, len: usize) {
        self.0.resize(len);
    }

    pub fn extend(&mut self, row: Row) {
        self.0.extend(row);
    }

    pub fn negate(&mut self) {
        self.0.negate(0..self.len());
    }

    pub fn scale(&mut self, factor: &Int) {
        self.0.scale(0..self.len(), factor);
    }

    /// Divides by a positive common divisor of the entries.
    pub fn divide(&mut self, divisor: &Int) {
        self.0.divide(0..self.len(), divisor);
    }

    /// `self = a * self + b * other`, where `other` may be shorter.
    pub fn combine(&mut self, a: &Int, other: Row, b: &Int) {
        self.0.combine(0, a, other, b);
        self.0.scale(other.len()..self.len(), a);
    }
}

impl From<Row<'_>> for Vector {
    fn from(row: Row) -> Self {
        let mut vector = Self(Cells::with_capacity(row.len()));
        vector.extend(row);
        vector
    }
}

impl FromIterator<Int> for Vector {
    fn from_iter<I: IntoIterator<Item = Int>>(entries: I) -> Self {
        Row::Big(&entries.into_iter().collect::<Vec<_>>()).into()
    }
}

impl Row<'_> {
    pub fn to_vector(self) -> Vector {
        Vector::from(self)
    }

    /// The inequality that holds at exactly the integer points where `self >= 0` does not.
    pub fn complement(self) -> Vector {
        self.negated().plus(&Int::MINUS_ONE)
    }

    pub fn negated(self) -> Vector {
        let mut negated = self.to_vector();
        negated.negate();
        negated
    }

    /// A row of `width` entries in which entry `c` has moved to `columns[c]`. Collisions add up.
    pub fn scattered(self, columns: &[usize], width: usize) -> Vector {
        let mut result = Vector::zero(width);
        for (column, entry) in self.terms() {
            result.add_at(columns[column], &entry);
        }
        result
    }
}
