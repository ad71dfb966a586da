//! Lexicographic orders, and the tests that compare two images.

use std::cmp::Ordering::{self, Greater, Less};

use num_integer::Integer;

use super::{Relation, columns};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Conjunct, Parts, Probe};
use crate::{Dim, Int, Result, Space};

/// Two runs of `len` columns that are compared.
#[derive(Clone, Copy)]
struct Operands {
    left: usize,
    right: usize,
    len: usize,
}

impl Operands {
    /// The input and output of a map space, on the first `n` dimensions or else on all.
    fn of(space: &Space, n: Option<usize>) -> Self {
        Self {
            left: 1 + space.offset(Dim::In),
            right: 1 + space.offset(Dim::Out),
            len: n.unwrap_or(space.dim(Dim::In)),
        }
    }

    /// `left[at] - right[at]`.
    fn difference(self, at: usize) -> Vector {
        let mut row = Vector::term(1 + self.right + at, self.right + at, -1);
        row.set(self.left + at, Int::ONE);
        row
    }

    /// Appends the parts of `tied` in which the operands compare as `order`, quantifying the last
    /// `n_hidden` variables.
    fn split(
        self,
        mut tied: Conjunct,
        order: Ordering,
        or_equal: bool,
        n_hidden: usize,
        parts: &mut Parts,
    ) -> Result<()> {
        // Often the operands are functions. They then go once, and not from each of the parts.
        let mut differences = Matrix::with_capacity(self.len, tied.width());
        (0..self.len).for_each(|at| _ = differences.push(self.difference(at).row()));
        let n_hidden = tied.substitute_last(n_hidden, &mut differences)?;
        for difference in differences.rows().filter(|difference| !difference.is_zero()) {
            let strict = strict(difference, order);
            if !difference.is_constant() || strict.row().sign(0) >= 0 {
                let mut decided = tied.clone();
                decided.inequalities.push(strict.row());
                parts.extend(decided.quantified(n_hidden)?.map(Into::into));
            }
            tied.equalities.push(difference);
            if difference.is_constant() {
                return Ok(());
            }
        }
        if or_equal {
            parts.extend(tied.quantified(n_hidden)?.map(Into::into));
        }
        Ok(())
    }
}

/// The inequality that says that `difference` compares to zero as `order`.
fn strict(difference: Row, order: Ordering) -> Vector {
    if order == Less { difference.complement() } else { difference.to_vector().plus(&Int::MINUS_ONE) }
}

impl Relation {
    pub fn equal_on_first(space: &Space, n: Option<usize>) -> Result<Self> {
        let space = space.as_endomorphism(n)?;
        let (operands, mut tied) = (Operands::of(&space, n), Conjunct::universe(space.n_var()));
        (0..operands.len)
            .for_each(|at| _ = tied.equalities.push(operands.difference(at).row().negated().row()));
        Ok(Self::of(Some(tied), space))
    }

    pub fn lex_order(space: &Space, n: Option<usize>, order: Ordering, or_equal: bool) -> Result<Self> {
        let (space, mut parts) = (space.as_endomorphism(n)?, Parts::new());
        Operands::of(&space, n).split(Conjunct::universe(space.n_var()), order, or_equal, 0, &mut parts)?;
        Ok(Self { space, parts })
    }

    /// For sets, the pairs of points in this order; for maps, the pairs with images in this order.
    pub(super) fn compare(&self, other: &Self, order: Ordering, or_equal: bool) -> Result<Self> {
        self.space.expect_tuple(Dim::Out, &other.space, Dim::Out)?;
        let kind = if self.space.is_map() { Dim::In } else { Dim::Set };
        let (input, output) = (Some(self.space.tuple_or_empty(kind)), Some(other.space.tuple_or_empty(kind)));
        let space = Space { params: self.space.merged_params(&other.space), input, output }.checked()?;
        let (x, y, n) = (self.n_in(), other.n_in(), self.n_out());
        let ours = columns(&self.space, &space.params, &[(x, 0), (n, x + y)]);
        let theirs = columns(&other.space, &space.params, &[(y, x), (n, x + y + n)]);
        let left = 1 + space.params.len() + x + y;
        let (operands, n_var) = (Operands { left, right: left + n, len: n }, left - 1 + 2 * n);
        let mut parts = Parts::new();
        for a in &self.parts {
            for b in &other.parts {
                crate::tick(1)?;
                operands.split(
                    Conjunct::joined(a, &ours, b, &theirs, n_var),
                    order,
                    or_equal,
                    n_var - space.n_var(),
                    &mut parts,
                )?;
            }
        }
        Ok(Self { space, parts })
    }

