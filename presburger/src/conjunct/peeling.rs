//! Answers without a tableau, for conjuncts that look like loop nests.
//!
//! A variable that is bounded on one side only can satisfy all its inequalities, whatever the others are.
//! So such variables are peeled off with their inequalities, one after the other.
//!
//! For a point, they get their values in the opposite order. Where none is left to peel, the inequality with
//! the largest constant is set aside: it is likely a far bound, and is tested at the end. And an inequality
//! is not redundant if its negation can be peeled off. A failure of either test says nothing.

use smallvec::SmallVec;

use super::Conjunct;
use crate::arith::small;

/// One bit for each inequality.
type Rows = u64;

/// For each column, the inequalities that bound it from below and from above.
type Bounds = SmallVec<[[Rows; 2]; 16]>;

impl Conjunct {
    /// Whether there are no locals, and each equality only gives the value of a variable that nothing else uses.
    pub(super) fn equalities_only_define(&self) -> bool {
        let only_defines = |row| {
            self.equalities.solved_column(row).is_some_and(|column| !self.inequalities.uses_column(column))
        };
        self.locals.is_empty() && (0..self.equalities.height()).all(only_defines)
    }

    /// The inequalities, if they are few and small enough.
    fn peelable(&self) -> Option<(&[i64], Bounds)> {
        let cells =
            self.inequalities.as_small().filter(|_| self.inequalities.height() < Rows::BITS as usize)?;
        let mut bounds = Bounds::from_elem([0; 2], self.width());
        for entries in cells.chunks_exact(self.width()).rev() {
            for ([lower, upper], &entry) in bounds.iter_mut().zip(entries) {
                (*lower, *upper) = (2 * *lower + Rows::from(entry > 0), 2 * *upper + Rows::from(entry < 0));
            }
        }
        Some((cells, bounds))
    }

    /// Whether an integer point can be guessed at which every inequality is at least `margin`.
    pub(super) fn plain_has_point(&self, margin: i64) -> bool {
        self.equalities_only_define()
            && self.peelable().is_some_and(|(cells, bounds)| guess(cells, &bounds, margin).is_some())
    }

    /// For each inequality, whether the others plainly leave a ray along which it fails.
    pub(super) fn plain_needed(&self) -> SmallVec<[bool; 64]> {
        let height = self.inequalities.height();
        let Some((_, mut bounds)) = self.peelable() else { return SmallVec::from_elem(false, height) };
        bounds[0] = [0; 2];
        // In normal form, each equality without locals only defines a variable that nothing else uses.
        for column in (1..self.width()).filter(|_| !self.locals.is_empty()) {
            let is_tied = self.locals.numerators.uses_column(column) || self.equalities.uses_column(column);
            if is_tied || column > self.n_var() {
                bounds[column] = [0; 2];
            }
        }
        let sole =
            bounds.iter().flatten().filter(|rows| rows.is_power_of_two()).fold(0, |all, rows| all | rows);
        (0..height)
            .map(|row| sole >> row & 1 == 1 || peels_negated(&bounds, (1 << height) - 1, 1 << row))
            .collect()
    }
}

/// Whether `row` can be peeled off from `left` when it faces the other way.
fn peels_negated(bounds: &[[Rows; 2]], mut left: Rows, row: Rows) -> bool {
    loop {
        let before = left;
        for [lower, upper] in bounds {
            let turned = (lower | upper) & row;
            if (lower ^ turned) & left == 0 || (upper ^ turned) & left == 0 {
                left &= !(lower | upper);
            }
        }
        if left & row == 0 || left == before {
            return left & row == 0;
        }
    }
}

fn members(mut rows: Rows) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = rows.trailing_zeros() as usize;
        rows &= rows.checked_sub(1)?;
        Some(first)
    })
}

fn guess(cells: &[i64], bounds: &[[Rows; 2]], margin: i64) -> Option<()> {
    let width = bounds.len();
    let (height, row) = (cells.len() / width, |row: usize| &cells[row * width..][..width]);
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
