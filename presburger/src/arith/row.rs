//! A borrowed row of integers.

use std::ops::Range;

use num_integer::Integer;

use super::{Int, Positions, small};

/// A view of a row, in whichever form its owner stores it.
///
/// As a constraint or an affine expression, entry 0 is the constant and the rest are coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Row<'a> {
    Small(&'a [i64]),
    Big(&'a [Int]),
}

/// Evaluates `$body` on the entries of a row, in either form.
macro_rules! entries {
    ($row:expr, |$entries:ident| $body:expr) => {
        match $row {
            Row::Small($entries) => $body,
            Row::Big($entries) => $body,
        }
    };
}

impl<'a> Row<'a> {
    #[inline]
    pub fn len(self) -> usize {
        entries!(self, |entries| entries.len())
    }

    #[inline(always)]
    pub fn get(self, column: usize) -> Int {
        match self {
            Self::Small(entries) => Int::from_small(entries[column]),
            Self::Big(entries) => entries[column].clone(),
        }
    }

    #[inline(always)]
    pub fn sign(self, column: usize) -> i32 {
        match self {
            Self::Small(entries) => entries[column].signum() as i32,
            Self::Big(entries) => entries[column].sign(),
        }
    }

    /// Whether an entry is 1 or -1.
    #[inline(always)]
    pub fn is_unit(self, column: usize) -> bool {
        entries!(self, |entries| entries[column] == 1 || entries[column] == -1)
    }

    #[inline(always)]
    pub fn slice(self, columns: Range<usize>) -> Self {
        match self {
            Self::Small(entries) => Self::Small(&entries[columns]),
            Self::Big(entries) => Self::Big(&entries[columns]),
        }
    }

    /// The entries from `start` on.
    #[inline]
    pub fn tail(self, start: usize) -> Self {
        self.slice(start..self.len())
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        match self {
            Self::Small(entries) => entries.iter().fold(0, |any, entry| any | entry) == 0,
            Self::Big(entries) => entries.iter().all(Int::is_zero),
        }
    }

    /// Whether all entries but the constant are zero.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.tail(1).is_zero()
    }

    #[inline]
    pub fn last_nonzero(self) -> Option<usize> {
        entries!(self, |entries| entries.iter().rposition(|entry| *entry != 0))
    }

    pub fn count_nonzero(self) -> usize {
        entries!(self, |entries| entries.iter().filter(|entry| **entry != 0).count())
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Int> + 'a {
        (0..self.len()).map(move |column| self.get(column))
    }

    /// The columns whose entries are not zero.
    #[inline(always)]
    pub fn support(self) -> Positions {
        entries!(self, |entries| Positions::of(entries.len(), |at| entries[at] != 0))
    }

    /// The entries that are not zero, with their columns.
    #[inline]
    pub fn terms(self) -> impl Iterator<Item = (usize, Int)> + 'a {
        self.support().map(move |at| (at, self.get(at)))
    }

    /// The greatest common divisor, or 0 for a zero row.
    #[inline]
    pub fn gcd(self) -> Int {
        match self {
            Self::Small(entries) => Int::from_small(small::row_gcd(entries)),
            Self::Big(entries) => entries
                .iter()
                .try_fold(Int::ZERO, |divisor, entry| Some(divisor.gcd(entry)).filter(|d| !d.is_one()))
                .unwrap_or(Int::ONE),
        }
    }

    /// The largest absolute value.
    #[allow(clippy::useless_conversion, reason = "the other form needs it")]
    pub fn magnitude(self) -> Int {
        entries!(self, |entries| entries.iter().map(|entry| entry.abs()).max().unwrap_or_default().into())
    }

    #[inline]
    pub fn is_opposite(self, other: Row) -> bool {
        match (self, other) {
            (Self::Small(ours), Row::Small(theirs)) => ours.iter().zip(theirs).all(|(a, b)| *a == -b),
            _ => self.iter().zip(other.iter()).all(|(a, b)| a == -b),
        }
    }

    /// A hash that is negated with the row, so that opposite rows are as easy to find as equal ones.
    #[inline]
    pub fn fingerprint(self) -> i64 {
        match self {
            Self::Small(entries) => entries.iter().copied().fold(0, small::mix),
            Self::Big(entries) => entries.iter().map(Int::fingerprint).fold(0, small::mix),
        }
    }

    /// The value of the affine expression at `point`. Coefficients past its end must be zero.
    pub fn eval(self, point: &[Int]) -> Int {
        self.tail(1).terms().fold(self.get(0), |sum, (at, coefficient)| sum + coefficient * &point[at])
    }

    /// The scalar product with a row that is at least as long.
    #[inline]
    pub fn dot(self, other: Row) -> Int {
        if let (Self::Small(ours), Row::Small(theirs)) = (self, other)
            && let Some(sum) =
                ours.iter().zip(theirs).try_fold(0, |sum, (a, b)| small::multiply_add(sum, *a, *b))
        {
            return Int::from_small(sum);
        }
        self.terms().map(|(at, entry)| entry * other.get(at)).sum()
    }
}

impl PartialEq for Row<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            // Most rows differ within a few entries, sooner than a call to `memcmp` starts.
            (Row::Small(ours), Row::Small(theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a == b)
            }
            _ => self.big_eq(*other),
        }
    }
}

impl Row<'_> {
    #[cold]
    fn big_eq(self, other: Row) -> bool {
        self.iter().eq(other.iter())
    }
}