    pub fn plain_is_single_valued(&self) -> bool {
        let first = 1 + self.space.offset(Dim::Out);
        match &self.parts[..] {
            [] => true,
            [part] => (first..first + self.n_out())
                .all(|column| part.equalities.rows().any(|row| row.last_nonzero() == Some(column))),
            _ => false,
        }
    }

    pub fn is_single_valued(&self) -> Result<bool> {
        let (x, n, params) = (self.n_in(), self.n_out(), &self.space.params);
        let (ours, theirs) = (
            columns(&self.space, params, &[(x + n, 0)]),
            columns(&self.space, params, &[(x, 0), (n, x + n)]),
        );
        let left = 1 + self.space.offset(Dim::Out);
        let operands = Operands { left, right: left + n, len: n };
        for (index, a) in self.parts.iter().enumerate() {
            for (distance, b) in self.parts[index..].iter().enumerate() {
                let cannot_differ = match distance {
                    0 => (left..left + n).all(|column| pins(a, column)),
                    _ => a.plain_is_disjoint_on(b, left),
                };
                if cannot_differ {
                    continue;
                }
                let Some(both) =
                    Conjunct::joined(a, &ours, b, &theirs, self.space.n_var() + n).simplified()?
                else {
                    continue;
                };
                let mut tied = Probe::new(both)?;
                for at in 0..n {
                    for &order in &[Less, Greater][..if distance == 0 { 1 } else { 2 }] {
                        if tied.point_with(strict(operands.difference(at).row(), order).row())?.is_some() {
                            return Ok(false);
                        }
                    }
                    tied.add_equality(operands.difference(at).row())?;
                }
            }
        }
        Ok(true)
    }

    pub fn is_singleton(&self) -> Result<bool> {
        self.is_single_valued()
    }
}

/// Whether the variables before `column` plainly leave it at most one value: by an equality, or by
/// bounds that are closer than its stride, as those of a tile's number or of a point in a tile are.
fn pins(part: &Conjunct, column: usize) -> bool {
    let ends_here = |row: &Row| row.last_nonzero() == Some(column);
    if part.equalities.rows().any(|row| ends_here(&row)) {
        return true;
    }
    // If `a x + earlier` is a multiple of `m`, two values of `x` differ by one of `m / gcd(m, a)`.
    let n = 1 + part.n_var();
    let congruences = part.equalities.rows().filter(|row| ends_here(&row.slice(0..n)));
    let strides = congruences.map(|row| row.tail(n).gcd() / row.tail(n).gcd().gcd(&row.get(column)));
    let stride = strides.fold(Int::ONE, |all, stride| all.lcm(&stride));
    let bounds = || part.inequalities.rows().filter(ends_here);
    bounds().filter(|lower| lower.sign(column) > 0).any(|lower| {
        let step = lower.get(column) * &stride;
        bounds().any(|upper| lower.tail(1).is_opposite(upper.tail(1)) && lower.get(0) + upper.get(0) < step)
    })
}

/// The methods that relations and unions derive alike from `compare` and `is_single_valued`.
macro_rules! derived {
    ($($type:ty),*) => {$(
        impl $type {
            pub fn lex_lt(&self, other: &Self) -> Result<Self> {
                self.compare(other, Less, false)
            }

            pub fn lex_le(&self, other: &Self) -> Result<Self> {
                self.compare(other, Less, true)
            }

            pub fn lex_gt(&self, other: &Self) -> Result<Self> {
                self.compare(other, Greater, false)
            }

            pub fn lex_ge(&self, other: &Self) -> Result<Self> {
                self.compare(other, Greater, true)
            }

            pub fn is_injective(&self) -> Result<bool> {
                self.reverse().is_single_valued()
            }

            pub fn is_bijective(&self) -> Result<bool> {
                Ok(self.is_single_valued()? && self.is_injective()?)
            }
        }
    )*};
}

derived!(Relation, super::Union);
