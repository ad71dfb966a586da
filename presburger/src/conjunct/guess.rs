//! An integer point without a tableau, for conjuncts that look like loop nests.
//!
//! A variable that is bounded on one side only can satisfy all its inequalities, whatever the others are.
//! So such variables are peeled off with their inequalities, one after the other, and get their values in
//! the opposite order. Where none is left, the inequality with the largest constant is set aside: it is
//! likely a far bound, and is tested at the end. A failed guess says nothing.

use smallvec::SmallVec;

use super::Conjunct;
use crate::arith::{Row, small};

/// One bit for each inequality.
type Rows = u64;

impl Conjunct {
    /// Whether an integer point can be guessed at which every inequality is at least `margin`.
    pub(super) fn plain_has_point(&self, margin: i64) -> bool {
        let only_defines = |equality: Row| {
            equality.last_nonzero().is_some_and(|column| {
                column > 0
                    && equality.is_unit(column)
                    && self.equalities.count_using(column) + self.inequalities.count_using(column) == 1
            })
        };
        self.locals.is_empty()
            && self.inequalities.height() < Rows::BITS as usize
            && self.equalities.rows().all(only_defines)
            && self.inequalities.as_small().is_some_and(|cells| guess(cells, self.width(), margin).is_some())
    }
}

fn members(mut rows: Rows) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = rows.trailing_zeros() as usize;
        rows &= rows.checked_sub(1)?;
        Some(first)
    })
}

fn guess(cells: &[i64], width: usize, margin: i64) -> Option<()> {
    let (height, row) = (cells.len() / width, |row: usize| &cells[row * width..][..width]);
    let mut bounds: SmallVec<[[Rows; 2]; 16]> = SmallVec::from_elem([0; 2], width);
    for entries in cells.chunks_exact(width).rev() {
        for ([lower, upper], &entry) in bounds.iter_mut().zip(entries) {
            (*lower, *upper) = (2 * *lower + Rows::from(entry > 0), 2 * *upper + Rows::from(entry < 0));
        }
    }
    let (mut left, mut set_aside): (Rows, Rows) = ((1 << height) - 1, 0);
    let mut peeled: SmallVec<[(usize, Rows); 16]> = SmallVec::new();
    while left != 0 {
        let before = left;
        for (column, [lower, upper]) in bounds.iter().enumerate().skip(1) {
            if (lower & left == 0) != (upper & left == 0) {
                peeled.push((column, (lower | upper) & left));
                left &= !(lower | upper);
            }
        }
        if left == before {
            let farthest = 1 << members(left).max_by_key(|&at| row(at)[0])?;
            (left, set_aside) = (left ^ farthest, set_aside | farthest);
        }
    }
    let mut point: SmallVec<[i64; 16]> = SmallVec::from_elem(0, width);
    point[0] = 1;
    let excess = |at, point: &[i64]| {
        row(at).iter().zip(point).try_fold(-margin, |sum, (a, x)| small::multiply_add(sum, *a, *x))
    };
    for &(column, rows) in peeled.iter().rev() {
        let (mut distance, mut direction) = (i64::MIN, 0);
        for at in members(rows) {
            let (excess, slope) = (excess(at, &point)?, row(at)[column]);
            distance = distance.max(-if slope.abs() == 1 { excess } else { excess.div_euclid(slope.abs()) });
            direction = slope.signum();
        }
        point[column] = direction * distance;
    }
    members(set_aside).all(|at| excess(at, &point).is_some_and(|excess| excess >= 0)).then_some(())
}
